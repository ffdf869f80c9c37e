;; Evaluations that are started without waiting.

(document evaluation? "(evaluation? x) Whether X is an evaluation, from sandbox-start.")
(define-record-type evaluation
  (%make-evaluation sandbox thread)
  evaluation?
  (sandbox %evaluation-sandbox)
  (thread %evaluation-thread))

(define (sandbox-start s how what . keys-and-values)
  "(sandbox-start sandbox how what key value ...) Starts to 'eval a datum, 'load a file or 'call a thunk."
  (let* ((top-level (%sandbox-top-level 'sandbox-start s))
         (budget (%budget 'sandbox-start s keys-and-values)))
    (define (start thunk)
      (%make-evaluation s (%start-in-sandbox (sandbox-custodian s) thunk budget #f)))
    (case how
      ((eval) (start (lambda () (%eval-in top-level what))))
      ((call)
       (unless (procedure? what) (%wrong-type 'sandbox-start "a procedure" what))
       (start what))
      ((load)
       (let*-values (((port run) (%open-for-guest 'sandbox-start top-level what))
                     ((started) (start run)))
         (thread (lambda ()
                   (thread-wait (%evaluation-thread started))
                   (close-port port)))
         started))
      (else (%wrong-type 'sandbox-start "eval, load or call" how)))))

(define (%checked-evaluation-thread who e)
  (if (evaluation? e) (%evaluation-thread e) (%wrong-type who "an evaluation" e)))

(define (evaluation-wait e)
  "(evaluation-wait evaluation) Waits for EVALUATION, and returns or raises as it did."
  (let ((thread (%checked-evaluation-thread 'evaluation-wait e)))
    (thread-wait thread)
    (%outcome-values 'evaluation-wait %subject-evaluation (%evaluation-outcome thread))))

(define (evaluation-done-evt e)
  "(evaluation-done-evt evaluation) An event that is ready, with EVALUATION, once that has ended."
  (wrap-evt (thread-dead-evt (%checked-evaluation-thread 'evaluation-done-evt e))
            (lambda (dead) e)))

(define (evaluation-cancel e)
  "(evaluation-cancel evaluation) Stops EVALUATION and its threads, unless it has ended."
  (let ((thread (%checked-evaluation-thread 'evaluation-cancel e)))
    (%governed-sandbox-custodian 'evaluation-cancel (%evaluation-sandbox e))
    (%stop-evaluation! thread)))

(define (evaluation-cost e)
  "(evaluation-cost evaluation) An association list of its cpu, time, steps, allocated and output."
  (let ((figures (%evaluation-cost (%checked-evaluation-thread 'evaluation-cost e))))
    (list (cons 'cpu (/ (vector-ref figures 0) 1e9))
          (cons 'time (/ (vector-ref figures 1) 1e9))
          (cons 'steps (vector-ref figures 2))
          (cons 'allocated (vector-ref figures 3))
          (cons 'output (vector-ref figures 4)))))
