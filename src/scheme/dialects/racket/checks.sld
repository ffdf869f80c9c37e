;; How rackunit runs checks and tests, and reports them.
;; - A check that fails raises a failure, which the nearest test case, or else the check, reports.
;; - Where a namespace binds %check-listener, nothing is caught or printed. Each check calls it with
;;   begin, perhaps fail, and end; its own form; and an association list of details. Those may be
;;   name, message, params, actual, expected and exception.

(define-library (tally private racket checks)
  (import (tally system) (tally private racket types) (tally private racket printer)
          (tally private racket printf) (tally private racket exceptions)
          (tally private racket lambda) (racket pretty) (only (srfi 1) fold remove take)
          (only (racket string) string-join))
  (export %make-check %fail-with %with-details %make-check-transformer %expand-check-value
          %expand-use-check %expand-test-case %expand-test-suite
          %make-suite %suite? %run-suite %run-item)
  (begin
    ;;; Failures

    (define-record-type <failure>
      (make-failure details note)
      failure?
      (details failure-details)
      (note failure-note)) ; a string to print after them, or #f

    (define (%fail-with details note)
      (raise (make-failure details note)))

    ;; #f, or the details from with-check-info.
    (define outer-details (%make-builtin-parameter #f))

    (define (%with-details details thunk)
      (parameterize ((outer-details (append (or (outer-details) '()) details))) (thunk)))

    (define (write-details details port)
      (let ((width (fold (lambda (detail width)
                           (max width (string-length (symbol->string (car detail)))))
                         (string-length "location")
                         details)))
        (for-each (lambda (detail)
                    (let* ((name (symbol->string (car detail)))
                           (text (case (car detail)
                                   ((name location) (%text-in-mode (cdr detail) 'display))
                                   ((actual expected params) (pretty-format (cdr detail)))
                                   (else (%text-in-mode (cdr detail) 'write)))))
                      (fprintf port "~a:~a~a\n"
                               name
                               (if (memv #\newline (string->list text))
                                   "\n  "
                                   (make-string (+ (- width (string-length name)) 3) #\space))
                               text)))
                  details)))

    ;; TITLE may be #f. DETAILS are for PROBLEM if it is no failure.
    (define (report title details problem)
      (let ((port (current-error-port))
            (rule "--------------------\n"))
        (write-string rule port)
        (when title (displayln title port))
        (displayln (if (failure? problem) "FAILURE" "ERROR") port)
        (write-details (if (failure? problem) (failure-details problem) details) port)
        (cond ((failure? problem)
               (when (failure-note problem) (fprintf port "\n~a\n" (failure-note problem))))
              ((exn? problem) (fprintf port "\n~a\n" (exn-message problem)))
              (else (fprintf port "\nA value other than an exception was raised: ~e\n" problem)))
        (write-string rule port)))

    ;;; Tests

    ;; What run-tests is doing.
    (define-record-type <run>
      (make-run suites counts quiet?)
      run?
      (suites run-suites) ; their names, innermost first
      (counts run-counts) ; a vector of the successes, failures and errors
      (quiet? run-quiet?))

    ;; #f, a run, or #t inside a test case or a check.
    (define context (%make-builtin-parameter #f))

    ;; Returns what THUNK does, unless that raises. NAME may be #f.
    (define (run-test name details thunk)
      (let ((run (and (run? (context)) (context))))
        (define (count! index)
          (when run (vector-set! (run-counts run) index (+ (vector-ref (run-counts run) index) 1))))
        (%guard-all (lambda ()
                      (let ((results (parameterize ((context #t)) (thunk))))
                        (count! 0)
                        results))
                    (lambda (condition)
                      (when (break? condition) (raise condition))
                      (count! (if (failure? condition) 1 2))
                      (unless (and run (run-quiet? run))
                        (report (if run
                                    (string-join (append (run-suites run)
                                                         (list (or name "Unnamed test")))
                                                 " > ")
                                    name)
                                details
                                (%caught condition)))))))

    (define (run-test-case listener name thunk)
      (when name (%check 'test-case string? "string?" name))
      (if listener (thunk) (run-test name '() thunk)))

    (%define-type (<suite> test-suite #f #f) (%make-suite name before after run) %suite?
      (0 suite-name) (1 suite-before) (2 suite-after) (3 suite-run))

    (define (%run-item x)
      (when (%suite? x)
        (let ((run (context)))
          ((suite-before x))
          (parameterize ((context (if (run? run)
                                      (make-run (cons (suite-name x) (run-suites run))
                                                (run-counts run)
                                                (run-quiet? run))
                                      run)))
            ((suite-run x)))
          ((suite-after x)))))

    ;; Returns a list of how many tests passed, failed and raised.
    (define (%run-suite suite quiet?)
      (let ((counts (make-vector 3 0)))
        (parameterize ((context (make-run '() counts quiet?))) (%run-item suite))
        (vector->list counts)))

    ;;; Checks

    (define-record-type <check>
      (%make-check name count procedure)
      #f
      (name check-name)
      (count check-count) ; of its arguments, which a message may follow
      (procedure check-procedure))

    (define (location-of form)
      (let ((place (and (%literal-pair? form) (%pair-place form))))
        (if place
            (format "~a:~a:~a" (vector-ref place 1) (vector-ref place 2) (- (vector-ref place 3) 1))
            "?")))

    ;; A check's failure takes the name and the place of the outermost check.
    (define (apply-check check form arguments)
      (let* ((count (check-count check))
             (params (if (<= count (length arguments) (+ count 1))
                         (take arguments count)
                         (%contract-error (check-name check)
                                          (format "expected ~a or ~a arguments, but got ~a"
                                                  count (+ count 1) (length arguments)))))
             (outer (or (outer-details) '()))
             (message (and (> (length arguments) count) (list-ref arguments count))))
        (define (completed details)
          (append outer
                  (heading check form)
                  (if (or (assq 'actual details) (assq 'params details))
                      '()
                      (list (cons 'params params)))
                  (if message (list (cons 'message message)) '())
                  (remove (lambda (detail) (memq (car detail) '(name location))) details)))
        (define (complete x)
          (raise-continuable
           (if (failure? x) (make-failure (completed (failure-details x)) (failure-note x)) x)))
        (when message (%check (check-name check) string? "(or/c #f string?)" message))
        (with-exception-handler complete
                                (lambda ()
                                  (parameterize ((context #t) (outer-details #f))
                                    (apply (check-procedure check) params))))
        (void)))

    (define (heading check form)
      (list (cons 'name (check-name check)) (cons 'location (location-of form))))

    ;; OPERANDS is a thunk that returns the arguments.
    (define (run-check listener check form operands)
      (define (run) (apply-check check form (operands)))
      (cond (listener
             (listener 'begin form '())
             (call/cc
              (lambda (done)
                (with-exception-handler
                 (lambda (x)
                   (when (failure? x)
                     (done (listener 'fail form (append (failure-details x)
                                                        (if (failure-note x)
                                                            (list (cons 'message (failure-note x)))
                                                            '())))))
                   (raise-continuable x))
                 run)))
             (listener 'end form '())
             (void))
            ((eq? (context) #t) (run))
            (else (run-test #f (heading check form) run))))

    ;;; Syntax

    (define (core-listener scope)
      (let ((binding (namespace-lookup (scope-namespace scope) '%check-listener)))
        (core-quote (and (%cell? binding) (%cell-value binding)))))

    (define (core-check form check operands scope)
      (core-system-call form run-check (core-listener scope) check (core-quote (syntax->datum form))
                        (core-lambda form #f '() operands)))

    (define (core-operands form forms scope)
      (core-ordered-call form (cons (core-quote list) (expand-each forms scope)) scope))

    ;; (check-transformer rules) is an identifier macro. RULES get a lone keyword as (keyword . #f).
    (define (%make-check-transformer form scope body)
      (let ((transform (macro-transformer (expand-transformer (cdr form) scope (car form) body))))
        (case-lambda
          ((use use-scope home) (transform use use-scope home))
          ((holder value use-scope home)
           (when value (syntax-fail holder 'set! "this keyword cannot be assigned:" (car holder)))
           (transform (%cons-at holder (car holder) #f) use-scope home)))))

    ;; (check-value check name)
    (define (%expand-check-value form scope)
      (let ((arguments (core-temporary)))
        (core-lambda form (identifier->symbol (caddr form)) arguments
                     (core-check (syntax-holder form (caddr form))
                                 (expand-expression (cdr form) scope) arguments scope))))

    ;; (use-check check name operand ...)
    (define (%expand-use-check form scope)
      (core-check (%cons-at form (caddr form) (cdddr form)) (expand-expression (cdr form) scope)
                  (core-operands form (cdddr form) scope) scope))

    (define (%expand-test-case form scope)
      (core-system-call form run-test-case (core-listener scope)
                        (expand-expression (cdr form) scope)
                        (core-lambda form #f '()
                                     (if (null? (cddr form))
                                         core-void
                                         (expand-body (cddr form) form scope)))))

    ;; A suite that is the value of one of its expressions is a part of it.
    (define (%expand-test-suite form scope)
      (let next ((rest (cddr form)) (before (core-quote void)) (after (core-quote void)))
        (cond ((%syntax-option? rest 'before)
               (next (cddr rest) (expand-expression (cdr rest) scope) after))
              ((%syntax-option? rest 'after)
               (next (cddr rest) before (expand-expression (cdr rest) scope)))
              (else
               (let ((items (map (lambda (core) (core-system-call form %run-item core))
                                 (expand-each rest scope))))
                 (core-system-call form %make-suite (expand-expression (cdr form) scope) before
                                   after
                                   (core-lambda form #f '() (core-sequence items))))))))))
