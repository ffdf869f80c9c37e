;; racket/match: the forms that take patterns.

(define-library (racket match)
  (import (tally system) (tally private racket lambda) (tally private racket exceptions)
          (tally private racket pattern) (tally private racket names))
  (export (rename racket-match match) match* (rename racket-match-lambda match-lambda)
          (rename racket-match-lambda* match-lambda*) match-lambda** define/match match-define
          (rename racket-match-let match-let) (rename racket-match-let* match-let*)
          exn:misc:match?)
  (begin
    (define (temporaries items) (map (lambda (item) (core-temporary)) items))

    (define (core-failure form variables)
      (core-system-call form %raise-match-error (core-quote (identifier->symbol (car form)))
                        (if (syntax-list? variables 1 1)
                            (car variables)
                            (apply core-system-call #f list variables))))

    ;; PATTERNS has a pattern for each of the VARIABLES, and perhaps other forms after them.
    (define (matcher-of patterns variables scope)
      (let ((matcher (%make-matcher scope)))
        (do ((patterns patterns (cdr patterns)) (variables variables (cdr variables)))
            ((null? variables) matcher)
          (%match-pattern! matcher patterns (car variables)))))

    ;; If SEVERAL?, each clause starts with a list of patterns.
    (define (expand-clauses form clauses variables several? scope)
      (define who (car form))
      (define (expand-clause clauses)
        (let* ((clause (syntax-list clauses who 2 #f "a clause like [pattern body ...]"))
               (count (length variables))
               (matcher (matcher-of (if several?
                                        (syntax-list clause who count count
                                                     "a pattern for each value")
                                        clause)
                                    variables
                                    scope))
               (escape (and (syntax-list? (cadr clause) 2 2)
                            (syntax-keyword? (caadr clause) scope '=>)
                            (cdadr clause)))
               (rest (if escape (cddr clause) (cdr clause)))
               (guarded? (%syntax-option? rest 'when))
               (next (core-temporary)))
          (define (expand-inside scope)
            (let ((body (if guarded? (cddr rest) rest)))
              (if escape
                  (let* ((inner (scope-extend scope))
                         (variable (local-variable (scope-add-local! inner escape who))))
                    (core-let variable next (expand-body body form inner)))
                  (expand-body body form scope))))
          (when guarded? (%match-guard! matcher (cdr rest)))
          (let* ((chosen (%matcher-bind matcher expand-inside))
                 (others (expand-from (cdr clauses))))
            (if escape
                (core-let next (core-lambda form #f '() others)
                          (%matcher-choose matcher chosen (core-call form next)))
                (%matcher-choose matcher chosen others)))))
      (define (expand-from clauses)
        (if (null? clauses) (core-failure form variables) (expand-clause clauses)))
      (expand-from clauses))

    (define (with-values cores use)
      (let ((variables (temporaries cores)))
        (list 'bind (map list variables cores) (use variables))))

    (define (expand-match form scope)
      (with-values (list (expand-expression (cdr form) scope))
                   (lambda (variables) (expand-clauses form (cddr form) variables #f scope))))

    (define (expand-match* form scope)
      (with-values (expand-each (syntax-list (cdr form) (car form) 0 #f "a list of values") scope)
                   (lambda (variables) (expand-clauses form (cddr form) variables #t scope))))

    ;;; Procedures

    (define (lambda-expander formals-of)
      (lambda (form scope)
        (let ((variable (core-temporary)))
          (%core-placed (core-lambda form #f (formals-of variable)
                                     (expand-clauses form (cdr form) (list variable) #f scope))
                        scope))))

    (define (expand-match-lambda** form scope)
      (let* ((clause (syntax-list (cdr form) (car form) 2 #f "a clause"))
             (variables (temporaries (syntax-list clause (car form) 0 #f "a list of patterns"))))
        (%core-placed (core-lambda form #f variables
                                   (expand-clauses form (cdr form) variables #t scope))
                      scope)))

    (define (scan-define/match form body)
      (define (names-in target)
        (if (pair? target)
            (append (names-in (car target))
                    (%formal-names (syntax-holder target (cdr target)) (car form)))
            '()))
      (unless (pair? (cadr form)) (syntax-expected (cdr form) (car form) "(name . formals)"))
      (%define-procedure!
       body (cadr form) form
       (lambda (scope)
         (with-values (map (lambda (name) (expand-expression name scope)) (names-in (cadr form)))
                      (lambda (variables) (expand-clauses form (cddr form) variables #t scope))))))

    ;;; Bindings

    (define (expand-bindings form bindings scope expand-inside)
      (with-values (map (lambda (binding) (expand-expression (cdr binding) scope)) bindings)
                   (lambda (variables)
                     (let ((matcher (matcher-of (map car bindings) variables scope)))
                       (%matcher-choose matcher (%matcher-bind matcher expand-inside)
                                        (core-failure form variables))))))

    (define (bindings-of form)
      (syntax-bindings (cdr form) (car form) 2 "a binding like [pattern value]"))

    (define (expand-match-let form scope)
      (expand-bindings form (bindings-of form) scope
                       (lambda (scope) (expand-body (cddr form) form scope))))

    (define (expand-match-let* form scope)
      (let next ((bindings (bindings-of form)) (scope scope))
        (if (null? bindings)
            (expand-body (cddr form) form scope)
            (expand-bindings form (list (car bindings)) scope
                             (lambda (scope) (next (cdr bindings) scope))))))

    (define (scan-match-define form body)
      (let* ((value (core-temporary))
             (matcher (matcher-of (cdr form) (list value) (body-scope body)))
             (paths (reverse (%matcher-paths matcher))))
        (define (expand scope)
          (core-let value (expand-expression (cddr form) scope)
                    (%matcher-choose matcher
                                     (apply core-system-call form values (map cdr paths))
                                     (core-failure form (list value)))))
        (scan-define-values (%cons-at form (car form)
                                      (list (map caar paths) (%syntax-callback form expand)))
                            body)))

    (define-syntax racket-match
      (%special 'extension expand-match 1 #f "(match value [pattern body ...] ...)"))
    (define-syntax match*
      (%special 'extension expand-match* 1 #f "(match* (value ...) [(pattern ...) body ...] ...)"))
    (define-syntax racket-match-lambda
      (%special 'extension (lambda-expander list) 0 #f "(match-lambda [pattern body ...] ...)"))
    (define-syntax racket-match-lambda*
      (%special 'extension (lambda-expander values) 0 #f "(match-lambda* [pattern body ...] ...)"))
    (define-syntax match-lambda**
      (%special 'extension expand-match-lambda** 1 #f
                "(match-lambda** [(pattern ...) body ...] ...)"))
    (define-syntax racket-match-let
      (%special 'extension expand-match-let 2 #f "(match-let ([pattern value] ...) body ...)"))
    (define-syntax racket-match-let*
      (%special 'extension expand-match-let* 2 #f "(match-let* ([pattern value] ...) body ...)"))
    (define-syntax define/match
      (%special 'definition scan-define/match 1 #f
                "(define/match (name . formals) [(pattern ...) body ...] ...)"))
    (define-syntax match-define
      (%special 'definition scan-match-define 2 2 "(match-define pattern value)"))))
