;; Checks that a test entrusts to the submission: in a provided macro's operands, or in a procedure
;; that it passes.
;; - Of those that a test gives one provided name, at least one should run. That leaves out any that
;;   the test itself makes conditional, and any that is there to fail if it is run.
;; - A macro gets each of them sealed, so it can neither rewrite one nor capture a name in it.

(define %truth-checks '(assert test-assert check-true check-not-false test-true test-not-false))

(define %other-checks
  '(test-eq test-eqv test-equal test-approximate test-error check check-eq? check-eqv? check-equal?
    check-not-eq? check-not-eqv? check-not-equal? check-false check-pred check-= check-within
    check-exn check-not-exn check-regexp-match check-match test-check test-pred test-equal? test-eq?
    test-eqv? test-= test-within test-false test-exn test-not-exn fail))

(define (%check-form? x)
  (and (syntax-list? x 1 #f) (or (memq (car x) %truth-checks) (memq (car x) %other-checks))))

(define (%check-must-fail? form)
  (define (literal? x)
    (or (core-form? x 'quote) (not (or (pair? x) (symbol? x)))))
  (let ((operands (reverse (cdr form))))
    (cond ((eq? (car form) 'fail))
          ((memq (car form) %truth-checks) (memq #f operands))
          ((not (all? literal? operands)) #f)
          ((and (pair? operands) (pair? (cdr operands)))
           (not (equal? (car operands) (cadr operands))))
          (else (memq #t operands)))))

;;; Finding them

;; The checks in FORMS, but for those that are there to fail.
(define (%real-checks forms)
  (let ((checks '()))
    (syntax-walk forms
                 (lambda (pair)
                   (when (and (%check-form? (car pair)) (not (%check-must-fail? (car pair))))
                     (set! checks (cons (car pair) checks)))
                   #t))
    checks))

;; An association list from the name of each procedure that FORMS define to the forms that do so.
(define (%named-procedures forms)
  (define (procedure-form? x)
    (or (core-form? x 'lambda) (core-form? x 'λ)))
  (let ((found '()))
    (syntax-walk forms
                 (lambda (pair)
                   (cond ((and (core-form? pair 'define)
                               (syntax-list? pair 3 #f)
                               (pair? (cadr pair)))
                          (set! found (cons (cons (caadr pair) (cddr pair)) found)))
                         ((and (syntax-list? pair 2 2) (procedure-form? (cadr pair)))
                          (set! found (cons pair found))))
                   #t))
    found))

;; The checks that are sure to run if FORMS do, and the PROCEDURES that they name are called.
;; OWN? says whether a name is the submission's or a helper's, and so no check's.
(define (%sure-checks forms procedures own?)
  (let ((checks '())
        (followed '()))
    (define (visit pair)
      (let ((form (car pair)))
        (cond ((and (symbol? form) (not (memq form followed)) (assq form procedures))
               => (lambda (entry)
                    (set! followed (cons form followed))
                    (visit-each (cdr entry))))
              ((not (syntax-list? form 1 #f)))
              ((own? (car form)) (visit-each form))
              ((%check-form? form)
               (unless (%check-must-fail? form) (set! checks (cons form checks))))
              ((not (memq (car form)
                          '(quote quasiquote if when unless cond case and or do guard match
                            with-handlers)))
               (visit-each form)))))
    (define (visit-each forms)
      (when (and (list? forms) (not (memq forms followed)))
        (set! followed (cons forms followed))
        (syntax-map-holders visit forms)))
    (visit-each forms)
    checks))

(define %empty-operands '('() (list) null empty nil #() '#() (vector) "" 0 #f))

;; For each use of one of PROVIDES in FORMS that has checks entrusted to it, a pair of the use and
;; the checks. With an empty or false operand, it may have nothing to run them on.
(define (%entrusted-checks forms provides)
  (let ((procedures (%named-procedures forms))
        (found '()))
    (define (own? name)
      (or (memq name provides) (assq name procedures)))
    (syntax-walk forms
                 (lambda (pair)
                   (let ((use (car pair)))
                     (when (and (syntax-list? use 2 #f)
                                (memq (car use) provides)
                                (all? (lambda (x) (not (member x %empty-operands))) use))
                       (let ((checks (%sure-checks (cdr use) procedures own?)))
                         (when (pair? checks) (set! found (cons (cons use checks) found))))))
                   #t))
    found))

;;; Running them

;; The parts of a call that tells CHECKER that the use of ENTRY, from %entrusted-checks, is reached.
(define (%entrusting checker entry)
  (list (lambda () (%checker-expect! checker entry))))

;; Has CALL, a core form, do that if it is one of the uses in ENTRUSTED.
(define (%entrust-operands! call entrusted checker)
  (let ((entry (%find (lambda (entry) (equal? (%place-of (car entry)) (%place-of call)))
                      entrusted)))
    (when (and entry (pair? (cddr call)))
      (set-car! (cddr call)
                (list 'begin
                      (apply core-system-call #f (%entrusting checker entry))
                      (caddr call))))))

;; An identifier called NAME for BINDING, whatever a program has bound.
(define (%identifier-for name binding)
  (let ((scope (make-top-scope 'fixed '() #f)))
    (scope-bind! scope name binding)
    (make-alias name scope #f)))

;; An expression that cannot be taken apart, whose core form is what EXPAND makes of its scope.
(define (%sealed-form place expand)
  (let ((special (make-special 'check 'expression (lambda (form scope) (expand scope)) 0 0 "")))
    (syntax-holder place (%identifier-for 'check special))))

;; FORM, with each of CHECKS in it sealed.
(define (%seal-checks form checks)
  (cond ((memq form checks)
         (%sealed-form form (lambda (scope) (expand-expression (syntax-holder form form) scope))))
        ((and (list? form) (not (core-form? form 'quote)))
         (core-map (lambda (part) (%seal-checks part checks)) form))
        (else form)))

;; Whether the form in HOLDER is an expression, and defines nothing.
(define (%expression-use? holder scope)
  (let ((body (make-empty-body (scope-extend scope) #f)))
    (and (body-scan! body holder) (= (scope-size (body-scope body)) 0))))

;; What the test has for the submission's KEYWORD, which it calls NAME.
(define (%supervised-keyword name keyword entrusted checker replay?)
  (define (expand form scope)
    (let* ((entry (assq form entrusted))
           (use (syntax-holder form
                               (%cons-at form
                                         (%identifier-for name keyword)
                                         (if entry
                                             (%seal-checks (cdr form) (cdr entry))
                                             (cdr form)))))
           (forms (if (and replay?
                           (not (%find %mutator-name? (%symbols-in form)))
                           (%expression-use? use scope))
                      (syntax-holder form
                                     (%sealed-form form
                                                   (lambda (scope)
                                                     (%expand-watched-use use scope))))
                      use)))
      (if entry (%cons-at form (%entrusting checker entry) forms) forms)))
  (if (or replay? (%find (lambda (entry) (eq? (caar entry) name)) entrusted))
      (make-special name 'splice expand 0 #f (symbol->string name))
      keyword))
