(import (scheme base) (scheme write))

;; Ackermann's function: calls on fixnums, with a stack that rises and falls by thousands of frames.

(define (ack m n)
  (cond ((= m 0) (+ n 1))
        ((= n 0) (ack (- m 1) 1))
        (else (ack (- m 1) (ack m (- n 1))))))

(for-each (lambda (n) (display (ack 3 n)) (newline))
          '(8 9 10 10))
