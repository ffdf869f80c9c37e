;; MIT Scheme's macros by syntactic closures, on explicit renaming.
;; - A transformer sees two environments: that of its use, whose names are left as they are, and
;;   that of its definition, whose names are renamed.

(define-library (tally private mit closures)
  (import (tally system))
  (export sc-macro-transformer rsc-macro-transformer close-syntax make-syntactic-closure)
  (begin
    (define-record-type syntactic-environment
      (make-syntactic-environment renames?)
      syntactic-environment?
      (renames? environment-renames?))

    (define where-used (make-syntactic-environment #f))
    (define where-defined (make-syntactic-environment #t))

    (define-record-type syntactic-closure
      (make-closure environment free form)
      closure?
      (environment closure-environment)
      (free closure-free)
      (form closure-form))

    (define (make-syntactic-closure environment free form)
      "(make-syntactic-closure environment free form) FORM, as ENVIRONMENT means it but for FREE."
      (unless (syntactic-environment? environment)
        (%wrong-type 'make-syntactic-closure "a transformer's environment" environment))
      (unless (list? free) (%wrong-type 'make-syntactic-closure "a list of names" free))
      (make-closure environment free form))

    (define (close-syntax form environment)
      "(close-syntax form environment) FORM, with the meaning that it has in ENVIRONMENT."
      (make-syntactic-closure environment '() form))

    ;; FORM without closures. MEANING gives what each of its names stands for.
    (define (open-closures form meaning rename)
      (define (open part) (open-closures part meaning rename))
      (cond ((identifier? form) (meaning form))
            ((pair? form)
             (let ((first (open (car form))) (rest (open (cdr form))))
               (if (and (eq? first (car form)) (eq? rest (cdr form))) form (cons first rest))))
            ((vector? form) (vector-map open form))
            ((closure? form)
             (open-closures (closure-form form)
                            (lambda (name)
                              (cond ((memq name (closure-free form)) (meaning name))
                                    ((environment-renames? (closure-environment form))
                                     (rename name))
                                    (else name)))
                            rename))
            (else form)))

    ;; PROCEDURE is given the environment GIVEN, and its result is closed in the other.
    (define (renaming-procedure procedure given)
      (lambda (form rename compare)
        (open-closures (procedure form given) (if (eq? given where-used) rename values) rename)))

    (define (closing-transformer given)
      (lambda (form scope body)
        (make-procedural-transformer
         form scope body "a procedure of a form and an environment"
         (lambda (procedure) (renaming-procedure procedure given)))))

    (define-syntax sc-macro-transformer
      (%special 'transformer (closing-transformer where-used) 1 1
                "(sc-macro-transformer (lambda (form environment) body ...)) \
                 A macro whose expansion means what it does where the macro is defined."))

    (define-syntax rsc-macro-transformer
      (%special 'transformer (closing-transformer where-defined) 1 1
                "(rsc-macro-transformer (lambda (form environment) body ...)) \
                 A macro whose expansion means what it does where the macro is used."))))
