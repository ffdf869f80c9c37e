;; Threads, custodians and memory: what must call a procedure, or come back to the same deadline.

(document current-custodian
  "(current-custodian [custodian]) The parameter for who manages new threads and ports.")
(define current-custodian (%make-builtin-parameter %current-custodian))

;; #f, or what to call on an exception that ends a thread for which nobody waits.
(define %on-uncaught (%make-builtin-parameter #f))

;; The report comes before the exits, as they may never finish.
(define (%uncaught-exception exception)
  (define (finish . ignored)
    (%set-handlers! '())
    (%unwind-all)
    (%end-thread exception))
  (unless (%thread-watched?)
    (with-exception-handler finish
                            (lambda ()
                              (when (%on-uncaught) ((%on-uncaught) exception))
                              (%report-error exception (current-error-port)))))
  (finish))

;; Passes the content of BOX through CHANGE at one instant, and returns what it was. CHANGE is
;; called again if another thread got there first.
(define (%box-update! box change)
  (let ((old (unbox box)))
    (if (%box-replace! box old (change old)) old (%box-update! box change))))

(define (%seconds? x)
  (and (real? x) (>= x 0)))

(define sleep
  (case-lambda
    (()
     "(sleep [seconds]) Blocks for at least SECONDS. With none, or 0, lets other threads run."
     (%yield))
    ((seconds)
     (cond ((not (%seconds? seconds))
            (%wrong-type 'sleep "a non-negative number of seconds" seconds))
           ((zero? seconds) (%yield))
           (else (%sleep-until (%time-after seconds)))))))

(define call-in-nested-thread
  (case-lambda
    ((thunk)
     "(call-in-nested-thread thunk [custodian]) Calls THUNK on a new thread, and ends as it does."
     (call-in-nested-thread thunk (current-custodian)))
    ((thunk custodian)
     (unless (and (procedure? thunk) (%procedure-accepts? thunk 0))
       (%wrong-type 'call-in-nested-thread "a procedure of no arguments" thunk))
     (let ((outcome (%await-outcome (%call-in-nested-thread custodian (%as-callee thunk)))))
       (if (%outcome-finished? outcome)
           (%outcome-values 'call-in-nested-thread %subject-call outcome)
           (%fail 'error "call-in-nested-thread: the thread was killed"))))))

(define (%check-failure-thunk who thunk)
  (unless (or (not thunk) (and (procedure? thunk) (%procedure-accepts? thunk 0)))
    (%wrong-type who "a procedure of no arguments or #f" thunk)))

;; A break must not come between taking the post and the exit that gives it back. A continuation
;; that comes back into the call takes a post again.
(define (%call-holding-semaphore semaphore procedure failure arguments)
  (unless (semaphore? semaphore) (%wrong-type 'call-with-semaphore "a semaphore" semaphore))
  (unless (procedure? procedure) (%wrong-type 'call-with-semaphore "a procedure" procedure))
  (%check-failure-thunk 'call-with-semaphore failure)
  (%hold-off-break!)
  (if (if failure (semaphore-try-wait? semaphore) (semaphore-wait semaphore))
      (%call-wound (lambda () (semaphore-wait semaphore))
                   (lambda () (apply procedure arguments))
                   (lambda () (semaphore-post semaphore)))
      (failure)))

(define call-with-semaphore
  (case-lambda
    ((semaphore procedure)
     "(call-with-semaphore semaphore procedure [failure] x ...) Calls PROCEDURE holding a post."
     (%call-holding-semaphore semaphore procedure #f '()))
    ((semaphore procedure failure . arguments)
     (%call-holding-semaphore semaphore procedure failure arguments))))

(define (accounting-statistics)
  "(accounting-statistics) An association list of the collector's figures. Pauses are in seconds."
  (let-values (((minor full audits bytes pause) (%accounting-figures)))
    (list (cons 'minor-collections minor)
          (cons 'full-collections full)
          (cons 'audits audits)
          (cons 'accounting-bytes bytes)
          (cons 'longest-pause (/ pause 1e9)))))
