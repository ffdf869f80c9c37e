;; The part of every-export.scm that runs in the sandbox, where it is given longest-stretch
;; and in-part?.

;; The elements of a large argument. A stretch of less work than this cannot have gone through one.
(define size 20000)
;; No stretch may be longer than this, even one that does not grow.
(define most-work 2000000)

(import (only (srfi 1) any last list-index) (only (srfi 13) string-contains)
        (only (srfi 14) ucs-range->char-set))

;;; Arguments: each is (expression . procedure), and the procedure makes it for a size N.

(define-syntax makers
  (syntax-rules ()
    ((_ n expression ...) (list (cons 'expression (lambda (n) expression)) ...))))

(define (text n char) (make-string (* 8 n) char))
(define (after action x) (action x) x)
(define (nest wrap depth) (do ((i 0 (+ i 1)) (x '() (wrap x))) ((= i depth) x)))
(define (entries n) (map (lambda (i) (cons i i)) (iota n 1)))
(define (filled table n)
  (for-each (lambda (i) (hash-table-set! table i i)) (iota n 1))
  table)

(define large
  (makers n
          (iota n 1) (entries n) (make-list n #\a) (make-list n "a") (nest list n)
          (list->vector (iota n 1)) (make-vector n #\a)
          (text n #\7) (text n #\x3a3) (string->symbol (text n #\a)) (make-bytevector (* 8 n) 97)
          (- n 1) (filled (make-hash-table) n) (filled (make-weak-hash-table) n)
          (ucs-range->char-set 0 n) (apply choice-evt always-evt (make-list n never-evt))
          (open-input-string (text n #\a)) (open-input-bytevector (make-bytevector (* 8 n) 97))
          (after (lambda (port) (write-string (text n #\a) port)) (open-output-string))
          (after (lambda (port) (write-bytevector (make-bytevector (* 8 n)) port))
                 (open-output-bytevector))))

(define zero (car (makers n 0)))

(define small
  (makers n (lambda x (and (pair? x) (car x))) #\b "b" 'b (make-hash-table) (make-custodian)
          (thread void) (make-sandbox) (interaction-environment)))

;; Each of these is the last argument of an `apply`.
(define spread
  (makers n (iota n 1) (make-list n #\a) (make-list n "a") (make-list n 'a) (make-list n #t)
          (make-list n '(1)) (make-list n #(1)) (make-list n #u8(1)) (make-list n always-evt)
          (make-list n 1)))

;; Arguments are kept until a call may have changed them. Neighbours get different copies.
(define made (make-hash-table))

(define (key-of maker n position) (list (car maker) n (odd? position)))

(define (argument maker n position)
  (let ((key (key-of maker n position)))
    (unless (hash-table-exists? made key) (hash-table-set! made key ((cdr maker) n)))
    (hash-table-ref made key)))

(define (forget-changed! name makers n arguments)
  (for-each (lambda (maker position x)
              (when (or (port? x) (memq maker small) (string-contains (symbol->string name) "!"))
                (hash-table-delete! made (key-of maker n position))))
            makers (iota (length makers)) arguments))

;;; Calls

(define (blame e arguments)
  (cond ((not (error-object? e)) 'error)
        ((pair? (error-object-irritants e))
         (or (list-index (lambda (x) (eq? x (car (error-object-irritants e)))) arguments) 'error))
        ((string-contains (error-object-message e) "argument") 'arity)
        (else 'error)))

;; Returns the work, and: done, arity, error, or the position of the argument that an error blames.
(define (measure name procedure makers n)
  (let* ((arguments (map (lambda (maker position) (argument maker n position))
                         makers (iota (length makers))))
         (spreads? (memq (last makers) spread))
         (call (lambda ()
                 (guard (e (#t (blame e arguments)))
                   (if spreads? (apply apply procedure arguments) (apply procedure arguments))
                   'done))))
    (longest-stretch)
    (let* ((outcome (guard (e (#t 'done)) (call-under-limits call 'steps (* 8 n) 'time 1)))
           (work (longest-stretch)))
      (when (eq? outcome 'done) (forget-changed! name makers n arguments))
      (values work outcome))))

;; For the procedure in hand: the outcome of each call, the work of those that were tried at a
;; greater size, and those that failed.
(define tried #f)
(define followed '())
(define failures '())

;; WORK may be short of a whole piece, and collections add bounded work at any size. So it is
;; growing only if it keeps up with the size three times running.
(define (follow name procedure makers work)
  (set! followed (cons work followed))
  (let grow ((n (* 4 size)) (works (list work)) (factors '(2 3 3)))
    (if (null? factors)
        (set! failures (cons (list (call-of name makers) (reverse works)) failures))
        (let-values (((more outcome) (measure name procedure makers n)))
          (when (> more (min (* (car factors) (car works)) most-work))
            (grow (* 4 n) (cons more works) (cdr factors)))))))

(define (call-of name makers)
  (let ((call (cons name (map car makers))))
    (if (memq (last makers) spread) (cons 'apply call) call)))

(define (attempt name procedure makers)
  (define call (call-of name makers))
  (unless (hash-table-exists? tried call)
    (let-values (((work outcome) (measure name procedure makers size)))
      (hash-table-set! tried call outcome)
      (when (and (> work size)
                 (not (any (lambda (other) (< (abs (- work other)) (/ work 20))) followed)))
        (follow name procedure makers work))))
  (hash-table-ref tried call))

;; CHOICES has a list of makers for each argument. An argument that is blamed gives way to the next.
(define (search name procedure choices)
  (let ((outcome (attempt name procedure (map car choices))))
    (if (and (number? outcome) (pair? (cdr (list-ref choices outcome))))
        (let ((choices (list-copy choices)))
          (list-set! choices outcome (cdr (list-ref choices outcome)))
          (search name procedure choices))
        outcome)))

(define (exercise name procedure)
  (define others (append large small))
  (define (search-with count position maker first)
    (search name procedure
            (map (lambda (i) (if (= i position) (list maker) (append first others))) (iota count))))
  (do ((count 1 (+ count 1))) ((> count 4))
    (unless (eq? (attempt name procedure (make-list count zero)) 'arity)
      (do ((position 0 (+ position 1))) ((= position count))
        (for-each (lambda (maker)
                    (search-with count position maker (list zero maker))
                    (search-with count position maker (list maker zero)))
                  large))))
  (unless (eq? (attempt name procedure (make-list 9 zero)) 'arity)
    (for-each (lambda (maker)
                (search-with 1 0 maker '())
                (search-with 2 1 maker small))
              spread)))

(define exercised (make-hash-table eq?))

;; Returns the number of calls that got past the procedure's checks, and a list of (call works).
(define (exercise-export library name)
  (let ((binding (guard (e (#t #f)) (eval name (environment library)))))
    (set! tried (make-hash-table))
    (set! followed '())
    (set! failures '())
    (when (and (procedure? binding) (not (hash-table-exists? exercised binding)))
      (hash-table-set! exercised binding #t)
      (when (in-part? (hash-table-size exercised)) (exercise name binding)))
    (values (length (filter (lambda (x) (eq? x 'done)) (hash-table-values tried))) failures)))
