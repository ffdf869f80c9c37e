;; SRFI 69, and weak tables.
(load "check.scm")

(define (ring . items)
  (set-cdr! (list-tail items (- (length items) 1)) items)
  items)

(define (finds? table stored sought)
  (hash-table-set! table stored 'found)
  (hash-table-exists? table sought))

(test "every operation, whether keys are placed in C or in Scheme"
  (for-each
   (lambda (table)
     (check (hash-table? table))
     (hash-table-set! table "a" 1)
     (hash-table-set! table "b" 2)
     (hash-table-set! table (string #\a) 3)
     (check-equal (hash-table-size table) 2)
     (check-equal (hash-table-ref table "a") 3)
     (check-equal (hash-table-ref table "a" list -) -3)
     (check-equal (hash-table-ref table "c" (lambda () 'none)) 'none)
     (check-equal (hash-table-ref/default table "c" 'none) 'none)
     (check-error (hash-table-ref table "c") "hash-table-ref: no value for the key \"c\"")
     (check-error (hash-table-update! table "c" -) "hash-table-update!: no value")
     (hash-table-update! table "a" -)
     (hash-table-update! table "c" - (lambda () 4))
     (hash-table-update!/default table "d" - 5)
     (hash-table-delete! table "b")
     (hash-table-delete! table "e")
     (check (not (hash-table-exists? table "b")))
     (check-equal (hash-table->alist table) '(("a" . -3) ("c" . -4) ("d" . -5)))
     (check-equal (hash-table-keys table) '("a" "c" "d"))
     (check-equal (hash-table-values table) '(-3 -4 -5))
     (check-equal (hash-table-fold table (lambda (key value sum) (+ value sum)) 0) -12)
     (let ((copy (hash-table-copy table)))
       (hash-table-set! copy "a" 0)
       (check-equal (list (hash-table-values copy) (hash-table-ref table "a")) '((0 -4 -5) -3))))
   (list (make-hash-table)
         (make-hash-table string=? string-hash)
         (make-hash-table string-ci=?)
         (make-hash-table (lambda (a b) (string=? a b)) (lambda (key) 7))
         (make-hash-table (lambda (a b) (string=? a b)) (lambda (key bound) (- bound 1))))))

(test "each equivalence decides which keys are the same"
  (check (not (finds? (make-hash-table eq?) (list 1) (list 1))))
  (check (not (finds? (make-hash-table eqv?) (string #\a) (string #\a))))
  (check (finds? (make-hash-table eqv?) (expt 3 99) (expt 3 99)))
  (check (finds? (make-hash-table) (list 1e300 "a" (vector 1/2)) '(1e300 "a" #(1/2))))
  (check (finds? (make-hash-table) car car))
  (check (not (finds? (make-hash-table) 1 1.0)))
  (check (finds? (make-hash-table =) 1 1.0))
  (check (finds? (make-hash-table =) 0 -0.0))
  (check (finds? (make-hash-table char-ci=?) #\a #\A))
  (check (finds? (make-hash-table string-ci=?) "Maß" "MASS")))

(test "a key may be circular"
  (let ((table (make-hash-table)))
    (hash-table-set! table (ring 1 2) 'old)
    (hash-table-set! table (ring 1 2 1 2) 'new)
    (check-equal (hash-table-values table) '(new))
    (check-equal (hash-table-ref table (ring 1 2)) 'new)
    (hash-table-delete! table (ring 1 2))
    (check-equal (hash-table-size table) 0)))

(test "tables from lists and from other tables"
  (let ((table (alist->hash-table '((a . 1) (b . 2) (a . 3)) eq?)))
    (check-equal (hash-table->alist table) '((a . 1) (b . 2)))
    (check (eq? (hash-table-equivalence-function table) eq?))
    (check (eq? (hash-table-hash-function table) hash-by-identity))
    (check-equal (hash-table->alist (hash-table-merge! table (alist->hash-table '((c . 4)))))
                 '((a . 1) (b . 2) (c . 4)))))

(test "a walk sees the entries that were there when it began"
  (let ((table (alist->hash-table (map list (iota 10)))) (seen '()))
    (hash-table-walk table (lambda (key value)
                             (set! seen (cons key seen))
                             (hash-table-delete! table (- 9 key))
                             (hash-table-set! table (+ key 100) value)))
    (check-equal (reverse seen) (iota 10))
    (check-equal (hash-table-keys table) (iota 10 100))))

(test "an equivalence that empties its own table does no harm"
  (letrec ((busy #f)
           (table (make-hash-table
                   (lambda (a b)
                     (when busy
                       (set! busy #f)
                       (for-each (lambda (key) (hash-table-delete! table key)) (iota 70)))
                     (= a b))
                   (lambda (key) (modulo key 9)))))
    (for-each (lambda (key) (hash-table-set! table key key)) (iota 70))
    (set! busy #t)
    (hash-table-set! table 69 'last)
    (check-equal (hash-table->alist table) '((69 . last)))))

(test "hashes agree with their equivalences, keep their bounds and outlast collections"
  (check-equal (hash (list "a" 1.5 '#(b))) (hash '("a" 1.5 #(b))))
  (check-equal (hash (ring 1)) (hash (ring 1 1)))
  (check-equal (string-ci-hash "Maß") (string-ci-hash "MASS"))
  (check (not (= (hash '(1 2)) (hash '(2 1)))))
  (for-each (lambda (hasher)
              (check (<= 0 (hasher "key" 3) 2))
              (check-error (hasher "key" 0) "expected an exact positive integer"))
            (list hash string-hash string-ci-hash hash-by-identity))
  (let* ((pair (list 1)) (before (hash-by-identity pair)))
    (set-car! pair 2)
    (collect-garbage)
    (check-equal (hash-by-identity pair) before)))

(test "a weak table keeps an entry only while its key lives"
  (let ((table (make-weak-hash-table)) (kept (list 'kept)))
    (hash-table-set! table 1 'number)
    (hash-table-set! table kept 'old)
    (let ((key (list 'lost))) (hash-table-set! table key (list key)))
    (hash-table-set! table (gensym) 'symbol)
    (let ((copy (hash-table-copy table)))
      (hash-table-set! table kept 'new)
      (collect-garbage)
      (check-equal (hash-table-size table) 2)
      (check-equal (hash-table-values table) '(number new))
      (check-equal (hash-table->alist copy) (list '(1 . number) (cons kept 'old)))
      (check-equal (hash-table-ref table kept) 'new))))

(test "the SRFI libraries can be imported beside the ones that share their names"
  (check-equal (eval '(unbox (hash-table-ref (alist->hash-table (list (xcons (box 2) 0))) 0))
                     (environment '(scheme base) '(tally base) '(srfi 1) '(srfi 69) '(srfi 111)
                                  '(srfi 132) '(srfi 133)))
               2))

(test "wrong arguments are named"
  (check-error (make-hash-table 1) "make-hash-table: expected a procedure")
  (check-error (alist->hash-table '(1)) "alist->hash-table: expected a pair")
  (check-error (hash-table-ref (make-hash-table) 1 'default) "hash-table-ref: expected a procedure")
  (check-error (hash-table-set! (make-hash-table string=?) 'a 1) "expected a string")
  (check-error (hash-table-set! (make-hash-table char=? values) #\a 1) "hash function")
  (for-each (lambda (use) (check-error (use '()) "expected a hash table"))
            (list hash-table-size hash-table-keys hash-table-values hash-table->alist
                  hash-table-copy hash-table-equivalence-function hash-table-hash-function
                  (lambda (table) (hash-table-set! table 1 2))
                  (lambda (table) (hash-table-walk table list))
                  (lambda (table) (hash-table-update!/default table 1 - 0))
                  (lambda (table) (hash-table-merge! (make-hash-table) table)))))

(define-record-type node (make-node) node?)

(test "a table that its keys crowd finds the earlier ones and the later"
  (let* ((table (make-hash-table)) (nodes (list-tabulate 12 (lambda (i) (make-node)))))
    (for-each (lambda (node i) (hash-table-set! table (list node) i)) nodes (iota 12))
    (hash-table-delete! table (list (car nodes)))
    (collect-garbage)
    (for-each (lambda (table)
                (check-equal (map (cut hash-table-ref/default table <> #f) (map list nodes))
                             (cons #f (iota 11 1))))
              (list table (hash-table-copy table)))
    (check-equal (hash-table-values table) (iota 11 1))))

(test "a string hashes by its characters, however it is stored"
  (let ((wide (string-copy "λ, and then some more")))
    (string-set! wide 0 #\l)
    (check-equal (hash wide) (hash "l, and then some more")))
  (check (not (= (hash "\x141;") (hash "\x241;")))))

(test "a guest takes over its host's hash of an object, and sets none for a neighbour"
  (let* ((pair (list (make-node)))
         (hashes (lambda () (list (hash pair) (hash-by-identity pair))))
         (alone (sandbox-call (make-sandbox) hashes)))
    (set! pair (list (make-node)))
    (sandbox-call (make-sandbox) (lambda () (hash-by-identity (list 1)) (hashes)))
    (check-equal (sandbox-call (make-sandbox) hashes) alone)
    (let ((hosts (hashes)))
      (check-equal (sandbox-call (make-sandbox) hashes) hosts))))

(test "a table that hashes by identity works for whoever is handed it, after its maker has ended"
  (for-each
   (lambda (make)
     (let* ((keys (map (lambda (i) (list (make-node))) (iota 20)))
            (maker (make-sandbox))
            (table (sandbox-call maker (lambda () (alist->hash-table (map list keys) (make)))))
            (found (lambda (table)
                     (for-each hash (reverse keys))
                     (length (filter (lambda (key) (hash-table-exists? table key)) keys)))))
       (check-equal (sandbox-call (make-sandbox) found table) 20)
       (sandbox-kill maker)
       (collect-garbage)
       (check-equal (list (found table) (found (hash-table-copy table))) '(20 20))))
   (list (lambda () equal?) (lambda () (lambda (a b) (equal? a b))))))

(test "a key that is added while keys are being compared is not added twice"
  (letrec* ((busy #f)
            (table (make-hash-table (lambda (a b)
                                      (when busy
                                        (set! busy #f)
                                        (hash-table-set! table (string #\b) 'inner))
                                      (string=? a b))
                                    string-length)))
    (hash-table-set! table "a" 1)
    (set! busy #t)
    (hash-table-set! table "b" 'outer)
    (check-equal (hash-table->alist table) '(("a" . 1) ("b" . outer)))))

(finish)
