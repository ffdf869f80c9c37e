(load "check.scm")
(load "threads.inc")

(test "wrong arguments are named"
  (let ((c (make-custodian)))
    (for-each (lambda (procedure) (check-error (procedure 'x) "expected a custodian"))
              (list make-custodian current-custodian custodian-shutdown-all custodian-shut-down?
                    custodian-shutdown-evt custodian-shutdown-reason custodian-peak-memory
                    custodian-cpu-time custodian-box-value current-memory-use
                    (lambda (x) (custodian-limit-memory c 1 x))
                    (lambda (x) (custodian-require-memory x 1 c))))
    (for-each (lambda (limit) (check-error (limit c -1) "non-negative"))
              (list custodian-limit-memory custodian-limit-cpu custodian-limit-steps
                    custodian-limit-handles))
    (check-error (collect-garbage 'everything) "collect-garbage: expected")
    (check-error (will-register (make-will-executor) c (lambda () c)) "one argument")))

(test "huge limits are never reached"
  (let ((c (make-custodian)))
    (custodian-limit-memory c (expt 10 30))
    (custodian-limit-steps c (expt 10 30))
    (custodian-limit-cpu c +inf.0)
    (thread-wait (spawn c collect-garbage))
    (check (not (custodian-shut-down? c)))))

(test "a shutdown is complete when it returns"
  (let* ((c (make-custodian))
         (t (spawn (make-custodian c) block))
         (b (make-custodian-box c 'content))
         (watcher (future (lambda () (sync (custodian-shutdown-evt c)) 'told))))
    (check (not (sync/timeout 0 b t)))
    (custodian-shutdown-all c)
    (check (eq? (sync/timeout 0 t) t))
    (check (eq? (sync/timeout 0 b) b))
    (check (not (custodian-box-value b)))
    (check-equal (watcher) 'told)
    (check-error (make-custodian-box c 1) "shut down")
    (check (void? (custodian-limit-memory c 1)))))

(test "a custodian lists what it manages to those above it"
  (let* ((c (make-custodian)) (child (make-custodian c)) (t (spawn c block)))
    (check-equal (custodian-managed-list c (current-custodian)) (list child t))
    (check-error (custodian-managed-list c c) "not above")
    (check-error (custodian-managed-list c child) "not above")
    (custodian-shutdown-all c)
    (check-equal (custodian-managed-list c (current-custodian)) '())))

(test "a step limit stops a loop at its edge"
  (let ((c (make-custodian)) (turns 0))
    (custodian-limit-steps c 1000)
    (thread-wait (spawn c (lambda () (let loop () (set! turns (+ turns 1)) (loop)))))
    (check-equal (custodian-shutdown-reason c) 'step-limit)
    (check (<= 990 turns 1001))))

(test "children that shut themselves down still count against their parent"
  (let ((c (make-custodian)))
    (custodian-limit-steps c 30000)
    (thread-wait
     (spawn c (lambda ()
                (do ((i 0 (+ i 1))) ((= i 8))
                  (thread-wait (spawn (make-custodian)
                                      (lambda ()
                                        (do ((k 0 (+ k 1))) ((= k 5000)))
                                        (custodian-shutdown-all (current-custodian)))))))))
    (check-equal (custodian-shutdown-reason c) 'step-limit)))

(test "sleeping costs no CPU"
  (let ((c (make-custodian)))
    (thread-wait (spawn c (lambda () (sleep 0.2))))
    (check (< (custodian-cpu-time c) 0.001))))

(test "a guest has no authority outside its sandbox"
  (let* ((s (make-sandbox))
         (outside (make-custodian))
         (t (spawn outside block)))
    (define (denied? thunk)
      (guard (e (#t (permission-error? e))) (sandbox-call s thunk) #f))
    (for-each (lambda (thunk) (check (denied? thunk)))
              (list (lambda () (current-custodian outside))
                    (lambda () (make-custodian outside))
                    (lambda () (make-custodian-box outside 1))
                    (lambda () (call-in-nested-thread void outside))
                    (lambda () (custodian-shutdown-all outside))
                    (lambda () (custodian-managed-list (current-custodian) outside))
                    (lambda () (custodian-limit-handles outside 0))
                    (lambda () (custodian-limit-steps outside 1 (current-custodian)))
                    (lambda () (custodian-limit-cpu (current-custodian) 0 outside))
                    (lambda () (custodian-limit-memory (current-custodian) 0 outside))
                    (lambda () (custodian-require-memory (current-custodian) 1 outside))
                    (lambda () (kill-thread t))
                    (lambda () (thread-resume t))))
    (check (thread-running? t))
    (let ((earlier (sandbox-call s thread block)))
      (sandbox-call s kill-thread earlier)
      (check (thread-dead? earlier)))))

(test "weak boxes and ephemerons give a default once they are empty"
  (let* ((kept (list 'kept))
         (boxes (map make-weak-box (list kept (list 'lost))))
         (ephemeron (make-ephemeron (list 'lost) kept)))
    (collect-garbage)
    (check-equal (map (lambda (b) (weak-box-value b 'gone)) boxes) (list kept 'gone))
    (check-equal (ephemeron-value ephemeron 'gone kept) 'gone)))

(test "a will wakes a thread that waits for it, and each will runs once"
  (let* ((executor (make-will-executor))
         (kept (list 'kept))
         (ready (future (lambda () (sync executor)))))
    (check-equal (will-try-execute executor 'none) 'none)
    (for-each (lambda (x) (will-register executor x car)) (list (list 1) kept (list 2) (list 3)))
    (collect-garbage)
    (check (eq? (ready) executor))
    (check-equal (sort (collect 3 (lambda () (will-execute executor))) <) '(1 2 3))
    (check (not (will-try-execute executor)))
    (check-equal kept '(kept))))

(test "waiting for a will is no deadlock while a collection would ready it"
  (let ((executor (make-will-executor)))
    (will-register executor (list 'unreachable) car)
    (check-equal (will-execute executor) 'unreachable)))

(finish)
