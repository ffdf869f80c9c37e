;; ,doc and ,apropos: what the declarations say of each name.
;; - A name's documentation is its usage and then a sentence, as split-documentation takes them.

(define (binding-value binding)
  (let ((exported (binding-exported binding)))
    (if (and (%cell? exported) (%cell-bound? exported)) (%cell-value exported) exported)))

;; With the keywords that no library exports.
(define (documented-libraries)
  (append (builtins-scheme-libraries %builtin-libraries)
          (list (cons "the top level" (car (builtins-program-imports %builtin-libraries))))))

;; The names of the built-in libraries that export BINDING as NAME.
(define (binding-libraries binding name)
  (map car
       (filter (lambda (library)
                 (let ((export (hash-table-ref/default (cdr library) name #f)))
                   (and export (eq? (binding-value export) (binding-value binding)))))
               (documented-libraries))))

;; USAGE may have been written for another name of the same thing.
(define (usage-for name usage)
  (let next ((end 1))
    (cond ((not (char=? (string-ref usage 0) #\()) usage)
          ((or (= end (string-length usage)) (memv (string-ref usage end) '(#\space #\))))
           (string-append "(" (symbol->string name) (string-copy usage end)))
          (else (next (+ end 1))))))

;; A pair of the usage and the description of BINDING, which goes by NAME.
(define (binding-documentation binding name)
  (let* ((value (binding-value binding))
         (built-in? (pair? (binding-libraries binding name)))
         (own (and (procedure? value) (not (%parameter? value)) (%procedure-documentation value)))
         (text (or own
                   (and (special? value) (special-documentation value))
                   (and built-in?
                        (hash-table-ref/default (undefer (builtins-documentation %builtin-libraries))
                                                name
                                                #f))))
         (parts (split-documentation (or text ""))))
    (cond ((and text (not (char=? (string-ref (string-append text " ") 0) #\()) (not built-in?))
           (cons (symbol->string name) text))
          ((string=? (cdr parts) "")
           (cons (symbol->string name)
                 (cond ((and text (not built-in?)) text)
                       ((keyword-binding? value) "A macro with no documentation.")
                       ((procedure? value) "A procedure with no documentation.")
                       (else "A variable with no documentation."))))
          (else (cons (usage-for name (car parts)) (cdr parts))))))

(define (documentation-line entry)
  (let ((parts (binding-documentation (cdr entry) (car entry))))
    (string-append "  " (repl-plain (car parts) 200) "  " (repl-plain (cdr parts) 400))))

(define (library-title name)
  (let ((port (open-output-string)))
    (display name port)
    (get-output-string port)))

(define (entries-by-name entries)
  (sort entries (lambda (a b) (string<? (symbol->string (car a)) (symbol->string (car b))))))

;; The entries that TOP-LEVEL's program has bound, or imported from libraries of its own.
(define (top-level-own-entries top-level)
  (filter (lambda (entry) (null? (binding-libraries (cdr entry) (car entry))))
          (map (lambda (name) (cons name (namespace-lookup (top-level-namespace top-level) name)))
               (%top-level-names top-level))))

(define (write-lines lines port)
  (for-each (lambda (line) (write-string line port) (newline port)) lines))

(define (document-name top-level name port)
  (define (describe binding note)
    (let ((parts (binding-documentation binding name))
          (libraries (filter (lambda (library) (not (equal? library '(tally))))
                             (binding-libraries binding name))))
      (write-lines (list (repl-plain (car parts) 200)
                         (string-append "  " (repl-plain (cdr parts) 2000)))
                   port)
      (unless (null? libraries)
        (write-lines (list (string-append note (repl-join (map library-title libraries) ", ") "."))
                     port))))
  (let ((binding (namespace-lookup (top-level-namespace top-level) name))
        (exporters (filter (lambda (library) (hash-table-exists? (cdr library) name))
                           (documented-libraries))))
    (cond ((and binding (not (%cell? (binding-value binding)))) (describe binding "  From "))
          ((pair? exporters)
           (describe (hash-table-ref/default (cdar exporters) name #f) "  To use it, import "))
          (else (repl-fail (repl-plain (symbol->string name) 100) " is not bound; try ,apropos")))))

(define (document-library top-level name port)
  (let ((library (or (assoc name (top-level-libraries top-level))
                     (assoc name (documented-libraries)))))
    (unless library (repl-fail "no library named " (repl-plain (library-title name) 100)
                               " is built in or loaded"))
    (write-lines (map documentation-line (entries-by-name (hash-table->alist (cdr library))))
                 port)))

;; Lists the names that contain TEXT, each under the first library that exports it. With no TEXT,
;; the other libraries mention it too.
(define (document-matches top-level text port)
  (define (matching entries)
    (entries-by-name
     (filter (lambda (entry) (repl-contains? (symbol->string (car entry)) text)) entries)))
  (define (section title entries others)
    (let ((lines (append (map documentation-line entries)
                         (if (and (pair? others) (string=? text ""))
                             (list (repl-join (cons "  also:" (map symbol->string (map car others)))
                                              " "))
                             '()))))
      (if (null? lines) '() (cons title lines))))
  (define (library-section library)
    (define (first-here? entry)
      (equal? (car (binding-libraries (cdr entry) (car entry))) (car library)))
    (let ((entries (matching (hash-table->alist (cdr library)))))
      (section (library-title (car library))
               (filter first-here? entries)
               (filter (lambda (entry) (not (first-here? entry))) entries))))
  (let ((lines (apply append
                      (section "defined here" (matching (top-level-own-entries top-level)) '())
                      (map library-section (documented-libraries)))))
    (write-lines (if (null? lines) '("No name contains that.") lines) port)))
