;; The small libraries of R6RS, the refusal of syntax-case, and (rnrs) itself.

(define-library (rnrs control) (export when unless do case-lambda))
(define-library (rnrs programs) (export command-line exit))
(define-library (rnrs eval) (export eval environment))
(define-library (rnrs mutable-pairs) (export set-car! set-cdr!))
(define-library (rnrs mutable-strings) (export string-set! string-fill!))

(define-library (rnrs r5rs)
  (export exact->inexact inexact->exact quotient remainder modulo delay force null-environment
          scheme-report-environment))

(define-library (rnrs syntax-case)
  (import (tally system) (tally private rnrs conditions))
  (export (rename refused syntax-case) (rename refused syntax) (rename refused quasisyntax)
          (rename refused unsyntax) (rename refused unsyntax-splicing) (rename refused with-syntax)
          make-variable-transformer (rename is-identifier identifier?) bound-identifier=?
          free-identifier=? (rename stripped syntax->datum) datum->syntax generate-temporaries
          syntax-violation _ ...)
  (begin
    (define (refuse form scope)
      (syntax-fail form (car form) "not supported, as Tally has no syntax-case; use syntax-rules"))

    (define-syntax refused
      (%special 'expression refuse 0 #f "(keyword x ...) Not supported: it is a syntax error."))

    (define make-variable-transformer (refusal 'make-variable-transformer "syntax-case"))
    (define is-identifier (refusal 'identifier? "syntax-case"))
    (define bound-identifier=? (refusal 'bound-identifier=? "syntax-case"))
    (define free-identifier=? (refusal 'free-identifier=? "syntax-case"))
    (define stripped (refusal 'syntax->datum "syntax-case"))
    (define datum->syntax (refusal 'datum->syntax "syntax-case"))
    (define generate-temporaries (refusal 'generate-temporaries "syntax-case"))

    (define (syntax-violation who message form . subform)
      "(syntax-violation who message form [subform]) Raises a &syntax condition."
      (unless (string? message) (%wrong-type 'syntax-violation "a string" message))
      (raise-condition (make-syntax-violation form (and (pair? subform) (car subform)))
                       (or who
                           (let ((head (if (pair? form) (car form) form)))
                             (and (symbol? head) head)))
                       message
                       (cons form subform)))))

(define-library (rnrs)
  (reexport (rnrs base) (rnrs unicode) (rnrs bytevectors) (rnrs lists) (rnrs sorting) (rnrs control)
            (rnrs records syntactic) (rnrs records procedural) (rnrs records inspection)
            (rnrs exceptions) (rnrs conditions) (rnrs io ports) (rnrs io simple) (rnrs files)
            (rnrs programs) (rnrs arithmetic fixnums) (rnrs arithmetic flonums)
            (rnrs arithmetic bitwise) (rnrs syntax-case) (rnrs hashtables) (rnrs enums)))
