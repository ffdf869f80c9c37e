;; MIT Scheme: the names that plain programs see, and --lang mit.
(load "check.scm")
(include "scratch-files.inc")

(define (raised thunk) (guard (e (#t e)) (thunk) #f))

(define (mit text . options)
  (let ((guest (apply make-sandbox 'lang 'mit options)))
    (with-scratch-file (list text) (lambda (path) (sandbox-load guest path)))
    (sandbox-output guest)))

(test "lists and vectors"
  (check-equal (fold-left list 0 '(1 2) '(3 4 5)) '((0 1 3) 2 4))
  (check-equal (reduce-left - 0 '(1 2 3)) -4)
  (check-equal (list (list-head '(1 2 3) 2) (sublist '(1 2 3) 1 2) (except-last-pair '(1 2)))
               '((1 2) (2) (1)))
  (check-equal (except-last-pair! (list 1)) '())
  (check-equal (del-assv 1 '((1 . a) (2 . b))) '((2 . b)))
  (check-equal (make-initialized-vector 3 -) '#(0 -1 -2))
  (check-equal (vector-head (vector-grow '#(1) 3) 1) '#(1))
  (check-error (list-head '(1) 2) "list-head: expected a longer list")
  (check-error (fold-left + 0 '(1 . 2)) "fold-left: expected a list"))

(test "strings"
  (check-equal (list (string-search-all "aa" "aaab") (string-search-forward "b" "ab" 0)
                     (string-search-backward "a" "bab" 3) (substring? "c" "ab"))
               '((0 1) 1 2 #f))
  (check-equal (list (string-pad-left "12345" 3) (string-pad-left "1" 3 #\0)) '("345" "001"))
  (check-equal (burst-string "a  b" #\space #f) '("a" "" "b"))
  (check-equal ((string-splitter) " a  b") '("a" "b"))
  (check-equal ((string-joiner* 'infix ", " 'prefix "<") '("a" "b")) "<a, <b")
  (check-error (string-splitter 'size 1) "string-splitter: expected one of the keys")
  (check-equal (list (char->digit #\F 16) (char->digit #\9 8) (digit->char 11 16)) '(15 #f #\b)))

(test "tables"
  (let ((table (make-equal-hash-table)))
    (hash-table/put! table '(a) 1)
    (check-equal (list (hash-table/get table (list 'a) 0) (hash-table-count table)) '(1 1)))
  (2d-put! 'x 'y 1)
  (2d-put! 'x 'y 2)
  (check-equal (list (2d-get 'x 'y) (2d-get-alist-y 'y)) '(2 ((x . 2))))
  (check-equal (sandbox-eval (make-sandbox) '(2d-get 'x 'y)) #f)
  (2d-remove! 'x 'y)
  (check-equal (2d-get-alist-x 'x) '()))

(define depth 1)

(test "fluid-let restores a variable on the way out, and sets it on the way back in"
  (let ((seen '()) (back #f))
    (fluid-let ((depth 2))
      (call/cc (lambda (k) (set! back k)))
      (set! seen (cons depth seen)))
    (set! seen (cons depth seen))
    (when (< (length seen) 4) (back #f))
    (check-equal seen '(1 2 1 2)))
  (check-equal (guard (e (#t depth)) (fluid-let ((depth 3)) (raise 'out))) 1))

(define-structure point x y)
(define-structure (cell (constructor new-cell (content)) (conc-name #f) (copier #f)) content (uses 0))

(test "define-structure and named-lambda"
  (let* ((p (make-point 1 2)) (q (copy-point p)))
    (set-point-x! p 3)
    (check-equal (list (point? p) (point-x p) (point-x q)) '(#t 3 1)))
  (check-equal (uses (new-cell 'a)) 0)
  (check-error (eval '(define-structure (s (type list)) a)) "not supported: type")
  (check-equal (write-to-string (named-lambda (f x) x)) "#<procedure f>"))

(test "output"
  (check-equal (with-output-to-string
                (lambda () (fresh-line) (display 1) (fresh-line) (fresh-line) (write-line "a") (pp 'b)))
               "1\n\"a\"\nb\n")
  (check-equal (with-input-from-string "(1)" read) '(1))
  (check-equal (condition/report-string (raised (lambda () (error "bad:" "a" 1)))) "bad: \"a\" 1"))

(test "pathnames"
  (check-equal (map (lambda (part) (part "../a/b.c.scm"))
                    (list directory-pathname pathname-directory pathname-name pathname-type))
               '("../a/" (relative up "a") "b.c" "scm"))
  (check-equal (merge-pathnames "d/x" "/a/b.scm") "/a/d/x.scm")
  (check-equal (current-load-pathname) (string-append (pwd) "mit.scm"))
  (check-equal (with-working-directory-pathname "fixtures/" (lambda () (file-exists? "modules"))) #t))

(test "a guest loads its neighbour, without the type"
  (let ((guest (make-sandbox 'lang 'mit 'allow-read "fixtures/modules")))
    (sandbox-load guest "fixtures/modules/loader.scm")
    (check-equal (sandbox-output guest) ".5.5.5")
    (check (permission-error?
            (raised (lambda ()
                      (sandbox-eval guest '(with-working-directory-pathname "fixtures/modules/../.."
                                             (lambda () (load "check.scm"))))))))))

(test "flonums"
  (check-equal (mit "(write '(1. -.5 0. 100. 1.5e-7 1e17 1e18 1e-17 1e-18 .012345678901234567 +2.i))")
               (string-append "(1. -.5 0. 100. .00000015 100000000000000000. 1e18 .00000000000000001 "
                              "1e-18 1.2345678901234567e-2 +2.i)"))
  (check-equal (mit "(display (string (number->string .5) 'a 2.))") ".5a2."))

(test "other values"
  (check-equal (mit "(define (f) 1) (display (list f (lambda () 1) f (if #f #f) '|Ab| 'λ #!default))")
               (string-append "(#[compound-procedure 12 f] #[compound-procedure 13] "
                              "#[compound-procedure 12 f] #!unspecific |Ab| λ #!default)"))
  (check-equal (mit "(define s (stream 1 2 3)) (stream-cdr s) (write s)
                     (define ones (cons-stream 1 ones)) (stream-cdr ones) (write ones)")
               "{1 2 ...}{1 ...}"))

(test "format"
  (check-equal (mit "(declare (usual-integrations)) (load-option 'format)
                     (format #t \"~a ~s|~3a|~3@a|~3b~~~%\" .5 \"a\" 'b 'c 2)")
               ".5 \"a\"|b  |  c| 10~\n")
  (check-error (mit "(format #f \"~a\")") "too few arguments")
  (check-error (mit "(format #f \"~\")") "unknown directive"))

(test "optional arguments"
  (check-equal (mit "(define (f a #!optional b . c) (list a (default-object? b) c))
                     (write (list (f 1) (f 1 2) (f 1 2 3) ((lambda (#!rest r) r) 4)))")
               "((1 #t ()) (1 #f ()) (1 #f (3)) (4))")
  (check-error (mit "((lambda (#!optional a) a) 1 2)") "argument"))

(test "the forms that R7RS does not allow"
  (check-equal (mit "(define x) (set! x ()) (define (f) (define y 1)) (f)
                     (write (list (set! x 1) (let ((a) (b 2)) b)))")
               "(() 2)"))

(test "a driver loop ends with the input"
  (let ((output (open-output-string)))
    (check-error (mit "(write (read (open-input-string \"\"))) (let loop () (write (read)) (loop))"
                      'input-port (open-input-string "A b") 'output-port output)
                 "exited with status 0")
    (check-equal (get-output-string output) "#!eofab")))

(test "syntactic closures"
  (check-equal (mit "(define-syntax either
                       (sc-macro-transformer
                        (lambda (form env)
                          `(let ((t ,(close-syntax (cadr form) env)))
                             (if t t ,(close-syntax (caddr form) env))))))
                     (define-syntax with-it
                       (rsc-macro-transformer
                        (lambda (form env) `(,(close-syntax 'let env) ((it 3)) ,(cadr form)))))
                     (write (let ((t 5) (if list) (let 0)) (list (either #f t) (with-it it))))")
               "(5 3)"))

(test "condition types"
  (check-equal (mit "(define type (make-condition-type 'low condition-type:error '(level)
                       (lambda (c port) (write (access-condition c 'level) port))))
                     (define fail (condition-signaller type '(level) standard-error-handler))
                     (guard (c (((condition-predicate type) c) (display (condition/report-string c))))
                       (fail .5))
                     (guard (c (#t (write ((condition-predicate type) c)))) (car 1))")
               ".5#f"))

(test "generic procedures take the narrowest method"
  (check-equal (mit "(define-generic kind (x))
                     (define-method kind ((x <integer>)) 'whole)
                     (define-method kind (x) 'thing)
                     (define-method kind ((x <number>)) 'number)
                     (write (map kind '(1 .5 a)))")
               "(whole number thing)")
  (check-error (mit "(define-generic f (x)) (define-method f ((x <point>)) 1)") "<point>"))

(finish)
