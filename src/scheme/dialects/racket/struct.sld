;; struct and define-struct.
;; - A type is made during expansion, so that its procedures hold it as a constant. In a body,
;;   that one is only a model for those that are made as the body runs.
;; - A table leads from the variable that has a struct's name to its type, for subtypes, patterns,
;;   struct-copy and struct-out. So whoever imports the variable has those too.

(define-library (tally private racket struct)
  (import (tally system) (tally private racket types) (tally private racket lambda)
          (tally private racket exceptions) (only (tally private racket date) %date-structs)
          (only (srfi 1) split-at))
  (export %struct-named %struct-names %core-instance? %core-field struct define-struct struct-copy
          prop:custom-write)
  (begin
    ;;; Finding a type

    (define built-in-structs (append %exn-structs %date-structs))

    ;; A pair of the type and the names that its definition bound, or #f.
    (define (declaration-of identifier scope)
      (cond ((not (identifier? identifier)) #f)
            ((assq (%syntax-value identifier scope) built-in-structs)
             => (lambda (entry) (list (cdr entry))))
            (else (hash-table-ref/default (%state-table 'racket-structs)
                                          (identifier-meaning identifier scope)
                                          #f))))

    (define (%struct-named identifier scope)
      (let ((declaration (declaration-of identifier scope)))
        (and declaration (car declaration))))

    (define (checked-declaration holder scope who)
      (or (declaration-of (car holder) scope) (syntax-expected holder who "the name of a struct")))

    (define (%struct-names holder scope who)
      (cdr (checked-declaration holder scope who)))

    ;;; Core forms. X is evaluated more than once.

    (define (core-type type)
      (hash-table-ref/default (%state-table 'racket-local-structs) type (core-quote type)))

    (define (%core-instance? x type)
      (list 'or
            (core-system-call #f %record? x (core-type type))
            (list 'and
                  (core-system-call #f car (core-quote (%type-family type)))
                  (core-system-call #f %subtype-instance? x (core-type type)))))

    (define (core-access exact general x type index . more)
      (define (calling procedure)
        (apply core-system-call #f procedure x (core-type type) (core-quote index) more))
      (core-if (core-system-call #f %record? x (core-type type)) (calling exact)
               (calling general)))

    (define (%core-field x type index who)
      (core-access %record-ref %struct-ref x type index (core-quote who)))

    ;;; Guards

    (define (guarded? type)
      (and type (or (%type-guard type) (guarded? (%type-parent type)))))

    (define (construct-guarded type . fields)
      (let next ((level type) (fields fields))
        (cond ((not level) (apply %record type fields))
              ((not (%type-guard level)) (next (%type-parent level) fields))
              (else
               (let*-values (((own others) (split-at fields (%type-size level)))
                             (checked (apply (%type-guard level)
                                             (append own (list (%record-type-name type))))))
                 (unless (= (length checked) (length own))
                   (%fail 'error "struct: the guard must return a value for each field of"
                          (%record-type-name level)))
                 (next (%type-parent level) (append checked others)))))))

    (define (core-construct place type fields)
      (apply core-system-call place (if (guarded? type) construct-guarded %record) (core-type type)
             fields))

    ;;; Definitions

    (define prop:custom-write 'prop:custom-write)

    (define (refuse holder who what)
      (syntax-fail holder who (string-append what " is not supported")))

    ;; An association list from the name of each option to the forms that follow it.
    (define (parse-options forms who)
      (if (null? forms)
          '()
          (let* ((name (if (keyword? (car forms))
                           (%keyword-name (car forms))
                           (syntax-expected forms who "a keyword")))
                 (count (case name
                          ((transparent mutable prefab authentic sealed) 0)
                          ((guard inspector constructor-name extra-constructor-name) 1)
                          ((property methods) 2)
                          (else (refuse forms who (string-append "#:" (symbol->string name)))))))
            (unless (> (length forms) count)
              (syntax-fail forms who "expected more after" (car forms)))
            (cons (cons name (cdr forms)) (parse-options (list-tail (cdr forms) count) who)))))

    ;; A pair of the name of the field in HOLDER, and whether it is marked as mutable.
    (define (parse-field holder who)
      (if (pair? (car holder))
          (let ((parts (syntax-list holder who 1 #f "a field")))
            (cons (identifier->symbol (syntax-identifier parts who))
                  (assq 'mutable (parse-options (cdr parts) who))))
          (cons (identifier->symbol (syntax-identifier holder who)) #f)))

    (define (visibility-of options)
      (cond ((assq 'prefab options) 'prefab)
            ((assq 'transparent options) 'struct)
            ((assq 'inspector options) => (lambda (option) (and (not (cadr option)) 'struct)))
            (else #f)))

    (define (joined . parts)
      (string->symbol
       (apply string-append
              (map (lambda (part)
                     (if (string? part) part (symbol->string (identifier->symbol part))))
                   parts))))

    ;; Has BODY evaluate the guard and the printer that OPTIONS give TYPE.
    (define (scan-behaviour! type options form body)
      (define (install! setter expand)
        (body-add! body #f form
                   (lambda ()
                     (core-system-call form setter (core-type type) (expand (body-scope body))))))
      (define (check-name holder wanted)
        (unless (eq? (identifier->symbol (syntax-identifier holder (car form))) wanted)
          (refuse holder (car form) (symbol->string (identifier->symbol (car holder))))))
      (for-each
       (lambda (option)
         (let ((rest (cdr option)))
           (case (car option)
             ((guard)
              (%set-type-guard! type #t)
              (install! %set-type-guard! (lambda (scope) (expand-expression rest scope))))
             ((property)
              (check-name rest 'prop:custom-write)
              (install! %set-type-writer! (lambda (scope) (expand-expression (cdr rest) scope))))
             ((methods)
              (check-name rest 'gen:custom-write)
              (let ((definitions (syntax-list (cdr rest) (car form) 1 #f "a list of definitions")))
                (install! %set-type-writer!
                          (lambda (scope)
                            (expand-body (append definitions '(write-proc)) form scope))))))))
       options))

    ;; Has BODY make a type like TYPE each time that it runs, and use that in its place.
    (define (scan-local-type! type parent fields visibility form body)
      (let ((local (make-local (core-temporary) #f)))
        (hash-table-set! (%state-table 'racket-local-structs) type (local-variable local))
        (body-add! body local form
                   (lambda ()
                     (core-system-call form %make-struct-type (core-quote (%record-type-name type))
                                       (core-type parent) (core-quote fields)
                                       (core-quote visibility))))))

    ;; NAME and PARENT are holders, and REST starts at the fields.
    (define (scan-struct-parts form body name parent rest maker?)
      (let* ((who (car form))
             (scope (body-scope body))
             (identifier (syntax-identifier name who))
             (parent (and parent (car (checked-declaration parent scope who))))
             (fields (syntax-map-holders (lambda (holder) (parse-field holder who))
                                         (syntax-list rest who 0 #f "a list of fields")))
             (options (parse-options (cdr rest) who))
             (type (%make-struct-type (identifier->symbol identifier) parent (map car fields)
                                      (visibility-of options)))
             (names '()))
        (define (define! identifier expand)
          (set! names (cons identifier names))
          (body-define! body (syntax-holder name identifier) form expand))
        (define (define-procedure! identifier count expand)
          (define! identifier
                   (lambda ()
                     (let ((formals (map (lambda (index) (core-temporary)) (iota count))))
                       (core-lambda (record-hidden-place) #f formals (apply expand formals))))))
        (define (define-constructor! identifier)
          (define-procedure! identifier (%type-size type)
                             (lambda fields (core-construct #f type fields))))
        (define (define-field! field index)
          (let ((accessor (joined identifier "-" (car field)))
                (modifier (joined "set-" identifier "-" (car field) "!")))
            (define-procedure! accessor 1 (lambda (x) (%core-field x type index accessor)))
            (when (or (cdr field) (assq 'mutable options))
              (define-procedure! modifier 2
                                 (lambda (x value)
                                   (core-access %record-set! %struct-set! x type index value
                                                (core-quote modifier)))))))
        (unless (or (scope-top? scope) (assq 'prefab options))
          (scan-local-type! type parent (map car fields) (visibility-of options) form body))
        (define-constructor! identifier)
        (let ((maker (cond ((or (assq 'constructor-name options)
                                (assq 'extra-constructor-name options))
                            => (lambda (option) (syntax-identifier (cdr option) who)))
                           (else (and maker? (joined "make-" identifier))))))
          (when (and maker (not (eq? maker identifier))) (define-constructor! maker)))
        (define! (joined "struct:" identifier) (lambda () (core-type type)))
        (define-procedure! (joined identifier "?") 1 (lambda (x) (%core-instance? x type)))
        (for-each define-field! fields (iota (length fields) (%type-size parent)))
        (hash-table-set! (%state-table 'racket-structs) (identifier-meaning identifier scope)
                         (cons type names))
        (scan-behaviour! type options form body)))

    (define (scan-struct form body)
      (if (and (identifier? (caddr form)) (pair? (cdddr form)))
          (scan-struct-parts form body (cdr form) (cddr form) (cdddr form) #f)
          (scan-struct-parts form body (cdr form) #f (cddr form) #f)))

    (define (scan-define-struct form body)
      (if (pair? (cadr form))
          (let ((names (syntax-list (cdr form) (car form) 2 2 "(name parent)")))
            (scan-struct-parts form body names (cdr names) (cddr form) #t))
          (scan-struct-parts form body (cdr form) #f (cddr form) #t)))

    ;;; struct-copy

    ;; The index of the field that CLAUSE names, which is (field [#:parent name] value).
    (define (field-index clause type scope who)
      (let* ((owner (if (%syntax-option? (cdr clause) 'parent)
                        (car (checked-declaration (cddr clause) scope who))
                        type))
             (found (memq (identifier->symbol (syntax-identifier clause who))
                          (list-tail (%record-type-fields owner)
                                     (%type-size (%type-parent owner))))))
        (unless found (syntax-fail clause who "the struct has no such field:" (car clause)))
        (- (%type-size owner) (length found))))

    (define (expand-struct-copy form scope)
      (let* ((who (car form))
             (type (car (checked-declaration (cdr form) scope who)))
             (old (core-temporary))
             (original (expand-expression (cddr form) scope))
             (changes (syntax-map-holders
                       (lambda (holder)
                         (let ((clause (syntax-list holder who 2 4 "[field value]")))
                           (list (field-index clause type scope who)
                                 (core-temporary)
                                 (expand-expression (list-tail clause (- (length clause) 1))
                                                    scope))))
                       (cdddr form))))
        (define (field index)
          (cond ((assv index changes) => cadr)
                (else (%core-field old type index 'struct-copy))))
        (list 'bind
              (cons (list old original) (map cdr changes))
              (core-construct form type (map field (iota (%type-size type)))))))

    (define-syntax struct
      (%special 'definition scan-struct 2 #f "(struct name [parent] (field ...) option ...)"))
    (define-syntax define-struct
      (%special 'definition scan-define-struct 2 #f "(define-struct name (field ...) option ...)"))
    (define-syntax struct-copy
      (%special 'expression expand-struct-copy 2 #f
                "(struct-copy name struct [field value] ...)"))))
