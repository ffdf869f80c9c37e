;; Each thread has an unbounded first-in, first-out mailbox.
;; stderr: thread-send: the thread is dead:

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))

(define main (current-thread))
(define (receive count)
  (let loop ((i 0) (got '()))
    (if (= i count) (reverse got) (loop (+ i 1) (cons (thread-receive) got)))))

(show "empty" (thread-try-receive))
(for-each (lambda (message) (thread-send main message)) '(a #f "c"))
(show "to oneself" (receive 3))

(define echo (thread (lambda () (let loop () (thread-send main (thread-receive)) (loop)))))
(define letter (vector 1 2))
(thread-send echo letter)
(show "messages are not copied" (eq? letter (thread-receive)))

(define senders
  (map (lambda (name)
         (thread (lambda () (do ((i 0 (+ i 1))) ((= i 2000)) (thread-send main (cons name i))))))
       '(x y z)))
(define mail (receive 6000))
(show "each sender's order is kept"
      (map (lambda (name)
             (equal? (iota 2000) (map cdr (filter (lambda (m) (eq? (car m) name)) mail))))
           '(x y z)))

(show "the event, with no mail" (sync/timeout 0 (thread-receive-evt)))
(thread-send echo 'ping)
(sync (thread-receive-evt))
(show "the event leaves the message" (thread-try-receive))

(kill-thread echo)
(show "to a dead thread" (attempt (lambda () (thread-send echo 1))))
(show "with #f" (thread-send echo 1 #f))
(show "with a thunk" (thread-send echo 1 (lambda () 'undelivered)))

(define ring
  (let link ((n 100) (next main))
    (if (= n 0)
        next
        (link (- n 1)
              (thread (lambda () (let loop () (thread-send next (+ 1 (thread-receive))) (loop))))))))
(show "50 laps of a ring of 100"
      (do ((lap 0 (+ lap 1)) (token 0 (begin (thread-send ring token) (thread-receive))))
          ((= lap 50) token)))
