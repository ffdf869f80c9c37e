;; SRFI 133, the vector library.

(define-library (srfi 133)
  (import (scheme base))
  (export make-vector vector vector-unfold vector-unfold-right vector-copy vector-reverse-copy
          vector-append vector-concatenate vector-append-subvectors
          vector? vector-empty? vector= vector-ref vector-length
          vector-fold vector-fold-right vector-map vector-map! vector-for-each vector-count
          vector-cumulate vector-index vector-index-right vector-skip vector-skip-right
          vector-binary-search vector-any vector-every vector-partition
          vector-set! vector-swap! vector-fill! vector-reverse! vector-copy! vector-reverse-copy!
          vector-unfold! vector-unfold-right! vector->list reverse-vector->list list->vector
          reverse-list->vector vector->string string->vector)
  (begin
    (define (shortest who items more)
      (%shortest-length who %checked-vector-length (cons items more)))

    ;; A procedure that calls PROCEDURE on the elements at an index.
    (define (by-index who procedure items more)
      (%check-procedure who procedure)
      (if (null? more)
          (lambda (index) (procedure (vector-ref items index)))
          (lambda (index) (apply procedure (%elements-at vector-ref (cons items more) index)))))

    (define (unfold-into! who make items from to step seeds)
      (%check-procedure who make)
      (let fill ((index from) (seeds seeds))
        (unless (= index to)
          (let-values (((element . seeds) (apply make index seeds)))
            (vector-set! items index element)
            (fill (+ index step) seeds)))))

    ;; The elements, last made first. A vector filled on the way would be shared by every return.
    (define (unfold who make size from step seeds)
      (%check-procedure who make)
      (let next ((left size) (index from) (seeds seeds) (elements '()))
        (if (= left 0)
            elements
            (let-values (((element . seeds) (apply make index seeds)))
              (next (- left 1) (+ index step) seeds (cons element elements))))))

    (define (vector-unfold make size . seeds)
      "(vector-unfold make size seed ...) (MAKE index seed ...) gives each element and new seeds."
      (%check-count 'vector-unfold size)
      (reverse-list->vector (unfold 'vector-unfold make size 0 1 seeds)))

    (define (vector-unfold-right make size . seeds)
      "(vector-unfold-right make size seed ...) Like vector-unfold, from the last index."
      (%check-count 'vector-unfold-right size)
      (list->vector (unfold 'vector-unfold-right make size (- size 1) -1 seeds)))

    (define (vector-unfold! make items start end . seeds)
      "(vector-unfold! make vector start end seed ...) Like vector-unfold, into part of VECTOR."
      (%vector-range 'vector-unfold! items (list start end))
      (unfold-into! 'vector-unfold! make items start end 1 seeds))

    (define (vector-unfold-right! make items start end . seeds)
      "(vector-unfold-right! make vector start end seed ...) Like vector-unfold!, from the end."
      (%vector-range 'vector-unfold-right! items (list start end))
      (unfold-into! 'vector-unfold-right! make items (- end 1) (- start 1) -1 seeds))

    (define (part-as-list who items range)
      (let-values (((start end) (%vector-range who items range)))
        (vector->list items start end)))

    (define (vector-reverse-copy items . range)
      "(vector-reverse-copy vector [start end]) A new vector of the elements, last first."
      (reverse-list->vector (part-as-list 'vector-reverse-copy items range)))

    (define (reverse-vector->list items . range)
      "(reverse-vector->list vector [start end]) A new list of the elements, last first."
      (reverse (part-as-list 'reverse-vector->list items range)))

    (define (vector-reverse-copy! to at from . range)
      "(vector-reverse-copy! to at from [start end]) Like vector-copy!, but last first."
      (let ((part (reverse-list->vector (part-as-list 'vector-reverse-copy! from range))))
        (%vector-range 'vector-reverse-copy! to (list at))
        (vector-copy! to at part)))

    (define (vector-concatenate vectors)
      "(vector-concatenate vectors) The list of VECTORS, appended."
      (unless (list? vectors) (%wrong-type 'vector-concatenate "a list" vectors))
      (for-each (lambda (items) (%checked-vector-length 'vector-concatenate items)) vectors)
      (apply vector-append vectors))

    (define (vector-append-subvectors . arguments)
      "(vector-append-subvectors vector start end ...) The given part of each VECTOR, appended."
      (unless (= (remainder (length arguments) 3) 0)
        (%wrong-type 'vector-append-subvectors "a start and an end for each vector" arguments))
      (let gather ((rest arguments) (parts '()))
        (if (null? rest)
            (apply vector-append (reverse parts))
            (let-values (((start end) (%vector-range 'vector-append-subvectors (car rest)
                                                     (list (cadr rest) (list-ref rest 2)))))
              (gather (list-tail rest 3) (cons (vector-copy (car rest) start end) parts))))))

    (define (vector-empty? items)
      "(vector-empty? vector) Whether VECTOR has no elements."
      (= (%checked-vector-length 'vector-empty? items) 0))

    (define (vector= same? . vectors)
      "(vector= same? vector ...) Whether the VECTORs have the same elements in the same order."
      (%check-procedure 'vector= same?)
      (for-each (lambda (items) (%checked-vector-length 'vector= items)) vectors)
      (let compare ((rest vectors))
        (or (null? rest)
            (null? (cdr rest))
            (and (= (vector-length (car rest)) (vector-length (cadr rest)))
                 (vector-every same? (car rest) (cadr rest))
                 (compare (cdr rest))))))

    (define (fold-indices who combine initial items more from to step)
      (%check-procedure who combine)
      (do ((index from (+ index step))
           (result initial
                   (if (null? more)
                       (combine result (vector-ref items index))
                       (apply combine result (%elements-at vector-ref (cons items more) index)))))
          ((= index to) result)))

    (define (vector-fold combine initial items . more)
      "(vector-fold combine initial vector ...) Call (COMBINE result element ...) from the left."
      (fold-indices 'vector-fold combine initial items more 0 (shortest 'vector-fold items more) 1))

    (define (vector-fold-right combine initial items . more)
      "(vector-fold-right combine initial vector ...) Like vector-fold, from the right."
      (let ((end (shortest 'vector-fold-right items more)))
        (fold-indices 'vector-fold-right combine initial items more (- end 1) -1 -1)))

    (define (vector-map! procedure items . more)
      "(vector-map! procedure vector ...) Put PROCEDURE's results in the first VECTOR."
      (let ((end (shortest 'vector-map! items more))
            (result-at (by-index 'vector-map! procedure items more)))
        (do ((index 0 (+ index 1))) ((= index end))
          (vector-set! items index (result-at index)))))

    (define (vector-count wanted? items . more)
      "(vector-count wanted? vector ...) How many of the elements satisfy WANTED?."
      (let ((end (shortest 'vector-count items more))
            (wanted-at? (by-index 'vector-count wanted? items more)))
        (do ((index 0 (+ index 1))
             (total 0 (if (wanted-at? index) (+ total 1) total)))
            ((= index end) total))))

    (define (vector-cumulate combine initial items)
      "(vector-cumulate combine initial vector) A vector of each result that vector-fold passes."
      (%check-procedure 'vector-cumulate combine)
      (let ((end (%checked-vector-length 'vector-cumulate items)))
        (do ((index 0 (+ index 1))
             (results (list initial)
                      (cons (combine (car results) (vector-ref items index)) results)))
            ((= index end) (vector-copy (reverse-list->vector results) 1)))))

    ;; The first index, going by STEP, at which TEST's answer has the truth SOUGHT.
    (define (search who test sought step items more)
      (let ((end (shortest who items more))
            (answer-at (by-index who test items more)))
        (let walk ((index (if (> step 0) 0 (- end 1))))
          (and (< -1 index end)
               (if (if (answer-at index) sought (not sought)) index (walk (+ index step)))))))

    (define (vector-index test items . more)
      "(vector-index test vector ...) The first index whose elements satisfy TEST, or #f."
      (search 'vector-index test #t 1 items more))

    (define (vector-index-right test items . more)
      "(vector-index-right test vector ...) The last index whose elements satisfy TEST, or #f."
      (search 'vector-index-right test #t -1 items more))

    (define (vector-skip test items . more)
      "(vector-skip test vector ...) The first index whose elements fail TEST, or #f."
      (search 'vector-skip test #f 1 items more))

    (define (vector-skip-right test items . more)
      "(vector-skip-right test vector ...) The last index whose elements fail TEST, or #f."
      (search 'vector-skip-right test #f -1 items more))

    (define (vector-binary-search items key compare)
      "(vector-binary-search vector key compare) Where (COMPARE element KEY) is zero, or #f."
      (%check-procedure 'vector-binary-search compare)
      (let narrow ((start 0) (end (%checked-vector-length 'vector-binary-search items)))
        (and (< start end)
             (let* ((middle (quotient (+ start end) 2))
                    (order (compare (vector-ref items middle) key)))
               (cond ((< order 0) (narrow (+ middle 1) end))
                     ((> order 0) (narrow start middle))
                     (else middle))))))

    ;; The first answer from TEST whose truth is SOUGHT, or else the last, by a tail call.
    (define (first-answer who test sought items more)
      (let ((last (- (shortest who items more) 1))
            (answer-at (by-index who test items more)))
        (let walk ((index 0))
          (cond ((> index last) (not sought))
                ((= index last) (answer-at index))
                (else (let ((answer (answer-at index)))
                        (if (if answer sought (not sought)) answer (walk (+ index 1)))))))))

    (define (vector-any test items . more)
      "(vector-any test vector ...) TEST's first true answer for the elements, or #f."
      (first-answer 'vector-any test #t items more))

    (define (vector-every test items . more)
      "(vector-every test vector ...) #f if TEST fails for some elements, or else its last answer."
      (first-answer 'vector-every test #f items more))

    (define (vector-partition wanted? items)
      "(vector-partition wanted? vector) A copy with the wanted elements first, and their number."
      (%check-procedure 'vector-partition wanted?)
      (let walk ((rest (part-as-list 'vector-partition items '())) (in '()) (out '()))
        (cond ((null? rest) (values (reverse-list->vector (append out in)) (length in)))
              ((wanted? (car rest)) (walk (cdr rest) (cons (car rest) in) out))
              (else (walk (cdr rest) in (cons (car rest) out))))))

    (define (exchange! items i j)
      (let ((item (vector-ref items i)))
        (vector-set! items i (vector-ref items j))
        (vector-set! items j item)))

    (define (vector-swap! items i j)
      "(vector-swap! vector i j) Exchange the elements at indices I and J."
      (let ((last (- (%checked-vector-length 'vector-swap! items) 1)))
        (%check-between 'vector-swap! i 0 last)
        (%check-between 'vector-swap! j 0 last)
        (exchange! items i j)))

    (define (vector-reverse! items . range)
      "(vector-reverse! vector [start end]) Reverse the elements in place."
      (let-values (((start end) (%vector-range 'vector-reverse! items range)))
        (do ((i start (+ i 1)) (j (- end 1) (- j 1))) ((>= i j))
          (exchange! items i j))))))
