(import (scheme base) (scheme write))

;; Fibonacci numbers, added by counting, with a continuation for each operand.

(define (add-to k x y)
  (if (zero? y)
      (k x)
      (add-to k (+ x 1) (- y 1))))

(define (fib-to k n)
  (if (< n 2)
      (k n)
      (add-to k
              (call/cc (lambda (k) (fib-to k (- n 1))))
              (call/cc (lambda (k) (fib-to k (- n 2)))))))

(do ((n 27 (+ n 1))) ((> n 31))
  (display (call/cc (lambda (k) (fib-to k n))))
  (newline))
