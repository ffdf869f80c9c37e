(assignment "Lists"
  (provides square keep)   ; the only names that tests take from a submission
  (forbids set! filter))

(define (sorted? items) (apply <= items))   ; a helper, out of the submission's reach

(test "squares a number" (points 2)
  (test-equal 9 (square 3)))
(test "keeps odd numbers" (points 2)
  (test-equal '(1 3) (keep odd? '(1 2 3))))
(test "keeps order" (points 1) (hidden)
  (test-assert (sorted? (keep even? (iota 100)))))
