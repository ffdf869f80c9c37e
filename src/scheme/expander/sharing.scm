;; sharing.scm: compiles a library's body so that nothing in the result ever changes.
;; - A definition is shared if it is never assigned, its value is made without any effect or
;;   mutable object, and it names only others that are shared. It runs once, here.
;; - Every other variable gets a slot (instance.scm). The forms that are left make one procedure,
;;   which each importer runs on a vector of its own cells. A closure captures those that it uses.

(define (all? test items)
  (or (null? items) (and (test (car items)) (all? test (cdr items)))))

(define-record-type <shared-body>
  (make-shared-body scope exports slots procedure)
  shared-body?
  (scope shared-body-scope)
  (exports shared-body-exports)
  (slots shared-body-slots) ; a vector of its own, and then of those of others that it uses
  (procedure shared-body-procedure))

;;; What macros may assign

;; Calls VISIT on each identifier in FORM.
(define (syntax-for-each-identifier visit form)
  (cond ((identifier? form) (visit form))
        ((pair? form)
         (syntax-for-each-identifier visit (car form))
         (syntax-for-each-identifier visit (cdr form)))
        ((vector? form) (syntax-for-each-identifier visit (vector->list form)))))

;; Takes a variable whose cell is in the table OWN to be assigned if FORM, the source of a macro,
;; gives it to set!, to an operand of the macro's, which might be set!, or to another macro.
;; OPERANDS are the pattern variables so far.
(define (note-assignments! form scope own operands)
  (define (binding-of form)
    (and (identifier? form) (not (memq form operands)) (scope-lookup scope form)))
  (define (note! form)
    (let ((binding (binding-of form)))
      (when (and (global? binding) (hash-table-exists? own (global-cell binding)))
        (set-global-assigned! binding #t))))
  (define (note-rule! rule)
    (when (syntax-list? rule 2 2)
      (let ((operands operands))
        (syntax-for-each-identifier (lambda (name) (set! operands (cons name operands)))
                                    (if (pair? (car rule)) (cdar rule) '()))
        (note-assignments! (cadr rule) scope own operands))))
  (define (for-each-part visit)
    (let next ((rest form))
      (when (pair? rest)
        (visit (car rest))
        (next (cdr rest)))))
  (let ((head (and (pair? form) (binding-of (car form)))))
    (cond ((vector? form) (note-assignments! (vector->list form) scope own operands))
          ((not (pair? form)))
          ((macro? head) (syntax-for-each-identifier note! form))
          ((and (special? head) (eq? (special-name head) 'syntax-rules)) (for-each-part note-rule!))
          (else (when (or (memq (car form) operands)
                          (and (special? head) (eq? (special-name head) 'set!)))
                  (for-each-part note!))
                (for-each-part (lambda (part) (note-assignments! part scope own operands)))))))

;;; Which definitions are shared

;; Built-ins that have no effect, and return nothing that can be changed.
(define pure-procedures
  (list + - * / abs acos asin atan ceiling char->integer cos exact exact->inexact exp expt floor
        inexact inexact->exact integer->char length log max min modulo quotient remainder round sin
        sqrt square string->symbol string-length tan truncate vector-length arithmetic-shift))

;; Calls VISIT on each cell or slot that CORE names.
(define (core-for-each-variable visit core)
  (when (and (pair? core) (not (eq? (car core) 'quote)))
    (when (memq (car core) '(global set-global! define))
      (visit (cadr core)))
    (let next ((rest core))
      (when (pair? rest)
        (core-for-each-variable visit (car rest))
        (next (cdr rest))))))

;; A table whose keys are the cells that ENTRIES can define once for all. OWN has all of theirs.
(define (shared-cells entries own)
  (let ((shared (make-hash-table eq?))) ; each has a list of the cells whose values name it
    (define (built-before? cell)
      (or (hash-table-exists? shared cell) (and (%cell? cell) (%cell-constant? cell))))
    (define (pure? core)
      (and (core-form? core 'global)
           (%cell? (cadr core))
           (%cell-constant? (cadr core))
           (memq (%cell-value (cadr core)) pure-procedures)))
    (define (constant? core)
      (case (and (pair? core) (car core))
        ((lambda quote) #t)
        ((global) (built-before? (cadr core)))
        ((call) (and (pure? (cadr core)) (all? constant? (cddr core))))
        (else #f)))
    (define (withdraw! cell)
      (let ((users (hash-table-ref/default shared cell '())))
        (hash-table-delete! shared cell)
        (for-each withdraw! users)))
    (define (cell-of entry)
      (and (body-entry-binding entry) (global-cell (body-entry-binding entry))))
    (for-each (lambda (entry)
                (when (and (cell-of entry)
                           (global-settled? (body-entry-binding entry))
                           (constant? (body-entry-value entry)))
                  (hash-table-set! shared (cell-of entry) '())))
              entries)
    (for-each (lambda (entry)
                (define (note-use! variable)
                  (cond ((hash-table-ref/default shared variable #f)
                         => (lambda (users)
                              (hash-table-set! shared variable (cons (cell-of entry) users))))
                        ((or (slot? variable) (hash-table-exists? own variable))
                         (withdraw! (cell-of entry)))))
                (when (hash-table-exists? shared (cell-of entry))
                  (core-for-each-variable note-use! (body-entry-value entry))))
              entries)
    shared))

;;; The forms that each instance runs

;; The statement CORE, with the cell for each slot taken from the vector in the variable CELLS.
;; SLOT-OF gives the slot for what a core form names, or #f, and INDEX-OF a slot's place.
(define (core-for-instance core cells slot-of index-of)
  (let ((variables '())) ; a (slot . variable) for each cell
    (define (cell-variable slot)
      (unless (assq slot variables)
        (set! variables (cons (cons slot (box (slot-name slot))) variables)))
      (cdr (assq slot variables)))
    ;; A procedure that cannot be replaced calls itself directly: SELF is its (slot . variable).
    (define (rewrite-value slot value)
      (if (and (core-form? value 'lambda) (not (slot-assignable? slot)))
          (let ((self (box (slot-name slot))))
            (core-let self (rewrite value (cons slot self)) self))
          (rewrite value #f)))
    (define (rewrite-parts parts self)
      (if (pair? parts)
          (let ((head (rewrite (car parts) self)) (tail (rewrite-parts (cdr parts) self)))
            (if (and (eq? head (car parts)) (eq? tail (cdr parts)))
                parts
                (%cons-at parts head tail)))
          parts))
    (define (rewrite core self)
      (let ((slot (and (pair? core)
                       (memq (car core) '(global set-global! define))
                       (slot-of (cadr core)))))
        (cond ((or (not (pair? core)) (eq? (car core) 'quote)) core)
              ((not slot) (rewrite-parts core self))
              ((eq? (car core) 'define)
               (core-system-call core %define-cell! (cell-variable slot)
                                 (rewrite-value slot (caddr core))
                                 (core-quote (not (slot-assignable? slot)))))
              ((eq? (car core) 'set-global!)
               (core-system-call core %assign-cell! (cell-variable slot)
                                 (rewrite (caddr core) self)))
              ((and self (eq? (car self) slot)) (cdr self))
              (else (core-system-call core %cell-value (cell-variable slot))))))
    (let ((rewritten (rewrite core #f)))
      (list 'bind
            (map (lambda (entry)
                   (list (cdr entry)
                         (core-system-call #f vector-ref cells
                                           (core-quote (index-of (car entry))))))
                 variables)
            rewritten))))

;;; Compiling

;; Only a macro can look a name up in SCOPE from now on, and must find nothing that it would change.
(define (scope-close! scope has-macros?)
  (let ((namespace (scope-namespace scope)))
    (for-each (lambda (entry)
                (unless (binding-defined? (cdr entry))
                  (hash-table-delete! (namespace-table namespace) (car entry))))
              (namespace-entries namespace))
    (set-namespace-kind! namespace 'fixed)
    (unless has-macros?
      (set-namespace-table! namespace #f)
      (set-namespace-imports! namespace '()))))

;; BODY has been expanded, and has the table EXPORTS.
(define (body-compile-shared! body exports)
  (let ((scope (body-scope body))
        (entries (reverse (body-expanded body)))
        (has-macros? (pair? (body-transformers body)))
        (own (make-hash-table eq?))      ; from cells to globals
        (exported (make-hash-table eq?))
        (slots (make-hash-table eq?))    ; from the cells that are not shared
        (indexes (make-hash-table eq?))  ; from slots
        (cells (box 'cells)))
    (define (slot-of variable)
      (if (slot? variable) variable (hash-table-ref/default slots variable #f)))
    (define (index-of slot)
      (unless (hash-table-exists? indexes slot)
        (hash-table-set! indexes slot (hash-table-size indexes)))
      (hash-table-ref indexes slot))
    (define (add-slot! cell global)
      (let ((slot (make-slot (%cell-name cell)
                             scope
                             (hash-table-size slots)
                             (not (global-settled? global))
                             (or has-macros? (hash-table-exists? exported cell)))))
        (hash-table-set! slots cell slot)
        (index-of slot)
        (set-global-cell! global slot)))
    (define (shared? entry)
      (and (body-entry-binding entry) (%cell? (global-cell (body-entry-binding entry)))))
    (define (entry->core entry)
      (if (body-entry-binding entry)
          (%cons-at (body-entry-place entry)
                    (if (shared? entry) 'define-constant 'define)
                    (list (global-cell (body-entry-binding entry)) (body-entry-value entry)))
          (body-entry-value entry)))
    (define (instance-statement entry)
      (core-for-instance (core-keep-frame (entry->core entry)) cells slot-of index-of))
    (for-each (lambda (global) (hash-table-set! own (global-cell global) global))
              (body-globals body))
    (for-each (lambda (binding) (hash-table-set! exported binding #t)) (hash-table-values exports))
    (for-each (lambda (source) (note-assignments! (car source) scope own '()))
              (body-transformers body))
    (let ((shared (shared-cells entries own)))
      (hash-table-walk own
                       (lambda (cell global)
                         (unless (hash-table-exists? shared cell) (add-slot! cell global)))))
    (hash-table-walk exports
                     (lambda (name binding)
                       (hash-table-set! exports name (or (slot-of binding) binding))))
    (scope-close! scope has-macros?)
    (set-body-expanded! body '())
    (let* ((statements (map instance-statement (filter (lambda (e) (not (shared? e))) entries)))
           (procedure (core-lambda #f #f (list cells) (core-sequence statements)))
           (definitions (map entry->core (filter shared? entries))))
      (make-shared-body scope
                        exports
                        (list->vector (hash-table-keys indexes))
                        ((%compile (core-sequence (append definitions (list procedure)))))))))

;;; Running

;; Runs BODY, and returns the new instance of its LIBRARY.
(define (shared-body-run body library relatives)
  (let* ((template (shared-body-scope body))
         (slots (shared-body-slots body))
         (own? (lambda (slot) (eq? (slot-template slot) template)))
         (cells (vector-map (lambda (slot)
                              (if (own? slot)
                                  (%make-cell (slot-name slot))
                                  (instances-cell relatives slot)))
                            slots))
         (visible (vector-map (lambda (slot cell) (and (own? slot) (slot-visible? slot) cell))
                              slots
                              cells)))
    ((shared-body-procedure body) cells)
    (make-instance library template visible relatives)))
