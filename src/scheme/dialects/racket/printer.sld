;; Racket's printer: display, write and print.
;; - A mode is display, write, print, or quoted: what print does inside a quotation mark.
;; - print shows an expression for the value. That is a quotation, unless the value holds something
;;   that only a constructor can make.

(define-library (tally private racket printer)
  (import (tally system) (tally private racket types) (tally private racket names)
          (prefix (only (scheme base) number->string) r7rs-)
          (only (srfi 13) string-delete string-index string-trim string-trim-right) (tally string))
  (export %print-in-mode %print-style %write-style %text-in-mode %brief-text %print-mode %quotable?
          %quotation-mark %self-quoting? %print-as-r5rs display write print displayln writeln
          println number->string)
  (begin
    ;;; Atoms

    ;; DIGITS has no zero at either end, and the first of them is worth ten to the EXPONENT.
    (define (decimal-text digits exponent)
      (let ((count (string-length digits)))
        (cond ((not (<= -4 exponent (max 13 (+ count 2))))
               (string-append (substring digits 0 1) (if (> count 1) "." "") (string-copy digits 1)
                              (if (< exponent 0) "e" "e+") (r7rs-number->string exponent)))
              ((< exponent 0) (string-append "0." (make-string (- -1 exponent) #\0) digits))
              ((< exponent (- count 1))
               (string-append (substring digits 0 (+ exponent 1)) "."
                              (string-copy digits (+ exponent 1))))
              (else (string-append digits (make-string (- exponent count -1) #\0) ".0")))))

    (define (flonum-text x)
      (cond ((or (not (finite? x)) (zero? x) (< 1e-4 (abs x) 1e13)) (r7rs-number->string x))
            ((< x 0) (string-append "-" (flonum-text (- x))))
            (else
             (let* ((parts (string-split (r7rs-number->string x) #\e))
                    (all (string-delete #\. (car parts)))
                    (significant (string-trim all #\0)))
               (decimal-text (string-trim-right significant #\0)
                             (+ (if (null? (cdr parts)) 0 (string->number (cadr parts)))
                                (- (string-index (car parts) #\.) 1)
                                (- (string-length significant) (string-length all))))))))

    (define number->string
      (case-lambda
        ((x)
         (cond ((and (number? x) (not (real? x)))
                (let ((imaginary (number->string (imag-part x))))
                  (string-append (number->string (real-part x))
                                 (if (memv (string-ref imaginary 0) '(#\+ #\-)) "" "+")
                                 imaginary "i")))
               ((and (real? x) (inexact? x)) (flonum-text x))
               (else (r7rs-number->string x))))
        ((x radix)
         (cond ((eqv? radix 10) (number->string x))
               ((and (number? x) (inexact? x))
                (%fail 'error "number->string: inexact numbers can only be printed in base 10"))
               (else (r7rs-number->string x radix))))))

    (define (graphic? c)
      (let ((code (char->integer c)))
        (or (< 32 code 127) (and (> code 160) (not (char-whitespace? c))))))

    (define (padded code radix width)
      (let ((digits (string-upcase (r7rs-number->string code radix))))
        (string-append (make-string (max 0 (- width (string-length digits))) #\0) digits)))

    (define (char-text c)
      (case (char->integer c)
        ((0) "nul") ((8) "backspace") ((9) "tab") ((10) "newline") ((11) "vtab") ((12) "page")
        ((13) "return") ((32) "space") ((127) "rubout")
        (else (if (graphic? c) (string c) (string-append "u" (padded (char->integer c) 16 4))))))

    (define (escape-of code)
      (case code
        ((7) "\\a") ((8) "\\b") ((9) "\\t") ((10) "\\n") ((11) "\\v") ((12) "\\f") ((13) "\\r")
        ((27) "\\e") ((34) "\\\"") ((92) "\\\\")
        (else #f)))

    (define (write-quoted-string text printer port)
      (write-char #\" port)
      (do ((i 0 (+ i 1))) ((or (= i (string-length text)) (printer-full? printer)))
        (let ((c (string-ref text i)))
          (cond ((escape-of (char->integer c)) => (lambda (escape) (write-string escape port)))
                ((or (graphic? c) (char=? c #\space)) (write-char c port))
                (else (write-string (string-append "\\u" (padded (char->integer c) 16 4)) port)))))
      (write-char #\" port))

    (define (write-quoted-bytes bytes printer port)
      (write-string "#\"" port)
      (do ((i 0 (+ i 1))) ((or (= i (bytevector-length bytes)) (printer-full? printer)))
        (let ((byte (bytevector-u8-ref bytes i))
              (digit-next? (and (< (+ i 1) (bytevector-length bytes))
                                (<= 48 (bytevector-u8-ref bytes (+ i 1)) 55))))
          (write-string (cond ((escape-of byte))
                              ((<= 32 byte 126) (string (integer->char byte)))
                              (else (string-append "\\" (padded byte 8 (if digit-next? 3 1)))))
                        port)))
      (write-char #\" port))

    (define (special-in-symbol? c)
      (or (char-whitespace? c) (memv c '(#\( #\) #\[ #\] #\{ #\} #\" #\, #\' #\` #\; #\| #\\))))

    (define (write-symbol symbol port)
      (let* ((name (symbol->string symbol))
             (chars (string->list name)))
        (cond ((memv #\| chars)
               (for-each (lambda (c)
                           (when (special-in-symbol? c) (write-char #\\ port))
                           (write-char c port))
                         chars))
              ((or (null? chars)
                   (string=? name ".")
                   (and (char=? (car chars) #\#)
                        (not (and (pair? (cdr chars)) (eqv? (cadr chars) #\%))))
                   (pair? (filter special-in-symbol? chars))
                   (and (%symbol-needs-bars? symbol) (string->number name)))
               (write-string (string-append "|" name "|") port))
              (else (write-string name port)))))

    (define (opaque-text x)
      (cond ((procedure? x)
             (let ((name (%racket-name x)))
               (if name (string-append "procedure:" (symbol->string name)) "procedure")))
            ((struct-type? x) (string-append "struct-type:" (symbol->string (%record-type-name x))))
            ((and (port? x) (%standard-port? x))
             (if (input-port? x) "input-port:stdin" "output-port:stdout"))
            ((port? x) (string-append (printed-type-name x) ":string"))
            (else (printed-type-name x))))

    (define (print-atom printer x mode)
      (let ((port (printer-port printer)))
        (cond ((and (rational? x) (exact? x)) (when (%write x port) (print-number printer x port)))
              ((number? x) (write-string (number->string x) port))
              ((eq? mode 'display)
               (cond ((string? x) (write-string x port))
                     ((symbol? x) (write-string (symbol->string x) port))
                     ((char? x) (write-char x port))
                     ((bytevector? x) (write-string (utf8->string x) port))
                     (else (print-atom printer x 'write))))
              ((string? x) (write-quoted-string x printer port))
              ((symbol? x) (write-symbol x port))
              ((char? x) (write-string (string-append "#\\" (char-text x)) port))
              ((bytevector? x) (write-quoted-bytes x printer port))
              ((or (boolean? x) (null? x) (void? x) (eof-object? x)) (%write x port))
              (else (write-string (string-append "#<" (opaque-text x) ">") port)))))

    ;;; What holds other values

    ;; In a program of Racket's that requires r5rs or sicp. See mixed.sld.
    (define (mutable-pair? x)
      (and (pair? x) (not (%literal-pair? x)) (%pairs-are-mutable?)))

    ;; In a program of r5rs or sicp that requires Racket's procedures.
    (define (immutable-pair? x)
      (case (top-level-state (top-level-in-use) 'racket-immutable-pairs #f)
        ((all) #t)
        ((literal) (%literal-pair? x))
        (else #f)))

    (define (kind-of x)
      (let ((shape (and (not (%record-writer x)) (%record-shape x))))
        (and (pair? shape) (car shape))))

    ;; It does not look inside a part for which SKIP? is true.
    (define (%quotable? x skip?)
      (define (part? x)
        (or (skip? x) (%quotable? x skip?)))
      (define (all? parts)
        (or (null? parts) (and (part? (car parts)) (all? (cdr parts)))))
      (cond ((pair? x) (and (not (mutable-pair? x)) (part? (car x)) (part? (cdr x))))
            ((vector? x) (all? (vector->list x)))
            ((box? x) (part? (unbox x)))
            (else (case (kind-of x)
                    ((#f) #t)
                    ((hash prefab) (all? (printed-parts x)))
                    (else #f)))))

    ;; A test that ends a walk round a cycle: whether a labelled part has come before. A printer
    ;; that has a limit has no labels, so then it counts instead.
    (define (repeat-test printer)
      (let ((left (printer-limit printer))
            (seen '()))
        (lambda (x)
          (cond (left (set! left (- left 1)) (< left 0))
                ((not (printer-label printer x)) #f)
                ((memq x seen))
                (else (set! seen (cons x seen)) #f)))))

    (define (%self-quoting? x)
      (not (or (pair? x) (null? x) (symbol? x) (vector? x) (box? x) (keyword? x) (kind-of x))))

    ;; The mark that the pair X is abbreviated with inside a quotation, or #f.
    (define (%quotation-mark x)
      (and (pair? (cdr x))
           (null? (cddr x))
           (case (car x)
             ((quote) "'") ((quasiquote) "`") ((unquote) ",") ((unquote-splicing) ",@")
             ((syntax) "#'") ((quasisyntax) "#`") ((unsyntax) "#,") ((unsyntax-splicing) "#,@")
             (else #f))))

    (define (put printer text)
      (write-string text (printer-port printer)))

    (define (print-part printer x mode)
      (set-printer-style! printer (style-for mode))
      (print-value printer x))

    (define (print-parts printer opener parts closer mode)
      (put printer opener)
      (do ((parts parts (cdr parts))) ((or (null? parts) (printer-full? printer)))
        (put printer " ")
        (print-part printer (car parts) mode))
      (put printer closer))

    ;; X and the links that follow it, as in a list.
    (define (print-chain printer x link? first rest mode)
      (print-part printer (first x) mode)
      (let ((tail (rest x)))
        (cond ((or (null? tail) (printer-full? printer)))
              ((and (link? tail) (not (printer-label printer tail)))
               (put printer " ")
               (print-chain printer tail link? first rest mode))
              (else (put printer " . ") (print-part printer tail mode)))))

    (define (print-construction printer x)
      (define (construct name parts)
        (print-parts printer (string-append "(" (symbol->string name)) parts ")" 'print))
      (cond ((mutable-pair? x) (construct 'mcons (list (car x) (cdr x))))
            ((pair? x)
             (let ((repeat? (repeat-test printer)))
               (let next ((rest (cdr x)) (parts (list (car x))))
                 (cond ((null? rest) (construct 'list (reverse parts)))
                       ((and (pair? rest) (not (or (printer-label printer rest) (repeat? rest))))
                        (next (cdr rest) (cons (car rest) parts)))
                       (else (construct (if (null? (cdr parts)) 'cons 'list*)
                                        (reverse (cons rest parts))))))))
            ((vector? x) (construct 'vector (vector->list x)))
            ((box? x) (construct 'box (list (unbox x))))
            (else (let ((shape (%record-shape x))) (construct (cadr shape) (cddr shape))))))

    (define (print-record printer x shape mode)
      (let ((name (symbol->string (cadr shape)))
            (parts (cddr shape)))
        (case (car shape)
          ((struct) (print-parts printer (string-append "#(struct:" name) parts ")" mode))
          ((prefab) (print-parts printer (string-append "#s(" name) parts ")" mode))
          ((set) (print-parts printer (string-append "#<" name ":") parts ">" mode))
          ((mpair) (put printer "{") (print-chain printer x mpair? mcar mcdr mode)
           (put printer "}"))
          (else (put printer (string-append "#" name "("))
                (do ((rest parts (cddr rest))) ((or (null? rest) (printer-full? printer)))
                  (put printer (if (eq? rest parts) "(" " ("))
                  (print-part printer (car rest) mode)
                  (print-parts printer " ." (list (cadr rest)) ")" mode))
                (put printer ")")))))

    ;; Whether r5rs's display or write is at work in a module of Racket's.
    (define r5rs-printing? (%make-builtin-parameter #f))

    (define (%print-as-r5rs print x port)
      (if (%pairs-are-mutable?) (parameterize ((r5rs-printing? #t)) (print x port)) (print x port)))

    (define (r5rs-promises?)
      (or (dialect-mutable-literals? (current-dialect)) (%pairs-are-mutable?)))

    ;; #f, or the promises whose values are being printed. No label is found for a cycle in one.
    (define open-promises (%make-builtin-parameter #f))

    (define (print-promise printer x mode)
      (let ((state (%promise-state x))
            (open (or (open-promises) '())))
        (put printer "#<promise")
        (cond ((or (memq x open) (printer-limit printer)))
              ((eq? (car state) 'value)
               (put printer "!")
               (parameterize ((open-promises (cons x open)))
                 (print-in-style (style-for (if (eq? mode 'display) mode 'write)) (cdr state)
                                 (printer-port printer) #t)))
              ((%promise-name (cdr state))
               => (lambda (name) (put printer (string-append ":" (symbol->string name))))))
        (put printer ">")))

    ;; A report has a limit, and runs none of the program's code.
    (define (print-datum printer x mode)
      (define (link? x)
        (and (pair? x) (not (and (eq? mode 'quoted) (%quotation-mark x)))))
      (cond ((link? x)
             (let* ((r5rs? (dialect-mutable-literals? (current-dialect)))
                    (foreign? (and r5rs? (immutable-pair? x)))
                    (braces? (if r5rs?
                                 (and foreign? (eq? (dialect-name (current-dialect)) 'sicp))
                                 (and (mutable-pair? x) (not (r5rs-printing?))))))
               (define (same-kind? x)
                 (and (link? x) (eq? (immutable-pair? x) foreign?)))
               (put printer (if braces? "{" "("))
               (print-chain printer x (if r5rs? same-kind? link?) car cdr mode)
               (put printer (if braces? "}" ")"))))
            ((pair? x) (put printer (%quotation-mark x)) (print-part printer (cadr x) mode))
            ((vector? x)
             (put printer "#(")
             (unless (= (vector-length x) 0)
               (print-chain printer (vector->list x) pair? car cdr mode))
             (put printer ")"))
            ((box? x) (put printer "#&") (print-part printer (unbox x) mode))
            ((and (promise? x) (not (r5rs-promises?))) (print-promise printer x mode))
            ((not (%traits-of x)) (print-atom printer x mode))
            ((%record-writer x)
             (if (printer-limit printer)
                 (print-atom printer x mode)
                 ((%record-writer x) x (printer-port printer)
                                     (case mode ((display) #f) ((write) #t) ((print) 0) (else 1)))))
            (else (let ((shape (%record-shape x)))
                    (cond ((not shape) (print-atom printer x mode))
                          ((string? shape) (put printer shape))
                          (else (print-record printer x shape mode)))))))

    (define (%print-style printer x)
      (cond ((%self-quoting? x) (print-datum printer x 'print))
            ((%quotable? x (repeat-test printer))
             (put printer "'")
             (print-datum printer x 'quoted))
            (else (print-construction printer x)))
      #t)

    (define (%write-style printer x) (print-datum printer x 'write) #t)
    (define (display-style printer x) (print-datum printer x 'display) #t)
    (define (quoted-style printer x) (print-datum printer x 'quoted) #t)

    (define (style-for mode)
      (case mode
        ((display) display-style) ((write) %write-style) ((print) %print-style)
        (else quoted-style)))

    ;;; Entry points

    ;; In #lang scheme, print is write.
    (define (%print-mode)
      (if (eq? (dialect-style (current-dialect)) %write-style) 'write 'print))

    (define (%print-in-mode x port mode)
      (if (and (eq? mode 'display) (string? x))
          (write-string x port)
          (print-in-style (style-for (if (eq? mode 'print) (%print-mode) mode)) x port #t))
      (void))

    (define (%text-in-mode x mode)
      (let ((port (open-output-string)))
        (%print-in-mode x port mode)
        (get-output-string port)))

    ;; X as an error message shows it.
    (define (%brief-text x)
      (let ((text (%text-in-mode x 'print))
            (width 256))
        (if (> (string-length text) width)
            (string-append (substring text 0 (- width 3)) "...")
            text)))

    (define-syntax define-printer
      (syntax-rules ()
        ((_ name mode line?)
         (define name
           (case-lambda
             ((x) (name x (current-output-port)))
             ((x port)
              (unless (output-port? port) (%wrong-type 'name "an output port" port))
              (%print-in-mode x port 'mode)
              (when line? (newline port))))))))

    (define-printer display display #f)
    (define-printer write write #f)
    (define-printer print print #f)
    (define-printer displayln display #t)
    (define-printer writeln write #t)
    (define-printer println print #t)))
