;; What is nested ten times as deep takes about ten times the work, and deep data and deep stacks give
;; the same answers as shallow ones.
(load "../check.scm")

;; The steps and the allocation of (PROCEDURE DEPTH), which must return DEPTH.
(define (cost procedure depth)
  (let* ((sandbox (make-sandbox 'cpu #f 'time #f))
         (evaluation (begin (sandbox-eval sandbox `(define nest ,procedure))
                            (sandbox-start sandbox 'eval `(nest ,depth)))))
    (check-equal (evaluation-wait evaluation) depth)
    (sandbox-kill sandbox)
    (map (lambda (key) (cdr (assq key (evaluation-cost evaluation)))) '(steps allocated))))

;; A tree of bindings adds a logarithm to the allocation.
(define (check-linear procedure depth)
  (let ((shallow (cost procedure depth)) (deep (cost procedure (* depth 10))))
    (check (< (car deep) (* 11 (car shallow))))
    (check (< (cadr deep) (* 15 (cadr shallow))))))

(define (nesting bottom level)
  `(lambda (depth)
     (call/cc (lambda (leave)
                (guard (e ((number? e) e))
                  (let inner ((n depth))
                    (if (= n 0) ,bottom ,level)))))))

(define deeper '(+ 1 (inner (- n 1))))

(test "a lone guest that goes deep again and again soon stops copying its frames"
  (let ((rounds (lambda (count)
                  `(lambda (depth)
                     (define (down n) (if (= n 0) 0 (+ 1 (down (- n 1)))))
                     (do ((i 0 (+ i 1)) (last 0 (down depth))) ((= i ,count) last))))))
    (for-each (lambda (depth)
                (check (< (cadr (cost (rounds 200) depth)) (* 2 (cadr (cost (rounds 20) depth))))))
              '(5000 50000))))

(test "its peak still counts those frames, and what it makes beneath them"
  (for-each (lambda (bytes)
              (let ((sandbox (make-sandbox 'cpu #f 'time #f)))
                (sandbox-eval sandbox
                              `(let ()
                                 (define (down n bottom)
                                   (if (= n 0) (bottom) (+ 1 (down (- n 1) bottom))))
                                 (do ((n 1000 (+ n 1000))) ((> n 60000)) (down n (lambda () 0)))
                                 (down 60000 (lambda () (length (make-list ,(/ bytes 16) 0))))))
                (check (> (* 2 (custodian-peak-memory (sandbox-custodian sandbox)))
                          (+ (* 60000 24) bytes)))
                (sandbox-kill sandbox)))
            '(0 800000 1600000 3200000)))

(test "recursion"
  (check-linear (nesting 0 deeper) 100000))

(test "dynamic-wind, left by returning and by a jump"
  (check-linear (nesting 0 `(dynamic-wind void (lambda () ,deeper) void)) 10000)
  (check-linear (nesting '(leave depth) `(dynamic-wind void (lambda () ,deeper) void)) 10000))

(test "a continuation at each level"
  (check-linear (nesting 0 `(call/cc (lambda (k) (k ,deeper)))) 5000))

(test "distinct parameters, each read at every level"
  (check-linear (nesting 0 '(let ((p (make-parameter 0)))
                              (parameterize ((p 1))
                                (current-output-port)
                                (let ((below (inner (- n 1))))
                                  (+ (p) below)))))
                2000))

(test "guards that decline, or that raise again"
  (check-linear (nesting '(raise depth) `(guard (e ((string? e) 0)) ,deeper)) 3000)
  (check-linear (nesting '(raise 0) `(guard (e (#t (raise (+ e 1)))) ,deeper)) 3000)
  (check-linear (nesting '(raise 0) `(guard (e (else (raise (+ e 1))))
                                       (dynamic-wind void (lambda () ,deeper) void)))
                3000))

(test "a hidden binding is let go, however many parameters are bound"
  (let ((p (make-parameter #f)) (weak #f) (inside #f))
    (let bind ((count 100))
      (if (> count 0)
          (parameterize (((make-parameter 0) count)) (bind (- count 1)))
          (parameterize ((p (list 'hidden)))
            (set! weak (make-weak-box (p)))
            (parameterize ((p 'shown))
              (set! inside (thread thread-receive))))))
    (collect-garbage)
    (check (not (weak-box-value weak)))
    (kill-thread inside)))

(define (down n bottom)
  (if (= n 0) (bottom) (let ((kept (list n))) (+ (down (- n 1) bottom) (car kept)))))

(define (triangle n) (/ (* n (+ n 1)) 2))

(test "a stack that has grown can be collected, captured and set aside"
  (for-each (lambda (bottom)
              (do ((round 0 (+ round 1))) ((= round 4))
                (down 100000 (lambda () 0)))
              (check-equal (down 60000 (lambda () (bottom) 0)) (triangle 60000)))
            (list collect-garbage
                  (lambda () (call/cc values))
                  (lambda () (apply + (iota 5000)))
                  (lambda () (thread-wait (thread void))))))

(test "a stack that has grown stays under its limit"
  (let ((sandbox (make-sandbox 'memory (* 32 1024 1024) 'cpu #f 'time #f)))
    (sandbox-eval sandbox '(define (down n) (if (= n 0) 0 (+ 1 (down (- n 1))))))
    (check-equal (sandbox-eval sandbox '(apply + (map down (make-list 6 100000)))) 600000)
    (check-equal (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e)))
                   (sandbox-eval sandbox '(for-each down '(100000 100000 100000 5000000))))
                 'memory-limit)))

;;; equal?

;; Each makes a datum of about SIZE parts, with LAST as far from its start as can be.
(define shapes
  '((lambda (size last) (append (map list (iota size)) (list last)))
    (lambda (size last) (do ((i 0 (+ i 1)) (x last (list x i))) ((= i size) x)))
    (lambda (size last) (do ((i 0 (+ i 1)) (x last (vector (box x) "s"))) ((= i size) x)))
    (lambda (size last) (vector-append (vector-map number->string (list->vector (iota size)))
                                       (vector last)))
    ;; Sharing, which unfolds to a tree of exponential size.
    (lambda (size last)
      (do ((i 0 (+ i 1)) (x '() (vector x (cons x x)))) ((= i size) (list x last))))
    ;; One wide vector, which is met again and again among parts that are not shared.
    (lambda (size last)
      (let ((wide (vector-map list (make-vector size 0))))
        (append (map (lambda (i) (append (iota 20) (list wide))) (iota (quotient size 20)))
                (list last))))
    ;; Cycles.
    (lambda (size last)
      (let ((ring (map list (iota size))))
        (set-cdr! (list-tail ring (- size 1)) ring)
        (list ring last)))
    (lambda (size last)
      (let ((knot (make-vector size)))
        (vector-fill! knot knot)
        (vector-set! knot (- size 1) last)
        knot))))

(test "equal? finds the last difference in every shape, at every size"
  (for-each (lambda (shape)
              (let ((make (eval shape (interaction-environment))))
                (for-each (lambda (size)
                            (check (equal? (make size 1.5) (make size 1.5)))
                            (check (not (equal? (make size 1.5) (make size 2.5))))
                            (check (member (make size "a") (list (make size "b") (make size "a")))))
                          '(1 20 127 255 256 257 513 1024 2049 8192 16385))))
            shapes))

(test "equal? takes steps in proportion to the data, not to the tree that they unfold to"
  (for-each (lambda (shape)
              (let ((comparing `(lambda (size)
                                  (and (equal? (,shape size 1) (,shape size 1)) size))))
                (check (< (car (cost comparing 30000)) (* 20 30000 10)))))
            shapes))

(test "equal? goes on after a long string, and compares rings of different lengths"
  (let ((long (lambda (last) (list (make-string 100000 #\a) (make-bytevector 100000 1) last)))
        (ring (lambda (size)
                (let ((items (make-list size 'a)))
                  (set-cdr! (list-tail items (- size 1)) items)
                  items))))
    (check (equal? (long 1) (long 1)))
    (check (not (equal? (long 1) (long 2))))
    (check (equal? (ring 10007) (ring 9973)))
    (check (not (equal? (ring 7) (append (make-list 100000 'a) (list 'b)))))))

(finish)
