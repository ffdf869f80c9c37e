;; Grading: the trials that a batch's job makes of one submission, when there is an assignment.
;; - It is loaded alone, for the student to learn what went wrong there, and then afresh for each test.
;; - Hidden tests run last, so that not even the clock can tell a later test about them.
;; - It is loaded as its own system would. Only if that raises an error is it loaded again, form by
;;   form and past its errors, so that they cost only the tests that depend on them.

(define (%batch-read-assignment batch)
  (let ((lang (%option-flag (%batch-keys batch) 'lang)))
    (%read-assignment (%batch-assignment batch) (if lang (dialect-named #f lang) plain-dialect))))

;; The -I folders, by paths that hold in a submission's folder too.
(define (%absolute-directories)
  (map (lambda (path)
         (let ((path (%current-directory path))) (substring path 0 (- (string-length path) 1))))
       (top-level-directories (top-level-in-use))))

(define (%assignment-sheet assignment helpers)
  (%make-sheet (%assignment-file assignment) (%assignment-dialect assignment)
               (%absolute-directories) (%assignment-provides assignment) helpers))

;;; One submission

(define-record-type %grading
  (%make-grading job batch assignment handin watch)
  %grading?
  (job %grading-job)
  (batch %grading-batch)
  (assignment %grading-assignment)
  (handin %grading-handin)
  (watch %grading-watch))

;; Gives TRIAL's sandbox a top level for the submission, which notes what it uses in USES.
(define (%grading-furnish! grading trial uses)
  (let* ((custodian (sandbox-custodian (%trial-sandbox trial)))
         (builtins (top-level-builtins (%custodian-top-level custodian)))
         (forbids (%assignment-forbids (%grading-assignment grading)))
         (folder (%handin-folder (%grading-handin grading)))
         (watch (%grading-watch grading)))
    (unless (or (null? forbids) (%watch-builtins watch))
      (%set-watch-builtins! watch (%builtins-watched watch builtins forbids)))
    (let ((top-level (top-level-with (append (%absolute-directories) (if folder (list folder) '()))
                                     (if (null? forbids)
                                         builtins
                                         (%builtins-with (%watch-builtins watch) values '()
                                                         (lambda (core) (%uses-note! uses core) core))))))
      (top-level-choose-lang! top-level (%assignment-dialect (%grading-assignment grading)))
      (%set-custodian-top-level! custodian top-level))))

;; The result of a trial with INPUT. RUN takes the trial, its uses, and a thunk that has the guest load
;; the submission. If SKIPPED is a box, that goes past errors and leaves the first few there.
(define (%grading-try grading input skipped run)
  (let* ((folder (%handin-folder (%grading-handin grading)))
         (source (%handin-source (%grading-handin grading)))
         (batch (%make-batch (append (%batch-keys (%grading-batch grading)) (list 'allow-read folder))
                             (and skipped #t) #f #f #f input #f '() #f '()))
         (uses (%new-uses (%grading-watch grading))))
    (%watch-reset! (%grading-watch grading))
    (%job-run-trial! (%grading-job grading)
                     batch
                     (car source)
                     (lambda (trial)
                       (%grading-furnish! grading trial uses)
                       (run trial uses (%trial-loader trial batch source skipped #f)))
                     folder)))

(define (%result-raised? result)
  (%outcome-is? (%result-outcome result) %outcome-raised))

;; Raises a description if the submission's text cannot be read, since no form of it is then sure.
(define (%grading-check-text grading)
  (let* ((source (%handin-source (%grading-handin grading)))
         (name (car source))
         (result (%grading-try
                  grading (bytevector) #f
                  (lambda (trial uses load!)
                    (let ((port (%trial-lend! trial (cdr source))))
                      (define (read!)
                        (source-forms (top-level-read-program (%current-top-level) port name)))
                      (or (%trial-evaluate trial
                                           (lambda () (%call-describing-exceptions read!) (void))
                                           never-evt)
                          (%returned #f)))))))
    (when (%result-raised? result) (raise (%outcome-payload (%result-outcome result))))))

(define (%descriptions-together descriptions)
  (let ((first (car descriptions)))
    (%make-description (%description-message first) (%description-file first)
                       (%description-line first) (%description-column first)
                       (apply string-append
                              (%description-backtrace first)
                              (map %description-text (cdr descriptions)))
                       #f #f)))

(define (%grading-load-alone grading input)
  (define (try skipped)
    (%grading-try grading input skipped
                  (lambda (trial uses load!) (or (%trial-load-for-test trial load!) (%returned #f)))))
  (let ((result (try #f))
        (skipped (box '())))
    (if (%result-raised? result)
        (begin (unless (%batch-keep-going? (%grading-batch grading)) (%grading-check-text grading))
               (let ((again (try skipped)))
                 (cond ((not (%result-passed? again)) again)
                       ((null? (unbox skipped)) result)
                       (else (%result-with-error again
                                                 (%descriptions-together (reverse (unbox skipped))))))))
        result)))

;; With checks, a test's output may leave out the LOADED bytes that came before them.
(define (%judge-output result exercise loaded)
  (let* ((expected (%exercise-output exercise))
         (whole (%result-output result))
         (actual (if (and expected (pair? (%exercise-body exercise)) (%result-passed? result))
                     (bytevector-copy whole loaded)
                     whole)))
    (if (or (not expected) (not (%result-passed? result)) (equal? expected whole) (equal? expected actual))
        result
        (%result-with-error result
                            (%output-difference expected
                                                (if (equal? actual (bytevector)) whole actual))))))

(define (%grading-run-exercise grading exercise)
  (let* ((assignment (%grading-assignment grading))
         (form (%exercise-form exercise))
         (body (%exercise-body exercise))
         (program? (and (%exercise-output exercise) (null? body)))
         (sheet (%assignment-sheet assignment (%exercise-helpers exercise assignment)))
         (loaded (box #f))) ; the count of bytes that were printed by then
    (define (run trial uses load!)
      (or (%trial-load-for-test trial load!)
          (let ((verdict (box #f)))
            (set-box! loaded (bytevector-length (%captured-bytes (%trial-output trial))))
            (%trial-judge trial
                          verdict
                          (lambda () (%run-exercise sheet form body program? uses verdict))))))
    (let* ((first (%grading-try grading (%exercise-input exercise) #f run))
           (again? (and (not (unbox loaded))
                        (%result-raised? first)
                        (or (not program?) (%batch-keep-going? (%grading-batch grading)))))
           (result (if again? (%grading-try grading (%exercise-input exercise) (box '()) run) first)))
      (%judge-output result exercise (unbox loaded)))))

(define (%not-run reason)
  (%failed-result (%plain-description (string-append "not run: " (%text-before reason #\newline)) #f)))

;; A program that reads its input is loaded alone with the first that a student may see.
(define (%job-grade! job batch file)
  (let* ((assignment (%batch-read-assignment batch))
         (exercises (%assignment-exercises assignment))
         (grading (%make-grading job batch assignment
                                 (%find-handin file assignment (%batch-file-limit batch))
                                 (%new-watch)))
         (shown (%find (lambda (exercise)
                         (and (not (%exercise-hidden? exercise))
                              (> (bytevector-length (%exercise-input exercise)) 0)))
                       exercises))
         (input (if shown (%exercise-input shown) (bytevector)))
         (alone (%grading-load-alone grading input)))
    (define (run exercise)
      (cons exercise
            (if (and (%outcome-is? (%result-outcome alone) %outcome-limit)
                     (equal? (%exercise-input exercise) input))
                alone
                (%grading-run-exercise grading exercise))))
    (let* ((first (map run (filter (lambda (exercise) (not (%exercise-hidden? exercise))) exercises)))
           (runs (append first (map run (filter %exercise-hidden? exercises)))))
      (%mark-submission assignment
                        alone
                        (map (lambda (exercise) (cdr (assq exercise runs))) exercises)))))

;; The results of a submission that could not be graded, for EXCEPTION.
(define (%grade-failure batch exception)
  (let ((assignment (%batch-read-assignment batch))
        (alone (%failed-result exception)))
    (%mark-submission assignment
                      alone
                      (map (lambda (exercise) (%not-run (%result-reason alone)))
                           (%assignment-exercises assignment)))))

;;; Starting

;; Gives BATCH the assignment SOURCE, and returns its count of tests. Raises its first mistake.
(define (%batch-assign! batch source)
  (%set-batch-assignment! batch source)
  (let* ((assignment (%batch-read-assignment batch))
         (sheet (%assignment-sheet assignment (map %helper-holder (%assignment-helpers assignment))))
         (verdict (box #f))
         (result (%job-run-trial! (%make-job #f #f #f '())
                                  batch
                                  (car source)
                                  (lambda (trial)
                                    (%trial-judge trial
                                                  verdict
                                                  (lambda () (%rehearse assignment sheet verdict))))
                                  #f))
         (outcome (%result-outcome result)))
    (cond ((%result-passed? result) (length (%assignment-exercises assignment)))
          ((%result-description result) => raise)
          (else (raise (%make-description (string-append "the assignment, with no submission, was "
                                                         (%outcome-text outcome %subject-program))
                                          #f 0 0 (%outcome-backtrace outcome) #f #f))))))

;; The feedback, as a string, for the submission at one path by the assignment at another. The limits
;; are those of `tally grade`. A mistake in the assignment is raised, perhaps as a description.
(define (%grade-submission assignment submission)
  (let ((batch (%batch-open '(steps 100000000 cpu #f) #f #f #f)))
    (call-with-port (%open-in-name-of 'grade #f %open-source-file assignment)
                    (lambda (port) (%batch-add! batch %part-assignment port (string-copy assignment))))
    (dynamic-wind (lambda () (%batch-add! batch %part-file #f (string-copy submission)))
                  (lambda () (%c->text (%mark-feedback (%result-mark (car (%batch-next batch))))))
                  (lambda () (%batch-close batch)))))
