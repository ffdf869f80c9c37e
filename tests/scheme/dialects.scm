;; The mechanism of dialects, and #lang r5rs and sicp. docs/dialects.md has the rules.
(load "check.scm")
(include "scratch-files.inc")

(define (raised thunk) (guard (e (#t e)) (thunk) #f))

(define (guest-with . options)
  (apply make-sandbox 'steps 5000000 options))

;; What a sandbox with OPTIONS prints for the program TEXT.
(define (output-of text . options)
  (let ((guest (apply guest-with options)))
    (with-scratch-file (list text) (lambda (path) (sandbox-load guest path)))
    (sandbox-output guest)))

(define (sicp . lines)
  (output-of (string-join (cons "#lang sicp" lines) "\n")))

(test "a #lang line comes before the key lang, which comes before r7rs"
  (check-equal (output-of "(display 'Ab)") "Ab")
  (check-equal (output-of "(display 'Ab)" 'lang 'mit) "ab")
  (check-equal (output-of "'Ab" 'lang "sicp") "Ab\n")
  (check-equal (output-of "#lang r7rs\n(display 'Ab) 1" 'lang 'r5rs) "Ab")
  (check-equal (output-of ";; a note\n#lang planet neil/sicp\n(inc 1)" 'lang 'mit) "2\n")
  (check-error (make-sandbox 'lang 'cobol) "for lang, but got cobol"))

(test "what is not supported is named"
  (check-error (output-of "#lang htdp/bsl\n1") "#lang htdp/bsl is not supported")
  (check-error (output-of "#reader(lib \"htdp-beginner-reader.ss\" \"lang\")((modname a))")
               "teaching languages")
  (check-error (output-of "#reader(lib\"read.ss\"\"wxme\")WXME0108 ## ") "WXME")
  (check-error (sicp "(#%require sicp-pict)") "not supported: sicp-pict"))

(test "a top level follows its last program, and the next file has the default again"
  (let ((guest (guest-with)))
    (define (run text)
      (with-scratch-file (list text) (lambda (path) (sandbox-load guest path))))
    (run "(define (early) (display 'Early))")
    (run "#lang r5rs\n(DEFINE Pets '(cat))")
    (check-equal (sandbox-eval guest '(begin (set-car! pets 'eel) pets)) '(eel))
    (check-error (sandbox-eval guest 'iota) "iota")
    (run "(early) (display (cons 'Late (append pets (iota 1))))")
    (check-equal (sandbox-output guest) "Early(Late eel 0)")))

(test "read and eval follow the dialect"
  (check-equal (output-of "#lang r5rs\n(write (read))" 'input-port (open-input-string "Ab")) "ab")
  (check-equal (sicp "(eval '(let ((x '(1))) (set-car! x 2) x) (scheme-report-environment 5))")
               "(2)\n")
  (check-equal (output-of "(write 'Ab) #!no-fold-case (write 'Ab)" 'lang 'mit) "ab|Ab|"))

(define loaded-answer #f)

(test "a module that is loaded gives its definitions, and not its dialect"
  (with-scratch-file '("#lang r5rs\n(DEFINE LOADED-ANSWER 42)") load)
  (check-equal (eval '(list loaded-answer (iota 1))) '(42 (0)))
  (check-error (eval '(set-car! loaded-answer 1)) "set-car!"))

(test "sicp prints each value but the unspecified one"
  (check-equal (sicp "(define x 1) (set! x 2) x \"a\" (values 1 'b) (begin 3 (list (if #f #f)))")
               "2\n\"a\"\n1\nb\n3\n(#<void>)\n")
  (check-equal (output-of "#lang r5rs\n1") ""))

(test "with a cycle, all that is shared is labelled"
  (check-equal (sicp "(define a (list 1)) (define b (list a a)) b (set-cdr! (cdr b) b) b")
               "((1) (1))\n#1=(#0=(1) #0# . #1#)\n"))

(test "a continuation goes on with the first form that has not started"
  (check-equal (sicp "(define k #f) (define n 0)"
                     "(call-with-current-continuation (lambda (c) (set! k c) 'first))"
                     "(set! n (inc n)) (k 'again) n")
               "first\nagain\n1\n"))

(test "amb tries its choices in order, across forms"
  (check-equal (sicp "(list (amb 1 2) (amb 'a 'b)) (amb) (amb)") "(1 a)\n(1 b)\n(2 a)\n")
  (check-error (sicp "(amb 1) (amb)") "amb tree exhausted"))

(test "literals are mutable, and keep their shape"
  (check-equal (sicp "(define (f) '(1 #(2) . 3)) (set-car! (f) 0) (vector-set! (cadr (f)) 0 0) (f)"
                     "(define (g x) `(,x 2)) (set-car! (cdr (g 1)) 3)")
               "(0 #(0) . 3)\n")
  (check-equal (output-of "(define x '#0=(1 . #0#)) (set-car! x 2) (write (cadr x))" 'lang 'mit)
               "2"))

(test "operands are evaluated in the dialect's order"
  (let ((text "(define n 0) (define (next) (set! n (+ n 1)) n)
               (write (list n (next) n))
               (write (let ((a (next)) (b (next))) (list a b)))
               (write (let loop ((a (next)) (b (next))) (list a b)))
               (write `(,(next) ,(next)))"))
    (check-equal (output-of text 'lang 'r5rs) "(0 1 1)(2 3)(4 5)(6 7)")
    (check-equal (output-of text 'lang 'mit) "(1 1 0)(3 2)(5 4)(7 6)")))

(test "Racket's notation"
  (check-equal (sicp "{1 . + . 2} '(a'b) (string-length \"\\e\\u03bb\\101\\x41\")")
               "3\n(a (quote b))\n4\n")
  (check-error (sicp "{1)") "mismatched )")
  (check-error (sicp "(1 . + .)") "expected a datum after the dot"))

(test "a stray byte is allowed in a dialect's strings and comments alone"
  (define (run . parts)
    (let ((guest (guest-with 'lang 'mit)))
      (with-scratch-file parts (lambda (path) (sandbox-load guest path)))))
  (check-equal (run "; " #u8(#xe9) "\n#| " #u8(#xe9) "|#\"" #u8(#xe9) "\"") "\xfffd;")
  (check-error (run "'caf" #u8(#xe9)) "invalid UTF-8"))

(define modules '(allow-read "fixtures/modules"))

(define (run-module name . options)
  (let ((guest (apply guest-with options)))
    (sandbox-load guest (string-append "fixtures/modules/" name))
    (sandbox-output guest)))

(test "#%require runs a file once, and binds what it provides"
  (check-equal (apply run-module "main.rkt" modules) "counter\n(1 2 3 9 5)\n"))

(test "the lists that a module of Racket's makes are not those of sicp"
  (check-equal (apply run-module "takers.rkt" modules)
               (string-append "#({1 2} {1 (5)} {1 . (5)} {1 2} {1 2} {1 2} {0 1} {0 1} {1 3} "
                              "{#\\a #\\b} {2 3} {2 1} {1 2} {{1 . 1}})\n((1 2) #f #t)\n")))

(test "r5rs prints Racket's lists in parentheses, and a tail of the other kind after a dot"
  (check-equal (output-of "(#%require (only racket/base build-list))
                           (write (cons 1 (build-list 2 values)))"
                          'lang 'r5rs)
               "(1 . (0 1))"))

(test "#%require takes collections"
  (check-equal (sicp "(#%require (only srfi/1 iota) (only (lib \"27.ss\" \"srfi\") random-integer))"
                     "(iota 1) (random-integer 1)")
               "{0}\n0\n")
  (check-equal (output-of "(#%require sicp) (display (identity 1))") "1"))

(test "#%require needs a grant, and refuses a ring"
  (check (permission-error? (raised (lambda () (run-module "main.rkt")))))
  (check-error (apply run-module "ring.rkt" modules) "requires itself")
  (check-error (sicp "(#%provide absent)") "neither defines nor requires absent"))

(test "a denial holds in every dialect"
  (for-each (lambda (lang)
              (check-error (output-of "(display 1)" 'lang lang 'deny 'display) "display")
              (check-error (output-of "(define x 1) (set! x 2)" 'lang lang 'deny 'set!) "set!"))
            '(r5rs sicp mit))
  (check-error (output-of "#lang sicp\n(#%require (only racket/base add1))" 'deny 'add1) "add1"))

(test "a module of Racket's family defines a name once, but a top level may do so again"
  (for-each (lambda (lang)
              (check-error (output-of "(define a 1) (define (a) 2)" 'lang lang) "already defined"))
            '(r5rs sicp racket eopl))
  (check-error (output-of "(define-values (a) 1) (define a 2)" 'lang 'racket) "already defined")
  (check-equal (sicp "(define (inc x) 5)" "(inc 1)") "5\n")
  (check-equal (sandbox-eval (guest-with 'lang 'sicp) '(begin (define a 1) (define a 2) a)) 2))

(test "MIT Scheme divides a flonum by an exact zero"
  (check-equal (output-of "(write (list (/ 1. 0) (/ -6. 2 0) (/ 2) (/ 12 2 3)))" 'lang 'mit)
               "(+inf.0 -inf.0 1/2 2)")
  (check-error (output-of "(/ 1 0)" 'lang 'mit) "division by zero"))

(test "a symbol's escape outside bars is refused"
  (check-error (output-of "#!r6rs\n(import (rnrs)) 'a\\x20;b\n") "between bars")
  (check-equal (output-of "(display '\\x;a\n) (display '\\xa)") "\\x\\xa"))

(test "a check of rackunit's, or a program's own, is also a procedure"
  (check-equal (output-of "(require rackunit) (define-simple-check (check-odd n) (display n))
                           (for-each check-odd '(1 3)) (for-each check-true '(#t))"
                          'lang 'racket)
               "13"))

(test "an index into an empty vector has Racket's message"
  (check-equal (output-of "(with-handlers ([exn? (lambda (e) (display (exn-message e)))])
                             (vector-ref (vector) 0))"
                          'lang 'racket)
               "vector-ref: index is out of range for empty vector\n  index: 0\n  vector: '#()"))

(test "no dialect keeps state that sandboxes share"
  (define (twice lang text)
    (check-equal (output-of text 'lang lang) (output-of text 'lang lang)))
  (twice 'mit "(write (2d-get 'a 'b)) (2d-put! 'a 'b 1) (write (list (lambda () 1) (delay 1)))")
  (twice 'racket "(write (eq? (current-namespace) (begin (current-namespace (make-base-namespace))
                                                         (current-namespace))))")
  (twice 'r6rs "(import (rnrs)) (define-record-type a (nongenerative one)) (write (make-a))")
  (check-equal (sicp "(amb 1 2)") "1\n")
  (check-error (sicp "(amb)") "exhausted"))

(test "sicp's pair? and list? are false of Racket's lists"
  (check-equal (sicp "(#%require (only racket range))"
                     "(map (lambda (x) (or (pair? x) (list? x))) (list (range 2) '(1) (range 0)))")
               "(#f #t #t)\n"))

(test "MIT Scheme's arithmetic is that of its own programs only"
  (let ((form '(begin (define (minus . all) (apply - all)) (minus 3 7 2.7))))
    (check-equal (sandbox-eval (guest-with 'lang 'mit) form) (- 3 (+ 7 2.7)))
    (check-equal (sandbox-eval (guest-with) form) (- (- 3 7) 2.7))))

(finish)
