;; The REPL's loop, and how it evaluates.
;; - The loop's own thread runs none of the user's code, so it can always prompt again. Its only
;;   mail is from src/api/repl.c, for an interrupt.
;; - Trusted code runs on one thread from prompt to prompt, and a guest's on one of its sandbox's.
;; - Values and errors are put into words by the thread that made them, and so within its limits.
;; - What was entered for a sandbox is never evaluated outside it.

(define-record-type <repl>
  (make-repl editor? color? root parameters ids next-id histories worker levels jobs failed?)
  repl?
  (editor? repl-editor?)
  (color? repl-color?)
  (root repl-root)
  (parameters repl-parameters)
  (ids repl-ids) ; of custodians, held weakly
  (next-id repl-next-id set-repl-next-id!)
  (histories repl-histories) ; for each custodian, held weakly: see values.scm
  (worker repl-worker set-repl-worker!) ; #f, or a pair of a thread and its channel for tasks
  (levels repl-levels set-repl-levels!) ; the jobs whose sandboxes the prompt is in, innermost first
  (jobs repl-jobs set-repl-jobs!)       ; latest first
  (failed? repl-failed? set-repl-failed!))

;; How long an evaluation has to answer a break.
(define repl-grace-seconds 1)

;; More than a small limit on memory can be passed by, before it fires.
(define repl-memory-margin (* 4 1024 1024))

