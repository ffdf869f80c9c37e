;; Racket's kinds of record: struct types, keywords and mutable pairs.
;; - An instance of a subtype has its parent's fields first.
;; - In this folder, an exported name that starts with % is for the other files, not for programs.

(define-library (tally private racket types)
  (import (tally system))
  (export %define-type %make-struct-type %traits-of %type-parent %type-family %type-guard
          %set-type-guard! %set-type-writer! %type-size %record-shape %record-writer %instance?
          %subtype-instance? %struct-ref %struct-set! %hidden-fields %make-keyword %keyword-name
          %intern %pairs-are-mutable?
          %absent %absent? %state-table %define-parameter keyword? keyword->string string->keyword
          keyword<? mcons mpair? mcar mcdr set-mcar! set-mcdr! struct? struct-type? struct->vector)
  (begin
    ;; A shape says how a record is printed. It is a string, or (style name part ...), where STYLE
    ;; is struct, prefab, hash, set or mpair. A built-in type has a procedure that gives it.
    (define-record-type <traits>
      (make-traits parent visibility family shape)
      #f
      (parent traits-parent)
      (visibility traits-visibility) ; of its own fields: #f, struct or prefab
      (family traits-family)         ; a pair whose car says whether it has subtypes
      (shape traits-shape)
      (guard traits-guard set-traits-guard!)
      (writer traits-writer set-traits-writer!))

    (define (make-type name fields equality parent visibility shape)
      (let ((traits (make-traits parent visibility (list #f) shape)))
        (set-traits-guard! traits #f)
        (set-traits-writer! traits #f)
        (%make-record-type-with name fields equality (cons shown-parts traits))))

    (define (type-traits type)
      (let ((traits (%record-type-traits type)))
        (and traits (%record? (cdr traits) <traits>) (cdr traits))))

    (define (shown-parts x)
      (let ((shape (and (not (%record-writer x)) (%record-shape x))))
        (if (pair? shape) (cddr shape) '())))

    (define (%traits-of x) (type-traits (%record-type-of x)))
    (define (%type-parent type) (traits-parent (type-traits type)))
    (define (%type-family type) (traits-family (type-traits type)))
    (define (%type-guard type) (traits-guard (type-traits type)))
    (define (%set-type-guard! type guard) (set-traits-guard! (type-traits type) guard))
    (define (%set-type-writer! type writer) (set-traits-writer! (type-traits type) writer))
    (define (%type-size type) (if type (length (%record-type-fields type)) 0))

    ;; Stands for an argument or an entry that is missing.
    (define %absent (%record (%make-record-type 'absent '())))
    (define (%absent? x) (eq? x %absent))

    ;; A weak table of the running top level's.
    (define (%state-table name)
      (top-level-state (top-level-in-use) name make-weak-hash-table))

    ;; The first object equal to X that the running top level has met.
    (define (%intern x)
      (let ((table (top-level-state (top-level-in-use) 'racket-interned make-hash-table)))
        (or (hash-table-ref/default table x #f) (begin (hash-table-set! table x x) x))))

    ;; See literals.sld.
    (define (%pairs-are-mutable?)
      (top-level-state (top-level-in-use) 'racket-mutable-pairs #f))

    ;; The image holds no thread cells, so this parameter is bound when it is first set.
    (define-syntax %define-parameter
      (syntax-rules ()
        ((_ name default)
         (define name
           (%make-builtin-parameter (lambda (value) (bind-once! name value))
                                    (lambda (value) (or value default)))))))

    (define (bind-once! parameter value)
      (unless (%parameter-cell parameter)
        (%set-parameters! (%bind-parameter (%parameters) parameter value)))
      value)

    ;;; Built-in types

    (define-syntax %define-type
      (syntax-rules ()
        ((_ (type name equality shape) (make field ...) predicate access ...)
         (begin (define type (make-type 'name '(field ...) equality #f #f shape))
                (define (make field ...) (%record type field ...))
                (define (predicate x) (%record? x type))
                (define-field type . access) ...))))

    (define-syntax define-field
      (syntax-rules ()
        ((_ type index accessor) (define (accessor x) (%record-ref x type index 'accessor)))
        ((_ type index accessor modifier)
         (begin (define-field type index accessor)
                (define (modifier x value) (%record-set! x type index value 'modifier))))))

    (%define-type (<keyword> keyword #t (lambda (x) (string-append "#:" (keyword->string x))))
      (%make-keyword name) keyword? (0 %keyword-name))

    (define (keyword->string keyword)
      (symbol->string (%record-ref keyword <keyword> 0 'keyword->string)))

    (define (string->keyword name) (%intern (%make-keyword (string->symbol name))))
    (define (keyword<? . keywords) (apply string<? (map keyword->string keywords)))

    (%define-type (<mpair> mpair #t (lambda (x) (list 'mpair 'mcons (mcar x) (mcdr x))))
      (mcons first rest) mpair? (0 mcar set-mcar!) (1 mcdr set-mcdr!))

    ;;; Structs

    (define (wholly-visible? type)
      (or (not type)
          (and (traits-visibility (type-traits type)) (wholly-visible? (%type-parent type)))))

    ;; A parent in the image must have been marked as one already.
    (define (%make-struct-type name parent fields visibility)
      (when (and parent (not (car (%type-family parent))))
        (set-car! (%type-family parent) #t))
      (make-type name
                 (if parent (append (%record-type-fields parent) fields) fields)
                 (and visibility (wholly-visible? parent))
                 parent
                 visibility
                 #f))

    (define (%subtype-instance? x type)
      (let next ((traits (%traits-of x)))
        (let ((parent (and traits (traits-parent traits))))
          (and parent (or (eq? parent type) (next (type-traits parent)))))))

    (define (%instance? x type)
      (or (%record? x type) (%subtype-instance? x type)))

    (define (%struct-ref x type index who)
      (%record-ref x (if (%subtype-instance? x type) (%record-type-of x) type) index who))

    (define (%struct-set! x type index value who)
      (%record-set! x (if (%subtype-instance? x type) (%record-type-of x) type) index value who))

    ;; Stands for a run of fields that cannot be seen.
    (define %hidden-fields (%record (make-type 'hidden '() #f #f #f (lambda (x) "..."))))

    ;; The fields of the struct X, or #f if it is opaque all through.
    (define (visible-fields x)
      (let next ((type (%record-type-of x)) (rest (reverse (%record-fields x))) (shown '())
                 (visible? #f))
        (if type
            (let* ((parent (%type-parent type))
                   (others (list-tail rest (- (%type-size type) (%type-size parent)))))
              (cond ((traits-visibility (type-traits type))
                     (do ((rest rest (cdr rest)) (shown shown (cons (car rest) shown)))
                         ((eq? rest others) (next parent others shown #t))))
                    ((and (pair? shown) (eq? (car shown) %hidden-fields))
                     (next parent others shown visible?))
                    (else (next parent others (cons %hidden-fields shown) visible?))))
            (and visible? shown))))

    ;; #f if X is opaque, or is not one of Racket's records.
    (define (%record-shape x)
      (let ((traits (%traits-of x)))
        (cond ((not traits) #f)
              ((traits-shape traits) ((traits-shape traits) x))
              ((visible-fields x)
               => (lambda (fields)
                    (cons (or (traits-visibility traits) 'struct)
                          (cons (%record-type-name (%record-type-of x)) fields))))
              (else #f))))

    ;; The procedure of a program's own that prints X, or #f.
    (define (%record-writer x)
      (let next ((traits (%traits-of x)))
        (and traits (or (traits-writer traits) (next (type-traits (traits-parent traits)))))))

    (define (struct? x)
      (and (%traits-of x) (visible-fields x) #t))

    (define (struct-type? x)
      (and (type-traits x) #t))

    (define (struct->vector x)
      (list->vector
       (cons (string->symbol (string-append "struct:" (printed-type-name x)))
             (map (lambda (field) (if (eq? field %hidden-fields) '... field))
                  (or (and (%traits-of x) (visible-fields x)) '(...))))))))
