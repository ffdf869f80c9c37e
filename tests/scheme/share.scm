(load "check.scm")

(define (sample)
  (list 1 -2.5 1e300 (expt 10 40) 2/3 1+2i #\a #t '() "narrow" (string #\x3bb) (bytevector 1 2)
        (vector) (vector 'car (cons 1 2)) (box "in a box") (eof-object)))

(test "a copy is equal, and shared in every part"
  (let ((copy (share (sample))))
    (check-equal copy (sample))
    (check-equal (filter shared? copy) copy)
    (check (shared? (cddr copy)))
    (check-equal (map share (sample)) (sample))
    (check-equal (filter shared? (list (list 1) (string #\a) (vector) "literal" car)) '())))

(test "nothing in it can be changed, and the original still can"
  (let* ((original (vector (list 1) (string #\a) (bytevector 1) (box 1) (string #\x3bb)))
         (copy (share original)))
    (check-error (vector-set! copy 0 0) "immutable")
    (check-error (vector-fill! copy 0) "immutable")
    (check-error (set-car! (vector-ref copy 0) 0) "immutable")
    (check-error (list-set! (vector-ref copy 0) 0 0) "immutable")
    (check-error (string-set! (vector-ref copy 1) 0 #\b) "immutable")
    (check-error (bytevector-u8-set! (vector-ref copy 2) 0 0) "immutable")
    (check-error (read-bytevector! (vector-ref copy 2) (open-input-bytevector (bytevector 0)))
                 "cannot change")
    (check-error (set-box! (vector-ref copy 3) 0) "immutable")
    (check-error (string-fill! (vector-ref copy 4) #\b) "immutable")
    (set-car! (vector-ref original 0) 2)
    (check-equal (vector-ref copy 0) '(1))))

(test "copies of shared data are ordinary"
  (check-equal (filter shared? (list (list-copy (share (list 1))) (vector-copy (share (vector 1)))
                                     (string-copy (share (string #\x3bb)))
                                     (bytevector-copy (share (bytevector 1)))
                                     (- (share (expt 10 40)))))
               '()))

(test "sharing and cycles are kept"
  (let* ((text (string #\a)) (ring (list text text)))
    (set-cdr! (cdr ring) ring)
    (let ((copy (share ring)))
      (check (eq? (car copy) (cadr copy)))
      (check (eq? copy (cddr copy)))
      (check (equal? copy ring)))))

(test "what is shared already is not copied, and lasts as long as what includes it"
  (let* ((inner (share (list (string #\a) (string #\b))))
         (outer (share (vector inner (cdr inner)))))
    (check (eq? (share inner) inner))
    (check (eq? (vector-ref outer 0) inner))
    (collect-garbage)
    (check-equal outer '#(("a" "b") ("b")))))

(test "symbols stay eq?, wherever they move"
  (let* ((fresh (gensym))
         (copy (share (list fresh (string->symbol "made-at-run-time") fresh))))
    (do ((i 0 (+ i 1))) ((= i 3))
      (collect-garbage (if (zero? i) 'minor 'major))
      (check (eq? (car copy) fresh))
      (check (eq? (list-ref copy 2) fresh))
      (check (eq? (cadr copy) (string->symbol "made-at-run-time"))))))

(test "what cannot be shared is named"
  (define-record-type point (make-point) point?)
  (check-error (share (list 1 (vector car))) "share: expected data")
  (check-error (share (make-point)) "point")
  (check-error (share (list (make-weak-hash-table))) "not weak")
  (check-error (share (make-hash-table (lambda (a b) #t))) "built-in procedures")
  (check-error (share (alist->hash-table (list (cons 1 car)))) "expected data")
  (check-error (share (make-weak-box 1)) "weak-box"))

(test "shared code can be evaluated, and shared data used as keys"
  (check-equal (eval (share '(let loop ((n 3)) (if (zero? n) '(done) (loop (- n 1)))))
                     (environment '(scheme base)))
               '(done))
  (let ((table (make-weak-hash-table)) (keys (share (list (list 1) (list 2)))))
    (hash-table-set! table (car keys) 'one)
    (hash-table-set! table (share (list 3)) 'lost)
    (collect-garbage)
    (check-equal (hash-table-values table) '(one))
    (check-equal (map (lambda (key) (hash-table-ref/default table key #f)) keys) '(one #f))))

(define (table-of same? . entries)
  (alist->hash-table entries same?))

(define (finds-its-keys? table)
  (equal? (map (lambda (key) (hash-table-ref table key)) (hash-table-keys table))
          (hash-table-values table)))

(test "a shared table can be read in every way, and changed in none"
  (let ((original (table-of equal? '("a" . 1) '(gone . 0) '((b 2.5) . 2) '(a-new-symbol . 3))))
    (hash-table-delete! original 'gone)
    (let ((table (share original)))
      (hash-table-set! original "a" 'changed)
      (collect-garbage)
      (check (shared? table))
      (check-equal (hash-table->alist table) '(("a" . 1) ((b 2.5) . 2) (a-new-symbol . 3)))
      (check-equal (hash-table-size table) 3)
      (check-equal (hash-table-ref table (list 'b 2.5)) 2)
      (check-equal (hash-table-ref/default table 'a-new-symbol #f) 3)
      (check (not (hash-table-exists? table 'gone)))
      (check-equal (hash-table-fold table (lambda (key value sum) (+ value sum)) 0) 6)
      (check (eq? (hash-table-equivalence-function table) equal?))
      (check-error (hash-table-set! table "a" 0) "immutable")
      (check-error (hash-table-delete! table "a") "immutable")
      (check-error (hash-table-update!/default table "a" - 0) "immutable")
      (check-error (hash-table-merge! table original) "immutable")
      (let ((copy (hash-table-copy table)))
        (hash-table-set! copy "a" 5)
        (check-equal (hash-table-values copy) '(5 2 3)))))
  (check-equal (hash-table-ref/default (share (make-hash-table)) 1 'none) 'none))

(test "a shared table keeps its built-in equivalence"
  (check-equal (hash-table-ref (share (table-of string-ci=? '("Key" . 1))) "KEY") 1)
  (check-equal (hash-table-ref (share (table-of = '(2 . two))) 2.0) 'two)
  (check-equal (hash-table-ref (share (table-of eqv? (cons (expt 10 30) 1))) (expt 10 30)) 1)
  (check (eq? (hash-table-hash-function (share (make-hash-table equal? (lambda (key) 0)))) hash)))

(test "keys that are compared by identity are found as their copies"
  (let* ((key (list 1)) (table (table-of eq? (cons key 'pair))))
    (hash-table-set! table table 'itself)
    (let* ((both (share (cons key table))) (copy (cdr both)))
      (collect-garbage)
      (check-equal (hash-table-ref copy (car both)) 'pair)
      (check-equal (hash-table-ref copy copy) 'itself)
      (check (not (hash-table-exists? copy key))))))

(test "tables nest in shared data, and shared data in tables"
  (let* ((inner (share (table-of equal? '(x . 1))))
         (outer (share (vector (table-of equal? (cons "in" inner) (cons inner 2))))))
    (check (eq? (hash-table-ref (vector-ref outer 0) "in") inner))
    (check (finds-its-keys? (vector-ref outer 0)))))

(test "long keys that begin alike are told apart, unless that took their parts' identities"
  (let ((table (make-hash-table)))
    (do ((i 0 (+ i 1))) ((= i 8))
      (let ((key (make-vector 1100 0)))
        (vector-set! key 1099 i)
        (hash-table-set! table key i)))
    (check (finds-its-keys? (share table)))
    (do ((i 0 (+ i 1))) ((= i 8)) (hash-table-set! table (list (make-hash-table)) i))
    (check-error (share table) "keyed by")))

(test "any part keeps the whole alive, and nothing else does"
  (let* ((whole (share (list (list 1) (list 2))))
         (watched (make-weak-box (car whole)))
         (part (box (cadr whole)))
         (executor (make-will-executor)))
    (will-register executor (share (list 3)) car)
    (collect-garbage)
    (check-equal (weak-box-value watched) '(1))
    (check-equal (will-try-execute executor) 3)
    (check-equal (unbox part) '(2))
    (set-box! part #f)
    (collect-garbage)
    (check (not (weak-box-value watched)))))

(finish)
