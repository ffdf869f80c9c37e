;; The command line and `exit`, which belong to a program: the trusted one, or a sandbox's.

(define-record-type %program
  (%make-program command-line)
  %program?
  (command-line %program-command-line)
  (loading %program-loading %set-program-loading!)) ; an isolate's source file, while it loads

(define %current-program (%make-builtin-parameter #f))

(define (command-line)
  "(command-line) A list of the program's name and its arguments, as strings."
  (map string-copy (%program-command-line (%current-program))))

(define (%exit-status-of object)
  (cond ((eq? object #t) 0)
        ((not (exact-integer? object)) 1)
        ((<= 0 object 255) object)
        ;; No failure may wrap around to success.
        ((= (modulo object 256) 0) 255)
        (else (modulo object 256))))

;; #f, or what `exit` gives its status to instead of ending the program. That does not return.
(define %on-exit (%make-builtin-parameter #f))

(define (%end-program object)
  (let ((status (%exit-status-of object))
        (sandbox (%enclosing-sandbox)))
    (cond ((%on-exit) ((%on-exit) status))
          (sandbox (%exit-custodian! (or (%foreign-call) sandbox) status))
          (else (%exit-program status)))))

(define exit
  (case-lambda
    (()
     "(exit [status]) Runs pending dynamic-wind exits, then ends the program or its sandbox."
     (exit #t))
    ((status) (%unwind-callers %end-program status))))

(define emergency-exit
  (case-lambda
    (()
     "(emergency-exit [status]) Ends the program or its sandbox at once."
     (%end-program #t))
    ((status) (%end-program status))))
