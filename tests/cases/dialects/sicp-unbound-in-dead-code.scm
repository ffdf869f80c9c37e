#lang sicp
;; exit: 1
;; stderr: helper: unbound identifier
(define (unused) (helper))
