;; Usage: tally seeds.scm FOLDER TEST...
;; Writes FOLDER/dictionary, a program in FOLDER/evaluate/ for each test and check in the TEST
;; files, and a text in FOLDER/read/ for each string in them.

(load "exported-names.scm")

(define folder (cadr (command-line)))
(define seen (make-hash-table))

(define (add-seed! target text)
  (unless (or (> (string-length text) 1500) (hash-table-exists? seen text))
    (hash-table-set! seen text #t)
    (call-with-output-file (format "~a/~a/seed-~a" folder target (hash-table-size seen))
      (lambda (port) (write-string text port)))))

(define (add-program! forms)
  (add-seed! "evaluate" (apply string-append (map (lambda (form) (format "~s\n" form)) forms))))

;; FORM without the harness. The depth is bounded because a few tests hold circular data.
(define (harvest form depth)
  (define (inner form) (harvest form (+ depth 1)))
  (cond ((string? form) (add-seed! "read" form) form)
        ((> depth 12) 0)
        ((not (and (list? form) (> (length form) 1))) form)
        ((eq? (car form) 'test)
         (add-program! `((let () ,@(map inner (cddr form)))))
         0)
        ((memq (car form) '(check check-equal check-error))
         (let ((expression (inner (cadr form))))
           (add-program! (list expression))
           `(guard (e (#t e)) ,expression)))
        (else (map inner form))))

;; A test in another dialect's syntax gives no seeds.
(define (forms-of file)
  (guard (problem ((read-error? problem) '()))
    (read-file file)))

(for-each (lambda (file) (add-program! (map (lambda (form) (harvest form 0)) (forms-of file))))
          (cddr (command-line)))

;; libFuzzer's dictionary is ASCII, with an escape for any other byte.
(define (write-token token)
  (let ((bytes (string->utf8 token)))
    (write-char #\")
    (do ((index 0 (+ index 1))) ((= index (bytevector-length bytes)))
      (let ((byte (bytevector-u8-ref bytes index)))
        (if (or (> byte 126) (memv (integer->char byte) '(#\" #\\)))
            (printf "\\x~a" (number->string byte 16))
            (write-char (integer->char byte)))))
    (write-string "\"\n")))

(with-output-to-file (string-append folder "/dictionary")
  (lambda ()
    (for-each (lambda (export) (write-token (format "(~a " (cadr export))))
              (exported-names "../../src/scheme"))
    (for-each write-token
              '("#0=" "#0#" "#u8(" "#(" "#\\x" "#;" "#|" "|#" "#!fold-case" "\\x41;" "#e" "#i" "#x"
                " . " " ... " ",@" "+inf.0" "+nan.0" "1e308" "1/3" " -1" "1152921504606846975"
                "(lambda x x)"))))
