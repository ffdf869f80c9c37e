;; The order in which MIT Scheme 12 goes through a hash table. Programs print it, so a listing of
;; entries is put in the order that MIT's codes and buckets would give.
;; - A key that MIT hashes by address has no order of its own, and goes by its name or comes first.
;; - A listing replays the insertions from the table's recorded capacity. A removal would spoil that,
;;   so it first makes any resizing real, by putting the entries back in the order that it gives.

(define-library (tally private mit order)
  (import (tally system) (only (srfi 1) fold) (only (srfi 151) bitwise-and bitwise-xor)
          (only (tally private mit data) fold-left)
          (only (rnrs bytevectors) bytevector-ieee-double-set!)
          (prefix (only (srfi 69) hash-table->alist hash-table-delete! hash-table-copy) plain-)
          (prefix (only (tally private mit tables) make-equal-hash-table make-string-hash-table
                        make-strong-eqv-hash-table make-strong-eq-hash-table)
                  plain-))
  (export make-equal-hash-table make-string-hash-table make-strong-eqv-hash-table
          make-strong-eq-hash-table (rename make-strong-eqv-hash-table make-eqv-hash-table)
          (rename make-strong-eqv-hash-table make-key-weak-eqv-hash-table)
          (rename make-strong-eq-hash-table make-eq-hash-table) hash-table->alist hash-table-keys
          hash-table-values hash-table-fold hash-table-walk hash-table-for-each
          (rename hash-table-keys hash-table/key-list)
          (rename hash-table-values hash-table/datum-list) hash-table-delete!
          (rename hash-table-delete! hash-table/remove!) hash-table-clear! hash-table-copy)
  (begin
    ;;; Sizes

    (define least-capacity 4)

    ;; No table is given more buckets than this at first, whatever it asks for.
    (define most-initial-capacity 100000)

    (define (capacities)
      (top-level-state (top-level-in-use) 'table-capacities make-weak-hash-table))

    ;; A capacity that was asked for is in a box. The table does not shrink until it has grown.
    (define (recorded-capacity table)
      (hash-table-ref/default (capacities) table least-capacity))

    (define (capacity-of table)
      (let ((capacity (recorded-capacity table))) (if (box? capacity) (unbox capacity) capacity)))

    (define (sized table size)
      (when (and (pair? size) (exact-integer? (car size)) (> (car size) least-capacity))
        (hash-table-set! (capacities) table (box (min (car size) most-initial-capacity))))
      table)

    (define (make-equal-hash-table . size)
      "(make-equal-hash-table [size]) An empty table whose keys are compared by equal?."
      (sized (plain-make-equal-hash-table) size))

    (define (make-string-hash-table . size)
      "(make-string-hash-table [size]) An empty table whose keys are compared by string=?."
      (sized (plain-make-string-hash-table) size))

    (define (make-strong-eqv-hash-table . size)
      "(make-strong-eqv-hash-table [size]) An empty table whose keys are compared by eqv?."
      (sized (plain-make-strong-eqv-hash-table) size))

    (define (make-strong-eq-hash-table . size)
      "(make-strong-eq-hash-table [size]) An empty table whose keys are compared by eq?."
      (sized (plain-make-strong-eq-hash-table) size))

    ;;; Buckets

    (define (low-word n) (bitwise-and n #xffffffff))

    ;; FNV-1a.
    (define (bytes-code bytes)
      (do ((i 0 (+ i 1))
           (code 2166136261 (low-word (* (bitwise-xor code (bytevector-u8-ref bytes i)) 16777619))))
          ((= i (bytevector-length bytes)) code)))

    (define (combined-code code part)
      (low-word (+ (* 31 code) (part-code part))))

    (define (string-code text) (bytes-code (string->utf8 text)))

    ;; Inside other data, an exact number, a character or a string counts for nothing.
    (define (part-code x)
      (cond ((symbol? x) (string-code (symbol->string x)))
            ((bytevector? x) (bytes-code x))
            ((and (real? x) (inexact? x))
             (let ((bytes (make-bytevector 8)))
               (bytevector-ieee-double-set! bytes 0 x 'little)
               (bytes-code bytes)))
            ((pair? x) (combined-code (part-code (car x)) (cdr x)))
            ((vector? x) (fold-left combined-code #xc0000001 (vector->list x)))
            (else 0)))

    (define (code-of key table)
      (cond ((exact-integer? key) (low-word key))
            ((char? key) (char->integer key))
            ((string? key) (string-code key))
            ((null? key) 9)
            ((and (or (pair? key) (vector? key))
                  (not (eq? (hash-table-equivalence-function table) equal?)))
             0)
            (else (part-code key))))

    (define (prime-from n)
      (let try ((d 2))
        (cond ((> (* d d) n) n)
              ((= (remainder n d) 0) (prime-from (+ n 1)))
              (else (try (+ d 1))))))

    ;; ITEMS are pairs of a code and an entry. Returns them as a table of CAPACITY would list them.
    (define (listed items capacity)
      (let ((buckets (make-vector (prime-from capacity) '())))
        (for-each (lambda (item)
                    (let ((index (remainder (car item) (vector-length buckets))))
                      (vector-set! buckets index (cons item (vector-ref buckets index)))))
                  items)
        (fold append '() (vector->list buckets))))

    (define (items-of table)
      (map (lambda (entry) (cons (code-of (car entry) table) entry))
           (plain-hash-table->alist table)))

    ;; Returns TABLE's items, in the order in which they reach their buckets, and its capacity. One
    ;; that is over its capacity doubles that, and is filled again from its own listing.
    (define (grown table)
      (let next ((items '()) ; latest first
                 (count 0)
                 (capacity (capacity-of table))
                 (rest (items-of table)))
        (cond ((> count capacity)
               (next (reverse (listed (reverse items) capacity)) count (* 2 capacity) rest))
              ((null? rest) (values (reverse items) capacity))
              (else (next (cons (car rest) items) (+ count 1) capacity (cdr rest))))))

    (define (checked who table)
      (if (hash-table? table) table (%wrong-type who "a hash table" table)))

    (define (entries who table)
      (map cdr (call-with-values (lambda () (grown (checked who table))) listed)))

    ;;; Removals

    (define (refill! table items capacity)
      (for-each (lambda (key) (plain-hash-table-delete! table key))
                (map car (plain-hash-table->alist table)))
      (for-each (lambda (item) (hash-table-set! table (cadr item) (cddr item))) items)
      (hash-table-set! (capacities) table capacity))

    ;; A table that is under a quarter full halves its capacity.
    (define (shrink! table capacity)
      (define (sparse? capacity)
        (and (> capacity least-capacity) (< (hash-table-size table) (round (/ capacity 4)))))
      (when (sparse? capacity)
        (refill! table
                 (listed (items-of table) capacity)
                 (let next ((capacity capacity))
                   (if (sparse? capacity)
                       (next (max least-capacity (round (/ capacity 2))))
                       capacity)))))

    (define (hash-table-delete! table . keys)
      "(hash-table-delete! table key ...) Takes each KEY out."
      (when (> (hash-table-size (checked 'hash-table-delete! table)) (capacity-of table))
        (let-values (((items capacity) (grown table))) (refill! table items capacity)))
      (let ((result (apply plain-hash-table-delete! table keys)))
        (unless (box? (recorded-capacity table)) (shrink! table (capacity-of table)))
        result))

    (define (hash-table-clear! table)
      "(hash-table-clear! table) Takes every entry out."
      (refill! (checked 'hash-table-clear! table) '() least-capacity))

    (define (hash-table-copy table . options)
      "(hash-table-copy table) A new table with the same entries, in the same order."
      (let ((copy (apply plain-hash-table-copy table options)))
        (hash-table-set! (capacities) copy (recorded-capacity table))
        copy))

    ;;; Listings

    (define (hash-table->alist table)
      "(hash-table->alist table) A list of the (key . value) pairs, in MIT Scheme's order."
      (entries 'hash-table->alist table))

    (define (hash-table-keys table)
      "(hash-table-keys table) A list of the keys, in MIT Scheme's order."
      (map car (entries 'hash-table-keys table)))

    (define (hash-table-values table)
      "(hash-table-values table) A list of the values, in MIT Scheme's order."
      (map cdr (entries 'hash-table-values table)))

    ;; These two take the table first, as SRFI 69 has it, or last, as SRFI 125 does.

    (define (hash-table-fold table combine initial)
      "(hash-table-fold table combine initial) Folds (COMBINE key value result) over the entries."
      (if (and (procedure? table) (hash-table? initial))
          (hash-table-fold initial table combine)
          (begin (%check-procedure 'hash-table-fold combine)
                 (fold (lambda (entry result) (combine (car entry) (cdr entry) result))
                       initial
                       (reverse (entries 'hash-table-fold table))))))

    (define (hash-table-for-each visit table)
      "(hash-table-for-each visit table) Calls (VISIT key value) on each entry."
      (if (hash-table? visit) (hash-table-walk visit table) (hash-table-walk table visit)))

    (define (hash-table-walk table visit)
      "(hash-table-walk table visit) Calls (VISIT key value) on each entry."
      (%check-procedure 'hash-table-walk visit)
      (for-each (lambda (entry) (visit (car entry) (cdr entry)))
                (reverse (entries 'hash-table-walk table))))))
