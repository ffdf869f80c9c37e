;; instance.scm: one top level's state for a library that sandboxes share (sharing.scm).
;; - The library's own scope is the template for each instance's. Where that has a slot, an
;;   instance has a cell of its own.
;; - The macros of a library with state are used only with an instance's scope as their home. So a
;;   slot is seen only while another library is compiled for sharing.

;; A variable that each instance has for itself.
(define-record-type <slot>
  (make-slot name template index assignable? visible?)
  slot?
  (name slot-name)
  (template slot-template)
  (index slot-index)
  (assignable? slot-assignable?)
  (visible? slot-visible?)) ; whether it is exported, or a macro could name it

(define-record-type <instance>
  (make-instance-record library template cells relatives scope)
  instance?
  (library instance-library)
  (template instance-template)
  (cells instance-cells)         ; a vector, for the visible slots
  (relatives instance-relatives) ; the instances with state that it imports, directly or not
  (scope instance-scope))

(define (make-instance library template cells relatives)
  (let* ((scope (make-top-scope 'fixed '() #f))
         (instance (make-instance-record library template cells relatives scope)))
    (set-namespace-outer! (scope-namespace scope) instance)
    instance))

;; The one of INSTANCES that has TEMPLATE, or #f.
(define (instances-find instances template)
  (cond ((null? instances) #f)
        ((eq? (instance-template (car instances)) template) (car instances))
        (else (instances-find (cdr instances) template))))

(define (instances-cell instances slot)
  (vector-ref (instance-cells (instances-find instances (slot-template slot))) (slot-index slot)))

;; What a BINDING of its template's is in INSTANCE.
(define (instance-binding instance binding)
  (let ((family (cons instance (instance-relatives instance))))
    (cond ((slot? binding) (instances-cell family binding))
          ((and (global? binding) (slot? (global-cell binding)))
           (make-global-record (instances-cell family (global-cell binding)) 1 #f #f #f #f))
          ((and (macro? binding) (instances-find family (macro-home binding)))
           => (lambda (owner) (make-macro (macro-transformer binding) (instance-scope owner))))
          (else binding))))

(define (instance-lookup instance identifier)
  (instance-binding instance (scope-lookup (instance-template instance) identifier)))
