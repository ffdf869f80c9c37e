;; What a guest's thread does to load a submission for a batch, and what its test may see of it.

;;; Loading

;; Calls THUNK, and returns true if it returns. Otherwise calls NOTE! on the exception's
;; description, reports it on ERRORS, and returns false.
(define (%attempt-forms thunk note! errors)
  ((call/cc
    (lambda (escape)
      (with-exception-handler
       (lambda (exception)
         (let ((description (%make-description-of exception (%backtrace) #f)))
           (escape (lambda ()
                     (note! description)
                     (when (output-port-open? errors) (%report-error description errors))
                     #f))))
       thunk)
      (lambda () #t)))))

;; Text that cannot be read has no known end, so the next form is taken to start a line.
(define (%skip-to-next-form port)
  (%skip-line port #f)
  (let ((next (%peek-char-or-fault port)))
    (unless (or (eof-object? next) (eqv? next #\())
      (%skip-to-next-form port))))

(define (%run-source-past-errors top-level port file note!)
  (let ((namespace (top-level-namespace top-level))
        (scope (top-level-scope top-level))
        (errors (current-error-port)))
    (let read-on ((first? #t))
      (let* ((source (if first?
                         (top-level-read-program top-level port file)
                         (source-read-in (top-level-dialect top-level) port file source-alone)))
             (problem (cdr source)))
        (set-cdr! source #f)
        (when (and first? (pair? (car source)) (core-form? (caar source) 'import))
          (set-namespace-imports! namespace
                                  (builtins-program-imports (top-level-builtins top-level))))
        (top-level-foresee! namespace (car source))
        (let run-on ()
          (unless (%attempt-forms (lambda () (top-level-run-printing top-level source scope))
                                  note!
                                  errors)
            (run-on)))
        (when problem
          (%attempt-forms (lambda () (raise problem)) note! errors)
          (%skip-to-next-form port)
          (read-on #f))))))

;;; The prelude

;; A name as the prelude left it.
(define-record-type %prelude-name
  (%make-prelude-name binding definitions value)
  %prelude-name?
  (binding %prelude-name-binding)
  (definitions %prelude-name-definitions) ; 0 if the prelude only uses it
  (value %prelude-name-value))

(define (%binding-definitions binding)
  (if (global? binding) (global-definitions binding) 1))

(define (%binding-value binding)
  (and (global? binding) (%cell-bound? (global-cell binding)) (%cell-value (global-cell binding))))

;; Fills the table PRELUDE with the names that TOP-LEVEL defines or uses so far.
(define (%note-prelude! prelude top-level)
  (for-each (lambda (entry)
              (hash-table-set! prelude
                               (car entry)
                               (%make-prelude-name (cdr entry)
                                                   (%binding-definitions (cdr entry))
                                                   (%binding-value (cdr entry)))))
            (namespace-entries (top-level-namespace top-level))))

(define (%prelude-defines? prelude name)
  (let ((old (hash-table-ref/default prelude name #f)))
    (and old (> (%prelude-name-definitions old) 0))))

;; Whether NAME, now bound to BINDING, was not defined again or given another procedure.
(define (%prelude-keeps? prelude name binding)
  (let ((old (hash-table-ref prelude name)))
    (and (eq? binding (%prelude-name-binding old))
         (= (%binding-definitions binding) (%prelude-name-definitions old))
         (or (not (procedure? (%prelude-name-value old)))
             (eq? (%binding-value binding) (%prelude-name-value old))))))

(define (%cell-holding name value)
  (let ((cell (%make-cell name)))
    (%set-cell-value! cell value)
    cell))

(define (%prelude-binding prelude name)
  (let ((old (hash-table-ref prelude name)))
    (if (global? (%prelude-name-binding old))
        (%cell-holding name (%prelude-name-value old))
        (%prelude-name-binding old))))

;; The names that the prelude uses without defining them, and that the file has given a value.
(define (%prelude-supplied prelude)
  (filter (lambda (entry)
            (and (= (%prelude-name-definitions (cdr entry)) 0)
                 (not (%prelude-keeps? prelude (car entry) (%prelude-name-binding (cdr entry))))))
          (hash-table->alist prelude)))

;; Whether the prelude's code can call the file's, by a name that is not built in.
(define (%prelude-linked? prelude)
  (pair? (filter (lambda (entry) (not (%prelude-name-value (cdr entry))))
                 (%prelude-supplied prelude))))

;; Each built-in that the file has replaced under the prelude, with a thunk that puts it back.
(define (%prelude-replaced prelude)
  (map (lambda (entry)
         (cons (car entry)
               (lambda ()
                 (%set-cell-value! (global-cell (%prelude-name-binding (cdr entry)))
                                   (%prelude-name-value (cdr entry))))))
       (filter (lambda (entry) (%prelude-name-value (cdr entry))) (%prelude-supplied prelude))))

;;; Definitions and libraries

;; What TOP-LEVEL defines, as pairs of a name and a binding.
(define (%submission-entries top-level)
  (filter (lambda (entry) (binding-defined? (cdr entry)))
          (namespace-entries (top-level-namespace top-level))))

;; A name of (submission)'s that an import set keeps unless it has `only` or `prefix`.
(define %unlisted-name (string->symbol "the rest of the submission"))

(define (%submission-exports top-level)
  (alist->hash-table (cons (cons %unlisted-name (%make-cell %unlisted-name))
                           (map (lambda (entry) (cons (car entry) (binding-exported (cdr entry))))
                                (%submission-entries top-level)))
                     eq?))

;; Whether the file of the library NAME has one of the library names OTHERS in it.
(define (%library-mentions? top-level name others)
  (let ((path (library-file top-level name))
        (found? #f))
    (define (note! pair)
      (when (member (car pair) others) (set! found? #t))
      #t)
    (when path
      (for-each (lambda (form)
                  (syntax-walk (library-declarations (make-loader top-level '() #f) (cddr form))
                                 note!))
                (source-forms (source-read-library-file 'import #f path #f))))
    found?))

;; Those of LIBRARIES, which are latest first, that do not rest on SRFI 64.
(define (%libraries-without-runner top-level libraries)
  (let next ((rest (reverse libraries)) (kept '()) (dropped '((srfi 64))))
    (cond ((null? rest) kept)
          ((%library-mentions? top-level (caar rest) dropped)
           (next (cdr rest) kept (cons (caar rest) dropped)))
          (else (next (cdr rest) (cons (car rest) kept) dropped)))))

;; The test shares the libraries that came from files, and so their record types, unless they rest
;; on the submission's runner or may rest on a library that it defined. Those stand in for no other.
(define (%submission-libraries submission)
  (let* ((all (top-level-libraries submission))
         (fresh (%make-top-level (top-level-directories submission))))
    (append (%libraries-without-runner fresh (or (top-level-pristine-libraries submission) all))
            (filter (lambda (library) (not (library-available? fresh (car library)))) all))))
