#lang sicp
(define (make)
  (define (dispatch m) m)
  (list dispatch (lambda () 1) (letrec ((f (lambda () 1))) f) (let loop () loop)))
(make)
(define next (let ((n 0)) (lambda () n)))
(list make next car + (delay 1) (eq? "a" "a"))
