;; #lang r5rs and #lang sicp, as Racket has them.

(define-library (r5rs lang)
  (import (tally system) (prefix (only (scheme base) gcd) integer-))
  (reexport (except (scheme r5rs) scheme-report-environment gcd)
            (only (racket base) display write number->string)
            (tally private raw-modules))
  (export gcd scheme-report-environment current-error-port (rename flush-output-port flush-output))
  (begin
    (document display "(display x [port]) Write X for people, as Racket does.")
    (document write "(write x [port]) Write X as Racket does.")
    (document number->string "(number->string z [radix]) The text for Z, as Racket has it.")

    (define (gcd . numbers)
      "(gcd q ...) The greatest common divisor of the rationals."
      (for-each (lambda (q) (unless (rational? q) (%wrong-type 'gcd "a rational" q))) numbers)
      (/ (apply integer-gcd (map numerator numbers)) (apply lcm (map denominator numbers))))

    (define (scheme-report-environment version)
      "(scheme-report-environment 5) A new environment of the bindings of R5RS."
      (environment-check-version 'scheme-report-environment version)
      (let* ((dialect (dialect-spelled "r5rs"))
             (scope (make-top-scope 'open (dialect-imports dialect (top-level-in-use)) #f)))
        (set-namespace-dialect! (scope-namespace scope) dialect)
        (make-environment scope)))))

(define-library (sicp lang)
  (import (tally system))
  (reexport (r5rs lang)
            (only (sicp) true false nil the-empty-stream stream-null? cons-stream inc dec runtime
                  random)
            (only (racket base) error))
  (export amb identity)
  (begin
    (document error "(error message irritant ...) Raises an exception, as Racket does.")

    (define (identity x)
      "(identity x) X."
      x)

    (define (amb-exhausted)
      (error "amb tree exhausted"))

    ;; The program's state is a box of the thunk that goes back to the latest choice.
    (define (amb-choose . choices)
      (let* ((state (top-level-state (top-level-in-use) 'amb (lambda () (box amb-exhausted))))
             (earlier (unbox state)))
        (let next ((choices choices))
          (cond ((null? choices) (earlier))
                ((call/cc (lambda (resume)
                            (set-box! state (lambda () (set-box! state earlier) (resume #f)))
                            #t))
                 ((car choices)))
                (else (next (cdr choices)))))))

    (define (expand-amb form scope)
      (apply core-system-call
             form
             amb-choose
             (map (lambda (core) (core-lambda form #f '() core)) (expand-each (cdr form) scope))))

    (define-syntax amb
      (%special 'expression expand-amb 0 #f
                "(amb choice ...) The first CHOICE with which the program does not come to (amb)."))))
