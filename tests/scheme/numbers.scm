;; R7RS 6.2: the report's examples, and what it calls an error.
(load "check.scm")

(define (both thunk) (call-with-values thunk list))
(define (near? a b) (< (magnitude (- a b)) (* 1e-12 (max 1 (magnitude b)))))
(define pi 3.141592653589793)
(define big (expt 10 30))

(test "each number belongs to its own level of the tower and those above"
  (define (levels x) (map (lambda (is?) (is? x)) (list number? complex? real? rational? integer?)))
  (for-each (lambda (x) (check-equal (levels x) '(#t #t #t #t #t))) (list 3 3.0 8/4 3+0i 1e10 big))
  (for-each (lambda (x) (check-equal (levels x) '(#t #t #t #t #f))) '(6/10 -2.5+0i 1e-300))
  (for-each (lambda (x) (check-equal (levels x) '(#t #t #t #f #f))) '(+inf.0 -inf.0 +nan.0))
  (for-each (lambda (x) (check-equal (levels x) '(#t #t #f #f #f))) '(3+4i -2.5+0.0i))
  (for-each (lambda (x) (check-equal (levels x) '(#f #f #f #f #f))) '(a "1" () #\1)))

(test "exactness"
  (check-equal (map exact? '(3.0 #e3.0 1/2 1+i 1.0+i)) '(#f #t #t #t #f))
  (check-equal (map inexact? '(3. 3)) '(#t #f))
  (check-equal (map exact-integer? '(32 32.0 32/5 a)) '(#t #f #f #f))
  (check-equal (map exact '(0.5 -0.0 1e18 1e19 1.5+2.0i 1.0+0.0i))
               '(1/2 0 1000000000000000000 10000000000000000000 3/2+2i 1))
  (check-equal (map inexact (list 1/4 big 1+2i 2.5)) '(0.25 1e30 1.0+2.0i 2.5))
  (check-equal (inexact->exact 0.1) 3602879701896397/36028797018963968)
  (check-equal (exact->inexact 1/3) 0.3333333333333333)
  (check-error (exact +inf.0) "exact: expected a finite number")
  (check-error (exact +nan.0) "exact: expected a finite number"))

(test "infinities and NaNs"
  (check-equal (map finite? '(3 +inf.0 3.0+inf.0i +nan.0)) '(#t #f #f #f))
  (check-equal (map infinite? '(3 +inf.0 +nan.0 3.0+inf.0i)) '(#f #t #f #t))
  (check-equal (map nan? '(+nan.0 32 +nan.0+5.0i 1+2i)) '(#t #f #t #f))
  (check-equal (list (+ +inf.0 +inf.0) (/ 1 0.0) (/ -1 0.0)) '(+inf.0 +inf.0 -inf.0))
  (check (nan? (+ +inf.0 -inf.0)))
  (for-each (lambda (nan) (check (eqv? nan +nan.0)))
            (list (/ 0.0 0.0) (- +nan.0) (- 1.0 +nan.0) (abs +nan.0) (sin +inf.0) -nan.0))
  (for-each (lambda (related?)
              (for-each (lambda (x) (check (not (or (related? x +nan.0) (related? +nan.0 x)))))
                        (list 0 1.0 1/2 big +nan.0)))
            (list = < > <= >=))
  (check (not (or (zero? +nan.0) (positive? +nan.0) (negative? +nan.0)))))

(test "negative zero"
  (check-equal (list (- 0.0) (+ -0.0) (+ 0 -0.0) (* -1 0.0) (abs -0.0) (round -0.4) (sqrt -0.0))
               '(-0.0 -0.0 -0.0 -0.0 0.0 -0.0 -0.0))
  (check (and (= 0.0 -0.0 0) (zero? -0.0) (not (negative? -0.0)) (not (eqv? 0.0 -0.0)))))

(test "comparisons are exact and transitive"
  (check (and (= 1 1.0 2/2) (< 1 3/2 2.0 big) (> big 1.0 -1/2) (<= 1 1 2) (>= 2 2 1) (= 1+i 1.0+i)))
  (check (not (or (< 1 2 2) (= 1 1 2) (= 1+i 1-i) (= 1/3 0.3333333333333333))))
  (for-each (lambda (n) (check (< (- n 1) (inexact n) (+ n 1))))
            (list (expt 2 53) (expt 2 59) (expt 2 60) (expt 2 1000) (- (expt 2 64))))
  (check (< -inf.0 (- (expt 10 400)) -1e308 (/ -1 (expt 10 400)) 0.0 5e-324 (expt 10 400) +inf.0)))

(test "signs and parity"
  (check-equal (map zero? '(0 0.0 0.0+0.0i 1 +i 1/2)) '(#t #t #t #f #f #f))
  (check-equal (map positive? (list 0 1/2 -1.0 big)) '(#f #t #f #t))
  (check-equal (map negative? (list 0 -1/2 1.0 (- big))) '(#f #t #f #t))
  (check-equal (map odd? (list 0 -1 3.0 1e300 (+ big 1))) '(#f #t #t #f #t))
  (check-equal (map even? (list 0 -1 -4.0 big)) '(#t #f #t #t)))

(test "max and min spread inexactness"
  (check-equal (list (max 3 4) (max 3.9 4) (min 3 4) (min 3 3.1) (max 1/2) (min 5 -inf.0 big))
               '(4 4.0 3 3.0 1/2 -inf.0))
  (check (and (nan? (max 1 +nan.0 2)) (nan? (min +nan.0 1)))))

(test "the four operations"
  (check-equal (list (+ 3 4) (+ 3) (+) (* 4) (*)) '(7 3 0 4 1))
  (check-equal (list (- 3 4) (- 3 4 5) (- 3) (/ 3 4 5) (/ 3)) '(-1 -6 -3 3/20 1/3))
  (check-equal (list (+ 1/2 1/2) (- 1/2 0.25) (* 2/3 3/4) (/ -1/2 -3) (/ 6 -4))
               '(1 0.25 1/2 1/6 -3/2))
  (check-equal (list (* +i +i) (/ 1+2i 3+4i) (+ 1+i 1-i) (* 2.0 1+i) (- 1 +i) (/ 2.0+4.0i 2))
               '(-1 11/25+2/25i 2 2.0+2.0i 1-i 1.0+2.0i))
  (check (near? (/ 1.0+2.0i 3+4i) 11/25+2/25i))
  (check-equal (list (* 0 1.5) (/ 0 1.5)) '(0 0))
  (check-equal (list (abs -7) (abs -1/2) (abs (- big)) (square 42) (square 2.0))
               (list 7 1/2 big 1764 4.0))
  (check-equal (list (add1 1) (sub1 1/2) (add1 0.5)) '(2 -1/2 1.5)))

(test "inexact complex numbers follow the formulas, whatever their parts"
  (define parts '(0.0 -0.0 1.5 -3.25 1e30 1e-300 1e300 +inf.0 +nan.0))
  (define (all-pairs? holds?)
    (not (memq #f (map (lambda (x) (not (memq #f (map (lambda (y) (holds? x y)) parts)))) parts))))
  (define (follows? a b c d)
    (let ((z (make-rectangular a b)) (w (make-rectangular c d)))
      (and (eqv? (+ z w) (make-rectangular (+ a c) (+ b d)))
           (eqv? (- z w) (make-rectangular (- a c) (- b d)))
           (eqv? (* z w) (make-rectangular (- (* a c) (* b d)) (+ (* b c) (* a d)))))))
  (check (all-pairs? (lambda (a b) (follows? a b b 1e30))))
  (check (all-pairs? (lambda (a b) (follows? -0.0 a b a))))
  (check (all-pairs? (lambda (a x)
                       (let ((z (make-rectangular a -0.0)))
                         (and (eqv? (+ x z) (make-rectangular (+ a x) -0.0))
                              (eqv? (- z x) (make-rectangular (- a x) -0.0))
                              (eqv? (* x z) (make-rectangular (* a x) (* -0.0 x)))
                              (eqv? (/ z x) (make-rectangular (/ a x) (/ -0.0 x))))))))
  (check-equal (list (* 0 1.0+2.0i) (* 2 1.0+2.0i) (- 1 1.0+2.0i)) '(0 2.0+4.0i 0.0-2.0i))
  (check-equal (* 1.0+2.0i 3.0+4.0i) -5.0+10.0i))

(test "an exact operand may be beyond a flonum's range"
  (let ((huge (expt 2 1100)))
    (check-equal (list (* huge (expt 2.0 -1074)) (/ (expt 2.0 1000) huge) (/ (/ huge) 5e-324))
                 (list (expt 2.0 26) (expt 2.0 -100) (expt 2.0 -26)))
    (check-equal (list (* 0.0 huge) (- huge +inf.0) (+ huge 1.0) (+ (/ huge) 1.0) (/ huge 0.0))
                 '(0.0 -inf.0 +inf.0 1.0 +inf.0))))

(test "dividing by an exact zero is an error"
  (for-each (lambda (x) (check-error (/ x 0) "/: division by zero")) (list 0 1 1.0 1/2 big 1+i))
  (check-error (/ 0) "division by zero")
  (for-each (lambda (divide)
              (check-error (divide 1 0) "division by zero")
              (check-error (divide big 0.0) "division by zero"))
            (list floor/ floor-quotient floor-remainder truncate/ truncate-quotient
                  truncate-remainder quotient remainder modulo)))

(test "integer division"
  (define (table divide)
    (map (lambda (n d) (both (lambda () (divide n d)))) '(5 -5 5 -5 -5.0) '(2 2 -2 -2 -2)))
  (check-equal (table floor/) '((2 1) (-3 1) (-3 -1) (2 -1) (2.0 -1.0)))
  (check-equal (table truncate/) '((2 1) (-2 -1) (-2 1) (2 -1) (2.0 -1.0)))
  (check-equal (table floor-quotient) '((2) (-3) (-3) (2) (2.0)))
  (check-equal (table floor-remainder) '((1) (1) (-1) (-1) (-1.0)))
  (check-equal (table truncate-quotient) '((2) (-2) (-2) (2) (2.0)))
  (check-equal (table truncate-remainder) '((1) (-1) (1) (-1) (-1.0)))
  (check-equal (map table (list quotient remainder modulo))
               (map table (list truncate-quotient truncate-remainder floor-remainder))))

(test "a product of two words is divided by one"
  (let ((product (+ (* 1000000007 (expt 2 70)) 12345)))
    (check-equal (list (modulo product 1000000007) (modulo (- product) 1000000007))
                 '(12345 999987662))
    (check-equal (list (remainder (- product) 1000000007) (quotient product 1000000007))
                 (list -12345 (expt 2 70)))
    (check-equal (modulo (- (expt 2 128) 1) (- (expt 2 64) 59)) 3480)))

(test "decimal digits are read on each side of a fixnum's range"
  (check-equal (map string->number '("007" "999999999999999999" "9999999999999999999" "1:" "/1" ""))
               (list 7 (- (expt 10 18) 1) (- (expt 10 19) 1) #f #f #f)))

(test "divisors and multiples"
  (check-equal (list (gcd 32 -36) (gcd) (gcd -5) (gcd 0 (- big)) (gcd 12.0 18 8))
               (list 4 0 5 big 2.0))
  (check-equal (list (lcm 32 -36) (lcm 32.0 -36) (lcm) (lcm -5) (lcm 0 5)) '(288 288.0 1 5 0)))

(test "numerator and denominator"
  (check-equal (map numerator '(6/4 -6/4 5 5.5)) '(3 -3 5 11.0))
  (check-equal (map denominator (list 6/4 (inexact 6/4) 0 5.0)) '(2 2.0 1 1.0)))

(test "rounding"
  (define (all x) (list (floor x) (ceiling x) (truncate x) (round x)))
  (check-equal (all -4.3) '(-5.0 -4.0 -4.0 -4.0))
  (check-equal (all 3.5) '(3.0 4.0 3.0 4.0))
  (check-equal (all 2.5) '(2.0 3.0 2.0 2.0))
  (check-equal (all 7/2) '(3 4 3 4))
  (check-equal (all -5/2) '(-3 -2 -2 -2))
  (check-equal (all -5/3) '(-2 -1 -1 -2))
  (check-equal (all 7) '(7 7 7 7))
  (check-equal (all +inf.0) '(+inf.0 +inf.0 +inf.0 +inf.0)))

(test "rationalize finds the simplest number in reach"
  (check-equal (rationalize (exact .3) 1/10) 1/3)
  (check-equal (rationalize .3 1/10) #i1/3)
  (check-equal (map rationalize '(-3/10 1/4 22/7 5/2 355/113) '(1/10 -1/4 0 1/2 1/100))
               '(-1/3 0 22/7 2 22/7))
  (check-equal (map rationalize '(3 +inf.0 +inf.0) '(+inf.0 3 +inf.0)) '(0.0 +inf.0 +nan.0)))

(test "transcendental functions"
  (check-equal (list (exp 0) (log 1) (sin 0) (cos 0) (tan 0) (asin 0) (acos 1) (atan 0))
               '(1 0 0 1 0 0 0 0))
  (for-each (lambda (z)
              (check (near? (exp (log z)) z))
              (check (near? (sin (asin z)) z))
              (check (near? (cos (acos z)) z))
              (check (near? (tan (atan z)) z))
              (check (near? (asin z) (* -i (log (+ (* +i z) (sqrt (- 1 (* z z))))))))
              (check (near? (acos z) (- (/ pi 2) (asin z)))))
            '(1/2 -0.25 2 -2.0 1+2i -0.5-3.0i))
  (check-equal (list (log 100 10) (log 4096 2) (log 0.0)) '(2.0 12.0 -inf.0))
  (check-equal (log -0.0) (make-rectangular -inf.0 pi))
  (check (near? (log (expt 10 400)) (* 400 (log 10))))
  (check (near? (log (expt 10 -400)) (* -400 (log 10)))))

(test "atan of two arguments follows the report's table"
  (check-equal (map atan '(0 0.0 -0.0 1 1 0 -0.0 -1) '(1.0 1 1 1 0 -1 -1 0))
               (list 0 0.0 -0.0 (/ pi 4) (/ pi 2) pi (- pi) (/ pi -2)))
  (check-equal (map atan '(0.0 -0.0 0.0 -0.0) '(0.0 0.0 -0.0 -0.0)) (list 0.0 -0.0 pi (- pi)))
  (check (near? (atan (expt 10 400) (* 2 (expt 10 400))) (atan 1/2)))
  (check-error (atan 0 0) "atan"))

(test "square roots are exact where they can be"
  (check-equal (map sqrt (list 9 -1 1/4 -4/9 3+4i -3-4i +2i (* big big)))
               (list 3 +i 1/2 +2/3i 2+i 1-2i 1+i big))
  (check-equal (map sqrt '(2 4.0 -4.0 1/2)) '(1.4142135623730951 2.0 0.0+2.0i 0.7071067811865476))
  (check (near? (square (sqrt 1+i)) 1+i))
  (check (near? (sqrt (expt 10 401)) (* 1e200 (sqrt 10))))
  (check-equal (both (lambda () (exact-integer-sqrt 4))) '(2 0))
  (check-equal (both (lambda () (exact-integer-sqrt 5))) '(2 1))
  (check-error (exact-integer-sqrt -1) "exact-integer-sqrt")
  (check-error (exact-integer-sqrt 4.0) "exact-integer-sqrt"))

(test "powers are exact where they can be"
  (check-equal (map expt '(3 2 -2/3 4 8/27 -4 1+i 1+i +i) '(3 -2 -3 1/2 -2/3 3/2 2 -2 7))
               '(27 1/4 -27/8 2 9/4 -8i +2i -1/2i -i))
  (check-equal (map expt '(0 0 0 0.0 0 0.0) '(0 1 1+i 0 1.0 -1)) '(1 0 0 1.0 0.0 +inf.0))
  (check-equal (map expt '(2.0 2 -2 -2.0 2.5) '(3 0.5 3.0 -1 0)) (list 8.0 (sqrt 2) -8.0 -0.5 1))
  (check-equal (map (lambda (base) (expt base (+ big 1))) '(0 1 -1 +i -1.0 0.5))
               '(0 1 -1 +i -1.0 0.0))
  (check (near? (expt -8 1/3) (make-polar 2 (/ pi 3))))
  (check (near? (expt +i +i) (exp (/ pi -2))))
  (check (near? (expt (expt 10 400) 0.25) 1e100))
  (check-error (expt 0 -1) "expt: division by zero")
  (check-error (expt 0 +i) "expt"))

(test "complex numbers come apart as they were put together"
  (check-equal (map make-rectangular '(1 1.5 1) '(2 0 2.0)) '(1+2i 1.5 1.0+2.0i))
  (check-equal (map real-part '(1+2i 1.5)) '(1 1.5))
  (check-equal (map imag-part '(1+2i 1.5)) '(2 0))
  (check-equal (map magnitude '(3+4i -5 3.0-4.0i 1+i)) (list 5 5 5.0 (sqrt 2)))
  (check-equal (map angle '(1 -1 +i)) (list 0 pi (/ pi 2)))
  (check-equal (make-polar 2 0) 2)
  (check (near? (make-polar (magnitude 1+2i) (angle 1+2i)) 1+2i)))

(test "each procedure refuses what is not in its domain, by name"
  (define (refuses culprit arities names)
    (for-each (lambda (name)
                (for-each (lambda (shape)
                            (check-error (apply (eval name (interaction-environment))
                                                (map (lambda (good) (or good culprit)) shape))
                                         (string-append (symbol->string name) ": expected")))
                          arities))
              names))
  (define unary '((#f)))
  (define binary '((#f 1) (0 #f)))
  (define any-count '((#f) (#f 1) (0 #f) (2 1 #f)))
  (refuses 'x any-count '(+ - * / =))
  (refuses 'x binary '(expt log))
  (refuses "1" unary '(exact? inexact? finite? infinite? nan? zero? exp log sin cos tan asin acos
                       atan square sqrt real-part imag-part magnitude angle exact inexact
                       exact->inexact inexact->exact number->string add1 sub1))
  (refuses +i any-count '(< > <= >= max min))
  (refuses +i binary '(atan rationalize make-rectangular make-polar))
  (refuses +i unary '(positive? negative? abs floor ceiling truncate round))
  (refuses +inf.0 unary '(numerator denominator odd? even?))
  (refuses 1/2 any-count '(gcd lcm))
  (refuses 1.5 binary '(floor/ floor-quotient floor-remainder truncate/ truncate-quotient
                        truncate-remainder quotient remainder modulo)))

(test "an exact operand is not rounded out of range, or to where its function is steep"
  (define big (expt 10 400))
  (define tiny (/ big))
  (define (near? z expected) (< (magnitude (- (/ z expected) 1)) 1e-10))
  (check (near? (sqrt (make-rectangular big 1)) 1e+200+5e-201i))
  (check (near? (sqrt (make-rectangular -1 tiny)) 0+1i))
  (check (near? (sqrt (make-rectangular tiny (- tiny))) 1.09868411347e-200-4.55089860562e-201i))
  (check (near? (imag-part (sqrt (make-rectangular big 1))) 5e-201))
  (check (near? (log (make-rectangular tiny tiny)) -920.687463607+0.785398163397i))
  (check (near? (log (+ 1 (expt 10 -30))) 1e-30))
  (check (near? (log (+ 1 tiny tiny) (+ 1 tiny)) 2))
  (check (near? (sin big) -0.998538231983))
  (check (near? (cos (+ (expt 10 22) 1)) 0.999796443321))
  (check (near? (tan (/ big -3)) 0.601639599553))
  (check (near? (exp (* big +i)) -0.0540499701024-0.998538231983i))
  (check (near? (make-polar 2 big) -0.108099940205-1.99707646397i))
  (check (near? (asin big) 1.57079632679-921.727184378i))
  (check (near? (acos (make-rectangular 1 big)) 1.57079632679-921.727184378i))
  (check (near? (acos (- 1 tiny)) 1.41421356237e-200))
  (check (near? (atan (make-rectangular tiny 1)) 0.785398163397+460.863592189i))
  (check (near? (atan -3i) -1.57079632679-0.34657359028i))
  (check (near? (expt big +i) -0.853885988758-0.520460102412i))
  (check (near? (expt (* big +i) 1/3) 1.86579517236e+133+1.07721734502e+133i))
  (check (near? (expt -1 (+ big 1/3)) 0.5+0.866025403784i))
  (check (near? (expt (+ 1 tiny) (+ big 1/2)) 2.71828182846))
  (check (near? (expt 0.0+1.0i (+ big 2)) -1))
  (check (near? (/ (make-rectangular big big) 1e300+1e300i) 1e+100))
  (check (near? (+ (* 2 (expt 10 308)) -1e308) 1e+308))
  (check-equal (list (expt 0.0 tiny) (expt -0.0 (+ big 1)) (expt 0.0 (- tiny))) '(0.0 -0.0 +inf.0))
  (check-equal (expt 2.0+0.0i 2000) +inf.0+0.0i)
  (check-error (expt 2 (* big +i)) "the exponent is too large"))

(finish)
