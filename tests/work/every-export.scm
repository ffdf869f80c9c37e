;; Calls each built-in procedure with large arguments, in a sandbox that has no grants. The work
;; between two scheduling points must not grow with their size. work_test.c runs this, and counts.
;; To try one procedure, set TALLY_EXPORT to its name.

(load "../scheme/check.scm")
(load "../fuzz/exported-names.scm")

(define chosen (get-environment-variable "TALLY_EXPORT"))

(define (open-guest)
  (let ((guest (make-sandbox 'memory #f 'output #f 'cpu #f 'time #f)))
    (sandbox-eval guest `(define longest-stretch ',longest-stretch))
    (sandbox-define! guest 'in-part? (if chosen (lambda (index) #t) in-part?))
    (sandbox-load guest "guest.scm")
    guest))

(define guest (open-guest))
(define calls 0)

(define (exercise library name)
  (let-values (((count failures) (sandbox-eval guest `(exercise-export ',library ',name))))
    (sandbox-output guest)
    (set! calls (+ calls count))
    (check:pass)
    (for-each (lambda (failure) (check:fail (apply format "~s works for ~a" failure))) failures)))

;; MIT Scheme's readers do so at the end of the input.
(define (ends-guest? export)
  (memq (cadr export)
        (if (equal? (car export) '(mit lang)) '(read read-char read-line) '(exit emergency-exit))))

(test "work is counted"
  (longest-stretch)
  (length (iota 1000))
  (check (> (longest-stretch) 1000)))

(test "no export works for longer at a stretch when its arguments are larger"
  (for-each (lambda (export)
              (when (if chosen
                        (equal? chosen (symbol->string (cadr export)))
                        (not (ends-guest? export)))
                (apply exercise export)))
            (exported-names "../../src/scheme"))
  (printf "~a calls\n" calls)
  (check (or chosen (> calls (/ 5000 parts)))))

(finish)
