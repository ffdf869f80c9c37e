(load "check.scm")

(define (parse text) (read (open-input-string text)))

(define (parse-all text)
  (let ((port (open-input-string text)))
    (let next ((datum (read port)))
      (if (eof-object? datum) '() (cons datum (next (read port)))))))

(define (check-each texts-and-data)
  (for-each (lambda (row) (check-equal (parse (car row)) (cdr row))) texts-and-data))

(test "lists, vectors and abbreviations"
  (check-each (list (cons "()" (list))
                    (cons "(a [b c] . d)" (cons 'a (cons (list 'b 'c) 'd)))
                    (cons "(a . (b . ()))" (list 'a 'b))
                    (cons "#(1 #() (2))" (vector 1 (vector) (list 2)))
                    (cons "#U8(0 #xff)" (bytevector 0 255))
                    (cons "'a" (list 'quote 'a))
                    (cons "`(,a,@b)" (list 'quasiquote
                                           (list (list 'unquote 'a) (list 'unquote-splicing 'b))))))
  (check-equal (unbox (parse "#&5")) 5))

(test "a token reads the same inside a list as alone"
  (for-each (lambda (token)
              (let ((datum (parse token)))
                (check-equal (parse (string-append "(" token ")")) (list datum))
                (check-equal (parse (string-append "(a ['(" token " b)] ," token ";c\n" token ")"))
                             `(a ((quote (,datum b))) ,(list 'unquote datum) ,datum))))
            (list "0" "-12" "+7" "-" "..." "1+" "-.5" "-i" "999999999999999999" "-1152921504606846977"
                  "Ab" "a#b" "x'" "a{b" "aλ" "|a b|" "#t" "#F" "#false" "#\\a" "#(1)" "\"\"" "\"a;b\""
                  "\"a\\nb\"" "\"λ\"" "\"a\nb\"" "(a . b)" "module" "(module a b)" "'#;a 1.5" "',@`a"
                  (make-string 199 #\a) (make-string 200 #\a) (make-string 300 #\a)
                  (string-append (make-string 100 #\() "a" (make-string 100 #\)))
                  (string-append (make-string 100 #\') "a")))
  (check-equal (parse "#!fold-case (a Bc (DE f))") '(a bc (de f)))
  (check-equal (parse (string-append "(a ;" (make-string 300 #\c) "λ\r\n b)")) '(a b))
  (check-error (parse "(a\r\n\t[b \"c\" '(d") "is never closed at line 2, column 10")
  (check-error (parse "(a\n (b '))") "expected a datum after ' at line 2, column 5"))

(test "numbers and symbols are told apart"
  (check-equal (parse-all "0 -12 +7 1/2 .5 -1e2 #x-1F #e1.5 1152921504606846976 -inf.0")
               (list 0 (- 12) 7 (/ 1 2) (/ 1.0 2) (- 100.0) (- 31) (/ 3 2) (expt 2 60)
                     (/ -1.0 0.0)))
  (check-equal (map symbol->string (parse-all "+ - ... 1+ -> +.a Ab a.b a#b λ x' +inf"))
               '("+" "-" "..." "1+" "->" "+.a" "Ab" "a.b" "a#b" "λ" "x'" "+inf"))
  (check-equal (map symbol->string (parse-all "|| |a b|c |\\x41;\\|\\t| |12|"))
               '("" "a b" "c" "A|\t" "12")))

(test "booleans and characters"
  (check-equal (parse-all "#t #true #F #false") (list (= 0 0) (= 0 0) (= 0 1) (= 0 1)))
  (check-equal (map char->integer
                    (parse-all "#\\alarm #\\backspace #\\delete #\\escape #\\newline #\\null
                                #\\return #\\space #\\tab #\\x #\\x3bb #\\λ #\\( #\\;#\\ #\\A"))
               '(7 8 127 27 10 0 13 32 9 120 955 955 40 59 32 65)))

(test "string escapes"
  (check-equal (map char->integer (string->list (parse "\"\\a\\b\\t\\n\\r\\\"\\\\\\|\\x3BB;é\"")))
               '(7 8 9 10 13 34 92 124 955 233))
  (check-equal (parse "\"a \\ \t\r\n  b\\\nc\"") "a bc")
  (check-equal (parse "\"a\r\nb\rc\nd\"") "a\nb\nc\nd"))

(test "comments"
  (check-equal (parse-all "a;b\rc #|d #|e|# |# f #;g #; #;(h) i j (k #;l . #;m n #;o) #;p")
               '(a c f j (k . n)))
  (check (eof-object? (parse (make-string 5000 #\space)))))

(test "case folding lasts for the port, and spares strings and |symbols|"
  (check-equal (parse-all "A #!fold-case A ΛΑ #\\SPACE #\\A \"B\" |C| #!no-fold-case D")
               '(A a λα #\space #\A "B" C D)))

(test "labels make sharing and cycles"
  (let ((x (parse "(#0=(a) #0# . #0#)")))
    (check (and (eq? (car x) (cadr x)) (eq? (car x) (cddr x)))))
  (let ((x (parse "#1=#2=(a #(#1#) . #2#)")))
    (check (and (eq? x (cddr x)) (eq? x (vector-ref (cadr x) 0)))))
  (let ((x (car (parse "(#;#0=(a . #0#) #0#)"))))
    (check (eq? x (cdr x))))
  (let ((x '#0=(1 2 . #0#)))
    (check (eq? x (cddr x))))
  (check-error (parse-all "#0=a #0#") "undefined label"))

(test "read makes mutable data, and stops right after the datum"
  (let* ((port (open-input-string "(\"a\" #(b))c d\n"))
         (x (read port)))
    (string-set! (car x) 0 #\z)
    (vector-set! (cadr x) 0 'y)
    (set-cdr! (cdr x) 1)
    (check-equal x '("z" #(y) . 1))
    (check-equal (read port) 'c)
    (check-equal (read-line port) " d")))

(test "each error gives its cause and its place"
  (for-each
   (lambda (row)
     (let ((e (guard (e (#t e)) (parse-all (car row)))))
       (check (read-error? e))
       (check-error (raise e) (cadr row))
       (check-error (raise e) (apply format "at line ~a, column ~a" (cddr row)))))
   '(("a\n (b (c)" "unclosed parenthesis" 2 2)
     ("\r\n\r\n#(a" "unclosed parenthesis" 3 1)
     ("\r#u8(1" "unclosed parenthesis" 2 1)
     ("(a . b" "unclosed parenthesis" 1 1)
     ("λλ \"a\n" "unclosed string" 1 4)
     ("\"a\\" "unclosed string" 1 1)
     (" |a" "unclosed |symbol|" 1 2)
     ("a #| #| |#\n" "unclosed #| comment" 1 3)
     ("(a))" "unexpected )" 1 4)
     ("(a\n  ]" "mismatched ] for the ( of line 1, column 1" 2 3)
     ("[a . b)" "mismatched )" 1 7)
     ("( . a)" "unexpected dot" 1 3)
     ("#(a . b)" "unexpected dot" 1 5)
     ("(a . )" "expected a datum after the dot" 1 4)
     ("(a . b c)" "only one datum" 1 8)
     ("(a ')" "expected a datum after '" 1 4)
     ("a #;" "expected a datum after #;" 1 3)
     ("\"a\n b\\q\"" "unknown escape \\q" 2 3)
     ("\"\\x41\"" "semicolon" 1 2)
     ("\"\\xD800;\"" "no character has the code" 1 2)
     (" #\\spade" "unknown character #\\spade" 1 2)
     ("#\\x110000" "unknown character" 1 1)
     ("#\\" "expected a character" 1 1)
     ("#u8(1 256)" "expected a byte" 1 7)
     ("#u8((1))" "expected a byte" 1 5)
     ("#<thing>" "unknown syntax #<thing>" 1 1)
     ("#tr" "unknown syntax" 1 1)
     ("(#1#)" "undefined label #1#" 1 2)
     ("#0=#1=#0#" "only for itself" 1 1)
     ("ab\x1;" "control character U+0001" 1 3))))

(test "reading goes on after an error"
  (let ((port (open-input-string "#\\nonsense \"\\q\" ) next")))
    (for-each (lambda (text) (check-error (read port) text))
              '("unknown character" "unknown escape" "unexpected )"))
    (check-equal (read port) 'next)))

(finish)
