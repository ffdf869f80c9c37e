;; MIT Scheme's format.

(define-library (tally private mit format)
  (import (tally system) (tally private mit notation) (only (srfi 13) string-index string-skip))
  (export format)
  (begin
    (define (text-of x letter)
      (let ((port (open-output-string)))
        (case letter
          ((#\a #\s) (print-in-style mit-style x port (char=? letter #\s)))
          (else (write-string (number->string x (case letter ((#\b) 2) ((#\o) 8) (else 16))) port)))
        (get-output-string port)))

    (define (padded text width left?)
      (let ((padding (make-string (max 0 (- width (string-length text))) #\space)))
        (if left? (string-append padding text) (string-append text padding))))

    (define (format-onto port template arguments)
      (define (fail complaint)
        (%fail 'error (string-append "format: " complaint) template))
      (define end (string-length template))
      (let next ((start 0) (arguments arguments))
        (let ((tilde (string-index template #\~ start)))
          (write-string template port start (or tilde end))
          (cond ((not tilde) (when (pair? arguments) (fail "too many arguments for")))
                (else
                 (let* ((mark (or (string-skip template char-numeric? (+ tilde 1)) end))
                        (width (or (string->number (substring template (+ tilde 1) mark)) 0))
                        (at? (and (< mark end) (char=? (string-ref template mark) #\@)))
                        (last (if at? (+ mark 1) mark))
                        (letter (and (< last end) (char-downcase (string-ref template last)))))
                   (case letter
                     ((#\% #\~)
                      (write-string (make-string (max width 1) (if (eqv? letter #\%) #\newline #\~))
                                    port)
                      (next (+ last 1) arguments))
                     ((#\newline)
                      (next (or (string-skip template char-whitespace? last) end) arguments))
                     ((#\a #\s #\b #\o #\x)
                      (when (null? arguments) (fail "too few arguments for"))
                      (write-string (padded (text-of (car arguments) letter)
                                            width
                                            (or at? (memv letter '(#\b #\o #\x))))
                                    port)
                      (next (+ last 1) (cdr arguments)))
                     (else (fail "an unknown directive in")))))))))

    (define (format destination template . arguments)
      "(format destination template x ...) Writes to a port, the current one (#t) or a string (#f)."
      (unless (string? template) (%wrong-type 'format "a string" template))
      (let ((port (case destination
                    ((#f) (open-output-string))
                    ((#t) (current-output-port))
                    (else destination))))
        (check-printing-port 'format port)
        (format-onto port template arguments)
        (if destination (void) (get-output-string port))))))
