;; What a new sandbox may use: files, the network, libraries, and which of the built-ins.
;; - src/io/grant.h keeps the grants, and cuts a nested sandbox's down to its maker's.
;; - A denied built-in is left out of the sandbox's view of every library, so there is no name for
;;   it. A nested sandbox starts from its maker's view.

;; The values of KEY among OPTIONS, but for #f, which is none.
(define (%grant-values options key)
  (filter values (%option-values options key)))

(define (%grant-strings who options key)
  (map (lambda (value)
         (if (string? value)
             (string-copy value)
             (%wrong-type who (format "a string for ~a" key) value)))
       (%grant-values options key)))

;; The host and the port number in TEXT, as a pair. An IPv6 address is in brackets.
(define (%grant-parse-address who text)
  (define (refuse)
    (%wrong-type who "HOST:PORT for allow-net" text))
  (let next ((end (- (string-length text) 1)) (port-number 0) (scale 1))
    (let ((digit (and (> end 0) (- (char->integer (string-ref text end)) (char->integer #\0)))))
      (cond ((or (not digit) (> port-number 65535) (> scale 100000)) (refuse))
            ((<= 0 digit 9) (next (- end 1) (+ port-number (* digit scale)) (* scale 10)))
            ((or (= scale 1) (not (char=? (string-ref text end) #\:))) (refuse))
            ((and (char=? (string-ref text 0) #\[) (char=? (string-ref text (- end 1)) #\]))
             (cons (substring text 1 (- end 1)) port-number))
            ((memv #\: (string->list text 0 end)) (refuse))
            (else (cons (substring text 0 end) port-number))))))

;;; Denying built-ins

;; Those that are one procedure to a reader, but not to eq?.
(define %builtin-synonyms
  '((exact inexact->exact) (inexact exact->inexact) (modulo floor-remainder)
    (quotient truncate-quotient) (remainder truncate-remainder) (eval test-read-eval-string)))

;; A built-in that a plain program sees, and then those that are no more than a way of calling it.
;; tests/scheme/heavy/wrappers.scm finds any that is missing for one that gives access.
(define %builtin-wrappers
  '((thread make-thread) (kill-thread thread-terminate!) (thread-wait thread-join!)
    (sleep thread-sleep! thread-yield!)
    (current-inexact-milliseconds current-time real-time current-milliseconds current-seconds
                                  current-date)
    (current-jiffy runtime real-time-clock with-timings measure-interval)
    (current-process-milliseconds system-clock with-timings measure-interval)
    (current-gc-milliseconds with-timings)
    (command-line current-command-line-arguments)
    (current-directory working-directory-pathname with-working-directory-pathname)
    (open-input-file open-file-input-port file->string file->lines file->list file->value)
    (call-with-input-file file->string file->lines file->list file->value)
    (open-binary-input-file open-file-input-port)
    (open-output-file open-file-output-port) (open-binary-output-file open-file-output-port)
    (call/cc make-coroutine-generator make-for-each-generator)
    (sort sort! list-sort vector-sort vector-sort!)
    (make-hash-table hash-table hash-table-unfold hash-table-empty-copy)
    (hash-table-set! hash-table-intern! hash-table-map!)
    (hash-table-delete! hash-table-pop! hash-table-clear! hash-table-prune!)
    (hash-table-walk hash-table-for-each) (hash-table->alist hash-table-entries)
    (string-contains string-contains-right) (- fxneg) (arithmetic-shift fxarithmetic-shift-right)
    (bits->list integer->list) (list->bits list->integer booleans->integer)))

(define (%builtin-tables builtins)
  (append (builtins-open-imports builtins) (map cdr (builtins-libraries builtins))))

(define (%denied-symbol name)
  (if (string? name) (string->symbol name) name))

;; The identities of all that any library exports as one of NAMES.
(define (%exported-identities names)
  (define (add exports found)
    (let next ((names names) (found found))
      (if (null? names)
          found
          (let ((binding (hash-table-ref/default exports (car names) #f)))
            (next (cdr names) (if binding (cons (%builtin-identity binding) found) found))))))
  (let next ((entries (if (null? names) '() (builtins-entries %builtin-libraries)))
             (found (add (car (builtins-open-imports %builtin-libraries)) '())))
    (if (null? entries) found (next (cdr entries) (add (undefer (cdar entries)) found)))))

;; The identities of all that is denied with NAME, a symbol or a string.
(define (%builtins-named who name)
  (let* ((name (%denied-symbol name))
         (synonyms (filter (lambda (names) (memq name names)) %builtin-synonyms))
         (found (%exported-identities (if (pair? synonyms) (car synonyms) (list name))))
         (plain (car (builtins-open-imports %builtin-libraries))))
    (define (wrappers entry)
      (if (memq (%builtin-identity (hash-table-ref plain (car entry))) found) (cdr entry) '()))
    (when (null? found)
      (%sandbox-fail who "cannot deny what is not a built-in:" name))
    (append found (%exported-identities (apply append (map wrappers %builtin-wrappers))))))

;; BUILTINS, with other ENTRIES and REWRITER, and the first tables as REVISE-TABLE returns them.
;; DENIED and HIDDEN are added to its own.
(define (%builtins-with builtins entries revise-table denied hidden rewriter)
  (make-builtins entries
                 (builtins-documentation builtins)
                 (map revise-table (builtins-open-imports builtins))
                 (map revise-table (builtins-program-imports builtins))
                 (builtins-dialects builtins)
                 (append denied (builtins-denied builtins))
                 (append hidden (builtins-hidden builtins))
                 rewriter))

(define (%builtins-rewriting builtins rewriter)
  (%builtins-with builtins (builtins-entries builtins) values '() '() rewriter))

;; BUILTINS, with every table revised as by exports-revised. That is done at once, so that the guests
;; who share the result take the same steps whichever comes first.
(define (%builtins-revised builtins revise)
  (define revised (make-hash-table eq?)) ; as libraries may share a table
  (define (revise-export name binding)
    (and (builtins-shown builtins binding) (revise name binding)))
  (define (revise-table exports)
    (hash-table-update! revised exports values (lambda () (exports-revised exports revise-export)))
    (hash-table-ref revised exports))
  (%builtins-with builtins
                  (map (lambda (library) (cons (car library) (revise-table (cdr library))))
                       (builtins-libraries builtins))
                  revise-table '() '() (builtins-rewriter builtins)))

;; The libraries are left to top-level-built-in-library, as a guest imports few of them.
(define (%builtins-without who builtins names)
  (let ((hidden (make-hash-table eq?)))
    (for-each (lambda (name)
                (for-each (lambda (identity) (hash-table-set! hidden identity #t))
                          (%builtins-named who name)))
              names)
    (let ((hidden (hash-table-keys hidden)))
      (%builtins-with builtins
                      (builtins-entries builtins)
                      (lambda (exports) (exports-without exports hidden))
                      (map %denied-symbol names)
                      hidden
                      (builtins-rewriter builtins)))))

(define (%top-level-denying who names directories builtins)
  (top-level-with directories (if (null? names) builtins (%builtins-without who builtins names))))

;; The view of MAKER's guests that are denied NAMES. It keeps the latest, as most are made alike.
(define (%guest-builtins who maker names)
  (if (null? names)
      (top-level-builtins maker)
      (let* ((names (map %denied-symbol names))
             (kept (top-level-state maker 'denials (lambda () (box '(())))))
             (latest (unbox kept)))
        (if (equal? names (car latest))
            (cdr latest)
            (let ((builtins (%builtins-without who (top-level-builtins maker) names)))
              (set-box! kept (cons names builtins))
              builtins)))))

;;; Granting

;; Gives the new sandbox's CUSTODIAN the grants in OPTIONS, and a top level.
(define (%furnish-sandbox! who custodian options)
  (let* ((maker (top-level-in-use))
         (directories (top-level-directories maker))
         (denied (%grant-values options 'deny)))
    (define (check cause what)
      (when cause
        (%fail 'file (%message-from who (string-append "cannot grant access (" cause "):")) what)))
    (define (grant-paths! key kind)
      (for-each (lambda (path) (check (%grant-path! custodian kind path) path))
                (%grant-strings who options key)))
    (grant-paths! 'allow-read %grant-read)
    (grant-paths! 'allow-write %grant-write)
    (for-each (lambda (text)
                (let ((address (%grant-parse-address who text)))
                  (check (%grant-address! custodian (car address) (cdr address)) text)))
              (%grant-strings who options 'allow-net))
    ;; A folder that is not there merely has no libraries.
    (for-each (lambda (path) (%grant-path! custodian %grant-library path)) directories)
    (when (%option-flag options 'allow-isolates) (%grant-isolates! custodian))
    (let ((top-level (top-level-with directories (%guest-builtins who maker denied)))
          (lang (%option-flag options 'lang)))
      (when lang (top-level-choose-lang! top-level (dialect-named who lang)))
      (%set-custodian-top-level! custodian top-level))))
