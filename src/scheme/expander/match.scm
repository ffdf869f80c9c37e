;; match.scm: match and its kin, expanded straight to core forms.
;; - A clause with a plain pattern is one test and then its bindings, and allocates nothing. In any
;;   other, each test that fails calls a local procedure that holds the later clauses.
;; - A pattern is matched from left to right, and its expressions see the variables before them.
;; - A name that is bound already must be equal? to its new value. Under an ellipsis, that value is
;;   the whole list, so it is compared when the repetition ends.

;; What is known at a point in a pattern.
(define-record-type <matcher>
  (make-matcher form scope bound failure)
  matcher?
  (form matcher-form)
  (scope matcher-scope)
  (bound matcher-bound)      ; the identifiers that the pattern has bound so far
  ;; The variable of a thunk to fail to; #f to yield #f; or #t if the value is known to match.
  (failure matcher-failure))

(define (matcher-certain? matcher)
  (eq? (matcher-failure matcher) #t))

(define (matcher-failing-to matcher failure)
  (make-matcher (matcher-form matcher) (matcher-scope matcher) (matcher-bound matcher) failure))

;; MATCHER, with a new local for each of IDENTIFIERS.
(define (matcher-bind matcher identifiers)
  (let ((scope (scope-extend (matcher-scope matcher))))
    (for-each (lambda (identifier) (scope-add-local! scope (list identifier) #f)) identifiers)
    (make-matcher (matcher-form matcher)
                  scope
                  (append identifiers (matcher-bound matcher))
                  (matcher-failure matcher))))

;; MATCHER, to which IDENTIFIERS are new again.
(define (matcher-forget matcher identifiers)
  (make-matcher (matcher-form matcher)
                (matcher-scope matcher)
                (filter (lambda (name) (not (memq name identifiers))) (matcher-bound matcher))
                (matcher-failure matcher)))

(define (matcher-variables matcher identifiers)
  (syntax-map (lambda (name) (local-variable (scope-lookup (matcher-scope matcher) name)))
              identifiers))

(define (matcher-call matcher procedure . operands)
  (apply core-system-call (matcher-form matcher) procedure operands))

(define (matcher-fail matcher)
  (if (matcher-failure matcher)
      (core-call (matcher-form matcher) (matcher-failure matcher))
      (core-quote #f)))

(define (matcher-require matcher test core)
  (cond ((matcher-certain? matcher) core)
        ((matcher-failure matcher) (list 'if test core (matcher-fail matcher)))
        (else (core-chain 'and (list test core) #f))))

(define (core-with-temporary value make-body)
  (let ((variable (core-temporary)))
    (core-let variable value (make-body variable))))

(define (core-temporaries items)
  (syntax-map (lambda (item) (core-temporary)) items))

;; A selector is a list of a procedure like car, its setter or #f, and their operands.
(define (matcher-select matcher selector)
  (apply matcher-call matcher (car selector) (cddr selector)))

;; A core form that matches PATTERN against the variable VALUE, which came from SELECTOR unless that
;; is #f. SUCCEED is called once, on a later matcher, for the core form of what follows.
(define (match-pattern pattern value selector matcher succeed)
  (define (call procedure . operands)
    (apply matcher-call matcher procedure operands))
  (define (require test core)
    (matcher-require matcher test core))
  (define (expression holder)
    (expand-expression holder (matcher-scope matcher)))
  (define (parts patterns selectors)
    (match-each patterns selectors matcher succeed))
  (let ((operands (cdr pattern)))
    (case (if (match-needless? pattern matcher) 'any (car pattern))
      ((any) (succeed matcher))
      ((variable)
       (if (memq (car operands) (matcher-bound matcher))
           (require (call equal? value (car (matcher-variables matcher operands)))
                    (succeed matcher))
           (let ((inner (matcher-bind matcher operands)))
             (core-let (car (matcher-variables inner operands)) value (succeed inner)))))
      ((datum)
       (let ((datum (car operands)))
         (require (cond ((null? datum) (call null? value))
                        ((or (symbol? datum) (boolean? datum) (char? datum))
                         (call eq? value (core-quote datum)))
                        (else (call (if (number? datum) eqv? equal?) value (core-quote datum))))
                  (succeed matcher))))
      ((pair)
       (require (call pair? value)
                (parts operands (list (list car set-car! value) (list cdr set-cdr! value)))))
      ((vector)
       (require (list 'and
                      (call vector? value)
                      (call = (call vector-length value) (core-quote (length operands))))
                (parts operands
                       (syntax-map (lambda (index)
                                     (list vector-ref vector-set! value (core-quote index)))
                                   (iota (length operands))))))
      ((elements)
       (match-refuse-accessors (car operands) matcher)
       (require (call vector? value) (parts operands (list (list vector->list #f value)))))
      ((and)
       (let next ((operands operands) (matcher matcher))
         (if (null? operands)
             (succeed matcher)
             (match-pattern (car operands) value selector matcher
                            (lambda (later) (next (cdr operands) later))))))
      ((or)
       (if (null? (pattern-variables pattern (matcher-bound matcher)))
           (let ((tests (syntax-map (lambda (part) (match-test part value selector matcher))
                                    operands)))
             (require (core-chain 'or tests (core-quote #f)) (succeed matcher)))
           (match-alternatives pattern value selector matcher succeed)))
      ((not)
       (let ((test (call not (match-test (car operands) value selector matcher))))
         (require test (succeed matcher))))
      ((test)
       (let ((test (core-call (car operands) (expression (car operands)) value)))
         (require test (succeed matcher))))
      ((apply)
       (core-with-temporary (core-call (car operands) (expression (car operands)) value)
         (lambda (result) (match-pattern (cadr operands) result #f matcher succeed))))
      ((record)
       (let ((test (or (matcher-certain? matcher)
                       (call match-record? value (expression (car operands))))))
         (require test
                  (parts (syntax-map cdr (cdr operands))
                         (syntax-map (lambda (field)
                                       (list match-field match-set-field!
                                             value (core-quote (car field))))
                                     (cdr operands))))))
      ((accessor)
       (core-with-temporary (match-accessor (car operands) (cadr operands) selector matcher)
         (lambda (procedure) (match-pattern (caddr operands) procedure #f matcher succeed))))
      (else (apply match-repeat value matcher succeed operands)))))

;; A core form for the procedure that FORM, a get! or set! pattern, binds.
(define (match-accessor form word selector matcher)
  (unless (and selector (cadr selector))
    (syntax-fail form
                 (car (matcher-form matcher))
                 "expected a part of a pair, a record or a vector without an ellipsis, for"
                 form))
  (if (eq? word 'get!)
      (core-lambda form #f '() (matcher-select matcher selector))
      (let ((new (box 'value)))
        (core-lambda form
                     #f
                     (list new)
                     (apply matcher-call matcher (cadr selector)
                            (append (cddr selector) (list new)))))))

;; PATTERN is for a list of a vector's elements. That is a copy, which it would be no use to set.
(define (match-refuse-accessors pattern matcher)
  (define (refuse element)
    (case (car element)
      ((accessor) (match-accessor (cadr element) #f #f matcher))
      ((and or) (for-each refuse (cdr element)))))
  (let ((parts (case (car pattern) ((pair) (cdr pattern)) ((repeat) (cdddr pattern)) (else #f))))
    (when parts
      (refuse (car parts))
      (match-refuse-accessors (cadr parts) matcher))))

;; A core form for whether PATTERN matches.
(define (match-test pattern value selector matcher)
  (match-pattern pattern value selector (matcher-failing-to matcher #f)
                 (lambda (inner) (core-quote #t))))

(define (match-needless? pattern matcher)
  (or (eq? (car pattern) 'any)
      (and (matcher-certain? matcher) (null? (pattern-variables pattern (matcher-bound matcher))))))

;; Matches each of PATTERNS against the value from its selector.
(define (match-each patterns selectors matcher succeed)
  (define (rest later)
    (match-each (cdr patterns) (cdr selectors) later succeed))
  (cond ((null? patterns) (succeed matcher))
        ((match-needless? (car patterns) matcher) (rest matcher))
        (else (core-with-temporary (matcher-select matcher (car selectors))
                (lambda (value)
                  (match-pattern (car patterns) value (car selectors) matcher rest))))))

;; Tries each of CHOICES in turn, and last runs the core form OTHERWISE. ATTEMPT makes the core form
;; for a choice, given the variable of the procedure that goes on to the next.
(define (match-in-turn choices attempt otherwise)
  (let next ((choices choices) (entry (core-temporary)) (bindings '()) (start #f))
    (define (bind core)
      (cons (list entry (core-lambda #f #f '() core)) bindings))
    (if (null? choices)
        (list 'bind (bind otherwise) (core-call #f (or start entry)))
        (let ((failure (core-temporary)))
          (next (cdr choices) failure (bind (attempt (car choices) failure)) (or start entry))))))

;; A variable that the matching alternative does not bind is #f.
(define (match-alternatives pattern value selector matcher succeed)
  (let* ((names (pattern-variables pattern (matcher-bound matcher)))
         (after (matcher-bind matcher names)))
    (define (arguments inner)
      (syntax-map (lambda (name)
                    (if (memq name (matcher-bound inner))
                        (car (matcher-variables inner (list name)))
                        (core-quote #f)))
                  names))
    (core-with-temporary (core-lambda #f #f (matcher-variables after names) (succeed after))
      (lambda (join)
        (match-in-turn (cdr pattern)
                       (lambda (alternative failure)
                         (match-pattern alternative
                                        value
                                        selector
                                        (matcher-failing-to matcher failure)
                                        (lambda (inner)
                                          (apply core-call #f join (arguments inner)))))
                       (matcher-fail matcher))))))

(define (match-repeat value matcher succeed least most part tail)
  (define (call procedure . operands)
    (apply matcher-call matcher procedure operands))
  (let ((names (pattern-variables part '())))
    (if (pattern-whole-list? least most part tail)
        (matcher-require matcher (call list? value) (match-pattern part value #f matcher succeed))
        (let ((loop (core-temporary))
              (rest (core-temporary))
              (left (core-temporary))
              (lists (core-temporaries names)))
          (define (again inner)
            (apply core-call #f loop (call cdr rest) (call - left (core-quote 1))
                   (map (lambda (item items) (call cons item items))
                        (matcher-variables inner names)
                        lists)))
          (define (finish)
            (match-each (syntax-map (lambda (name) (list 'variable name)) names)
                        (syntax-map (lambda (items) (list reverse #f items)) lists)
                        matcher
                        (lambda (after) (match-pattern tail rest #f after succeed))))
          (core-with-temporary (call match-repeat-count value (core-quote (pattern-length tail))
                                     (core-quote least) (core-quote most))
            (lambda (count)
              (let* ((step (match-each (list part)
                                       (list (list car set-car! rest))
                                       (matcher-forget matcher names)
                                       again))
                     (body (list 'if (call eq? left (core-quote 0)) (finish) step)))
                (matcher-require
                 matcher
                 count
                 (core-let loop
                           (core-lambda #f #f (cons rest (cons left lists)) body)
                           (apply core-call #f loop value count
                                  (syntax-map (lambda (name) (core-quote '())) names)))))))))))

;;; What the expansions call

;; How many elements of ITEMS come before its last KEPT pairs, or #f if that will not do.
(define (match-repeat-count items kept least most)
  (let ((count (- (or (syntax-pair-count items) -1) kept)))
    (and (>= count least) (or (not most) (<= count most)) count)))

(define (match-record? value type)
  (or (%record? value type)
      (and (not (eq? (%type-name type) 'record-type)) (%wrong-type 'match "a record type" type))))

;; FIELD is a name or an index.
(define (match-field-index record field)
  (let ((type (or (%record-type-of record) (%wrong-type 'match "a record" record))))
    (let next ((names (%record-type-fields type)) (index 0))
      (cond ((null? names) (%fail 'error "match: the pattern has a field that is not in" record))
            ((or (eq? field index) (eq? field (car names))) index)
            (else (next (cdr names) (+ index 1)))))))

(define (match-field record field)
  (%record-ref record (%record-type-of record) (match-field-index record field) 'match))

(define (match-set-field! record field value)
  (let ((index (match-field-index record field))
        (type (%record-type-of record)))
    (unless (%record-type-mutable? type index)
      (%fail 'error
             "match: this field has no modifier:"
             (list-ref (%record-type-fields type) index)))
    (%record-set! record type index value 'match)))

(define (match-failed place value)
  (raise (%make-error 'error
                      (string-append (symbol->string (car place)) ": no pattern matches")
                      (list value)
                      place)))

;;; The forms

(define (core-match-failure form value)
  (core-system-call form
                    match-failed
                    (core-quote (syntax-holder form (identifier->symbol (car form))))
                    value))

(define (expand-match-clauses clauses value form scope)
  (if (null? clauses)
      (core-match-failure form value)
      (let* ((who (car form))
             (clause (syntax-list clauses who 2 #f "a clause like (pattern body ...)"))
             (pattern (pattern-parse clause (make-pattern-site who scope clause)))
             (escape (and (syntax-list? (cadr clause) 2 2)
                          (eq? (pattern-word (caadr clause) scope) '=>)
                          (cadr clause)))
             (failure (or (and (not escape) (pattern-plain? pattern)) (core-temporary)))
             (matcher (make-matcher form scope '() failure))
             (test (and (matcher-certain? matcher) (match-test pattern value #f matcher)))
             (attempt (match-pattern pattern value #f matcher
                                     (lambda (inner) (expand-match-body clause escape inner))))
             (later (expand-match-clauses (cdr clauses) value form scope)))
        (if test
            (core-if test attempt later)
            (core-let failure (core-lambda #f #f '() later) attempt)))))

;; ESCAPE is the (=> name) that CLAUSE has, or #f.
(define (expand-match-body clause escape matcher)
  (let ((form (matcher-form matcher))
        (scope (scope-extend (matcher-scope matcher))))
    (if escape
        (let ((local (scope-add-local! scope (cdr escape) (car form))))
          (core-let (local-variable local)
                    (core-lambda clause #f '() (matcher-fail matcher))
                    (expand-body (cddr clause) form scope)))
        (expand-body (cdr clause) form scope))))

(define (expand-match form scope)
  (if (memq #f (syntax-map pair? (cddr form)))
      (expand-yielding-misuse (syntax-head-binding form scope) form scope)
      (core-with-temporary (expand-expression (cdr form) scope)
        (lambda (value) (expand-match-clauses (cddr form) value form scope)))))

(define (expand-match-lambda form scope)
  (let ((value (box 'value)))
    (core-lambda form #f (list value) (expand-match-clauses (cdr form) value form scope))))

(define (expand-match-lambda* form scope)
  (let ((all (box 'arguments)))
    (core-lambda form #f all (expand-match-clauses (cdr form) all form scope))))

(define (match-bindings holder form)
  (syntax-bindings holder (car form) 2 "a binding like (pattern value)"))

(define (match-binding-pattern binding form scope)
  (pattern-parse binding (make-pattern-site (car form) scope form)))

(define (match-binding-values bindings scope)
  (syntax-map (lambda (binding) (expand-expression (cdr binding) scope)) bindings))

;; Matches the pattern of each of BINDINGS against its variable, and raises an error if one fails.
(define (match-all bindings variables matcher succeed)
  (let ((form (matcher-form matcher)))
    (if (null? bindings)
        (succeed matcher)
        (core-with-temporary (core-lambda #f #f '() (core-match-failure form (car variables)))
          (lambda (failure)
            (match-pattern (match-binding-pattern (car bindings) form (matcher-scope matcher))
                           (car variables)
                           #f
                           (matcher-failing-to matcher failure)
                           (lambda (later)
                             (match-all (cdr bindings) (cdr variables) later succeed))))))))

(define (expand-match-let form scope)
  (let* ((named? (identifier? (cadr form)))
         (rest (if named? (cddr form) (cdr form)))
         (bindings (match-bindings rest form))
         (cores (match-binding-values bindings scope))
         (variables (core-temporaries bindings))
         (inner (scope-extend scope))
         (loop (and named? (local-variable (scope-add-local! inner (cdr form) (car form)))))
         (body (match-all bindings
                          variables
                          (make-matcher form inner '() #f)
                          (lambda (matcher)
                            (expand-body (cdr rest) form (matcher-scope matcher))))))
    (if named?
        (core-let loop
                  (core-lambda form (identifier->symbol (cadr form)) variables body)
                  (apply core-call form loop cores))
        (list 'bind (map list variables cores) body))))

(define (expand-match-let* form scope)
  (let next ((bindings (match-bindings (cdr form) form)) (scope scope))
    (if (null? bindings)
        (expand-body (cddr form) form scope)
        (core-with-temporary (expand-expression (cdar bindings) scope)
          (lambda (value)
            (match-all (list (car bindings))
                       (list value)
                       (make-matcher form scope '() #f)
                       (lambda (matcher) (next (cdr bindings) (matcher-scope matcher)))))))))

;; The matched values pass through a vector to variables that the value expressions can see.
(define (expand-match-letrec form scope)
  (let* ((bindings (match-bindings (cdr form) form))
         (patterns (syntax-map (lambda (binding) (match-binding-pattern binding form scope))
                               bindings))
         (names (pattern-variables (cons 'and patterns) '()))
         (outer (matcher-bind (make-matcher form scope '() #f) names))
         (scope (matcher-scope outer))
         (variables (core-temporaries bindings))
         (results (core-temporary))
         (values (map list variables (match-binding-values bindings scope)))
         (matching (match-all bindings
                              variables
                              (make-matcher form scope '() #f)
                              (lambda (matcher)
                                (apply core-system-call form vector
                                       (matcher-variables matcher names))))))
    (list 'bind
          (cons (list results (list 'bind values matching))
                (map (lambda (variable index)
                       (list variable
                             (core-system-call form vector-ref results (core-quote index))))
                     (matcher-variables outer names)
                     (iota (length names))))
          (expand-body (cddr form) form scope))))
