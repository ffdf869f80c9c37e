;; R6RS's bitwise operations, and its arithmetic on fixnums alone and on flonums alone. The last two
;; check their arguments, and are otherwise the general operations.

(define-library (rnrs arithmetic bitwise)
  (import (tally system))
  (export bitwise-not bitwise-and bitwise-ior bitwise-xor bitwise-if bitwise-bit-count
          (rename integer-length bitwise-length) (rename first-set-bit bitwise-first-bit-set)
          bitwise-bit-set? bitwise-copy-bit (rename bit-field bitwise-bit-field)
          bitwise-copy-bit-field (rename arithmetic-shift bitwise-arithmetic-shift)
          bitwise-arithmetic-shift-left bitwise-arithmetic-shift-right bitwise-rotate-bit-field
          (rename bit-field-reverse bitwise-reverse-bit-field))
  (begin
    (define (bitwise-bit-count i)
      "(bitwise-bit-count i) The count of 1 bits, or if I is negative, the complement of its 0s."
      (bitwise-check 'bitwise-bit-count i)
      (if (< i 0) (bitwise-not (bit-count i)) (bit-count i)))

    (define (bitwise-bit-set? i index)
      "(bitwise-bit-set? i index) Whether the bit at INDEX is 1."
      (bitwise-check 'bitwise-bit-set? i)
      (%check-count 'bitwise-bit-set? index)
      (bit-set? index i))

    (define (bitwise-copy-bit i index bit)
      "(bitwise-copy-bit i index bit) I, with BIT, which is 0 or 1, at INDEX."
      (unless (memv bit '(0 1)) (%wrong-type 'bitwise-copy-bit "0 or 1" bit))
      (copy-bit index i (= bit 1)))

    (define (bitwise-copy-bit-field i start end source)
      "(bitwise-copy-bit-field i start end source) I, with SOURCE's low bits from START to END."
      (bit-field-replace i source start end))

    (define (bitwise-arithmetic-shift-left i count)
      "(bitwise-arithmetic-shift-left i count) I times 2 to the power COUNT."
      (%check-count 'bitwise-arithmetic-shift-left count)
      (arithmetic-shift i count))

    (define (bitwise-arithmetic-shift-right i count)
      "(bitwise-arithmetic-shift-right i count) I over 2 to the power COUNT, rounded down."
      (%check-count 'bitwise-arithmetic-shift-right count)
      (arithmetic-shift i (- count)))

    (define (bitwise-rotate-bit-field i start end count)
      "(bitwise-rotate-bit-field i start end count) I, with the bits from START to END rotated up."
      (bit-field-rotate i count start end))))

(define-library (tally private rnrs restriction)
  (import (tally system))
  (export define-restricted)
  (begin
    ;; (define-restricted argument result (name operation formals) ...) makes each NAME the
    ;; OPERATION, with its arguments passed through ARGUMENT and its result through RESULT. Those
    ;; two take NAME first. FORMALS is a list of the arguments' names, or `any`.
    (define-syntax define-restricted
      (er-macro-transformer
       (lambda (form rename compare)
         (define (definition argument result name operation formals)
           (define (checked variable)
             `(,argument ',name ,variable))
           (define (clause formals . text)
             `(,formals ,@text (,result ',name (,operation ,@(map checked formals)))))
           (define (text words)
             (apply string-append
                    (map (lambda (part) (if (symbol? part) (symbol->string part) part))
                         `("(" ,name ,@(apply append (map (lambda (word) (list " " word)) words))
                           ") Like " ,operation ", for " ,argument "s."))))
           `(define ,name
              (case-lambda
                ,@(if (eq? formals 'any)
                      `(,(clause '(x y) (text '(x ...)))
                        (all
                         (,result ',name (apply ,operation (map (lambda (x) ,(checked 'x)) all)))))
                      (list (clause formals (text formals)))))))
         (cons 'begin
               (map (lambda (row) (apply definition (cadr form) (caddr form) row))
                    (cdddr form))))))))

(define-library (rnrs arithmetic fixnums)
  (import (tally system) (tally private rnrs restriction) (tally private rnrs conditions)
          (only (tally private rnrs base) div mod div-and-mod div0 mod0 div0-and-mod0)
          (rnrs arithmetic bitwise))
  (export fixnum? fixnum-width least-fixnum greatest-fixnum fx=? fx>? fx<? fx>=? fx<=? fxzero?
          fxpositive? fxnegative? fxodd? fxeven? fxmax fxmin fx+ fx* fx- fxdiv-and-mod fxdiv fxmod
          fxdiv0-and-mod0 fxdiv0 fxmod0 fx+/carry fx-/carry fx*/carry fxnot fxand fxior fxxor fxif
          fxbit-count fxlength fxfirst-bit-set fxbit-set? fxcopy-bit fxbit-field fxcopy-bit-field
          fxarithmetic-shift fxarithmetic-shift-left fxarithmetic-shift-right fxrotate-bit-field
          fxreverse-bit-field)
  (begin
    (define width 61)
    (define least (- (expt 2 (- width 1))))
    (define greatest (- (expt 2 (- width 1)) 1))

    (define (fixnum-width)
      "(fixnum-width) The bits in a fixnum: 61."
      width)

    (define (least-fixnum)
      "(least-fixnum) The most negative fixnum."
      least)

    (define (greatest-fixnum)
      "(greatest-fixnum) The most positive fixnum."
      greatest)

    (define (fixnum? x)
      "(fixnum? x) Whether X is an exact integer that fits in 61 bits."
      (and (exact-integer? x) (<= least x) (<= x greatest)))

    (define (fixnum who x)
      (if (fixnum? x) x (%wrong-type who "a fixnum" x)))

    (define (fitting who x)
      (if (fixnum? x)
          x
          (raise-condition (make-implementation-restriction-violation) who
                           "the result is not a fixnum:" (list x))))

    (define (all-fitting who results)
      (for-each (lambda (x) (fitting who x)) (%values->list results))
      results)

    (define (as-it-is who x) x)

    (define-restricted fixnum as-it-is
      (fx=? = any) (fx>? > any) (fx<? < any) (fx>=? >= any) (fx<=? <= any) (fxzero? zero? (x))
      (fxpositive? positive? (x)) (fxnegative? negative? (x)) (fxodd? odd? (x)) (fxeven? even? (x))
      (fxmax max any) (fxmin min any) (fxmod mod (x y)) (fxmod0 mod0 (x y)) (fxnot bitwise-not (x))
      (fxand bitwise-and any) (fxior bitwise-ior any) (fxxor bitwise-xor any)
      (fxif bitwise-if (mask x y)) (fxbit-count bitwise-bit-count (x)) (fxlength bitwise-length (x))
      (fxfirst-bit-set bitwise-first-bit-set (x)) (fxbit-set? bitwise-bit-set? (x index)))

    (define-restricted fixnum fitting
      (fx+ + any) (fx* * any) (fx- - any) (fxdiv div (x y)) (fxdiv0 div0 (x y))
      (fxcopy-bit bitwise-copy-bit (x index bit)) (fxbit-field bitwise-bit-field (x start end))
      (fxcopy-bit-field bitwise-copy-bit-field (x start end source))
      (fxarithmetic-shift bitwise-arithmetic-shift (x count))
      (fxarithmetic-shift-left bitwise-arithmetic-shift-left (x count))
      (fxarithmetic-shift-right bitwise-arithmetic-shift-right (x count))
      (fxrotate-bit-field bitwise-rotate-bit-field (x start end count))
      (fxreverse-bit-field bitwise-reverse-bit-field (x start end)))

    (define-restricted fixnum all-fitting
      (fxdiv-and-mod div-and-mod (x y)) (fxdiv0-and-mod0 div0-and-mod0 (x y)))

    (define (with-carry who operation x y z)
      (let ((result (operation (fixnum who x) (fixnum who y) (fixnum who z))))
        (values (mod0 result (expt 2 width)) (div0 result (expt 2 width)))))

    (define (fx+/carry x y z)
      "(fx+/carry x y z) X + Y + Z, as a fixnum and a carry."
      (with-carry 'fx+/carry + x y z))

    (define (fx-/carry x y z)
      "(fx-/carry x y z) X - Y - Z, as a fixnum and a carry."
      (with-carry 'fx-/carry - x y z))

    (define (fx*/carry x y z)
      "(fx*/carry x y z) XY + Z, as a fixnum and a carry."
      (with-carry 'fx*/carry (lambda (x y z) (+ (* x y) z)) x y z))))

(define-library (rnrs arithmetic flonums)
  (import (tally system) (tally private rnrs restriction) (tally private rnrs conditions)
          (only (tally private rnrs base) div mod div-and-mod div0 mod0 div0-and-mod0)
          (only (rnrs arithmetic fixnums) fixnum?))
  (export flonum? real->flonum fixnum->flonum fl=? fl<? fl>? fl<=? fl>=? flinteger? flzero?
          flpositive? flnegative? flodd? fleven? flfinite? flinfinite? flnan? flmax flmin fl+ fl*
          fl- fl/ flabs fldiv-and-mod fldiv flmod fldiv0-and-mod0 fldiv0 flmod0 flnumerator
          fldenominator flfloor flceiling fltruncate flround flexp fllog flsin flcos fltan flasin
          flacos flatan flsqrt flexpt &no-infinities make-no-infinities-violation
          no-infinities-violation? &no-nans make-no-nans-violation no-nans-violation?)
  (begin
    (define (flonum? x)
      "(flonum? x) Whether X is an inexact real number."
      (and (real? x) (inexact? x)))

    (define (real->flonum x)
      "(real->flonum x) The flonum nearest to X."
      (if (real? x) (inexact x) (%wrong-type 'real->flonum "a real number" x)))

    (define (fixnum->flonum x)
      "(fixnum->flonum x) The flonum nearest to the fixnum X."
      (if (fixnum? x) (inexact x) (%wrong-type 'fixnum->flonum "a fixnum" x)))

    (define (flonum who x)
      (if (flonum? x) x (%wrong-type who "a flonum" x)))

    (define (as-it-is who x) x)

    (define (as-flonum who x)
      (if (real? x) (inexact x) +nan.0))

    (define-restricted flonum as-it-is
      (fl=? = any) (fl<? < any) (fl>? > any) (fl<=? <= any) (fl>=? >= any) (flinteger? integer? (x))
      (flzero? zero? (x)) (flpositive? positive? (x)) (flnegative? negative? (x)) (flodd? odd? (x))
      (fleven? even? (x)) (flfinite? finite? (x)) (flinfinite? infinite? (x)) (flnan? nan? (x))
      (flmax max any) (flmin min any) (fl- - any) (fl/ / any) (flabs abs (x))
      (fldiv-and-mod div-and-mod (x y)) (fldiv div (x y)) (flmod mod (x y))
      (fldiv0-and-mod0 div0-and-mod0 (x y)) (fldiv0 div0 (x y)) (flmod0 mod0 (x y))
      (flfloor floor (x)) (flceiling ceiling (x)) (fltruncate truncate (x)) (flround round (x))
      (flexp exp (x)) (flsin sin (x)) (flcos cos (x)) (fltan tan (x)) (flatan atan any))

    (define-restricted flonum as-flonum
      (fl+ + any) (fl* * any) (fllog log any) (flasin asin (x)) (flacos acos (x)) (flsqrt sqrt (x))
      (flexpt expt (x y)))

    (define (flnumerator x)
      "(flnumerator x) Like numerator, for flonums. It is X if that is not finite."
      (if (and (finite? (flonum 'flnumerator x)) (not (zero? x))) (numerator x) x))

    (define (fldenominator x)
      "(fldenominator x) Like denominator, for flonums. It is 1.0 for an infinity."
      (cond ((finite? (flonum 'fldenominator x)) (denominator x))
            ((nan? x) x)
            (else 1.0)))))
