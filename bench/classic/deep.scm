(import (scheme base) (scheme write))

;; List procedures that are not tail recursive, on lists of tens of thousands of elements.

(define (count-up from to)
  (if (= from to) '() (cons from (count-up (+ from 1) to))))

(define (keep wanted? items)
  (cond ((null? items) '())
        ((wanted? (car items)) (cons (car items) (keep wanted? (cdr items))))
        (else (keep wanted? (cdr items)))))

(define (join front back)
  (if (null? front) back (cons (car front) (join (cdr front) back))))

(define (sum items)
  (if (null? items) 0 (+ (car items) (sum (cdr items)))))

(define (one-round size)
  (let ((items (count-up 0 size)))
    (sum (join (keep odd? items) items))))

(do ((round 0 (+ round 1))
     (total 0 (+ total (one-round (+ 20000 (* 200 round))))))
    ((= round 200) (display total) (newline)))
