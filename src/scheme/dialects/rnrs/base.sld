;; (rnrs base). It has bindings of its own only where R6RS and R7RS differ.

(define-library (tally private rnrs keywords)
  (import (tally system) (tally private rnrs conditions))
  (export (rename definition define) (rename assertion assert) (rename splicing-let let-syntax)
          (rename splicing-letrec letrec-syntax) (rename template quasiquote) identifier-syntax)
  (begin
    (define (scan-definition form body)
      (if (and (identifier? (cadr form)) (null? (cddr form)))
          (body-define! body (cdr form) form (lambda () core-void))
          (scan-define form body)))

    (define-syntax definition
      (%special 'definition scan-definition 1 #f
                "(define name [value]) or (define (name . formals) body ...) Binds a variable."))

    (define (expand-assertion form scope)
      (list 'or
            (expand-expression (cdr form) scope)
            (core-system-call form raise-assertion (core-quote (syntax->datum (cadr form))))))

    (define (raise-assertion expression)
      (raise-condition (make-assertion-violation) #f "assertion failed:" (list expression)))

    (define-syntax assertion
      (%special 'expression expand-assertion 1 1
                "(assert test) The value of TEST. If that is #f, raises an assertion violation."))

    ;; TEMPLATE, in which each element such as (unquote a b) has become (unquote a) (unquote b).
    ;; DEPTH counts the quasiquotes around it.
    (define (split-unquotes template depth scope)
      (define (headed? form name)
        (and (pair? form) (syntax-keyword? (car form) scope name) (list? form)))
      (define (escape? form)
        (or (headed? form 'unquote) (headed? form 'unquote-splicing)))
      (define (inside depth)
        (%cons-at template (car template) (split-unquotes (cdr template) depth scope)))
      (cond ((vector? template)
             (%freeze! (list->vector (split-unquotes (vector->list template) depth scope))))
            ((not (pair? template)) template)
            ((escape? template) (if (= depth 1) template (inside (- depth 1))))
            ((headed? template 'quasiquote) (inside (+ depth 1)))
            ((and (= depth 1) (escape? (car template)))
             (let next ((operands (cdar template)))
               (if (null? operands)
                   (split-unquotes (cdr template) depth scope)
                   (%cons-at template
                             (%cons-at (car template) (caar template)
                                       (syntax-holder operands (car operands)))
                             (next (cdr operands))))))
            (else (%cons-at template
                            (split-unquotes (car template) depth scope)
                            (split-unquotes (cdr template) depth scope)))))

    ;; One that is vast may be circular, and is left as it is.
    (define (expand-template form scope)
      (expand-quasiquote
       (if (< (syntax-spend-fuel form 100000) 0)
           form
           (%cons-at form (car form)
                     (syntax-holder (cdr form) (split-unquotes (cadr form) 1 scope))))
       scope))

    (define-syntax template
      (%special 'expression expand-template 1 1
                "(quasiquote template) TEMPLATE as data. An unquote may have many operands."))

    ;; FORM, with each identifier that is a key of the association list RENAMINGS replaced.
    (define (substitute form renamings seen)
      (define (inside part)
        (substitute part renamings seen))
      (cond ((identifier? form) (cdr (or (assq form renamings) (cons form form))))
            ((not (or (pair? form) (vector? form))) form)
            ((hash-table-ref/default seen form #f))
            (else (hash-table-set! seen form form)
                  (let ((copy (if (pair? form)
                                  (%cons-at form (inside (car form)) (inside (cdr form)))
                                  (%freeze! (vector-map inside form)))))
                    (hash-table-set! seen form copy)
                    copy))))

    ;; The body's definitions belong to SCOPE, so the keywords are bound there too, under aliases
    ;; that only the body has.
    (define (keyword-splicer recursive?)
      (lambda (form scope)
        (let* ((who (car form))
               (bindings (syntax-map-holders
                          (lambda (holder) (syntax-list holder who 2 2 "(keyword transformer)"))
                          (syntax-list (cdr form) who 0 #f "a list of bindings")))
               (renamings (map (lambda (binding)
                                 (let ((keyword (syntax-identifier binding who)))
                                   (cons keyword (make-alias keyword scope #f))))
                               bindings)))
          (define (renamed form)
            (substitute form renamings (make-hash-table eq?)))
          (when (scope-top? scope) (forgo-sharing))
          (for-each (lambda (binding renaming)
                      (scope-bind! scope
                                   (cdr renaming)
                                   (expand-transformer ((if recursive? renamed values)
                                                        (cdr binding))
                                                       scope who #f)))
                    bindings
                    renamings)
          (renamed (cddr form)))))

    (define-syntax splicing-let
      (%special 'splice (keyword-splicer #f) 1 #f
                "(let-syntax ((keyword transformer) ...) form ...) Like begin, with local macros."))

    (define-syntax splicing-letrec
      (%special 'splice (keyword-splicer #t) 1 #f
                "(letrec-syntax ((keyword transformer) ...) form ...) \
                 Like let-syntax, but the macros may use each other."))

    ;; Each kind of use becomes a rule of syntax-rules: (self kind keyword . operands).
    (define (make-identifier-transformer form scope body)
      (define (fresh name)
        (make-alias name scope #f))
      (define (at . parts) ; the last is the tail
        (if (null? (cdr parts)) (car parts) (%cons-at form (car parts) (apply at (cdr parts)))))
      (define (rule kind keyword operands template)
        (at (at (fresh 'self) kind keyword operands) template '()))
      (let* ((who (car form))
             (assignable? (pair? (cddr form)))
             (reading (if assignable?
                          (syntax-list (cdr form) who 2 2 "(name template)")
                          (list (fresh 'keyword) (cadr form))))
             (writing (and assignable?
                           (syntax-list (cddr form) who 2 2 "((set! name pattern) template)")))
             (target (and writing (syntax-list writing who 3 3 "(set! name pattern)")))
             (operands (fresh 'operands))
             (transform
              (make-rules-transformer
               (at who
                   '()
                   (rule "reference" (car reading) '() (cadr reading))
                   (rule "call" (car reading) operands (at (cadr reading) operands))
                   (if writing
                       (at (rule "assignment" (cadr target) (cddr target) (cadr writing)) '())
                       '()))
               scope
               body)))
        (define (expand kind place keyword operands use-scope home)
          (transform (%cons-at place keyword
                               (%cons-at place kind (%cons-at place keyword operands)))
                     use-scope
                     home))
        (case-lambda
          ((use use-scope home) (expand "call" use (car use) (cdr use) use-scope home))
          ((holder value use-scope home)
           (when (and value (not writing))
             (syntax-fail holder 'set! "this keyword cannot be assigned:" (car holder)))
           (expand (if value "assignment" "reference") holder (car holder) (or value '())
                   use-scope home)))))

    (define-syntax identifier-syntax
      (%special 'transformer make-identifier-transformer 1 2
                "(identifier-syntax template) or \
                 (identifier-syntax (name template) ((set! name pattern) template)) \
                 A macro whose keyword is used like a variable."))))

(define-library (tally private rnrs base)
  (import (tally system) (tally private rnrs support) (tally private rnrs conditions)
          (prefix (only (scheme base) map for-each vector-map vector-for-each string-for-each
                        number->string)
                  plain-))
  (export error assertion-violation map for-each vector-map vector-for-each string-for-each div mod
          div-and-mod div0 mod0 div0-and-mod0 real-valued? rational-valued? integer-valued?
          number->string)
  (begin
    (define (raise-checked caller simple who message irritants)
      (unless (or (not who) (symbol? who) (string? who))
        (%wrong-type caller "a symbol, a string or #f for who" who))
      (unless (string? message)
        (%wrong-type caller "a string for the message, after who" message))
      (raise-condition simple who message irritants))

    (define (error who message . irritants)
      "(error who message irritant ...) Raises an &error condition. WHO may be #f."
      (raise-checked 'error (make-error) who message irritants))

    (define (assertion-violation who message . irritants)
      "(assertion-violation who message irritant ...) Raises an &assertion condition."
      (raise-checked 'assertion-violation (make-assertion-violation) who message irritants))

    ;;; Walks

    (define-syntax define-walk
      (syntax-rules ()
        ((_ name plain is? size what text)
         (define name
           (case-lambda
             ((procedure sequence) text (plain procedure sequence))
             ((procedure first . others)
              (check-same-size 'name is? size what (cons first others))
              (apply plain procedure first others)))))))

    (define-walk map plain-map list? length "a list"
      "(map procedure list ...) A list of PROCEDURE's results. The LISTs are of one length.")
    (define-walk for-each plain-for-each list? length "a list"
      "(for-each procedure list ...) Calls PROCEDURE in order. The LISTs are of one length.")
    (define-walk vector-map plain-vector-map vector? vector-length "a vector"
      "(vector-map procedure vector ...) Like map, for vectors of one length.")
    (define-walk vector-for-each plain-vector-for-each vector? vector-length "a vector"
      "(vector-for-each procedure vector ...) Like for-each, for vectors of one length.")
    (define-walk string-for-each plain-string-for-each string? string-length "a string"
      "(string-for-each procedure string ...) Like for-each, for strings of one length.")

    ;;; Numbers

    (define (divide who x y)
      (unless (and (real? x) (finite? x)) (%wrong-type who "a finite real number" x))
      (unless (real? y) (%wrong-type who "a real number" y))
      (cond ((zero? y) (fail who "division by zero, of" x))
            ((not (and (exact-integer? x) (exact-integer? y)))
             ((if (> y 0) floor ceiling) (/ x y)))
            ((> y 0) (floor-quotient x y))
            (else (- (floor-quotient x (- y))))))

    (define (divide-centered who x y)
      (let ((n (divide who x y)))
        (cond ((< (* 2 (- x (* n y))) (abs y)) n)
              ((> y 0) (+ n 1))
              (else (- n 1)))))

    (define (div x y)
      "(div x y) The integer n for which X - nY is from 0 up to, but not including, |Y|."
      (divide 'div x y))

    (define (mod x y)
      "(mod x y) X - nY, where n is (div X Y). It is never negative."
      (if (and (exact-integer? x) (exact-integer? y) (> y 0))
          (modulo x y)
          (- x (* (divide 'mod x y) y))))

    (define (div-and-mod x y)
      "(div-and-mod x y) The results of div and mod, as two values."
      (let ((n (divide 'div-and-mod x y)))
        (values n (- x (* n y)))))

    (define (div0 x y)
      "(div0 x y) The integer n for which X - nY is from -|Y|/2 up to, but not including, |Y|/2."
      (divide-centered 'div0 x y))

    (define (mod0 x y)
      "(mod0 x y) X - nY, where n is (div0 X Y)."
      (- x (* (divide-centered 'mod0 x y) y)))

    (define (div0-and-mod0 x y)
      "(div0-and-mod0 x y) The results of div0 and mod0, as two values."
      (let ((n (divide-centered 'div0-and-mod0 x y)))
        (values n (- x (* n y)))))

    (define number->string
      (case-lambda
        ((z)
         "(number->string z [radix precision]) The text of Z. PRECISION is ignored."
         (plain-number->string z))
        ((z radix) (plain-number->string z radix))
        ((z radix precision)
         (%check-count 'number->string precision)
         (plain-number->string z radix))))

    (define (real-valued? x)
      "(real-valued? x) Whether X is a number whose imaginary part is zero, even inexactly."
      (and (number? x) (zero? (imag-part x))))

    (define (rational-valued? x)
      "(rational-valued? x) Whether X is real-valued, and its real part is rational."
      (and (real-valued? x) (rational? (real-part x))))

    (define (integer-valued? x)
      "(integer-valued? x) Whether X is real-valued, and its real part is an integer."
      (and (real-valued? x) (integer? (real-part x))))))

(define-library (rnrs base)
  (reexport (tally private rnrs keywords) (tally private rnrs base) (scheme cxr) (scheme complex)
            (scheme inexact))
  (export * + - ... / < <= = => > >= _ abs and append apply begin boolean=? boolean? caar cadr
          call-with-current-continuation call-with-values call/cc car case cdar cddr cdr ceiling
          char->integer char<=? char<? char=? char>=? char>? char? complex? cond cons define-syntax
          denominator dynamic-wind else eq? equal? eqv? even? exact exact-integer-sqrt exact? expt
          floor gcd if inexact inexact? integer->char integer? lambda lcm length let let*
          let*-values let-values letrec letrec* list list->string list->vector list-ref list-tail
          list? make-string make-vector max min negative? not null? number?
          numerator odd? or pair? positive? procedure? quote rational? rationalize real?
          reverse round set! string string->list string->number string->symbol string-append
          string-copy string-length string-ref string<=? string<? string=? string>=? string>?
          string? substring symbol->string symbol=? symbol? syntax-rules truncate unquote
          unquote-splicing values vector vector->list vector-fill! vector-length vector-ref
          vector-set! vector? zero?))
