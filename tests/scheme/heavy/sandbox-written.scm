;; The limit on what a guest writes to granted files.
(load "../check.scm")
(load "../scratch-files.inc")

(define (size path)
  (let ((bytes (call-with-input-file path (lambda (port) (read-bytevector 1000000 port)))))
    (if (eof-object? bytes) 0 (bytevector-length bytes))))

;; Gives how many single bytes went into the file before an error.
(define (filling path)
  `(call-with-output-file ,path
     (lambda (port)
       (let next ((count 0))
         (if (guard (e ((file-error? e) #f)) (write-u8 65 port) #t) (next (+ count 1)) count)))))

(define (writer path bytes . keys) (apply make-sandbox 'allow-write path 'written bytes keys))

(test "every way of writing stops at the limit, with a file error"
  (with-scratch-path
   (lambda (path)
     (for-each
      (lambda (put)
        (let ((s (writer path 20001)))
          (check-error (sandbox-eval s `(with-output-to-file ,path
                                          (lambda () (let next () ,put (next)))))
                       "(written) has been reached")
          (check (sandbox-alive? s))
          (sandbox-kill s)
          (check-equal (size path) 20001)))
      '((write-u8 1) (write-char #\λ) (newline) (write-string "abc") (write '(1 "a" 2.5))
        (write-bytevector (make-bytevector 50000)) (display (expt 7 9999)) (printf "~a" 'x)
        (begin (display "ab") (flush-output-port))
        (sandbox-eval (make-sandbox 'output-port (current-output-port)) '(display "abc")))))))

(test "it counts for the sandbox's life, and deleting gives nothing back"
  (with-scratch-path
   (lambda (path)
     (let ((s (writer path 100)))
       (sandbox-eval s `(call-with-output-file ,path (lambda (port) (write (expt 10 59) port))))
       (sandbox-eval s `(delete-file ,path))
       (check-equal (sandbox-eval s (filling path)) 40)
       (check-equal (sandbox-eval s (filling path)) 0)
       (check-equal (sandbox-eval (writer path 7) (filling path)) 7)))))

(test "an inner sandbox is bound by its own limit and by the outer one"
  (with-scratch-path
   (lambda (path)
     (let ((s (writer path 100)))
       (define (inner bytes)
         (sandbox-eval s `(sandbox-eval (make-sandbox 'allow-write ,path 'written ,bytes)
                                        ',(filling path))))
       (check-equal (inner 30) 30)
       (check-equal (inner #f) 70)
       (check-equal (inner 30) 0)))))

(test "a guest's file counts whoever writes to it, and the host's never does"
  (with-scratch-path
   (lambda (path)
     (let* ((s (writer path 10))
            (port (sandbox-eval s `(open-output-file ,path))))
       (check-error (write-string (make-string 11 #\x) port) "(written)")
       (close-port port)
       (call-with-output-file path
         (lambda (port) (sandbox-call s write-string (make-string 50 #\x) port)))
       (check-equal (size path) 50)))))

(test "isolates, and theirs, share the limit to the byte"
  (with-scratch-path
   (lambda (path)
     (let* ((s (writer path 50000 'allow-isolates #t))
            (start (lambda (form) `(make-isolate '(begin (define (main channel) ,form)) 'main)))
            (fill (filling path)))
       (check-equal
        (sandbox-eval s `(let ((isolates
                                (list ,(start fill)
                                      ,(start `(isolate-wait ,(start fill)))
                                      ,(start `(sandbox-eval (make-sandbox 'allow-write ,path)
                                                             ',fill)))))
                           (apply + ,fill (map isolate-wait isolates))))
        50000)))))

(finish)
