;; At the heap limit, a heavy hoarder goes before the root fails, and sharers before a modest child.
;; run: --heap-limit 32M
;; run: --heap-limit 32M --accounting blame-child

(define (blob) (make-bytevector (* 1024 1024) 0))

(define (hoard! c box)
  (thread-wait (parameterize ((current-custodian c))
                 (thread (lambda () (let more () (set-box! box (cons (blob) (unbox box))) (more)))))))

(define own (make-bytevector (* 6 1024 1024)))
(define heavy (make-custodian))
(custodian-set-share! heavy 0 1000)
(hoard! heavy (box '()))
(write (custodian-shutdown-reason heavy))
(newline)

(define-values (modest a b) (values (make-custodian) (make-custodian) (make-custodian)))
(make-custodian-box modest (make-bytevector (* 6 1024 1024)))
(hoard! a (custodian-box-value (make-custodian-box b (box '()))))
(write (list (custodian-shutdown-reason modest) (custodian-shutdown-reason a) (bytevector? own)))
(newline)
