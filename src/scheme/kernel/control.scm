;; Control: multiple values, dynamic-wind, exceptions and parameters (R7RS 6.10, 6.11, 4.2.6).
;; A procedure that returns a thunk's result keeps it in one variable, however many values it is.

(define call/cc call-with-current-continuation)

(define (call-with-values producer consumer)
  "(call-with-values producer consumer) Call CONSUMER with the values of (PRODUCER)."
  (unless (procedure? producer) (%wrong-type 'call-with-values "a procedure" producer))
  (unless (procedure? consumer) (%wrong-type 'call-with-values "a procedure" consumer))
  (%apply-values consumer (producer)))

(define (%values->list result)
  (%apply-values (lambda items items) result))

;; A winder remembers the handlers and parameters that its thunks run with.
(define-record-type winder
  (make-winder depth callers before after handlers parameters)
  winder?
  (depth winder-depth)
  (callers winder-callers) ; see %as-callee
  (before winder-before)
  (after winder-after)
  (handlers winder-handlers)
  (parameters winder-parameters))

(define (winders-depth winders)
  (if (null? winders) 0 (winder-depth (car winders))))

(define (winders-callers winders)
  (if (null? winders) '() (winder-callers (car winders))))

(define (dynamic-wind before thunk after)
  "(dynamic-wind before thunk after) Call THUNK, with BEFORE on each entry and AFTER on each exit."
  (unless (procedure? before) (%wrong-type 'dynamic-wind "a procedure" before))
  (unless (procedure? thunk) (%wrong-type 'dynamic-wind "a procedure" thunk))
  (unless (procedure? after) (%wrong-type 'dynamic-wind "a procedure" after))
  (%hold-off-break!)
  (before)
  (%call-wound before thunk after))

;; The rest of a dynamic-wind, whose BEFORE is done. A break must not come between a winder's thunk
;; and the change to the list of winders, or an exit would be lost.
(define (%call-wound before thunk after)
  (let ((outer (%winders)))
    (%set-winders!
     (cons (make-winder (+ (winders-depth outer) 1) (winders-callers outer) before after
                        (%handlers) (%parameters))
           outer))
    (let ((result (thunk)))
      (%hold-off-break!)
      (%set-winders! outer)
      (after)
      result)))

;; Calls one of the thunks of the first of WINDERS, from just outside it.
(define (call-outside winders thunk)
  (%hold-off-break!)
  (%set-winders! (cdr winders))
  (%set-handlers! (winder-handlers (car winders)))
  (%set-parameters! (winder-parameters (car winders)))
  (thunk))

(define (wind-between here there)
  (cond ((eq? here there))
        ((> (winders-depth here) (winders-depth there))
         (call-outside here (winder-after (car here)))
         (wind-between (cdr here) there))
        (else
         (wind-between here (cdr there))
         (call-outside there (winder-before (car there)))
         (%set-winders! there))))

;; What a continuation does when it was captured inside other winders than the present ones.
(define (%rewind winders continuation result)
  (let ((here (winders-callers (%winders)))
        (there (winders-callers winders)))
    (cond ((eq? here there))
          ((and (callers-include? here there) (%thread-watched?))
           (%unwind-all)
           (%end-thread (make-escape continuation result)))
          ((and (null? here) (eq? (car there) (%enclosing-sandbox)))
           (%fail 'error "cannot enter a call that was made on a thread of its own")))
    (wind-between (%winders) winders)
    (continuation result)))

;;; Calls on other threads
;; A callee is a thread whose caller waits for it. If it ran the caller's continuation itself, the
;; caller's rest would run twice. So it ends with an escape instead, which the caller then makes.

(define-record-type escape
  (make-escape continuation result)
  escape?
  (continuation escape-continuation)
  (result escape-result))

;; THUNK, for a callee of the running thread's to start with. Its winders list the sandbox, or #f,
;; of each waiting caller, innermost first. Each tail of that list is the next caller's own.
(define (%as-callee thunk)
  (let ((callers (cons (%enclosing-sandbox) (winders-callers (%winders)))))
    (lambda ()
      (%set-winders! (list (make-winder 1 callers void void '() (%parameters))))
      (thunk))))

;; Whether a continuation of this sandbox's, which has the callers OTHERS, is one of CALLERS'.
(define (callers-include? callers others)
  (and (pair? callers)
       (or (and (eq? (cdr callers) others) (eq? (car callers) (%enclosing-sandbox)))
           (callers-include? (cdr callers) others))))

;; Runs the exits of this thread and of the callers in its sandbox, and then calls FINISH on RESULT.
(define (%unwind-callers finish result)
  (let ((callers (winders-callers (%winders))))
    (%unwind-all)
    (if (and (pair? callers) (eq? (car callers) (%enclosing-sandbox)) (%thread-watched?))
        (%end-thread (make-escape (lambda (result) (%unwind-callers finish result)) result))
        (finish result))))

;; Raises what a callee raised, or escapes as it did.
(define (%raise-as-callee exception)
  (if (escape? exception)
      ((escape-continuation exception) (escape-result exception))
      (raise exception)))

(define (%unwind-all)
  (wind-between (%winders) '()))

(define (with-exception-handler handler thunk)
  "(with-exception-handler handler thunk) Call THUNK, with HANDLER for what it raises."
  (unless (procedure? handler) (%wrong-type 'with-exception-handler "a procedure" handler))
  (unless (procedure? thunk) (%wrong-type 'with-exception-handler "a procedure" thunk))
  (let ((outer (%handlers)))
    (%set-handlers! (cons handler outer))
    (let ((result (thunk)))
      (%set-handlers! outer)
      result)))

(define (raise-continuable exception)
  "(raise-continuable x) Call the current exception handler with X, and return what it does."
  (let ((handlers (%handlers)))
    (when (null? handlers) (%uncaught-exception exception))
    (%set-handlers! (cdr handlers))
    (let ((result ((car handlers) exception)))
      (%set-handlers! handlers)
      result)))

;; The machine calls this in place of whatever failed, so it must never return.
(define (%raise exception)
  (let ((handlers (%handlers)))
    (if (null? handlers)
        (%uncaught-exception exception)
        (begin (%set-handlers! (cdr handlers))
               ((car handlers) exception)))
    (%fail 'error "an exception handler returned from a raise of" exception)))

;; Raised when there is no room for a better one.
(define %out-of-memory-error (%make-error 'out-of-memory "out of memory" '()))

(define (read-error? x)
  "(read-error? x) Whether X is the error that `read` raises for bad text."
  (eq? (%error-kind x) 'read))

(define (file-error? x)
  "(file-error? x) Whether X is an error from opening or using a file."
  (eq? (%error-kind x) 'file))

(define (out-of-memory-error? x)
  "(out-of-memory-error? x) Whether X is the error for an allocation that was refused."
  (eq? (%error-kind x) 'out-of-memory))

(define (permission-error? x)
  "(permission-error? x) Whether X is the error for something that a sandbox may not do."
  (eq? (%error-kind x) 'permission))

(define (break? x)
  "(break? x) Whether X is what break-thread raises."
  (eq? (%error-kind x) 'break))

(define make-parameter
  (case-lambda
    ((value)
     "(make-parameter value [converter]) A parameter, whose values all pass through CONVERTER."
     (%make-parameter value #f))
    ((value converter)
     (unless (procedure? converter) (%wrong-type 'make-parameter "a procedure" converter))
     (%make-parameter (converter value) converter))))

(define (convert-for parameter value)
  (let ((converter (%parameter-converter parameter)))
    (if converter (converter value) value)))

(define (%set-parameter! parameter value)
  (let ((converted (convert-for parameter value)))
    (thread-cell-set! (%parameter-cell parameter) converted)))

(define (%parameterize parameters values thunk)
  (let ((outer (%parameters)))
    (let bind ((parameters parameters) (values values) (inner outer))
      (cond ((null? parameters) (%set-parameters! inner))
            ((%parameter? (car parameters))
             (bind (cdr parameters)
                   (cdr values)
                   (%bind-parameter inner
                                    (car parameters)
                                    (convert-for (car parameters) (car values)))))
            (else (%wrong-type 'parameterize "a parameter" (car parameters)))))
    (let ((result (thunk)))
      (%set-parameters! outer)
      result)))
