#lang racket/base
;; The R7RS names that Racket lacks or defines differently, as far as the portable programs need.
;; Each is the fastest thing that Racket has for the job: its own pairs, sealed structures, and
;; `with-handlers`. Its R7RS libraries, which use mutable pairs, would be slower.
(require (for-syntax racket/base) (prefix-in racket: racket/base) racket/unsafe/ops racket/vector
         (only-in racket/list make-list) ffi/unsafe/vm)
(provide (except-out (all-defined-out) cpu-seconds)
         make-list vector-map
         (rename-out [unsafe-set-immutable-car! set-car!] [unsafe-set-immutable-cdr! set-cdr!]
                     [inexact->exact exact] [exact->inexact inexact]
                     [quotient/remainder truncate/] [letrec letrec*]
                     [exn:fail? error-object?] [exn-message error-object-message]
                     [bytes bytevector] [make-bytes make-bytevector] [subbytes bytevector-copy]
                     [bytes-length bytevector-length] [bytes-append bytevector-append]
                     [bytes-ref bytevector-u8-ref] [bytes-set! bytevector-u8-set!]
                     [string->bytes/utf-8 string->utf8] [bytes->string/utf-8 utf8->string]))

(define-syntax if
  (syntax-rules ()
    [(_ test then) (racket:if test then (void))]
    [(_ test then else) (racket:if test then else)]))

(define-syntax-rule (guard (variable [test action ...] ...) body ...)
  (with-handlers ([(lambda (variable) test) (lambda (variable) action ...)] ...) body ...))

(define-syntax (define-record-type form)
  (syntax-case form ()
    [(_ name (make argument ...) is? (field get set ...) ...)
     (equal? (syntax->datum #'(argument ...)) (syntax->datum #'(field ...)))
     (let ([named (lambda (pattern)
                    (for/list ([field (syntax->datum #'(field ...))])
                      (datum->syntax #'here (string->symbol (format pattern field)))))])
       (with-syntax ([(slot ...) (named "~a")]
                     [(getter ...) (named "type-~a")]
                     [(setter ...) (named "set-type-~a!")]
                     [((option ...) ...) (for/list ([sets (syntax->datum #'((set ...) ...))])
                                           (if (null? sets) '() '(#:mutable)))])
         #'(begin (struct type ([slot option ...] ...) #:authentic #:sealed)
                  (define-syntax make (make-rename-transformer #'type))
                  (define-syntax is? (make-rename-transformer #'type?))
                  (define-syntax get (make-rename-transformer #'getter)) ...
                  (define-syntaxes (set ...)
                    (apply values (map (lambda (_) (make-rename-transformer #'setter)) '(set ...))))
                  ...)))]))

(define (error message . irritants) (raise (exn:fail message (current-continuation-marks))))
(define (square x) (* x x))
(define (string-for-each action string) (for ([c (in-string string)]) (action c)))
(define vector-for-each
  (case-lambda
    [(action a) (for ([x (in-vector a)]) (action x))]
    [(action a b) (for ([x (in-vector a)] [y (in-vector b)]) (action x y))]))

;; Racket's own clocks count whole milliseconds.
(define cpu-seconds
  (vm-eval '(lambda ()
              (let ([now (current-time 'time-process)])
                (+ (time-second now) (/ (time-nanosecond now) 1e9))))))

;; The heap is collected first, so that the program does not pay for what start-up allocated.
(define (start-timing)
  (collect-garbage)
  (cpu-seconds))
(define (report-time start) (eprintf "cpu-seconds ~a\n" (- (cpu-seconds) start)))
