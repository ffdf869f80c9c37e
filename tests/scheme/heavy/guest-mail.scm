;; What a guest puts in a queue outside its sandbox is its own until it is received.
(load "../check.scm")

(define MiB (* 1024 1024))
(define (blob) (make-bytevector MiB 0))
(define (guest mebibytes) (make-sandbox 'memory (* mebibytes MiB)))
(define (reason s) (custodian-shutdown-reason (sandbox-custodian s)))
(define (attempt s thunk) (guard (e ((sandbox-limit-error? e) #f)) (sandbox-call s thunk)))
(define (forever action) (lambda () (let more () (action) (more))))

(define (charges . holders)
  (collect-garbage)
  (map (lambda (x) (round (/ (current-memory-use (if (sandbox? x) (sandbox-custodian x) x)) MiB)))
       holders))

;; Each of these makes a queue, and returns a pair of procedures. The first puts a value. The second
;; takes one, or gives #f.
(define (mailbox)
  (let* ((replies (make-channel))
         (owner (thread (forever (lambda ()
                                   (sync (channel-put-evt replies #t))
                                   (channel-put replies
                                                (and (sync/timeout 0 (thread-receive-evt))
                                                     (thread-receive))))))))
    (cons (lambda (x) (thread-send owner x))
          (lambda () (channel-get replies) (channel-get replies)))))

(define (channel)
  (let ((queue (make-async-channel)))
    (cons (lambda (x) (async-channel-put queue x)) (lambda () (async-channel-try-get queue)))))

(define (executor)
  (let ((wills (make-will-executor)))
    (cons (lambda (x) (will-register wills (list 0) (lambda (object) x)))
          (lambda () (collect-garbage) (and (sync/timeout 0 wills) (will-execute wills))))))

;; Calls BODY with a sandbox that keeps a queue of each of KINDS, and the queue's two procedures.
(define (with-queues kinds body)
  (for-each (lambda (make)
              (let* ((receiver (guest 2)) (queue (sandbox-call receiver make)))
                (sandbox-define! receiver 'queue queue)
                (body receiver (car queue) (cdr queue))
                (sandbox-kill receiver)))
            kinds))

(define all (list mailbox channel executor))

(test "the sender pays until the value is taken"
  (with-queues all
    (lambda (receiver put take)
      (let ((sender (guest 8)))
        (sandbox-call sender (lambda () (put (blob)) (put (blob)) (put (blob))))
        (check-equal (charges sender receiver) '(3 0))
        (check (bytevector? (take)))
        (check-equal (charges sender receiver) '(2 0))))))

(test "a flood stops the sender, and is withdrawn"
  (for-each (lambda (make-value)
              (with-queues all
                (lambda (receiver put take)
                  (let ((sender (guest 4)))
                    (attempt sender (forever (lambda () (put (make-value)))))
                    (collect-garbage)
                    (check-equal (map reason (list sender receiver)) '(memory-limit #f))
                    (put 'later)
                    (check-equal (let* ((first (take)) (second (take))) (list first second))
                                 '(later #f))))))
            (list blob (lambda () 1))))

(test "senders that take turns, or that end, leave the receiver nothing to pay"
  (with-queues all
    (lambda (receiver put take)
      (let ((sender (guest 4)))
        (attempt sender (forever (lambda ()
                                   (let ((inner (make-sandbox)))
                                     (sandbox-call inner put (make-bytevector 1000))
                                     (sandbox-kill inner)))))
        (check-equal (charges receiver) '(0))
        (check-equal (map reason (list sender receiver)) '(memory-limit #f))))))

(test "what a sender leaves as it is killed is still delivered, at nobody's cost"
  (with-queues all
    (lambda (receiver put take)
      (let ((sender (guest 8)))
        (sandbox-call sender (lambda () (put (blob)) (put (blob)) (put (blob))))
        (sandbox-kill sender)
        (check-equal (charges receiver) '(0))
        (check-equal (map (lambda (i) (bytevector? (take))) (iota 3)) '(#t #t #t))))))

(test "values keep their order, whoever sends them"
  (with-queues (list mailbox channel)
    (lambda (receiver put take)
      (let ((senders (vector (guest 1) (guest 1) receiver)))
        (random-seed 1)
        (do ((next 0 (+ next 1))) ((= next 500))
          (sandbox-call (vector-ref senders (random 3)) put next)
          (when (= (random 50) 0) (collect-garbage)))
        (check (let more ((next 0)) (or (= next 500) (and (eqv? (take) next) (more (+ next 1))))))))))

(test "a guest pays nothing for a queue that has gone"
  (for-each (lambda (make)
              (let ((sender (guest 4)))
                (do ((i 0 (+ i 1))) ((= i 20))
                  (let ((receiver (guest 2)))
                    (sandbox-call sender (lambda (put) (put (blob)))
                                  (car (sandbox-call receiver make)))
                    (sandbox-kill receiver)))
                (check-equal (charges sender) '(0))))
            all))

(test "a guest's own channel is outside it once another has used it"
  (let* ((sender (guest 8)) (receiver (guest 2)) (queue (sandbox-call sender channel)))
    (sandbox-define! receiver 'queue queue)
    (sandbox-call receiver (cdr queue))
    (sandbox-call sender (lambda () ((car queue) (blob)) ((car queue) (blob)) ((car queue) (blob))))
    (check-equal (charges sender receiver) '(3 0))))

(test "a value that waited for room is its sender's too, and withdrawn ones make room"
  (let ((queue (make-async-channel 2)) (first (guest 4)) (second (guest 4)))
    (define (put-from s make) (sandbox-call s thread (lambda () (async-channel-put queue (make)))))
    (for-each (lambda (i) (put-from first blob) (sleep 0.01)) (iota 3))
    (for-each (lambda (i) (put-from second (lambda () i)) (sleep 0.01)) (iota 3))
    (async-channel-get queue)
    (sleep 0.01)
    (check-equal (charges first) '(2))
    (attempt first (lambda () (let more ((kept '())) (more (cons 0 kept)))))
    (check-equal (map (lambda (i) (async-channel-get queue)) (iota 3)) '(0 1 2))))

(test "between plain custodians the receiver pays"
  (let* ((sender (make-custodian))
         (receiver (make-custodian))
         (inbox (parameterize ((current-custodian receiver)) (thread (lambda () (sleep 100))))))
    (call-in-nested-thread (lambda () (thread-send inbox (blob))) sender)
    (check-equal (charges sender receiver) '(0 1))))

(test "a pool evicts the sender"
  (for-each
   (lambda (make)
     (let* ((pool (make-custodian))
            (tenants (parameterize ((current-custodian pool)) (list (guest 64) (guest 64)))))
       (custodian-pool-memory pool (* 16 MiB))
       (sandbox-eval (car tenants) '(define own (make-bytevector 4000000)))
       (let ((queue (sandbox-call (car tenants) make)))
         (sandbox-define! (car tenants) 'queue queue)
         (attempt (cadr tenants) (forever (lambda () ((car queue) (blob))))))
       (check-equal (map reason tenants) '(#f evicted))
       (custodian-shutdown-all pool)))
   all))

(finish)
