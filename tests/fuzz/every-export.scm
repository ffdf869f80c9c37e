;; Usage: tally every-export.scm [SEED [CALLS [STEPS [NAME]]]]
;; Calls each built-in procedure and macro CALLS times with awkward arguments, in a sandbox that has
;; no grants. Each call must end with a value, an error or a limit, and the host must go on.
;; Given a NAME, or all, it calls only that, and says what it is about to call.

(load "../scheme/check.scm")
(load "exported-names.scm")
(import (only (srfi 1) take-while))

(define (argument index default)
  (if (< index (length (command-line))) (list-ref (command-line) index) default))

(define seed (string->number (argument 1 "1")))
(define calls (string->number (argument 2 "300")))
(define steps (string->number (argument 3 "20000")))
(define chosen-name (argument 4 #f))

;; Not `random`, whose state is among the things that are called.
(define (below bound)
  (set! seed (modulo (* (+ seed 1) 48271) 2147483647))
  (modulo (quotient seed 7) bound))

(define (one-in? odds) (= (below odds) 0))
(define (pick choices) (vector-ref choices (below (vector-length choices))))

;;; Arguments: each is (expression . thunk), and is made inside the sandbox.

(define-syntax makers
  (syntax-rules ()
    ((_ expression ...) (vector (cons 'expression (lambda () expression)) ...))))

(define (nest wrap depth)
  (do ((i 0 (+ i 1)) (x '() (wrap x))) ((= i depth) x)))

(define (ring . items)
  (set-cdr! (list-tail items (- (length items) 1)) items)
  items)

(define (knot container store!)
  (store! container container)
  container)

(define (closed port) (close-port port) port)
(define (after action x) (action x) x)
(define (spin . arguments) (spin))
(define-record-type point (make-point x) point? (x point-x))

;; These take too long to make for each call. They are made again now and then, as calls alter them.
(define large #f)
(define (renew-large!)
  (set! large
        `((list . ,(iota 30000))
          (vector . ,(make-vector 30000 1))
          (string . ,(make-string 30000 #\7))
          (wide-string . ,(make-string 30000 #\x3a3))
          (parentheses . ,(make-string 30000 #\())
          (bytevector . ,(make-bytevector 30000 200))
          (deep-list . ,(nest list 100000))
          (deep-vector . ,(nest vector 100000))
          (deep-box . ,(nest box 100000))
          (deep-event . ,(nest (lambda (x) (if (null? x) never-evt (wrap-evt x list))) 20000))
          (integer . ,(- (expt 7 5000))))))
(define (huge kind) (cdr (assq kind large)))

(define neighbour (make-sandbox))

(define plain
  (makers 0 1 2 3 #\a 'a (string-copy "abcd") (list 1 2 3) (vector 1 2 3) (bytevector 1 2 3) '()
          (list (cons 1 2) (cons 'a 3)) (list #\a #\b) (lambda x (if (pair? x) (car x) 0)) < #f
          (open-input-string "a (b) 1\n") (open-output-string) (open-input-bytevector #u8(1 2))
          (open-output-bytevector) (alist->hash-table '((1 . 2) (a . 3))) (box 1) (make-custodian)
          (thread thread-receive) (make-semaphore 1) (make-channel) (make-async-channel 1)
          (make-will-executor) (make-sandbox) (interaction-environment) (make-thread-cell 1)
          (guard (e (#t e)) (error "message" 1)) always-evt 'memory))

(define awkward
  (makers -1 4 16 37 64 255 256 -64 55296 1114112 1000000 (expt 2 31) (expt 2 32) (- (expt 2 60) 1)
          (- (expt 2 60)) (expt 2 60) (expt 2 63) (- (expt 2 63)) (expt 2 64) (huge 'integer) 1/3
          (/ 1 (huge 'integer)) 0.0 -0.0 2.0 -1.5 1e19 1e308 5e-324 +inf.0 -inf.0 +nan.0 #t #\null
          #\x10ffff #\xdf (void) (eof-object) (values) (values 1 2) "" "literal" "~a~s~" "1e999999"
          (string #\x3bb #\null #\xdf) (string) (vector) (bytevector) '|| (gensym) 'steps 'deny
          '(1 2 3) '#(1 2 3) '#u8(255 192) (share (list "a" (vector 1))) (cons 1 2) '(1 2 . 3)
          '(scheme base) (list (list 1 2) (list 3)) (list (vector 1) (vector 2 3)) (list #t #f)
          (ring 1) (ring #\a #\b) (ring (cons 1 2)) (ring (vector 1)) (cons 0 (ring '(1) '()))
          (knot (list 1) set-car!) (knot (box 1) set-box!)
          (knot (vector 1 2) (lambda (v x) (vector-fill! v x)))
          (nest (lambda (x) (cons x x)) 80) (nest (lambda (x) (vector x x)) 80)
          (nest (lambda (x) (if (null? x) never-evt (choice-evt x x))) 10)
          (huge 'list) (huge 'vector) (huge 'string) (huge 'wide-string) (huge 'bytevector)
          (huge 'deep-list) (huge 'deep-vector) (huge 'deep-box) (huge 'deep-event)
          (open-input-string (huge 'parentheses)) (closed (open-input-string "a"))
          (closed (open-output-string)) (current-input-port) (current-output-port)
          car list values raise spin (lambda x #t) (lambda x #f) (lambda x -1) (lambda x (values))
          (lambda x (values 1 2)) (lambda x (ring 1)) (lambda x (huge 'integer))
          (lambda x (call/cc values)) (call/cc values) (lambda x (for-each spoil! x) 1)
          (make-parameter 1) current-output-port (delay (spin)) (make-point 1) point
          (make-weak-hash-table) (make-hash-table (lambda (a b) #t) (lambda x -1.5))
          (knot (make-hash-table) (lambda (table x) (hash-table-set! table x x)))
          (make-weak-box (list 1)) (make-ephemeron (list 1) 2) (current-thread) (thread spin)
          (after kill-thread (thread spin)) (after thread-suspend (thread spin))
          (current-custodian) (after custodian-shutdown-all (make-custodian))
          (make-custodian-box (current-custodian) 1) (after sandbox-kill (make-sandbox)) neighbour
          (sandbox-custodian neighbour) (sandbox-export list) (sandbox-wrap (make-sandbox) list)
          (make-semaphore 0) never-evt (alarm-evt 0) (channel-put-evt (make-channel) 1)
          (environment '(scheme base))))

;; A callback uses this to change the arguments behind its caller's back.
(define current-arguments '())
(define (spoil! x)
  (for-each (lambda (x)
              (cond ((pair? x) (set-cdr! x 7))
                    ((vector? x) (vector-fill! x 'spoiled))
                    ((port? x) (close-port x))
                    ((hash-table? x) (hash-table-set! x (list 1) 1))))
            (cons x current-arguments)))

;;; Forms

(define pieces
  (makers 'a 'b 'a '_ '... 'else '=> '() '() 1 "text" '(a) '(a b) '((a 1)) '((a 1) (a 2)) '(a . b)
          '(((a b) (values 1 2))) '(else 1) '(#t => list) '((_ a ...) (list a ...)) '(define a 1)
          '(syntax-rules () ((_ . a) (b . a))) '((a (syntax-rules () ((_) 1)))) ''a ',a ',@a '#(a)
          '(scheme base) '(export a) '(begin) '(lambda x x) car (void) (ring 'a) (ring '(a 1))
          (ring 'begin) (knot (list 1) set-car!) (knot (vector 1) (lambda (v x) (vector-fill! v x)))
          (knot (list 'begin 1) (lambda (form x) (set-car! (cdr form) x)))
          (knot (list 'and 1) (lambda (form x) (set-car! (cdr form) x)))
          (nest (lambda (x) (list '+ x x)) 80) (huge 'deep-list) (huge 'deep-vector) (huge 'list)))

(define (form-of keyword parts shape)
  (let ((form (cons keyword parts)))
    (case shape
      ((0) (apply ring form))
      ((1) (append form 'a))
      ((2) `(let ((a 1) (b 2)) ,form a))
      ((3) (list keyword (car form) form))
      ((4) `(begin (define-syntax a ,form) (a 1 2)))
      ((5) (list keyword parts 'a))
      (else form))))

;;; Calls

(define sandbox #f)
(define (renew-sandbox!)
  (when sandbox (sandbox-kill sandbox))
  (set! sandbox (make-sandbox 'memory (* 24 1024 1024) 'steps steps 'time (/ steps 4e6)
                              'integer-bits 65536)))

(define outcomes (make-hash-table eq?))

(define (position x items)
  (let ((found (filter (lambda (i) (eq? x (list-ref items i))) (iota (length items)))))
    (and (pair? found) (pick (list->vector found)))))

(define learning? #t)
(define known-types (make-hash-table))

;; An object that is written as #<type ...>, of a type not met before, joins the plain arguments.
(define (learn! x maker)
  (unless (or (pair? x) (vector? x) (box? x) (string? x) (bytevector? x) (number? x) (symbol? x))
    (let* ((text (string->list (format "~s " x)))
           (type (take-while (lambda (c) (not (memv c '(#\space #\>)))) text)))
      (when (and (eqv? (cadr text) #\<) (not (hash-table-exists? known-types type)))
        (hash-table-set! known-types type #t)
        (set! plain (vector-append plain (vector maker)))))))

;; Returns value, limit, arity, error, or the position of the argument that an error blames.
(define (attempt name procedure choices)
  (define (make-arguments) (map (lambda (choice) ((cdr choice))) choices))
  (define (inspect . results)
    (for-each hash results)
    (when (and learning? (= (length results) 1))
      (learn! (car results)
              (cons (cons name (map car choices)) (lambda () (apply procedure (make-arguments)))))))
  (define (in-sandbox)
    (let ((arguments (make-arguments)))
      (set! current-arguments arguments)
      (guard (e ((not (error-object? e)) 'error)
                ((and (null? (error-object-irritants e))
                      (check:contains? (error-object-message e) "argument"))
                 'arity)
                ((pair? (error-object-irritants e))
                 (or (position (car (error-object-irritants e)) arguments) 'error))
                (else 'error))
        (call-with-values (lambda () (apply procedure arguments)) inspect)
        'value)))
  (when (and chosen-name (or (not learning?) (equal? chosen-name "all")))
    (eprintf "~s\n" (cons name (map car choices))))
  (unless (sandbox-alive? sandbox) (renew-sandbox!))
  (let ((outcome (guard (e ((sandbox-limit-error? e) 'limit) (else 'error))
                   (sandbox-call sandbox in-sandbox))))
    (hash-table-update!/default outcomes (if (symbol? outcome) outcome 'error) add1 0)
    outcome))

(define (some count choose) (map (lambda (i) (choose)) (iota count)))
(define (any-argument) (pick (if (one-in? 4) plain awkward)))

(define (replaced choices index choice)
  (let ((copy (list-copy choices)))
    (list-set! copy index choice)
    copy))

;; Checks come first in a procedure, so random arguments would seldom get past them. This replaces
;; the argument that each error blames until a call works, and then varies the one that worked.
(define (exercise-procedure name procedure calls)
  (define (afresh) (some (pick '#(0 1 1 1 2 2 2 2 3 3 3 4 5)) (lambda () (pick plain))))
  (define (varied choices)
    (cond ((one-in? 12) (afresh))
          ((or (null? choices) (one-in? 8)) (append choices (list (any-argument))))
          (else (replaced choices (below (length choices)) (any-argument)))))
  (let next ((count 0) (choices (afresh)) (working #f))
    (when (< count calls)
      (let* ((outcome (attempt name procedure choices))
             (working (if (and (eq? outcome 'value) (pair? choices)) choices working)))
        (next (+ count 1)
              (cond ((and (eq? outcome 'arity) (not working)) (afresh))
                    ((and (number? outcome) (not (one-in? (if working 2 100))))
                     (replaced choices outcome (pick (if (one-in? 8) awkward plain))))
                    (working (varied working))
                    (else (varied choices)))
              working)))))

(define (exercise-macro library name)
  (define (import!) (eval `(import (only ,library ,name)) (interaction-environment)))
  (do ((count 0 (+ count 1))) ((= count calls))
    (let ((shape (below 12)))
      (attempt (list name 'shape shape)
               (lambda parts
                 (unless (equal? library '(tally program)) (import!))
                 (eval (form-of name parts shape) (interaction-environment)))
               (some (below 5) (lambda () (pick pieces)))))))

(define exercised (make-hash-table eq?))

(define (exercise library name)
  (let ((binding (guard (e (#t name)) (eval name (environment library)))))
    (unless (hash-table-exists? exercised binding)
      (when (= 0 (modulo (hash-table-size exercised) 50)) (renew-large!))
      (hash-table-set! exercised binding #t)
      (renew-sandbox!)
      (cond ((not (or learning? chosen-name (in-part? (hash-table-size exercised)))))
            ((procedure? binding) (exercise-procedure name binding (if learning? 15 calls)))
            (learning? (learn! binding (cons name (lambda () binding))))
            ((eq? binding name) (exercise-macro library name))))))

(test "no export crashes or hangs, whatever it is given"
  (define exports (exported-names "../../src/scheme"))
  (for-each (lambda (export) (apply exercise export)) exports)
  (set! learning? #f)
  (set! exercised (make-hash-table eq?))
  (for-each (lambda (export)
              (when (member chosen-name (list #f "all" (symbol->string (cadr export))))
                (apply exercise export)))
            exports)
  (printf "~a exports: ~a\n" (hash-table-size exercised) (hash-table->alist outcomes))
  (unless chosen-name
    (check (> (hash-table-size exercised) 600))
    (check (> (hash-table-ref outcomes 'value) (* 100 calls))))
  (collect-garbage)
  (check-equal (sandbox-eval neighbour '(+ 1 2)) 3))

(finish)
