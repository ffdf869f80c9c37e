;; Racket's procedures, with optional and keyword arguments.
;; - A procedure that has neither, and a call that has no keywords, are Tally's own.
;; - Any other procedure is a case-lambda in front of a worker, which takes every argument by
;;   position, with %absent for those that were left out.
;; - A call with keywords passes all its arguments in one record. It does so only to a procedure
;;   whose documentation says that it looks for one.

(define-library (tally private racket lambda)
  (import (tally system) (tally private racket types) (tally private racket printer)
          (tally private racket printf) (tally private racket names)
          (only (srfi 13) string-prefix?))
  (export %private-keyword %syntax-callback %scan-callback %syntax-value %syntax-option?
          %formal-names %define-procedure! %define %quoted-table %expand-keyword-call keyword-apply
          (rename racket-define define) (rename racket-lambda lambda) (rename racket-lambda λ)
          (rename racket-case-lambda case-lambda))
  (begin
    ;;; For all of Racket's special forms

    ;; An identifier for SPECIAL, whatever a program has bound.
    (define (%private-keyword special)
      (let ((scope (make-top-scope 'fixed '() #f)))
        (scope-bind! scope (special-name special) special)
        (make-alias (special-name special) scope #f)))

    (define (callback-keyword kind)
      (%private-keyword (make-special kind kind (lambda (form context) ((cadr form) context)) 1 1
                                      "")))

    (define expression-keyword (callback-keyword 'expression))
    (define definition-keyword (callback-keyword 'definition))

    ;; An expression whose core form is what EXPAND makes of its scope. Keep it from guests' macros.
    (define (%syntax-callback place expand)
      (%cons-at place expression-keyword (list expand)))

    ;; Likewise, a definition that calls SCAN on its body.
    (define (%scan-callback place scan)
      (%cons-at place definition-keyword (list scan)))

    ;; The built-in value that FORM names, or #f.
    (define (%syntax-value form scope)
      (let ((meaning (and (identifier? form) (identifier-meaning form scope))))
        (and (%cell? meaning) (%cell-constant? meaning) (%cell-value meaning))))

    ;; Whether FORMS start with the keyword NAME, and something follows it.
    (define (%syntax-option? forms name)
      (and (pair? forms) (keyword? (car forms)) (eq? (%keyword-name (car forms)) name)
           (pair? (cdr forms))))

    ;;; Calls

    (define takes-keywords "A procedure with keyword arguments.")

    (define-record-type <keyword-call>
      (make-keyword-call named positional)
      keyword-call?
      (named call-named) ; an association list whose keys are symbols
      (positional call-positional))

    (define (refuse-call complaint procedure label name named positional)
      (%contract-error 'application complaint
                       (format "\n  procedure: ~a" (or (%procedure-name procedure) procedure))
                       (if label (format "\n  ~a keyword: #:~a" label name) "")
                       (if (and (null? named) (null? positional)) "" "\n  arguments...:")
                       (%detail-lines positional)
                       (apply string-append
                              (map (lambda (entry) (format "\n   #:~a ~e" (car entry) (cdr entry)))
                                   named))))

    (define (apply-with-keywords procedure named positional)
      (cond ((or (null? named) (not (procedure? procedure))) (apply procedure positional))
            ((and (eq? procedure apply) (pair? positional))
             (apply-with-keywords (car positional) named (apply apply list (cdr positional))))
            ((string-prefix? takes-keywords (or (%procedure-documentation procedure) ""))
             (procedure (make-keyword-call named positional)))
            (else (refuse-call "procedure does not accept keyword arguments" procedure #f #f
                               named positional))))

    (define (keyword-apply procedure keywords values . positional)
      (apply-with-keywords procedure
                           (map (lambda (keyword value) (cons (%keyword-name keyword) value))
                                keywords values)
                           (apply apply list positional)))

    ;; NAMES has the keyword of each of the ARGUMENTS, or #f.
    (define (call-with-keywords names procedure . arguments)
      (let ((entries (map cons names arguments)))
        (apply-with-keywords procedure
                             (filter car entries)
                             (map cdr (filter (lambda (entry) (not (car entry))) entries)))))

    ;; #f if the call FORM has no keywords.
    (define (%expand-keyword-call form scope)
      (let next ((rest form))
        (and (pair? rest) (if (keyword? (car rest)) (expand-call form scope) (next (cdr rest))))))

    (define (expand-call form scope)
      (let next ((rest form) (names '()) (cores '()))
        (cond ((null? rest)
               (core-ordered-call form
                                  (append (map core-quote
                                               (list call-with-keywords (cdr (reverse names))))
                                          (reverse cores))
                                  scope))
              ((not (keyword? (car rest)))
               (next (cdr rest) (cons #f names) (cons (expand-expression rest scope) cores)))
              ((or (null? names) (null? (cdr rest)) (keyword? (cadr rest)))
               (syntax-fail rest 'application "missing argument expression after keyword"))
              ((memq (%keyword-name (car rest)) names)
               (syntax-fail rest 'application "duplicate keyword in application"))
              (else (next (cddr rest)
                          (cons (%keyword-name (car rest)) names)
                          (cons (expand-expression (cdr rest) scope) cores))))))

    ;; Calls WORKER. It has LEAST to MOST positional arguments, then one for each (name . required?)
    ;; in KEYWORDS, and then perhaps a list of the rest.
    (define (enter worker least most rest? keywords named positional)
      (define (value-of keyword)
        (cond ((assq (car keyword) named) => cdr)
              ((cdr keyword)
               (refuse-call "required keyword argument not supplied" worker "required" (car keyword)
                            named positional))
              (else %absent)))
      (let ((count (length positional)))
        (for-each (lambda (entry)
                    (unless (assq (car entry) keywords)
                      (refuse-call "procedure does not expect an argument with given keyword" worker
                                   "given" (car entry) named positional)))
                  named)
        (unless (and (>= count least) (or rest? (<= count most)))
          (%contract-error (or (%procedure-name worker) 'lambda)
                           (cond (rest? (format "expected at least ~a" least))
                                 ((= least most) (format "expected ~a" least))
                                 (else (format "expected ~a to ~a" least most)))
                           (format " arguments, but got ~a" count)))
        (apply worker
               (let next ((index 0) (rest positional))
                 (cond ((= index most) (append (map value-of keywords) (if rest? (list rest) '())))
                       ((pair? rest) (cons (car rest) (next (+ index 1) (cdr rest))))
                       (else (cons %absent (next (+ index 1) rest))))))))

    ;;; Formals

    (define-record-type <formal>
      (make-formal role holder default variable)
      #f
      (role formal-role)          ; positional, rest, or its keyword
      (holder formal-holder)      ; of its name
      (default formal-default)    ; a holder, or #f
      (variable formal-variable)) ; the worker's

    (define (parse-formals holder who)
      (define (parse role holder)
        (let ((parts (and (pair? (car holder)) (syntax-list holder who 2 2 "[name default]"))))
          (make-formal role (or parts holder) (and parts (cdr parts))
                       (box (identifier->symbol (syntax-identifier (or parts holder) who))))))
      (unless (syntax-pair-count (car holder))
        (syntax-expected holder who "a list of names"))
      (let next ((rest (car holder)) (optional? #f))
        (cond ((null? rest) '())
              ((not (pair? rest)) (list (parse 'rest (syntax-holder holder rest))))
              ((and (keyword? (car rest)) (pair? (cdr rest)))
               (cons (parse (car rest) (cdr rest)) (next (cddr rest) optional?)))
              ((and optional? (identifier? (car rest)))
               (syntax-fail rest who "default-value expression missing for" (car rest)))
              (else (cons (parse 'positional rest) (next (cdr rest) (pair? (car rest))))))))

    ;; A holder of each name in the formals in HOLDER.
    (define (%formal-names holder who)
      (map formal-holder (parse-formals holder who)))

    (define (plain? formal)
      (not (or (keyword? (formal-role formal)) (formal-default formal))))

    ;; The body of a worker: each default sees the formals before it.
    (define (expand-worker-body formals scope who expand-inside)
      (define (binding formal)
        (let* ((given (formal-variable formal))
               (value (if (formal-default formal)
                          (core-if (core-system-call #f eq? given (core-quote %absent))
                                   (expand-expression (formal-default formal) scope)
                                   given)
                          given)))
          (list (local-variable (scope-add-local! scope (formal-holder formal) who)) value)))
      (let ((bindings (map binding formals)))
        (list 'bind bindings (expand-inside scope))))

    ;; The clauses of the case-lambda in front of WORKER.
    (define (front-clauses worker positional keywords rest?)
      (let* ((most (length positional))
             (least (- most (length (filter formal-default positional))))
             (signature (map (lambda (formal)
                               (cons (%keyword-name (formal-role formal))
                                     (not (formal-default formal))))
                             keywords)))
        (define (entering named positional)
          (apply core-system-call #f enter worker
                 (append (map core-quote (list least most rest? signature))
                         (list named positional))))
        (define (calling given rest)
          (if (or (pair? (filter cdr signature)) (not (<= least (length given) most)))
              (entering (core-quote '()) (apply core-system-call #f apply (core-quote list)
                                                (append given (list rest))))
              (apply core-call #f worker
                     (append given
                             (make-list (+ (- most (length given)) (length keywords))
                                        (core-quote %absent))
                             (if rest? (list rest) '())))))
        (define (clause count)
          (let ((given (map (lambda (index) (core-temporary)) (iota count)))
                (rest (and rest? (= count most) (core-temporary))))
            (list (append given (or rest '())) (calling given (or rest (core-quote '()))))))
        (define (keyword-clause)
          (let ((given (core-temporary)))
            (list (list given)
                  (list 'begin
                        (core-quote takes-keywords)
                        (core-if (core-system-call #f %record? given (core-quote <keyword-call>))
                                 (entering (core-system-call #f call-named given)
                                           (core-system-call #f call-positional given))
                                 (calling (list given) (core-quote '())))))))
        (let ((clauses (map clause (iota (+ (- most least) 1) least))))
          (if (null? keywords) clauses (cons (keyword-clause) clauses)))))

    ;; HOLDER has the formals. EXPAND-INSIDE makes the body's core form from its scope.
    (define (expand-procedure holder form outer expand-inside)
      (let* ((who (car form))
             (formals (parse-formals holder who))
             (scope (scope-extend outer)))
        (define (with-role wanted?)
          (filter (lambda (formal) (wanted? (formal-role formal))) formals))
        (if (= (length (filter plain? formals)) (length formals))
            (let ((variables (expand-formals holder scope who)))
              (core-lambda form #f variables (expand-inside scope)))
            (let ((positional (with-role (lambda (role) (eq? role 'positional))))
                  (keywords (with-role keyword?))
                  (rest (with-role (lambda (role) (eq? role 'rest))))
                  (worker (core-temporary)))
              (core-let worker
                        (core-lambda form #f (map formal-variable (append positional keywords rest))
                                     (expand-worker-body formals scope who expand-inside))
                        (%cons-at form 'lambda
                                  (cons #f
                                        (front-clauses worker positional keywords
                                                       (pair? rest)))))))))

    (define (expand-racket-lambda form scope)
      (placed (expand-procedure (cdr form) form scope
                                (lambda (scope) (expand-body (cddr form) form scope)))
              scope))

    (define (has-worker? core)
      (and (core-form? core 'bind)
           (syntax-list? (cadr core) 1 1)
           (eq? (unbox (or (car (caadr core)) (box #f))) 'temporary)
           (core-form? (cadr (caadr core)) 'lambda)
           (core-form? (caddr core) 'lambda)))

    (define (placed core scope)
      (if (has-worker? core)
          (list 'bind (cadr core) (%core-placed (caddr core) scope))
          (%core-placed core scope)))

    (define (expand-racket-case-lambda form scope)
      (%core-placed (expand-case-lambda form scope) scope))

    ;;; Definitions

    ;; Names both parts of a procedure that has a worker.
    (define (with-name core name)
      (if (has-worker? core)
          (core-let (car (caadr core))
                    (core-named (cadr (caadr core)) name)
                    (core-named (caddr core) name))
          (%core-inferring-name core name)))

    (define (define-named! body holder form expand)
      (body-define! body holder form
                    (lambda () (with-name (expand (body-scope body)) (car holder)))))

    ;; TARGET is (name . formals), where the name may be such a pair again.
    (define (%define-procedure! body target form expand-inside)
      (define (expand scope)
        (expand-procedure (syntax-holder target (cdr target)) form scope expand-inside))
      (if (pair? (car target))
          (%define-procedure! body (car target) form (lambda (scope) (placed (expand scope) scope)))
          (define-named! body target form expand)))

    ;; SLLGEN needs a grammar before its definition has run.
    (define (note-table! form scope)
      (let ((value (caddr form)))
        (when (and (scope-top? scope)
                   (syntax-list? value 2 2)
                   (syntax-keyword? (car value) scope 'quote)
                   (pair? (cadr value))
                   (pair? (caadr value)))
          (hash-table-set! (%state-table 'racket-tables) (identifier-meaning (cadr form) scope)
                           (cadr value)))))

    ;; The list of lists that the variable CELL is defined as a quotation of, or #f.
    (define (%quoted-table cell)
      (syntax->datum (hash-table-ref/default (%state-table 'racket-tables) cell #f)))

    (define (scan-racket-define form body)
      (cond ((pair? (cadr form))
             (%define-procedure! body (cadr form) form
                                 (lambda (scope) (expand-body (cddr form) form scope))))
            ((null? (cdddr form))
             (define-named! body (cdr form) form
               (lambda (scope) (expand-expression (cddr form) scope)))
             (note-table! form (body-scope body)))
            (else (syntax-fail form (car form)
                               "bad syntax (multiple expressions after identifier)"))))

    (define-syntax racket-lambda
      (%special 'expression expand-racket-lambda 2 #f "(lambda formals body ...)"))
    (define-syntax racket-case-lambda
      (%special 'expression expand-racket-case-lambda 0 #f "(case-lambda [formals body ...] ...)"))
    (define-syntax racket-define
      (%special 'definition scan-racket-define 2 #f
                "(define name value) or (define (name . formals) body ...)"))

    ;; The build reads no keywords, so in these formals :name stands for #:name.
    (define-syntax %define
      (er-macro-transformer
       (lambda (form rename compare)
         (define (formal x)
           (let ((name (if (symbol? x) (symbol->string x) " ")))
             (if (char=? (string-ref name 0) #\:)
                 (%make-keyword (string->symbol (string-copy name 1)))
                 x)))
         (cons (rename 'racket-define)
               (cons (let next ((rest (cadr form)))
                       (if (pair? rest) (cons (formal (car rest)) (next (cdr rest))) rest))
                     (cddr form))))))))
