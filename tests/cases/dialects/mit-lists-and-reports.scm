;; run: --lang mit
(define items (list 1 2 3 2))
(delete! 2 items)
(pp items)
(reverse! items)
(pp (list items (make-vector 1)))
(pp '(define (f x) (let ((y x)) (if y (g y) (cond (a b) (else c))))))
(pp (map (lambda (i) (list 'assign i '(op lookup) '(const x))) (iota 4)))
(for-each (lambda (thunk)
            (call/cc
             (lambda (k)
               (with-exception-handler (lambda (e) (k (pp (condition/report-string e)))) thunk))))
          (list (lambda () (car 5)) (lambda () nothing) (lambda () (5)) (lambda () (/ 1 0))))
