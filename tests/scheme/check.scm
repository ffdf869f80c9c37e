;; The test harness. A test program loads this, and ends with (finish).
;;
;;   (test "what it shows" body ...)   goes on to the next test if the body raises
;;   (check expression)                it is true
;;   (check-equal expression expected) it is equal? to EXPECTED
;;   (check-error expression text)     it raises; TEXT is part of the message and irritants

(define check:test-name "outside any test")
(define check:passes 0)
(define check:failures 0)
(define check:port (current-error-port))

(define (check:text x)
  (let ((port (open-output-string)))
    (write x port)
    (get-output-string port)))

(define (check:exception-text e)
  (if (error-object? e)
      (let ((port (open-output-string)))
        (display (error-object-message e) port)
        (for-each (lambda (irritant) (write-char #\space port) (write irritant port))
                  (error-object-irritants e))
        (get-output-string port))
      (check:text e)))

(define (check:contains? text part)
  (let ((size (string-length part)))
    (let search ((start 0))
      (and (<= (+ start size) (string-length text))
           (or (string=? (substring text start (+ start size)) part)
               (search (+ start 1)))))))

(define (check:pass)
  (set! check:passes (+ check:passes 1)))

(define (check:fail . words)
  (set! check:failures (+ check:failures 1))
  (display (apply string-append "FAIL " check:test-name ": " words) check:port)
  (newline check:port))

;; Passes THUNK's value to ON-VALUE, or what it raises to ON-RAISE.
(define (check:attempt thunk on-value on-raise)
  ((guard (e (#t (lambda () (on-raise e))))
     (call-with-values thunk
       (lambda results
         (lambda () (on-value (and (pair? results) (car results)))))))))

(define (check:value expression thunk on-value)
  (check:attempt thunk on-value
                 (lambda (e)
                   (check:fail (check:text expression) " raised " (check:exception-text e)))))

(define (check:test name body)
  (set! check:test-name name)
  (check:attempt body
                 (lambda (result) result)
                 (lambda (e) (check:fail "raised " (check:exception-text e)))))

(define (check:true expression thunk)
  (check:value expression thunk
               (lambda (actual)
                 (if actual (check:pass) (check:fail (check:text expression) " is false")))))

(define (check:equal expression thunk expected)
  (check:value expression thunk
               (lambda (actual)
                 (if (equal? actual expected)
                     (check:pass)
                     (check:fail (check:text expression) " is " (check:text actual)
                                 ", not " (check:text expected))))))

(define (check:error expression thunk part)
  (check:attempt thunk
                 (lambda (actual)
                   (check:fail (check:text expression) " returned " (check:text actual)))
                 (lambda (e)
                   (if (check:contains? (check:exception-text e) part)
                       (check:pass)
                       (check:fail (check:text expression) " raised " (check:exception-text e)
                                   ", which lacks " (check:text part))))))

(define-syntax test
  (syntax-rules ()
    ((_ name body ...) (check:test name (lambda () body ...)))))

(define-syntax check
  (syntax-rules ()
    ((_ expression) (check:true 'expression (lambda () expression)))))

(define-syntax check-equal
  (syntax-rules ()
    ((_ expression expected) (check:equal 'expression (lambda () expression) expected))))

(define-syntax check-error
  (syntax-rules ()
    ((_ expression part) (check:error 'expression (lambda () expression) part))))

(define (finish)
  (for-each display (list check:passes " passed, " check:failures " failed\n"))
  (exit (and (= check:failures 0) (> check:passes 0))))
