(load "../check.scm")

(define MiB (* 1024 1024))
(define (blob mebibytes) (make-bytevector (* mebibytes MiB) 0))
(define (holding x) (lambda arguments (bytevector-length x)))
(define (wait . arguments) (sync never-evt))

(define (charge x)
  (collect-garbage)
  (round (/ (current-memory-use (if (sandbox? x) (sandbox-custodian x) x)) MiB)))

(define (outcome thunk)
  (guard (e ((sandbox-limit-error? e) (sandbox-limit-error-reason e)))
    (thunk)))

(define (export-from custodian procedure)
  (parameterize ((current-custodian custodian)) (sandbox-export procedure)))

(test "the exporter pays for an export, for as long as anyone keeps it"
  (let ((s (make-sandbox)) (exporter (make-custodian)))
    (sandbox-define! s 'service (export-from exporter (holding (blob 4))))
    (check-equal (list (charge s) (charge exporter)) '(0 4))
    (sandbox-define! s 'service #f)
    (check-equal (charge exporter) 0)))

(test "a waiting guest pays for its arguments, and not for what the service holds"
  (let* ((s (make-sandbox 'time 0.05))
         (exporter (make-custodian))
         (go (make-semaphore))
         (done (make-semaphore))
         (data (blob 4)))
    (sandbox-define! s 'service
                     (export-from exporter (lambda (argument)
                                             (semaphore-wait go)
                                             (semaphore-post done)
                                             (eq? argument data))))
    (sandbox-eval s '(thread (lambda () (service 0))))
    (sleep 0.01)
    (check-equal (charge s) 0)
    (check-equal (outcome (lambda () (sandbox-eval s '(service (make-bytevector 2097152)))))
                 'time-limit)
    (check-equal (list (charge s) (charge exporter)) '(2 4))
    (for-each (lambda (call) (semaphore-post go) (semaphore-wait done)) '(1 2))
    (sleep 0.01)
    (check-equal (charge s) 0)))

(test "the sandbox pays for a wrapped procedure, and nobody once it has ended"
  (let* ((s (make-sandbox))
         (holder (make-sandbox))
         (data (blob 4))
         (watched (make-weak-box data)))
    (sandbox-define! holder 'hook (sandbox-wrap s (holding data)))
    (check-equal (list (charge s) (charge holder)) '(4 0))
    (sandbox-kill s)
    (check-equal (charge holder) 0)
    (check (not (weak-box-value watched)))))

(test "unread output is charged to the maker, and not to whoever holds the sandbox"
  (let* ((maker (make-custodian))
         (s (parameterize ((current-custodian maker)) (make-sandbox)))
         (holder (make-sandbox)))
    (sandbox-define! holder 'neighbour s)
    (sandbox-eval s '(begin (write-string (make-string 3000000 #\x)) #t))
    (check-equal (list (charge s) (charge holder)) '(0 0))
    (sandbox-kill s)
    (check (>= (charge maker) 3))
    (custodian-shutdown-all maker)
    (check-equal (string-length (sandbox-output s)) 3000000)))

(define (flood datum)
  (let ((s (make-sandbox 'memory MiB)) (exporter (make-custodian)) (calls 0))
    (sandbox-define! s 'service (export-from exporter (lambda () (set! calls (+ calls 1)) (wait))))
    (check-equal (outcome (lambda () (sandbox-eval s `(let more () ,datum (more))))) 'memory-limit)
    (check (< 100 calls 1500))
    (check (<= (charge exporter) 2))
    (custodian-shutdown-all exporter)))

(test "a guest cannot flood the exporter with calls that it abandons"
  (flood '(let ((caller (thread service))) (sleep) (sleep) (kill-thread caller)))
  (flood '(let ((inner (make-sandbox)))
            (sandbox-call inner (lambda () (thread service) (sleep) (sleep)))
            (sandbox-kill inner))))

(test "a call's CPU time counts against the calling evaluation, through further exports too"
  (let* ((s (make-sandbox 'cpu 0.02))
         (exporter (make-custodian))
         (spinner (export-from exporter (lambda () (let spin () (spin))))))
    (check-equal (outcome (lambda () (sandbox-call s spinner))) 'cpu-limit)
    (check-equal (outcome (lambda () (sandbox-call s (export-from exporter spinner)))) 'cpu-limit)
    (check (sandbox-alive? s))
    (custodian-shutdown-all exporter)))

(test "a guest's export cannot keep its caller waiting past the time limit"
  (let ((s (make-sandbox 'time 0.05)))
    (check-equal (outcome (sandbox-call s sandbox-export wait)) 'time-limit)))

(test "finished calls leave nothing behind"
  (let ((s (make-sandbox 'memory MiB)) (exporter (make-custodian)))
    (custodian-limit-memory exporter MiB)
    (sandbox-define! s 'next (export-from exporter add1))
    (check-equal (sandbox-eval s '(do ((n 0 (next n))) ((= n 20000) n))) 20000)))

(finish)
