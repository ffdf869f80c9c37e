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

(test "finding all matches is linear, though each search would read to the end"
  (define (count-in size re)
    (length (regexp-extract re (make-string size #\a))))
  (for-each (lambda (re) (check (within-steps? 600000 (lambda () (count-in 4000 re)))))
            '((or "a" (: (* "a") "b"))
              (or (: (*? "a") "b") "a")
              (? (* "a") "b")
              (: "a" (? (* "aaa") "b")))))

(test "all the matches are those that searches find one by one"
  (define (pick . choices) (list-ref choices (random (length choices))))
  (define (pattern depth)
    (if (= depth 0)
        (pick "a" "b" 'any "")
        (case (pick 'two 'two 'one)
          ((two) (list (pick ': 'or) (pattern (- depth 1)) (pattern (- depth 1))))
          (else (list (pick '* '+ '? '*? '$) (pattern (- depth 1)))))))
  (define (span match)
    (cons (regexp-match-submatch-start match 0) (regexp-match-submatch-end match 0)))
  (define (one-by-one re text from)
    (let ((match (and (<= from (string-length text)) (regexp-search re text from))))
      (if match
          (let ((found (span match)))
            (cons found (one-by-one re text (max (cdr found) (+ (car found) 1)))))
          '())))
  (random-seed 1)
  (do ((turn 0 (+ turn 1))) ((= turn 1000))
    (let ((re (regexp (pattern 4)))
          (text (list->string (map (lambda (i) (pick #\a #\a #\b #\c)) (iota 12)))))
      (check (equal? (one-by-one re text 0)
                     (reverse (regexp-fold re
                                           (lambda (index match text all) (cons (span match) all))
                                           '()
                                           text)))))))

(finish)
