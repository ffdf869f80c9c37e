;; Who pays for collecting. A step takes 50 ns, and so do 64 bytes of the collector's work.
(load "../check.scm")

(define mib (* 1024 1024))
(define ballast (iota (* 48 65536)))

(define (bill sandbox)
  (custodian-cpu-time (sandbox-custodian sandbox)))

(define job
  '(let ((recent (make-vector 2000 #f)))
     (do ((i 0 (+ i 1))) ((= i 1500000))
       (vector-set! recent (modulo i 2000) (list i i)))))

;; Runs the job beside a guest that evaluates SET-UP, and then PEST each 2 ms. Returns the time that
;; each is billed. Their parent keeps 24 MiB, and is passed to each of BOUNDS.
(define (bills-beside set-up pest . bounds)
  (let ((pool (make-custodian)))
    (for-each (lambda (bound) (bound pool)) bounds)
    (make-custodian-box pool (iota (* 24 65536)))
    (let ((neighbour (parameterize ((current-custodian pool)) (make-sandbox 'cpu #f)))
          (guest (parameterize ((current-custodian pool)) (make-sandbox 'cpu #f 'memory #f))))
      (sandbox-eval guest set-up)
      (collect-garbage)
      (let ((before (bill guest)))
        (sandbox-eval guest `(thread (lambda () (do ((i 0 (+ i 1))) ((= i 40)) (sleep 0.002) ,pest))))
        (sandbox-eval neighbour job)
        (let ((bills (list (bill neighbour)
                           (- (bill guest) before))))
          (custodian-shutdown-all pool)
          bills)))))

(define alone (car (bills-beside #t #t)))

(define (check-pays set-up pest . bounds)
  (let ((bills (apply bills-beside set-up pest bounds)))
    (check (< (car bills) (* 1.1 alone)))
    (check (> (cadr bills) 0.02))))

(test "a collection that is asked for"
  (check-pays #t '(collect-garbage)))

(test "a report"
  (check-pays #t '(custodian-memory-report (current-custodian))))

(test "a requirement that cannot be met, left for a neighbour to find"
  (check-pays #t '(let ((c (make-custodian))) (custodian-require-memory c 60000000 c))
              (lambda (parent) (custodian-limit-memory parent (* 64 mib)))))

(test "a requirement that leaves a pool no slack"
  (check-pays '(let ((c (make-custodian))) (custodian-require-memory c 1 c))
              '(make-bytevector 1000000)
              (lambda (pool) (custodian-pool-memory pool (* 27 mib)))))

(test "a limit on a spare custodian"
  (check-pays '(define data (iota 500000))
              '(let ((c (make-custodian)))
                 (custodian-limit-memory c 1000000)
                 (thread-wait (parameterize ((current-custodian c))
                                (thread (lambda () (iota 1000000))))))))

(test "large allocations"
  (check-pays #t '(make-bytevector 100000000)))

(test "shutdowns that leave garbage"
  (check-pays #t '(let ((c (make-custodian)))
                    (thread-wait (parameterize ((current-custodian c))
                                   (thread (lambda () (make-custodian-box c (make-bytevector 30000000))))))
                    (custodian-shutdown-all c))))

(test "stores that fill the barrier's log"
  (check-pays '(define table (make-vector 1000000 0)) '(vector-fill! table (list 0))))

(test "early minor collections do not make a neighbour's survivors dearer"
  (check (< (car (bills-beside #t '(do ((i 0 (+ i 1))) ((= i 100))
                                     (collect-garbage 'minor)
                                     (sleep 0))))
            (* 1.1 alone))))

(test "dense sharing is billed to the sharer, in a collection that another asks for"
  (let ((guest (make-sandbox)) (asker (make-sandbox)))
    (sandbox-eval guest '(let ((ladder (fold (lambda (i rest) (cons rest rest)) '() (iota 1000000))))
                           (do ((i 0 (+ i 1))) ((= i 20))
                             (make-custodian-box (make-custodian) ladder))))
    (let ((before (bill guest)))
      (sandbox-eval asker '(collect-garbage))
      (sandbox-eval guest #t) ; which waits for the audits that the collection has left to it
      (check (> (- (bill guest) before) 0.2))
      (check (< (bill asker) 0.1)))
    (sandbox-kill guest)))

(check (pair? ballast))
(finish)
