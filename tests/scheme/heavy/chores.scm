;; Large forms, shared data and messages, which are made in pieces while other threads run.
(load "../check.scm")
(include "../isolates.inc")

(define mib (* 1024 1024))

;; Calls THUNK, while another thread calls (MEDDLE turn) between its slices. Returns the result and
;; the number of those turns.
(define (beside meddle thunk)
  (let* ((turns 0)
         (other (thread (lambda ()
                          (do () (#f) (meddle turns) (set! turns (+ turns 1)) (sleep 0)))))
         (result (thunk)))
    (kill-thread other)
    (values result turns)))

(define (collect-now-and-then turn)
  (when (zero? (modulo turn 8)) (collect-garbage)))

(define (through-a-channel x)
  (let-values (((near far) (make-isolate-channel)))
    (isolate-channel-put near x)
    (isolate-channel-get far)))

(define (name i) (string->symbol (string-append "name-" (number->string i))))

(define (varied count)
  (let ((common (list "common")) (part (share (list "shared" 'with-a-symbol))))
    (vector (map (lambda (i) (vector (name (modulo i 100)) common (* i 1e300) (/ i 7) (box i)))
                 (iota count))
            (make-vector 30000 common)
            (make-string 50000 #\λ)
            (make-bytevector 300001 7)
            (expt 7 9000)
            part
            (car part))))

(for-each
 (lambda (label copy)
   (test (string-append label ": a large datum arrives whole, though objects move")
     (let ((datum (varied 5000)))
       (let-values (((result turns) (beside collect-now-and-then (lambda () (copy datum)))))
         (check (> turns 8))
         (check (equal? result datum))
         (check (eq? (vector-ref (car (vector-ref result 0)) 1)
                     (vector-ref (vector-ref result 1) 29999))))))

   (test (string-append label ": a long cycle is kept")
     (let ((ring (iota 20000)))
       (set-cdr! (last-pair ring) ring)
       (let ((result (copy ring)))
         (check (eq? (list-tail result 20000) result)))))

   (test (string-append label ": each part of a changing datum is as it was at some moment")
     (let ((datum (make-vector 40000 0)))
       (define (change turn)
         (do ((i (modulo turn 97) (+ i 97))) ((>= i 40000)) (vector-set! datum i (list i))))
       (let-values (((result turns) (beside change (lambda () (change 0) (copy datum)))))
         (check (every (lambda (i) (member (vector-ref result i) (list 0 (list i))))
                       (iota 40000))))))

   (test (string-append label ": a culprit far in is named, and the next call starts afresh")
     (let ((datum (append (iota 20000) (list car))))
       (check-error (copy datum) "car")
       (set-car! (last-pair datum) 'fine)
       (check (equal? (copy datum) datum)))))
 '("share" "a message")
 (list share through-a-channel))

(test "isolate-message? looks through a large datum"
  (check (isolate-message? (iota 20000)))
  (check (not (isolate-message? (append (iota 20000) (list car))))))

(test "very long symbols in a message are the receiver's own"
  (let ((text (make-string 200001 #\s)))
    (let ((known (string->symbol text)))
      (check (equal? (through-a-channel (list known 'short known)) (list known 'short known))))
    (let ((isolate (spawn (channel symbol) ((string->symbol text))
                     (eq? symbol (string->symbol (make-string 200001 #\s))))))
      (check (isolate-wait isolate)))
    (let* ((unique (gensym text)) (copy (through-a-channel unique)))
      (check (not (eq? copy unique)))
      (check (string=? (symbol->string copy) (symbol->string unique))))))

(test "channels in a large message keep their order"
  (let* ((ends (map (lambda (i) (call-with-values make-isolate-channel cons)) (iota 3)))
         (sent (through-a-channel (cons (iota 20000) (map cdr ends)))))
    (for-each (lambda (end i) (isolate-channel-put (car end) i)) ends (iota 3))
    (check-equal (map isolate-channel-get (cdr sent)) '(0 1 2))))

(test "a large message stays queued if its receiver is stopped part way"
  (let-values (((near far) (make-isolate-channel)))
    (isolate-channel-put near (iota 100000))
    (isolate-channel-put near 'next)
    (for-each (lambda (stop)
                (let ((receiver (thread (lambda () (guard (e (#t #f)) (isolate-channel-get far))))))
                  (sleep 0)
                  (check (not (thread-dead? receiver)))
                  (stop receiver)
                  (thread-wait receiver)))
              (list kill-thread break-thread))
    (check (equal? (isolate-channel-get far) (iota 100000)))
    (check-equal (isolate-channel-get far) 'next)))

(test "an isolate takes large arguments, and all who wait get one large result"
  (let* ((isolate (spawn (channel items) ((iota 50000)) (reverse items)))
         (results '()))
    (sync (isolate-dead-evt isolate))
    (for-each thread-wait
              (map (lambda (i)
                     (thread (lambda ()
                               (let ((result (isolate-wait isolate)))
                                 (set! results (cons result results))))))
                   (iota 3)))
    (check (equal? (car results) (reverse (iota 50000))))
    (check (and (eq? (car results) (cadr results)) (eq? (car results) (caddr results))))))

(define (large-procedure clauses)
  `(lambda (x)
     (cond ,@(map (lambda (i) `((eqv? x ,i) (lambda () (list (twice x) ',(name i) "text"))))
                  (iota clauses)))))

(test "many threads compile large forms at once, while objects move"
  (let ((sandbox (make-sandbox 'cpu #f 'time #f)))
    (sandbox-define! sandbox 'form (large-procedure 1500))
    (sandbox-eval sandbox '(define (twice x) (* 2 x)))
    (let-values (((results turns)
                  (beside collect-now-and-then
                          (lambda ()
                            (sandbox-eval
                             sandbox
                             '(let ((done (make-channel)))
                                (for-each (lambda (i)
                                            (thread (lambda () (channel-put done (eval form)))))
                                          (iota 4))
                                (map (lambda (i) (((channel-get done) 1499))) (iota 4))))))))
      (check-equal results (make-list 4 '(2998 name-1499 "text"))))))

(test "a variable may be redefined at any point in a large form's compilation"
  (let* ((form (large-procedure 600))
         (turns (begin (eval '(define (twice x) 'old))
                       (let-values (((result turns) (beside values (lambda () (eval form)))))
                         turns))))
    (do ((early 0 (+ early 1))) ((= early (min turns 20)))
      (let ((sandbox (make-sandbox)))
        (sandbox-define! sandbox 'form form)
        (sandbox-define! sandbox 'turns (- turns early))
        (check-equal (sandbox-eval sandbox
                                   '(begin
                                      (eval '(define (twice x) 'old))
                                      (let* ((made #f)
                                             (maker (thread (lambda () (set! made (eval form))))))
                                        (do ((i 0 (+ i 1))) ((= i turns)) (sleep 0))
                                        (eval '(define (twice x) 'new))
                                        (thread-wait maker)
                                        (car ((made 599))))))
                     'new)))))

(test "redefining what very much code relies on reaches all of it"
  (check-equal (sandbox-eval (make-sandbox)
                             '(let ((procedures
                                     (map (lambda (i)
                                            (eval `(lambda (x) (+ ,@(make-list 500 '(car x))))))
                                          (iota 50))))
                                (eval '(define car cdr))
                                (apply + (map (lambda (f) (f '(0 . 1))) procedures))))
               25000))

(test "an error in a large form has its place"
  (let* ((text (string-append "(lambda () " (string-join (make-list 20000 "(f)")) "\n"
                              (make-string 2100 #\() "f" (make-string 2101 #\))))
         (sandbox (make-sandbox)))
    (check-error (sandbox-eval sandbox (read (open-input-string text))) "nested over")))

;; The least limit on steps that evaluating EXPRESSION does not pass.
(define (steps-of expression)
  (let ((sandbox (make-sandbox 'cpu #f 'time #f)))
    (sandbox-define! sandbox 'form (large-procedure 1500))
    (sandbox-eval sandbox expression)
    (let search ((low 0) (high (expt 2 32)))
      (let ((middle (quotient (+ low high) 2)) (witness (make-custodian)))
        (custodian-limit-steps (sandbox-custodian sandbox) middle witness)
        (cond ((= low high) low)
              ((custodian-shut-down? witness) (search (+ middle 1) high))
              (else (search low middle)))))))

(test "steps repeat, whatever is collected meanwhile"
  (for-each (lambda (expression)
              (let-values (((steps turns)
                            (beside collect-now-and-then (lambda () (steps-of expression)))))
                (check (> steps 10000))
                (check-equal (steps-of expression) steps)))
            '((eval form)
              (share (map list (iota 30000)))
              (let-values (((near far) (make-isolate-channel)))
                (isolate-channel-put near (map list (iota 30000)))
                (isolate-channel-get far)))))

(test "work in progress is charged to its thread, and goes with it"
  (let* ((custodian (make-custodian))
         (datum (make-vector 1000000 0))
         (worker (parameterize ((current-custodian custodian)) (thread (lambda () (share datum))))))
    (do () ((begin (collect-garbage) (> (current-memory-use custodian) (* 10 mib))))
      (thread-resume worker)
      (sleep 0)
      (thread-suspend worker))
    (check (not (thread-dead? worker)))
    (kill-thread worker)
    (collect-garbage)
    (check (< (current-memory-use custodian) mib))))

(finish)
