(import (scheme base) (scheme write))

;; A bank whose accounts are in a persistent AVL tree, so that a refused batch is simply dropped.

(define-record-type tree (make-tree key value height left right) tree?
  (key key) (value value) (height tree-height) (left left) (right right))

(define (height t) (if t (tree-height t) 0))
(define (branch k v l r) (make-tree k v (+ 1 (max (height l) (height r))) l r))
(define (with-children t l r) (branch (key t) (value t) l r))
(define (lean t) (- (height (left t)) (height (right t))))

(define (rotate-right t)
  (with-children (left t) (left (left t)) (with-children t (right (left t)) (right t))))
(define (rotate-left t)
  (with-children (right t) (with-children t (left t) (left (right t))) (right (right t))))

(define (balance t)
  (case (lean t)
    ((2) (rotate-right
          (if (negative? (lean (left t))) (with-children t (rotate-left (left t)) (right t)) t)))
    ((-2) (rotate-left
           (if (positive? (lean (right t))) (with-children t (left t) (rotate-right (right t))) t)))
    (else t)))

(define (update t k change default)
  (cond ((not t) (branch k (change default) #f #f))
        ((string<? k (key t)) (balance (with-children t (update (left t) k change default) (right t))))
        ((string<? (key t) k) (balance (with-children t (left t) (update (right t) k change default))))
        (else (branch k (change (value t)) (left t) (right t)))))

(define (tree-fold combine seed t)
  (if t
      (tree-fold combine (combine (key t) (value t) (tree-fold combine seed (left t))) (right t))
      seed))

(define state 7)
(define (random-below n)
  (set! state (modulo (* state 48271) 2147483647))
  (modulo state n))
(define (random-account) (string-append "AC-" (number->string (random-below 3000))))

(define opening-balance 1000)
(define refusals 0)

(define (transfer bank from to amount)
  (define (withdraw held) (if (< held amount) (raise 'overdrawn) (- held amount)))
  (update (update bank from withdraw opening-balance)
          to (lambda (held) (+ held amount)) opening-balance))

(define (run-batch bank)
  (guard (problem ((symbol? problem) (set! refusals (+ refusals 1)) bank))
    (let next ((count 5) (bank bank))
      (if (zero? count)
          bank
          (let* ((from (random-account)) (to (random-account)) (amount (random-below 300)))
            (next (- count 1) (transfer bank from to amount)))))))

(let ((bank (do ((i 0 (+ i 1)) (bank #f (run-batch bank))) ((= i 16000) bank))))
  (display (list refusals
                 (height bank)
                 (tree-fold (lambda (name held sum) (+ held sum)) 0 bank)
                 (tree-fold (lambda (name held most) (max held most)) 0 bank)))
  (newline))
