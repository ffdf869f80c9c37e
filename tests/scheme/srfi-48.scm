;; SRFI 28 and 48, which share the format of (tally base).
(load "check.scm")
(import (srfi 28) (srfi 48))

(test "destinations"
  (check-equal (list (format "~a~%" 1) (format #f "~s" "a")) '("1\n" "\"a\""))
  (let ((port (open-output-string)))
    (format port "~a~&" 1)
    (parameterize ((current-output-port port)) (format #t "~a" 2))
    (check-equal (get-output-string port) "1\n2"))
  (check-error (format (current-input-port) "a") "a textual output port")
  (check-error (format #t) "a format string"))

(test "directives"
  (check-equal (format "~D~_~x~t~o ~b ~c~~" 1.5 255 8 5 #\a) "1.5 ff\t10 101 a~")
  (check-equal (let ((x (list 1))) (format "~w" (list x x))) "(#0=(1) #0#)")
  (check-equal (format "~y" ''a) "'a\n")
  (check-equal (format "~&a~&~&b~%~&") "\na\nb\n")
  (check-equal (format "<~?~k>" "~a~s" '(1 "b") "~?" '("~a" (3))) "<1\"b\"3>")
  (check (string-contains (format "~h") "~a display")))

(test "fixed format"
  (for-each (match-lambda ((template x text) (check-equal (format template x) text)))
            '(("~f" 12 "12") ("~6F" 1/3 "   1/3") ("~8,2F" 1/3 "    0.33") ("~1,2f" 4321 "4321.00")
              ("~6,3F" -0.0126 "-0.013") ("~4,0F" 2.5 "  2.") ("~5,1F" 9.96 " 10.0")
              ("~4,2F" "ab" "  ab") ("~0,1F" 1-2i "1.0-2.0i") ("~7,2F" +inf.0 " +inf.0"))))

(test "mistakes"
  (check-error (format "~d" 'a) "a number for ~d")
  (check-error (format "~3F" 'a) "a number or string")
  (check-error (format "~3a" 1) "unknown directive ~3a")
  (check-error (format "~?" "~a" 1) "a list for ~?")
  (check-error (format "~?" "~a" '()) "expected 1 argument"))

(test "a negative zero keeps its sign"
  (check-equal (format "~4,2F ~4,2F ~1,1F" -0.0 0.0 1.0-0.0i) "-0.00 0.00 1.0-0.0i"))

(finish)
