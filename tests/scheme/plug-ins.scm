(load "check.scm")

(define (sandbox . keys) (apply make-sandbox 'cpu #f 'time #f keys))

(define (outcome thunk)
  (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e))
            ((permission-error? e) 'denied))
    (thunk)))

(define (spin) (spin))
(define (probe) (file-exists? "no-such-file"))

(test "wrong arguments are named"
  (check-error (sandbox-export 5) "sandbox-export")
  (check-error (sandbox-wrap 5 car) "sandbox-wrap")
  (check-error (sandbox-wrap (sandbox) 5) "sandbox-wrap"))

(test "a wrapped procedure runs inside its sandbox, until that ends"
  (let* ((s (sandbox 'steps 2000)) (pass (sandbox-wrap s values)))
    (check-equal (call-with-values (lambda () (pass 1 2)) list) '(1 2))
    (check-equal (outcome (sandbox-wrap s probe)) 'denied)
    (check-equal (outcome (sandbox-wrap s spin)) 'step-limit)
    (sandbox-kill s)
    (check-error (pass 1) "the sandbox has ended")
    (check-error (sandbox-wrap s car) "the sandbox has ended")))

(test "a guest may call a neighbour's wrapped procedure, but may not wrap one"
  (let ((a (sandbox)) (b (sandbox 'steps 2000)))
    (sandbox-call a (sandbox-wrap b display) "in b")
    (check-equal (list (sandbox-output a) (sandbox-output b)) '("" "in b"))
    (check-equal (outcome (lambda () (sandbox-call a (sandbox-wrap b probe)))) 'denied)
    (check-equal (outcome (lambda () (sandbox-call a (sandbox-wrap b spin)))) 'step-limit)
    (check-equal (outcome (lambda () (sandbox-call a sandbox-wrap b car))) 'denied)))

(test "an exported procedure has the exporter's access and parameters"
  (let* ((s (sandbox))
         (p (make-parameter 'default))
         (ask (parameterize ((p 'hosts)) (sandbox-export (lambda () (p))))))
    (check-equal (sandbox-call s (sandbox-export probe)) #f)
    (check-equal (sandbox-call s (lambda () (parameterize ((p 'guests)) (ask)))) 'hosts)
    (check (eq? (sandbox-call s (sandbox-export current-custodian)) (current-custodian)))))

(test "values and exceptions come back, but continuations do not cross"
  (let ((s (sandbox)) (pass (sandbox-export values)) (fail (sandbox-export raise))
        (call (sandbox-export (lambda (k) (k 1)))))
    (check-equal (sandbox-call s call-with-values (lambda () (pass 1 2)) list) '(1 2))
    (check-equal (sandbox-call s (lambda () (guard (e (#t (list e))) (fail 'oops)))) '(oops))
    (check-error (sandbox-call s call/cc call) "edge of a sandbox")
    (check-error (call/cc (lambda (k) (sandbox-call s k 1))) "edge of a sandbox")))

(test "a call finishes though its sandbox is killed, and so do the threads that it starts"
  (let* ((s (sandbox))
         (done (make-channel))
         (service (sandbox-export (lambda ()
                                    (sandbox-kill s)
                                    (thread (lambda () (channel-put done 'finished)))))))
    (check-error (sandbox-call s service) "shut down")
    (check-equal (channel-get done) 'finished)))

(test "a guest has no authority over the thread that serves it"
  (let* ((s (sandbox))
         (server (make-channel))
         (service (sandbox-export (lambda () (channel-put server (current-thread)) (sync never-evt)))))
    (check-equal (outcome (lambda ()
                            (sandbox-call s (lambda ()
                                              (thread service)
                                              (kill-thread (channel-get server))))))
                 'denied)))

(test "an export ends with its exporter"
  (let* ((c (make-custodian))
         (call (parameterize ((current-custodian c)) (sandbox-export (lambda (f) (f))))))
    (check-equal (custodian-managed-list c (current-custodian)) '())
    (check-error (call (lambda () (kill-thread (current-thread)))) "the call was stopped")
    (check-error (call (lambda () (custodian-shutdown-all c))) "the call was stopped")
    (check-error (call void) "the exporter has been shut down")))

(test "a guest's export stays under the limits of the evaluation that made it"
  (let* ((s (sandbox 'steps 3000))
         (other (sandbox-call s current-custodian))
         (call (sandbox-call s (lambda ()
                                 (parameterize ((current-custodian other))
                                   (sandbox-export (lambda (f) (f))))))))
    (check-equal (outcome (lambda () (call probe))) 'denied)
    (check-equal (outcome (lambda () (call spin))) 'step-limit)
    (check (not (custodian-shut-down? other)))
    (check-error (call void) "shut down")
    (check (sandbox-alive? s))))

(test "parameters carry over from an evaluation that was stopped"
  (let ((s (sandbox 'steps 2000)) (p (make-parameter 'default)))
    (check-equal (outcome (lambda () (sandbox-call s (lambda () (p 'set) (spin))))) 'step-limit)
    (check-equal (sandbox-call s p) 'set)))

(test "a continuation may be used by a later evaluation, which gets its result"
  (let ((s (sandbox)))
    (sandbox-eval s '(define k #f))
    (check-equal (sandbox-eval s '(+ 1 (call/cc (lambda (c) (set! k c) 1)))) 2)
    (check-equal (sandbox-eval s '(k 41)) 42)))

(test "a guest does not run the host's handlers or exits"
  (let ((s (sandbox)) (guests 0) (me (current-thread)))
    (define (note . ignored) (unless (eq? (current-thread) me) (set! guests (+ guests 1))))
    (check-error (with-exception-handler note (lambda () (sandbox-call s raise-continuable 1)))
                 "handler returned")
    (check-error (dynamic-wind note (lambda () (sandbox-call s exit)) note) "the guest exited")
    (check-equal guests 0)))

(test "a guest gets no fresh limits from its own wrapped procedure"
  (let ((s (make-sandbox 'steps 20000 'allow-read #f)))
    (sandbox-eval s '(define (work) (do ((i 0 (+ i 1))) ((= i 5000)))))
    (sandbox-define! s 'wrapped (sandbox-wrap s (sandbox-eval s 'work)))
    (sandbox-eval s '(wrapped))
    (check-error (sandbox-eval s '(do ((i 0 (+ i 1))) ((= i 10)) (wrapped))) "steps")
    (sandbox-kill s)))

(finish)
