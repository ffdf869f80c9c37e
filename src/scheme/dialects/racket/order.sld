;; The order in which Racket 8.7 goes through a hash. Its manual leaves that open, but programs
;; print it. So a listing of entries is put in the order that Racket's codes and tables would give.
;; - A key that Racket hashes by address, or by a counter, has a code of Tally's.

(define-library (tally private racket order)
  (import (tally system) (tally private racket types) (only (srfi 1) fold fold-right))
  (export %in-trie-order %in-table-order %in-key-order %in-print-order)
  (begin
    ;;; Codes

    (define code-range (expt 2 61))

    (define (wrapped-sum a b)
      (let ((sum (+ a b)))
        (cond ((= (%bignum-bits sum) 0) sum)
              ((> sum 0) (- sum code-range))
              (else (+ sum code-range)))))

    (define (mixed code) (%stir-code code 1))

    ;; Of a long string, only the ends and a sample count.
    (define (string-code text)
      (define size (string-length text))
      (define (stir code start end step)
        (if (< start end)
            (stir (%stir-code code (char->integer (string-ref text start))) (+ start step) end step)
            code))
      (let ((code (if (<= size 16)
                      (stir 523658599 0 size 1)
                      (stir (stir (stir 523658599 0 5 1) (- size 5) size 1) 5 size
                            (quotient size 16)))))
        (if (< code 0) (- -1 code) code)))

    ;; FUEL is a box, and bounds the work on large or circular keys.
    (define (code-onto code x fuel)
      (define (onto part) (wrapped-sum code part))
      (define (combined code parts)
        (fold (lambda (part code) (wrapped-sum (mixed code) (code-onto 0 part fuel))) code parts))
      (set-box! fuel (- (unbox fuel) 1))
      (cond ((< (unbox fuel) 0) code)
            ((symbol? x) (onto (%name-code (symbol->string x))))
            ((and (exact-integer? x) (= (%bignum-bits x) 0))
             (onto (if (< x 0) (+ x (/ code-range 2)) x)))
            ((string? x) (onto (string-code x)))
            ((char? x) (onto (char->integer x)))
            ((pair? x) (code-onto (mixed (onto (code-onto 0 (car x) fuel))) (cdr x) fuel))
            ((null? x) (onto #x0cabd122))
            ((boolean? x) (onto (if x #x0ace0120 #x0cafe121)))
            ((and (vector? x) (< 0 (vector-length x) (unbox fuel)))
             (combined code (vector->list x)))
            ((and (eq? (%record-equality x) #t) (struct? x)) (onto (combined 0 (%record-fields x))))
            (else (onto (hash x)))))

    ;; Pairs of a code and an entry.
    (define (coded entries)
      (map (lambda (entry) (cons (code-onto 0 (car entry) (box 256)) entry)) entries))

    ;;; Orders

    ;; Adds each of the coded ITEMS to the front of the one of BUCKETS that its code leads to.
    (define (scatter! buckets items shift)
      (for-each (lambda (item)
                  (let ((index (bitwise-and (arithmetic-shift (car item) (- shift))
                                            (- (vector-length buckets) 1))))
                    (vector-set! buckets index (cons item (vector-ref buckets index)))))
                items)
      buckets)

    ;; That of an immutable hash: a trie with 16 ways, each of which leads to a key or a child. WALK
    ;; is keys-first or children-first.
    (define (%in-trie-order entries walk)
      (define (node items shift rest)
        (if (> shift 60)
            (append (map cdr items) rest)
            (let* ((ways (filter pair? (vector->list (scatter! (make-vector 16 '()) items shift))))
                   (with (lambda (child? rest)
                           (fold-right (lambda (way rest)
                                         (cond ((not (eq? child? (pair? (cdr way)))) rest)
                                               (child? (node way (+ shift 4) rest))
                                               (else (cons (cdar way) rest))))
                                       rest
                                       ways))))
              (if (eq? walk 'keys-first) (with #f (with #t rest)) (with #t (with #f rest))))))
      (if (and (pair? entries) (pair? (cdr entries)))
          (node (coded entries) 0 '())
          entries))

    ;; That of a mutable hash that was given ENTRIES in turn. It has 8 chains at first, and twice as
    ;; many whenever the entries outnumber them.
    (define (%in-table-order entries)
      (define (listed buckets) (fold-right append '() (vector->list buckets)))
      (define (folded item)
        (cons (fold (lambda (bits code)
                      (bitwise-xor code (bitwise-and (arithmetic-shift code (- bits))
                                                     (- (arithmetic-shift 1 bits) 1))))
                    (car item)
                    '(32 16 8))
              (cdr item)))
      (let next ((items (map folded (coded entries))) (count 0) (buckets (make-vector 8 '())))
        (cond ((> count (vector-length buckets))
               (next items count
                     (scatter! (make-vector (* 2 (vector-length buckets)) '()) (listed buckets) 0)))
              ((null? items) (map cdr (listed buckets)))
              (else (next (cdr items) (+ count 1) (scatter! buckets (list (car items)) 0))))))

    (define (rank key)
      (cond ((boolean? key) (if key 1 0)) ((char? key) 2) ((real? key) 3) ((symbol? key) 4)
            ((keyword? key) 5) ((string? key) 6) ((null? key) 7) (else #f)))

    (define (key<? a b)
      (if (= (rank a) (rank b))
          (cond ((char? a) (char<? a b))
                ((real? a) (< a b))
                ((symbol? a) (string<? (symbol->string a) (symbol->string b)))
                ((keyword? a) (keyword<? a b))
                (else (and (string? a) (string<? a b))))
          (< (rank a) (rank b))))

    ;; ENTRIES by their keys, if those are all of kinds that have an order; or else #f.
    (define (%in-key-order entries)
      (and (all? (lambda (entry) (rank (car entry))) entries)
           (sort entries (lambda (a b) (key<? (car a) (car b))))))

    ;; The printer sorts only keys that are all of one kind, and not characters.
    (define (%in-print-order entries)
      (or (and (pair? entries)
               (memv (rank (caar entries)) '(3 4 5 6))
               (all? (lambda (entry) (eqv? (rank (car entry)) (rank (caar entries)))) entries)
               (%in-key-order entries))
          entries))))
