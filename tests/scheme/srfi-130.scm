(load "check.scm")
(import (srfi 130))

(test "cursors"
  (check-equal (string-cursor-forward "abc" (string-cursor-next "abc" 0) 2)
               (string-cursor-end "abc"))
  (check-equal (string-ref/cursor "abc" (string-cursor-prev "abc" 3)) #\c)
  (check-equal (string-cursor-diff "abc" 1 3) 2)
  (check-error (string-cursor-back "abc" 1 2) "string-cursor-back: expected an index from 0 to 3"))

(test "a search that fails gives the far end"
  (check-equal (map (lambda (search) (search "a1b2c" char-numeric?))
                    (list string-index string-index-right string-skip string-skip-right))
               '(1 4 0 5))
  (check-equal (string-index "abcd" char-numeric? 1 3) 3)
  (check-equal (string-index-right "abcd" char-numeric? 1 3) 1)
  (check-equal (string-contains-right "abababa" "aba") 4)
  (check-equal (string-contains-right "abababa" "xabx" 1 5 1 3) 2)
  (check-equal (string-contains-right "ab" "") 2)
  (check-equal (string-contains-right "ab" "c") #f))

(test "splitting"
  (check-equal (string-split ",a,,b," ",") '("" "a" "" "b" ""))
  (check-equal (string-split ",a," "," 'prefix) '("a" ""))
  (check-equal (string-split ",a," "," 'suffix) '("" "a"))
  (check-equal (string-split "a--b--c" "--" 'infix 1) '("a" "b--c"))
  (check-equal (string-split "abcd" "" 'infix #f 1) '("b" "c" "d"))
  (check-equal (string-split "" ",") '())
  (check-error (string-split "" "," 'strict-infix) "strict-infix"))

(test "names for SRFI 13's procedures"
  (check-equal (string-replicate "abc" -1 3) "cabc")
  (check-equal (string-remove char-numeric? "a1b") "ab"))

(finish)
