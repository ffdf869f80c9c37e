(load "check.scm")
(load "threads.inc")

(define (tagged event tag) (wrap-evt event (lambda (result) tag)))

(test "wrong arguments are named"
  (check-error (sync always-evt 5) "sync: expected an event")
  (check-error (sync/timeout -1 always-evt) "sync/timeout: expected")
  (check-error (choice-evt always-evt 5) "choice-evt: expected an event")
  (check-error (wrap-evt always-evt 5) "wrap-evt: expected a procedure")
  (check-error (alarm-evt 'noon) "alarm-evt: expected")
  (check-error (channel-get (make-async-channel)) "expected a channel")
  (check-error (async-channel-get (make-channel)) "expected an asynchronous channel")
  (check-error (make-async-channel 0) "make-async-channel: expected")
  (check-error (semaphore-post (make-channel)) "expected a semaphore")
  (check-error (call-with-semaphore (make-semaphore 1) 5) "call-with-semaphore: expected"))

(test "only the chosen event is committed"
  (let ((a (make-semaphore 1)) (b (make-semaphore 1)))
    (sync a b)
    (check-equal (length (filter semaphore-try-wait? (list a b))) 1))
  (let* ((a (make-semaphore)) (b (make-semaphore)) (touch (future (lambda () (sync a b)))))
    (semaphore-post b)
    (semaphore-post a)
    (check (eq? (touch) b))
    (check-equal (map semaphore-try-wait? (list a b)) '(#t #f))))

(test "no ready event is starved"
  (let ((picks (collect 40 (lambda ()
                             (sync (tagged always-evt 'a) (tagged always-evt 'b) never-evt)))))
    (check (and (memq 'a picks) (memq 'b picks)))))

(test "a thread does not meet itself on a channel, but two choosers meet"
  (let ((channel (make-channel)))
    (define (swap x) (sync channel (tagged (channel-put-evt channel x) 'gave)))
    (check (not (sync/timeout 0.002 channel (channel-put-evt channel 1))))
    (let* ((touch (future (lambda () (swap 'theirs))))
           (mine (swap 'mine)))
      (check (member (list mine (touch)) '((theirs gave) (gave mine)))))))

(test "#f on a channel is not a timeout"
  (let ((channel (make-channel)))
    (thread (lambda () (channel-put channel #f)))
    (check-equal (sync/timeout 10 (wrap-evt channel list)) '(#f))))

(test "waiters are served in order, and a peek leaves the post"
  (let* ((s (make-semaphore))
         (peek (future (lambda () (sync (tagged (semaphore-peek-evt s) 'peeked)))))
         (first (future (lambda () (semaphore-wait s) 'first)))
         (second (started (lambda () (semaphore-wait s)))))
    (semaphore-post s)
    (check (not (semaphore-try-wait? s)))
    (check-equal (list (peek) (first) (thread-dead? second)) '(peeked first #f))
    (kill-thread second)
    (semaphore-post s)
    (check (semaphore-try-wait? s))))

(test "waiters follow what they wait on when it moves"
  (let* ((semaphores (collect 40 make-semaphore))
         (channel (make-channel))
         (chooser (future (lambda () (apply sync channel channel semaphores))))
         (putter (future (lambda () (sync never-evt (tagged (channel-put-evt channel 1) 'put))))))
    (check-equal (list (chooser) (putter)) '(1 put))
    (let ((touch (future (lambda () (apply sync semaphores)))))
      (collect-garbage)
      (semaphore-post (list-ref semaphores 30))
      (check (eq? (touch) (list-ref semaphores 30)))
      (for-each semaphore-post semaphores)
      (check-equal (length (filter semaphore-try-wait? semaphores)) 40))))

(test "a bounded channel keeps its order, whoever is killed"
  (let* ((queue (make-async-channel 1))
         (putters (map (lambda (x) (started (lambda () (async-channel-put queue x)))) '(a b c d))))
    (kill-thread (caddr putters))
    (check-equal (collect 4 (lambda () (async-channel-try-get queue))) '(a b d #f))
    (kill-thread (started (lambda () (async-channel-get queue))))
    (async-channel-put queue 'kept)
    (check-equal (sync queue) 'kept)))

(test "wrappers pass several values on"
  (check-equal (sync (wrap-evt (wrap-evt always-evt (lambda (e) (values 1 2))) list)) '(1 2)))

(test "alarms that never come"
  (check (not (sync/timeout 0.002 (alarm-evt +inf.0) (alarm-evt +nan.0))))
  (check (sync (alarm-evt -inf.0))))

(test "a continuation that comes back into call-with-semaphore takes the post again"
  (let ((lock (make-semaphore 1)) (again #f) (laps 0))
    (call-with-semaphore lock (lambda () (call/cc (lambda (k) (set! again k)))))
    (set! laps (+ laps 1))
    (when (< laps 3) (again #f))
    (check-equal (collect 2 (lambda () (semaphore-try-wait? lock))) '(#t #f))))

(test "a thread has one event for its death, and there is one for mail"
  (let ((t (thread void)))
    (check (eq? (sync (thread-dead-evt t)) (thread-dead-evt t)))
    (check (eq? (thread-receive-evt) (thread-receive-evt)))))

(test "a poll sees a shutdown that a limit has only just caused"
  (define (poll-after-limit choose)
    (let* ((c (make-custodian)) (event (choose c (spawn c block))))
      (make-custodian-box c (make-bytevector 20000))
      (custodian-limit-memory c 10000)
      (custodian-memory-report c)
      (check (custodian-shut-down? c))
      (check (sync/timeout 0 event))))
  (poll-after-limit (lambda (c t) (custodian-shutdown-evt c)))
  (poll-after-limit (lambda (c t) t)))

(test "ready events are equally likely, wherever the idle ones stand and however new the thread"
  (define (tagged n) (wrap-evt always-evt (lambda (e) n)))
  (define (choose)
    (sync (tagged 0) never-evt never-evt never-evt (choice-evt (tagged 1) (tagged 2)) never-evt))
  (for-each (lambda (run)
              (let ((wins (list-tabulate 300 (lambda (i) (run choose)))))
                (check (every (lambda (n) (< 70 (count (cut = n <>) wins) 130)) '(0 1 2)))))
            (list (lambda (thunk) (thunk)) call-in-nested-thread)))

(finish)
