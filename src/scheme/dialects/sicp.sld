;; #lang r5rs and #lang sicp, as Racket has them.

(define-library (r5rs lang)
  (import (tally system) (tally private racket names)
          (only (srfi 1) take-while)
          (prefix (only (tally private racket printer) display write) racket-)
          (only (tally private racket printer) %print-as-r5rs))
  (reexport (except (scheme r5rs) scheme-report-environment gcd lcm display write define lambda
                    letrec expt log make-string quotient remainder modulo)
            (only (racket base) number->string expt log make-string quotient remainder modulo gcd
                  lcm)
            (tally private raw-modules))
  (export scheme-report-environment current-error-port (rename flush-output-port flush-output)
          display write (rename r5rs-define define) (rename r5rs-lambda lambda)
          (rename r5rs-letrec letrec))
  (begin
    (define display
      (case-lambda
        ((x) "(display x [port]) Write X for people, as Racket does."
             (display x (current-output-port)))
        ((x port) (%print-as-r5rs racket-display x port))))

    (define write
      (case-lambda
        ((x) "(write x [port]) Write X as Racket does." (write x (current-output-port)))
        ((x port) (%print-as-r5rs racket-write x port))))

    ;; What follows a body's first expression is a scope of its own, so NAME may be defined again
    ;; there. The definitions before it are then expanded at once, to see the first.
    (define (release-name! body name)
      (let* ((scope (body-scope body))
             (old (and (identifier? name) (not (scope-top? scope)) (scope-own scope name)))
             (entries (if old (reverse (body-pending body)) '()))
             (leading (take-while body-entry-binding entries)))
        (when (and (< (length leading) (length entries))
                   (memq old (map body-entry-binding leading)))
          (for-each (lambda (entry)
                      (let ((core ((body-entry-value entry))))
                        (set-body-entry-value! entry (lambda () core))))
                    leading)
          (scope-bind! scope name #f))))

    ;; Otherwise these differ from the usual forms only in how their procedures are printed.

    (define (scan-r5rs-define form body)
      (release-name! body (if (pair? (cadr form)) (caadr form) (cadr form)))
      (scan-define form body)
      (let* ((scope (body-scope body))
             (entry (car (body-pending body)))
             (expand (body-entry-value entry)))
        (set-body-entry-value! entry
                               (lambda ()
                                 (cond ((not (scope-top? scope)) (%core-nameless (expand) scope))
                                       ((pair? (cadr form)) (expand))
                                       (else (%core-inferring-name (expand) (cadr form))))))))

    (define (expand-r5rs-lambda form scope)
      (%core-placed (expand-lambda form scope) scope))

    (define (expand-r5rs-letrec form scope)
      (let ((core (expand-letrec form scope)))
        (if (core-form? core 'bind)
            (list 'bind
                  (map (lambda (binding) (list (car binding) (%core-nameless (cadr binding) scope)))
                       (cadr core))
                  (caddr core))
            core)))

    (define-syntax r5rs-define
      (%special 'definition scan-r5rs-define 1 #f
                "(define name value) or (define (name . formals) body ...) Binds a variable."))
    (define-syntax r5rs-lambda
      (%special 'expression expand-r5rs-lambda 2 #f "(lambda formals body ...) A procedure."))
    (define-syntax r5rs-letrec
      (%special 'expression expand-r5rs-letrec 2 #f
                "(letrec ((name value) ...) body ...) Binds names that the VALUEs can refer to."))

    (document number->string "(number->string z [radix]) The text for Z, as Racket has it.")

    (document expt "(expt z1 z2) Z1 to the power Z2, which is exact wherever Racket's is.")
    (document quotient "(quotient n d) N over D, rounded toward zero, exact where Racket's is.")
    (document remainder "(remainder n d) The remainder that has N's sign, exact where Racket's is.")
    (document modulo "(modulo n d) The remainder that has D's sign, exact where Racket's is.")
    (document log "(log z) The natural logarithm of Z, which may not be an exact zero.")
    (document make-string "(make-string k [char]) A string of K CHARs, or null characters.")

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
