;; top-level.scm: running programs, and eval (R7RS 5.1, 5.7 and 6.12).
;; - A top level holds all its variables and libraries. Code holds only the cells that it names, and
;;   an environment object holds no top level.
;; - A new top level shares the image's tables, and has none of its own until it needs one.
;; - Nothing here keeps a form that has run, or its value.

;; The only way into the image's deferred part: see src/object/image.h.
(define-record-type <deferred>
  (defer content)
  deferred?
  (content deferred-content))

(define deferred-sample (defer #f)) ; by which the image's writer knows the type

(define (undefer x)
  (if (deferred? x)
      (begin (%complete-image!) (deferred-content x))
      x))

(define-record-type <builtins>
  (make-builtins libraries documentation open-imports program-imports dialects denied hidden
                 rewriter)
  builtins?
  (libraries builtins-entries)                ; (name . exports) pairs; the exports may be deferred
  (documentation builtins-documentation)      ; a deferred table of what `document` forms say
  (open-imports builtins-open-imports)        ; what a top level starts with
  (program-imports builtins-program-imports)  ; what a program sees before its first import
  (dialects builtins-dialects)                ; see dialect-listing
  (denied builtins-denied)                    ; the names by which some have been left out
  (hidden builtins-hidden)                    ; the identities of those, which the libraries still have
  (rewriter builtins-rewriter))               ; gives what to compile for a top-level core form

(define (builtins-libraries builtins)
  (syntax-map (lambda (entry) (cons (car entry) (undefer (cdr entry)))) (builtins-entries builtins)))

;; The exports of the library NAME, hidden or not; or #f.
(define (builtins-library builtins name)
  (let next ((entries (builtins-entries builtins)))
    (cond ((not (and (pair? entries) (pair? name))) #f)
          ((and (eq? (car name) (caar (car entries))) (equal? name (caar entries)))
           (undefer (cdar entries)))
          (else (next (cdr entries))))))

;; What all names for the same built-in have in common.
(define (%builtin-identity binding)
  (if (and (%cell? binding) (%cell-bound? binding)) (%cell-value binding) binding))

;; BINDING, unless it is hidden or #f.
(define (builtins-shown builtins binding)
  (and binding (not (memq (%builtin-identity binding) (builtins-hidden builtins))) binding))

;; Whether LIBRARY, one of builtins-libraries, shows NAME.
(define (builtins-export? builtins library name)
  (builtins-shown builtins (hash-table-ref/default (cdr library) name #f)))

;; EXPORTS, or a copy. REVISE takes each name and binding, and returns a binding, or #f for none.
(define (exports-revised exports revise)
  (hash-table-fold exports
                   (lambda (name binding table)
                     (let ((new (revise name binding)))
                       (if (eq? new binding)
                           table
                           (let ((table (if (eq? table exports) (hash-table-copy table) table)))
                             (if new (hash-table-set! table name new) (hash-table-delete! table name))
                             table))))
                   exports))

(define (exports-without exports identities)
  (exports-revised exports
                   (lambda (name binding)
                     (and (not (memq (%builtin-identity binding) identities)) binding))))

(define-record-type <top-level>
  (make-top-level mit? scope directories libraries builtins origins includes pristine states
                  lang instances borrowed compilation)
  top-level?
  (mit? top-level-follows-mit? set-top-level-follows-mit!) ; C reads this: see vm/top_level.h
  (scope top-level-scope)
  (directories top-level-directories)
  (libraries top-level-libraries set-top-level-libraries!)
  (builtins top-level-builtins)
  (origins top-level-origins set-top-level-origins!)     ; #f, or see advice.scm
  (includes top-level-includes set-top-level-includes!)  ; see source-read-library-file
  ;; #f, or the libraries that there were when the program first defined one itself.
  (pristine top-level-pristine-libraries set-top-level-pristine-libraries!)
  (states top-level-states set-top-level-states!) ; see top-level-state
  (lang top-level-lang set-top-level-lang!) ; the dialect of the programs that declare none
  ;; The rest are for shared libraries: see cache.scm.
  (instances top-level-instances set-top-level-instances!)
  (borrowed top-level-borrowed set-top-level-borrowed!)
  (compilation top-level-compilation set-top-level-compilation!))

(define (make-empty-top-level scope directories builtins)
  (make-top-level #f scope directories '() builtins #f '() #f '() plain-dialect '() '() #f))

(define (top-level-with directories builtins)
  (make-empty-top-level (make-top-scope 'open (builtins-open-imports builtins) #f)
                        directories
                        builtins))

(define (%make-top-level directories)
  (top-level-with directories %builtin-libraries))

(define (top-level-namespace top-level)
  (scope-namespace (top-level-scope top-level)))

;; What TOP-LEVEL keeps under KEY, by eq?, for code in the image, which can hold no state. If
;; there is nothing yet, it is (MAKE), unless MAKE is #f.
(define (top-level-state top-level key make)
  (let* ((states (top-level-states top-level))
         (entry (assq key states)))
    (if (or entry (not make))
        (and entry (cdr entry))
        (let ((more (cons (cons key (make)) states)))
          (when (eq? states (top-level-states top-level))
            (set-top-level-states! top-level more))
          (top-level-state top-level key make)))))

;; The exports of the built-in library NAME, without those that are hidden; or #f. Each top level
;; makes its own copy when it first asks, so that its steps do not depend on another's.
(define (top-level-built-in-library top-level name)
  (let* ((builtins (top-level-builtins top-level))
         (exports (builtins-library builtins name)))
    (if (and exports (pair? (builtins-hidden builtins)))
        (top-level-state top-level
                         exports
                         (lambda () (exports-without exports (builtins-hidden builtins))))
        exports)))

(define (top-level-in-use)
  (or (%current-top-level) (%make-top-level '())))

;; What the running thread is compiling for sandboxes to share, or #f.
(define (current-compilation)
  (let ((top-level (%current-top-level)))
    (and top-level (top-level-compilation top-level))))

;; Call it before doing what each importer of a library, or each test of a submission, must do for
;; itself.
(define (forgo-sharing)
  (cond ((current-compilation) ((compilation-refuse (current-compilation)) #f))
        ((%current-top-level) (top-level-state (%current-top-level) 'unshared void))))

(define (%top-level-define! top-level name value)
  (%set-cell-value! (global-cell (scope-define-global! (top-level-scope top-level) name)) value))

;; The names that are bound at TOP-LEVEL, each once.
(define (%top-level-names top-level)
  (let ((namespace (top-level-namespace top-level))
        (names (make-hash-table eq?)))
    (define (add! entry)
      (when (or (not (global? (cdr entry))) (%cell-bound? (global-cell (cdr entry))))
        (hash-table-set! names (car entry) #t)))
    (for-each add! (namespace-entries namespace))
    (for-each (lambda (exports) (for-each add! (hash-table->alist exports)))
              (namespace-imports namespace))
    (hash-table-keys names)))

;; Racket's collections are documented by Racket, and are no advice to a program in Scheme.
(define (library-of-racket? library)
  (memq (caar library) '(racket rackunit math eopl mzscheme)))

(define (builtins-scheme-libraries builtins)
  (filter (lambda (library) (not (library-of-racket? library))) (builtins-libraries builtins)))

;; The names of the built-in libraries that export NAME, the most specific first.
(define (%libraries-exporting name)
  (let ((builtins (top-level-builtins (top-level-in-use))))
    (syntax-map car
                (filter (lambda (library) (builtins-export? builtins library name))
                        (builtins-scheme-libraries builtins)))))

;;; Evaluation

(define (top-level-scan top-level forms scope)
  (let ((body (make-empty-body scope (make-loader top-level '() #f))))
    (body-scan! body forms)
    body))

(define (top-level-evaluate top-level forms scope finish)
  ((body-compile! (top-level-scan top-level forms scope) 'varying finish)))

(define (%eval-in top-level form)
  (top-level-evaluate top-level (list form) (top-level-scope top-level) core-keep-frame))

;; Reads the program in PORT, whose dialect TOP-LEVEL adopts, and returns its source.
(define (top-level-read-program top-level port file)
  (source-read-in (top-level-lang top-level)
                  port
                  file
                  (lambda (source dialect declared?)
                    (top-level-adopt! top-level dialect)
                    source)))

;; Text from the command line has "-e" for its FILE, and sees every built-in whatever it imports.
(define (%run-source top-level port file)
  (let* ((source (top-level-read-program top-level port file))
         (dialect (top-level-dialect top-level)))
    (if (dialect-module? dialect)
        ((top-level-compile-module top-level (source-forms source) dialect))
        (top-level-run top-level source (not (equal? file "-e"))))))

;; For source-read-in to use: runs a text as a part of TOP-LEVEL's program, as `load` does.
(define (top-level-loader top-level)
  (lambda (source dialect declared?)
    (if (and declared? (dialect-module? dialect))
        ((top-level-compile-module top-level (source-forms source) dialect))
        (top-level-run top-level source #t))))

(define (top-level-run top-level source file?)
  (let* ((forms (car source))
         (script? (and (pair? forms) (r6rs-script-start? (car forms)))))
    (when script?
      (namespace-add-import! (top-level-namespace top-level)
                             (library-loaded top-level '(tally script))))
    (cond ((and file? (pair? forms) (core-form? (car forms) 'import) (not script?))
           ((top-level-compile-program top-level (source-forms source))))
          (else (top-level-foresee! (top-level-namespace top-level) forms)
                (top-level-run-each top-level source (top-level-scope top-level))))))

(define (top-level-run-each top-level source scope)
  (top-level-run-each-with top-level source scope core-keep-frame))

;; The same for a program, which prints its values if a module of its dialect would.
(define (top-level-run-printing top-level source scope)
  (let ((dialect (scope-dialect scope)))
    (top-level-run-each-with top-level
                             source
                             scope
                             (lambda (core) (core-keep-frame (core-printing #f core dialect))))))

;; SOURCE is used up as it runs, so a continuation that comes back into an earlier form goes on
;; with the first that has not started.
(define (top-level-run-each-with top-level source scope finish)
  (let ((compile-next (form-compiler top-level source scope finish)))
    (let next ((result (if #f #f)))
      (cond ((pair? (car source)) (next ((compile-next))))
            ((cdr source) (raise (cdr source)))
            (else result)))))

;;; Modules, and programs that begin with import

(define (top-level-compile-program top-level forms)
  (let ((scope (make-top-scope 'closed
                               (builtins-program-imports (top-level-builtins top-level))
                               (top-level-namespace top-level))))
    (set-namespace-dialect! (scope-namespace scope) (top-level-dialect top-level))
    (let ((thunk (body-compile! (top-level-scan top-level forms scope) 'stable core-keep-frame)))
      (top-level-take-in-all! top-level (scope-namespace scope))
      thunk)))

(define (top-level-compile-module top-level forms dialect)
  (let ((body (module-scan (make-loader top-level '() #f)
                           forms
                           dialect
                           (top-level-namespace top-level))))
    (module-exports body) ; for its errors
    (let ((thunk (module-compile! body 'stable)))
      (top-level-take-in-all! top-level (scope-namespace (body-scope body)))
      thunk)))

;; TOP-LEVEL takes in what NAMESPACE defines, and what it imports unless that is another dialect's.
(define (top-level-take-in-all! top-level namespace)
  (let ((outer (top-level-namespace top-level)))
    (for-each (lambda (entry) (top-level-take-in! outer (car entry) (cdr entry)))
              (namespace-entries namespace))
    (when (eq? (namespace-dialect namespace) (namespace-dialect outer))
      (for-each (lambda (exports) (namespace-add-import! outer exports))
                (reverse (namespace-imports namespace))))))

;; A name that the program uses unbound may yet be defined through `load` or `eval`.
(define (top-level-take-in! namespace name binding)
  (cond ((binding-defined? binding)
         (namespace-supply! namespace name (namespace-bind! namespace name binding)))
        ((namespace-lookup namespace name)
         (set-namespace-awaited! namespace
                                 (cons (cons name (global-cell binding))
                                       (namespace-awaited namespace))))
        (else (namespace-bind! namespace name binding))))

;;; Environments

(define-record-type <environment>
  (make-environment scope)
  environment?
  (scope environment-scope)) ; #f stands for the top level of whoever uses it

(define the-interaction-environment (make-environment #f))

(define (interaction-environment)
  "(interaction-environment) The top level of the running program, in which eval may define names."
  the-interaction-environment)

(define (environment . import-sets)
  "(environment import-set ...) An immutable environment of the bindings that the sets name."
  (let ((scope (make-top-scope 'fixed '() #f)))
    (import-sets! (make-loader (top-level-in-use) '() #f) import-sets scope 'environment)
    (make-environment scope)))

(define (environment-check-version who version)
  (unless (eqv? version 5)
    (%wrong-type who "the version 5" version)))

(define (scheme-report-environment version)
  "(scheme-report-environment 5) An immutable environment of the bindings of R5RS."
  (environment-check-version 'scheme-report-environment version)
  (environment '(scheme r5rs)))

(define (null-environment version)
  "(null-environment 5) An immutable environment of the keywords of R5RS."
  (environment-check-version 'null-environment version)
  (let* ((exports (library-loaded (top-level-in-use) '(scheme r5rs)))
         (keywords (filter (lambda (entry) (keyword-binding? (cdr entry)))
                           (hash-table->alist exports))))
    (environment (cons 'only (cons '(scheme r5rs) (syntax-map car keywords))))))

(define (environment-checked-scope who environment)
  (if (environment? environment)
      (environment-scope environment)
      (%wrong-type who "an environment" environment)))

(define eval
  (case-lambda
    ((form)
     "(eval form [environment]) The values of FORM in ENVIRONMENT, by default the top level."
     (eval form the-interaction-environment))
    ((form environment)
     (let ((scope (environment-checked-scope 'eval environment))
           (top-level (top-level-in-use)))
       (top-level-evaluate top-level (list form) (or scope (top-level-scope top-level)) values)))))

(define load
  (case-lambda
    ((path)
     "(load path [environment]) Evaluates the forms in a file, by default at the top level."
     (load path the-interaction-environment))
    ((path environment)
     (unless (string? path)
       (%wrong-type 'load "a string" path))
     (let ((scope (environment-checked-scope 'load environment))
           (top-level (top-level-in-use)))
       (if scope
           (top-level-run-each top-level (source-read-file 'load #f path #f) scope)
           (source-read-program 'load #f path (top-level-dialect top-level)
                                (top-level-loader top-level)))))))
