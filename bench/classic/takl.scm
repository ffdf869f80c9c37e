(import (scheme base) (scheme write))

;; Takeuchi's function, with lists for counters.

(define (shorter? a b)
  (and (pair? b)
       (or (null? a) (shorter? (cdr a) (cdr b)))))

(define (takl x y z)
  (if (shorter? y x)
      (takl (takl (cdr x) y z) (takl (cdr y) z x) (takl (cdr z) x y))
      z))

(do ((z 9 (+ z 1))) ((> z 12))
  (display (length (takl (make-list 26 'x) (make-list 18 'y) (make-list z 'z))))
  (newline))
