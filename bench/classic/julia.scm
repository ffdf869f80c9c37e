(import (scheme base) (scheme complex) (scheme write))

;; The escape times of a Julia set, in complex flonums.

(define (escape-time z c limit)
  (let loop ((z z) (count 0))
    (let ((x (real-part z)) (y (imag-part z)))
      (if (or (= count limit) (> (+ (* x x) (* y y)) 4.0))
          count
          (loop (+ (* z z) c) (+ count 1))))))

(define (total-escape-time c size)
  (let ((step (/ 3.0 size)))
    (do ((row 0 (+ row 1))
         (total 0 (do ((column 0 (+ column 1))
                       (total total
                              (+ total
                                 (escape-time (+ -1.5-1.5i (* step (make-rectangular
                                                                    (inexact column)
                                                                    (inexact row))))
                                              c
                                              100))))
                      ((= column size) total))))
        ((= row size) total))))

(for-each (lambda (c) (display (total-escape-time c 256)) (newline))
          '(-0.125+0.75i -1.0+0.125i 0.25+0.5i))
