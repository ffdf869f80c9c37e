;; Isolates, on src/isolate/. An isolate's root thread is the runtime's own: it gives the program a
;; custodian and a top level like its maker's, and leaves an outcome for whoever waits.

;;; Channels

;; What the primitives answer instead of a message. No procedure can be one.
(define (%isolate-later) #f)
(define (%isolate-end) #t)

;; The end of an isolate's own channel is where its error shows. Its others say only that it failed.
(define (%isolate-got who channel answer)
  (cond ((not (eq? answer %isolate-end)) answer)
        (else (%isolate-raise-any-error who channel)
              (when (and (not (isolate? channel)) (%isolate-channel-broken? channel))
                (%fail 'error (format "~a: an isolate failed before it closed the channel" who)))
              (eof-object))))

(define (%isolate-put channel x waits?)
  (let ((answer (%isolate-channel-put channel x waits? %isolate-later %isolate-end)))
    (when (eq? answer %isolate-end)
      (%isolate-raise-any-error 'isolate-channel-put channel)
      (%fail 'error "isolate-channel-put: the channel is closed:" channel))
    answer))

(define (%isolate-raise-any-error who channel)
  (when (and (isolate? channel) (isolate-dead? channel))
    (%isolate-values who channel)))

(define (isolate-channel-put channel x)
  "(isolate-channel-put channel x) Sends a copy of X. Blocks while CHANNEL is full."
  (%isolate-put channel x #t))

(define (isolate-channel-get channel)
  "(isolate-channel-get channel) The next message, or eof if none can come. Blocks until then."
  (%isolate-got 'isolate-channel-get
                channel
                (%isolate-channel-get channel #t %isolate-later %isolate-end)))

(define (isolate-channel-try-get channel)
  "(isolate-channel-try-get channel) Like isolate-channel-get, but #f instead of blocking."
  (unless (isolate-channel? channel)
    (%wrong-type 'isolate-channel-try-get "an isolate or an isolate channel" channel))
  (%isolate-got 'isolate-channel-try-get channel (%isolate-channel-get channel #f #f %isolate-end)))

;; EVENT was found ready, with RESULT. If it is one of ours, this is when it happens; or the answer
;; is %isolate-later, as another isolate got there first.
(define (%isolate-commit event result)
  (cond ((isolate-channel? event)
         (%isolate-got 'sync event (%isolate-channel-get event #f %isolate-later %isolate-end)))
        ((%isolate-offer event)
         => (lambda (offer)
              (if (eq? (%isolate-put (car offer) (cdr offer) #f) %isolate-later)
                  %isolate-later
                  event)))
        (else result)))

;; The maker's thread that passes an isolate's output on. A port that fails gets no more, and its
;; error is the isolate's. If the thread runs out of memory, the isolate is ended as if it had.
(define (%isolate-relay isolate output errors)
  (define (relay output errors)
    (when (%isolate-relay-piece isolate output errors)
      (relay output errors)))
  (guard (exception ((not (out-of-memory-error? exception))
                     (%isolate-overrule! isolate (%raised exception))
                     (relay #f #f)))
    (relay output errors)))

;;; Starting and waiting

(define (%isolate-start task worker?)
  (let* ((confinement (%confinement (current-custodian)))
         (top-level (or (and confinement (%custodian-top-level (car confinement)))
                        (top-level-in-use))))
    (%make-isolate (vector task
                           (top-level-directories top-level)
                           (builtins-denied (top-level-builtins top-level))
                           (dialect-name (if worker? plain-dialect (top-level-dialect top-level)))
                           (and confinement (cdr confinement))
                           (thread-cell-ref (%parameter-cell current-directory))
                           (command-line)
                           (and confinement (not worker?) (%random-entropy)))
                   (cons (current-output-port) (current-error-port))
                   worker?)))

(define (%isolate-start-call source name arguments)
  (%isolate-start (cons source (cons name arguments)) #f))

(define (%library-name? x)
  (define (part? x)
    (or (symbol? x) (and (exact-integer? x) (>= x 0))))
  (and (pair? x) (list? x) (not (eq? (car x) 'begin)) (not (memq #f (map part? x)))))

(define (make-isolate source name . arguments)
  "(make-isolate source name argument ...) Calls NAME from SOURCE, a library or file, in a new VM."
  (unless (or (string? source)
              (%library-name? source)
              (and (pair? source) (list? source) (eq? (car source) 'begin)))
    (%wrong-type 'make-isolate "a library's name, a file's path or a begin form" source))
  (unless (symbol? name) (%wrong-type 'make-isolate "a symbol" name))
  (when (equal? source (%program-loading (%current-program)))
    (%fail 'error "make-isolate: this file starts an isolate on itself as it is loaded:" source))
  (%isolate-start-call source name arguments))

;; A list of what ISOLATE returned, or of its exit status.
(define (%isolate-values who isolate)
  (let* ((outcome (%isolate-outcome isolate))
         (payload (%outcome-payload outcome)))
    (cond ((%outcome-is? outcome %outcome-exited) (list payload))
          ((%outcome-is? outcome %outcome-raised) (raise (%exception-from-isolate payload)))
          (else (%outcome-values who %subject-isolate outcome)))))

;; An error's backtrace goes on from the isolate's calls to the waiter's.
(define (%exception-from-isolate exception)
  (if (error-object? exception)
      (%reworded-error exception
                       (error-object-message exception)
                       (error-object-irritants exception)
                       (append (%error-trace exception)
                               (list (vector (string->symbol "an isolate") #f 0 0))
                               (%backtrace)))
      exception))

(define (isolate-wait isolate)
  "(isolate-wait isolate) Blocks until ISOLATE is dead, and returns or raises as its procedure did."
  (unless (isolate? isolate) (%wrong-type 'isolate-wait "an isolate" isolate))
  (apply values (%isolate-values 'isolate-wait isolate)))

;;; Inside an isolate

;; Returns the environment that has SOURCE's names. A vector holds a host's text.
(define (%isolate-load source)
  (cond ((string? source)
         (%set-program-loading! (%current-program) source)
         (source-read-program 'load #f source (current-dialect)
                              (lambda (source dialect declared?)
                                (top-level-adopt! (top-level-in-use) dialect)
                                ((top-level-loader (top-level-in-use)) source dialect declared?)))
         (%set-program-loading! (%current-program) #f)
         (interaction-environment))
        ((vector? source)
         (%run-source (top-level-in-use) (open-input-string (vector-ref source 0)) "isolate")
         (interaction-environment))
        ((eq? (car source) 'begin)
         (top-level-run (top-level-in-use) (cons (cdr source) #f) #f)
         (interaction-environment))
        ((library-available? (top-level-in-use) source) (environment source))
        (else
         (%fail 'error "make-isolate: no such library is built in or in a -I folder:" source))))

(define (%isolate-procedure source name argument-count)
  (let* ((names (%isolate-load source))
         (procedure (guard (exception ((memq (%error-kind exception) '(unbound syntax)) #f))
                      (eval name names))))
    (unless (procedure? procedure)
      (%fail 'error
             (format "make-isolate: ~a has no procedure named"
                     (if (or (string? source) (%library-name? source)) source "the source"))
             name))
    (unless (%procedure-accepts? procedure (+ argument-count 1))
      (%fail 'error
             (format "make-isolate: the procedure must take a channel and ~a more argument~a:"
                     argument-count
                     (if (= argument-count 1) "" "s"))
             name))
    procedure))

;; EXCEPTION, with text in place of whatever cannot be sent.
(define (%sendable-exception exception)
  (define (sendable x)
    (if (isolate-message? x) x (%host-describe x)))
  (cond ((isolate-message? exception) exception)
        ((error-object? exception)
         (%reworded-error exception
                          (sendable (error-object-message exception))
                          (let ((irritants (error-object-irritants exception)))
                            (map sendable (if (list? irritants) irritants (list irritants))))
                          (%error-trace exception)))
        (else (%make-error 'error "uncaught exception:" (list (sendable exception))))))

(define (%isolate-call channel source name arguments)
  (let* ((procedure (%isolate-procedure source name (length arguments)))
         (results (call-with-values (lambda () (apply procedure channel arguments)) list)))
    (unless (isolate-message? results)
      (%fail 'error "isolate-wait: the isolate's result cannot be sent:"
             (if (null? (cdr results)) (car results) results)))
    (%isolate-leave! (%returned results))))

(define (%isolate-run custodian thunk)
  (let* ((parameters (%bind-parameter (%parameters) current-custodian custodian))
         (end (lambda (status) (%exit-custodian! custodian status)))
         (outcome (%await-outcome
                   (%start-program custodian thunk (%bind-parameter parameters %on-exit end))))
         (returned? (%outcome-is? outcome %outcome-returned))
         (raised? (%outcome-is? outcome %outcome-raised)))
    (when raised? (%isolate-break-channels!))
    (custodian-shutdown-all custodian)
    (cond ((and (or returned? (%outcome-is? outcome %outcome-exited)) (%lost-write custodian))
           => (lambda (message) (%isolate-leave! (%raised (%make-error 'file message '())))))
          (raised? (%isolate-leave! (%raised (%sendable-exception (%outcome-payload outcome)))))
          ((not returned?) (%isolate-leave! outcome)))))

;; Makes the root like the isolate's maker, from the SETTINGS that %isolate-start made. Then calls
;; RUN on its task, its confinement and its random state.
(define (%isolate-enter settings run)
  (define (enter task directories denied lang access directory command-line random-state)
    (%set-parameters! (%bind-parameter (%bind-parameter (%parameters) current-directory directory)
                                       %current-program
                                       (%make-program command-line)))
    (%set-custodian-top-level! (current-custodian)
                               (%top-level-denying #f denied directories %builtin-libraries))
    (top-level-choose-lang! (%current-top-level) (dialect-named #f lang))
    (run task access random-state))
  (apply enter (vector->list settings)))

;; SETUP is a pair of the channel and those settings.
(define (%isolate-main setup)
  (define (run task access random-state)
    (let ((custodian (make-custodian)))
      (when access (%confine-alike! custodian access))
      (%set-custodian-top-level! custodian (%current-top-level))
      (%isolate-run custodian
                    (lambda ()
                      (when random-state (%set-random-state! #f random-state))
                      (%isolate-call (car setup) (car task) (cadr task) (cddr task))))))
  (%isolate-enter (cdr setup) run))
