;; Several values, or none, where one is wanted. Tally passes them on as one object; Racket stops.
;; - Only a module that names something that returns several is changed, and only at the calls that
;;   might.

(define-library (tally private racket results)
  (import (tally system) (only (srfi 1) any last))
  (export %check-results! %core-checking-results %built-in-of %built-in-name %for-each-form)
  (begin
    ;; The names of built-ins: those that make several values,
    (define makers
      '(values partition split-at split-at-right splitf-at span break vector->values
        quotient/remainder integer-sqrt/remainder vector-split-at vector-split-at-right car+cdr
        unzip2 unzip3 time-apply))

    ;; those that return what a procedure does,
    (define passers
      '(apply call-with-values call/cc call-with-current-continuation call/ec dynamic-wind
        call-with-handlers call-with-keywords %parameterize))

    ;; and those that want one value of a procedure.
    (define takers
      '(map foldl foldr filter append-map filter-map vector-map build-list build-vector))

    (define (one results)
      (if (%values? results)
          (%fail 'error (format "expected 1 value, but got ~a" (length (%values->list results))))
          results))

    (define (returning-one procedure)
      (lambda arguments (one (apply procedure arguments))))

    ;; The built-in procedure that CORE refers to, or #f.
    (define (%built-in-of core)
      (let ((x (cond ((core-form? core 'quote) (cadr core))
                     ((and (core-form? core 'global)
                           (or (%cell-constant? (cadr core))
                               (eq? (%cell-contents (cadr core)) values))) ; as in eval
                      (%cell-value (cadr core)))
                     (else #f))))
        (and (procedure? x) x)))

    (define (%built-in-name core)
      (let ((procedure (%built-in-of core))) (and procedure (%procedure-name procedure))))

    ;; Calls VISIT on each form in CORE.
    (define (%for-each-form visit core)
      (when (pair? core)
        (when (symbol? (car core)) (visit core))
        (unless (eq? (car core) 'quote)
          (do ((parts core (cdr parts))) ((not (pair? parts)))
            (%for-each-form visit (car parts))))))

    ;; CORE, with (CHANGE part role) for each part. A role is one, any or tail.
    (define (map-parts change core)
      (define (one part) (change part 'one))
      (define (tail part) (change part 'tail))
      (define (with . parts) (%cons-at core (car core) parts))
      (define (each role-at)
        (apply with (syntax-map-holders (lambda (rest) (change (car rest) (role-at rest)))
                                        (cdr core))))
      (case (and (pair? core) (car core))
        ((#f quote global) core)
        ((set! set-global! define define-constant) (with (cadr core) (one (caddr core))))
        ((lambda) (apply with (cadr core)
                         (map (lambda (clause) (list (car clause) (change (cadr clause) 'any)))
                              (cddr core))))
        ((bind) (with (map (lambda (binding)
                             (list (car binding)
                                   (change (cadr binding) (if (car binding) 'one 'any))))
                           (cadr core))
                      (tail (caddr core))))
        ((receive) (with (cadr core) (change (caddr core) 'any) (tail (cadddr core))))
        ((begin) (each (lambda (rest) (if (null? (cdr rest)) 'tail 'any))))
        ((and or) (each (lambda (rest) (if (null? (cdr rest)) 'tail 'one))))
        ((if) (apply with
                     (let next ((rest (cdr core)))
                       (if (null? (cdr rest))
                           (list (tail (car rest)))
                           (cons (one (car rest)) (cons (tail (cadr rest)) (next (cddr rest))))))))
        (else (each (lambda (rest)
                      (if (eq? (%built-in-name (cadr core)) '%values->list) 'any 'one))))))

    (define (operator-key core)
      (cond ((core-form? core 'global) (cadr core))
            ((core-form? core 'bind) (operator-key (caddr core))) ; a named let
            (else core)))

    ;; SEVERAL has `procedure` for a named one that might return several values, and #f for one that
    ;; cannot. Under `unknown`, and for the module's other variables, it has whether any might.
    (define (call-several? several operator)
      (let ((name (%built-in-name operator))
            (key (operator-key operator)))
        (cond (name (or (memq name makers) (memq name passers)))
              ((core-form? key 'lambda) (lambda-several? several key))
              (else (hash-table-ref/default several key
                                            (and (not (%cell? key))
                                                 (hash-table-ref several 'unknown)))))))

    (define (lambda-several? several core)
      (any (lambda (clause) (tail-several? several (cadr clause))) (cddr core)))

    (define (tail-several? several core)
      (define (check? core) (tail-several? several core))
      (case (and (pair? core) (car core))
        ((call) (call-several? several (cadr core)))
        ((begin and or bind receive) (and (pair? (cdr core)) (check? (last core))))
        ((if) (let next ((rest (cdr core)))
                (if (null? (cdr rest))
                    (check? (car rest))
                    (or (check? (cadr rest)) (next (cddr rest))))))
        (else #f)))

    (define (procedure-several? several core)
      (and (or (%built-in-name core)
               (core-form? core 'lambda)
               (procedure-key? several (operator-key core)))
           (call-several? several core)))

    ;; Whether such a procedure is used as a value inside CORE, and so could be called by any name.
    (define (escapes? several core)
      (define found? #f)
      (define (walk-inside core)
        (cond ((core-form? core 'bind) (walk-bindings core) (walk (caddr core)))
              ((core-form? core 'call)
               ((if (core-form? (cadr core) 'bind) walk-bindings walk-inside) (cadr core))
               (for-each walk (cddr core)))
              (else (map-parts (lambda (part role) (walk part) part) core))))
      (define (walk-bindings core)
        (for-each (lambda (binding) (walk-named (cadr binding))) (cadr core)))
      (define (walk-named core)
        ((if (core-form? core 'lambda) walk-inside walk) core))
      (define (walk core)
        (if (procedure-several? several core) (set! found? #t) (walk-inside core)))
      (walk-named core)
      found?)

    ;; A table for the procedures that ENTRIES name, and for those in KNOWN.
    (define (classify entries known unknown)
      (let ((several (if known (hash-table-copy known) (make-hash-table eq?)))
            (named '()))
        (define (note! key core)
          (when (and key (core-form? core 'lambda))
            (hash-table-set! several key #f)
            (set! named (cons (cons key core) named))))
        (hash-table-set! several 'unknown unknown)
        (for-each (lambda (entry)
                    (when (body-entry-binding entry)
                      (hash-table-set! several (global-cell (body-entry-binding entry)) unknown)
                      (note! (global-cell (body-entry-binding entry)) (body-entry-value entry)))
                    (%for-each-form (lambda (core)
                                      (when (eq? (car core) 'bind)
                                        (for-each (lambda (binding) (apply note! binding))
                                                  (cadr core))))
                                    (body-entry-value entry)))
                  entries)
        (let again ((named (reverse named)))
          (let ((left (filter (lambda (entry)
                                (or (not (lambda-several? several (cdr entry)))
                                    (begin (hash-table-set! several (car entry) 'procedure) #f)))
                              named)))
            (if (< (length left) (length named)) (again left) several)))))

    ;; CORE, made to check each call of which one value is wanted. ONE? says so of CORE itself.
    (define (checked several core one?)
      (define (checked-part part role)
        (checked several part (if (eq? role 'tail) one? (eq? role 'one))))
      (define (taken operand)
        (if (procedure-several? several operand)
            (core-system-call core returning-one operand)
            operand))
      (let* ((call? (core-form? core 'call))
             (new (map-parts checked-part core)))
        (cond ((and call? (pair? (cddr core)) (memq (%built-in-name (cadr core)) takers))
               (%cons-at core 'call
                         (if (memq (%built-in-name (cadr core)) '(build-list build-vector))
                             (cons (cadr new) (map taken (cddr new)))
                             (cons (cadr new) (cons (taken (caddr new)) (cdddr new))))))
              ((and call? one? (call-several? several (cadr core))) (core-system-call core one new))
              (else new))))

    (define (procedure-key? several key)
      (eq? (hash-table-ref/default several key #f) 'procedure))

    ;; ENTRIES are a module's. Its top level remembers which of its variables might return several.
    (define (%check-results! entries)
      (let* ((known (top-level-state (top-level-in-use) 'racket-several #f))
             (found? #f))
        (define (note! core)
          (when (or (memq (%built-in-name core) makers)
                    (and known (eq? (car core) 'global) (hash-table-exists? known (cadr core))))
            (set! found? #t)))
        (for-each (lambda (entry) (%for-each-form note! (body-entry-value entry))) entries)
        (when found?
          (let* ((named (classify entries known #f))
                 (several (if (any (lambda (entry) (escapes? named (body-entry-value entry)))
                                   entries)
                              (classify entries known #t)
                              named))
                 (known (top-level-state (top-level-in-use) 'racket-several
                                         (lambda () (make-hash-table eq?)))))
            (for-each (lambda (entry)
                        (let ((global (body-entry-binding entry)))
                          (when (and global (procedure-key? several (global-cell global)))
                            (hash-table-set! known (global-cell global) 'procedure))
                          (set-body-entry-value! entry
                                                 (checked several (body-entry-value entry)
                                                          global))))
                      entries)))))

    ;; The same for CORE, which is evaluated outside any module.
    (define (%core-checking-results core)
      (let ((entry (make-body-entry #f #f core)))
        (%check-results! (list entry))
        (body-entry-value entry)))))
