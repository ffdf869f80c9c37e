;; The printer (R7RS 6.13.3). C prints short atoms; the rest is here, so that it can be preempted,
;; wait for a slow reader, and go to any depth.
;; - A dialect's *style* is a procedure of a printer and a value. It prints the value and returns
;;   true, or returns #f to have it printed plainly. It prints a value's parts with print-value.

;; The values that are printed inside X, which is neither a pair nor a vector. A record type's traits
;; are a pair whose car is the procedure that lists them.
(define (printed-parts x)
  (cond ((box? x) (list (unbox x)))
        ((%record-type-traits (%record-type-of x)) => (lambda (traits) ((car traits) x)))
        ((%printed-field-count x)
         => (lambda (count)
              (do ((i (- count 1) (- i 1))
                   (fields '() (cons (%record-ref x (%record-type-of x) i 'write) fields)))
                  ((< i 0) fields))))
        ((error-object? x) (cons (error-object-message x) (error-object-irritants x)))
        ((%values? x) (%values->list x))
        (else '())))

;; Whether X is surely free of cycles. This needs no table: as in Brent's algorithm, each object is
;; compared with the one above it at the last depth that was a power of two. It gives up on a value
;; whose printed form is vast, since that is most likely a small graph with much sharing.
(define (plainly-acyclic? x)
  ;; Returns what is left of FUEL, which is negative once it has met a cycle or given up.
  (define (walk x mark depth mark-depth fuel)
    (cond ((or (< fuel 0) (eq? x mark)) -1)
          ((= depth mark-depth) (walk-inside x x (+ depth 1) (* 2 mark-depth) (- fuel 1)))
          (else (walk-inside x mark (+ depth 1) mark-depth (- fuel 1)))))
  (define (walk-inside x mark depth mark-depth fuel)
    (cond ((pair? x) (walk (cdr x) mark depth mark-depth (walk (car x) mark depth mark-depth fuel)))
          ((vector? x)
           (do ((i 0 (+ i 1))
                (fuel fuel (walk (vector-ref x i) mark depth mark-depth fuel)))
               ((or (< fuel 0) (= i (vector-length x))) fuel)))
          ((or (symbol? x) (null? x) (number? x) (string? x)) fuel)
          (else
           (do ((parts (printed-parts x) (cdr parts))
                (fuel fuel (walk (car parts) mark depth mark-depth fuel)))
               ((or (< fuel 0) (not (pair? parts))) fuel)))))
  (>= (walk x (list 'nothing) 1 1 30000000) 0))

;; A table in which each object of X that needs a label is `wanted`: all that are met twice if
;; SHARED?, and otherwise those that are met inside themselves. Numbers them in NUMBERS, a table.
(define (find-print-labels x shared? . numbers)
  (let ((table (make-hash-table eq?)))
    (define (visit-inside x)
      (cond ((pair? x) (visit (car x)) (visit (cdr x)))
            ((vector? x)
             (do ((i 0 (+ i 1))) ((= i (vector-length x)))
               (visit (vector-ref x i))))
            (else (visit (printed-parts x)))))
    (define (visit x)
      (when (or (pair? x)
                (if (vector? x) (> (vector-length x) 0) (pair? (printed-parts x))))
        (case (hash-table-ref/default table x #f)
          ((#f)
           (hash-table-set! table x 'open)
           (cond (shared? (visit-inside x))
                 (else (visit-inside x)
                       (when (eq? (hash-table-ref/default table x #f) 'open)
                         (hash-table-set! table x 'closed)))))
          ((open)
           (when (pair? numbers) (hash-table-set! (car numbers) x (hash-table-size (car numbers))))
           (hash-table-set! table x 'wanted)))))
    (visit x)
    table))

(define-record-type printer
  (make-printer port readably? labels next-label limit style)
  printer?
  (port printer-port)
  (readably? printer-readably?)
  (labels printer-labels)                         ; #f, or a table from find-print-labels
  (next-label printer-next-label set-printer-next-label!) ; or a table of each object's
  (limit printer-limit)                           ; #f, or how many bytes of a string port to fill
  (style printer-style set-printer-style!))       ; or #f

(define (printer-full? printer)
  (let ((limit (printer-limit printer)))
    (and limit (> (%port-held-bytes (printer-port printer)) limit))))

;; #f, `wanted`, or the number that X has been given.
(define (printer-label printer x)
  (let* ((labels (printer-labels printer))
         (label (and labels (hash-table-ref/default labels x #f))))
    (and (not (eq? label 'open)) (not (eq? label 'closed)) label)))

;; Returns #f if X was one, and has been printed.
(define (print-short-atom printer x port)
  (if (printer-readably? printer) (%write x port) (%display x port)))

(define (print-value printer x)
  (let ((port (printer-port printer)))
    (when (and (not (printer-full? printer))
               (or (pair? x) (printer-style printer) (print-short-atom printer x port)))
      (let ((label (printer-label printer x)))
        (cond ((not label) (print-unlabelled printer x port))
              ((eq? label 'wanted)
               (let* ((next (printer-next-label printer))
                      (label (if (number? next) next (hash-table-ref next x))))
                 (when (number? next) (set-printer-next-label! printer (+ next 1)))
                 (hash-table-set! (printer-labels printer) x label)
                 (print-label label #\= port)
                 (print-unlabelled printer x port)))
              (else (print-label label #\# port)))))))

(define (print-label label suffix port)
  (write-char #\# port)
  (%display label port)
  (write-char suffix port))

(define (print-unlabelled printer x port)
  (cond ((and (printer-style printer)
              (or ((printer-style printer) printer x) (not (print-short-atom printer x port)))))
        ((pair? x) (print-list printer x port))
        ((number? x) (print-number printer x port))
        ((string? x) (print-text printer x (and (printer-readably? printer) #\")))
        ((symbol? x)
         (print-text printer (symbol->string x)
                     (and (printer-readably? printer) (%symbol-needs-bars? x) #\|)))
        ((vector? x) (print-sequence printer "#(" x (vector-length x) vector-ref))
        ((bytevector? x) (print-sequence printer "#u8(" x (bytevector-length x) bytevector-u8-ref))
        ((box? x)
         (%write-string "#&" port)
         (print-value printer (unbox x)))
        (else (print-opaque printer x port))))

(define (print-list printer pair port)
  (write-char #\( port)
  (let next ((pair pair))
    (print-value printer (car pair))
    (let ((rest (cdr pair)))
      (cond ((or (null? rest) (printer-full? printer)))
            ((and (pair? rest) (not (printer-label printer rest)))
             (write-char #\space port)
             (next rest))
            (else (%write-string " . " port)
                  (print-value printer rest)))))
  (write-char #\) port))

(define (print-sequence printer opener sequence length ref)
  (let ((port (printer-port printer)))
    (%write-string opener port)
    (do ((i 0 (+ i 1))) ((or (= i length) (printer-full? printer)))
      (when (> i 0) (write-char #\space port))
      (print-value printer (ref sequence i)))
    (write-char #\) port)))

(define (print-text printer string delimiter)
  (let ((port (printer-port printer)))
    (when delimiter (write-char delimiter port))
    (let next ((start 0))
      (when (and start (not (printer-full? printer)))
        (next (if delimiter
                  (%write-escaped string port start delimiter)
                  (%write-string string port start)))))
    (when delimiter (write-char delimiter port))))

(define (printed-number-bits x)
  (cond ((not (exact? x)) 0)
        ((integer? x) (%bignum-bits x))
        ((real? x) (+ (%bignum-bits (numerator x)) (%bignum-bits (denominator x))))
        (else (+ (printed-number-bits (real-part x)) (printed-number-bits (imag-part x))))))

;; Finding even the first digits of a huge number takes long.
(define (print-number printer x port)
  (if (and (printer-limit printer) (> (printed-number-bits x) 4096))
      (write-string (string-append "#<number of " (number->string (printed-number-bits x)) " bits>")
                    port)
      (write-string (number->string x) port)))

(define (printed-type-name x)
  (let* ((type (%record-type-of x))
         (name (symbol->string (cond (type (%record-type-name type))
                                     ((error-object? x) 'error)
                                     ((input-port? x) 'input-port)
                                     ((output-port? x) 'output-port)
                                     (else (%type-name x)))))
         (last (- (string-length name) 1)))
    (if (and (> last 1) (char=? (string-ref name 0) #\<) (char=? (string-ref name last) #\>))
        (substring name 1 last)
        name)))

(define (print-opaque printer x port)
  (%write-string "#<" port)
  (print-text printer (printed-type-name x) #f)
  (let ((name (and (procedure? x) (%procedure-name x))))
    (when name
      (write-char #\space port)
      (print-text printer (symbol->string name) #f)))
  (let next ((parts (printed-parts x)))
    (when (and (pair? parts) (not (printer-full? printer)))
      (write-char #\space port)
      (print-value printer (car parts))
      (next (cdr parts))))
  (write-char #\> port))

(define (print-ending-on-cycles x port readably?)
  (if (number? x)
      (write-string (number->string x) port)
      (print-in-style #f x port readably?)))

;; Once Racket finds a cycle it labels all that is shared, in the order in which it is met again.
(define (print-in-style style x port readably?)
  (let* ((labels (and (not (plainly-acyclic? x)) (find-print-labels x #f)))
         (numbers (and labels
                       style
                       (dialect-racket-syntax? (current-dialect))
                       (memq 'wanted (hash-table-values labels))
                       (make-hash-table eq?))))
    (print-value (make-printer port readably? (if numbers (find-print-labels x #t numbers) labels)
                               (or numbers 0) #f style)
                 x)))

;; The body of a dialect's write or display, which is named WHO.
(define (print-styled who style readably? x port)
  (check-printing-port who port)
  (print-in-style style x port readably?)
  (void))

(define display
  (case-lambda
    ((x)
     "(display x [port]) Write X for people: strings and characters appear as they are."
     (let ((port (%display x)))
       (when port (print-ending-on-cycles x port #f))))
    ((x port) (when (%display x port) (print-ending-on-cycles x port #f)))))

(define write
  (case-lambda
    ((x)
     "(write x [port]) Write X so that read gives it back, with labels only for cycles."
     (let ((port (%write x)))
       (when port (print-ending-on-cycles x port #t))))
    ((x port) (when (%write x port) (print-ending-on-cycles x port #t)))))

(define (check-printing-port who port)
  (unless (and (output-port? port) (textual-port? port))
    (%wrong-type who "a textual output port" port))
  (unless (output-port-open? port)
    (%fail 'error (string-append (symbol->string who) ": the port is closed:") port)))

(define write-shared
  (case-lambda
    ((x)
     "(write-shared x [port]) Write X with a label for each pair or vector that it holds twice."
     (write-shared x (current-output-port)))
    ((x port)
     (check-printing-port 'write-shared port)
     (print-value (make-printer port #t (find-print-labels x #t) 0 #f #f) x))))

(define write-simple
  (case-lambda
    ((x)
     "(write-simple x [port]) Write X with no labels, and so for ever if it is circular."
     (write-simple x (current-output-port)))
    ((x port)
     (check-printing-port 'write-simple port)
     (print-value (make-printer port #t #f 0 #f #f) x))))

(define displayln
  (case-lambda
    ((x)
     "(displayln x [port]) Display X, then write a line feed."
     (displayln x (current-output-port)))
    ((x port)
     (check-printing-port 'displayln port)
     (display x port)
     (newline port))))

(define (print-abbreviated x port readably?)
  (let ((most-characters 200)
        (most-character-bytes 4)
        (gathered (open-output-string)))
    (print-value (make-printer gathered readably? #f 0 (* most-characters most-character-bytes)
                               (and readably? (dialect-style (current-dialect))))
                 x)
    (let ((text (get-output-string gathered)))
      (cond ((<= (string-length text) most-characters) (write-string text port))
            (else (write-string text port 0 (- most-characters 3))
                  (write-string "..." port))))))

(define (%write-abbreviated x port)
  (print-abbreviated x port #t))
