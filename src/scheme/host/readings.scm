;; A test's result, from its runs under the readings of test-names.scm.
;; - A test that uses no ambiguous name runs once.
;; - Otherwise it must pass with none of them the file's, with each alone, and with all. If it asks
;;   the file for nothing else, they are the exercise, and so "none" is left out.

;; A run is a pair of a batch's result and its reading.
(define (%run-passed? run)
  (%outcome-is? (%result-outcome (car run)) %outcome-returned))

(define (%run-takes? run name)
  (and (memq name (%reading-taken (cdr run))) #t))

;; Whether a run under CHOICE would go just as RUN did.
(define (%run-answers? run choice)
  (null? (filter (lambda (name)
                   (not (eq? (%run-takes? run name)
                             (or (eq? choice 'all) (and (memq name choice) #t)))))
                 (%reading-ambiguous (cdr run)))))

(define (%join-names names separator)
  (apply string-append
         (cdr (apply append (map (lambda (name) (list separator (format "~s" name))) names)))))

(define (%import-advice names)
  (format "(import (only (submission) ~a))" (if (pair? names) (%join-names names " ") "NAME")))

(define (%idle-result run)
  (let ((names (append (%reading-ambiguous (cdr run)) (%reading-built-ins (cdr run))))
        (defined (%exercise-names (%reading-ambiguous (cdr run)))))
    (%result-with-error
     (car run)
     (%plain-description
      (%printable-text
       (string-append "the test uses nothing of the submission's"
                      (if (pair? names)
                          (string-append ", and took these as built-ins: " (%join-names names " "))
                          "")
                      "; to test a name, begin with "
                      (%import-advice (if (pair? defined) defined (%exercise-names names))))
       %report-message-length)
      #f))))

;; The result of the run FAILED, which says how its reading differed from that of PASSED.
(define (%ambiguous-result passed failed)
  (let* ((error (%result-description (car failed)))
         (cause (or error (%plain-description "a limit stopped it" #f)))
         (names (filter (lambda (name)
                          (and (memq name (%reading-ambiguous (cdr passed)))
                               (not (eq? (%run-takes? passed name) (%run-takes? failed name)))))
                        (%reading-ambiguous (cdr (if error failed passed)))))
         (names (if (pair? names) names (%reading-ambiguous (cdr passed)))))
    (%result-with-error
     (car failed)
     (%make-description
      (string-append
       (%printable-text
        (format "the result depends on whether ~a means the submission's or the ~a; for the ~a ~a"
                (%join-names names " or ")
                (if (null? (filter %built-in-binding names)) "prelude's" "built-in")
                "submission's, begin with"
                (%import-advice names))
        %report-message-length)
       ". One way, "
       (%description-message cause))
      (%description-file cause) (%description-line cause) (%description-column cause)
      (%description-backtrace cause) #f #f))))

;; The result of a test that passed in the run PASSED. RUN-UNDER gives the run for a choice, and
;; USUAL is what the first run took.
(define (%compare-readings passed usual run-under)
  (let* ((reading (cdr passed))
         (names (%reading-ambiguous reading))
         ;; A macro of the file's can hide the rest of a form, so its own reading is not enough.
         (subject? (or (%reading-subject? reading) (%reading-subject? (cdr (run-under '())))))
         (exercises (if subject? names (%exercise-names names))))
    (let next ((choices (append (if subject? '(()) '())
                                (map list exercises)
                                (if (pair? usual) (list usual 'all) '(all)))))
      (cond ((pair? choices)
             (let ((run (run-under (car choices))))
               (if (%run-passed? run) (next (cdr choices)) (%ambiguous-result passed run))))
            ((and (not subject?) (null? exercises)) (%idle-result passed))
            (else (car passed))))))

;; TRY runs the test afresh under a reading, and returns the result.
(define (%result-of-readings try)
  (define runs '())
  (define own '())
  (define (run! choice)
    (let* ((reading (%new-reading choice own))
           (run (cons (try reading) reading)))
      (set! own (%reading-own reading))
      (cond ((%reading-stale? reading) (run! choice))
            (else (set! runs (cons run runs)) run))))
  (define (run-under choice)
    (let ((known (filter (lambda (run)
                           (and (pair? (%reading-ambiguous (cdr run))) (%run-answers? run choice)))
                         runs)))
      (if (pair? known) (car known) (run! choice))))
  (define (passing run)
    (and (%run-passed? run) run))
  (let ((first (run! 'usual)))
    (cond ((null? (%reading-ambiguous (cdr first)))
           (if (and (%run-passed? first) (%reading-idle? (cdr first)))
               (%idle-result first)
               (car first)))
          ((or (passing first) (passing (run-under 'all)) (passing (run-under '())))
           => (lambda (passed) (%compare-readings passed (%reading-taken (cdr first)) run-under)))
          (else (car first)))))
