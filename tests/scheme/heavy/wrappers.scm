;; Denying a built-in that gives access denies each export that calls it. The calls are found in the
;; libraries' source, so a new export fails here until %builtin-wrappers or `others` has it.
(load "../check.scm")
(import (srfi 1) (only (srfi 13) string-prefix?))

(define (source path)
  (call-with-input-file (string-append "../../../src/scheme/" path)
    (lambda (port)
      (let next ((forms '()))
        (let ((form (read port)))
          (if (eof-object? form) (reverse forms) (next (cons form forms))))))))

(define (parts head forms)
  (append-map cdr (filter (lambda (form) (and (pair? form) (eq? (car form) head))) forms)))

(define libraries (append-map source (parts 'libraries (source "manifest.scm"))))

(define wrappers
  (cadr (cadr (memq '%builtin-wrappers (parts 'define (source "host/grants.scm"))))))

(define access
  '(eval load open-input-file open-binary-input-file call-with-input-file with-input-from-file
    open-output-file open-binary-output-file call-with-output-file with-output-to-file delete-file
    file-exists? current-directory thread kill-thread sleep make-isolate make-sandbox tcp-connect
    tcp-listen current-second current-jiffy current-inexact-milliseconds
    current-process-milliseconds current-gc-milliseconds command-line get-environment-variable
    get-environment-variables))

;; A built-in, and the exports that use it on the way to something else.
(define others
  '((eval test-read-eval-string namespace-require) ; a synonym, and an import
    (file-exists? open-file-output-port)
    (current-directory merge-pathnames current-load-pathname %racket-name %promise-name %caught
                       call-with-exception-handler with-handlers) ; the last five, in messages
    (kill-thread make-thread)
    (current-inexact-milliseconds make-thread thread-sleep! thread-join! mutex-lock! mutex-unlock!)))

(define (unprefixed name)
  (let* ((text (symbol->string name))
         (prefix (find (lambda (prefix) (string-prefix? prefix text)) '("plain-" "r7rs-" "tally-"))))
    (if prefix (string->symbol (string-copy text (string-length prefix))) name)))

(define (symbols form)
  (cond ((symbol? form) (list (unprefixed form)))
        ((or (not (pair? form)) (eq? (car form) 'quote)) '())
        ((eq? (car form) 'quasiquote) (unquoted-symbols (cdr form)))
        (else (append (symbols (car form)) (symbols (cdr form))))))

(define (unquoted-symbols form)
  (cond ((not (pair? form)) '())
        ((memq (car form) '(unquote unquote-splicing)) (symbols (cdr form)))
        (else (append (unquoted-symbols (car form)) (unquoted-symbols (cdr form))))))

;; A list of each name that LIBRARY defines and the names that it mentions, but for its parameters.
(define (definitions library)
  (filter-map (lambda (form)
                (and (memq (car form) '(define %define define-syntax))
                     (let ((head (symbols (cadr form))))
                       (cons (car head) (lset-difference eq? (symbols (cddr form)) (cdr head))))))
              (parts 'begin library)))

;; The names in DEFINITIONS that lead to BUILT-IN, other than through another of `access`.
(define (callers built-in definitions)
  (let next ((found (list built-in)))
    (let ((more (find (lambda (definition)
                        (and (not (memq (car definition) found))
                             (not (memq (car definition) access))
                             (any (lambda (name) (memq name definition)) found)))
                      definitions)))
      (if more (next (cons (car more) found)) (delete built-in found)))))

(define (missing library)
  (let ((definitions (definitions library))
        (exported (symbols (parts 'export library))))
    (append-map (lambda (built-in)
                  (filter-map (lambda (name)
                                (and (memq name exported)
                                     (not (memq name (parts built-in (append wrappers others))))
                                     (list built-in name)))
                              (callers built-in definitions)))
                access)))

(test "every export that calls what gives access is listed"
  (check-equal (append-map missing libraries) '()))

(define (imports? guest library name)
  (guard (e ((error-object? e) #f))
    (sandbox-eval guest `(begin (environment '(only ,library ,name)) #t))))

(test "a denial holds in the dialects' libraries, and in a nested sandbox"
  (for-each (lambda (entry)
              (check (apply imports? (make-sandbox 'deny 'car) (cdr entry)))
              (check-equal (cons (apply imports? (make-sandbox 'deny (car entry)) (cdr entry)) entry)
                           (cons #f entry)))
            '((eval (racket base) eval) (eval (rnrs eval) eval) (load (mit lang) load)
              (current-jiffy (sicp) runtime) (current-process-milliseconds (mit lang) runtime)
              (current-inexact-milliseconds (racket base) current-seconds)
              (open-input-file (racket file) file->string)
              (open-output-file (rnrs) open-file-output-port)
              (get-environment-variable (racket base) getenv)))
  (check-error (sandbox-eval (make-sandbox 'deny 'load)
                             '(sandbox-eval (make-sandbox 'deny 'car) '(import (only (mit lang) load))))
               "load"))

(test "guests that are denied alike share one view, and copy only the libraries that they import"
  (define (bytes-each . options)
    (collect-garbage)
    (let* ((before (current-memory-use))
           (guests (map (lambda (index) (apply make-sandbox options)) (iota 50))))
      (collect-garbage)
      (/ (- (current-memory-use) before) (length guests))))
  (check (< (bytes-each 'deny 'eval) (+ (bytes-each) 4000)))
  (check (imports? (make-sandbox 'deny 'load) '(scheme eval) 'eval))
  (check (not (imports? (make-sandbox 'deny 'eval) '(scheme eval) 'eval))))

(finish)
