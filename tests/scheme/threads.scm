(load "check.scm")
(load "threads.inc")

(test "wrong arguments are named"
  (check-error (thread 1) "thread: expected a procedure")
  (check-error (thread (lambda (x) x)) "no arguments")
  (for-each (lambda (procedure) (check-error (procedure 'x) "expected a thread"))
            (list thread-wait thread-dead? thread-running? kill-thread break-thread thread-suspend
                  thread-resume thread-dead-evt (lambda (x) (thread-send x 1))))
  (for-each (lambda (seconds) (check-error (sleep seconds) "sleep: expected")) '(-1 +nan.0 x))
  (check-error (thread-send (current-thread) 1 2) "thread-send: expected")
  (check-error (break-thread (current-thread) 'gently) "break-thread: expected")
  (check-error (call-in-nested-thread void 1) "a custodian"))

(test "a custodian's threads take turns in order"
  (let* ((order '())
         (threads (map (lambda (name)
                         (thread (lambda ()
                                   (thread-receive)
                                   (collect 2 (lambda () (set! order (cons name order)) (sleep))))))
                       '(a b c))))
    (sleep 0)
    (for-each (lambda (t) (thread-send t 'go)) threads)
    (for-each thread-wait threads)
    (check-equal (reverse order) '(a b c a b c))))

(test "every sleeper wakes, and none early"
  (let ((main (current-thread))
        (start (+ (current-inexact-milliseconds) 30))
        (alarms '(3 1 4 0 2)))
    (for-each (lambda (n)
                (thread (lambda () (sync (alarm-evt (+ start (* n 5)))) (thread-send main n))))
              alarms)
    (check-equal (sort (collect 5 thread-receive) <) '(0 1 2 3 4))
    (check (>= (current-inexact-milliseconds) (+ start 20)))))

(test "a very long sleep does not wrap around"
  (for-each (lambda (seconds)
              (let ((t (started (lambda () (sleep seconds)))))
                (check (not (sync/timeout 0.002 t)))
                (kill-thread t)))
            (list 1e9 1e18 +inf.0 (expt 10 400))))

(test "a suspended thread takes no post, and tries again when it is resumed"
  (let ((s (make-semaphore)))
    (let-values (((t touch) (start-future (lambda () (semaphore-wait s) 'passed))))
      (thread-suspend t)
      (semaphore-post s)
      (check (semaphore-try-wait? s))
      (thread-resume t)
      (check (not (sync/timeout 0.002 t)))
      (semaphore-post s)
      (check-equal (touch) 'passed))))

(test "a suspended thread keeps its mail and its break"
  (let-values (((t touch) (start-future thread-receive)))
    (thread-suspend t)
    (thread-send t 'kept)
    (thread-resume t)
    (check-equal (touch) 'kept))
  (let-values (((t touch) (start-future block)))
    (thread-suspend t)
    (break-thread t)
    (check (not (sync/timeout 0.002 t)))
    (thread-resume t)
    (check-equal (touch) 'break)))

(test "a thread may suspend itself"
  (let-values (((t touch) (start-future (lambda () (thread-suspend (current-thread)) 'resumed))))
    (check (not (thread-running? t)))
    (thread-resume t)
    (check-equal (touch) 'resumed)))

(test "a value that was handed over is not lost to a break"
  (let* ((channel (make-channel))
         (got #f))
    (let-values (((t touch) (start-future (lambda () (set! got (channel-get channel)) (block)))))
      (channel-put channel 'precious)
      (break-thread t)
      (check-equal (touch) 'break)
      (check-equal got 'precious))))

(test "a thread that only yields or locks can be broken, and gives its lock back"
  (let ((lock (make-semaphore 1)))
    (for-each (lambda (step)
                (let-values (((t touch) (start-future (lambda () (let loop () (step) (loop))))))
                  (break-thread t)
                  (check-equal (touch) 'break)))
              (list sleep (lambda () (call-with-semaphore lock void))))
    (check-equal (collect 2 (lambda () (semaphore-try-wait? lock))) '(#t #f))))

(test "an uncaught exception is reported, then the thread's own exits run"
  (let* ((port (open-output-string))
         (seen #f)
         (t (parameterize ((current-error-port port))
              (thread (lambda ()
                        (dynamic-wind void
                                      (lambda () (error "lost" 42))
                                      (lambda () (set! seen (get-output-string port)))))))))
    (thread-wait t)
    (check (check:contains? seen "lost 42"))))

(test "an uncaught exception ends its thread even if it cannot be reported"
  (let ((port (open-output-string)))
    (close-port port)
    (let ((t (parameterize ((current-error-port port))
               (thread (lambda ()
                         (dynamic-wind void (lambda () (raise 'first)) (lambda () (raise 'second))))))))
      (check (eq? (sync t) t)))))

(test "a nested thread ends as its thunk does"
  (check-equal (call-with-values (lambda () (call-in-nested-thread (lambda () (values 1 2)))) list)
               '(1 2))
  (check-error (call-in-nested-thread (lambda () (error "inner"))) "inner")
  (check-error (call-in-nested-thread (lambda () (kill-thread (current-thread)))) "killed")
  (let ((c (make-custodian)))
    (check-error (call-in-nested-thread (lambda () (custodian-shutdown-all c)) c) "killed")))

(test "a nested thread takes its caller's breaks, and gets one if the caller is killed"
  (let ((main (current-thread)))
    (define (nest)
      (call-in-nested-thread
       (lambda ()
         (guard (e ((break? e) (thread-send main 'broken) 'handled))
           (thread-send main 'inside)
           (block)))))
    (let-values (((t touch) (start-future nest)))
      (thread-receive)
      (break-thread t)
      (check-equal (list (touch) (thread-receive)) '(handled broken)))
    (let ((t (thread nest)))
      (thread-receive)
      (kill-thread t)
      (check-equal (thread-receive) 'broken))))

(test "stopping a thread takes a current custodian that manages it"
  (let ((outsider (thread block)))
    (parameterize ((current-custodian (make-custodian)))
      (for-each (lambda (stop) (check (guard (e (#t (permission-error? e))) (stop outsider) #f)))
                (list kill-thread break-thread thread-suspend)))
    (kill-thread outsider)
    (check (thread-dead? outsider))))

(test "a thread cell can be recognised"
  (check-equal (map thread-cell? (list (make-thread-cell 1) (box 1))) '(#t #f)))

(finish)
