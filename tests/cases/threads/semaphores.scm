;; A semaphore counts posts, blocks at zero, and gives mutual exclusion.
;; stderr: make-semaphore: expected a non-negative fixnum, but got

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

(define (drain s) (let loop ((n 0)) (if (semaphore-try-wait? s) (loop (+ n 1)) n)))

(show "initial counts" (drain (make-semaphore)) (drain (make-semaphore 3)))
(show "kinds" (semaphore? (make-semaphore)) (semaphore? (make-channel)))
(show "a negative count" (attempt (lambda () (make-semaphore -1))))

(define s (make-semaphore 0))
(define passed (make-channel))
(define waiters
  (map (lambda (i) (thread (lambda () (semaphore-wait s) (channel-put passed 'passed)))) (iota 3)))
(semaphore-post s)
(semaphore-post s)
(channel-get passed)
(channel-get passed)
(show "two posts do not let a third through" (sync/timeout 0.05 passed))
(semaphore-post s)
(show "a third post does" (channel-get passed))
(show "left over" (drain s))

;; The yield between the read and the write would lose updates without the lock.
(define lock (make-semaphore 1))
(define total 0)
(define (add-one) (let ((old total)) (sleep 0) (set! total (+ old 1))))
(for-each thread-wait
          (map (lambda (i)
                 (thread (lambda ()
                           (do ((k 0 (+ k 1))) ((= k 100)) (call-with-semaphore lock add-one)))))
               (iota 10)))
(show "total" total)

(show "values come back"
      (call-with-values (lambda () (call-with-semaphore lock (lambda () (values 1 2)))) list))
(show "held inside"
      (call-with-semaphore lock (lambda () (call-with-semaphore lock void (lambda () 'busy)))))
(show "extra arguments" (call-with-semaphore lock + #f 1 2 3))
(show "an error inside" (attempt (lambda () (call-with-semaphore lock (lambda () (error "no"))))))
(show "an escape" (call/cc (lambda (k) (call-with-semaphore lock (lambda () (k 'escaped))))))
(show "the lock is free, once" (drain lock))
