;; What a guest's thread does to run one of an assignment's tests, once the submission is loaded.
;; - The test has a top level of its own, which has only the provided names from the submission.
;; - The sandbox is given that test and the helpers, and nothing of the other tests.
;; - What the test depends on is judged after it is expanded, and before it runs.

;; What the guest is given of an assignment.
(define-record-type %sheet
  (%make-sheet file dialect directories provides helpers entrusted)
  %sheet?
  (file %sheet-file)
  (dialect %sheet-dialect)
  (directories %sheet-directories) ; of the teacher's libraries
  (provides %sheet-provides)
  (helpers %sheet-helpers)         ; holders
  (entrusted %sheet-entrusted))    ; from %entrusted-checks

;; All the source of the test that has BODY.
(define (%sheet-forms sheet body)
  (cons body (map car (%sheet-helpers sheet))))

;;; The submission's names

;; What SUBMISSION defines as NAME, or takes from a file of its own; or else #f.
(define (%provided-binding submission name)
  (define (built-in? binding)
    (%find (lambda (table) (eq? (hash-table-ref/default table name #f) binding))
           (%builtin-tables (top-level-builtins submission))))
  (let* ((found (namespace-lookup (top-level-namespace submission) name))
         (binding (if (binding-defined? found) found (and found (global-origin found))))
         (folded (string->symbol (string-foldcase (symbol->string name)))))
    (cond ((global? binding) (global-cell binding))
          ((and binding (not (built-in? binding))) binding)
          (else (and (dialect-fold-case? (top-level-dialect submission))
                     (not (eq? folded name))
                     (%provided-binding submission folded))))))

;; An association list of the test's bindings for NAMES. One that is missing has an unbound cell.
(define (%provided-bindings submission names)
  (map (lambda (name)
         (let ((binding (or (and submission (%provided-binding submission name))
                            (%make-cell name))))
           (cons name (if (%cell? binding) (make-global-record binding 1 #f #f #f #f) binding))))
       names))

;; The entry of PROVIDED whose variable is CELL, or #f.
(define (%provided-entry provided cell)
  (%find (lambda (entry) (eq? (binding-exported (cdr entry)) cell)) provided))

(define (%unbound-binding? binding)
  (and (global? binding) (not (%cell-bound? (global-cell binding)))))

;; A provided name that UNIT refers to, and that has no value; or else #f.
(define (%missing-name provided unit)
  (define (missing core)
    (let ((entry (%provided-entry provided (cadr core))))
      (and entry (not (%cell-bound? (cadr core))) (car entry))))
  (%find values (map missing (reverse (%unit-references unit)))))

(define (%missing-description name)
  (let* ((own (alist->hash-table (%submission-entries (%current-top-level)) eq?))
         (scope (make-top-scope 'fixed (list own) #f))
         (near (advice-near-name (scope-namespace scope) name)))
    (%plain-description (%printable-text (format "the submission does not define ~s~a"
                                                 name
                                                 (if near (format "; it defines ~s" near) ""))
                                         %report-message-length)
                        #f)))

;;; The test's code

(define (%fresh-literal datum)
  (if (string? datum) (string-copy datum) (literal-thaw datum (make-hash-table eq?))))

;; A literal that CALL passes straight to the submission is nobody else's, so it may be changed.
;; STRINGS? is false in Racket's languages, where equal literal strings are one object.
(define (%freshen-operands! call strings?)
  (let next ((operands (cddr call)))
    (when (and (pair? operands) (not (%literal-pair? operands)))
      (let ((datum (and (core-form? (car operands) 'quote) (cadr (car operands)))))
        (when (or (pair? datum) (vector? datum) (and strings? (string? datum)))
          (set-car! operands (core-system-call call %fresh-literal (car operands)))))
      (next (cdr operands)))))

(define (%provides-macro? provided)
  (%find (lambda (entry) (keyword-binding? (cdr entry))) provided))

;; A macro can assign any name in its operands, and so could replace a helper or `equal?`.
(define (%prepare-test-core! core provided dialect entrusted checker)
  (let ((macros? (%provides-macro? provided)))
    (%core-for-each
     (lambda (part)
       (case (car part)
         ((call) (when (and (core-form? (cadr part) 'global)
                            (%provided-entry provided (cadr (cadr part))))
                   (%freshen-operands! part (not (dialect-literal dialect)))
                   (%entrust-operands! part entrusted checker)))
         ((set-global!) (when (and macros?
                                   (procedure? (%cell-contents (cadr part)))
                                   (not (%provided-entry provided (cadr part))))
                          (syntax-fail part #f "the submission's macro may not assign the test's"
                                       (%cell-name (cadr part)))))))
     core)))

;; Gives TEST its names. Returns a thunk that makes PROVIDED win over what it has since imported.
(define (%furnish-exercise! test sheet provided checker)
  (let* ((top-level (%test-top-level test))
         (namespace (top-level-namespace top-level))
         (evaluators (%test-evaluators test))
         (own (%bindings-table (append evaluators
                                       (%test-threading test)
                                       (%test-checks test (cdr (assq 'eval evaluators)) checker))))
         (plain (namespace-imports namespace)))
    (top-level-choose-lang! top-level (%sheet-dialect sheet))
    (set-namespace-outer! namespace 'guarded)
    (set-namespace-imports! namespace
                            (append (cons own (namespace-imports namespace))
                                    plain
                                    (list (library-loaded top-level '(srfi 64))
                                          (library-loaded top-level '(rackunit)))))
    (when (%find (lambda (holder) (not (core-form? (car holder) 'define))) (%sheet-helpers sheet))
      (set-top-level-libraries! top-level (%libraries-with own)))
    (lambda ()
      (for-each (lambda (entry) (namespace-bind! namespace (car entry) (cdr entry))) provided))))

;; FORM is the whole test, for its place.
(define (%expand-test-body top-level form body)
  (expand-body (%holders->forms (append (%holders body) (list (syntax-holder form #t))))
               form
               (top-level-scope top-level)))

(define (%call-with-sheet sheet rewriter verdict run)
  (define (teachers? name)
    (or (equal? name (%printable-text (%sheet-file sheet) %report-path-length))
        (%path-among? name (%sheet-directories sheet))))
  (%call-as-test (top-level-with (%sheet-directories sheet)
                                 (%builtins-rewriting %builtin-libraries rewriter))
                 teachers?
                 verdict
                 run))

;; If there is no BODY, the test depends on all that the submission did as it was loaded.
(define (%run-exercise sheet form body uses findings verdict)
  (define submission (%current-top-level))
  (define provided (%provided-bindings submission (%sheet-provides sheet)))
  (define lacks? (%find (lambda (entry) (%unbound-binding? (cdr entry))) provided))
  (define entrusted (%sheet-entrusted sheet))
  (define checker #f)
  (define replay #f)
  ;; Returns the unit for CORE, which is about to run.
  (define (admit! core)
    (%prepare-test-core! core provided (%sheet-dialect sheet) entrusted checker)
    (let* ((unit (%uses-note! uses core))
           (missing (and lacks?
                         (%core-effect? core)
                         (%uses-search uses
                                       (list unit)
                                       (lambda (unit) (%missing-name provided unit))))))
      (if missing (raise (%missing-description missing)) unit)))
  (define (finished core)
    (if replay (%replay-instrument! replay core) core))
  (define (supervised entry)
    (if (keyword-binding? (cdr entry))
        (cons (car entry) (%supervised-keyword (car entry) (cdr entry) entrusted checker replay))
        entry))
  (define (run test)
    (set! replay (and (%findings-replay? findings) (%new-replay test provided findings)))
    (set! checker (%new-checker (if replay
                                    (lambda failure (apply %replay-note-failure! replay failure))
                                    (%stopping test))
                                (pair? entrusted)))
    (let* ((top-level (%test-top-level test))
           (watch (%uses-watch uses))
           (prevail! (%furnish-exercise! test sheet (map supervised provided) checker)))
      (define (check-offence offence)
        (when offence (raise (%offence-description offence))))
      (%uses-link-procedures! uses)
      (if (null? body)
          (check-offence (%uses-offence uses (reverse (%uses-effects uses))))
          (%set-watch-ran! watch #f))
      (set-top-level-libraries! top-level
                                (append (top-level-libraries top-level)
                                        (%submission-libraries-for top-level submission)))
      (prevail!)
      (top-level-foresee! (top-level-namespace top-level) (map car (%sheet-helpers sheet)))
      (for-each (lambda (holder)
                  (top-level-evaluate top-level holder (top-level-scope top-level) core-keep-frame)
                  (prevail!))
                (%sheet-helpers sheet))
      (let ((core (%expand-test-body top-level form body)))
        (check-offence (%uses-offence uses (list (admit! core))))
        (%set-findings-exposed! findings
                                (and (pair? body)
                                     (or (pair? (%sheet-helpers sheet)) (%core-has-variable? core))
                                     (if (%provides-macro? provided) 'macro #t)))
        ((%compile (finished core))))
      (check-offence (%watch-ran watch))
      (%checker-conclude! checker
                          (%sheet-forms sheet body)
                          (lambda (note) (%set-findings-evasion! findings note)))))
  (%call-with-sheet sheet (lambda (core) (admit! core) (finished core)) verdict run))

;; The teacher's libraries that SUBMISSION has loaded, so that the two have the same record types.
(define (%submission-libraries-for top-level submission)
  (filter (lambda (library) (library-file top-level (car library)))
          (%submission-libraries submission)))
