;; SRFI 151: the bitwise operations that are built from those of src/builtins/number/bitwise.c.

(define (bitwise-check who i)
  (if (exact-integer? i) i (%wrong-type who "an exact integer" i)))

(define (bitwise-check-index who index)
  (if (and (exact-integer? index) (>= index 0))
      index
      (%wrong-type who "an exact nonnegative integer" index)))

(define (bitwise-check-procedure who procedure)
  (unless (procedure? procedure) (%wrong-type who "a procedure" procedure)))

(define (bitwise-eqv . integers)
  "(bitwise-eqv i ...) The bits that are clear in an even number of the integers."
  (let loop ((result -1) (rest integers))
    (if (null? rest)
        result
        (loop (bitwise-not (bitwise-xor result (bitwise-check 'bitwise-eqv (car rest))))
              (cdr rest)))))

(define (bitwise-nand i j)
  "(bitwise-nand i j) The bits that are not set in both I and J."
  (bitwise-not (bitwise-and (bitwise-check 'bitwise-nand i) (bitwise-check 'bitwise-nand j))))

(define (bitwise-nor i j)
  "(bitwise-nor i j) The bits that are set in neither I nor J."
  (bitwise-not (bitwise-ior (bitwise-check 'bitwise-nor i) (bitwise-check 'bitwise-nor j))))

(define (bitwise-andc1 i j)
  "(bitwise-andc1 i j) The bits that are clear in I and set in J."
  (bitwise-and (bitwise-not (bitwise-check 'bitwise-andc1 i)) (bitwise-check 'bitwise-andc1 j)))

(define (bitwise-andc2 i j)
  "(bitwise-andc2 i j) The bits that are set in I and clear in J."
  (bitwise-and (bitwise-check 'bitwise-andc2 i) (bitwise-not (bitwise-check 'bitwise-andc2 j))))

(define (bitwise-orc1 i j)
  "(bitwise-orc1 i j) The bits that are clear in I or set in J."
  (bitwise-ior (bitwise-not (bitwise-check 'bitwise-orc1 i)) (bitwise-check 'bitwise-orc1 j)))

(define (bitwise-orc2 i j)
  "(bitwise-orc2 i j) The bits that are set in I or clear in J."
  (bitwise-ior (bitwise-check 'bitwise-orc2 i) (bitwise-not (bitwise-check 'bitwise-orc2 j))))

(define (bitwise-if mask i j)
  "(bitwise-if mask i j) The bits of I where MASK is set, and of J where it is clear."
  (bitwise-check 'bitwise-if mask)
  (bitwise-xor (bitwise-and mask (bitwise-xor (bitwise-check 'bitwise-if i)
                                              (bitwise-check 'bitwise-if j)))
               j))

;;; Single bits

(define (bitwise-check-bit who bit)
  (if (boolean? bit) bit (%wrong-type who "a boolean" bit)))

(define (copy-bit index i bit)
  "(copy-bit index i boolean) I with the bit at INDEX set if BOOLEAN is true, or else clear."
  (if (eq? (bit-set? (bitwise-check-index 'copy-bit index) (bitwise-check 'copy-bit i))
           (bitwise-check-bit 'copy-bit bit))
      i
      (bitwise-xor i (arithmetic-shift 1 index))))

(define (bit-swap index1 index2 i)
  "(bit-swap index1 index2 i) I with the bits at the two indexes exchanged."
  (bitwise-check 'bit-swap i)
  (copy-bit index2
            (copy-bit (bitwise-check-index 'bit-swap index1)
                      i
                      (bit-set? (bitwise-check-index 'bit-swap index2) i))
            (bit-set? index1 i)))

(define (any-bit-set? mask i)
  "(any-bit-set? mask i) Whether any bit of MASK is set in I."
  (not (zero? (bitwise-and (bitwise-check 'any-bit-set? mask) (bitwise-check 'any-bit-set? i)))))

(define (every-bit-set? mask i)
  "(every-bit-set? mask i) Whether every bit of MASK is set in I."
  (= (bitwise-and (bitwise-check 'every-bit-set? mask) (bitwise-check 'every-bit-set? i)) mask))

;;; Fields, from bit START up to but not including bit END

(define (bit-field-ones who i start end)
  (bitwise-check who i)
  (unless (<= (bitwise-check-index who start) (bitwise-check-index who end))
    (%wrong-type who "an end that is not before the start" end))
  (- (arithmetic-shift 1 (- end start)) 1))

(define (bit-field-mask who i start end)
  (arithmetic-shift (bit-field-ones who i start end) start))

(define (bit-field-extract who i start end)
  (let ((ones (bit-field-ones who i start end)))
    (bitwise-and (arithmetic-shift i (- start)) ones)))

(define (bit-field i start end)
  "(bit-field i start end) The field of I, shifted down to bit 0."
  (bit-field-extract 'bit-field i start end))

(define (bit-field-any? i start end)
  "(bit-field-any? i start end) Whether any bit in the field of I is set."
  (not (zero? (bit-field-extract 'bit-field-any? i start end))))

(define (bit-field-every? i start end)
  "(bit-field-every? i start end) Whether every bit in the field of I is set."
  (every-bit-set? (bit-field-mask 'bit-field-every? i start end) i))

(define (bit-field-clear i start end)
  "(bit-field-clear i start end) I with every bit in the field clear."
  (bitwise-andc2 i (bit-field-mask 'bit-field-clear i start end)))

(define (bit-field-set i start end)
  "(bit-field-set i start end) I with every bit in the field set."
  (bitwise-ior i (bit-field-mask 'bit-field-set i start end)))

(define (bit-field-replace i source start end)
  "(bit-field-replace i source start end) I with the lowest bits of SOURCE in the field."
  (let ((mask (bit-field-mask 'bit-field-replace i start end)))
    (bitwise-if mask (arithmetic-shift (bitwise-check 'bit-field-replace source) start) i)))

(define (bit-field-replace-same i source start end)
  "(bit-field-replace-same i source start end) I with the same field of SOURCE in the field."
  (bitwise-if (bit-field-mask 'bit-field-replace-same i start end)
              (bitwise-check 'bit-field-replace-same source)
              i))

(define (bit-field-rotate i count start end)
  "(bit-field-rotate i count start end) I with the field rotated left by COUNT bits."
  (bitwise-check 'bit-field-rotate count)
  (let* ((field (bit-field-extract 'bit-field-rotate i start end))
         (width (- end start))
         (left (if (zero? width) 0 (modulo count width))))
    (bit-field-replace i
                       (bitwise-ior (arithmetic-shift field left)
                                    (arithmetic-shift field (- left width)))
                       start end)))

(define (bit-field-reverse i start end)
  "(bit-field-reverse i start end) I with the bits of the field in the opposite order."
  (let* ((field (bit-field-extract 'bit-field-reverse i start end))
         (reversed (bits-tabulate (- end start)
                                  (lambda (index) (bit-set? (- end start index 1) field)))))
    (bit-field-replace i reversed start end)))

;;; Sequences of booleans, lowest bit first

;; Joining halves keeps this from being quadratic in COUNT.
(define (bits-tabulate count set?)
  (let join ((start 0) (count count))
    (case count
      ((0) 0)
      ((1) (if (set? start) 1 0))
      (else (let ((half (quotient count 2)))
              (bitwise-ior (join start half)
                           (arithmetic-shift (join (+ start half) (- count half)) half)))))))

(define (bits-of-vector who vector)
  (bits-tabulate (vector-length vector)
                 (lambda (index) (bitwise-check-bit who (vector-ref vector index)))))

(define (bits-as-list who i count)
  (bitwise-check who i)
  (let loop ((index (- (bitwise-check-index who count) 1)) (result '()))
    (if (< index 0)
        result
        (loop (- index 1) (cons (bit-set? index i) result)))))

(define bits->list
  (case-lambda
    ((i)
     "(bits->list i [count]) The lowest COUNT bits of I, or all of them, as a list of booleans."
     (bits->list i (integer-length (bitwise-check-index 'bits->list i))))
    ((i count) (bits-as-list 'bits->list i count))))

(define bits->vector
  (case-lambda
    ((i)
     "(bits->vector i [count]) The lowest COUNT bits of I, or all, as a vector of booleans."
     (bits->vector i (integer-length (bitwise-check-index 'bits->vector i))))
    ((i count) (list->vector (bits-as-list 'bits->vector i count)))))

(define (list->bits list)
  "(list->bits list) The integer whose bits, lowest first, are the booleans in LIST."
  (unless (list? list) (%wrong-type 'list->bits "a list" list))
  (bits-of-vector 'list->bits (list->vector list)))

(define (vector->bits vector)
  "(vector->bits vector) The integer whose bits, lowest first, are the booleans in VECTOR."
  (unless (vector? vector) (%wrong-type 'vector->bits "a vector" vector))
  (bits-of-vector 'vector->bits vector))

(define (bits . booleans)
  "(bits boolean ...) The integer whose bits, lowest first, are the booleans."
  (bits-of-vector 'bits (list->vector booleans)))

(define (bitwise-fold procedure seed i)
  "(bitwise-fold procedure seed i) Folds (PROCEDURE bit result) over I's bits, lowest first."
  (bitwise-check-procedure 'bitwise-fold procedure)
  (do ((count (integer-length (bitwise-check 'bitwise-fold i)))
       (index 0 (+ index 1))
       (result seed (procedure (bit-set? index i) result)))
      ((= index count) result)))

(define (bitwise-for-each procedure i)
  "(bitwise-for-each procedure i) Calls PROCEDURE on each bit of I, lowest first."
  (bitwise-check-procedure 'bitwise-for-each procedure)
  (do ((count (integer-length (bitwise-check 'bitwise-for-each i)))
       (index 0 (+ index 1)))
      ((= index count))
    (procedure (bit-set? index i))))

(define (bitwise-unfold stop? mapper successor seed)
  "(bitwise-unfold stop? mapper successor seed) An integer with a bit for each seed, lowest first."
  (bitwise-check-procedure 'bitwise-unfold stop?)
  (bitwise-check-procedure 'bitwise-unfold mapper)
  (bitwise-check-procedure 'bitwise-unfold successor)
  (let loop ((seed seed) (booleans '()))
    (if (stop? seed)
        (list->bits (reverse booleans))
        (let ((bit (and (mapper seed) #t)))
          (loop (successor seed) (cons bit booleans))))))

(define (make-bitwise-generator i)
  "(make-bitwise-generator i) A procedure that returns each bit of I in turn, lowest first."
  (bitwise-check 'make-bitwise-generator i)
  (let ((index -1))
    (lambda ()
      (set! index (+ index 1))
      (bit-set? index i))))
