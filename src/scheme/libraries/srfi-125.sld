;; SRFI 125, on the hash tables of SRFI 69. Where the two differ, a procedure takes the arguments of
;; either, so a program may import both.

(define-library (srfi 125)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) any count)
          (only (srfi 128) comparator? comparator-equality-predicate comparator-hash-function)
          (prefix (srfi 69) base:))
  (export make-hash-table hash-table hash-table-unfold alist->hash-table hash-table?
          hash-table-exists? (rename hash-table-exists? hash-table-contains?) hash-table-empty?
          hash-table=? hash-table-mutable? hash-table-ref hash-table-ref/default hash-table-set!
          hash-table-delete! hash-table-intern! hash-table-update! hash-table-update!/default
          hash-table-pop! hash-table-clear! hash-table-size hash-table-keys hash-table-values
          hash-table-entries hash-table-find hash-table-count hash-table-map hash-table-for-each
          hash-table-walk hash-table-map! hash-table-map->list hash-table-fold hash-table-prune!
          hash-table-copy hash-table-empty-copy hash-table->alist hash-table-union!
          (rename hash-table-union! hash-table-merge!) hash-table-intersection!
          hash-table-difference! hash-table-xor! hash string-hash string-ci-hash hash-by-identity
          hash-table-equivalence-function hash-table-hash-function)
  (begin
    ;;; Making tables

    (define (new-table who kind options)
      (let ((same? (if (comparator? kind) (comparator-equality-predicate kind) kind)))
        (define (asks? . words)
          (any (lambda (word) (memq word options)) words))
        (cond ((not (procedure? same?)) (%wrong-type who "a comparator or a procedure" kind))
              ((asks? 'weak-values 'ephemeral-values)
               (%fail 'error (%message-from who "weak values are not supported")))
              ((asks? 'weak-keys 'ephemeral-keys)
               (unless (eq? same? eq?) (%wrong-type who "eq? as the equality of weak keys" kind))
               (make-weak-hash-table))
              ((comparator? kind) (base:make-hash-table same? (comparator-hash-function kind)))
              ((and (pair? options) (procedure? (car options)))
               (base:make-hash-table same? (car options)))
              (else (base:make-hash-table same?)))))

    (define make-hash-table
      (case-lambda
        (()
         "(make-hash-table comparator option ...) An empty table. It takes SRFI 69's arguments too."
         (base:make-hash-table))
        ((kind . options) (new-table 'make-hash-table kind options))))

    (define (set-each! who table arguments)
      (%check-hash-table who table)
      (do ((rest arguments (cddr rest))) ((null? rest))
        (when (null? (cdr rest))
          (%fail 'error (%message-from who "no value for the key") (car rest)))
        (base:hash-table-set! table (car rest) (cadr rest))))

    (define (hash-table comparator . arguments)
      "(hash-table comparator key value ...) A new table of those keys and values."
      (let ((table (new-table 'hash-table comparator '())))
        (set-each! 'hash-table table arguments)
        table))

    (define (hash-table-unfold stop? make step seed comparator . options)
      "(hash-table-unfold stop? make step seed comparator option ...) \
       A new table of the key and value that MAKE gives for each seed."
      (for-each (lambda (x) (%check-procedure 'hash-table-unfold x)) (list stop? make step))
      (do ((table (new-table 'hash-table-unfold comparator options))
           (seed seed (step seed)))
          ((stop? seed) table)
        (let-values (((key value) (make seed))) (base:hash-table-set! table key value))))

    (define alist->hash-table
      (case-lambda
        ((entries)
         "(alist->hash-table alist comparator option ...) A new table. Earlier entries prevail."
         (base:alist->hash-table entries))
        ((entries kind . options)
         (%add-entries! (new-table 'alist->hash-table kind options) entries))))

    (define (hash-table-empty-copy table)
      "(hash-table-empty-copy table) An empty table that compares keys as TABLE does."
      (%check-hash-table 'hash-table-empty-copy table)
      (if (%hash-table-weak? table)
          (make-weak-hash-table)
          (base:make-hash-table (hash-table-equivalence-function table)
                                (hash-table-hash-function table))))

    ;;; Changing entries

    (define hash-table-set!
      (case-lambda
        ((table key value)
         "(hash-table-set! table key value ...) Make each VALUE the value for its KEY."
         (base:hash-table-set! table key value))
        ((table . arguments) (set-each! 'hash-table-set! table arguments))))

    (define (hash-table-delete! table . keys)
      "(hash-table-delete! table key ...) Remove the KEYs, and return how many were there."
      (%check-hash-table 'hash-table-delete! table)
      (count (lambda (key)
               (and (hash-table-exists? table key) (begin (base:hash-table-delete! table key) #t)))
             keys))

    (define (hash-table-intern! table key make)
      "(hash-table-intern! table key make) KEY's value, which is (MAKE) if it had none."
      (%check-hash-table 'hash-table-intern! table)
      (%check-procedure 'hash-table-intern! make)
      (hash-table-ref table key
                      (lambda ()
                        (let ((value (make))) (base:hash-table-set! table key value) value))))

    (define hash-table-update!
      (case-lambda
        ((table key change)
         "(hash-table-update! table key change [fail succeed]) \
          Pass what hash-table-ref gives through CHANGE."
         (base:hash-table-update! table key change))
        ((table key change fail) (base:hash-table-update! table key change fail))
        ((table key change fail succeed)
         (%check-procedure 'hash-table-update! change)
         (base:hash-table-set! table key (change (hash-table-ref table key fail succeed))))))

    (define (hash-table-pop! table)
      "(hash-table-pop! table) Remove some entry, and return its key and its value."
      (%check-hash-table 'hash-table-pop! table)
      (let next ((attempt 0))
        (let ((entry (%hash-table-probe table attempt)))
          (cond (entry (base:hash-table-delete! table (car entry))
                       (values (car entry) (cdr entry)))
                ((hash-table-empty? table)
                 (%wrong-type 'hash-table-pop! "a hash table that is not empty" table))
                (else (next (+ attempt 1)))))))

    ;;; Whole tables

    (define (hash-table-empty? table)
      "(hash-table-empty? table) Whether TABLE has no entries."
      (%check-hash-table 'hash-table-empty? table)
      (= (hash-table-size table) 0))

    (define (hash-table-mutable? table)
      "(hash-table-mutable? table) Whether TABLE may be changed, as all may but shared ones."
      (%check-hash-table 'hash-table-mutable? table)
      (not (shared? table)))

    (define (fold-entries who procedure table combine initial)
      (%check-procedure who procedure)
      (%check-hash-table who table)
      (base:hash-table-fold table combine initial))

    (define (walk who procedure table visit)
      (fold-entries who procedure table (lambda (key value none) (visit key value) none) (void)))

    (define (hash-table-fold first second third)
      "(hash-table-fold combine initial table) Call (COMBINE key value result) for each entry."
      (if (hash-table? first)
          (base:hash-table-fold first second third)
          (base:hash-table-fold third first second)))

    (define (hash-table-for-each first second)
      "(hash-table-for-each visit table) Call VISIT with each key and its value."
      (if (hash-table? first)
          (walk 'hash-table-for-each second first second)
          (walk 'hash-table-for-each first second first)))

    (define (hash-table-walk first second)
      "(hash-table-walk table visit) Call VISIT with each key and its value."
      (if (hash-table? second)
          (base:hash-table-walk second first)
          (base:hash-table-walk first second)))

    (define (hash-table-entries table)
      "(hash-table-entries table) Two lists: the keys, and their values."
      (%check-hash-table 'hash-table-entries table)
      (let ((entries (hash-table->alist table)))
        (values (map car entries) (map cdr entries))))

    (define (hash-table-find test table fail)
      "(hash-table-find test table fail) The first true (TEST key value), or else (FAIL)."
      (%check-procedure 'hash-table-find fail)
      (or (fold-entries 'hash-table-find test table
                        (lambda (key value found) (or found (test key value)))
                        #f)
          (fail)))

    (define (hash-table-count test table)
      "(hash-table-count test table) For how many entries (TEST key value) is true."
      (fold-entries 'hash-table-count test table
                    (lambda (key value n) (if (test key value) (+ n 1) n))
                    0))

    (define (hash-table=? comparator table other)
      "(hash-table=? comparator table other) Whether they have the same keys, with equal values."
      (let ((same?
             (if (procedure? comparator) comparator (comparator-equality-predicate comparator))))
        (%check-hash-table 'hash-table=? other)
        (and (fold-entries 'hash-table=? same? table
                           (lambda (key value so-far?)
                             (and so-far?
                                  (hash-table-ref other key
                                                  (lambda () #f)
                                                  (lambda (found) (same? value found)))))
                           #t)
             (= (hash-table-size table) (hash-table-size other)))))

    (define (map-into result change table)
      (walk 'hash-table-map change table
            (lambda (key value) (base:hash-table-set! result key (change value))))
      result)

    (define hash-table-map
      (case-lambda
        ((change table)
         "(hash-table-map change [comparator] table) A new table, with each value passed to CHANGE."
         (%check-hash-table 'hash-table-map table)
         (map-into (hash-table-empty-copy table) change table))
        ((change comparator table)
         (map-into (new-table 'hash-table-map comparator '()) change table))))

    (define (hash-table-map! change table)
      "(hash-table-map! change table) Replace each value by (CHANGE key value)."
      (walk 'hash-table-map! change table
            (lambda (key value) (base:hash-table-set! table key (change key value)))))

    (define (hash-table-map->list procedure table)
      "(hash-table-map->list procedure table) A list of (PROCEDURE key value) for each entry."
      (reverse (fold-entries 'hash-table-map->list procedure table
                             (lambda (key value results) (cons (procedure key value) results))
                             '())))

    (define (prune! who test table)
      (walk who test table
            (lambda (key value) (when (test key value) (base:hash-table-delete! table key)))))

    (define (hash-table-prune! test table)
      "(hash-table-prune! test table) Remove the entries for which (TEST key value) is true."
      (prune! 'hash-table-prune! test table))

    (define (hash-table-clear! table)
      "(hash-table-clear! table) Remove every entry."
      (prune! 'hash-table-clear! (lambda (key value) #t) table))

    ;;; Tables as sets

    ;; Calls SHARED on each key of OTHER that TABLE has, and LACKING on the rest with their values.
    (define (combine! who table other shared lacking)
      (%check-hash-table who table)
      (walk who shared other
            (lambda (key value)
              (if (hash-table-exists? table key) (shared table key) (lacking table key value))))
      table)

    (define (hash-table-union! table other)
      "(hash-table-union! table other) Add the entries of OTHER whose keys TABLE lacks."
      (combine! 'hash-table-union! table other void base:hash-table-set!))

    (define (hash-table-difference! table other)
      "(hash-table-difference! table other) Remove from TABLE the keys that OTHER has."
      (combine! 'hash-table-difference! table other base:hash-table-delete! void))

    (define (hash-table-xor! table other)
      "(hash-table-xor! table other) Leave in TABLE the entries whose keys only one of them has."
      (combine! 'hash-table-xor! table other base:hash-table-delete! base:hash-table-set!))

    (define (hash-table-intersection! table other)
      "(hash-table-intersection! table other) Remove from TABLE the keys that OTHER lacks."
      (%check-hash-table 'hash-table-intersection! other)
      (prune! 'hash-table-intersection!
              (lambda (key value) (not (hash-table-exists? other key)))
              table)
      table)))
