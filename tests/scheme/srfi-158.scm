(load "check.scm")
(import (scheme generator))

(define-syntax check-items
  (syntax-rules ()
    ((_ source expected) (check-equal (generator->list source 10) 'expected))))

(define (upto n) (make-iota-generator n))

(test "making generators"
  (check-items (gtake (circular-generator 1 2) 3) (1 2 1))
  (check-items (make-iota-generator 2 1 0.5) (1.0 1.5))
  (check-items (make-range-generator 1 6.0 2) (1 3 5))
  (check-items (vector->generator #(a b c) 1) (b c))
  (check-items (reverse-vector->generator #(a b c) 0 2) (b a))
  (check-items (string->generator "abc" 1 2) (#\b))
  (check-items (bytevector->generator #u8(1 2)) (1 2))
  (check-items (make-for-each-generator vector-for-each #(1 2)) (1 2))
  (check-items (make-unfold-generator zero? - sub1 2) (-2 -1))
  (check-error (vector->generator #(1) 2) "vector->generator: expected an index"))

(test "a coroutine runs only when asked, and stays ended"
  (let* ((log '())
         (source (make-coroutine-generator (lambda (yield) (set! log '(begun)) (yield 1) 2))))
    (check-equal log '())
    (check-equal (source) 1)
    (check (eof-object? (source)))
    (check (eof-object? (source)))))

(test "generators from generators"
  (check-items (gcons* 'a 'b (upto 1)) (a b 0))
  (check-items (gappend (upto 1) (generator) (upto 2)) (0 0 1))
  (check-items (gflatten (generator '(1 2) '() '(3))) (1 2 3))
  (check-items (ggroup (upto 3) 2) ((0 1) (2)))
  (check-items (ggroup (upto 3) 2 'x) ((0 1) (2 x)))
  (check-items (gmerge < (generator 1 4) (generator 1.0 2) (generator 3)) (1 1.0 2 3 4))
  (check-items (gmap + (upto 2) (upto 5)) (0 2))
  (check-items (gcombine (lambda (x sum) (values sum (+ x sum))) 0 (upto 4)) (0 0 1 3))
  (check-items (gremove odd? (gfilter positive? (upto 5))) (2 4))
  (check-items (gstate-filter (lambda (x on?) (values on? (not on?))) #t (upto 4)) (0 2))
  (check-items (gtake (upto 1) 3 'x) (0 x x))
  (check-items (gdrop (upto 3) 2) (2))
  (check-items (gtake-while even? (generator 0 1 2)) (0))
  (check-items (gdrop-while even? (generator 0 1 2)) (1 2))
  (check-items (gdelete 1 (generator 1 1.0 2) =) (2))
  (check-items (gdelete-neighbor-dups (generator 1 1 2 1)) (1 2 1))
  (check-items (gindex (string->generator "abcd") (generator 1 3 9)) (#\b #\d))
  (check-items (gselect (upto 3) (generator #t #f #t)) (0 2)))

(test "using them up takes no more than is needed"
  (let ((source (upto 10)) (target (make-vector 3 #f)))
    (check-equal (generator->vector source 2) #(0 1))
    (check-equal (generator->vector! target 1 source) 2)
    (check-equal target #(#f 2 3))
    (check-equal (generator-find odd? source) 5)
    (check-equal (generator-any (lambda (x) (and (odd? x) (- x))) source) -7)
    (check-equal (generator-every even? source) #f)
    (check (eof-object? (source))))
  (check-equal (generator->reverse-list (upto 2)) '(1 0))
  (check-equal (generator->string (generator #\a)) "a")
  (check-equal (generator-fold list 'z (upto 2) (generator 'a 'b)) '(1 b (0 a z)))
  (check-equal (generator-map->list * (upto 3) (upto 3)) '(0 1 4))
  (check-equal (generator-count odd? (upto 5)) 2)
  (check-equal (generator-every values (upto 3)) 2)
  (check-equal (generator-unfold (upto 2) unfold) '(0 1)))

(test "accumulators"
  (define (fed accumulator . items)
    (generator-for-each accumulator (list->generator items))
    (accumulator (eof-object)))
  (check-equal (map (lambda (make) (fed (make) 2 3))
                    (list count-accumulator list-accumulator reverse-list-accumulator
                          vector-accumulator reverse-vector-accumulator bytevector-accumulator
                          sum-accumulator product-accumulator))
               '(2 (2 3) (3 2) #(2 3) #(3 2) #u8(2 3) 5 6))
  (check-equal (fed (string-accumulator) #\a #\b) "ab")
  (check-equal (fed (vector-accumulator! (vector 0 0) 1) 'a) #(0 a))
  (check-equal (fed (bytevector-accumulator! (bytevector 0 0) 0) 7) #u8(7 0)))

(finish)
