;; Procedures that cross a sandbox's edge, and run with their own side's access and limits.
;; - Each holds only a charged box, so whoever keeps one does not pay for what lies behind it.

;; A call that has begun finishes, even if its caller stops waiting.
(define (%finish-call who evaluation)
  (%outcome-values who %subject-call (%await-outcome evaluation)))

;; BOX holds a vector of the procedure, and the parameters and cells that its calls start with. The
;; caller never holds those, or a measurement might charge it for them.
(define (%start-service box arguments)
  (unless (%charged-box-value box)
    (%sandbox-fail 'sandbox-export "the exporter has been shut down"))
  (%start-call box
               (%as-callee (lambda () (apply (vector-ref (%charged-box-value box) 0) arguments)))
               #f arguments))

(define (sandbox-export procedure)
  "(sandbox-export procedure) A procedure for guests, that calls PROCEDURE on an exporter's thread."
  (unless (procedure? procedure) (%wrong-type 'sandbox-export "a procedure" procedure))
  (let* ((exporter (%exporting-custodian))
         (parameters (%bind-parameter (%parameters) current-custodian exporter))
         (box (%charged-box exporter (vector procedure parameters (%preserved-cells)) #f)))
    (define (exported-procedure . arguments)
      (%finish-call 'sandbox-export (%start-service box arguments)))
    exported-procedure))

;; A neighbour has no authority over S, so a thread of S's maker evaluates for it.
(define (%call-for-neighbour s thunk arguments)
  (let* ((maker (%sandbox-call-box s))
         (parameters (%bind-parameter '() current-custodian maker)))
    (%finish-call 'sandbox-wrap (%start-call maker (%as-callee thunk) parameters arguments))))

(define (sandbox-wrap s procedure)
  "(sandbox-wrap sandbox procedure) A procedure that calls PROCEDURE inside SANDBOX."
  (%sandbox-top-level 'sandbox-wrap s)
  (unless (procedure? procedure) (%wrong-type 'sandbox-wrap "a procedure" procedure))
  (%give-sandbox-call-box! s)
  (let ((box (%charged-box (sandbox-custodian s) procedure #f)))
    (define (evaluate arguments)
      (%sandbox-top-level 'sandbox-wrap s)
      (%evaluate-in-sandbox 'sandbox-wrap s #f
                            (lambda () (apply (%charged-box-value box) arguments))))
    (define (wrapped-procedure . arguments)
      (if (%may-govern? (sandbox-custodian s))
          (evaluate arguments)
          (%call-for-neighbour s (lambda () (evaluate arguments)) arguments)))
    wrapped-procedure))
