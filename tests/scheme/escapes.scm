;; Continuations and calls that run on a thread of their own.
(load "check.scm")

(define (limited thunk) (call-under-limits thunk 'steps 1000000))
(define (exported thunk) ((sandbox-export thunk)))
(define (doubled thunk) (limited (lambda () (call-in-nested-thread thunk))))
(define callers (list limited call-in-nested-thread exported doubled))

(test "an escape ends the call, and the caller's own thread goes on, once"
  (for-each
   (lambda (call)
     (let* ((self (current-thread))
            (events '())
            (note (lambda (event) (lambda () (set! events (cons event events))))))
       (dynamic-wind
        (note 'in)
        (lambda ()
          (let-values (((a b) (call/cc
                               (lambda (return)
                                 (call (lambda ()
                                         (dynamic-wind void (lambda () (return 1 2)) (note 'left))))
                                 ((note 'skipped))))))
            ((note (list a b (eq? (current-thread) self))))))
        (note 'out))
       (check-equal (reverse events) '(in left (1 2 #t) out))))
   callers))

(test "an escape to an outer call ends only the inner one"
  (for-each (lambda (call)
              (let ((count 0))
                (check-equal (limited (lambda ()
                                        (let ((x (call/cc (lambda (k) (call (lambda () (k 1))) 2))))
                                          (set! count (+ count 1))
                                          x)))
                             1)
                (check-equal count 1)))
            callers))

(test "a call's continuation is for later calls, and not for the caller"
  (for-each (lambda (call)
              (let ((k (call (lambda () (call/cc values)))))
                (check-error (k 1) "cannot enter")
                (check-equal (call (lambda () (k 2))) 2)))
            callers))

(test "a guest escapes from its own sandbox's call, but not through the host's"
  (let ((s (make-sandbox)))
    (sandbox-define! s 'self s)
    (sandbox-define! s 'back (sandbox-export (lambda (thunk) (sandbox-call s thunk))))
    (sandbox-eval s '(define (try call)
                       (display (guard (e (#t (error-object-message e)))
                                  (call/cc (lambda (k) (call (lambda () (k 1))) 2))))))
    (sandbox-eval s '(try (lambda (thunk) (sandbox-call self thunk))))
    (sandbox-eval s '(try (lambda (thunk) ((sandbox-wrap self thunk)))))
    (check-equal (sandbox-output s) "11")
    (sandbox-eval s '(try back))
    (check-equal (sandbox-output s) "continuation: cannot cross the edge of a sandbox")))

(test "a later evaluation may use an earlier one's continuation, whoever calls it"
  (let ((s (make-sandbox)))
    (sandbox-eval s '(define k #f))
    (sandbox-eval s '(+ 1 (call/cc (lambda (c) (set! k c) 0))))
    (check-equal (limited (lambda () (sandbox-eval s '(k 4)))) 5)))

(test "exit runs the exits of the callers in its sandbox, and no others"
  (for-each
   (lambda (call)
     (let ((s (make-sandbox))
           (left 0))
       (dynamic-wind
        void
        (lambda ()
          (check-error
           (sandbox-eval s `(let ((wound (lambda (n thunk)
                                           (dynamic-wind void thunk (lambda () (display n))))))
                              (wound 3 (lambda ()
                                         (,call (lambda ()
                                                  (wound 2 (lambda ()
                                                             (,call (lambda () (wound 1 exit)))))))
                                         (display "skipped")))))
           "exit")
          (check-equal left 0))
        (lambda () (set! left (+ left 1))))
       (check-equal (sandbox-output s) "123")))
   '(call-in-nested-thread (lambda (thunk) (call-under-limits thunk 'steps 1000000)))))

(finish)
