;; MIT Scheme's pp, which lays a list out as code.

(define-library (tally private mit pretty)
  (import (tally system) (tally private mit notation))
  (export pp)
  (begin
    (define width 79)

    ;; X on one line. One that is too long for a line may be cut short.
    (define (flat x)
      (let ((port (open-output-string)))
        (print-value (make-printer port #t #f 0 (* 4 width) mit-style) x)
        (get-output-string port)))

    ;; X starts at COLUMN, and CLOSERS parentheses follow it.
    (define (lay-out x column closers port)
      (define (lines items column)
        (lay-out (car items) column (if (null? (cdr items)) (+ closers 1) 0) port)
        (when (pair? (cdr items))
          (next-line column)
          (lines (cdr items) column)))
      (define (next-line column)
        (newline port)
        (write-string (make-string column #\space) port))
      ;; Writes the operator, and returns the column of the first operand.
      (define (open!)
        (let ((text (string-append "(" (flat (car x)) " ")))
          (write-string text port)
          (+ column (string-length text))))
      (define (fits? x) (<= (+ column (string-length (flat x)) closers) width))
      (define (headed count)
        (lay-out (cadr x) (open!) 0 port)
        (when (= count 2)
          (write-char #\space port)
          (print-in-style mit-style (caddr x) port #t))
        (next-line (+ column 2))
        (lines (list-tail x (+ count 1)) (+ column 2)))
      (let ((keyword (and (syntax-list? x 3 #f) (car x))))
        (if (and (or (not (syntax-list? x 2 #f)) (fits? x))
                 (not (memq keyword
                            '(define lambda named-lambda let let* letrec fluid-let if cond))))
            (print-in-style mit-style x port #t)
            (begin (case keyword
                     ((define lambda named-lambda let* letrec fluid-let case) (headed 1))
                     ((let) (headed (if (and (symbol? (cadr x)) (pair? (cdddr x))) 2 1)))
                     (else (if (fits? (list (car x) (cadr x)))
                               (lines (cdr x) (open!))
                               (begin (write-char #\( port) (lines x (+ column 1))))))
                   (write-char #\) port)))))

    (define (pp x . given)
      "(pp x [port]) Write X as code, across lines, and then a line feed."
      (let ((port (if (pair? given) (car given) (current-output-port))))
        (check-printing-port 'pp port)
        (when (and (procedure? x) (not (built-in? x)))
          (%fail 'error "pp: printing a procedure's source is not supported:" x))
        (if (plainly-acyclic? x) (lay-out x 0 0 port) (print-in-style mit-style x port #t))
        (newline port)))))
