;; cache.scm: the libraries that sandboxes share, each compiled once for the VM.
;; - A shared library is made from its files and the built-ins alone, on a top level of its own. It
;;   keeps all that it was made from, and is taken only by an import that finds the same, byte for
;;   byte, under the importer's own grants. So no guest decides what another gets.
;; - Each importer searches, and if need be compiles, for itself, and waits for no other. That is an
;;   evaluation whose steps are not the guest's (builtins/library_cache.c). All that the guest's own
;;   thread does is the same whether or not the library was in the cache.
;; - Whatever goes wrong there, or does not suit the guest, library.scm loads the library privately.
;; - The cache holds its libraries weakly.

(define-record-type <shared-library>
  (make-shared-library name key sources conditions imports body state? mentions largest includes
                       unmatched)
  shared-library?
  (name shared-name)
  (key shared-key)               ; a symbol, by which the cache knows it
  (sources shared-sources)       ; a (file chunk ...) for each file, with its bytes
  (conditions shared-conditions) ; a (name . available?) for each library that cond-expand asked for
  (imports shared-imports)       ; a (name . library) for each import, with #f for a built-in one
  (body shared-body)             ; #f if it cannot be shared, which is worth knowing too
  (state? shared-has-state?)     ; whether it, or any that it imports, has slots
  (mentions shared-mentions)     ; the imports that it may use, as %builtin-identity has them
  (largest shared-largest)       ; no integer in it is larger
  (includes shared-includes)     ; as a top level has them
  (unmatched shared-unmatched))  ; the places of the cond-expands that chose no clause

;; One that the host has defined in C is the same for all guests that are given the same names.
(define (shared-by-host? library)
  (not (shared-body-procedures (shared-body library))))

;; LIBRARY and all that it imports, in front of OTHERS.
(define (shared-family library others)
  (if (or (not library) (memq library others))
      others
      (let next ((imports (shared-imports library)) (family (cons library others)))
        (if (null? imports) family (next (cdr imports) (shared-family (cdar imports) family))))))

;;; The cache

(define (cache-versions boxes)
  (filter values (map weak-box-value boxes)))

(define (shared-alike? one other)
  (and (equal? (shared-sources one) (shared-sources other))
       (equal? (shared-conditions one) (shared-conditions other))
       (equal? (shared-imports one) (shared-imports other))))

