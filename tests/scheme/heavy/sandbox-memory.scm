(load "../check.scm")

(define MiB (* 1024 1024))

(define (heap-bytes)
  (collect-garbage)
  (collect-garbage)
  (current-memory-use))

(define (charge c)
  (collect-garbage)
  (current-memory-use c))

(define (growth count action)
  (action)
  (let ((before (heap-bytes)))
    (do ((i 0 (+ i 1))) ((= i count)) (action))
    (- (heap-bytes) before)))

(test "an idle sandbox holds under 8 KiB"
  (let* ((owner (make-custodian))
         (sandboxes (parameterize ((current-custodian owner))
                      (map (lambda (i) (make-sandbox)) (iota 100)))))
    (for-each (lambda (s) (sandbox-eval s '(+ 1 2))) sandboxes)
    (check (< (charge owner) (* 100 8192)))
    (custodian-shutdown-all owner)))

(test "a variable keeps none of the code that relied on it"
  (let ((s (make-sandbox 'memory MiB)))
    (check (< (growth 20000 (lambda () (sandbox-eval s '((lambda () (lambda (x) (+ (car x) 1)))))))
              65536))))

(test "nor does code keep the data that an imported variable used to hold"
  (let ((s (make-sandbox)))
    (for-each (lambda (form) (sandbox-eval s form))
              '((define-library (table)
                  (import (scheme base))
                  (export lookup replace!)
                  (begin (define lookup (let ((v (make-vector 1000000 0))) (lambda (i) (vector-ref v i))))
                         (define-syntax replace! (syntax-rules () ((_ p) (set! lookup p))))))
                (import (table))
                (define (f) (lookup 0))
                (replace! -)))
    (check (< (charge (sandbox-custodian s)) MiB))))

(test "finished evaluations leave nothing behind"
  (let ((s (make-sandbox 'memory MiB)))
    (check (< (growth 20000 (lambda () (sandbox-eval s '(+ 1 2)))) 65536))
    (check (< (growth 2000 (lambda () (guard (e (#t #f)) (sandbox-eval s '(car 1))))) 65536))
    (check (sandbox-alive? s))))

(test "killed sandboxes leave nothing behind"
  (check (< (growth 10000 (lambda ()
                            (let ((s (make-sandbox)))
                              (sandbox-eval s '(display 1))
                              (sandbox-kill s))))
            65536)))

(test "sandbox-load runs a file and closes it"
  (let ((owner (make-custodian)) (s (make-sandbox)))
    (custodian-limit-handles owner 1)
    (parameterize ((current-custodian owner))
      (sandbox-load s "../check.scm")
      (sandbox-load s "../check.scm"))
    (check-equal (sandbox-eval s 'check:passes) 0)))

(test "holding a sandbox does not cost what its guest keeps"
  (let* ((s (make-sandbox)) (holder (make-custodian)) (kept (make-custodian-box holder s)))
    (sandbox-eval s '(define data (make-bytevector 4000000)))
    (sandbox-eval s '(current-input-port (open-input-bytevector data)))
    (check (< (charge holder) 8192))
    (check (> (charge (sandbox-custodian s)) 4000000))
    (sandbox-kill s)))

(test "captured output is charged to the maker, not to the guest"
  (let ((s (make-sandbox 'memory MiB))
        (before (charge (current-custodian))))
    (sandbox-eval s '(do ((i 0 (+ i 1))) ((= i 8000)) (write-string (make-string 1000 #\a))))
    (check (< (charge (sandbox-custodian s)) 65536))
    (check (> (charge (current-custodian)) (+ before 7000000)))
    (check-equal (string-length (sandbox-output s)) 8000000)
    (check (< (charge (current-custodian)) (+ before MiB)))))

(test "call-under-limits stops a hoard"
  (check-equal (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e)))
                 (call-under-limits (lambda () (let deep () (+ 1 (deep)))) 'memory (* 4 MiB)))
               'memory-limit))

(test "a limit is prompt for threads that recurse and block, and never allocate"
  (define (descend depth)
    (if (= depth 0) (thread-receive) (+ 1 (descend (- depth 1)))))
  (let ((ballast (make-bytevector 40000000))
        (s (make-sandbox 'memory 4000000)))
    (collect-garbage)
    (check-error (sandbox-call s (lambda ()
                                   (do ((i 0 (+ i 1))) ((= i 1000))
                                     (thread (lambda () (descend 2000))))
                                   (thread-receive)))
                 "memory limit")
    (check (< (custodian-peak-memory (sandbox-custodian s)) 4600000))
    (check-equal (bytevector-length ballast) 40000000)))

(finish)
