#lang racket/base
;; Racket shares the CPU between thread groups, not custodians. With groups=#t each custodian's
;; threads have a group of their own, as a host that wanted fairness would arrange.
(require (prefix-in racket: racket/base))
(provide thread)

(define groups (make-hasheq))

(define (thread thunk)
  (if (member "groups=#t" (vector->list (current-command-line-arguments)))
      (parameterize ([current-thread-group (hash-ref! groups (current-custodian) make-thread-group)])
        (racket:thread thunk))
      (racket:thread thunk)))
