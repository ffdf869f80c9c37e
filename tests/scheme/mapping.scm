;; map, for-each and their kin (R7RS 6.10).
(load "check.scm")

(define (calls walk . sequences)
  (let ((seen '()))
    (apply walk (lambda arguments (set! seen (cons arguments seen)) #\x) sequences)
    (reverse seen)))

(test "the report's examples"
  (check-equal (map cadr '((a b) (d e) (g h))) '(b e h))
  (check-equal (map (lambda (n) (expt n n)) '(1 2 3 4 5)) '(1 4 27 256 3125))
  (check-equal (map + '(1 2 3) '(4 5 6 7)) '(5 7 9))
  (check-equal (string-map char-foldcase "AbdEgH") "abdegh")
  (check-equal (string-map (lambda (c) (integer->char (+ 1 (char->integer c)))) "HAL") "IBM")
  (check-equal (string-map (lambda (c k) ((if (eqv? k #\u) char-upcase char-downcase) c))
                           "studlycaps xxx" "ululululul")
               "StUdLyCaPs")
  (check-equal (vector-map cadr '#((a b) (d e) (g h))) '#(b e h))
  (check-equal (vector-map (lambda (n) (expt n n)) '#(1 2 3 4 5)) '#(1 4 27 256 3125))
  (check-equal (vector-map + '#(1 2 3) '#(4 5 6 7)) '#(5 7 9))
  (let ((v (make-vector 5)) (codes '()) (squares (make-list 5)))
    (for-each (lambda (i) (vector-set! v i (* i i))) '(0 1 2 3 4))
    (string-for-each (lambda (c) (set! codes (cons (char->integer c) codes))) "abcde")
    (vector-for-each (lambda (i) (list-set! squares i (* i i))) '#(0 1 2 3 4))
    (check-equal (list v codes squares) '(#(0 1 4 9 16) (101 100 99 98 97) (0 1 4 9 16)))))

(test "each goes left to right and stops with the shortest"
  (for-each
   (lambda (walk convert)
     (check-equal (calls walk (convert "")) '())
     (check-equal (calls walk (convert "abc")) '((#\a) (#\b) (#\c)))
     (check-equal (calls walk (convert "abc") (convert "de")) '((#\a #\d) (#\b #\e)))
     (check-equal (calls walk (convert "ab") (convert "cde") (convert "f")) '((#\a #\c #\f))))
   (list map for-each vector-map vector-for-each string-map string-for-each)
   (list string->list string->list string->vector string->vector values values)))

(test "a circular list may stand beside one that ends"
  (let ((ones (list 1)))
    (set-cdr! ones ones)
    (check-equal (map + ones '(1 2)) '(2 3))
    (check-equal (map + ones '(1 2) ones) '(3 4))))

(test "returning again leaves earlier results as they were"
  (define (results-of walk . sequences)
    (let ((again #f) (results '()))
      (let ((result (apply walk
                           (lambda (c . others)
                             (if (char=? c #\b) (call/cc (lambda (k) (set! again k) c)) c))
                           sequences)))
        (set! results (cons result results))
        (if (null? (cdr results)) (again #\z) (reverse results)))))
  (for-each
   (lambda (walk convert)
     (do ((sequences (list (convert "abc")) (cons (car sequences) sequences)))
         ((> (length sequences) 3))
       (check-equal (apply results-of walk sequences) (list (convert "abc") (convert "azc")))))
   (list map vector-map string-map)
   (list string->list string->vector values)))

(test "wrong arguments are named"
  (check-error (map 1 '()) "map: expected a procedure")
  (check-error (map - '(1 . 2)) "map: expected a list")
  (check-error (map + '() 2) "map: expected a list")
  (check-error (map + '(1) '(1) 2) "map: expected a list")
  (check-error (for-each - '#(1)) "for-each: expected a list")
  (check-error (for-each + '(1) 2) "for-each: expected a list")
  (check-error (vector-map - '(1)) "vector-map: expected a vector")
  (check-error (vector-for-each + '#() '#() 1) "vector-for-each: expected a vector")
  (check-error (string-for-each list 'a) "string-for-each: expected a string")
  (check-error (string-map char->integer "a") "string-map: expected a character"))

;; Calls RUN on a procedure that returns each of CHOICES in turn, breadth first. The results.
(define (every-outcome choices run)
  (let ((waiting '()) (results '()))
    (let ((result (run (lambda ()
                         (call/cc (lambda (k)
                                    (set! waiting (append waiting
                                                          (map (lambda (x) (cons k x))
                                                               (cdr choices))))
                                    (car choices)))))))
      (set! results (cons result results))
      (if (null? waiting)
          (reverse results)
          (let ((next (car waiting)))
            (set! waiting (cdr waiting))
            ((car next) (cdr next)))))))

(test "a sort whose comparisons return both ways gives each permutation once"
  (let ((env (environment '(srfi 132))))
    (for-each (lambda (sorter)
                (let ((all (every-outcome '(#t #f) (lambda (pick) (sorter (lambda (a b) (pick)))))))
                  (check-equal (length all) 120)
                  (check-equal (length (delete-duplicates all)) 120)))
              (list (lambda (less?) (sort '(1 2 3 4 5) less?))
                    (lambda (less?) (sort #(1 2 3 4 5) less?))
                    (lambda (less?) ((eval 'list-sort env) less? '(1 2 3 4 5)))
                    (lambda (less?) ((eval 'vector-sort env) less? #(1 2 3 4 5)))))))

(test "an unfolding that is entered again leaves earlier results alone"
  (for-each (lambda (name)
              (let* ((unfold (eval name (environment '(srfi 133))))
                     (all (every-outcome '(0 1) (lambda (pick) (unfold (lambda (i) (pick)) 3)))))
                (check-equal (length (delete-duplicates all)) 8)))
            '(vector-unfold vector-unfold-right)))

(finish)
