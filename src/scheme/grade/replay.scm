;; A submission should not pass a test by changing the data that its answer is checked against. So
;; one that has passed, and can change data, is tested again in a *replay*, where the test's code
;; does not see such changes (views.scm).
;; - A call that has a ! in a name, or whose result is thrown away, keeps its changes.
;; - What comes of a check that then fails is in suspicion.scm. A built-in's error, or a limit,
;;   shows nothing.

;; What a run of a test leaves for the grader, besides its result.
(define-record-type %findings
  (%make-findings replay? exposed evasion culprit proofs mutators)
  %findings?
  (replay? %findings-replay?)
  ;; #f if the test cannot need a replay, `macro` if the submission has one, and otherwise #t.
  (exposed %findings-exposed %set-findings-exposed!)
  (evasion %findings-evasion %set-findings-evasion!) ; as %checker-conclude! gives
  (culprit %findings-culprit %set-findings-culprit!) ; #f, or the call whose changes a check needs
  (proofs %findings-proofs %set-findings-proofs!)    ; places of checks that convict it, or #f
  (mutators %findings-mutators %set-findings-mutators!)) ; provided names whose changes it asks for

(define (%new-findings replay?)
  (%make-findings replay? #f #f #f '() '()))

(define-record-type %replay
  (%make-replay test provided views procedures findings suspect comparison call work callback-work)
  %replay?
  (test %replay-test)
  (provided %replay-provided)
  (views %replay-views)
  (procedures %replay-procedures) ; a weak table of the test's own
  (findings %replay-findings)
  (suspect %replay-suspect %set-replay-suspect!) ; #f, or the first call whose changes were undone
  ;; A pair of the operands of the test's latest call, if that compared them; or else #f.
  (comparison %replay-comparison %set-replay-comparison!)
  ;; The call that has the turn; #f while the test has it; #t if turns are not being taken.
  (call %replay-call %set-replay-call!)
  (work %replay-work %set-replay-work!)
  (callback-work %replay-callback-work %set-replay-callback-work!))

;; A call in the test's code.
(define-record-type %call-site
  (%make-call-site place name effect? lasting?)
  %call-site?
  (place %call-site-place)
  (name %call-site-name)          ; the provided name in it, or #f
  (effect? %call-site-effect?)    ; whether it may change its operands
  (lasting? %call-site-lasting?)) ; whether one of those is a variable, which can be looked at later

(define (%new-replay test provided findings)
  (let ((views (%new-views)))
    (for-each (lambda (entry)
                (let ((value (%cell-contents (binding-exported (cdr entry)))))
                  (%views-concede! views value)))
              provided)
    (%make-replay test provided views (make-weak-hash-table) findings #f #f #f 0 0)))

;;; Whether there is to be one

(define (%mutator-name? name)
  (and name (memv #\! (string->list (symbol->string name))) #t))

(define (%mutator-procedure? x)
  (and (procedure? x) (or (eq? x eval) (%mutator-name? (%procedure-name x)))))

;; Whether the submission's CORE names something that changes data.
(define (%core-mutates? core)
  (let ((found? #f))
    (%core-for-each (lambda (part)
                      (when (case (car part)
                              ((global) (or (%mutator-name? (%cell-name (cadr part)))
                                            (%mutator-procedure? (%cell-contents (cadr part)))))
                              ((quote) (%mutator-procedure? (cadr part)))
                              (else #f))
                        (set! found? #t)))
                    core)
    found?))

;; Whether TOP-LEVEL has what could change data unseen by %core-mutates?: a library, which may have
;; been compiled elsewhere, or an import that came after the code that uses it.
(define (%top-level-mutates? top-level)
  (or (pair? (top-level-libraries top-level))
      (%find (lambda (entry) (%mutator-procedure? (%cell-contents (binding-exported (cdr entry)))))
             (namespace-entries (top-level-namespace top-level)))))

;; Whether CORE has a variable, without which a test cannot look at anything twice.
(define (%core-has-variable? core)
  (and (pair? core)
       (not (eq? (car core) 'quote))
       (let next ((parts core))
         (or (box? parts)
             (and (pair? parts)
                  (or (box? (car parts)) (%core-has-variable? (car parts)) (next (cdr parts))))))))

;; KEYS are a test's. These leave room for the replay's own work.
(define (%replay-keys keys)
  (define (scaled key factor more)
    (let ((given (%option-values keys key)))
      (if (and (pair? given) (car given)) (list key (+ (* factor (car given)) more)) '())))
  (append (scaled 'memory 4 (* 128 %most-viewed)) (scaled 'steps 20 (* 500 %most-viewed))
          (scaled 'cpu 20 10) (scaled 'time 2 10)))

;;; Taking turns

;; Ends the replay with what it has found so far.
(define (%replay-end!)
  (custodian-shutdown-all (%enclosing-sandbox)))

;; The test wants what is called at SITE to change its data.
(define (%replay-note-mutator! replay site)
  (let* ((findings (%replay-findings replay))
         (names (%findings-mutators findings))
         (name (%call-site-name site)))
    (when (and name (not (memq name names))) (%set-findings-mutators! findings (cons name names)))))

;; Each turn looks at all the data so far, so there is a bound on WORK.
(define (%replay-affords? replay work)
  (< work (+ (* 2 %most-viewed) (* 4 (%views-size (%replay-views replay))))))

(define (%turn-work replay)
  (+ 16 (%views-size (%replay-views replay))))

(define (%replay-watches? replay)
  (and (not (eq? (%replay-call replay) #t))
       (eq? (current-thread) (%test-thread (%replay-test replay)))))

;; CALL is a pair of a call site and its operands.
(define (%replay-enter! replay call given)
  (%views-enter! (%replay-views replay) given (if (%call-site-effect? (car call)) (cdr call) '()))
  (%set-replay-call! replay call))

(define (%replay-leave! replay call results)
  (%set-replay-call! replay #f)
  (let* ((views (%replay-views replay))
         (results (%views-leave! views results
                                 (lambda ()
                                   (when (%call-site-lasting? (car call))
                                     (%replay-note-mutator! replay (car call))))))
         (suspect (%replay-suspect replay)))
    (cond ((pair? (%views-changed views)) (%set-replay-suspect! replay (or suspect call)))
          ;; What a callback saw changed has been put back.
          ((eq? suspect call) (%set-replay-suspect! replay #f)))
    results))

;; Calls PROCEDURE in a turn of the submission's.
(define (%replay-cross replay site procedure . operands)
  (define views (%replay-views replay))
  (define (attempt)
    (if (if (null? operands)
            (pair? (%views-changed views))
            (%find (lambda (x) (%views-changed? views x)) operands))
        (with-exception-handler (lambda (exception) (%replay-end!))
                                (lambda () (apply procedure operands)))
        (apply procedure operands)))
  (cond ((%replay-watches? replay)
         (let ((call (cons site operands)))
           (%set-replay-work! replay (+ (%replay-work replay) (%turn-work replay)))
           (unless (%replay-affords? replay (%replay-work replay)) (%replay-end!))
           (%replay-enter! replay call operands)
           (apply values (%replay-leave! replay call (%values->list (attempt))))))
        (else (apply procedure operands))))

(define (%replay-own replay procedure)
  (hash-table-set! (%replay-procedures replay) procedure #t)
  procedure)

;; Whether a call of these PARTS goes to the submission: at once, or as by `map` or `apply`.
(define (%replay-crosses? replay parts)
  (and (pair? parts)
       (if (procedure? (car parts))
           (and (not (hash-table-exists? (%replay-procedures replay) (car parts)))
                (or (%views-owner (%replay-views replay) (car parts))
                    (%replay-crosses? replay (cdr parts))))
           (%replay-crosses? replay (cdr parts)))))

;; Every call in the test's code comes here. A turn that is still open has ended in an exception.
(define (%replay-apply replay site procedure . operands)
  (when (and (%replay-call replay) (%replay-watches? replay))
    (%replay-leave! replay (%replay-call replay) '()))
  (%replay-note-call! replay procedure operands)
  (if (%replay-crosses? replay (cons procedure operands))
      (apply %replay-cross replay site procedure operands)
      (apply procedure operands)))

;; Every procedure of the test's starts here, in case the submission has called it.
(define (%replay-call-back replay procedure . arguments)
  (let ((call (and (%replay-watches? replay) (%replay-call replay))))
    (cond ((not call) (apply procedure arguments))
          ((%replay-affords? replay (%replay-callback-work replay))
           (%set-replay-callback-work! replay
                                       (+ (%replay-callback-work replay) (%turn-work replay)))
           (let ((results (%values->list (apply procedure (%replay-leave! replay call arguments)))))
             (%replay-enter! replay call results)
             (apply values results)))
          (else (%set-replay-call! replay #t)
                (let ((results (apply procedure arguments)))
                  (%set-replay-call! replay call)
                  results)))))

(define (%replay-lend replay x)
  (when (%replay-call replay) (%views-lend! (%replay-views replay) x #f))
  x)

;;; The test's code

;; The variable or the cell that CORE refers to, or #f.
(define (%core-variable core)
  (cond ((box? core) core)
        (else (and (core-form? core 'global) (cadr core)))))

;; The name by which CORE refers to a top-level variable or a built-in procedure, or #f.
(define (%core-name core provided)
  (cond ((core-form? core 'global)
         (car (or (%provided-entry provided (cadr core)) (list (%cell-name (cadr core))))))
        (else (and (core-form? core 'quote)
                   (procedure? (cadr core))
                   (%procedure-name (cadr core))))))

(define (%formals->list formals)
  (cond ((pair? formals) (cons (car formals) (%formals->list (cdr formals))))
        ((null? formals) '())
        (else (list formals))))

;; Stands in a core form for the use of a provided macro, until that is instrumented.
(define (%macro-use name variables value)
  value)

(define (%core-macro-use? core)
  (and (core-form? core 'call) (core-form? (cadr core) 'quote) (eq? (cadr (cadr core)) %macro-use)))

;; The core form for the use in HOLDER, which is an expression.
(define (%expand-watched-use holder scope)
  (define (variable-of name)
    (let ((binding (scope-lookup scope name)))
      (if (local? binding) (local-variable binding) (binding-exported binding))))
  (let ((core (expand-expression holder scope)))
    (core-system-call (car holder) %macro-use
                      (core-quote (identifier->symbol (caar holder)))
                      (core-quote (map variable-of (%symbols-in (cdar holder))))
                      core)))

;; CORE, a macro's expansion, made to lend what it takes from the test's VARIABLES.
(define (%core-lending replay core variables)
  (define (lend core)
    (core-system-call #f %replay-lend (core-quote replay) core))
  (let rewrite ((core core))
    (cond ((core-form? core 'quote) core)
          ((and (%core-variable core) (memq (%core-variable core) variables)) (lend core))
          ((and (pair? core) (memq (car core) '(set! set-global!)) (memq (cadr core) variables))
           (let* ((value (core-temporary))
                  (variable (cadr core))
                  (get (core-lambda #f #f '()
                                    (if (box? variable) variable (list 'global variable))))
                  (set (core-lambda #f #f (list value) (list (car core) variable value))))
             (list 'begin
                   (lend (core-system-call #f %make-lent-variable get set))
                   (%cons-at core (car core) (list variable (rewrite (caddr core)))))))
          (else (core-map rewrite core)))))

;; CORE, made to take turns with the submission.
(define (%replay-instrument! replay core)
  (define provided (%replay-provided replay))
  (define (calling place procedure . operands)
    (apply core-system-call place procedure (core-quote replay) operands))
  (define (value core)
    (rewrite core #f))
  (define (rewrite-clause clause)
    (let* ((formals (syntax-map-formals (lambda (holder) (core-temporary)) clause 'lambda))
           (body (cadr clause))
           (start (apply core-system-call #f apply (core-quote %replay-call-back)
                         (core-quote replay) (core-lambda #f #f (car clause) (value body))
                         (append (%formals->list formals)
                                 (if (list? formals) (list (core-quote '())) '())))))
      ;; A procedure's documentation comes first in its body.
      (list formals
            (if (and (core-form? body 'begin) (core-form? (cadr body) 'quote))
                (list 'begin (cadr body) start)
                start))))
  (define (rewrite-call core effect?)
    (let* ((names (map (lambda (part) (%core-name part provided)) (cdr core)))
           (site (%make-call-site (%place-of core)
                                  (%find (lambda (name) (assq name provided)) names)
                                  (or effect? (%find %mutator-name? names))
                                  (%find %core-variable (cddr core)))))
      (apply calling core %replay-apply (core-quote site) (map value (cdr core)))))
  (define (rewrite-use core effect? name variables expansion)
    (if effect?
        (rewrite expansion #t)
        (calling core %replay-cross
                 (core-quote (%make-call-site (%place-of core) (cadr name) #f #f))
                 (core-lambda core #f '() (%core-lending replay expansion (cadr variables))))))
  ;; If EFFECT?, the value of CORE is thrown away, or only decides whether to go on.
  (define (rewrite core effect?)
    (define (with . parts)
      (%cons-at core (car core) parts))
    (define (each parts effect-at?)
      (apply with
             (syntax-map-holders (lambda (rest) (rewrite (car rest) (effect-at? rest))) parts)))
    (case (and (pair? core) (car core))
      ((#f quote global) core)
      ((set! set-global! define define-constant) (with (cadr core) (value (caddr core))))
      ((lambda) (calling #f %replay-own (apply with (cadr core) (map rewrite-clause (cddr core)))))
      ((bind) (with (map (lambda (binding)
                           (list (car binding) (rewrite (cadr binding) (not (car binding)))))
                         (cadr core))
                    (rewrite (caddr core) effect?)))
      ((receive) (with (cadr core) (value (caddr core)) (rewrite (cadddr core) effect?)))
      ((begin and) (each (cdr core) (lambda (rest) (or effect? (pair? (cdr rest))))))
      ((if) (each (cdr core)
                  (lambda (rest) (and effect? (or (null? (cdr rest)) (even? (length rest)))))))
      ((or) (each (cdr core) (lambda (rest) (and effect? (null? (cdr rest))))))
      (else (if (%core-macro-use? core)
                (apply rewrite-use core effect? (cddr core))
                (rewrite-call core effect?)))))
  (rewrite core #t))
