;; The procedures that the C API calls, each as an evaluation. A source is an input port.

;; Each starts with these handlers, so C gets a description of what it does not catch.
(define %host-handlers
  (list (lambda (exception)
          (let ((description (%describe-exception exception (%backtrace))))
            (unless (eq? description exception)
              (%set-description-raised! description exception))
            (raise description)))))

(define (%host-start library-directories command-line)
  (%set-custodian-top-level! (current-custodian) (%make-top-level library-directories))
  (%make-program command-line))

(define (%host-load source name)
  (%run-source (%current-top-level) source (%freeze! name)))

(define (%host-run source name)
  (%host-load source name)
  (void))

(define (%host-open-sandbox command-line keys-and-values standard-streams? parent)
  (current-custodian parent)
  (%open-sandbox #f
                 command-line
                 (append (if standard-streams?
                             (list 'input-port (current-input-port)
                                   'output-port (current-output-port)
                                   'error-port (current-error-port))
                             '())
                         keys-and-values)
                 #f))

;;; Top levels
;; Each is named by its custodian.

(define (%host-define owner name x)
  (%top-level-define! (%custodian-top-level owner) name x)
  (%note-definition! owner name x))

(define (%host-set-lang owner name)
  (top-level-choose-lang! (%custodian-top-level owner) (dialect-named #f name)))

(define (%host-lookup owner name)
  (let ((cell (binding-exported
               (namespace-lookup (top-level-namespace (%custodian-top-level owner)) name))))
    (if (and (%cell? cell) (%cell-bound? cell))
        (%note-lookup! owner (%cell-value cell))
        (%fail 'error "there is no variable named" name))))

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
      (top-level-add-host-library! top-level name table)
      (for-each (lambda (export) (%note-definition! owner (car export) (cdr export))) exports))
    name))

;;; What a host's calls run, on whichever side of a sandbox's edge they are made

(define (%host-eval text)
  (let ((top-level (%current-top-level)))
    (source-read-in (top-level-dialect top-level) (open-input-string text) "eval"
                    (top-level-loader top-level))))

(define (%host-describe x)
  (let ((port (open-output-string)))
    (%write-abbreviated x port)
    (%printable-text (get-output-string port) %report-message-length)))

(define (%host-call-then then procedure arguments)
  (if then
      (then (apply procedure arguments))
      (apply procedure arguments)))

;;; Isolates

;; Returns #f if TEXT is no library's name, but should be.
(define (%host-start-isolate custodian kind text name arguments)
  (let ((source (cond ((eq? kind %source-library) (%host-library-name text))
                      ((eq? kind %source-file) text)
                      (else (vector text)))))
    (current-custodian custodian)
    (and source (%isolate-start-call source name arguments))))

(define (%host-make-isolate-channel custodian capacity)
  (current-custodian custodian)
  (call-with-values (lambda () (make-isolate-channel capacity)) cons))

;; Waits for GOAL, or for NANOSECONDS unless that is #f. It transfers nothing, so that the thread can
;; be ended at any step.
(define (%host-await-isolate subject goal nanoseconds)
  (%choose-evt (vector #f (cond ((eq? goal %goal-get) subject)
                                ((eq? goal %goal-put) (isolate-channel-put-evt subject #f))
                                (else (isolate-dead-evt subject))))
               (and nanoseconds (%time-after (/ nanoseconds 1e9)))))

;; ISOLATE is dead. Returns its outcome, unless it raised an exception.
(define (%host-isolate-outcome isolate)
  (let ((outcome (%isolate-outcome isolate)))
    (cond ((%outcome-is? outcome %outcome-raised) (raise (%outcome-payload outcome)))
          ((%outcome-is? outcome %outcome-returned)
           (%returned (apply values (%outcome-payload outcome))))
          (else outcome))))
