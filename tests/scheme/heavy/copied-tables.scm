;; Hash tables that are too large to be shared, sent or listed in one piece.
(load "../check.scm")
(load "../isolates.inc")

(define size 40000)

(define (filled same? make-key)
  (let ((table (make-hash-table same?)))
    (do ((i 0 (+ i 1))) ((= i size) table) (hash-table-set! table (make-key i) i))))

(define (whole? table)
  (and (= (hash-table-size table) (length (hash-table-keys table)))
       (equal? (map (lambda (key) (hash-table-ref table key)) (hash-table-keys table))
               (hash-table-values table))))

(define echo (start-echo))

(for-each
 (lambda (copy-of)
   (test "every key is found in the copy, and in a copy of that"
     (for-each (lambda (table)
                 (let ((copy (copy-of table)))
                   (collect-garbage)
                   (check-equal (hash-table-values copy) (iota size))
                   (check (whole? copy))
                   (check (whole? (hash-table-copy copy)))))
               (list (filled equal? number->string) (filled eq? list))))

   (test "a table that changes meanwhile is copied whole, with each key once"
     (let* ((table (filled equal? values))
            (changer (thread (lambda ()
                               (do ((i 0 (+ i 1))) (#f)
                                 (let ((key (modulo (* i 7919) size)))
                                   (hash-table-delete! table key)
                                   (hash-table-set! table key key)))))))
       (do ((round 0 (+ round 1))) ((= round 3))
         (let ((copy (copy-of table)))
           (check (whole? copy))
           (check-equal (hash-table-keys copy) (hash-table-values copy))
           (check (= (hash-table-size (alist->hash-table (hash-table->alist copy)))
                     (hash-table-size copy)))))
       (kill-thread changer))))
 (list share (lambda (table) (ask echo table))))

(test "a lookup in a shared table takes few steps at any size"
  (let ((table (share (filled equal? number->string))))
    (check-equal (sandbox-call (make-sandbox 'steps 100) hash-table-ref table "7") 7)))

(finish)
