(load "check.scm")
(load "scratch-files.inc")

(define (raised thunk) (guard (e (#t e)) (thunk) #f))
(define (contents path) (call-with-input-file path (lambda (port) (read-string 100000 port))))

(test "a file is written, replaced, read and deleted"
  (with-scratch-path
   (lambda (path)
     (check (not (file-exists? path)))
     (with-output-to-file path (lambda () (display "something much longer")))
     (with-output-to-file path (lambda () (write '(λ "b"))))
     (check (file-exists? path))
     (check-equal (with-input-from-file path read) '(λ "b"))
     (delete-file path)
     (check (not (file-exists? path))))))

(test "what cannot be opened or deleted raises a file error"
  (with-scratch-path
   (lambda (path)
     (check (file-error? (raised (lambda () (open-input-file path)))))
     (check (file-error? (raised (lambda () (delete-file path)))))
     (check (file-error? (raised (lambda () (open-output-file (string-append path "/below"))))))
     (check (file-error? (raised (lambda () (open-input-file scratch-directory)))))
     (check (file-error? (raised (lambda () (open-input-file (make-string 5000 #\a))))))
     (check-error (open-binary-input-file path) path)
     (check-error (open-output-file (string-append path "\x0;tail")) "NUL")
     (check (not (file-exists? path)))
     (check-error (open-input-file 'name) "open-input-file: expected a path"))))

(define (reading parts procedure)
  (with-scratch-file parts (lambda (path) (call-with-input-file path procedure))))

(test "a file port takes text and bytes, and goes on after malformed text"
  (reading '("é" #u8(255 7 #xe2 #x82))
    (lambda (port)
      (check-equal (read-char port) #\é)
      (check-error (peek-char port) "peek-char: invalid UTF-8 (byte 0xFF) at line 1, column 2")
      (check-equal (peek-u8 port) 255)
      (check-error (read-char port) "read-char: invalid UTF-8 (byte 0xFF) at line 1, column 2")
      (check-equal (read-u8 port) 7)
      (check-error (read-char port) "0xE2")
      (check (eof-object? (read-char port))))))

(test "every reader of text raises a read error at the byte that is not UTF-8"
  (for-each (lambda (reader)
              (reading '("1\r\n\"caf" #u8(#xe9) "\"\n\xFFFD;")
                (lambda (port)
                  (check-equal (read-line port) "1")
                  (let ((problem (raised (lambda () (reader port)))))
                    (check (read-error? problem))
                    (check-error (raise problem) "invalid UTF-8 (byte 0xE9) at line 2, column 5")))))
            (list read read-line json-read (lambda (port) (read-string 9 port))))
  (reading '(#u8(#xe9) "\r\n\xFFFD;")
    (lambda (port)
      (check-error (read-line port) "read-line: invalid")
      (check-equal (read-line port) "\xFFFD;"))))

(test "text starts after a byte order mark, and bytes at it"
  (define mark "\xFEFF;")
  (for-each (lambda (reader expected)
              (reading (list mark "12\n") (lambda (port) (check-equal (reader port) expected)))
              (reading (list mark) (lambda (port) (check (eof-object? (reader port))))))
            (list read read-line read-char peek-char json-read (lambda (port) (read-string 2 port)))
            '(12 "12" #\1 #\1 12 "12"))
  (reading (list mark "1")
    (lambda (port)
      (check (and (char-ready? port) (eqv? (peek-char port) #\1)))
      (check-equal (read-bytevector 9 port) #u8(#xef #xbb #xbf 49))))
  (reading (list mark mark "\n" mark)
    (lambda (port)
      (check-equal (read-line port) mark)
      (check-equal (read-line port) mark)))
  (check-equal (read-line (open-input-string mark)) mark))

(test "characters and line ends may straddle the buffer's edge"
  (do ((length 8189 (+ length 1))) ((> length 8192))
    (let ((padding (make-string length #\a)))
      (with-scratch-file (list padding "€b")
        (lambda (path) (check-equal (contents path) (string-append padding "€b"))))
      (with-scratch-file (list padding "\r\nb")
        (lambda (path)
          (with-input-from-file path
            (lambda ()
              (check-equal (read-line) padding)
              (check-equal (read-line) "b"))))))))

(test "a line or a token may be longer than the buffer"
  (let ((long (make-string 30000 #\x)))
    (with-scratch-file (list long "\n\"" long "\" " long)
      (lambda (path)
        (with-input-from-file path
          (lambda ()
            (check-equal (read-line) long)
            (check-equal (read) long)
            (check-equal (read) (string->symbol long))))))))

(test "a write that fails raises a file error, and the port still closes"
  (when (file-exists? "/dev/full")
    (let ((port (open-output-file "/dev/full")))
      (write-string "a" port)
      (check (file-error? (raised (lambda () (flush-output-port port)))))
      (check (file-error? (raised (lambda () (write-string (make-string 20000) port)))))
      (write-string "a" port)
      (check (file-error? (raised (lambda () (close-port port)))))
      (check (not (output-port-open? port))))))

(test "a shutdown closes files and keeps what was written"
  (with-scratch-path
   (lambda (path)
     (let* ((c (make-custodian))
            (port (parameterize ((current-custodian c)) (open-output-file path))))
       (write-string "kept" port)
       (custodian-shutdown-all c)
       (check (not (output-port-open? port)))
       (check-error (parameterize ((current-custodian c)) (open-output-file path)) "shut down")
       (check-equal (contents path) "kept")))))

(test "open files count against the limit on handles"
  (with-scratch-file '("")
    (lambda (path)
      (let ((c (make-custodian)))
        (custodian-limit-handles c 2)
        (parameterize ((current-custodian c))
          (let ((first (open-input-file path)))
            (open-input-file path)
            (check-error (open-input-file path) "limit")
            (close-port first)
            (check (input-port? (open-input-file path)))))
        (custodian-shutdown-all c)))))

(test "relative paths start at the calling thread's current directory"
  (with-scratch-file '("found")
    (lambda (path)
      (let ((name (string-copy path (+ (string-length scratch-directory) 1)))
            (start (current-directory)))
        (check-equal (parameterize ((current-directory scratch-directory)) (contents name)) "found")
        (check (not (file-exists? name)))
        (check (call-in-nested-thread
                (lambda () (current-directory scratch-directory) (file-exists? name))))
        (check-equal (current-directory) start)
        (check (file-exists? (string-append start "files.scm")))))))

(test "the current directory is absolute and simplified"
  (parameterize ((current-directory "/a/./b//c"))
    (check-equal (current-directory) "/a/b/c/")
    (current-directory "../d")
    (check-equal (current-directory) "/a/b/d/")
    (current-directory "../../../..")
    (check-equal (current-directory) "/")
    (check-error (current-directory 5) "current-directory")))

(test "a sandbox can neither use files nor see the current directory"
  (with-scratch-file '("kept")
    (lambda (path)
      (let ((sandbox (make-sandbox)))
        (for-each (lambda (form)
                    (check (permission-error? (raised (lambda () (sandbox-eval sandbox form))))))
                  `((open-input-file ,path) (open-binary-output-file ,path) (delete-file ,path)
                    (file-exists? ,path) (load ,path) (current-directory) (current-directory "/")
                    (parameterize ((current-directory "/")) 1)))
        (check-equal (contents path) "kept")))))

(define (load-parts . parts) (with-scratch-file parts load))
(define loaded #f)

(test "source may have a byte order mark, a #! line, #lang, CRLF and no last line end"
  (load-parts #u8(#xef #xbb #xbf) "#!/usr/bin/env tally\r\n;; note\r\n#lang r7rs\r\n"
              "(set! loaded \"a\r\nb\") ; the end")
  (check-equal loaded "a\nb")
  (load-parts "#!fold-case (SET! LOADED 'ABC)")
  (check-equal loaded 'abc))

(test "source that was saved wrongly is refused with the cause"
  (check-error (load-parts "#lang typed/racket\n1") "#lang typed/racket is not supported")
  (check-error (load-parts "1\n#lang r7rs") "unknown syntax #lang")
  (check-error (load-parts #u8(#xff #xfe 49 0)) "UTF-16")
  (check-error (load-parts #u8(0 49 0 10)) "UTF-16")
  (check-error (load-parts "\"caf" #u8(#xe9) "\"") "invalid UTF-8 (byte 0xE9)")
  (check-error (load-parts "(display “hello”)") "typographic quote")
  (check (read-error? (raised (lambda () (load-parts "(a"))))))

(finish)
