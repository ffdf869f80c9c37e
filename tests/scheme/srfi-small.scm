;; The smaller SRFIs, the names of R7RS-large, and what all of them have in common.

(load "check.scm")
(import (srfi 60) (srfi 95) (scheme fixnum) (srfi 145) (srfi 31) (srfi 38) (scheme list-queue)
        (scheme division))

(define-syntax all-values
  (syntax-rules () ((_ expression) (call-with-values (lambda () expression) list))))

(test "each SRFI is a feature, and each such feature a library"
  (for-each (lambda (n)
              (let ((feature (string->symbol (format "srfi-~a" n))))
                (check-equal (cons n (eval `(cond-expand (,feature #t) (else #f))))
                             (cons n (eval `(cond-expand ((library (srfi ,n)) #t) (else #f)))))))
            (iota 250)))

(test "the names of R7RS-large"
  (for-each (lambda (entry)
              (apply (lambda (name number export)
                       (check (eq? (eval export (environment `(scheme ,name)))
                                   (eval export (environment `(srfi ,number))))))
                     entry))
            '((bitwise 151 bit-swap) (box 111 unbox) (charset 14 char-set) (comparator 128 <?)
              (fixnum 143 fxneg) (generator 158 gmap) (hash-table 125 hash-table) (list 1 fold)
              (regex 115 regexp) (sort 132 list-sort) (stream 41 stream-car)
              (vector 133 vector-fold))))

(test "denying a built-in denies what wraps it"
  (define (reaches? denied library name)
    (guard (e ((check:contains? (check:exception-text e) "unbound") #f))
      (sandbox-eval (make-sandbox 'deny denied) `(eval ',name (environment ',library)))))
  (for-each (lambda (entry) (check-equal (cons (apply reaches? entry) entry) (cons #f entry)))
            '((thread (srfi 18) make-thread) (sleep (srfi 18) thread-sleep!)
              (sort (srfi 95) sort) (sort (srfi 95) sort!) (sort (scheme sort) list-stable-sort)
              (call-with-current-continuation (scheme generator) make-coroutine-generator)
              (hash-table-set! (scheme hash-table) hash-table-set!) (* (scheme fixnum) fx*)
              (bitwise-and (srfi 60) logand) (fold (scheme list) fold)
              (get-environment-variable (srfi 98) get-environment-variable)))
  (check (reaches? 'make-thread '(tally) 'thread)))

(test "integers as bits"
  (check-equal (list (logand 12 10) (logcount -3) (ash 1 3) (log2-binary-factors 12)) '(8 1 8 2))
  (check-equal (copy-bit-field #b1111 0 1 3) #b1001)
  (check-equal (rotate-bit-field #b0110 1 2 4) #b1010)
  (check-equal (integer->list 6) '(#t #t #f))
  (check-equal (integer->list 1 2) '(#f #t))
  (check-equal (integer->list -2 3) '(#t #t #f))
  (check-equal (booleans->integer #t #f #f) 4))

(test "sorting with keys"
  (let ((calls 0))
    (check-equal (sort '((2 a) (1 b) (2 c)) < (lambda (x) (set! calls (+ calls 1)) (car x)))
                 '((1 b) (2 a) (2 c)))
    (check-equal calls 3))
  (check-equal (sort "cab" char<?) "abc")
  (let ((items (list 3 1 2)) (others (vector 3 1 2)))
    (sort! items <)
    (sort! others < -)
    (check-equal (list items others) '((1 2 3) #(3 2 1))))
  (check-equal (sort! '(2 1) <) '(1 2))
  (check-equal (merge '(-1 3) '(1 2) < abs) '(-1 1 2 3))
  (check (sorted? #(3 2 2) < -))
  (check-error (sort 1 <) "a list, a vector or a string"))

(test "fixnums"
  (check (and (fixnum? fx-least) (not (fixnum? (+ fx-greatest 1))) (not (fixnum? 1.0))))
  (check-equal fx-greatest (- (expt 2 (- fx-width 1)) 1))
  (check-equal (all-values (fx+/carry fx-greatest 1 0)) (list fx-least 1))
  (check-equal (all-values (fx-/carry fx-least 0 1)) (list fx-greatest -1))
  (check-equal (all-values (fx*/carry fx-least 4 3)) '(3 -2))
  (check-equal (all-values (fxsqrt 10)) '(3 1))
  (check-equal (fxarithmetic-shift-right -5 1) -3))

(test "each kind of division, for each pair of signs"
  (define (results divide)
    (map (lambda (n d) (all-values (divide n d))) '(5 -5 5 -5 7 6) '(2 2 -2 -2 4 -3)))
  (check-equal (results ceiling/) '((3 -1) (-2 -1) (-2 1) (3 1) (2 -1) (-2 0)))
  (check-equal (results round/) '((2 1) (-2 -1) (-2 1) (2 -1) (2 -1) (-2 0)))
  (check-equal (results euclidean/) '((2 1) (-3 1) (-2 1) (3 1) (1 3) (-2 0)))
  (check-equal (results balanced/) '((3 -1) (-2 -1) (-3 -1) (2 -1) (2 -1) (-2 0)))
  (check-equal (list (round-quotient 7 2) (round-remainder 7 2)) '(4 -1))
  (check-error (ceiling-quotient 1 0) "other than zero"))

(test "list queues"
  (let ((queue (list-queue)))
    (list-queue-add-front! queue 2)
    (list-queue-add-back! queue 3)
    (list-queue-unfold zero? values sub1 1 queue)
    (check-equal (list-queue-list (list-queue-append queue (list-queue-map - queue)))
                 '(1 2 3 -1 -2 -3))
    (check-equal (list-queue-remove-back! queue) 3)
    (check-equal (list-queue-remove-front! queue) 1)
    (check-equal (list-queue-back queue) 2)
    (check-equal (list-queue-remove-back! queue) 2)
    (check-equal (all-values (list-queue-first-last queue)) '(() ()))
    (check-error (list-queue-front queue) "not empty")))

(test "rec, and shared structure"
  (check-equal ((rec (sum n) (if (= n 0) 0 (+ n (sum (- n 1))))) 3) 6)
  (let ((port (open-output-string)))
    (write/ss (read/ss (open-input-string "(#5=(a) #5#)")) port)
    (check-equal (get-output-string port) "(#0=(a) #0#)")))

(test "assumptions"
  (check-equal (assume 3 (error "not evaluated")) 3)
  (check-error (assume (= 1 2) "why") "assume: this is false: (= 1 2) \"why\""))

(finish)
