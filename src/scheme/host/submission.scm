;; What a guest's threads do for a batch: load a submission, and run a test against it.
;; - Nothing that the submission defines, imports or expands into changes the test's own names.
;; - A test's end is reached only through the end of each of its forms, in turn.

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
      (let* ((source (source-read-port port file))
             (problem (cdr source)))
        (set-cdr! source #f)
        (when (and first? (pair? (car source)) (core-form? (caar source) 'import))
          (set-namespace-imports! namespace
                                  (builtins-program-imports (top-level-builtins top-level))))
        (top-level-foresee! namespace (car source))
        (let run-on ()
          (unless (%attempt-forms (lambda () (top-level-run-each top-level source scope))
                                  note!
                                  errors)
            (run-on)))
        (when problem
          (%attempt-forms (lambda () (raise problem)) note! errors)
          (%skip-to-next-form port)
          (read-on #f))))))

;;; A test's top level

;; What TOP-LEVEL defines, as pairs of a name and a binding.
(define (%submission-entries top-level)
  (filter (lambda (entry) (binding-defined? (cdr entry)))
          (namespace-entries (top-level-namespace top-level))))

(define (%submission-exports top-level)
  (alist->hash-table (map (lambda (entry) (cons (car entry) (binding-exported (cdr entry))))
                          (%submission-entries top-level))
                     eq?))

;; Those that a test sees unasked: all but the names of R7RS and (tally). The SRFIs have names like
;; `count` and `last`, which are as likely to be the exercise.
(define (%submission-visible top-level)
  (let ((tables (append (builtins-program-imports %builtin-libraries)
                        (map cdr
                             (filter (lambda (library)
                                       (or (eq? (caar library) 'scheme)
                                           (equal? (car library) '(tally))))
                                     (builtins-libraries %builtin-libraries))))))
    (define (visible? entry)
      (not (memq #t (map (lambda (table) (hash-table-exists? table (car entry))) tables))))
    (alist->hash-table (filter visible? (%submission-entries top-level)) eq?)))

;; The test shares the libraries that came from files, and so their record types, unless they may
;; rest on one that the submission defined. Those stand in for no other.
(define (%submission-libraries submission)
  (let* ((all (top-level-libraries submission))
         (fresh (%make-top-level (top-level-directories submission))))
    (append (or (top-level-pristine-libraries submission) all)
            (filter (lambda (library) (not (library-available? fresh (car library)))) all))))

;; Keeps a name that FORMS define further on from meaning the one in VISIBLE.
(define (%test-foresee! top-level visible forms)
  (let* ((namespace (top-level-namespace top-level))
         (imports (namespace-imports namespace)))
    (set-namespace-imports! namespace (filter (lambda (table) (not (eq? table visible))) imports))
    (top-level-foresee! namespace forms)
    (set-namespace-imports! namespace imports)))

;; The built-ins that would otherwise use the sandbox's top level, and `exit`.
(define (%test-procedures top-level visible on-exit)
  (let ((own (make-environment (top-level-scope top-level))))
    (define (scope-of who given)
      (or (and (pair? given) (environment-checked-scope who (car given))) (environment-scope own)))
    (define (test-eval form . given)
      (top-level-evaluate top-level (list form) (scope-of 'eval given) values))
    (define (test-load path . given)
      (unless (string? path) (%wrong-type 'load "a string" path))
      (let ((scope (scope-of 'load given))
            (source (source-read-file 'load #f path #f)))
        (when (eq? scope (environment-scope own)) (%test-foresee! top-level visible (car source)))
        (top-level-run-each top-level source scope)))
    (define (test-environment . import-sets)
      (let ((scope (make-top-scope 'fixed '() #f)))
        (import-sets! (make-loader top-level '() #f) import-sets scope 'environment)
        (make-environment scope)))
    (define (test-exit . status)
      (on-exit (%exit-status-of (or (null? status) (car status))))
      (apply exit status))
    (let ((table (make-hash-table eq?)))
      (for-each (lambda (name procedure)
                  (let ((cell (%make-cell name)))
                    (%set-cell-value! cell procedure)
                    (hash-table-set! table name cell)))
                '(eval load environment interaction-environment exit)
                (list test-eval test-load test-environment (lambda () own) test-exit))
      table)))

;; The built-in library NAME, with those of PROCEDURES that it has names for.
(define (%test-library top-level name procedures)
  (let ((exports (hash-table-copy (library-loaded top-level name))))
    (hash-table-walk procedures
                     (lambda (name cell)
                       (when (hash-table-exists? exports name)
                         (hash-table-set! exports name cell))))
    (cons name exports)))

(define (%make-test-top-level submission forms on-exit)
  (let* ((top-level (%make-top-level (top-level-directories submission)))
         (namespace (top-level-namespace top-level))
         (visible (%submission-visible submission))
         (procedures (%test-procedures top-level visible on-exit)))
    (set-namespace-outer! namespace 'guarded)
    (set-top-level-test-state! submission #f)
    (namespace-add-import! namespace visible)
    (namespace-add-import! namespace procedures)
    (set-top-level-libraries!
     top-level
     (append (list (cons '(submission) (%submission-exports submission)))
             (map (lambda (name) (%test-library top-level name procedures))
                  '((scheme eval) (scheme load) (scheme repl) (scheme process-context)))
             (%submission-libraries submission)))
    (%test-foresee! top-level visible forms)
    top-level))

;;; Running a test

;; If all of SUBMISSION has been imported, has every other import win over it. UNASKED are the
;; tables that NAMESPACE started with.
(define (%demote-submission! namespace submission unasked)
  (let ((imports (namespace-imports namespace)))
    (when (memq submission imports)
      (set-namespace-imports!
       namespace
       (append (filter (lambda (table) (not (or (eq? table submission) (memq table unasked))))
                       imports)
               (cons submission unasked))))))

;; Calls FINISH! at the test's end, which a successful `exit` of its own in its last form also is.
(define (%run-test port file finish!)
  (let* ((forms (source-forms (source-read-port port file)))
         (last? #f)
         (on-exit (lambda (status) (when (and last? (= status 0)) (finish!))))
         (top-level (%make-test-top-level (%current-top-level) forms on-exit))
         (namespace (top-level-namespace top-level))
         (unasked (namespace-imports namespace))
         (submission (library-loaded top-level '(submission))))
    (let next ((forms forms))
      (when (pair? forms)
        (set! last? (null? (cdr forms)))
        (top-level-evaluate top-level
                            (syntax-holder forms (car forms))
                            (top-level-scope top-level)
                            core-keep-frame)
        (%demote-submission! namespace submission unasked)
        (next (cdr forms))))
    (finish!)))
