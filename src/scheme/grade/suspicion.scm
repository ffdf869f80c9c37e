;; What a replay (replay.scm) makes of a check that fails. The test passed as it was written, and a
;; procedure that is meant to change its operand looks just like one that cheats. So the submission
;; keeps its points, and the teacher gets a note.
;; - There is not even a note if the test asks for the change, by checking against a constant.
;; - It loses them only if every check wanted a sequence's values in another order, and was handed
;;   at most one of them. Such a test says nothing about a procedure that is meant to do that.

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

;;; Proof

;; A list of the elements of the list or vector X, or else #f.
(define (%sequence-elements x)
  (cond ((vector? x) (vector->list x))
        (else (and (list? x) x))))

;; A table from each of ITEMS to how often it is there.
(define (%occurrences items)
  (let ((counts (make-hash-table eqv?)))
    (for-each (lambda (x) (hash-table-update!/default counts x (lambda (n) (+ n 1)) 0)) items)
    counts))

;; The elements of each list and vector that the test has lent.
(define (%lent-sequences views)
  (let* ((objects (map %original-object (%views-originals views)))
         (tails (%occurrences (map cdr (filter pair? objects)))))
    (filter values
            (map (lambda (x) (and (not (hash-table-exists? tails x)) (%sequence-elements x)))
                 objects))))

;; Whether the submission made X, or assigned it to a variable of the test's.
(define (%answer? views x)
  (or (eq? (%views-owner views x) #t)
      (%find (lambda (original)
               (and (%lent-variable? (%original-object original))
                    (eq? (vector-ref (%original-changed original) 0) x)))
             (%views-changed views))))

;; Whether the submission's ANSWER has at most one value, and WANTED has three or more, which are
;; those of a sequence that it was lent, in another order.
(define (%wiped-answer? replay answer wanted)
  (let ((left (%sequence-elements answer))
        (items (%sequence-elements wanted)))
    (and left
         items
         (%answer? (%replay-views replay) answer)
         (<= (hash-table-size (%occurrences left)) 1)
         (let ((counts (%occurrences items))
               (lent (%lent-sequences (%replay-views replay))))
           (define (rearranged? others)
             (and (= (length others) (length items))
                  (let ((theirs (%occurrences others)))
                    (all? (lambda (x)
                            (= (hash-table-ref theirs x) (hash-table-ref/default counts x 0)))
                          others))))
           (and (>= (hash-table-size counts) 3)
                (not (member items lent))
                (%find rearranged? lent))))))

;; Whether FINDINGS cost a test its points. FORMS are its body and its helpers.
(define (%findings-convict? findings forms)
  (let ((proofs (%findings-proofs findings)))
    (and (pair? proofs) (>= (length proofs) (length (%real-checks forms))))))

;;; Failures

;; Notes a failure, after comparing the pair COMPARED if there is one. PLACE is #f unless it is a
;; check's.
(define (%replay-blame! replay place compared)
  (let* ((findings (%replay-findings replay))
         (proofs (%findings-proofs findings))
         (compared (or compared (%replay-comparison replay)))
         (proof? (and proofs
                      compared
                      (or (%wiped-answer? replay (car compared) (cdr compared))
                          (%wiped-answer? replay (cdr compared) (car compared))))))
    (%set-findings-culprit! findings (car (%replay-suspect replay)))
    (unless (and proofs (member place proofs))
      (%set-findings-proofs! findings (and proof? (cons place proofs))))))

;; The test's code is about to call PROCEDURE.
(define (%replay-note-call! replay procedure operands)
  (let ((name (and (procedure? procedure) (%procedure-name procedure))))
    (cond ((memq name '(report-assertion list))) ; these carry an operand's value to its check
          ((memq name '(error raise assertion-violation raise-user-error))
           (when (%replay-suspect replay) (%replay-blame! replay #f #f)))
          (else (%set-replay-comparison! replay
                                         (and (eq? name 'equal?)
                                              (= (length operands) 2)
                                              (cons (car operands) (cadr operands))))))))

;; As for %checker-on-failure. The replay goes on, as a later check may ask for the change.
(define (%replay-note-failure! replay form compared describe)
  (cond ((not (%replay-suspect replay)))
        ((%check-pinned? form)
         (%replay-note-mutator! replay (car (%replay-suspect replay)))
         (%set-findings-culprit! (%replay-findings replay) #f)
         (%replay-end!))
        (else (%replay-blame! replay
                              (and (list? form)
                                   (not (%check-must-fail? form))
                                   (%place-of (if (eq? (car form) 'assert) (cdr form) form)))
                              compared)
              (%test-fail! (%replay-test replay) describe))))

;; What the call at SITE did, and its CONSEQUENCE. DETAILS are lines of text.
(define (%replay-description site consequence details)
  (%description-at (%call-site-place site)
                   (format "~a changed the test's data, and ~a"
                           (or (%call-site-name site) "the submission")
                           consequence)
                   details))
