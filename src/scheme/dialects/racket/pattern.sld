;; The patterns of Racket's match.
;; - A pattern becomes a flat list of tests, and for each of its names a path: a core form with no
;;   effects that gives its value once the tests have passed. So a clause that fails allocates
;;   nothing.
;; - A value that no path leads to, such as an app's or a repetition's, goes in an assigned
;;   variable.

(define-library (tally private racket pattern)
  (import (tally system) (tally private racket types) (tally private racket lambda)
          (tally private racket struct) (tally private racket hash) (tally private racket regexp)
          (only (srfi 1) find))
  (export %make-matcher %match-pattern! %match-guard! %matcher-paths %matcher-choose %matcher-bind)
  (begin
    (define-record-type <matcher>
      (make-matcher scope tests paths variables)
      #f
      (scope matcher-scope)
      (tests matcher-tests set-matcher-tests!)   ; last first, as are the paths
      (paths %matcher-paths set-matcher-paths!)  ; (holder . path) pairs
      (variables matcher-variables set-matcher-variables!))

    (define (%make-matcher scope) (make-matcher scope '() '() '()))

    (define (call procedure . operands) (apply core-system-call #f procedure operands))

    (define (test! matcher core)
      (set-matcher-tests! matcher (cons core (matcher-tests matcher))))

    (define (new-variable! matcher)
      (let ((variable (core-temporary)))
        (set-matcher-variables! matcher (cons variable (matcher-variables matcher)))
        variable))

    (define (core-assign variable core)
      (list 'begin (list 'set! variable core) (core-quote #t)))

    ;; A variable that a test gives the value of CORE.
    (define (keep! matcher core)
      (let ((variable (new-variable! matcher)))
        (test! matcher (core-assign variable core))
        variable))

    ;; CONSEQUENT if the tests pass, and otherwise ALTERNATIVE.
    (define (%matcher-choose matcher consequent alternative)
      (let ((choice (core-if (core-chain 'and (reverse (matcher-tests matcher)) (core-quote #t))
                             consequent
                             alternative)))
        (if (null? (matcher-variables matcher))
            choice
            (list 'bind
                  (map (lambda (variable) (list variable (core-quote #f)))
                       (matcher-variables matcher))
                  choice))))

    ;; The core form that EXPAND makes of a scope with the names of PATHS.
    (define (bind-paths paths outer expand)
      (let* ((scope (scope-extend outer))
             (bindings (map (lambda (entry)
                              (list (local-variable (scope-add-local! scope (car entry) 'match))
                                    (cdr entry)))
                            (reverse paths))))
        (list 'bind bindings (expand scope))))

    (define (%matcher-bind matcher expand)
      (bind-paths (%matcher-paths matcher) (matcher-scope matcher) expand))

    (define (path-of paths identifier)
      (find (lambda (entry) (eq? (caar entry) identifier)) paths))

    ;; The expression in HOLDER sees the names so far. Only those that it mentions are fetched.
    (define (expand-embedded matcher holder)
      (let ((mentioned '()))
        (define (note! form)
          (let ((entry (and (identifier? form) (path-of (%matcher-paths matcher) form))))
            (when (and entry (not (memq entry mentioned)))
              (set! mentioned (cons entry mentioned)))))
        (syntax-walk (list (car holder)) (lambda (pair) (note! (car pair)) (note! (cdr pair)) #t))
        (if (null? mentioned)
            (expand-expression holder (matcher-scope matcher))
            (bind-paths mentioned (matcher-scope matcher)
                        (lambda (scope) (expand-expression holder scope))))))

    (define (%match-guard! matcher holder)
      (test! matcher (expand-embedded matcher holder)))

    ;; A matcher for a part that is tested by itself.
    (define (branch matcher)
      (make-matcher (matcher-scope matcher) '() (%matcher-paths matcher) '()))

    ;; The paths that the branch INNER has added to MATCHER's, in order.
    (define (added-paths inner matcher)
      (let next ((paths (%matcher-paths inner)) (added '()))
        (if (eq? paths (%matcher-paths matcher))
            added
            (next (cdr paths) (cons (car paths) added)))))

    ;;; Simple patterns

    (define (match-name! matcher holder value)
      (let ((earlier (path-of (%matcher-paths matcher) (syntax-identifier holder 'match))))
        (if earlier
            (test! matcher (call equal? (cdr earlier) value))
            (set-matcher-paths! matcher (cons (cons holder value) (%matcher-paths matcher))))))

    (define (match-datum! matcher form value)
      (let ((datum (syntax->datum form)))
        (test! matcher
               (call (if (or (symbol? datum) (null? datum) (boolean? datum) (char? datum))
                         eq?
                         equal?)
                     value
                     (core-quote datum)))))

    (define (match-all! matcher patterns value)
      (syntax-map-holders (lambda (holder) (%match-pattern! matcher holder value)) patterns))

    (define (match-parts! matcher test patterns accessors value)
      (test! matcher test)
      (let next ((patterns patterns) (accessors accessors))
        (when (pair? patterns)
          (%match-pattern! matcher patterns ((car accessors) value))
          (next (cdr patterns) (cdr accessors)))))

    (define (match-built-in! matcher form value predicate . accessors)
      (check-operands form (length accessors) (length accessors))
      (match-parts! matcher (call predicate value) (cdr form)
                    (map (lambda (accessor) (lambda (x) (call accessor x))) accessors)
                    value))

    (define (match-struct! matcher form type patterns value)
      (unless (syntax-list? patterns (%type-size type) (%type-size type))
        (syntax-fail form 'match "wrong number for fields for structure" (%record-type-name type)))
      (match-parts! matcher (%core-instance? value type) patterns
                    (map (lambda (index) (lambda (x) (%core-field x type index 'match)))
                         (iota (%type-size type)))
                    value))

    (define (match-or! matcher form value)
      (let* ((branches (syntax-map-holders (lambda (holder)
                                             (let ((inner (branch matcher)))
                                               (%match-pattern! inner holder value)
                                               inner))
                                           (cdr form)))
             (kept (if (null? branches)
                       '()
                       (map (lambda (entry) (cons (car entry) (new-variable! matcher)))
                            (added-paths (car branches) matcher)))))
        (define (attempt inner)
          (let ((paths (added-paths inner matcher)))
            (define (assignment entry)
              (let ((path (and (= (length paths) (length kept)) (path-of paths (caar entry)))))
                (unless path (syntax-fail form 'match "variable not bound in all or patterns"))
                (core-assign (cdr entry) (cdr path))))
            (%matcher-choose inner
                             (core-chain 'and (map assignment kept) (core-quote #t))
                             (core-quote #f))))
        (test! matcher (core-chain 'or (map attempt branches) (core-quote #f)))
        (set-matcher-paths! matcher (append (reverse kept) (%matcher-paths matcher)))))

    (define (match-not! matcher holder value)
      (let ((inner (branch matcher)))
        (%match-pattern! inner holder value)
        (test! matcher (%matcher-choose inner (core-quote #f) (core-quote #t)))))

    (define (match-hash-table! matcher form value)
      (test! matcher (call hash? value))
      (syntax-map-holders
       (lambda (holder)
         (let* ((entry (syntax-list holder 'match 2 2 "a hash-table entry like (key pattern)"))
                (key (core-quote
                      (syntax->datum
                       (cond ((marked? (car entry) 'quote) (cadar entry))
                             ((or (identifier? (car entry)) (pair? (car entry)))
                              (syntax-fail entry 'match "only literal keys are supported:"
                                           (car entry)))
                             (else (car entry)))))))
           (test! matcher (call hash-has-key? value key))
           (%match-pattern! matcher (cdr entry) (call hash-ref value key))))
       (cdr form)))

    ;;; Lists

    ;; The least count that the ellipsis FORM asks for, or #f if it is none.
    (define (ellipsis-count form)
      (and (identifier? form)
           (let ((name (symbol->string (identifier->symbol form))))
             (cond ((member name '("..." "___")) 0)
                   ((and (> (string-length name) 2) (member (substring name 0 2) '(".." "__")))
                    (string->number (string-copy name 2)))
                   (else #f)))))

    ;; Takes as many of ITEMS as ROW-OF accepts, and gives them back one by one until ACCEPT? takes
    ;; the pair of what is left and the rows so far, last first.
    (define (repeat items least row-of accept?)
      (let take ((rest items) (rows '()) (count 0) (earlier '()))
        (let ((row (and (pair? rest) (row-of (car rest)))))
          (if row
              (take (cdr rest) (cons row rows) (+ count 1) (cons rest earlier))
              (let give ((rest rest) (rows rows) (count count) (earlier earlier))
                (and (>= count least)
                     (or (accept? (cons rest rows))
                         (and (pair? rows)
                              (give (car earlier) (cdr rows) (- count 1) (cdr earlier))))))))))

    (define (column outcome index)
      (do ((rows (cdr outcome) (cdr rows)) (items '() (cons (vector-ref (car rows) index) items)))
          ((null? rows) items)))

    ;; MATCH-ELEMENT! and MATCH-REST! take a matcher and a value.
    (define (match-repetition! matcher least match-element! match-rest! value)
      (let* ((element (core-temporary))
             (given (core-temporary))
             (outcome (new-variable! matcher))
             (inner (branch matcher))
             (paths (begin (match-element! inner element) (added-paths inner matcher)))
             (earlier (matcher-tests matcher)))
        (for-each (lambda (entry index)
                    (set-matcher-paths! matcher
                                        (cons (cons (car entry)
                                                    (call column outcome (core-quote index)))
                                              (%matcher-paths matcher))))
                  paths
                  (iota (length paths)))
        (set-matcher-tests! matcher (list (core-assign outcome given)))
        (match-rest! matcher (call car outcome))
        (set-matcher-tests!
         matcher
         (cons (call repeat value (core-quote least)
                     (core-lambda #f #f (list element)
                                  (%matcher-choose inner (apply call vector (map cdr paths))
                                                   (core-quote #f)))
                     (core-lambda #f #f (list given) (cons 'and (reverse (matcher-tests matcher)))))
               earlier))))

    ;; Matches ITEMS with MATCH-ITEM!, until END? is true of what is left, which goes to MATCH-END!.
    (define (match-items! matcher items value match-item! end? match-end!)
      (define (match-from! items)
        (lambda (matcher value) (match-items! matcher items value match-item! end? match-end!)))
      (let ((least (and (not (end? items)) (pair? (cdr items)) (ellipsis-count (cadr items)))))
        (cond ((end? items) (match-end! matcher items value))
              ((not least)
               (test! matcher (call pair? value))
               (match-item! matcher items (call car value))
               ((match-from! (cdr items)) matcher (call cdr value)))
              ((and (= least 0) (null? (cddr items)) (identifier? (car items))
                    (eq? match-item! %match-pattern!))
               (test! matcher (call list? value))
               (match-item! matcher items value))
              (else (match-repetition! matcher least
                                       (lambda (matcher value) (match-item! matcher items value))
                                       (match-from! (cddr items))
                                       value)))))

    (define (match-list! matcher patterns value)
      (match-items! matcher patterns value %match-pattern! null? match-datum!))

    (define (match-list-rest! matcher patterns value)
      (match-items! matcher patterns value %match-pattern!
                    (lambda (rest) (or (null? rest) (null? (cdr rest))))
                    (lambda (matcher rest value)
                      (when (null? rest)
                        (syntax-fail patterns 'match "expected a pattern for the rest"))
                      (%match-pattern! matcher rest value))))

    (define (match-vector! matcher patterns value)
      (if (find ellipsis-count patterns)
          (begin (test! matcher (call vector? value))
                 (match-list! matcher patterns (keep! matcher (call vector->list value))))
          (match-parts! matcher
                        (list 'and
                              (call vector? value)
                              (call = (call vector-length value) (core-quote (length patterns))))
                        patterns
                        (map (lambda (index) (lambda (x) (call vector-ref x (core-quote index))))
                             (iota (length patterns)))
                        value)))

    ;;; Quasipatterns

    (define (marked? form mark)
      (and (syntax-list? form 2 2)
           (identifier? (car form))
           (eq? (identifier->symbol (car form)) mark)))

    (define (match-quasi! matcher holder value)
      (match-quasi-form! matcher (car holder) value))

    (define (match-quasi-form! matcher form value)
      (cond ((marked? form 'unquote) (%match-pattern! matcher (cdr form) value))
            ((vector? form)
             (test! matcher (call vector? value))
             (match-quasi-form! matcher (vector->list form)
                                (keep! matcher (call vector->list value))))
            ((not (pair? form)) (match-datum! matcher form value))
            ((not (marked? (car form) 'unquote-splicing))
             (match-items! matcher form value match-quasi!
                           (lambda (rest)
                             (or (not (pair? rest))
                                 (marked? rest 'unquote)
                                 (marked? (car rest) 'unquote-splicing)))
                           match-quasi-form!))
            ((null? (cdr form)) (%match-pattern! matcher (cdar form) value))
            ((and (syntax-list? (cadar form) 1 #f) (eq? (syntax->datum (car (cadar form))) 'list))
             (match-items! matcher (cdr (cadar form)) value
                           (lambda (matcher holder value) (%match-pattern! matcher holder value))
                           null?
                           (lambda (matcher rest value)
                             (match-quasi-form! matcher (cdr form) value))))
            (else (syntax-fail form 'match "non-list pattern inside unquote-splicing"))))

    ;;; Any pattern

    (define (check-operands form least most)
      (unless (syntax-list? (cdr form) least most)
        (syntax-fail form 'match "syntax error in pattern" form)))

    (define (match-regexp! matcher form convert value)
      (check-operands form 1 2)
      (test! matcher (call string? value))
      (let ((found (keep! matcher (call regexp-match
                                        (call convert (expand-embedded matcher (cdr form)))
                                        value))))
        (test! matcher found)
        (match-all! matcher (cddr form) found)))

    (define (match-form! matcher form value)
      (define (type-named holder)
        (%struct-named (car holder) (matcher-scope matcher)))
      (define (applied)
        (check-operands form 1 #f)
        (core-call form (expand-embedded matcher (cdr form)) value))
      (let ((operator (identifier->symbol (car form)))
            (type (type-named form)))
        (case (if (and type (not (eq? operator 'var))) #f operator)
          ((#f) (match-struct! matcher form type (cdr form) value))
          ((quote) (check-operands form 1 1) (match-datum! matcher (cadr form) value))
          ((quasiquote) (check-operands form 1 1) (match-quasi! matcher (cdr form) value))
          ((var) (check-operands form 1 1) (match-name! matcher (cdr form) value))
          ((list) (match-list! matcher (cdr form) value))
          ((list-rest list*) (match-list-rest! matcher (cdr form) value))
          ((vector) (match-vector! matcher (cdr form) value))
          ((cons) (match-built-in! matcher form value pair? car cdr))
          ((mcons) (match-built-in! matcher form value mpair? mcar mcdr))
          ((box) (match-built-in! matcher form value box? unbox))
          ((and) (match-all! matcher (cdr form) value))
          ((or) (match-or! matcher form value))
          ((not)
           (syntax-map-holders (lambda (holder) (match-not! matcher holder value)) (cdr form)))
          ((?) (test! matcher (applied)) (match-all! matcher (cddr form) value))
          ((app)
           (if (syntax-list? form 3 3)
               (match-all! matcher (cddr form) (keep! matcher (applied)))
               (match-list! matcher (cddr form) (keep! matcher (call %values->list (applied))))))
          ((==)
           (check-operands form 1 2)
           (test! matcher (core-call form
                                     (if (null? (cddr form))
                                         (core-quote equal?)
                                         (expand-embedded matcher (cddr form)))
                                     (expand-embedded matcher (cdr form))
                                     value)))
          ((struct)
           (check-operands form 2 2)
           (let ((type (or (type-named (cdr form))
                           (syntax-expected (cdr form) 'match "the name of a struct"))))
             (if (identifier? (caddr form))
                 (test! matcher (%core-instance? value type))
                 (match-struct! matcher form type (caddr form) value))))
          ((hash-table) (match-hash-table! matcher form value))
          ((regexp) (match-regexp! matcher form values value))
          ((pregexp) (match-regexp! matcher form %as-pregexp value))
          ((list-no-order struct*)
           (syntax-fail form 'match "this pattern is not supported:" operator))
          (else (syntax-fail form 'match "syntax error in pattern" form)))))

    (define (%match-pattern! matcher holder value)
      (let ((form (car holder)))
        (cond ((ellipsis-count form) (syntax-fail holder 'match "incorrect use of ... in pattern"))
              ((identifier? form)
               (unless (eq? (identifier->symbol form) '_) (match-name! matcher holder value)))
              ((not (or (pair? form) (null? form))) (match-datum! matcher form value))
              ((and (syntax-list? form 1 #f) (identifier? (car form)))
               (match-form! matcher form value))
              (else (syntax-fail holder 'match "syntax error in pattern" form)))))))
