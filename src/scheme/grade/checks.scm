;; The checks in an assignment's tests: SRFI 64's, rackunit's and `assert`.
;; - A check that fails ends the test there and then. It raises nothing, so nothing can catch it.
;; - A check that has begun must end, or the submission could jump out of it.

;; Ends TEST with the description that the thunk DESCRIBE makes.
(define (%test-stop! test describe)
  (%test-fail! test describe)
  (custodian-shutdown-all (%enclosing-sandbox)))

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

(define (%assert-check test)
  (define (fail! holder . details)
    (%test-stop!
     test
     (lambda ()
       (%check-description holder
                           (list (and (pair? details)
                                      (cons "check" (%feedback-value (car details) #f)))
                                 (cons "expression" (%feedback-form (car holder)))
                                 (cons "expected" "a true value")
                                 (cons "actual" "#f"))
                           #f))))
  (make-special 'assert 'extension
                (lambda (form scope) (expand-assertion form scope fail!))
                1 #f (special-documentation (%plain-binding 'assert))))

;; FORM is a rackunit check that has failed, with DETAILS.
(define (%rackunit-description form details)
  (define (row label key)
    (let ((detail (assq key details)))
      (and detail (cons label (%shown (cdr detail))))))
  (let* ((operands (if (list? form) (cdr form) '()))
         (expected (assq 'expected details))
         (actual (assq 'actual details))
         (params (and (not (memq (cdr (assq 'name details)) '(check-exn check-not-exn fail)))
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
                   (row "actual" 'actual)
                   (and params (cons "operands" (%shown (cdr params))))
                   (row "raised" (if (assq 'exn-message details) 'exn-message 'exception))
                   (and expected actual (%difference-row (cdr expected) (cdr actual)))))
     #f)))

;; See dialects/racket/checks.sld.
(define (%rackunit-listener test open)
  (lambda (event form details)
    (case event
      ((begin) (set-box! open (+ (unbox open) 1)))
      ((pass) (set-box! open (max 0 (- (unbox open) 1))))
      (else (%test-stop! test (lambda () (%rackunit-description form details)))))))

;; The bindings of TEST's checks, as %test-suite has them. The box OPEN counts those that have begun
;; and not ended.
(define (%test-checks test evaluate open)
  (define exports (library-loaded (%test-top-level test) '(srfi 64)))
  (define (srfi name . arguments)
    (apply (%cell-value (hash-table-ref exports name)) arguments))
  (define (on-failure describe form)
    (%test-stop! test
                 (lambda ()
                   (let ((results (srfi 'test-result-alist (current-runner))))
                     (if (and form (eq? (cdr (or (assq 'source-form results) '(#f))) form))
                         (%srfi-64-description form results)
                         (%description-at (%place-of form)
                                          (%printable-text (describe) %report-message-length)
                                          ""))))))
  (define suite (%test-suite test evaluate on-failure))
  (define current-runner (cdr (assq 'test-runner-current suite)))
  (let ((runner (srfi 'test-runner-null)))
    (srfi 'test-runner-on-test-begin! runner (lambda (runner) (set-box! open (+ (unbox open) 1))))
    (srfi 'test-runner-on-test-end! runner
          (lambda (runner) (set-box! open (max 0 (- (unbox open) 1)))))
    (current-runner runner)
    (append (list (cons 'assert (%assert-check test))
                  (cons '%check-listener (%rackunit-listener test open)))
            suite)))
