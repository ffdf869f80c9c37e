;; SRFI 69: what builtins/hash_table.c leaves to Scheme.
;; - A table whose equivalence is eq?, eqv?, equal? or string=? never calls its hash function.
;; - A walk sees the entries as they were when it began, so it may change the table freely.

(define (%make-table-for who same? hasher)
  (%check-procedure who same?)
  (%check-procedure who hasher)
  (%make-hash-table (cond ((eq? same? eq?) 'eq)
                          ((eq? same? equal?) 'equal)
                          ((eq? same? eqv?) 'eqv)
                          ((eq? same? string=?) 'string)
                          (else 'custom))
                    same?
                    hasher))

;; The same object for all reals that are =: a flonum if there is one. Adding zero takes the sign
;; from -0.0.
(define (%canonical-real x)
  (let ((nearest (+ (inexact x) 0.0)))
    (if (= nearest x) nearest x)))

(define (%numeric-hash number . bound)
  (apply hash
         (cons (%canonical-real (real-part number)) (%canonical-real (imag-part number)))
         bound))

(define (%char-ci-hash char . bound)
  (apply hash (char-foldcase char) bound))

(define (%default-hash-function same?)
  (cond ((or (eq? same? eq?) (eq? same? eqv?)) hash-by-identity)
        ((eq? same? string=?) string-hash)
        ((eq? same? string-ci=?) string-ci-hash)
        ((eq? same? char-ci=?) %char-ci-hash)
        ((eq? same? =) %numeric-hash)
        (else hash)))

(define make-hash-table
  (case-lambda
    (()
     "(make-hash-table [same? hash]) An empty table whose keys are compared by SAME?, or equal?."
     (%make-hash-table 'equal equal? hash))
    ((same?) (%make-table-for 'make-hash-table same? (%default-hash-function same?)))
    ((same? hasher . ignored) (%make-table-for 'make-hash-table same? hasher))))

(define (alist->hash-table entries . options)
  "(alist->hash-table alist [same? hash]) A new table of ALIST, whose earlier entries prevail."
  (%add-entries! (apply make-hash-table options) entries))

(define (%add-entries! table entries)
  (unless (list? entries) (%wrong-type 'alist->hash-table "a list" entries))
  (for-each (lambda (entry)
              (unless (pair? entry)
                (%wrong-type 'alist->hash-table "a pair in the association list" entry))
              (unless (hash-table-exists? table (car entry))
                (hash-table-set! table (car entry) (cdr entry))))
            entries)
  table)

(define (hash-table-equivalence-function table)
  "(hash-table-equivalence-function table) The procedure by which TABLE compares keys."
  (or (%hash-table-equivalence-function table) eq?))

(define (hash-table-hash-function table)
  "(hash-table-hash-function table) A hash function that suits TABLE's keys."
  (or (%hash-table-hash-function table)
      (%default-hash-function (hash-table-equivalence-function table))))

(define (%check-hash-table who object)
  (unless (hash-table? object) (%wrong-type who "a hash table" object)))

;; Stands for a missing value. No program can get hold of it.
(define %no-table-value (list 'absent))

(define (%no-such-key who key)
  (%fail 'error (string-append (symbol->string who) ": no value for the key") key))

(define hash-table-update!
  (case-lambda
    ((table key change fail)
     "(hash-table-update! table key change [fail]) Pass KEY's value, or FAIL's, through CHANGE."
     (%check-hash-table 'hash-table-update! table)
     (%check-procedure 'hash-table-update! change)
     (%check-procedure 'hash-table-update! fail)
     (hash-table-set! table key (change (hash-table-ref table key fail))))
    ((table key change)
     (%check-hash-table 'hash-table-update! table)
     (%check-procedure 'hash-table-update! change)
     (let ((old (hash-table-ref/default table key %no-table-value)))
       (when (eq? old %no-table-value) (%no-such-key 'hash-table-update! key))
       (hash-table-set! table key (change old))))))

(define (hash-table-update!/default table key change default)
  "(hash-table-update!/default table key change default) Pass KEY's value, or DEFAULT, to CHANGE."
  (%check-hash-table 'hash-table-update!/default table)
  (%check-procedure 'hash-table-update!/default change)
  (hash-table-set! table key (change (hash-table-ref/default table key default))))

(define (hash-table-fold table combine initial)
  "(hash-table-fold table combine initial) Call (COMBINE key value result) for each entry."
  (%check-hash-table 'hash-table-fold table)
  (%check-procedure 'hash-table-fold combine)
  (let ((entries (%hash-table-snapshot table)))
    (let walk ((at 1) (result initial))
      (if (< at (vector-ref entries 0))
          (walk (+ at 2) (combine (vector-ref entries at) (vector-ref entries (+ at 1)) result))
          result))))

(define (hash-table-walk table visit)
  "(hash-table-walk table visit) Call VISIT with each key and its value, oldest first."
  (%check-hash-table 'hash-table-walk table)
  (%check-procedure 'hash-table-walk visit)
  (let ((entries (%hash-table-snapshot table)))
    (let walk ((at 1))
      (when (< at (vector-ref entries 0))
        (visit (vector-ref entries at) (vector-ref entries (+ at 1)))
        (walk (+ at 2))))))

(define (hash-table-merge! table other)
  "(hash-table-merge! table other) Put the entries of OTHER in TABLE, and return TABLE."
  (%check-hash-table 'hash-table-merge! table)
  (%check-hash-table 'hash-table-merge! other)
  (hash-table-walk other (lambda (key value) (hash-table-set! table key value)))
  table)

;; The primitives come to the rest, with their arguments checked, when they cannot place a key.
;; Other threads may change the table while keys are compared. A choice that has gone stale is
;; made again, so each operation takes effect at one instant.

;; For a hash function that insists on being given a bound.
(define %hash-bound 4294967291)

;; Bound only while the hash function of another sandbox's table runs: see builtins/identity.h.
(define %borrowed-numbering (%make-builtin-parameter #f))

(define (%custom-hash table key)
  (let ((hasher (%hash-table-hash-function table))
        (numbering (%hash-table-foreign-numbering table)))
    (cond (numbering
           (let ((outer (%parameters)))
             (%set-parameters! (%bind-parameter outer %borrowed-numbering numbering))
             (let ((result (%custom-hash table key)))
               (%set-parameters! outer)
               result)))
          ((%procedure-accepts? hasher 1) (hasher key))
          (else (hasher key %hash-bound)))))

(define (%table-key-code table key)
  (%hash-table-code
   table
   (if (%hash-table-custom? table)
       (let ((result (%custom-hash table key)))
         (unless (exact-integer? result)
           (%wrong-type 'hash-table "an exact integer from the hash function" result))
         result)
       key)))

;; Calls FOUND on the code and the stored key that is the same as KEY. If there is none, calls MISSING
;; on KEY's code, the keys that have it, and the table's count of changes before those were listed.
(define (%table-search table key found missing)
  (let* ((same? (hash-table-equivalence-function table))
         (code (%table-key-code table key))
         (changes (%hash-table-changes table))
         ;; These come first, as a key may go from them to the others.
         (earlier-code (%hash-table-earlier-code table key))
         (earlier (if earlier-code (%hash-table-candidates table earlier-code key) '()))
         (candidates (%hash-table-candidates table code key)))
    (cond ((not candidates) (%table-search table key found missing))
          ((%member key candidates same?) => (lambda (match) (found code (car match))))
          ((%member key earlier same?) => (lambda (match) (found earlier-code (car match))))
          (else (missing code candidates changes)))))

(define (%table-ref/default table key default)
  (%table-search table key
    (lambda (code stored)
      (let ((value (%hash-table-ref-stored table code stored %no-table-value)))
        (if (eq? value %no-table-value) (%table-ref/default table key default) value)))
    (lambda (code candidates changes) default)))

(define (%table-ref table key . handlers)
  (let ((value (%table-ref/default table key %no-table-value)))
    (cond ((eq? value %no-table-value)
           (if (null? handlers) (%no-such-key 'hash-table-ref key) ((car handlers))))
          ((= (length handlers) 2) ((cadr handlers) value))
          (else value))))

(define (%table-exists? table key)
  (%table-search table key (lambda (code stored) #t) (lambda (code candidates changes) #f)))

(define (%table-set! table key value)
  (or (%table-search table key
        (lambda (code stored) (%hash-table-set-stored! table code stored value))
        (lambda (code candidates changes)
          (%hash-table-add! table code key value candidates changes)))
      (%table-set! table key value)))

(define (%table-delete! table key)
  (or (%table-search table key
        (lambda (code stored) (%hash-table-delete-stored! table code stored))
        (lambda (code candidates changes) (void)))
      (%table-delete! table key)))
