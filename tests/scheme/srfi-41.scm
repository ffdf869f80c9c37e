(load "check.scm")
(import (scheme stream))

(define-syntax check-stream
  (syntax-rules ()
    ((_ items expected) (check-equal (stream->list 10 items) 'expected))))

(test "both parts are delayed, and computed once"
  (let* ((count 0)
         (items (stream-cons (begin (set! count (+ count 1)) count) (error "forced"))))
    (check (stream-pair? items))
    (check-equal count 0)
    (check-equal (list (stream-car items) (stream-car items)) '(1 1))
    (check (stream? (stream-cdr items))))
  (check-equal (stream-length (stream-map / (stream-reverse (stream 0 (car '()))))) 2)
  (check (not (stream-pair? '(1))))
  (check-error (stream-car stream-null) "stream-car: expected a stream that is not empty")
  (check-error (stream-null? (stream-cdr (stream-cons 1 '()))) "stream-cons: expected a stream"))

(test "making streams"
  (define-stream (down n) (if (= n 0) stream-null (stream-cons n (down (- n 1)))))
  (check-stream (down 3) (3 2 1))
  (check-stream (list->stream '(a b)) (a b))
  (check-stream (port->stream (open-input-string "ab")) (#\a #\b))
  (check-stream (stream-take 3 (stream-constant 1 2)) (1 2 1))
  (check-stream (stream-constant) ())
  (check-stream (stream-range 3 0) (3 2 1))
  (check-stream (stream-range 0 5 2) (0 2 4))
  (check-equal (stream-ref (stream-iterate (lambda (x) (* 2 x)) 1) 10) 1024)
  (check-stream (stream-unfold - positive? sub1 2) (-2 -1))
  (let-values (((odds evens)
                (stream-unfolds (lambda (n)
                                  (cond ((> n 4) (values n '() '()))
                                        ((odd? n) (values (+ n 1) (list n) #f))
                                        (else (values (+ n 1) #f (list n)))))
                                1)))
    (check-stream odds (1 3))
    (check-stream evens (2 4))))

(test "streams from streams"
  (check-stream (stream-append (stream 1) stream-null (stream 2 3)) (1 2 3))
  (check-stream (stream-concat (stream (stream 1) (stream) (stream 2))) (1 2))
  (check-stream (stream-drop 2 (stream 1 2 3)) (3))
  (check-stream (stream-drop 5 (stream 1)) ())
  (check-stream (stream-take-while odd? (stream 1 3 4 5)) (1 3))
  (check-stream (stream-drop-while odd? (stream 1 4 5)) (4 5))
  (check-stream (stream-map + (stream 1 2) (stream-from 10 10)) (11 22))
  (check-stream (stream-zip (stream 1) (stream 'a 'b)) ((1 a)))
  (check-stream (stream-scan + 0 (stream 1 2 3)) (0 1 3 6))
  (check-equal (stream-fold list 0 (stream 1 2)) '((0 1) 2)))

(test "patterns and comprehensions"
  (define (shape items)
    (stream-match items
      (() 'none) ((x) (odd? x) 'odd) ((_) 'even) ((x _ . rest) (cons x (stream->list rest)))))
  (check-equal (map shape (list (stream) (stream 1) (stream 2) (stream 1 (error "no") 3)))
               '(none odd even (1 3)))
  (check-error (stream-match (stream 1) (() 0)) "no pattern fits")
  (check-stream (stream-of (list x z) (x in (stream 1 2 3)) (odd? x)
                           (y in (stream 1 2)) (z is (* x y)))
                ((1 1) (1 2) (3 3) (3 6))))

(finish)
