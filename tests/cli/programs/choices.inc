;; Seeded choices and fresh names, for the makers of random programs.

(define state 0)
(define (below n)
  (set! state (modulo (+ (* state 1103515245) 12345) 2147483648))
  (modulo (quotient state 65536) n))
(define (pick items) (list-ref items (below (length items))))
(define (times n make) (if (= n 0) '() (let ((first (make))) (cons first (times (- n 1) make)))))

(define names-made 0)
(define (fresh)
  (set! names-made (+ names-made 1))
  (string->symbol (string-append "v" (number->string names-made))))
