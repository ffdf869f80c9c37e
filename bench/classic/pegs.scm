(import (scheme base) (scheme write))

;; Counts the games of peg solitaire on a triangle that leave one peg: loops over vectors.

(define side 5)
(define (hole row column) (+ (quotient (* row (+ row 1)) 2) column))
(define holes (hole side 0))

;; Each is three holes in a line.
(define jumps
  (let ((found '()))
    (do ((row 0 (+ row 1))) ((= row side) (list->vector found))
      (do ((column 0 (+ column 1))) ((> column row))
        (for-each (lambda (down across)
                    (let ((r (+ row down down)) (c (+ column across across)))
                      (when (and (<= 0 c r) (< r side))
                        (set! found (cons (vector (hole row column)
                                                  (hole (+ row down) (+ column across))
                                                  (hole r c))
                                          found)))))
                  '(0 0 1 -1 1 -1)
                  '(1 -1 0 0 1 -1))))))

(define (flip! board from over to before)
  (vector-set! board from (- 1 before))
  (vector-set! board over (- 1 before))
  (vector-set! board to before))

(define (games board pegs)
  (if (= pegs 1)
      1
      (let loop ((i 0) (count 0))
        (if (= i (vector-length jumps))
            count
            (let* ((jump (vector-ref jumps i))
                   (from (vector-ref jump 0))
                   (over (vector-ref jump 1))
                   (to (vector-ref jump 2)))
              (if (and (= (vector-ref board from) 1)
                       (= (vector-ref board over) 1)
                       (= (vector-ref board to) 0))
                  (begin (flip! board from over to 1)
                         (let ((more (games board (- pegs 1))))
                           (flip! board from over to 0)
                           (loop (+ i 1) (+ count more))))
                  (loop (+ i 1) count)))))))

(for-each (lambda (empty)
            (let ((board (make-vector holes 1)))
              (vector-set! board empty 0)
              (display (games board (- holes 1)))
              (newline)))
          '(0 1))
