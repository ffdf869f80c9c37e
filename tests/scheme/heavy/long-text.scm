;; Strings, symbols, ports and tokens that are too long for one piece.
(load "../check.scm")

(define (times count text)
  (apply string-append (make-list count text)))

;; Lengths on both sides of where pieces end.
(define lengths '(2047 2049 8191 8192 8193 16385 70001))

(define (for-lengths check-one)
  (for-each check-one lengths))

;; Has another thread call THUNK again and again, until BODY returns.
(define (meanwhile thunk body)
  (let* ((other (thread (lambda () (let again () (thunk) (sleep 0) (again)))))
         (result (body)))
    (kill-thread other)
    result))

;; Stops a thread after its first slice of THUNK.
(define (stop-midway thunk)
  (let ((victim (thread thunk)))
    (sleep 0)
    (check (not (thread-dead? victim)))
    (kill-thread victim)))

(test "conversions give back what they were given"
  (for-lengths
   (lambda (n)
     (for-each (lambda (s)
                 (check (string=? s
                                  (list->string (string->list s))
                                  (apply string (string->list s))
                                  (vector->string (string->vector s))
                                  (utf8->string (string->utf8 s))
                                  (symbol->string (string->symbol s))
                                  (read-line (open-input-string s))
                                  (read-string (string-length s) (open-input-string s))
                                  (string-append (substring s 0 n) (string-copy s n)))))
               (list (times n "ab") (times n "aé") (string-append (times n "a") "λ𝄞"))))))

(test "case conversions look past the end of a piece"
  (for-lengths
   (lambda (n)
     (let ((marks (make-string n #\')))
       (check-equal (string-downcase (string-append "A" marks "Σ" marks))
                    (string-append "a" marks "ς" marks))
       (check-equal (string-downcase (string-append "AΣ" marks "A")) (string-append "aσ" marks "a"))
       (check-equal (string-upcase (times n "ß")) (times n "SS"))
       (check (string-ci=? (times n "ß") (times n "sS")))
       (check-equal (string-ci-hash (times n "ß")) (string-ci-hash (times n "sS")))
       (check (string<? marks (string-append marks "a") (string-append marks "λ")))))))

(test "a copy may overlap its source"
  (let ((s (times 20000 "abc")))
    (string-copy! s 1 s 0 59999)
    (check-equal s (string-append "a" (times 19999 "abc") "ab"))
    (string-copy! s 0 s 1)
    (check-equal s (string-append (times 19999 "abc") "abb"))))

(test "no change is lost while a string is being widened"
  (let* ((s (make-string 1000000 #\a))
         (widener (thread (lambda () (string-set! s 999999 #\λ)))))
    (sleep 0)
    (string-set! s 0 #\b)
    (thread-wait widener)
    (check-equal s (string-append "b" (make-string 999998 #\a) "λ")))
  (let ((s (make-string 1000000 #\a)))
    (stop-midway (lambda () (string-set! s 0 #\λ)))
    (check-equal s (make-string 1000000 #\a))
    (check-equal (share s) s)
    (string-fill! s #\λ 1)
    (check-equal s (string-append "a" (make-string 999999 #\λ)))))

(test "a source that keeps changing gives well-formed text"
  (let ((s (make-string 300000 #\λ)) (at 0))
    (meanwhile (lambda ()
                 (set! at (modulo (+ at 7919) 290000))
                 (string-fill! s (string-ref "aß𝄞" (modulo at 3)) at (+ at 5000)))
               (lambda ()
                 (check (string? (utf8->string (string->utf8 s))))
                 (check (string? (symbol->string (string->symbol s))))
                 (check (string? (string-upcase s)))))))

(test "long symbols are interned, even if their hashes are the same"
  (let* ((tail (make-string 100000 #\a))
         (named (lambda (head) (string->symbol (string-append head tail))))
         (twins (map named '("declinate" "macallums"))))
    (collect-garbage)
    (check-equal (hash (car twins)) (hash (cadr twins)))
    (check (not (eq? (car twins) (cadr twins))))
    (check (every eq? twins (map named '("declinate" "macallums"))))
    (check (string-prefix? (symbol->string (car twins)) (symbol->string (gensym (car twins)))))))

(test "long tokens are read whole, and leave the right place"
  (for-lengths
   (lambda (n)
     (define (read-text . parts) (read (open-input-string (apply string-append parts))))
     (check-equal (read-text "\"" (times n "λ\\n") "\"") (times n "λ\n"))
     (check-equal (read-text "\"a\\" (times n " ") "\n" (times n " ") "\\x" (times n "0") "41;\"")
                  "aA")
     (check-equal (read-text (times n "aλ")) (string->symbol (times n "aλ")))
     (check-equal (read-text (times n "#|") (times n "|#") ";" (times n "x") "\nb") 'b)
     (check-equal (read-text "#\\x" (times n "0") "41") #\A)
     (check-error (read-text "\"" (times n "\r\n") "ab\\q\"")
                  (string-append "at line " (number->string (+ n 1)) ", column 3")))))

(test "a long read that is stopped consumes nothing"
  (for-each (lambda (read-some)
              (let* ((text (make-string 1000000 #\a)) (port (open-input-string text)))
                (stop-midway (lambda () (read-some port)))
                (check-equal (read-line port) text)))
            (list read read-line (lambda (port) (read-string 1000000 port)))))

(test "threads that share a port each get whole lines"
  (let* ((lines (map (lambda (c) (make-string 300000 c)) '(#\a #\b #\c)))
         (port (open-input-string (string-join lines "\n")))
         (got '()))
    (for-each thread-wait
              (map (lambda (line)
                     (thread (lambda ()
                               (let ((line (read-line port))) (set! got (cons line got))))))
                   lines))
    (check-equal (sort got string<?) lines)))

(test "a string port keeps all that threads write while it grows"
  (let ((port (open-output-string)) (text (make-string 3000000 #\a)) (dots 0))
    (meanwhile (lambda () (write-char #\. port) (set! dots (+ dots 1)))
               (lambda () (write-string text port)))
    (check-equal (string-length (get-output-string port)) (+ 3000000 dots))))

(test "output that is written while the rest is being taken is kept"
  (let* ((s (make-sandbox))
         (port (sandbox-eval s '(begin (display (make-string 1000000 #\a)) (current-output-port))))
         (dots 0)
         (first (meanwhile (lambda () (write-char #\. port) (set! dots (+ dots 1)))
                           (lambda () (sandbox-output s)))))
    (check (> dots 0))
    (check-equal (string-append first (sandbox-output s))
                 (string-append (make-string 1000000 #\a) (make-string dots #\.)))))

(finish)
