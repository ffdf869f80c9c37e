;; What the eopl collection adds for the textbook Essentials of Programming Languages.
;; - A variant is a transparent struct, whose parent stands for its datatype.

(define-library (eopl datatype)
  (import (tally system) (tally private racket types) (tally private racket lambda)
          (only (tally private racket exceptions) error) (only (tally private racket printf) printf)
          (only (tally private racket struct) %core-instance?) (tally private racket sllgen)
          (only (racket pretty) pretty-write))
  (export define-datatype cases list-of maybe always? empty (rename error eopl:error)
          (rename printf eopl:printf) (rename pretty-write eopl:pretty-print)
          sllgen:make-define-datatypes (rename %grammar-datatypes sllgen:list-define-datatypes)
          sllgen:show-define-datatypes (rename %make-scanner sllgen:make-string-scanner)
          sllgen:make-string-parser sllgen:make-stream-parser
          (rename %make-rep-loop sllgen:make-rep-loop))
  (begin
    (define empty '())
    (define (always? x) #t)
    (define (maybe valid?) (lambda (x) (or (not x) (valid? x))))

    ;; The elements must pass FIRST and the OTHERS in turn, a whole number of times.
    (define (list-of first . others)
      (lambda (x)
        (let next ((x x) (tests '()))
          (if (pair? tests)
              (and (pair? x) ((car tests) (car x)) (next (cdr x) (cdr tests)))
              (or (null? x) (next x (cons first others)))))))

    ;;; Datatypes

    (define (name-in holder who) (identifier->symbol (syntax-identifier holder who)))

    (define (scan-variant! holder parent form body)
      (let* ((who (car form))
             (variant (syntax-list holder who 1 #f "a variant like (name (field predicate) ...)"))
             (fields (syntax-map-holders (lambda (field)
                                           (syntax-list field who 2 2 "(field predicate)"))
                                         (cdr variant)))
             (type (%make-struct-type (name-in variant who) parent
                                      (map (lambda (field) (name-in field who)) fields)
                                      'struct))
             (formals (map (lambda (field) (core-temporary)) fields)))
        (define (core-check field formal)
          (core-if (core-call #f (expand-expression (cdr field) (body-scope body)) formal)
                   core-void
                   (core-system-call #f error (core-quote (%record-type-name type))
                                     (core-quote "bad value for ~a field: ~e")
                                     (core-quote (name-in field who)) formal)))
        (body-define! body variant form
                      (lambda ()
                        (core-lambda (record-hidden-place) #f formals
                                     (core-sequence
                                      (append (map core-check fields formals)
                                              (list (apply core-system-call #f %record
                                                           (core-quote type)
                                                           formals)))))))
        (cons (%record-type-name type) type)))

    (define (scan-define-datatype form body)
      (let ((parent (%make-struct-type (name-in (cdr form) (car form)) #f '() 'struct))
            (x (core-temporary)))
        (body-define! body (cdr form) form (lambda () (core-quote parent)))
        (body-define! body (cddr form) form
                      (lambda () (core-lambda #f #f (list x) (%core-instance? x parent))))
        (hash-table-set! (%state-table 'racket-datatypes)
                         (identifier-meaning (cadr form) (body-scope body))
                         (cons parent
                               (syntax-map-holders (lambda (holder)
                                                     (scan-variant! holder parent form body))
                                                   (cdddr form))))))

    (define (expand-cases form scope)
      (let* ((who (car form))
             (datatype (or (hash-table-ref/default (%state-table 'racket-datatypes)
                                                   (identifier-meaning
                                                    (syntax-identifier (cdr form) who) scope)
                                                   #f)
                           (syntax-expected (cdr form) who "the name of a datatype")))
             (x (core-temporary))
             (value (expand-expression (cddr form) scope))
             (foreign (core-system-call form error (core-quote 'cases) (core-quote "not a ~a: ~e")
                                        (core-quote (%record-type-name (car datatype))) x)))
        (define (expand-variant clause type)
          (let* ((inner (scope-extend scope))
                 (size (%type-size type))
                 (variables (begin (syntax-list (cdr clause) who size size "a name for each field")
                                   (expand-formals (cdr clause) inner who))))
            (list 'bind
                  (map (lambda (variable index)
                         (list variable (core-system-call #f %record-ref x (core-quote type)
                                                          (core-quote index) (core-quote 'cases))))
                       variables
                       (iota size))
                  (expand-body (cddr clause) form inner))))
        (core-let
         x value
         (let next ((clauses (cdddr form)) (missing (cdr datatype)))
           (cond ((null? clauses)
                  (when (pair? missing)
                    (syntax-fail form who "missing cases for the following variants:"
                                 (map car missing)))
                  foreign)
                 ((syntax-else-clause? (begin (syntax-list clauses who 2 #f "a clause") clauses)
                                       scope who)
                  (core-if (%core-instance? x (car datatype))
                           (expand-body (cdar clauses) form scope)
                           foreign))
                 (else
                  (let* ((clause (car clauses))
                         (variant (or (assq (name-in clause who) missing)
                                      (syntax-fail clause who
                                                   "not a variant, or one that is repeated:"
                                                   (car clause))))
                         (chosen (expand-variant clause (cdr variant))))
                    (core-if (core-system-call #f %record? x (core-quote (cdr variant)))
                             chosen
                             (next (cdr clauses)
                                   (filter (lambda (other) (not (eq? other variant)))
                                           missing))))))))))

    ;;; Grammars, which must be known during expansion

    ;; The table that HOLDER quotes, or names.
    (define (table-in holder scope who)
      (let* ((form (car holder))
             (meaning (and (identifier? form) (identifier-meaning form scope))))
        (cond ((and (syntax-list? form 2 2) (syntax-keyword? (car form) scope 'quote))
               (syntax->datum (cadr form)))
              ((and (%cell? meaning) (%cell-bound? meaning)) (%cell-value meaning))
              ((%quoted-table meaning))
              (else (syntax-expected holder who "a quoted table, or the name of one")))))

    (define (scan-make-define-datatypes form body)
      (let ((scope (body-scope body)))
        (for-each (lambda (datatype) (scan-define-datatype
                                      (renaming-settle datatype form (make-hash-table eq?)) body))
                  (%grammar-datatypes (table-in (cdr form) scope (car form))
                                      (table-in (cddr form) scope (car form))))))

    (define (expand-parser make form scope)
      (let ((grammar (table-in (cddr form) scope (car form))))
        (apply core-system-call form make (expand-expression (cdr form) scope)
               (core-quote grammar)
               (map (lambda (production)
                      (core-lambda form #f '()
                                   (expand-expression (syntax-holder form (caddr production))
                                                      scope)))
                    grammar))))

    (define (expand-make-string-parser form scope) (expand-parser %make-string-parser form scope))
    (define (expand-make-stream-parser form scope) (expand-parser %make-stream-parser form scope))

    (define (sllgen:show-define-datatypes lexicon grammar)
      (for-each pretty-write (%grammar-datatypes lexicon grammar)))

    (define-syntax define-datatype
      (%special 'definition scan-define-datatype 2 #f
                "(define-datatype name predicate variant ...)"))
    (define-syntax cases
      (%special 'expression expand-cases 2 #f
                "(cases datatype value (variant (field ...) body ...) ...)"))
    (define-syntax sllgen:make-define-datatypes
      (%special 'definition scan-make-define-datatypes 2 2
                "(sllgen:make-define-datatypes lexicon grammar)"))
    (define-syntax sllgen:make-string-parser
      (%special 'expression expand-make-string-parser 2 2
                "(sllgen:make-string-parser lexicon grammar)"))
    (define-syntax sllgen:make-stream-parser
      (%special 'expression expand-make-stream-parser 2 2
                "(sllgen:make-stream-parser lexicon grammar)"))))
