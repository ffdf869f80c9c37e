(import (scheme base) (scheme write))

;; An Earley parser, on an ambiguous grammar of expressions. It counts the items in its chart.

(define grammar
  '((start (sum))
    (sum (sum + sum) (sum * sum) (- sum) (call))
    (call (name) (name < arguments >) (< sum >))
    (arguments (sum) (arguments and arguments))))

;; What is left of a rule for HEAD that began at ORIGIN.
(define-record-type item (make-item head rest origin) item?
  (head item-head) (rest item-rest) (origin item-origin))

(define (awaits? item symbol)
  (and (pair? (item-rest item)) (eq? (car (item-rest item)) symbol)))

(define (has-item? items head rest origin)
  (and (pair? items)
       (or (let ((item (car items)))
             (and (eq? (item-rest item) rest)
                  (eq? (item-head item) head)
                  (= (item-origin item) origin)))
           (has-item? (cdr items) head rest origin))))

(define (parse tokens)
  (define chart (make-vector (+ (length tokens) 1) '()))
  (define (advance! from symbol to)
    (for-each (lambda (item)
                (when (awaits? item symbol)
                  (add! to (item-head item) (cdr (item-rest item)) (item-origin item))))
              (vector-ref chart from)))
  (define (add! at head rest origin)
    (unless (has-item? (vector-ref chart at) head rest origin)
      (vector-set! chart at (cons (make-item head rest origin) (vector-ref chart at)))
      (if (null? rest)
          (advance! origin head at)
          (predict! at (car rest)))))
  (define (predict! at symbol)
    (let ((rules (assq symbol grammar)))
      (when rules
        (for-each (lambda (body) (add! at symbol body at)) (cdr rules)))))
  (predict! 0 'start)
  (do ((tokens tokens (cdr tokens)) (at 0 (+ at 1)))
      ((null? tokens)
       (list (has-item? (vector-ref chart at) 'start '() 0)
             (apply + (map length (vector->list chart)))))
    (advance! at (car tokens) (+ at 1))))

(define (sentence phrases)
  (if (= phrases 0)
      '(name)
      (append (case (remainder phrases 3)
                ((0) '(name +))
                ((1) '(- < name * name > *))
                (else '(name < name and name + name and name > +)))
              (sentence (- phrases 1)))))

(for-each (lambda (phrases) (write (parse (sentence phrases))) (newline))
          '(10 40 70 100))
(write (parse (cdr (sentence 30))))
(newline)
