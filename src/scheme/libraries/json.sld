;; JSON (RFC 8259), with the mapping of SRFI 180: an object is an association list with symbols for
;; keys, an array is a vector, and null is the symbol null.
;; - The reader takes only what the RFC allows, and nothing past the end of the value.
;; - The writer makes the whole text before any is written, so a refused value leaves no output.

(define-library (tally json)
  (import (scheme base) (scheme case-lambda) (scheme inexact))
  (export json-read json-write string->json json->string)
  (begin
    ;;; Reading

    (define-record-type <input>
      (make-input who port)
      #f
      (who input-who)
      (port input-port))

    (define (peek input)
      (let ((c (%peek-char-or-fault (input-port input))))
        (if (string? c) (fail input c) c)))

    (define (advance! input)
      (read-char (input-port input)))

    (define (skip? input char)
      (and (eqv? (peek input) char) (advance! input)))

    (define (fail input complaint)
      (let ((place (%port-place (input-port input))))
        (%fail 'read (format "~a: ~a at line ~a, column ~a"
                             (input-who input) complaint (car place) (cdr place)))))

    (define (expected input what)
      (let ((c (peek input)))
        (fail input (format "expected ~a, but got ~a"
                            what
                            (if (char? c) (format "~s" (string c)) "the end of the text")))))

    ;; The next character that is not white space, which is left unread.
    (define (peek-token input)
      (let ((c (peek input)))
        (case c
          ((#\space #\tab #\return #\newline) (advance! input) (peek-token input))
          (else c))))

    (define (skip-token? input char)
      (and (eqv? (peek-token input) char) (advance! input)))

    (define (read-value input)
      (let ((c (peek-token input)))
        (case c
          ((#\") (read-text input))
          ((#\{) (reverse (read-items input read-member #\} "a comma or }")))
          ((#\[) (reverse-list->vector (read-items input read-value #\] "a comma or ]")))
          ((#\t) (read-word input "true" #t))
          ((#\f) (read-word input "false" #f))
          ((#\n) (read-word input "null" 'null))
          (else (if (or (eqv? c #\-) (digit? c)) (read-number input) (expected input "a value"))))))

    ;; The items after an opening bracket, last first.
    (define (read-items input read-item closer what)
      (advance! input)
      (if (skip-token? input closer)
          '()
          (let next ((items (list (read-item input))))
            (cond ((skip-token? input #\,) (next (cons (read-item input) items)))
                  ((skip? input closer) items)
                  (else (expected input what))))))

    (define (read-member input)
      (unless (eqv? (peek-token input) #\") (expected input "a key in double quotes"))
      (let ((key (string->symbol (read-text input))))
        (unless (skip-token? input #\:) (expected input "a colon"))
        (cons key (read-value input))))

    (define (read-word input word value)
      (do ((i 0 (+ i 1))) ((= i (string-length word)) value)
        (unless (skip? input (string-ref word i)) (expected input word))))

    (define (digit? c)
      (and (char? c) (<= 48 (char->integer c) 57)))

    ;; Each step adds to the characters so far, which are last first.
    (define (read-number input)
      (define (optional chars choices)
        (if (memv (peek input) choices) (cons (advance! input) chars) chars))
      (define (digits chars)
        (unless (digit? (peek input)) (expected input "a digit"))
        (do ((chars chars (cons (advance! input) chars))) ((not (digit? (peek input))) chars)))
      (let* ((chars (optional '() '(#\-)))
             (chars (cond ((not (skip? input #\0)) (digits chars))
                          ((digit? (peek input)) (expected input "no digit after a leading 0"))
                          (else (cons #\0 chars))))
             (chars (if (skip? input #\.) (digits (cons #\. chars)) chars))
             (chars (if (or (skip? input #\e) (skip? input #\E))
                        (digits (optional (cons #\e chars) '(#\+ #\-)))
                        chars))
             (number (string->number (list->string (reverse chars)))))
        (if (finite? number) number (fail input "a number too large for a flonum ends"))))

    (define (read-text input)
      (advance! input)
      (let next ((chars '()))
        (let ((c (peek input)))
          (cond ((eqv? c #\") (advance! input) (list->string (reverse chars)))
                ((eqv? c #\\) (advance! input) (next (cons (read-escape input) chars)))
                ((and (char? c) (>= (char->integer c) 32)) (advance! input) (next (cons c chars)))
                (else (expected input "a closing quote"))))))

    (define (read-escape input)
      (if (skip? input #\u)
          (read-code-point input)
          (let ((meaning (case (peek input)
                           ((#\" #\\ #\/) (peek input))
                           ((#\b) #\backspace)
                           ((#\f) #\xc)
                           ((#\n) #\newline)
                           ((#\r) #\return)
                           ((#\t) #\tab)
                           (else (expected input "an escape")))))
            (advance! input)
            meaning)))

    (define (read-code-unit input)
      (let next ((left 4) (code 0))
        (if (= left 0)
            code
            (let* ((c (peek input))
                   (digit (and (char? c) (string->number (string c) 16))))
              (unless digit (expected input "a hexadecimal digit"))
              (advance! input)
              (next (- left 1) (+ (* code 16) digit))))))

    (define (read-code-point input)
      (let ((high (read-code-unit input)))
        (if (<= #xd800 high #xdfff)
            (let ((low (and (< high #xdc00)
                            (skip? input #\\)
                            (skip? input #\u)
                            (read-code-unit input))))
              (unless (and low (<= #xdc00 low #xdfff)) (fail input "an unpaired surrogate ends"))
              (integer->char (+ #x10000 (* (- high #xd800) #x400) (- low #xdc00))))
            (integer->char high))))

    (define json-read
      (case-lambda
        (()
         "(json-read [port]) The next JSON value, or the end-of-file object if there is none."
         (json-read (current-input-port)))
        ((port)
         (unless (and (input-port? port) (textual-port? port) (input-port-open? port))
           (%wrong-type 'json-read "an open textual input port" port))
         (let ((input (make-input 'json-read port)))
           (if (char? (peek-token input)) (read-value input) (read-char port))))))

    (define (string->json text)
      "(string->json string) The one JSON value that STRING holds."
      (%checked-string-length 'string->json text)
      (let* ((input (make-input 'string->json (open-input-string text)))
             (value (read-value input)))
        (when (char? (peek-token input)) (expected input "the end of the text"))
        value))

    ;;; Writing

    (define (write-text text port)
      (write-char #\" port)
      (do ((i 0 (+ i 1))) ((= i (string-length text)))
        (let ((c (string-ref text i)))
          (case c
            ((#\" #\\) (write-char #\\ port) (write-char c port))
            ((#\newline) (write-string "\\n" port))
            ((#\return) (write-string "\\r" port))
            ((#\tab) (write-string "\\t" port))
            (else (let ((code (char->integer c)))
                    (cond ((>= code 32) (write-char c port))
                          (else (write-string (if (< code 16) "\\u000" "\\u00") port)
                                (write-string (number->string code 16) port))))))))
      (write-char #\" port))

    ;; Brent's test for cycles: MARK is the value above X at the last depth that was a power of 2.
    (define (write-value who x port mark depth)
      (define (write-part part)
        (write-value who part port (if (= (bitwise-and depth (- depth 1)) 0) x mark) (+ depth 1)))
      (define (write-member member)
        (let ((key (and (pair? member) (car member))))
          (write-text (cond ((symbol? key) (symbol->string key))
                            ((string? key) key)
                            (else (%wrong-type who "a pair of a symbol and a value" member)))
                      port)
          (write-char #\: port)
          (write-part (cdr member))))
      (cond ((string? x) (write-text x port))
            ((exact-integer? x) (write-string (number->string x) port))
            ((and (real? x) (finite? (inexact x))) (write-string (number->string (inexact x)) port))
            ((boolean? x) (write-string (if x "true" "false") port))
            ((eq? x 'null) (write-string "null" port))
            ((eq? x mark) (%wrong-type who "a value without cycles" x))
            ((vector? x)
             (write-char #\[ port)
             (do ((i 0 (+ i 1))) ((= i (vector-length x)))
               (when (> i 0) (write-char #\, port))
               (write-part (vector-ref x i)))
             (write-char #\] port))
            ((list? x)
             (write-char #\{ port)
             (do ((rest x (cdr rest))) ((null? rest))
               (unless (eq? rest x) (write-char #\, port))
               (write-member (car rest)))
             (write-char #\} port))
            (else (%wrong-type who "a value that JSON can express" x))))

    (define (json-text who value)
      (let ((port (open-output-string)))
        (write-value who value port #f 1)
        (get-output-string port)))

    (define (json->string value)
      "(json->string value) VALUE as JSON text, on one line."
      (json-text 'json->string value))

    (define json-write
      (case-lambda
        ((value)
         "(json-write value [port]) Write VALUE as JSON text, on one line."
         (json-write value (current-output-port)))
        ((value port)
         (check-printing-port 'json-write port)
         (write-string (json-text 'json-write value) port))))))
