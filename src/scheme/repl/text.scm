;; The REPL's words, figures and tables.
;; - A name may be a guest's, so it reaches the terminal only through repl-plain.

;; TEXT on one line, in at most WIDTH characters, and with nothing that a terminal would obey.
(define (repl-plain text width)
  (let ((plain (string-map (lambda (c) (if (char<? c #\space) #\space c))
                           (%printable-text text width))))
    (if (> (string-length plain) width)
        (string-append (substring plain 0 (max 0 (- width 3))) "...")
        plain)))

(define (repl-paint color? color text)
  (if (and color? color)
      (let ((escape (string (integer->char 27) #\[)))
        (string-append escape (case color ((red) "31") ((green) "32") ((yellow) "33") ((bold) "1"))
                       "m" text escape "0m"))
      text))

;; Aligns TEXT to the right in WIDTH columns, or to the left if WIDTH is negative.
(define (repl-pad text width)
  (let ((spaces (make-string (max 0 (- (abs width) (string-length text))) #\space)))
    (if (< width 0) (string-append text spaces) (string-append spaces text))))

(define (repl-join texts separator)
  (let ((port (open-output-string)))
    (do ((rest texts (cdr rest))) ((null? rest) (get-output-string port))
      (unless (eq? rest texts) (write-string separator port))
      (write-string (car rest) port))))

;; LINES without the newline that ends them.
(define (repl-chomp lines)
  (substring lines 0 (- (string-length lines) 1)))

(define (repl-first items count)
  (if (or (null? items) (= count 0)) '() (cons (car items) (repl-first (cdr items) (- count 1)))))

(define (repl-decimal number places)
  (let* ((scale (expt 10 places))
         (scaled (exact (round (* number scale)))))
    (string-append (number->string (quotient scaled scale))
                   "."
                   (string-copy (number->string (+ scale (remainder scaled scale))) 1))))

;; As the command line writes a SIZE.
(define (repl-size bytes)
  (let next ((amount bytes) (units '("B" "K" "M" "G")))
    (cond ((and (>= amount 1024) (pair? (cdr units))) (next (/ amount 1024) (cdr units)))
          ((or (integer? amount) (>= amount 100))
           (string-append (number->string (round amount)) (car units)))
          (else (string-append (repl-decimal amount 1) (car units))))))

(define (repl-seconds seconds)
  (string-append (repl-decimal seconds (if (< seconds 1000) 2 1)) "s"))

(define (repl-count count noun)
  (string-append (number->string count) " " noun (if (= count 1) "" "s")))

(define (repl-contains? text part)
  (let ((length (string-length part)))
    (let next ((start 0))
      (and (<= (+ start length) (string-length text))
           (or (string=? (substring text start (+ start length)) part) (next (+ start 1)))))))

;; LINE's words, with quotes and backslashes as in a shell. A last & needs no space before it, and
;; comes back as a symbol.
(define (repl-words line)
  (define (with word words)
    (if word (cons (list->string (reverse word)) words) words))
  (define (blank? characters)
    (or (null? characters) (and (char-whitespace? (car characters)) (blank? (cdr characters)))))
  (let next ((rest (string->list line)) (mark #f) (word #f) (words '()))
    (cond ((and (null? rest) mark) (repl-fail "a quotation mark is never closed"))
          ((null? rest) (reverse (with word words)))
          ((eqv? (car rest) mark) (next (cdr rest) #f word words))
          ((and (eqv? (car rest) #\\) (pair? (cdr rest)) (not (eqv? mark #\')))
           (next (cddr rest) mark (cons (cadr rest) (or word '())) words))
          (mark (next (cdr rest) mark (cons (car rest) word) words))
          ((memv (car rest) '(#\" #\')) (next (cdr rest) (car rest) (or word '()) words))
          ((char-whitespace? (car rest)) (next (cdr rest) #f #f (with word words)))
          ((and (eqv? (car rest) #\;) (not word)) (reverse words))
          ((and (eqv? (car rest) #\&) (blank? (cdr rest))) (reverse (cons '& (with word words))))
          (else (next (cdr rest) #f (cons (car rest) (or word '())) words)))))

;; A mistake in a command, which needs no backtrace.
(define (repl-fail . texts)
  (raise (%make-error 'error (apply string-append texts) '())))
