;; R7RS 5.3 to 5.5, and the top level of a program that does not begin with import.
(load "check.scm")

(define (run form) (eval form (interaction-environment)))

(test "internal definitions"
  (check-equal (let ((x 5))
                 (define foo (lambda (y) (bar x y)))
                 (define bar (lambda (a b) (+ (* a b) a)))
                 (foo (+ x 3)))
               45)
  (check-equal (let () (begin (define a 1) (begin) (begin (define b 2))) (+ a b)) 3)
  (check-equal (let () (define a 1) (set! a 2) (define b a) b) 2)
  (check-equal ((lambda (x) (define x 2) x) 1) 2)
  (check-equal (let ((define list)) (define 1 2)) '(1 2))
  (check-equal (let () (define ((adder a) b) (+ a b)) ((adder 1) 2)) 3)
  (check-error (run '(let () (define a 1) (define a 2) a)) "bound twice")
  (check-error (run '(let () (define a 1))) "must end with an expression")
  (check-error (run '(if #t (define a 1))) "not allowed where an expression is expected")
  (check-error (run '(define a 1 2)) "define: expected")
  (check-error (run '(define (f))) "no body")
  (check-error (run '(define 1 2)) "expected a name"))

(define-values (top-a top-b . top-rest) (values 1 2 3 4))
(define-values () (values))

(test "define-values"
  (check-equal (list top-a top-b top-rest) '(1 2 (3 4)))
  (check-equal (let () (define-values (x y) (values 1 2)) (define-values all (values x y)) all)
               '(1 2))
  (check-error (let () (define-values (x y) (values 1)) x) "expected 2 values")
  (check-error (run '(define-values (x x) (values 1 2))) "bound twice"))

(define-record-type <pare> (kons x y) pare? (x kar set-kar!) (y kdr))
(define-record-type point (point y) point? (x point-x set-point-x!) (y point-y))

(test "records"
  (check-equal (list (pare? (kons 1 2)) (pare? (cons 1 2)) (pare? (point 1))) '(#t #f #f))
  (check-equal (let ((k (kons 1 2))) (set-kar! k 3) (list (kar k) (kdr k))) '(3 2))
  (check-equal (point-y (point 7)) 7)
  (check (not (vector? (kons 1 2))))
  (check-error (kar (point 1)) "kar")
  (check-error (set-kar! 5 1) "set-kar!")
  (check-error (run '(define-record-type r (make-r z) r? (x r-x))) "no such field")
  (check-error (run '(define-record-type r (make-r x x) r? (x r-x))) "twice")
  (check-error (run '(define-record-type r (make-r) r? (x r-x) (x r-y))) "twice"))

(test "each evaluation of a record definition makes a new type"
  (define (new-type) (define-record-type thing (make-thing) thing?) (cons make-thing thing?))
  (let ((a (new-type)) (b (new-type)))
    (check-equal (list ((cdr a) ((car a))) ((cdr a) ((car b)))) '(#t #f))))

(define (uses-square) (square 3))
(define (uses-cdar) (cdar '((1 . 2))))
(define (uses-exact) (exact 1.))
(define built-in-square square)
(define before (list (uses-square) (uses-cdar) (uses-exact)))
(define (square x) 'my-square)
(define (cdar x) 'my-cdar)
(run '(define (exact x) 'my-exact))

(test "a built-in may be redefined after code that uses it"
  (check-equal before '(9 2 1))
  (check-equal (list (uses-square) (uses-cdar) (uses-exact)) '(my-square my-cdar my-exact))
  (check-equal (built-in-square 4) 16)
  (check-equal (eval '(square 5) (environment '(scheme base))) 25))

(define-syntax changeling (syntax-rules () ((_) 'macro)))
(define as-macro (changeling))
(define (changeling) 'procedure)

(test "a keyword may become a variable"
  (check-equal (list as-macro (changeling)) '(macro procedure)))

(define passes '())
(define resume #f)
(let ((pass (call/cc (lambda (k) (set! resume k) 'first)))) (set! passes (cons pass passes)))
(set! passes (cons 'between passes))
(resume 'second)

(test "a continuation from an earlier form goes on with the next that has not started"
  (check-equal passes '(second between first)))

(test "eval"
  (check-equal (eval '(* 7 3) (environment '(scheme base))) 21)
  (check-equal ((eval '(lambda (f x) (f x x)) (null-environment 5)) + 10) 20)
  (check-equal (eval '(exact->inexact 1) (scheme-report-environment 5)) 1.)
  (check-equal (call-with-values (lambda () (run '(values 1 2))) list) '(1 2))
  (check-equal (begin (run '(define made-by-eval 5)) (run 'made-by-eval)) 5)
  (let ((datum (list 1 (vector 2))))
    (check (eq? (run (list 'quote datum)) datum)))
  (check-error (eval '(define foo 32) (environment '(scheme base))) "immutable")
  (check-error (eval '(set! car 32) (environment '(scheme base))) "imported")
  (check-error (eval 'car (null-environment 5)) "car")
  (check-error (eval 'display (environment '(scheme base))) "display")
  (check-error (eval 1 'nowhere) "an environment")
  (check-error (null-environment 4) "version"))

(test "the system's private names are out of reach"
  (check-error (run '%compile) "%compile")
  (check-error (run 'scope-lookup) "scope-lookup")
  (check-error (environment '(tally system)) "no such library")
  (check-error (run '(define-library (leak) (export %compile))) "neither defines nor imports"))

(finish)
