(import (scheme base) (scheme write))

;; Cuts, riffles, reverses and merge-sorts a deck, all by changing its pairs in place.

(define (cut! deck count)
  (let* ((last (list-tail deck (- count 1))) (rest (cdr last)))
    (set-cdr! last '())
    rest))

(define (riffle! a b)
  (let loop ((a a) (b b))
    (when (pair? b)
      (let ((next (cdr a)))
        (set-cdr! a b)
        (loop b next))))
  a)

(define (turn-over! deck)
  (let loop ((deck deck) (done '()))
    (if (null? deck)
        done
        (let ((next (cdr deck)))
          (set-cdr! deck done)
          (loop next deck)))))

(define (merge-runs! a b before?)
  (let ((head (list #f)))
    (let loop ((last head) (a a) (b b))
      (cond ((null? a) (set-cdr! last b))
            ((null? b) (set-cdr! last a))
            ((before? (car b) (car a)) (set-cdr! last b) (loop b a (cdr b)))
            (else (set-cdr! last a) (loop a (cdr a) b))))
    (cdr head)))

(define (sort-deck! deck count before?)
  (if (< count 2)
      deck
      (let* ((half (quotient count 2)) (rest (cut! deck half)))
        (merge-runs! (sort-deck! deck half before?)
                     (sort-deck! rest (- count half) before?)
                     before?))))

(define (shuffle! deck count times)
  (if (= times 0)
      deck
      (let ((rest (cut! deck (quotient count 2))))
        (shuffle! (turn-over! (riffle! rest deck)) count (- times 1)))))

(define (checksum deck)
  (do ((deck deck (cdr deck)) (sum 0 (remainder (+ (* sum 31) (car deck)) 1000003)))
      ((null? deck) sum)))

(define cards 1000)

(let loop ((round 0)
           (deck (do ((i 0 (+ i 1)) (deck '() (cons i deck))) ((= i cards) deck)))
           (sum 0))
  (if (< round 1500)
      (let* ((mixed (shuffle! deck cards (+ 5 (remainder round 13))))
             (sum (+ sum (checksum mixed))))
        (loop (+ round 1) (sort-deck! mixed cards (if (odd? round) < >)) sum))
      (begin (display (list sum (checksum deck))) (newline))))
