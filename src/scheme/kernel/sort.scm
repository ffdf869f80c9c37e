;; A stable merge sort. It changes nothing that it has built, so a continuation may return into a
;; comparison any number of times. A merge reverses the order of its runs, so the levels of the
;; recursion make rising and falling runs by turns.

(define (%reverse-onto items tail)
  (if (pair? items) (%reverse-onto (cdr items) (cons (car items) tail)) tail))

;; Each of these merges two runs, neither of them empty. EARLY's elements came before LATE's.

(define (%merge-rising-runs early late less?)
  (let merge ((early early) (late late) (merged '()))
    (if (less? (car late) (car early))
        (let ((merged (cons (car late) merged)) (late (cdr late)))
          (if (pair? late) (merge early late merged) (%reverse-onto early merged)))
        (let ((merged (cons (car early) merged)) (early (cdr early)))
          (if (pair? early) (merge early late merged) (%reverse-onto late merged))))))

(define (%merge-falling-runs early late less?)
  (let merge ((early early) (late late) (merged '()))
    (if (less? (car late) (car early))
        (let ((merged (cons (car early) merged)) (early (cdr early)))
          (if (pair? early) (merge early late merged) (%reverse-onto late merged)))
        (let ((merged (cons (car late) merged)) (late (cdr late)))
          (if (pair? late) (merge early late merged) (%reverse-onto early merged))))))

;; A list of the COUNT elements of ITEMS from START. If it is not RISING?, it is backwards.
(define (%sorted-run items start count rising? less?)
  (cond ((> count 2)
         (let* ((half (quotient count 2))
                (early (%sorted-run items start half (not rising?) less?))
                (late (%sorted-run items (+ start half) (- count half) (not rising?) less?)))
           (if rising?
               (%merge-falling-runs early late less?)
               (%merge-rising-runs early late less?))))
        ((= count 2)
         (let ((a (vector-ref items start)) (b (vector-ref items (+ start 1))))
           (if (eq? rising? (not (less? b a))) (cons a (cons b '())) (cons b (cons a '())))))
        ((= count 1) (cons (vector-ref items start) '()))
        (else '())))

;; Each of these is given a vector that no program has seen.

(define (%sorted-list items less?)
  (reverse (%sorted-run items 0 (vector-length items) #f less?)))

(define (%sorted-vector items less?)
  (reverse-list->vector (%sorted-run items 0 (vector-length items) #f less?)))

(define (sort sequence less?)
  "(sort sequence less?) A new list or vector of the elements in order. Ties keep their order."
  (unless (or (vector? sequence) (list? sequence))
    (%wrong-type 'sort "a list or a vector" sequence))
  (%check-procedure 'sort less?)
  (if (vector? sequence)
      (%sorted-vector (vector-copy sequence) less?)
      (%sorted-list (list->vector sequence) less?)))
