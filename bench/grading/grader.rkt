#lang racket/base
;; racket grader.rkt DIR ASSIGNMENT SUBMISSION... grades as `tally grade` does, on racket/sandbox.
;; To be quick, a student has one evaluator, and is compiled once. To be as safe, each test has a fresh
;; instance of that code, and its own thread, custodian and time limit. Tests are expanded once for
;; the class, outside the sandbox.
(require racket/file racket/list racket/path racket/port racket/sandbox racket/string)

(define arguments (vector->list (current-command-line-arguments)))
(define out (first arguments))
(define forms (file->list (second arguments)))
(define provides (cdr (assq 'provides (cddr (first forms)))))

(struct test (title points hidden? expected compute))

(define tests
  (let ([namespace (make-base-namespace)])
    (for/list ([form (rest forms)])
      (define check (last form))
      (test (second form)
            (second (third form))
            (member '(hidden) form)
            (eval (second check) namespace)
            (eval `(lambda ,provides ,(third check)) namespace)))))

(define (attempt thunk)
  (with-handlers ([(lambda (raised) #t) values]) (thunk)))

;; The compiled module of the program at PATH, which exports a list of the provided procedures.
(define (compile-in evaluator path)
  (define text (file->string path))
  (call-in-sandbox-context
   evaluator
   (lambda ()
     (define body (port->list read (open-input-string text)))
     (compile `(module answer racket/base
                 ,@body
                 (provide provided)
                 (define provided (list ,@provides)))))))

(define (run-in evaluator code each)
  (call-in-sandbox-context
   evaluator
   (lambda ()
     (define custodian (make-custodian))
     (begin0 (parameterize ([current-namespace (make-base-empty-namespace)]
                            [current-custodian custodian])
               (eval code)
               (apply (test-compute each) (dynamic-require ''answer 'provided)))
             (custodian-shutdown-all custodian)))))

;; What each test computed, or raised.
(define (answers path)
  (define evaluator
    (parameterize ([sandbox-memory-limit 128] [sandbox-eval-limits '(10 #f)])
      (make-evaluator 'racket/base)))
  (define code (attempt (lambda () (compile-in evaluator path))))
  (begin0 (for/list ([each tests]) (attempt (lambda () (run-in evaluator code each))))
          (kill-evaluator evaluator)))

(define (grade student path)
  (with-output-to-file (build-path out (string-append student ".txt")) #:exists 'truncate
    (lambda ()
      (for/list ([each tests] [actual (answers path)])
        (define passed? (equal? actual (test-expected each)))
        (printf "~a: ~a\n" (test-title each) (if passed? "passed" "failed"))
        (unless (or passed? (test-hidden? each))
          (printf "  expected ~e, but got ~e\n" (test-expected each) actual))
        (if passed? (test-points each) 0)))))

(make-directory* out)
(with-output-to-file (build-path out "grades.csv") #:exists 'truncate
  (lambda ()
    (printf "student,total,possible,~a\n" (string-join (map test-title tests) ","))
    (for ([path (cddr arguments)])
      (define student (path->string (path-replace-extension (file-name-from-path path) #"")))
      (define points (grade student path))
      (printf "~a,~a,~a,~a\n" student (apply + points) (apply + (map test-points tests))
              (string-join (map number->string points) ",")))))
