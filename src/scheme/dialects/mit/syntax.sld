;; MIT Scheme's special forms.
;; - The reader gives #!optional and #!rest as symbols of those names.

(define-library (tally private mit syntax)
  (import (tally system))
  (export default-object default-object? optional-marker rest-marker fluid-let named-lambda
          define-structure define-integrable the-environment mit-lambda mit-define mit-let mit-set!
          declare)
  (begin
    (define-record-type default (make-default) default-object?)
    (document default-object?
      "(default-object? x) Whether X is the value of an optional argument that was left out.")
    (define default-object (make-default))

    (define optional-marker (string->symbol "#!optional"))
    (define rest-marker (string->symbol "#!rest"))

    (define (marker? x marker)
      (and (identifier? x) (eq? (identifier->symbol x) marker)))

    (define (formals-marked? formals)
      (and (syntax-pair-count formals)
           (let next ((rest formals))
             (and (pair? rest)
                  (or (marker? (car rest) optional-marker)
                      (marker? (car rest) rest-marker)
                      (next (cdr rest)))))))

    ;; The required names, the optional ones, and the rest's name or ().
    (define (formals-parts formals who)
      (let next ((rest formals) (required '()) (optional #f))
        (define (finish tail)
          (values (reverse required) (reverse (or optional '())) tail))
        (cond ((not (pair? rest)) (finish rest))
              ((marker? (car rest) rest-marker)
               (unless (syntax-list? rest 2 2)
                 (syntax-fail rest who "expected one name after #!rest in" formals))
               (finish (cadr rest)))
              ((and (marker? (car rest) optional-marker) (not optional))
               (next (cdr rest) required '()))
              (optional (next (cdr rest) required (cons (car rest) optional)))
              (else (next (cdr rest) (cons (car rest) required) #f)))))

    ;; A clause for each count of arguments calls one procedure that takes them all.
    (define (expand-optional-lambda form name formals body scope)
      (let*-values (((required optional tail) (formals-parts formals (car form)))
                    ((names) (append required optional (if (null? tail) '() (list tail))))
                    ((whole) (core-temporary)))
        (define (clause count rest)
          (let* ((given (map (lambda (i) (core-temporary)) (iota count)))
                 (missing (make-list (- (+ (length required) (length optional)) count)
                                     (core-quote default-object)))
                 (last (cond ((null? tail) '()) (rest (list rest)) (else (list (core-quote '()))))))
            (list (append given (or rest '()))
                  (apply core-call #f whole (append given missing last)))))
        (core-let whole
                  (%cons-at form
                            'lambda
                            (list name
                                  (expand-lambda-clause (%cons-at form names body) form scope)))
                  (%cons-at form
                            'lambda
                            (cons name
                                  (map (lambda (extra)
                                         (clause (+ (length required) extra)
                                                 (and (= extra (length optional))
                                                      (not (null? tail))
                                                      (core-temporary))))
                                       (iota (+ (length optional) 1))))))))

    (define (expand-procedure form name formals body scope)
      (if (formals-marked? formals)
          (expand-optional-lambda form name formals body scope)
          (%cons-at form
                    'lambda
                    (list name (expand-lambda-clause (%cons-at form formals body) form scope)))))

    (define-syntax mit-lambda
      (%special 'expression
                (lambda (form scope) (expand-procedure form #f (cadr form) (cddr form) scope))
                2 #f
                "(lambda formals body ...) A procedure. FORMALS may have #!optional and #!rest."))

    (define (expand-named-lambda form scope)
      (unless (pair? (cadr form))
        (syntax-expected (cdr form) (car form) "(name . formals)"))
      (expand-procedure form
                        (identifier->symbol (syntax-identifier (cadr form) (car form)))
                        (cdadr form)
                        (cddr form)
                        scope))

    (define-syntax named-lambda
      (%special 'extension expand-named-lambda 2 #f
                "(named-lambda (name . formals) body ...) A procedure that goes by NAME."))

    (define (scan-mit-define form body)
      (let ((target (cadr form)))
        (cond ((and (identifier? target) (null? (cddr form)))
               (body-define! body (cdr form) form (lambda () core-void)))
              ((and (pair? target)
                    (identifier? (car target))
                    (formals-marked? (cdr target))
                    (pair? (cddr form)))
               (body-define! body target form
                             (lambda ()
                               (expand-optional-lambda form (identifier->symbol (car target))
                                                       (cdr target) (cddr form)
                                                       (body-scope body)))))
              (else (scan-define form body)))))

    (define-syntax mit-define
      (%special 'definition scan-mit-define 1 #f
                "(define name [value]) or (define (name . formals) body ...) Binds a variable."))

    (define-syntax define-integrable
      (%special 'definition scan-mit-define 2 #f
                "(define-integrable (name . formals) body ...) The same as define."))

    ;; A binding may have no value.
    (define (expand-mit-let form scope)
      (define (bare? binding)
        (or (identifier? binding) (syntax-list? binding 1 1)))
      (define (complete binding)
        (if (bare? binding)
            (%cons-at form (if (pair? binding) (car binding) binding) (list (void)))
            binding))
      (expand-let (if (and (list? (cadr form)) (pair? (filter bare? (cadr form))))
                      (%cons-at form (car form) (cons (map complete (cadr form)) (cddr form)))
                      form)
                  scope))

    (define-syntax mit-let
      (%special 'expression expand-mit-let 2 #f
                "(let [loop] ((name [value]) ...) body ...) Evaluates BODY with the NAMEs bound."))

    (define (expand-mit-set! form scope)
      (let* ((assignment (expand-set! (if (null? (cddr form))
                                          (%cons-at form (car form) (list (cadr form) (void)))
                                          form)
                                      scope))
             (new (core-temporary))
             (old (core-temporary)))
        (list 'bind
              (list (list new (caddr assignment))
                    (list old (expand-expression (cdr form) scope)))
              (list 'begin (%cons-at form (car assignment) (list (cadr assignment) new)) old))))

    (define-syntax mit-set!
      (%special 'expression expand-mit-set! 1 2
                "(set! name [value]) Assigns VALUE to NAME, and returns its old value."))

    (define (expand-fluid-let form scope)
      (let* ((who (car form))
             (bindings (syntax-variable-bindings (cdr form) who))
             (others (map (lambda (binding) (core-temporary)) bindings))
             (assignments (syntax-map (lambda (binding)
                                        (expand-set! (%cons-at binding who binding) scope))
                                      bindings))
             (swap (core-temporary)))
        (define (exchange binding assignment other)
          (let ((present (core-temporary)))
            (core-let present
                      (expand-expression binding scope)
                      (list 'begin
                            (%cons-at binding (car assignment) (list (cadr assignment) other))
                            (list 'set! other present)))))
        (list 'bind
              (append (in-evaluation-order (map list others (map caddr assignments)) scope)
                      (list (list swap
                                  (core-lambda form #f '()
                                               (core-sequence
                                                (map exchange bindings assignments others))))))
              (core-system-call form
                                dynamic-wind
                                swap
                                (core-lambda form #f '() (expand-body (cddr form) form scope))
                                swap))))

    (define-syntax fluid-let
      (%special 'extension expand-fluid-let 2 #f
                "(fluid-let ((name value) ...) body ...) \
                 Assigns the variables for as long as BODY is running."))

    (define (expand-the-environment form scope)
      (unless (scope-top? scope)
        (syntax-fail form (car form) "supported only at top level"))
      (core-quote the-interaction-environment))

    (define-syntax the-environment
      (%special 'extension expand-the-environment 0 0
                "(the-environment) The top level, where alone this may be used."))

    (define-syntax declare
      (%special 'splice (lambda (form scope) '()) 0 #f
                "(declare declaration ...) Advice to MIT Scheme's compiler, which is ignored."))

    ;;; define-structure

    (define (name-text x)
      (if (string? x) x (symbol->string (identifier->symbol x))))

    (define (joined . parts)
      (string->symbol (apply string-append (map name-text parts))))

    (define (transform-structure form rename compare)
      (define who (car form))
      (define (head x) (if (pair? x) (car x) x))
      (define (check-spec x)
        (unless (and (identifier? (head x)) (or (not (pair? x)) (list? x)))
          (syntax-fail form who "expected a name, or a list that starts with one, but got" x)))
      (unless (syntax-list? form 2 #f)
        (syntax-fail form who "expected (define-structure name field ...), but got" form))
      (for-each check-spec (cdr form))
      (let* ((name (head (cadr form)))
             (options (map (lambda (option) (if (pair? option) option (list option)))
                           (if (pair? (cadr form)) (syntax->datum (cdadr form)) '())))
             (fields (map head (cddr form)))
             (make (rename 'make))
             (x (rename 'x)))
        (define (given key)
          (map cdr (filter (lambda (option) (eq? (car option) key)) options)))
        ;; The name in the option KEY: ABSENT without the option, and BARE if it has no name.
        (define (chosen key absent bare)
          (cond ((null? (given key)) absent)
                ((null? (car (given key))) bare)
                (else (caar (given key)))))
        (define prefix (or (chosen 'conc-name (joined name "-") (joined name "-")) ""))
        (define (constructor arguments)
          (let ((formals (if (syntax-list? arguments 2 2) (cadr arguments) fields)))
            (define (value field)
              (let ((formal (and (list? formals) (memq (syntax->datum (head field)) formals))))
                (cond (formal (car formal))
                      ((eq? formals fields) (head field))
                      (else (and (syntax-list? field 2 #f) (cadr field))))))
            `(,(rename 'mit-define)
              (,(if (pair? arguments) (car arguments) (joined "make-" name)) . ,formals)
              (,make ,@(map value (cddr form))))))
        (for-each (lambda (option)
                    (unless (and (list? option)
                                 (memq (car option)
                                       '(constructor copier predicate conc-name safe-accessors)))
                      (syntax-fail form who "this option is not supported:" (car option))))
                  options)
        `(,(rename 'begin)
          (,(rename 'define-record-type) ,(rename name) (,make ,@fields)
           ,(chosen 'predicate (joined name "?") (joined name "?"))
           ,@(map (lambda (field)
                    (list field (joined prefix field) (joined "set-" prefix field "!")))
                  fields))
          ,@(map constructor (if (null? (given 'constructor)) '(()) (given 'constructor)))
          ,@(let ((copier (chosen 'copier (joined "copy-" name) (joined "copy-" name))))
              (if copier
                  `((,(rename 'define) (,copier ,x)
                     (,make ,@(map (lambda (field) (list (joined prefix field) x)) fields))))
                  '())))))

    (document define-structure
      "(define-structure name field ...) \
       Defines make-NAME, NAME?, copy-NAME, and NAME-FIELD and set-NAME-FIELD! for each FIELD.")
    (define-syntax define-structure (er-macro-transformer transform-structure))))
