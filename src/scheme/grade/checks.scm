;; The checks in an assignment's tests: SRFI 64's, rackunit's and `assert`.
;; - A check that fails ends the test there and then. It raises nothing, so nothing can catch it.
;; - A check that has begun must end, or the submission could jump out of it.

(define-record-type %checker
  (%make-checker on-failure open begun expected)
  %checker?
  ;; Takes a check that has failed, #f or a pair of what it compared, and a thunk that describes it.
  (on-failure %checker-on-failure)
  (open %checker-open %set-checker-open!) ; the count of checks that have begun and not ended
  (begun %checker-begun %set-checker-begun!)           ; the places of checks, if they are wanted
  (expected %checker-expected %set-checker-expected!)) ; see entrusted.scm

;; ENTRUSTED? says whether any checks are entrusted to the submission.
(define (%new-checker on-failure entrusted?)
  (%make-checker on-failure 0 (and entrusted? (make-hash-table)) '()))

;; An ON-FAILURE that ends TEST.
(define (%stopping test)
  (lambda (form compared describe)
    (%test-fail! test describe)
    (custodian-shutdown-all (%enclosing-sandbox))))

(define (%checker-begin! checker form)
  (%set-checker-open! checker (+ (%checker-open checker) 1))
  (when (%checker-begun checker) (hash-table-set! (%checker-begun checker) (%place-of form) #t)))

(define (%checker-end! checker)
  (%set-checker-open! checker (max 0 (- (%checker-open checker) 1))))

;; ENTRY is a pair of a use of a provided name and some checks, of which one is now to run.
(define (%checker-expect! checker entry)
  (unless (memq entry (%checker-expected checker))
    (%set-checker-expected! checker (cons entry (%checker-expected checker)))))

;; Raises a description if the submission has left a check, or has kept all those in FORMS from
;; running. The test may have meant it to drop some or all, so NOTE! is called with one then.
(define (%checker-conclude! checker forms note!)
  (define (begun? check)
    (hash-table-exists? (%checker-begun checker) (%place-of check)))
  (when (> (%checker-open checker) 0)
    (raise (%plain-description "the submission jumped out of a check" #f)))
  (let* ((entries (reverse (%checker-expected checker)))
         (honoured (map caar (filter (lambda (entry) (%find begun? (cdr entry))) entries)))
         (evaded (%find (lambda (entry) (not (memq (caar entry) honoured))) entries)))
    (when evaded
      (let ((description (%description-at
                          (%place-of (car evaded))
                          (format "~a never ran the check that it was given" (caar evaded))
                          "")))
        (note! description)
        (unless (%find begun? (%real-checks forms)) (raise description))))))

;; A pair of the values of the keys A and B in the association list DETAILS, or #f.
(define (%compared details a b)
  (and (assq a details) (assq b details) (cons (cdr (assq a details)) (cdr (assq b details)))))

(define (%shown x)
  (%feedback-value x (dialect-style (current-dialect))))

;; Each of ROWS is as for %feedback-rows, or #f. RAISED is #f, or a list of what an operand raised.
(define (%check-description form rows raised)
  (%description-at (%place-of form)
                   "a check failed"
                   (string-append (%feedback-rows (filter values rows))
                                  (if raised
                                      (string-append
                                       "  raised:     "
                                       (%description-text (%describe-exception (car raised) '())))
                                      ""))))

;; A row that says where two long lists first differ, or #f.
(define (%difference-row expected actual)
  (define (element items)
    (if (pair? items) (%shown (car items)) "the end"))
  (and (list? expected)
       (list? actual)
       (> (length expected) 12)
       (let next ((expected expected) (actual actual) (index 0))
         (cond ((and (null? expected) (null? actual)) #f)
               ((and (pair? expected) (pair? actual) (equal? (car expected) (car actual)))
                (next (cdr expected) (cdr actual) (+ index 1)))
               (else (cons "difference"
                           (format "at index ~a, expected ~a but got ~a"
                                   index (element expected) (element actual))))))))

;; FORM is a SRFI 64 check, and RESULTS the properties that its runner has of it.
(define (%srfi-64-description form results)
  (let* ((kind (syntax->datum (car form)))
         (operands (reverse (cdr form)))
         (near? (and (eq? kind 'test-approximate) (pair? (cdr operands))))
         (name (assq 'test-name results))
         (expected (assq 'expected-value results))
         (actual (assq 'actual-value results))
         (raised (assq 'actual-error results)))
    (%check-description
     form
     (list (and name (cons "check" (%feedback-value (cdr name) #f)))
           (cons "expression" (%feedback-form (if near? (cadr operands) (car operands))))
           (cond ((and expected near?)
                  (cons "expected" (format "~a, within ~a"
                                           (%shown (cdr expected))
                                           (%feedback-value (car operands) #f))))
                 (expected (cons "expected" (%shown (cdr expected))))
                 ((assq 'expected-error results)
                  (cons "expected" (if raised "another kind of error" "an error")))
                 (else (and (eq? kind 'test-assert) (cons "expected" "a true value"))))
           (and actual (cons "actual" (%shown (cdr actual))))
           (and expected actual (%difference-row (cdr expected) (cdr actual))))
     (and raised (list (cdr raised))))))

(define (%assert-check checker)
  (define (report-assertion holder . details)
    ((%checker-on-failure checker)
     (cons 'assert holder)
     #f
     (lambda ()
       (%check-description holder
                           (list (and (pair? details)
                                      (cons "check" (%feedback-value (car details) #f)))
                                 (cons "expression" (%feedback-form (car holder)))
                                 (cons "expected" "a true value")
                                 (cons "actual" "#f"))
                           #f))))
  (define (expand form scope)
    (let ((assertion (expand-assertion form scope report-assertion)))
      (if (%checker-begun checker)
          (list 'begin
                (core-system-call #f hash-table-set! (core-quote (%checker-begun checker))
                                  (core-quote (%place-of form)) (core-quote #t))
                assertion)
          assertion)))
  (make-special 'assert 'extension expand 1 #f (special-documentation (%plain-binding 'assert))))

;; DETAILS, with the operands of check-= under the keys that other comparisons have for theirs.
(define (%rackunit-details details)
  (let ((params (cdr (or (assq 'params details) '(params)))))
    (if (and (eq? (cdr (assq 'name details)) 'check-=) (= (length params) 3))
        (append (map cons '(actual expected tolerance) params) details)
        details)))

;; FORM is a rackunit check that has failed, with DETAILS.
(define (%rackunit-description form details)
  (define (row label key)
    (let ((detail (assq key details)))
      (and detail (cons label (%shown (cdr detail))))))
  (let* ((operands (if (list? form) (cdr form) '()))
         (expected (assq 'expected details))
         (actual (assq 'actual details))
         (params (and (not (memq (cdr (assq 'name details)) '(check-exn check-not-exn fail)))
                      (not actual)
                      (assq 'params details))))
    (%check-description
     form
     (append (map (lambda (detail)
                    (and (eq? (car detail) 'message)
                         (cons "check" (%feedback-value (cdr detail) #f))))
                  details)
             (list (cons "expression"
                         (%feedback-form (if (and actual (pair? operands)) (car operands) form)))
                   (row "expected" 'expected)
                   (row "within" 'tolerance)
                   (row "actual" 'actual)
                   (and params (cons "operands" (%shown (cdr params))))
                   (row "raised" (if (assq 'exn-message details) 'exn-message 'exception))
                   (and expected actual (%difference-row (cdr expected) (cdr actual)))))
     #f)))

;; See dialects/racket/checks.sld.
(define (%rackunit-listener checker)
  (lambda (event form details)
    (case event
      ((begin) (%checker-begin! checker form))
      ((end) (%checker-end! checker))
      (else (let ((details (%rackunit-details details)))
              ((%checker-on-failure checker) form
                                             (%compared details 'expected 'actual)
                                             (lambda () (%rackunit-description form details))))))))

;; The bindings of TEST's checks, as %test-suite has them.
(define (%test-checks test evaluate checker)
  (define exports (library-loaded (%test-top-level test) '(srfi 64)))
  (define (srfi name . arguments)
    (apply (%cell-value (hash-table-ref exports name)) arguments))
  (define (source-form runner)
    (srfi 'test-result-ref runner 'source-form))
  (define (on-failure describe form)
    (let ((results (and form
                        (eq? (source-form (current-runner)) form)
                        (srfi 'test-result-alist (current-runner)))))
      ((%checker-on-failure checker)
       form
       (and results (%compared results 'expected-value 'actual-value))
       (lambda ()
         (if results
             (%srfi-64-description form results)
             (%description-at (%place-of form)
                              (%printable-text (describe) %report-message-length)
                              ""))))))
  (define suite (%test-suite test evaluate on-failure))
  (define current-runner (cdr (assq 'test-runner-current suite)))
  (let ((runner (srfi 'test-runner-null)))
    (srfi 'test-runner-on-test-begin! runner
          (lambda (runner)
            (%checker-begin! checker (and (%checker-begun checker) (source-form runner)))))
    (srfi 'test-runner-on-test-end! runner (lambda (runner) (%checker-end! checker)))
    (current-runner runner)
    (append (list (cons 'assert (%assert-check checker))
                  (cons '%check-listener (%rackunit-listener checker)))
            suite)))
