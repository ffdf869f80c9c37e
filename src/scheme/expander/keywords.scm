;; keywords.scm: the special forms. A row has a name, a procedure, the least and most operands, and
;; its documentation. The procedure takes the form and, by kind:
;;   expression   its scope, and returns a core form
;;   extension    the same, but its keyword yields to a variable: see extensions.scm
;;   splice       its scope, and returns the forms that take its place
;;   definition   the body that it is in
;;   transformer  its scope and its top-level body or #f, and returns a macro's procedure

(define (special-forms)
  (define (of-kind kind rows)
    (syntax-map (lambda (row) (apply make-special (car row) kind (cdr row))) rows))
  (append
   (of-kind
    'expression
    `((quote ,expand-quote 1 1 "(quote datum) DATUM itself, unevaluated.")
      (lambda ,expand-lambda 2 #f "(lambda formals body ...) A procedure.")
      (case-lambda ,expand-case-lambda 0 #f
       "(case-lambda (formals body ...) ...) \
        A procedure that takes the first clause to fit its arguments.")
      (if ,expand-if 2 3
       "(if test consequent [alternative]) \
        CONSEQUENT unless TEST is #f, and otherwise ALTERNATIVE.")
      (set! ,expand-set! 2 2 "(set! name value) Assigns VALUE to the variable NAME.")
      (and ,expand-and 0 #f "(and test ...) The first TEST that is #f, or else the last.")
      (or ,expand-or 0 #f "(or test ...) The first TEST that is not #f.")
      (when ,expand-when 2 #f
       "(when test expression ...) Evaluates the EXPRESSIONs unless TEST is #f.")
      (unless ,expand-unless 2 #f
       "(unless test expression ...) Evaluates the EXPRESSIONs if TEST is #f.")
      (cond ,expand-cond 1 #f
       "(cond (test expression ...) ...) Takes the first clause whose TEST is not #f.")
      (case ,expand-case 2 #f
       "(case key ((datum ...) expression ...) ...) \
        Takes the first clause with a DATUM that is eqv? to KEY.")
      (let ,expand-let 2 #f
       "(let [loop] ((name value) ...) body ...) \
        Evaluates BODY with the NAMEs bound. Calling LOOP repeats it.")
      (let* ,expand-let* 2 #f
       "(let* ((name value) ...) body ...) Like let, but each VALUE sees the NAMEs before it.")
      (letrec ,expand-letrec 2 #f
       "(letrec ((name value) ...) body ...) \
        Like let, but the VALUEs may refer to all the NAMEs.")
      (letrec* ,expand-letrec* 2 #f
       "(letrec* ((name value) ...) body ...) Like letrec, with the VALUEs evaluated in order.")
      (let-values ,expand-let-values 2 #f
       "(let-values ((formals value) ...) body ...) Like let, for expressions of several values.")
      (let*-values ,expand-let*-values 2 #f
       "(let*-values ((formals value) ...) body ...) \
        Like let*, for expressions of several values.")
      (do ,expand-do 2 #f
       "(do ((name start [step]) ...) (test result ...) command ...) \
        Runs the COMMANDs and takes each STEP, until TEST is true.")
      (delay ,expand-delay 1 1
       "(delay expression) A promise that evaluates EXPRESSION when it is first forced.")
      (delay-force ,expand-delay-force 1 1
       "(delay-force expression) \
        Like (delay (force expression)), but a chain of these needs no space.")
      (parameterize ,expand-parameterize 2 #f
       "(parameterize ((parameter value) ...) body ...) \
        Evaluates BODY with each PARAMETER set to its VALUE.")
      (guard ,expand-guard 2 #f
       "(guard (name clause ...) body ...) \
        Evaluates BODY. What it raises is bound to NAME and tested as by cond.")
      (let-syntax ,expand-let-syntax 2 #f
       "(let-syntax ((keyword transformer) ...) body ...) Evaluates BODY with local macros.")
      (letrec-syntax ,expand-letrec-syntax 2 #f
       "(letrec-syntax ((keyword transformer) ...) body ...) \
        Like let-syntax, but the macros may use each other.")
      (syntax-error ,expand-syntax-error 1 #f
       "(syntax-error message form ...) Fails as soon as it is expanded.")
      ,(list 'quasiquote expand-quasiquote 1 1
             "(quasiquote template) TEMPLATE as data, with its unquoted parts evaluated.")))
   (of-kind
    'extension
    `((match ,expand-match 2 #f
       "(match value (pattern body ...) ...) Takes the first clause whose PATTERN fits VALUE.")
      (match-lambda ,expand-match-lambda 1 #f
       "(match-lambda (pattern body ...) ...) A procedure that matches its one argument.")
      (match-lambda* ,expand-match-lambda* 1 #f
       "(match-lambda* (pattern body ...) ...) A procedure that matches the list of its arguments.")
      (match-let ,expand-match-let 2 #f
       "(match-let [loop] ((pattern value) ...) body ...) Like let, with patterns for names.")
      (match-let* ,expand-match-let* 2 #f
       "(match-let* ((pattern value) ...) body ...) Like let*, with patterns for names.")
      (match-letrec ,expand-match-letrec 2 #f
       "(match-letrec ((pattern value) ...) body ...) Like letrec, with patterns for names.")
      (receive ,expand-receive 3 #f
       "(receive formals value body ...) Evaluates BODY with the values bound to FORMALS.")
      (and-let* ,expand-and-let* 1 #f
       "(and-let* ((name value) ...) body ...) Like let*, but it is #f as soon as a VALUE is.")
      (cut ,expand-cut 1 #f
       "(cut procedure operand-or-<> ... [<...>]) A procedure of the parts that are left open.")
      (cute ,expand-cute 1 #f
       "(cute procedure operand-or-<> ... [<...>]) Like cut, but evaluates the other parts once.")
      (cons-stream ,expand-cons-stream 2 2
       "(cons-stream first rest) A pair of FIRST and a promise of REST.")
      (assert ,expand-assert 1 #f
       "(assert test [message irritant ...]) Raises an error if TEST is #f.")
      (trace ,(lambda (form scope) (expand-trace form scope trace-start)) 1 #f
       "(trace name ...) Has each call of the named procedures print its arguments and results.")
      (untrace ,(lambda (form scope) (expand-trace form scope trace-stop)) 1 #f
       "(untrace name ...) Undoes trace.")
      (time ,expand-time 1 #f "(time body ...) Evaluates BODY, and prints how long that took.")))
   (of-kind
    'splice
    `((begin ,splice-begin 0 #f
       "(begin form ...) Runs the FORMs in order, and returns the values of the last.")
      (cond-expand ,splice-cond-expand 0 #f
       "(cond-expand (requirement form ...) ...) \
        The FORMs of the first clause whose features are present.")
      (include ,splice-include 1 #f "(include file ...) The forms in the FILEs.")
      (include-ci ,splice-include-ci 1 #f
       "(include-ci file ...) The forms in the FILEs, read with their case folded.")))
   (of-kind
    'definition
    `((define ,scan-define 1 #f
       "(define name value) or (define (name . formals) body ...) Binds a variable.")
      (define-values ,scan-define-values 2 2
       "(define-values formals value) Binds a variable to each of the values.")
      (define-syntax ,scan-define-syntax 2 2 "(define-syntax keyword transformer) Binds a macro.")
      (define-record-type ,scan-define-record-type 3 #f
       "(define-record-type name (make field ...) predicate (field accessor [modifier]) ...) \
        Defines a new type, and its procedures.")
      (import ,scan-import 1 #f "(import import-set ...) Binds what the libraries export.")
      (define-library ,scan-define-library 1 #f
       "(define-library name declaration ...) \
        Defines a library from export, import, begin and include declarations.")))
   (of-kind
    'transformer
    `((syntax-rules ,make-rules-transformer 1 #f
       "(syntax-rules [ellipsis] (literal ...) (pattern template) ...) \
        A hygienic macro that rewrites by the first PATTERN to match.")
      (er-macro-transformer ,make-renaming-transformer 1 1
       "(er-macro-transformer (lambda (form rename compare) body ...)) \
        A macro that computes its expansion, and renames explicitly.")))
   (of-kind
    'auxiliary
    (syntax-map (lambda (row) (list (car row) #f 0 #f (cadr row)))
                '((else "else Starts the last clause of cond, case, guard or cond-expand.")
                  (=> "=> In a clause, passes the test's value to the procedure that follows.")
                  (_ "_ In a pattern, matches anything.")
                  (... "... In a pattern or template, repeats what comes before it.")
                  (unquote "(unquote expression) In a quasiquote, the value of EXPRESSION.")
                  (unquote-splicing
                   "(unquote-splicing list) In a quasiquote, the elements of LIST."))))))
