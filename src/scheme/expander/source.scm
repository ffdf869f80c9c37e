;; source.scm: forms that come from files or depend on features (R7RS 4.1.7 and 4.2.1).
;; - Files are opened by the primitives that check the running thread's grants.
;; - A sandbox may read, in a folder of libraries, only a library and what its own text includes.

;; A *source* is a pair of a text's forms and the read error that cut them short, or #f.
(define (source-read-all reader)
  (set-reader-module! reader 'awaited)
  (let* ((holders (box '()))
         (add! (lambda (holder) (set-box! holders (cons holder (unbox holders)))))
         (take! (lambda (holder)
                  (if (and (eq? (reader-module reader) 'found) (syntax-list? (car holder) 3 #f))
                      (syntax-map-holders add! (cdddr (car holder)))
                      (add! holder))
                  (set-reader-module! reader #f)))
         (problem (%guard (lambda ()
                            (let next ((reader reader))
                              (let ((holder (reader-next-holder reader)))
                                (and (not (eof-object? (car holder)))
                                     (begin (take! holder)
                                            (next (r6rs-reader reader (unbox holders))))))))
                          (lambda (condition decline)
                            (if (read-error? condition) condition (decline))))))
    (let next ((holders (unbox holders)) (forms '()))
      (if (null? holders)
          (cons forms problem)
          (next (cdr holders) (%cons-at (car holders) (caar holders) forms))))))

;; Reads PORT to its end, in DIALECT unless the text or the name FILE declares another. Calls USE on
;; the source, its dialect, and whether that was declared.
(define (source-read-in dialect port file use)
  (%note-source! port file #t)
  (let* ((named (dialect-of-file file))
         (reader (make-reader port #t file (or named dialect)))
         (source (source-read-all reader)))
    (use source (reader-dialect reader) (or named (reader-declared? reader)))))

(define (source-alone source dialect declared?)
  source)

(define (source-read-port port file)
  (source-read-in plain-dialect port file source-alone))

;; Calls the primitive OPEN on PATH. An error is in the name of WHO, and at PLACE unless that is #f.
(define (%open-in-name-of who place open path)
  (define (rename problem)
    (if (memq (%error-kind problem) '(error file permission))
        (let ((message (error-object-message problem)))
          (let next ((index 0))
            (cond ((= index (string-length message)) (raise problem))
                  ((not (char=? (string-ref message index) #\:)) (next (+ index 1)))
                  (else (raise (%make-error (%error-kind problem)
                                            (string-append (symbol->string who)
                                                           (string-copy message index))
                                            (error-object-irritants problem)
                                            place))))))
        (raise-continuable problem)))
  (with-exception-handler rename (lambda () (open path))))

(define (source-read-and-close port file fold-case? dialect use)
  (when fold-case?
    (%set-port-fold-case! port #t))
  (source-read-in dialect
                  port
                  file
                  (lambda (source dialect declared?)
                    (close-port port)
                    (use source dialect declared?))))

(define (source-read-with open who place path fold-case? dialect use)
  (let ((path (%freeze! (string-copy path))))
    (source-read-and-close (%open-in-name-of who place open path) path fold-case? dialect use)))

;; As source-read-in, for the file at PATH.
(define (source-read-program who place path dialect use)
  (forgo-sharing)
  (source-read-with %open-source-file who place path #f dialect use))

(define (source-read-file who place path fold-case?)
  (forgo-sharing)
  (source-read-with %open-source-file who place path fold-case? (current-dialect) source-alone))

;; Whether the library file at PATH is the host's, and not one that the guest has supplied.
(define (source-hosts-library? path)
  (or (current-compilation)
      (%guard (lambda () (close-port (%open-file-for-sharing path)) #t)
              (lambda (condition decline) (if (permission-error? condition) #f (decline))))))

;; Notes the very strings that the file's includes have in them, which no macro can counterfeit.
(define (source-read-library-file who place path fold-case?)
  (let ((source (if (current-compilation)
                    (compilation-read! (current-compilation)
                                       (%freeze! (string-copy path))
                                       fold-case?)
                    (source-read-with %open-library-file who place path fold-case?
                                      plain-dialect source-alone)))
        (top-level (top-level-in-use)))
    (define (note! form)
      (when (and (syntax-list? form 2 #f)
                 (memq (car form) '(include include-ci include-library-declarations))
                 (source-hosts-library? path))
        (for-each (lambda (name)
                    (set-top-level-includes! top-level
                                             (cons (cons name (source-resolve-path name form))
                                                   (top-level-includes top-level))))
                  (filter string? (cdr form)))))
    (when (%enclosing-sandbox)
      (for-each (lambda (form) (syntax-walk (list form) (lambda (pair) (note! (car pair)) #t)))
                (car source)))
    source))

(define (source-forms source)
  (if (cdr source) (raise (cdr source)) (car source)))

;; PATH, taken from the folder of the file that FORM is in.
(define (source-resolve-path path form)
  (let* ((place (and (%literal-pair? form) (%pair-place form)))
         (file (and place (vector-ref place 1))))
    (if (and (string? file) (> (string-length path) 0) (not (char=? (string-ref path 0) #\/)))
        (let next ((end (string-length file)))
          (if (or (= end 0) (char=? (string-ref file (- end 1)) #\/))
              (string-append (substring file 0 end) path)
              (next (- end 1))))
        path)))

;; The forms in the files that FORM names.
(define (source-include form fold-case?)
  (define (read-named holder)
    (unless (string? (car holder))
      (syntax-expected holder (car form) "the name of a file"))
    (let ((who (identifier->symbol (car form)))
          (noted (and (%enclosing-sandbox)
                      (assq (car holder) (top-level-includes (top-level-in-use))))))
      (source-forms
       (if noted
           (source-read-library-file who holder (cdr noted) fold-case?)
           (source-read-file who holder (source-resolve-path (car holder) form) fold-case?)))))
  (apply append (syntax-map-holders read-named (cdr form))))

(define (splice-begin form scope)
  (cdr form))

(define (splice-include form scope)
  (syntax-check-native form scope)
  (source-include form #f))

(define (splice-include-ci form scope)
  (syntax-check-native form scope)
  (source-include form #t))

;;; Features

(define source-features
  '(r7rs exact-closed exact-complex ieee-float full-unicode ratios posix unix tally
    regexp-non-greedy regexp-look-around regexp-unicode
    srfi-0 srfi-1 srfi-2 srfi-6 srfi-8 srfi-9 srfi-11 srfi-13 srfi-14 srfi-16 srfi-18 srfi-23
    srfi-26 srfi-27 srfi-28 srfi-31 srfi-38 srfi-39 srfi-41 srfi-48 srfi-60 srfi-64 srfi-69 srfi-87
    srfi-95 srfi-98 srfi-111 srfi-115 srfi-117 srfi-121 srfi-125 srfi-128 srfi-130 srfi-132 srfi-133
    srfi-141 srfi-143 srfi-145 srfi-151 srfi-158))

(define (features)
  "(features) A list of the feature names that cond-expand takes as true."
  (list-copy source-features))

;; TOP-LEVEL is a thunk, as most requirements need none.
(define (source-requirement-met? holder who top-level)
  (define (met? holder)
    (source-requirement-met? holder who top-level))
  (let* ((requirement (car holder))
         (head (and (syntax-list? requirement 1 #f) (syntax->datum (car requirement)))))
    (cond ((identifier? requirement) (memq (identifier->symbol requirement) source-features))
          ((eq? head 'and)
           (let next ((rest (cdr requirement)))
             (or (null? rest) (and (met? rest) (next (cdr rest))))))
          ((eq? head 'or)
           (let next ((rest (cdr requirement)))
             (and (pair? rest) (or (met? rest) (next (cdr rest))))))
          ((and (eq? head 'not) (syntax-list? requirement 2 2)) (not (met? (cdr requirement))))
          ((and (eq? head 'library) (syntax-list? requirement 2 2))
           (library-available? (top-level) (syntax-library-name (cdr requirement) who)))
          (else (syntax-expected holder who "a feature requirement")))))

;; The forms of the first clause of FORM whose requirement is met.
(define (source-choose-clause form top-level)
  (let next ((clauses (cdr form)))
    (if (null? clauses)
        (begin (when (%literal-pair? form) (advice-note-unmatched! (%pair-place form)))
               '())
        (let ((clause (syntax-list clauses (car form) 1 #f "a clause like (requirement form ...)")))
          (cond ((eq? (syntax->datum (car clause)) 'else)
                 (when (pair? (cdr clauses))
                   (syntax-fail clause (car form) "the else clause must be the last"))
                 (cdr clause))
                ((source-requirement-met? clause (car form) top-level) (cdr clause))
                (else (next (cdr clauses))))))))

(define (splice-cond-expand form scope)
  (source-choose-clause form top-level-in-use))
