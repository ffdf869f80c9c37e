;; racket/trace, which is Tally's trace with Racket's lines.

(define-library (racket trace)
  (import (tally system) (tally private racket printer) (tally private racket printf)
          (tally private racket lambda))
  (export (rename racket-trace trace) (rename racket-untrace untrace) trace-define trace-lambda
          trace-let)
  (begin
    (define (margin mark depth)
      (if (< depth 10)
          (list->string (map (lambda (index) (if (even? index) mark #\space)) (iota (+ depth 1))))
          (format "~a[~a] " (margin mark 6) depth)))

    (define (print-line depth name items)
      (if name
          (printf "~a(~a" (margin #\> depth) name)
          (display (margin #\< depth)))
      (do ((rest items (cdr rest))) ((null? rest))
        (cond (name (display " "))
              ((not (eq? rest items))
               (printf "\n~a" (make-string (string-length (margin #\< depth)) #\space))))
        (print (car rest)))
      (display (if name ")\n" "\n")))

    (define (traced name procedure)
      (trace-wrap name (trace-original 'trace procedure) print-line))

    (define-syntax racket-trace
      (syntax-rules () ((_ name ...) (begin (set! name (traced 'name name)) ... (void)))))

    (define-syntax racket-untrace
      (syntax-rules ()
        ((_ name ...) (begin (set! name (trace-original 'untrace name)) ... (void)))))

    (define-syntax trace-define
      (syntax-rules ()
        ((_ (name . formals) . body) (define name (traced 'name (lambda formals . body))))
        ((_ name procedure) (define name (traced 'name procedure)))))

    (define-syntax trace-lambda
      (syntax-rules () ((_ formals . body) (traced 'traced-lambda (lambda formals . body)))))

    (define-syntax trace-let
      (syntax-rules ()
        ((_ name ((variable value) ...) . body)
         ((letrec ((name (traced 'name (lambda (variable ...) . body)))) name) value ...))))))
