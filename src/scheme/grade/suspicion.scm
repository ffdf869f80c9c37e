;; What a replay (replay.scm) makes of a check that fails. The same check may be of an answer
;; against the data as it was, or of the data as the submission was meant to leave it. Where that is
;; in doubt, the submission keeps its points.

;;; Checks that ask for the change

;; As %dependent-names gives.
(define (%replay-dependent-names replay)
  (%dependent-names (%replay-cores replay)
                    (lambda (core)
                      (or (%core-macro-use? core)
                          (and (core-form? core 'global)
                               (%provided-entry (%replay-provided replay) (cadr core))
                               #t)))))

;; Whether the check FORM looks at the test's data, and at nothing that the submission returned.
(define (%checks-data-alone? replay form)
  (let ((provided (%replay-provided replay))
        (dependent (%replay-dependent-names replay))
        (names (%symbols-in form)))
    (and (not (%check-must-fail? form))
         (%find (lambda (name) (hash-table-exists? dependent name)) names)
         (not (%find (lambda (name)
                       (or (assq name provided) (hash-table-ref/default dependent name #f)))
                     names)))))

;; The operands that the check FORM compares with constants, which no change of data can have moved.
(define (%pinned-operands form)
  (define (constant? x)
    (if (and (syntax-list? x 1 #f) (memq (car x) '(list vector)))
        (all? constant? (cdr x))
        (or (core-form? x 'quote) (not (or (pair? x) (symbol? x) (boolean? x))))))
  (define (among-two operands)
    (cond ((< (length operands) 2) '())
          ((constant? (car operands)) (list (cadr operands)))
          ((constant? (cadr operands)) (list (car operands)))
          (else '())))
  (case (and (syntax-list? form 1 #f) (car form))
    ((test-eq test-eqv test-equal) (among-two (reverse (cdr form))))
    ((check-eq? check-eqv? check-equal? check-= eq? eqv? equal? =) (among-two (cdr form)))
    ((and assert test-assert check-true) (apply append (map %pinned-operands (cdr form))))
    (else '())))

;; Whether the check FORM is of an answer that another check compares with a constant, and so knows.
(define (%checks-known-answer? replay form)
  (let ((names (%symbols-in form))
        (dependent (%replay-dependent-names replay))
        (found? #f))
    (syntax-walk (%replay-body replay)
                 (lambda (pair)
                   (when (and (pair? (car pair))
                              (or (memq (caar pair) %truth-checks) (memq (caar pair) %other-checks))
                              (%find (lambda (x)
                                       (and (memq x names) (hash-table-ref/default dependent x #f)))
                                     (%pinned-operands (car pair))))
                     (set! found? #t))
                   #t))
    found?))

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
  ;; Data that has been made all alike is the mark of a cheat.
  (define (all-exchanged? as bs)
    (and (list? as) (list? bs) (= (length as) (length bs))
         (let ((seen (make-hash-table eqv?)))
           (all? values
                 (map (lambda (a b)
                        (let ((new? (not (or (hash-table-exists? seen a)
                                             (hash-table-exists? seen b)))))
                          (hash-table-set! seen a #t)
                          (hash-table-set! seen b #t)
                          (or (equal? a b) (and new? (%views-exchanged? views a b)))))
                      as bs)))))
  (or (%views-exchanged? views a b)
      (all-exchanged? (elements a) (elements b))
      (%same-but-for-copies? views a b)
      (%find (lambda (result)
               (let ((operand (%views-origin views result)))
                 (and (not (eq? operand result))
                      (member (elements operand) (list (elements a) (elements b))))))
             (cdr (%replay-suspect replay)))))

;; Whether a failure, after comparing the pair COMPARED if there is one, finds an answer wrong. A
;; count, an index or a flag may only guide a look at the data, so it must have been compared.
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
       (begin (%set-findings-culprit! (%replay-findings replay) (caar (%replay-suspect replay)))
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
  (cond ((not (list? form)))
        ((%checks-data-alone? replay form)
         (when (%replay-suspect replay)
           (%replay-note-mutator! replay (caar (%replay-suspect replay))))
         (%replay-acquit! replay))
        ((or (pair? (%pinned-operands form))
             (%checks-known-answer? replay form)
             (and compared
                  (memq (car form) '(test-eq test-eqv check-eq? check-eqv?))
                  (%views-parted? (%replay-views replay) (car compared) (cdr compared))))
         (%replay-acquit! replay)))
  (when (%replay-blame! replay compared) (%test-fail! (%replay-test replay) describe)))

;; Why a test has failed whose replay came to REASON, a text, having undone the changes of SITE.
(define (%replay-description site reason)
  (%description-at (%call-site-place site)
                   (format "~a changed the test's data, and its answer is wrong for the original"
                           (or (%call-site-name site) "the submission"))
                   reason))
