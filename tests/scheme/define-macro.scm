(load "check.scm")

(define-macro (swap! a b)
  (let ((held (gensym)))
    `(let ((,held ,a)) (set! ,a ,b) (set! ,b ,held))))

(define (count-of items) (length items))
(define-macro operand-count (lambda operands (count-of operands)))
(defmacro if-it (test . branches) `(let ((it ,test)) (if it ,@branches)))
(define-macro (kind-of x) (if (symbol? x) ''symbol ''other))
(define-macro (backwards . forms) (reverse! forms))

(test "each way of defining one works, and may use the procedures above it"
  (check-equal (let ((held 1) (b 2)) (swap! held b) (list held b)) '(2 1))
  (check-equal (operand-count a (b c) 1) 3)
  (check-equal (if-it (memv 2 '(1 2)) it 'none) '(2)))

(test "the operands are mutable data"
  (check-equal (backwards 1 2 list) '(2 1)))

(test "one may be local, or define another"
  (define-macro (define-constant name value) `(define-macro (,name) ,value))
  (define-constant answer 42)
  (check-equal (answer) 42))

(define-syntax exchange-with-1
  (syntax-rules ()
    ((_ variable) (let ((mine 1)) (swap! mine variable) (list (kind-of mine) mine variable)))))

(test "a hygienic macro's names are symbols to it, and keep their meaning"
  (check-equal (let ((x 2)) (exchange-with-1 x)) '(symbol 2 1))
  (check-equal (let ((mine 2)) (exchange-with-1 mine)) '(symbol 2 1)))

(test "mistakes are named"
  (check-error (eval '(swap! a)) "swap!: the macro does not take this number of operands")
  (check-error (eval '(define-macro m 5)) "define-macro: expected a procedure")
  (check-error (eval '(define-macro (m))) "define-macro: expected (define-macro (name . formals)")
  (check-error (eval '(defmacro m ())) "defmacro: expected (defmacro name formals body ...)"))

(finish)
