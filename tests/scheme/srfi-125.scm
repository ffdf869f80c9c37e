;; With SRFI 128, whose comparators it takes.

(load "check.scm")
(import (scheme comparator) (scheme hash-table) (prefix (srfi 69) old:))

(define default (make-default-comparator))
(define-record-type point (make-point x) point? (x point-x))

(test "the default order"
  (let ((rising (list '() '(1) '(1 0) '(2) #f #t #\a "a" "b" 'a -1 1/2 1 #(9) #(0 0) #u8(1) car)))
    (check (apply <? default rising))
    (check (apply >=? default (reverse rising))))
  (check (=? default '(1 #(2)) '(1.0 #(2.0))))
  (check-equal (default-hash '(1 #(2))) (default-hash '(1.0 #(2.0))))
  (check (not (=? default (make-point 1) (make-point 1))))
  (check-equal (comparator-if<=> 2 1 'less 'same 'more) 'more)
  (check-equal (comparator-max default 1 3 2) 3))

(test "a registered comparator serves its own top level alone"
  (comparator-register-default!
   (make-comparator point? #t (lambda (a b) (< (point-x a) (point-x b))) point-x))
  (check (=? default (list (make-point 1)) (list (make-point 1))))
  (check (<? default (make-point 1) (make-point 2)))
  (check-equal (default-hash (make-point 7)) 7)
  (let ((guest (make-sandbox)))
    (sandbox-eval guest '(import (srfi 128)))
    (check (not (sandbox-eval guest `(=? default-comparator ',(make-point 1) ',(make-point 1)))))))

(test "compound comparators"
  (let ((pairs (make-pair-comparator string-ci-comparator real-comparator))
        (lists (make-list-comparator real-comparator list? null? car cdr))
        (vectors (make-vector-comparator real-comparator vector? vector-length vector-ref)))
    (check (<? pairs '("a" . 1) '("A" . 2) '("b" . 0)))
    (check-equal (comparator-hash pairs '("a" . 1)) (comparator-hash pairs '("A" . 1.0)))
    (check (not (comparator-test-type pairs '(1 . 1))))
    (check (<? lists '() '(1) '(1 1) '(2)))
    (check (not (=? lists '(1) '(1 1))))
    (check (<? vectors #(2) #(1 1) #(1 2)))
    (check-error (comparator-check-type vectors #(a)) "comparator-check-type")))

(test "a comparator need not order or hash"
  (let ((plain (make-comparator #t eqv? #f #f)))
    (check (not (or (comparator-ordered? plain) (comparator-hashable? plain))))
    (check (not (comparator-ordered? (make-pair-comparator default plain))))
    (check-error (<? plain 1 2) "an ordered comparator")
    (check-error (comparator-hash plain 1) "a hashable comparator")))

(define (table . arguments) (apply hash-table default arguments))
(define-syntax check-table
  (syntax-rules ()
    ((_ expression expected) (check-equal (hash-table->alist expression) 'expected))))

(test "the tables are SRFI 69's"
  (let ((t (make-hash-table string-ci-comparator 100)))
    (hash-table-set! t "a" 1 "B" 2)
    (check-equal (old:hash-table-ref t "b") 2)
    (check-equal (hash-table-delete! t "A" "c") 1)
    (check-error (hash-table-set! t "a") "no value for the key")
    (check-table (hash-table-map - t) (("B" . -2)))
    (check (hash-table-contains? (hash-table-map - t) "b")))
  (check-equal (hash-table-fold (old:alist->hash-table '((1 . 2))) list 0) '(1 2 0))
  (check-equal (hash-table-fold list 0 (alist->hash-table '((1 . 2) (1.0 . 3)) default)) '(1 2 0))
  (check-table (hash-table-unfold zero? (lambda (n) (values n 0)) sub1 1 default) ((1 . 0)))
  (let ((frozen (share (alist->hash-table '(("a" . 1)) equal-comparator))))
    (check (not (hash-table-mutable? frozen)))
    (check (eq? (hash-table-equivalence-function (hash-table-empty-copy frozen)) equal?)))
  (check-error (make-hash-table default 'weak-keys) "eq? as the equality of weak keys")
  (check-error (make-hash-table eq? 'weak-values) "weak values are not supported"))

(test "changing entries"
  (let ((t (table 'a 1)))
    (check-equal (list (hash-table-intern! t 'a void) (hash-table-intern! t 'b (lambda () 2)))
                 '(1 2))
    (hash-table-update! t 'a add1 void -)
    (hash-table-map! (lambda (key value) (* 2 value)) t)
    (check-table t ((a . 0) (b . 4)))
    (check-equal (hash-table-count (lambda (key value) (> value 0)) t) 1)
    (check-equal (hash-table-find (lambda (key value) (and (> value 0) key)) t void) 'b)
    (check-equal (hash-table-map->list list t) '((a 0) (b 4)))
    (hash-table-prune! (lambda (key value) (= value 0)) t)
    (check-equal (call-with-values (lambda () (hash-table-entries t)) list) '((b) (4)))
    (hash-table-clear! t)
    (check (hash-table-empty? t))))

(test "popping takes each entry once, in a few steps"
  (let ((t (alist->hash-table (map (lambda (i) (cons i i)) (iota 2000)) eqv?)))
    (check-equal (call-under-limits
                  (lambda ()
                    (do ((sum 0 (+ sum (call-with-values (lambda () (hash-table-pop! t)) max))))
                        ((hash-table-empty? t) sum)))
                  'steps 100000)
                 1999000)
    (check-error (hash-table-pop! t) "not empty")))

(test "tables as sets"
  (check-table (hash-table-union! (table 1 'a) (table 1 'x 2 'y)) ((1 . a) (2 . y)))
  (check-table (hash-table-intersection! (table 1 'a 2 'b) (table 2 'x)) ((2 . b)))
  (check-table (hash-table-difference! (table 1 'a 2 'b) (table 2 'x)) ((1 . a)))
  (check-table (hash-table-xor! (table 1 'a 2 'b) (table 2 'x 3 'y)) ((1 . a) (3 . y)))
  (check (hash-table=? default (table 1 2) (table 1 2.0)))
  (check (not (hash-table=? default (table 1 2) (table 1 2 3 4)))))

(finish)
