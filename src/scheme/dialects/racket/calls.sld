;; The calls that Racket expands in its own way: those with keywords, and the usual uses of a few
;; procedures that would otherwise be slower than Scheme's.

(define-library (tally private racket calls)
  (import (tally system) (tally private racket lambda) (only (racket list) first rest)
          (prefix (only (tally private racket procedures) map for-each) racket-))
  (export %expand-call)
  (begin
    ;; A call of PROCEDURE is left only for its error.
    (define (expand-selection form scope procedure select)
      (let ((items (core-temporary)))
        (define (tail-is test) (core-system-call #f test (core-system-call #f cdr items)))
        (core-let items
                  (expand-expression (cdr form) scope)
                  (core-if (list 'and
                                 (core-system-call #f pair? items)
                                 (list 'or (tail-is pair?) (tail-is null?)))
                           (core-system-call form select items)
                           (core-system-call form procedure items)))))

    ;; Over one list, Tally's PROCEDURE does the same, and the compiler unfolds it.
    (define (expand-walk form scope procedure)
      (apply core-system-call form procedure (expand-each (cdr form) scope)))

    (define (%expand-call form scope)
      (define (calls? procedure count)
        (and (= (length (cdr form)) count) (eq? (%syntax-value (car form) scope) procedure)))
      (or (%expand-keyword-call form scope)
          (case (car form)
            ((first) (and (calls? first 1) (expand-selection form scope first car)))
            ((rest) (and (calls? rest 1) (expand-selection form scope rest cdr)))
            ((map) (and (calls? racket-map 2) (expand-walk form scope map)))
            ((for-each) (and (calls? racket-for-each 2) (expand-walk form scope for-each)))
            (else #f))))))
