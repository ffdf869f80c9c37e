;; units.scm: compiles the definitions of a long body a few at a time, which takes less memory.
;; The compiler inlines only within a unit. So each gets copies of the small procedures it calls.

;; FORM with REWRITE applied to each of its parts. It shares what has not changed.
(define (core-map rewrite form)
  (if (pair? form)
      (let ((head (rewrite (car form))) (tail (core-map rewrite (cdr form))))
        (if (and (eq? head (car form)) (eq? tail (cdr form))) form (%cons-at form head tail)))
      form))

;; PROCEDURE's value for each run of COUNT ITEMS, in order.
(define (map-runs procedure count items)
  (let next ((items items) (run '()) (size 0) (results '()))
    (cond ((and (pair? items) (< size count))
           (next (cdr items) (cons (car items) run) (+ size 1) results))
          ((null? run) (reverse results))
          (else (next items '() 0 (cons (procedure (reverse run)) results))))))

(define small-procedure-pairs 96)
(define most-copy-depth 2)

;; A table from cells to lambda forms, for those of the constant DEFINITIONS that are small.
(define (small-procedures definitions)
  (define (fuel-after core fuel)
    (if (and (pair? core) (>= fuel 0) (not (eq? (car core) 'quote)))
        (fuel-after (cdr core) (fuel-after (car core) (- fuel 1)))
        fuel))
  (let ((small (make-hash-table eq?)))
    (for-each (lambda (definition)
                (when (and (core-form? (caddr definition) 'lambda)
                           (>= (fuel-after (caddr definition) small-procedure-pairs) 0))
                  (hash-table-set! small (cadr definition) (caddr definition))))
              definitions)
    small))

;; Compiles and runs STATEMENTS, and returns the value of the last. SMALL is such a table.
(define (run-unit statements small)
  (let ((callees (make-hash-table eq?)) ; from cells to those that stand for them here
        (copies '()))
    (define (callee cell depth)
      (or (hash-table-ref/default callees cell #f)
          (and (< depth most-copy-depth)
               (hash-table-exists? small cell)
               (let ((copy (%make-cell (%cell-name cell))))
                 (hash-table-set! callees cell copy)
                 (let ((value (rewrite (hash-table-ref small cell) (+ depth 1))))
                   (set! copies (cons (list 'define-constant copy value) copies))
                   copy)))
          cell))
    (define (rewrite core depth)
      (if (or (not (pair? core)) (eq? (car core) 'quote))
          core
          (let ((operator (and (eq? (car core) 'call) (core-form? (cadr core) 'global)
                               (cadr core))))
            (core-map (lambda (part)
                        (if (and operator (eq? part operator))
                            (core-map (lambda (cell) (callee cell depth)) part)
                            (rewrite part depth)))
                      core))))
    (for-each (lambda (statement)
                (when (core-form? statement 'define-constant)
                  (hash-table-set! callees (cadr statement) (cadr statement))))
              statements)
    (let ((statements (map (lambda (statement) (rewrite statement 0)) statements)))
      ((%compile (core-sequence (append copies statements)))))))
