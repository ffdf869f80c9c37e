;; What --lang mit adds to a plain program's names, and those that it gives another meaning.

(define-library (mit lang)
  (import (tally system) (tally private mit syntax) (tally private mit notation)
          (prefix (scheme load) plain-) (prefix (scheme read) plain-)
          (prefix (only (scheme base) number->string read-char read-line) plain-)
          (prefix (only (sicp) stream-head stream->list) plain-)
          (only (tally private mit system) system-clock call-with-output-string pathname-type
                fresh-line))
  (export (rename mit-lambda lambda) (rename mit-define define) (rename mit-let let)
          (rename mit-set! set!) declare display write number->string string load stream-head
          read read-char read-line (rename system-clock runtime) unspecific warn without-interrupts
          compound-procedure? primitive-procedure? environment-bound? nearest-repl/environment
          identifier? (rename error-object? condition/error?)
          (rename box make-cell) (rename box? cell?) (rename unbox cell-contents)
          (rename set-box! set-cell-contents!) (rename call-with-values with-values)
          (rename char->integer char-code) (rename + fix:+) (rename - fix:-) (rename * fix:*)
          (rename quotient fix:quotient) (rename remainder fix:remainder) (rename = fix:=)
          (rename < fix:<) (rename > fix:>) (rename <= fix:<=) (rename >= fix:>=) (rename + int:+)
          (rename - int:-) (rename * int:*) (rename + flo:+) (rename - flo:-) (rename * flo:*)
          (rename / flo:/) (rename = flo:=) (rename < flo:<) (rename > flo:>))
  (reexport (tally private mit closures) (tally private mit numbers)
            (except (tally private mit conditions) condition/report-string write-condition-report)
            (tally private mit generics) (tally private mit format) (tally private mit pretty)
            (tally private mit lists) (tally private mit order) (tally private mit reports))
  (begin
    (define display
      (case-lambda
        ((x)
         "(display x [port]) Write X for people, as MIT Scheme does."
         (display x (current-output-port)))
        ((x port) (print-styled 'display mit-style #f x port))))

    (define write
      (case-lambda
        ((x)
         "(write x [port]) Write X as MIT Scheme does."
         (write x (current-output-port)))
        ((x port) (print-styled 'write mit-style #t x port))))

    (define (number->string x . radix)
      "(number->string z [radix]) The text for Z, such as .5 or 4. for a flonum."
      (if (and (number? x) (member radix '(() (10))))
          (number-text x)
          (apply plain-number->string x radix)))

    (define (string . objects)
      "(string x ...) A string of what display gives for each X."
      (call-with-output-string
       (lambda (port)
         (for-each (lambda (x) (display (if (symbol? x) (symbol->string x) x) port)) objects))))

    (define (load path . environment)
      "(load path [environment]) Evaluates the forms in a file, whose .scm may be left out."
      (let ((longer (and (string? path)
                         (not (equal? (pathname-type path) "scm"))
                         (string-append path ".scm"))))
        (apply plain-load
               (if (and longer
                        (guard (refusal ((permission-error? refusal) #f)) (file-exists? longer)))
                   longer
                   path)
               environment)))

    ;; MIT Scheme exits when its console has no more input, which is how a driver loop ends.
    (define (read-or-exit read given)
      (let ((result (apply read given))
            (port (if (pair? given) (car given) (current-input-port))))
        (if (and (eof-object? result) (%console-port? port)) (exit) result)))

    (define (read . port)
      "(read [port]) The next datum. At the end of the standard input, the program ends."
      (read-or-exit plain-read port))

    (define (read-char . port)
      "(read-char [port]) The next character. At the end of the standard input, the program ends."
      (read-or-exit plain-read-char port))

    (define (read-line . port)
      "(read-line [port]) The next line. At the end of the standard input, the program ends."
      (read-or-exit plain-read-line port))

    (document unspecific "unspecific The value of an expression that has no useful one.")
    (define unspecific (void))

    (define (warn message . irritants)
      "(warn message irritant ...) Prints a warning on the current output port."
      (fresh-line)
      (display ";Warning: ")
      (display message)
      (for-each (lambda (irritant) (write-char #\space) (write irritant)) irritants)
      (newline))

    (define (without-interrupts thunk)
      "(without-interrupts thunk) Calls THUNK. Tally's own threads still run meanwhile."
      (check-port-user 'without-interrupts thunk 0)
      (thunk))

    (define (compound-procedure? x)
      "(compound-procedure? x) Whether X is a procedure that is not built in."
      (and (procedure? x) (not (built-in? x))))

    (define (primitive-procedure? x)
      "(primitive-procedure? x) Whether X is a built-in procedure."
      (and (procedure? x) (built-in? x)))

    (define (nearest-repl/environment)
      "(nearest-repl/environment) The top level, for eval."
      the-interaction-environment)

    (define (environment-bound? environment name)
      "(environment-bound? environment symbol) Whether SYMBOL has a meaning in ENVIRONMENT."
      (unless (symbol? name) (%wrong-type 'environment-bound? "a symbol" name))
      (let* ((scope (or (environment-checked-scope 'environment-bound? environment)
                        (top-level-scope (top-level-in-use))))
             (binding (binding-exported (scope-lookup scope name))))
        (and binding (or (not (%cell? binding)) (%cell-bound? binding)))))

    (document identifier? "(identifier? x) Whether X is a symbol, or a name that a macro renamed.")

    (define (stream-head items count)
      "(stream-head stream count) A list of the first COUNT elements."
      (plain-stream->list (plain-stream-head items count)))))
