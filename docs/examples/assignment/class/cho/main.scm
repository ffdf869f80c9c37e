(load "lists.scm")

(define (square x) (expt x 2))
