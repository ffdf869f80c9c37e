;; What the names in a batch's test mean, where the test neither defines nor imports them.
;; - A name is ambiguous if the file defines it, and so does Tally or the prelude.
;; - A reading says which ambiguous names are the file's in one run, and notes what that run used.
;;   readings.scm compares the runs.

;; The host keeps these, so they hold only names.
(define-record-type %reading
  (%make-reading choice own ambiguous taken built-ins stale? subject? idle?)
  %reading?
  (choice %reading-choice) ; `usual`, `all`, or a list of the names that are the file's
  (own %reading-own %set-reading-own!) ; the file's names that the test is known to define too
  (ambiguous %reading-ambiguous %set-reading-ambiguous!) ; those that were used
  (taken %reading-taken %set-reading-taken!) ; those of them that were the file's
  (built-ins %reading-built-ins %set-reading-built-ins!) ; the other built-ins, if not imported
  (stale? %reading-stale? %set-reading-stale!) ; whether the file stood in for one of `own`
  (subject? %reading-subject? %set-reading-subject!) ; whether it asked the file for anything else
  (idle? %reading-idle? %set-reading-idle!)) ; whether, but for ambiguous names, it tested nothing

(define (%new-reading choice own)
  (%make-reading choice own '() '() '() #f #f #f))

;;; Built-in names

(define (%exported-by? tables name)
  (and (pair? tables)
       (or (hash-table-ref/default (car tables) name #f) (%exported-by? (cdr tables) name))))

(define (%plain-binding name)
  (%exported-by? (builtins-open-imports %builtin-libraries) name))

;; Whether a plain program has NAME only from (mit). Many of those are exercises, such as `cube`, so
;; a test must import them.
(define (%mit-name? name)
  (define (in? library)
    (hash-table-exists? (cdr (assoc library (builtins-libraries %builtin-libraries))) name))
  (and (in? '(mit))
       (not (%standard-name? name))
       (null? (filter in? '((sicp) (tally string) (srfi 1) (srfi 13) (srfi 14) (srfi 151))))))

(define (%built-in-binding name)
  (let ((binding (%plain-binding name)))
    (and binding (not (%mit-name? name)) binding)))

(define (%declaration-name? name)
  (%exported-by? (builtins-program-imports %builtin-libraries) name))

(define (%standard-library? name)
  (or (equal? name '(tally))
      (and (eq? (car name) 'scheme)
           (memq (cadr name) '(base case-lambda char complex cxr eval file inexact lazy load
                                    process-context r5rs read repl time write)))))

;; Whether R7RS-small or (tally) has NAME. The SRFIs have names like `count` and `last`, which are
;; more likely to be the exercise.
(define (%standard-name? name)
  (let next ((libraries (builtins-libraries %builtin-libraries)))
    (and (pair? libraries)
         (or (and (%standard-library? (caar libraries)) (hash-table-exists? (cdar libraries) name))
             (next (cdr libraries))))))

;; Whether NAME is one that tests are written in. No test is taken to be about one of these unless
;; it imports it from (submission), or a file could pass by defining only `=`.
(define (%checking-name? name)
  (or (memq name '(eq? eqv? equal? = < > <= >= string=? char=? zero? not + - * / abs list error
                       raise exit emergency-exit display write newline eval load environment
                       interaction-environment))
      (and (keyword-binding? (%built-in-binding name)) (%standard-name? name))))

(define (%exercise-names names)
  (filter (lambda (name) (not (%checking-name? name))) names))

;;; The file's and the prelude's

;; A table from each name that TOP-LEVEL defines to a pair: its binding, and its other meaning if it
;; is ambiguous or else #f.
(define (%submission-meanings top-level prelude)
  (let ((meanings (make-hash-table eq?)))
    (for-each
     (lambda (entry)
       (let* ((name (car entry))
              (built-in (%built-in-binding name))
              (other (cond ((not (%prelude-defines? prelude name)) built-in)
                           ((%prelude-keeps? prelude name (cdr entry)) #f)
                           ((%standard-name? name) built-in)
                           (else (%prelude-binding prelude name)))))
         (unless (%declaration-name? name)
           (hash-table-set! meanings name (cons (cdr entry) other)))))
     (%submission-entries top-level))
    meanings))

;;; A test's namespace

(define-record-type %names
  (%make-test-names namespace reading prelude meanings visible sought unasked imported whole?)
  %names?
  (namespace %names-namespace)
  (reading %names-reading)
  (prelude %names-prelude)
  (meanings %names-meanings)
  (visible %names-visible) ; the bindings that the reading gives to those
  (sought %names-sought) ; a box of each name that no import gave and its role, latest first
  (unasked %names-unasked %set-names-unasked!) ; the tables that the namespace started with
  (imported %names-imported) ; a table from what `environment` was given to what that imported
  (whole? %names-whole? %set-names-whole!)) ; whether all of (submission) is imported

;; Importing all of (submission) asks for its names, but not for a different way to check them.
(define (%names-ambiguous? names name)
  (let ((meaning (hash-table-ref/default (%names-meanings names) name #f)))
    (and meaning
         (cdr meaning)
         (not (memq name (%reading-own (%names-reading names))))
         (or (not (%names-whole? names)) (%checking-name? name)))))

(define (%reading-takes? reading name usually?)
  (case (%reading-choice reading)
    ((usual) usually?)
    ((all) #t)
    (else (memq name (%reading-choice reading)))))

;; Whether NAME, which the submission defines, means its definition.
(define (%names-take? names name)
  (let ((reading (%names-reading names))
        (usually? (or (%names-whole? names) (not (%standard-name? name)))))
    (cond ((memq name (%reading-own reading)) #f)
          ((%names-ambiguous? names name) (%reading-takes? reading name usually?))
          (else usually?))))

(define (%names-choose! names)
  (hash-table-walk (%names-meanings names)
                   (lambda (name meaning)
                     (cond ((%names-take? names name)
                            (hash-table-set! (%names-visible names) name (car meaning)))
                           ((and (%names-ambiguous? names name) (not (%standard-name? name)))
                            (hash-table-set! (%names-visible names) name (cdr meaning)))
                           (else (hash-table-delete! (%names-visible names) name))))))

(define (%names-from-prelude? names name)
  (and (%prelude-defines? (%names-prelude names) name)
       (not (%names-ambiguous? names name))
       (%names-take? names name)))

;; A test that uses the prelude uses the built-ins that the prelude does, which the file may have
;; replaced. Returns their names, having put back those that the reading does not take.
(define (%names-enter-prelude! names)
  (map (lambda (replaced)
         (unless (%reading-takes? (%names-reading names) (car replaced) #t) ((cdr replaced)))
         (car replaced))
       (%prelude-replaced (%names-prelude names))))

;; An empty table of imports, which calls NOTE! on each name that is looked up in it.
(define (%listening-table note!)
  (make-hash-table (lambda (a b) #f) (lambda (name . bound) (note! name) 0)))

;; Gives NAMESPACE the names of the top level SUBMISSION, as READING has them.
(define (%make-names! namespace submission prelude reading)
  (let ((names (%make-test-names namespace reading prelude (%submission-meanings submission prelude)
                                 (make-hash-table eq?) (box '()) '() (make-hash-table) #f))
        (seen (make-hash-table eq?))
        (entered? #f))
    (define (note! name)
      (unless (hash-table-exists? seen name)
        (hash-table-set! seen name #t)
        (when (and (%mit-name? name) (not (hash-table-exists? (%names-meanings names) name)))
          (hash-table-set! (%names-visible names) name (%make-cell name)))
        (set-box! (%names-sought names)
                  (cons (cons name (%names-role names name)) (unbox (%names-sought names))))
        (when (and (not entered?) (%names-from-prelude? names name))
          (set! entered? #t)
          (for-each (lambda (name)
                      (%reading-note! reading name (%reading-takes? reading name #t)))
                    (%names-enter-prelude! names)))))
    (%names-choose! names)
    (namespace-add-import! namespace (%names-visible names))
    (namespace-add-import! namespace (%listening-table note!))
    (%set-names-unasked! names (namespace-imports namespace))
    names))

;; What NAME is to the test just now.
(define (%names-role names name)
  (let ((taken? (and (hash-table-exists? (%names-meanings names) name) (%names-take? names name))))
    (cond ((%names-ambiguous? names name) (if taken? 'taken 'declined))
          ((and taken? (%names-from-prelude? names name)) 'prelude)
          (taken? 'file)
          ((and (%built-in-binding name) (not (%declaration-name? name))) 'built-in)
          (else #f))))

;; Keeps a name that FORMS define further on from meaning the submission's. One that is a built-in's
;; too is left, since FORMS may only assign it.
(define (%names-foresee! names forms)
  (let* ((namespace (%names-namespace names))
         (imports (namespace-imports namespace))
         (unasked (%names-unasked names))
         (shared (filter (lambda (entry) (%built-in-binding (car entry)))
                         (%names-variables names))))
    (set-namespace-imports! namespace
                            (append (%names-imports names)
                                    (cons (alist->hash-table shared eq?) (cddr unasked))))
    (top-level-foresee! namespace forms)
    (set-namespace-imports! namespace imports)))

(define (%names-variables names)
  (map (lambda (entry) (cons (car entry) (cadr entry)))
       (filter (lambda (entry) (not (memq (car entry) (%reading-own (%names-reading names)))))
               (hash-table->alist (%names-meanings names)))))

;; The tables that the test has imported.
(define (%names-imports names)
  (filter (lambda (table) (not (memq table (%names-unasked names))))
          (namespace-imports (%names-namespace names))))

;; If all of the table SUBMISSION has been imported, has every other import win over it. An import
;; of it with `except` or `rename` does not ask for the checking names either.
(define (%names-demote! names submission)
  (let ((namespace (%names-namespace names)))
    (for-each (lambda (table)
                (when (and (not (eq? table submission)) (hash-table-exists? table %unlisted-name))
                  (hash-table-delete! table %unlisted-name)
                  (for-each (lambda (name) (hash-table-delete! table name))
                            (filter (lambda (name)
                                      (and (%checking-name? name)
                                           (eq? (hash-table-ref table name)
                                                (hash-table-ref/default submission name #f))))
                                    (hash-table-keys table)))))
              (%names-imports names))
    (when (memq submission (namespace-imports namespace))
      (set-namespace-imports! namespace
                              (filter (lambda (table) (not (eq? table submission)))
                                      (namespace-imports namespace)))
      (%set-names-whole! names #t)
      (%names-choose! names))))

;;; What a run used

(define (%reading-note! reading name taken?)
  (unless (memq name (%reading-ambiguous reading))
    (%set-reading-ambiguous! reading (append (%reading-ambiguous reading) (list name)))
    (when taken? (%set-reading-taken! reading (cons name (%reading-taken reading))))))

;; Whether the test imports from any of LIBRARIES, which are tables of exports.
(define (%names-import-from? names libraries)
  (let ((bindings (make-hash-table eq?)))
    (define (has-any? table)
      (hash-table-fold table
                       (lambda (name binding found?)
                         (or found? (hash-table-exists? bindings binding)))
                       #f))
    (define (add! name binding)
      (hash-table-set! bindings binding #t))
    (for-each (lambda (table) (hash-table-walk table add!)) libraries)
    (pair? (filter has-any? (apply append (%names-imports names)
                                   (hash-table-values (%names-imported names)))))))

;; Whether the test refers to a variable that nobody defines.
(define (%names-missing? names)
  (pair? (filter (lambda (entry) (advice-suspect? (cdr entry)))
                 (namespace-entries (%names-namespace names)))))

;; Fills in the reading as the test ends. LIBRARIES are those that are not built in.
(define (%names-conclude! names libraries)
  (let* ((reading (%names-reading names))
         (sought (reverse (unbox (%names-sought names)))))
    (define (own? name)
      (binding-defined? (namespace-own (%names-namespace names) name)))
    (define (having roles keep?)
      (filter keep? (map car (filter (lambda (entry) (memq (cdr entry) roles)) sought))))
    (define (used . roles)
      (having roles (lambda (name) (not (own? name)))))
    (let* ((built-ins (used 'built-in))
           (prelude? (pair? (used 'prelude)))
           (imports? (pair? (%names-imports names)))
           (uses? (or (pair? (used 'file))
                      (and prelude? (%prelude-linked? (%names-prelude names)))
                      (%names-import-from? names libraries)))
           (missing? (%names-missing? names)))
      (for-each (lambda (name) (%reading-note! reading name (eq? (cdr (assq name sought)) 'taken)))
                (used 'taken 'declined))
      (%set-reading-built-ins! reading built-ins)
      (%set-reading-stale! reading (pair? (having '(taken file prelude) own?)))
      (%set-reading-own! reading
                         (append (having '(taken declined file prelude) own?)
                                 (%reading-own reading)))
      (%set-reading-subject! reading (or uses? missing?))
      (%set-reading-idle! reading
                          (and (not uses?)
                               (or missing?
                                   (and imports? (%names-whole? names))
                                   (pair? (if (or imports? prelude?)
                                              (%exercise-names built-ins)
                                              built-ins))))))))
