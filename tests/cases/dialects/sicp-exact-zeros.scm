#lang sicp
(list (modulo 2. 1) (remainder 0 2.) (remainder 7 4) (expt 8 1/3))
