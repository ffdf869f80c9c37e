#lang racket
(require rackunit rackunit/text-ui)
(current-error-port (current-output-port))
(define-simple-check (check-odd n) (odd? n))
(check-equal? (list 1) '(1))
(for-each check-true '(#t #t))
(define (without-places text) (regexp-replace* #px"location: +[^\n]*rackunit.scm" text "at"))
(define-syntax-rule (quietly form ...)
  (display (without-places (with-output-to-string
                            (lambda () (parameterize ([current-error-port (current-output-port)]) form ...))))))
(quietly
 (check-equal? (+ 1 1) 3 "sum")
 (check-odd 2)
 (with-check-info (['round 1]) (check-true 1))
 (check-= 1.0 (car 5) 0.1)
 (test-case "stops" (check-pred even? 1) (displayln "not reached"))
 (print (run-tests (test-suite "all"
                     (test-equal? "passes" 2 2)
                     (test-exn "raises" #rx"zero" (lambda () (/ 1 0)))
                     (test-case "errs" (error 'f "bad"))
                     (test-suite "inner" (check-match '(1) (list _)) (check-within '(1.0) '(1.05) 0.1))))))
