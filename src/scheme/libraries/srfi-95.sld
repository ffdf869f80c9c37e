;; SRFI 95, sorting and merging with keys, by the merge sort behind `sort`.

(define-library (srfi 95)
  (import (scheme base) (only (srfi 132) list-merge list-sort list-sorted?))
  (export sorted? merge (rename merge merge!) sort sort!)
  (begin
    (define (elements who sequence)
      (cond ((list? sequence) sequence)
            ((vector? sequence) (vector->list sequence))
            ((string? sequence) (string->list sequence))
            (else (%wrong-type who "a list, a vector or a string" sequence))))

    ;; Calls PROCEDURE on an order and the LISTS. OPTIONS may hold a key, which is called once for
    ;; each element. If so, PROCEDURE gets (key . element) pairs, and FINISH gets its result.
    (define (call-with-keys who less? options procedure finish . lists)
      (%check-procedure who less?)
      (when (> (length options) 1) (%wrong-type who "no more arguments" (cadr options)))
      (let ((key (and (pair? options) (car options))))
        (define (keyed items)
          (map (lambda (item) (cons (key item) item)) items))
        (if key
            (begin (%check-procedure who key)
                   (finish (apply procedure
                                  (lambda (a b) (less? (car a) (car b)))
                                  (map keyed lists))))
            (apply procedure less? lists))))

    (define (without-keys items)
      (map cdr items))

    (define (sorted? sequence less? . options)
      "(sorted? sequence less? [key]) Whether no element is less than the one before it."
      (call-with-keys 'sorted? less? options list-sorted? values (elements 'sorted? sequence)))

    (define (merge left right less? . options)
      "(merge left right less? [key]) One sorted list from two. Ties go to LEFT."
      (for-each (lambda (x) (unless (list? x) (%wrong-type 'merge "a list" x))) (list left right))
      (call-with-keys 'merge less? options list-merge without-keys left right))

    (define (sorted who sequence less? options)
      (let ((items
             (call-with-keys who less? options list-sort without-keys (elements who sequence))))
        (cond ((vector? sequence) (list->vector items))
              ((string? sequence) (list->string items))
              (else items))))

    (define (sort sequence less? . options)
      "(sort sequence less? [key]) A new list, vector or string of the elements in order."
      (sorted 'sort sequence less? options))

    (define (sort! sequence less? . options)
      "(sort! sequence less? [key]) Put the elements in order, and return the sequence."
      (let ((result (sorted 'sort! sequence less? options)))
        (cond ((vector? sequence) (vector-copy! sequence 0 result) sequence)
              ((string? sequence) (string-copy! sequence 0 result) sequence)
              ((has-literal? sequence) result)
              (else (do ((pair sequence (cdr pair)) (rest result (cdr rest)))
                        ((null? rest) sequence)
                      (set-car! pair (car rest)))))))

    (define (has-literal? items)
      (and (pair? items) (or (%literal-pair? items) (has-literal? (cdr items)))))))
