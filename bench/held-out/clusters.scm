(import (scheme base) (scheme write) (scheme inexact))

;; Groups points by k-means. A point is a list of inexact coordinates.

(define state 2024)
(define (uniform)
  (set! state (modulo (* state 16807) 2147483647))
  (/ (inexact state) 2147483647.0))

(define (tabulate count make)
  (let next ((i 0) (made '()))
    (if (= i count) (reverse made) (next (+ i 1) (cons (make i) made)))))

(define (reduce-left combine seed items)
  (if (null? items) seed (reduce-left combine (combine seed (car items)) (cdr items))))

(define (distance p q)
  (sqrt (reduce-left + 0.0 (map (lambda (a b) (square (- a b))) p q))))

(define (nearest centres point)
  (let scan ((i 0) (best 0) (least +inf.0))
    (if (= i (vector-length centres))
        (values best least)
        (let ((d (distance point (vector-ref centres i))))
          (if (< d least) (scan (+ i 1) i d) (scan (+ i 1) best least))))))

(define (centroid points)
  (let ((count (length points)))
    (map (lambda (total) (/ total count))
         (reduce-left (lambda (p q) (map + p q)) (car points) (cdr points)))))

;; Returns better centres, and how far the points are from the old ones in all.
(define (improve centres points)
  (let ((groups (make-vector (vector-length centres) '())) (spread 0.0))
    (for-each (lambda (point)
                (let-values (((i d) (nearest centres point)))
                  (set! spread (+ spread d))
                  (vector-set! groups i (cons point (vector-ref groups i)))))
              points)
    (values (vector-map (lambda (group old) (if (null? group) old (centroid group))) groups centres)
            spread)))

(define (random-point i) (tabulate 4 (lambda (axis) (+ (modulo (* i (+ axis 1)) 5) (* 3.0 (uniform))))))

(define points (tabulate 3000 random-point))

(let next ((pass 1) (centres (list->vector (tabulate 10 random-point))))
  (let-values (((better spread) (improve centres points)))
    (when (zero? (modulo pass 10))
      (display (exact (round spread)))
      (newline))
    (when (< pass 30) (next (+ pass 1) better))))
