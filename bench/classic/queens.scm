(import (scheme base) (scheme write))

;; Counts the ways to place queens, with lists of the rows that are taken and free.

(define (safe? row placed)
  (let check ((placed placed) (distance 1))
    (or (null? placed)
        (and (not (= (car placed) (+ row distance)))
             (not (= (car placed) (- row distance)))
             (check (cdr placed) (+ distance 1))))))

(define (solutions untried passed placed)
  (cond ((pair? untried)
         (+ (if (safe? (car untried) placed)
                (solutions (append (cdr untried) passed) '() (cons (car untried) placed))
                0)
            (solutions (cdr untried) (cons (car untried) passed) placed)))
        ((null? passed) 1)
        (else 0)))

(define (rows count)
  (if (= count 0) '() (cons count (rows (- count 1)))))

(do ((size 9 (+ size 1))) ((> size 12))
  (display (solutions (rows size) '() '()))
  (newline))
