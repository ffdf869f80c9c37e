(import (scheme base) (scheme write))

;; Solves sudokus by backtracking, always at the cell with the fewest candidates.

(define (keep good? items)
  (cond ((null? items) '())
        ((good? (car items)) (cons (car items) (keep good? (cdr items))))
        (else (keep good? (cdr items)))))

(define (range from to) (if (= from to) '() (cons from (range (+ from 1) to))))

(define (row cell) (quotient cell 9))
(define (column cell) (remainder cell 9))
(define (block cell) (+ (* 3 (quotient (row cell) 3)) (quotient (column cell) 3)))

(define peers
  (list->vector
   (map (lambda (cell)
          (keep (lambda (other)
                  (and (not (= cell other))
                       (or (= (row cell) (row other))
                           (= (column cell) (column other))
                           (= (block cell) (block other)))))
                (range 0 81)))
        (range 0 81))))

(define digits (range 1 10))

(define (candidates grid cell)
  (let ((taken (map (lambda (peer) (vector-ref grid peer)) (vector-ref peers cell))))
    (keep (lambda (digit) (not (memv digit taken))) digits)))

;; The empty cell with the fewest candidates, followed by them; or #f if the grid is full.
(define (tightest grid)
  (let scan ((cell 0) (best #f))
    (cond ((= cell 81) best)
          ((positive? (vector-ref grid cell)) (scan (+ cell 1) best))
          (else
           (let ((choice (cons cell (candidates grid cell))))
             (scan (+ cell 1) (if (and best (<= (length best) (length choice))) best choice)))))))

(define guesses 0)

(define (solve! grid)
  (let ((choice (tightest grid)))
    (or (not choice)
        (let try ((left (cdr choice)))
          (cond ((null? left) (vector-set! grid (car choice) 0) #f)
                (else (set! guesses (+ guesses 1))
                      (vector-set! grid (car choice) (car left))
                      (or (solve! grid) (try (cdr left)))))))))

;; A full grid with about a third of its cells left, chosen by SEED.
(define (puzzle seed)
  (let ((grid (make-vector 81 0)))
    (do ((cell 0 (+ cell 1)) (state seed (modulo (* state 16807) 2147483647))) ((= cell 81) grid)
      (when (< (modulo state 100) 36)
        (let ((shift (+ (* 3 (row cell)) (quotient (row cell) 3) seed)))
          (vector-set! grid cell (+ 1 (modulo (+ shift (column cell)) 9))))))))

(define (fingerprint grid sum)
  (do ((cell 0 (+ cell 1)) (sum sum (modulo (+ (* sum 10) (vector-ref grid cell)) 1000003)))
      ((= cell 81) sum)))

(let next ((seed 1) (sum 0))
  (if (> seed 80)
      (begin (display (list guesses sum)) (newline))
      (let ((grid (puzzle seed)))
        (solve! grid)
        (next (+ seed 1) (fingerprint grid sum)))))
