#lang racket/base
;; racket grader.rkt JOBS DIR ASSIGNMENT SUBMISSION... grades as `tally grade` does, on
;; racket/sandbox. Each job is a process, as places would wait for each other's collections.
;; To be quick, a student has one evaluator, and is compiled once. To be as safe, each test has a
;; fresh instance of that code, and its own thread, custodian and time limit. Tests are expanded
;; once for each job, outside the sandbox.
(require racket/file racket/list racket/path racket/port racket/sandbox racket/string)

(define arguments (vector->list (current-command-line-arguments)))
(define jobs (string->number (first arguments)))
(define out (second arguments))
(define forms (file->list (third arguments)))
(define submissions (cdddr arguments))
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
    (parameterize ([sandbox-memory-limit 128] [sandbox-eval-limits '(10 #f)]
                   [sandbox-gui-available #f])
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

;; The rows of the gradebook for PATHS.
(define (rows paths)
  (with-output-to-string
    (lambda ()
      (for ([path paths])
        (define student (path->string (path-replace-extension (file-name-from-path path) #"")))
        (define points (grade student path))
        (printf "~a,~a,~a,~a\n" student (apply + points) (apply + (map test-points tests))
                (string-join (map number->string points) ","))))))

(define (share job)
  (define (start job) (quotient (* job (length submissions)) jobs))
  (drop (take submissions (start (+ job 1))) (start job)))

;; A pair of the process that takes JOB's share, and the port on which it writes the rows.
(define (start-job job)
  (define-values (process output input errors)
    (apply subprocess #f #f (current-error-port)
           (find-executable-path (find-system-path 'exec-file)) (find-system-path 'run-file)
           "0" out (third arguments) (share job)))
  (cons process output))

(define (finish-job job)
  (begin0 (port->string (cdr job)) (subprocess-wait (car job))))

;; The other processes have 0 for JOBS.
(cond [(= jobs 0) (display (rows submissions))]
      [else (make-directory* out)
            (define others (map start-job (range 1 jobs)))
            (display-lines-to-file
             (list* (format "student,total,possible,~a\n" (string-join (map test-title tests) ","))
                    (rows (share 0))
                    (map finish-job others))
             (build-path out "grades.csv") #:separator "" #:exists 'truncate)])
