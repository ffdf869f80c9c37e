;; SRFI 2, 8 and 26, assert, time, pretty-print, and the SRFIs as features.
(load "check.scm")

(define (output-of thunk)
  (let ((port (open-output-string)))
    (parameterize ((current-output-port port)) (thunk))
    (get-output-string port)))

(test "and-let*"
  (check-equal (and-let* ()) #t)
  (check-equal (and-let* () 1 2) 2)
  (check-equal (and-let* ((x 1) ((> x 0)) x (x (+ x 1))) (* x 10)) 20)
  (check-equal (and-let* ((x 1) ((+ x 1)))) 2)
  (check-equal (and-let* ((x #f) ((car x))) 1) #f)
  (check-error (eval '(and-let* (2) 1)) "and-let*: expected"))

(test "receive"
  (check-equal (receive (a . rest) (values 1 2 3) (list a rest)) '(1 (2 3)))
  (check-equal (receive all (values) all) '())
  (check-error (receive (a) (values 1 2) a) "expected 1 value"))

(test "cut and cute"
  (check-equal ((cut list 1 <> 3 <>) 2 4) '(1 2 3 4))
  (check-equal ((cut list <> <...>) 1 2 3) '(1 2 3))
  (check-equal ((cut <> 1) -) -1)
  (check-equal ((cut list)) '())
  (let* ((n 1) (late (cut + n <>)) (early (cute + n <>)))
    (set! n 10)
    (check-equal (list (late 1) (early 1)) '(11 2)))
  (check-error (eval '(cut list <...> 1)) "must be the last"))

(test "assert"
  (check-equal (assert (+ 1 2) (error "not evaluated")) 3)
  (check-error (assert (= 1 2)) "assertion failed: (= 1 2)")
  (check-error (assert #f "too big:" 7) "assertion failed: too big: 7"))

(test "time prints a line and returns the values"
  (let ((text (output-of (lambda () (check-equal (receive all (time (values 1 2)) all) '(1 2))))))
    (check-equal (string-delete char-numeric? text) "cpu time:  real time:  gc time: \n")))

(test "pretty-print"
  (define (pretty x) (output-of (lambda () (pretty-print x))))
  (define long (make-string 40 #\a))
  (check-equal (pretty '(a "b" #(1 2) 'c . d)) "(a \"b\" #(1 2) 'c . d)\n")
  (check-equal (pretty `(define (f x) (if x ,long ,long)))
               (format "(define (f x)\n  (if x\n      ~s\n      ~s))\n" long long))
  (check-equal (pretty (circular-list 1)) "#0=(1 . #0#)\n")
  (for-each (lambda (x)
              (let ((text (pretty x)))
                (check-equal (read (open-input-string text)) x)
                (check (every (lambda (line) (< (string-length line) 80))
                              (string-split text #\newline)))))
            (list (iota 60) (make-vector 9 (iota 9)) `((,long) ,long . ,long) '(unquote @a)))
  (check-error (pretty-print 1 2) "pretty-print: expected a textual output port"))

(test "each SRFI is a feature and a library"
  (for-each (lambda (n)
              (let ((feature (string->symbol (format "srfi-~a" n))))
                (check (eval `(cond-expand ((and ,feature (library (srfi ,n))) #t) (else #f))))))
            '(1 2 6 8 9 11 13 14 16 23 26 27 28 39 48 64 69 87 111 132 133 151)))

(test "a slot of cut is known by its binding"
  (define-syntax paired-with (syntax-rules () ((_ e) (cut list <> e))))
  (check-equal (let ((<> 'mine)) ((paired-with <>) 1)) '(1 mine))
  (check-equal (let ((<...> 5)) ((cute list <...>))) '(5)))

(finish)
