;; Primitives on lists, vectors and arguments that are too long for one piece of work.
(load "../check.scm")
(import (only (srfi 1) fold last-pair) (only (srfi 133) reverse-list->vector))

;; Each side of where a short list, a small object, a piece and the stack's share end.
(define sizes '(0 1 127 128 129 1023 1024 8190 8191 8192 8193 8320 16384 16385 65537 140000))

(define (for-sizes procedure)
  (for-each (lambda (size) (procedure size (iota size))) sizes))

(define (slow-reverse items) (fold cons '() items))
(define (slow-append items tail) (fold cons tail (slow-reverse items)))

(define (ring size)
  (let ((items (iota size)))
    (set-cdr! (last-pair items) items)
    items))

(define (bytes items)
  (let ((made (make-bytevector (length items))))
    (fold (lambda (item i) (bytevector-u8-set! made i (modulo item 251)) (+ i 1)) 0 items)
    made))

(test "measuring and copying lists"
  (for-sizes
   (lambda (size items)
     (check-equal (length items) size)
     (check (list? items))
     (check (equal? (reverse items) (slow-reverse items)))
     (check (equal? (append items 'end) (slow-append items 'end)))
     (check (equal? (list-copy (append items 'end)) (slow-append items 'end)))
     (check (equal? (vector->list (list->vector items)) items))
     (check (equal? (vector->list (reverse-list->vector items)) (slow-reverse items)))
     (check-equal (list-tail items size) '())
     (check-error (list-tail items (+ size 1)) "list-tail: index")
     (check-error (list-ref items size) "list-ref: index"))))

(test "rings and other endings are found, in the procedure's own name"
  (for-each
   (lambda (size)
     (let ((ring (ring size)) (dotted (append (iota size) 'end)))
       (check (not (or (list? ring) (list? dotted))))
       (for-each (lambda (name procedure)
                   (check-error (procedure ring) (format "~a: expected a list that is not" name))
                   (check-error (procedure dotted) (format "~a: expected a list, but" name)))
                 '(length reverse list->vector append memq member)
                 (list length reverse list->vector (lambda (x) (append x '()))
                       (lambda (x) (memq 'a x)) (lambda (x) (member "a" x))))
       (check-error (apply list ring) "apply: expected a list")
       (check-equal (list-ref ring (expt 10 15)) (modulo (expt 10 15) size))
       (check-equal (list-ref (append (iota 9000) ring) (+ 9000 (expt 7 17)))
                    (modulo (expt 7 17) size))))
   '(1 3 128 8192 8193 30011)))

(test "searching"
  (for-sizes
   (lambda (size items)
     (let ((entries (map (lambda (i) (cons i (list i))) items)))
       (check-equal (memq 'a (append items '(a b))) '(a b))
       (check-equal (memv 1/2 (append items '(1/2))) '(1/2))
       (check-equal (assq 'a (append entries '((a)))) '(a))
       (check-equal (assoc "a" (append entries '(("a")))) '("a"))
       (check (not (or (assv size entries) (member '(a) entries))))
       (check-error (assq 'a (append entries '(7))) "assq: expected a pair in the association")))))

(test "vectors and bytevectors"
  (for-sizes
   (lambda (size items)
     (let ((v (list->vector items)) (b (bytes items)) (half (quotient size 2)))
       (check (equal? (vector->list (make-vector size "a")) (make-list size "a")))
       (check (equal? (vector->list (make-vector size)) (make-list size 0)))
       (check (equal? (make-bytevector size 7) (bytes (make-list size 7))))
       (check (equal? (vector->list (vector-copy v half)) (list-tail items half)))
       (check (equal? (bytevector-copy b half) (bytes (list-tail items half))))
       (check (equal? (vector->list (vector-append v #(a) #() v)) (append items '(a) items)))
       (check (equal? (bytevector-append b #u8(1) #u8() b) (bytes (append items '(1) items))))
       (vector-fill! v 'a half)
       (check (equal? (vector->list v) (append (iota half) (make-list (- size half) 'a))))))))

(test "a copy may overlap its source"
  (for-each (lambda (make copy!)
              (let ((up (make (iota 140000))) (down (make (iota 140000))))
                (copy! up 3 up 0 139997)
                (copy! down 0 down 3)
                (check (equal? up (make (append (iota 3) (iota 139997)))))
                (check (equal? down (make (append (iota 139997 3) (iota 3 139997)))))))
            (list list->vector bytes)
            (list vector-copy! bytevector-copy!)))

(test "equal? on long strings and bytevectors"
  (let ((narrow (make-string 200000 #\a)) (wide (make-string 200000 #\x3bb)))
    (string-fill! wide #\a)
    (check (equal? narrow wide))
    (check (equal? (list 1 narrow) (list 1 (string-copy narrow))))
    (string-set! wide 199999 #\b)
    (check (not (equal? narrow wide)))
    (check (not (member narrow (list wide)))))
  (let ((one (make-bytevector 200000 1)) (other (make-bytevector 200000 1)))
    (check (equal? (vector one) (vector other)))
    (bytevector-u8-set! other 199999 2)
    (check (not (equal? one other)))))

(define clauses (case-lambda ((a) 'one) ((a b . rest) (cons* b a rest)) (all all)))
(define (cons* a b rest) (cons a (cons b rest)))

(test "very many arguments and values"
  (for-sizes
   (lambda (size items)
     (check (equal? (apply list 'a items) (cons 'a items)))
     (check (equal? (apply vector items) (list->vector items)))
     (check (equal? (apply clauses 'a 'b items) (cons* 'b 'a items)))
     (check (not (eq? (apply (lambda all all) 'a items) items)))
     (check (equal? (apply apply list (append items '((a)))) (append items '(a))))
     (check (equal? (call-with-values (lambda () (apply values items)) list) items))
     (check (equal? (call-with-values (lambda () (call/cc (lambda (k) (apply k items)))) list)
                    items))
     (check (let-values (((a . rest) (apply values 'a items))) (equal? rest items)))
     (check-equal (apply + items) (/ (* size (- size 1)) 2))
     (check (apply < -1 items))
     (check (not (apply < -1 (append items '(-1)))))
     (check-error (apply < 1 0 (append items '(a))) "<: expected a real number")
     (check (apply boolean=? #t #t (map number? items)))
     (check (not (apply symbol=? 'a 'b (make-list size 'a))))
     (check (apply char<=? #\a #\a (make-list size #\b)))
     (check (equal? (apply bytevector (make-list size 7)) (make-bytevector size 7)))
     (check (equal? (apply vector-append (map vector items)) (list->vector items)))
     (check (equal? (apply bytevector-append #u8(1) (make-list size #u8())) #u8(1)))
     (check-equal (sync (apply choice-evt always-evt (make-list size never-evt))) always-evt)
     (check (equal? (guard (e (#t (error-object-irritants e))) (apply error 'who "what" items))
                    items))))
  (check-error (apply car (iota 20000)) "car: expected 1 argument, but got 20000")
  (check-error (apply cons* (iota 20000)) "cons*: expected 3 arguments, but got 20000"))

(test "a procedure can require more arguments than a piece has"
  (let* ((names (map (lambda (i) (string->symbol (format "a~a" i))) (iota 9000)))
         (make (lambda (formals body) (eval `(lambda ,formals ,body) (interaction-environment)))))
    (check-equal (apply (make names 'a8999) (iota 9000)) 8999)
    (check-equal (apply (make (append names 'rest) '(cons a8999 rest)) (iota 9001)) '(8999 9000))))

(test "another thread may cut a list, or tie it in a ring, between any two pieces"
  (for-each
   (lambda (procedure)
     (do ((turns 0 (+ turns 1))) ((= turns 12))
       (let* ((items (iota 100000))
              (pair (list-tail items 70000))
              (worker (thread (lambda () (guard (e ((error-object? e) e)) (procedure items))))))
         (do ((i 0 (+ i 1))) ((= i turns)) (sleep 0))
         (set-cdr! pair (if (odd? turns) 7 items))
         (check (sync worker)))))
   (list length reverse list-copy list->vector (lambda (x) (append x x)) (lambda (x) (memq 'a x))
         (lambda (x) (list-tail x 99999)) (lambda (x) (apply list x)))))

(test "other threads run while a deep recursion returns"
  (let* ((returned 0) (seen '())
         (worker (thread (lambda ()
                           (let down ((depth 500000))
                             (when (> depth 0)
                               (down (- depth 1))
                               (set! returned depth)))))))
    (do () ((thread-dead? worker))
      (set! seen (cons returned seen))
      (sleep 0))
    (check (> (length (filter (lambda (depth) (< 0 depth 500000)) seen)) 3))))

(finish)
