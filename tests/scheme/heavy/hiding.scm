;; A guest runs between the slices of each collection, and cannot use that to hide memory.
(load "../check.scm")

(define MiB (* 1024 1024))
(define ballast (iota 200000)) ; so that collections take many slices

(define (guest mebibytes) (make-sandbox 'memory (* mebibytes MiB) 'cpu #f))
(define (charge s) (current-memory-use (sandbox-custodian s)))
(define (reason s) (custodian-shutdown-reason (sandbox-custodian s)))
(define (repeat count thunk) (do ((i 0 (+ i 1))) ((= i count)) (thunk)))

;; Has the guest S call THUNK in each of its turns. Returns a procedure that collects, and checks
;; that it has had turns meanwhile.
(define (keep-calling s thunk)
  (let ((turns 0))
    (sandbox-call s thread (lambda () (do () (#f) (thunk) (set! turns (+ turns 1)) (sleep 0))))
    (lambda ()
      (let ((before turns))
        (collect-garbage)
        (check (> turns (+ before 1)))))))

;;; Moving pointers

;; Each of these makes a place for one value, as a procedure that exchanges it for another.
(define (vector-place length index)
  (let ((v (make-vector length #f)))
    (lambda (new) (let ((old (vector-ref v index))) (vector-set! v index new) old))))

(define (list-place)
  (let* ((chain (make-list 20000 #f)) (end (last-pair chain)))
    (lambda (new) (let ((old (car end))) (set-car! end new) (and chain old)))))

(define (variable-place)
  (let ((x #f))
    (lambda (new) (let ((old x)) (set! x new) old))))

(define (young-place)
  (let ((cell (list #f)))
    (lambda (new) (let ((old (car cell))) (set-car! cell #f) (set! cell (list new)) old))))

(define (table-place)
  (let ((table (make-hash-table)))
    (lambda (new)
      (let ((old (hash-table-ref/default table 'key #f)))
        (if new (hash-table-set! table 'key new) (hash-table-delete! table 'key))
        old))))

(define (channel-place)
  (let ((channel (make-async-channel)))
    (lambda (new) (if new (async-channel-put channel new) (async-channel-try-get channel)))))

(define (stack-place)
  (let ((channel (make-channel)))
    (thread (lambda () (do () (#f) (channel-put channel (channel-get channel)))))
    (lambda (new) (if new (channel-put channel new) (channel-get channel)))))

(define (custodian-place)
  (let ((custodian #f) (box #f))
    (lambda (new)
      (if new
          (begin (set! custodian (make-custodian)) (set! box (make-custodian-box custodian new)))
          (let ((old (custodian-box-value box))) (custodian-shutdown-all custodian) old)))))

;; Returns a procedure that moves the only pointer to X on to the next place, through CHANGE.
(define (juggler x change)
  (let ((places (circular-list (vector-place 20000 0) (list-place) (variable-place) (stack-place)
                               (vector-place 20000 19999) (young-place) (table-place)
                               (custodian-place) (channel-place))))
    ((car places) x)
    (lambda ()
      (let ((moved (change ((car places) #f))))
        (set! places (cdr places))
        ((car places) moved)))))

(test "what a guest keeps moving is on its bill in every collection, and on no other"
  (let* ((before (guest 8)) (mover (guest 8)) (after (guest 8))
         (move (sandbox-call mover (lambda () (juggler (make-bytevector (* 4 MiB)) values)))))
    (collect-garbage)
    (let ((at-rest (map charge (list before after)))
          (collect (keep-calling mover move)))
      (set! move #f)
      (repeat 12 (lambda ()
                   (collect)
                   (check (< (* 4 MiB) (charge mover) (* 5 MiB)))
                   (check-equal (map charge (list before after)) at-rest))))
    (for-each sandbox-kill (list before mover after))))

(test "a guest that moves its hoard as it grows is stopped within an eighth of its limit"
  (let ((mover (guest 8)) (bytes 0))
    (define (grow hoard)
      (let ((more (cons (make-bytevector 4000) hoard)))
        (set! bytes (+ bytes 4000))
        more))
    (sandbox-call mover (lambda ()
                          (let ((move (juggler '() grow)))
                            (thread (lambda () (do () (#f) (repeat 7 move) (sleep 0)))))))
    (do () ((or (reason mover) (> bytes (* 32 MiB)))) (collect-garbage))
    (check-equal (reason mover) 'memory-limit)
    (check (< (* 6 MiB) bytes (* 9 MiB)))))

;;; Reading weak references

;; Each of these refers to X weakly, and returns a procedure that reads it.
(define (through-weak-box x)
  (let ((box (make-weak-box x)))
    (lambda () (weak-box-value box))))

(define (through-ephemeron x)
  (let ((ephemeron (make-ephemeron x (list 0))))
    (lambda () (ephemeron-value ephemeron))))

(define (through-weak-table x)
  (let ((table (make-weak-hash-table)))
    (hash-table-set! table x #t)
    (lambda () (pair? (hash-table-keys table)))))

;; Has each of GUESTS read 16 MiB weakly in all its turns, by way of (VISIT READ). Returns how many
;; collections that survives, up to 20.
(define (collections-survived refer visit . guests)
  (let* ((hoard (list (make-bytevector (* 16 MiB))))
         (read (refer (car hoard)))
         (is-gone #f))
    (define (look) (unless (read) (set! is-gone #t)))
    (for-each (lambda (s) (keep-calling s (lambda () (visit look)))) guests)
    (set-car! hoard #f)
    (do ((count 0 (+ count 1)))
        ((begin (collect-garbage) (sleep 0.002) (or is-gone (every reason guests) (= count 20)))
         (for-each sandbox-kill guests)
         count))))

(define (directly read) (read))

(define (in-a-new-custodian read)
  (let ((custodian (make-custodian)))
    (thread-wait (parameterize ((current-custodian custodian)) (thread read)))
    (custodian-shutdown-all custodian)))

(define (in-a-new-sandbox read)
  (let ((inner (make-sandbox)))
    (sandbox-call inner read)
    (sandbox-kill inner)))

(test "reading during every collection keeps more than the limit through only one"
  (for-each (lambda (refer)
              (for-each (lambda (visit)
                          (check-equal (collections-survived refer visit (guest 2)) 1))
                        (list directly in-a-new-custodian in-a-new-sandbox)))
            (list through-weak-box through-ephemeron through-weak-table)))

(test "guests cannot take turns at that"
  (check (<= 1 (collections-survived through-weak-box directly (guest 2) (guest 2)) 8))
  (check (<= 1 (collections-survived through-weak-box directly (guest 2) (guest 2) (guest 2)) 12)))

(check (pair? ballast))
(test "a suspended thread that has asked for a retention path keeps its target for nobody"
  (let* ((other (thread (lambda () (do () (#f) (sleep 0)))))
         (ballast (make-list 300000 0))
         (holder (box (make-bytevector 1000000)))
         (weak (make-weak-box (unbox holder)))
         (asker (thread (lambda ()
                          (custodian-retention-path (current-custodian)
                                                    (let ((target (unbox holder)))
                                                      (set-box! holder #f)
                                                      target))))))
    (do () ((not (unbox holder))) (sleep 0))
    (thread-suspend asker)
    (collect-garbage)
    (check (not (weak-box-value weak)))
    (thread-resume asker)
    (thread-wait asker)
    (kill-thread other)
    (check (pair? ballast))))

(test "a large gift is weighed in pieces, and what is stored into it meanwhile or later counts"
  (for-each
   (lambda (turns)
     (let* ((other (thread (lambda () (do () (#f) (sleep 0)))))
            (sandbox (make-sandbox 'memory (* 16 1024 1024)))
            (cells (sandbox-eval sandbox '(begin (define cells (iota 300000)) cells)))
            (end (last-pair cells)))
       (do ((i 0 (+ i 1))) ((= i turns)) (sleep 0))
       (set-car! end (iota 1200000))
       (sleep 0.3)
       (check (not (sandbox-alive? sandbox)))
       (kill-thread other)))
   '(0 1000)))

(test "a guest that is given too much cannot run before it has been weighed"
  (let* ((other (thread (lambda () (do () (#f) (sleep 0)))))
         (sandbox (make-sandbox 'memory (* 4 1024 1024)))
         (hide (sandbox-eval sandbox
                             '(let ((kept #f))
                                (lambda (gift) (set! kept (cdr gift)) (set-cdr! gift #f) 'hidden)))))
    (check (guard (e ((sandbox-limit-error? e) #t))
             (sandbox-call sandbox hide (cons (iota 50000) (iota 1000000)))
             #f))
    (kill-thread other)))

(finish)
