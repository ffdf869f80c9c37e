;; SRFI 115, regular expressions. regexp/ has their compiler and their machine.

(define-library (srfi 115)
  (import (scheme base) (only (srfi 1) filter-map find fold)
          (only (srfi 13) string-concatenate-reverse) (only (srfi 14) char-set? char-set-fold)
          (tally private regexp sre))
  (export regexp rx regexp? regexp->sre char-set->sre valid-sre? regexp-matches regexp-matches?
          regexp-search regexp-fold regexp-extract regexp-split regexp-partition regexp-replace
          regexp-replace-all regexp-match? regexp-match-count regexp-match-submatch
          regexp-match-submatch-start regexp-match-submatch-end regexp-match->list)
  (begin
    ;;; Compiling

    (define (compiled who re)
      (if (regexp? re)
          re
          (compile-sre re (lambda (message irritant)
                            (%fail 'error (%message-from who message) irritant)))))

    (define (regexp re)
      "(regexp re) The SRE or regexp RE, compiled."
      (compiled 'regexp re))

    (document rx "(rx sre ...) A regexp for the SREs in sequence, which are quasiquoted.")
    (define-syntax rx
      (syntax-rules ()
        ((_ sre ...) (regexp `(: sre ...)))))

    (define (valid-sre? object)
      "(valid-sre? object) Whether regexp accepts OBJECT."
      (call/cc (lambda (return) (regexp? (compile-sre object (lambda complaint (return #f)))))))

    (define (regexp->sre re)
      "(regexp->sre re) An SRE that matches as RE does."
      (regexp-sre (compiled 'regexp->sre re)))

    (define (char-set->sre set)
      "(char-set->sre set) An SRE for the members of SET, as ranges."
      (define (add char ends)
        (if (and (pair? ends) (= (char->integer char) (+ (char->integer (car ends)) 1)))
            (cons char (cdr ends))
            (cons char (cons char ends))))
      (unless (char-set? set) (%wrong-type 'char-set->sre "a char-set" set))
      (list '/ (list->string (reverse (char-set-fold add '() set)))))

    ;;; Matches

    (document regexp-match? "(regexp-match? object) Whether OBJECT is a match of a regexp.")
    (define-record-type <regexp-match>
      (make-match regexp text indices)
      regexp-match?
      (regexp match-regexp)
      (text match-text)
      (indices match-indices))

    (define (checked who match)
      (if (regexp-match? match) match (%wrong-type who "a regexp match" match)))

    (define (start-of match number) (vector-ref (match-indices match) (* 2 number)))
    (define (end-of match number) (vector-ref (match-indices match) (+ (* 2 number) 1)))

    (define (text-of match number)
      (and (start-of match number)
           (substring (match-text match) (start-of match number) (end-of match number))))

    ;; Of the submatches that share a name, the first that matched has it.
    (define (number-of who match field)
      (let* ((regexp (match-regexp (checked who match)))
             (named (filter-map (lambda (entry) (and (eq? (car entry) field) (cdr entry)))
                                (regexp-names regexp))))
        (cond ((pair? named)
               (or (find (lambda (number) (start-of match number)) named) (car named)))
              ((and (exact-integer? field) (<= 0 field (regexp-submatches regexp))) field)
              (else (%wrong-type who "the number or the name of a submatch" field)))))

    (define (regexp-match-count match)
      "(regexp-match-count match) How many submatches the pattern has."
      (regexp-submatches (match-regexp (checked 'regexp-match-count match))))

    (define (regexp-match-submatch match field)
      "(regexp-match-submatch match field) The text of a numbered or named submatch, or #f."
      (text-of match (number-of 'regexp-match-submatch match field)))

    (define (regexp-match-submatch-start match field)
      "(regexp-match-submatch-start match field) The index at which a submatch starts, or #f."
      (start-of match (number-of 'regexp-match-submatch-start match field)))

    (define (regexp-match-submatch-end match field)
      "(regexp-match-submatch-end match field) The index at which a submatch ends, or #f."
      (end-of match (number-of 'regexp-match-submatch-end match field)))

    (define (regexp-match->list match)
      "(regexp-match->list match) The text of the whole match, and of each submatch or #f."
      (do ((number (regexp-match-count (checked 'regexp-match->list match)) (- number 1))
           (texts '() (cons (text-of match number) texts)))
          ((< number 0) texts)))

    ;;; Searching

    ;; Calls PROCEDURE on the regexp, a scan, and the start and end in RANGE. An end of #f is none.
    (define (call-with-scan who re text range procedure)
      (let* ((size (%checked-string-length who text))
             (start (if (pair? range) (car range) 0))
             (end (or (and (pair? range) (pair? (cdr range)) (cadr range)) size)))
        (%check-between who start 0 size)
        (%check-between who end start size)
        (when (> (length range) 2) (%wrong-type who "no more arguments" (list-ref range 2)))
        (let ((regexp (compiled who re)))
          (procedure regexp (regexp-scan regexp text start end) start end))))

    (define (match-once who re text range whole?)
      (call-with-scan who re text range
        (lambda (regexp scan start end)
          (let ((indices (if whole? (regexp-whole regexp scan) (regexp-next regexp scan start))))
            (and indices (make-match regexp text indices))))))

    (define (regexp-matches re text . range)
      "(regexp-matches re string [start end]) A match of RE with all of STRING, or #f."
      (match-once 'regexp-matches re text range #t))

    (define (regexp-matches? re text . range)
      "(regexp-matches? re string [start end]) Whether RE matches all of STRING."
      (regexp-match? (match-once 'regexp-matches? re text range #t)))

    (define (regexp-search re text . range)
      "(regexp-search re string [start end]) The leftmost match of RE in STRING, or #f."
      (match-once 'regexp-search re text range #f))

    (define (empty-match? match)
      (= (start-of match 0) (end-of match 0)))

    ;; Calls PROCEDURE on the start, the end, and a procedure from a match, or #f, to the next.
    (define (call-with-matches who re text range procedure)
      (call-with-scan who re text range
        (lambda (regexp scan start end)
          (procedure start end
                     (lambda (last)
                       (let* ((from (cond ((not last) start)
                                          ((empty-match? last) (+ (end-of last 0) 1))
                                          (else (end-of last 0))))
                              (indices (and (<= from end) (regexp-next regexp scan from))))
                         (and indices (make-match regexp text indices))))))))

    (define (regexp-fold re combine initial text . options)
      "(regexp-fold re combine initial string [finish start end]) \
       Fold (COMBINE index match string result) over the matches."
      (define finish (if (pair? options) (car options) (lambda (index match text result) result)))
      (%check-procedure 'regexp-fold combine)
      (%check-procedure 'regexp-fold finish)
      (call-with-matches 'regexp-fold re text (if (pair? options) (cdr options) '())
        (lambda (start end after)
          (let next ((index start) (match (after #f)) (result initial))
            (if match
                (let ((result (combine index match text result)))
                  (next (end-of match 0) (after match) result))
                (finish index #f text result))))))

    ;; The texts BETWEEN? the matches that are not empty, and of those MATCHES?, last first.
    (define (pieces who re text range between? matches?)
      (define (add wanted? start end found)
        (if wanted? (cons (substring text start end) found) found))
      (call-with-matches who re text range
        (lambda (start end after)
          (let next ((index start) (match (after #f)) (found '()))
            (cond ((not match) (add between? index end found))
                  ((empty-match? match) (next index (after match) found))
                  (else (next (end-of match 0)
                              (after match)
                              (add matches? (start-of match 0) (end-of match 0)
                                   (add between? index (start-of match 0) found)))))))))

    (define (regexp-extract re text . range)
      "(regexp-extract re string [start end]) A list of the matching texts that are not empty."
      (reverse (pieces 'regexp-extract re text range #f #t)))

    (define (regexp-split re text . range)
      "(regexp-split re string [start end]) A list of the texts between matches that are not empty."
      (reverse (pieces 'regexp-split re text range #t #f)))

    (define (regexp-partition re text . range)
      "(regexp-partition re string [start end]) The texts between matches and of them, by turns."
      (let ((found (pieces 'regexp-partition re text range #t #t)))
        (reverse (if (and (pair? (cdr found)) (string=? (car found) "")) (cdr found) found))))

    ;;; Replacing

    ;; Puts the texts that SUBSTITUTE stands for on the front of TEXTS.
    (define (substitute-onto who substitute match start end texts)
      (define (add part texts)
        (cons (cond ((string? part) part)
                    ((eq? part 'pre) (substring (match-text match) start (start-of match 0)))
                    ((eq? part 'post) (substring (match-text match) (end-of match 0) end))
                    ((procedure? part)
                     (let ((text (part match)))
                       (if (string? text) text (%wrong-type who "a string to substitute" text))))
                    (else (or (text-of match (number-of who match part)) "")))
              texts))
      (if (list? substitute) (fold add texts substitute) (add substitute texts)))

    ;; Replaces the match that has the number ONLY, or all if that is #f.
    (define (replace who re text substitute range only)
      (call-with-matches who re text range
        (lambda (start end after)
          (let next ((index start) (match (after #f)) (skip (or only 0)) (texts '()))
            (cond ((not match) (string-concatenate-reverse (cons (substring text index end) texts)))
                  ((> skip 0) (next index (after match) (- skip 1) texts))
                  (else
                   (let ((texts (substitute-onto who substitute match start end
                                                 (cons (substring text index (start-of match 0))
                                                       texts))))
                     (next (end-of match 0) (and (not only) (after match)) 0 texts))))))))

    (define (regexp-replace re text substitute . options)
      "(regexp-replace re string substitute [start end count]) \
       STRING with one match replaced: the first, or the one after COUNT others."
      (let* ((counted? (= (length options) 3))
             (count (if counted? (list-ref options 2) 0)))
        (%check-count 'regexp-replace count)
        (replace 'regexp-replace re text substitute
                 (if counted? (list (car options) (cadr options)) options)
                 count)))

    (define (regexp-replace-all re text substitute . range)
      "(regexp-replace-all re string substitute [start end]) STRING with every match replaced."
      (replace 'regexp-replace-all re text substitute range #f))))
