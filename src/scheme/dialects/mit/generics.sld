;; The generic procedures of SOS, MIT Scheme's object system, over the built-in classes.
;; - A method is a pair of a list of classes and a procedure.

(define-library (tally private mit generics)
  (import (tally system) (only (srfi 1) every fold))
  (export define-generic define-method)
  (begin
    ;; Each comes before those that include it.
    (define classes
      (list (cons '<exact-integer> exact-integer?) (cons '<integer> integer?)
            (cons '<exact> (lambda (x) (and (number? x) (exact? x))))
            (cons '<inexact> (lambda (x) (and (number? x) (inexact? x))))
            (cons '<rational> rational?) (cons '<real> real?) (cons '<number> number?)
            (cons '<boolean> boolean?) (cons '<char> char?) (cons '<pair> pair?)
            (cons '<procedure> procedure?) (cons '<string> string?) (cons '<symbol> symbol?)
            (cons '<vector> vector?) (cons '<object> (lambda (x) #t))))

    (define (methods-table)
      (top-level-state (top-level-in-use) 'generics make-weak-hash-table))

    (define (applies? method arguments)
      (and (%procedure-accepts? (cdr method) (length arguments))
           (every (lambda (class x) ((cdr class) x)) (car method) arguments)))

    ;; Whether the list of classes A is narrower than B, from the left.
    (define (narrower? a b)
      (and (pair? a)
           (or (null? b)
               (if (eq? (car a) (car b))
                   (narrower? (cdr a) (cdr b))
                   (memq (car b) (memq (car a) classes))))))

    (define (make-generic name)
      (let* ((methods (box '()))
             (generic
              (lambda arguments
                (let ((best (fold (lambda (method best)
                                    (if (and (applies? method arguments)
                                             (or (not best) (narrower? (car method) (car best))))
                                        method
                                        best))
                                  #f
                                  (unbox methods))))
                  (unless best (%fail 'error "no method applies:" (cons name arguments)))
                  (apply (cdr best) arguments)))))
        (hash-table-set! (methods-table) generic methods)
        generic))

    (define (add-method! generic names procedure)
      (let ((methods (or (hash-table-ref/default (methods-table) generic #f)
                         (%wrong-type 'define-method "a generic procedure" generic))))
        (set-box! methods
                  (cons (cons (map (lambda (name) (assq name classes)) names) procedure)
                        (unbox methods)))))

    (define (scan-define-generic form body)
      (body-define! body (cdr form) form
                    (lambda ()
                      (core-system-call form
                                        make-generic
                                        (core-quote (syntax->datum (cadr form)))))))

    (define-syntax define-generic
      (%special 'definition scan-define-generic 2 2
                "(define-generic name formals) Defines a procedure that chooses among methods."))

    (define (expand-define-method form scope)
      (define (class-of holder)
        (let ((name (if (pair? (car holder))
                        (syntax->datum (cadr (syntax-list holder (car form) 2 2 "(name class)")))
                        '<object>)))
          (if (assq name classes)
              name
              (syntax-fail holder (car form) "only built-in classes are supported, and not" name))))
      (unless (syntax-pair-count (caddr form))
        (syntax-expected (cddr form) (car form) "a list of names"))
      (let ((names (syntax-map-holders class-of (caddr form)))
            (formals (let next ((rest (caddr form)))
                       (if (pair? rest)
                           (%cons-at rest
                                     (if (pair? (car rest)) (caar rest) (car rest))
                                     (next (cdr rest)))
                           rest))))
        (core-system-call form
                          add-method!
                          (expand-expression (cdr form) scope)
                          (core-quote names)
                          (expand-lambda
                           (%cons-at form (car form) (%cons-at form formals (cdddr form)))
                           scope))))

    (define-syntax define-method
      (%special 'extension expand-define-method 3 #f
                "(define-method generic ((name class) ...) body ...) Adds a method to GENERIC."))))
