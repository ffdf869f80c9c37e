;; extensions.scm: the small forms beyond R7RS: SRFI 2, 8 and 26, assert, time and cons-stream.
;; - Their keywords, and those of match, "yield": they are common words, so an open top level lets
;;   a program have them for its variables, even in forms that come before the definition.

(define (keyword-yields? binding)
  (and (special? binding) (eq? (special-kind binding) 'extension)))

;; Gives NAMESPACE a variable NAME, which stands for KEYWORD at the head of a form until it is
;; defined. Once its file is seen to define it later, that holds only outside procedures.
(define (namespace-yield-keyword! namespace name keyword)
  (let ((global (namespace-reserve! namespace name)))
    (set-global-origin! global keyword)
    global))

(define (binding-at-head binding scope)
  (if (and (global? binding)
           (keyword-yields? (global-origin binding))
           (or (scope-top? scope) (not (eq? (global-advice binding) 'later))))
      (global-origin binding)
      binding))

;; Whether IDENTIFIER, as used in SCOPE, could be a variable by the time that its code runs.
(define (identifier-definable-later? identifier scope)
  (and (symbol? identifier) (not (scope-top? scope)) (namespace-open? (scope-namespace scope))))

;; FORM has the wrong shape for KEYWORD. It may be a call of something still to be defined, and then
;; the complaint waits until it runs.
(define (expand-yielding-misuse keyword form scope)
  (let ((parts (and (list? form)
                    (identifier-definable-later? (car form) scope)
                    (%guard (lambda () (expand-each form scope))
                            (lambda (problem decline)
                              (if (and (error-object? problem) (eq? (%error-kind problem) 'syntax))
                                  #f
                                  (decline)))))))
    (if (and parts (core-form? (car parts) 'global))
        (core-if (core-system-call form %cell-bound? (core-quote (cadr (car parts))))
                 (%cons-at form 'call parts)
                 (core-system-call form
                                   special-misused
                                   (core-quote keyword)
                                   (core-quote (syntax->datum form))))
        (special-misused keyword form))))

(define (expand-extension keyword form scope)
  (if (syntax-list? (cdr form) (special-least keyword) (special-most keyword))
      ((special-procedure keyword) form scope)
      (expand-yielding-misuse keyword form scope)))

(define (expand-receive form scope)
  (let* ((value (expand-expression (cddr form) scope))
         (inner (scope-extend scope))
         (formals (expand-formals (cdr form) inner (car form))))
    (%cons-at form 'receive (list formals value (expand-body (cdddr form) form inner)))))

(define (expand-and-let* form scope)
  (let ((who (car form))
        (inner (scope-extend scope)))
    (let next ((claws (syntax-list (cdr form) who 0 #f "a list of clauses")))
      (if (null? claws)
          (if (null? (cddr form)) (core-quote #t) (expand-body (cddr form) form inner))
          (let* ((claw (if (identifier? (car claws))
                           (syntax-holder claws (car claws))
                           (syntax-list claws who 1 2 "(name value), (test) or a name")))
                 (named? (pair? (cdr claw)))
                 (value (expand-expression (if named? (cdr claw) claw) inner))
                 (variable (if named?
                               (local-variable
                                (scope-bind! inner (car claw) (make-local-for claw who)))
                               (core-temporary))))
            (if (and (null? (cdr claws)) (null? (cddr form)))
                value
                (core-let variable value (list 'and variable (next (cdr claws))))))))))

;; EARLY? says whether the operands that are not slots are evaluated when the procedure is made.
(define (expand-partial-call form scope early?)
  (let next ((rest (cdr form)) (formals '()) (operands '()) (bindings '()))
    (define (finish formals call)
      (list 'bind (reverse bindings) (core-lambda form #f formals call)))
    (let ((variable (core-temporary)))
      (cond ((null? rest) (finish (reverse formals) (apply core-call form (reverse operands))))
            ((syntax-keyword? (car rest) scope '<>)
             (next (cdr rest) (cons variable formals) (cons variable operands) bindings))
            ((syntax-keyword? (car rest) scope '<...>)
             (when (or (pair? (cdr rest)) (null? operands))
               (syntax-fail rest (car form) "<...> must be the last operand"))
             (finish (append (reverse formals) variable)
                     (apply core-system-call form apply (reverse (cons variable operands)))))
            (early? (next (cdr rest)
                          formals
                          (cons variable operands)
                          (cons (list variable (expand-expression rest scope)) bindings)))
            (else
             (next (cdr rest) formals (cons (expand-expression rest scope) operands) bindings))))))

(define (expand-cut form scope)
  (expand-partial-call form scope #f))

(define (expand-cute form scope)
  (expand-partial-call form scope #t))

(define (expand-cons-stream form scope)
  (let ((head (expand-expression (cdr form) scope)))
    (core-system-call form cons head (expand-promise (cdr form) scope 'delay))))

(define (expand-assert form scope)
  (expand-assertion form scope assertion-failed))

(define (expand-assertion form scope fail)
  (let ((parts (expand-each (cdr form) scope)))
    (list 'or
          (car parts)
          (apply core-system-call
                 form
                 fail
                 (core-quote (syntax-holder form (syntax->datum (cadr form))))
                 (cdr parts)))))

;; PLACE holds the expression that was false.
(define (assertion-failed place . details)
  (raise (if (and (pair? details) (string? (car details)))
             (%make-error 'error
                          (string-append "assertion failed: " (car details))
                          (cdr details)
                          place)
             (%make-error 'error "assertion failed:" (cons (car place) details) place))))

(define (expand-time form scope)
  (core-system-call form
                    call-and-print-time
                    (core-lambda form #f '() (expand-body (cdr form) form scope))))

(define (call-and-print-time thunk)
  (define (clocks)
    (list (current-process-milliseconds) (current-inexact-milliseconds) (current-gc-milliseconds)))
  (let* ((before (clocks))
         (results (thunk)))
    (apply printf
           "cpu time: ~a real time: ~a gc time: ~a~%"
           (map (lambda (end start) (exact (round (- end start)))) (clocks) before))
    results))
