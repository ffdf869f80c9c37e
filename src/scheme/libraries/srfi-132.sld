;; SRFI 132, the sort library. Every sort is the stable merge sort behind `sort`, and so is
;; selection. The linear-update procedures on lists are their pure counterparts.

(define-library (srfi 132)
  (import (scheme base) (scheme case-lambda) (only (tally base) sort))
  (export list-sorted? vector-sorted? list-sort vector-sort vector-sort!
          list-merge vector-merge vector-merge!
          list-delete-neighbor-dups vector-delete-neighbor-dups vector-delete-neighbor-dups!
          vector-find-median vector-find-median! vector-select! vector-separate!
          (rename list-sort list-stable-sort) (rename list-sort list-sort!)
          (rename list-sort list-stable-sort!) (rename vector-sort vector-stable-sort)
          (rename vector-sort! vector-stable-sort!) (rename list-merge list-merge!)
          (rename list-delete-neighbor-dups list-delete-neighbor-dups!))
  (begin
    (define (checked-list who relation items)
      (%check-procedure who relation)
      (if (list? items) items (%wrong-type who "a list" items)))

    (define (part who relation items range)
      (%check-procedure who relation)
      (let-values (((start end) (%vector-range who items range)))
        (vector-copy items start end)))

    (define (range-start range)
      (if (null? range) 0 (car range)))

    (define (in-order? less? items)
      (or (null? items)
          (null? (cdr items))
          (and (not (less? (cadr items) (car items))) (in-order? less? (cdr items)))))

    (define (list-sorted? less? items)
      "(list-sorted? less? list) Whether no element is less than the one before it."
      (in-order? less? (checked-list 'list-sorted? less? items)))

    (define (vector-sorted? less? items . range)
      "(vector-sorted? less? vector [start end]) Whether no element is less than the one before it."
      (in-order? less? (vector->list (part 'vector-sorted? less? items range))))

    (define (list-sort less? items)
      "(list-sort less? list) A new list of the elements in order. Ties keep their order."
      (sort (checked-list 'list-sort less? items) less?))

    (define (vector-sort less? items . range)
      "(vector-sort less? vector [start end]) A new vector of the elements in order."
      (%sorted-vector (part 'vector-sort less? items range) less?))

    (define (sort-part! who less? items range)
      (let ((sorted (%sorted-vector (part who less? items range) less?)))
        (vector-copy! items (range-start range) sorted)))

    (define (vector-sort! less? items . range)
      "(vector-sort! less? vector [start end]) Put the elements in order. Ties keep their order."
      (sort-part! 'vector-sort! less? items range))

    (define (merge less? left right)
      (let walk ((left left) (right right) (merged '()))
        (cond ((null? left) (append (reverse merged) right))
              ((null? right) (append (reverse merged) left))
              ((less? (car right) (car left)) (walk left (cdr right) (cons (car right) merged)))
              (else (walk (cdr left) right (cons (car left) merged))))))

    (define (list-merge less? left right)
      "(list-merge less? left right) One sorted list from two. Ties go to LEFT."
      (merge less? (checked-list 'list-merge less? left) (checked-list 'list-merge less? right)))

    ;; RANGES is some of LEFT's start and end, and then RIGHT's.
    (define (merge-parts who less? left right ranges)
      (let* ((both? (> (length ranges) 2))
             (left (part who less? left (if both? (list (car ranges) (cadr ranges)) ranges)))
             (right (part who less? right (if both? (cddr ranges) '()))))
        (list->vector (merge less? (vector->list left) (vector->list right)))))

    (define (vector-merge less? left right . ranges)
      "(vector-merge less? left right [start1 end1 start2 end2]) One sorted vector from two."
      (merge-parts 'vector-merge less? left right ranges))

    (define vector-merge!
      (case-lambda
        ((less? to left right at . ranges)
         "(vector-merge! less? to left right [at start1 end1 start2 end2]) Merge into TO."
         (%vector-range 'vector-merge! to (list at))
         (vector-copy! to at (merge-parts 'vector-merge! less? left right ranges)))
        ((less? to left right) (vector-merge! less? to left right 0))))

    ;; The first of each run of the same elements, last first.
    (define (run-leaders same? items)
      (do ((items items (cdr items))
           (kept '() (if (and (pair? kept) (same? (car kept) (car items)))
                         kept
                         (cons (car items) kept))))
          ((null? items) kept)))

    (define (vector-run-leaders who same? items range)
      (reverse-list->vector (run-leaders same? (vector->list (part who same? items range)))))

    (define (list-delete-neighbor-dups same? items)
      "(list-delete-neighbor-dups same? list) A list of the first of each run of the same elements."
      (reverse (run-leaders same? (checked-list 'list-delete-neighbor-dups same? items))))

    (define (vector-delete-neighbor-dups same? items . range)
      "(vector-delete-neighbor-dups same? vector [start end]) A vector of the first of each run."
      (vector-run-leaders 'vector-delete-neighbor-dups same? items range))

    (define (vector-delete-neighbor-dups! same? items . range)
      "(vector-delete-neighbor-dups! same? vector [start end]) In place, giving the new end."
      (let ((leaders (vector-run-leaders 'vector-delete-neighbor-dups! same? items range)))
        (vector-copy! items (range-start range) leaders)
        (+ (range-start range) (vector-length leaders))))

    (define (average a b)
      (/ (+ a b) 2))

    (define (median! who less? items none mean)
      (%check-procedure who mean)
      (sort-part! who less? items '())
      (let* ((size (vector-length items))
             (half (quotient size 2)))
        (cond ((= size 0) none)
              ((odd? size) (vector-ref items half))
              (else (mean (vector-ref items (- half 1)) (vector-ref items half))))))

    (define vector-find-median
      (case-lambda
        ((less? items none mean)
         "(vector-find-median less? vector none [mean]) The middle element, or the MEAN of two."
         (median! 'vector-find-median less? (part 'vector-find-median less? items '()) none mean))
        ((less? items none) (vector-find-median less? items none average))))

    (define vector-find-median!
      (case-lambda
        ((less? items none mean)
         "(vector-find-median! less? vector none [mean]) Sort VECTOR, and give its median."
         (median! 'vector-find-median! less? items none mean))
        ((less? items none) (vector-find-median! less? items none average))))

    (define (vector-select! less? items rank . range)
      "(vector-select! less? vector rank [start end]) The element that RANK others come before."
      (let ((own (part 'vector-select! less? items range)))
        (%check-between 'vector-select! rank 0 (- (vector-length own) 1))
        (vector-ref (%sorted-vector own less?) rank)))

    (define (vector-separate! less? items size . range)
      "(vector-separate! less? vector size [start end]) Move the SIZE least elements to the start."
      (let-values (((start end) (%vector-range 'vector-separate! items range)))
        (%check-between 'vector-separate! size 0 (- end start))
        (sort-part! 'vector-separate! less? items range)))))
