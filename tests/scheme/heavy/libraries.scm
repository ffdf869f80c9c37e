;; The built-in libraries on large inputs, and taken together.
(load "../check.scm")

(test "JSON of any depth"
  (let ((text (string-append (make-string 100000 #\[) (make-string 100000 #\]))))
    (check-equal (json->string (string->json text)) text)))

(test "pretty-print of any depth"
  (let ((deep (fold list '() (iota 20000)))
        (port (open-output-string)))
    (pretty-print deep port)
    (check-equal (read (open-input-string (get-output-string port))) deep)))

(test "stream-filter lets go of what it skips"
  (check-equal (sandbox-eval (make-sandbox 'memory 2000000)
                             '(let ()
                                (define (from n) (cons-stream n (from (+ n 1))))
                                (define (wanted? n) (= (modulo n 100000) 0))
                                (stream-ref (stream-filter wanted? (from 1)) 1)))
               200000))

(test "a match of many clauses"
  (check-equal (eval `(match '(2999 x) ,@(map (lambda (n) `((,n a) (list a ,n))) (iota 3000))))
               '(x 2999)))

(test "string-contains takes no longer on a pattern that nearly matches everywhere"
  (check (not (string-contains (make-string 200000 #\a)
                               (string-append (make-string 50000 #\a) "b")))))

(test "the standard char-sets agree with the predicates on characters"
  (let ((plane (ucs-range->char-set 0 #x10000)))
    (for-each (lambda (set wanted?)
                (check (char-set= (char-set-intersection set plane)
                                  (char-set-filter wanted? plane))))
              (list char-set:letter char-set:digit char-set:whitespace)
              (list char-alphabetic? char-numeric? char-whitespace?)))
  (check-equal (+ (char-set-size char-set:graphic)
                  (char-set-size (char-set-complement char-set:graphic)))
               (char-set-size char-set:full))
  (let ((grown (fold (lambda (c set) (char-set-adjoin set c))
                     char-set:digit
                     (string->list "abcdefghijklmnopqrstuvwxyz"))))
    (check-equal (char-set-size grown) (+ (char-set-size char-set:digit) 26))))

;; A pair of a library's name and its exports, for each library in the manifest.
(define libraries
  (let* ((folder "../../../src/scheme/")
         (forms (lambda (file)
                  (call-with-input-file (string-append folder file)
                    (lambda (port)
                      (unfold eof-object? values (lambda (x) (read port)) (read port)))))))
    (filter-map (match-lambda
                  (('define-library name . declarations)
                   (and-let* (((eval `(cond-expand ((library ,name) #t) (else #f))))
                              (exports (assq 'export declarations)))
                     (cons name (map (match-lambda ((or ('rename _ x) x) x)) (cdr exports))))))
                (append-map forms (cdr (assq 'libraries (forms "manifest.scm")))))))

;; Their specifications give common names meanings of their own.
(define (may-differ? library)
  (or (member library '((srfi 41) (srfi 95) (srfi 125) (srfi 130) (srfi 143)))
      (memq (car library) '(mit r5rs racket rackunit eopl rnrs mzscheme))
      (member library '((sicp lang) (tally script)))))

(test "every export has a value, and a name has one value in all of Tally's own libraries"
  (let ((seen (make-hash-table eq?)))
    (define (conflicts? name library seen)
      (let ((value (guard (e ((string-contains (error-object-message e) "keyword") 'keyword))
                     (eval name library))))
        (hash-table-update!/default seen name values value)
        (not (eq? (hash-table-ref seen name) value))))
    (for-each (match-lambda
                ((name . exports)
                 (let ((seen (if (may-differ? name) (make-hash-table eq?) seen)))
                   (check-equal (cons name (filter (cute conflicts? <> (environment name) seen) exports))
                                (list name)))))
              libraries)))

(finish)
