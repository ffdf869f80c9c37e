;; Some of Racket's errors show all of a call's arguments, or a contract of their own. Tally's hold
;; only the culprit, so that an error from another's code tells nothing more. So a module that looks
;; at messages checks its own calls of those procedures first. Others cost what they did.

(define-library (tally private racket signatures)
  (import (tally system) (only (srfi 1) any every take)
          (only (tally private racket printf) raise-argument-error
                raise-range-error %contract-error %detail-lines)
          (only (tally private racket printer) %brief-text)
          (only (tally private racket results) %built-in-of %built-in-name %for-each-form)
          (prefix (tally private racket procedures) r:) (prefix (tally private racket hash) r:)
          (prefix (tally private racket regexp) r:) (prefix (racket set) r:))
  (export %check-signatures!)
  (begin
    ;; The procedure that #lang racket has for NAME.
    (define (racket-procedure name)
      (any (lambda (library)
             (let ((exports (builtins-library %builtin-libraries (list 'racket library))))
               (and (hash-table-exists? exports name)
                    (%cell-contents (hash-table-ref exports name)))))
           '(base list string function math set stream sequence vector port pretty bool)))

    (define (text? x) (or (string? x) (bytevector? x)))

    ;; Any other contract is the name of its predicate.
    (define contracts
      `((index ,r:exact-nonnegative-integer? "exact-nonnegative-integer?")
        (complex ,number? "complex-number?")
        (filled-list ,(lambda (x) (and (pair? x) (list? x))) "(and/c list? (not/c empty?))")
        (pairs ,(lambda (x) (and (list? x) (every pair? x))) "(listof pair?)")
        (thunk ,procedure? "(-> any)")
        (unary ,procedure? "(any/c . -> . any/c)")
        (binary ,procedure? "(any/c any/c . -> . any/c)")
        (->1 ,procedure? "(-> any/c any/c)")
        (->2 ,procedure? "(-> any/c any/c any/c)")
        (arity-1 ,procedure? "(procedure-arity-includes/c 1)")
        (arity-2 ,procedure? "(procedure-arity-includes/c 2)")
        (measure ,procedure? "(any/c . -> . real?)")
        (maker ,procedure? "(exact-nonnegative-integer? . -> . any/c)")
        (speller ,procedure? "(exact-nonnegative-integer? . -> . char?)")
        (vector ,vector? "vector")
        (mutable-vector ,vector? "(and/c vector? (not/c immutable?))")
        (mutable-bytes ,bytevector? "(and/c bytes? (not/c immutable?))")
        (string ,string? "string")
        (mutable-string ,string? "mutable-string?")
        (string-length ,r:exact-nonnegative-integer? "valid-string-length?")
        (text ,text? "(or/c string? bytes?)")
        (separator ,(lambda (x) (or (string? x) (r:regexp? x))) "(or/c string? regexp?)")
        (pattern ,(lambda (x) (or (text? x) (r:regexp? x)))
                 "(or/c regexp? byte-regexp? string? bytes?)")
        (subject ,(lambda (x) (or (text? x) (port? x))) "(or/c bytes? string? input-port? path?)")
        (subjects ,(lambda (x) (or (text? x) (port? x))) "(or/c string? bytes? path? input-port?)")
        (path ,string? "path-string?")
        (set ,(lambda (x) (or (pair? x) (r:generic-set? x))) "set?")
        (mutable-hash ,(lambda (x) (and (r:hash? x) (not (r:immutable? x))))
                      "(and/c hash? (not/c immutable?))")
        (immutable-hash ,(lambda (x) (and (r:hash? x) (r:immutable? x)))
                        "(and/c hash? immutable?)")))

    ;;; Errors. Each takes a name, a contract, the culprit's position and the arguments.

    (define (alone who contract position . arguments)
      (raise-argument-error who contract (list-ref arguments position)))

    (define among raise-argument-error)

    (define (among-two who contract position . arguments)
      (apply among who contract position (take arguments (max (+ position 1) 2))))

    ;; A generic method's. LABEL is the name of its other argument, or #t if it takes any number.
    (define (method label)
      (lambda (who contract position culprit . others)
        (%contract-error who "contract violation:\n  expected: " contract
                         "\n  given: " (%brief-text culprit) "\n  argument position: 1st"
                         (cond ((not label) "")
                               ((eq? label #t) (format "\n  rest args: ~a" (%brief-text others)))
                               (else (format "\n  ~a argument...: ~a" label
                                             (%brief-text (car others))))))))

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

    ;; Each row has an error, the contracts of the first arguments, and the procedures' names. The
    ;; contract before `...` is that of all the rest.
    (define signatures
      `((,indexing (vector? index) vector-ref)
        (,indexing (mutable-vector index) vector-set!)
        (,indexing (string? index) string-ref)
        (,indexing (mutable-string index) string-set!)

        (,alone (number?) conjugate cosh sinh sqr tanh)
        (,alone (complex) angle imag-part magnitude real-part)
        (,alone (real?) degrees->radians infinite? nan? radians->degrees seconds->date sgn)
        (,alone (rational? index) exact-ceiling exact-floor exact-round exact-truncate
                real->decimal-string)
        (,alone (integer? ...) integer-sqrt integer-sqrt/remainder quotient/remainder)
        (,alone (exact-integer? ...) bitwise-bit-set?)
        (,alone (index) arity-at-least make-semaphore)
        (,among (boolean? ...) boolean=?)
        (,among (symbol? ...) symbol=?)
        (,alone (symbol? ...) symbol<?)
        (,alone (keyword? ...) keyword<?)

        (,alone (index maker) build-list build-vector)
        (,among (index) make-list)
        (,alone (procedure? list? ...) map for-each)
        (,alone (unary list?) filter)
        (,alone (list?) in-permutations permutations shuffle)
        (,alone (#f list?) remq remv)
        (,alone (list? list? binary) remove* remq* remv*)
        (,among (procedure? #f list? ...) foldl foldr)
        (,among (procedure? list? ...) count filter-map)
        (,among (unary list?) filter-not partition)
        (,among (->1 list?) remf remf*)
        (,among-two (->1 list? binary) group-by)
        (,among (measure filled-list) argmin argmax)
        (,among (#f index) take drop take-right drop-right split-at split-at-right)
        (,among (#f procedure?) takef dropf splitf-at takef-right dropf-right)
        (,among (list?) add-between)
        (,among (list? ...) cartesian-product)
        (,among (list? index) list-set)
        (,among (list? index ->1) list-update)
        (,among (list? ->1) index-where indexes-where)
        (,among-two (list? #f ->2) index-of indexes-of)
        (,among-two (list? list? binary) list-prefix? take-common-prefix)

        (,alone (char?) char-blank? char-graphic? char-iso-control? char-punctuation?
                char-symbolic?)
        (,alone (string-length) make-string)
        (,alone (index speller) build-string)
        (,alone (mutable-string char?) string-fill!)
        (,alone (string?) string->immutable-string string->keyword string->bytes/utf-8)
        (,alone (string? separator string?) string-normalize-spaces string-split string-trim
                string-replace)
        (,alone (text) regexp-quote regexp-replace-quote)
        (,alone (pattern subject index) regexp-match regexp-match-positions regexp-match?)
        (,alone (pattern subjects index) regexp-match* regexp-match-positions* regexp-split)
        (,alone (byte? ...) bytes)
        (,alone (index byte?) make-bytes)
        (,alone (bytes? ...) bytes-append)
        (,alone (bytes?) bytes->string/utf-8)
        (,alone (mutable-bytes) bytes-set!)

        (,alone (vector? index) vector->values vector->immutable-vector vector-empty? vector-take
                vector-drop vector-take-right vector-drop-right vector-split-at)
        (,among (vector? ...) vector-append)
        (,among (#f vector?) vector-member vector-memq vector-memv)
        (,among (procedure? vector? ...) vector-map)
        (,among (procedure? mutable-vector) vector-map!)
        (,alone (procedure? vector?) vector-count)
        (,alone (unary vector) vector-filter vector-filter-not)
        (,alone (vector? binary index) vector-sort)
        (,alone (mutable-vector binary index) vector-sort!)
        (,alone (mutable-vector index vector? index) vector-copy!)

        (,alone (pairs) make-hash make-hasheq make-hasheqv make-immutable-hash make-immutable-hasheq
                make-immutable-hasheqv)
        (,among-two (hash?) hash-ref hash-has-key?)
        (,among (hash?) hash->list hash-keys hash-values)
        (,alone (hash?) hash-empty? in-hash in-hash-keys in-hash-pairs in-hash-values)
        (,alone (hash? hash?) hash-keys-subset?)
        (,alone (hash? arity-2) hash-for-each hash-map)
        (,among (immutable-hash) hash-set hash-remove)
        (,alone (immutable-hash #f unary) hash-update)
        (,among (mutable-hash) hash-set! hash-remove! hash-ref!)
        (,alone (mutable-hash #f unary) hash-update!)
        (,(method #f) (set) set->list set-clear set-clear! set-copy set-copy-clear set-count
                      set-empty? set-first set-rest)
        (,(method 'x) (set) set-add set-add! set-member? set-remove set-remove!)
        (,(method 'f) (set) set-for-each set-map)
        (,(method 'set2) (set) set=? subset? proper-subset?)
        (,(method #t) (set) set-union set-union! set-intersect set-intersect! set-subtract
                      set-subtract! set-symmetric-difference)

        (,alone (stream?) stream-length)
        (,alone (procedure? stream?) stream-andmap stream-count stream-for-each stream-ormap)
        (,alone (procedure? #f stream?) stream-fold)
        (,alone (sequence?) in-indexed sequence-length)
        (,alone (sequence? arity-1) stop-after stop-before)
        (,alone (procedure? sequence?) sequence-andmap sequence-count sequence-for-each
                sequence-ormap)
        (,alone (procedure? #f sequence?) sequence-fold)
        (,alone (string index) in-string)
        (,alone (vector index) in-vector)

        (,alone (procedure?) curry curryr procedure-arity)
        (,among (procedure? ...) compose)
        (,alone (thunk) with-output-to-string)
        (,among (string? thunk) with-input-from-string)
        (,alone (input-port?) in-input-port-chars in-lines port->lines port->string read-line)
        (,alone (arity-1 input-port?) in-port)
        (,alone (output-port?) flush-output)
        (,alone (list? output-port?) display-lines)
        (,alone (#f output-port?) pretty-display pretty-print pretty-write)
        (,among (#f output-port?) displayln writeln)
        (,alone (path) call-with-input-file call-with-output-file open-output-file
                with-input-from-file with-output-to-file)))

    ;; A table from each procedure to a list of its name, its error and its contracts.
    (define (signature-table)
      (let ((table (make-hash-table eq?)))
        (for-each (lambda (row)
                    (for-each (lambda (name)
                                (hash-table-set! table (racket-procedure name)
                                                 (list name (car row) (cadr row))))
                              (cddr row)))
                  signatures)
        ;; calls.sld puts Tally's own in place of these, and append-map fails in map.
        (for-each (lambda (procedure name)
                    (hash-table-set! table procedure
                                     (hash-table-ref table (racket-procedure name))))
                  (list map for-each filter (racket-procedure 'append-map))
                  '(map for-each filter map))
        table))

    (define (contract-named kind)
      (cond ((assq kind contracts) => cdr)
            (else (list (racket-procedure kind) (symbol->string kind)))))

    (define (checked-call core name fail kinds)
      (define (call procedure . operands) (apply core-system-call core procedure operands))
      (define variables (map (lambda (operand) (core-temporary)) (cddr core)))
      (define (within-range core)
        (let ((size (if (memq name '(vector-ref vector-set!)) vector-length string-length)))
          (core-if (call < (cadr variables) (call size (car variables)))
                   core
                   (call out-of-range (core-quote name) (car variables) (cadr variables)))))
      (define (checked kind position core)
        (let ((contract (and kind (contract-named kind))))
          (if contract
              (core-if (call (car contract) (list-ref variables position))
                       core
                       (apply call fail (core-quote name) (core-quote (cadr contract))
                              (core-quote position) variables))
              core)))
      (let ((plain (%cons-at core 'call (cons (cadr core) variables))))
        (list 'bind
              (map list variables (cddr core))
              (let next ((kinds kinds) (position 0))
                (cond ((and (pair? kinds) (< position (length variables)))
                       (checked (car kinds) position
                                (next (if (equal? (cdr kinds) '(...)) kinds (cdr kinds))
                                      (+ position 1))))
                      ((eq? fail indexing) (within-range plain))
                      (else plain))))))

    ;; Each check names all the operands, so their code grows with the square of the count.
    (define most-operands 8)

    (define (rewrite table core)
      (if (core-form? core 'quote)
          core
          (let* ((new (core-map (lambda (part) (rewrite table part)) core))
                 (procedure (and (core-form? new 'call) (%built-in-of (cadr new))))
                 (signature (and procedure (hash-table-ref/default table procedure #f))))
            (if (and signature
                     (<= 1 (length (cddr new)) most-operands)
                     (%procedure-accepts? procedure (length (cddr new))))
                (apply checked-call new signature)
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
        (let ((table (signature-table)))
          (for-each (lambda (entry)
                      (set-body-entry-value! entry (rewrite table (body-entry-value entry))))
                    entries))))))
