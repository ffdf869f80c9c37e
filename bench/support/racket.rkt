#lang racket/base
;; The R7RS and (tally) names that the programs use, and that Racket lacks or spells differently.
(require racket/include racket/tcp)
(provide (all-defined-out) (all-from-out racket/include racket/tcp))

(define make-bytevector make-bytes)
(define exact inexact->exact)
(define inexact exact->inexact)
(define flush-output-port flush-output)
(define (iota count) (build-list count values))
(define (command-line) (cons "racket" (vector->list (current-command-line-arguments))))

(define (make-hash-table same?) (if (eq? same? eqv?) (make-hasheqv) (make-hash)))
(define hash-table-set! hash-set!)
(define hash-table-exists? hash-has-key?)

(define (accounting-policy) 'blame-parent)
(define (accounting-statistics) '())

;; These are named, but not called, on Racket.
(define (environment library) (error "Racket has no such library" library))
(define (custodian-peak-memory c) (error "Racket does not keep a custodian's peak"))
