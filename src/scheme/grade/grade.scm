;; Grading: the trials that a batch's job makes of one submission, when there is an assignment.
;; - It is loaded afresh for each test, unless it is inert, and as its own system would. Only if
;;   that raises an error is it loaded again, form by form and past its errors, so that they cost
;;   only what depends on them.
;; - Hidden tests run last, so that not even the clock can tell a later test about them.

(define (%assignment-sheet assignment helpers entrusted)
  (%make-sheet (%assignment-file assignment) (%assignment-dialect assignment)
               (%absolute-directories) (%assignment-provides assignment) helpers entrusted))

;; A submission's trials so far.
(define-record-type %grading
  (%make-grading job batch assignment handin watch input alone inert mutates? mutators keys)
  %grading?
  (job %grading-job)
  (batch %grading-batch)
  (assignment %grading-assignment)
  (handin %grading-handin)
  (watch %grading-watch)
  (input %grading-input) ; the first that a student may see, if there is any
  (alone %grading-alone %set-grading-alone!) ; the result of loading it with that, once it is known
  (inert %grading-inert %set-grading-inert!) ; or #f
  (mutates? %grading-mutates? %set-grading-mutates!) ; whether it can change data
  (mutators %grading-mutators %set-grading-mutators!) ; as for %findings, of all tests so far
  (keys %grading-keys %set-grading-keys!))   ; of its sandboxes, besides the batch's

;; BUILTINS, with the assignment's forbidden names watched, and their uses noted in USES. The box
;; INERT? is cleared by a form that is not.
(define (%grading-builtins grading builtins uses inert?)
  (let ((forbids (%assignment-forbids (%grading-assignment grading)))
        (watch (%grading-watch grading)))
    (define (note-state! core)
      (set-box! inert? (and (unbox inert?) (%core-inert? core)))
      (%set-grading-mutates! grading (or (%grading-mutates? grading) (%core-mutates? core)))
      core)
    (define (note-uses! core)
      (let ((core (%core-excused watch core)))
        (%uses-note! uses core)
        (note-state! core)))
    (unless (or (null? forbids) (%watch-builtins watch))
      (%set-watch-builtins! watch (%builtins-watched watch builtins forbids)))
    (if (null? forbids)
        (%builtins-rewriting builtins note-state!)
        (%builtins-rewriting (%watch-builtins watch) note-uses!))))

