;; dialect.scm: what one system's Scheme differs in. A dialect is libraries and a few settings.
;; - To add one, write its libraries under dialects/, and give it an entry in dialects/table.sld:
;;   (make-dialect 'name key value ...). The record below has the keys, whose default is #f.
;; - A library whose name starts with (tally private) serves only other built-in libraries. One may
;;   define a special form: (define-syntax name (%special 'kind procedure least most "text")), with
;;   the parts that keywords.scm describes.
;; - A dialect's libraries export its own write and display, made with `print-styled`. So the
;;   plain ones cost what they did, and a host's print alike whoever calls them.
;; - Each namespace has a dialect, for the code that is expanded in it. A top level adopts that of
;;   the last program that it was given. So eval, load, read, errors and the REPL follow it.

(define-record-type <dialect>
  (make-dialect-record name spellings extensions libraries module? prompts? rewrite prints-values?
                       fold-case? racket-syntax? any-text? read-hash style lax? mutable-literals?
                       order expand-call literal bind-recursively revise vocabulary)
  dialect?
  (name dialect-name)             ; for #lang, --lang and make-sandbox
  (spellings dialect-spellings)   ; a list of other texts that may follow #lang
  (extensions dialect-extensions) ; a list of the endings of its files' names
  (libraries dialect-libraries)   ; the names of those that a file sees; the first has precedence

  ;; Whether a file is a module (module.scm), which is expanded whole, and not run form by form.
  (module? dialect-module?)
  ;; Whether a continuation from one of a module's forms goes on with the first not yet started.
  (prompts? dialect-prompts?)
  (rewrite dialect-rewrite) ; a procedure from a module's forms to those that are expanded
  (prints-values? dialect-prints-values?) ; whether a module prints the values of its expressions

  (fold-case? dialect-fold-case?)
  ;; Whether to read braces, (a . infix . b) and Racket's escapes in strings. A module of such a
  ;; dialect may define a name only once.
  (racket-syntax? dialect-racket-syntax?)
  ;; Whether names may have typographic quotes, and strings and comments bytes that are not UTF-8.
  (any-text? dialect-any-text?)
  ;; A procedure of a reader and a word that starts with # and is not R7RS's, such as "#hash" or
  ;; "#\\nul". It returns the datum, with `reader-operand` for what follows, or calls
  ;; `reader-fail-unknown`.
  (read-hash dialect-read-hash)

  (style dialect-style) ; how modules, the REPL and error messages show values: see io/write.scm
  (lax? dialect-lax?)   ; whether () is an expression, and a body may end with a definition
  (mutable-literals? dialect-mutable-literals?) ; of quoted pairs and vectors
  (order dialect-order) ; of operands and the values of let: left-to-right or right-to-left
  ;; A procedure of a call and its scope, which returns a core form, or #f for a usual call.
  (expand-call dialect-expand-call)
  (literal dialect-literal) ; a procedure from a literal's datum and scope to its value
  ;; Takes the locals of a body or a letrec, with #f for an expression; their core forms; the
  ;; keyword that the body is under, or whether it is letrec and not letrec*; and the scope. Returns
  ;; new locals and forms.
  (bind-recursively dialect-bind-recursively)
  (revise dialect-revise) ; takes a module's entries, whose forms it may change, and its scope
  (vocabulary dialect-vocabulary)) ; no key, as it follows from order, expand-call and literal

(define (make-dialect name . settings)
  (define (setting key)
    (let next ((rest settings))
      (and (pair? rest) (if (eq? (car rest) key) (cadr rest) (next (cddr rest))))))
  (apply make-dialect-record
         name
         (or (setting 'spellings) '())
         (or (setting 'extensions) '())
         (append (syntax-map setting
                             '(libraries module? prompts? rewrite prints-values? fold-case?
                               racket-syntax? any-text? read-hash style lax? mutable-literals? order
                               expand-call literal bind-recursively revise))
                 (list (make-vocabulary (not (or (setting 'order) (setting 'expand-call)))
                                        (not (setting 'literal)))))))

(define plain-dialect (make-dialect 'r7rs 'libraries '((tally top-level))))

(define (scope-dialect scope)
  (namespace-dialect (scope-namespace scope)))

(define (top-level-dialect top-level)
  (scope-dialect (top-level-scope top-level)))

(define (current-dialect)
  (let ((top-level (%current-top-level)))
    (if top-level (top-level-dialect top-level) plain-dialect)))

;;; Finding one

;; What the image keeps of DIALECT: a pair of one that has only its names, and the whole, deferred.
(define (dialect-listing dialect)
  (cons (make-dialect (dialect-name dialect)
                      'spellings (dialect-spellings dialect)
                      'extensions (dialect-extensions dialect))
        (if (eq? dialect plain-dialect) dialect (defer dialect))))

;; WANTED? may look only at the names.
(define (dialect-find wanted?)
  (let next ((listings (builtins-dialects %builtin-libraries)))
    (and (pair? listings)
         (if (wanted? (caar listings)) (undefer (cdar listings)) (next (cdr listings))))))

;; The one that the string TEXT names, or #f.
(define (dialect-spelled text)
  (dialect-find (lambda (dialect)
                  (or (string=? text (symbol->string (dialect-name dialect)))
                      (member text (dialect-spellings dialect))))))

;; The one that the end of the name FILE stands for, or #f.
(define (dialect-of-file file)
  (let next ((start (- (string-length file) 1)) (room 5))
    (cond ((or (< start 0) (= room 0)) #f)
          ((char=? (string-ref file start) #\.)
           (let ((extension (string-copy file start)))
             (dialect-find (lambda (dialect) (member extension (dialect-extensions dialect))))))
          (else (next (- start 1) (- room 1))))))

;; As in "r7rs, mit or sicp".
(define (dialect-choices)
  (let next ((dialects (syntax-map car (builtins-dialects %builtin-libraries))))
    (string-append (symbol->string (dialect-name (car dialects)))
                   (cond ((null? (cdr dialects)) "")
                         ((null? (cddr dialects)) (string-append " or " (next (cdr dialects))))
                         (else (string-append ", " (next (cdr dialects))))))))

;; The one that NAME, a symbol or a string, names. WHO may be #f.
(define (dialect-named who name)
  (or (and (string? name) (dialect-spelled name))
      (and (symbol? name) (dialect-spelled (symbol->string name)))
      (%wrong-type who (string-append (dialect-choices) " for lang") name)))

;;; Top levels

;; The tables of the names that a file of DIALECT starts with.
(define (dialect-imports dialect top-level)
  (let ((builtins (top-level-builtins top-level)))
    (syntax-map (lambda (name)
                  (cond ((equal? name '(tally top-level)) (car (builtins-open-imports builtins)))
                        ((equal? name '(tally program)) (car (builtins-program-imports builtins)))
                        (else (top-level-built-in-library top-level name))))
                (dialect-libraries dialect))))

;; TOP-LEVEL keeps its definitions, but sees DIALECT's names in place of all that it has imported.
(define (top-level-adopt! top-level dialect)
  (let ((namespace (top-level-namespace top-level)))
    (unless (eq? dialect (namespace-dialect namespace))
      (set-namespace-dialect! namespace dialect)
      (set-top-level-follows-mit! top-level (eq? (dialect-name dialect) 'mit))
      (set-namespace-imports! namespace (dialect-imports dialect top-level))
      (for-each (lambda (entry) (namespace-forget-use! namespace (car entry) (cdr entry)))
                (namespace-entries namespace)))))

;; If NAMESPACE has BINDING only because code has used NAME, new code gets what is now imported.
(define (namespace-forget-use! namespace name binding)
  (when (and (global? binding) (not (or (binding-defined? binding) (global-assigned? binding))))
    (namespace-unbind! namespace name)
    ;; Code that found no such name still awaits its definition.
    (unless (or (global-origin binding) (namespace-lookup namespace name))
      (namespace-bind! namespace name binding))))

;; Makes DIALECT that of the files that name none.
(define (top-level-choose-lang! top-level dialect)
  (set-top-level-lang! top-level dialect)
  (top-level-adopt! top-level dialect))

;;; Literals

;; The core form for FORM as a constant in SCOPE.
(define (core-literal form scope)
  (let* ((adapt (dialect-literal (scope-dialect scope)))
         (datum (if adapt (adapt (syntax->datum form) scope) (syntax->datum form))))
    (core-quote (if (and (or (pair? datum) (vector? datum))
                         (dialect-mutable-literals? (scope-dialect scope)))
                    (literal-thaw datum (make-hash-table eq?))
                    datum))))

;; DATUM, with a copy for each pair and vector that cannot be changed. COPIES has those so far.
(define (literal-thaw datum copies)
  (cond ((not (or (%literal-pair? datum) (and (vector? datum) (%frozen? datum)))) datum)
        ((hash-table-ref/default copies datum #f))
        ((pair? datum)
         (let ((copy (cons #f #f)))
           (hash-table-set! copies datum copy)
           (set-car! copy (literal-thaw (car datum) copies))
           (set-cdr! copy (literal-thaw (cdr datum) copies))
           copy))
        (else (let ((copy (vector-copy datum)))
                (hash-table-set! copies datum copy)
                (let next ((index 0))
                  (when (< index (vector-length copy))
                    (vector-set! copy index (literal-thaw (vector-ref copy index) copies))
                    (next (+ index 1))))
                copy))))

;; Calls USE on LOCALS and CORES, as the dialect's bind-recursively has them.
(define (call-with-recursive-bindings locals cores head scope use)
  (let ((bind (dialect-bind-recursively (scope-dialect scope))))
    (if bind (call-with-values (lambda () (bind locals cores head scope)) use) (use locals cores))))

;;; The order of evaluation

;; ITEMS, which are in the order of the text, in the order in which SCOPE evaluates them.
(define (in-evaluation-order items scope)
  (if (eq? (dialect-order (scope-dialect scope)) 'right-to-left) (reverse items) items))

(define (core-constant? core)
  (or (core-form? core 'quote) (core-form? core 'lambda)))

(define (core-effect-free? core)
  (or (not (pair? core)) (core-constant? core) (core-form? core 'global)))

;; Whether a program could tell in what order CORES are evaluated.
(define (core-order-shows? cores)
  (let next ((cores cores) (count 0) (effect? #f))
    (cond ((null? cores) (and effect? (> count 1)))
          ((core-constant? (car cores)) (next (cdr cores) count effect?))
          (else
           (next (cdr cores) (+ count 1) (or effect? (not (core-effect-free? (car cores)))))))))

;; Calls USE on forms for the values of CORES, which have been evaluated in SCOPE's order.
(define (core-in-order cores scope use)
  (if (and (dialect-order (scope-dialect scope)) (core-order-shows? cores))
      (let next ((cores (reverse cores)) (operands '()) (bindings '()))
        (cond ((null? cores) (list 'bind (in-evaluation-order bindings scope) (use operands)))
              ((core-constant? (car cores)) (next (cdr cores) (cons (car cores) operands) bindings))
              (else (let ((variable (core-temporary)))
                      (next (cdr cores)
                            (cons variable operands)
                            (cons (list variable (car cores)) bindings))))))
      (use cores)))

;; PARTS are the operator and the operands. A plain operator stays in place, to be inlined.
(define (core-ordered-call place parts scope)
  (cond ((not (dialect-order (scope-dialect scope))) (%cons-at place 'call parts))
        ((core-effect-free? (car parts))
         (core-in-order (cdr parts)
                        scope
                        (lambda (operands) (%cons-at place 'call (cons (car parts) operands)))))
        (else (core-in-order parts scope (lambda (parts) (%cons-at place 'call parts))))))
