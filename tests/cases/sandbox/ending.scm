;; sandbox-kill, a guest's exit and a shutdown each end one sandbox with its threads, and no other.
;; stderr: sandbox-eval: the sandbox has ended, for the reason
;; stderr: sandbox-eval: the guest exited with status
;; stderr: sandbox-eval: the evaluation was shut down
;; stderr: kill-thread: the current custodian does not manage the thread

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

(define (outcome s datum) (attempt (lambda () (sandbox-eval s datum))))
(define (reason s) (custodian-shutdown-reason (sandbox-custodian s)))
(define start-thread '(thread (lambda () (sleep 1000))))
(define survivor (make-sandbox))

(define killed (make-sandbox))
(define background (sandbox-eval killed start-thread))
(show "a guest's thread outlives its evaluation" (thread-running? background))
(sandbox-kill killed)
(show "after a kill" (sandbox-alive? killed) (thread-dead? background) (reason killed))
(show "evaluating there" (outcome killed '(+ 1 2)))
(sandbox-kill killed)

(define leaving (make-sandbox))
(define left-behind (sandbox-eval leaving start-thread))
(outcome leaving '(exit 7))
(show "after the guest's exit" (sandbox-alive? leaving) (thread-dead? left-behind))

(define suicidal (make-sandbox))
(show "a guest shuts its evaluation's custodian down"
      (outcome suicidal '(custodian-shutdown-all (current-custodian))))
(show "alive" (sandbox-alive? suicidal))

(define busy (make-sandbox))
(define running (make-semaphore 0))
(sandbox-define! busy 'running running)
(thread (lambda () (semaphore-wait running) (sandbox-kill busy)))
(show "killed during an evaluation"
      (outcome busy '(begin (semaphore-post running) (let loop () (loop)))))

(define owner (make-custodian))
(define owned (parameterize ((current-custodian owner)) (make-sandbox)))
(custodian-shutdown-all owner)
(show "its maker's custodian is shut down" (sandbox-alive? owned) (reason owned))

(sandbox-define! survivor 'host-thread (current-thread))
(show "a guest cannot kill the host's thread" (outcome survivor '(kill-thread host-thread)))
(show "the survivor" (sandbox-alive? survivor) (sandbox-eval survivor '(* 6 7)))
