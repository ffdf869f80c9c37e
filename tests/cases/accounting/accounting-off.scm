;; With accounting off nobody is charged and memory limits are errors, but custodians still work.
;; run: --accounting off
;; stderr: custodian-limit-memory: memory accounting is off
;; stderr: custodian-require-memory: memory accounting is off

(define MiB (* 1024 1024))
(define (blob mebibytes) (make-bytevector (* mebibytes MiB) 1))
(define (nearest-MiB bytes) (quotient (+ bytes (quotient MiB 2)) MiB))
(define (charge c) (nearest-MiB (current-memory-use c)))

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (show-charges label . custodians)
  (collect-garbage)
  (apply show label (map charge custodians)))

;; A shutdown may wait for the next scheduling point, so give it one.
(define (enforce-limits) (collect-garbage) (sleep 0.01))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))
(define (spawn c thunk) (parameterize ((current-custodian c)) (thread thunk)))

;; A thread under C that keeps one value, at first the empty list.
(define (holder c)
  (spawn c (lambda ()
             (let loop ((held '()) (done (make-semaphore 0)))
               (semaphore-post done)
               (let ((request (thread-receive)))
                 (loop ((car request) held) (cdr request)))))))

;; Has holder T replace its value by (CHANGE value), and waits until it has, or is dead.
(define (tell t change)
  (let ((done (make-semaphore 0)))
    (thread-send t (cons change done) #f)
    (sync done t)))

(define (keep! t name make) (tell t (lambda (held) (cons (cons name (make)) held))))
(define (allocate! t name mebibytes) (keep! t name (lambda () (blob mebibytes))))

;; Calls USE, on T's own thread, with what T keeps under NAME.
(define (with-kept t name use) (tell t (lambda (held) (use (cdr (assq name held))) held)))

(define c (make-custodian))
(define t (holder c))
(show "policy" (accounting-policy))
(allocate! t 'data 8)
(show-charges "charge" c)
(show "the heap still holds it" (>= (current-memory-use) (* 8 MiB)))
(show "a limit" (attempt (lambda () (custodian-limit-memory c MiB) 'accepted)))
(show "a requirement"
      (attempt (lambda () (custodian-require-memory (current-custodian) MiB c) 'accepted)))
(enforce-limits)
(with-kept t 'data (lambda (data) (show "still kept" (bytevector-length data))))
(custodian-shutdown-all c)
(show "shutdown" (thread-dead? t) (custodian-shutdown-reason c))
