(import (scheme base) (scheme write))

;; Whether two trees have the same leaves, by two coroutines that are made with call/cc.

(define (leaf-generator tree)
  (define return #f)
  (define (walk tree)
    (cond ((pair? tree) (walk (car tree)) (walk (cdr tree)))
          ((not (null? tree))
           (call/cc (lambda (k) (set! resume k) (return tree))))))
  (define resume
    (lambda (ignored) (walk tree) (return 'done)))
  (lambda ()
    (call/cc (lambda (k) (set! return k) (resume #f)))))

;; The count of leaves, or #f if they differ.
(define (same-fringe a b)
  (let ((next-a (leaf-generator a)) (next-b (leaf-generator b)))
    (let loop ((count 0))
      (let* ((x (next-a)) (y (next-b)))
        (cond ((not (eqv? x y)) #f)
              ((eq? x 'done) count)
              (else (loop (+ count 1))))))))

;; The integers from LOW up to HIGH, with one part in PARTS on the left of each node.
(define (make-tree low high parts)
  (if (= (- high low) 1)
      (list low)
      (let ((middle (+ low (max 1 (quotient (- high low) parts)))))
        (cons (make-tree low middle parts) (make-tree middle high parts)))))

(define even-tree (make-tree 0 20000 2))
(define skewed-tree (make-tree 0 20000 7))

(do ((round 0 (+ round 1))
     (sum 0 (+ sum (same-fringe even-tree skewed-tree))))
    ((= round 100) (display sum) (newline)))
(display (same-fringe even-tree (make-tree 0 19999 3)))
(newline)
