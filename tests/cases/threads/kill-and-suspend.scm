;; kill-thread ends a thread without running its code; thread-suspend holds it until thread-resume.
;; stderr: kill-thread: the current custodian does not manage the thread
;; stderr: thread-suspend: the current custodian does not manage the thread

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))
(define (spawn c thunk) (parameterize ((current-custodian c)) (thread thunk)))
(define (block-forever) (let wait () (sleep 1000) (wait)))

;; Lets other threads reach their next blocking point. No result depends on whether they do.
(define (pause) (sleep 0.01))

(define (make-log)
  (let ((entries '()))
    (case-lambda
      (() (let ((all (reverse entries))) (set! entries '()) all))
      ((entry) (set! entries (cons entry entries))))))

(define note (make-log))
(define ready (make-semaphore 0))
(define (state t) (list (thread-running? t) (thread-dead? t)))
(define lock (make-semaphore 1))

(define victim
  (thread (lambda ()
            (guard (e (#t (note 'handler)))
              (dynamic-wind
               (lambda () (note 'enter))
               (lambda () (call-with-semaphore lock (lambda () (semaphore-post ready) (block-forever))))
               (lambda () (note 'exit)))))))
(semaphore-wait ready)
(kill-thread victim)
(show "running, dead after a kill" (state victim))
(pause)
(show "what it ran" (note))
(show "its lock was released" (semaphore-try-wait? lock))
(kill-thread victim)
(thread-resume victim)
(show "after another kill and a resume" (state victim))

(thread-wait (thread (lambda () (note 'before) (kill-thread (current-thread)) (note 'after))))
(show "a thread kills itself" (note))

(define ticks 0)
(define ticker (thread (lambda () (let loop () (set! ticks (+ ticks 1)) (loop)))))
(define (wait-for-ticks) (let ((old ticks)) (let loop () (when (= ticks old) (sleep 0.001) (loop)))))
(wait-for-ticks)
(thread-suspend ticker)
(thread-suspend ticker)
(show "running, dead while suspended" (state ticker))
(show "it stands still" (let ((old ticks)) (sleep 0.05) (= ticks old)))
(thread-resume ticker)
(wait-for-ticks)
(show "one resume undoes two suspends" (state ticker))
(thread-suspend ticker)
(kill-thread ticker)
(show "killed while suspended" (state ticker))

;; A thread may be killed only by one whose current custodian manages it.
(define outsider (thread block-forever))
(thread-wait
 (spawn (make-custodian)
        (lambda ()
          (show "killing from a child custodian" (attempt (lambda () (kill-thread outsider))))
          (show "suspending" (attempt (lambda () (thread-suspend outsider)))))))
(show "the outsider" (state outsider))
