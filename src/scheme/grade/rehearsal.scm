;; Finds an assignment's mistakes before anything is graded, in a sandbox with no submission.
;; - The helpers that need no submission are run, and the rest is only expanded.
;; - A provided name is taken for a variable. It may be a macro, though, so nothing is held against
;;   a form that seems to use it as one.

;; Whether FORM seems to use one of PROVIDES as a macro. NAME is #f, or an unbound name in FORM.
(define (%uses-macro? form provides name)
  (define (clause? operand)
    (or (null? operand)
        (memq operand '(else =>))
        (and (pair? operand) (or (pair? (car operand)) (eq? (car operand) 'else)))))
  (define (macro-use? use)
    (and (syntax-list? use 1 #f)
         (memq (car use) provides)
         (or (%string-starts? (symbol->string (car use)) "def")
             (%find values (map clause? (cdr use)))
             (let ((first (memq name (%symbols-in use)))) (and first (memq name (cdr first)))))))
  (let ((found? #f))
    (syntax-walk (list form) (lambda (pair) (when (macro-use? (car pair)) (set! found? #t)) #t))
    found?))

(define (%check-forbidden-names names)
  (syntax-map-holders
   (lambda (holder)
     (unless (%find %forbiddable? (%exported-identities (list (car holder))))
       (syntax-fail holder 'forbids "this is no built-in procedure or keyword:" (car holder))))
   names))

;; A test that calls a built-in and nothing of the submission's would pass for everyone. That
;; built-in is likely to be the exercise, left out of provides.
(define (%check-subject exercise assignment)
  (let* ((helpers (%assignment-helpers assignment))
         (names (%symbols-in (%exercise-body exercise)))
         (reached (%names-reached (append names (%effects-mentions helpers)) helpers))
         (suspect (%find (lambda (name)
                           (and (procedure? (%cell-contents (%plain-binding name)))
                                (not (memq name (map %helper-name helpers)))))
                         (%exercise-names (reverse names)))))
    (when (and suspect
               (not (%exercise-output exercise))
               (not (%reaches-submission? reached assignment)))
      (syntax-fail (%exercise-form exercise)
                   'test
                   "this uses nothing of the submission's; should provides have"
                   suspect))))

(define (%unbound-in-test core namespace)
  (let* ((name (%cell-name (cadr core)))
         (near (advice-near-name namespace name)))
    (syntax-fail core
                 #f
                 (format "unbound variable ~s; ~aif the submission defines it, add it to provides"
                         name
                         (if near (format "did you mean ~s? Or " near) "")))))

(define (%rehearse assignment sheet verdict)
  (define (run test)
    (let* ((top-level (%test-top-level test))
           (scope (top-level-scope top-level))
           (namespace (top-level-namespace top-level))
           (provides (%assignment-provides assignment))
           (provided (%provided-bindings #f provides))
           (prevail! (%furnish-exercise! test sheet provided (%new-checker (%stopping test) #f)))
           (uses (%new-uses (%new-watch '())))
           (expanded '())) ; pairs of a form and a core form, latest first
      (define (note! form core)
        (%uses-note! uses core)
        (set! expanded (cons (cons form core) expanded))
        core)
      (define (expanding form thunk)
        (if (%uses-macro? form provides #f) (guard (problem (#t #f)) (thunk)) (thunk)))
      (define (rehearse-helper helper)
        (let* ((holder (%helper-holder helper))
               (finish (lambda (core) (core-keep-frame (note! (car holder) core))))
               (compile (lambda ()
                          (body-compile! (top-level-scan top-level holder scope) 'varying finish))))
          (if (%helper-needs-submission? helper assignment)
              (expanding (car holder) compile)
              ((compile)))
          (prevail!)))
      (define (rehearse-exercise exercise)
        (let ((form (%exercise-form exercise)))
          (expanding form
                     (lambda ()
                       (note! form (%expand-test-body top-level form (%exercise-body exercise)))))))
      (define (check-part part form)
        (let ((cell (and (pair? (cdr part)) (%cell? (cadr part)) (cadr part))))
          (cond ((not cell))
                ((%provided-entry provided cell)
                 (when (%core-definition? part)
                   (syntax-fail part #f "the submission provides this name:" (%cell-name cell))))
                ((not (or (%cell-bound? cell)
                          (hash-table-exists? (%uses-definitions uses) cell)
                          (%uses-macro? form provides (%cell-name cell))))
                 (%unbound-in-test part namespace)))))
      (%check-forbidden-names (%assignment-forbids assignment))
      (prevail!)
      (top-level-foresee! namespace (map car (%sheet-helpers sheet)))
      (for-each rehearse-helper (%assignment-helpers assignment))
      (for-each rehearse-exercise (%assignment-exercises assignment))
      (for-each (lambda (entry)
                  (%core-for-each (lambda (part) (check-part part (car entry))) (cdr entry)))
                (reverse expanded))
      (for-each (lambda (exercise) (%check-subject exercise assignment))
                (%assignment-exercises assignment))))
  (%call-with-sheet sheet values verdict run))
