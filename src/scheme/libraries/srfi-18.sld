;; SRFI 18, on Tally's own threads.
;; - What the SRFI adds to a thread is in a weak table of the top level's.
;; - Any thread may be killed at any step, so nothing here takes a lock. A mutex is a queue of
;;   claims, each watching the one before it (Craig, Landin and Hagersten's lock).

(define-library (srfi 18)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) remove))
  (export current-thread thread? make-thread thread-name thread-specific thread-specific-set!
          thread-start! thread-yield! thread-sleep! thread-terminate! thread-join! mutex? make-mutex
          mutex-name mutex-specific mutex-specific-set! mutex-state mutex-lock! mutex-unlock!
          condition-variable? make-condition-variable condition-variable-name
          condition-variable-specific condition-variable-specific-set! condition-variable-signal!
          condition-variable-broadcast! current-time time? time->seconds seconds->time
          current-exception-handler with-exception-handler raise join-timeout-exception?
          abandoned-mutex-exception? terminated-thread-exception? uncaught-exception?
          uncaught-exception-reason)
  (begin
    ;;; Time

    (document time? "(time? object) Whether OBJECT is a point in time.")
    (document time->seconds "(time->seconds time) The seconds from the start of 1970 to TIME.")
    (define-record-type <time>
      (make-time seconds)
      time?
      (seconds time->seconds))

    (define (number-of-seconds? object)
      (and (real? object) (= object object)))

    (define (current-time)
      "(current-time) The present point in time."
      (make-time (/ (current-inexact-milliseconds) 1000)))

    (define (seconds->time seconds)
      "(seconds->time seconds) The point in time that is SECONDS after the start of 1970."
      (unless (number-of-seconds? seconds) (%wrong-type 'seconds->time "a real number" seconds))
      (make-time seconds))

    ;; A deadline for %sync: #f for none, and 0 for one that has passed.
    (define (deadline-of who timeout)
      (cond ((not timeout) #f)
            ((time? timeout)
             (deadline-of who (- (time->seconds timeout) (time->seconds (current-time)))))
            ((not (number-of-seconds? timeout))
             (%wrong-type who "a time, a number of seconds or #f" timeout))
            ((> timeout 0) (%time-after timeout))
            (else 0)))

    ;;; Exceptions

    (document join-timeout-exception?
      "(join-timeout-exception? object) Whether thread-join! raised OBJECT for a timeout.")
    (define-record-type <join-timeout-exception> (join-timeout) join-timeout-exception?)

    (document abandoned-mutex-exception?
      "(abandoned-mutex-exception? object) Whether mutex-lock! raised OBJECT for a dead owner.")
    (define-record-type <abandoned-mutex-exception> (abandoned-mutex) abandoned-mutex-exception?)

    (document terminated-thread-exception?
      "(terminated-thread-exception? object) Whether thread-join! raised it for a killed thread.")
    (define-record-type <terminated-thread-exception>
      (terminated-thread)
      terminated-thread-exception?)

    (document uncaught-exception?
      "(uncaught-exception? object) Whether thread-join! raised OBJECT for a thread that raised.")
    (document uncaught-exception-reason
      "(uncaught-exception-reason exception) What the thread raised.")
    (define-record-type <uncaught-exception>
      (uncaught reason)
      uncaught-exception?
      (reason uncaught-exception-reason))

    (define (current-exception-handler)
      "(current-exception-handler) The innermost exception handler."
      (if (pair? (%handlers)) (car (%handlers)) %uncaught-exception))

    ;;; Threads

    ;; GATE is a box of the semaphore that starts the thread, or of #f once it has. JOIN is a thunk
    ;; that does what thread-join! is to do once the thread is dead.
    (define-record-type <details>
      (make-details name specific gate join)
      details?
      (name details-name)
      (specific details-specific set-details-specific!)
      (gate details-gate)
      (join details-join set-details-join!))

    (define (all-details)
      (top-level-state (top-level-in-use) 'threads make-weak-hash-table))

    (define (details-of who object)
      (unless (thread? object) (%wrong-type who "a thread" object))
      (hash-table-ref (all-details) object
                      (lambda ()
                        (let ((details (make-details #f #f (box #f) void)))
                          (hash-table-set! (all-details) object details)
                          details))))

    (define (raise-terminated)
      (raise-continuable (terminated-thread)))

    (define (new-thread thunk name)
      (unless (and (procedure? thunk) (%procedure-accepts? thunk 0))
        (%wrong-type 'make-thread "a procedure of no arguments" thunk))
      (let* ((gate (make-semaphore))
             (details (make-details name #f (box gate) raise-terminated))
             (new (thread (lambda () (run-thread gate thunk)))))
        (hash-table-set! (all-details) new details)
        new))

    ;; A continuation may bring another thread to the end of this one's THUNK.
    (define (run-thread gate thunk)
      (define (end join)
        (set-details-join! (details-of 'make-thread (current-thread)) join)
        (kill-thread (current-thread)))
      (semaphore-wait gate)
      (let ((result (with-exception-handler
                     (lambda (reason) (end (lambda () (raise-continuable (uncaught reason)))))
                     thunk)))
        (end (lambda () result))))

    (define make-thread
      (case-lambda
        ((thunk)
         "(make-thread thunk [name]) A new thread, which calls THUNK once it is started."
         (new-thread thunk #f))
        ((thunk name) (new-thread thunk name))))

    (define (thread-start! new)
      "(thread-start! thread) Lets THREAD, from make-thread, run. Returns it."
      (let ((gate (%box-update! (details-gate (details-of 'thread-start! new)) (lambda (gate) #f))))
        (unless gate (%wrong-type 'thread-start! "a thread that has not been started" new))
        (semaphore-post gate)
        new))

    (define (thread-name object)
      "(thread-name thread) The name that it was made with, or #f."
      (details-name (details-of 'thread-name object)))

    (define (thread-specific object)
      "(thread-specific thread) What was last stored with it, or #f."
      (details-specific (details-of 'thread-specific object)))

    (define (thread-specific-set! object value)
      "(thread-specific-set! thread object) Store OBJECT with THREAD."
      (set-details-specific! (details-of 'thread-specific-set! object) value))

    (define (thread-yield!)
      "(thread-yield!) Lets other threads run."
      (%yield))

    (define (thread-sleep! timeout)
      "(thread-sleep! timeout) Blocks until TIMEOUT, which is a time or a number of seconds."
      (unless timeout (%wrong-type 'thread-sleep! "a time or a number of seconds" timeout))
      (let ((deadline (deadline-of 'thread-sleep! timeout)))
        (if (eqv? deadline 0) (%yield) (%sleep-until deadline))))

    (define (thread-terminate! object)
      "(thread-terminate! thread) Ends THREAD at once, which abandons its mutexes."
      (let ((details (details-of 'thread-terminate! object)))
        (define (note!)
          (when (eq? (details-join details) void) (set-details-join! details raise-terminated)))
        (unless (thread-dead? object)
          (when (eq? object (current-thread)) (note!))
          (kill-thread object)
          (note!))))

    (define (join object timeout on-timeout)
      (let ((details (details-of 'thread-join! object)))
        (if (%sync 'thread-join! (list object) (deadline-of 'thread-join! timeout) #f)
            ((details-join details))
            (on-timeout))))

    (define thread-join!
      (case-lambda
        ((object)
         "(thread-join! thread [timeout default]) Waits for THREAD to end, and returns its result."
         (thread-join! object #f))
        ((object timeout) (join object timeout (lambda () (raise-continuable (join-timeout)))))
        ((object timeout default) (join object timeout (lambda () default)))))

    ;;; Mutexes

    (document mutex? "(mutex? object) Whether OBJECT is a mutex.")
    (document mutex-name "(mutex-name mutex) The name that it was made with, or #f.")
    (document mutex-specific "(mutex-specific mutex) What was last stored with it, or #f.")
    (document mutex-specific-set! "(mutex-specific-set! mutex object) Store OBJECT with MUTEX.")
    (define-record-type <mutex>
      (new-mutex name specific last holder)
      mutex?
      (name mutex-name)
      (specific mutex-specific mutex-specific-set!)
      (last mutex-last)                        ; a box of the latest claim
      (holder mutex-holder set-mutex-holder!)) ; the latest that got the mutex

    ;; STATUS goes from waiting to withdrawn, or to held and then released. THREAD is the waiter,
    ;; then the owner or #f. If it dies, the claim lapses. CHANGED is posted when either changes.
    (define-record-type <claim>
      (make-claim status thread previous changed)
      claim?
      (status claim-status set-claim-status!)
      (thread claim-thread set-claim-thread!)
      (previous claim-previous set-claim-previous!)
      (changed claim-changed set-claim-changed!))

    (define make-mutex
      (case-lambda
        (() "(make-mutex [name]) A new mutex, which is unlocked." (make-mutex #f))
        ((name)
         (let ((claim (make-claim 'released #f #f #f))) (new-mutex name #f (box claim) claim)))))

    (define (checked-mutex who object)
      (if (mutex? object) object (%wrong-type who "a mutex" object)))

    (define (claim-state claim)
      (let* ((holder (claim-thread claim))
             (dead? (and holder (thread-dead? holder)))
             (status (claim-status claim)))
        (cond ((not (eq? holder (claim-thread claim))) (claim-state claim))
              ((not dead?) status)
              ((eq? status 'held) 'abandoned)
              ((eq? status 'waiting) 'withdrawn)
              (else status))))

    (define (settle! claim status)
      (set-claim-status! claim status)
      (semaphore-post (claim-changed claim))
      (set-claim-thread! claim #f))

    ;; Waits until CLAIM is first. Returns the state of the one before it, or #f if DEADLINE comes.
    (define (await-turn claim deadline)
      (let* ((previous (claim-previous claim))
             (changed (claim-changed previous))
             (holder (claim-thread previous))
             (state (claim-state previous)))
        (case state
          ((released abandoned) state)
          ((withdrawn)
           (set-claim-previous! claim (claim-previous previous))
           (await-turn claim deadline))
          (else (and (%sync 'mutex-lock! (list (semaphore-peek-evt changed) (or holder never-evt))
                            deadline #f)
                     (await-turn claim deadline))))))

    (define (take! mutex claim owner)
      (set-mutex-holder! mutex claim)
      (set-claim-status! claim 'held)
      (set-claim-previous! claim #f)
      (unless (eq? owner (claim-thread claim))
        (let ((changed (claim-changed claim)))
          (set-claim-thread! claim owner)
          (set-claim-changed! claim (make-semaphore))
          (semaphore-post changed))))

    (define (lock! mutex timeout owner)
      (let ((last (mutex-last (checked-mutex 'mutex-lock! mutex)))
            (deadline (deadline-of 'mutex-lock! timeout))
            (claim (make-claim 'waiting (current-thread) #f (make-semaphore))))
        (define (enter)
          (%box-update! last (lambda (previous) (set-claim-previous! claim previous) claim))
          (let ((state (await-turn claim deadline)))
            (when state (take! mutex claim owner))
            state))
        (define (leave)
          (when (eq? (claim-status claim) 'waiting) (settle! claim 'withdrawn)))
        (unless (or (not owner) (thread? owner)) (%wrong-type 'mutex-lock! "a thread or #f" owner))
        (let ((state (dynamic-wind void enter leave)))
          (if (eq? state 'abandoned) (raise-continuable (abandoned-mutex)) (and state #t)))))

    (define mutex-lock!
      (case-lambda
        ((mutex)
         "(mutex-lock! mutex [timeout owner]) Locks MUTEX. Returns #f if TIMEOUT comes first."
         (lock! mutex #f (current-thread)))
        ((mutex timeout) (lock! mutex timeout (current-thread)))
        ((mutex timeout owner) (lock! mutex timeout owner))))

    (define (mutex-state mutex)
      "(mutex-state mutex) Its owner, or not-owned, abandoned or not-abandoned."
      ;; NEXT is the earliest waiter so far, which has the mutex as soon as it is free.
      (let look ((claim (unbox (mutex-last (checked-mutex 'mutex-state mutex)))) (next #f))
        (let* ((previous (claim-previous claim))
               (holder (claim-thread claim)))
          (case (claim-state claim)
            ((waiting) (look previous holder))
            ((withdrawn) (look previous next))
            ((held) (or holder 'not-owned))
            ((abandoned) (or next 'abandoned))
            (else (or next 'not-abandoned))))))

    (define (release! mutex)
      (let ((claim (mutex-holder mutex)))
        (when (eq? (claim-status claim) 'held) (settle! claim 'released))
        #t))

    ;;; Condition variables

    (document condition-variable?
      "(condition-variable? object) Whether OBJECT is a condition variable.")
    (document condition-variable-name
      "(condition-variable-name variable) The name that it was made with, or #f.")
    (document condition-variable-specific
      "(condition-variable-specific variable) What was last stored with it, or #f.")
    (document condition-variable-specific-set!
      "(condition-variable-specific-set! variable object) Store OBJECT with VARIABLE.")
    ;; QUEUE is a box of two lists: the earlier waiters in order, and the later in reverse. A waiter
    ;; is a pair of a thread and a semaphore. Whoever takes it out of the queue decides its fate.
    (define-record-type <condition-variable>
      (new-condition-variable name specific queue)
      condition-variable?
      (name condition-variable-name)
      (specific condition-variable-specific condition-variable-specific-set!)
      (queue condition-variable-queue))

    (define no-waiters '(() . ()))

    (define make-condition-variable
      (case-lambda
        (()
         "(make-condition-variable [name]) A new condition variable."
         (make-condition-variable #f))
        ((name) (new-condition-variable name #f (box no-waiters)))))

    (define (queue-of who object)
      (if (condition-variable? object)
          (condition-variable-queue object)
          (%wrong-type who "a condition variable" object)))

    (define (waiters-in queue)
      (append (car queue) (reverse (cdr queue))))

    (define (release-and-wait! mutex queue deadline)
      (define waiter (cons (current-thread) (make-semaphore)))
      (define signalled? #f)
      (define (leave queue)
        (let ((waiters (waiters-in queue)))
          (set! signalled? (not (memq waiter waiters)))
          (list (remove (lambda (other) (eq? other waiter)) waiters))))
      (dynamic-wind
       void
       (lambda ()
         (%box-update! queue (lambda (queue) (cons (car queue) (cons waiter (cdr queue)))))
         (release! mutex)
         (set! signalled? (and (%sync 'mutex-unlock! (list (cdr waiter)) deadline #f) #t)))
       (lambda () (unless signalled? (%box-update! queue leave))))
      signalled?)

    (define mutex-unlock!
      (case-lambda
        ((mutex)
         "(mutex-unlock! mutex [variable timeout]) \
          Unlocks MUTEX, and waits on the condition VARIABLE. Returns #f if TIMEOUT comes first."
         (release! (checked-mutex 'mutex-unlock! mutex)))
        ((mutex variable) (mutex-unlock! mutex variable #f))
        ((mutex variable timeout)
         (if variable
             (release-and-wait! (checked-mutex 'mutex-unlock! mutex)
                                (queue-of 'mutex-unlock! variable)
                                (deadline-of 'mutex-unlock! timeout))
             (mutex-unlock! mutex)))))

    (define (condition-variable-signal! variable)
      "(condition-variable-signal! variable) Wakes the thread that has waited on it longest."
      (define waiter #f)
      (define (take queue)
        (let ((queue (if (null? (car queue)) (list (reverse (cdr queue))) queue)))
          (set! waiter (and (pair? (car queue)) (caar queue)))
          (if waiter (cons (cdar queue) (cdr queue)) queue)))
      (%box-update! (queue-of 'condition-variable-signal! variable) take)
      (when waiter
        (if (thread-dead? (car waiter))
            (condition-variable-signal! variable)
            (semaphore-post (cdr waiter)))))

    (define (condition-variable-broadcast! variable)
      "(condition-variable-broadcast! variable) Wakes all the threads that wait on it."
      (for-each (lambda (waiter) (semaphore-post (cdr waiter)))
                (waiters-in (%box-update! (queue-of 'condition-variable-broadcast! variable)
                                          (lambda (queue) no-waiters)))))))
