(import (scheme base) (scheme write))

;; equal? on trees, on long lists, on graphs that unfold to huge trees, and on cycles.

(define (tree depth)
  (if (= depth 0)
      (list 'leaf "text" 1.5)
      (vector (tree (- depth 1)) depth (cons (tree (- depth 1)) (tree (- depth 1))))))

(define (rows count width)
  (do ((i 0 (+ i 1)) (all '() (cons (make-list width i) all))) ((= i count) all)))

(define (shared depth)
  (if (= depth 0)
      '()
      (let ((below (shared (- depth 1))))
        (list below (vector below below)))))

;; PERIODS times the same hundred elements, and then round again.
(define (ring periods)
  (let ((last (list (list 0))))
    (do ((i 1 (+ i 1)) (items last (cons (list (remainder i 100)) items)))
        ((= i (* 100 periods)) (set-cdr! last items) items))))

(define (compare name rounds a b)
  (do ((round 0 (+ round 1)) (same 0 (if (equal? a b) (+ same 1) same)))
      ((= round rounds) (display name) (display " ") (display same) (newline))))

(compare 'trees 20 (tree 9) (tree 9))
(compare 'small-trees 5000 (tree 3) (tree 3))
(compare 'rows 20 (rows 2000 50) (rows 2000 50))
(compare 'shared 100 (shared 500) (shared 500))
(compare 'rings 50 (ring 30) (ring 70))
(compare 'different 20 (list (tree 8) 1) (list (tree 8) 2))
