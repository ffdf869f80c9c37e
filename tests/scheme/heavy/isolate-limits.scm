;; What an isolate uses counts toward its custodian's limits.
(load "../check.scm")
(load "../isolates.inc")

(define mebibyte (* 1024 1024))

(define (limited mebibytes)
  (let ((custodian (make-custodian)))
    (custodian-limit-memory custodian (* mebibytes mebibyte))
    custodian))

(define (charge-of custodian)
  (collect-garbage)
  (/ (current-memory-use custodian) mebibyte 1.0))

;; Keeps the mebibytes that it is sent the number of, as small objects or in a cache, and says when.
(define (start-keeper)
  (spawn (channel) ()
    (let next ((kept #f))
      (let ((order (isolate-channel-get channel)))
        (when kept (list kept))
        (let ((data (make-list (* (abs order) 65536) 0)))
          (isolate-channel-put channel 'kept)
          (let ((kept (if (negative? order) (make-cache-box data) data)))
            (sync (isolate-channel-put-evt channel 'waiting))
            (next kept)))))))

(define (keep! keeper mebibytes)
  (ask keeper mebibytes)
  (isolate-channel-get keeper))

(define (start-hog)
  (spawn (channel) () (let grow ((kept '())) (grow (cons (make-vector 10 0) kept)))))

(define (stopped-by custodian)
  (sync/timeout 60 (custodian-shutdown-evt custodian))
  (custodian-shutdown-reason custodian))

(test "a runaway isolate is stopped near its custodian's limit, and the waiter is told"
  (let* ((custodian (limited 32))
         (error (raised (lambda () (isolate-wait (under custodian start-hog))))))
    (check-equal (sandbox-limit-error-reason error) 'memory-limit)
    (check (< 31 (/ (custodian-peak-memory custodian) mebibyte) 40))))

(test "so are several together"
  (let ((custodian (limited 32)))
    (do ((i 0 (+ i 1))) ((= i 4)) (under custodian start-hog))
    (check-equal (stopped-by custodian) 'memory-limit)
    (check (< (custodian-peak-memory custodian) (* 40 mebibyte)))))

(test "so is one that an isolate started"
  (let ((custodian (limited 32)))
    (under custodian
           (lambda ()
             (spawn (channel) ()
               (make-isolate '(begin (define (grow kept) (grow (cons 1 kept)))
                                     (define (main channel) (grow '())))
                             'main)
               (sleep 1000))))
    (check-equal (stopped-by custodian) 'memory-limit)))

(test "garbage is not held against it"
  (let* ((custodian (limited 24))
         (keepers (list (under custodian start-keeper) (under custodian start-keeper))))
    (do ((i 0 (+ i 1))) ((= i 20))
      (for-each (lambda (keeper) (keep! keeper 4)) keepers))
    (check-equal (custodian-shutdown-reason custodian) #f)))

(test "nor is what an idle one has dropped, when a thread or another isolate wants the room"
  (let* ((custodian (limited 32))
         (first (under custodian start-keeper))
         (second (under custodian start-keeper)))
    (keep! first 20)
    (keep! first 0)
    (keep! second 20)
    (keep! second 0)
    (check-equal (call-in-nested-thread (lambda () (length (make-list (* 20 65536) 0))) custodian)
                 (* 20 65536))
    (check-equal (custodian-shutdown-reason custodian) #f)))

(test "what it keeps leaves its custodian's threads less"
  (let* ((custodian (limited 32))
         (keeper (under custodian start-keeper)))
    (keep! keeper 20)
    (under custodian (lambda () (thread (lambda () (length (make-list (* 20 65536) 0))))))
    (check-equal (stopped-by custodian) 'memory-limit)))

(test "an isolate loses the room that its custodian's threads take"
  (let* ((custodian (limited 32))
         (keeper (under custodian start-keeper)))
    (keep! keeper 0)
    (let ((box (call-in-nested-thread
                (lambda () (make-custodian-box custodian (make-bytevector (* 24 mebibyte))))
                custodian)))
      (isolate-channel-put keeper 24)
      (check-error (isolate-channel-get keeper) "memory-limit"))))

(test "an isolate that waits for its output to be taken still collects when it is asked"
  (let* ((custodian (limited 32))
         (chatter (parameterize ((current-output-port (open-output-string)))
                    (close-port (current-output-port))
                    (under custodian
                           (lambda ()
                             (spawn (channel) ()
                               (isolate-channel-put channel (length (make-list (* 20 65536) 0)))
                               (let next () (display "progress\n") (next))))))))
    (isolate-channel-get chatter)
    (sleep 0.02)
    (call-in-nested-thread (lambda () (make-bytevector (* 20 mebibyte))) custodian)
    (check-equal (custodian-shutdown-reason custodian) #f)
    (isolate-kill chatter)))

(test "what an isolate does after a shutdown is billed above it"
  (let* ((outer (make-custodian))
         (inner (make-custodian outer))
         (isolate (under inner
                         (lambda ()
                           (spawn (channel) ()
                             (let ((n (expt 3 3000000)))
                               (isolate-channel-put channel 'starting)
                               (let next () (number->string n) (next))))))))
    (isolate-channel-get isolate)
    (sleep 0.01)
    (custodian-shutdown-all inner)
    (sync (isolate-dead-evt isolate))
    (check (> (custodian-cpu-time outer) (custodian-cpu-time inner)))))

(test "isolates and threads have one count of handles between them, from whenever it is set"
  (let* ((custodian (make-custodian))
         (open-all '(let next ((count 0))
                      (if (guard (e (#t #f)) (open-input-file "../check.scm"))
                          (next (+ count 1))
                          count)))
         (openers (map (lambda (number)
                         (under custodian
                                (lambda ()
                                  (spawn (channel open-all) (open-all)
                                    (isolate-channel-get channel)
                                    (isolate-channel-put channel (eval open-all))
                                    (sleep 1000)))))
                       (iota 3))))
    (custodian-limit-handles custodian 20)
    (check-equal (ask (car openers) 'open) 17)
    (check-equal (ask (cadr openers) 'open) 0)
    (check-equal (under custodian (lambda () (eval open-all))) 0)
    (isolate-kill (car openers))
    (check-equal (under custodian (lambda () (eval open-all))) 18)
    (check-equal (ask (caddr openers) 'open) 0)
    (custodian-shutdown-all custodian)))

(test "one request beyond the limit is an error that the isolate can catch"
  (check (isolate-wait (under (limited 32)
                              (lambda ()
                                (spawn (channel) ()
                                  (guard (e (#t (out-of-memory-error? e)))
                                    (make-vector 100000000 0))))))))

(test "its memory is charged while it lives, and no longer"
  (let* ((custodian (make-custodian))
         (keeper (under custodian start-keeper)))
    (keep! keeper 40)
    (sleep 0.05)
    (check (< 36 (charge-of custodian) 50))
    (isolate-kill keeper)
    (check (< (charge-of custodian) 0.1))))

(test "cpu and steps count"
  (for-each (lambda (limit! amount reason)
              (let ((custodian (make-custodian)))
                (limit! custodian amount)
                (do ((i 0 (+ i 1))) ((= i 3))
                  (under custodian (lambda () (spawn (channel) () (let spin () (spin))))))
                (check-equal (stopped-by custodian) reason)
                (check (< (custodian-cpu-time custodian) 0.3))))
            (list custodian-limit-cpu custodian-limit-steps)
            (list 0.2 1000000)
            '(cpu-limit step-limit)))

(test "a limit that is set later applies"
  (let* ((custodian (make-custodian))
         (keeper (under custodian start-keeper)))
    (keep! keeper 20)
    (custodian-limit-memory custodian (* 10 mebibyte))
    (check-equal (stopped-by custodian) 'memory-limit)))

(test "a guest's isolate stops at the output limit"
  (let ((s (make-sandbox 'allow-isolates #t 'output 10000)))
    (check-equal (sandbox-limit-error-reason
                  (raised (lambda ()
                            (sandbox-eval s '(isolate-wait
                                              (make-isolate '(begin (define (main channel)
                                                                      (display "flood")
                                                                      (main channel)))
                                                            'main))))))
                 'output-limit)
    (check-equal (string-length (sandbox-output s)) 10000)))

(define (flood channel)
  (let ((block (make-bytevector mebibyte)))
    (let next () (isolate-channel-put channel block) (next))))

(test "a sender pays for its queued messages"
  (let-values (((near far) (make-isolate-channel 1000))
               ((in-thread in-isolate) (values (limited 16) (limited 16))))
    (under in-thread (lambda () (thread (lambda () (flood near)))))
    (check-equal (stopped-by in-thread) 'memory-limit)
    (under in-isolate
           (lambda ()
             (spawn (channel near) (near)
               (let next () (isolate-channel-put near (make-bytevector 1000000)) (next)))))
    (check-equal (stopped-by in-isolate) 'memory-limit)
    ;; Once the stopped isolate has let go of its end, reading past the queue is an error.
    (let count ((queued 0))
      (if (guard (e ((check:contains? (check:exception-text e) "an isolate failed") #f))
            (bytevector? (isolate-channel-try-get far)))
          (count (+ queued 1))
          (check (< 20 queued 36))))))

(test "but not once they have been received"
  (let ((custodian (limited 16)))
    (let-values (((near far) (make-isolate-channel 4)))
      (under custodian (lambda () (thread (lambda () (flood near)))))
      (do ((i 0 (+ i 1))) ((= i 100)) (isolate-channel-get far))
      (check-equal (custodian-shutdown-reason custodian) #f)
      (custodian-shutdown-all custodian))))

;; Each of these would hold memory that is on nobody's bill, if there were such a thing.
(test "no memory escapes a limit"
  (for-each
   (lambda (step)
     (let ((s (make-sandbox 'allow-isolates #t 'memory (* 16 mebibyte) 'cpu 60)))
       (check-equal
        (sandbox-limit-error-reason
         (raised
          (lambda ()
            (sandbox-eval
             s
             `(let-values (((near far) (make-isolate-channel 1000)))
                (define hoarder
                  (make-isolate '(begin (define (main channel . kept)
                                          (main channel (isolate-channel-get channel) kept)))
                                'main))
                (define (briefly thunk)
                  (let ((custodian (make-custodian)))
                    (call-in-nested-thread thunk custodian)
                    (custodian-shutdown-all custodian)))
                (define (from-isolate expression)
                  (isolate-wait (make-isolate `(begin (define (main channel near) ,expression))
                                              'main
                                              near)))
                (do ((i 0 (+ i 1)) (kept '() (cons ,step kept))) ((= i 40) (list far kept))))))))
        'memory-limit)))
   '((briefly (lambda () (isolate-channel-put near (make-bytevector 1000000))))
     (from-isolate '(isolate-channel-put near (make-bytevector 1000000)))
     (from-isolate '(share (make-bytevector 1000000)))
     (isolate-channel-put hoarder (share (make-bytevector 1000000)))
     (briefly (lambda () (isolate-channel-put hoarder (share (make-bytevector 1000000)))))
     (let-values (((a b) (make-isolate-channel)))
       (isolate-channel-put a (list a b (make-bytevector 1000000)))))))

(test "channels that a guest has queued in each other go with it"
  (let ((host (make-custodian)))
    (under host
           (lambda ()
             (let ((s (make-sandbox)))
               (sandbox-eval s '(let-values (((a b) (make-isolate-channel)))
                                  (isolate-channel-put a (list a b (make-bytevector 10000000)))))
               (check (> (charge-of host) 9))
               (sandbox-kill s))))
    (collect-garbage)
    (check (< (charge-of host) 1))))

(test "a shared value is charged once, to its maker, until the last isolate drops it"
  (let* ((maker (make-custodian))
         (readers (limited 16))
         (start (lambda ()
                  (spawn (channel) ()
                    (let ((table (isolate-channel-get channel)))
                      (isolate-channel-put channel 'holding)
                      (isolate-channel-get channel)
                      (isolate-channel-put channel (bytevector-length table)))
                    (collect-garbage)
                    (isolate-channel-put channel 'dropped)
                    (sleep 1000))))
         (isolates (list (under readers start) (under readers start))))
    (define (drop! isolate)
      (check-equal (ask isolate 'go) (* 30 mebibyte))
      (isolate-channel-get isolate))
    (let ((table (under maker (lambda () (share (make-bytevector (* 30 mebibyte)))))))
      (for-each (lambda (isolate) (ask isolate table)) isolates))
    (check (< 30 (charge-of maker) 31))
    (drop! (car isolates))
    (check (< 30 (charge-of maker) 31))
    (drop! (cadr isolates))
    (check (< (charge-of maker) 1))
    (check-equal (custodian-shutdown-reason readers) #f)
    (custodian-shutdown-all readers)))

(test "a stream of shared values is freed as it is dropped"
  (let* ((custodian (limited 48))
         (sink (under custodian
                      (lambda ()
                        (spawn (channel) ()
                          (let next ()
                            (isolate-channel-put channel
                                                 (bytevector-length (isolate-channel-get channel)))
                            (next)))))))
    (call-in-nested-thread
     (lambda () (do ((i 0 (+ i 1))) ((= i 200)) (ask sink (share (make-bytevector mebibyte)))))
     custodian)
    (check-equal (custodian-shutdown-reason custodian) #f)
    (custodian-shutdown-all custodian)))

(test "a pool empties an isolate's caches, and then evicts the larger tenant"
  (let* ((pool (make-custodian))
         (tenants (list (make-custodian pool) (make-custodian pool))))
    (custodian-pool-memory pool (* 64 mebibyte))
    (let ((keepers (map (lambda (tenant) (under tenant start-keeper)) tenants)))
      (keep! (car keepers) -45)
      (keep! (cadr keepers) 22)
      (check-equal (map custodian-shutdown-reason tenants) '(#f #f))
      (keep! (cadr keepers) 0)
      (keep! (car keepers) 48)
      (keep! (cadr keepers) 22)
      (check-equal (stopped-by (car tenants)) 'evicted)
      (check-equal (custodian-shutdown-reason (cadr tenants)) #f)
      (custodian-shutdown-all pool))))

(test "long and deep messages take no C stack"
  (let ((echo (start-echo))
        (deep (do ((i 0 (+ i 1)) (nest '() (list nest))) ((= i 500000) nest))))
    (check-equal (ask echo deep) deep)
    (isolate-kill echo))
  (let chain ((count 0) (inner #f))
    (when (< count 100000)
      (let-values (((near far) (make-isolate-channel)))
        (isolate-channel-put near inner)
        (chain (+ count 1) far))))
  (collect-garbage)
  (collect-garbage)
  (check (< (current-memory-use) (* 30 mebibyte))))

(finish)
