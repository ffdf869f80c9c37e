;; pattern.scm: reads the patterns of match, which are those of Wright and Shinn.
;; - A pattern's operators need no import: they are known by their names, unless a local binding
;;   shadows one.
;; - A pattern becomes a list that starts with its kind:
;;     (any)  (variable identifier)  (datum x)  (pair head tail)  (vector part ...)
;;     (and part ...)  (or part ...)  (not part)  (test holder)  (apply holder part)
;;     (repeat least most part tail)  (elements list-pattern)  (record holder (field . part) ...)
;;     (accessor form get!-or-set! part)

;; Where a pattern stands.
(define-record-type <pattern-site>
  (make-pattern-site who scope extent)
  pattern-site?
  (who pattern-site-who)        ; the keyword of the form that it belongs to
  (scope pattern-site-scope)
  (extent pattern-site-extent)) ; the source that has the pattern and all uses of its variables

;; The name of FORM if it could be an operator in SCOPE, or else #f.
(define (pattern-word form scope)
  (and (identifier? form) (not (local? (scope-lookup scope form))) (identifier->symbol form)))

;; For a word that repeats the pattern before it, the least count, or `exactly` or `between` if
;; counts follow it. For any other, #f.
(define (pattern-repetition word)
  (case word
    ((#f) #f)
    ((... ___) 0)
    ((**1) 1)
    ((..= =..) 'exactly)
    ((..* *..) 'between)
    (else (let* ((name (symbol->string word))
                 (count (and (> (string-length name) 2)
                             (member (substring name 0 2) '(".." "__"))
                             (char<=? #\0 (string-ref name 2) #\9)
                             (string->number (string-copy name 2)))))
            (and (exact-integer? count) count)))))

(define (pattern-parse holder site)
  (pattern-parse-part (car holder) holder site #f #f))

;; QUASI? is true inside a quasiquote. TAIL? is true if FORM is the rest of a list, where a word
;; like = is an operator only if what follows it has that operator's shape.
(define (pattern-parse-part form place site quasi? tail?)
  (let ((who (pattern-site-who site))
        (word (pattern-word form (pattern-site-scope site))))
    (cond ((pattern-repetition word) (syntax-fail place who "expected a pattern before" form))
          ((vector? form)
           (let ((elements (pattern-parse-pair (vector->list form) place site quasi?)))
             (let next ((rest elements) (parts '()))
               (cond ((eq? (car rest) 'pair) (next (caddr rest) (cons (cadr rest) parts)))
                     ((equal? rest '(datum ())) (cons 'vector (reverse parts)))
                     (else (list 'elements elements))))))
          ((pair? form)
           (let ((place (if (%literal-pair? form) form place)))
             (or (if quasi?
                     (and (pattern-unquotes? form 'unquote site) (pattern-parse (cdr form) site))
                     (pattern-parse-operator form site tail?))
                 (pattern-parse-pair form place site quasi?))))
          ((or quasi? (not (identifier? form))) (list 'datum (syntax->datum form)))
          ((eq? (identifier->symbol form) '_) '(any)) ; even under a parameter called _
          ((eq? word '***) (syntax-fail place who "this kind of pattern is not supported:" form))
          (else (list 'variable form)))))

(define (pattern-unquotes? form word site)
  (and (syntax-list? form 2 2) (eq? (pattern-word (car form) (pattern-site-scope site)) word)))

(define (pattern-parse-operator form site tail?)
  (define who (pattern-site-who site))
  (define (shaped? least most shape)
    (or (syntax-list? (cdr form) least most)
        (and (not tail?) (syntax-expected (syntax-holder form form) who shape))))
  (define (parts holders)
    (syntax-map-holders (lambda (holder) (pattern-parse holder site)) holders))
  (define (named-field holder)
    (let ((field (syntax-list holder who 2 2 "(field pattern)")))
      (cons (identifier->symbol (syntax-identifier field who)) (pattern-parse (cdr field) site))))
  (let ((word (pattern-word (car form) (pattern-site-scope site))))
    (case word
      ((quote) (and (shaped? 1 1 "(quote datum)") (list 'datum (syntax->datum (cadr form)))))
      ((and or) (and (shaped? 0 #f "a list of patterns") (cons word (parts (cdr form)))))
      ((not) (and (shaped? 1 #f "(not pattern ...)") (list 'not (cons 'or (parts (cdr form))))))
      ((?) (and (shaped? 1 #f "(? predicate pattern ...)")
                (cons 'and (cons (list 'test (cdr form)) (parts (cddr form))))))
      ((=) (and (shaped? 2 2 "(= procedure pattern)")
                (list 'apply (cdr form) (pattern-parse (cddr form) site))))
      (($) (and (shaped? 1 #f "($ record-type pattern ...)")
                (let ((parts (parts (cddr form))))
                  (cons 'record (cons (cdr form) (map cons (iota (length parts)) parts))))))
      ((@) (and (shaped? 1 #f "(@ record-type (field pattern) ...)")
                (cons 'record (cons (cdr form) (syntax-map-holders named-field (cddr form))))))
      ((get! set!)
       (and (syntax-list? form 2 2)
            (list 'accessor form word (list 'variable (syntax-identifier (cdr form) who)))))
      ((quasiquote) (and (syntax-list? form 2 2) (pattern-parse-part (cadr form) form site #t #f)))
      ((unquote unquote-splicing)
       (and (syntax-list? form 2 2)
            (syntax-fail form who "a pattern may have a comma only inside a quasiquote:" form)))
      (else (unless tail? (pattern-refuse-foreign form word site))
            #f))))

;; Racket's and Chibi's operators are ordinary names here, so (list a b) would be a list of three.
;; It is taken that way only if something uses the variable. Racket's var is left out, as
;; (var init) with var unused is a common way to take a binding apart.
(define (pattern-refuse-foreign form word site)
  (define (operands? least most)
    (and (syntax-list? (cdr form) least most)
         (not (and (pair? (cdr form))
                   (pattern-repetition (pattern-word (cadr form) (pattern-site-scope site)))))))
  (let ((advice (case word
                  ((list) (and (operands? 0 #f) "write (p q) for a list"))
                  ((cons mcons) (and (operands? 2 2) "write (p . q) for a pair"))
                  ((list* list-rest) (and (operands? 1 #f) "write (p q . rest) for a dotted list"))
                  ((vector) (and (operands? 0 #f) "write #(p q) for a vector"))
                  ((struct) (and (operands? 1 #f) "write ($ type p q) for a record"))
                  ((object) (and (operands? 2 #f)
                                 (identifier? (cadr form))
                                 (syntax-list? (caddr form) 2 2)
                                 (identifier? (caaddr form))
                                 "write (@ type (field p)) for a record"))
                  ((app) (and (operands? 2 2) "write (= procedure p) to apply a procedure"))
                  ((box ==) (and (operands? 1 1) "write (? predicate) for a test"))
                  ((hash-table list-no-order regexp pregexp)
                   (and (operands? 1 #f) "write (? predicate) for a test"))
                  (else #f))))
    (when (and advice (not (syntax-has-operand? (pattern-site-extent site) (car form))))
      (syntax-fail form
                   (pattern-site-who site)
                   (string-append (symbol->string word) " is not supported in a pattern; " advice
                                  ", a quote for a symbol, or _ for an unused part:")
                   form))))

;; Whether IDENTIFIER is anywhere in FORM but at the head of a list.
(define (syntax-has-operand? form identifier)
  (let ((found? #f))
    (syntax-walk form
                   (lambda (pair)
                     (when (eq? identifier (if (pair? (cdr pair)) (cadr pair) (cdr pair)))
                       (set! found? #t))
                     (not found?)))
    found?))

(define (pattern-parse-pair form place site quasi?)
  (define who (pattern-site-who site))
  (define (head)
    (pattern-parse-part (car form) place site quasi? #f))
  (define (tail rest)
    (pattern-parse-part rest place site quasi? #t))
  (define (repeat least most part rest)
    (let ((rest (tail rest)))
      (when (eq? (car (pattern-end rest)) 'repeat)
        (syntax-fail place who "a list may have only one repeated pattern:" form))
      (list 'repeat least most part rest)))
  (define (count-in rest least)
    (if (and (pair? rest) (exact-integer? (car rest)) (>= (car rest) least))
        (car rest)
        (syntax-fail place
                     who
                     (string-append "expected a count of " (number->string least) " or more after")
                     (cadr form))))
  (cond ((null? form) '(datum ()))
        ((not (syntax-pair-count form)) (syntax-fail place who "the pattern is circular:" form))
        ((and quasi? (pattern-unquotes? (car form) 'unquote-splicing site))
         (let ((part (pattern-parse (cdar form) site)))
           (if (null? (cdr form)) part (repeat 0 #f part (cdr form)))))
        (else
         (let ((repetition (and (pair? (cdr form))
                                (pattern-repetition
                                 (pattern-word (cadr form) (pattern-site-scope site))))))
           (case repetition
             ((#f) (let ((head (head))) (list 'pair head (tail (cdr form)))))
             ((exactly)
              (let ((count (count-in (cddr form) 0))) (repeat count count (head) (cdddr form))))
             ((between) (let* ((least (count-in (cddr form) 0))
                               (most (count-in (cdddr form) least)))
                          (repeat least most (head) (cddddr form))))
             (else (repeat repetition #f (head) (cddr form))))))))

;; What follows the pairs that PATTERN starts with, and how many of them there are.
(define (pattern-end pattern)
  (if (eq? (car pattern) 'pair) (pattern-end (caddr pattern)) pattern))

(define (pattern-length pattern)
  (if (eq? (car pattern) 'pair) (+ 1 (pattern-length (caddr pattern))) 0))

;; The identifiers that PATTERN binds, other than those in BOUND.
(define (pattern-variables pattern bound)
  (let gather ((patterns (list pattern)) (found '()))
    (if (null? patterns)
        found
        (let ((operands (cdar patterns)))
          (gather (cdr patterns)
                  (case (caar patterns)
                    ((variable)
                     (if (or (memq (car operands) found) (memq (car operands) bound))
                         found
                         (cons (car operands) found)))
                    ((pair vector and or elements) (gather operands found))
                    ((apply) (gather (cdr operands) found))
                    ((repeat accessor) (gather (cddr operands) found))
                    ((record) (gather (syntax-map cdr (cdr operands)) found))
                    (else found)))))))

;; Whether these parts of a repeat pattern are those of (name ...).
(define (pattern-whole-list? least most part tail)
  (and (eq? (car part) 'variable) (= least 0) (not most) (equal? tail '(datum ()))))

;; Whether the variables of PATTERN can be had by selectors alone, once it is known to match.
(define (pattern-plain? pattern)
  (define (all-plain? parts)
    (not (memq #f (syntax-map pattern-plain? parts))))
  (case (car pattern)
    ((variable) #t)
    ((pair vector and) (all-plain? (cdr pattern)))
    ((record) (all-plain? (syntax-map cdr (cddr pattern))))
    (else (or (null? (pattern-variables pattern '()))
              (and (eq? (car pattern) 'repeat) (apply pattern-whole-list? (cdr pattern)))))))
