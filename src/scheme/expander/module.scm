;; module.scm: files that are expanded whole in a dialect's names, as those with #lang sicp are.
;; - A module that another requires is loaded once for each top level, among its libraries.
;; - Its file is opened with the running thread's grants, as for `load`.

;; Has BODY, if it is a module that is required, call EXPORT! on the table of its exports. By then
;; all its definitions are known. FORM asks for that, and must be at a top level.
(define (body-provide! body form export!)
  (body-declaration-loader body form)
  (set-body-provisions! body (cons export! (body-provisions body))))

;; The first pass over FORMS. OUTER is #f, or the namespace of the top level that runs them.
(define (module-scan loader forms dialect outer)
  (let* ((scope (make-top-scope 'closed (dialect-imports dialect (loader-top-level loader)) outer))
         (body (make-empty-body scope loader)))
    (set-namespace-dialect! (scope-namespace scope) dialect)
    (body-scan! body (if (dialect-rewrite dialect) ((dialect-rewrite dialect) forms) forms))
    body))

(define (module-exports body)
  (let ((exports (make-hash-table eq?)))
    (for-each (lambda (export!) (export! exports)) (reverse (body-provisions body)))
    exports))

(define (module-print-results results style)
  (for-each (lambda (result)
              (unless (void? result)
                (print-in-style style result (current-output-port) #t)
                (newline)))
            (%values->list results)))

(define (core-printing place core dialect)
  (if (dialect-prints-values? dialect)
      (core-system-call place module-print-results core (core-quote (dialect-style dialect)))
      core))

;; STARTED is a box of the index of the last form that has started.
(define (module-start-form! started index)
  (and (< (unbox started) index) (begin (set-box! started index) #t)))

;; A thunk that runs BODY. PROMISE is as for body-compile!.
(define (module-compile! body promise)
  (let ((dialect (scope-dialect (body-scope body)))
        (started (core-quote (box 0)))
        (count (box 0)))
    (define (printing entry core)
      (if (body-entry-binding entry) core (core-printing (body-entry-place entry) core dialect)))
    ;; To define a constant again is harmless, and the compiler must see that it is always defined.
    (define (repeatable? entry)
      (and (core-constant? (body-entry-value entry))
           (body-entry-binding entry)
           (global-settled? (body-entry-binding entry))))
    (define (adapt entry core)
      (set-box! count (+ (unbox count) 1))
      (if (and (dialect-prompts? dialect) (not (repeatable? entry)))
          (core-if (core-system-call #f module-start-form! started (core-quote (unbox count)))
                   (printing entry core)
                   core-void)
          (printing entry core)))
    (body-compile-adapted! body promise adapt core-keep-frame)))

;;; Requiring files

;; PATH without the parts that lead nowhere, so that two ways to a file are likely to be equal.
(define (module-plain-path path)
  (define (add part parts)
    (cond ((and (pair? parts) (member part '("" "."))) parts)
          ((and (string=? part "..") (pair? parts) (not (member (car parts) '("" "." ".."))))
           (cdr parts))
          ((string=? part ".") parts)
          (else (cons part parts))))
  (let next ((start 0) (end 0) (parts '()))
    (cond ((= end (string-length path))
           (let join ((parts parts) (texts (list (substring path start end))))
             (if (null? parts)
                 (apply string-append texts)
                 (join (cdr parts) (cons (car parts) (cons "/" texts))))))
          ((char=? (string-ref path end) #\/)
           (next (+ end 1) (+ end 1) (add (substring path start end) parts)))
          (else (next start (+ end 1) parts)))))

;; The exports of the file whose path, from the folder of the file that it is in, is in HOLDER.
(define (module-require loader holder who)
  (let* ((top-level (loader-top-level loader))
         (path (source-resolve-path (car holder) holder))
         (name (list '%module (string->symbol (module-plain-path path)))))
    (cond ((library-loaded top-level name))
          ((member name (loader-loading loader))
           (syntax-fail holder who "this file requires itself:" (car holder)))
          (else
           (source-read-program
            (identifier->symbol who) holder path (top-level-lang top-level)
            (lambda (source dialect declared?)
              (unless (dialect-module? dialect)
                (syntax-fail holder who "this file is no module, for want of a #lang:" (car holder)))
              (let* ((loader (make-loader top-level (cons name (loader-loading loader)) #f))
                     (body (module-scan loader (source-forms source) dialect #f))
                     (exports (module-exports body)))
                ((module-compile! body 'stable))
                (top-level-add-library! top-level name exports)
                exports)))))))
