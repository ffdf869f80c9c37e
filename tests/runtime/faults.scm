;; The programs of faults_test.c. Each round, a guest works on things that it shares with the host
;; and is cut short somewhere. `inspect!` then exits if any of those things is broken.

(define-syntax insist
  (syntax-rules ()
    ((_ condition) (unless condition (eprintf "not so: ~s\n" 'condition) (exit 1)))))

(define-values (round port input table queue lock executor tally count! inside? caught? finished?)
  (apply values (make-list 12 #f)))

(define (prepare!)
  (set! round (make-custodian))
  (set! port (open-output-string))
  (set! input (open-input-string "a (b \"c\") λ 12\nrest"))
  (set! table (make-hash-table))
  (set! queue (make-async-channel))
  (set! lock (make-semaphore 1))
  (set! executor (make-will-executor))
  (set! tally (vector 0 0))
  (set! inside? #f)
  (set! caught? #f)
  (set! finished? #f)
  (set! count!
        (parameterize ((current-custodian round))
          (sandbox-export
           (lambda ()
             (call-with-semaphore lock
                                  (lambda ()
                                    (vector-set! tally 0 (+ (vector-ref tally 0) 1))
                                    (sleep 0)
                                    (vector-set! tally 1 (+ (vector-ref tally 1) 1)))))))))

(define (each count procedure)
  (do ((i 0 (+ i 1))) ((= i count)) (procedure i)))

(define (deep depth thunk)
  (if (= depth 0) (begin (thunk) 0) (+ 1 (deep (- depth 1) thunk))))

(define text (string-append "(1 \"λ\" #(2.5))" (make-string 300 #\x)))

(define (use-ports)
  (write (list 1 "λ" (vector 2.5)))
  (write-string (make-string 300 #\x) port)
  (read)
  (read)
  (read-line input))

(define (use-table)
  (each 40 (lambda (i) (hash-table-set! table (list i) i)))
  (each 38 (lambda (i) (hash-table-delete! table (list i))))
  (hash-table-update! table '(39) values))

(define (use-channels)
  (let ((channel (make-channel)))
    (thread (lambda () (each 3 (lambda (i) (channel-put channel i)))))
    (each 3 (lambda (i) (async-channel-put queue (sync channel never-evt))))))

(define (use-wills)
  (each 3 (lambda (i) (will-register executor (list i) car)))
  (collect-garbage 'minor)
  (will-try-execute executor))

(define (use-exports)
  (let ((other (thread count!)))
    (count!)
    (thread-wait other)))

(define (use-compiler)
  (eval '(let loop ((i 0)) (if (< i 2) (loop (+ i 1)) (share (list "a" (expt 7 50)))))
        (interaction-environment)))

(define (use-sandbox)
  (sandbox-call (make-sandbox) display 1))

;; A thread whose frames cannot be set aside loses its handlers with them.
(define (use-frames)
  (thread (lambda () (sleep 0) (sleep 0)))
  (guard (e (#t (set! caught? #t)))
    (set! inside? #t)
    (deep 100 (lambda () (sleep 0) (sleep 0))))
  (set! finished? #t))

(define (use-descriptors)
  (let*-values (((listener) (tcp-listen 0 4 #t "127.0.0.1"))
                ((host number peer peer-number) (tcp-addresses listener #t))
                ((in out) (tcp-connect host number))
                ((served-in served-out) (tcp-accept listener)))
    (write-u8 1 out)
    (close-port out)
    (read-u8 served-in)
    (write 'a (open-output-file "/dev/null"))))

(define programs
  (vector use-ports use-table use-channels use-wills use-exports use-compiler use-sandbox
          use-frames use-descriptors))

;; Whether the program got to its end.
(define (attempt index steps)
  (parameterize ((current-custodian round))
    (guard (e ((or (sandbox-limit-error? e) (not steps)) #f))
      (let ((program (vector-ref programs index)))
        (if (eq? program use-descriptors)
            (call-under-limits program 'steps steps)
            (sandbox-call (make-sandbox 'steps steps 'output-port port 'input-port input
                                        'time (and (not steps) (eq? program use-channels) 0.02))
                          program))
        #t))))

(define abandonments 0)

;; A refused allocation may hit an exported procedure too, which a guest's shutdown may not.
(define (inspect! refused?)
  (unless refused?
    (count!)
    (insist (= (vector-ref tally 0) (vector-ref tally 1))))
  (when (and refused? inside? (not caught?) (not finished?))
    (set! abandonments (+ abandonments 1)))
  (custodian-shutdown-all round)
  (let ((written (get-output-string port)))
    (insist (string=? written (substring text 0 (string-length written))))
    (write-char #\. port)
    (insist (string=? (get-output-string port) (string-append written "."))))
  (insist (string? (read-line input)))
  (insist (= (hash-table-size table) (length (hash-table-keys table))))
  (hash-table-walk table (lambda (key i) (insist (eqv? (hash-table-ref table (list i)) (car key)))))
  (async-channel-put queue 'last)
  (let next ((i 0))
    (let ((item (async-channel-get queue)))
      (insist (memv item (list i 'last)))
      (unless (eq? item 'last) (next (+ i 1)))))
  (semaphore-post lock)
  (insist (semaphore-try-wait? lock))
  (will-register executor (list 'last) car)
  (collect-garbage)
  (let next ((results '()))
    (let ((result (will-try-execute executor)))
      (if result (next (cons result results)) (insist (memq 'last results)))))
  (let ((next (make-sandbox)))
    (insist (= (sandbox-call next + 1 2) 3))
    (sandbox-kill next))
  (prepare!))

(prepare!)
