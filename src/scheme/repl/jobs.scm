;; The sandboxes that the REPL makes: child programs, and those that the prompt moves into.
;; - A custodian gets its ID when the REPL first shows it, and no ID is used twice.
;; - A program's sandbox ends with its main thread, and the end is told exactly once.

(define-record-type <repl-job>
  (make-repl-job id sandbox keys watcher ending)
  repl-job?
  (id repl-job-id)
  (sandbox repl-job-sandbox)
  (keys repl-job-keys)
  (watcher repl-job-watcher set-repl-job-watcher!) ; the thread that awaits one in the background
  (ending repl-job-ending set-repl-job-ending!))   ; #f, or a word for ,ps

;; How many jobs that have ended ,ps still shows.
(define repl-ended-jobs-kept 5)

(define (repl-id repl custodian)
  (or (hash-table-ref/default (repl-ids repl) custodian #f)
      (let ((id (repl-next-id repl)))
        (set-repl-next-id! repl (+ id 1))
        (hash-table-set! (repl-ids repl) custodian id)
        id)))

(define (repl-job-custodian job)
  (sandbox-custodian (repl-job-sandbox job)))

(define (repl-job-of repl custodian)
  (let ((found (filter (lambda (job) (eq? (repl-job-custodian job) custodian)) (repl-jobs repl))))
    (and (pair? found) (car found))))

(define (repl-sandbox-name custodian)
  (repl-plain (or (%sandbox-name custodian) "sandbox") 200))

(define (repl-job-label job)
  (format "[~a] ~a" (repl-job-id job) (repl-sandbox-name (repl-job-custodian job))))

;; The custodian that WORDS name, or DEFAULT, unless that is #f, if there are none.
(define (repl-named-custodian repl words default)
  (let* ((id (and (= (length words) 1) (string? (car words)) (string->number (car words))))
         (found (filter (lambda (entry) (eqv? (cdr entry) id))
                        (hash-table->alist (repl-ids repl)))))
    (cond ((and (null? words) default))
          ((not id) (raise 'usage))
          ((null? found) (repl-fail "no custodian has the ID " (number->string id) "; see ,ps"))
          (else (caar found)))))

;; A pair of the keys and values that the flags in WORDS give, and the words after them.
(define (repl-limits repl words)
  (repl-write (repl-output) "")
  (let ((parsed (%parse-limits (list->vector words))))
    (if parsed (cons (cdr parsed) (list-tail words (car parsed))) (raise 'usage))))

;; Only a person's typing is lent to a guest. A script's next lines are not the guest's to take.
(define (repl-open-job! repl command-line keys background?)
  (let* ((input (if (and (repl-editor? repl) (not background?))
                    (%standard-port 0)
                    (open-input-string "")))
         (s (%open-sandbox 'make-sandbox
                           command-line
                           (append (list 'name (car command-line))
                                   keys
                                   (list 'input-port input
                                         'output-port (repl-output)
                                         'error-port (repl-errors)))
                           #f))
         (job (make-repl-job (repl-id repl (sandbox-custodian s)) s keys #f #f))
         (ended (repl-first (filter repl-job-ending (repl-jobs repl)) repl-ended-jobs-kept)))
    (set-repl-jobs! repl (cons job (filter (lambda (job)
                                             (or (not (repl-job-ending job)) (memq job ended)))
                                           (repl-jobs repl))))
    job))

;; Ends JOB, which came to OUTCOME. Returns a pair of whether it went well, and how it went.
(define (repl-close-job! job outcome)
  (let ((s (repl-job-sandbox job))
        (payload (%outcome-payload outcome)))
    (define (end! well? word text)
      (set-repl-job-ending! job word)
      (sandbox-kill s)
      (cons well? text))
    (cond ((%outcome-is? outcome %outcome-exited)
           (end! (= payload 0) (format "exit ~a" payload) (format "exited with status ~a" payload)))
          ((%outcome-is? outcome %outcome-returned) (end! #t "done" "finished"))
          ((%outcome-is? outcome %outcome-limit)
           (end! #f (symbol->string payload) (repl-failure-text outcome)))
          ((not (sandbox-alive? s)) (end! #t "killed" "killed"))
          (else (end! #f "error" (string-append "failed: " (repl-failure-text outcome)))))))

;;; Programs

(define (repl-tell-end repl job result)
  (repl-announce repl
                 (if (car result) 'green 'red)
                 (string-append (repl-job-label job) ": " (cdr result))))

(define (repl-run repl words)
  (let* ((background? (memq '& words))
         (parsed (repl-limits repl (filter string? words)))
         (file (if (pair? (cdr parsed)) (%freeze! (cadr parsed)) (raise 'usage)))
         (port (%open-in-name-of 'run #f %open-source-file file))
         (job (guard (problem (#t (close-port port) (raise problem)))
                (repl-open-job! repl (cdr parsed) (car parsed) background?)))
         (evaluation (repl-start-evaluation (repl-job-sandbox job)
                                            (lambda () (%run-source (%current-top-level) port file)))))
    (define (conclude! cut)
      (let ((result (repl-close-job! job (repl-outcome evaluation cut))))
        (close-port port)
        (repl-tell-end repl job result)
        (car result)))
    (cond (background?
           (repl-announce repl #f (string-append (repl-job-label job) ": started"))
           (set-repl-job-watcher! job (thread (lambda () (conclude! #f))))
           'done)
          (else (let ((cut (repl-attend repl never-evt evaluation %stop-evaluation!)))
                  (unless (conclude! cut) (set-repl-failed! repl #t))
                  (if cut 'cut 'done))))))

(define (repl-watchers repl)
  (filter (lambda (watcher) (and watcher (not (thread-dead? watcher))))
          (map repl-job-watcher (repl-jobs repl))))

(define (repl-wait repl words)
  (let* ((custodian (and (pair? words) (repl-named-custodian repl words #f)))
         (job (and custodian (repl-job-of repl custodian))))
    (when (and custodian (not (and job (repl-job-watcher job))))
      (repl-fail (car words) " is not a program in the background"))
    (let next ((watchers (if job (list (repl-job-watcher job)) (repl-watchers repl))))
      (let ((cut (and (pair? watchers) (repl-await repl (car watchers)))))
        (cond ((null? watchers) 'done)
              ((not cut) (next (cdr watchers)))
              ((%outcome-is? cut %outcome-interrupted) 'cut)
              (else (repl-fail (repl-failure-text cut))))))))

(define (repl-kill repl words)
  (let* ((custodian (repl-named-custodian repl words #f))
         (job (repl-job-of repl custodian)))
    (cond ((eq? custodian (repl-root repl)) (repl-fail "0 is the REPL itself; (exit) ends it"))
          ((custodian-shut-down? custodian) (repl-fail (car words) " has already ended")))
    (custodian-shutdown-all custodian)
    (cond ((not job) (repl-announce repl #f (string-append "[" (car words) "] killed")))
          ((repl-job-watcher job) => thread-wait))
    (if (repl-revive! repl) 'cut 'done)))

(define (repl-stop-all repl)
  (for-each kill-thread (repl-watchers repl))
  (for-each (lambda (job) (sandbox-kill (repl-job-sandbox job))) (repl-jobs repl))
  (when (repl-worker repl) (kill-thread (car (repl-worker repl)))))

;;; The prompt's sandboxes

(define (repl-push-level! repl keys)
  (set-repl-levels! repl (cons (repl-open-job! repl '("sandbox") keys #f) (repl-levels repl))))

(define (repl-enter repl words)
  (let ((parsed (repl-limits repl (if (memq '& words) (raise 'usage) words))))
    (unless (null? (cdr parsed)) (raise 'usage))
    (repl-push-level! repl (car parsed))
    'done))

(define (repl-leave repl words)
  (cond ((pair? words) (raise 'usage))
        ((null? (repl-levels repl)) (repl-fail "the prompt is not in a sandbox; (exit) ends it")))
  (repl-close-job! (car (repl-levels repl)) (%returned #f))
  (set-repl-levels! repl (cdr (repl-levels repl)))
  'done)

;; If the prompt's sandbox has ended, says so and returns true. A fresh one takes its place, unless
;; it was ended on purpose and someone is there to see the prompt change.
(define (repl-revive! repl)
  (and (pair? (repl-levels repl))
       (custodian-shut-down? (repl-custodian repl))
       (let* ((job (car (repl-levels repl)))
              (outcome (%shutdown-outcome (repl-job-custodian job)))
              (result (repl-close-job! job outcome)))
         (unless (car result) (set-repl-failed! repl #t))
         (repl-tell-end repl job result)
         (cond ((or (%outcome-is? outcome %outcome-limit) (not (repl-editor? repl)))
                (let ((outer (cdr (repl-levels repl))))
                  (repl-push-level! repl (repl-job-keys job))
                  (set-repl-levels! repl (cons (car (repl-levels repl)) outer)))
                (repl-announce repl #f "A fresh sandbox takes its place; ,leave goes back."))
               (else (set-repl-levels! repl (cdr (repl-levels repl)))
                     (repl-revive! repl)))
         #t)))
