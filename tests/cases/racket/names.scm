#lang racket
(λ (x) x)
(define (make) (λ (x) x))
(list (make) (case-lambda [() 1]) (match-lambda [x 1]) (thunk 1))
(define counter (let ([n 0]) (if n (λ () n) void)))
(list counter (object-name (make)) ((λ (#:z z) z) #:z 3))
(list sqr list* (curry + 1) (conjoin odd?) current-output-port (make-parameter 1))
(define promise (delay (list 1 "a")))
promise
(force promise)
promise
