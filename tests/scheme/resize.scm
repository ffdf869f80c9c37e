;; Changing a sandbox's limits, and one evaluation's budget, cost and cancelling.
(load "check.scm")

(define KiB 1024)
(define MiB (* 1024 KiB))

;; THUNK's value, or the limit or the kind of error that stopped it.
(define (ending thunk)
  (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e))
            ((permission-error? e) 'denied)
            ((error-object? e) (error-object-message e)))
    (thunk)))

(define (run s datum . budget) (ending (lambda () (apply sandbox-eval s datum budget))))
(define (await e) (ending (lambda () (evaluation-wait e))))
(define (cost e key) (cdr (assq key (evaluation-cost e))))

;; Its guest has `spin`, and `pause`, which tells `paused` and waits for `resume`.
(define paused (make-semaphore 0))
(define resume (make-semaphore 0))
(define (guest . options)
  (let ((s (apply make-sandbox options)))
    (sandbox-define! s 'spin (lambda (n) (do ((i 0 (+ i 1))) ((= i n) 'done))))
    (sandbox-define! s 'pause (lambda () (semaphore-post paused) (semaphore-wait resume)))
    s))

;; Starts THUNK, sets a limit of S's once that has paused, and gives its ending.
(define (resized-during thunk s key value)
  (let* ((result #f)
         (caller (thread (lambda () (set! result (ending thunk))))))
    (semaphore-wait paused)
    (sandbox-set-limit! s key value)
    (semaphore-post resume)
    (thread-wait caller)
    (semaphore-try-wait? resume)
    result))

(test "steps, cpu and time can be raised, lowered and lifted"
  (for-each (lambda (key small large reason)
              (let ((s (guest key small)))
                (check-equal (run s '(spin 400000)) reason)
                (sandbox-set-limit! s key large)
                (check-equal (run s '(spin 400000)) 'done)
                (sandbox-set-limit! s key small)
                (check-equal (run s '(spin 400000)) reason)
                (sandbox-set-limit! s key #f)
                (check-equal (run s '(spin 400000)) 'done)))
            '(steps cpu time) '(100000 0.005 0.005) '(1000000 100 100)
            '(step-limit cpu-limit time-limit)))

(test "an evaluation in flight follows"
  (for-each (lambda (key small reason)
              (define (during s value)
                (resized-during (lambda () (sandbox-eval s '(begin (pause) (spin 4000000))))
                                s key value))
              (check-equal (during (guest key small) #f) 'done)
              (check-equal (during (guest key #f) small) reason))
            '(steps cpu time) '(1000000 0.1 0.1) '(step-limit cpu-limit time-limit)))

(test "so does a neighbour's call of an export"
  (for-each (lambda (key small reason)
              (define (during s value)
                (let ((neighbour (make-sandbox)))
                  (sandbox-define! neighbour 'f
                                   (sandbox-eval s '(sandbox-export
                                                     (lambda () (pause) (spin 4000000)))))
                  (resized-during (lambda () (sandbox-eval neighbour '(f))) s key value)))
              (check-equal (during (guest key small) #f) 'done)
              (check-equal (during (guest key #f) small) reason))
            '(steps cpu time) '(1000000 0.1 0.1) '(step-limit cpu-limit time-limit)))

(test "an export's call may hold what its exporter now may"
  (let ((s (guest 'memory MiB)) (neighbour (make-sandbox)))
    (sandbox-define! neighbour 'f
                     (sandbox-eval s '(sandbox-export
                                       (lambda ()
                                         (pause)
                                         (bytevector-length (make-bytevector 3000000))))))
    (check-equal (resized-during (lambda () (sandbox-eval neighbour '(f))) s 'memory (* 8 MiB))
                 3000000)))

(test "a lower limit binds a background thread from now on, and not for its past"
  (let* ((s (guest))
         (background (sandbox-eval s '(begin (spin 200000)
                                             (thread (lambda () (pause) (spin 10) (pause)
                                                       (spin 1000000) (pause)))))))
    (semaphore-wait paused)
    (sandbox-set-limit! s 'steps 50000)
    (semaphore-post resume)
    (semaphore-wait paused)
    (semaphore-post resume)
    (check-equal (sync paused (thread-dead-evt background)) (thread-dead-evt background))))

(test "memory can be raised, and lowering it below the charge ends the sandbox at once"
  (let ((s (make-sandbox 'memory MiB)))
    (check (string? (run s '(make-bytevector 2000000))))
    (sandbox-set-limit! s 'memory (* 8 MiB))
    (sandbox-eval s '(define kept (make-bytevector 2000000)))
    (sandbox-eval s '(begin (make-bytevector 2000000) 'garbage))
    (sandbox-set-limit! s 'memory 2200000)
    (check (sandbox-alive? s))
    (sandbox-set-limit! s 'memory 1990000)
    (check-equal (custodian-shutdown-reason (sandbox-custodian s)) 'memory-limit)
    (check-error (sandbox-set-limit! s 'memory #f) "the sandbox has ended")))

(test "output and integer-bits can be changed"
  (let ((s (make-sandbox 'output 4 'integer-bits 100)))
    (sandbox-set-limit! s 'output 10)
    (sandbox-eval s '(display "0123456789"))
    (check-equal (sandbox-output s) "0123456789")
    (check-error (sandbox-eval s '(expt 3 (read (open-input-string "100")))) "100 bits")
    (sandbox-set-limit! s 'integer-bits 200)
    (check-equal (sandbox-eval s '(expt 3 (read (open-input-string "100")))) (expt 3 100))
    (sandbox-set-limit! s 'output 2)
    (check-equal (run s '(display "012")) 'output-limit)))

(test "handles and written can be changed, for ports that are open too"
  (let* ((file (string-append "/tmp/tally-resize-" (number->string (current-jiffy))))
         (s (begin (close-port (open-output-file file))
                   (make-sandbox 'handles 0 'written 4 'allow-write file))))
    (sandbox-define! s 'file file)
    (check-error (sandbox-eval s '(open-output-file file)) "handles")
    (sandbox-set-limit! s 'handles 1)
    (sandbox-eval s '(define port (open-output-file file)))
    (check (string? (run s '(write-string "12345" port))))
    (sandbox-set-limit! s 'written 6)
    (sandbox-eval s '(write-string "ab" port))
    (sandbox-set-limit! s 'written 1)
    (check (string? (run s '(write-string "c" port))))
    (sandbox-eval s '(close-port port))
    (check-equal (call-with-input-file file read-line) "1234ab")
    (delete-file file)))

(test "an isolate that is running follows too"
  (let ((s (make-sandbox 'allow-isolates #t 'integer-bits 100 'memory (* 4 MiB))))
    (sandbox-eval s '(define worker
                       (make-isolate
                        '(begin
                           (define (serve channel)
                             (let ((datum (isolate-channel-get channel)))
                               (isolate-channel-put channel (guard (e (#t 'refused)) (eval datum))))
                             (serve channel)))
                        'serve)))
    (sandbox-eval s '(define (ask datum)
                       (isolate-channel-put worker datum)
                       (isolate-channel-get worker)))
    (check-equal (run s '(ask '(odd? (expt 3 100)))) 'refused)
    (sandbox-set-limit! s 'integer-bits 200)
    (check-equal (run s '(ask '(odd? (expt 3 100)))) #t)
    (sandbox-set-limit! s 'memory (* 64 MiB))
    (check-equal (run s '(ask '(begin (define kept (make-bytevector 8000000 1)) 'kept))) 'kept)
    (sandbox-set-limit! s 'memory (* 4 MiB))
    (check-equal (sync (wrap-evt (custodian-shutdown-evt (sandbox-custodian s))
                                 (lambda (ready) (custodian-shutdown-reason (sandbox-custodian s)))))
                 'memory-limit)))

(test "the limits of custodians, and of sandboxes outside, still bind"
  (let* ((tenant (make-custodian))
         (s (parameterize ((current-custodian tenant)) (guest 'steps 50000))))
    (custodian-limit-steps tenant 200000)
    (sandbox-set-limit! s 'steps #f)
    (check-equal (run s '(spin 400000)) 'step-limit)
    (check (custodian-shut-down? tenant)))
  (let ((s (make-sandbox 'memory MiB)))
    (custodian-limit-memory (sandbox-custodian s) (* 2 MiB))
    (sandbox-set-limit! s 'memory #f)
    (check-equal (run s '(bytevector-length (make-bytevector 1500000))) 1500000)
    (check (string? (run s '(make-bytevector 3000000)))))
  (let ((outer (make-sandbox 'integer-bits 100)))
    (sandbox-eval outer '(begin (define inner (make-sandbox))
                                (sandbox-set-limit! inner 'integer-bits #f)
                                (define (power) (sandbox-call inner expt 3 100))))
    (check-error (sandbox-eval outer '(power)) "100 bits")
    (sandbox-set-limit! outer 'integer-bits 200)
    (check-equal (sandbox-eval outer '(power)) (expt 3 100))))

(test "a guest resizes a sandbox that has many custodians in the same steps as one with few"
  (define (steps-beside count)
    (let ((s (guest)))
      (sandbox-eval s `(begin (define inner (make-sandbox))
                              (sandbox-eval inner '(define kept
                                                     (map (lambda (i) (make-custodian))
                                                          (iota ,count))))
                              (define last (sandbox-start inner 'eval '(sleep 1000)))))
      (let ((e (sandbox-start s 'eval '(sandbox-set-limit! inner 'time 0))))
        (evaluation-wait e)
        (check-equal (run s '(evaluation-wait last)) 'time-limit)
        (sandbox-kill s)
        (cost e 'steps))))
  (check-equal (steps-beside 1100) (steps-beside 1)))

(test "a guest sets neither its own limits, nor its maker's, nor a neighbour's"
  (let ((s (make-sandbox)))
    (sandbox-define! s 'self s)
    (sandbox-define! s 'neighbour (make-sandbox))
    (for-each (lambda (datum) (check-equal (run s datum) 'denied))
              '((sandbox-set-limit! self 'cpu #f)
                (sandbox-set-limit! neighbour 'cpu 0)
                (sandbox-eval self 1 'steps #f)
                (sandbox-start self 'eval 1 'cpu #f)
                (sandbox-start neighbour 'eval 1)
                (sandbox-call (make-sandbox) sandbox-set-limit! self 'cpu #f)))))

(test "bad keys and values are named"
  (let ((s (make-sandbox)))
    (check-error (sandbox-set-limit! 1 'cpu 1) "a sandbox")
    (check-error (sandbox-set-limit! s 'colour 1) "unknown key colour")
    (check-error (sandbox-set-limit! s 'serial #t) "not the key of a limit serial")
    (check-error (sandbox-set-limit! s 'cpu -1) "non-negative number or #f for cpu")
    (check-error (sandbox-eval s 1 'memory 1) "unknown key memory")
    (check-error (sandbox-eval s 1 'cpu) "no value for the key")
    (check-error (sandbox-start s 'run 1) "eval, load or call")
    (check-error (sandbox-start s 'call 1) "a procedure")
    (check-error (sandbox-start s 'load "no-such-file") "no-such-file")
    (check-error (evaluation-wait s) "an evaluation")))

(test "resizing again and again keeps nothing"
  (let* ((s (make-sandbox))
         (before (custodian-measure-memory (sandbox-custodian s))))
    (do ((i 0 (+ i 1))) ((= i 100))
      (for-each (lambda (key) (sandbox-set-limit! s key (+ MiB (* i (if (odd? i) 1 -1)))))
                '(memory cpu time steps output written handles integer-bits)))
    (check-equal (custodian-measure-memory (sandbox-custodian s)) before)))

;;; One evaluation

(test "a budget is for one evaluation, and resizing leaves it alone"
  (let ((s (guest 'steps 100000)))
    (check-equal (run s '(spin 400000) 'steps #f) 'done)
    (check-equal (run s '(spin 400000)) 'step-limit)
    (check-equal (run s '(spin 50000) 'steps 0) 'step-limit)
    (check-equal (run s '(sleep 10) 'time 0.01) 'time-limit)
    (check-equal (resized-during
                  (lambda () (sandbox-eval s '(begin (pause) (spin 400000)) 'steps 1000000))
                  s 'steps 10)
                 'done)))

(test "a started evaluation gives its values or its exception, as often as it is asked"
  (let* ((s (guest))
         (e (sandbox-start s 'eval '(begin (pause) (values 1 2)))))
    (semaphore-wait paused)
    (check (evaluation? e))
    (check-equal (sync/timeout 0 (evaluation-done-evt e)) #f)
    (semaphore-post resume)
    (check (eq? (sync (evaluation-done-evt e)) e))
    (evaluation-cancel e)
    (check-equal (call-with-values (lambda () (evaluation-wait e)) list) '(1 2))
    (check-equal (call-with-values (lambda () (evaluation-wait e)) list) '(1 2))
    (check-equal (await (sandbox-start s 'call (lambda () (error "oops")))) "oops")
    (check-equal (await (sandbox-start s 'eval '(spin 400000) 'steps 100000)) 'step-limit)
    (evaluation-wait (sandbox-start s 'load "check.scm"))
    (check-equal (sandbox-eval s 'check:passes) 0)))

(test "one that an export starts outlives the export's call"
  (let ((s (make-sandbox)) (caller (make-sandbox)))
    (sandbox-define! caller 'start (sandbox-export (lambda () (sandbox-start s 'eval 7))))
    (check-equal (await (sandbox-eval caller '(start))) 7)))

(test "cancelling ends one evaluation and its threads"
  (let* ((s (guest))
         (e (sandbox-start s 'eval '(begin (define helper (thread pause)) (sleep 1000))))
         (other (sandbox-start s 'eval '(begin (pause) 'other)))
         (neighbour (make-sandbox)))
    (semaphore-wait paused)
    (semaphore-wait paused)
    (sandbox-define! neighbour 'e e)
    (check-equal (run neighbour '(evaluation-cancel e)) 'denied)
    (evaluation-cancel e)
    (check-error (evaluation-wait e) "was shut down")
    (check (sandbox-eval s '(thread-dead? helper)))
    (semaphore-post resume)
    (check-equal (await other) 'other)))

(test "each evaluation has a cost of its own, which stops when it ends"
  (let* ((s (guest))
         (spin (sandbox-eval s 'spin))
         (long (sandbox-start s 'call (lambda () (spin 300000))))
         (large (sandbox-start s 'call (lambda ()
                                         (thread (lambda () (sleep 0.001) (spin 100000)))
                                         (display "abc")
                                         (make-bytevector 100000)))))
    (evaluation-wait long)
    (evaluation-wait large)
    (sleep 0.1)
    (check (<= 300000 (cost long 'steps) 300100))
    (check (< 0 (cost large 'cpu) (cost long 'cpu)))
    (check (<= (cost long 'cpu) (cost long 'time)))
    (check (< (cost large 'steps) 100000))
    (check (< (cost long 'allocated) 10000 100000 (cost large 'allocated) 120000))
    (check-equal (map (lambda (e) (cost e 'output)) (list long large)) '(0 3))))

(finish)
