;; Batches, which src/api/batch.c drives: each file runs alone, and then afresh for each test.
;; - A job is a thread of the root's, which takes one file through those trials in turn.
;; - A trial has one sandbox, and all of its limits are that sandbox's own.
;; - With several jobs, each trial runs in an isolate of its own, as a batch of one.
;; - With an assignment, grade/ chooses a job's trials, and an isolate serves one job after another.
;; - A guest's closures reach nothing of the batch's, so it pays for none of it.

;; A source is a pair of a name and a bytevector.
(define-record-type %batch
  (%make-batch keys keep-going? pool-bytes cores pool input prelude tests course jobs)
  %batch?
  (keys %batch-keys)
  (keep-going? %batch-keep-going?)
  (pool-bytes %batch-pool-bytes) ; or #f
  (cores %batch-cores) ; a semaphore of the isolates that may run, or #f to use none
  (pool %batch-pool %set-batch-pool!)
  (input %batch-input %set-batch-input!)
  (prelude %batch-prelude %set-batch-prelude!)
  (tests %batch-tests %set-batch-tests!)
  (course %batch-course %set-batch-course!) ; #f without an assignment
  (jobs %batch-jobs %set-batch-jobs!)) ; those not yet reported, earliest first

(define-record-type %job
  (%make-job thread trial custodian results)
  %job?
  (thread %job-thread %set-job-thread!)
  (trial %job-trial %set-job-trial!)
  (custodian %job-custodian %set-job-custodian!) ; of its isolate, or #f
  (results %job-results %set-job-results!)) ; latest first

(define-record-type %trial
  (%make-trial sandbox output measured? lent)
  %trial?
  (sandbox %trial-sandbox %set-trial-sandbox!)
  (output %trial-output) ; a capture
  (measured? %trial-measured?) ; whether its peak is wanted, which costs a collection
  (lent %trial-lent %set-trial-lent!)) ; the ports that the guest holds weakly

;; C reads these fields: see src/runtime/protocol.h. If there was no sandbox, all but the first and
;; the last are #f. Output and errors are bytevectors.
(define-record-type %batch-result
  (%make-marked-result outcome usage nanoseconds output errors mark)
  %batch-result?
  (outcome %result-outcome)
  (usage %result-usage)
  (nanoseconds %result-nanoseconds)
  (output %result-output)
  (errors %result-errors)
  (mark %result-mark)) ; #f without an assignment

