;; MIT Scheme's conditions, which are error objects.
;; - One of a program's own type has its report for a message. The program keeps the type and the
;;   fields of each in a weak table.

(define-library (tally private mit conditions)
  (import (tally system))
  (export condition/report-string write-condition-report error-message error-irritants
          access-condition condition-type:error make-condition-type condition-predicate
          condition-signaller standard-error-handler standard-error-hook)
  (begin
    (define-record-type condition-type
      (make-type name parent fields reporter)
      type?
      (name type-name)
      (parent type-parent)
      (fields type-fields)
      (reporter type-reporter))

    (document condition-type:error "condition-type:error The type of all conditions.")
    (define condition-type:error (make-type 'error #f '() #f))

    (define (details)
      (top-level-state (top-level-in-use) 'conditions make-weak-hash-table))

    ;; A pair of CONDITION's type and an association list of its fields.
    (define (details-of who condition)
      (unless (error-object? condition) (%wrong-type who "an error object" condition))
      (or (hash-table-ref/default (details) condition #f)
          (list condition-type:error
                (cons 'message (error-object-message condition))
                (cons 'irritants (error-object-irritants condition)))))

    (define (access-condition condition field)
      "(access-condition condition field) The FIELD, such as message or irritants, of CONDITION."
      (cdr (or (assq field (cdr (details-of 'access-condition condition)))
               (%wrong-type 'access-condition "a field of the condition" field))))

    (define (error-message condition)
      "(error-message condition) The message of an error object."
      (error-object-message condition))

    (define (error-irritants condition)
      "(error-irritants condition) The irritants of an error object."
      (error-object-irritants condition))

    (define (write-condition-report condition port)
      "(write-condition-report condition port) Write an error object's message and irritants."
      (details-of 'write-condition-report condition)
      (display (error-object-message condition) port)
      (for-each (lambda (irritant)
                  (write-char #\space port)
                  (print-in-style (dialect-style (current-dialect)) irritant port #t))
                (error-object-irritants condition)))

    (define (condition/report-string condition)
      "(condition/report-string condition) An error object's message, and then its irritants."
      (details-of 'condition/report-string condition)
      (let ((port (open-output-string)))
        (write-condition-report condition port)
        (get-output-string port)))

    (define (check-type who x)
      (unless (type? x) (%wrong-type who "a condition type" x)))

    (define (make-condition-type name parent fields . reporter)
      "(make-condition-type name parent fields [reporter]) A new type of conditions."
      (let ((parent (if (memq parent '(#f ())) condition-type:error parent)))
        (check-type 'make-condition-type parent)
        (unless (list? fields) (%wrong-type 'make-condition-type "a list of names" fields))
        (make-type name parent (append fields (type-fields parent))
                   (or (and (pair? reporter) (car reporter)) (type-reporter parent)))))

    (define (condition-predicate type)
      "(condition-predicate type) A procedure that tells the conditions of TYPE."
      (check-type 'condition-predicate type)
      (lambda (x)
        (and (error-object? x)
             (let next ((own (car (details-of #f x))))
               (and own (or (eq? own type) (next (type-parent own))))))))

    (define (make-condition type fields)
      (define (with-message message)
        (let ((condition (%make-error 'error message '())))
          (hash-table-set! (details) condition (cons type fields))
          condition))
      (let ((reporter (type-reporter type))
            (port (open-output-string)))
        (if (procedure? reporter)
            (reporter (with-message "") port)
            (display (or reporter (type-name type)) port))
        (with-message (get-output-string port))))

    (define (condition-signaller type names handler)
      "(condition-signaller type fields handler) A procedure that gives HANDLER a new condition."
      (check-type 'condition-signaller type)
      (unless (list? names) (%wrong-type 'condition-signaller "a list of names" names))
      (%check-procedure 'condition-signaller handler)
      (lambda contents
        (unless (= (length contents) (length names))
          (%fail 'error "a condition's signaller expected a value for each of" names))
        (handler (make-condition type
                                 (append (map cons names contents)
                                         (map (lambda (name) (cons name #f))
                                              (type-fields type)))))))

    (document standard-error-hook
      "(standard-error-hook) A parameter: #f, or what standard-error-handler calls first.")
    (define standard-error-hook (%make-builtin-parameter #f))

    (define (standard-error-handler condition)
      "(standard-error-handler condition) Raises CONDITION."
      (when (standard-error-hook) ((standard-error-hook) condition))
      (raise condition))))
