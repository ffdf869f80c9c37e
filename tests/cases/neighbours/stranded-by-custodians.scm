;; Keeps one custodian in each page, and then fills its limit with objects too large for the gaps.
;; run: sandbox --memory 96M
;; verdict: memory
(define (fill mib make)
  (let loop ((made '()) (n 0))
    (when (= 0 (modulo n 4000)) (collect-garbage))
    (if (< (current-memory-use) (* mib 1024 1024))
        (loop (cons (make) made) (+ n 1))
        made)))

(define (every-nth n items)
  (let loop ((items items) (i 0) (kept '()))
    (if (null? items)
        kept
        (loop (cdr items) (+ i 1) (if (= 0 (modulo i n)) (cons (car items) kept) kept)))))

(define kept (every-nth 4 (fill 88 make-custodian)))
(collect-garbage)
(define rest
  (map (lambda (i) (make-bytevector 9000 1))
       (iota (quotient (- (* 90 1024 1024) (current-memory-use)) 9300))))
(display (length kept))
