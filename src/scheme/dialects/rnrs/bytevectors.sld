;; R6RS's bytevectors: integers, flonums and text in either order of bytes.

(define-library (tally private rnrs bytes)
  (import (tally system) (tally private rnrs support))
  (export checked-bytes big? integer-ref integer-set! flonum-ref flonum-set! native-index)
  (begin
    (define (checked-bytes who x)
      (if (bytevector? x) x (%wrong-type who "a bytevector" x)))

    (define (big? who endianness)
      (case endianness
        ((big) #t)
        ((little) #f)
        (else (%wrong-type who "big or little" endianness))))

    (define (check-place who bytes index size)
      (unless (and (exact-integer? size) (> size 0)) (%wrong-type who "a positive size" size))
      (unless (and (exact-integer? index)
                   (<= 0 index (- (bytevector-length (checked-bytes who bytes)) size)))
        (%wrong-type who (format "the index of ~a of the bytevector" (repl-count size "byte"))
                     index)))

    (define (native-index who index size)
      (if (and (exact-integer? index) (= (remainder index size) 0))
          index
          (%wrong-type who (format "an index that is a multiple of ~a" size) index)))

    (define (integer-ref who signed? bytes index endianness size)
      (check-place who bytes index size)
      (let ((big? (big? who endianness)))
        (do ((i 0 (+ i 1))
             (n 0 (+ (* n 256) (bytevector-u8-ref bytes (+ index (if big? i (- size i 1)))))))
            ((= i size)
             (if (and signed? (bit-set? (- (* 8 size) 1) n))
                 (- n (arithmetic-shift 1 (* 8 size)))
                 n)))))

    (define (integer-set! who signed? bytes index n endianness size)
      (check-place who bytes index size)
      (unless (and (exact-integer? n)
                   (or signed? (>= n 0))
                   (<= (integer-length n) (- (* 8 size) (if signed? 1 0))))
        (%wrong-type who
                     (format "~a integer of ~a bits" (if signed? "a signed" "an unsigned")
                             (* 8 size))
                     n))
      (let ((big? (big? who endianness)))
        (do ((i 0 (+ i 1)) (n n (arithmetic-shift n -8))) ((= i size))
          (bytevector-u8-set! bytes (+ index (if big? (- size i 1) i)) (bitwise-and n 255)))))

    ;;; IEEE 754, in 4 or 8 bytes

    (define (fraction-bits size) (if (= size 4) 23 52))
    (define (top-exponent size) (if (= size 4) 255 2047))

    ;; The power of 2 that is the least positive value.
    (define (least-power size)
      (- 1 (quotient (top-exponent size) 2) (fraction-bits size)))

    (define (flonum-ref who bytes index endianness size)
      (let* ((bits (integer-ref who #f bytes index endianness size))
             (width (fraction-bits size))
             (fraction (bit-field bits 0 width))
             (exponent (bit-field bits width (- (* 8 size) 1)))
             (magnitude (cond ((= exponent (top-exponent size)) (if (= fraction 0) +inf.0 +nan.0))
                              ((= exponent 0) (inexact (* fraction (expt 2 (least-power size)))))
                              (else (inexact (* (+ fraction (expt 2 width))
                                                (expt 2 (+ exponent -1 (least-power size)))))))))
        (if (bit-set? (- (* 8 size) 1) bits) (- magnitude) magnitude)))

    ;; A significand that rounds up to the next power of 2 carries into the exponent, as it should.
    (define (magnitude-bits x size)
      (let* ((width (fraction-bits size))
             (infinity (arithmetic-shift (top-exponent size) width)))
        (cond ((nan? x) (+ infinity (expt 2 (- width 1))))
              ((infinite? x) infinity)
              ((zero? x) 0)
              (else (let* ((x (exact (abs x)))
                           (power (max (- (integer-length (numerator x))
                                          (integer-length (denominator x))
                                          width)
                                       (least-power size))))
                      (min (+ (arithmetic-shift (- power (least-power size)) width)
                              (round (/ x (expt 2 power))))
                           infinity))))))

    (define (flonum-set! who bytes index x endianness size)
      (unless (real? x) (%wrong-type who "a real number" x))
      (let* ((x (inexact x))
             (sign (if (or (< x 0) (eqv? x -0.0)) (expt 2 (- (* 8 size) 1)) 0)))
        (integer-set! who #f bytes index (+ sign (magnitude-bits x size)) endianness size)))))

(define-library (rnrs bytevectors)
  (import (tally system) (tally private rnrs support) (tally private rnrs bytes)
          (prefix (only (scheme base) make-bytevector bytevector-copy! utf8->string) plain-))
  (export endianness native-endianness bytevector? make-bytevector bytevector-length bytevector=?
          bytevector-fill! bytevector-copy! bytevector-copy bytevector-u8-ref bytevector-u8-set!
          bytevector-s8-ref bytevector-s8-set! bytevector->u8-list u8-list->bytevector
          bytevector-uint-ref bytevector-sint-ref bytevector-uint-set! bytevector-sint-set!
          bytevector->uint-list bytevector->sint-list uint-list->bytevector sint-list->bytevector
          bytevector-u16-ref bytevector-u16-set! bytevector-u16-native-ref
          bytevector-u16-native-set! bytevector-s16-ref bytevector-s16-set!
          bytevector-s16-native-ref bytevector-s16-native-set! bytevector-u32-ref
          bytevector-u32-set! bytevector-u32-native-ref bytevector-u32-native-set!
          bytevector-s32-ref bytevector-s32-set! bytevector-s32-native-ref
          bytevector-s32-native-set! bytevector-u64-ref bytevector-u64-set!
          bytevector-u64-native-ref bytevector-u64-native-set! bytevector-s64-ref
          bytevector-s64-set! bytevector-s64-native-ref bytevector-s64-native-set!
          bytevector-ieee-single-ref bytevector-ieee-single-set! bytevector-ieee-single-native-ref
          bytevector-ieee-single-native-set! bytevector-ieee-double-ref bytevector-ieee-double-set!
          bytevector-ieee-double-native-ref bytevector-ieee-double-native-set! string->utf8
          string->utf16 string->utf32 utf8->string utf16->string utf32->string)
  (begin
    (document endianness "(endianness name) The symbol big or little, quoted.")
    (define-syntax endianness
      (syntax-rules ()
        ((_ name) (checked-symbol endianness (big little) name))))

    (define (native-endianness)
      "(native-endianness) The order that the -native- procedures use: little."
      'little)

    (define (byte-of who fill)
      (if (and (exact-integer? fill) (<= -128 fill 255))
          (modulo fill 256)
          (%wrong-type who "an integer from -128 to 255" fill)))

    (define make-bytevector
      (case-lambda
        ((size)
         "(make-bytevector size [fill]) SIZE bytes, each FILL, which may be negative."
         (plain-make-bytevector size))
        ((size fill) (plain-make-bytevector size (byte-of 'make-bytevector fill)))))

    (define (bytevector=? a b)
      "(bytevector=? a b) Whether two bytevectors have the same bytes."
      (equal? (checked-bytes 'bytevector=? a) (checked-bytes 'bytevector=? b)))

    (define (bytevector-fill! bytes fill)
      "(bytevector-fill! bytes fill) Sets every byte to FILL, which may be negative."
      (let ((size (bytevector-length (checked-bytes 'bytevector-fill! bytes)))
            (byte (byte-of 'bytevector-fill! fill)))
        (do ((i 0 (+ i 1))) ((= i size))
          (bytevector-u8-set! bytes i byte))))

    (define (bytevector-copy! source start target at count)
      "(bytevector-copy! source start target at count) Copies COUNT bytes of SOURCE into TARGET."
      (%check-count 'bytevector-copy! start)
      (%check-count 'bytevector-copy! count)
      (plain-bytevector-copy! target at source start (+ start count)))

    ;;; Integers and flonums

    (define (bytevector-s8-ref bytes index)
      "(bytevector-s8-ref bytes index) The byte at INDEX, from -128 to 127."
      (integer-ref 'bytevector-s8-ref #t bytes index 'big 1))

    (define (bytevector-s8-set! bytes index n)
      "(bytevector-s8-set! bytes index n) Stores N, from -128 to 127, at INDEX."
      (integer-set! 'bytevector-s8-set! #t bytes index n 'big 1))

    (define (bytevector-uint-ref bytes index endianness size)
      "(bytevector-uint-ref bytes index endianness size) The unsigned integer in SIZE bytes."
      (integer-ref 'bytevector-uint-ref #f bytes index endianness size))

    (define (bytevector-sint-ref bytes index endianness size)
      "(bytevector-sint-ref bytes index endianness size) The signed integer in SIZE bytes."
      (integer-ref 'bytevector-sint-ref #t bytes index endianness size))

    (define (bytevector-uint-set! bytes index n endianness size)
      "(bytevector-uint-set! bytes index n endianness size) Stores the unsigned N in SIZE bytes."
      (integer-set! 'bytevector-uint-set! #f bytes index n endianness size))

    (define (bytevector-sint-set! bytes index n endianness size)
      "(bytevector-sint-set! bytes index n endianness size) Stores the signed N in SIZE bytes."
      (integer-set! 'bytevector-sint-set! #t bytes index n endianness size))

    ;; KIND is signed, unsigned or flonum.
    (define (number-ref who kind size bytes index endianness)
      (if (eq? kind 'flonum)
          (flonum-ref who bytes index endianness size)
          (integer-ref who (eq? kind 'signed) bytes index endianness size)))

    (define (number-set! who kind size bytes index x endianness)
      (if (eq? kind 'flonum)
          (flonum-set! who bytes index x endianness size)
          (integer-set! who (eq? kind 'signed) bytes index x endianness size)))

    (define-syntax define-format
      (syntax-rules ()
        ((_ kind size ref set native-ref native-set)
         (begin
           (define (ref bytes index endianness)
             "(ref bytes index endianness) The number of this format at INDEX."
             (number-ref 'ref 'kind size bytes index endianness))
           (define (set bytes index x endianness)
             "(set bytes index x endianness) Stores X in this format at INDEX."
             (number-set! 'set 'kind size bytes index x endianness))
           (define (native-ref bytes index)
             "(ref bytes index) The little-endian number at INDEX, a multiple of its size."
             (number-ref 'native-ref 'kind size bytes
                         (native-index 'native-ref index size) 'little))
           (define (native-set bytes index x)
             "(set bytes index x) Stores X, little-endian, at INDEX, a multiple of its size."
             (number-set! 'native-set 'kind size bytes (native-index 'native-set index size) x
                          'little))))))

    (define-format unsigned 2 bytevector-u16-ref bytevector-u16-set!
      bytevector-u16-native-ref bytevector-u16-native-set!)
    (define-format signed 2 bytevector-s16-ref bytevector-s16-set!
      bytevector-s16-native-ref bytevector-s16-native-set!)
    (define-format unsigned 4 bytevector-u32-ref bytevector-u32-set!
      bytevector-u32-native-ref bytevector-u32-native-set!)
    (define-format signed 4 bytevector-s32-ref bytevector-s32-set!
      bytevector-s32-native-ref bytevector-s32-native-set!)
    (define-format unsigned 8 bytevector-u64-ref bytevector-u64-set!
      bytevector-u64-native-ref bytevector-u64-native-set!)
    (define-format signed 8 bytevector-s64-ref bytevector-s64-set!
      bytevector-s64-native-ref bytevector-s64-native-set!)
    (define-format flonum 4 bytevector-ieee-single-ref bytevector-ieee-single-set!
      bytevector-ieee-single-native-ref bytevector-ieee-single-native-set!)
    (define-format flonum 8 bytevector-ieee-double-ref bytevector-ieee-double-set!
      bytevector-ieee-double-native-ref bytevector-ieee-double-native-set!)

    ;;; Lists

    (define (bytes->integers who signed? bytes endianness size)
      (unless (and (exact-integer? size)
                   (> size 0)
                   (= (remainder (bytevector-length (checked-bytes who bytes)) size) 0))
        (%wrong-type who "a size that divides the bytevector's" size))
      (do ((index (- (bytevector-length bytes) size) (- index size))
           (items '() (cons (integer-ref who signed? bytes index endianness size) items)))
          ((< index 0) items)))

    (define (integers->bytes who signed? items endianness size)
      (unless (list? items) (%wrong-type who "a list" items))
      (%check-count who size)
      (let ((bytes (plain-make-bytevector (* (length items) size))))
        (do ((items items (cdr items)) (index 0 (+ index size))) ((null? items) bytes)
          (integer-set! who signed? bytes index (car items) endianness size))))

    (define (bytevector->u8-list bytes)
      "(bytevector->u8-list bytes) A list of the bytes."
      (bytes->integers 'bytevector->u8-list #f bytes 'big 1))

    (define (u8-list->bytevector items)
      "(u8-list->bytevector list) A bytevector of the bytes in LIST."
      (integers->bytes 'u8-list->bytevector #f items 'big 1))

    (define (bytevector->uint-list bytes endianness size)
      "(bytevector->uint-list bytes endianness size) A list of unsigned integers of SIZE bytes."
      (bytes->integers 'bytevector->uint-list #f bytes endianness size))

    (define (bytevector->sint-list bytes endianness size)
      "(bytevector->sint-list bytes endianness size) A list of signed integers of SIZE bytes."
      (bytes->integers 'bytevector->sint-list #t bytes endianness size))

    (define (uint-list->bytevector items endianness size)
      "(uint-list->bytevector list endianness size) The unsigned integers, in SIZE bytes each."
      (integers->bytes 'uint-list->bytevector #f items endianness size))

    (define (sint-list->bytevector items endianness size)
      "(sint-list->bytevector list endianness size) The signed integers, in SIZE bytes each."
      (integers->bytes 'sint-list->bytevector #t items endianness size))

    ;;; Text. What is malformed becomes U+FFFD.

    (define (text-codes who text)
      (if (string? text) (map char->integer (string->list text)) (%wrong-type who "a string" text)))

    (define (char-of code)
      (if (or (<= #xd800 code #xdfff) (> code #x10ffff)) #\xfffd (integer->char code)))

    (define (utf8->string bytes)
      "(utf8->string bytes) The text in UTF-8, with U+FFFD for what is malformed."
      (define (byte-at index)
        (if (< index (bytevector-length bytes)) (bytevector-u8-ref bytes index) 0))
      (define (decode index chars)
        (if (= index (bytevector-length bytes))
            (list->string (reverse chars))
            (let* ((lead (byte-at index))
                   (size (cond ((< lead #xc2) 1) ((< lead #xe0) 2) ((< lead #xf0) 3) (else 4))))
              (let next ((at (+ index 1)) (code (bit-field lead 0 (- 7 size))))
                (cond ((< lead #x80) (decode at (cons (integer->char lead) chars)))
                      ((and (< at (+ index size)) (<= #x80 (byte-at at) #xbf))
                       (next (+ at 1) (+ (* code 64) (- (byte-at at) #x80))))
                      ((and (= at (+ index size))
                            (< lead #xf8)
                            (>= code (vector-ref '#(0 #x80 #x80 #x800 #x10000) size)))
                       (decode at (cons (char-of code) chars)))
                      (else (decode at (cons #\xfffd chars))))))))
      (checked-bytes 'utf8->string bytes)
      (guard (problem ((eq? (%error-kind problem) 'error) (decode 0 '())))
        (plain-utf8->string bytes)))

    (define (string->utf16 text . endianness)
      "(string->utf16 string [endianness]) STRING in UTF-16, big-endian by default, with no mark."
      (let next ((codes (reverse (text-codes 'string->utf16 text))) (units '()))
        (cond ((null? codes)
               (integers->bytes 'string->utf16 #f units (car (append endianness '(big))) 2))
              ((< (car codes) #x10000) (next (cdr codes) (cons (car codes) units)))
              (else (let-values (((high low) (floor/ (- (car codes) #x10000) #x400)))
                      (next (cdr codes) (cons (+ #xd800 high) (cons (+ #xdc00 low) units))))))))

    (define (string->utf32 text . endianness)
      "(string->utf32 string [endianness]) STRING in UTF-32, big-endian by default, with no mark."
      (integers->bytes 'string->utf32 #f (text-codes 'string->utf32 text)
                       (car (append endianness '(big))) 4))

    ;; A byte order mark overrules ENDIANNESS, unless OPTIONS starts with a true value.
    (define (units->string who bytes endianness options size)
      (define (marks? order)
        (and (not (and (pair? options) (car options)))
             (>= (bytevector-length bytes) size)
             (= (integer-ref who #f bytes 0 order size) #xfeff)
             order))
      (let* ((excess (remainder (bytevector-length (checked-bytes who bytes)) size))
             (marked (or (marks? 'big) (marks? 'little)))
             (whole (bytevector-copy bytes (if marked size 0)
                                     (- (bytevector-length bytes) excess))))
        (let next ((units (bytes->integers who #f whole (or marked endianness) size)) (chars '()))
          (cond ((null? units)
                 (list->string (reverse (if (> excess 0) (cons #\xfffd chars) chars))))
                ((and (= size 2) (<= #xd800 (car units) #xdbff)
                      (pair? (cdr units)) (<= #xdc00 (cadr units) #xdfff))
                 (let ((code (+ #x10000 (* (- (car units) #xd800) #x400) (- (cadr units) #xdc00))))
                   (next (cddr units) (cons (integer->char code) chars))))
                (else (next (cdr units) (cons (char-of (car units)) chars)))))))

    (define (utf16->string bytes endianness . options)
      "(utf16->string bytes endianness [ignore-mark?]) The text in UTF-16."
      (units->string 'utf16->string bytes endianness options 2))

    (define (utf32->string bytes endianness . options)
      "(utf32->string bytes endianness [ignore-mark?]) The text in UTF-32."
      (units->string 'utf32->string bytes endianness options 4))))
