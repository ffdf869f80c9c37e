;; Outcomes (src/sandbox/outcome.h), for whoever has waited for one.

(define (%returned value)
  (%make-outcome %outcome-returned value))

(define (%raised exception)
  (%make-outcome %outcome-raised exception))

;; Whether the evaluation came to an end of its own, and was not stopped.
(define (%outcome-finished? outcome)
  (or (%outcome-is? outcome %outcome-returned) (%outcome-is? outcome %outcome-raised)))

;; WHO is #f for a message that goes to C, and so names no procedure.
(define (%message-from who message)
  (if who (string-append (symbol->string who) ": " message) message))

;; Its backtrace goes on from where OUTCOME was stopped, which is text, to the waiter's calls.
(define (%limit-error who subject outcome)
  (let* ((isolate? (eq? subject %subject-isolate))
         (text (%outcome-text outcome subject))
         (message (if isolate? "the isolate was stopped by a limit:" (string-append text ":")))
         (where (%outcome-backtrace outcome))
         (stopped (if isolate? (string-append "  " text "\n" where) where))
         (problem (%make-error 'limit
                               (%message-from who message)
                               (%literal-cons (%outcome-payload outcome) '() #f 0 0))))
    (%reworded-error problem
                     (error-object-message problem)
                     (error-object-irritants problem)
                     (cons (vector stopped #f 0 0) (%error-trace problem)))))

;; Returns, raises or escapes as the evaluation did. If it was stopped, raises an error about SUBJECT.
(define (%outcome-values who subject outcome)
  (let ((payload (%outcome-payload outcome)))
    (cond ((%outcome-is? outcome %outcome-returned) payload)
          ((%outcome-is? outcome %outcome-raised) (%raise-as-callee payload))
          ((%outcome-is? outcome %outcome-limit) (raise (%limit-error who subject outcome)))
          (else
           (raise (%make-error (if (%outcome-is? outcome %outcome-no-memory) 'out-of-memory 'error)
                               (%message-from who (%outcome-text outcome subject))
                               (if payload (list payload) '())))))))

(define (sandbox-limit-error? x)
  "(sandbox-limit-error? x) Whether X is the error raised when a limit stops an evaluation."
  (and (error-object? x) (eq? (%error-kind x) 'limit)))

(define (sandbox-limit-error-backtrace e)
  "(sandbox-limit-error-backtrace error) The lines that say where the limit stopped it, if any."
  (if (sandbox-limit-error? e)
      (vector-ref (car (%error-trace e)) 0)
      (%wrong-type 'sandbox-limit-error-backtrace "a sandbox limit error" e)))

(define (sandbox-limit-error-reason e)
  "(sandbox-limit-error-reason error) The shutdown reason behind ERROR, such as memory-limit."
  (if (sandbox-limit-error? e)
      (car (error-object-irritants e))
      (%wrong-type 'sandbox-limit-error-reason "a sandbox limit error" e)))
