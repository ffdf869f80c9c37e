;; (tally match).
(load "check.scm")

(define-record-type point (make-point x y) point? (x point-x) (y point-y))

(test "literals, variables and wildcards"
  (define (kind x)
    (match x (() 'empty) (#t 'true) (1 'one) (2.5 'real) ("s" 'string) (#\c 'char) ('a 'a)
           ('(1 2) 'list) (#u8(1) 'bytes) (_ 'other)))
  (check-equal (map kind (list '() #t 1 2.5 (string #\s) #\c 'a (list 1 2) (bytevector 1) 1.0))
               '(empty true one real string char a list bytes other))
  (check-equal (match '(1 (2 3) . 4) ((a (b c) . d) (list d c b a))) '(4 3 2 1))
  (check-equal (match '(1 2) ((_ _) 'two)) 'two)
  (check-equal (match 1 (x (define y (+ x 1)) (* y 2))) 4))

(test "a repeated variable must match equal values"
  (define same? (match-lambda ((a a) #t) (_ #f)))
  (check (same? '("x" "x")))
  (check (not (same? '(1 2))))
  (check-equal (match '(1 2 2) ((a (not a) ...) a)) 1))

(test "under an ellipsis, the value that a repeated variable must match is the whole list"
  (define-syntax check-fits
    (syntax-rules ()
      ((_ pattern good bad ...)
       (check-equal (map (match-lambda (pattern #t) (_ #f)) '(good bad ...))
                    (cons #t (map not '(bad ...)))))))
  (check-fits ((a ...) (a ...)) ((1 2) (1 2)) ((1 2) ()) ((1 2) ((1 2) (1 2))))
  (check-fits (a (a ...)) ((1 2) (1 2)) ((1 2) ()) (1 (1 1)))
  (check-fits ((a ...) a) ((1 2) (1 2)) ((1 1) 1))
  (check-fits (a a ...) ((1 2) 1 2) (1 1 1) (1))
  (check-fits ((a ... 3) #(a ..1)) ((1 2 3) #(1 2)) ((1 2 3) #(1 1)))
  (check-fits (((k v) ...) ((k w) ...)) (((a 1) (b 2)) ((a 3) (b 4))) (((a 1) (b 2)) ((a 3))))
  (check-fits (((a ...) ...) ((a ...) ...)) (((1) (2 3)) ((1) (2 3))) (((1) (2 3)) ((1 2) (3))))
  (check-fits ((a a) ...) ((1 1) (2 2)) ((1 1) (2 3)))
  (check-fits (((a ...) (a ...)) ...) (((1) (1)) (() ())) (((1) (1)) ((2) ())))
  (check-fits (a ... . a) () (1))
  (check-fits (a (or 0 (a ..1))) ((1 2) (1 2)) (1 (1))))

(test "repetition"
  (check-equal (match '(1 2 3) ((a ...) a)) '(1 2 3))
  (check-equal (match '((a 1) (b 2)) (((k v) ___) (list k v))) '((a b) (1 2)))
  (check-equal (match '((1 2) () (3)) (((x ...) ...) x)) '((1 2) () (3)))
  (check-equal (match '(1 2 3 4) ((a b ... c) (list a b c))) '(1 (2 3) 4))
  (check-equal (match '(1 2 . 3) ((a ... b . c) (list a b c))) '((1) 2 3))
  (check-equal (match '(1) ((a ... b c) 'long) (_ 'short)) 'short)
  (check-equal (match '() ((a ..1) 'some) (_ 'none)) 'none)
  (check-equal (match '(1 2) ((a ..1) a)) '(1 2))
  (check-equal (match '(1 2 3) ((a ..= 2) 'two) ((a ..= 2 b) (list a b))) '((1 2) 3))
  (check-equal (match '(1 2 3) ((a ..* 0 2) 'few) ((a *.. 3 4) 'more)) 'more)
  (check-equal (match '(1 a) (((? number? n) ...) n) (_ 'mixed)) 'mixed)
  (check-equal (match '(1 . 2) ((a ...) 'list) (((? number?) ...) 'list) (_ 'dotted)) 'dotted)
  (check-equal (match (circular-list 1 2) ((a ...) 1) ((a ... b) 2) (_ 'circular)) 'circular))

(test "vectors"
  (check-equal (match #(1 2) (#(a) 'one) (#(a b) (+ a b))) 3)
  (check-equal (match #() (#() 'empty)) 'empty)
  (check-equal (match #(1 2 3) (#(a b ... c) (list a b c))) '(1 (2) 3))
  (check-equal (match '(1 2) (#(a ...) 'vector) (_ 'other)) 'other))

(test "quasi-patterns"
  (check-equal (match '(add 1 2) (`(sub ,a ,b) (- a b)) (`(add ,a ,b) (+ a b))) 3)
  (check-equal (match '(f 1 2) (`(f ,@rest) rest)) '(1 2))
  (check-equal (match '(f 1 2 end) (`(f ,@middle end) middle)) '(1 2))
  (check-equal (match '(f 1 2) (`(f . ,rest) rest)) '(1 2))
  (check-equal (match '(let ((a 1) (b 2))) (`(let ((,n ,v) ...)) (list n v))) '((a b) (1 2)))
  (check-equal (match '(and _ #(v 1)) (`(and _ #(v ,x)) x)) 1))

(test "predicates, procedures and logic"
  (check-equal (match 4 ((? odd?) 'odd) ((? even? n) n)) 4)
  (check-equal (match '(1 2) ((a (? (lambda (b) (> b a)))) 'rising)) 'rising)
  (check-equal (match '(1 2) ((= length n) n)) 2)
  (check-equal (match '(1 2) ((and all (a . _)) (list all a))) '((1 2) 1))
  (check-equal (map (match-lambda ((or ('a x) (x 'b)) x)) '((a 1) (2 b))) '(1 2))
  (check-equal (match 1 ((or (x) y) (list x y))) '(#f 1))
  (check-equal (match 1 ((or) 'never) ((and) 'always)) 'always)
  (check-equal (map (match-lambda ((not 1 2) 'other) (_ 'small)) '(1 2 3)) '(small small other))
  (check-equal (match '(1 2) ((a . (? pair? b)) b)) '(2))
  (check-equal (match '(1 2 3) ((a = b) =)) 2))

(test "records"
  (check-equal (match (make-point 1 2) (($ point x y) (list x y))) '(1 2))
  (check-equal (match (make-point 1 2) (($ point 2) 'two) (($ point x) x)) 1)
  (check-equal (match (make-point 1 2) ((@ point (y b)) b)) 2)
  (check-equal (match 5 (($ point x y) 'point) (_ 'other)) 'other)
  (check-error (match (make-point 1 2) (($ point x y z) z)) "has a field that is not in")
  (let ((items (list (make-point 1 2) 0)))
    (check-error (match items ((($ point x) (? (lambda (y) (set-car! items y)))) x)) "a record"))
  (check-error (match 1 (($ car x) x)) "expected a record type"))

(test "a clause can give up"
  (check-equal (match 1 (n (=> next) (if (odd? n) (next) 'even)) (_ 'odd)) 'odd))

(test "the binding forms"
  (check-equal ((match-lambda* ((a) a) ((a b) (+ a b))) 1 2) 3)
  (check-equal (let ((a 10)) (match-let (((a b) '(1 2)) (#(c) (vector a))) (list a b c))) '(1 2 10))
  (check-equal (match-let next (((a . rest) '(1 2 3)) (sum 0))
                 (if (null? rest) (+ a sum) (next rest (+ a sum))))
               6)
  (check-equal (match-let* (((a b) '(1 2)) ((a) (list (+ a b)))) a) 3)
  (check (match-letrec (((even? odd?) (list (lambda (n) (or (= n 0) (odd? (- n 1))))
                                            (lambda (n) (and (> n 0) (even? (- n 1)))))))
           (even? 10)))
  (check-equal (match-let () 1) 1)
  (check-equal (match '(1) ((a) (set! a (+ a 1)) a)) 2))

(test "hygiene"
  (define-syntax second-or
    (syntax-rules () ((_ value default) (match value ((_ x . rest) x) (x default)))))
  (check-equal (let ((x 'mine) (car #f) (pair? #f)) (list (second-or '(1 2) x) (second-or 1 x)))
               '(2 mine)))

(test "the value is computed once, and a body is in tail position"
  (define calls 0)
  (match (begin (set! calls (+ calls 1)) 3) (1 'a) (2 'b) (_ 'c))
  (check-equal calls 1)
  (match '(1) (((? (lambda (x) (set! calls (+ calls 1)) #t) x)) x))
  (check-equal calls 2)
  (check-equal (let loop ((n 1000)) (match n (0 'done) (_ (loop (- n 1))))) 'done))

(test "failures name the form and the value"
  (check-error (match '(1 2) ((a) a)) "match: no pattern matches (1 2)")
  (check-error (match-let (((a) 5)) a) "match-let: no pattern matches 5")
  (check-error (eval '(match 1 ((a ... b ...) 1))) "only one repeated pattern")
  (check-error (eval '(match 1 ((... a) 1))) "expected a pattern before ...")
  (check-error (eval '(match 1 ((?) 1))) "(? predicate pattern ...)")
  (check-error (eval '(match 1 ((a ..= b) 1))) "expected a count")
  (check-error (eval '(match 1 (a))) "a clause like")
  (check-error (eval '(match 1 a)) "match: expected (match value")
  (check-error (eval `(match 1 (,(circular-list 'a) 1))) "circular"))

(test "a count may follow two dots or two underscores"
  (check-equal (map (match-lambda ((a ..2) 'two) ((a __1) 'one) (_ 'none)) '(() (1) (1 2) (1 2 3)))
               '(none one two two))
  (check-error (eval '(match 1 ((a ..* 3 2) 1))) "expected a count of 3 or more"))

(test "get! and set! reach the part that they stand for"
  (define-record-type cell (make-cell tag content) cell? (tag tag) (content content set-content!))
  (let ((x (list 1 (vector 2 3) (make-cell 4 5) 6)))
    (match x
      (((and (get! head) (set! head!)) #(_ (set! slot!)) ($ cell (set! tag!) (set! content!))
        . (set! tail!))
       (head! 'a) (slot! 'b) (content! 'c) (tail! 'd)
       (check-error (tag! 0) "this field has no modifier: tag")
       (check-equal (list (head) (cadr x) (content (caddr x)) (cdddr x)) '(a #(2 b) c d)))))
  (let ((x (list 1 2)))
    (match x (((or #f (set! setters)) ...) (for-each (lambda (put!) (put! 0)) setters)))
    (check-equal x '(0 0)))
  (for-each (lambda (pattern) (check-error (eval `(match 1 (,pattern 1))) "expected a part of"))
            '((set! s) (= car (get! g)) #((set! s) ...) #(a ... (and b (set! s)))
              (a ... . (set! s)))))

(test "a pattern that is not supported is refused wherever it stands"
  (for-each (lambda (pattern) (check-error (eval `(match 1 (,pattern (list 1)))) "not supported"))
            '((a *** b) (a b *** c) #(a *** b) (a . ***) (*** ...) (list a b) (x (cons a b))
              (list* a b) (vector a) (struct point (x y)) (object point (x a)) (app car a)))
  (check-error (eval '(match 1 ((a (unquote b)) 1))) "only inside a quasiquote"))

(test "another dialect's operator is a variable if it is used as one"
  (check-equal (match '((a b) 1) ((list index) (list-ref list index))) 'b)
  (check-equal (match-let (((vector index) '(#(a b) 1))) (vector-ref vector index)) 'b)
  (check-equal (match '((a 1)) (((var init) ...) init)) '(1))
  (check-equal (match '(1 2) ((a list) a)) 1))

(test "a local binding takes an operator's name"
  (check-equal (let ((? #f) (=> list)) (match '(1 2) ((? a) (=> a) (list ? a)))) '(1 2))
  (check-equal (let ((_ #f)) (match '(1 2) ((_ _) 'two))) 'two))

(finish)
