;; Racket's exn structs, raise and with-handlers.
;; - What is raised for an exn is one of Tally's error objects, so reports, hosts and other dialects
;;   see an ordinary error. A weak table leads back from it to the exn.
;; - Any other error object becomes an exn when it is caught, with Racket's words if it is a common
;;   one.

(define-library (tally private racket exceptions)
  (import (tally system) (tally private racket types) (tally private racket printer)
          (tally private racket printf) (prefix (only (scheme base) raise) r7rs-)
          (only (srfi 13) string-concatenate string-contains string-prefix? string-suffix?
                string-every string-fold)
          (only (tally string) string-split))
  (export %exn-structs %caught %raise-match-error raise error raise-user-error with-handlers
          (rename with-handlers with-handlers*) call-with-exception-handler
          current-continuation-marks continuation-mark-set? exn-message exn-continuation-marks exn
          make-exn exn? exn:fail make-exn:fail exn:fail? exn:break? exn:fail:contract
          make-exn:fail:contract exn:fail:contract? exn:fail:contract:arity
          make-exn:fail:contract:arity exn:fail:contract:arity? exn:fail:contract:divide-by-zero
          make-exn:fail:contract:divide-by-zero exn:fail:contract:divide-by-zero?
          exn:fail:contract:variable? exn:fail:user make-exn:fail:user exn:fail:user?
          exn:fail:syntax? exn:fail:read? exn:fail:filesystem make-exn:fail:filesystem
          exn:fail:filesystem? exn:fail:network? exn:fail:unsupported make-exn:fail:unsupported
          exn:fail:unsupported? exn:fail:out-of-memory? exn:misc:match?)
  (begin
    (%define-type (<marks> continuation-mark-set #f #f) (make-marks) continuation-mark-set?)

    (define no-marks (make-marks))
    (define (current-continuation-marks) no-marks)

    (define (make-exn-type name parent)
      (let ((type (%make-struct-type name parent (if parent '() '(message continuation-marks))
                                     'struct)))
        (set-car! (%type-family type) #t)
        type))

    (define-syntax define-exn
      (syntax-rules ()
        ((_ type parent name predicate alias ...)
         (begin (define type (make-exn-type 'name parent))
                (define (name message marks)
                  (%record type
                           (%check 'name string? "string?" message)
                           (%check 'name continuation-mark-set? "continuation-mark-set?" marks)))
                (define (predicate x) (%instance? x type))
                (define alias name) ...))))

    (define-exn <exn> #f exn exn? make-exn)
    (define-exn <break> <exn> exn:break exn:break?)
    (define-exn <fail> <exn> exn:fail exn:fail? make-exn:fail)
    (define-exn <contract> <fail> exn:fail:contract exn:fail:contract? make-exn:fail:contract)
    (define-exn <arity> <contract> exn:fail:contract:arity exn:fail:contract:arity?
      make-exn:fail:contract:arity)
    (define-exn <zero> <contract> exn:fail:contract:divide-by-zero exn:fail:contract:divide-by-zero?
      make-exn:fail:contract:divide-by-zero)
    (define-exn <variable> <contract> exn:fail:contract:variable exn:fail:contract:variable?)
    (define-exn <user> <fail> exn:fail:user exn:fail:user? make-exn:fail:user)
    (define-exn <syntax> <fail> exn:fail:syntax exn:fail:syntax?)
    (define-exn <read> <fail> exn:fail:read exn:fail:read?)
    (define-exn <file> <fail> exn:fail:filesystem exn:fail:filesystem? make-exn:fail:filesystem)
    (define-exn <network> <fail> exn:fail:network exn:fail:network?)
    (define-exn <unsupported> <fail> exn:fail:unsupported exn:fail:unsupported?
      make-exn:fail:unsupported)
    (define-exn <memory> <fail> exn:fail:out-of-memory exn:fail:out-of-memory?)
    (define-exn <match> <fail> exn:misc:match exn:misc:match?)

    ;; The constructors that a struct may name as its parent, or a pattern as its head.
    (define %exn-structs
      (list (cons exn <exn>) (cons exn:fail <fail>) (cons exn:fail:contract <contract>)
            (cons exn:fail:contract:arity <arity>) (cons exn:fail:contract:divide-by-zero <zero>)
            (cons exn:fail:user <user>) (cons exn:fail:filesystem <file>)
            (cons exn:fail:unsupported <unsupported>)))

    (define (exn-message x) (%struct-ref x <exn> 0 'exn-message))
    (define (exn-continuation-marks x) (%struct-ref x <exn> 1 'exn-continuation-marks))

    ;;; Raising

    (define (raise x . barrier)
      (if (exn? x)
          (let ((error (%make-error 'error (exn-message x) '())))
            (hash-table-set! (%state-table 'racket-exceptions) error x)
            (r7rs-raise error))
          (r7rs-raise x)))

    (define (with-irritants message irritants)
      (string-concatenate
       (cons message (map (lambda (x) (string-append " " (%brief-text x))) irritants))))

    (define (message-of who first rest)
      (cond ((string? first) (with-irritants first rest))
            ((not (symbol? first)) (raise-argument-error who "(or/c symbol? string?)" first))
            ((null? rest) (string-append "error: " (symbol->string first)))
            (else (string-append (symbol->string first) ": "
                                 (%format-as who (car rest) (cdr rest))))))

    (define (error first . rest)
      (raise (exn:fail (message-of 'error first rest) no-marks)))

    (define (raise-user-error first . rest)
      (raise (exn:fail:user (message-of 'raise-user-error first rest) no-marks)))

    (define (%raise-match-error who x)
      (raise (exn:misc:match (format "~a: no matching clause for ~e" who x) no-marks)))

    ;;; Tally's errors, in Racket's words

    ;; The text of MESSAGE between BEFORE and AFTER, or #f.
    (define (between message before after)
      (let* ((found (string-contains message before))
             (start (and found (+ found (string-length before))))
             (end (and start (string-contains message after start))))
        (and end (substring message start end))))

    ;; The contract for a phrase such as "a pair".
    (define (contract-for phrase)
      (let ((words (string-split phrase #\space)))
        (cond ((assoc phrase '(("a real number" . "real?") ("a character" . "char?")
                               ("a rational number" . "rational-number?")
                               ("an exact non-negative integer" . "exact-nonnegative-integer?")
                               ("an exact integer" . "exact-integer?") ("a bytevector" . "bytes?")
                               ("an output port" . "output-port?") ("an input port" . "input-port?")
                               ("a textual output port" . "output-port?")
                               ("a textual input port" . "input-port?") ("an event" . "evt?")
                               ("a count of characters" . "exact-nonnegative-integer?")
                               ("a list as its last argument" . "list?")
                               ("a Unicode scalar value" . "valid-unicode-scalar-value?")))
               => cdr)
              ((string-prefix? "a path:" phrase) "path-string?")
              ((or (= (length words) 2) (string-prefix? "a record of type " phrase))
               (string-append (car (reverse words)) "?"))
              (else phrase))))

    ;; Procedures that check only their first argument, and ask more of it than Tally's words say.
    (define first-contracts
      '(("make-vector" . "valid-vector-length?") ("set-box!" . "(and/c box? (not/c immutable?))")))

    ;; The contract of WHO if that is cadr or one of its kin, or else #f.
    (define (selector-contract who)
      (let ((path (between who "c" "r")))
        (and path
             (= (string-length who) (+ (string-length path) 2))
             (string-every (lambda (c) (memv c '(#\a #\d))) path)
             (string-fold (lambda (c inner)
                            (format (if (char=? c #\a) "(cons/c ~a any/c)" "(cons/c any/c ~a)")
                                    inner))
                          "pair?"
                          path
                          1))))

    ;; Each of these gives an exn, or #f if MESSAGE is not of its kind.

    (define (culprit-exn who message culprit)
      (define (contract . texts)
        (exn:fail:contract (string-concatenate texts) no-marks))
      (let ((phrase (between message "expected " ", but got"))
            (text (%brief-text culprit)))
        (cond ((or (equal? phrase "a procedure to call")
                   (and (equal? who "apply") (equal? phrase "a procedure")))
               (contract "application: not a procedure;\n expected a procedure that can be applied "
                         "to arguments\n  given: " text))
              ((not who) #f)
              ((between (string-append message ";") "cannot change the literal or immutable " ";")
               => (lambda (kind)
                    (contract who ": contract violation\n  expected: "
                              (if (string=? kind "string")
                                  "mutable-string?"
                                  (string-append "(and/c " kind "? (not/c immutable?))"))
                              "\n  given: " text)))
              ((string-suffix? ": no index is in range, but got" message)
               (contract who ": index is out of range for empty "
                         (if (string-contains who "string") "string" "vector") "\n  index: " text))
              ((and (member who '("assoc" "assv" "assq")) (equal? phrase "a list"))
               (contract who ": not a proper list: " text))
              ((equal? phrase "a finite number")
               (and (member who '("exact" "inexact->exact"))
                    (contract "exact: no exact representation for " text)))
              ((and (member who '("member" "memv" "memq")) (equal? phrase "a list"))
               (contract who ": not a proper list\n  in: " text))
              ((and (member who '("list-ref" "list-tail"))
                    (equal? phrase "an exact non-negative integer"))
               (contract who ": index " text " is not an exact nonnegative integer"))
              ((and (string-contains message "an index from ")
                    (not (and (exact-integer? culprit) (>= culprit 0))))
               (contract who ": contract violation\n  expected: exact-nonnegative-integer?\n"
                         "  given: " text))
              ((between message "an index from " " to ")
               => (lambda (lowest)
                    (contract who ": index is out of range\n  index: " text "\n  valid range: ["
                              lowest ", " (between message " to " ",") "]")))
              ((between message ": index " " is too large for")
               => (lambda (index)
                    (contract who
                              (if (list? culprit)
                                  ": index too large for list"
                                  ": index reaches a non-pair")
                              "\n  index: " index "\n  in: " text)))
              (else (and phrase
                         (contract who ": contract violation\n  expected: "
                                   (cond ((selector-contract who))
                                         ((assoc who first-contracts) => cdr)
                                         (else (contract-for phrase)))
                                   "\n  given: " text))))))

    (define (count-exn who message)
      (define (arity . texts)
        (exn:fail:contract:arity (string-concatenate texts) no-marks))
      (let ((given (between (string-append message ";") ", but got " ";")))
        (cond ((not given) #f)
              ((and who (between message ": expected " " argument"))
               => (lambda (wanted)
                    (arity (if (string=? who "lambda") "" (string-append who ": "))
                           "arity mismatch;\n the expected number of arguments does not match "
                           "the given number"
                           (if (or (string->number wanted) (string-prefix? "at least" wanted))
                               (string-append "\n  expected: " wanted)
                               "")
                           "\n  given: " given)))
              ((between message "expected " " value")
               => (lambda (wanted)
                    (arity "result arity mismatch;\n expected number of values not received\n"
                           "  expected: " wanted "\n  received: " given)))
              (else #f))))

    ;; The procedures that have another name in Racket.
    (define aliases
      '(("bytevector?" . "bytes?") ("make-bytevector" . "make-bytes")
        ("bytevector-length" . "bytes-length") ("bytevector-u8-ref" . "bytes-ref")
        ("bytevector-u8-set!" . "bytes-set!") ("bytevector-copy" . "subbytes") ("square" . "sqr")
        ("filled-list" . "make-list") ("%stream?" . "stream?")
        ("flush-output-port" . "flush-output") ("get-environment-variable" . "getenv")
        ("call/ec" . "call-with-escape-continuation") ("%parameter" . "parameter-procedure")))

    (define (general-exn message irritants)
      (let* ((name (between message "" ": "))
             (who (cond ((assoc name aliases) => cdr) (else name))))
        (cond ((string-suffix? ": division by zero" message)
               (exn:fail:contract:divide-by-zero message no-marks))
              ((null? irritants) (count-exn who message))
              ((string-prefix? "used before its definition" message)
               (exn:fail:contract:variable
                (format "~a: undefined;\n cannot use before initialization" (car irritants))
                no-marks))
              (else (and (null? (cdr irritants)) (culprit-exn who message (car irritants)))))))

    (define (missing-file-exn message irritants)
      (let ((who (between message "" ": cannot open the file (No such file or directory)")))
        (and who
             (string-contains who "input")
             (pair? irritants)
             (exn:fail:filesystem
              (format "~a: cannot open input file\n  path: ~a\n  system error: ~a" who
                      (complete-path (car irritants)) "No such file or directory; errno=2")
              no-marks))))

    ;; A guest may not learn the working directory.
    (define (complete-path path)
      (if (string-prefix? "/" path)
          path
          (guard (refusal ((permission-error? refusal) path))
            (string-append (current-directory) "/" path))))

    (define (error->exn error)
      (let* ((message (%text-in-mode (error-object-message error) 'display))
             (irritants (error-object-irritants error))
             (whole (lambda (make) (make (with-irritants message irritants) no-marks))))
        (case (%error-kind error)
          ((error) (or (general-exn message irritants) (whole exn:fail:contract)))
          ((unbound)
           (if (pair? irritants)
               (exn:fail:contract:variable
                (format "~a: undefined;\n cannot reference an identifier before its definition"
                        (car irritants))
                no-marks)
               (whole exn:fail:contract:variable)))
          ((read) (whole exn:fail:read))
          ((syntax) (whole exn:fail:syntax))
          ((file) (or (missing-file-exn message irritants) (whole exn:fail:filesystem)))
          ((network) (whole exn:fail:network))
          ((out-of-memory) (whole exn:fail:out-of-memory))
          ((break) (whole exn:break))
          (else (whole exn:fail)))))

    ;;; Catching

    ;; What a Racket program sees of the raised CONDITION.
    (define (%caught condition)
      (cond ((not (error-object? condition)) condition)
            ((hash-table-ref/default (%state-table 'racket-exceptions) condition #f))
            (else (error->exn condition))))

    (define (call-with-handlers clauses thunk)
      (%guard-all thunk
                  (lambda (condition)
                    (let ((x (%caught condition)))
                      (let next ((clauses clauses))
                        (cond ((null? clauses) (r7rs-raise condition))
                              (((caar clauses) x) ((cdar clauses) x))
                              (else (next (cdr clauses)))))))))

    (define-syntax with-handlers
      (syntax-rules ()
        ((_ ((predicate handler) ...) first rest ...)
         (call-with-handlers (list (cons predicate handler) ...) (lambda () first rest ...)))))

    ;; What HANDLER returns goes on to the next handler.
    (define (call-with-exception-handler handler thunk)
      (with-exception-handler (lambda (condition) (raise (handler (%caught condition)))) thunk))))
