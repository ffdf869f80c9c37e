;; A guest takes the same steps, and its threads the same turns, however often it has to wait for the
;; collector. The counts are printed, for tests/cli/slices_test.py to compare between sizes of slice.
(load "../check.scm")
(load "steps.inc")

(define MiB (* 1024 1024))

;; Each gives a result that depends on where its threads were preempted.
(define (racing . bodies)
  `(let* ((ticks 0)
          (log '())
          (note! (lambda () (set! log (cons ticks log)))))
     (thread (lambda () (do () (#f) (set! ticks (+ ticks 1)) (when (odd? ticks) (sleep 0)))))
     (for-each thread-wait
               (list ,@(map (lambda (body) `(thread (lambda () ,body (note!)))) bodies)))
     log))

(define programs
  (list
   ;; Promoting near the limit, which brings audits and arrears.
   (racing '(let ((recent (make-vector 20000 #f)))
              (do ((i 0 (+ i 1))) ((= i 100000))
                (vector-set! recent (modulo i 20000) (list i i i))
                (when (= (modulo i 5000) 0) (note!))))
           '(do ((i 0 (+ i 1))) ((= i 20)) (length (iota 10000)) (note!)))
   ;; Large allocations, which wait for room.
   (racing '(do ((i 0 (+ i 1))) ((= i 12)) (make-bytevector 1000000) (note!))
           '(do ((i 0 (+ i 1))) ((= i 6)) (string-upcase (make-string 100000 #\a)) (note!)))
   ;; Tables, whose keys move.
   (racing '(let ((table (make-hash-table eq?)) (keys (map list (iota 8000))))
              (for-each (lambda (key) (hash-table-set! table key key)) keys)
              (note!)
              (for-each (lambda (key) (hash-table-delete! table key)) keys))
           '(sort (map number->string (iota 8000)) string<?))
   ;; Errands.
   (racing '(do ((i 0 (+ i 1))) ((= i 3)) (iota 5000) (collect-garbage) (note!))
           '(custodian-memory-report (current-custodian)))
   ;; Deep stacks, channels and shutdowns.
   (racing '(let deepen ((n 30000)) (if (= n 0) (begin (sleep 0) 0) (+ 1 (deepen (- n 1)))))
           '(let ((channel (make-channel)) (custodian (make-custodian)))
              (parameterize ((current-custodian custodian))
                (do ((i 0 (+ i 1))) ((= i 200))
                  (thread (lambda () (channel-put channel (iota 200))))))
              (do ((i 0 (+ i 1))) ((= i 100)) (channel-get channel) (note!))
              (custodian-shutdown-all custodian)))))

;; Returns the steps that PROGRAM takes, and its result.
(define (run program)
  (let* ((s (make-sandbox 'memory (* 4 MiB) 'cpu #f))
         (outcome (sandbox-eval s `(let* ((custodian (make-custodian))
                                          (result (parameterize ((current-custodian custodian))
                                                    (call-in-nested-thread (lambda () ,program)))))
                                     (custodian-shutdown-all custodian)
                                     result)))
         (steps (steps-of (sandbox-custodian s))))
    (sandbox-kill s)
    (cons steps outcome)))

(define alone (map run programs))

(test "beside a host that never stops collecting"
  (let* ((ballast (iota 100000))
         (custodian (make-custodian)))
    (parameterize ((current-custodian custodian))
      (thread (lambda () (do () ((null? ballast)) (collect-garbage)))))
    (for-each (lambda (program expected) (check-equal (run program) expected)) programs alone)
    (custodian-shutdown-all custodian)))

(for-each (lambda (outcome) (write outcome) (newline)) alone)
(finish)
