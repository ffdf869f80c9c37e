;; (rnrs unicode). The tables are libunistring's: see builtins/normalization.c.

(define-library (rnrs unicode)
  (import (tally system) (only (srfi 1) append-map span))
  (export char-upcase char-downcase char-titlecase char-foldcase char-ci=? char-ci<? char-ci>?
          char-ci<=? char-ci>=? char-alphabetic? char-numeric? char-whitespace? char-upper-case?
          char-lower-case? char-title-case? char-general-category string-upcase string-downcase
          string-titlecase string-foldcase string-ci=? string-ci<? string-ci>? string-ci<=?
          string-ci>=? string-normalize-nfd string-normalize-nfkd string-normalize-nfc
          string-normalize-nfkc)
  (begin
    (define (checked-char who x)
      (if (char? x) x (%wrong-type who "a character" x)))

    (define (chars-of who text)
      (if (string? text) (string->list text) (%wrong-type who "a string" text)))

    (define (char-titlecase char)
      "(char-titlecase char) CHAR as the first letter of a word."
      (%char-titlecase (checked-char 'char-titlecase char)))

    (define (char-general-category char)
      "(char-general-category char) Unicode's name for its category, such as Lu, as a symbol."
      (%char-category (checked-char 'char-general-category char)))

    (define (char-title-case? char)
      "(char-title-case? char) Whether CHAR is a title-case letter."
      (eq? (%char-category (checked-char 'char-title-case? char)) 'Lt))

    (define (cased? char)
      (or (char-upper-case? char) (char-lower-case? char) (char-title-case? char)))

    (define (in-word? char)
      (or (cased? char) (memv char '(#\' #\x2019)) (memq (%char-category char) '(Mn Nd))))

    (define (string-titlecase text)
      "(string-titlecase string) STRING in lower case, but for each word's first letter."
      (let ((port (open-output-string)))
        (let next ((chars (chars-of 'string-titlecase text)))
          (cond ((null? chars) (get-output-string port))
                ((cased? (car chars))
                 (let-values (((word rest) (span in-word? chars)))
                   (write-char (%char-titlecase (car word)) port)
                   (write-string (string-downcase (list->string word))
                                 port
                                 (string-length (string-downcase (string (car word)))))
                   (next rest)))
                (else (write-char (car chars) port)
                      (next (cdr chars)))))))

    ;;; Normalization (UAX 15)

    (define (combining? char)
      (> (%char-combining-class char) 0))

    (define (decompose who text compatible?)
      (define (expand char)
        (let ((parts (%char-decomposition char compatible?)))
          (if (null? parts) (list char) (append-map expand parts))))
      (define (before? a b)
        (< (%char-combining-class a) (%char-combining-class b)))
      (let next ((chars (append-map expand (chars-of who text))) (done '()))
        (cond ((null? chars) (reverse done))
              ((combining? (car chars))
               (let-values (((marks rest) (span combining? chars)))
                 (next rest (%reverse-onto (sort marks before?) done))))
              (else (next (cdr chars) (cons (car chars) done))))))

    ;; MARKS are those since STARTER that did not combine with it. They and DONE are backwards.
    (define (compose chars)
      (let next ((chars chars) (starter #f) (marks '()) (done '()))
        (define (flushed)
          (append marks (if starter (cons starter done) done)))
        (cond ((null? chars) (reverse (flushed)))
              ((and starter
                    (or (null? marks)
                        (< (%char-combining-class (car marks)) (%char-combining-class (car chars))))
                    (%char-composition starter (car chars)))
               => (lambda (composed) (next (cdr chars) composed marks done)))
              ((combining? (car chars)) (next (cdr chars) starter (cons (car chars) marks) done))
              (else (next (cdr chars) (car chars) '() (flushed))))))

    (define (string-normalize-nfd text)
      "(string-normalize-nfd string) STRING, canonically decomposed."
      (list->string (decompose 'string-normalize-nfd text #f)))

    (define (string-normalize-nfkd text)
      "(string-normalize-nfkd string) STRING, decomposed for compatibility."
      (list->string (decompose 'string-normalize-nfkd text #t)))

    (define (string-normalize-nfc text)
      "(string-normalize-nfc string) STRING, canonically decomposed and then composed."
      (list->string (compose (decompose 'string-normalize-nfc text #f))))

    (define (string-normalize-nfkc text)
      "(string-normalize-nfkc string) STRING, decomposed for compatibility and then composed."
      (list->string (compose (decompose 'string-normalize-nfkc text #t))))))
