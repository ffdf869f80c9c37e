;; SRFI 128, comparators, with SRFI 162's additions.
;; - The default order of types is that of kind-of: the standard ones, the registered, the rest.
;; - Each top level has its own registered comparators.

(define-library (srfi 128)
  (import (scheme base) (scheme char) (scheme complex)
          (only (srfi 1) drop every list-index reduce))
  (export comparator? comparator-ordered? comparator-hashable? make-comparator make-pair-comparator
          make-list-comparator make-vector-comparator make-eq-comparator make-eqv-comparator
          make-equal-comparator boolean-hash char-hash char-ci-hash string-hash string-ci-hash
          symbol-hash number-hash hash-bound hash-salt make-default-comparator default-hash
          comparator-register-default! comparator-type-test-predicate comparator-equality-predicate
          comparator-ordering-predicate comparator-hash-function comparator-test-type
          comparator-check-type comparator-hash =? <? >? <=? >=? comparator-if<=>
          comparator-max comparator-min comparator-max-in-list comparator-min-in-list
          default-comparator boolean-comparator real-comparator char-comparator char-ci-comparator
          string-comparator string-ci-comparator pair-comparator list-comparator vector-comparator
          eq-comparator eqv-comparator equal-comparator)
  (begin
    (document comparator? "(comparator? object) Whether OBJECT is a comparator.")
    (define-record-type <comparator>
      (comparator test same less hasher)
      comparator?
      (test test-of)
      (same same-of)
      (less less-of)      ; or #f
      (hasher hasher-of)) ; or #f

    (define (checked who object)
      (if (comparator? object) object (%wrong-type who "a comparator" object)))

    (define (anything? object) #t)

    (define (make-comparator test same? less? hasher)
      "(make-comparator type? same? less? hash) A comparator. \
       TYPE? and SAME? may be #t, and LESS? and HASH #f."
      (define (given procedure)
        (%check-procedure 'make-comparator procedure)
        procedure)
      (comparator (if (eq? test #t) anything? (given test))
                  (if (and (eq? same? #t) less?)
                      (lambda (a b) (not (or (less? a b) (less? b a))))
                      (given same?))
                  (and less? (given less?))
                  (and hasher (given hasher))))

    (define (comparator-ordered? comparator)
      "(comparator-ordered? comparator) Whether it has an ordering predicate."
      (procedure? (less-of (checked 'comparator-ordered? comparator))))

    (define (comparator-hashable? comparator)
      "(comparator-hashable? comparator) Whether it has a hash function."
      (procedure? (hasher-of (checked 'comparator-hashable? comparator))))

    (define (ordering who comparator)
      (or (less-of (checked who comparator))
          (lambda (a b) (%wrong-type who "an ordered comparator" comparator))))

    (define (hashing who comparator)
      (or (hasher-of (checked who comparator))
          (lambda (object) (%wrong-type who "a hashable comparator" comparator))))

    (define (comparator-type-test-predicate comparator)
      "(comparator-type-test-predicate comparator) Its test of what it can compare."
      (test-of (checked 'comparator-type-test-predicate comparator)))

    (define (comparator-equality-predicate comparator)
      "(comparator-equality-predicate comparator) Its test of equality."
      (same-of (checked 'comparator-equality-predicate comparator)))

    (define (comparator-ordering-predicate comparator)
      "(comparator-ordering-predicate comparator) Its test of whether one object precedes another."
      (ordering 'comparator-ordering-predicate comparator))

    (define (comparator-hash-function comparator)
      "(comparator-hash-function comparator) Its hash function."
      (hashing 'comparator-hash-function comparator))

    (define (comparator-test-type comparator object)
      "(comparator-test-type comparator object) Whether it can compare OBJECT."
      ((test-of (checked 'comparator-test-type comparator)) object))

    (define (comparator-check-type comparator object)
      "(comparator-check-type comparator object) #t if it can compare OBJECT, or else an error."
      (if ((test-of (checked 'comparator-check-type comparator)) object)
          #t
          (%wrong-type 'comparator-check-type "an object of the comparator's type" object)))

    (define (comparator-hash comparator object)
      "(comparator-hash comparator object) Its hash of OBJECT."
      ((hashing 'comparator-hash comparator) object))

    ;;; Comparing

    (define (chained? related? a b others)
      (if (null? others)
          (related? a b)
          (and (related? a b) (chained? related? b (car others) (cdr others)))))

    (define (reversed related?) (lambda (a b) (related? b a)))

    (define (at-most who comparator)
      (let ((less? (ordering who comparator)) (same? (same-of comparator)))
        (lambda (a b) (or (same? a b) (less? a b)))))

    (define (=? comparator a b . others)
      "(=? comparator a b ...) Whether the objects are equal."
      (chained? (same-of (checked '=? comparator)) a b others))

    (define (<? comparator a b . others)
      "(<? comparator a b ...) Whether the objects increase."
      (chained? (ordering '<? comparator) a b others))

    (define (>? comparator a b . others)
      "(>? comparator a b ...) Whether the objects decrease."
      (chained? (reversed (ordering '>? comparator)) a b others))

    (define (<=? comparator a b . others)
      "(<=? comparator a b ...) Whether the objects never decrease."
      (chained? (at-most '<=? comparator) a b others))

    (define (>=? comparator a b . others)
      "(>=? comparator a b ...) Whether the objects never increase."
      (chained? (reversed (at-most '>=? comparator)) a b others))

    (document comparator-if<=>
      "(comparator-if<=> [comparator] a b less same more) Evaluates one, by how A compares with B.")
    (define-syntax comparator-if<=>
      (syntax-rules ()
        ((_ a b less same more) (comparator-if<=> default-comparator a b less same more))
        ((_ comparator a b less same more)
         (let ((by comparator) (x a) (y b))
           (cond ((=? by x y) same) ((<? by x y) less) (else more))))))

    (define (first-by who precedes? items)
      (unless (and (pair? items) (list? items)) (%wrong-type who "a list that is not empty" items))
      (reduce (lambda (item best) (if (precedes? item best) item best)) #f items))

    (define (comparator-min-in-list comparator items)
      "(comparator-min-in-list comparator list) The least element."
      (first-by 'comparator-min-in-list (ordering 'comparator-min-in-list comparator) items))

    (define (comparator-max-in-list comparator items)
      "(comparator-max-in-list comparator list) The greatest element."
      (first-by 'comparator-max-in-list
                (reversed (ordering 'comparator-max-in-list comparator))
                items))

    (define (comparator-min comparator item . others)
      "(comparator-min comparator object ...) The least OBJECT."
      (first-by 'comparator-min (ordering 'comparator-min comparator) (cons item others)))

    (define (comparator-max comparator item . others)
      "(comparator-max comparator object ...) The greatest OBJECT."
      (first-by 'comparator-max
                (reversed (ordering 'comparator-max comparator))
                (cons item others)))

    ;;; Hashing

    (document hash-bound "(hash-bound) A number that the built-in hash functions stay below.")
    (define-syntax hash-bound (syntax-rules () ((_) 4294967296)))
    (document hash-salt "(hash-salt) A number for hash functions to mix in. It never changes.")
    (define-syntax hash-salt (syntax-rules () ((_) 20260711)))

    (define (mixed code other)
      (modulo (+ (* code 65599) other) 4294967291))

    (define (typed who type? description object)
      (if (type? object) object (%wrong-type who description object)))

    (define (boolean-hash object)
      "(boolean-hash boolean) Its hash."
      (hash (typed 'boolean-hash boolean? "a boolean" object)))

    (define (char-hash object)
      "(char-hash char) Its hash."
      (hash (typed 'char-hash char? "a character" object)))

    (define (char-ci-hash object)
      "(char-ci-hash char) A hash that is the same for either case."
      (%char-ci-hash (typed 'char-ci-hash char? "a character" object)))

    (define (symbol-hash object)
      "(symbol-hash symbol) Its hash."
      (hash (typed 'symbol-hash symbol? "a symbol" object)))

    (define (number-hash object)
      "(number-hash number) A hash that is the same for numbers that are =."
      (%numeric-hash (typed 'number-hash number? "a number" object)))

    ;;; Compound comparators

    ;; A comparator of the objects that satisfy TYPE?, whose PARTS, a list, the COMPARATORS accept
    ;; in turn; the last is for all the rest. It is ordered, or hashable, if they all are.
    (define (by-parts type? parts shorter-first? comparators)
      (define (later comparators)
        (if (null? (cdr comparators)) comparators (cdr comparators)))
      ;; Calls DIFFER on the first parts that do, or else END on what is left of each list.
      (define (compare a b differ end)
        (let next ((a a) (b b) (comparators comparators))
          (cond ((or (null? a) (null? b)) (end a b))
                ((and (null? (cdr a)) (null? (cdr b)))
                 (differ (car comparators) (car a) (car b) #t))
                (((same-of (car comparators)) (car a) (car b))
                 (next (cdr a) (cdr b) (later comparators)))
                (else (differ (car comparators) (car a) (car b) #f)))))
      (define (valid? object)
        (and (type? object)
             (let next ((items (parts object)) (comparators comparators))
               (or (null? items)
                   (and ((test-of (car comparators)) (car items))
                        (next (cdr items) (later comparators)))))))
      (define (same? a b)
        (compare (parts a) (parts b)
                 (lambda (comparator a b last?) (and last? ((same-of comparator) a b)))
                 eq?))
      (define (less? a b)
        (let ((a (parts a)) (b (parts b)))
          (if (and shorter-first? (not (= (length a) (length b))))
              (< (length a) (length b))
              (compare a b
                       (lambda (comparator a b last?) ((less-of comparator) a b))
                       (lambda (a b) (pair? b))))))
      (define (hasher object)
        (do ((items (parts object) (cdr items))
             (comparators comparators (later comparators))
             (code 1 (mixed code ((hasher-of (car comparators)) (car items)))))
            ((null? items) code)))
      (comparator valid? same?
                  (and (every less-of comparators) less?)
                  (and (every hasher-of comparators) hasher)))

    (define (make-pair-comparator first rest)
      "(make-pair-comparator first rest) A comparator of pairs, by their cars and then their cdrs."
      (by-parts pair? (lambda (pair) (list (car pair) (cdr pair))) #f
                (list (checked 'make-pair-comparator first) (checked 'make-pair-comparator rest))))

    (define (check-procedures who . procedures)
      (for-each (lambda (procedure) (%check-procedure who procedure)) procedures))

    (define (make-list-comparator element type? empty? head tail)
      "(make-list-comparator element type? empty? head tail) A comparator in dictionary order."
      (define (parts items)
        (if (empty? items) '() (cons (head items) (parts (tail items)))))
      (check-procedures 'make-list-comparator type? empty? head tail)
      (by-parts type? parts #f (list (checked 'make-list-comparator element))))

    (define (make-vector-comparator element type? size ref)
      "(make-vector-comparator element type? length ref) A comparator by length, then by elements."
      (define (parts items)
        (do ((i (- (size items) 1) (- i 1)) (parts '() (cons (ref items i) parts)))
            ((< i 0) parts)))
      (check-procedures 'make-vector-comparator type? size ref)
      (by-parts type? parts #t (list (checked 'make-vector-comparator element))))

    ;;; The default comparator

    (define (registry)
      (top-level-state (top-level-in-use) 'comparators (lambda () (box '()))))

    (define (comparator-register-default! comparator)
      "(comparator-register-default! comparator) Have default comparators use it for its type."
      (checked 'comparator-register-default! comparator)
      (%box-update! (registry) (lambda (others) (append others (list comparator))))
      (void))

    (define built-in-kinds 9)

    ;; A number for the type of OBJECT, which is also its place in the order.
    (define (kind-of object)
      (cond ((null? object) 0) ((pair? object) 1) ((boolean? object) 2) ((char? object) 3)
            ((string? object) 4) ((symbol? object) 5) ((number? object) 6) ((vector? object) 7)
            ((bytevector? object) 8)
            (else (let ((registered (unbox (registry))))
                    (+ built-in-kinds
                       (or (list-index (lambda (comparator) ((test-of comparator) object))
                                       registered)
                           (length registered)))))))

    ;; The registered comparator for a KIND that is not built in, or #f.
    (define (registered kind)
      (let ((rest (drop (unbox (registry)) (- kind built-in-kinds))))
        (and (pair? rest) (car rest))))

    (define (order-by less? a b)
      (cond ((less? a b) -1) ((less? b a) 1) (else 0)))

    (define (order-of-reals a b)
      (cond ((< a b) -1) ((> a b) 1) ((= a b) 0) (else (order-by boolean<? (= b b) (= a a)))))

    (define (order-of-sequences size ref a b)
      (let next ((i 0) (order (order-by < (size a) (size b))))
        (if (and (= order 0) (< i (size a)))
            (next (+ i 1) (default-order (ref a i) (ref b i)))
            order)))

    (define (boolean<? a b) (and (not a) b))

    ;; -1, 0 or 1. Objects of an unknown type go by their hashes.
    (define (default-order a b)
      (let ((kind (kind-of a)) (other (kind-of b)))
        (case (and (= kind other) kind)
          ((#f) (if (< kind other) -1 1))
          ((0) 0)
          ((1) (let ((order (default-order (car a) (car b))))
                 (if (= order 0) (default-order (cdr a) (cdr b)) order)))
          ((2) (order-by boolean<? a b))
          ((3) (order-by char<? a b))
          ((4) (order-by string<? a b))
          ((5) (order-by string<? (symbol->string a) (symbol->string b)))
          ((6) (let ((order (order-of-reals (real-part a) (real-part b))))
                 (if (= order 0) (order-of-reals (imag-part a) (imag-part b)) order)))
          ((7) (order-of-sequences vector-length vector-ref a b))
          ((8) (order-of-sequences bytevector-length bytevector-u8-ref a b))
          (else (let ((comparator (registered kind)))
                  (cond ((not comparator) (order-by < (hash a) (hash b)))
                        (((same-of comparator) a b) 0)
                        (((ordering '<? comparator) a b) -1)
                        (else 1)))))))

    (define (default<? a b)
      (< (default-order a b) 0))

    (define (default=? a b)
      (or (eq? a b)
          (let ((kind (kind-of a)))
            (case (and (= kind (kind-of b)) kind)
              ((#f 2 3 5) #f)
              ((1) (and (default=? (car a) (car b)) (default=? (cdr a) (cdr b))))
              ((4 8) (equal? a b))
              ((6) (= (default-order a b) 0))
              ((7) (and (= (vector-length a) (vector-length b))
                        (every default=? (vector->list a) (vector->list b))))
              (else ((cond ((registered kind) => same-of) (else equal?)) a b))))))

    (define (default-hash object)
      "(default-hash object) A hash that is the same for what default comparators take as equal."
      (let ((kind (kind-of object)))
        (case kind
          ((1) (do ((rest object (cdr rest)) (code 1 (mixed code (default-hash (car rest)))))
                   ((not (pair? rest)) (mixed code (default-hash rest)))))
          ((4) (string-hash object))
          ((6) (%numeric-hash object))
          ((7) (mixed 2 (default-hash (vector->list object))))
          ((0 2 3 5 8) (hash object))
          (else ((cond ((registered kind) => (lambda (found) (hashing 'default-hash found)))
                       (else hash))
                 object)))))

    ;;; Ready-made comparators

    (document default-comparator "default-comparator Compares any two objects.")
    (define default-comparator (comparator anything? default=? default<? default-hash))
    (document eq-comparator "eq-comparator Like the default comparator, with eq? for equality.")
    (define eq-comparator (comparator anything? eq? default<? default-hash))
    (document eqv-comparator "eqv-comparator Like the default comparator, with eqv? for equality.")
    (define eqv-comparator (comparator anything? eqv? default<? default-hash))
    (document equal-comparator
      "equal-comparator Like the default comparator, with equal? for equality.")
    (define equal-comparator (comparator anything? equal? default<? default-hash))
    (document boolean-comparator "boolean-comparator Compares booleans, with #f first.")
    (define boolean-comparator (comparator boolean? boolean=? boolean<? boolean-hash))
    (document real-comparator "real-comparator Compares real numbers.")
    (define real-comparator (comparator real? = < number-hash))
    (document char-comparator "char-comparator Compares characters.")
    (define char-comparator (comparator char? char=? char<? char-hash))
    (document char-ci-comparator "char-ci-comparator Compares characters, ignoring case.")
    (define char-ci-comparator (comparator char? char-ci=? char-ci<? char-ci-hash))
    (document string-comparator "string-comparator Compares strings.")
    (define string-comparator (comparator string? string=? string<? string-hash))
    (document string-ci-comparator "string-ci-comparator Compares strings, ignoring case.")
    (define string-ci-comparator (comparator string? string-ci=? string-ci<? string-ci-hash))
    (document pair-comparator "pair-comparator Compares pairs as the default comparator does.")
    (define pair-comparator (comparator pair? default=? default<? default-hash))
    (document list-comparator "list-comparator Compares lists as the default comparator does.")
    (define list-comparator (comparator list? default=? default<? default-hash))
    (document vector-comparator
      "vector-comparator Compares vectors as the default comparator does.")
    (define vector-comparator (comparator vector? default=? default<? default-hash))

    (define (make-default-comparator)
      "(make-default-comparator) A comparator of any two objects, by type and then by content."
      default-comparator)

    (define (make-eq-comparator)
      "(make-eq-comparator) A default comparator with eq? for equality."
      eq-comparator)

    (define (make-eqv-comparator)
      "(make-eqv-comparator) A default comparator with eqv? for equality."
      eqv-comparator)

    (define (make-equal-comparator)
      "(make-equal-comparator) A default comparator with equal? for equality."
      equal-comparator)))
