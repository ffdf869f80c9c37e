;; SLLGEN, the scanner and LL(1) parser generator of Essentials of Programming Languages.
;; - A token is (class value line). A grammar's literal has the class literal-string.
;; - Tokens are found as they are needed, so a list of them ends with '() or a thunk for the rest.
;; - A terminal is a literal's string or a class's symbol. A production is (name items constructor).

(define-library (tally private racket sllgen)
  (import (tally system) (only (tally private racket exceptions) error)
          (prefix (only (tally private racket printer) display write) racket-)
          (only (srfi 1) append-map delete-duplicates fold last drop-right)
          (only (srfi 115) regexp regexp-search regexp-match-submatch-end))
  (export %make-scanner %make-string-parser %make-stream-parser %make-rep-loop %grammar-datatypes)
  (begin
    ;; The items that one round of a repetition has.
    (define (repeated item)
      (if (eq? (car item) 'arbno) (cdr item) (drop-right (cdr item) 1)))

    (define (literals items)
      (append-map (lambda (item)
                    (cond ((string? item) (list item))
                          ((pair? item) (literals (cdr item)))
                          (else '())))
                  items))

    ;;; Scanning

    (define (pattern->sre pattern)
      (cond ((string? pattern) pattern)
            ((assq pattern
                   '((letter . (/ "azAZ")) (digit . (/ "09")) (whitespace . space) (any . any)))
             => cdr)
            (else (case (and (pair? pattern) (car pattern))
                    ((not) (list '~ (cadr pattern)))
                    ((or) (cons 'or (map pattern->sre (cdr pattern))))
                    ((arbno) (cons '* (map pattern->sre (cdr pattern))))
                    ((concat) (cons ': (map pattern->sre (cdr pattern))))
                    (else (error 'scanner-generation "bad regexp ~s" pattern))))))

    ;; The longest token wins, and of those a literal, and then the first in LEXICON.
    ;; The scanner takes a text, and a thunk that gives the next line after it, or #f.
    (define (make-scanner lexicon grammar)
      (let ((rules (map (lambda (rule)
                          (list (car rule) (regexp `(: bos ,@(map pattern->sre (cadr rule))))
                                (caddr rule)))
                        (cons `(literal-string ((or ,@(literals (append-map cadr grammar)))) string)
                              lexicon))))
        (define (longest text start)
          (fold (lambda (rule best)
                  (let* ((found (regexp-search (cadr rule) text start))
                         (end (and found (regexp-match-submatch-end found 0))))
                    (if (and end (> end (car best))) (cons end rule) best)))
                (list start)
                rules))
        (lambda (text more)
          (let next ((text text) (start 0) (line 1))
            (let* ((best (longest text start))
                   (word (substring text start (car best))))
              (define (rest)
                (next text
                      (car best)
                      (+ line
                         (length (filter (lambda (c) (char=? c #\newline)) (string->list word))))))
              (define (token value) (cons (list (cadr best) value line) rest))
              (if (null? (cdr best))
                  (let ((added (more)))
                    (if added (next (string-append (string-copy text start) added) 0 line) '()))
                  (case (cadddr best)
                    ((skip) (rest))
                    ((symbol make-symbol) (token (string->symbol word)))
                    ((number make-number) (token (string->number word)))
                    (else (token word)))))))))

    (define (no-more) #f)

    (define (%make-scanner lexicon grammar)
      (let ((scan (make-scanner lexicon grammar)))
        (lambda (text)
          (let next ((tokens (scan text no-more)))
            (if (null? tokens) '() (cons (car tokens) (next ((cdr tokens)))))))))

    ;;; Parsing

    (define (productions-of name grammar)
      (filter (lambda (production) (eq? (car production) name)) grammar))

    ;; The terminals with which ITEMS can start, and #f if they can be empty. WITHIN has the
    ;; nonterminals that led here.
    (define (starts items grammar within)
      (define (of-item item)
        (cond ((pair? item) (cons #f (starts (repeated item) grammar within)))
              ((not (assq item grammar)) (list item))
              ((memq item within)
               (error 'parser-generation "grammar not LL(1): left recursion in nonterminal ~s"
                      item))
              (else (append-map (lambda (production)
                                  (starts (cadr production) grammar (cons item within)))
                                (productions-of item grammar)))))
      (if (null? items)
          '(#f)
          (let ((first (of-item (car items))))
            (if (memq #f first)
                (append (filter values first) (starts (cdr items) grammar within))
                first))))

    ;; For each nonterminal, an association list from a terminal, or #f, to the production to take.
    (define (choices grammar)
      (define (add production entries)
        (fold (lambda (terminal entries)
                (when (assoc terminal entries)
                  (error 'parser-generation "grammar not LL(1): conflict for ~s in nonterminal ~s"
                         terminal (car production)))
                (cons (cons terminal production) entries))
              entries
              (delete-duplicates (starts (cadr production) grammar '()))))
      (map (lambda (name) (cons name (fold add '() (productions-of name grammar))))
           (delete-duplicates (map car grammar))))

    ;; The predicate of each field that ITEMS give, as a form.
    (define (field-predicates items lexicon)
      (append-map (lambda (item)
                    (cond ((string? item) '())
                          ((pair? item)
                           (map (lambda (predicate) (list 'list-of predicate))
                                (field-predicates (repeated item) lexicon)))
                          ((assq item lexicon)
                           => (lambda (rule)
                                (case (caddr rule)
                                  ((symbol make-symbol) '(symbol?))
                                  ((number make-number) '(number?))
                                  (else '(string?)))))
                          (else (list (predicate-name item)))))
                  items))

    (define (predicate-name name)
      (string->symbol (string-append (symbol->string name) "?")))

    (define (%grammar-datatypes lexicon grammar)
      (define (variant production)
        (let ((predicates (field-predicates (cadr production) lexicon)))
          (cons (caddr production)
                (map (lambda (predicate index)
                       (list (string->symbol (format "~a~a" (caddr production) index)) predicate))
                     predicates
                     (iota (length predicates) 1)))))
      (map (lambda (name)
             `(define-datatype ,name ,(predicate-name name)
                               ,@(map variant (productions-of name grammar))))
           (delete-duplicates (map car grammar))))

    ;; CONSTRUCTORS has a thunk for each production's. The parser takes what a scanner does, and a
    ;; procedure to call on each tree until the input's end, which is an error as in Racket. If that
    ;; is #f, it returns the only tree.
    (define (make-parser lexicon grammar constructors)
      (let ((scan (make-scanner lexicon grammar))
            (table (choices grammar))
            (makers (map cons grammar constructors)))
        (lambda (text more visit)
          (define tokens (scan text more))
          (define line 1)
          (define (token-ahead?)
            (when (procedure? tokens) (set! tokens (tokens)))
            (pair? tokens))
          (define (terminal)
            (and (token-ahead?)
                 (if (eq? (caar tokens) 'literal-string) (cadar tokens) (caar tokens))))
          (define (fail template . arguments)
            (let ((token (if (token-ahead?) (car tokens) (list 'end-marker #f line))))
              (apply error 'parsing (string-append "at line ~s: " template)
                     (caddr token) (append arguments (list (car token) (cadr token))))))
          (define (take! wanted)
            (unless (equal? (terminal) wanted) (fail "looking for ~s, found ~s ~s" wanted))
            (let ((token (car tokens)))
              (set! line (caddr token))
              (set! tokens (cdr tokens))
              (cadr token)))
          (define (nonterminal name)
            (let* ((entries (cdr (assq name table)))
                   (entry (or (assoc (terminal) entries)
                              (assq #f entries)
                              (fail "nonterminal <~s> can't begin with ~s ~s" name))))
              (apply ((cdr (assq (cdr entry) makers))) (fields (caddr entry)))))
          (define (rounds item)
            (let ((items (repeated item)))
              (define (starting?) (and (terminal) (member (terminal) (starts items grammar '()))))
              (define (more?)
                (if (eq? (car item) 'arbno)
                    (starting?)
                    (and (equal? (terminal) (last item)) (take! (last item)))))
              (let next ((go? (starting?))
                         (columns (map (lambda (field) '()) (field-predicates items lexicon))))
                (if go?
                    (let ((columns (map cons (fields items) columns))) (next (more?) columns))
                    (map reverse columns)))))
          (define (fields items)
            (if (null? items)
                '()
                (let* ((item (car items))
                       (own (cond ((string? item) (take! item) '())
                                  ((pair? item) (rounds item))
                                  ((assq item table) (list (nonterminal item)))
                                  (else (list (take! item))))))
                  (append own (fields (cdr items))))))
          (if visit
              (let next () (visit (nonterminal (caar grammar))) (next))
              (let ((tree (nonterminal (caar grammar))))
                (when (token-ahead?) (fail "symbols left over: ~s ~s etc..."))
                tree)))))

    (define (%make-string-parser lexicon grammar . constructors)
      (let ((parse (make-parser lexicon grammar constructors)))
        (lambda (text) (parse text no-more #f))))

    ;; It is of use only to %make-rep-loop.
    (define-record-type stream-parser
      (make-stream-parser parse)
      stream-parser?
      (parse stream-parser-parse))

    (define (%make-stream-parser lexicon grammar . constructors)
      (make-stream-parser (make-parser lexicon grammar constructors)))

    (define (%make-rep-loop prompt evaluate parser)
      (define (ask) (racket-display prompt) (flush-output-port))
      (define (next-line)
        (let ((line (read-line))) (and (string? line) (string-append line "\n"))))
      (lambda ()
        (ask)
        ((stream-parser-parse parser) ""
                                      next-line
                                      (lambda (tree)
                                        (racket-write (evaluate tree))
                                        (newline)
                                        (ask)))))))
