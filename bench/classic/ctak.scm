(import (scheme base) (scheme write))

;; Takeuchi's function, with every result returned through a continuation.

(define (tak-to return x y z)
  (if (< y x)
      (call/cc
       (lambda (k)
         (tak-to k
                 (call/cc (lambda (k) (tak-to k (- x 1) y z)))
                 (call/cc (lambda (k) (tak-to k (- y 1) z x)))
                 (call/cc (lambda (k) (tak-to k (- z 1) x y))))))
      (return z)))

(define (ctak x y z)
  (call/cc (lambda (k) (tak-to k x y z))))

(do ((round 0 (+ round 1))
     (sum 0 (+ sum (ctak 22 16 (+ 8 (remainder round 2))))))
    ((= round 16) (display sum) (newline)))
