;; The time to make a sandbox that is kept, on average over the second half of `sandboxes`. So
;; it includes a fair part of the collections that they bring on.
(include "../support/common.scm")

(define half (quotient (setting "sandboxes" 1000) 2))

(define (make-half) (map (lambda (i) (make-sandbox)) (iota half)))

(define earlier (make-half))
(define start (current-inexact-milliseconds))
(define later (make-half))
(report "microseconds" (/ (* 1000 (- (current-inexact-milliseconds) start)) half))
(insist "all are alive" (every sandbox-alive? (append earlier later)))
