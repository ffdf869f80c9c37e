;; The calls that Racket expands in its own way: those with keywords, and the usual uses of a few
;; procedures that would otherwise be slower than Scheme's.

(define-library (tally private racket calls)
  (import (tally system) (tally private racket lambda) (only (racket list) first rest second third
                                                             fourth)
          (prefix (only (tally private racket procedures) map for-each) racket-))
  (export %expand-call)
  (begin
    ;; Racket checks that the operand of `first` is a list, and remembers the answer in its pairs.
    ;; Tally's have no room for that. So each call site checks whole lists until it has seen this
    ;; many pairs, and after that looks only as far as it must, and one pair more.
    (define pairs-to-check 4096)

    ;; CREDIT is a box of how many are left, or of #f.
    (define (charged-list? items credit)
      (and (list? items)
           (let ((left (- (or (unbox credit) 0) 8 (length items))))
             (set-box! credit (and (> left 0) left))
             #t)))

    ;; Gives SELECT of the pair at INDEX. A call of PROCEDURE is left only for its error.
    (define (expand-selection form scope procedure index select)
      (define items (core-temporary))
      (define credit (core-quote (box pairs-to-check)))
      (define (call procedure . operands) (apply core-system-call #f procedure operands))
      (define (tail count) (if (= count 0) items (call cdr (tail (- count 1)))))
      (core-let items
                (expand-expression (cdr form) scope)
                (core-if (append '(and)
                                 (map (lambda (count) (call pair? (tail count))) (iota (+ index 1)))
                                 (list (core-if (call unbox credit)
                                                (call charged-list? items credit)
                                                (list 'or
                                                      (call pair? (tail (+ index 1)))
                                                      (call null? (tail (+ index 1)))))))
                         (core-system-call form select (tail index))
                         (core-system-call form procedure items))))

    ;; Over one list, Tally's PROCEDURE does the same, and the compiler unfolds it.
    (define (expand-walk form scope procedure)
      (apply core-system-call form procedure (expand-each (cdr form) scope)))

    (define (%expand-call form scope)
      (define (calls? procedure count)
        (and (= (length (cdr form)) count) (eq? (%syntax-value (car form) scope) procedure)))
      (define (selecting procedure index select)
        (and (calls? procedure 1) (expand-selection form scope procedure index select)))
      (or (%expand-keyword-call form scope)
          (case (and (identifier? (car form)) (identifier->symbol (car form)))
            ((first) (selecting first 0 car))
            ((rest) (selecting rest 0 cdr))
            ((second) (selecting second 1 car))
            ((third) (selecting third 2 car))
            ((fourth) (selecting fourth 3 car))
            ((map) (and (calls? racket-map 2) (expand-walk form scope map)))
            ((for-each) (and (calls? racket-for-each 2) (expand-walk form scope for-each)))
            (else #f))))))
