;; Finds what the built-in libraries export, by reading those that the manifest lists.

(define (read-all port)
  (let next ((data '()))
    (let ((datum (read port)))
      (if (eof-object? datum) (reverse data) (next (cons datum data))))))

(define (read-file path)
  (call-with-input-file path read-all))

;; A list of (library name). FOLDER is src/scheme. What a private library exports is listed under
;; the public ones that pass it on, with any names that they leave out.
(define (exported-names folder)
  (define (in-folder file) (read-file (string-append folder "/" file)))
  (define (append-map procedure items) (apply append (map procedure items)))
  (define definitions (append-map in-folder (cdr (assq 'libraries (in-folder "manifest.scm")))))
  (define (private? library) (memq 'private library))
  (define (names-of-set set)
    (cond ((pair? (cadr (append set '(#f)))) (names-of-set (cadr set)))
          ((private? set) (names-of (assoc set (map cdr definitions))))
          (else '())))
  (define (names-of library)
    (append-map (lambda (declaration)
                  (case (car declaration)
                    ((export) (map (lambda (name) (if (pair? name) (caddr name) name))
                                   (cdr declaration)))
                    ((reexport) (append-map names-of-set (cdr declaration)))
                    (else '())))
                (cdr library)))
  (append-map (lambda (library)
                (if (private? (car library))
                    '()
                    (map (lambda (name) (list (car library) name)) (names-of library))))
              (map cdr definitions)))

;; With TALLY_PART=I/N in the environment, a run takes only every Nth of the distinct exports.
(define part-and-parts
  (let ((text (or (get-environment-variable "TALLY_PART") "1/1")))
    (map string->number (string-split text #\/))))

(define parts (cadr part-and-parts))

(define (in-part? index)
  (= (+ 1 (modulo index parts)) (car part-and-parts)))
