;; Racket's ports: the part that racket/base has, racket/port and racket/file.

(define-library (tally private racket ports)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (tally private racket lambda) (tally private racket sequence)
          (prefix (only (scheme base) read-line write-string) r7rs-)
          (prefix (only (scheme file) open-input-file open-output-file) r7rs-))
  (export read-line write-string open-input-file open-output-file call-with-input-file
          call-with-output-file with-input-from-file with-output-to-file in-lines in-port
          in-input-port-chars (rename flush-output-port flush-output))
  (begin
    (define (read-line (port (current-input-port)) (mode 'linefeed))
      (case mode
        ((any) (r7rs-read-line port))
        ((linefeed)
         (let next ((chars '()))
           (let ((c (read-char port)))
             (cond ((and (eof-object? c) (null? chars)) c)
                   ((or (eof-object? c) (char=? c #\newline)) (list->string (reverse chars)))
                   (else (next (cons c chars)))))))
        (else (%contract-error 'read-line (format "the mode ~e is not supported" mode)))))

    (define (write-string text (port (current-output-port)) (start 0) (end (string-length text)))
      (r7rs-write-string text port start end)
      (- end start))

    (define (in-port (read read) (port (current-input-port)))
      (in-producer (lambda () (read port)) eof-object?))

    (define (in-lines (port (current-input-port)) (mode 'any))
      (in-port (lambda (port) (read-line port mode)) port))
    (define (in-input-port-chars port) (in-port read-char port))

    ;;; Files, which are always text

    (%define (open-input-file path :mode (mode 'binary))
      (r7rs-open-input-file path))

    (%define (open-output-file path :mode (mode 'binary) :exists (exists 'error))
      (case exists
        ((error) (when (file-exists? path) (%fail 'file "open-output-file: file exists:" path)))
        ((replace truncate truncate/replace) #t)
        (else (%contract-error 'open-output-file (format "#:exists ~e is not supported" exists))))
      (r7rs-open-output-file path))

    (%define (call-with-input-file path use :mode (mode 'binary))
      (call-with-port (open-input-file path) use))

    (%define (with-input-from-file path thunk :mode (mode 'binary))
      (call-with-current-port current-input-port (open-input-file path) thunk))

    (define (opened path exists)
      (keyword-apply open-output-file (list (%make-keyword 'exists)) (list exists) (list path)))

    (%define (call-with-output-file path use :mode (mode 'binary) :exists (exists 'error))
      (call-with-port (opened path exists) use))

    (%define (with-output-to-file path thunk :mode (mode 'binary) :exists (exists 'error))
      (call-with-current-port current-output-port (opened path exists) thunk))))

(define-library (racket port)
  (import (tally system) (tally private racket lambda) (tally private racket printer)
          (tally private racket sequence) (only (tally private racket ports) in-port))
  (export call-with-output-string with-output-to-string call-with-input-string
          with-input-from-string port->string port->lines port->list display-lines
          (rename open-output-string open-output-nowhere))
  (begin
    (define (call-with-output-string use)
      (let ((port (open-output-string)))
        (use port)
        (get-output-string port)))

    (define (with-output-to-string thunk)
      (call-with-output-string (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

    (define (call-with-input-string text use) (use (open-input-string text)))

    (define (with-input-from-string text thunk)
      (parameterize ((current-input-port (open-input-string text))) (thunk)))

    (define (port->list (read read) (port (current-input-port)))
      (%cursor->list (%cursor 'port->list (in-port read port))))

    (define (port->lines (port (current-input-port))) (port->list read-line port))

    (define (port->string (port (current-input-port)))
      (apply string-append (port->list (lambda (port) (read-string 4096 port)) port)))

    (%define (display-lines items (port (current-output-port)) :separator (separator "\n"))
      (for-each (lambda (item) (display item port) (display separator port)) items))))

(define-library (racket file)
  (import (tally system) (racket port))
  (export file->string file->lines file->list file->value)
  (begin
    (define (file->string path) (call-with-input-file path port->string))
    (define (file->lines path) (call-with-input-file path port->lines))
    (define (file->list path) (call-with-input-file path (lambda (port) (port->list read port))))
    (define (file->value path) (call-with-input-file path read))))
