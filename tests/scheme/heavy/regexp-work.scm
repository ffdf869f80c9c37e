(load "../check.scm")
(import (srfi 115))

(define (within-steps? steps thunk)
  (guard (e ((sandbox-limit-error? e) #f))
    (call-under-limits thunk 'steps steps)
    #t))

(test "a huge pattern is refused before it is expanded"
  (define (doubled n) (if (= n 0) "a" (let ((half (doubled (- n 1)))) (list ': half half))))
  (define knot (list '* #f))
  (set-car! (cdr knot) knot)
  (check (within-steps? 5000 (lambda () (check-error (regexp '(= 1000 (= 1000 "a"))) "too large"))))
  (check-error (regexp `(= ,(expt 10 30) "")) "too large")
  (check-error (regexp (doubled 100)) "too large")
  (check-error (regexp knot) "nests deeper"))

(test "work is linear in the text"
  (let ((text (make-string 2000 #\a)))
    (for-each (lambda (thunk) (check (within-steps? 400000 thunk)))
              (list (lambda () (regexp-search '(: (* ($ (* "a"))) "b") text))
                    (lambda () (regexp-search '(: (look-ahead (* any) "b") "a") text))
                    (lambda () (regexp-extract '(: (look-behind bos (* "a")) "a") text))
                    (lambda () (regexp-split "a" text))
                    (lambda () (regexp-replace-all "a" text "bb"))))
    (check (not (within-steps? 1000 (lambda () (regexp-search "b" text)))))))

(finish)