;; The cache's copy of LIBRARY. If a neighbour has been quicker, it is that one's.
(define (cache-library! library)
  (let retry ((copy #f))
    (let* ((boxes (%cached-libraries (shared-key library)))
           (versions (cache-versions boxes))
           (alike (filter (lambda (version) (shared-alike? version library)) versions)))
      (cond ((pair? alike) (car alike))
            ((not copy) (retry (%share-library library)))
            ((%replace-cached-libraries! (shared-key library)
                                         boxes
                                         (map make-weak-box (cons copy versions)))
             copy)
            (else (retry copy))))))

;;; Searching

;; What one import has found out so far.
(define-record-type <search>
  (make-search importer found origins)
  search?
  (importer search-importer)  ; its top level
  (found search-found)        ; a table from names to libraries, or to #f after a failure
  (origins search-origins))   ; a table from paths to their origins: see advice.scm

;; THUNK's value, or #f if it fails in any way.
(define (call-as-compiler thunk)
  (let ((evaluation (%start-compiler thunk)))
    (and evaluation
         (let ((outcome (dynamic-wind void
                                      (lambda () (%await-outcome evaluation))
                                      (lambda () (%stop-evaluation! evaluation)))))
           (and (%outcome-is? outcome %outcome-returned) (%outcome-payload outcome))))))

(define (built-in-exports name)
  (builtins-library %builtin-libraries name))

;; A top level's instances are (exports . instance) pairs, with #f for a library of the host's.
(define (top-level-add-instance! top-level name exports instance)
  (set-top-level-instances! top-level
                            (cons (cons exports instance) (top-level-instances top-level)))
  (top-level-add-library! top-level name exports))

(define (top-level-add-host-library! top-level name exports)
  (let ((old (library-loaded top-level name)))
    (set-top-level-instances! top-level
                              (filter (lambda (entry) (not (eq? (car entry) old)))
                                      (top-level-instances top-level)))
    (top-level-add-instance! top-level name exports #f)))

(define (host-exports top-level name)
  (let ((entry (assq (library-loaded top-level name) (top-level-instances top-level))))
    (and entry (not (cdr entry)) (car entry))))

(define (search-available? search name)
  (and (or (built-in-exports name)
           (host-exports (search-importer search) name)
           (library-file (search-importer search) name))
       #t))

(define source-chunk-bytes 16384)

;; Calls PROCEDURE on a thunk that reads the next chunk of the file at PATH.
(define (search-read search path procedure)
  (call-with-port (%open-file-for-sharing path)
    (lambda (port)
      (hash-table-set! (search-origins search) path (%source-origin port #f))
      (procedure (lambda () (read-bytevector source-chunk-bytes port))))))

(define (search-finds-source? search source)
  (search-read search
               (car source)
               (lambda (read-chunk)
                 (and (all? (lambda (chunk) (equal? chunk (read-chunk))) (cdr source))
                      (eof-object? (read-chunk))))))

;; Whether compiling would give LIBRARY again.
(define (search-confirms? search library)
  (guard (problem (else #f))
    (and (all? (lambda (source) (search-finds-source? search source)) (shared-sources library))
         (all? (lambda (condition) (eq? (search-available? search (car condition)) (cdr condition)))
               (shared-conditions library))
         (all? (lambda (import)
                 (or (not (cdr import)) (eq? (search-import! search (car import)) (cdr import))))
               (shared-imports library)))))

(define (search-for-file search name path)
  (let next ((versions (cache-versions (%cached-libraries (string->symbol path)))))
    (cond ((null? versions) (cache-library! (compile-shared-library search name path)))
          ((and (equal? (shared-name (car versions)) name) (search-confirms? search (car versions)))
           (car versions))
          (else (next (cdr versions))))))

;; The library NAME, or #f. It fails if the guest's limit on integers might not let it read that.
(define (search-library! search name)
  (hash-table-set! (search-found search) name #f) ; so one that imports itself fails
  (let* ((exports (host-exports (search-importer search) name))
         (path (and (not exports) (library-file (search-importer search) name)))
         (library (if exports
                      (cache-library! (describe-host-library name (hash-table-keys exports)))
                      (and path (search-for-file search name path)))))
    (when library
      (square (shared-largest library))
      (hash-table-set! (search-found search) name library))
    library))

;; The same for what another library imports. Each is compiled under a limit of its own.
(define (search-import! search name)
  (hash-table-ref (search-found search)
                  name
                  (lambda () (call-as-compiler (lambda () (search-library! search name))))))

;;; Compiling

;; Its lists are a shared library's, but latest first.
(define-record-type <compilation>
  (make-compilation search refuse sources conditions imports symbols largest)
  compilation?
  (search compilation-search)
  (refuse compilation-refuse set-compilation-refuse!) ; a continuation that takes the body
  (sources compilation-sources set-compilation-sources!)
  (conditions compilation-conditions set-compilation-conditions!)
  (imports compilation-imports set-compilation-imports!)
  (symbols compilation-symbols) ; a table of those in its files
  (largest compilation-largest set-compilation-largest!))

(define (compilation-note-number! compilation x)
  (cond ((not (and (number? x) (exact? x))))
        ((real? x)
         (set-compilation-largest!
          compilation
          (max (compilation-largest compilation) (abs (numerator x)) (denominator x))))
        (else (compilation-note-number! compilation (real-part x))
              (compilation-note-number! compilation (imag-part x)))))

;; Returns what is left of FUEL, which runs out only if datum labels repeat a part of FORM.
(define (compilation-note-atoms! compilation form fuel)
  (cond ((< fuel 0) (forgo-sharing))
        ((pair? form)
         (compilation-note-atoms! compilation
                                  (cdr form)
                                  (compilation-note-atoms! compilation (car form) (- fuel 1))))
        ((vector? form) (compilation-note-atoms! compilation (vector->list form) fuel))
        ((symbol? form) (hash-table-set! (compilation-symbols compilation) form #t) fuel)
        (else (compilation-note-number! compilation form) fuel)))

;; As source-read-port, for the file at PATH. It reads the very bytes that the library keeps.
(define (compilation-read! compilation path fold-case?)
  (let* ((chunks (search-read (compilation-search compilation)
                              path
                              (lambda (read-chunk)
                                (let next ((chunk (read-chunk)))
                                  (if (eof-object? chunk) '() (cons chunk (next (read-chunk))))))))
         (bytes (apply bytevector-append chunks))
         (source (begin (%allow-for-source! (bytevector-length bytes))
                        (source-read-and-close (%memory-stream bytes) path fold-case?
                                               plain-dialect source-alone))))
    (set-compilation-sources! compilation
                              (cons (cons path chunks) (compilation-sources compilation)))
    (compilation-note-atoms! compilation (source-forms source) (* 3 (bytevector-length bytes)))
    source))

(define (compilation-available? compilation name)
  (let ((available? (search-available? (compilation-search compilation) name)))
    (set-compilation-conditions! compilation
                                 (cons (cons name available?) (compilation-conditions compilation)))
    available?))

;; The exports of the library NAME.
(define (compilation-import! compilation name)
  (let* ((built-in (built-in-exports name))
         (library (and (not built-in)
                       (or (search-import! (compilation-search compilation) name)
                           (error "this library is not to be had for sharing:" name)))))
    (set-compilation-imports! compilation
                              (cons (cons name library) (compilation-imports compilation)))
    (cond (built-in)
          ((shared-body library) => shared-body-exports)
          (else (forgo-sharing)))))

;; What the symbols in the files could take from SCOPE's imports.
(define (compilation-mentions compilation scope)
  (let ((imported (scope-namespace
                   (make-top-scope 'fixed (namespace-imports (scope-namespace scope)) #f))))
    (map %builtin-identity
         (filter values
                 (map (lambda (name) (namespace-lookup imported name))
                      (hash-table-keys (compilation-symbols compilation)))))))

(define (compilation-has-state? compilation body)
  (not (and (= (vector-length (shared-body-slots body)) 0)
            (all? (lambda (import) (not (and (cdr import) (shared-has-state? (cdr import)))))
                  (compilation-imports compilation)))))

(define (compile-shared-library search name path)
  (let ((top-level (%make-top-level '()))
        (compilation (make-compilation search #f '() '() '() (make-hash-table eq?) 0))
        (exports (make-hash-table eq?))
        (mentions '()))
    (define (scan)
      (let ((forms (syntax-map r6rs-library->definition
                               (source-forms (source-read-library-file 'import #f path #f)))))
        (unless (and (syntax-list? forms 1 1)
                     (syntax-list? (car forms) 2 #f)
                     (eq? (caar forms) 'define-library)
                     (equal? (cadar forms) name))
          (forgo-sharing))
        (library-scan! (make-loader top-level '() #f) name (car forms) exports)))
    (define (compile refuse)
      (set-compilation-refuse! compilation refuse)
      (let ((body (scan)))
        (body-expand-pending! body)
        (set! mentions (compilation-mentions compilation (body-scope body)))
        (let ((shared (body-compile-shared! body exports)))
          (for-each (lambda (global)
                      (compilation-note-number! compilation
                                                (%builtin-identity (global-cell global))))
                    (body-globals body))
          shared)))
    (set-top-level-compilation! top-level compilation)
    (%set-custodian-top-level! (current-custodian) top-level)
    (let ((body (call/cc compile)))
      (make-shared-library name
                           (string->symbol path)
                           (reverse (compilation-sources compilation))
                           (compilation-conditions compilation)
                           (reverse (compilation-imports compilation))
                           body
                           (and body (compilation-has-state? compilation body))
                           mentions
                           (compilation-largest compilation)
                           (top-level-includes top-level)
                           (reverse (advice-unmatched top-level))))))

;; A library with a slot for each of NAMES, which stand in for its sources.
(define (describe-host-library name names)
  (let* ((scope (make-top-scope 'fixed '() #f))
         (slots (map (lambda (name index) (make-slot name scope index #f #t))
                     names
                     (iota (length names))))
         (exports (alist->hash-table (map cons names slots) eq?)))
    (make-shared-library name (string->symbol (format "~s" name)) names '() '()
                         (make-shared-body scope exports (list->vector slots) #f) #t '() 0 '()
                         '())))

;;; Importing

;; The most that a guest, with the sandboxes inside it, can have the root keep for it.
(define borrowing-limit-bytes (* 16 1024 1024))

;; Has the outermost sandbox keep LIBRARY for as long as it lives. Returns #f if that is too much.
(define (borrow! library)
  (let* ((guest (%custodian-top-level (car (%sandboxes-around (current-custodian)))))
         (borrowed (shared-family library (top-level-borrowed guest))))
    (and (<= (apply + (map %shared-bytes borrowed)) borrowing-limit-bytes)
         (begin (set-top-level-borrowed! guest borrowed) #t))))

(define (shared-allowed? family builtins)
  (all? (lambda (name)
          (all? (lambda (denied)
                  (all? (lambda (library) (not (memq denied (shared-mentions library)))) family))
                (%builtins-named 'import name)))
        (builtins-denied builtins)))

;; The library NAME, followed by a (file . origin) for each file behind it; or #f if TOP-LEVEL is
;; not to have it from the cache.
(define (search-for-importer top-level name)
  (let* ((search (make-search top-level (make-hash-table) (make-hash-table)))
         (library (search-library! search name))
         (family (shared-family library '())))
    (define (origins library)
      (map (lambda (source)
             (cons (car source) (hash-table-ref (search-origins search) (car source))))
           (if (shared-by-host? library) '() (shared-sources library))))
    (and library
         (borrow! library)
         (shared-body library)
         (shared-allowed? family (top-level-builtins top-level))
         (cons library (apply append (map origins family))))))

;; The instance of LIBRARY that the loader's top level has or now makes, or #f if it has another
;; library by that name.
(define (shared-require! loader library)
  (let* ((top-level (loader-top-level loader))
         (name (shared-name library))
         (exports (library-loaded top-level name)))
    (cond ((shared-by-host? library)
           (and (host-exports top-level name)
                (equal? (hash-table-keys exports) (shared-sources library))
                (make-instance library
                               (shared-body-scope (shared-body library))
                               (list->vector (hash-table-values exports))
                               '())))
          (exports (let* ((entry (assq exports (top-level-instances top-level)))
                          (instance (and entry (cdr entry))))
                     (and instance (eq? (instance-library instance) library) instance)))
          ((member name (loader-loading loader)) #f)
          (else (shared-load! loader library)))))

;; Loads what LIBRARY imports, and returns the instances with state; or #f if the top level's own
;; libraries would make it another library.
(define (shared-link! loader library)
  (define (own? name)
    (assoc name (top-level-libraries (loader-top-level loader))))
  (define (with-state instance relatives)
    (if (shared-has-state? (instance-library instance))
        (append (filter (lambda (other) (not (instances-find relatives (instance-template other))))
                        (cons instance (instance-relatives instance)))
                relatives)
        relatives))
  (and (all? (lambda (condition) (or (cdr condition) (not (own? (car condition)))))
             (shared-conditions library))
       (let next ((imports (shared-imports library)) (relatives '()))
         (cond ((null? imports) relatives)
               ((not (cdar imports))
                (and (not (own? (caar imports))) (next (cdr imports) relatives)))
               ((shared-require! loader (cdar imports))
                => (lambda (instance) (next (cdr imports) (with-state instance relatives))))
               (else #f)))))

(define (instance-exports instance)
  (let* ((library (instance-library instance))
         (shared (shared-body-exports (shared-body library))))
    (if (or (not (shared-has-state? library)) (all? %cell? (hash-table-values shared)))
        shared
        (let ((exports (make-hash-table eq?)))
          (hash-table-walk shared
                           (lambda (name binding)
                             (hash-table-set! exports name (instance-binding instance binding))))
          exports))))

(define (shared-load! loader library)
  (let ((top-level (loader-top-level loader))
        (relatives (shared-link! loader library)))
    (for-each advice-note-unmatched! (shared-unmatched library))
    (and relatives
         (let ((instance (shared-body-run (shared-body library) library relatives))
               (in-use (top-level-in-use)))
           (set-top-level-includes! in-use
                                    (append (shared-includes library) (top-level-includes in-use)))
           (top-level-add-instance! top-level (shared-name library) (instance-exports instance)
                                    instance)
           instance))))

;; The exports of the library NAME, or #f if the loader must load that for itself.
(define (import-shared! loader name)
  (let* ((top-level (loader-top-level loader))
         (found (and (%enclosing-sandbox)
                     (call-as-compiler (lambda () (search-for-importer top-level name))))))
    (and found
         (begin (for-each (lambda (origin)
                            (advice-note-origin! (%current-top-level) (car origin) (cdr origin)))
                          (cdr found))
                (shared-load! loader (car found)))
         (library-loaded top-level name))))
