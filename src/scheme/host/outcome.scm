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

;; Returns, raises or escapes as the evaluation did. If it was stopped, raises an error about SUBJECT.
(define (%outcome-values who subject outcome)
  (let ((payload (%outcome-payload outcome)))
    (define (fail kind text irritants)
      (raise (%make-error kind (%message-from who text) irritants)))
    (cond ((%outcome-is? outcome %outcome-returned) payload)
          ((%outcome-is? outcome %outcome-raised) (%raise-as-callee payload))
          ((%outcome-is? outcome %outcome-limit)
           (fail 'limit
                 (if (eq? subject %subject-isolate)
                     "the isolate was stopped by a limit:"
                     (string-append (%outcome-text outcome subject) ":"))
                 (%literal-cons payload '() #f 0 0)))
          (else (fail (if (%outcome-is? outcome %outcome-no-memory) 'out-of-memory 'error)
                      (%outcome-text outcome subject)
                      (if payload (list payload) '()))))))

(define (sandbox-limit-error? x)
  "(sandbox-limit-error? x) Whether X is the error raised when a limit stops an evaluation."
  (and (error-object? x) (eq? (%error-kind x) 'limit)))

(define (sandbox-limit-error-reason e)
  "(sandbox-limit-error-reason error) The shutdown reason behind ERROR, such as memory-limit."
  (if (sandbox-limit-error? e)
      (car (error-object-irritants e))
      (%wrong-type 'sandbox-limit-error-reason "a sandbox limit error" e)))
