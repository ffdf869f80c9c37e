;; SREs, the notation of SRFI 115, compiled for the machine.
;; - A pattern is measured before it is expanded, so a huge or circular one is refused quickly.
;; - A context is a list of the options in force: nocase, ascii, nocapture, and the look-around that
;;   the pattern is in.

(define-library (tally private regexp sre)
  (import (scheme base) (scheme char) (only (srfi 1) append-map delete every fold) (srfi 14)
          (tally private regexp machine) (tally private regexp boundaries))
  (export compile-sre regexp? regexp-sre regexp-submatches regexp-names regexp-scan regexp-next
          regexp-whole)
  (begin
    (document regexp? "(regexp? object) Whether OBJECT is a compiled regular expression.")
    (define-record-type <regexp>
      (make-regexp sre program submatches names places choice anchored?)
      regexp?
      (sre regexp-sre)
      (program regexp-program)
      (submatches regexp-submatches)
      (names regexp-names)   ; (name . number) pairs, in order
      (places regexp-places) ; how many notes its scans need
      (choice regexp-choice) ; longest or first
      (anchored? regexp-anchored?))

    ;; One scan serves any number of searches of TEXT, whose boundaries are START and END.
    (define (regexp-scan regexp text start end)
      (make-scan text start end (regexp-places regexp)))

    ;; Each of these gives a vector of the start and end of the match and of each submatch, or #f.

    (define (regexp-next regexp scan from)
      (scan-search scan (regexp-program regexp) (regexp-submatches regexp) from
                   (regexp-choice regexp) (regexp-anchored? regexp)))

    (define (regexp-whole regexp scan)
      (scan-search scan (regexp-program regexp) (regexp-submatches regexp) (scan-start scan)
                   'whole #t))

    ;;; Parsers

    (define most-nodes 100000)
    (define most-depth 2000)
    (define most-submatches 1000)

    (define-record-type <parser>
      (make-parser refuse parts nodes submatches names places choice)
      parser?
      (refuse parser-refuse) ; takes a message and irritants, and does not return
      (parts parser-parts set-parser-parts!) ; how much of the SRE has been read
      (nodes parser-nodes set-parser-nodes!) ; how many the programs have so far
      (submatches parser-submatches set-parser-submatches!)
      (names parser-names set-parser-names!)
      (places parser-places set-parser-places!)
      (choice parser-choice set-parser-choice!))

    (define (refuse parser . complaint)
      (apply (parser-refuse parser) complaint))

    (define (malformed parser sre)
      (refuse parser "not a valid SRE:" sre))

    (define (check-size parser size)
      (when (> size most-nodes)
        (refuse parser "the pattern is too large: its parts, with repetitions written out, pass"
                most-nodes))
      size)

    (define (count-parts! parser count depth)
      (when (> depth most-depth) (refuse parser "the pattern nests deeper than" most-depth))
      (set-parser-parts! parser (check-size parser (+ (parser-parts parser) count))))

    (define (tree-size parser tree)
      (define (sum trees)
        (fold (lambda (tree size) (+ size (tree-size parser tree))) 0 trees))
      (check-size parser
                  (case (and (pair? tree) (car tree))
                    ((seq) (max 1 (sum (cdr tree))))
                    ((or) (+ (sum (cdr tree)) (length (cddr tree))))
                    ((submatch) (+ (sum (cddr tree)) 2))
                    ((repeat) (let ((least (cadr tree)) (most (list-ref tree 2)))
                                (+ (* (max (or most least) 1) (tree-size parser (list-ref tree 4)))
                                   (if most (- most least) 2))))
                    (else 1))))

    (define (count-nodes! parser tree)
      (set-parser-nodes! parser
                         (check-size parser (+ (parser-nodes parser) (tree-size parser tree)))))

    (define bar (string->symbol "|"))

    (define (short-name name)
      (case name
        ((seq) ':) ((zero-or-more) '*) ((one-or-more) '+) ((optional) '?)
        ((exactly) '=) ((at-least) '>=) ((repeated) '**) ((submatch) '$) ((submatch-named =>) '->)
        ((non-greedy-optional) '??) ((non-greedy-zero-or-more) '*?) ((non-greedy-repeated) '**?)
        ((char-range) '/) ((&) 'and) ((difference) '-) ((complement) '~)
        (else (if (eq? name bar) 'or name))))

    (define (operator-of parser sre)
      (if (and (pair? sre) (list? sre)) (short-name (car sre)) (malformed parser sre)))

    ;; The context inside OPERATOR, or #f if that sets no option.
    (define (context-within operator context)
      (case operator
        ((w/nocase) (cons 'nocase (delete 'nocase context)))
        ((w/case) (delete 'nocase context))
        ((w/ascii) (cons 'ascii (delete 'ascii context)))
        ((w/unicode) (delete 'ascii context))
        ((w/nocapture) (cons 'nocapture (delete 'nocapture context)))
        (else #f)))

    ;;; Sets of characters, as tests

    (define (ascii? char) (char<? char #\x80))
    (define (anything? char) #t)
    (define (alphanumeric? char) (or (char-alphabetic? char) (char-numeric? char)))
    (define (word-char? char) (or (alphanumeric? char) (char=? char #\_)))
    (define (member-test set) (lambda (char) (char-set-contains? set char)))

    (define (cased? char)
      (or (char-lower-case? char) (char-upper-case? char)
          (char-set-contains? char-set:title-case char)))

    (define (union tests)
      (if (and (pair? tests) (null? (cdr tests)))
          (car tests)
          (lambda (char)
            (let next ((tests tests))
              (and (pair? tests) (or ((car tests) char) (next (cdr tests))))))))

    (define (difference base tests)
      (let ((excluded? (union tests)))
        (lambda (char) (and (base char) (not (excluded? char))))))

    (define (within context test)
      (if (memq 'ascii context) (lambda (char) (and (ascii? char) (test char))) test))

    (define (ascii-foldcase char)
      (if (ascii? char) (char-foldcase char) char))

    (define (with-cases context test)
      (cond ((not (memq 'nocase context)) test)
            ((memq 'ascii context)
             (lambda (char)
               (or (test char)
                   (and (ascii? char) (or (test (char-downcase char)) (test (char-upcase char)))))))
            (else (lambda (char)
                    (or (test char)
                        (let ((folded (char-foldcase char)))
                          (or (test folded) (test (char-upcase folded)))))))))

    (define (chars-test chars context)
      (define (among chars)
        (if (< (length chars) 16)
            (lambda (char) (memq char chars))
            (member-test (list->char-set chars))))
      (if (memq 'nocase context)
          (let* ((foldcase (if (memq 'ascii context) ascii-foldcase char-foldcase))
                 (test (among (map foldcase chars))))
            (lambda (char) (test (foldcase char))))
          (among chars)))

    (define (ranges-test parser sre depth)
      (define (ends-in part)
        (cond ((char? part) (count-parts! parser 1 depth) (list part))
              ((string? part) (count-parts! parser (+ (string-length part) 1) depth)
                              (string->list part))
              (else (malformed parser sre))))
      (let next ((ends (append-map ends-in (cdr sre))) (tests '()))
        (cond ((null? ends) (union tests))
              ((or (null? (cdr ends)) (char>? (car ends) (cadr ends))) (malformed parser sre))
              (else (let ((low (char->integer (car ends))) (high (char->integer (cadr ends))))
                      (next (cddr ends)
                            (cons (lambda (char) (<= low (char->integer char) high)) tests)))))))

    (define (named-test parser name context)
      (define (of-case test)
        (if (memq 'nocase context) cased? test))
      (case name
        ((any) anything?)
        ((nonl) (lambda (char) (not (or (eq? char #\newline) (eq? char #\return)))))
        ((ascii) ascii?)
        ((lower-case lower) (of-case char-lower-case?))
        ((upper-case upper) (of-case char-upper-case?))
        ((title-case title) (member-test char-set:title-case))
        ((alphabetic alpha) char-alphabetic?)
        ((numeric num digit) char-numeric?)
        ((alphanumeric alphanum alnum) alphanumeric?)
        ((punctuation punct) (member-test char-set:punctuation))
        ((symbol) (member-test char-set:symbol))
        ((graphic graph) (member-test char-set:graphic))
        ((whitespace white space) char-whitespace?)
        ((printing print) (member-test char-set:printing))
        ((control cntrl) (difference anything? (list (member-test char-set:graphic) spacing?)))
        ((hex-digit xdigit) (member-test char-set:hex-digit))
        (else (malformed parser name))))

    ;; White space that is no control character.
    (define (spacing? char)
      (and (char-whitespace? char) (not (char-set-contains? char-set:iso-control char))))

    (define (parse-set parser sre context depth)
      (define (operands)
        (map (lambda (sre) (parse-set parser sre context (+ depth 1))) (cdr sre)))
      (define (listed strings)
        (unless (and (= (length strings) 1) (string? (car strings))) (malformed parser sre))
        (count-parts! parser (string-length (car strings)) depth)
        (chars-test (string->list (car strings)) context))
      (count-parts! parser 1 depth)
      (cond ((char? sre) (chars-test (list sre) context))
            ((and (string? sre) (= (string-length sre) 1)) (listed (list sre)))
            ((char-set? sre) (with-cases context (member-test sre)))
            ((symbol? sre) (within context (named-test parser sre context)))
            (else
             (let ((operator (operator-of parser sre)))
               (case operator
                 ((char-set) (listed (cdr sre)))
                 ((/) (with-cases context (ranges-test parser sre depth)))
                 ((or) (union (operands)))
                 ((and) (let ((tests (operands)))
                          (lambda (char) (every (lambda (test) (test char)) tests))))
                 ((~) (difference (within context anything?) (operands)))
                 ((-) (let ((tests (if (pair? (cdr sre)) (operands) (malformed parser sre))))
                        (difference (car tests) (cdr tests))))
                 ((w/case w/nocase w/ascii w/unicode)
                  (unless (= (length sre) 2) (malformed parser sre))
                  (parse-set parser (cadr sre) (context-within operator context) (+ depth 1)))
                 (else (listed sre)))))))

    ;;; Patterns, as trees

    (define (set-tree? tree)
      (or (char? tree) (eq? (car tree) 'set)))

    (define (tree-test tree)
      (if (char? tree) (lambda (char) (eq? char tree)) (cdr tree)))

    (define (literal char context)
      (if (memq 'nocase context) (cons 'set (chars-test (list char) context)) char))

    (define (sequence trees)
      (if (and (pair? trees) (null? (cdr trees))) (car trees) (cons 'seq trees)))

    (define (alternatives trees)
      (if (every set-tree? trees) (cons 'set (union (map tree-test trees))) (cons 'or trees)))

    ;; RULE is given whether there is a word character before the index, and after it.
    (define (word-boundary context rule)
      (let ((test (within context word-char?)))
        (define (word? char) (and char (test char)))
        (cons 'assert
              (lambda (scan index)
                (rule (word? (char-before scan index)) (word? (char-after scan index)))))))

    (define (as-word tree context)
      (list 'seq (parse-name #f 'bow context) tree (parse-name #f 'eow context)))

    (define (word-of test context)
      (let ((word? (within context word-char?)))
        (as-word `(repeat 1 #f #t (set . ,(lambda (char) (and (word? char) (test char)))))
                 context)))

    (define (grapheme-boundary context excluded?)
      (let ((ascii? (memq 'ascii context)))
        (cons 'assert
              (lambda (scan index)
                (or ascii? (and (not (excluded? scan index)) (grapheme-break? scan index)))))))

    (define (parse-name parser name context)
      (case name
        ((bos) (cons 'assert text-start?))
        ((eos) (cons 'assert text-end?))
        ((bol) (cons 'assert line-start?))
        ((eol) (cons 'assert line-end?))
        ((bow) (word-boundary context (lambda (before after) (and after (not before)))))
        ((eow) (word-boundary context (lambda (before after) (and before (not after)))))
        ((nwb) (word-boundary context eq?))
        ((word) (word-of anything? context))
        ((bog) (grapheme-boundary context text-end?))
        ((eog) (grapheme-boundary context text-start?))
        ((grapheme)
         (let ((any (cons 'set (within context anything?)))
               (inside (cons 'assert (lambda (scan index) (not (grapheme-break? scan index))))))
           (if (memq 'ascii context)
               any
               `(seq ,any (repeat 0 #f #t (seq ,inside ,any)) (assert . ,grapheme-break?)))))
        (else (cons 'set (within context (named-test parser name context))))))

    (define (look-around parser tree step wanted?)
      (let ((holds?
             (if (set-tree? tree)
                 (let ((test (tree-test tree)) (look (if (= step 1) char-after char-before)))
                   (lambda (scan index) (let ((char (look scan index))) (and char (test char)))))
                 (let ((place (parser-places parser)))
                   (count-nodes! parser tree)
                   (set-parser-places! parser (+ place 1))
                   (make-look-around tree step place)))))
        (cons 'assert (if wanted? holds? (lambda (scan index) (not (holds? scan index)))))))

    ;; A submatch in negative look-around has a number, but never matches.
    (define (submatch parser sre name context parse-body)
      (if (memq 'nocapture context)
          (parse-body)
          (let ((number (+ (parser-submatches parser) 1)))
            (when (> number most-submatches)
              (refuse parser "the pattern has more submatches than" most-submatches))
            (set-parser-submatches! parser number)
            (when name (set-parser-names! parser (cons (cons name number) (parser-names parser))))
            (cond ((memq 'negative context) (parse-body))
                  ((memq 'positive context)
                   (refuse parser "a submatch in look-ahead or look-behind is not supported:" sre))
                  (else (list 'submatch number (parse-body)))))))

    (define (parse-form parser sre context depth)
      (define (each sres context)
        (map (lambda (sre) (parse parser sre context (+ depth 1))) sres))
      (define (body skipped)
        (sequence (each (list-tail sre skipped) context)))
      (define (operand index valid?)
        (if (and (> (length sre) index) (valid? (list-ref sre index)))
            (list-ref sre index)
            (malformed parser sre)))
      (define (least)
        (operand 1 (lambda (n) (and (exact-integer? n) (>= n 0)))))
      (define (most)
        (operand 2 (lambda (n) (or (not n) (and (exact-integer? n) (>= n (least)))))))
      (define (repeat least most greedy? skipped)
        (unless greedy? (set-parser-choice! parser 'first))
        (list 'repeat least most greedy? (body skipped)))
      (define (look step kind)
        (look-around parser (sequence (each (cdr sre) (cons kind (delete kind context))))
                     step (eq? kind 'positive)))
      (let ((operator (operator-of parser sre)))
        (case operator
          ((:) (body 1))
          ((or) (alternatives (each (cdr sre) context)))
          ((* *?) (repeat 0 #f (eq? operator '*) 1))
          ((? ??) (repeat 0 1 (eq? operator '?) 1))
          ((+) (repeat 1 #f #t 1))
          ((=) (repeat (least) (least) #t 2))
          ((>=) (repeat (least) #f #t 2))
          ((** **?) (repeat (least) (most) (eq? operator '**) 3))
          (($) (submatch parser sre #f context (lambda () (body 1))))
          ((->) (submatch parser sre (operand 1 symbol?) context (lambda () (body 2))))
          ((word) (as-word (body 1) context))
          ((word+) (word-of (parse-set parser (cons 'or (cdr sre)) context depth) context))
          ((look-ahead) (look 1 'positive))
          ((look-behind) (look -1 'positive))
          ((neg-look-ahead) (look 1 'negative))
          ((neg-look-behind) (look -1 'negative))
          ((w/first) (set-parser-choice! parser 'first) (body 1))
          ((backref) (refuse parser "backref is not supported, as it cannot take linear time:" sre))
          (else (let ((inner (context-within operator context)))
                  (if inner
                      (sequence (each (cdr sre) inner))
                      (cons 'set (parse-set parser sre context depth))))))))

    (define (parse parser sre context depth)
      (count-parts! parser (if (string? sre) (max (string-length sre) 1) 1) depth)
      (cond ((char? sre) (literal sre context))
            ((string? sre)
             (sequence (map (lambda (char) (literal char context)) (string->list sre))))
            ((symbol? sre) (parse-name parser sre context))
            ((regexp? sre) (parse parser (regexp-sre sre) context (+ depth 1)))
            ((char-set? sre) (cons 'set (parse-set parser sre context depth)))
            (else (parse-form parser sre context depth))))

    ;; Whether TREE can match only at the start of the text.
    (define (anchored? tree)
      (case (and (pair? tree) (car tree))
        ((assert) (eq? (cdr tree) text-start?))
        ((seq) (and (pair? (cdr tree)) (anchored? (cadr tree))))
        ((or) (every anchored? (cdr tree)))
        ((submatch) (anchored? (list-ref tree 2)))
        (else #f)))

    ;; If SRE is no good, calls REFUSE, which must not return, on a message and an irritant.
    (define (compile-sre sre refuse)
      (let* ((parser (make-parser refuse 0 0 0 '() 2 'longest))
             (tree (parse parser sre '() 0)))
        (count-nodes! parser tree)
        (make-regexp sre (make-program tree 1) (parser-submatches parser)
                     (reverse (parser-names parser)) (parser-places parser) (parser-choice parser)
                     (anchored? tree))))))
