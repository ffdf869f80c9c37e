;; The numeric procedures that may take many steps, and so must be open to preemption.

(define (rationalize x tolerance)
  "(rationalize x tolerance) The simplest rational number that is within TOLERANCE of X."
  (unless (real? x) (%wrong-type 'rationalize "a real number" x))
  (unless (real? tolerance) (%wrong-type 'rationalize "a real number" tolerance))
  (cond ((nan? x) x)
        ((nan? tolerance) tolerance)
        ((infinite? tolerance) (if (infinite? x) (- x x) 0.0))
        ((infinite? x) x)
        (else
         (let* ((low (- (exact x) (abs (exact tolerance))))
                (high (+ (exact x) (abs (exact tolerance))))
                (simplest (cond ((positive? low) (simplest-rational low high))
                                ((negative? high) (- (simplest-rational (- high) (- low))))
                                (else 0))))
           (if (and (exact? x) (exact? tolerance)) simplest (inexact simplest))))))

;; Follows the continued fractions of LOW = a/b and HIGH = c/d, both positive, until they part.
;; p/q is the latest convergent that they share, and old-p/old-q the one before.
(define (simplest-rational low high)
  (let loop ((a (numerator low)) (b (denominator low))
             (c (numerator high)) (d (denominator high))
             (p 1) (q 0) (old-p 0) (old-q 1))
    (let* ((term (quotient a b))
           (low-rest (- a (* term b)))
           (high-rest (- c (* term d))))
      (if (or (zero? low-rest) (>= high-rest d))
          (let ((last (if (zero? low-rest) term (+ term 1))))
            (/ (+ (* last p) old-p) (+ (* last q) old-q)))
          (loop d high-rest b low-rest
                (+ (* term p) old-p) (+ (* term q) old-q) p q)))))
