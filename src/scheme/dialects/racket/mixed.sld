;; Modules that have both the mutable pairs of r5rs or sicp, and Racket's procedures for lists.
;; - There an ordinary pair stands for a mutable one, and a literal pair for one of Racket's.
;; - Racket's procedures are wrapped, to refuse the one and to make the other.
;; - A module of Racket's that such a program requires makes only the other.

(define-library (tally private racket mixed)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (only (tally private racket results) %built-in-name %built-in-of)
          (only (srfi 1) any last))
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

    ;; The others that make a list in a module of Racket's.
    (define makers
      '(list cons* append append* reverse map append-map remove remq* remv* remf remf* flatten takef
        filled-list list-update indexes-of indexes-where group-by permutations combinations
        cartesian-product inclusive-range string->list vector->list hash->list hash-map
        set->list set-map stream->list sequence->list regexp-match regexp-match* regexp-split
        port->lines read))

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

    ;; For the makers that are often passed as values.
    (define stand-ins
      (list (cons cons (lambda (head tail) (%cons-at #f head tail)))
            (cons list (lambda items (immutable items)))
            (cons append (lambda lists (immutable (apply append lists))))
            (cons reverse (lambda (items) (immutable (reverse items))))))

    ;; A lambda's CLAUSE, whose list of further arguments is Racket's.
    (define (with-immutable-rest clause)
      (let next ((formals (car clause)) (required '()))
        (cond ((pair? formals) (next (cdr formals) (cons (car formals) required)))
              ((null? formals) clause)
              (else (let ((rest (core-temporary)))
                      (list (append (reverse required) rest)
                            (core-let formals (core-system-call #f immutable rest)
                                      (cadr clause))))))))

    (define (maker? core)
      (let ((name (%built-in-name core)))
        (or (memq name makers)
            (%find (lambda (kind) (and (cadr kind) (memq name (cddr kind)))) kinds))))

    (define (makes-list? call)
      (or (maker? (cadr call))
          (and (memq (%built-in-name (cadr call)) '(apply call-with-keywords))
               (any maker? (cddr call)))))

    (define (rewrite-makers core)
      (cond ((assq (%built-in-of core) stand-ins) => (lambda (entry) (core-quote (cdr entry))))
            ((core-form? core 'quote) core)
            (else (let ((new (core-map rewrite-makers core)))
                    (cond ((core-form? core 'lambda)
                           (%cons-at core 'lambda
                                     (cons (cadr new) (map with-immutable-rest (cddr new)))))
                          ((and (core-form? core 'call) (makes-list? core))
                           (core-system-call core immutable new))
                          (else new))))))

    ;; ENTRIES are of a module in SCOPE. R5RS? says whether its core forms are those of r5rs.
    (define (%part-pairs! entries scope r5rs?)
      (define (rewrite-all! rewrite)
        (for-each (lambda (entry) (set-body-entry-value! entry (rewrite (body-entry-value entry))))
                  entries))
      (define (mutable? dialect)
        (and (dialect-racket-syntax? dialect) (dialect-mutable-literals? dialect)))
      (cond (r5rs? (when (> (length (namespace-imports (scope-namespace scope))) 1)
                     (rewrite-all! rewrite)))
            ((mutable? (scope-dialect scope)) (note-pairs! 'all))
            ((and (mutable? (current-dialect)) (not (%pairs-are-mutable?)))
             (note-pairs! 'literal)
             (rewrite-all! rewrite-makers))))))
