;; The time to measure one tenant of 50 KB, beside others that hold `beside` MiB. The tenant runs
;; before each measurement. It always has one neighbour, so that the VM has company.
(include "../support/common.scm")

(define beside (setting "beside" 0))
(define rounds (setting "rounds" 2000))

(define (make-tenant pairs)
  (let ((tenant (make-sandbox)))
    (sandbox-eval tenant `(define kept (iota ,pairs)))
    tenant))

(define others (map (lambda (i) (make-tenant 8192)) (iota (* 8 beside))))
(define neighbour (make-tenant 0))
(define tenant (make-tenant 3000))
(collect-garbage)

(define (measure-once i)
  (sandbox-eval tenant `(set-car! kept (list ,i)))
  (let ((start (current-jiffy)))
    (insist "it holds 50 KB" (< 48000 (custodian-measure-memory (sandbox-custodian tenant)) 56000))
    (/ (* 1e6 (- (current-jiffy) start)) (jiffies-per-second))))

(report "microseconds" (median (map measure-once (iota rounds))))
(insist "all are alive" (every sandbox-alive? (cons neighbour others)))
