(define (square x) (+ x x))

(define keep filter)
