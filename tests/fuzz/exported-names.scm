;; Finds what the built-in libraries export, by reading those that the manifest lists.

(define (read-all port)
  (let next ((data '()))
    (let ((datum (read port)))
      (if (eof-object? datum) (reverse data) (next (cons datum data))))))

(define (read-file path)
  (call-with-input-file path read-all))

;; A list of (library name). FOLDER is src/scheme.
(define (exported-names folder)
  (define (in-folder file) (read-file (string-append folder "/" file)))
  (define (append-map procedure items) (apply append (map procedure items)))
  (define (exports definition)
    (let ((library (cadr definition)))
      (append-map (lambda (declaration)
                    (map (lambda (name) (list library (if (pair? name) (caddr name) name)))
                         (if (eq? (car declaration) 'export) (cdr declaration) '())))
                  (cddr definition))))
  (define (public? definition)
    (not (memq 'private (cadr definition))))
  (append-map exports
              (filter public?
                      (append-map in-folder (cdr (assq 'libraries (in-folder "manifest.scm")))))))
