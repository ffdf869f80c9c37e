;; The parts of the math collection that exercises use.

(define-library (math base)
  (import (tally system) (only (srfi 1) fold))
  (reexport (racket math))
  (export sum euler.0 phi.0)
  (begin
    (define euler.0 (exp 1))
    (define phi.0 (/ (+ 1 (sqrt 5)) 2))
    (define (sum numbers) (fold + 0 numbers))))

(define-library (math number-theory)
  (import (tally system) (only (srfi 1) append-map every fold))
  (export divides? coprime? prime? next-prime nth-prime factorize prime-divisors divisors factorial
          binomial fibonacci modular-expt)
  (begin
    (define (divides? m n) (and (not (= m 0)) (= (remainder n m) 0)))
    (define (coprime? . numbers) (= (apply gcd numbers) 1))

    (define (modular-expt base exponent modulus)
      (%check-count 'modular-expt exponent)
      (do ((base (modulo base modulus) (modulo (* base base) modulus))
           (exponent exponent (quotient exponent 2))
           (result (modulo 1 modulus) (if (odd? exponent) (modulo (* result base) modulus) result)))
          ((= exponent 0) result)))

    ;; Miller and Rabin's test, which these bases make exact below 3 * 10^24.
    (define bases '(2 3 5 7 11 13 17 19 23 29 31 37 41))

    (define (prime? number)
      (let ((n (abs number)))
        (define (passes? base)
          (let* ((twos (first-set-bit (- n 1)))
                 (start (modular-expt base (arithmetic-shift (- n 1) (- twos)) n)))
            (or (= start 1)
                (let next ((x start) (left twos))
                  (and (> left 0) (or (= x (- n 1)) (next (modulo (* x x) n) (- left 1))))))))
        (if (<= n 41)
            (and (memv n bases) #t)
            (and (every (lambda (base) (not (divides? base n))) bases) (every passes? bases)))))

    (define (next-prime n) (if (prime? (+ n 1)) (+ n 1) (next-prime (+ n 1))))

    (define (nth-prime index)
      (%check-count 'nth-prime index)
      (do ((index index (- index 1)) (prime 2 (next-prime prime))) ((= index 0) prime)))

    ;; A list of (prime exponent).
    (define (factorize number)
      (let next ((n number) (factor 2) (exponent 0))
        (cond ((and (> n 1) (divides? factor n)) (next (quotient n factor) factor (+ exponent 1)))
              ((> exponent 0) (cons (list factor exponent) (next n (+ factor 1) 0)))
              ((<= n 1) '())
              (else (next n (if (> (* factor factor) n) n (+ factor 1)) 0)))))

    (define (prime-divisors n) (map car (factorize (abs n))))

    (define (divisors n)
      (define (with-powers factor smaller)
        (append-map (lambda (exponent)
                      (map (lambda (d) (* d (expt (car factor) exponent))) smaller))
                    (iota (+ (cadr factor) 1))))
      (if (= n 0) '() (sort (fold with-powers '(1) (factorize (abs n))) <)))

    (define (factorial n) (fold * 1 (iota n 1)))
    (define (binomial n k) (if (> k n) 0 (quotient (fold * 1 (iota k n -1)) (factorial k))))

    (define (fibonacci n)
      (%check-count 'fibonacci n)
      (do ((n n (- n 1)) (a 0 b) (b 1 (+ a b))) ((= n 0) a)))))

(define-library (math)
  (reexport (math base) (math number-theory)))
