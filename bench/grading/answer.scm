(define (square x) (* x x))

(define (keep wanted? items)
  (cond ((null? items) '())
        ((wanted? (car items)) (cons (car items) (keep wanted? (cdr items))))
        (else (keep wanted? (cdr items)))))

(define (total items)
  (if (null? items) 0 (+ (car items) (total (cdr items)))))

(define (insert item items)
  (if (or (null? items) (<= item (car items)))
      (cons item items)
      (cons (car items) (insert item (cdr items)))))

(define (my-sort items)
  (if (null? items) '() (insert (car items) (my-sort (cdr items)))))

(define (flatten-all tree)
  (cond ((null? tree) '())
        ((pair? tree) (append (flatten-all (car tree)) (flatten-all (cdr tree))))
        (else (list tree))))

(define (fib n)
  (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