;; Gives TRIAL's sandbox a top level for the submission, and returns that.
(define (%grading-furnish! grading trial uses inert?)
  (let* ((custodian (sandbox-custodian (%trial-sandbox trial)))
         (usual (top-level-builtins (%custodian-top-level custodian)))
         (builtins (%grading-builtins grading usual uses inert?))
         (folder (%handin-folder (%grading-handin grading)))
         (directories (append (%absolute-directories) (if folder (list folder) '())))
         (dialect (%assignment-dialect (%grading-assignment grading)))
         (inert (%grading-inert grading))
         (top-level (if inert
                        (%inert-top-level inert directories builtins)
                        (top-level-with directories builtins))))
    ((if inert set-top-level-lang! top-level-choose-lang!) top-level dialect)
    (%set-custodian-top-level! custodian top-level)
    top-level))

;; A submission that has slept through its time gets a tenth of that from then on.
(define (%grading-note-sleep! grading trial outcome)
  (let ((seconds (%option-flag (%batch-keys (%grading-batch grading)) 'time)))
    (when (and seconds
               (%outcome-is? outcome %outcome-limit)
               (eq? (%outcome-payload outcome) 'time-limit)
               (< (* 20 (custodian-cpu-time (sandbox-custodian (%trial-sandbox trial)))) seconds))
      (%set-grading-keys! grading (list 'time (/ seconds 10))))))

;; The result of a trial with INPUT. RUN takes the trial, its uses, and a thunk that loads the
;; submission as %trial-load-for-test does. If SKIPPED is a box, that goes past errors and leaves
;; the first few there. MORE-KEYS are of its sandbox.
(define (%grading-try grading input skipped run . more-keys)
  (unless (and (%grading-inert grading) (%inert-intact? (%grading-inert grading)))
    (%set-grading-inert! grading #f))
  (let* ((folder (%handin-folder (%grading-handin grading)))
         (source (%handin-source (%grading-handin grading)))
         (keys (append (%batch-keys (%grading-batch grading))
                       (list 'allow-read folder)
                       (%grading-keys grading)
                       more-keys))
         (batch (%make-batch keys (and skipped #t) #f #f #f input #f '()
                             (%batch-course (%grading-batch grading)) '()))
         (watch (%grading-watch grading))
         (inert (%grading-inert grading))
         (uses (if inert (%uses-copy (%inert-uses inert)) (%new-uses watch)))
         (inert? (box (not (or inert skipped)))))
    (define (run-furnished trial)
      (define top-level (%grading-furnish! grading trial uses inert?))
      (define (load!)
        (let ((outcome (%trial-load-for-test trial (%trial-loader trial batch source skipped #f))))
          (when (%top-level-mutates? top-level) (%set-grading-mutates! grading #t))
          (when (and (not outcome) (unbox inert?))
            (%set-grading-inert! grading (%keep-inert top-level uses)))
          outcome))
      (let ((outcome (run trial uses (if inert (lambda () #f) load!))))
        (%grading-note-sleep! grading trial outcome)
        outcome))
    (%watch-reset! watch)
    (when inert (%set-watch-expanded! watch (%inert-offences inert)))
    (%job-run-trial! (%grading-job grading) batch (car source) run-furnished folder)))

(define (%result-raised? result)
  (%outcome-is? (%result-outcome result) %outcome-raised))

;;; Loading it alone, for the student to learn what went wrong there

;; Raises a description if the submission's text cannot be read, since no form of it is then sure.
(define (%grading-check-text grading)
  (define (run trial uses load!)
    (let* ((source (%handin-source (%grading-handin grading)))
           (name (car source))
           (port (%trial-lend! trial (cdr source))))
      (define (read!)
        (source-forms (top-level-read-program (%current-top-level) port name))
        (void))
      (or (%trial-evaluate trial (lambda () (%call-describing-exceptions read!)) never-evt)
          (%returned #f))))
  (let ((result (%grading-try grading (bytevector) #f run)))
    (when (%result-raised? result) (raise (%outcome-payload (%result-outcome result))))))

(define (%descriptions-together descriptions)
  (let ((first (car descriptions)))
    (%make-description (%description-message first) (%description-file first)
                       (%description-line first) (%description-column first)
                       (apply string-append
                              (%description-backtrace first)
                              (map %description-text (cdr descriptions)))
                       #f #f)))

(define (%grading-load grading skipped)
  (%grading-try grading (%grading-input grading) skipped
                (lambda (trial uses load!) (or (load!) (%returned #f)))))

;; FAILED, with all the errors that are met by going on.
(define (%grading-load-past grading failed)
  (unless (%batch-keep-going? (%grading-batch grading)) (%grading-check-text grading))
  (let* ((skipped (box '()))
         (result (%grading-load grading skipped)))
    (cond ((not (%result-passed? result)) result)
          ((null? (unbox skipped)) failed)
          (else (%result-with-error result (%descriptions-together (reverse (unbox skipped))))))))

(define (%grading-alone! grading)
  (unless (%grading-alone grading)
    (let ((result (%grading-load grading #f)))
      (%set-grading-alone! grading
                           (if (%result-raised? result)
                               (%grading-load-past grading result)
                               result))))
  (%grading-alone grading))

;;; Tests

;; RESULT, unless its output is wrong. That may leave out the first OPTIONAL bytes.
(define (%judge-output result expected optional)
  (let* ((whole (%result-output result))
         (rest (bytevector-copy whole optional)))
    (if (or (equal? expected whole) (equal? expected rest))
        result
        (%result-with-error result
                            (%output-difference expected
                                                (if (equal? rest (bytevector)) whole rest))))))

;; How a test went.
(define-record-type %ruling
  (%make-ruling result note)
  %ruling?
  (result %ruling-result)
  (note %ruling-note)) ; #f, or a description of why the teacher should look at this mark

;; Stands for the ruling on a test that NAME passed by changing its data, until it is known whether
;; another test asks NAME to do that.
(define-record-type %doubt
  (%make-doubt name if-asked otherwise)
  %doubt?
  (name %doubt-name)
  (if-asked %doubt-if-asked)
  (otherwise %doubt-otherwise))

;; Returns a ruling or a doubt.
(define (%grading-run-exercise grading exercise)
  (let* ((assignment (%grading-assignment grading))
         (form (%exercise-form exercise))
         (body (%exercise-body exercise))
         (input (%exercise-input exercise))
         (output (%exercise-output exercise))
         (program? (null? body))
         (sheet (%assignment-sheet assignment
                                   (%exercise-helpers exercise assignment)
                                   (%exercise-entrusted exercise)))
         (found (%new-findings #f))
         (loaded #f)) ; the count of bytes that were printed by then
    (define (runner findings)
      (lambda (trial uses load!)
        (or (load!)
            (let ((verdict (box #f)))
              (set! loaded
                    (if output (bytevector-length (%captured-bytes (%trial-output trial))) 0))
              (%trial-judge trial
                            verdict
                            (lambda ()
                              (%run-exercise sheet form body uses findings verdict)))))))
    (define (replayed ruling past-errors?)
      (let* ((findings (%new-findings #t))
             (again (apply %grading-try grading input (and past-errors? (box '())) (runner findings)
                           (%replay-keys (%batch-keys (%grading-batch grading)))))
             (site (and (not (%result-passed? again)) (%findings-culprit findings)))
             (result (%ruling-result ruling)))
        (define (convicted)
          (%replay-description site "its answer is wrong for the original" (%result-reason again)))
        (define (suspected)
          (%replay-description site "the test fails without that change" ""))
        (%set-grading-mutators! grading
                                (append (%findings-mutators findings) (%grading-mutators grading)))
        (if site
            (%make-doubt (%call-site-name site)
                         ruling
                         (if (%findings-convict? findings (%sheet-forms sheet body))
                             (%make-ruling (%result-with-error result (convicted)) (suspected))
                             (%make-ruling result (suspected))))
            ruling)))
    (define (judged result past-errors?)
      (let* ((result (if (and output (%result-passed? result))
                         (%judge-output result output (if program? 0 loaded))
                         result))
             (exposed (and (%result-passed? result) (%findings-exposed found)))
             (ruling (%make-ruling result (%findings-evasion found))))
        (if (and exposed (or (%grading-mutates? grading) (eq? exposed 'macro)))
            (replayed ruling past-errors?)
            ruling)))
    (let ((result (%grading-try grading input #f (runner found))))
      (when (and loaded (not (%grading-alone grading)) (equal? input (%grading-input grading)))
        (%set-grading-alone! grading (%make-batch-result (%returned #f) #f #f #f #f)))
      (%grading-alone! grading)
      (if (and (not loaded)
               (%result-raised? result)
               (or (not program?) (%batch-keep-going? (%grading-batch grading))))
          (judged (%grading-try grading input (box '()) (runner found)) #t)
          (judged result #f)))))

;; A limit that stops the submission as it is loaded need be met only once.
(define (%grading-ruling grading exercise)
  (let ((alone (%grading-alone grading)))
    (if (and alone
             (%outcome-is? (%result-outcome alone) %outcome-limit)
             (equal? (%exercise-input exercise) (%grading-input grading)))
        (%make-ruling alone #f)
        (%grading-run-exercise grading exercise))))

;; An association list from each of EXERCISES to its ruling.
(define (%grading-rulings grading exercises)
  (define (settled x)
    (cond ((%ruling? x) x)
          ((memq (%doubt-name x) (%grading-mutators grading)) (%doubt-if-asked x))
          (else (%doubt-otherwise x))))
  (let ((all (map (lambda (exercise) (%grading-ruling grading exercise)) exercises)))
    (map cons exercises (map settled all))))

;; The marked results for FILE. No other submission may have WATCH meanwhile.
(define (%grade job batch assignment watch file)
  (let* ((exercises (%assignment-exercises assignment))
         (shown (filter (lambda (exercise) (not (%exercise-hidden? exercise))) exercises))
         (input (%find (lambda (bytes) (> (bytevector-length bytes) 0))
                       (map %exercise-input shown)))
         (grading (%make-grading job batch assignment
                                 (%find-handin file assignment (%batch-file-limit batch))
                                 watch (or input (bytevector)) #f #f #f '() '())))
    (when (null? shown) (%grading-alone! grading))
    (let* ((visible (%grading-rulings grading shown))
           (runs (append visible (%grading-rulings grading (filter %exercise-hidden? exercises))))
           (rulings (map (lambda (exercise) (cdr (assq exercise runs))) exercises)))
      (%mark-submission assignment
                        (%grading-alone grading)
                        (map %ruling-result rulings)
                        (map %ruling-note rulings)))))

(define (%not-run reason)
  (%failed-result
   (%plain-description (string-append "not run: " (%text-before reason #\newline)) #f)))

;; The results of a submission that could not be graded, for EXCEPTION.
(define (%grade-failure assignment exception)
  (let* ((alone (%failed-result exception))
         (count (length (%assignment-exercises assignment))))
    (%mark-submission assignment
                      alone
                      (make-list count (%not-run (%result-reason alone)))
                      (make-list count #f))))
