;; The unhygienic macros of Lisp, as SLIB, Guile and many older programs have them.
;; - The procedure gets plain mutable data. Whatever it passes on of that keeps its position, and a
;;   name that a hygienic macro brought in keeps its meaning.

(define-library (tally define-macro)
  (import (tally system))
  (export define-macro defmacro)
  (begin
    ;; What PROCEDURE makes of the operands in USE.
    (define (expand-use procedure use)
      (let ((copies (make-hash-table eq?))    ; of USE's pairs and vectors
            (originals (make-hash-table eq?)) ; of those copies
            (meanings (make-hash-table eq?))  ; a symbol's one identifier in USE, or else #f
            (results (make-hash-table eq?)))
        (define (note! form)
          (when (identifier? form)
            (hash-table-update!/default meanings
                                        (identifier->symbol form)
                                        (lambda (other) (and (eq? other form) form))
                                        form)))
        (define (copy form)
          (cond ((alias? form)
                 (let ((name (identifier->symbol form)))
                   (if (hash-table-ref/default meanings name #f) name form)))
                ((vector? form) (once copies form (lambda () (vector-map copy form))))
                ((pair? form)
                 (once copies
                       form
                       (lambda ()
                         (let ((pair (cons (copy (car form)) (copy (cdr form)))))
                           (hash-table-set! originals pair form)
                           pair))))
                (else form)))
        (define (restore form)
          (cond ((symbol? form) (or (hash-table-ref/default meanings form #f) form))
                ((vector? form)
                 (once results form (lambda () (%freeze! (vector-map restore form)))))
                ((pair? form)
                 (once results
                       form
                       (lambda ()
                         (%cons-at (hash-table-ref/default originals form use)
                                   (restore (car form))
                                   (restore (cdr form))))))
                (else form)))
        (unless (list? use)
          (syntax-expected (syntax-holder use use) (car use) "a proper list"))
        (syntax-walk (cdr use) (lambda (pair) (note! (car pair)) (note! (cdr pair)) #t))
        (unless (%procedure-accepts? procedure (length (cdr use)))
          (syntax-fail use (car use) "the macro does not take this number of operands:" use))
        (restore (apply procedure (copy (cdr use))))))

    ;; The value of MAKE, which is called once for each KEY. A cycle leads back to KEY itself.
    (define (once table key make)
      (or (hash-table-ref/default table key #f)
          (begin (hash-table-set! table key key)
                 (let ((made (make)))
                   (hash-table-set! table key made)
                   made))))

    (define (transformer procedure)
      (%check-procedure 'define-macro procedure)
      (lambda (use rename compare) (expand-use procedure use)))

    (define (definition holder procedure who rename)
      (let ((name (syntax-identifier holder who)))
        `(,(rename 'define-syntax) ,name
          (,(rename 'er-macro-transformer)
           (,(rename 'let) ((,name ,procedure)) (,transformer ,name))))))

    (document define-macro
      "(define-macro (name . formals) body ...) or (define-macro name procedure) \
       Binds a macro that computes its expansion from its operands, without hygiene.")
    (define-syntax define-macro
      (er-macro-transformer
       (lambda (form rename compare)
         (cond ((and (syntax-list? form 3 #f) (pair? (cadr form)))
                (definition (cadr form) `(,(rename 'lambda) ,(cdadr form) ,@(cddr form))
                            (car form) rename))
               ((syntax-list? form 3 3) (definition (cdr form) (caddr form) (car form) rename))
               (else (syntax-expected (syntax-holder form form)
                                      (car form)
                                      "(define-macro (name . formals) body ...)"))))))

    (document defmacro
      "(defmacro name formals body ...) Like define-macro, with the name apart from the formals.")
    (define-syntax defmacro
      (er-macro-transformer
       (lambda (form rename compare)
         (syntax-list (syntax-holder form form) (car form) 4 #f "(defmacro name formals body ...)")
         (definition (cdr form) (cons (rename 'lambda) (cddr form)) (car form) rename))))))