;; FILE is #f, or is loaded first.
(define (repl-interact editor? color? file)
  (let ((repl (make-repl editor? color? (current-custodian) (%parameters) (make-weak-hash-table)
                         0 (make-weak-hash-table) #f '() '() #f)))
    (repl-id repl (repl-root repl))
    (when file
      (guard (exception (#t (repl-complain repl (repl-error-text exception))))
        (repl-load repl (list file))))
    (if editor?
        (let next ()
          ;; With the heap full, any thread may be the one that is refused.
          (when (guard (shortage ((out-of-memory-error? shortage) (%cancel-entry) #t))
                  (repl-converse repl))
            (next)))
        (let ((port (current-input-port)))
          (let next ()
            (when (and (input-port-open? port) (memq (repl-step repl port) '(done cut)))
              (next)))))
    (repl-stop-all repl)
    (when (and (repl-failed? repl) (not editor?))
      (exit 1))))

;; The way into the rest of this folder, which so adds nothing to start-up.
(define deferred-interact (defer repl-interact))

(define (%host-interact editor? color? file)
  ((undefer deferred-interact) editor? color? file))

;;; Output

;; A port that the user has closed is opened again.
(define (repl-output) (%standard-port 1))
(define (repl-errors) (%standard-port 2))

(define (repl-write port text)
  (%finish-line)
  (write-string text port)
  (flush-output-port port))

(define (repl-print . lines)
  (repl-write (repl-output) (string-append (repl-join lines "\n") "\n")))

(define (repl-announce repl color text)
  (repl-write (repl-errors) (string-append (repl-paint (repl-color? repl) color text) "\n")))

(define (repl-error-text exception)
  (let ((port (open-output-string)))
    (%report-error exception port)
    (repl-chomp (get-output-string port))))

(define (repl-complain repl text)
  (set-repl-failed! repl #t)
  (repl-announce repl 'red text))

;;; Reading

(define (repl-prompt repl)
  (if (null? (repl-levels repl))
      "> "
      (string-append "sandbox " (number->string (repl-job-id (car (repl-levels repl)))) "> ")))

(define (repl-completions repl)
  (define (typeable? name)
    (let ((text (symbol->string name)))
      (and (<= (string-length text) 100) (not (%symbol-needs-bars? name)))))
  (list->vector
   (append (map (lambda (command) (string-append "," (repl-command-name command))) repl-commands)
           (filter typeable? (%top-level-names (repl-top-level repl))))))

;; The text of the present entry, the end of file, or #f after an interrupt or SECONDS.
(define (repl-await-entry seconds)
  (let* ((input (%standard-port 0))
         (text (%continue-entry input)))
    (or text
        (and (eq? (sync/timeout seconds input (thread-receive-evt)) input)
             (repl-await-entry seconds)))))

(define (repl-drop-mail)
  (when (sync/timeout 0 (thread-receive-evt))
    (thread-receive)
    (repl-drop-mail)))

;; Prompts once, and obeys the entry. Returns #f if the user has left.
(define (repl-converse repl)
  (repl-revive! repl)
  (repl-drop-mail)
  (%start-entry (repl-prompt repl)
                (guard (shortage ((out-of-memory-error? shortage) '#()))
                  (repl-completions repl)))
  (let ((text (repl-await-entry #f)))
    (cond ((string? text)
           (let ((port (open-input-string text)))
             (let next ()
               (case (repl-step repl port)
                 ((done) (next))
                 ((quit) #f)
                 (else #t)))))
          ((not text) (%cancel-entry) #t)
          (else (and (pair? (repl-levels repl)) (repl-leave repl '()))))))

(define (repl-read repl port)
  (%read-noted-source (repl-top-level repl) port "<stdin>"))

;; So that a form which reads PORT starts at the next line, as it does on a terminal.
(define (repl-skip-line port only-blank?)
  (unless (= (cdr (%port-place port)) 1)
    (%skip-line port only-blank?)))

;; Reads and obeys one form or command. Returns #f at the end of PORT, and otherwise done, quit, or
;; cut if the rest of an entry should be dropped.
(define (repl-step repl port)
  (let ((reading? #t))
    (guard (exception
            ((or (not reading?) (read-error? exception))
             (repl-complain repl (repl-error-text exception))
             (when (read-error? exception) (repl-skip-line port #f))
             'cut))
      (let ((form (repl-read repl port)))
        (set! reading? #f)
        (cond ((eof-object? form) #f)
              ((and (syntax-list? form 2 2) (eq? (car form) 'unquote) (symbol? (cadr form)))
               (repl-obey repl (symbol->string (cadr form)) port))
              (else (repl-skip-line port #t)
                    (repl-evaluate-form repl form)))))))

;;; Evaluating

(define (repl-custodian repl)
  (if (null? (repl-levels repl)) (repl-root repl) (repl-job-custodian (car (repl-levels repl)))))

(define (repl-top-level repl)
  (or (%custodian-top-level (repl-custodian repl)) (%make-top-level '())))

;; Calls TASK with the prompt's top level and a port for results, where the prompt is. Returns as
;; repl-step does.
(define (repl-evaluate repl task)
  (cond ((null? (repl-levels repl)) (repl-evaluate-trusted repl task))
        ((repl-revive! repl) 'cut)
        (else (repl-evaluate-guest repl (car (repl-levels repl)) task))))

;; The prompt has trace and untrace even in a dialect that lacks them.
(define (repl-supply-trace! top-level form)
  (let ((namespace (top-level-namespace top-level)))
    (when (and (or (core-form? form 'trace) (core-form? form 'untrace))
               (not (namespace-lookup namespace (car form))))
      (namespace-add-import! namespace (library-loaded top-level '(tally trace))))))

(define (repl-evaluate-form repl form)
  (let ((history (repl-history repl))
        (labelled? (repl-editor? repl)))
    (repl-evaluate repl
                   (lambda (top-level port)
                     (repl-supply-trace! top-level form)
                     (repl-print-results (%eval-in top-level form) top-level history labelled?
                                         port)))))

(define (repl-history repl)
  (let ((custodian (repl-custodian repl)))
    (hash-table-update!/default (repl-histories repl) custodian values (box (list 0)))
    (hash-table-ref (repl-histories repl) custodian)))

;; The REPL opens the file, so a guest needs no grant for it.
(define (repl-load repl words)
  (unless (and (= (length words) 1) (string? (car words))) (raise 'usage))
  (let* ((file (%freeze! (car words)))
         (source (%open-in-name-of 'load #f %open-source-file file))
         (ending (repl-evaluate repl
                                (lambda (top-level port) (%run-source top-level source file)))))
    (close-port source)
    ending))

;; Waits for EVENT. Returns #f, or else the outcome of an interrupt or a deadlock that came first.
(define (repl-await repl event)
  (sync (wrap-evt event (lambda (result) #f))
        (wrap-evt (%deadlock-evt) (lambda (event) (%make-outcome %outcome-deadlock #f)))
        (wrap-evt (thread-receive-evt)
                  (lambda (event)
                    (thread-receive)
                    (repl-note-interrupt repl)
                    (%make-outcome %outcome-interrupted #f)))))

;; The same for an EVENT that the evaluation THREAD is to bring about. After an interrupt THREAD gets
;; a break, and STOP ends it if that is not enough.
(define (repl-attend repl event thread stop)
  (let* ((over (choice-evt event thread))
         (cut (repl-await repl over)))
    (cond ((not cut))
          ((%outcome-is? cut %outcome-interrupted)
           (break-thread thread)
           (unless (sync/timeout repl-grace-seconds
                                 (wrap-evt over (lambda (result) #t))
                                 (wrap-evt (thread-receive-evt) (lambda (event) #f)))
             (stop thread))
           (repl-drop-mail))
          (else (stop thread)))
    cut))

;; The terminal has echoed ^C.
(define (repl-note-interrupt repl)
  (when (repl-editor? repl)
    (newline (repl-errors))))

;; What to say of an evaluation with that OUTCOME, or #f if it returned.
(define (repl-failure-text outcome)
  (let ((payload (%outcome-payload outcome)))
    (cond ((%outcome-is? outcome %outcome-returned) #f)
          ((%outcome-is? outcome %outcome-interrupted) "user break")
          ((not (%outcome-is? outcome %outcome-raised))
           (repl-chomp (string-append (%outcome-text outcome %subject-evaluation) "\n"
                                      (%outcome-backtrace outcome))))
          ((%description? payload) (repl-error-text payload))
          (else (if (out-of-memory-error? payload) "out of memory" "uncaught exception")))))

;; Nothing in these frames belongs to one task, so a continuation may come back into them. Any other
;; thread that comes back that way ends here.
(define (repl-work repl channel)
  (let* ((task (channel-get channel))
         (failure (call/cc
                   (lambda (escape)
                     (repl-call-describing (lambda () (task (%current-top-level) (repl-output)) #f)
                                           escape)))))
    (cond ((eq? (current-thread) (car (repl-worker repl)))
           (channel-put channel failure)
           (repl-work repl channel))
          (failure (raise failure)))))

(define (repl-explain-shortage repl)
  (let-values (((limit . others) (%custodian-figures (repl-root repl))))
    (repl-announce repl #f (string-append "The heap limit is " (repl-size limit)
                                          "; ,why shows what is still kept."))))

(define (repl-evaluate-trusted repl task)
  (unless (and (repl-worker repl) (thread-running? (car (repl-worker repl))))
    (let ((channel (if (repl-worker repl) (cdr (repl-worker repl)) (make-channel))))
      (when (repl-worker repl) (kill-thread (car (repl-worker repl))))
      (set-repl-worker! repl (cons (%start-program (repl-root repl)
                                                   (lambda () (repl-work repl channel))
                                                   (repl-parameters repl))
                                   channel))))
  (let* ((thread (car (repl-worker repl)))
         (channel (cdr (repl-worker repl)))
         (failure 'unanswered)
         (answer (wrap-evt channel (lambda (result) (set! failure result))))
         (cut (begin (sync (channel-put-evt channel task) thread)
                     (repl-attend repl answer thread kill-thread))))
    (cond ((%description? failure)
           (repl-complain repl (repl-error-text failure))
           (when (%description-out-of-memory? failure) (repl-explain-shortage repl)))
          (failure (repl-complain repl (repl-failure-text (or cut (%await-outcome thread))))))
    (if cut 'cut 'done)))

;; While an entry runs, the limit on memory is the entry's, so that it ends only that. The sandbox's
;; own is moved out of its way, and ends the sandbox if too much is still kept afterwards.
(define (repl-evaluate-guest repl job task)
  (let* ((s (repl-job-sandbox job))
         (top-level (repl-top-level repl))
         (output (%metered-port (repl-output) (sandbox-custodian s)))
         (limit (let-values (((limit . others) (%custodian-figures (sandbox-custodian s)))) limit)))
    (define (set-limit! bytes)
      (when (sandbox-alive? s) (sandbox-set-limit! s 'memory bytes)))
    (define (run)
      (when limit (custodian-limit-memory (current-custodian) limit))
      (task top-level output))
    (when limit (set-limit! (+ (* 2 limit) repl-memory-margin)))
    (let* ((evaluation (repl-start-evaluation s run))
           (cut (repl-attend repl never-evt evaluation %stop-evaluation!))
           (failure (repl-failure-text (repl-outcome evaluation cut))))
      (when (and failure (sandbox-alive? s)) (repl-complain repl failure))
      (when limit (set-limit! limit))
      (if (or (repl-revive! repl) cut) 'cut 'done))))

(define (repl-start-evaluation s thunk)
  (%start-in-sandbox (sandbox-custodian s) (lambda () (repl-call-describing thunk raise) (void))))

;; EVALUATION's outcome; or CUT, unless that is #f, if it was stopped for that.
(define (repl-outcome evaluation cut)
  (let ((outcome (%await-outcome evaluation)))
    (or (and (%outcome-is? outcome %outcome-shut-down) cut) outcome)))
