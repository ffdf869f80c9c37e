;; How soon the tenants of stalls.scm reply, when each is a thread in a sandbox of its own. Requests
;; are due on a fixed schedule, and a reply is timed from when its request was due, so a stall counts
;; against every request that it holds up. replies.erl is the same in Erlang.
(include "../support/common.scm")

(define tenant-count (setting "tenants" 10000))
(define entries (setting "entries" 100))
(define request-count (setting "requests" 80000))
(define interval-ms (/ 1000. (setting "rate" 10000)))

;; Request N goes to the tenant at N times this prime.
(define stride 7919)

(define start #f)
(define (due request) (+ start (* request interval-ms)))

(define delays (make-vector request-count 0.))
(define recorder
  (thread (lambda ()
            (repeat request-count
                    (lambda (i)
                      (let ((request (thread-receive)))
                        (vector-set! delays request
                                     (- (current-inexact-milliseconds) (due request)))))))))

(define (start-tenant i)
  (let ((sandbox (make-sandbox)))
    (sandbox-define! sandbox 'recorder recorder)
    (cons sandbox
          (sandbox-eval
           sandbox
           `(let ((orders (make-hash-table)))
              (define (order! key)
                (hash-table-set! orders key (vector key (make-string 40 #\x) (make-list 8 key))))
              (do ((key 0 (+ key 1))) ((= key ,entries)) (order! key))
              (thread (lambda ()
                        (do () (#f)
                          (let ((request (thread-receive)))
                            (do ((n 0 (+ n 1))) ((= n 20)) (order! (random ,entries)))
                            (thread-send recorder request))))))))))

(define tenants (list->vector (map start-tenant (iota tenant-count))))

(define (send-when-due request)
  (let ((early (- (due request) (current-inexact-milliseconds))))
    (when (> early 0) (sleep (/ early 1000))))
  (thread-send (cdr (vector-ref tenants (remainder (* request stride) tenant-count))) request))

;; The last release has no `custodian-measure-memory`, and is never metered.
(define measurements 0)
(define (meter)
  (let ((next (+ (current-inexact-milliseconds) 1000)))
    (vector-for-each (lambda (tenant)
                       (custodian-measure-memory (sandbox-custodian (car tenant)))
                       (set! measurements (+ measurements 1)))
                     tenants)
    (sync (alarm-evt next))
    (meter)))

(collect-garbage)
(report "live-mib" (/ (current-memory-use) mib))
(set! start (current-inexact-milliseconds))
(when (setting "metered" #f) (spawn (make-custodian) meter))
(repeat request-count send-when-due)
(thread-wait recorder)
(report "measurements-a-second" (/ (* 1000 measurements) (- (current-inexact-milliseconds) start)))

(let ((sorted (sort delays <)))
  (report "median-ms" (vector-ref sorted (quotient request-count 2)))
  (report "99th-percentile-ms" (vector-ref sorted (quotient (* 99 request-count) 100)))
  (report "longest-ms" (vector-ref sorted (- request-count 1))))
