;; build.scm: expands and runs the rest of the image, at build time.
;; - What it returns is never written again: each namespace is sealed, with every name that its
;;   macros mention already looked up.
;; - In a built-in library, (tally system) is the whole system namespace, and (reexport set ...)
;;   exports all of some import sets, but for names that start with %.
;;   One that imports nothing exports from (tally system).
;; - Among the definitions, (document name "usage Description.") speaks for a name that can have no
;;   documentation string: a macro, a parameter, a constant or a record's procedure.

(define-record-type <build>
  (make-build system bodies)
  build?
  (system build-system) ; the scope of the system namespace
  (bodies build-bodies set-build-bodies!))

(define (build-system-namespace build)
  (scope-namespace (build-system build)))

(define (build-library-scope build declarations)
  (if (assq 'import declarations)
      (make-top-scope 'closed '() (namespace-outer (build-system-namespace build)))
      (build-system build)))

(define (build-run-body! build body)
  (set-build-bodies! build (cons body (build-bodies build)))
  (body-run-so-far! body))

;; Binds each system variable that a macro of BODY names.
(define (build-resolve-mentions! body system-cell)
  (let ((namespace (scope-namespace (body-scope body))))
    (define (resolve! form)
      (when (identifier? form)
        (let* ((name (identifier->symbol form))
               (cell (and (not (namespace-lookup namespace name)) (system-cell name #f))))
          (when cell
            (namespace-bind! namespace name cell)))))
    (for-each (lambda (source)
                (syntax-walk source
                               (lambda (pair) (resolve! (car pair)) (resolve! (cdr pair)) #t)))
              (body-transformers body))))

;; Macros keep the system namespace, and that would keep what is to be deferred. So it is left with
;; its keywords, and the variables that the SOURCES of libraries and of transformers name.
(define (build-forget-unmentioned! build sources)
  (let* ((namespace (build-system-namespace build))
         (all (namespace-table namespace))
         (kept (entries->table (filter (lambda (entry) (keyword-binding? (cdr entry)))
                                       (reverse (namespace-entries namespace))))))
    (define (keep! form)
      (let* ((name (and (identifier? form) (identifier->symbol form)))
             (binding (and name (hash-table-ref/default all name #f))))
        (when binding (hash-table-set! kept name binding))))
    (define (replace-in! namespace)
      (set-namespace-imports! namespace
                              (syntax-map (lambda (table) (if (eq? table all) kept table))
                                          (namespace-imports namespace))))
    (for-each (lambda (source)
                (syntax-walk source (lambda (pair) (keep! (car pair)) (keep! (cdr pair)) #t)))
              sources)
    (set-namespace-names! namespace kept)
    (for-each (lambda (body) (replace-in! (scope-namespace (body-scope body))))
              (build-bodies build))))

(define (namespace-seal! namespace)
  (unless (eq? (namespace-kind namespace) 'fixed)
    (for-each (lambda (entry)
                (namespace-bind! namespace (car entry) (binding-exported (cdr entry))))
              (namespace-entries namespace))
    (set-namespace-kind! namespace 'fixed)
    (set-namespace-outer! namespace #f)))

(define (build-private-library? name)
  (and (eq? (car name) 'tally)
       (pair? (cdr name))
       (memq (cadr name) '(system top-level program private))))

;; The transformer (%special kind procedure least most documentation), which makes a special form.
(define (make-special-transformer form scope body)
  (body-run-so-far! body)
  (let ((parts ((%compile (apply core-system-call form list (expand-each (cdr form) scope))))))
    (apply make-special (build-documented-name (car (reverse parts))) parts)))

;; The name that the usage at the start of TEXT is about.
(define (build-documented-name text)
  (let ((start (if (char=? (string-ref text 0) #\() 1 0)))
    (let next ((end start))
      (if (memv (string-ref text end) '(#\space #\)))
          (string->symbol (substring text start end))
          (next (+ end 1))))))

;; The libraries that can be imported. One is deferred unless a plain program has all its bindings.
(define (build-entries top-level)
  (define usual (make-hash-table eq?))
  (define (bindings exports) (syntax-map cdr (hash-table->alist exports)))
  (define (entry library)
    (if (memq #f (syntax-map (lambda (binding) (hash-table-ref/default usual binding #f))
                             (bindings (cdr library))))
        (cons (car library) (defer (cdr library)))
        library))
  (for-each (lambda (binding) (hash-table-set! usual binding #t))
            (bindings (library-loaded top-level '(tally top-level))))
  (syntax-map entry
              (filter (lambda (library) (not (build-private-library? (car library))))
                      (reverse (top-level-libraries top-level)))))

;; FILES is a list of (section name form ...). SYSTEM-CELL gives the cell for a name, and makes it
;; if need be, unless it has a second argument of #f.
(define (%build-image system-cell files)
  (let* ((scope (make-top-scope 'system '() system-cell))
         (build (make-build scope '()))
         (top-level
          (make-empty-top-level scope '() (make-builtins '() #f '() '() '() '() '() values)))
         (loader (make-loader top-level '() build))
         (documentation (make-hash-table eq?)))
    (define (take-documentation! form)
      (and (core-form? form 'document)
           (begin (hash-table-set! documentation (cadr form) (caddr form)) #t)))
    (define (undocumented forms)
      (syntax-map (lambda (form)
                    (if (or (core-form? form 'define-library) (core-form? form 'begin))
                        (undocumented form)
                        form))
                  (filter (lambda (form) (not (take-documentation! form))) forms)))
    (define (define-library! form)
      (let ((original (and (syntax-list? form 3 3)
                           (core-form? (caddr form) 'reexport)
                           (syntax-list? (caddr form) 2 2)
                           (library-loaded top-level (cadr (caddr form))))))
        (if original
            (top-level-add-library! top-level (syntax-library-name (cdr form) (car form)) original)
            (library-define! loader form))))
    (define (run-file! file)
      (if (eq? (car file) 'system)
          (let ((body (make-empty-body scope #f)))
            (body-scan! body (undocumented (cddr file)))
            (build-run-body! build body))
          (for-each define-library! (undocumented (cddr file)))))
    (for-each (lambda (special) (scope-bind! scope (special-name special) special)) (special-forms))
    (scope-bind! scope
                 '%special
                 (make-special '%special 'transformer make-special-transformer 5 5 "%special"))
    (set-top-level-libraries!
     top-level
     (list (cons '(tally system) (namespace-table (scope-namespace scope)))))
    (for-each run-file! files)
    (for-each (lambda (body) (build-resolve-mentions! body system-cell)) (build-bodies build))
    (build-forget-unmentioned!
     build
     (append (filter (lambda (file) (not (eq? (car file) 'system))) files)
             (syntax-map body-transformers (build-bodies build))))
    (for-each (lambda (body) (namespace-seal! (scope-namespace (body-scope body))))
              (build-bodies build))
    (make-builtins (build-entries top-level)
                   (defer documentation)
                   (list (library-loaded top-level '(tally top-level)))
                   (list (library-loaded top-level '(tally program)))
                   (syntax-map dialect-listing
                               (%cell-value (hash-table-ref
                                             (library-loaded top-level '(tally private dialects))
                                             'dialects)))
                   '()
                   '()
                   values)))
