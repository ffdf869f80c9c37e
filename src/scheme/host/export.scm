;; Procedures that cross a sandbox's edge, and run with their own side's access and limits.
;; - Each holds only a charged box, so whoever keeps one does not pay for what lies behind it.

;; How an exported procedure's calls start.
(define-record-type %service
  (%make-service procedure parameters cells)
  %service?
  (procedure %service-procedure)
  (parameters %service-parameters)
  (cells %service-cells))

;; A call that has begun finishes, even if its caller stops waiting.
(define (%finish-call who evaluation)
  (%outcome-values who %subject-call (%await-outcome evaluation)))

;; The service is looked at here, so that no frame of the waiting caller's holds it.
(define (%start-service box arguments)
  (let ((service (%charged-box-value box)))
    (unless service (%sandbox-fail 'sandbox-export "the exporter has been shut down"))
    (%start-call box
                 (%as-callee (lambda () (apply (%service-procedure service) arguments)))
                 (%service-parameters service) (%service-cells service) arguments #t)))

(define (sandbox-export procedure)
  "(sandbox-export procedure) A procedure for guests, that calls PROCEDURE on an exporter's thread."
  (unless (procedure? procedure) (%wrong-type 'sandbox-export "a procedure" procedure))
  (let* ((exporter (%exporting-custodian))
         (parameters (%bind-parameter (%parameters) current-custodian exporter))
         (box (%charged-box exporter (%make-service procedure parameters (%preserved-cells)) #f)))
    (define (exported-procedure . arguments)
      (%finish-call 'sandbox-export (%start-service box arguments)))
    exported-procedure))

;; A neighbour has no authority over S, so a thread of S's maker evaluates for it.
(define (%call-for-neighbour s thunk arguments)
  (let* ((maker (%sandbox-ports s))
         (parameters (%bind-parameter '() current-custodian maker)))
    (%finish-call 'sandbox-wrap (%start-call maker (%as-callee thunk) parameters #f arguments #f))))

(define (sandbox-wrap s procedure)
  "(sandbox-wrap sandbox procedure) A procedure that calls PROCEDURE inside SANDBOX."
  (%sandbox-top-level 'sandbox-wrap s)
  (unless (procedure? procedure) (%wrong-type 'sandbox-wrap "a procedure" procedure))
  (let ((box (%charged-box (sandbox-custodian s) procedure #f)))
    (define (evaluate arguments)
      (%sandbox-top-level 'sandbox-wrap s)
      (%evaluate-in-sandbox 'sandbox-wrap s
                            (lambda () (apply (%charged-box-value box) arguments))))
    (define (wrapped-procedure . arguments)
      (if (%may-govern? (sandbox-custodian s))
          (evaluate arguments)
          (%call-for-neighbour s (lambda () (evaluate arguments)) arguments)))
    wrapped-procedure))
