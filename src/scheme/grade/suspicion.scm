;; What a replay (replay.scm) makes of a check that fails. The same check may be of an answer
;; against the data as it was, or of the data as the submission was meant to leave it. Where that is
;; in doubt, the submission keeps its points.

;;; Checks that ask for the change

;; Whether the check FORM looks at the test's data, and at nothing that the submission returned.
(define (%checks-data-alone? replay form)
  (let* ((provided (%replay-provided replay))
         (dependent (%dependent-names (%replay-cores replay)
                                      (lambda (core)
                                        (or (%core-macro-use? core)
                                            (and (core-form? core 'global)
                                                 (%provided-entry provided (cadr core))
                                                 #t)))))
         (names (%symbols-in form)))
    (and (not (%check-must-fail? form))
         (%find (lambda (name) (hash-table-exists? dependent name)) names)
         (not (%find (lambda (name)
                       (or (assq name provided) (hash-table-ref/default dependent name #f)))
                     names)))))

;; Whether the check FORM compares with a constant, which no change of the data can have moved.
(define (%checks-constant? form)
  (define (constant? x)
    (if (and (syntax-list? x 1 #f) (memq (car x) '(list vector)))
        (all? constant? (cdr x))
        (or (core-form? x 'quote) (not (or (pair? x) (symbol? x) (boolean? x))))))
  (define (among-two? operands)
    (and (pair? operands) (pair? (cdr operands))
         (or (constant? (car operands)) (constant? (cadr operands)))))
  (and (list? form)
       (pair? form)
       (case (car form)
         ((test-eq test-eqv test-equal) (among-two? (reverse (cdr form))))
         ((check-eq? check-eqv? check-equal? check-= eq? eqv? equal? =) (among-two? (cdr form)))
         (else (and (or (eq? (car form) 'and) (memq (car form) %truth-checks))
                    (%find %checks-constant? (cdr form)))))))

;; Whether A and B differ only as changed objects do from their copies.
(define (%same-but-for-copies? views a b)
  (let same? ((a a) (b b) (fuel 1000))
    (cond ((%views-parted? views a b))
          ((and (pair? a) (pair? b))
           (and (> fuel 0)
                (same? (car a) (car b) (quotient fuel 2))
                (same? (cdr a) (cdr b) (- fuel 1))))
          (else (equal? a b)))))

;;; Checks that show nothing

;; Whether comparing A with B only reads back what the submission wrote, or asks that it return its
;; operand. Either is as easily passed with the data left alone.
(define (%reads-back? replay a b)
  (define views (%replay-views replay))
  (define (elements x)
    (if (vector? x) (vector->list x) x))
  (or (%views-exchanged? views a b)
      (%same-but-for-copies? views a b)
      (%find (lambda (result)
               (let ((operand (%views-origin views result)))
                 (and (not (eq? operand result))
                      (member (elements operand) (list (elements a) (elements b))))))
             (cdr (%replay-suspect replay)))))

;; Whether a failure, after comparing the pair COMPARED if there is one, finds an answer wrong. A
;; count, an index or a flag may only guide a look at the data, so it must itself have been compared.
(define (%faults-answer? replay compared)
  (define (answer? x)
    (hash-table-exists? (%replay-answers replay) x))
  (and (%replay-suspect replay)
       (not (and compared (%reads-back? replay (car compared) (cdr compared))))
       (or (and compared (or (answer? (car compared)) (answer? (cdr compared))))
           (%find (lambda (x) (or (pair? x) (%changeable? x))) (cdr (%replay-suspect replay))))))

;;; The verdict

;; Holds a failure against the submission if it finds an answer wrong, and says whether it does.
(define (%replay-blame! replay compared)
  (and (%faults-answer? replay (or compared (%replay-comparison replay)))
       (begin (set-box! (%replay-culprit replay) (caar (%replay-suspect replay)))
              #t)))

;; The test's code is about to call PROCEDURE.
(define (%replay-note-call! replay procedure operands)
  (let ((name (and (procedure? procedure) (%procedure-name procedure))))
    (cond ((memq name '(report-assertion list))) ; these carry an operand's value to its check
          ((memq name '(error raise assertion-violation raise-user-error))
           (%replay-blame! replay #f))
          ((and (memq name '(eq? eqv? equal? = char=? string=?)) (= (length operands) 2))
           (when (and (memq name '(eq? eqv?))
                      (%views-parted? (%replay-views replay) (car operands) (cadr operands)))
             (%replay-acquit! replay))
           (%set-replay-comparison! replay (cons (car operands) (cadr operands))))
          (else (%set-replay-comparison! replay #f)))))

;; As for %checker-on-failure. The replay goes on, as a later check may ask for the change.
(define (%replay-note-failure! replay form compared describe)
  (when (and (list? form)
             (or (and compared
                      (memq (car form) '(test-eq test-eqv check-eq? check-eqv?))
                      (%views-parted? (%replay-views replay) (car compared) (cdr compared)))
                 (%checks-constant? form)
                 (%checks-data-alone? replay form)))
    (%replay-acquit! replay))
  (when (%replay-blame! replay compared) (%test-fail! (%replay-test replay) describe)))

;; Why a test has failed whose replay came to REASON, a text, having undone the changes of SITE.
(define (%replay-description site reason)
  (%description-at (%call-site-place site)
                   (format "~a changed the test's data, and its answer is wrong for the original"
                           (or (%call-site-name site) "the submission"))
                   reason))
