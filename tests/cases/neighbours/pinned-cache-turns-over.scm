;; The gaps that a cache of pinned objects leaves are used again, and do not count against it.
;; run: sandbox --memory 32M
;; verdict: ok
(define (dead-thread) (let ((t (thread void))) (thread-wait t) t))
(define cache (vector-map (lambda (x) (dead-thread)) (make-vector 50000)))
(do ((i 0 (+ i 1))) ((= i 200000))
  (vector-set! cache (random 50000) (dead-thread)))
