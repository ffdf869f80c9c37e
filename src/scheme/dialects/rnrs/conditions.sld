;; R6RS's conditions, joined with Tally's error objects.
;; - A simple condition is a record. A compound one is an error object, so R7RS's handlers and the
;;   reports understand it, and it has a backtrace. Its attachment is the list of its components.
;; - Any other error object is a compound condition too, whose components follow from its kind.

(define-library (tally private rnrs conditions)
  (import (tally system) (tally private rnrs records) (only (srfi 1) append-map find)
          (only (srfi 13) string-contains string-index string-prefix?))
  (export condition simple-conditions condition? condition-predicate condition-accessor
          define-condition-type raise-condition &condition &message make-message-condition
          message-condition? condition-message &warning make-warning warning? &serious
          make-serious-condition serious-condition? &error make-error error? &violation
          make-violation violation? &assertion make-assertion-violation assertion-violation?
          &irritants make-irritants-condition irritants-condition? condition-irritants &who
          make-who-condition who-condition? condition-who &non-continuable
          make-non-continuable-violation non-continuable-violation? &implementation-restriction
          make-implementation-restriction-violation implementation-restriction-violation? &lexical
          make-lexical-violation lexical-violation? &syntax make-syntax-violation syntax-violation?
          syntax-violation-form syntax-violation-subform &undefined make-undefined-violation
          undefined-violation? &no-infinities make-no-infinities-violation no-infinities-violation?
          &no-nans make-no-nans-violation no-nans-violation? &i/o make-i/o-error i/o-error?
          &i/o-read make-i/o-read-error i/o-read-error? &i/o-write make-i/o-write-error
          i/o-write-error? &i/o-invalid-position make-i/o-invalid-position-error
          i/o-invalid-position-error? i/o-error-position &i/o-filename make-i/o-filename-error
          i/o-filename-error? i/o-error-filename &i/o-file-protection
          make-i/o-file-protection-error i/o-file-protection-error? &i/o-file-is-read-only
          make-i/o-file-is-read-only-error i/o-file-is-read-only-error? &i/o-file-already-exists
          make-i/o-file-already-exists-error i/o-file-already-exists-error?
          &i/o-file-does-not-exist make-i/o-file-does-not-exist-error
          i/o-file-does-not-exist-error? &i/o-port make-i/o-port-error i/o-port-error?
          i/o-error-port &i/o-decoding make-i/o-decoding-error i/o-decoding-error? &i/o-encoding
          make-i/o-encoding-error i/o-encoding-error? i/o-encoding-error-char refusal)
  (begin
    (define (make-type name parent fields)
      (make-record-constructor-descriptor
       (make-record-type-descriptor name parent #f #f #f
                                    (vector-map (lambda (field) (list 'immutable field)) fields))
       #f
       #f))

    (document &condition "&condition The type that all simple conditions extend.")
    (define &condition (make-type '&condition #f '#()))
    (define root-type (type-of-name #f &condition))

    (define (checked-type who type)
      (if (extends? type root-type) type (%wrong-type who "a type of conditions" type)))

    (define (condition? x)
      "(condition? x) Whether X is a simple or a compound condition. Every error object is one."
      (or (error-object? x) (instance-of? x root-type)))

    (define (components who x)
      (cond ((instance-of? x root-type) (list x))
            ((not (error-object? x)) (%wrong-type who "a condition" x))
            ((list? (%error-attachment x)) (%error-attachment x))
            (else (error-components x))))

    (define (simple-conditions x)
      "(simple-conditions condition) A list of its components."
      (list-copy (components 'simple-conditions x)))

    (define (component-of type simples)
      (find (lambda (simple) (instance-of? simple type)) simples))

    (define (condition-predicate type)
      "(condition-predicate type) A procedure that tests for conditions with a component of TYPE."
      (checked-type 'condition-predicate type)
      (lambda (x)
        "(predicate x) Whether X is a condition that has a component of this type."
        (and (condition? x) (component-of type (components #f x)) #t)))

    (define (accessor who type procedure)
      (lambda (x)
        "(accessor condition) This field of CONDITION's first component that has it."
        (procedure (or (component-of type (components who x))
                       (%wrong-type who
                                    (format "a condition of type ~a" (%record-type-name type))
                                    x)))))

    (define (condition-accessor type procedure)
      "(condition-accessor type procedure) A procedure that calls PROCEDURE on a component of TYPE."
      (%check-procedure 'condition-accessor procedure)
      (accessor #f (checked-type 'condition-accessor type) procedure))

    (define (make-subtype name parent fields)
      (let ((who 'define-condition-type))
        (make-type name (checked-type who (type-of-name who parent)) fields)))

    (define (field-accessor who name field)
      (let* ((type (type-of-name who name))
             (fields (vector->list (record-type-field-names type))))
        (accessor who type
                  (record-accessor type (- (length fields) (length (memq field fields)))))))

    (document define-condition-type
      "(define-condition-type name parent constructor predicate (field accessor) ...) \
       Defines a type of simple conditions, and its procedures.")
    (define-syntax define-condition-type
      (syntax-rules ()
        ((_ name parent make is? (field get) ...)
         (begin (define name (make-subtype 'name parent '#(field ...)))
                (define make (record-constructor name))
                (define is? (condition-predicate (type-of-name 'name name)))
                (define get (field-accessor 'get name 'field)) ...))))

    (document &message "&message Says what happened.")
    (define-condition-type &message &condition make-message-condition message-condition?
      (message condition-message))
    (document &warning "&warning Something that need not stop the program.")
    (define-condition-type &warning &condition make-warning warning?)
    (document &serious "&serious Something that cannot be ignored.")
    (define-condition-type &serious &condition make-serious-condition serious-condition?)
    (document &error "&error A failure that is not the program's mistake.")
    (define-condition-type &error &serious make-error error?)
    (document &violation "&violation A mistake in the program.")
    (define-condition-type &violation &serious make-violation violation?)
    (document &assertion "&assertion A call with wrong arguments.")
    (define-condition-type &assertion &violation make-assertion-violation assertion-violation?)
    (document &irritants "&irritants Lists the values at fault.")
    (define-condition-type &irritants &condition make-irritants-condition irritants-condition?
      (irritants condition-irritants))
    (document &who "&who Names what objected.")
    (define-condition-type &who &condition make-who-condition who-condition? (who condition-who))
    (document &non-continuable "&non-continuable A handler returned from raise.")
    (define-condition-type &non-continuable &violation make-non-continuable-violation
      non-continuable-violation?)
    (document &implementation-restriction
      "&implementation-restriction Something beyond what Tally can do.")
    (define-condition-type &implementation-restriction &violation
      make-implementation-restriction-violation implementation-restriction-violation?)
    (document &lexical "&lexical Text that cannot be read.")
    (define-condition-type &lexical &violation make-lexical-violation lexical-violation?)
    (document &syntax "&syntax A form that cannot be expanded.")
    (define-condition-type &syntax &violation make-syntax-violation syntax-violation?
      (form syntax-violation-form) (subform syntax-violation-subform))
    (document &undefined "&undefined A name that is not bound.")
    (define-condition-type &undefined &violation make-undefined-violation undefined-violation?)
    (document &no-infinities "&no-infinities Never raised: flonums can be infinite.")
    (define-condition-type &no-infinities &implementation-restriction make-no-infinities-violation
      no-infinities-violation?)
    (document &no-nans "&no-nans Never raised: flonums can be NaN.")
    (define-condition-type &no-nans &implementation-restriction make-no-nans-violation
      no-nans-violation?)
    (document &i/o "&i/o A failure of input or output.")
    (define-condition-type &i/o &error make-i/o-error i/o-error?)
    (document &i/o-read "&i/o-read A failure to read.")
    (define-condition-type &i/o-read &i/o make-i/o-read-error i/o-read-error?)
    (document &i/o-write "&i/o-write A failure to write.")
    (define-condition-type &i/o-write &i/o make-i/o-write-error i/o-write-error?)
    (document &i/o-invalid-position "&i/o-invalid-position A position outside a port.")
    (define-condition-type &i/o-invalid-position &i/o make-i/o-invalid-position-error
      i/o-invalid-position-error? (position i/o-error-position))
    (document &i/o-filename "&i/o-filename A failure to use a named file.")
    (define-condition-type &i/o-filename &i/o make-i/o-filename-error i/o-filename-error?
      (filename i/o-error-filename))
    (document &i/o-file-protection "&i/o-file-protection A file that may not be used.")
    (define-condition-type &i/o-file-protection &i/o-filename make-i/o-file-protection-error
      i/o-file-protection-error?)
    (document &i/o-file-is-read-only "&i/o-file-is-read-only A file that may only be read.")
    (define-condition-type &i/o-file-is-read-only &i/o-file-protection
      make-i/o-file-is-read-only-error i/o-file-is-read-only-error?)
    (document &i/o-file-already-exists "&i/o-file-already-exists A file that was to be new.")
    (define-condition-type &i/o-file-already-exists &i/o-filename
      make-i/o-file-already-exists-error i/o-file-already-exists-error?)
    (document &i/o-file-does-not-exist "&i/o-file-does-not-exist A file that is missing.")
    (define-condition-type &i/o-file-does-not-exist &i/o-filename
      make-i/o-file-does-not-exist-error i/o-file-does-not-exist-error?)
    (document &i/o-port "&i/o-port A failure of some port.")
    (define-condition-type &i/o-port &i/o make-i/o-port-error i/o-port-error? (port i/o-error-port))
    (document &i/o-decoding "&i/o-decoding Bytes that stand for no character.")
    (define-condition-type &i/o-decoding &i/o-port make-i/o-decoding-error i/o-decoding-error?)
    (document &i/o-encoding "&i/o-encoding A character that a codec lacks.")
    (define-condition-type &i/o-encoding &i/o-port make-i/o-encoding-error i/o-encoding-error?
      (char i/o-encoding-error-char))

    ;;; From components to an error object

    (define (condition . conditions)
      "(condition condition ...) A condition with the components of all the CONDITIONs."
      (let ((simples (append-map (lambda (x) (components 'condition x)) conditions)))
        (define (field is? get default)
          (let ((simple (find is? simples)))
            (if simple (get simple) default)))
        (let ((who (field who-condition? condition-who #f))
              (message (field message-condition? condition-message #f))
              (irritants (field irritants-condition? condition-irritants '())))
          (%make-error-with (cond ((find lexical-violation? simples) 'read)
                                  ((find i/o-error? simples) 'file)
                                  (else 'error))
                            (string-append (cond ((symbol? who) (%message-from who ""))
                                                 ((string? who) (string-append who ": "))
                                                 (else ""))
                                           (if (string? message) message "the condition"))
                            (list-copy (if (and (string? message) (list? irritants))
                                           irritants
                                           simples))
                            simples))))

    ;; WHO may be #f.
    (define (raise-condition simple who message irritants)
      (raise (apply condition
                    simple
                    (append (if who (list (make-who-condition who)) '())
                            (list (make-message-condition message)
                                  (make-irritants-condition irritants))))))

    ;; A procedure that stands for NAME, which Tally lacks.
    (define (refusal name reason)
      (lambda arguments
        "(procedure x ...) Not supported: it raises an error that says so."
        (raise-condition (make-implementation-restriction-violation)
                         name
                         (string-append "not supported, as Tally has no " reason)
                         '())))

    ;;; From an error object to components

    (define (file-component message path)
      (cond ((not (string? path)) (make-i/o-error))
            ((string-contains message "No such file") (make-i/o-file-does-not-exist-error path))
            ((string-contains message "Read-only") (make-i/o-file-is-read-only-error path))
            ((string-contains message "Permission denied") (make-i/o-file-protection-error path))
            (else (make-i/o-filename-error path))))

    (define (kind-components problem message irritant)
      (case (%error-kind problem)
        ((read) (list (make-lexical-violation) (make-i/o-read-error)))
        ((syntax) (list (make-syntax-violation irritant #f)))
        ((unbound) (list (make-undefined-violation)))
        ((file) (list (file-component message irritant)))
        ((network) (list (make-i/o-error)))
        ((permission)
         (list (if (string-contains message "file")
                   (make-i/o-file-protection-error irritant)
                   (make-error))))
        ((out-of-memory limit) (list (make-implementation-restriction-violation)))
        ((break) (list (make-serious-condition)))
        (else (list (cond ((eq? (%error-attachment problem) #t) (make-error))
                          ((string-prefix? "an exception handler returned" message)
                           (make-non-continuable-violation))
                          (else (make-assertion-violation)))))))

    ;; A message starts with the name of what objected, if its first word ends with a colon.
    (define (error-components problem)
      (let* ((message (error-object-message problem))
             (irritants (error-object-irritants problem))
             (text (if (string? message) message ""))
             (space (string-index text #\space))
             (named? (and space (> space 1) (char=? (string-ref text (- space 1)) #\:))))
        (append (kind-components problem text (and (pair? irritants) (car irritants)))
                (if named?
                    (list (make-who-condition (string->symbol (substring text 0 (- space 1))))
                          (make-message-condition (string-copy text (+ space 1))))
                    (list (make-message-condition message)))
                (list (make-irritants-condition irritants)))))))

(define-library (rnrs conditions)
  (import (tally private rnrs conditions))
  (export condition simple-conditions condition? condition-predicate condition-accessor
          define-condition-type &condition &message make-message-condition message-condition?
          condition-message &warning make-warning warning? &serious make-serious-condition
          serious-condition? &error make-error error? &violation make-violation violation?
          &assertion make-assertion-violation assertion-violation? &irritants
          make-irritants-condition irritants-condition? condition-irritants &who make-who-condition
          who-condition? condition-who &non-continuable make-non-continuable-violation
          non-continuable-violation? &implementation-restriction
          make-implementation-restriction-violation implementation-restriction-violation? &lexical
          make-lexical-violation lexical-violation? &syntax make-syntax-violation syntax-violation?
          syntax-violation-form syntax-violation-subform &undefined make-undefined-violation
          undefined-violation?))

(define-library (tally private rnrs file-conditions)
  (import (tally private rnrs conditions))
  (export &i/o make-i/o-error i/o-error? &i/o-read make-i/o-read-error i/o-read-error? &i/o-write
          make-i/o-write-error i/o-write-error? &i/o-invalid-position
          make-i/o-invalid-position-error i/o-invalid-position-error? i/o-error-position
          &i/o-filename make-i/o-filename-error i/o-filename-error? i/o-error-filename
          &i/o-file-protection make-i/o-file-protection-error i/o-file-protection-error?
          &i/o-file-is-read-only make-i/o-file-is-read-only-error i/o-file-is-read-only-error?
          &i/o-file-already-exists make-i/o-file-already-exists-error
          i/o-file-already-exists-error? &i/o-file-does-not-exist
          make-i/o-file-does-not-exist-error i/o-file-does-not-exist-error? &i/o-port
          make-i/o-port-error i/o-port-error? i/o-error-port))

(define-library (rnrs exceptions)
  (export with-exception-handler guard raise raise-continuable else =>))
