;; racket/base, and the other collections that only gather names.

;; What Racket has with the meaning that it has in Tally.
(define-library (tally private racket common)
  (import (tally system) (tally base) (only (rnrs unicode) string-titlecase))
  (export
   ;; Syntax.
   quote quasiquote unquote unquote-splicing set! and or begin do let let* letrec let-values
   let*-values define-values parameterize let-syntax letrec-syntax syntax-rules else =>
   _
   ... time
   ;; Control.
   apply values call-with-values call/cc call-with-current-continuation
   dynamic-wind procedure? void void? exit
   eq? eqv? equal? not boolean?
   ;; Numbers.
   + - * / = < > <= >= add1 sub1 abs min max floor ceiling round
   truncate numerator denominator rationalize sqrt exp sin cos tan asin acos atan
   exact->inexact inexact->exact make-rectangular make-polar real-part imag-part magnitude angle
   number? complex? real? rational? integer? exact-integer? exact? inexact? zero? positive?
   negative?
   odd? even? string->number bitwise-and bitwise-ior bitwise-xor bitwise-not arithmetic-shift
   integer-length random-seed
   ;; Lists.
   pair? null? list? cons car cdr list length append reverse list-ref list-tail
   member memv memq assoc assv assq caar cadr cdar cddr caaar caadr cadar caddr cdaar cdadr cddar
   cdddr caaaar caaadr caadar caaddr cadaar cadadr caddar cadddr cdaaar cdaadr cdadar cdaddr cddaar
   cddadr cdddar cddddr
   ;; Text.
   symbol? string->symbol gensym char? char->integer integer->char char=? char<?
   char>? char<=? char>=? char-ci=? char-ci<? char-ci>? char-ci<=? char-ci>=? char-alphabetic?
   char-whitespace? char-upper-case? char-lower-case? char-upcase char-downcase
   char-foldcase string? string string-length string-ref string-set!
   string-append string-copy string-copy! string-fill! string->list list->string string=? string<?
   string>? string<=? string>=? string-ci=? string-ci<? string-ci>? string-ci<=? string-ci>=?
   string-upcase string-downcase string-foldcase string-titlecase
   ;; Vectors, boxes and bytes.
   vector? make-vector vector vector-length vector-ref vector-set! vector->list list->vector
   vector-fill! vector-copy! box box? unbox set-box! (rename bytevector? bytes?)
   (rename make-bytevector make-bytes) (rename bytevector bytes)
   (rename bytevector-length bytes-length)
   (rename bytevector-u8-ref bytes-ref) (rename bytevector-u8-set! bytes-set!)
   (rename bytevector-append bytes-append) (rename bytevector-copy subbytes)
   (rename bytevector-copy bytes-copy) bytes->list list->bytes
   ;; Ports.
   port? input-port? output-port? current-input-port current-output-port current-error-port
   close-input-port close-output-port open-input-string open-output-string get-output-string read
   read-char peek-char read-string write-char newline eof-object? file-exists? delete-file
   (rename get-environment-variable getenv)
   ;; Threads, time and memory.
   thread thread? current-thread thread-wait thread-running? thread-dead? kill-thread thread-send
   thread-receive thread-try-receive sleep make-semaphore semaphore? semaphore-post semaphore-wait
   semaphore-try-wait? call-with-semaphore make-channel channel? channel-put channel-get
   channel-try-get sync sync/timeout choice-evt wrap-evt handle-evt alarm-evt always-evt never-evt
   make-custodian current-custodian custodian-shutdown-all current-inexact-milliseconds
   current-process-milliseconds current-gc-milliseconds current-memory-use collect-garbage
   make-weak-box weak-box? weak-box-value)
  (begin
    (define (bytes->list bytes)
      (map (lambda (index) (bytevector-u8-ref bytes index)) (iota (bytevector-length bytes))))

    (define (list->bytes items) (apply bytevector items))))

(define-library (racket base)
  (reexport (tally private racket common) (tally private racket types)
            (tally private racket printer) (tally private racket printf)
            (except (tally private racket exceptions) exn:misc:match?) (tally private racket lambda)
            (except (tally private racket forms) local delay lazy) (tally private racket struct)
            (tally private racket hash) (tally private racket sequence) (tally private racket for)
            (tally private racket regexp) (tally private racket procedures)
            (tally private racket ports) (tally private racket decimal)
            (tally private racket module) (tally private racket variants)
            (except (tally private racket date) find-seconds date->seconds current-date)
            (tally private racket refusals) (tally private raw-modules)))

(define-library (racket date)
  (reexport (only (tally private racket date) find-seconds date->seconds current-date)))

(define-library (racket local)
  (reexport (only (tally private racket forms) local)))

(define-library (racket promise)
  (reexport (only (tally private racket forms) delay lazy) (only (scheme lazy) force promise?)))
