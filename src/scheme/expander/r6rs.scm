;; r6rs.scm: R6RS's way of writing libraries and their names (R6RS 7), in terms of R7RS's.
;; - Versions and phases are read and ignored: there is one instance of each library.

;; The number in :1 or srfi-1, or #f.
(define (r6rs-srfi-number part)
  (let ((text (if (symbol? part) (symbol->string part) "")))
    (define (after prefix)
      (let ((start (string-length prefix)))
        (and (< start (string-length text) (+ start 4))
             (string=? (substring text 0 start) prefix)
             (string->number (string-copy text start)))))
    (or (after ":") (after "srfi-"))))

;; NAME, without its version. (srfi :1 lists) and Guile's (srfi srfi-1) are (srfi 1), if that is
;; built in.
(define (r6rs-library-name name)
  (let* ((reversed (if (syntax-list? name 2 #f) (reverse name) '(#f)))
         (name (if (list? (car reversed)) (reverse (cdr reversed)) name))
         (number (and (syntax-list? name 2 3) (eq? (car name) 'srfi)
                      (r6rs-srfi-number (cadr name)))))
    (if (and number (builtins-library %builtin-libraries (list 'srfi number)))
        (list 'srfi number)
        name)))

;; `library` is a common word, so only a form of just this shape is taken for one.
(define (r6rs-library? form)
  (and (core-form? form 'library)
       (syntax-list? form 4 #f)
       (pair? (cadr form))
       (core-form? (caddr form) 'export)
       (core-form? (cadddr form) 'import)))

;; FORM as a define-library, if it is an R6RS library; and otherwise as it is.
(define (r6rs-library->definition form)
  (define (at place parts)
    (if (null? parts) '() (%cons-at place (car parts) (at place (cdr parts)))))
  (define (specifications holder)
    (if (core-form? (car holder) 'rename)
        (syntax-map-holders
         (lambda (pair) (%cons-at pair 'rename (syntax-list pair 'export 2 2 "(name new-name)")))
         (cdr (syntax-list holder 'export 1 #f "(rename (name new-name) ...)")))
        (list (car holder))))
  (if (r6rs-library? form)
      (let ((exports (syntax-list (cddr form) 'library 1 #f "(export name ...)")))
        (at form
            (list 'define-library
                  (syntax-library-name (cdr form) 'library)
                  (at exports (cons 'export (apply append (syntax-map-holders specifications
                                                                              (cdr exports)))))
                  (cadddr form)
                  (%cons-at form 'begin (cddddr form)))))
      form))

;; Whether a file that starts with FORM is an R6RS script: one that imports R6RS's libraries into a
;; top level which has other names too, as the scripts of Chez Scheme and Guile do.
(define (r6rs-script-start? form)
  (define (names-rnrs? set depth)
    (and (pair? set)
         (or (eq? (car set) 'rnrs)
             (and (< depth 8) (pair? (cdr set)) (names-rnrs? (cadr set) (+ depth 1))))))
  (or (r6rs-library? form)
      (and (core-form? form 'import)
           (list? form)
           (pair? (filter (lambda (set) (names-rnrs? set 0)) (cdr form))))))

;; The reader for what follows HOLDERS, which READER has read. The rest of a script is in R6RS's
;; notation.
(define (r6rs-reader reader holders)
  (if (and (pair? holders)
           (null? (cdr holders))
           (eq? (reader-dialect reader) plain-dialect)
           (r6rs-script-start? (caar holders)))
      (make-reader (reader-port reader) #t (reader-file reader) (dialect-spelled "r6rs"))
      reader))
