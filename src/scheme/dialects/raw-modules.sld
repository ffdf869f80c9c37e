;; Racket's primitive module forms, by which R5RS and SICP programs use other modules.

(define-library (tally private raw-modules)
  (import (tally system))
  (export #%require #%provide)
  (begin
    (define (name-in holder who)
      (identifier->symbol (syntax-identifier holder who)))

    (define (prefixed prefix name)
      (string->symbol (string-append (symbol->string prefix) (symbol->string name))))

    (define (spec-operator spec)
      (and (syntax-list? spec 1 #f) (syntax->datum (car spec))))

    ;; A table of the bindings that the specification in HOLDER names.
    (define (required loader holder who)
      (let ((spec (car holder)))
        (define (shaped least most usage)
          (syntax-list holder who least most usage))
        (define (apply-set operator exports operands)
          (import-set-apply operator (%cons-at spec operator (cons #f operands)) exports))
        (case (spec-operator spec)
          ((only)
           (shaped 2 #f "(only module name ...)")
           (apply-set 'only (required loader (cdr spec) who) (cddr spec)))
          ((all-except)
           (shaped 2 #f "(all-except module name ...)")
           (apply-set 'except (required loader (cdr spec) who) (cddr spec)))
          ((prefix)
           (shaped 3 3 "(prefix name module)")
           (apply-set 'prefix (required loader (cddr spec) who) (list (cadr spec))))
          ((prefix-all-except)
           (shaped 3 #f "(prefix-all-except name module name ...)")
           (apply-set 'prefix
                      (apply-set 'except (required loader (cddr spec) who) (cdddr spec))
                      (list (cadr spec))))
          ((rename)
           (shaped 4 4 "(rename module new-name name)")
           (apply-set 'rename
                      (apply-set 'only (required loader (cdr spec) who) (cdddr spec))
                      (list (list (cadddr spec) (caddr spec)))))
          (else (module-path-exports loader holder who)))))

    (define (scan-require form body)
      (let ((loader (body-declaration-loader body form)))
        (syntax-map-holders (lambda (holder)
                              (namespace-import! (scope-namespace (body-scope body))
                                                 (required loader holder (car form))))
                            (cdr form))))

    (define-syntax #%require
      (%special 'definition scan-require 0 #f
                "(#%require specification ...) Binds what files and Racket's collections provide."))

    (define (provide! exports holder who body)
      (let ((spec (car holder))
            (scope (body-scope body)))
        (define (add! name outside)
          (let ((binding (scope-lookup scope name)))
            (unless (binding-defined? binding)
              (syntax-fail holder who "the module neither defines nor requires" name))
            (hash-table-set! exports outside (binding-exported binding))))
        (define (names-in holders)
          (syntax-map-holders (lambda (holder) (name-in holder who)) holders))
        (define (add-defined! prefix others)
          (let ((others (names-in others)))
            (for-each (lambda (entry)
                        (when (and (binding-defined? (cdr entry)) (not (memq (car entry) others)))
                          (add! (car entry) (if prefix (prefixed prefix (car entry)) (car entry)))))
                      (namespace-entries (scope-namespace scope)))))
        (define (operands least most usage)
          (cdr (syntax-list holder who least most usage)))
        (case (spec-operator spec)
          ((#f) (add! (syntax-identifier holder who) (name-in holder who)))
          ((rename)
           (let ((names (operands 3 3 "(rename name new-name)")))
             (add! (syntax-identifier names who) (name-in (cdr names) who))))
          ((all-defined all-defined-except) (add-defined! #f (cdr spec)))
          ((prefix-all-defined prefix-all-defined-except)
           (let ((names (operands 2 #f "a prefix")))
             (add-defined! (name-in names who) (cdr names))))
          ((all-from all-from-except)
           (let* ((parts (operands 2 #f "(all-from module)"))
                  (others (names-in (cdr parts))))
             (hash-table-walk (module-path-exports (body-loader body) parts who)
                              (lambda (name binding)
                                (when (and (not (memq name others))
                                           (eq? (scope-lookup scope name) binding))
                                  (add! name name))))))
          (else (syntax-fail holder who "this specification is not supported:" spec)))))

    (define (scan-provide form body)
      (body-provide! body
                     form
                     (lambda (exports)
                       (syntax-map-holders (lambda (holder)
                                             (provide! exports holder (car form) body))
                                           (cdr form)))))

    (define-syntax #%provide
      (%special 'definition scan-provide 0 #f
                "(#%provide specification ...) Offers names to the files that require this one."))))
