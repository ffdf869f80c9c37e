;; format, printf and eprintf, with the directives of Racket and of SRFI 48. The template and the
;; arguments are checked before anything is written.

(define (format-fail who message . irritants)
  (apply %fail 'error (string-append (symbol->string who) ": " message) irritants))

(define format-help
  "(format [port] template x ...)  A port of #t is the current one; with #f or none, a string.
~a display       ~s write         ~w write-shared  ~y pretty-print  ~c character
~d decimal       ~x hexadecimal   ~o octal         ~b binary        ~W,Df width and decimals
~% line feed     ~& fresh line    ~t tab           ~_ space         ~~ tilde
~? or ~k a template and a list of its arguments                     ~h this text
")

;; Skips blanks, but stops at a second line end.
(define (format-skip-blanks template start)
  (let next ((i start) (ended? #f))
    (let ((c (and (< i (string-length template)) (string-ref template i))))
      (cond ((not (and c (char-whitespace? c))) i)
            ((not (memv c '(#\newline #\return))) (next (+ i 1) ended?))
            ((not ended?) (next (+ i 1) #t))
            ((and (eqv? c #\newline) (eqv? (string-ref template (- i 1)) #\return))
             (next (+ i 1) #t))
            (else i)))))

;; A list of what TEMPLATE says to write: strings, #t for a fresh line, and for each argument a
;; symbol, or a pair of a width and a count of decimals.
(define (format-parse who template)
  (let ((end (string-length template)))
    (define (char-at i) (and (< i end) (char-downcase (string-ref template i))))
    (define (bad-directive start stop)
      (format-fail who
                   (string-append "unknown directive " (substring template start (min stop end))
                                  " in")
                   template))
    (define (after-digits i)
      (if (and (< i end) (char<=? #\0 (char-at i) #\9)) (after-digits (+ i 1)) i))
    (define (fixed i)
      (let* ((comma (after-digits (+ i 1)))
             (stop (if (eqv? (char-at comma) #\,) (after-digits (+ comma 1)) comma)))
        (unless (eqv? (char-at stop) #\f) (bad-directive i (+ stop 1)))
        (cons (cons (or (string->number (substring template (+ i 1) comma)) 0)
                    (and (< comma stop) (string->number (substring template (+ comma 1) stop))))
              (text (+ stop 1) (+ stop 1)))))
    (define (directive i)
      (let ((c (char-at (+ i 1))))
        (define (then item) (cons item (text (+ i 2) (+ i 2))))
        (case c
          ((#\a) (then 'display))
          ((#\s) (then 'write))
          ((#\v) (then 'print))
          ((#\e) (then 'short-print))
          ((#\c) (then 'char))
          ((#\b) (then 'binary))
          ((#\o) (then 'octal))
          ((#\x) (then 'hexadecimal))
          ((#\d) (then 'decimal))
          ((#\w) (then 'write-shared))
          ((#\y) (then 'pretty))
          ((#\? #\k) (cons 'template (then 'arguments)))
          ((#\f #\0 #\1 #\2 #\3 #\4 #\5 #\6 #\7 #\8 #\9) (fixed i))
          ((#\h) (then format-help))
          ((#\&) (then #t))
          ((#\t) (then "\t"))
          ((#\_) (then " "))
          ((#\n #\%) (then "\n"))
          ((#\~) (then "~"))
          ((#\.) (cons (case (char-at (+ i 2))
                         ((#\a) 'short-display)
                         ((#\s) 'short-write)
                         ((#\v) 'short-print)
                         (else (bad-directive i (+ i 3))))
                       (text (+ i 3) (+ i 3))))
          (else (if (and c (char-whitespace? c))
                    (let ((next (format-skip-blanks template (+ i 1)))) (text next next))
                    (bad-directive i (+ i 2)))))))
    (define (text start i)
      (if (and (< i end) (not (char=? (string-ref template i) #\~)))
          (text start (+ i 1))
          (let ((rest (if (< i end) (directive i) '())))
            (if (< start i) (cons (substring template start i) rest) rest))))
    (text 0 0)))

(define (format-takes-argument? item)
  (or (symbol? item) (pair? item)))

(define (format-check who template items arguments)
  (let next ((rest items) (unused arguments))
    (cond ((and (pair? rest) (not (format-takes-argument? (car rest)))) (next (cdr rest) unused))
          ((and (pair? rest) (pair? unused))
           (let ((x (car unused)))
             (case (if (pair? (car rest)) 'fixed (car rest))
               ((fixed)
                (unless (or (number? x) (string? x))
                  (%wrong-type who "a number or string for ~f" x)))
               ((decimal) (unless (number? x) (%wrong-type who "a number for ~d" x)))
               ((template) (unless (string? x) (%wrong-type who "a format string for ~?" x)))
               ((arguments) (unless (list? x) (%wrong-type who "a list for ~?" x)))
               ((char) (unless (char? x) (%wrong-type who "a character for ~c" x)))
               ((binary octal hexadecimal)
                (unless (and (number? x) (exact? x))
                  (%wrong-type who "an exact number for ~b, ~o or ~x" x)))))
           (next (cdr rest) (cdr unused)))
          ((or (pair? rest) (pair? unused))
           (let ((wanted (length (filter format-takes-argument? items))))
             (format-fail who
                          (string-append "expected " (number->string wanted)
                                         (if (= wanted 1) " argument" " arguments")
                                         ", but got " (number->string (length arguments)) ", for")
                          template))))))

;; X with COUNT digits after the point, rounded from its exact value, and a tie to even.
(define (format-decimals x count)
  (cond ((not (real? x))
         (let ((imaginary (format-decimals (imag-part x) count)))
           (string-append (format-decimals (real-part x) count)
                          (if (memv (string-ref imaginary 0) '(#\+ #\-)) "" "+")
                          imaginary
                          "i")))
        ((not (finite? x)) (number->string x))
        (else
         (let* ((digits (number->string (round (* (abs (exact x)) (expt 10 count)))))
                (digits (string-append
                         (make-string (max 0 (- (+ count 1) (string-length digits))) #\0)
                         digits))
                (point (- (string-length digits) count)))
           (string-append (if (or (negative? x) (eqv? x -0.0)) "-" "")
                          (substring digits 0 point)
                          "."
                          (string-copy digits point))))))

(define (format-argument style x port)
  (case style
    ((display char decimal) (display x port))
    ((write-shared) (write-shared x port))
    ((pretty) (pretty-print x port))
    ((write) (write x port))
    ((print short-print)
     (when (or (symbol? x) (pair? x) (null? x) (vector? x) (box? x)) (write-char #\' port))
     (if (eq? style 'print) (write x port) (print-abbreviated x port #t)))
    ((short-display) (print-abbreviated x port #f))
    ((short-write) (print-abbreviated x port #t))
    ((binary) (write-string (number->string x 2) port))
    ((octal) (write-string (number->string x 8) port))
    ((hexadecimal) (write-string (number->string x 16) port))
    (else (let ((text (cond ((string? x) x)
                            ((cdr style) (format-decimals x (cdr style)))
                            (else (number->string x)))))
            (write-string (make-string (max 0 (- (car style) (string-length text))) #\space) port)
            (write-string text port)))))

;; Writes TEMPLATE. GATHERED? says that PORT is a string port with all that this call has written.
(define (format-run who port gathered? template arguments)
  (let ((items (format-parse who template)))
    (format-check who template items arguments)
    (if (and (not gathered?) (or (memq #t items) (memq 'template items)))
        (write-string (format-to-string who template arguments) port)
        (let next ((items items) (arguments arguments))
          (when (pair? items)
            (let ((item (car items)))
              (cond ((string? item) (write-string item port) (next (cdr items) arguments))
                    ((eq? item #t) (format-fresh-line port) (next (cdr items) arguments))
                    ((eq? item 'template)
                     (format-run who port #t (car arguments) (cadr arguments))
                     (next (cddr items) (cddr arguments)))
                    (else (format-argument item (car arguments) port)
                          (next (cdr items) (cdr arguments))))))))))

(define (format-fresh-line port)
  (let* ((text (get-output-string port))
         (size (string-length text)))
    (unless (and (> size 0) (char=? (string-ref text (- size 1)) #\newline))
      (newline port))))

(define (format-checked-template who template)
  (if (string? template) template (%wrong-type who "a format string" template)))

(define (format-to-string who template arguments)
  (let ((port (open-output-string)))
    (format-run who port #t (format-checked-template who template) arguments)
    (get-output-string port)))

(define (format-to-port who port template arguments)
  (check-printing-port who port)
  (format-run who port #f (format-checked-template who template) arguments))

(define (format first . rest)
  "(format [port] template x ...) TEMPLATE with each ~a displaying an X, each ~s writing one, etc."
  (cond ((not (and (pair? rest) (or (boolean? first) (port? first))))
         (format-to-string 'format first rest))
        ((not first) (format-to-string 'format (car rest) (cdr rest)))
        (else (format-to-port 'format
                              (if (port? first) first (current-output-port))
                              (car rest)
                              (cdr rest)))))

(define (printf template . arguments)
  "(printf template x ...) Write what format would return to the current output port."
  (format-to-port 'printf (current-output-port) template arguments))

(define (eprintf template . arguments)
  "(eprintf template x ...) Write what format would return to the current error port."
  (format-to-port 'eprintf (current-error-port) template arguments))
