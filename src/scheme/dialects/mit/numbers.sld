;; The functions in which MIT Scheme differs: mostly over when a result is exact. Its zeros, NaNs and
;; complex numbers are the primitives' own work: see src/vm/top_level.h.

(define-library (tally private mit numbers)
  (import (tally system) (prefix (only (scheme r5rs) expt atan angle log) plain-))
  (export expt atan angle log %expand-difference)
  (begin
    (define (flonum? x) (and (real? x) (inexact? x)))

    ;; The compiler would take (- a b c) to be (- (- a b) c), which is not how MIT Scheme rounds it.
    ;; So this dialect's expand-call leaves such a call to the procedure, and likewise for /.
    (define (%expand-difference form scope)
      (and (syntax-list? form 4 #f)
           (identifier? (car form))
           (memq (identifier->symbol (car form)) '(- /))
           (core-ordered-call form
                              (append (list (core-quote apply))
                                      (expand-each form scope)
                                      (list (core-quote '())))
                              scope)))

    ;; By repeated squaring, which rounds otherwise than the C library does.
    (define (flonum-power x n)
      (let next ((x x) (n n) (result 1.))
        (if (= n 0) result (next (* x x) (quotient n 2) (if (odd? n) (* result x) result)))))

    ;; Of fractional powers, only a square root and an integer's root may be exact.
    (define (may-be-exact? base power)
      (and (exact? base)
           (exact? power)
           (or (integer? power)
               (= (* 2 power) 1)
               (and (integer? base) (= (numerator power) 1)))))

    (define (expt base power)
      "(expt z1 z2) Z1 to the power Z2, which is exact wherever MIT Scheme's is."
      (cond ((not (and (real? base) (real? power))) (plain-expt base power))
            ((and (zero? base) (< power 0)) (%fail 'error "expt: division by zero"))
            ((and (eq? base 0) (> power 0)) 0)
            ((and (zero? base) (eq? power 0)) 1)
            ((and (inexact? base) (exact-integer? power) (< (integer-length power) 64))
             (cond ((>= power 0) (flonum-power base power))
                   ((< (abs base) 1) (/ (flonum-power base (- power))))
                   (else (plain-expt base power))))
            ((may-be-exact? base power) (plain-expt base power))
            (else (inexact (plain-expt base (if (integer? power) power (inexact power)))))))

    (define atan
      (case-lambda
        ((z) "(atan z) or (atan y x) The arctangent, which is inexact if an argument is."
             (plain-atan z))
        ((y x) (if (eq? y 0) (angle-of-real x) (plain-atan y x)))))

    (define (angle-of-real x)
      (cond ((eq? x 0) 0)
            ((flonum? x) (plain-atan 0. x))
            (else (plain-atan 0 x))))

    (define (angle z)
      "(angle z) The angle of Z, which is inexact if Z is."
      (if (real? z) (angle-of-real z) (plain-angle z)))

    (define log
      (case-lambda
        ((z) "(log z [base]) The logarithm of Z." (plain-log (if (eqv? z -0.) 0. z)))
        ((z base) (plain-log z base))))))
