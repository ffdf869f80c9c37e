;; The comma commands. A command's procedure takes the REPL and its operand, and returns as
;; repl-step does. It raises the symbol usage if the operand will not do.

(define-record-type <repl-command>
  (make-repl-command name operands kind procedure summary)
  repl-command?
  (name repl-command-name)
  (operands repl-command-operands)
  (kind repl-command-kind) ; words, for the rest of the line; datum; or either, for words or a box of a list
  (procedure repl-command-procedure)
  (summary repl-command-summary))

;; Figures are brought up to date between turns. Programs in the background are left out.
(define (repl-time repl form)
  (define (usage-of custodian)
    (let ((usage (%custodian-usage custodian)))
      (list (custodian-cpu-time custodian) 0 0 (car usage) (cdr usage))))
  (define (figures)
    (sleep)
    (apply map
           -
           (map + (usage-of (repl-custodian repl))
                (list 0 (/ (current-inexact-milliseconds) 1000) (/ (current-gc-milliseconds) 1000)
                      0 0))
           '(0 0 0 0 0)
           (map (lambda (job) (usage-of (repl-job-custodian job)))
                (if (null? (repl-levels repl)) (repl-jobs repl) '()))))
  (let* ((custodian (repl-custodian repl))
         (before (figures))
         (ending (repl-evaluate-form repl form))
         (spent (map - (figures) before)))
    (when (eq? custodian (repl-custodian repl))
      (repl-print (string-append "; " (repl-decimal (max 0 (car spent)) 3) "s cpu, "
                                 (repl-decimal (max 0 (cadr spent)) 3) "s real, "
                                 (repl-decimal (caddr spent) 3) "s collecting, "
                                 (repl-count (cadddr spent) "step") ", "
                                 (repl-size (list-ref spent 4)) " allocated")))
    ending))

(define (repl-expand repl form)
  (repl-evaluate repl
                 (lambda (top-level port) (pretty-print (repl-expansion top-level form) port))))

(define (repl-disassemble repl form)
  (repl-evaluate repl (lambda (top-level port)
                        (let ((procedure (%eval-in top-level form)))
                          (unless (procedure? procedure)
                            (%wrong-type 'disassemble "a procedure" procedure))
                          (disassemble-all procedure port)))))

(define (repl-doc repl subject)
  (unless (or (symbol? subject) (pair? subject)) (raise 'usage))
  (repl-evaluate repl
                 (lambda (top-level port)
                   ((if (pair? subject) document-library document-name) top-level subject port))))

(define (repl-apropos repl words)
  (unless (or (null? words) (and (null? (cdr words)) (string? (car words)))) (raise 'usage))
  (repl-evaluate repl (lambda (top-level port)
                        (document-matches top-level (if (null? words) "" (car words)) port))))

(define (repl-command-usage command)
  (string-append "," (repl-command-name command)
                 (if (string=? (repl-command-operands command) "") "" " ")
                 (repl-command-operands command)))

(define (repl-help repl words)
  (apply repl-print
         (append (map (lambda (command)
                        (string-append (repl-pad (repl-command-usage command) -37)
                                       (repl-command-summary command)))
                      repl-commands)
                 '("A LIMIT is a flag of tally sandbox, such as --memory 16M or --cpu 2s."
                   "Tab completes, Ctrl-C stops an evaluation, and Ctrl-D leaves.")))
  'done)

;; The REPL grades, wherever the prompt is.
(define (repl-grade repl words)
  (unless (and (= (length words) 2) (not (memq '& words))) (raise 'usage))
  (repl-evaluate-trusted repl
                         (lambda (top-level port)
                           (repl-write port (%grade-submission (car words) (cadr words))))))

(define (repl-quit repl words)
  (if (null? words) 'quit (raise 'usage)))

(define repl-commands
  (map (lambda (row) (apply make-repl-command row))
       `(("load" "FILE" words ,repl-load "evaluate a file's forms at the prompt")
         ("run" "[LIMIT...] FILE [ARG...] [&]" words ,repl-run
          "run a program in a sandbox; & in background")
         ("grade" "ASSIGNMENT SUBMISSION" words ,repl-grade "show the feedback on one submission")
         ("sandbox" "[LIMIT...]" words ,repl-enter "move the prompt into a new sandbox")
         ("leave" "" words ,repl-leave "end that sandbox, and come back")
         ("ps" "" words ,repl-ps "show the custodians, and what they use")
         ("top" "" words ,repl-top "keep that up to date, until a key is pressed")
         ("why" "[ID]" words ,repl-why "show what a custodian keeps, and where")
         ("kill" "ID" words ,repl-kill "shut a custodian down")
         ("wait" "[ID]" words ,repl-wait "wait for programs in the background to end")
         ("doc" "NAME" datum ,repl-doc "describe a name, or a library like (srfi 1)")
         ("apropos" "[TEXT]" words ,repl-apropos "list the names that contain TEXT")
         ("time" "EXPR" datum ,repl-time "evaluate EXPR, and show what that took")
         ("profile" "EXPR|start [ID]|stop [FILE]" either ,repl-profile
          "show which procedures take the time")
         ("expand" "EXPR" datum ,repl-expand "show EXPR with its macros expanded")
         ("disassemble" "EXPR" datum ,repl-disassemble "show a procedure's instructions")
         ("help" "" words ,repl-help "show this")
         ("quit" "" words ,repl-quit "leave the REPL"))))

(define (repl-rest-of-line port)
  (let ((line (read-line port)))
    (if (eof-object? line) "" line)))

;; A datum must start on the command's own line.
(define (repl-read-operand repl kind port)
  (let ((next (peek-char port)))
    (cond ((memv next '(#\space #\tab)) (read-char port) (repl-read-operand repl kind port))
          ((and (eq? kind 'either) (eqv? next #\()) (box (repl-read-operand repl 'datum port)))
          ((not (eq? kind 'datum)) (repl-words (repl-rest-of-line port)))
          ((or (eof-object? next) (memv next '(#\newline #\return #\;))) (raise 'usage))
          (else (let ((datum (repl-read repl port)))
                  (repl-skip-line port #t)
                  (if (eof-object? datum) (raise 'usage) datum))))))

;; PORT has just given the command's NAME.
(define (repl-obey repl name port)
  (let ((found (filter (lambda (command) (string=? (repl-command-name command) name))
                       repl-commands)))
    (when (null? found)
      (repl-rest-of-line port)
      (repl-fail "unknown command ," (repl-plain name 40) "; ,help lists them"))
    (guard (problem ((eq? problem 'usage) (repl-fail "usage: " (repl-command-usage (car found)))))
      ((repl-command-procedure (car found))
       repl
       (repl-read-operand repl (repl-command-kind (car found)) port)))))
