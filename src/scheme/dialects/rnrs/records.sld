;; R6RS's records: types with a parent, and constructors with a protocol.
;; - A type is one of Tally's, with the fields of its ancestors and then its own.
;; - The name that define-record-type binds is a variable, which holds the constructor descriptor.

(define-library (tally private rnrs records)
  (import (tally system) (tally private rnrs support))
  (export make-record-type-descriptor record-type-descriptor? make-record-constructor-descriptor
          record-constructor record-predicate record-accessor record-mutator record? record-rtd
          record-type-name record-type-parent record-type-uid record-type-generative?
          record-type-sealed? record-type-opaque? record-type-field-names record-field-mutable?
          instance-of? extends? field-ref field-set! type-of-name descriptor-of-name)
  (begin
    (define-record-type <traits>
      (make-traits parent uid sealed? opaque? fields start)
      traits?
      (parent traits-parent)
      (uid traits-uid)
      (sealed? traits-sealed?)
      (opaque? traits-opaque?)
      (fields traits-fields) ; its own: a vector of (mutable? . name)
      (start traits-start))  ; how many it inherits

    (define (type-traits x)
      (let ((traits (%record-type-traits x)))
        (and traits (cdr traits))))

    (define (printed-fields record)
      (let* ((type (%record-type-of record))
             (traits (type-traits type)))
        (map (lambda (index) (%record-ref record type index 'write))
             (iota (if (traits-opaque? traits) 0 (traits-size traits))))))

    (define (record-type-descriptor? x)
      "(record-type-descriptor? x) Whether X is a type of R6RS's records."
      (traits? (type-traits x)))

    (define (traits-of who type)
      (if (record-type-descriptor? type)
          (type-traits type)
          (%wrong-type who "a record-type descriptor" type)))

    (define (traits-size traits)
      (+ (traits-start traits) (vector-length (traits-fields traits))))

    ;;; Types

    (define most-fields 10000) ; a record is made in one step

    (define (parse-field field)
      (if (and (syntax-list? field 2 2) (memq (car field) '(mutable immutable))
               (symbol? (cadr field)))
          (cons (eq? (car field) 'mutable) (cadr field))
          (%wrong-type 'make-record-type-descriptor "(mutable name) or (immutable name)" field)))

    ;; The table from uid to type. It is in a variable of the top level's, made on first use.
    (define (nongenerative-types)
      (let* ((name (string->symbol "nongenerative record types"))
             (top-level (top-level-in-use))
             (known (binding-value (namespace-own (top-level-namespace top-level) name))))
        (if (hash-table? known)
            known
            (let ((table (make-hash-table eq?)))
              (%top-level-define! top-level name table)
              table))))

    (define (same-traits? a b)
      (and (eq? (traits-parent a) (traits-parent b))
           (eq? (traits-sealed? a) (traits-sealed? b))
           (eq? (traits-opaque? a) (traits-opaque? b))
           (equal? (traits-fields a) (traits-fields b))))

    (define (make-record-type-descriptor name parent uid sealed? opaque? fields)
      "(make-record-type-descriptor name parent uid sealed? opaque? fields) \
       A type of records. FIELDS is a vector of (mutable name) and (immutable name)."
      (define who 'make-record-type-descriptor)
      (unless (symbol? name) (%wrong-type who "a symbol" name))
      (unless (or (not uid) (symbol? uid)) (%wrong-type who "a symbol or #f" uid))
      (unless (vector? fields) (%wrong-type who "a vector" fields))
      (let* ((above (and parent (traits-of who parent)))
             (traits (make-traits parent
                                  uid
                                  (and sealed? #t)
                                  (or (and opaque? #t) (and above (traits-opaque? above)))
                                  (%freeze! (vector-map parse-field fields))
                                  (if above (traits-size above) 0)))
             (known (and uid (hash-table-ref/default (nongenerative-types) uid #f))))
        (cond ((and above (traits-sealed? above))
               (fail who "cannot extend the sealed type" (%record-type-name parent)))
              ((> (traits-size traits) most-fields) (fail who "too many fields for" name))
              ((not known)
               (let* ((names (append (if parent (%record-type-fields parent) '())
                                     (map cdr (vector->list (traits-fields traits)))))
                      (type (%make-record-type-with name names #f (cons printed-fields traits))))
                 (when uid (hash-table-set! (nongenerative-types) uid type))
                 type))
              ((same-traits? (traits-of who known) traits) known)
              (else (fail who "another type has the uid" uid)))))

    (define (extends? type ancestor)
      (or (eq? type ancestor)
          (and (record-type-descriptor? type)
               (extends? (traits-parent (type-traits type)) ancestor))))

    (define (instance-of? x type)
      (let ((own (%record-type-of x)))
        (and own (extends? own type))))

    (define (record-predicate type)
      "(record-predicate type) A procedure that tests for records of TYPE or a descendant."
      (traits-of 'record-predicate type)
      (lambda (x) (instance-of? x type)))

    ;;; Fields

    ;; The type by which to reach into RECORD, which fails unless it is an instance of TYPE.
    (define (reaching-type record type)
      (if (instance-of? record type) (%record-type-of record) type))

    (define (field-position type index)
      (+ (traits-start (type-traits type)) index))

    (define (field-ref record type index who)
      (%record-ref record (reaching-type record type) (field-position type index) who))

    (define (field-set! record type index value who)
      (%record-set! record (reaching-type record type) (field-position type index) value who))

    (define (checked-field who type index)
      (let ((fields (traits-fields (traits-of who type))))
        (unless (and (exact-integer? index) (< -1 index (vector-length fields)))
          (%wrong-type who "the index of one of the type's own fields" index))
        (vector-ref fields index)))

    (define (record-accessor type index)
      "(record-accessor type index) A procedure that reads TYPE's own field at INDEX."
      (let ((name (cdr (checked-field 'record-accessor type index))))
        (lambda (record) (field-ref record type index name))))

    (define (record-mutator type index)
      "(record-mutator type index) A procedure that sets TYPE's own field at INDEX."
      (let ((field (checked-field 'record-mutator type index)))
        (unless (car field) (fail 'record-mutator "the field is immutable:" (cdr field)))
        (lambda (record value) (field-set! record type index value (cdr field)))))

    ;;; Constructors

    (define-record-type <record-constructor-descriptor>
      (make-descriptor type parent protocol)
      descriptor?
      (type descriptor-type)
      (parent descriptor-parent)      ; #f only if the type has none
      (protocol descriptor-protocol)) ; #f only if no ancestor has one

    (define (checked-descriptor who x)
      (if (descriptor? x) x (%wrong-type who "a record-constructor descriptor" x)))

    (define (descriptor-of-name who x)
      (if (descriptor? x) x (%wrong-type who "the name of an R6RS record type" x)))

    (define (type-of-name who x)
      (descriptor-type (descriptor-of-name who x)))

    (define (make-record-constructor-descriptor type parent protocol)
      "(make-record-constructor-descriptor type parent-descriptor protocol) \
       Says how to make records of TYPE. The last two may be #f."
      (let* ((who 'make-record-constructor-descriptor)
             (above (traits-parent (traits-of who type))))
        (when protocol (%check-procedure who protocol))
        (when parent
          (unless (eq? (descriptor-type (checked-descriptor who parent)) above)
            (fail who "the descriptor is not for the parent of" (%record-type-name type)))
          (when (and (descriptor-protocol parent) (not protocol))
            (fail who "a protocol is needed, as the parent has one, for" (%record-type-name type))))
        (make-descriptor type
                         (or parent (and above (make-record-constructor-descriptor above #f #f)))
                         protocol)))

    ;; A procedure that passes a list of its COUNT arguments to FINISH.
    (define (field-taker type count finish)
      (lambda fields
        "(constructor field ...) A new record of the FIELDs, with its parent's first."
        (unless (= (length fields) count)
          (fail (%record-type-name type)
                (format "expected ~a for the record, but got" (repl-count count "field"))
                fields))
        (finish fields)))

    ;; DESCRIPTOR's constructor, but one that passes a list of all the fields to FINISH.
    (define (constructor descriptor finish)
      (let* ((type (descriptor-type descriptor))
             (traits (type-traits type))
             (count (vector-length (traits-fields traits)))
             (parent (descriptor-parent descriptor))
             (protocol (descriptor-protocol descriptor)))
        (define (extend . arguments)
          (field-taker type
                       count
                       (lambda (own)
                         (apply (constructor parent (lambda (fields) (finish (append fields own))))
                                arguments))))
        (cond ((not protocol) (field-taker type (traits-size traits) finish))
              (parent (protocol extend))
              (else (protocol (field-taker type count finish))))))

    (define (record-constructor descriptor)
      "(record-constructor descriptor) The procedure that makes records as DESCRIPTOR says."
      (let ((type (descriptor-type (checked-descriptor 'record-constructor descriptor))))
        (constructor descriptor (lambda (fields) (apply %record type fields)))))

    ;;; Inspection

    (define (record? x)
      "(record? x) Whether X is an R6RS record whose type is not opaque."
      (let ((traits (type-traits (%record-type-of x))))
        (and (traits? traits) (not (traits-opaque? traits)))))

    (define (record-rtd record)
      "(record-rtd record) Its type."
      (if (record? record)
          (%record-type-of record)
          (%wrong-type 'record-rtd "a record that is not opaque" record)))

    (define (record-type-name type)
      "(record-type-name type) Its name, a symbol."
      (traits-of 'record-type-name type)
      (%record-type-name type))

    (define (record-type-parent type)
      "(record-type-parent type) The type that it extends, or #f."
      (traits-parent (traits-of 'record-type-parent type)))

    (define (record-type-uid type)
      "(record-type-uid type) The symbol that identifies a nongenerative TYPE, or #f."
      (traits-uid (traits-of 'record-type-uid type)))

    (define (record-type-generative? type)
      "(record-type-generative? type) Whether TYPE has no uid."
      (not (traits-uid (traits-of 'record-type-generative? type))))

    (define (record-type-sealed? type)
      "(record-type-sealed? type) Whether TYPE cannot be extended."
      (traits-sealed? (traits-of 'record-type-sealed? type)))

    (define (record-type-opaque? type)
      "(record-type-opaque? type) Whether record? is false of TYPE's records."
      (traits-opaque? (traits-of 'record-type-opaque? type)))

    (define (record-type-field-names type)
      "(record-type-field-names type) A vector of the names of TYPE's own fields."
      (vector-map cdr (traits-fields (traits-of 'record-type-field-names type))))

    (define (record-field-mutable? type index)
      "(record-field-mutable? type index) Whether TYPE's own field at INDEX can be set."
      (car (checked-field 'record-field-mutable? type index)))))

(define-library (rnrs records procedural)
  (import (tally private rnrs records))
  (export make-record-type-descriptor record-type-descriptor? make-record-constructor-descriptor
          record-constructor record-predicate record-accessor record-mutator))

(define-library (rnrs records inspection)
  (import (tally private rnrs records))
  (export record? record-rtd record-type-name record-type-parent record-type-uid
          record-type-generative? record-type-sealed? record-type-opaque? record-type-field-names
          record-field-mutable?))

;; The words of the clauses are known by name, and are exported only so that imports can list them.
(define-library (rnrs records syntactic)
  (import (tally system) (tally private rnrs records))
  (export (rename record-definition define-record-type) record-type-descriptor
          record-constructor-descriptor (rename clause-word fields) (rename clause-word mutable)
          (rename clause-word immutable) (rename clause-word parent) (rename clause-word protocol)
          (rename clause-word sealed) (rename clause-word opaque)
          (rename clause-word nongenerative) (rename clause-word parent-rtd))
  (begin
    ;; The kind of each clause, its least and most operands, and how it is written.
    (define clause-shapes
      '((fields 0 #f "(fields field ...)") (parent 1 1 "(parent name)")
        (protocol 1 1 "(protocol procedure)") (sealed 1 1 "(sealed boolean)")
        (opaque 1 1 "(opaque boolean)") (nongenerative 0 1 "(nongenerative [uid])")
        (parent-rtd 2 2 "(parent-rtd type descriptor)")))

    (define (head-name form)
      (and (pair? form) (identifier? (car form)) (identifier->symbol (car form))))

    ;; A list of (kind . operands).
    (define (parse-clauses holders who)
      (if (null? holders)
          '()
          (let ((shape (assq (head-name (car holders)) clause-shapes))
                (others (parse-clauses (cdr holders) who)))
            (unless shape
              (syntax-expected holders who "a clause of R6RS's, such as (fields field ...)"))
            (unless (syntax-list? (cdar holders) (cadr shape) (caddr shape))
              (syntax-expected holders who (cadddr shape)))
            (when (assq (car shape) others)
              (syntax-fail (car holders) who "this clause comes twice:" (car shape)))
            (cons (cons (car shape) (cdar holders)) others))))

    ;; A holder of the identifier that is spelled as PARTS, and is from where the one in HOLDER is.
    ;; A macro cannot make up a name for its own use, so one from a macro is made for its user.
    (define (derived-name holder . parts)
      (syntax-holder holder
                     (string->symbol
                      (apply string-append
                             (map (lambda (part)
                                    (if (string? part)
                                        part
                                        (symbol->string (identifier->symbol part))))
                                  parts)))))

    ;; A list of the field's name, and holders of its accessor's and of its mutator's, or #f.
    (define (parse-field holder type-name who)
      (let* ((field (car holder))
             (kind (head-name field))
             (mutable? (eq? kind 'mutable)))
        (unless (or (identifier? field)
                    (and (memq kind '(mutable immutable))
                         (or (syntax-list? field 2 2)
                             (syntax-list? field (if mutable? 4 3) (if mutable? 4 3)))))
          (syntax-expected holder
                           who
                           "a name, (immutable name [get]) or (mutable name [get set])"))
        (let ((name (if kind (syntax-identifier (cdr field) who) field))
              (given (and kind (pair? (cddr field)) (cddr field))))
          (list (identifier->symbol name)
                (or given (derived-name holder type-name "-" name))
                (and mutable?
                     (if given (cdr given) (derived-name holder type-name "-" name "-set!")))))))

    (define (scan-record-definition form body)
      (let* ((who (car form))
             (scope (body-scope body))
             (names (if (identifier? (cadr form))
                        #f
                        (syntax-list (cdr form) who 3 3 "a name or (name constructor predicate)")))
             (name-holder (or names (cdr form)))
             (name (identifier->symbol (syntax-identifier name-holder who)))
             (clauses (parse-clauses (cddr form) who))
             (fields (syntax-map-holders (lambda (holder) (parse-field holder name who))
                                         (cdr (or (assq 'fields clauses) '(fields)))))
             (parent (assq 'parent clauses))
             (parent-rtd (assq 'parent-rtd clauses))
             (extends? (or parent parent-rtd))
             (protocol (assq 'protocol clauses))
             (nongenerative (assq 'nongenerative clauses))
             (hidden (syntax-holder (record-hidden-place) (make-alias name scope #f))))
        (define (flag kind)
          (let ((clause (assq kind clauses)))
            (when (and clause (not (boolean? (cadr clause))))
              (syntax-expected (cdr clause) who "#t or #f"))
            (and clause (cadr clause))))
        (define settings
          (list (and nongenerative
                     (if (null? (cdr nongenerative))
                         (gensym name)
                         (identifier->symbol (syntax-identifier (cdr nongenerative) who))))
                (flag 'sealed)
                (flag 'opaque)
                (%freeze! (list->vector
                           (map (lambda (field)
                                  (list (if (caddr field) 'mutable 'immutable) (car field)))
                                fields)))))
        ;; As for R7RS's records, a type that is made now lets its procedures be inlined.
        (define constant
          (and (scope-top? scope)
               (not (or extends? nongenerative))
               (core-quote (apply make-record-type-descriptor name #f settings))))
        (define (type)
          (or constant (expand-expression hidden scope)))
        ;; The parent's type or descriptor: what OF-NAME makes of its name, or parent-rtd's operand.
        (define (inherited of-name index)
          (cond (parent (core-system-call form of-name (core-quote 'define-record-type)
                                          (expand-expression (cdr parent) scope)))
                (parent-rtd (expand-expression (list-tail (cdr parent-rtd) index) scope))
                (else (core-quote #f))))
        (define (define-procedure! holder formals make-body)
          (body-define! body holder form
                        (lambda () (core-lambda (record-hidden-place) #f formals (make-body)))))
        ;; Calls EXACT on a record of this very type if that is enough, and otherwise GENERAL.
        (define (define-field-procedure! holder index more exact general)
          (let ((record (box 'record))
                (label (core-quote (identifier->symbol (syntax-identifier holder who)))))
            (define (call procedure)
              (apply core-system-call #f procedure record (type) (core-quote index)
                     (append more (list label))))
            (define-procedure! holder (cons record more)
              (lambda ()
                (if extends?
                    (call general)
                    (core-if (core-system-call #f %record? record (type))
                             (call exact)
                             (call general)))))))
        (when (and parent parent-rtd)
          (syntax-fail form who "there cannot be both parent and parent-rtd"))
        (unless constant
          (body-define! body hidden form
                        (lambda ()
                          (apply core-system-call form make-record-type-descriptor (core-quote name)
                                 (inherited type-of-name 0) (map core-quote settings)))))
        (body-define! body name-holder form
                      (lambda ()
                        (core-system-call form make-record-constructor-descriptor (type)
                                          (inherited descriptor-of-name 1)
                                          (if protocol
                                              (expand-expression (cdr protocol) scope)
                                              (core-quote #f)))))
        (let ((holder (if names (cdr names) (derived-name form "make-" name)))
              (variables (map (lambda (field) (box (car field))) fields)))
          (if (or extends? protocol)
              (body-define! body holder form
                            (lambda ()
                              (core-system-call form record-constructor
                                                (expand-expression name-holder scope))))
              (define-procedure! holder variables
                (lambda () (apply core-system-call #f %record (type) variables)))))
        (let ((x (box 'object)))
          (define-procedure! (if names (cddr names) (derived-name form name "?")) (list x)
            (lambda ()
              (list 'or
                    (core-system-call #f %record? x (type))
                    (core-system-call #f instance-of? x (type))))))
        (for-each (lambda (field index)
                    (define-field-procedure! (cadr field) index '() %record-ref field-ref)
                    (when (caddr field)
                      (define-field-procedure! (caddr field) index (list (box 'value))
                                               %record-set! field-set!)))
                  fields
                  (iota (length fields)))))

    (define (name-expander of-name)
      (lambda (form scope)
        (syntax-identifier (cdr form) (car form))
        (core-system-call form of-name (core-quote (identifier->symbol (car form)))
                          (expand-expression (cdr form) scope))))

    (define-syntax record-definition
      (%special 'definition scan-record-definition 1 #f
                "(define-record-type name clause ...) \
                 Defines a type and its procedures, from fields, parent and other clauses."))

    (define-syntax record-type-descriptor
      (%special 'expression (name-expander type-of-name) 1 1
                "(record-type-descriptor name) The type that define-record-type gave NAME."))

    (define-syntax record-constructor-descriptor
      (%special 'expression (name-expander descriptor-of-name) 1 1
                "(record-constructor-descriptor name) The descriptor of NAME's constructor."))

    (define-syntax clause-word
      (%special 'auxiliary #f 0 #f "(clause part ...) A part of R6RS's define-record-type."))))
