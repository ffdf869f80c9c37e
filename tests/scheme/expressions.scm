;; R7RS 4.1 and 4.2: primitive and derived expressions.
(load "check.scm")

(define (run form) (eval form (interaction-environment)))

(test "literals"
  (check-equal (list 'a '#(a b) ''a '() '"abc" #(1 2) #\a)
               '(a #(a b) (quote a) () "abc" #(1 2) #\a))
  (check-error (set-car! '(1 2) 3) "cannot change the literal")
  (check-error (run '()) "not an expression")
  (check-error (run '(quote)) "quote: expected (quote datum)")
  (check-error (run '(quote a b)) "quote: expected"))

(test "calls and procedures"
  (check-equal ((if #f + *) 3 4) 12)
  (check-equal ((lambda x x) 3 4 5 6) '(3 4 5 6))
  (check-equal ((lambda (x y . z) z) 3 4 5 6) '(5 6))
  (check-equal ((lambda () "only")) "only")
  (check-equal ((lambda () "documentation" (define x 1) x)) 1)
  (check-error (run '(+ 1 . 2)) "proper list")
  (check-error (run '(lambda (x x) x)) "bound twice")
  (check-error (run '(lambda (x . x) x)) "bound twice")
  (check-error (run '(lambda (1) 1)) "expected a name")
  (check-error (run '(lambda (x))) "lambda: expected")
  (check-error (run 'if) "keyword")
  (check-error (run 'no-such-variable) "no-such-variable"))

(test "if and set!"
  (check-equal (if (> 3 2) (- 3 2) (+ 3 2)) 1)
  (check-equal (let ((x 2)) (set! x 4) (+ x 1)) 5)
  (check-error (run '(if)) "if: expected")
  (check-error (run '(if 1 2 3 4)) "if: expected")
  (check-error (run '(set! 1 2)) "expected a name")
  (check-error (run '(set! if 2)) "keyword")
  (check-error (run '(set! never-defined 2)) "never-defined"))

(test "cond"
  (check-equal (cond ((> 3 3) 'greater) ((< 3 3) 'less) (else 'equal)) 'equal)
  (check-equal (cond ((assv 'b '((a 1) (b 2))) => cadr) (else #f)) 2)
  (check-equal (cond (#f) (7) (else 8)) 7)
  (check-equal (let ((=> #f)) (cond (#t => 'ok))) 'ok)
  (check-equal (let ((else #f)) (cond (else 1) (#t 2))) 2)
  (check-error (run '(cond (else 1) (#t 2))) "must be the last")
  (check-error (run '(cond (1 => car cdr))) "after =>")
  (check-error (run '(cond ())) "clause")
  (check-error (run '(else 1)) "not allowed here"))

(test "case"
  (check-equal (case (* 2 3) ((2 3 5 7) 'prime) ((1 4 6 8 9) 'composite)) 'composite)
  (check-equal (case 'c ((a e i o u) 'vowel) ((w y) 'semivowel) (else => (lambda (x) x))) 'c)
  (check-equal (case 2.5 (() 'none) ((2.5) => list)) '(2.5))
  (check-equal (let ((eqv? #f)) (case #\a ((#\a) 1) (else 2))) 1)
  (check-error (run '(case 1 (1 2))) "list of data"))

(test "and, or, when and unless"
  (check-equal (list (and) (and 1 2 'c) (and 1 #f (car '()))) '(#t c #f))
  (check-equal (list (or) (or #f #f) (or (memq 'b '(a b c)) (car '()))) '(#f #f (b c)))
  (check-equal (list (and 1 (and)) (or #f (or)) (and 1 (or #f 2)) (or #f (and 1 3))) '(#t #f 2 3))
  (check-equal (list (when #t 1 2) (unless #f 1 2)) '(2 2))
  (check-error (run '(when #t)) "when: expected"))

(test "cond-expand"
  (check-equal (cond-expand (r7rs 1) (else 2)) 1)
  (check-equal (cond-expand ((and tally (not nothing) (or nothing ratios)) 1) (else 2)) 1)
  (check-equal (cond-expand ((library (no such)) 1) ((library (scheme base)) 2)) 2)
  (check-equal (let () (cond-expand (tally (define x 3))) x) 3)
  (check (memq 'r7rs (features)))
  (check-error (run '(cond-expand ((nand a b) 1))) "requirement"))

(test "let, let*, letrec and letrec*"
  (check-equal (let ((x 2) (y 3)) (let ((x 7) (z (+ x y))) (* z x))) 35)
  (check-equal (let ((x 2) (y 3)) (let* ((x 7) (z (+ x y))) (* z x))) 70)
  (check-equal (let* ((x 1) (f (lambda () x)) (x 2)) (list x (f))) '(2 1))
  (check (letrec ((even? (lambda (n) (if (zero? n) #t (odd? (- n 1)))))
                  (odd? (lambda (n) (if (zero? n) #f (even? (- n 1))))))
           (even? 88)))
  (check-equal (letrec* ((p (lambda (x) (+ 1 (q (- x 1)))))
                         (q (lambda (y) (if (zero? y) 0 (+ 1 (p (- y 1))))))
                         (x (p 5))
                         (y x))
                 y)
               5)
  (check-error (run '(let ((x)) x)) "let: expected a binding")
  (check-error (run '(let ((x 1) (x 2)) x)) "bound twice")
  (check-error (run '(let loop ())) "must end with an expression")
  (check-error (run '(letrec* ((a (list b)) (b (list 1))) a)) "before its definition"))

(test "coming back into a value binds every variable afresh"
  (define (total-after-return bind)
    (let ((again #f) (returned? #f))
      (let ((total (bind (lambda () (call/cc (lambda (k) (set! again k) 0))))))
        (if returned? total (begin (set! returned? #t) (again 0))))))
  (check-equal (total-after-return (lambda (mark)
                                     (let ((x 0) (y (mark))) (set! x (+ x 1)) (+ x y)))) 1)
  (check-equal (total-after-return (lambda (mark)
                                     (letrec ((x 0) (y (mark))) (set! x (+ x 1)) (+ x y)))) 1))

(test "let-values and let*-values"
  (check-equal (let-values (((root rest) (exact-integer-sqrt 32))) (* root rest)) 35)
  (check-equal (let ((a 'a) (b 'b) (x 'x) (y 'y))
                 (let*-values (((a b) (values x y)) ((x y) (values a b))) (list a b x y)))
               '(x y x y))
  (check-equal (let ((a 1)) (let-values (((a . b) (values 2 3)) (c (values a))) (list a b c)))
               '(2 (3) (1)))
  (check-equal (let*-values () (define x 1) x) 1)
  (check-error (let-values (((a b) (values 1))) a) "expected 2 values")
  (check-error (run '(let-values (((a) 1) ((a) 2)) a)) "bound twice"))

(test "do and named let"
  (check-equal (do ((v (make-vector 5)) (i 0 (+ i 1))) ((= i 5) v) (vector-set! v i i))
               #(0 1 2 3 4))
  (check-equal (do ((x '(1 3 5 7 9) (cdr x)) (sum 0 (+ sum (car x)))) ((null? x) sum)) 25)
  (check-equal (map (lambda (f) (f))
                    (do ((i 0 (+ i 1)) (fs '() (cons (lambda () i) fs))) ((= i 3) fs)))
               '(2 1 0))
  (check-equal (let loop ((i 3) (all '())) (if (= i 0) all (loop (- i 1) (cons i all)))) '(1 2 3))
  (check-equal (let - ((n (- 1))) n) -1)
  (check-equal (let loop ((loop 1)) loop) 1)
  (check-error (run '(do ((i 0 1 2)) (#t))) "do: expected")
  (check-error (run '(do () ())) "do: expected"))

(test "promises"
  (define count 0)
  (define x 5)
  (define p (delay (begin (set! count (+ count 1)) (if (> count x) count (force p)))))
  (define (countdown n) (if (= n 0) (delay 'done) (delay-force (countdown (- n 1)))))
  (check-equal (force (delay (+ 1 2))) 3)
  (check-equal (force p) 6)
  (check-equal (begin (set! x 10) (force p)) 6)
  (check-equal (force (countdown 100)) 'done)
  (check (promise? (force (delay (delay 1)))))
  (check-equal (list (force (make-promise 1)) (force (make-promise (delay 2))) (force 3)) '(1 2 3))
  (check (not (promise? (lambda () 1))))
  (check-error (force (delay-force 1)) "a promise"))

(test "a promise is forced once, even through delay-force"
  (let* ((count 0)
         (inner (delay (begin (set! count (+ count 1)) count)))
         (outer (delay-force inner)))
    (force outer)
    (check-equal (list (force inner) count) '(1 1))))

(test "a promise that two others have taken over is forced once"
  (let* ((count 0)
         (inner (delay (begin (set! count (+ count 1)) (if (= count 1) (raise 'again) count))))
         (first (delay-force inner))
         (second (delay-force inner)))
    (guard (e (#t #f)) (force first))
    (check-equal (list (force second) (force first) (force inner) count) '(2 2 2 2))))

(test "a program's parameters and the built-in ones are bound in any order"
  (let ((own (make-parameter 0)) (port (open-output-string)) (other (open-output-string)))
    (parameterize ((own 1) (current-output-port other))
      (parameterize ((current-output-port port) (own (+ (own) 1)))
        (write (own)))
      (write (own)))
    (check-equal (map get-output-string (list port other)) '("2" "1"))))

(test "parameterize"
  (define radix (make-parameter 10 (lambda (x) (if (integer? x) x (error "bad radix")))))
  (check-equal (list (parameterize ((radix 2)) (radix)) (radix)) '(2 10))
  (check-equal (parameterize () (define x 1) x) 1)
  (check-error (parameterize ((radix 'ten)) 1) "bad radix")
  (check-error (parameterize ((car 1)) 1) "expected a parameter"))

(test "guard"
  (define (classify thing)
    (guard (condition ((assq 'a condition) => cdr) ((assq 'b condition))) (raise thing)))
  (check-equal (classify (list (cons 'a 42))) 42)
  (check-equal (classify (list (cons 'b 23))) '(b . 23))
  (check-equal (guard (e (else e)) (classify '())) '())
  (check-equal (call-with-values (lambda () (guard (e (#f 0)) (values 1 2))) list) '(1 2))
  (check-equal (with-exception-handler (lambda (e) 10)
                                       (lambda () (guard (e (#f 0)) (+ 1 (raise-continuable 'c)))))
               11))

(test "a guard with no matching clause raises again where the raise was"
  (let* ((log '()) (note (lambda (x) (lambda () (set! log (cons x log))))))
    (guard (e (#t #f))
      (guard (e ((begin ((note 'test)) #f) #f))
        (dynamic-wind (note 'in) (lambda () (raise 1)) (note 'out))))
    (check-equal (reverse log) '(in out test in out))))

(test "quasiquote"
  (check-equal `(list ,(+ 1 2) 4) '(list 3 4))
  (check-equal (let ((name 'a)) `(list ,name ',name)) '(list a (quote a)))
  (check-equal `(a ,(+ 1 2) ,@(map abs '(4 -5 6)) b) '(a 3 4 5 6 b))
  (check-equal `((foo ,(- 10 3)) ,@(cdr '(c)) . ,(car '(cons))) '((foo 7) . cons))
  (check-equal `#(10 5 ,(+ 1 1) ,@(map - '(4 3)) 8) #(10 5 2 -4 -3 8))
  (check-equal `(1 ,2 3 4 5 6 ,7 . 8) '(1 2 3 4 5 6 7 . 8))
  (check-equal `(,@'() ,@'(1) ,@'(2)) '(1 2))
  (check-equal `#(unquote x) '#(unquote x))
  (check-equal `(a `(b ,(foo ,(+ 1 3) d) e) f) '(a `(b ,(foo 4 d) e) f))
  (check-equal (let ((x 'x) (y 'y)) `(a `(b ,,x ,',y d) e)) '(a `(b ,x ,'y d) e))
  (check-equal `(1 `(,,@(list 2 3))) '(1 `((unquote 2 3))))
  (check-equal (let ((list #f) (append #f) (cons #f)) `(,1 ,@'(2) ,3)) '(1 2 3))
  (check-equal (let ((unquote 1)) `(,a)) '((unquote a)))
  (let ((make (lambda (x) `(,x 2 3))))
    (check (eq? (cdr (make 1)) (cdr (make 2)))))
  (check-error (run '`,@'(1)) "splice")
  (check-error (run ',1) "not allowed here"))

(test "case-lambda"
  (define range
    (case-lambda ((end) (range 0 end))
                 ((start end) (do ((r '() (cons e r)) (e (- end 1) (- e 1))) ((< e start) r)))))
  (check-equal (list (range 3) (range 3 5)) '((0 1 2) (3 4)))
  (check-equal ((case-lambda ((a) 1) (all all) ((a b) 2)) 1 2) '(1 2))
  (check-error (range) "expected 1 or 2 arguments")
  (check-error ((case-lambda)) "another number of arguments"))

(test "include"
  (check-equal (let () (include "fixtures/expander/parts/outer.scm") (list outer inner)) '(1 2))
  (check-equal (include-ci "fixtures/expander/parts/shouting.scm") '(quiet "LOUD"))
  (check-error (run '(include "fixtures/expander/absent.scm")) "cannot open")
  (check-error (run '(include absent)) "name of a file"))

(test "a second return into a letrec value assigns the variable"
  (define-syntax same-variable?
    (syntax-rules ()
      ((_ bind)
       (bind ((x (call/cc list)))
         (if (pair? x) ((car x) (lambda () x)) (eq? x (x)))))))
  (check (same-variable? letrec))
  (check (same-variable? letrec*)))

(test "letrec assigns all its variables again, and letrec* only the later ones"
  (define-syntax after-return
    (syntax-rules ()
      ((_ bind)
       (bind ((a (list 'first)) (b 'first) (k (call/cc values)))
         (when k
           (set! a '(changed))
           (set! b 'changed)
           (k #f))
         (cons b a)))))
  (check-equal (after-return letrec) '(first first))
  (check-equal (after-return letrec*) '(changed changed)))

(test "a letrec value sees the variables before it, and not those after"
  (check-equal (letrec ((a (list 1)) (b (cons a a))) b) '((1) 1))
  (check-error (letrec ((a (list b)) (b (list 1))) a) "before its definition"))

(test "a call means the same at every size and depth, and an improper or circular one is an error"
  (define (nested depth) (if (= depth 0) 'x (list '+ 1 (nested (- depth 1)))))
  (for-each (lambda (size)
              (check-equal (run `(let ((x 0)) ,(nested size))) size)
              (check-equal (run `(let ((x 1)) (+ ,@(make-list size 'x)))) size)
              (check-equal (run `(list ,@(make-list size ''a))) (make-list size 'a)))
            (iota 80))
  (check-error (run '(list (+ 1 . 2))) "a proper list")
  (check-error (run '(list (quote a b))) "quote: expected")
  (check-error (run '(list ())) "not an expression")
  (check-error (run '(list if)) "a keyword cannot be used as a variable")
  (check-error (run '(list #0=(+ 1 . #0#))) "a proper list")
  (check-equal (let ((quote -)) (list '1)) '(-1)))

(finish)
