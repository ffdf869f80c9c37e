;; What Tally's Racket lacks, and how it says so.

(define-library (tally private racket refusals)
  (import (tally system) (only (srfi 1) find) (only (srfi 13) string-prefix?))
  (export %refuse-contracts %refuse-collection %refuse-unbound %collection-alias
          (rename contracts define/contract) (rename contracts provide/contract)
          (rename contracts with-contract) (rename contracts contract) (rename contracts ->)
          (rename contracts ->*) (rename contracts ->i) (rename contracts define-struct/contract)
          (rename contracts struct/contract)
          (rename classes class) (rename classes class*) (rename classes interface)
          (rename classes mixin) (rename classes new) (rename classes send) (rename classes send*)
          (rename classes make-object) (rename classes instantiate) (rename classes get-field)
          (rename macros syntax-parse) (rename macros define-syntax-parser)
          (rename macros define-simple-macro) (rename macros syntax-case)
          (rename macros with-syntax)
          (rename macros syntax) (rename macros quasisyntax) (rename macros define-for-syntax)
          (rename macros begin-for-syntax) (rename macros define-syntaxes)
          (rename macros define-match-expander) (rename macros syntax-id-rules)
          (rename others unit) (rename others define-unit) (rename others define-signature)
          (rename others with-continuation-mark) (rename others for/foldr)
          (rename others for*/foldr)
          (rename others match-letrec) (rename others match-let-values) (rename others match/values)
          (rename others shared) (rename others local-require) (rename others command-line))
  (begin
    (define no-contracts "contracts are not supported")
    (define no-classes "classes are not supported")
    (define no-macros "only syntax-rules macros are supported")

    (define (refusing complaint)
      (lambda (form scope) (syntax-fail form (car form) complaint)))

    (define %refuse-contracts (refusing no-contracts))

    (define-syntax contracts (%special 'extension %refuse-contracts 0 #f "(contract ...)"))
    (define-syntax classes (%special 'extension (refusing no-classes) 0 #f "(class ...)"))
    (define-syntax macros (%special 'extension (refusing no-macros) 0 #f "(syntax-case ...)"))
    (define-syntax others
      (%special 'extension (refusing "this form is not supported") 0 #f "(unit ...)"))

    (define (%refuse-collection holder name)
      (define (under? prefix) (string-prefix? prefix name))
      (syntax-fail holder 'require
                   (string-append name ": "
                                  (cond ((under? "racket/contract") no-contracts)
                                        ((under? "racket/class") no-classes)
                                        ((under? "syntax/") no-macros)
                                        ((under? "typed/") "Typed Racket is not supported")
                                        (else "this collection is not supported")))))

    ;; The collection that NAME stands for, which may be an older name for it.
    (define (%collection-alias name)
      (cond ((assoc name '(("compatibility/mlist" . "racket/mpair") ("mzlib/trace" . "racket/trace")
                           ("trace" . "racket/trace") ("pretty" . "racket/pretty")
                           ("list" . "racket/list") ("eopl/eopl" . "eopl/datatype")
                           ("eopl" . "eopl/datatype") ("rnrs/mutable-pairs-6" . "racket/mutable-pairs")))
             => cdr)
            ((string-prefix? "scheme/" name) (string-append "racket" (string-copy name 6)))
            (else name)))

    (define (%refuse-unbound place name scope)
      (define (exporter builtins)
        (find (lambda (library)
                (and (library-of-racket? library) (builtins-export? builtins library name)))
              (builtins-libraries builtins)))
      (let ((library (exporter (top-level-builtins (top-level-in-use))))
            (dialect (scope-dialect scope))
            (near (advice-near-name (scope-namespace scope) name)))
        (when (and (dialect-mutable-literals? dialect) (%plain-binding name))
          (syntax-fail place #f (format "unbound variable ~s; #lang ~a does not have it"
                                        name (dialect-name dialect))))
        (syntax-fail place name
                     (cond (library
                            (format "unbound identifier; require ~a~a to use it"
                                    (caar library)
                                    (if (null? (cdar library)) "" (format "/~a" (cadar library)))))
                           ((exporter %builtin-libraries)
                            "unbound identifier; this sandbox is denied it")
                           (else
                            (format "unbound identifier, or a part of Racket that Tally lacks~a"
                                    (if near (format "; did you mean ~a?" near) "")))))))))
