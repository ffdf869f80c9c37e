;; library.scm: libraries and import sets (R7RS 5.2 and 5.6).
;; - A loaded library is a table from its exported names to their bindings, which never changes.
;; - Each top level loads a library for itself, and knows it only once its body has run to the end.
;;   A guest's takes the compiled code from cache.scm, if it can.
;; - No namespace refers to a top level, so an imported macro keeps only its own library alive.

(define-record-type <loader>
  (make-loader top-level loading build)
  loader?
  (top-level loader-top-level)
  (loading loader-loading) ; the names of the libraries that are waiting for this one
  (build loader-build))    ; #f, except while the image is being built

(define (syntax-library-name holder who)
  (let ((name (r6rs-library-name (syntax->datum (car holder)))))
    (unless (and (syntax-list? name 1 #f)
                 (not (memq #f (syntax-map (lambda (part)
                                             (or (symbol? part)
                                                 (and (exact-integer? part) (>= part 0))))
                                           name))))
      (syntax-expected holder who "a library name like (scheme base)"))
    (list-copy name)))

;;; Finding libraries

(define (library-loaded top-level name)
  (let ((entry (assoc name (top-level-libraries top-level))))
    (if entry (cdr entry) (top-level-built-in-library top-level name))))

;; One that a sandbox may not read is as good as absent.
(define (library-file-exists? path)
  (%guard (lambda () (%library-file-exists? path))
          (lambda (condition decline) (if (permission-error? condition) #f (decline)))))

(define (library-file top-level name)
  (define (part->string part)
    (string-append "/" (if (symbol? part) (symbol->string part) (number->string part))))
  (let next ((directories (top-level-directories top-level)))
    (and (pair? directories)
         (let* ((stem (apply string-append (car directories) (syntax-map part->string name)))
                (path (string-append stem ".sld"))
                (r6rs-path (string-append stem ".sls")))
           (cond ((library-file-exists? path) path)
                 ((library-file-exists? r6rs-path) r6rs-path)
                 (else (next (cdr directories))))))))

(define (library-available? top-level name)
  (if (top-level-compilation top-level)
      (compilation-available? (top-level-compilation top-level) name)
      (or (library-loaded top-level name) (library-file top-level name))))

(define (top-level-add-library! top-level name exports)
  (set-top-level-libraries! top-level
                            (cons (cons name exports)
                                  (filter (lambda (entry) (not (equal? (car entry) name)))
                                          (top-level-libraries top-level)))))

;; The exports of the library named in HOLDER.
(define (library-require loader holder who)
  (let ((top-level (loader-top-level loader))
        (name (syntax-library-name holder who)))
    (cond ((top-level-compilation top-level)
           (compilation-import! (top-level-compilation top-level) name))
          ((library-loaded top-level name))
          ((member name (loader-loading loader))
           (syntax-fail (car holder) who "this library imports itself:" name))
          ((and (pair? (top-level-directories top-level)) (import-shared! loader name)))
          ((library-file top-level name)
           => (lambda (path)
                (library-load-file loader (car holder) name path)
                (or (library-loaded top-level name)
                    (syntax-fail (car holder) who (string-append path " does not define") name))))
          (else (syntax-fail (car holder) who "no such library:" name)))))

(define (library-load-file loader place name path)
  (let ((loader (make-loader (loader-top-level loader) (cons name (loader-loading loader)) #f)))
    (syntax-map-holders (lambda (holder)
                          (let ((form (r6rs-library->definition (car holder))))
                            (unless (and (syntax-list? form 2 #f) (eq? (car form) 'define-library))
                              (syntax-expected holder
                                               'import
                                               (if (core-form? form 'library)
                                                   "(library name (export ...) (import ...) ...)"
                                                   "(define-library name declaration ...)")))
                            (library-define! loader form)))
                        (source-forms (source-read-library-file 'import place path #f)))))

;;; Import sets

;; A table of the bindings that the import set in HOLDER names.
(define (import-set-exports loader holder who)
  (let* ((set (car holder))
         (operator (and (syntax-list? set 2 #f) (pair? (cadr set)) (syntax->datum (car set)))))
    (cond ((memq operator '(only except prefix rename))
           (import-set-apply operator set (import-set-exports loader (cdr set) who)))
          ((eq? operator 'for) (import-set-exports loader (cdr set) who)) ; these two are R6RS's
          ((eq? operator 'library) (library-require loader (cdr set) who))
          (else (library-require loader holder who)))))

(define (import-set-apply operator set exports)
  (let ((result (make-hash-table eq?)))
    (define (name-in holder)
      (identifier->symbol (syntax-identifier holder operator)))
    (define (exported-name holder)
      (let ((name (name-in holder)))
        (unless (hash-table-ref/default exports name #f)
          (syntax-fail holder operator "the import set has no such name:" name))
        name))
    (define (add! name old-name)
      (hash-table-set! result name (hash-table-ref/default exports old-name #f)))
    (define (add-all-but! names)
      (for-each (lambda (name) (add! name name)) (hash-table-keys exports))
      (for-each (lambda (name) (hash-table-delete! result name)) names))
    (define (renaming holder)
      (let ((names (syntax-list holder operator 2 2 "(name new-name)")))
        (cons (exported-name names) (name-in (cdr names)))))
    (case operator
      ((only)
       (for-each (lambda (name) (add! name name)) (syntax-map-holders exported-name (cddr set))))
      ((except) (add-all-but! (syntax-map-holders exported-name (cddr set))))
      ((rename)
       (let ((renamings (syntax-map-holders renaming (cddr set))))
         (add-all-but! (syntax-map car renamings))
         (for-each (lambda (names) (add! (cdr names) (car names))) renamings)))
      (else
       (syntax-list (syntax-holder set set) operator 3 3 "(prefix import-set name)")
       (let ((prefix (symbol->string (name-in (cddr set)))))
         (for-each (lambda (name)
                     (add! (string->symbol (string-append prefix (symbol->string name))) name))
                   (hash-table-keys exports)))))
    result))

(define (import-sets! loader sets scope who)
  (syntax-map-holders
   (lambda (holder)
     (namespace-import! (scope-namespace scope) (import-set-exports loader holder who)))
   sets))

;; The loader for a declaration in BODY, which must be at a top level that can change.
(define (body-declaration-loader body form)
  (syntax-check-native form (body-scope body))
  (if (and (body-loader body)
           (not (eq? (namespace-kind (scope-namespace (body-scope body))) 'fixed)))
      (body-loader body)
      (syntax-fail form (car form) "allowed only at the top level of a program")))

(define (scan-import form body)
  (import-sets! (body-declaration-loader body form) (cdr form) (body-scope body) (car form)))

(define (scan-define-library form body)
  (forgo-sharing)
  (let* ((loader (body-declaration-loader body form))
         (top-level (loader-top-level loader)))
    (unless (or (pair? (loader-loading loader)) (top-level-pristine-libraries top-level))
      (set-top-level-pristine-libraries! top-level (top-level-libraries top-level)))
    (library-define! loader form)))

;;; Defining libraries

;; FORMS as a list of (kind . form), with those that stand for other declarations replaced.
(define (library-declarations loader forms)
  (define (flatten holder)
    (let* ((form (syntax-list holder 'define-library 1 #f "a declaration"))
           (kind (syntax->datum (car form))))
      (cond ((memq kind '(export import begin)) (list (cons kind form)))
            ((memq kind '(include include-ci))
             (list (cons 'begin (cons kind (source-include form (eq? kind 'include-ci))))))
            ((eq? kind 'include-library-declarations)
             (library-declarations loader (source-include form #f)))
            ((eq? kind 'cond-expand)
             (library-declarations loader
                                   (source-choose-clause form
                                                         (lambda () (loader-top-level loader)))))
            ((and (eq? kind 'reexport) (loader-build loader)) (list (cons kind form)))
            (else
             (syntax-expected holder
                              'define-library
                              "a declaration such as export, import or begin")))))
  (apply append (syntax-map-holders flatten forms)))

;; Calls PROCEDURE on the operands of each of the DECLARATIONS of this KIND.
(define (library-for-each kind declarations procedure)
  (for-each (lambda (declaration)
              (when (eq? (car declaration) kind)
                (procedure (cddr declaration))))
            declarations))

;; The first pass over the library NAME, which FORM defines. Fills the table EXPORTS, and returns
;; the body.
(define (library-scan! outer name form exports)
  (let* ((build (loader-build outer))
         (loader (make-loader (loader-top-level outer) (cons name (loader-loading outer)) build))
         (declarations (library-declarations loader (cddr form)))
         (scope (if build (build-library-scope build declarations) (make-top-scope 'closed '() #f)))
         (body (make-empty-body scope loader)))
    (define (export! holder)
      (library-export! exports holder scope))
    (define (reexport! holder)
      (for-each (lambda (export) (hash-table-set! exports (car export) (cdr export)))
                (filter (lambda (export)
                          (not (char=? (string-ref (symbol->string (car export)) 0) #\%)))
                        (hash-table->alist (import-set-exports loader holder 'reexport)))))
    (library-for-each 'import declarations (lambda (sets) (import-sets! loader sets scope 'import)))
    (library-for-each 'begin declarations (lambda (forms) (body-scan! body forms)))
    (library-for-each 'export declarations (lambda (names) (syntax-map-holders export! names)))
    (library-for-each 'reexport declarations (lambda (sets) (syntax-map-holders reexport! sets)))
    body))

(define (library-define! loader form)
  (run-held-definitions!)
  (let* ((name (syntax-library-name (cdr form) (car form)))
         (exports (make-hash-table eq?))
         (body (library-scan! loader name form exports)))
    (if (loader-build loader)
        (build-run-body! (loader-build loader) body)
        ((body-compile! body (library-promise body) core-keep-frame)))
    (top-level-add-library! (loader-top-level loader) name exports)))

(define (library-export! exports holder scope)
  (let* ((specification (car holder))
         (renamed? (and (syntax-list? specification 3 3)
                        (eq? (syntax->datum (car specification)) 'rename)))
         (inside (syntax-identifier (if renamed? (cdr specification) holder) 'export))
         (outside
          (identifier->symbol (syntax-identifier (if renamed? (cddr specification) holder)
                                                 'export)))
         (namespace (scope-namespace scope))
         (binding (or (scope-lookup scope inside)
                      (and (namespace-building? namespace) (namespace-reserve! namespace inside))))
         (exported (binding-exported binding)))
    (unless (binding-defined? binding)
      (syntax-fail holder
                   'export
                   (if (scope-lookup scope 'define)
                       "the library neither defines nor imports"
                       "without define from (scheme base), the library neither defines nor imports")
                   inside))
    (unless (eq? (hash-table-ref/default exports outside exported) exported)
      (syntax-fail holder 'export "two bindings are exported as" outside))
    (hash-table-set! exports outside exported)))

;; Once a library is compiled, only its own macros can lead to an assignment of its variables.
(define (library-promise body)
  (if (null? (body-transformers body)) 'constant 'stable))
