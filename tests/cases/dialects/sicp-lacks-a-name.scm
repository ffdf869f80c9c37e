#lang sicp
;; exit: 1
;; stderr: unbound variable filter; #lang sicp does not have it
(filter odd? nil)
