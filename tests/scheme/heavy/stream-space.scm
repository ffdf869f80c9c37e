;; Going through a long stream or generator keeps nothing that has been passed.

(load "../check.scm")

(define (fits? expression)
  (let ((guest (make-sandbox 'memory (* 1024 1024) 'cpu #f 'time #f)))
    (sandbox-eval guest '(import (srfi 41) (srfi 158) (srfi 18)))
    (sandbox-eval guest '(begin (define n 100000) (define (late? i) (> i n))))
    (guard (e ((sandbox-limit-error? e) #f))
      (sandbox-eval guest expression)
      #t)))

(test "a stream whose head is kept is charged"
  (check (not (fits? '(let ((all (stream-from 0))) (stream-ref all n) (stream-car all))))))

(test "one whose head is not takes constant space"
  (for-each (lambda (expression) (check-equal (and (fits? expression) expression) expression))
            '((stream-ref (stream-from 0) n)
              (stream-car (stream-filter late? (stream-from 0)))
              (stream-ref (stream-filter (lambda (i) (= (modulo i n) 0)) (stream-from 0)) 2)
              (stream-car (stream-drop n (stream-from 0)))
              (stream-car (stream-drop-while (lambda (i) (< i n)) (stream-from 0)))
              (stream-length (stream-take n (stream-constant 1)))
              (stream-fold + 0 (stream-map + (stream-range 0 n) (stream-from 0)))
              (stream-for-each void (stream-append (stream-range 0 n) (stream-range 0 n)))
              (stream-ref (stream-scan + 0 (stream-from 0)) n)
              (stream->list 1 (stream-filter late? (stream-from 0)))
              (stream-null? (stream-concat (stream-take n (stream-constant stream-null))))
              (stream-car (stream-of i (i in (stream-from 0)) (late? i)))
              (stream-match (stream-drop n (stream-from 0)) ((i . _) i))
              (stream-car (stream-let next ((i 0)) (if (late? i) (stream i) (next (+ i 1)))))
              (stream-car (stream-unfolds (lambda (i) (values (+ i 1) (and (late? i) '(1)))) 0))
              (generator-find late? (make-coroutine-generator
                                     (lambda (yield) (do ((i 0 (+ i 1))) (#f) (yield i))))))))

(test "polling a mutex leaves nothing behind"
  (check (fits? '(let ((m (make-mutex)))
                   (mutex-lock! m)
                   (do ((i 0 (+ i 1))) ((= i 30000)) (mutex-lock! m 0))))))

(finish)
