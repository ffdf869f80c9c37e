;; A call that a guest makes out of its sandbox is that guest's burden, and cannot end its callee.
(load "../check.scm")

(define MiB (* 1024 1024))
(define (blob mebibytes) (make-bytevector (* mebibytes MiB) 0))
(define (wait) (sync never-evt))
(define (guest mebibytes . keys) (apply make-sandbox 'memory (* mebibytes MiB) keys))
(define (reason s) (custodian-shutdown-reason (sandbox-custodian s)))
(define (count-to n) (do ((i 0 (+ i 1))) ((= i n) n)))
(define (hoard) (let more ((kept '())) (more (cons 0 kept))))

(define (charges . holders)
  (collect-garbage)
  (map (lambda (x) (round (/ (current-memory-use (if (sandbox? x) (sandbox-custodian x) x)) MiB)))
       holders))

(define (outcome thunk)
  (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e))
            ((error-object? e) 'error))
    (thunk)))

(define (export-from custodian procedure)
  (parameterize ((current-custodian custodian)) (sandbox-export procedure)))

;; Each way of serving a guest from the sandbox CALLEE.
(define (exported callee procedure) (sandbox-call callee sandbox-export procedure))
(define (relayed callee procedure) (sandbox-export (sandbox-wrap callee procedure)))
(define (limited callee procedure)
  (exported callee (lambda x (call-under-limits (lambda () (apply procedure x)) 'time 100))))
(define (nested callee procedure)
  (exported callee (lambda x (call-in-nested-thread (lambda () (apply procedure x))))))
(define routes (list sandbox-wrap exported relayed limited nested))

(test "the caller pays for what only its call reaches, and the callee for the rest"
  (for-each
   (lambda (route)
     (let* ((callee (guest 32))
            (caller (guest 32))
            (own (sandbox-eval callee '(begin (define own (make-bytevector 8388608)) own)))
            (service (route callee (lambda (x) (let ((made (blob 2))) (wait) (list own made x))))))
       (sandbox-call caller (lambda () (thread (lambda () (service (blob 1))))))
       (sleep 0.01)
       (check-equal (charges caller callee) '(3 8))
       (sandbox-kill caller)
       (check-equal (charges callee) '(8))
       (sandbox-kill callee)))
   routes))

(test "a caller is never measured with its exporter's data"
  (let* ((data (blob 30))
         (held (make-parameter #f))
         (service (parameterize ((held data)) (sandbox-export (lambda () (eq? (held) data)))))
         (caller (guest 1)))
    (check (sandbox-call caller (lambda () (do ((i 0 (+ i 1))) ((= i 5000) (service)) (service)))))))

(test "no number of calls ends the callee"
  (for-each
   (lambda (route)
     (let* ((callee (guest 2))
            (caller (guest 8))
            (service (route callee (lambda () (let ((made (iota 20000))) (sleep 1) (length made))))))
       (outcome (lambda ()
                  (sandbox-call caller (lambda ()
                                         (do ((i 0 (+ i 1))) ((= i 200))
                                           (thread (lambda () (outcome service))))
                                         (sleep 0.5)))))
       (collect-garbage)
       (check-equal (reason callee) #f)
       (for-each sandbox-kill (list caller callee))))
   routes))

(test "a callee that hoards during a call loses the call, and both sandboxes live"
  (for-each (lambda (route)
              (let* ((callee (guest 2)) (caller (guest 16)) (service (route callee hoard)))
                (check (memq (sandbox-call caller outcome service) '(memory-limit error)))
                (check-equal (map reason (list caller callee)) '(#f #f))
                (for-each sandbox-kill (list caller callee))))
            routes))

(test "of the guests that fill a sandbox with calls, the heaviest loses its own"
  (let* ((callee (guest 8))
         (gate (make-semaphore))
         (size (sandbox-wrap callee (lambda (x)
                                      (sync (semaphore-peek-evt gate))
                                      (bytevector-length x))))
         (results (make-vector 2 #f)))
    (for-each (lambda (index mebibytes)
                (sandbox-call (guest 32) thread
                              (lambda ()
                                (vector-set! results index
                                             (outcome (lambda () (size (blob mebibytes))))))))
              '(0 1) '(7 2))
    (sleep 0.1)
    (collect-garbage)
    (semaphore-post gate)
    (sleep 0.2)
    (check-equal results (vector 'memory-limit (* 2 MiB)))
    (check-equal (reason callee) #f)))

(test "a callee answers for what it keeps"
  (let* ((callee (guest 2))
         (keep (sandbox-wrap callee (sandbox-eval callee '(let ((kept '()))
                                                            (lambda (x)
                                                              (set! kept (cons x kept))))))))
    (sandbox-define! (guest 64) 'ballast (blob 40)) ; so that no full collection is the cheaper
    (collect-garbage)
    (let next ((kept 0))
      (if (and (< kept 10) (eq? (sandbox-call (guest 8) outcome (lambda () (keep (blob 1)) #t)) #t))
          (next (+ kept 1))
          (check (<= 1 kept 3))))
    (check-equal (reason callee) 'memory-limit)))

(test "a stopped guest's calls all finish, and in turn while they hold more than it might"
  (let* ((caller (guest 2))
         (go (make-semaphore))
         (begun 0) (large 0) (most-large 0) (finished 0)
         (service (sandbox-export (lambda ()
                                    (set! begun (+ begun 1))
                                    (sync (semaphore-peek-evt go))
                                    (let ((made (blob 1)))
                                      (set! large (+ large 1))
                                      (set! most-large (max large most-large))
                                      (count-to 100000)
                                      (set! large (- large 1))
                                      (set! finished (+ finished 1))
                                      made)))))
    (sandbox-call caller (lambda () (do ((i 0 (+ i 1))) ((= i 100)) (thread service)) (sleep 0.1)))
    (sandbox-kill caller)
    (semaphore-post go)
    (sleep 5)
    (check-equal (list begun finished) '(100 100))
    (check (< most-large 8))))

(test "calls that wait their turn may wait for each other"
  (let* ((caller (guest 4))
         (go (make-semaphore))
         (arrived 0) (finished 0)
         (service (sandbox-export (lambda ()
                                    (sync (semaphore-peek-evt go))
                                    (let ((made (blob 1)))
                                      (set! arrived (+ arrived 1))
                                      (do () ((= arrived 20)) (sleep 0.1))
                                      (set! finished (+ finished (bytevector-length made))))))))
    (sandbox-call caller (lambda () (do ((i 0 (+ i 1))) ((= i 20)) (thread service)) (sleep 0.1)))
    (sandbox-kill caller)
    (semaphore-post go)
    (sleep 5)
    (check-equal finished (* 20 MiB))))

(test "calls do not use up the evaluation that exported their procedure"
  (for-each (lambda (key amount expected)
              (let* ((callee (guest 4 key amount))
                     (caller (guest 4))
                     (service (exported callee count-to)))
                (check-equal (sandbox-call caller map service (make-list 50 10000))
                             (make-list 50 10000))
                (check-equal (sandbox-call caller outcome (lambda () (service -1))) expected)
                (check-equal (sandbox-call caller service 3) 3)))
            '(steps cpu) '(100000 0.005) '(step-limit cpu-limit)))

(test "the callee's CPU time counts against the caller"
  (for-each (lambda (route)
              (let* ((callee (guest 4)) (service (route callee count-to)))
                (check-equal (outcome (lambda () (sandbox-call (guest 4 'cpu 0.01) service -1)))
                             'cpu-limit)
                (sandbox-kill callee)))
            routes))

(test "many calls get their guest no more of a service's time than one does"
  (let* ((exporter (make-custodian))
         (service (export-from exporter count-to))
         (crowd (guest 4 'cpu #f)))
    (sandbox-call crowd (lambda ()
                          (do ((i 0 (+ i 1))) ((= i 50)) (thread (lambda () (service -1))))))
    (check-equal (sandbox-call (guest 4 'time 1) service 2000000) 2000000)
    (custodian-shutdown-all exporter)))

(test "exit ends another guest's call, and the host's ends the sandbox"
  (for-each (lambda (route)
              (for-each (lambda (leave)
                          (let* ((callee (guest 4)) (service (route callee leave)))
                            (check-equal (sandbox-call (guest 4) outcome service) 'error)
                            (check-equal (reason callee) #f)
                            (outcome service)
                            (check-equal (reason callee) 'requested)))
                        (list exit emergency-exit)))
            routes))

(test "calls that print too much fail, and leave the callee its output"
  (for-each (lambda (route)
              (let* ((callee (guest 4 'output 1000))
                     (service (route callee display))
                     (print (lambda () (outcome (lambda () (service (make-string 400 #\x)) #t)))))
                (check-equal (sandbox-call (guest 4) (lambda () (print) (print))) #t)
                (check (memq (sandbox-call (guest 4) print) '(output-limit error)))
                (sandbox-call callee display (make-string 900 #\y))
                (check-equal (string-length (sandbox-output callee)) 1900)
                (check-equal (sandbox-call (guest 4) print) #t)))
            routes))

(test "even the shortest call's CPU time is its caller's"
  (let ((service (sandbox-wrap (guest 4) count-to)))
    (define (cost n)
      (let ((caller (guest 4)))
        (sandbox-call caller service n)
        (custodian-cpu-time (sandbox-custodian caller))))
    (check (> (cost 1000) (cost 0)))))

(test "calls nest to a fixed depth"
  (letrec* ((s (guest 32))
            (back (sandbox-export (lambda () (sandbox-call s back)))))
    (check-error (sandbox-call s back) "nest at most 1000 deep")
    (check-equal (reason s) #f)))

(test "a pool evicts the caller"
  (for-each
   (lambda (route)
     (let* ((pool (make-custodian))
            (tenants (parameterize ((current-custodian pool)) (list (guest 64) (guest 64)))))
       (custodian-pool-memory pool (* 16 MiB))
       (sandbox-eval (car tenants) '(define own (make-bytevector 4000000)))
       (let ((service (route (car tenants) (lambda () (let ((made (blob 1))) (wait) made)))))
         (outcome (lambda ()
                    (sandbox-call (cadr tenants)
                                  (lambda () (let more () (thread service) (sleep 0.01) (more)))))))
       (check-equal (map reason tenants) '(#f evicted))
       (custodian-shutdown-all pool)))
   routes))

(finish)
