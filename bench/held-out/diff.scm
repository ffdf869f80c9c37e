(import (scheme base) (scheme write))

;; Compares versions of a document line by line, and scores the changed lines by edit distance.

(define state 42)
(define (random-below n)
  (set! state (modulo (* state 16807) 2147483647))
  (modulo state n))

(define (random-line)
  (string-append "item " (number->string (random-below 1000)) " costs "
                 (number->string (random-below 100000)) (make-string (random-below 8) #\!)))

(define (revise lines)
  (if (null? lines)
      '()
      (case (random-below 12)
        ((0) (revise (cdr lines)))
        ((1) (let ((new (random-line))) (cons new (revise lines))))
        ((2 3) (let ((new (random-line))) (cons new (revise (cdr lines)))))
        (else (cons (car lines) (revise (cdr lines)))))))

(define (make-table rows columns)
  (let ((table (make-vector rows #f)))
    (do ((i 0 (+ i 1))) ((= i rows) table)
      (vector-set! table i (make-vector columns 0)))))
(define (table-ref table i j) (vector-ref (vector-ref table i) j))
(define (table-set! table i j x) (vector-set! (vector-ref table i) j x))

;; A list of (keep . line), (drop . line) and (add . line), by the longest common subsequence.
(define (differences old new)
  (let* ((m (vector-length old)) (n (vector-length new)) (common (make-table (+ m 1) (+ n 1))))
    (define (same? i j) (string=? (vector-ref old i) (vector-ref new j)))
    (do ((i (- m 1) (- i 1))) ((negative? i))
      (do ((j (- n 1) (- j 1))) ((negative? j))
        (table-set! common i j
                    (if (same? i j)
                        (+ 1 (table-ref common (+ i 1) (+ j 1)))
                        (max (table-ref common (+ i 1) j) (table-ref common i (+ j 1)))))))
    (let walk ((i 0) (j 0))
      (cond ((and (= i m) (= j n)) '())
            ((and (< i m) (< j n) (same? i j))
             (cons (cons 'keep (vector-ref old i)) (walk (+ i 1) (+ j 1))))
            ((or (= j n) (and (< i m) (>= (table-ref common (+ i 1) j) (table-ref common i (+ j 1)))))
             (cons (cons 'drop (vector-ref old i)) (walk (+ i 1) j)))
            (else (cons (cons 'add (vector-ref new j)) (walk i (+ j 1))))))))

(define (edit-distance a b)
  (let ((table (make-table (+ (string-length a) 1) (+ (string-length b) 1))))
    (do ((i 0 (+ i 1))) ((> i (string-length a)))
      (do ((j 0 (+ j 1))) ((> j (string-length b)))
        (table-set! table i j
                    (if (or (zero? i) (zero? j))
                        (+ i j)
                        (min (+ (table-ref table (- i 1) j) 1)
                             (+ (table-ref table i (- j 1)) 1)
                             (+ (table-ref table (- i 1) (- j 1))
                                (if (char=? (string-ref a (- i 1)) (string-ref b (- j 1))) 0 1)))))))
    (table-ref table (string-length a) (string-length b))))

(define (score edits)
  (cond ((null? edits) 0)
        ((eq? (caar edits) 'keep) (score (cdr edits)))
        ((and (eq? (caar edits) 'drop) (pair? (cdr edits)) (eq? (car (cadr edits)) 'add))
         (+ (edit-distance (cdar edits) (cdr (cadr edits))) (score (cddr edits))))
        (else (+ (string-length (cdar edits)) (score (cdr edits))))))

(let next ((version 0)
           (lines (do ((i 0 (+ i 1)) (lines '() (cons (random-line) lines))) ((= i 300) lines)))
           (total 0))
  (if (= version 36)
      (begin (display (list (length lines) total)) (newline))
      (let ((revised (revise lines)))
        (next (+ version 1) revised
              (+ total (score (differences (list->vector lines) (list->vector revised))))))))
