;; Procedures that cross a sandbox's edge, and run with their own side's access and limits.
;; - Each holds only a charged box, so whoever keeps one does not pay for what lies behind it.

;; How an exported procedure's calls start. For a guest's, `seconds` is its limit on each.
(define-record-type %service
  (%make-service procedure parameters cells seconds)
  %service?
  (procedure %service-procedure)
  (parameters %service-parameters)
  (cells %service-cells)
  (seconds %service-seconds))

;; Waits for what %start-call started, and returns or raises as that did. A limit that stopped it
;; is looked for in CUSTODIANS too.
(define (%finish-call who started custodians)
  (thread-wait (cdr started))
  (let ((outcome (%evaluation-outcome (cdr started))))
    (cond ((not outcome)
           (for-each (lambda (custodian)
                       (when (and custodian (%find-limited custodian #f))
                         (%raise-stopped who custodian #f)))
                     (cons (car started) custodians))
           (%sandbox-fail who "the call was stopped"))
          (else (%end-as-callee outcome)))))

;; A guest cannot put its export under another evaluation by making that one's custodian current.
(define (%exporting-custodian evaluation)
  (let ((current (current-custodian)))
    (if (or (not evaluation) (%custodian-contains? evaluation current)) current evaluation)))

;; The service is looked at here, so that no frame of the waiting caller's holds it.
(define (%start-service charged-box arguments)
  (let ((service (%charged-box-value charged-box)))
    (unless service (%sandbox-fail 'sandbox-export "the exporter has been shut down"))
    (%start-call charged-box (%service-parameters service) (%service-cells service)
                 (%service-seconds service)
                 (%as-callee (lambda () (apply (%service-procedure service) arguments)))
                 arguments)))

(define (sandbox-export procedure)
  "(sandbox-export procedure) A procedure for guests, that calls PROCEDURE on an exporter's thread."
  (unless (procedure? procedure) (%wrong-type 'sandbox-export "a procedure" procedure))
  (let* ((sandbox (%enclosing-sandbox))
         (evaluation (%enclosing-evaluation))
         (exporter (%exporting-custodian evaluation))
         (service (%make-service procedure
                                 (%bind-parameter (%parameters) current-custodian exporter)
                                 (%evaluation-cells)
                                 (%evaluation-seconds)))
         (charged-box (%charged-box exporter service #f)))
    (define (exported-procedure . arguments)
      (%finish-call 'sandbox-export
                    (%start-service charged-box arguments)
                    (list exporter evaluation sandbox)))
    exported-procedure))

;; A neighbour has no authority over S, so a thread of S's maker evaluates for it.
(define (%call-for-neighbour s thunk arguments)
  (let* ((maker (%sandbox-charged-box s))
         (parameters (%bind-parameter '() current-custodian maker)))
    (%finish-call 'sandbox-wrap
                  (%start-call maker parameters #f #f (%as-callee thunk) arguments)
                  '())))

(define (sandbox-wrap s procedure)
  "(sandbox-wrap sandbox procedure) A procedure that calls PROCEDURE inside SANDBOX."
  (%sandbox-top-level 'sandbox-wrap s)
  (unless (procedure? procedure) (%wrong-type 'sandbox-wrap "a procedure" procedure))
  (let ((charged-box (%charged-box (sandbox-custodian s) procedure #f)))
    (define (evaluate arguments)
      (%sandbox-top-level 'sandbox-wrap s)
      (%evaluate-in-sandbox 'sandbox-wrap s
                            (lambda () (apply (%charged-box-value charged-box) arguments))))
    (define (wrapped-procedure . arguments)
      (if (%may-govern? (sandbox-custodian s))
          (evaluate arguments)
          (%call-for-neighbour s (lambda () (evaluate arguments)) arguments)))
    wrapped-procedure))
