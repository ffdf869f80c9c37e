;; How MIT Scheme prints values, and what it reads after a #.

(define-library (tally private mit notation)
  (import (tally system) (tally private mit syntax) (only (srfi 13) string-index)
          (only (srfi 1) any) (only (sicp) stream-pair?))
  (export mit-style mit-read-hash number-text built-in?)
  (begin
    ;;; Numbers

    ;; The most digits that are written without an exponent: before the point, and after it.
    (define most-whole-digits 18)
    (define most-fraction-digits 17)

    ;; X, a positive flonum, is 0.DIGITS times ten to the power POINT. Calls USE on those.
    (define (call-with-digits x use)
      (let* ((text (number->string x))
             (e (string-index text #\e))
             (end (or e (string-length text)))
             (dot (or (string-index text #\.) end))
             (all (string-append (substring text 0 dot) (substring text (min (+ dot 1) end) end)))
             (first (string-index all (lambda (c) (not (char=? c #\0))))))
        (let trim ((last (string-length all)))
          (if (char=? (string-ref all (- last 1)) #\0)
              (trim (- last 1))
              (use (substring all first last)
                   (+ (- dot first) (if e (string->number (string-copy text (+ e 1))) 0)))))))

    (define (place-point digits point)
      (let ((count (string-length digits)))
        (cond ((< 0 point count)
               (string-append (substring digits 0 point) "." (string-copy digits point)))
              ((<= count point most-whole-digits)
               (string-append digits (make-string (- point count) #\0) "."))
              ((and (<= point 0) (<= (- count point) most-fraction-digits))
               (string-append "." (make-string (- point) #\0) digits))
              (else (string-append (substring digits 0 1) (if (> count 1) "." "")
                                   (string-copy digits 1) "e" (number->string (- point 1)))))))

    (define (imaginary-text y)
      (let ((text (case y ((1) "+") ((-1) "-") (else (number-text y)))))
        (string-append (if (memv (string-ref text 0) '(#\+ #\-)) "" "+") text "i")))

    (define (number-text x)
      (cond ((exact? x) (number->string x))
            ((not (real? x))
             (string-append (if (eq? (real-part x) 0) "" (number-text (real-part x)))
                            (imaginary-text (imag-part x))))
            ((nan? x) (if (eqv? x (abs x)) "+nan.0" "-nan.0"))
            ((not (finite? x)) (number->string x))
            ((zero? x) (if (eqv? x 0.0) "0." "-0."))
            ((< x 0) (string-append "-" (number-text (- x))))
            (else (call-with-digits x place-point))))

    ;;; Other values

    ;; A program numbers the objects that it prints by identity, from 12. The state is a pair of the
    ;; next number and a weak table.
    (define (object-number x)
      (let ((state (top-level-state (top-level-in-use)
                                    'object-numbers
                                    (lambda () (cons 12 (make-weak-hash-table))))))
        (or (hash-table-ref/default (cdr state) x #f)
            (let ((number (car state)))
              (set-car! state (+ number 1))
              (hash-table-set! (cdr state) x number)
              number))))

    (define (print-numbered printer kind x . notes)
      (let ((port (printer-port printer)))
        (for-each (lambda (text) (print-text printer text #f))
                  (list "#[" kind " " (number->string (object-number x))))
        (for-each (lambda (note) (write-char #\space port) (print-text printer note #f)) notes)
        (write-char #\] port)))

    (define (print-procedure printer x)
      (let ((name (%procedure-name x)))
        (cond ((not name) (print-numbered printer "compound-procedure" x))
              ((eq? name 'continuation) (print-numbered printer "continuation" x))
              ((built-in? x)
               (print-numbered printer "compiled-procedure" x
                               (string-append "(\"" (symbol->string name) "\")")))
              (else (print-numbered printer "compound-procedure" x (symbol->string name))))))

    (define (built-in? procedure)
      (any (lambda (library)
             (let ((cell (hash-table-ref/default (cdr library) (%procedure-name procedure) #f)))
               (and (%cell? cell) (eq? (%cell-value cell) procedure))))
           (builtins-libraries %builtin-libraries)))

    (define (forced? promise)
      (eq? (car (%promise-state promise)) 'value))

    ;; The elements that have been computed, each once if they form a ring. An element that is a
    ;; stream is cut short past DEPTH, as it may be the stream itself.
    (define (print-stream printer stream depth)
      (let ((port (printer-port printer))
            (seen (make-hash-table eq?)))
        (write-char #\{ port)
        (let next ((stream stream))
          (hash-table-set! seen stream #t)
          (cond ((not (stream-pair? (car stream))) (print-part printer (car stream)))
                ((> depth 0) (print-stream printer (car stream) (- depth 1)))
                (else (write-string "{...}" port)))
          (let ((rest (if (forced? (cdr stream)) (force (cdr stream)) stream)))
            (cond ((or (null? rest) (printer-full? printer)))
                  ((hash-table-exists? seen rest) (write-string " ..." port))
                  ((stream-pair? rest) (write-char #\space port) (next rest))
                  (else (write-string " . " port) (print-part printer rest)))))
        (write-char #\} port)))

    ;; For what is inside a promise, where the printer has not looked for cycles.
    (define (print-part printer x)
      (if (printer-limit printer)
          (print-value printer x)
          (print-in-style mit-style x (printer-port printer) (printer-readably? printer))))

    (define (needs-bars? symbol name)
      (define (special? c)
        (or (char<=? c #\space) (char-whitespace? c) (string-index "()[]\"';|`,\\" c)))
      (or (not (string=? name (string-foldcase name)))
          (and (%symbol-needs-bars? symbol)
               (not (eq? symbol optional-marker))
               (not (eq? symbol rest-marker))
               (or (member name '("" "."))
                   (string-index "#0123456789" (string-ref name 0))
                   (string->number name)
                   (string-index name special?)))))

    (define (print-symbol printer x)
      (let ((name (symbol->string x)))
        (print-text printer
                    name
                    (and (needs-bars? x name) #\|))))

    (define (mit-style printer x)
      (define (put text) (write-string text (printer-port printer)) #t)
      (cond ((number? x) (and (inexact? x) (put (number-text x))))
            ((symbol? x) (print-symbol printer x) #t)
            ((pair? x) (and (stream-pair? x) (begin (print-stream printer x 8) #t)))
            ((or (string? x) (null? x) (boolean? x) (char? x) (vector? x) (bytevector? x)) #f)
            ((void? x) (put "#!unspecific"))
            ((eof-object? x) (put "#!eof"))
            ((default-object? x) (put "#!default"))
            ((procedure? x) (print-procedure printer x) #t)
            ((%values? x) (print-numbered printer "multi-values" x) #t)
            ((box? x) (print-numbered printer "cell" x) #t)
            ((error-object? x) (print-numbered printer "condition" x "\"simple-error\"") #t)
            ((promise? x)
             (print-numbered printer "promise" x (if (forced? x) "(evaluated)" "(unevaluated)"))
             #t)
            (else (print-numbered printer (printed-type-name x) x) #t)))

    (define hash-words
      (list (cons "#!optional" optional-marker) (cons "#!rest" rest-marker)
            (cons "#!default" default-object) (cons "#!unspecific" (void))
            (cons "#!eof" (eof-object)) (cons "#\\nul" (integer->char 0))
            (cons "#\\altmode" (integer->char 27)) (cons "#\\rubout" (integer->char 127))
            (cons "#\\linefeed" #\newline) (cons "#\\page" (integer->char 12))))

    (define (mit-read-hash reader word)
      (let ((entry (assoc (string-foldcase word) hash-words)))
        (if entry (cdr entry) (reader-fail-unknown reader))))))
