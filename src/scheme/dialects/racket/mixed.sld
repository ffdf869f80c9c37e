;; Modules that have both the mutable pairs of r5rs or sicp, and Racket's procedures for lists.
;; - There an ordinary pair stands for a mutable one, and a literal pair for one of Racket's.
;; - Racket's procedures are wrapped, to refuse the one and to make the other.

(define-library (tally private racket mixed)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (only (tally private racket results) %built-in-name) (only (srfi 1) last))
  (export %part-pairs!)
  (begin
    ;; Each row says which argument is a list, and whether the result is a new one.
    (define kinds
      `((,car #f first second third fourth fifth rest last last-pair drop index-of string-join)
        (,car #t take take-right drop-right sort shuffle remove-duplicates add-between list-set)
        (,last #f foldl foldr fold fold-right reduce andmap ormap any every count findf memf assf
               argmin argmax)
        (,last #t filter filter-not filter-map remove* remq remv)
        (#f #t range build-list make-list iota string-split hash-keys hash-values)))

    (define (immutable items)
      (if (and (pair? items) (not (%literal-pair? items)))
          (%cons-at #f (car items) (immutable (cdr items)))
          items))

    (define (wrapped name procedure list-among makes?)
      (lambda arguments
        (let ((given (and list-among (pair? arguments) (list-among arguments))))
          (when (and (pair? given) (not (%literal-pair? given)))
            (raise-argument-error name "list?" given))
          (if makes? (immutable (apply procedure arguments)) (apply procedure arguments)))))

    ;; R5RS's predicate, which is false of Racket's pairs.
    (define (of-mutable predicate)
      (lambda (x) (and (not (%literal-pair? x)) (predicate x))))

    (define (note-pairs! which)
      (top-level-state (top-level-in-use) 'racket-immutable-pairs (lambda () which)))

    (define (rewrite core)
      (let* ((name (and (core-form? core 'global) (%built-in-name core)))
             (kind (and name (%find (lambda (kind) (memq name (cddr kind))) kinds))))
        (cond (kind (note-pairs! 'literal)
                    (core-quote (wrapped name (%cell-value (cadr core)) (car kind) (cadr kind))))
              ((memq name '(pair? list?)) (core-quote (of-mutable (%cell-value (cadr core)))))
              ((core-form? core 'quote) core)
              (else (core-map rewrite core)))))

    ;; ENTRIES are of a module in SCOPE. R5RS? says whether its core forms are those of r5rs.
    (define (%part-pairs! entries scope r5rs?)
      (let ((dialect (scope-dialect scope)))
        (cond ((not r5rs?) (when (dialect-mutable-literals? dialect) (note-pairs! 'all)))
              ((> (length (namespace-imports (scope-namespace scope))) 1)
               (for-each (lambda (entry)
                           (set-body-entry-value! entry (rewrite (body-entry-value entry))))
                         entries)))))))
