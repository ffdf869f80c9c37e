;; sync waits for one of several events and returns that event's result.
;; stderr: sync: expected an event, but got

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

(define s (make-semaphore 1))
(define ch (make-channel))
(define (tagged event tag) (wrap-evt event (lambda (result) tag)))

(show "events" (map evt? (list s ch (current-thread) always-evt never-evt (choice-evt) 5 void)))
(show "not an event" (attempt (lambda () (sync 5))))
(show "always" (eq? (sync never-evt always-evt) always-evt))
(show "never" (sync/timeout 0 never-evt) (sync/timeout 0.01 (choice-evt)))
(show "a thunk as timeout" (sync/timeout (lambda () 'nothing-ready) never-evt))
(show "#f as timeout" (sync/timeout #f (tagged always-evt 'ready)))

(show "peeking" (sync (tagged (semaphore-peek-evt s) 'peeked)))
(show "a semaphore is its own result" (eq? (sync s) s))
(show "and is now taken" (sync/timeout 0 s (semaphore-peek-evt s)))

(thread (lambda () (channel-put ch 20)))
(show "wrappers run from the inside out"
      (sync (handle-evt (wrap-evt (choice-evt s (wrap-evt ch add1)) (lambda (n) (* n 2))) list)))
(show "a wrapper may return several values"
      (call-with-values (lambda () (sync (wrap-evt always-evt (lambda (e) (values 1 2))))) list))

(define main (current-thread))
(define getter (thread (lambda () (thread-send main (channel-get ch)))))
(show "a put as an event" (sync never-evt (tagged (channel-put-evt ch 'sent) 'put)))
(show "it arrived" (thread-receive))
(show "a thread is its own result" (eq? (sync getter) getter))
(show "dead and alive"
      (sync (tagged (thread-dead-evt getter) 'getter) (tagged (thread-dead-evt main) 'main)))

(define now (current-inexact-milliseconds))
(show "a past alarm" (sync/timeout 0 (tagged (alarm-evt (- now 1000)) 'past)))
(show "the nearer alarm"
      (sync (tagged (alarm-evt (+ now 60000)) 'far) (tagged (alarm-evt (+ now 30)) 'near)))
(show "it was not early" (>= (current-inexact-milliseconds) (+ now 29)))

(define (count-down n)
  (sync (handle-evt always-evt (lambda (e) (if (= n 0) 'done (count-down (- n 1)))))))
(show "a loop through handle-evt" (count-down 100000))
