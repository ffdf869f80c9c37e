;; The SRFIs that the expander, R7RS or (tally base) already provides.

(define-library (srfi 0) (export cond-expand))
(define-library (srfi 2) (export and-let*))
(define-library (srfi 6) (export open-input-string open-output-string get-output-string))
(define-library (srfi 8) (export receive))
(define-library (srfi 9) (export define-record-type))
(define-library (srfi 11) (export let-values let*-values))
(define-library (srfi 16) (export case-lambda))
(define-library (srfi 23) (export error))
(define-library (srfi 26) (export cut cute))
(define-library (srfi 28) (export format))
(define-library (srfi 39) (export make-parameter parameterize))
(define-library (srfi 48) (export format))
(define-library (srfi 87) (export case else =>))
(define-library (srfi 98) (export get-environment-variable get-environment-variables))

(define-library (srfi 145)
  (import (scheme base))
  (export assume)
  (begin
    (document assume "(assume test message ...) The value of TEST. If that is false, an error.")
    (define-syntax assume
      (syntax-rules ()
        ((_ test message ...) (or test (error "assume: this is false:" 'test message ...)))))))

(define-library (srfi 31)
  (import (scheme base))
  (export rec)
  (begin
    (document rec
      "(rec name value) or (rec (name . formals) body ...) A value that can name itself.")
    (define-syntax rec
      (syntax-rules ()
        ((_ (name . formals) body ...) (rec name (lambda formals body ...)))
        ((_ name value) (letrec ((name value)) name))))))

(define-library (srfi 38)
  (export (rename write-shared write-with-shared-structure) (rename write-shared write/ss)
          (rename read read-with-shared-structure) (rename read read/ss)))
