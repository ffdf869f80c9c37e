;; Racket's regular expressions, on strings. They take linear time, as SRFI 115's do.

(define-library (tally private racket regexp)
  (import (tally system) (tally private racket types) (tally private racket printer)
          (tally private racket printf) (tally private racket lambda)
          (tally private racket regexp-syntax)
          (only (tally private regexp sre) compile-sre regexp-scan regexp-next)
          (only (srfi 13) string-concatenate))
  (export %make-regexp %as-pregexp %regexp-spans regexp pregexp regexp? pregexp? regexp-quote
          regexp-replace-quote regexp-match regexp-match? regexp-match-exact? regexp-match-positions
          regexp-match* regexp-match-positions* regexp-split regexp-replace regexp-replace*)
  (begin
    (define (source-of x) (cons (regexp-perl? x) (regexp-text x)))

    (%define-type (<regexp> regexp
                            (lambda (a b) (cons (source-of a) (source-of b)))
                            (lambda (x)
                              (string-append (if (regexp-perl? x) "#px" "#rx")
                                             (%text-in-mode (regexp-text x) 'write))))
      (make-regexp text perl? compiled)
      regexp?
      (0 regexp-text)
      (1 regexp-perl?)
      (2 regexp-compiled))

    ;; REFUSE takes a message, and does not return.
    (define (%make-regexp text perl? refuse)
      (make-regexp (%freeze! (string-copy text))
                   perl?
                   (compile-sre (%regexp->sre text perl? refuse)
                                (lambda (message irritant)
                                  (refuse (format "~a ~e" message irritant))))))

    (define (compile who text perl?)
      (%make-regexp (%check who string? "string?" text) perl?
                    (lambda (message) (%contract-error who message))))

    (define (regexp text) (compile 'regexp text #f))
    (define (pregexp text) (compile 'pregexp text #t))
    (define (pregexp? x) (and (regexp? x) (regexp-perl? x)))
    (define (%as-pregexp x) (if (string? x) (pregexp x) x))

    (define (escaped text specials)
      (string-concatenate
       (map (lambda (c) (if (memv c specials) (string #\\ c) (string c))) (string->list text))))

    (define (regexp-quote text (case-sensitive? #t))
      (let ((quoted (escaped text (string->list "\\^$.|?*+()[]{}"))))
        (if case-sensitive? quoted (string-append "(?i:" quoted ")"))))

    (define (regexp-replace-quote text) (escaped text '(#\\ #\&)))

    ;;; Searching

    ;; Calls USE on the engine's regexp, a scan of TEXT, and where that ends.
    (define (scanning who pattern text start end use)
      (let ((compiled (regexp-compiled (if (string? pattern)
                                           (regexp pattern)
                                           (%check who regexp? "(or/c regexp? string?)" pattern))))
            (size (string-length (%check who string? "string?" text))))
        (%check-between who start 0 size)
        (%check-between who (or end size) start size)
        (use compiled (regexp-scan compiled text start (or end size)) (or end size))))

    ;; A (start . end) for a match and for each of its groups, or #f for one that took no part.
    (define (spans-of indices)
      (let next ((rest (vector->list indices)))
        (if (null? rest)
            '()
            (cons (and (car rest) (cons (car rest) (cadr rest))) (next (cddr rest))))))

    (define (texts-of text spans)
      (map (lambda (span) (and span (substring text (car span) (cdr span)))) spans))

    (define (first-spans who pattern text start end)
      (scanning who pattern text start end
                (lambda (compiled scan end)
                  (let ((indices (regexp-next compiled scan start)))
                    (and indices (spans-of indices))))))

    ;; The spans of each match. After an empty one, the search goes on a character later.
    (define (%regexp-spans who pattern text start end)
      (scanning who pattern text start end
                (lambda (compiled scan end)
                  (let next ((from start) (matches '()))
                    (let ((indices (and (<= from end) (regexp-next compiled scan from))))
                      (if indices
                          (next (max (vector-ref indices 1) (+ (vector-ref indices 0) 1))
                                (cons (spans-of indices) matches))
                          (reverse matches)))))))

    (define (regexp-match-positions pattern text (start 0) (end #f))
      (first-spans 'regexp-match-positions pattern text start end))

    (define (regexp-match pattern text (start 0) (end #f))
      (let ((spans (first-spans 'regexp-match pattern text start end)))
        (and spans (texts-of text spans))))

    (define (regexp-match? pattern text (start 0) (end #f))
      (and (first-spans 'regexp-match? pattern text start end) #t))

    (define (regexp-match-exact? pattern text)
      (let ((spans (first-spans 'regexp-match-exact? pattern text 0 #f)))
        (and spans (equal? (car spans) (cons 0 (string-length text))))))

    (%define (regexp-match* pattern text (start 0) (end #f) :match-select (select car))
      (map (lambda (spans) (select (texts-of text spans)))
           (%regexp-spans 'regexp-match* pattern text start end)))

    (%define (regexp-match-positions* pattern text (start 0) (end #f) :match-select (select car))
      (map select (%regexp-spans 'regexp-match-positions* pattern text start end)))

    ;; The texts between MATCHES, with the list that INSERT makes of each match's spans between
    ;; them.
    (define (pieces text start end matches insert)
      (if (null? matches)
          (list (substring text start end))
          (let ((inserted (insert (car matches))))
            (cons (substring text start (caaar matches))
                  (append inserted (pieces text (cdaar matches) end (cdr matches) insert))))))

    (define (regexp-split pattern text (start 0) (end #f))
      (let ((matches (%regexp-spans 'regexp-split pattern text start end)))
        (pieces text start (or end (string-length text)) matches (lambda (spans) '()))))

    ;;; Replacing

    (define (filled template groups)
      (define (group index)
        (or (and (< index (length groups)) (list-ref groups index)) ""))
      (let next ((chars (string->list template)))
        (cond ((null? chars) '())
              ((char=? (car chars) #\&) (cons (group 0) (next (cdr chars))))
              ((not (and (char=? (car chars) #\\) (pair? (cdr chars))))
               (cons (string (car chars)) (next (cdr chars))))
              ((digit-value (cadr chars)) =>
               (lambda (index) (cons (group index) (next (cddr chars)))))
              ((char=? (cadr chars) #\$) (next (cddr chars)))
              ((memv (cadr chars) '(#\\ #\&)) (cons (string (cadr chars)) (next (cddr chars))))
              (else (cons (group 0) (next (cdr chars)))))))

    (define (replaced text matches insert)
      (string-concatenate
       (pieces text 0 (string-length text) matches
               (lambda (spans)
                 (if (procedure? insert)
                     (list (apply insert (texts-of text spans)))
                     (filled insert (texts-of text spans)))))))

    (define (regexp-replace pattern text insert)
      (let ((spans (first-spans 'regexp-replace pattern text 0 #f)))
        (replaced text (if spans (list spans) '()) insert)))

    (define (regexp-replace* pattern text insert)
      (replaced text (%regexp-spans 'regexp-replace* pattern text 0 #f) insert))))
