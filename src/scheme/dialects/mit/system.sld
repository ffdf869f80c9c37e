;; MIT Scheme's clocks, output, environments and pathnames.
;; - A pathname is a string, so every procedure on files takes one. A folder's ends with a slash.

(define-library (tally private mit system)
  (import (tally system) (only (srfi 1) fold)
          (only (srfi 13) string-index string-index-right string-prefix? string-suffix?))
  (export real-time real-time-clock current-time system-clock with-timings measure-interval
          with-output-to-string call-with-output-string with-input-from-string
          call-with-input-string write-to-string write-line pp fresh-line
          system-global-environment load-option current-load-pathname ->pathname pathname-name
          pathname-type pathname-directory directory-pathname file-namestring pathname-as-directory
          merge-pathnames working-directory-pathname with-working-directory-pathname)
  (begin
    ;;; Clocks

    (define (real-time)
      "(real-time) The milliseconds since 1970, as a flonum."
      (current-inexact-milliseconds))

    (define (real-time-clock)
      "(real-time-clock) An exact count of milliseconds, for timing by subtraction."
      (quotient (* (current-jiffy) 1000) (jiffies-per-second)))

    (define (current-time)
      "(current-time) The whole seconds since 1970."
      (exact (floor (/ (current-inexact-milliseconds) 1000))))

    (define (system-clock)
      "(system-clock) The processor time so far, in seconds."
      (/ (current-process-milliseconds) 1e3))

    (define (with-timings thunk receiver)
      "(with-timings thunk receiver) Calls THUNK, and RECEIVER on its run, GC and real time."
      (define (clocks)
        (list (current-process-milliseconds) (current-gc-milliseconds) (real-time-clock)))
      (let* ((before (clocks))
             (results (thunk)))
        (apply receiver (map (lambda (end start) (exact (round (- end start)))) (clocks) before))
        results))

    (define (measure-interval processor? procedure)
      "(measure-interval processor? procedure) Gives PROCEDURE a way to get the start and the end."
      (define (now)
        (if processor? (system-clock) (/ (real-time-clock) 1e3)))
      (let ((start (now)))
        (procedure (lambda (receiver) (receiver start (now))))))

    ;;; Output

    (define (call-with-output-string procedure)
      "(call-with-output-string procedure) What PROCEDURE writes to the port that it is given."
      (check-port-user 'call-with-output-string procedure 1)
      (let ((port (open-output-string)))
        (procedure port)
        (get-output-string port)))

    (define (with-output-to-string thunk)
      "(with-output-to-string thunk) What THUNK writes to the current output port."
      (check-port-user 'with-output-to-string thunk 0)
      (call-with-output-string (lambda (port) (parameterize ((current-output-port port)) (thunk)))))

    (define (call-with-input-string text procedure)
      "(call-with-input-string string procedure) Calls PROCEDURE on a port that reads STRING."
      (check-port-user 'call-with-input-string procedure 1)
      (procedure (open-input-string text)))

    (define (with-input-from-string text thunk)
      "(with-input-from-string string thunk) Calls THUNK with STRING as the current input."
      (check-port-user 'with-input-from-string thunk 0)
      (parameterize ((current-input-port (open-input-string text))) (thunk)))

    (define (write-in-dialect who x port)
      (print-styled who (dialect-style (current-dialect)) #t x port))

    (define (write-to-string x)
      "(write-to-string x) The text that write gives for X."
      (call-with-output-string (lambda (port) (write-in-dialect 'write-to-string x port))))

    (define (port-of given)
      (if (pair? given) (car given) (current-output-port)))

    (define (write-line x . port)
      "(write-line x [port]) Write X, and then a line feed."
      (write-in-dialect 'write-line x (port-of port))
      (newline (port-of port)))

    (define (fresh-line . port)
      "(fresh-line [port]) Write a line feed, unless PORT is at the start of a line."
      (check-printing-port 'fresh-line (port-of port))
      (when (%port-mid-line? (port-of port)) (newline (port-of port))))

    (define (pp x . port)
      "(pp x [port]) Write X and a line feed, across lines if it is long."
      (check-printing-port 'pp (port-of port))
      (if (and (pair? x) (> (string-length (write-to-string x)) 79))
          (pretty-print x (port-of port))
          (write-line x (port-of port))))

    ;;; Environments

    (document system-global-environment "system-global-environment The top level, for eval.")
    (document user-initial-environment "user-initial-environment The top level, for eval.")
    (define system-global-environment the-interaction-environment)

    (define (load-option name)
      "(load-option name) Does nothing for format, hash-table, regular-expression and sos."
      (unless (memq name '(format hash-table regular-expression sos))
        (%fail 'error "load-option: this option is not supported:" name)))

    ;;; Pathnames

    (define (->pathname path)
      "(->pathname path) PATH, as a pathname is a string."
      (if (string? path) path (%wrong-type '->pathname "a string" path)))

    (define (name-start path)
      (+ (or (string-index-right (->pathname path) #\/) -1) 1))

    (define (directory-pathname path)
      "(directory-pathname path) PATH up to its last slash."
      (substring path 0 (name-start path)))

    (define (file-namestring path)
      "(file-namestring path) PATH after its last slash."
      (string-copy path (name-start path)))

    ;; Where the dot before FILE's type is, or #f.
    (define (type-dot file)
      (let ((dot (string-index-right file #\.)))
        (and dot (< 0 dot (- (string-length file) 1)) dot)))

    (define (pathname-name path)
      "(pathname-name path) The file's name without its folder and its type, or #f."
      (let ((file (file-namestring path)))
        (and (not (string=? file ""))
             (substring file 0 (or (type-dot file) (string-length file))))))

    (define (pathname-type path)
      "(pathname-type path) What follows the last dot of the file's name, or #f."
      (let* ((file (file-namestring path))
             (dot (type-dot file)))
        (and dot (string-copy file (+ dot 1)))))

    (define (pathname-directory path)
      "(pathname-directory path) A list of absolute or relative and the folders' names, or #f."
      (let next ((end (- (name-start path) 1)) (parts '()))
        (cond ((> end 0)
               (let* ((start (name-start (substring path 0 end)))
                      (part (substring path start end)))
                 (next (- start 1)
                       (cond ((member part '("" ".")) parts)
                             (else (cons (if (string=? part "..") 'up part) parts))))))
              ((= end 0) (cons 'absolute parts))
              (else (and (pair? parts) (cons 'relative parts))))))

    (define (pathname-as-directory path)
      "(pathname-as-directory path) PATH, ending with a slash."
      (if (or (string=? (->pathname path) "") (string-suffix? "/" path))
          path
          (string-append path "/")))

    (define (working-directory-pathname)
      "(working-directory-pathname) The current directory, ending with a slash."
      (pathname-as-directory (current-directory)))

    ;; A guest may not be told where it is, so its paths stay relative.
    (define (known-directory)
      (if (%enclosing-sandbox) "" (working-directory-pathname)))

    (define (merge-pathnames path . defaults)
      "(merge-pathnames path [defaults]) PATH, with the folder, name and type that it lacks."
      (let* ((defaults (if (pair? defaults) (car defaults) (known-directory)))
             (name (or (pathname-name path) (pathname-name defaults) ""))
             (type (or (pathname-type path) (pathname-type defaults))))
        (string-append (if (string-prefix? "/" path) "" (directory-pathname defaults))
                       (directory-pathname path)
                       name
                       (if type (string-append "." type) ""))))

    ;; #f, or the way from the folder in which a guest started to its current one.
    (define guest-way (%make-builtin-parameter #f))

    (define (joined folder path)
      (if (and folder (not (string-prefix? "/" path))) (string-append folder path) path))

    ;; PATH, which is from where the guest started, from where it is now.
    (define (from-here path)
      (let ((way (or (guest-way) "")))
        (cond ((string-prefix? "/" path) path)
              ((string-prefix? way path) (string-copy path (string-length way)))
              (else (fold (lambda (part path) (string-append "../" path))
                          path
                          (cdr (module-path-parts way)))))))

    ;; Its grants are checked on whole paths, so a guest gains no more than by spelling them out.
    (define (call-in-guest-folder folder thunk)
      (when (string-index folder (integer->char 0))
        (%wrong-type 'with-working-directory-pathname "a path with no NUL character" folder))
      (let ((outer (%parameters)))
        (%set-parameters!
         (%bind-parameter (%bind-parameter outer
                                           guest-way
                                           (module-plain-path (joined (guest-way) folder)))
                          current-directory
                          (%freeze! (string-copy (joined (%own-directory) folder)))))
        (let ((results (thunk)))
          (%set-parameters! outer)
          results)))

    (define (with-working-directory-pathname path thunk)
      "(with-working-directory-pathname path thunk) Calls THUNK with PATH as the current directory."
      (check-port-user 'with-working-directory-pathname thunk 0)
      (cond ((string=? (->pathname path) "") (thunk))
            ((%enclosing-sandbox) (call-in-guest-folder (pathname-as-directory path) thunk))
            (else (parameterize ((current-directory path)) (thunk)))))

    (define (expand-load-pathname form scope)
      (let* ((place (and (%literal-pair? form) (%pair-place form)))
             (file (and place (vector-ref place 1))))
        (forgo-sharing)
        (if (string? file)
            (core-system-call form
                              from-here
                              (core-quote
                               (%freeze! (module-plain-path
                                          (joined (guest-way) (merge-pathnames file))))))
            (core-quote #f))))

    (define-syntax current-load-pathname
      (%special 'extension expand-load-pathname 0 0
                "(current-load-pathname) The path of the file that this form is in."))))
