;; Procedures of R7RS's that give something else in Racket. r5rs and sicp have the first few too.

(define-library (tally private racket variants)
  (import (tally system) (tally private racket lambda) (tally private racket printf)
          (prefix (only (scheme r5rs) expt log make-string symbol->string quotient remainder modulo
                        substring gcd lcm)
                  plain-))
  (export expt log make-string symbol->string char-numeric? string->bytes/utf-8 bytes->string/utf-8
          quotient remainder modulo call/ec (rename call/ec call-with-escape-continuation) let/ec
          substring gcd lcm)
  (begin
    (define (expt base power)
      (cond ((and (eq? power 0) (number? base)) 1)
            ((and (eq? base 0) (real? power) (> power 0)) 0)
            ((eqv? power (/ 1 2)) (sqrt base))
            ((and (rational? power) (exact? power) (not (integer? power)) (not (eq? base 1)))
             (plain-expt base (inexact power)))
            (else (plain-expt base power))))

    ;; A zero is exact if an exact operand alone decides it.

    (define (quotient n d)
      (let ((result (plain-quotient n d)))
        (if (eq? n 0) 0 result)))

    (define (left-over result n d)
      (if (or (eq? n 0) (eq? d 1) (eq? d -1)) 0 result))

    (define (remainder n d) (left-over (plain-remainder n d) n d))
    (define (modulo n d) (left-over (plain-modulo n d) n d))

    ;; OUTER combines the numerators, and INNER the denominators.
    (define (combine-rationals who outer inner numbers)
      (for-each (lambda (q) (%check who rational? "rational?" q)) numbers)
      (/ (apply outer (map numerator numbers))
         (if (null? numbers) 1 (apply inner (map denominator numbers)))))

    (define-syntax define-for-rationals
      (syntax-rules ()
        ((_ name outer inner text)
         (define name
           (case-lambda
             ((a b) text
                    (if (and (exact-integer? a) (exact-integer? b))
                        (outer a b)
                        (combine-rationals 'name outer inner (list a b))))
             (numbers (combine-rationals 'name outer inner numbers)))))))

    (define-for-rationals gcd plain-gcd plain-lcm
      "(gcd q ...) The greatest common divisor of the rationals.")
    (define-for-rationals lcm plain-lcm plain-gcd
      "(lcm q ...) The least common multiple of the rationals.")

    (define log
      (case-lambda
        ((z) (if (eq? z 0) (%fail 'error "log: division by zero") (plain-log z)))
        ((z base) (if (or (eq? z 0) (eq? base 0)) (log 0) (plain-log z base)))))

    (define (make-string size (fill #\null)) (plain-make-string size fill))
    (define (symbol->string symbol) (string-copy (plain-symbol->string symbol)))

    (define (substring text start (end (string-length (%check 'substring string? "string?" text))))
      (let ((size (and (string? text) (exact-integer? start) (exact-integer? end) (>= start 0)
                       (>= end 0) (string-length text))))
        (cond ((or (not size) (<= start end size)) (plain-substring text start end))
              ((> start size) (raise-range-error 'substring "string" "starting " start text 0 size))
              ((> end size) (raise-range-error 'substring "string" "ending " end text 0 size))
              (else (%contract-error
                     'substring
                     (format "ending index is smaller than starting index\n  ending index: ~a" end)
                     (format "\n  starting index: ~a\n  valid range: [0, ~a]\n  string: ~e"
                             start size text))))))

    (define (char-numeric? c)
      (and (memq (%char-category (%check 'char-numeric? char? "char?" c)) '(Nd Nl No)) #t))

    (define (string->bytes/utf-8 text (replacement #f) (start 0) (end #f))
      (if end (string->utf8 text start end) (string->utf8 text start)))

    (define (bytes->string/utf-8 bytes (replacement #f) (start 0) (end #f))
      (when replacement
        (%contract-error 'bytes->string/utf-8 "an error character is not supported"))
      (if end (utf8->string bytes start end) (utf8->string bytes start)))

    (define (call/ec procedure)
      (let ((inside? (box #f)))
        (call/cc
         (lambda (k)
           (define (continuation . results)
             (unless (unbox inside?)
               (%contract-error "continuation application"
                                "attempt to jump into an escape continuation"))
             (apply k results))
           (dynamic-wind (lambda () (set-box! inside? #t))
                         (lambda () (procedure continuation))
                         (lambda () (set-box! inside? #f)))))))

    (define-syntax let/ec
      (syntax-rules ()
        ((_ name first rest ...) (call/ec (lambda (name) first rest ...)))))))
