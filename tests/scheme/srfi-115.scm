(load "check.scm")
(import (srfi 115))

(define (found re text . range)
  (let ((match (apply regexp-search re text range)))
    (and match (regexp-match->list match))))

(define (whole re text)
  (let ((match (regexp-matches re text)))
    (and match (regexp-match->list match))))

(test "literals, sequences and alternatives"
  (check-equal (found "cat" "concatenate") '("cat"))
  (check-equal (found "cat" "CAT") #f)
  (check-equal (found "" "") '(""))
  (check-equal (found '(or) "a") #f)
  (check-equal (found '(|\|| "dog" (seq "c" any "t")) "a cut") '("cut"))
  (check-equal (whole '(or "a" "ab") "ab") '("ab"))
  (check (not (regexp-matches? "ab" "abc")))
  (check (regexp-matches? "b" "abc" 1 2)))

(test "the leftmost match is the longest, unless the pattern asks for the first"
  (check-equal (found '(or "a" "ab" "bcd") "abcd") '("ab"))
  (check-equal (found '(or "b" "abc") "abc") '("abc"))
  (check-equal (found '(w/first (or "a" "ab")) "abcd") '("a"))
  (check-equal (found '(: "<" ($ (*? any)) ">") "<a><b>") '("<a>" "a"))
  (check-equal (found '(: "<" ($ (* any)) ">") "<a><b>") '("<a><b>" "a><b"))
  (check-equal (found '(**? 2 #f "a") "aaaa") '("aa"))
  (check-equal (whole '(: ($ (?? "a")) ($ (* "a"))) "aa") '("aa" "" "aa")))

(test "counted repetition"
  (check-equal (found '(= 2 "ab") "ababab") '("abab"))
  (check-equal (found '(** 1 3 "a") "aaaa") '("aaa"))
  (check-equal (found '(>= 2 "a") "a aaa") '("aaa"))
  (check-equal (found '(= 0 ($ "a")) "a") '("" #f))
  (check-equal (whole '(* ($ (* "a"))) "") '("" ""))
  (check-equal (whole '(+ ($ alpha)) "abc") '("abc" "c")))

(test "submatches by number and by name"
  (let ((match (regexp-search '(: (or (-> n "x") (-> n "y")) (w/nocapture ($ "-")) ($ num))
                              " y-1")))
    (check-equal (regexp-match-count match) 3)
    (check-equal (regexp-match-submatch match 'n) "y")
    (check-equal (regexp-match-submatch match 1) #f)
    (check-equal (regexp-match-submatch-start match 3) 3)
    (check-equal (regexp-match-submatch-end match 0) 4)
    (check-error (regexp-match-submatch match 4) "the number or the name of a submatch")
    (check-error (regexp-match-submatch match 'm) "regexp-match-submatch:")))

(test "sets of characters"
  (check-equal (regexp-extract '(+ (/ "ac" #\0 "2")) "abcd0123") '("abc" "012"))
  (check-equal (regexp-extract '(- alpha ("aeiou")) "tea") '("t"))
  (check-equal (regexp-extract '(& lower (~ "a" #\b)) "abcD") '("c"))
  (check-equal (regexp-extract `(+ ,char-set:hex-digit) "xfF0x") '("fF0"))
  (check-equal (regexp-extract '(+ alpha) "aλ1") '("aλ"))
  (check-equal (regexp-extract '(w/ascii (+ alpha)) "aλb") '("a" "b"))
  (check-equal (regexp-extract '(+ nonl) "a\r\nb") '("a" "b"))
  (check-equal (regexp-extract 'cntrl "a \t\x7f;") '("\t" "\x7f;"))
  (check-equal (char-set->sre (string->char-set "abcx")) '(/ "acxx")))

(test "case folding applies at the leaves"
  (check (regexp-matches? '(w/nocase "ΟΔΟΣ") "οδος"))
  (check (not (regexp-matches? '(w/ascii (w/nocase "Σ")) "σ")))
  (check (regexp-matches? '(w/nocase (+ (/ "az"))) "MiXed"))
  (check (regexp-matches? '(w/nocase lower) "Q"))
  (check (not (regexp-search '(w/nocase (~ ("q"))) "Qq")))
  (check (not (regexp-matches? '(w/nocase "a" (w/case "b")) "AB"))))

(test "boundaries"
  (check-equal (regexp-extract '(: bol alpha) "ab\ncd\r\nef\rg") '("a" "c" "e" "g"))
  (check-equal (regexp-replace-all 'eol "a\r\nb" "$") "a$\r\nb$")
  (check-equal (regexp-extract '(: bos "a") "aaa") '("a"))
  (check-equal (found '(: bos "b" eos) "abc" 1 2) '("b"))
  (check-equal (regexp-extract 'word "it's a_b") '("it" "s" "a_b"))
  (check-equal (regexp-extract '(word+ lower) "one Two six") '("one" "six"))
  (check-equal (regexp-replace-all '(word "a") "a aa a" "b") "b aa b")
  (check-equal (regexp-extract '(: nwb alpha) "ab c") '("b")))

(test "graphemes"
  (define (sizes text) (map string-length (regexp-extract 'grapheme text)))
  (check-equal (sizes "e\x301;a\r\n\x1112;\x1161;\x11ab;") '(2 1 2 3))
  (check-equal (sizes "\x1f1eb;\x1f1f7;\x1f1e9;\x1f1ea;\x1f1eb;") '(2 2 1))
  (check-equal (sizes "\x1f469;\x200d;\x1f4bb;a\x200d;\x1f4bb;") '(3 2 1))
  (check (not (regexp-search '(: "e" eog) "e\x301;"))))

(test "look-around"
  (check-equal (regexp-extract '(: (+ num) (look-ahead "px")) "1em 20px") '("20"))
  (check-equal (regexp-extract '(: (look-behind "$" (* space)) (+ num)) "1 $ 20") '("20"))
  (check-equal (regexp-extract '(: bow (neg-look-ahead "un") (+ alpha)) "undo do") '("do"))
  (check-equal (regexp-extract '(: (neg-look-behind "-") bow (+ num)) "-1 2") '("2"))
  (check-equal (regexp-replace-all '(: (look-behind num) (look-ahead (+ (= 3 num)) eos))
                                   "1234567890123456" ",")
               "1,234,567,890,123,456")
  (check-equal (regexp-extract '(: (look-behind bos (* (neg-look-ahead "cd") any)) alpha)
                               "ababcdef")
               '("a" "b" "a" "b" "c")))

(test "going through the matches"
  (check-equal (regexp-split '(",") "a,,b,") '("a" "" "b" ""))
  (check-equal (regexp-split '(* num) "ab1c") '("ab" "c"))
  (check-equal (regexp-partition '(+ num) "1a22") '("" "1" "a" "22"))
  (check-equal (regexp-partition "x" "") '(""))
  (check-equal (regexp-fold '(+ num) (lambda (i match text all) (cons i all)) '() "a1bb22c"
                            (lambda (i match text all) (cons i (cons match all))) 1)
               '(6 #f 2 1)))

(test "replacing"
  (check-equal (regexp-replace "a" "banana" "o") "bonana")
  (check-equal (regexp-replace "a" "banana" "o" 0 #f 2) "banano")
  (check-equal (regexp-replace "a" "banana" "o" 1 5 2) "anan")
  (check-equal (regexp-replace "b" "abc" '(post pre)) "acac")
  (check-equal (regexp-replace-all '(: ($ alpha) (-> n num)) "a1 b2" '(n 1)) "1a 2b")
  (check-equal (regexp-replace-all 'word "a b"
                                   (lambda (m) (string-upcase (regexp-match-submatch m 0))))
               "A B")
  (check-equal (regexp-replace-all '(* "x") "ab" "-") "-a-b-"))

(test "compiled patterns"
  (let* ((digits '(+ num)) (re (rx ,digits "x")))
    (check (eq? (regexp re) re))
    (check (regexp-matches? (regexp->sre re) "12x"))
    (check (regexp-matches? `(* ,re) "1x2x"))))

(test "what is not supported is refused by name"
  (check-error (regexp '(: ($ any) (backref 1))) "regexp: backref is not supported")
  (check-error (regexp-search '(look-ahead ($ "a")) "a") "regexp-search: a submatch in look-ahead")
  (for-each (lambda (sre) (check (not (valid-sre? sre))))
            '(1 () nothing (/ "a") (/ "za") (** 2 1 "a") (= -1 "a") (=) (-> 1 "a") (~ "ab") (-)
              (: . "a") ("a" "b") (~ (* "a"))))
  (check-error (regexp-search "a" 'a) "a string")
  (check-error (regexp-search "a" "a" 2) "an index from 0 to 1"))

(finish)
