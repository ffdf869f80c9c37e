;; `sync` takes choices and wrappers apart, has %choose-evt commit one base event, and applies that
;; one's wrappers.

(document always-evt "always-evt An event that is always ready.")
(define always-evt (%constant-evt #t))
(document never-evt "never-evt An event that is never ready.")
(define never-evt (%constant-evt #f))

(define %mail-evt (%make-mail-evt))

(define (thread-receive-evt)
  "(thread-receive-evt) An event that is ready while the waiting thread has mail."
  %mail-evt)

;; Choices that share parts can stand for exponentially many events. So after this many choices,
;; one that is met again is skipped.
(define %sync-choices-unchecked 1000)

;; A list of (base-event wrapper ...), with the innermost wrapper first.
(define (%base-events who events)
  ;; PENDING has (events . wrappers) for each unfinished choice. SEEN is a count, then a table.
  (let next ((events events) (wrappers '()) (pending '()) (found '()) (seen 0))
    (cond
     ((pair? events)
      (let unwrap ((event (car events)) (inner wrappers))
        (cond
         ((%evt-wrapper event)
          => (lambda (wrapper) (unwrap (%evt-wrapped event) (cons wrapper inner))))
         ((%evt-choices event)
          => (lambda (choices)
               (if (and (hash-table? seen) (hash-table-exists? seen event))
                   (next (cdr events) wrappers pending found seen)
                   (next choices inner (cons (cons (cdr events) wrappers) pending) found
                         (%note-choice seen event)))))
         ((evt? event) (next (cdr events) wrappers pending (cons (cons event inner) found) seen))
         (else (%wrong-type who "an event" event)))))
     ((pair? pending) (next (caar pending) (cdar pending) (cdr pending) found seen))
     (else found))))

(define (%note-choice seen choice)
  (cond ((hash-table? seen) (hash-table-set! seen choice #t) seen)
        ((< seen %sync-choices-unchecked) (+ seen 1))
        (else (make-hash-table eq?))))

;; RESULT may be several values. The last wrapper is a tail call.
(define (%apply-wrappers wrappers result)
  (define (call wrapper)
    (if (%values? result) (apply wrapper (%values->list result)) (wrapper result)))
  (cond ((null? wrappers) result)
        ((null? (cdr wrappers)) (call (car wrappers)))
        (else (%apply-wrappers (cdr wrappers) (call (car wrappers))))))

;; Calls ON-TIMEOUT, unless that is #f, if DEADLINE comes first.
(define (%sync who events deadline on-timeout)
  (let* ((found (%base-events who events))
         (size (+ (length found) 1))
         (choices (make-vector size #f))
         (wrappers (make-vector size #f)))
    ;; A Fisher-Yates shuffle, so that each ready event is as likely as any to be the first.
    (do ((rest found (cdr rest))
         (index 1 (+ index 1)))
        ((null? rest))
      (let ((place (if (= index 1) 1 (+ (%draw-choice index) 1))))
        (vector-set! choices index (vector-ref choices place))
        (vector-set! wrappers index (vector-ref wrappers place))
        (vector-set! choices place (caar rest))
        (vector-set! wrappers place (cdar rest))))
    (let choose ()
      (let* ((chosen (%choose-evt choices deadline))
             (index (vector-ref choices 0))
             (result (and index (%isolate-commit (vector-ref choices index) chosen))))
        (cond ((not index) (and on-timeout (on-timeout)))
              ((eq? result %isolate-later)
               (vector-set! choices 0 #f)
               (choose))
              (else (%apply-wrappers (vector-ref wrappers index) result)))))))

(define (sync . events)
  "(sync event ...) Blocks until one of the EVENTs is ready, and returns that one's result."
  (%sync 'sync events #f #f))

(define (sync/timeout timeout . events)
  "(sync/timeout timeout event ...) Like sync, but #f after TIMEOUT seconds, or a thunk's result."
  (cond ((not timeout) (%sync 'sync/timeout events #f #f))
        ((%seconds? timeout)
         (%sync 'sync/timeout events (if (zero? timeout) 0 (%time-after timeout)) #f))
        ((and (procedure? timeout) (%procedure-accepts? timeout 0))
         (%sync 'sync/timeout events 0 timeout))
        (else
         (%wrong-type 'sync/timeout "a non-negative number of seconds, a thunk or #f" timeout))))
