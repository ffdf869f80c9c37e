;; Section 6.1: unbounded recursion under a 64 MB limit is stopped, and the program goes on.
;; run: --accounting precise
;; run: --accounting blame-child
;; run: --accounting blame-parent
;; stderr: thread: the custodian has been shut down

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (show-stopped label . custodians)
  (apply show label (map (lambda (c) (if (custodian-shut-down? c) 'stopped 'alive)) custodians)))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

;; Runs THUNK on a new thread and returns its value.
(define (on-new-thread thunk)
  (let ((result #f))
    (thread-wait (thread (lambda () (set! result (thunk)))))
    result))

(define root (current-custodian))

(let ([child-custodian (make-custodian)])
  (custodian-limit-memory child-custodian
                          (* 64 1024 1024) child-custodian)
  (current-custodian child-custodian)
  (thread-wait ; blocks until the thread completes
   (thread (lambda ()
             (let loop ()
               (+ 1 (loop)))))))

;; The main thread's current custodian is now the dead child, but the root still manages it.
(show-stopped "root, child" root (current-custodian))
(show "a thread under the dead child" (attempt (lambda () (thread void))))
(current-custodian root)
(show "a thread under the root" (on-new-thread (lambda () 'runs)))
