;; What a replay (replay.scm) makes of a check that fails. The test passed as it was written, and a
;; procedure that is meant to change its operand looks just like one that cheats. So the submission
;; keeps its points, and the teacher gets a note.
;; There is not even a note if the test asks for the change, by checking against a constant.

;; Whether the check FORM compares something with a constant, which no change can have moved.
(define (%check-pinned? form)
  (define (constant? x)
    (if (and (syntax-list? x 1 #f) (memq (car x) '(list vector)))
        (all? constant? (cdr x))
        (or (core-form? x 'quote) (not (or (pair? x) (symbol? x))))))
  (define (among-two? operands)
    (and (>= (length operands) 2) (or (constant? (car operands)) (constant? (cadr operands)))))
  (case (and (syntax-list? form 1 #f) (car form))
    ((test-eq test-eqv test-equal) (among-two? (reverse (cdr form))))
    ((check-eq? check-eqv? check-equal? check-= eq? eqv? equal? =) (among-two? (cdr form)))
    ((and assert test-assert check-true) (%find %check-pinned? (cdr form)))
    (else #f)))

;; Notes a failure, if any change has been hidden from the test.
(define (%replay-blame! replay)
  (when (%replay-suspect replay)
    (%set-findings-culprit! (%replay-findings replay) (car (%replay-suspect replay)))))

;; The test's code is about to call PROCEDURE.
(define (%replay-note-call! replay procedure)
  (when (and (procedure? procedure)
             (memq (%procedure-name procedure) '(error raise assertion-violation raise-user-error)))
    (%replay-blame! replay)))

;; As for %checker-on-failure. The replay goes on, as a later check may ask for the change.
(define (%replay-note-failure! replay form describe)
  (cond ((not (%replay-suspect replay)))
        ((%check-pinned? form)
         (%replay-note-mutator! replay (car (%replay-suspect replay)))
         (%set-findings-culprit! (%replay-findings replay) #f)
         (%replay-end!))
        (else (%replay-blame! replay)
              (%test-fail! (%replay-test replay) describe))))

;; The note about the call at SITE.
(define (%replay-description site)
  (%description-at (%call-site-place site)
                   (format "~a changed the test's data, and the test fails without that change"
                           (or (%call-site-name site) "the submission"))
                   ""))
