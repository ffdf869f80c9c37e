;; The dialects. expander/dialect.scm says what the settings mean.

(define-library (tally private dialects)
  (import (tally system) (tally private mit notation))
  (export dialects)
  (begin
    (define (racket-family name . settings)
      (apply make-dialect name (append settings '(module? #t prompts? #t racket-syntax? #t
                                                  order left-to-right))))

    (define dialects
      (list plain-dialect

            (racket-family 'r5rs
                           'libraries '((r5rs lang))
                           'fold-case? #t
                           'mutable-literals? #t)

            (racket-family 'sicp
                           'spellings '("planet neil/sicp" "planet neil/sicp:1:17")
                           'libraries '((sicp lang))
                           'prints-values? #t
                           'mutable-literals? #t)

            (make-dialect 'mit
                          'libraries '((mit lang) (tally top-level))
                          'read-hash mit-read-hash
                          'style mit-style
                          'fold-case? #t
                          'mutable-literals? #t
                          'order 'right-to-left)

            (racket-family 'racket
                           'libraries '((tally top-level))
                           'prints-values? #t)

            (racket-family 'racket/base
                           'libraries '((tally top-level))
                           'prints-values? #t)

            (make-dialect 'r6rs
                          'extensions '(".sls" ".sps")
                          'libraries '((tally program))
                          'module? #t)))))
