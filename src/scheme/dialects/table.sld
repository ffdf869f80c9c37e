;; The dialects. expander/dialect.scm says what the settings mean.

(define-library (tally private dialects)
  (import (tally system) (tally private mit notation)
          (only (tally private racket printer) %print-style %write-style)
          (tally private racket calls) (tally private racket literals)
          (only (tally private racket module) %finish-module) (tally private racket reader)
          (prefix (tally private rnrs notation) r6rs-) (tally private early)
          (tally private racket results) (tally private racket mixed)
          (tally private racket signatures) (only (tally private mit numbers) %expand-difference))
  (export dialects)
  (begin
    (define (r5rs-scope? scope)
      (eq? (scope-lookup scope 'lambda)
           (hash-table-ref (builtins-library %builtin-libraries '(r5rs lang)) 'lambda)))

    ;; Whether HEAD, the keyword of a body, is R5RS's where it was written.
    (define (r5rs-head? head scope)
      (if (alias? head)
          (r5rs-head? (alias-name head) (alias-scope head))
          (and (memq head '(#t define lambda let let* letrec let-syntax letrec-syntax))
               (r5rs-scope? scope))))

    ;; R5RS's letrec and bodies are not Racket's, and a module may import either.
    (define (bind-as-racket locals cores head scope)
      ((if (and (not (all? core-constant? cores)) (r5rs-head? head scope))
           %bind-together
           %bind-in-turn)
       locals cores head scope))

    (define (revise-as-racket! entries scope)
      (%check-results! entries)
      (%check-signatures! entries)
      (%part-pairs! entries scope (r5rs-scope? scope))
      (%check-module-order! entries scope))

    (define (racket-family name . settings)
      (apply make-dialect name (append settings '(module? #t prompts? #t racket-syntax? #t
                                                  any-text? #t order left-to-right)
                                       (list 'read-hash %read-hash 'style %write-style
                                             'literal %racket-literal 'rewrite %finish-module
                                             'bind-recursively bind-as-racket
                                             'revise revise-as-racket!))))

    (define racket-libraries
      (map (lambda (name) (list 'racket name))
           '(base list string match bool function math set stream sequence format vector dict port
             file pretty promise local)))

    (define (racket-itself name spellings libraries style prints?)
      (racket-family name
                     'spellings spellings
                     'libraries libraries
                     'expand-call %expand-call
                     ;; The compiler goes from left to right unasked, and makes better code so.
                     ;; tests/cases/racket/order.scm holds it to that.
                     'order #f
                     'style style
                     'prints-values? prints?))

    (define dialects
      (list plain-dialect

            (racket-family 'r5rs
                           'libraries '((r5rs lang))
                           'expand-call %expand-division
                           'fold-case? #t
                           'mutable-literals? #t)

            (racket-family 'sicp
                           'spellings '("planet neil/sicp" "planet neil/sicp:1:17")
                           'libraries '((sicp lang))
                           'expand-call %expand-division
                           'prints-values? #t
                           'mutable-literals? #t)

            (make-dialect 'mit
                          'libraries '((mit lang) (tally top-level))
                          'read-hash mit-read-hash
                          'style mit-style
                          'expand-call %expand-difference
                          'any-text? #t
                          'lax? #t
                          'fold-case? #t
                          'mutable-literals? #t
                          'bind-recursively %bind-as-r6rs
                          'order 'right-to-left)

            (racket-itself 'racket '() racket-libraries %print-style #t)
            (racket-itself 'racket/base '() '((racket base)) %print-style #t)
            (racket-itself 'scheme '("scheme/base") racket-libraries %write-style #t)
            (racket-itself 'eopl '()
                           '((eopl datatype) (racket promise) (racket trace) (racket base))
                           %write-style #f)
            (racket-itself 'mzscheme '() '((mzscheme lang)) %print-style #f)

            (make-dialect 'r6rs
                          'extensions '(".sls" ".sps")
                          'libraries '((tally program))
                          'read-hash r6rs-read-hash
                          'style r6rs-style
                          'bind-recursively %bind-as-r6rs
                          'revise %check-module-order!
                          'module? #t)))))
