;; The SRFIs about numbers.

(define-library (srfi 27)
  (export random-integer random-real default-random-source make-random-source random-source?
          random-source-state-ref random-source-state-set! random-source-randomize!
          random-source-pseudo-randomize! random-source-make-integers random-source-make-reals))

(define-library (srfi 151)
  (export bitwise-not bitwise-and bitwise-ior bitwise-xor bitwise-eqv bitwise-nand bitwise-nor
          bitwise-andc1 bitwise-andc2 bitwise-orc1 bitwise-orc2 arithmetic-shift bit-count
          integer-length bitwise-if bit-set? copy-bit bit-swap any-bit-set? every-bit-set?
          first-set-bit bit-field bit-field-any? bit-field-every? bit-field-clear bit-field-set
          bit-field-replace bit-field-replace-same bit-field-rotate bit-field-reverse bits->list
          list->bits bits->vector vector->bits bits bitwise-fold bitwise-for-each bitwise-unfold
          make-bitwise-generator))

;; Mostly older names for SRFI 151's procedures.
(define-library (srfi 60)
  (import (scheme base) (srfi 151))
  (export bitwise-and bitwise-ior bitwise-xor bitwise-not bitwise-if bit-count integer-length
          first-set-bit bit-set? copy-bit bit-field arithmetic-shift integer->list list->integer
          booleans->integer (rename bitwise-and logand) (rename bitwise-ior logior)
          (rename bitwise-xor logxor) (rename bitwise-not lognot) (rename bitwise-if bitwise-merge)
          (rename any-bit-set? logtest) (rename any-bit-set? any-bits-set?)
          (rename bit-count logcount) (rename first-set-bit log2-binary-factors)
          (rename bit-set? logbit?) (rename bit-field-replace copy-bit-field)
          (rename arithmetic-shift ash) (rename bit-field-rotate rotate-bit-field)
          (rename bit-field-reverse reverse-bit-field))
  (begin
    (define (integer->list i . size)
      "(integer->list i [length]) A list of the bits of I as booleans, highest first."
      (reverse (apply bits->list i size)))

    (define (list->integer booleans)
      "(list->integer list) The integer whose bits, highest first, are the booleans in LIST."
      (unless (list? booleans) (%wrong-type 'list->integer "a list" booleans))
      (list->bits (reverse booleans)))

    (define (booleans->integer . booleans)
      "(booleans->integer boolean ...) The integer whose bits, highest first, are the booleans."
      (list->integer booleans))))

;; The general procedures are as quick on fixnums as any could be, so most of these are those.
(define-library (srfi 143)
  (import (scheme base) (srfi 151))
  (export fx-width fx-greatest fx-least fixnum? fxneg fx+/carry fx-/carry fx*/carry
          fxarithmetic-shift-right (rename = fx=?) (rename < fx<?) (rename > fx>?)
          (rename <= fx<=?) (rename >= fx>=?) (rename zero? fxzero?) (rename positive? fxpositive?)
          (rename negative? fxnegative?) (rename odd? fxodd?) (rename even? fxeven?)
          (rename max fxmax) (rename min fxmin) (rename + fx+) (rename - fx-) (rename * fx*)
          (rename quotient fxquotient) (rename remainder fxremainder) (rename abs fxabs)
          (rename square fxsquare) (rename exact-integer-sqrt fxsqrt) (rename bitwise-not fxnot)
          (rename bitwise-and fxand) (rename bitwise-ior fxior) (rename bitwise-xor fxxor)
          (rename arithmetic-shift fxarithmetic-shift)
          (rename arithmetic-shift fxarithmetic-shift-left) (rename bit-count fxbit-count)
          (rename integer-length fxlength) (rename bitwise-if fxif) (rename bit-set? fxbit-set?)
          (rename copy-bit fxcopy-bit) (rename first-set-bit fxfirst-set-bit)
          (rename bit-field fxbit-field) (rename bit-field-rotate fxbit-field-rotate)
          (rename bit-field-reverse fxbit-field-reverse))
  (begin
    (document fx-width "fx-width The bits in a fixnum.")
    (define fx-width 61)
    (document fx-greatest "fx-greatest The greatest fixnum.")
    (define fx-greatest 1152921504606846975)
    (document fx-least "fx-least The least fixnum.")
    (define fx-least (- -1 fx-greatest))

    (define (fixnum? object)
      "(fixnum? object) Whether OBJECT is an exact integer from fx-least to fx-greatest."
      (and (exact-integer? object) (<= fx-least object fx-greatest)))

    (define (fxneg i)
      "(fxneg i) I with the other sign."
      (- i))

    (define (fxarithmetic-shift-right i count)
      "(fxarithmetic-shift-right i count) I shifted right by COUNT bits."
      (arithmetic-shift i (- count)))

    (define (with-carry n)
      (let ((carry (arithmetic-shift (- n fx-least) (- fx-width))))
        (values (- n (arithmetic-shift carry fx-width)) carry)))

    (define (fx+/carry i j k)
      "(fx+/carry i j k) Two fixnums: the low part of I + J + K, and what is carried."
      (with-carry (+ i j k)))

    (define (fx-/carry i j k)
      "(fx-/carry i j k) Two fixnums: the low part of I - J - K, and what is carried."
      (with-carry (- i j k)))

    (define (fx*/carry i j k)
      "(fx*/carry i j k) Two fixnums: the low part of I * J + K, and what is carried."
      (with-carry (+ (* i j) k)))))

(define-library (srfi 141)
  (import (scheme base))
  (export floor/ floor-quotient floor-remainder truncate/ truncate-quotient truncate-remainder
          ceiling/ ceiling-quotient ceiling-remainder round/ round-quotient round-remainder
          euclidean/ euclidean-quotient euclidean-remainder balanced/ balanced-quotient
          balanced-remainder)
  (begin
    ;; The quotient is the floor, or one more if (UP? quotient remainder divisor) says so of that.
    (define (divide who up? n d finish)
      (unless (integer? n) (%wrong-type who "an integer" n))
      (unless (and (integer? d) (not (zero? d))) (%wrong-type who "an integer other than zero" d))
      (let-values (((q r) (floor/ n d)))
        (if (up? q r d) (finish (+ q 1) (- r d)) (finish q r))))

    (define (first q r) q)
    (define (second q r) r)

    (define (ceiling? q r d) (not (zero? r)))
    (define (euclidean? q r d) (negative? r))
    (define (round? q r d) (if (= (* 2 r) d) (odd? q) (> (abs (* 2 r)) (abs d))))
    (define (balanced? q r d) (if (= (* 2 r) d) (positive? d) (> (abs (* 2 r)) (abs d))))

    (define (ceiling/ n d)
      "(ceiling/ n d) The quotient, rounded up, and the remainder."
      (divide 'ceiling/ ceiling? n d values))

    (define (ceiling-quotient n d)
      "(ceiling-quotient n d) The first value of ceiling/."
      (divide 'ceiling-quotient ceiling? n d first))

    (define (ceiling-remainder n d)
      "(ceiling-remainder n d) The second value of ceiling/."
      (divide 'ceiling-remainder ceiling? n d second))

    (define (round/ n d)
      "(round/ n d) The quotient, rounded to the nearest, or to even, and the remainder."
      (divide 'round/ round? n d values))

    (define (round-quotient n d)
      "(round-quotient n d) The first value of round/."
      (divide 'round-quotient round? n d first))

    (define (round-remainder n d)
      "(round-remainder n d) The second value of round/."
      (divide 'round-remainder round? n d second))

    (define (euclidean/ n d)
      "(euclidean/ n d) The quotient and the remainder, which is not negative."
      (divide 'euclidean/ euclidean? n d values))

    (define (euclidean-quotient n d)
      "(euclidean-quotient n d) The first value of euclidean/."
      (divide 'euclidean-quotient euclidean? n d first))

    (define (euclidean-remainder n d)
      "(euclidean-remainder n d) The second value of euclidean/."
      (divide 'euclidean-remainder euclidean? n d second))

    (define (balanced/ n d)
      "(balanced/ n d) The quotient and the remainder, which is from -|D|/2 and below |D|/2."
      (divide 'balanced/ balanced? n d values))

    (define (balanced-quotient n d)
      "(balanced-quotient n d) The first value of balanced/."
      (divide 'balanced-quotient balanced? n d first))

    (define (balanced-remainder n d)
      "(balanced-remainder n d) The second value of balanced/."
      (divide 'balanced-remainder balanced? n d second))))
