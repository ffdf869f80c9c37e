;; Sandboxes, and evaluation under limits.
;; - A sandbox is a custodian with no access but its grants. Each evaluation is a thread under a new
;;   child of it, and that child has the limits on CPU, time and steps.
;; - What a guest can make large lies behind the custodian, so holding a sandbox costs little.
;; - An evaluation's limits are in place before its thread exists, and hold if its caller is killed.

;; Each limit is #f for none.
(define-record-type %allowance
  (%make-allowance memory cpu time steps)
  %allowance?
  (memory %allowance-memory)
  (cpu %allowance-cpu)
  (time %allowance-time)
  (steps %allowance-steps))

;; How each evaluation's thread starts. The cells, in a box, are those that the last one left.
(define-record-type %guest-state
  (%make-guest-state parameters cells)
  %guest-state?
  (parameters %guest-parameters)
  (cells %guest-cells))

;; In a sandbox, the time that each evaluation may take.
(define %evaluation-seconds (%make-builtin-parameter #f))

(document sandbox? "(sandbox? x) Whether X is a sandbox.")
(document sandbox-custodian "(sandbox-custodian sandbox) The custodian that holds all of SANDBOX.")
;; src/api/sandbox.c reads the first two fields.
(define-record-type sandbox
  (%make-sandbox custodian program allowance state-box charged-box)
  sandbox?
  (custodian sandbox-custodian)
  (program %sandbox-program)
  (allowance %sandbox-allowance)
  (state-box %sandbox-state-box)
  ;; The maker's: the port that captures, then those that the guest's own ports hold weakly.
  (charged-box %sandbox-charged-box))

(define (%sandbox-captured s)
  (car (%charged-box-value (%sandbox-charged-box s))))

;;; Keys and values

(define (%sandbox-fail who message . irritants)
  (apply %fail 'error (string-append (symbol->string who) ": " message) irritants))

;; OPTIONS as an association list, in which the last value for a key comes first.
(define (%sandbox-options who keys options)
  (let next ((options options) (found '()))
    (cond ((null? options) found)
          ((not (memq (car options) keys)) (%sandbox-fail who "unknown key" (car options)))
          ((null? (cdr options)) (%sandbox-fail who "no value for the key" (car options)))
          (else (next (cddr options) (cons (cons (car options) (cadr options)) found))))))

(define (%sandbox-limit who options key default)
  (let* ((entry (assq key options))
         (amount (if entry (cdr entry) default)))
    (cond ((not amount) #f)
          ((not (and (real? amount) (>= amount 0)))
           (%wrong-type who (string-append "a non-negative number or #f for " (symbol->string key))
                        amount))
          ((> amount 1e18) #f)
          ((memq key '(cpu time)) (and (< amount 1e9) (inexact amount)))
          (else (exact (floor amount))))))

(define (%sandbox-memory-limit who options default)
  (let ((bytes (%sandbox-limit who options 'memory default)))
    (when (and bytes (not (custodian-memory-accounting-available?)))
      (%sandbox-fail who "accounting is off, so 'memory must be #f, but is" bytes))
    bytes))

(define (%sandbox-port who options key open?)
  (let ((entry (assq key options)))
    (cond ((not entry) #f)
          ((open? (cdr entry)) (cdr entry))
          (else (%wrong-type who
                             (if (eq? key 'input-port) "an input port" "an output port")
                             (cdr entry))))))

;;; Making and ending

(define (%guest-parameter-list program input output error)
  (let bind ((parameters '())
             (rest (list current-directory (thread-cell-ref (%parameter-cell current-directory))
                         %current-program program
                         current-error-port error
                         current-input-port input
                         current-output-port output)))
    (if (null? rest)
        parameters
        (bind (%bind-parameter parameters (car rest) (cadr rest)) (cddr rest)))))

(define (%open-sandbox program keys-and-values)
  (let* ((who 'make-sandbox)
         (options (%sandbox-options who
                                    '(memory cpu time steps output handles integer-bits
                                             allow-read allow-write allow-net allow-isolates deny
                                             input-port output-port error-port)
                                    keys-and-values))
         (memory (%sandbox-memory-limit who options (* 128 1024 1024)))
         (allowance (%make-allowance #f
                                     (%sandbox-limit who options 'cpu 10)
                                     (%sandbox-limit who options 'time 60)
                                     (%sandbox-limit who options 'steps #f)))
         (output-bytes (%sandbox-limit who options 'output (* 16 1024 1024)))
         (handles (%sandbox-limit who options 'handles 64))
         (integer-bits (%sandbox-limit who options 'integer-bits 1048576))
         (captured (open-output-string))
         (input (or (%sandbox-port who options 'input-port input-port?) (open-input-string "")))
         (output (or (%sandbox-port who options 'output-port output-port?) captured))
         (error (or (%sandbox-port who options 'error-port output-port?) captured))
         (custodian (make-custodian)))
    (%confine! custodian output-bytes integer-bits)
    (%furnish-sandbox! custodian options)
    (when memory (custodian-limit-memory custodian memory))
    (when handles (custodian-limit-handles custodian handles))
    (let ((parameters (%guest-parameter-list program
                                             (%borrowed-port input)
                                             (%metered-port output custodian)
                                             (%metered-port error custodian))))
      (%make-sandbox custodian program allowance
                     (make-custodian-box custodian
                                         (%make-guest-state
                                          (%bind-parameter parameters %evaluation-seconds
                                                           (%allowance-time allowance))
                                          (box #f)))
                     (%charged-box (current-custodian) (list captured output error) #t)))))

(define (make-sandbox . keys-and-values)
  "(make-sandbox key value ...) A new top level for untrusted code, with limits and no access."
  (%open-sandbox (%make-program '("sandbox") #f) keys-and-values))

(define (%checked-sandbox-custodian who s)
  (if (sandbox? s) (sandbox-custodian s) (%wrong-type who "a sandbox" s)))

(define (sandbox-alive? s)
  "(sandbox-alive? sandbox) Whether SANDBOX can still evaluate."
  (not (custodian-shutdown-reason (%checked-sandbox-custodian 'sandbox-alive? s))))

;; The custodian of S, if the caller has authority over it. A guest has none over a neighbour's.
(define (%governed-sandbox-custodian who s)
  (let ((custodian (%checked-sandbox-custodian who s)))
    (unless (%may-govern? custodian)
      (%fail 'permission
             (string-append (symbol->string who) ": the sandbox is outside the caller's own")))
    custodian))

(define (sandbox-kill s)
  "(sandbox-kill sandbox) Ends SANDBOX and all of its threads."
  (custodian-shutdown-all (%governed-sandbox-custodian 'sandbox-kill s))
  ;; With nothing left to pay for, the charged box need not wait for a full collection.
  (when (%output-string-empty? (%sandbox-captured s))
    (%end-charged-box! (%sandbox-charged-box s))))

(define (sandbox-output s)
  "(sandbox-output sandbox) Returns and clears the text that SANDBOX has captured."
  (%checked-sandbox-custodian 'sandbox-output s)
  (%take-output-string (%sandbox-captured s)))

(define (%sandbox-top-level who s)
  (let* ((custodian (%governed-sandbox-custodian who s))
         (top-level (%custodian-top-level custodian)))
    (if (custodian-shutdown-reason custodian)
        (%sandbox-fail who "the sandbox has ended, for the reason"
                       (custodian-shutdown-reason custodian))
        top-level)))

(define (sandbox-define! s name value)
  "(sandbox-define! sandbox name value) Binds the symbol NAME to VALUE, uncopied, for the guest."
  (let ((top-level (%sandbox-top-level 'sandbox-define! s)))
    (unless (symbol? name) (%wrong-type 'sandbox-define! "a symbol" name))
    (%top-level-define! top-level name value)
    (void)))

;;; Evaluations

;; src/api/sandbox.c reads these fields. The thread is #f if it was too late to start one.
(define-record-type %evaluation
  (%make-evaluation custodian thread)
  %evaluation?
  (custodian %evaluation-custodian)
  (thread %evaluation-thread))

(define (%limited-custodian parent allowance)
  (let ((custodian (make-custodian parent)))
    (define (limit! impose amount)
      (when amount (impose custodian amount)))
    (limit! custodian-limit-memory (%allowance-memory allowance))
    (limit! custodian-limit-cpu (%allowance-cpu allowance))
    (limit! custodian-limit-steps (%allowance-steps allowance))
    (limit! %custodian-limit-time (%allowance-time allowance))
    custodian))

(define (%start-evaluation parent allowance parameters cells thunk)
  (let ((custodian (%limited-custodian parent allowance)))
    (%make-evaluation custodian
                      (%spawn-evaluation custodian
                                         (%bind-parameter parameters current-custodian custodian)
                                         cells
                                         thunk))))

;; An evaluation that a guest starts in its own sandbox goes under the guest's, or a chain of them
;; would have fresh limits for ever.
(define (%evaluation-parent custodian)
  (or (and (eq? (%enclosing-sandbox) custodian) (%enclosing-evaluation)) custodian))

(define (%start-in-sandbox who s thunk)
  (let ((state (custodian-box-value (%sandbox-state-box s))))
    (unless state (%sandbox-fail who "the sandbox has ended"))
    (%start-evaluation (%evaluation-parent (sandbox-custodian s)) (%sandbox-allowance s)
                       (%guest-parameters state) (unbox (%guest-cells state))
                       (lambda ()
                         (%leave-cells-to! (%guest-cells state))
                         (thunk)))))

(define (%raise-stopped who custodian s)
  (let ((limited (%find-limited custodian (and s (sandbox-custodian s))))
        (status (and s (%program-exit-status (%sandbox-program s)))))
    (cond (status (%sandbox-fail who "the guest exited with status" status))
          (limited
           (raise (%make-error 'limit
                               (string-append (symbol->string who) ": "
                                              (%describe-limit limited) ":")
                               (%literal-cons (custodian-shutdown-reason limited) '() #f 0 0))))
          ((custodian-shutdown-reason custodian) (%sandbox-fail who "the evaluation was shut down"))
          (else (%sandbox-fail who "the evaluation's thread was killed")))))

;; Waits for EVALUATION, in the sandbox S or #f, and returns or raises as it did.
(define (%finish-evaluation who evaluation s)
  (let ((custodian (%evaluation-custodian evaluation))
        (thread (%evaluation-thread evaluation)))
    (when thread
      (dynamic-wind
       void
       (lambda () (thread-wait thread))
       (lambda ()
         (if (thread-dead? thread)
             (%custodian-limit-time custodian #f)
             (custodian-shutdown-all custodian)))))
    (let ((outcome (and thread (%evaluation-outcome thread))))
      (if outcome (%end-as-callee outcome) (%raise-stopped who custodian s)))))

(define (%evaluate-in-sandbox who s thunk)
  (%finish-evaluation who (%start-in-sandbox who s (%as-callee thunk)) s))

(define (sandbox-eval s datum)
  "(sandbox-eval sandbox datum) Evaluates DATUM in SANDBOX, and returns its values."
  (let ((top-level (%sandbox-top-level 'sandbox-eval s)))
    (%evaluate-in-sandbox 'sandbox-eval s (lambda () (%eval-in top-level datum)))))

(define (sandbox-load s file)
  "(sandbox-load sandbox file) Opens FILE, and has SANDBOX read and run it."
  (let ((top-level (%sandbox-top-level 'sandbox-load s)))
    (unless (string? file) (%wrong-type 'sandbox-load "a string" file))
    (let ((name (%freeze! (string-copy file)))
          (port (%open-in-name-of 'sandbox-load #f %open-source-file file)))
      (%note-source! port name #f)
      (dynamic-wind
       void
       (lambda ()
         (%evaluate-in-sandbox 'sandbox-load s (lambda () (%run-source top-level port name))))
       (lambda () (close-port port))))))

(define (sandbox-call s procedure . arguments)
  "(sandbox-call sandbox procedure argument ...) Calls PROCEDURE inside SANDBOX."
  (%sandbox-top-level 'sandbox-call s)
  (unless (procedure? procedure) (%wrong-type 'sandbox-call "a procedure" procedure))
  (%evaluate-in-sandbox 'sandbox-call s (lambda () (apply procedure arguments))))

(define (call-under-limits thunk . keys-and-values)
  "(call-under-limits thunk key value ...) Calls THUNK under 'memory, 'cpu, 'time or 'steps."
  (unless (procedure? thunk) (%wrong-type 'call-under-limits "a procedure" thunk))
  (let* ((who 'call-under-limits)
         (options (%sandbox-options who '(memory cpu time steps) keys-and-values))
         (allowance (%make-allowance (%sandbox-memory-limit who options #f)
                                     (%sandbox-limit who options 'cpu #f)
                                     (%sandbox-limit who options 'time #f)
                                     (%sandbox-limit who options 'steps #f))))
    (%finish-evaluation
     who
     (%start-evaluation (current-custodian) allowance (%parameters) (%evaluation-cells)
                        (%as-callee thunk))
     #f)))

(define (sandbox-limit-error? x)
  "(sandbox-limit-error? x) Whether X is the error raised when a limit stops an evaluation."
  (and (error-object? x) (eq? (%error-kind x) 'limit)))

(define (sandbox-limit-error-reason e)
  "(sandbox-limit-error-reason error) The shutdown reason behind ERROR, such as memory-limit."
  (if (sandbox-limit-error? e)
      (car (error-object-irritants e))
      (%wrong-type 'sandbox-limit-error-reason "a sandbox limit error" e)))
