;; rackunit and rackunit/text-ui.

(define-library (rackunit)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (tally private racket exceptions) (tally private racket lambda)
          (tally private racket hash) (tally private racket regexp) (tally private racket checks)
          (only (racket match) match) (only (srfi 1) every))
  (export check check-eq? check-eqv? check-equal? check-not-eq? check-not-eqv? check-not-equal?
          check-true check-false check-not-false check-pred check-= check-within check-exn
          check-not-exn check-regexp-match check-match fail fail-check define-check
          define-simple-check define-binary-check with-check-info test-case test-begin test-check
          test-pred test-equal? test-eq? test-eqv? test-= test-within test-true test-false
          test-not-false test-exn test-not-exn test-suite (rename %suite? test-suite?)
          make-test-suite define-test-suite before after around)
  (begin
    (define (fail-check (note #f)) (%fail-with '() note))

    (define (simple test)
      (lambda arguments (unless (apply test arguments) (fail-check))))

    (define (binary test)
      (lambda (actual expected . more)
        (unless (apply test actual expected more)
          (%fail-with (list (cons 'actual actual) (cons 'expected expected)) #f))))

    (define (differing same?) (simple (lambda (a b) (not (same? a b)))))
    (define (near? a b tolerance) (<= (magnitude (- a b)) tolerance))

    (define (within? a b tolerance)
      (let same? ((a a) (b b))
        (cond ((and (number? a) (number? b)) (near? a b tolerance))
              ((and (pair? a) (pair? b)) (and (same? (car a) (car b)) (same? (cdr a) (cdr b))))
              ((and (vector? a) (vector? b)) (same? (vector->list a) (vector->list b)))
              ((and (hash? a) (hash? b))
               (and (= (hash-count a) (hash-count b))
                    (hash-keys-subset? a b)
                    (every (lambda (key) (same? (hash-ref a key) (hash-ref b key))) (hash-keys a))))
              ((and (eq? (%record-equality a) #t) (%record? b (%record-type-of a)))
               (same? (%record-fields a) (%record-fields b)))
              (else (equal? a b)))))

    ;; A list of what THUNK raises, or #f.
    (define (raised-by who thunk)
      (%check who (lambda (x) (%procedure-accepts? x 0)) "(-> any)" thunk)
      (%guard-all (lambda () (thunk) #f)
                  (lambda (condition)
                    (if (break? condition) (raise condition) (list (%caught condition))))))

    (define (fail-for message raised)
      (%fail-with (cons (cons 'message message)
                        (cond ((not raised) '())
                              ((exn? (car raised))
                               (list (cons 'exn-message (exn-message (car raised)))
                                     (cons 'exception (car raised))))
                              (else (list (cons 'exception (car raised))))))
                  #f))

    (define (expect-exception wanted thunk)
      (let ((raised (raised-by 'check-exn thunk)))
        (cond ((not raised) (fail-for "No exception raised" #f))
              ((if (regexp? wanted)
                   (and (exn:fail? (car raised)) (regexp-match? wanted (exn-message (car raised))))
                   (wanted (car raised))))
              (else (fail-for "Wrong exception raised" raised)))))

    (define (expect-no-exception thunk)
      (let ((raised (raised-by 'check-not-exn thunk)))
        (when raised (fail-for "Exception raised" raised))))

    (define-syntax use-check (%special 'expression %expand-use-check 2 #f "(check argument ...)"))
    (define-syntax check-value (%special 'expression %expand-check-value 2 2 "(check)"))
    (define-syntax check-transformer
      (%special 'transformer %make-check-transformer 1 1 "(check-transformer rules)"))

    (define-syntax define-check-of
      (syntax-rules ()
        ((_ name count procedure)
         (begin (define made (%make-check 'name count procedure))
                (define-syntax name
                  (check-transformer
                   (syntax-rules ()
                     ((_ . #f) (check-value made name))
                     ((_ . operands) (use-check made name . operands)))))))))

    (define-check-of check 3 (simple (lambda (test a b) (test a b))))
    (define-check-of check-eq? 2 (binary eq?))
    (define-check-of check-eqv? 2 (binary eqv?))
    (define-check-of check-equal? 2 (binary equal?))
    (define-check-of check-not-eq? 2 (differing eq?))
    (define-check-of check-not-eqv? 2 (differing eqv?))
    (define-check-of check-not-equal? 2 (differing equal?))
    (define-check-of check-true 1 (simple (lambda (x) (eq? x #t))))
    (define-check-of check-false 1 (simple not))
    (define-check-of check-not-false 1 (simple values))
    (define-check-of check-pred 2 (simple (lambda (test x) (test x))))
    (define-check-of check-= 3 (simple near?))
    (define-check-of check-within 3 (binary within?))
    (define-check-of check-exn 2 expect-exception)
    (define-check-of check-not-exn 1 expect-no-exception)
    (define-check-of check-regexp-match 2 (simple regexp-match?))
    (define-check-of fail 0 fail-check)

    ;;; A program's own checks

    (define-syntax check-match
      (syntax-rules ()
        ((_ actual pattern) (check-match actual pattern #t))
        ((_ actual pattern test)
         (use-check (%make-check 'check-match 1
                                 (lambda (x)
                                   ((binary (lambda (x ignored) (match x (pattern test) (_ #f))))
                                    x 'pattern)))
                    check-match actual))))

    (define-syntax define-check
      (syntax-rules ()
        ((_ (name formal ...) . body)
         (define-check-of name (length '(formal ...)) (lambda (formal ...) . body)))))

    (define-syntax define-simple-check
      (syntax-rules ()
        ((_ (name formal ...) . body)
         (define-check-of name (length '(formal ...)) (simple (lambda (formal ...) . body))))))

    (define-syntax define-binary-check
      (syntax-rules ()
        ((_ (name test actual expected))
         (define-binary-check (name actual expected) (test actual expected)))
        ((_ (name actual expected) . body)
         (define-check-of name 2 (binary (lambda (actual expected) . body))))))

    (define-syntax with-check-info
      (syntax-rules ()
        ((_ ((name value) ...) . body)
         (%with-details (list (cons name value) ...) (lambda () . body)))))

    ;;; Test cases and suites

    (define-syntax test-case
      (%special 'expression %expand-test-case 1 #f "(test-case name body ...)"))
    (define-syntax test-suite
      (%special 'expression %expand-test-suite 1 #f "(test-suite name test ...)"))

    (define-syntax test-begin (syntax-rules () ((_ . body) (test-case #f . body))))

    (define-syntax define-shortcuts
      (syntax-rules ()
        ((_ (name check) ...)
         (begin (define-syntax name
                  (syntax-rules () ((_ title . operands) (test-case title (check . operands)))))
                ...))))

    (define-shortcuts (test-check check) (test-pred check-pred) (test-equal? check-equal?)
      (test-eq? check-eq?) (test-eqv? check-eqv?) (test-= check-=) (test-within check-within)
      (test-true check-true) (test-false check-false) (test-not-false check-not-false)
      (test-exn check-exn) (test-not-exn check-not-exn))

    (%define (make-test-suite name tests :before (before void) :after (after void))
      (%make-suite name before after (lambda () (for-each %run-item tests))))

    (define-syntax define-test-suite
      (syntax-rules ()
        ((_ name . tests) (define name (test-suite (symbol->string 'name) . tests)))))

    (define-syntax around
      (syntax-rules ()
        ((_ first body ... last)
         (dynamic-wind (lambda () first) (lambda () body ...) (lambda () last)))))

    (define-syntax before (syntax-rules () ((_ first body ...) (around first body ... #f))))
    (define-syntax after (syntax-rules () ((_ body ... last) (around #f body ... last))))))

(define-library (rackunit text-ui)
  (import (tally system) (tally private racket printf) (tally private racket lambda)
          (tally private racket checks))
  (export run-tests)
  (begin
    (define (run-tests suite (verbosity 'normal))
      (let* ((quiet? (eq? verbosity 'quiet))
             (counts (%run-suite (%check 'run-tests %suite? "test-suite?" suite) quiet?))
             (unsuccessful (apply + (cdr counts))))
        (unless quiet?
          (apply fprintf (if (= unsuccessful 0) (current-output-port) (current-error-port))
                 "~a success(es) ~a failure(s) ~a error(s) ~a test(s) run\n"
                 (append counts (list (apply + counts)))))
        unsuccessful))))
