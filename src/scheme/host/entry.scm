;; The procedures that the C API calls, each on a new thread of the root custodian's.
;; A source is an input port.

(define (%host-start library-directories command-line)
  (%set-custodian-top-level! (current-custodian) (%make-top-level library-directories))
  (%make-program command-line #f))

(define (%host-raise-description exception)
  (let ((description (%describe-exception exception (%backtrace))))
    (unless (eq? description exception)
      (%set-description-raised! description exception))
    (raise description)))

(define (%host-call-describing thunk)
  (with-exception-handler %host-raise-description thunk))

(define (%host-run source name)
  (%host-call-describing
   (lambda ()
     (%run-source (%current-top-level) source (%freeze! name))
     (void))))

;; C keeps the time itself.
(define (%host-open-sandbox command-line keys-and-values standard-streams? parent)
  (current-custodian parent)
  (%host-call-describing
   (lambda ()
     (%open-sandbox (%make-program command-line #f)
                    (append (if standard-streams?
                                (list 'input-port (current-input-port)
                                      'output-port (current-output-port)
                                      'error-port (current-error-port))
                                '())
                            keys-and-values
                            '(time #f))))))

;; Returns the evaluation, for C to wait for.
(define (%host-start-guest s source name)
  (%start-in-sandbox 'sandbox s (lambda () (%host-run source name))))

;; All that C needs to start evaluations in S by itself: see src/api/sandbox_call.c.
(define (%host-prepare-evaluation s)
  (let ((state (custodian-box-value (%sandbox-state-box s)))
        (custodian (%limited-custodian (sandbox-custodian s) (%sandbox-allowance s))))
    (vector custodian
            (%bind-parameter (%guest-parameters state) current-custodian custodian)
            (%guest-cells state)
            #f)))

;;; Top levels
;; Each is named by its custodian.

(define (%host-define owner name x)
  (%top-level-define! (%custodian-top-level owner) name x))

(define (%host-lookup owner name)
  (%host-call-describing
   (lambda ()
     (let ((cell (binding-exported
                  (namespace-lookup (top-level-namespace (%custodian-top-level owner)) name))))
       (if (and (%cell? cell) (%cell-bound? cell))
           (%cell-value cell)
           (%fail 'error "there is no variable named" name))))))

;; #f if TEXT is no library's name.
(define (%host-library-name text)
  (%guard (lambda () (syntax-library-name (list (read (open-input-string text))) 'c))
          (lambda (condition decline) (if (out-of-memory-error? condition) (decline) #f))))

;; EXPORTS is an association list. Returns #f if TEXT is no library's name.
(define (%host-define-library owner text exports)
  (let ((name (%host-library-name text))
        (top-level (%custodian-top-level owner))
        (table (make-hash-table eq?)))
    (for-each (lambda (export)
                (let ((cell (%make-cell (car export))))
                  (%set-cell-value! cell (cdr export))
                  (hash-table-set! table (car export) cell)))
              exports)
    (when name
      (set-top-level-libraries! top-level
                                (cons (cons name table)
                                      (filter (lambda (entry) (not (equal? (car entry) name)))
                                              (top-level-libraries top-level)))))
    name))

;;; What a host's calls run, on whichever side of a sandbox's edge they are made

(define %host-describing-handlers (list %host-raise-description))

(define (%host-eval text)
  (%run-source (%current-top-level) (open-input-string text) "eval"))

(define (%host-describe x)
  (let ((port (open-output-string)))
    (%write-abbreviated x port)
    (%printable-text (get-output-string port) %report-message-length)))

(define (%host-call-then then procedure arguments)
  (if then
      (then (apply procedure arguments))
      (apply procedure arguments)))
