;; What a student handed in: the program to load, and the folder that it may read.
;; - One that cannot be graded raises a description of why.
;; - A file by itself has no folder, since the one that it lies in holds the rest of the class.

(define-record-type %handin
  (%make-handin source folder)
  %handin?
  (source %handin-source)  ; its name within the folder, and its bytes
  (folder %handin-folder)) ; a real path, or #f

(define (%refuse-handin template . arguments)
  (raise (%plain-description (%printable-text (apply format template arguments)
                                              %report-message-length)
                             #f)))

(define (%last-step path)
  (let next ((start (string-length path)))
    (if (or (= start 0) (char=? (string-ref path (- start 1)) #\/))
        (string-copy path start)
        (next (- start 1)))))

(define (%real-path path)
  (let ((found (%inspect-path path)))
    (and (pair? found) (car found))))

(define (%path-inside? path folder)
  (%string-starts? path (if (string=? folder "/") folder (string-append folder "/"))))

(define (%path-among? path folders)
  (%find (lambda (folder) (%path-inside? path folder)) folders))

;;; Files that are no programs

;; How each starts, and what it is called.
(define %foreign-formats
  (list (cons (bytevector 255 254) "UTF-16 text")
        (cons (bytevector 254 255) "UTF-16 text")
        (cons (string->utf8 "{\\rtf") "rich text (RTF)")
        (cons (string->utf8 "%PDF-") "a PDF")
        (cons (string->utf8 "<!DOCTYPE") "a web page")
        (cons (bytevector 80 75 3 4) "a zip archive or a Word document")
        (cons (bytevector 208 207 17 224) "a Word document")
        (cons (bytevector 31 139) "a gzip archive")
        (cons (bytevector 137 80 78 71) "a picture")
        (cons (bytevector 255 216 255) "a picture")))

(define (%check-program-text name bytes)
  (define (start count)
    (bytevector-copy bytes 0 (min count (bytevector-length bytes))))
  (define (has-zero? bytes index)
    (and (< index (bytevector-length bytes))
         (or (= (bytevector-u8-ref bytes index) 0) (has-zero? bytes (+ index 1)))))
  (let ((known (%find (lambda (row) (equal? (start (bytevector-length (car row))) (car row)))
                      %foreign-formats)))
    (cond ((= (bytevector-length bytes) 0) (%refuse-handin "~a is empty" name))
          ((or known (has-zero? (start 512) 0))
           (%refuse-handin "~a is saved as ~a; save the program as plain text, in UTF-8"
                           name
                           (if known (cdr known) "binary data or UTF-16"))))))

;;; Folders

(define (%has-extension? name extensions)
  (%find (lambda (extension)
           (let ((stem (- (string-length name) (string-length extension))))
             (and (>= stem 0) (string-ci=? (string-copy name stem) extension))))
         extensions))

(define (%program-name? name)
  (%has-extension? name '(".scm" ".ss" ".rkt" ".sps")))

;; Without a MAIN, it is the only program among NAMES, or else the one that is called main.
(define (%main-among names main)
  (let ((programs (filter %program-name? names)))
    (cond (main)
          ((and (pair? programs) (null? (cdr programs))) (car programs))
          ((%find (lambda (name) (%string-starts? name "main.")) programs))
          (else "main.scm"))))

(define (%read-program-file name path most)
  (or (guard (problem ((file-error? problem) (%refuse-handin "~a cannot be read" name)))
        (call-with-port (%open-source-file path) (lambda (port) (%read-all-bytes port most))))
      (raise (%too-large))))

(define (%folder-source folder all-names main most)
  (let* ((names (sort (filter (lambda (name) (not (%string-starts? name "."))) all-names) string<?))
         (name (%main-among names main))
         (found (%inspect-path (string-append folder "/" name))))
    (cond ((not (pair? found))
           (%refuse-handin "the main file, ~a, is missing; the folder holds ~a"
                           name
                           (if (null? names) "nothing" (%join-names names ", "))))
          ((not (%path-inside? (car found) folder))
           (%refuse-handin "~a is a link that leads out of the folder" name))
          ((not (eq? (cdr found) #t)) (%refuse-handin "~a is not a regular file" name))
          (else (cons name (%read-program-file name (car found) most))))))

;; The -I folders, by paths that hold in a submission's folder too.
(define (%absolute-directories)
  (map (lambda (path)
         (let ((path (%current-directory path))) (substring path 0 (- (string-length path) 1))))
       (top-level-directories (top-level-in-use))))

;; Refuses what is at the real PATH, if it could read the assignment or other submissions. A library
;; in a -I folder may include any file there.
(define (%check-handin-place path folder? assignment)
  (let ((secret (%real-path (%assignment-file assignment))))
    (when (and secret (or (equal? secret path) (%path-inside? secret path)))
      (%refuse-handin "the submission holds the assignment, and so could read its tests"))
    (when (and (or folder? (%has-extension? path '(".sld" ".sls")))
               (%path-among? path (filter values (map %real-path (%absolute-directories)))))
      (%refuse-handin "the submission is inside a -I folder, and could read all of that"))))

;; FILE is a path, and its bytes or the symbol unread. MOST is as for %read-all-bytes.
(define (%find-handin file assignment most)
  (let* ((found (%inspect-path (car file)))
         (name (%last-step (car file)))
         (folder (and (pair? found) (list? (cdr found)) (car found))))
    (when (pair? found) (%check-handin-place (car found) folder assignment))
    (let ((source
           (cond ((bytevector? (cdr file)) (cons name (cdr file)))
                 ((string? found) (%refuse-handin "the submission cannot be read: ~a" found))
                 (folder (%folder-source folder (cdr found) (%assignment-main assignment) most))
                 ((cdr found) (cons name (%read-program-file name (car found) most)))
                 (else (%refuse-handin "the submission is neither a file nor a folder")))))
      (%check-program-text (car source) (cdr source))
      (%make-handin (cons (%freeze! (string-copy (car source))) (cdr source)) folder))))
