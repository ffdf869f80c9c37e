;; Forbidden built-ins. A submission's view of every library has a stand-in for each, which works as
;; the built-in does, and leaves a trace in the expanded program and when it runs.
;; - So a name counts however it was come by: renamed, through a macro, or by `eval`.
;; - Built-in macros, the tests and the teacher's libraries have the true ones, and so cost the
;;   student nothing.

;; One use of a forbidden built-in.
(define-record-type %offence
  (%make-offence name alias place)
  %offence?
  (name %offence-name)    ; as the assignment has it
  (alias %offence-alias)  ; as a library exports it
  (place %offence-place)) ; a frame

;; Its first three fields serve one trial after another, and the rest are the present one's.
(define-record-type %watch
  (%make-watch folders builtins procedures expanded ran)
  %watch?
  (folders %watch-folders)                        ; of the teacher's libraries
  (builtins %watch-builtins %set-watch-builtins!) ; #f until they are needed
  (procedures %watch-procedures)                  ; from each stand-in to (name alias built-in)
  (expanded %watch-expanded %set-watch-expanded!) ; the offences of keywords
  (ran %watch-ran %set-watch-ran!))               ; the first offence that has run, or #f

(define (%new-watch folders)
  (%make-watch folders #f (make-hash-table eq?) '() #f))

(define (%watch-reset! watch)
  (%set-watch-expanded! watch '())
  (%set-watch-ran! watch #f))

(define (%watch-note-run! watch offence)
  (unless (%watch-ran watch) (%set-watch-ran! watch offence)))

;; The offence of naming VALUE at PLACE, or #f if that is none.
(define (%value-offence watch value place)
  (let ((names (hash-table-ref/default (%watch-procedures watch) value #f)))
    (and names (%make-offence (car names) (cadr names) place))))

(define (%teachers-form? watch form)
  (let ((file (%frame-file (%place-of form))))
    (and file (%path-among? file (%watch-folders watch)))))

;; CORE, with the true built-ins where a library of the teacher's names their stand-ins.
(define (%core-excused watch core)
  (let ((names (and (core-form? core 'global)
                    (hash-table-ref/default (%watch-procedures watch)
                                            (%cell-contents (cadr core))
                                            #f))))
    (cond ((or (null? (%watch-folders watch)) (core-form? core 'quote)) core)
          ((and names (%cell-constant? (cadr core)) (%teachers-form? watch core))
           (core-quote (caddr names)))
          (else (core-map (lambda (part) (%core-excused watch part)) core)))))

;; Whether OFFENCE is the making of a macro, of which nothing is left in the expanded program.
(define (%offence-pervades? offence)
  (memq (%offence-alias offence)
        '(define-syntax define-syntax-rule define-macro defmacro syntax-rules
           er-macro-transformer)))

(define (%offence-description offence)
  (%description-at (%offence-place offence)
                   (format "this test depends on ~s, which the assignment forbids~a"
                           (%offence-alias offence)
                           (if (eq? (%offence-alias offence) (%offence-name offence))
                               ""
                               (format " under the name ~s" (%offence-name offence))))
                   ""))

;;; Stand-ins

(define (%procedure-stand-in watch name alias procedure)
  (define (forbidden . arguments)
    (unless (%watch-ran watch)
      (let ((place (or (%find %frame-file (%backtrace)) (%place-of #f))))
        (%set-watch-ran! watch (%make-offence name alias place))))
    (apply procedure arguments))
  (hash-table-set! (%watch-procedures watch) forbidden (list name alias procedure))
  ;; A constant, as the built-in is, so that nothing of one submission's comes to hang on it.
  (let ((cell (%make-cell alias)))
    ((%compile (%cons-at #f 'define-constant (list cell (core-quote forbidden)))))
    cell))

(define (%keyword-stand-in watch name alias keyword)
  ;; The parts of a call that says that FORM has run.
  (define (trace! form)
    (if (%teachers-form? watch form)
        (list void)
        (let ((offence (%make-offence name alias (%place-of form))))
          (%set-watch-expanded! watch (cons offence (%watch-expanded watch)))
          (list %watch-note-run! watch offence))))
  (define (core-trace! form)
    (apply core-call form (map core-quote (trace! form))))
  (define (traced form forms)
    (%cons-at form (trace! form) forms))
  (define (expand form context . rest)
    (define (usual)
      (apply (special-procedure keyword) form context rest))
    (case (special-kind keyword)
      ((splice) (traced form (usual)))
      ((definition) (let ((core (core-trace! form))) (body-add! context #f form (lambda () core)))
                    (usual))
      ((transformer) (trace! form) (usual))
      (else (let ((core (core-trace! form))) (list 'begin core (usual))))))
  (if (macro? keyword)
      (make-special alias 'splice
                    (lambda (form scope) (traced form (expand-macro-use keyword form scope)))
                    0 #f (symbol->string alias))
      (make-special (special-name keyword) (special-kind keyword) expand (special-least keyword)
                    (special-most keyword) (special-documentation keyword))))

;; IDENTITY is from %builtin-identity.
(define (%forbiddable? identity)
  (cond ((special? identity) (special-procedure identity))
        (else (or (macro? identity) (and (procedure? identity) (not (%parameter? identity)))))))

;; Forbidding reverse! leaves reverse, though they happen to be one procedure.
(define (%forbids-alias? name alias)
  (or (not (%mutator-name? name)) (%mutator-name? alias)))

;; BUILTINS, with stand-ins for NAMES.
(define (%builtins-watched watch builtins names)
  (let ((forbidden (make-hash-table eq?))
        (made (make-hash-table)))
    (define (stand-in name alias identity)
      (let ((known (hash-table-ref/default made alias '())))
        (cond ((assq identity known) => cdr)
              (else (let ((binding ((if (procedure? identity) %procedure-stand-in %keyword-stand-in)
                                    watch name alias identity)))
                      (hash-table-set! made alias (cons (cons identity binding) known))
                      binding)))))
    (for-each (lambda (name)
                (for-each (lambda (identity)
                            (hash-table-update!/default forbidden identity
                                                        (lambda (names) (cons name names))
                                                        '()))
                          (filter %forbiddable? (%builtins-named #f name))))
              names)
    (%builtins-revised
     builtins
     (lambda (alias binding)
       (let* ((identity (%builtin-identity binding))
              (names (hash-table-ref/default forbidden identity '()))
              (name (and (pair? names)
                         (if (memq alias names)
                             alias
                             (%find (lambda (name) (%forbids-alias? name alias)) names)))))
         (if name (stand-in name alias identity) binding))))))
