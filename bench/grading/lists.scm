;; grader.rkt reads this too, so each test is one test-equal in what Racket and Scheme share.
(assignment "Lists"
  (provides square keep total insert my-sort flatten-all fib))

(test "squares" (points 1) (test-equal 9 (square 3)))
(test "squares a negative" (points 1) (test-equal 16 (square -4)))
(test "keeps" (points 1) (test-equal '(1 3) (keep odd? '(1 2 3))))
(test "keeps none" (points 1) (test-equal '() (keep odd? '(2 4))))
(test "adds" (points 1) (test-equal 10 (total '(1 2 3 4))))
(test "inserts" (points 1) (test-equal '(1 2 3) (insert 2 '(1 3))))
(test "sorts" (points 1) (test-equal '(1 2 3 4 5) (my-sort '(3 5 1 4 2))))
(test "flattens" (points 1) (test-equal '(1 2 3 4) (flatten-all '((1 (2)) 3 (4)))))
(test "sorts twins" (points 1) (hidden) (test-equal '(1 1 2 2) (my-sort '(2 1 2 1))))
(test "counts rabbits" (points 1) (hidden) (test-equal 6765 (fib 20)))
