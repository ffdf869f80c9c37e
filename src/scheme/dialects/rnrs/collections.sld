;; R6RS's lists, sorting, hashtables and enumerations.

(define-library (rnrs lists)
  (import (tally system) (tally private rnrs support)
          (only (srfi 1) any every find find-tail partition cons*))
  (export find for-all exists filter partition fold-left fold-right remp remove remv remq memp
          member memv memq assp assoc assv assq cons*)
  (begin
    (define (check-walk who procedure lists)
      (%check-procedure who procedure)
      (check-same-size who list? length "a list" lists))

    (define (for-all test first . others)
      "(for-all test list ...) #f as soon as TEST is, and otherwise its last result, or #t."
      (when (pair? others) (check-walk 'for-all test (cons first others)))
      (apply every test first others))

    (define (exists test first . others)
      "(exists test list ...) TEST's first result that is not #f."
      (when (pair? others) (check-walk 'exists test (cons first others)))
      (apply any test first others))

    (define (fold-left combine initial first . others)
      "(fold-left combine initial list ...) Calls (COMBINE result element ...) from the left."
      (check-walk 'fold-left combine (cons first others))
      (let next ((result initial) (first first) (others others))
        (cond ((null? first) result)
              ((null? others) (next (combine result (car first)) (cdr first) others))
              (else (next (apply combine result (car first) (map car others))
                          (cdr first)
                          (map cdr others))))))

    (define (fold-right combine initial first . others)
      "(fold-right combine initial list ...) Calls (COMBINE element ... result) from the right."
      (check-walk 'fold-right combine (cons first others))
      (let next ((result initial) (first (reverse first)) (others (map reverse others)))
        (cond ((null? first) result)
              ((null? others) (next (combine (car first) result) (cdr first) others))
              (else (next (apply combine (car first) (append (map car others) (list result)))
                          (cdr first)
                          (map cdr others))))))

    (define (without who drop? items)
      (check-walk who drop? (list items))
      (filter (lambda (item) (not (drop? item))) items))

    (define (remp test items)
      "(remp test list) The elements for which TEST is #f."
      (without 'remp test items))

    (define (remove x items)
      "(remove x list) The elements that are not equal? to X."
      (without 'remove (lambda (item) (equal? item x)) items))

    (define (remv x items)
      "(remv x list) The elements that are not eqv? to X."
      (without 'remv (lambda (item) (eqv? item x)) items))

    (define (remq x items)
      "(remq x list) The elements that are not eq? to X."
      (without 'remq (lambda (item) (eq? item x)) items))

    (define (memp test items)
      "(memp test list) The first tail whose car satisfies TEST, or #f."
      (%check-procedure 'memp test)
      (find-tail test items))

    (define (assp test entries)
      "(assp test alist) The first entry whose key satisfies TEST, or #f."
      (%check-procedure 'assp test)
      (find (lambda (entry)
              (test (if (pair? entry) (car entry) (%wrong-type 'assp "a pair" entry))))
            entries))))

(define-library (rnrs sorting)
  (import (srfi 132))
  (export list-sort vector-sort vector-sort!))

(define-library (rnrs hashtables)
  (import (tally system) (tally private rnrs support))
  (export make-eq-hashtable make-eqv-hashtable make-hashtable hashtable? hashtable-size
          hashtable-ref hashtable-set! hashtable-delete! hashtable-contains? hashtable-update!
          hashtable-copy hashtable-clear! hashtable-keys hashtable-entries
          hashtable-equivalence-function hashtable-hash-function hashtable-mutable? equal-hash
          string-hash string-ci-hash symbol-hash)
  (begin
    (document hashtable? "(hashtable? x) Whether X is one of R6RS's hashtables.")
    (define-record-type <hashtable>
      (wrap content hasher mutable?)
      hashtable?
      (content content set-content!) ; a table of SRFI 69's
      (hasher hasher)                ; or #f
      (mutable? mutable?))

    (define (checked who table)
      (if (hashtable? table) table (%wrong-type who "a hashtable" table)))

    (define (readable who table)
      (content (checked who table)))

    (define (writable who table)
      (if (mutable? (checked who table))
          (content table)
          (%wrong-type who "a mutable hashtable" table)))

    (define (empty-content same? hasher)
      (if hasher (make-hash-table same? hasher) (make-hash-table same?)))

    (define (make who same? hasher capacity)
      (for-each (lambda (count) (%check-count who count)) capacity)
      (wrap (empty-content same? hasher) hasher #t))

    (define (make-eq-hashtable . capacity)
      "(make-eq-hashtable [capacity]) An empty hashtable whose keys are compared by eq?."
      (make 'make-eq-hashtable eq? #f capacity))

    (define (make-eqv-hashtable . capacity)
      "(make-eqv-hashtable [capacity]) An empty hashtable whose keys are compared by eqv?."
      (make 'make-eqv-hashtable eqv? #f capacity))

    (define (make-hashtable hasher same? . capacity)
      "(make-hashtable hash same? [capacity]) An empty hashtable whose keys are compared by SAME?."
      (%check-procedure 'make-hashtable hasher)
      (%check-procedure 'make-hashtable same?)
      (make 'make-hashtable same? hasher capacity))

    (define (hashtable-size table)
      "(hashtable-size table) How many keys it has."
      (hash-table-size (readable 'hashtable-size table)))

    (define (hashtable-ref table key default)
      "(hashtable-ref table key default) KEY's value, or else DEFAULT."
      (hash-table-ref/default (readable 'hashtable-ref table) key default))

    (define (hashtable-set! table key value)
      "(hashtable-set! table key value) Gives KEY that VALUE."
      (hash-table-set! (writable 'hashtable-set! table) key value))

    (define (hashtable-delete! table key)
      "(hashtable-delete! table key) Removes KEY, if it is there."
      (hash-table-delete! (writable 'hashtable-delete! table) key))

    (define (hashtable-contains? table key)
      "(hashtable-contains? table key) Whether KEY has a value."
      (hash-table-exists? (readable 'hashtable-contains? table) key))

    (define (hashtable-update! table key change default)
      "(hashtable-update! table key change default) Passes KEY's value, or DEFAULT, through CHANGE."
      (%check-procedure 'hashtable-update! change)
      (let ((old (hash-table-ref/default (writable 'hashtable-update! table) key default)))
        (hashtable-set! table key (change old))))

    (define (hashtable-copy table . options)
      "(hashtable-copy table [mutable?]) A copy, which is immutable unless MUTABLE?."
      (wrap (hash-table-copy (readable 'hashtable-copy table))
            (hasher table)
            (and (pair? options) (car options) #t)))

    (define (hashtable-clear! table . capacity)
      "(hashtable-clear! table [capacity]) Removes every key."
      (let ((same? (hash-table-equivalence-function (writable 'hashtable-clear! table))))
        (set-content! table (empty-content same? (hasher table)))))

    (define (hashtable-keys table)
      "(hashtable-keys table) A vector of the keys."
      (list->vector (hash-table-keys (readable 'hashtable-keys table))))

    (define (hashtable-entries table)
      "(hashtable-entries table) A vector of the keys and a vector of their values."
      (let ((entries (list->vector (hash-table->alist (readable 'hashtable-entries table)))))
        (values (vector-map car entries) (vector-map cdr entries))))

    (define (hashtable-equivalence-function table)
      "(hashtable-equivalence-function table) The procedure by which TABLE compares keys."
      (hash-table-equivalence-function (readable 'hashtable-equivalence-function table)))

    (define (hashtable-hash-function table)
      "(hashtable-hash-function table) The one that make-hashtable was given, or else #f."
      (hasher (checked 'hashtable-hash-function table)))

    (define (hashtable-mutable? table)
      "(hashtable-mutable? table) Whether TABLE can be changed."
      (mutable? (checked 'hashtable-mutable? table)))

    (define (equal-hash x)
      "(equal-hash x) A hash that is the same for values that are equal?."
      (hash x))

    (define (symbol-hash symbol)
      "(symbol-hash symbol) A hash of its name."
      (if (symbol? symbol) (hash symbol) (%wrong-type 'symbol-hash "a symbol" symbol)))))

(define-library (rnrs enums)
  (import (tally system) (tally private rnrs support))
  (export make-enumeration enum-set-universe enum-set-indexer enum-set-constructor enum-set->list
          enum-set-member? enum-set-subset? enum-set=? enum-set-union enum-set-intersection
          enum-set-difference enum-set-complement enum-set-projection define-enumeration)
  (begin
    (define-record-type <enum-set>
      (make-set universe members)
      set?
      (universe universe) ; a list of symbols, which the sets of one type share
      (members members))  ; those of them that are in the set, in the same order

    (define (checked who x)
      (if (set? x) x (%wrong-type who "an enumeration set" x)))

    (define (check-symbols who symbols)
      (unless (and (list? symbols) (not (memq #f (map symbol? symbols))))
        (%wrong-type who "a list of symbols" symbols)))

    ;; The set of SET's type whose members satisfy KEEP?.
    (define (select set keep?)
      (make-set (universe set) (filter keep? (universe set))))

    (define (among symbols)
      (lambda (symbol) (memq symbol symbols)))

    (define (all-among? some symbols)
      (not (memq #f (map (among symbols) some))))

    (define (make-enumeration symbols)
      "(make-enumeration symbols) The set of all the SYMBOLS, which are a new type's universe."
      (check-symbols 'make-enumeration symbols)
      (let next ((rest symbols) (seen '()))
        (cond ((null? rest) (let ((all (reverse seen))) (make-set all all)))
              (else (next (cdr rest) (if (memq (car rest) seen) seen (cons (car rest) seen)))))))

    (define (enum-set-universe set)
      "(enum-set-universe set) The set of all the symbols of SET's type."
      (select (checked 'enum-set-universe set) values))

    (define (enum-set-indexer set)
      "(enum-set-indexer set) A procedure from a symbol to its index in the universe, or #f."
      (let ((all (universe (checked 'enum-set-indexer set))))
        (lambda (symbol)
          (let ((tail (memq symbol all)))
            (and tail (- (length all) (length tail)))))))

    (define (enum-set-constructor set)
      "(enum-set-constructor set) A procedure from a list of symbols to a set of SET's type."
      (checked 'enum-set-constructor set)
      (lambda (symbols)
        (check-symbols 'enum-set-constructor symbols)
        (unless (all-among? symbols (universe set))
          (%wrong-type 'enum-set-constructor "symbols of the universe" symbols))
        (select set (among symbols))))

    (define (enum-set->list set)
      "(enum-set->list set) Its symbols, in the order of the universe."
      (list-copy (members (checked 'enum-set->list set))))

    (define (enum-set-member? symbol set)
      "(enum-set-member? symbol set) Whether SYMBOL is in SET."
      (and (memq symbol (members (checked 'enum-set-member? set))) #t))

    (define (enum-set-subset? a b)
      "(enum-set-subset? a b) Whether A's universe and members are among B's."
      (and (all-among? (universe (checked 'enum-set-subset? a))
                       (universe (checked 'enum-set-subset? b)))
           (all-among? (members a) (members b))))

    (define (enum-set=? a b)
      "(enum-set=? a b) Whether each is a subset of the other."
      (and (enum-set-subset? (checked 'enum-set=? a) (checked 'enum-set=? b))
           (enum-set-subset? b a)))

    (define (combine who a b keep?)
      (unless (eq? (universe (checked who a)) (universe (checked who b)))
        (fail who "the sets are of different types:" a b))
      (select a (lambda (symbol) (keep? (memq symbol (members a)) (memq symbol (members b))))))

    (define (enum-set-union a b)
      "(enum-set-union a b) The symbols that are in either of two sets of one type."
      (combine 'enum-set-union a b (lambda (in-a in-b) (or in-a in-b))))

    (define (enum-set-intersection a b)
      "(enum-set-intersection a b) The symbols that are in both."
      (combine 'enum-set-intersection a b (lambda (in-a in-b) (and in-a in-b))))

    (define (enum-set-difference a b)
      "(enum-set-difference a b) The symbols that are in A but not in B."
      (combine 'enum-set-difference a b (lambda (in-a in-b) (and in-a (not in-b)))))

    (define (enum-set-complement set)
      "(enum-set-complement set) The symbols of the universe that are not in SET."
      (enum-set-difference (enum-set-universe (checked 'enum-set-complement set)) set))

    (define (enum-set-projection a b)
      "(enum-set-projection a b) Those of A's symbols that B's universe has, as a set of B's type."
      (select (checked 'enum-set-projection b) (among (members (checked 'enum-set-projection a)))))

    (document define-enumeration
      "(define-enumeration name (symbol ...) constructor) \
       Binds macros that check and quote one of the SYMBOLs, and that make a set of some.")
    (define-syntax define-enumeration
      (syntax-rules ()
        ((_ name (symbol ...) constructor)
         (begin
           (define construct (enum-set-constructor (make-enumeration '(symbol ...))))
           (define-syntax name
             (syntax-rules ()
               ((_ one) (checked-symbol name (symbol ...) one))))
           (define-syntax constructor
             (syntax-rules ()
               ((_ one (... ...))
                (construct (list (checked-symbol constructor (symbol ...) one) (... ...))))))))))))
