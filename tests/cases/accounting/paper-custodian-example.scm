;; Section 2: shutting a child custodian down ends everything that its thread started.
;; stderr: tcp-accept-ready?: the listener is closed
;; stderr: thread: the custodian has been shut down
;; stderr: make-custodian: the custodian has been shut down

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (show-stopped label . custodians)
  (apply show label (map (lambda (c) (if (custodian-shut-down? c) 'stopped 'alive)) custodians)))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))
(define (spawn c thunk) (parameterize ((current-custodian c)) (thread thunk)))
(define (block-forever) (let wait () (sleep 1000) (wait)))

(define root (current-custodian))
(define inherited #f)
(define grandchild-custodian #f)
(define workers '())
(define listener #f)
(define (spin) (spin))

(define (child-work-thunk)
  (set! inherited (current-custodian))
  (set! listener (tcp-listen 0 4 #t "127.0.0.1"))
  (set! grandchild-custodian (make-custodian))
  (current-custodian grandchild-custodian)
  (set! workers (list (current-thread) (thread spin) (thread block-forever)))
  (spin))

(define bystander (thread block-forever))

(let ([child-custodian (make-custodian)]
      [parent-custodian (current-custodian)])
  (current-custodian child-custodian)
  (thread child-work-thunk)
  (current-custodian parent-custodian)
  (sleep 1)
  (custodian-shutdown-all child-custodian))

(show "the child began with the parent's custodian" (eq? inherited root))
(show "the main thread has its own custodian back" (eq? (current-custodian) root))
(show-stopped "parent, child, grandchild" root inherited grandchild-custodian)
(show "workers dead" (map thread-dead? workers))
(show "bystander running" (thread-running? bystander))
(show "using the child's listener" (attempt (lambda () (tcp-accept-ready? listener))))
(show "a thread under the dead child" (attempt (lambda () (spawn inherited void))))
(show "a custodian under the dead child" (attempt (lambda () (make-custodian inherited))))
(custodian-shutdown-all inherited)
(show "a second shutdown is harmless" (custodian-shut-down? inherited))
