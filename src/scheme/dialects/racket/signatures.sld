;; Some of Racket's errors show all of a call's arguments, or a contract of their own. Tally's hold
;; only the culprit, so that an error from another's code tells nothing more. So a module that looks
;; at messages checks its own calls of those procedures first. Others cost what they did.

(define-library (tally private racket signatures)
  (import (tally system) (only (srfi 1) any)
          (only (tally private racket printf) raise-argument-error
                raise-range-error %contract-error %detail-lines)
          (only (tally private racket printer) %brief-text)
          (only (tally private racket results) %built-in-of %built-in-name %for-each-form)
          (prefix (tally private racket procedures) r:) (prefix (racket list) r:)
          (prefix (tally private racket hash) r:) (prefix (tally private racket variants) r:))
  (export %check-signatures!)
  (begin
    (define (mutable-hash? x) (and (r:hash? x) (not (r:immutable? x))))
    (define (immutable-hash? x) (and (r:hash? x) (r:immutable? x)))
    (define (filled-list? x) (and (pair? x) (list? x)))

    (define contracts
      `((index ,r:exact-nonnegative-integer? "exact-nonnegative-integer?")
        (list ,list? "list?")
        (filled-list ,filled-list? "(and/c list? (not/c empty?))")
        (procedure ,procedure? "procedure?")
        (unary ,procedure? "(any/c . -> . any/c)")
        (measure ,procedure? "(any/c . -> . real?)")
        (maker ,procedure? "(exact-nonnegative-integer? . -> . any/c)")
        (vector ,vector? "vector?")
        (mutable-vector ,vector? "(and/c vector? (not/c immutable?))")
        (string ,string? "string?")
        (mutable-string ,string? "mutable-string?")
        (string-length ,r:exact-nonnegative-integer? "valid-string-length?")
        (hash ,r:hash? "hash?")
        (mutable-hash ,mutable-hash? "(and/c hash? (not/c immutable?))")
        (immutable-hash ,immutable-hash? "(and/c hash? immutable?)")))

    ;;; Errors. Each takes a name, a contract, the culprit's position and the arguments.

    (define (alone who contract position . arguments)
      (raise-argument-error who contract (list-ref arguments position)))

    (define among raise-argument-error)

    (define (indexing who contract position container index . rest)
      (if (= position 0)
          (raise-argument-error who contract container)
          (%contract-error who "contract violation\n  expected: " contract
                           "\n  given: " (%brief-text index)
                           "\n  argument position: 2nd\n  first argument...:"
                           (%detail-lines (list container)))))

    (define (out-of-range who container index)
      (if (vector? container)
          (raise-range-error who "vector" "" index container 0 (- (vector-length container) 1))
          (raise-range-error who "string" "" index container 0 (- (string-length container) 1))))

    ;; Each row has a procedure, its name, its error, and the contracts of its first arguments.
    (define signatures
      `((,vector-ref vector-ref ,indexing vector index)
        (,vector-set! vector-set! ,indexing mutable-vector index)
        (,string-ref string-ref ,indexing string index)
        (,string-set! string-set! ,indexing mutable-string index)
        (,vector-map vector-map ,among procedure vector)
        (,vector-append vector-append ,among vector vector)
        (,r:make-string make-string ,alone string-length)
        (,r:build-list build-list ,alone index maker)
        (,r:build-vector build-vector ,alone index maker)
        (,r:map map ,alone procedure list) (,map map ,alone procedure list)
        (,r:for-each for-each ,alone procedure list) (,for-each for-each ,alone procedure list)
        (,r:filter filter ,alone unary list) (,filter filter ,alone unary list)
        (,r:append-map map ,alone procedure list)
        (,r:foldl foldl ,among procedure #f list)
        (,r:foldr foldr ,among procedure #f list)
        (,r:count count ,among procedure list)
        (,r:argmin argmin ,among measure filled-list)
        (,r:argmax argmax ,among measure filled-list)
        (,r:make-list make-list ,among index)
        (,r:take take ,among #f index)
        (,r:drop drop ,among #f index)
        (,r:index-of index-of ,among list)
        (,r:list-set list-set ,among list index)
        (,r:hash-ref hash-ref ,among hash)
        (,r:hash-has-key? hash-has-key? ,among hash)
        (,r:hash-set hash-set ,among immutable-hash)
        (,r:hash-remove hash-remove ,among immutable-hash)
        (,r:hash-update hash-update ,alone immutable-hash #f unary)
        (,r:hash-set! hash-set! ,among mutable-hash)
        (,r:hash-remove! hash-remove! ,among mutable-hash)))

    (define (checked-call core name fail kinds)
      (define (call procedure . operands) (apply core-system-call core procedure operands))
      (define variables (map (lambda (operand) (core-temporary)) (cddr core)))
      (define (within-range core)
        (let ((size (if (memq name '(vector-ref vector-set!)) vector-length string-length)))
          (core-if (call < (cadr variables) (call size (car variables)))
                   core
                   (call out-of-range (core-quote name) (car variables) (cadr variables)))))
      (define (checked kind position core)
        (let ((contract (assq kind contracts)))
          (if contract
              (core-if (call (cadr contract) (list-ref variables position))
                       core
                       (apply call fail (core-quote name) (core-quote (caddr contract))
                              (core-quote position) variables))
              core)))
      (let ((plain (%cons-at core 'call (cons (cadr core) variables))))
        (list 'bind
              (map list variables (cddr core))
              (let next ((kinds kinds) (position 0))
                (cond ((pair? kinds)
                       (checked (car kinds) position (next (cdr kinds) (+ position 1))))
                      ((eq? fail indexing) (within-range plain))
                      (else plain))))))

    (define (rewrite core)
      (if (core-form? core 'quote)
          core
          (let* ((new (core-map rewrite core))
                 (row (and (core-form? new 'call) (assq (%built-in-of (cadr new)) signatures))))
            (if (and row
                     (>= (length (cddr new)) (length (cdddr row)))
                     (%procedure-accepts? (car row) (length (cddr new))))
                (checked-call new (cadr row) (caddr row) (cdddr row))
                new))))

    (define (reads-messages? entry)
      (let ((found? #f))
        (%for-each-form (lambda (core)
                          (when (eq? (%built-in-name core) 'exn-message) (set! found? #t)))
                        (body-entry-value entry))
        found?))

    ;; ENTRIES are a module's.
    (define (%check-signatures! entries)
      (when (any reads-messages? entries)
        (for-each (lambda (entry) (set-body-entry-value! entry (rewrite (body-entry-value entry))))
                  entries)))))
