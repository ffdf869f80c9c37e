#lang racket
(list (modulo 2. 1) (remainder 2. -1) (modulo 0 2.) (quotient 0 2.) (modulo 4. 2) (quotient 1 2.))
(map remainder '(2. 0 7) '(1 3. 4))
(list (expt 8 1/3) (expt 4 3/2) (expt 4 1/2) (expt 1 1/3) (expt 0 1/3))
