;; What the libraries of R6RS share.

(define-library (tally private rnrs support)
  (import (tally system))
  (export fail check-same-size checked-symbol)
  (begin
    (define (fail who message . irritants)
      (apply %fail 'error (%message-from who message) irritants))

    ;; R6RS walks several SEQUENCES together only if they are of one size. WHAT names one of them.
    (define (check-same-size who is? size what sequences)
      (for-each (lambda (sequence)
                  (unless (is? sequence) (%wrong-type who what sequence))
                  (unless (= (size sequence) (size (car sequences)))
                    (fail who "the lengths differ:" (car sequences) sequence)))
                sequences))

    (define (expand-checked-symbol form scope)
      (let* ((who (cadr form))
             (symbols (syntax->datum (caddr form)))
             (symbol (identifier->symbol (syntax-identifier (cdddr form) who))))
        (unless (memq symbol symbols)
          (syntax-fail form who "the name is not in the enumeration:" symbol symbols))
        (core-quote symbol)))

    (define-syntax checked-symbol
      (%special 'expression expand-checked-symbol 3 3
                "(checked-symbol who (symbol ...) name) NAME, quoted, if it is a SYMBOL."))))
