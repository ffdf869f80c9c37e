;; SRFI 13 and string-split.
(load "check.scm")
(import (srfi 13) (scheme base) (scheme char))

(define (changed change! . arguments)
  (let ((text (string-copy "abC dE")))
    (apply change! text arguments)
    text))

(test "shared names take the arguments of both standards"
  (check-equal (string-map char-upcase "abcd" 1 3) "BC")
  (check-equal (string-map (lambda (a b) b) "abc" "xy") "xy")
  (let ((seen '()))
    (string-for-each (lambda (c) (set! seen (cons c seen))) "abc" 1)
    (check-equal seen '(#\c #\b)))
  (check-equal (list (string-upcase "abc" 1) (string-downcase "ABC" 0 1)) '("BC" "a"))
  (check-equal (string-hash "xaby" 1000 1 3) (string-hash "ab" 1000))
  (check-equal (string-hash-ci "xABy" 1000 1 3) (string-hash-ci "ab" 1000))
  (check-error (string-map char-upcase "abc" 4) "string-map: expected an index"))

(test "predicates and constructors"
  (check-equal (map string-null? '("" "a")) '(#t #f))
  (check-equal (list (string-every digit-value "12") (string-every #\a "") (string-every #\a "ab"))
               '(2 #t #f))
  (check-equal (list (string-any digit-value "a12") (string-any char-set:digit "1a" 1)) '(1 #f))
  (check-equal (string-tabulate (lambda (i) (integer->char (+ i 97))) 3) "abc")
  (check-equal (reverse-list->string '(#\a #\b)) "ba")
  (check-equal (map (lambda (grammar) (string-join '("a" "λ") ":" grammar)) '(infix prefix suffix))
               '("a:λ" ":a:λ" "a:λ:"))
  (check-equal (list (string-join '()) (string-join '("a" "b"))) '("" "a b"))
  (check-equal (string-concatenate '("a" "" "bc")) "abc")
  (check-equal (string-concatenate-reverse '("b" "a") "cd" 1) "abc")
  (check-equal (string-concatenate-reverse '("b" "a")) "ab"))

(test "selection"
  (check-equal (map (lambda (f) (f "abcde" 2))
                    (list string-take string-drop string-take-right string-drop-right
                          substring/shared string-pad string-pad-right))
               '("ab" "cde" "de" "abc" "cde" "de" "ab"))
  (check-equal (list (string-pad "7" 3 #\0) (string-pad-right "abc" 3 #\. 1)) '("007" "bc."))
  (check-equal (map (lambda (f) (f " a b\n")) (list string-trim string-trim-right string-trim-both))
               '("a b\n" " a b" "a b"))
  (check-equal (list (string-trim-both "  ") (string-trim-right "xx" #\x)) '("" "")))

(test "comparison"
  (define (answers a b . tests) (map (lambda (test) (test a b)) tests))
  (check-equal (answers "ab" "abc" string= string<> string< string> string<= string>=)
               '(#f #t #t #f #t #f))
  (check-equal (answers "b" "B" string-ci= string-ci<> string-ci< string-ci> string-ci<=
                        string-ci>=)
               '(#t #f #f #f #t #t))
  (check (string= "xab" "aby" 1 3 0 2))
  (check-equal (string-compare "abd" "abc" - list +) 2)
  (check-equal (string-compare-ci "xAB" "ab" - list + 1) '(3))
  (check-equal (answers "abXyz" "aByz" string-prefix-length string-prefix-length-ci
                        string-suffix-length string-suffix-length-ci)
               '(1 2 2 2))
  (check-equal (answers "a" "Aba" string-prefix? string-prefix-ci? string-suffix? string-suffix-ci?)
               '(#f #t #t #t)))

(test "searching"
  (check-equal (map (lambda (f) (f "abab" #\a))
                    (list string-index string-index-right string-skip string-skip-right
                          string-count))
               '(0 2 1 3 2))
  (check-equal (string-index "a1b2" char-numeric? 2) 3)
  (check-equal (list (string-contains "aabaabaaab" "aaab") (string-contains "ab" "")
                     (string-contains "ab" "abc") (string-contains "abab" "xaby" 1 4 1 3)
                     (string-contains-ci "xΛy" "λY"))
               '(6 0 #f 2 1))
  (let* ((restarts (make-kmp-restart-vector "aab"))
         (state (string-kmp-partial-search "aab" restarts "xaaa" 0)))
    (check-equal state 2)
    (check-equal (kmp-step "aab" restarts #\b state char=? 0) 3)
    (check-equal (string-kmp-partial-search "aab" restarts "bz" state) -1)))

(test "case, reversal, mapping and folding"
  (check-equal (string-titlecase "hELLO 3rd wORLD") "Hello 3Rd World")
  (check-equal (map changed
                    (list string-upcase! string-downcase! string-titlecase! string-reverse!))
               '("ABC DE" "abc de" "Abc De" "Ed Cba"))
  (check-equal (changed string-reverse! 1 3) "aCb dE")
  (check-equal (changed (lambda (text) (string-map! (lambda (c) #\-) text 4))) "abC --")
  (check-equal (string-reverse "abc" 1) "cb")
  (check-equal (list (string-fold cons '() "ab") (string-fold-right cons '() "ab"))
               '((#\b #\a) (#\a #\b)))
  (check-equal (map (lambda (unfold) (unfold null? car cdr '(#\a #\b) "<" (lambda (seed) ">")))
                    (list string-unfold string-unfold-right))
               '("<ab>" ">ba<"))
  (let ((sum 0))
    (string-for-each-index (lambda (i) (set! sum (+ sum i))) "abcd" 2)
    (check-equal sum 5))
  (check-equal (list (string-filter #\a "aba") (string-delete "aba" #\a)) '("aa" "b")))

(test "replicating, replacing and splitting"
  (check-equal (list (xsubstring "abc" 1) (xsubstring "abc" -1 4) (xsubstring "" 0))
               '("bca" "cabca" ""))
  (check-equal (changed string-xcopy! 1 "xy" 0 3) "axyxdE")
  (check-equal (string-replace "abcd" "XYZ" 1 3 1) "aYZd")
  (check-equal (string-tokenize " one, two ") '("one," "two"))
  (check-equal (string-tokenize "a1b22" char-set:digit) '("1" "22"))
  (check-equal (string-split "a,,b," #\,) '("a" "" "b" ""))
  (check-equal (string-split "a::b" "::") '("a" "b"))
  (check-equal (string-split "" #\,) '(""))
  (check-equal (string-split " a \n b ") '("a" "b")))

(test "the procedures for parsing ranges"
  (check-equal (let-string-start+end (start end rest) car "abc" '(1 2 x) (list start end rest))
               '(1 2 (x)))
  (check-equal (let-string-start+end (start end) car "abc" '() (list start end)) '(0 3))
  (check-equal (list (substring-spec-ok? "a" 0 1) (substring-spec-ok? "a" 1 0)) '(#t #f))
  (check-error (check-substring-spec string-pad "a" 0 2) "string-pad: expected an index"))

(test "mistakes"
  (check-error (string-index 'a #\a) "string-index: expected a string")
  (check-error (string-index "a" "a") "string-index: expected a character, a char-set")
  (check-error (string-index "a" #\a 0 1 2) "no more arguments")
  (check-error (string-take "a" 2) "string-take: expected an index")
  (check-error (string-join '("a" b)) "string-join: expected a string")
  (check-error (string-join (circular-list "a")) "string-join: expected a list")
  (check-error (string-join '() " " 'strict-infix) "strict-infix")
  (check-error (string-upcase! "literal") "cannot change the literal")
  (check-error (xsubstring "" 0 1) "xsubstring")
  (check-error (string-split "a" "") "string-split: expected"))

(finish)