(define (%make-batch-result outcome usage nanoseconds output errors)
  (%make-marked-result outcome usage nanoseconds output errors #f))

(define (%result-with-error result description)
  (%make-batch-result (%raised description) (%result-usage result) (%result-nanoseconds result)
                      (%result-output result) (%result-errors result)))

;; The description of the error that RESULT came to, or #f.
(define (%result-description result)
  (let* ((outcome (%result-outcome result))
         (payload (%outcome-payload outcome)))
    (cond ((%description? payload) payload)
          ((%outcome-is? outcome %outcome-deadlock)
           (%plain-description (%outcome-text outcome %subject-program) #f))
          (else #f))))

(define (%plain-description message out-of-memory?)
  (%make-description message #f 0 0 "" out-of-memory? #f))

;; The parent of BATCH's sandboxes. A pool too small for their very records is evicted itself.
(define (%batch-parent! batch)
  (cond ((not (%batch-pool-bytes batch)) (current-custodian))
        ((and (%batch-pool batch) (not (custodian-shut-down? (%batch-pool batch))))
         (%batch-pool batch))
        (else (let ((pool (make-custodian)))
                (custodian-pool-memory pool (%batch-pool-bytes batch))
                (%set-batch-pool! batch pool)
                pool))))

;;; Trials

(define (%trial-lend! trial bytes)
  (let ((port (%memory-stream bytes)))
    (%set-trial-lent! trial (cons port (%trial-lent trial)))
    (%weakly-borrowed-port port)))

(define (%trial-open! trial batch name output errors folder)
  (let ((ports (list 'input-port (%trial-lend! trial (%batch-input batch))
                     'output-port output
                     'error-port errors)))
    (%set-trial-sandbox!
     trial
     (%open-sandbox-in (if folder (%current-directory folder) (%own-directory))
                       #f (list name) (append (list 'name name) (%batch-keys batch) ports) #t))))

;; Calls THUNK as an evaluation, until that ends or the event DONE is ready. Returns the outcome of
;; an exception, a deadlock, an exit or a limit; otherwise #f.
(define (%trial-evaluate trial thunk done)
  (let ((custodian (sandbox-custodian (%trial-sandbox trial)))
        (deadlock (%deadlock-evt)))
    (define (stopped outcome)
      (and outcome
           (or (%outcome-is? outcome %outcome-exited) (%outcome-is? outcome %outcome-limit))
           outcome))
    (when (%trial-measured? trial) (%measure-at-end! custodian))
    (let* ((evaluation (%start-in-sandbox custodian thunk))
           (stuck? (eq? (sync evaluation done deadlock) deadlock)))
      (if stuck? (custodian-shutdown-all custodian) (kill-thread evaluation))
      (let ((outcome (%await-outcome evaluation)))
        (cond ((%outcome-is? outcome %outcome-raised) outcome)
              (stuck? (%make-outcome %outcome-deadlock #f))
              (else (or (stopped outcome) (stopped (%shutdown-outcome custodian)))))))))

(define %most-skipped-errors 5)

;; A thunk for the guest that loads the prelude and FILE. SKIPPED, a box of a list, gets the first
;; errors that are skipped, latest first. NAMES is #f, or a table for %note-prelude!.
(define (%trial-loader trial batch file skipped names)
  (let* ((prelude (%batch-prelude batch))
         (prelude-name (and prelude (car prelude)))
         (prelude-port (and prelude (%trial-lend! trial (cdr prelude))))
         (name (car file))
         (port (%trial-lend! trial (cdr file)))
         (keep-going? (%batch-keep-going? batch)))
    (define (note! description)
      (when (< (length (unbox skipped)) %most-skipped-errors)
        (set-box! skipped (cons description (unbox skipped)))))
    (lambda ()
      (%call-describing-exceptions
       (lambda ()
         (when prelude-port (%run-source (%current-top-level) prelude-port prelude-name))
         (when names (%note-prelude! names (%current-top-level)))
         (if keep-going?
             (%run-source-past-errors (%current-top-level) port name note!)
             (%run-source (%current-top-level) port name))
         (void))))))

;; The guest's thread ends the sandbox itself, so that no other takes a step after it. An `exit`
;; does not hide an error that was skipped.
(define (%trial-run-alone trial batch file)
  (let* ((skipped (box '()))
         (load! (%trial-loader trial batch file skipped #f))
         (outcome (%trial-evaluate trial
                                   (lambda () (load!) (custodian-shutdown-all (%enclosing-sandbox)))
                                   never-evt)))
    (cond ((and outcome (not (%outcome-is? outcome %outcome-exited))) outcome)
          ((pair? (unbox skipped)) (%raised (car (reverse (unbox skipped)))))
          (else (or outcome (%returned #f))))))

(define (%trial-load-for-test trial load!)
  (let ((exited (make-semaphore)))
    (define (end-loading status)
      (semaphore-post exited)
      (sync never-evt))
    (%trial-evaluate trial
                     (lambda ()
                       (%set-parameters! (%bind-parameter (%parameters) %on-exit end-loading))
                       (load!))
                     exited)))

;; RUN is a thunk for the guest, which leaves its result in the box VERDICT as %call-as-test does.
(define (%trial-judge trial verdict run)
  (define (unfinished why)
    (%raised (%plain-description (string-append "the test did not reach its end: " why) #f)))
  (let ((outcome (%trial-evaluate trial run never-evt)))
    (cond ((and outcome (%outcome-is? outcome %outcome-limit)) outcome)
          ((eq? (unbox verdict) #t) (%returned #f))
          ((unbox verdict) => %raised)
          ((not outcome) (unfinished "its thread was stopped, or went elsewhere"))
          ((%outcome-is? outcome %outcome-exited)
           (unfinished (format "exit was called with status ~a" (%outcome-payload outcome))))
          (else outcome))))

(define (%trial-run-test trial batch file test reading)
  (let ((prelude (make-hash-table eq?))
        (verdict (box #f))
        (submitted (car file))
        (name (car test)))
    (or (%trial-load-for-test trial (%trial-loader trial batch file (box '()) prelude))
        (let ((port (%trial-lend! trial (cdr test))))
          (%trial-judge trial
                        verdict
                        (lambda () (%run-test port name submitted prelude reading verdict)))))))

;; RUN takes the trial, whose sandbox is called NAME, and returns its outcome. The guest's relative
;; paths start in FOLDER, unless that is #f.
(define (%job-run-trial! job batch name run folder)
  (let* ((output (%make-capture #t))
         (errors (%make-capture #t))
         (trial (%make-trial #f output (not (%batch-course batch)) '()))
         (start (current-jiffy)))
    (%set-job-trial! job trial)
    (let* ((parent (%batch-parent! batch))
           (outcome (guard (exception ((%shutdown-outcome parent)))
                      (parameterize ((current-custodian parent))
                        (%trial-open! trial batch name output errors folder))
                      (run trial)))
           (custodian (and (%trial-sandbox trial) (sandbox-custodian (%trial-sandbox trial)))))
      (%job-end-trial! job)
      (%make-batch-result (cond ((and (or (%outcome-is? outcome %outcome-returned)
                                          (%outcome-is? outcome %outcome-exited))
                                      (%lost-write custodian))
                                 => (lambda (message) (%raised (%plain-description message #f))))
                                (else outcome))
                          (and custodian (%usage-totals custodian))
                          (* (- (current-jiffy) start) (quotient 1000000000 (jiffies-per-second)))
                          (%captured-bytes output)
                          (%captured-bytes errors)))))

;;; Trials in isolates

;; Records cannot be sent, so this is the description's fields or #f, and then the result's.
(define (%result->message result)
  (let* ((outcome (%result-outcome result))
         (payload (%outcome-payload outcome)))
    (list (and (%description? payload)
               (list (%description-message payload) (%description-file payload)
                     (%description-line payload) (%description-column payload)
                     (%description-backtrace payload) (%description-out-of-memory? payload) #f))
          (cond ((%description? payload) #f)
                ((%outcome-is? outcome %outcome-raised) (%raised (%sendable-exception payload)))
                (else outcome))
          (%result-usage result)
          (%result-nanoseconds result)
          (%result-output result)
          (%result-errors result)
          (and (%result-mark result) (%mark->message (%result-mark result))))))

(define (%message->result description outcome usage nanoseconds output errors mark)
  (%make-marked-result (or outcome (%raised (apply %make-description description)))
                       usage nanoseconds output errors (and mark (apply %make-mark mark))))

;; SOURCE, which may be #f, as it was before it was sent.
(define (%received-source source)
  (and source (cons (%freeze! (car source)) (cdr source))))

;; What the root thread of a batch's isolate does. SETUP is as for %isolate-main.
(define (%batch-worker setup)
  (define (attempt keys keep-going? pool-bytes input prelude assignment file test)
    (let ((batch (%make-batch keys keep-going? pool-bytes #f #f input (%received-source prelude) '()
                              #f '())))
      (if assignment
          (%serve-course (car setup) batch (%received-source assignment) file)
          (map %result->message
               (%job-attempt! (%make-job #f #f #f '())
                              batch
                              (%received-source file)
                              (%received-source test))))))
  (%isolate-enter (cdr setup)
                  (lambda (task access random-state)
                    (%isolate-leave! (%returned (apply attempt task))))))

;; The isolate's custodian stands for the sandbox in BATCH's pool. ASSIGNMENT is #f or a source.
(define (%job-start-worker! job batch assignment file test)
  (%set-job-custodian! job (make-custodian (%batch-parent! batch)))
  (parameterize ((current-custodian (%job-custodian job)))
    (%isolate-start (list (%batch-keys batch) (%batch-keep-going? batch) (%batch-pool-bytes batch)
                          (%batch-input batch) (%batch-prelude batch) assignment file test)
                    #t)))

(define (%messages->results messages)
  (map (lambda (message) (apply %message->result message)) messages))

;; Returns #f if the system has no isolate to give.
(define (%job-attempt-apart! job batch file test)
  (let* ((isolate (guard (exception (#t #f)) (%job-start-worker! job batch #f file test)))
         (results (and isolate
                       (not (%outcome-is? (%isolate-outcome isolate) %outcome-refused))
                       (%messages->results (%isolate-values 'batch isolate)))))
    (%job-end-trial! job)
    results))

;;; Jobs

(define (%job-end-trial! job)
  (let ((s (and (%job-trial job) (%trial-sandbox (%job-trial job)))))
    (when s
      (when (%trial-measured? (%job-trial job)) (%measure-at-end! (sandbox-custodian s)))
      (sandbox-kill s))
    (when (%job-custodian job) (custodian-shutdown-all (%job-custodian job)))
    (%set-job-custodian! job #f)
    (%set-job-trial! job #f)))

(define (%failed-result exception)
  (%make-batch-result (%raised (%describe-exception exception '())) #f #f #f #f))

(define (%too-large)
  (%plain-description "the file is larger than the memory limit" #t))

;; A list of results: that of TEST, or of FILE alone if that is #f, or all of an assignment's.
(define (%job-attempt! job batch file test)
  (define (try run)
    (%job-run-trial! job batch (car file) run #f))
  (define (try-reading reading)
    (try (lambda (trial) (%trial-run-test trial batch file test reading))))
  (guard (exception (#t (%job-end-trial! job)
                        (if (%batch-course batch)
                            (%grade-failure (%course-assignment (%batch-course batch)) exception)
                            (list (%failed-result exception)))))
    (unless (cdr file) (raise (%too-large)))
    (cond ((%batch-course batch) (%job-grade! job batch file))
          ((and (%batch-cores batch) (%job-attempt-apart! job batch file test)))
          (test (list (%result-of-readings try-reading)))
          (else (list (try (lambda (trial) (%trial-run-alone trial batch file))))))))

(define (%job-run! job batch file)
  (define (run-trials!)
    (for-each (lambda (test)
                (let ((results (%job-attempt! job batch file test)))
                  (%set-job-results! job (append (reverse results) (%job-results job)))))
              (cons #f (%batch-tests batch))))
  (if (%batch-cores batch) (call-with-semaphore (%batch-cores batch) run-trials!) (run-trials!)))

;;; For C to call

;; Making a sandbox now shows whether KEYS are right. ISOLATES is how many to use, or #f.
(define (%batch-open keys keep-going? pool-bytes isolates)
  (sandbox-kill (%open-sandbox #f '() keys #f))
  (%make-batch keys keep-going? pool-bytes (and isolates (make-semaphore isolates))
               #f (bytevector) #f '() #f '()))

;; The rest of PORT's bytes, or #f if there are more than MOST, which may be #f.
(define (%read-all-bytes port most)
  (let next ((pieces '()) (count 0))
    (let ((piece (read-bytevector 65536 port)))
      (cond ((eof-object? piece) (apply bytevector-append (reverse pieces)))
            ((and most (> (+ count (bytevector-length piece)) most)) #f)
            (else (next (cons piece pieces) (+ count (bytevector-length piece))))))))

(define (%batch-start-job! batch file)
  (let* ((job (%make-job #f #f #f '()))
         (jobs (append (%batch-jobs batch) (list job))))
    (%set-job-thread! job (thread (lambda () (%job-run! job batch file))))
    (%set-batch-jobs! batch jobs)))

;; The most bytes that a file may have, or #f.
(define (%batch-file-limit batch)
  (%option-flag (%batch-keys batch) 'memory))

;; With an assignment, a file's PORT may be #f. Adding an assignment returns its count of tests.
(define (%batch-add! batch part port name)
  (define (read-source most)
    (cons (%freeze! name) (if port (%read-all-bytes port most) 'unread)))
  (define (read-common-source)
    (let ((source (read-source #f)))
      (if (%batch-cores batch) (cons (car source) (share (cdr source))) source)))
  (cond ((eq? part %part-file) (%batch-start-job! batch (read-source (%batch-file-limit batch))))
        ((eq? part %part-assignment) (%batch-assign! batch (read-common-source)))
        ((eq? part %part-input) (%set-batch-input! batch (cdr (read-common-source))))
        ((eq? part %part-prelude) (%set-batch-prelude! batch (read-common-source)))
        (else (%set-batch-tests! batch (append (%batch-tests batch) (list (read-common-source)))))))

;; The earliest job's results, in order. There are too few if it ran out of memory itself.
(define (%batch-next batch)
  (let ((job (car (%batch-jobs batch))))
    (thread-wait (%job-thread job))
    (%job-end-trial! job)
    (%set-batch-jobs! batch (cdr (%batch-jobs batch)))
    (reverse (%job-results job))))

(define (%batch-close batch)
  (for-each (lambda (job)
              (kill-thread (%job-thread job))
              (%job-end-trial! job))
            (%batch-jobs batch))
  (when (%batch-course batch) (%course-close! (%batch-course batch))))
