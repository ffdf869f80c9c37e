;; The errors of Tally's built-ins, in MIT Scheme's words. Those name the inner procedure that first
;; objects, so they are mostly a table.

(define-library (tally private mit reports)
  (import (tally system) (tally private mit notation)
          (prefix (only (tally private mit conditions) condition/report-string) plain-)
          (only (srfi 13) string-prefix? string-suffix? string-contains)
          (only (tally string) string-split) (only (srfi 1) remove))
  (export condition/report-string write-condition-report)
  (begin
    ;; A *complainer* is a list of a procedure's name, the argument's place, and perhaps what it is
    ;; not. A bare name stands for its first argument. #f stands for the procedure that was called,
    ;; which is also the default.

    ;; Each row has a complainer, and the procedures that end up there.
    (define complainers
      '((integer-remainder even? odd?)
        (integer-zero? zero? square cube exp sin cos tan atan make-polar)
        (integer-positive? positive?) (integer-negative? negative? abs sqrt log magnitude angle)
        (integer-bitwise-not bitwise-not) (integer-bit-count bit-count)
        (integer-first-set-bit first-set-bit) (allocate-bytevector make-bytevector)
        ((map any) zip unzip1 list->char-set) ((length any) list->string)
        ((for-each any) string-concatenate)
        ((reduce-right any) concatenate concatenate!) ((append-reverse! any) reverse!)
        ((filter! any) remove!) ((write-char any) newline) (cell-contents unbox)
        (set-cell-contents! set-box!) (car car+cdr)
        ((#f any "a condition type") condition-predicate make-condition-type)
        ((#f any "a condition") access-condition)
        ((#f first "a stream") stream->list stream-length stream-append)
        ((#f second "a stream") stream-filter stream-for-each)
        (integer-negate -) (integer-less? asin acos) (integer->flonum exact->inexact inexact)
        (list->vector sort) (vector-cons make-vector make-initialized-vector)
        ((string->nfc any) string=? string<? string>? string<=? string>=? string-hash)
        ((append-reverse any) reverse) ((last-pair any) last) ((drop any) list-ref list-tail)
        ((take any) list-head) ((fold any) fold-left) ((find-tail any) find) ((filter any) remove)
        ((inexact->exact any) exact) ((exact? any) inexact?)
        ((#f any "a real number") floor ceiling round truncate random)
        ((#f any "a number") + *)
        ((#f first) car cdr set-car! set-cdr! vector-ref vector-set! vector-length list->vector
                    integer->char integer-length bytevector-u8-ref bytevector-u8-set!)
        ((#f any) string-append string-ref string-set! string-length make-string string
                  string-fill! vector-append get-environment-variable ->pathname)))

    ;; For any other procedure, what it wanted decides.
    (define checkers
      '(("a string" string-length any) ("a character" . char->integer) ("a vector" . vector-length)
        ("a bytevector" . bytevector-length) ("a path" merge-pathnames any)))

    ;; Each row has operations, and the complainers of their first operand and of their second.
    ;; Each is for when the other operand is an integer, a flonum and a ratio, or one for all.
    (define operations
      '(((+) (integer-add integer->flonum integer-multiply)
             ((integer-add second) integer->flonum integer-multiply))
        ((-) (integer-subtract integer->flonum integer-multiply)
             ((integer-subtract second) integer->flonum integer-multiply))
        ((*) (integer-zero?) ((integer-multiply second) integer-zero? integer-remainder))
        ((/) (integer-remainder integer-zero? integer-remainder)
             (integer-zero? integer->flonum integer-zero?))
        ((< >= max min) (integer-less? integer-multiply integer-multiply)
                        ((integer-less? second) integer-multiply integer-multiply))
        ((> <=) ((integer-less? second) integer-multiply integer-multiply)
                (integer-less? integer-multiply integer-multiply))
        ((=) (integer-equal? (= any) (= any)) ((integer-equal? second) (= any) (= any)))
        ((quotient) (integer-quotient) ((integer-quotient second)))
        ((remainder modulo) (integer-remainder) ((integer-remainder second)))
        ((floor/ floor-quotient floor-remainder truncate/ truncate-quotient truncate-remainder)
         (integer-remainder) (integer-zero?))
        ((rationalize) (integer-add) ((integer-add second)))
        ((arithmetic-shift) (integer-shift-left) (integer-negative?))
        ((lcm) (integer-zero?) (integer-zero?))
        ((gcd) (integer-zero?) (integer-remainder))
        ((expt) (integer-zero?) ((numerator any)))
        ((atan) (integer-zero?) (integer->flonum))))

    ;; The way that WHO takes into a list, if it is cadr or one of its kin.
    (define (path-of who)
      (let ((letters (string->list (symbol->string (case who
                                                     ((first) 'car)
                                                     ((second) 'cadr)
                                                     ((third) 'caddr)
                                                     (else who))))))
        (and (not (memq who '(car cdr)))
             (equal? (remove (lambda (c) (memv c '(#\a #\d))) letters) '(#\c #\r))
             (map (lambda (c) (if (eqv? c #\a) 'car 'cdr)) (cdr (reverse (cdr letters)))))))

    (define (written x)
      (let ((port (open-output-string)))
        (print-in-style mit-style x port #t)
        (get-output-string port)))

    (define (complaint culprit who complainer)
      (let ((parts (if (pair? complainer) complainer (list complainer 'first))))
        (format "The object ~a, passed as ~a argument to ~a, is not ~a."
                (written culprit)
                (if (eq? (cadr parts) 'any) "an" (format "the ~a" (cadr parts)))
                (or (car parts) who)
                (if (pair? (cddr parts)) (caddr parts) "the correct type"))))

    (define (bad-range culprit place who)
      (complaint culprit who (list #f place "in the correct range")))

    (define (path-report x steps)
      (cond ((null? steps) #f)
            ((pair? x) (path-report (if (eq? (car steps) 'car) (car x) (cdr x)) (cdr steps)))
            (else (complaint x (format "safe-~a" (car steps)) '(#f any)))))

    ;; How many pairs X has, and what ends them. If they form a ring, nothing does but X itself.
    (define (list-end x)
      (let next ((tail x) (slow x) (count 0))
        (cond ((not (pair? tail)) (cons count tail))
              ((and (> count 0) (eq? tail slow)) (cons count x))
              (else (next (cdr tail) (if (odd? count) (cdr slow) slow) (+ count 1))))))

    ;; OPERANDS is a vector of two.
    (define (operation-complainer row culprit operands)
      (let* ((first? (eq? culprit (vector-ref operands 0)))
             (other (vector-ref operands (if first? 1 0)))
             (choices (if first? (cadr row) (caddr row))))
        (cond ((real? culprit) '(#f any "an integer"))
              ((number? culprit) '(#f any))
              ((or (null? (cdr choices)) (not (real? other)) (exact-integer? other)) (car choices))
              ((inexact? other) (cadr choices))
              (else (caddr choices)))))

    (define (complainer-of who message culprit operands)
      (cond ((and (vector? operands) (%find (lambda (row) (memq who (car row))) operations))
             => (lambda (row) (operation-complainer row culprit operands)))
            ((%find (lambda (row) (memq who (cdr row))) complainers) => car)
            ((%find (lambda (row) (string-contains message (string-append "expected " (car row))))
                    checkers)
             => cdr)
            ((and (vector? operands) (string-prefix? "bitwise-" message))
             (list (format "integer-~a" who)
                   (if (eq? culprit (vector-ref operands 0)) 'first 'second)))
            (else '(#f any))))

    ;; Each of these gives a text, or #f if it has no words for Tally's MESSAGE.

    (define (index-report who index)
      (let ((place (if (memq who '(vector-ref vector-set!)) 'second 'any)))
        (if (and (exact-integer? index) (or (>= index 0) (eq? place 'second)))
            (bad-range index place who)
            (complaint index who (list #f place)))))

    (define (short-list-report who message items)
      (let ((end (list-end items)))
        (complaint (cdr end)
                   who
                   (if (or (memq who '(take list-head))
                           (string-contains message (format "list-ref: index ~a " (car end))))
                       'car
                       'cdr))))

    (define (culprit-report who message culprit operands)
      (define (says? text) (string-contains message text))
      (cond ((says? "unbound variable") (format "Unbound variable: ~a" culprit))
            ((says? "used before its definition") (format "Unassigned variable: ~a" culprit))
            ((says? "expected a procedure")
             (format "The object ~a is not applicable." (written culprit)))
            ((says? "assertion failed") (format "Assertion failed: ~a" (written culprit)))
            ((says? "no value for the key") (bad-range culprit 'any who))
            ((or (says? "expected an index") (says? "no index is in range"))
             (index-report who culprit))
            ((path-of who) => (lambda (path) (path-report culprit path)))
            ((or (says? " is too large for") (says? "a list of length") (says? "a longer list"))
             (short-list-report who message culprit))
            ((not (says? ": expected ")) #f)
            ((eq? who 'apply) (format "apply: Improper argument list ~a" (written culprit)))
            (else (complaint (cond ((and (says? "in the association list") (vector? operands))
                                    (vector-ref operands 1))
                                   ((and (says? "expected a list")
                                         (not (memq who '(length list->vector list->string sort))))
                                    (cdr (list-end culprit)))
                                   (else culprit))
                             who
                             (complainer-of who message culprit operands)))))

    (define (division-report who message)
      (and (string-suffix? ": division by zero" message)
           (case who
             ((modulo remainder floor/ floor-remainder) (bad-range 0 'second 'integer-remainder))
             ((quotient truncate-quotient) (bad-range 0 'second 'integer-quotient))
             (else (format "Division by zero signalled by ~a." who)))))

    (define (count-report procedure message)
      (define (arguments count) (format "~a argument~a" count (if (= count 1) "" "s")))
      (let* ((expected (string-copy message (string-contains message ": expected ")))
             (counts (filter values (map string->number (string-split expected #\space)))))
        (and (> (length counts) 1)
             (format "The procedure ~a has been called with ~a; it requires ~a."
                     (written procedure)
                     (arguments (car (reverse counts)))
                     (cond ((= (length counts) 3)
                            (format "between ~a and ~a arguments" (car counts) (cadr counts)))
                           ((string-contains expected "at least")
                            (format "at least ~a" (arguments (car counts))))
                           (else (format "exactly ~a" (arguments (car counts)))))))))

    ;; src/vm/error.h says what an attachment is.
    (define (built-in-report message irritants attachment)
      (let ((who (string->symbol (car (string-split (string-append message ":") #\:)))))
        (cond ((procedure? attachment) (count-report attachment message))
              ((and attachment (not (vector? attachment))) #f)
              ((null? irritants) (division-report who message))
              (else (and (null? (cdr irritants))
                         (culprit-report who message (car irritants) attachment))))))

    (define (condition/report-string condition)
      "(condition/report-string condition) Its text, in MIT Scheme's words for a built-in's error."
      (let ((plain (plain-condition/report-string condition))
            (message (error-object-message condition)))
        (or (and (string? message)
                 (built-in-report message
                                  (error-object-irritants condition)
                                  (%error-attachment condition)))
            plain)))

    (define (write-condition-report condition port)
      "(write-condition-report condition port) Write the text of condition/report-string."
      (write-string (condition/report-string condition) port))))
