(import (rnrs) (rnrs mutable-pairs) (rnrs eval))

(load "check.scm")

(define-syntax raised
  (syntax-rules ()
    ((_ expression) (guard (problem (#t problem)) expression 'nothing))))

(define-syntax results
  (syntax-rules ()
    ((_ expression) (call-with-values (lambda () expression) list))))

(define (written x)
  (call-with-string-output-port (lambda (port) (write x port))))

;;; Base

(test "division rounds so that the remainder is positive, or is centered"
  (check-equal (map (lambda (x y) (results (div-and-mod x y))) '(7 7 -7 -7) '(2 -2 2 -2))
               '((3 1) (-3 1) (-4 1) (4 1)))
  (check-equal (map (lambda (x y) (results (div0-and-mod0 x y))) '(7 7 -7 -7 5) '(4 -4 4 -4 2))
               '((2 -1) (-2 -1) (-2 1) (2 1) (3 -1)))
  (check-equal (list (div 7.5 2) (mod 7.5 2) (mod 7/2 -1) (mod -1 3)) '(3.0 1.5 1/2 2))
  (check (assertion-violation? (raised (mod 1 0))))
  (check-equal (list (integer-valued? 2.0+0.0i) (rational-valued? +inf.0) (real-valued? 'a))
               '(#t #f #f)))

(test "sequences that are walked together must be of one length"
  (check-equal (vector-map + '#(1 2) '#(3 4)) '#(4 6))
  (check (assertion-violation? (raised (map + '(1 2) '(1)))))
  (check (assertion-violation? (raised (string-for-each list "ab" "a"))))
  (check (assertion-violation? (raised (fold-left + 0 '(1) '())))))

(define unset)
(let-syntax ((define-twice (syntax-rules () ((_ name value) (define name (* 2 value))))))
  (define-twice four 2))

(test "let-syntax splices its definitions, and keeps its keywords to itself"
  (define (f) 'outer)
  (let-syntax ((f (syntax-rules () ((_) (list (f))))))
    (define inner (f))
    (define quoted '(f)))
  (check-equal (list four inner quoted (f)) '(4 (outer) (f) outer))
  (check-equal (letrec-syntax ((all (syntax-rules () ((_) #t) ((_ a b ...) (and a (all b ...))))))
                 (all 1 2))
               #t))

(test "a keyword may stand for a variable"
  (define cell (list 1))
  (define-syntax first-of (identifier-syntax car))
  (define-syntax head (identifier-syntax (_ (car cell)) ((set! _ value) (set-car! cell value))))
  (set! head (+ head 1))
  (check-equal (list head (first-of cell) (map first-of '((3)))) '(2 2 (3))))

(test "an unquote may have any number of operands"
  (let ((a '(1 2)))
    (check-equal `((unquote a a) #((unquote-splicing a a)) (unquote) `,,(car a) . ,a)
                 '((1 2) (1 2) #(1 2 1 2) `,1 1 2))))

(test "lists"
  (check-equal (fold-left list 0 '(1 2) '(3 4)) '((0 1 3) 2 4))
  (check-equal (fold-right list 0 '(1 2) '(3 4)) '(1 3 (2 4 0)))
  (check-equal (list (remove '(1) '((1) 2)) (remp odd? '(1 2)) (remq 'a '(a b)) (remv 1.0 '(1 1.0)))
               '((2) (2) (b) (1)))
  (check-equal (list (for-all + '(1 2) '(3 4)) (for-all odd? '()) (exists even? '(1 2))) '(6 #t #t))
  (check-equal (list (memp even? '(1 2 3)) (assp even? '((1 a) (2 b))) (cons* 1 2 '(3)))
               '((2 3) (2 b) (1 2 3)))
  (check-equal (list (list-sort < '(2 1)) (vector-sort > '#(1 2))) '((1 2) #(2 1))))

;;; Records

(define-record-type point (fields x (mutable y)))
(define-record-type (spot new-spot is-spot?)
  (parent point)
  (fields (mutable color color paint!))
  (protocol (lambda (make-parent) (lambda (both color) ((make-parent both both) color)))))
(define-record-type pin
  (parent spot)
  (sealed #t)
  (opaque #t)
  (protocol (lambda (make-parent) (lambda () ((make-parent 0 'red))))))

(test "a record is an instance of its ancestors"
  (let ((s (new-spot 1 'blue)))
    (point-y-set! s 2)
    (paint! s 'green)
    (check-equal (list (point? s) (pin? s) (is-spot? (make-point 1 2))) '(#t #f #f))
    (check-equal (list (point-x s) (point-y s) (color s)) '(1 2 green))
    (check-equal (list (point-y (make-pin)) (color (make-pin))) '(0 red))
    (check (assertion-violation? (raised (color (make-point 1 2)))))
    (check (assertion-violation? (raised (point-x 5))))))

(test "types can be inspected"
  (let ((type (record-rtd (new-spot 1 2))))
    (check (eq? (record-type-parent type) (record-type-descriptor point)))
    (check-equal (list (record-type-name type) (record-type-field-names type)
                       (record-field-mutable? type 0) (record-type-generative? type))
                 '(spot #(color) #t #t))
    (check-equal (list (record? (make-pin)) (record-type-sealed? (record-type-descriptor pin)))
                 '(#f #t))))

(test "types can be made by procedures"
  (let* ((type (make-record-type-descriptor 'solid (record-type-descriptor point) #f #f #f
                                            '#((mutable z))))
         (make (record-constructor (make-record-constructor-descriptor type #f #f)))
         (solid (make 1 2 3)))
    (define-record-type more (parent-rtd type #f) (fields w))
    ((record-mutator type 0) solid 4)
    (check-equal (list (point-y solid) ((record-accessor type 0) solid)) '(2 4))
    (check-equal (list ((record-predicate type) (make-more 1 2 3 4)) (more-w (make-more 1 2 3 4)))
                 '(#t 4))
    (check (assertion-violation? (raised (make 1 2))))
    (check (assertion-violation? (raised (record-mutator (record-type-descriptor point) 0))))
    (check (assertion-violation?
            (raised (make-record-type-descriptor 'a (record-type-descriptor pin) #f #f #f '#()))))))

(test "each evaluation makes a new type, unless it is nongenerative"
  (define (types)
    (define-record-type fresh)
    (define-record-type same (nongenerative))
    (define-record-type named (nongenerative a-uid))
    (list (record-type-descriptor fresh) (record-type-descriptor same)
          (record-type-descriptor named)))
  (check-equal (map eq? (types) (types)) '(#f #t #t))
  (check (assertion-violation? (raised (make-record-type-descriptor 'b #f 'a-uid #t #f '#())))))

;;; Conditions

(define-condition-type &overdrawn &error make-overdrawn overdrawn? (amount overdrawn-amount))

(define (summary c)
  (list (error? c) (assertion-violation? c) (and (who-condition? c) (condition-who c))
        (condition-message c) (condition-irritants c)))

(test "error and assertion-violation raise compound conditions"
  (check-equal (summary (raised (error 'f "no good" 1 2))) '(#t #f f "no good" (1 2)))
  (check-equal (summary (raised (assertion-violation #f "a: b"))) '(#f #t #f "a: b" ()))
  (check-equal (assert 5) 5)
  (check (assertion-violation? (raised (assert (= 1 2))))))

(test "a program's conditions combine"
  (let ((c (condition (make-overdrawn 5) (condition (make-who-condition 'pay) (make-warning)))))
    (check (eq? (raised (raise c)) c))
    (check-equal (list (overdrawn-amount c) (serious-condition? c) (message-condition? c)
                       (length (simple-conditions c)) (overdrawn? 5))
                 '(5 #t #f 3 #f))
    (check (assertion-violation? (raised (condition-message c))))))

(test "the built-ins' errors are conditions"
  (check-equal (let ((c (raised (car 1)))) (list (error? c) (assertion-violation? c) (condition-who c)))
               '(#f #t car))
  (check (undefined-violation? (raised (no-such-variable))))
  (check (lexical-violation? (raised (read (open-string-input-port "(")))))
  (check (syntax-violation? (raised (eval '(if) (environment '(rnrs (6)))))))
  (check (non-continuable-violation? (raised (with-exception-handler list (lambda () (raise 1))))))
  (check-equal (i/o-error-filename (raised (open-input-file "no such file"))) "no such file")
  (check (i/o-file-does-not-exist-error? (raised (open-file-input-port "no such file"))))
  (check (i/o-file-already-exists-error? (raised (open-output-file "fixtures")))))

;;; Collections

(test "hashtables"
  (let ((table (make-hashtable string-ci-hash string-ci=?)))
    (hashtable-set! table "a" 1)
    (hashtable-update! table "A" - 0)
    (hashtable-update! table "b" - 5)
    (hashtable-delete! table "B")
    (check-equal (results (hashtable-entries table)) '(#("a") #(-1)))
    (let ((copy (hashtable-copy table)))
      (hashtable-clear! table)
      (check-equal (list (hashtable-size table) (hashtable-ref copy "A" #f) (hashtable-mutable? copy))
                   '(0 -1 #f))
      (check (assertion-violation? (raised (hashtable-set! copy "c" 1)))))
    (check (eq? (hashtable-hash-function table) string-ci-hash))
    (check (not (hashtable-hash-function (make-eqv-hashtable 10))))))

(define-enumeration suit (club diamond heart spade) suits)

(test "enumerations"
  (let ((red (suits heart diamond)))
    (check-equal (enum-set->list red) '(diamond heart))
    (check-equal (enum-set->list (enum-set-union (enum-set-complement red) (suits heart)))
                 '(club heart spade))
    (check-equal (map (enum-set-indexer red) (list (suit spade) 'joker)) '(3 #f))
    (check-equal (enum-set->list (enum-set-projection red (make-enumeration '(lung heart))))
                 '(heart))
    (check-equal (list (enum-set-subset? (suits) red) (enum-set=? red (enum-set-universe red)))
                 '(#t #f))
    (check (syntax-violation? (raised (eval '(endianness middle) (environment '(rnrs))))))))

;;; Numbers and bytes

(test "fixnums, flonums and bits"
  (check-equal (list (fx+ 1 2) (fx- 3) (fx<? 1 2 3) (fxand) (fxmod -1 3) (fxbit-count -2))
               '(3 -3 #t -1 2 -2))
  (check (implementation-restriction-violation? (raised (fx* (greatest-fixnum) 2))))
  (check (assertion-violation? (raised (fx+ 1 1.0))))
  (check-equal (results (fx+/carry (greatest-fixnum) 1 0)) (list (least-fixnum) 1))
  (check-equal (list (fl+) (fl/ 1.0 0.0) (flnan? (flsqrt -1.0)) (flmod 7.0 2.0) (flnumerator 0.75))
               '(0.0 +inf.0 #t 1.0 3.0))
  (check (assertion-violation? (raised (fl+ 1.0 1))))
  (check-equal (list (bitwise-copy-bit 0 2 1) (bitwise-copy-bit-field 0 1 3 7) (bitwise-bit-set? 4 2)
                     (bitwise-rotate-bit-field 6 0 4 1) (bitwise-reverse-bit-field 82 1 4)
                     (bitwise-arithmetic-shift-right -5 1))
               '(4 6 #t 12 88 -3)))

(test "bytevectors hold integers and flonums in either order"
  (let ((bytes (make-bytevector 8 -1)))
    (bytevector-s16-set! bytes 1 -258 (endianness big))
    (check-equal (list (bytevector-u16-ref bytes 1 'little) (bytevector-s8-ref bytes 0)) '(65278 -1))
    (check-equal (bytevector->sint-list #vu8(1 255 0 1) 'little 2) '(-255 256))
    (check (assertion-violation? (raised (bytevector-u16-set! bytes 0 65536 'big))))
    (check (assertion-violation? (raised (bytevector-u32-native-ref bytes 2))))
    (for-each (lambda (x)
                (bytevector-ieee-double-native-set! bytes 0 x)
                (check (eqv? (bytevector-ieee-double-ref bytes 0 'little) x)))
              '(0.1 -0.0 5e-324 1.7976931348623157e308 -inf.0 1.0 2.2250738585072014e-308))
    (bytevector-ieee-single-set! bytes 0 0.1 'big)
    (bytevector-ieee-single-set! bytes 4 1e39 'big)
    (check-equal bytes #vu8(61 204 204 205 127 128 0 0))
    (bytevector-copy! #vu8(1 2 3) 1 bytes 0 2)
    (check-equal (bytevector-u32-ref bytes 0 'big) #x0203cccd)))

;;; Text

(test "encodings"
  (check-equal (string->utf16 "a\x1f600;" 'little) #vu8(97 0 61 216 0 222))
  (check-equal (utf16->string #vu8(255 254 97 0 61 216 0 222) 'big) "a\x1f600;")
  (check-equal (utf32->string (string->utf32 "\x3bb;") 'big) "\x3bb;")
  (check-equal (utf8->string #vu8(206 187 255 97 206)) "\x3bb;\xfffd;a\xfffd;")
  (let ((latin (make-transcoder (latin-1-codec) (eol-style crlf) (error-handling-mode raise))))
    (check-equal (string->bytevector "\xe9;\n" latin) #vu8(233 13 10))
    (check-equal (get-string-all (open-bytevector-input-port #vu8(233 13 10) latin)) "\xe9;\n")
    (check (i/o-encoding-error? (raised (string->bytevector "\x3bb;" latin))))))

(test "Unicode"
  (check-equal (map char-general-category '(#\a #\space #\5)) '(Ll Zs Nd))
  (check-equal (string-titlecase "who's THERE, r6rs") "Who's There, R6rs")
  (check-equal (string-normalize-nfd "\x1e69;\xac01;") "s\x323;\x307;\x1100;\x1161;\x11a8;")
  (check-equal (string-normalize-nfc "s\x307;\x323;\x1100;\x1161;\x11a8;\x958;")
               "\x1e69;\xac01;\x915;\x93c;")
  (check-equal (string-normalize-nfkc "\xfb01;\x2075;") "fi5"))

(test "ports"
  (let ((port (open-string-input-port "ab\r\ncd (#\\nul #vu8(1))")))
    (check-equal (let* ((line (get-line port)) (two (get-string-n port 2))) (list line two))
                 '("ab\r" "cd"))
    (check-equal (written (get-datum port)) "(#\\nul #vu8(1))")
    (check (port-eof? port)))
  (let-values (((port take) (open-string-output-port)))
    (put-string port "hello" 1 3)
    (check-equal (take) "ell")
    (put-datum port "x")
    (check-equal (take) "\"x\""))
  (check-equal (call-with-bytevector-output-port
                (lambda (port) (put-u8 port 1) (put-bytevector port #vu8(2 3) 1)))
               #vu8(1 3))
  (check-equal (get-bytevector-all (open-bytevector-input-port (make-bytevector 5000 1)))
               (make-bytevector 5000 1)))

;;; Tally's own side

(test "R7RS's errors and R6RS's each understand the other"
  (check-equal (summary (raised (eval '(error 'f "no" 1) (environment '(scheme base)))))
               '(#t #f f "no" (1)))
  (let ((c (raised (error 'f "no" 1))))
    (check-equal (list (error-object-message c) (error-object-irritants c)) '("f: no" (1))))
  (check (file-error? (condition (make-i/o-error)))))

(test "a guest's conditions reach its host, and its denials hold"
  (let ((guest (make-sandbox 'deny 'map)))
    (sandbox-eval guest '(import (rnrs)))
    (check-equal (summary (raised (sandbox-eval guest '(assertion-violation 'g "no"))))
                 '(#f #t g "no" ()))
    (check (i/o-file-protection-error? (raised (sandbox-eval guest '(open-output-file "x")))))
    (check (undefined-violation? (raised (sandbox-eval guest 'map))))))

(test "a script has the everyday names of Chez Scheme and Guile"
  (check-equal (list (sort < '(2 1)) (sort '(2 1) <) (assq-ref '((a . 1)) 'a) (ash 1 3))
               '((1 2) (1 2) 1 8))
  (check-equal (assoc-set! (assoc-set! (list (cons "a" 1)) "a" 2) "b" 3) '(("b" . 3) ("a" . 2)))
  (check-equal ((compose list (negate odd?) 1-) 3) '(#t))
  (check-equal (let ((i 0) (seen '()))
                 (while #t
                   (set! i (+ i 1))
                   (when (odd? i) (continue))
                   (when (> i 4) (break seen))
                   (set! seen (cons i seen))))
               '(4 2)))

(test "mistakes, and what is lacking, are named"
  (check-error (error "only a message" 1) "error: expected a string for the message")
  (check-error (eval '(define-record-type a (make-a) a?) (interaction-environment))
               "expected a clause of R6RS's")
  (check-error (eval '(syntax-case 1 ()) (interaction-environment)) "syntax-case: not supported")
  (check-error (read (open-string-input-port "#'(a)")) "Tally has no syntax-case")
  (check-error (datum->syntax 1 2) "datum->syntax: not supported")
  (check-error (port-position (current-input-port)) "port-position: not supported"))

(finish)
