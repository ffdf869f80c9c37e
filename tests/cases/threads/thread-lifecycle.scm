;; A thread runs its thunk once, can be waited for, and does not keep the program running.
;; stderr: thread: expected a procedure of no arguments, but got

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

;; Runs THUNK on a new thread and returns its value.
(define (on-new-thread thunk)
  (let ((result #f))
    (thread-wait (thread (lambda () (set! result (thunk)))))
    result))

(define gate (make-semaphore 0))
(define seen #f)
(define t (thread (lambda () (semaphore-wait gate) (set! seen (current-thread)) (values 1 2))))
(define (state t) (list (thread-running? t) (thread-dead? t)))

(show "threads" (thread? t) (thread? (current-thread)) (thread? void))
(show "running, dead while blocked" (state t))
(semaphore-post gate)
(thread-wait t)
(show "running, dead at the end" (state t))
(show "it knew itself" (eq? seen t) (eq? seen (current-thread)))
(thread-wait t)
(show "a second wait returns" (state t))
(show "a thread of a non-procedure" (attempt (lambda () (thread 42))))

(define orphan #f)
(thread-wait (thread (lambda () (set! orphan (thread (lambda () (semaphore-wait gate)))))))
(show "a thread outlives its creator" (state orphan))
(define waiters (map (lambda (i) (thread (lambda () (thread-wait orphan)))) (iota 5)))
(semaphore-post gate)
(for-each thread-wait waiters)
(show "five waiters all wake" (map thread-dead? waiters))

(define (depth n) (if (= n 0) 0 (+ 1 (depth (- n 1)))))
(show "deep recursion on a thread" (on-new-thread (lambda () (depth 1000000))))

(define start (current-inexact-milliseconds))
(sleep 0.05)
(show "sleep waits" (>= (- (current-inexact-milliseconds) start) 45))

(define sleeper (thread (lambda () (sleep 60) (displayln "too late"))))
(define spinner (thread (lambda () (let spin () (spin)))))
(show "the program ends with two threads running" (map thread-running? (list sleeper spinner)))
