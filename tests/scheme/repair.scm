;; Code that was compiled on the strength of a variable's value sees that variable change.
(load "check.scm")
(import (tally debug))
(include "scratch-files.inc")

;; The value of the last of FORMS, evaluated one by one on a new top level.
(define (at-prompt . forms)
  (let ((guest (make-sandbox)))
    (last (map (lambda (form) (sandbox-eval guest form)) forms))))

(define (saved forms procedure)
  (with-scratch-file (map (lambda (form) (format "~s" form)) forms) procedure))

;; The same for a file.
(define (as-file . forms)
  (saved forms (lambda (path) (sandbox-load (make-sandbox 'allow-read scratch-directory) path))))

(define imports '(import (scheme base) (scheme eval) (scheme load) (tally)))

(test "an inlined primitive, however it is redefined"
  (define (through . redefinition)
    (apply as-file '(define (f a b) (list (+ a b) (car a)))
           (append redefinition '((f "a" "b")))))
  (define new '((define + string-append) (define car string-length)))
  (check-equal (through `(cond-expand (else ,@new))) '("ab" 1))
  (check-equal (saved new (lambda (path) (through `(load ,path)))) '("ab" 1))
  (check-equal (saved new (lambda (path) (through `(include ,path)))) '("ab" 1))
  (check-equal (through `(eval '(begin ,@new))) '("ab" 1))
  (check-equal (through '(define-syntax put (syntax-rules () ((_ a b) (define a b))))
                        '(put + string-append)
                        '(put car string-length))
               '("ab" 1))
  (check-equal (through '(define-syntax put (syntax-rules () ((_ a b) (set! a b))))
                        '((lambda () (put + string-append) (put car string-length))))
               '("ab" 1))
  (check-equal (through '(import (rename (scheme base) (string-append +) (string-length car))))
               '("ab" 1)))

(test "each way in which a primitive is inlined"
  (define (after definition body)
    (at-prompt `(define (f x) ,body) definition '(f 5)))
  (check-equal (after '(define + list) '(+ 1 x 2)) '(1 5 2))
  (check-equal (after '(define + list) '(+ 1 2)) '(1 2))
  (check-equal (after '(define * list) '(* 3 x)) '(3 5))
  (check-equal (after '(define null? list) '(null? x)) '(5))
  (check-equal (after '(define null? list) '(or (null? x) 'no)) '(5))
  (check-equal (after '(define not list) '(if (not (number? x)) 'yes 'no)) 'yes)
  (check-equal (after '(define eqv? list) '(eqv? x 'a)) '(5 a))
  (check-equal (after '(define vector list) '(vector x (- x 1))) '(5 4))
  (check-equal (after '(define car -) '(let ((g car)) (g x))) -5)
  (check-equal (after '(define car -) '(map car (list x))) '(-5)))

(test "a primitive that is redefined is called in tail position"
  (let ((guest (make-sandbox 'memory (* 1024 1024))))
    (sandbox-eval guest '(define (down n) (if (= n 0) 'done (even? (- n 1)))))
    (sandbox-eval guest '(define even? down))
    (check-equal (sandbox-eval guest '(down 100000)) 'done)))

(test "frames that are under way, frozen or on another thread"
  (check-equal (at-prompt '(define (f) (let ((before (+ 3 2))) (eval '(define + -)) (+ before 1)))
                          '(f))
               4)
  (check-equal (at-prompt '(define k #f)
                          '(define seen '())
                          '(define (f) (let ((x (call/cc (lambda (c) (set! k c) 5))))
                                         (set! seen (cons (+ x 1) seen))))
                          '(f)
                          '(define + -)
                          '(k 5)
                          'seen)
               '(4 6))
  (check-equal (as-file imports
                        '(define done? #f)
                        '(define (ignoring x) done?)
                        '(define (spin kept) (if (ignoring kept) kept (spin kept)))
                        '(define result (make-channel))
                        '(thread (lambda () (channel-put result (spin (list 1 2)))))
                        '(sleep 0)
                        '(collect-garbage)
                        '(eval '(define (ignoring x) (pair? x)))
                        '(channel-get result))
               '(1 2)))

(test "a program's own procedures and constants"
  (define (after change . forms)
    (apply as-file imports (append forms `((define before (f)) ,change (list before (f))))))
  (check-equal (after '(eval '(define n 2)) '(define n 1) '(define (f) (+ n 10))) '(11 12))
  (check-equal (after '(eval '(set! n #t)) '(define n #f) '(define (f) (if n 1 0))) '(0 1))
  (check-equal (after '(eval '(set! m 0)) '(define n 2) '(define m (* n n)) '(define (f) m)) '(4 0))
  (check-equal (saved '((define (g x) 'new))
                      (lambda (path) (after `(load ,path) '(define (g x) x) '(define (f) (g 1)))))
               '(1 new))
  (check-equal (after '(eval '(define (g . all) all)) '(define (g . all) 0) '(define (f) (g 1 2)))
               '(0 (1 2)))
  (check-equal (after '(eval '(define (g h) (h 2)))
                      '(define (g h) (h 1))
                      '(define (f) (g (lambda (x) (- x)))))
               '(-1 -2))
  (check-equal (after '(eval '(define (x-of p) 'new))
                      '(define-record-type point (make-point x) point? (x x-of))
                      '(define (f) (x-of (make-point 1))))
               '(1 new)))

(test "a value that was folded from one that then changed"
  (check-equal (as-file imports '(define n 2) '(eval '(set! n 3)) '(define m (* n n))
                        '(define (f) m) '(f))
               9))

(test "recursion goes through the new definition"
  (check-equal (as-file imports
                        '(define (depth n) (if (= n 0) 0 (+ 1 (depth (- n 1)))))
                        '(define (count n) (if (= n 0) 'old (count (- n 1))))
                        '(define old (list depth count))
                        '(eval '(begin (define (depth n) 100) (define (count n) 'new)))
                        '(map (lambda (p) (p 5)) old))
               '(101 new)))

(test "a program gets a name from `load` that it could have imported"
  (check-equal (saved '((define (last x) 'loaded))
                      (lambda (path) (as-file imports `(load ,path) '(last '(1)))))
               'loaded))

(test "and when it assigns that name, there is still only one variable"
  (define (through . definitions)
    (saved definitions
           (lambda (path)
             (as-file imports `(load ,path) '(set! last 5) '(define seen (get))
                      '(eval '(set! last 7)) '(list seen last (get))))))
  (check-equal (through '(define last 1) '(define (get) last)) '(5 7 7))
  (check-equal (through imports '(define last 1) '(define (get) last)) '(5 7 7)))

(define hooks
  '(define-library (hooks)
     (import (scheme base))
     (export run hook limit count bump! set-hook! set-limit!)
     (begin (define (hook) 'old)
            (define limit 1)
            (define count 0)
            (define (bump!) (set! count (+ count 1)))
            (define (run) (list (hook) (+ limit 1)))
            (define-syntax assign! (syntax-rules () ((_ name value) (set! name value))))
            (define-syntax set-hook! (syntax-rules () ((_ p) (assign! hook p))))
            (define-syntax set-limit! (syntax-rules () ((_ n) (assign! limit n)))))))

(test "a library's variables, for it and for its importers"
  (define uses '((import (hooks))
                 (define (f) (list (run) (hook) (+ limit 1)))
                 (f)
                 (eval '(begin (set-hook! (lambda () 'new)) (set-limit! 5)))
                 (f)))
  (check-equal (apply at-prompt hooks uses) '((new 6) new 6))
  (check-equal (apply as-file imports hooks uses) '((new 6) new 6)))

(test "a top level may take an imported name for itself"
  (define (after . forms)
    (apply at-prompt hooks '(define (early) count) '(import (hooks))
           '(define (f) (list (hook) count (early)))
           (append forms '((cons (run) (f))))))
  (check-equal (after '(bump!)) '((old 2) old 1 1))
  (check-equal (after '(define count 'mine) '(bump!)) '((old 2) old mine mine))
  (check-equal (after '(set! hook list)) '((old 2) () 0 0))
  (check-error (after '(set! count 1)) "cannot assign an imported variable"))

(test "a listing shows the cold paths once they are in use"
  (define (listing procedure)
    (let ((port (open-output-string)))
      (disassemble procedure port)
      (get-output-string port)))
  (let* ((guest (make-sandbox))
         (f (sandbox-eval guest '(lambda (x) (vector (cadr x) 1 (car x))))))
    (check (string-contains (listing f) "CADR"))
    (check (not (string-contains (listing f) "CALL")))
    (sandbox-eval guest '(define vector list))
    (check (string-contains (listing f) "DIVERT"))
    (check (string-contains (listing f) "TAIL_GLOBAL"))))

(finish)
