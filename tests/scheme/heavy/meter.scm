;; One custodian's charge on demand, the bound on it, and soft limits.
(load "../check.scm")

(define mebibyte (* 1024 1024))

;; No full collection is due beside this.
(define others (make-bytevector (* 200 mebibyte) 1))
(collect-garbage)

(define (full-collections) (cdr (assq 'full-collections (accounting-statistics))))
(define (ready? event) (and (sync/timeout 0 event) #t))

(define (make-tenant . options)
  (let ((tenant (apply make-sandbox options)))
    (sandbox-eval tenant '(define kept '()))
    tenant))

(define (keep! tenant mebibytes)
  (sandbox-eval tenant `(begin (set! kept (cons (iota ,(* mebibytes 65536)) kept)) #t)))

(define (check-exact custodian)
  (let* ((before (full-collections))
         (bound (custodian-memory-upper-bound custodian))
         (measured (custodian-measure-memory custodian)))
    (check-equal (full-collections) before)
    (check (>= bound measured))
    (check-equal (current-memory-use custodian) measured)
    (collect-garbage)
    (check-equal measured (current-memory-use custodian))))

(test "a measurement is what a full collection finds, small or large, and after a loss"
  (let* ((tenant (make-tenant))
         (neighbour (make-tenant))
         (custodian (sandbox-custodian tenant))
         (common (iota 1000)))
    (check-exact custodian)
    (sandbox-define! tenant 'common common)
    (sandbox-define! neighbour 'common common)
    (sandbox-eval tenant '(define waiter (thread (lambda () (thread-receive) common))))
    (sandbox-eval tenant '(define weak (list (make-weak-box (iota 999)) (make-ephemeron common "x"))))
    (check-exact custodian)
    (keep! tenant 20)
    (check-exact custodian)
    (sandbox-eval tenant '(set! kept '()))
    (check-exact custodian)
    (for-each sandbox-kill (list tenant neighbour))
    (check-equal (custodian-measure-memory custodian) 0)
    (check-equal (custodian-memory-upper-bound custodian) 0)))

(test "it counts what only the host holds of a tenant's: a wrapped procedure, and its mail"
  (let* ((tenant (make-tenant))
         (wrapped (sandbox-wrap tenant (sandbox-eval tenant '(let ((state (iota 9999))) (lambda () state))))))
    (sandbox-define! tenant 'host (current-thread))
    (sandbox-eval tenant '(thread-send host (iota 5000)))
    (check-exact (sandbox-custodian tenant))
    (check-equal (length (thread-receive)) 5000)
    (check-equal (length (wrapped)) 9999)
    (sandbox-kill tenant)))

(test "it follows ephemerons whose keys it reaches, in any order"
  (let ((tenant (make-tenant)))
    (sandbox-eval tenant '(define table (make-weak-hash-table)))
    (sandbox-eval tenant '(define first
                            (fold (lambda (i next)
                                    (let ((key (list i))) (hash-table-set! table key next) key))
                                  (iota 1000)
                                  (iota 3000))))
    (check-exact (sandbox-custodian tenant))
    (sandbox-kill tenant)))

(test "it counts the empty custodians above one that is referred to"
  (let ((tenant (make-tenant)))
    (sandbox-eval tenant '(set! kept (map (lambda (i) (make-custodian (make-custodian))) (iota 50))))
    (check-exact (sandbox-custodian tenant))
    (sandbox-kill tenant)))

(test "a large tenant is audited, and goes on, while a collection is open"
  (let* ((tenant (make-tenant))
         (host-data (iota 6000000))
         (started (begin (keep! tenant 9) (collect-garbage) (full-collections)))
         (collector (thread collect-garbage)))
    (sleep 0)
    (check (> (custodian-measure-memory (sandbox-custodian tenant)) (* 9 mebibyte)))
    (check-equal (full-collections) started)
    (thread-wait collector)
    (check (pair? host-data))
    (sandbox-kill tenant)))

(test "a custodian that seems small, but keeps much that it did not make"
  (let* ((company (list (make-sandbox) (make-sandbox)))
         (custodian (make-custodian))
         (box (make-custodian-box custodian (iota (* 30 65536)))))
    (check-exact custodian)
    (check (> (current-memory-use custodian) (* 30 mebibyte)))
    (for-each sandbox-kill company)
    (custodian-shutdown-all custodian)))

(test "the bound allows for gifts, and stays near"
  (let* ((tenant (make-tenant)) (custodian (sandbox-custodian tenant)) (shared (box #f)))
    (sandbox-define! tenant 'shared shared)
    (set-box! shared (make-bytevector 100000))
    (check (< 100000 (custodian-memory-upper-bound custodian) mebibyte))
    (check-exact custodian)
    (sandbox-kill tenant)))

(test "calls leave no custodians for a measurement to pass, but one that a guest has seen stays its own"
  (let* ((tenant (make-tenant 'steps 100000))
         (children (lambda ()
                     (length (custodian-managed-list (sandbox-custodian tenant) (current-custodian))))))
    (do ((i 0 (+ i 1))) ((= i 300)) (sandbox-eval tenant '(length (iota 1000))))
    (check (< (children) 5))
    (sandbox-eval tenant '(define earlier (current-custodian)))
    (check-equal (sandbox-eval tenant '(begin (custodian-shutdown-all earlier) 'alive)) 'alive)
    (sandbox-kill tenant)))

(test "a guest can measure itself"
  (check (< mebibyte
            (sandbox-eval (make-sandbox)
                          '(let* ((kept (iota 65536))
                                  (bytes (custodian-measure-memory (current-custodian))))
                             (and (pair? kept) bytes)))
            (* 9/8 mebibyte))))

(test "a measurement fires a limit that is broken"
  (let* ((custodian (make-custodian))
         (box (make-custodian-box custodian (make-bytevector (* 2 mebibyte)))))
    (custodian-limit-memory custodian mebibyte)
    (custodian-measure-memory custodian)
    (check-equal (custodian-shutdown-reason custodian) 'memory-limit)))

(test "soft limits fire in turn, within an eighth, and stop nothing"
  (let* ((tenant (make-tenant 'memory (* 64 mebibyte)))
         (custodian (sandbox-custodian tenant))
         (events (map (lambda (size) (custodian-memory-evt custodian (* size mebibyte))) '(8 16))))
    (keep! tenant 7)
    (check-equal (map ready? events) '(#f #f))
    (keep! tenant 2)
    (check-equal (map ready? events) '(#t #f))
    (keep! tenant 9)
    (check-equal (map ready? events) '(#t #t))
    (check (ready? (custodian-memory-evt custodian (* 8 mebibyte))))
    (sandbox-eval tenant '(set! kept '()))
    (check-equal (map ready? events) '(#t #t))
    (check (not (ready? (custodian-memory-evt custodian (* 8 mebibyte)))))
    (check (sandbox-alive? tenant))
    (check-equal (custodian-managed-list (make-custodian custodian) custodian) '())
    (sandbox-kill tenant)))

(test "a soft limit is no bound on one allocation, a requirement or a call"
  (let* ((tenant (make-tenant))
         (custodian (sandbox-custodian tenant))
         (event (custodian-memory-evt custodian mebibyte))
         (stop (make-custodian)))
    (custodian-require-memory custodian (* 10 mebibyte) stop)
    (collect-garbage)
    (check-equal (sandbox-eval tenant '(bytevector-length (make-bytevector 50000000))) 50000000)
    (check (ready? event))
    (check (not (custodian-shut-down? stop)))
    (sandbox-kill tenant)))

(test "a guest's impossible requirement fires by its own limit, and leaves the heap's room alone"
  (let* ((tenant (make-tenant 'memory (* 4 mebibyte)))
         (before (begin (collect-garbage) (full-collections))))
    (check-equal (sandbox-eval tenant '(let ((spare (make-custodian)))
                                         (custodian-require-memory spare 1000000000000 spare)
                                         (iota 9)
                                         (custodian-shutdown-reason spare)))
                 'memory-requirement)
    (iota 9)
    (check-equal (full-collections) before)
    (sandbox-kill tenant)))

(test "a waiting thread is woken, by a gift too"
  (let* ((tenant (make-tenant))
         (event (custodian-memory-evt (sandbox-custodian tenant) mebibyte))
         (waiter (thread (lambda () (sync event)))))
    (check (not (sync/timeout 0.01 waiter)))
    (sandbox-define! tenant 'gift (iota 131072))
    (thread-wait waiter)
    (sandbox-kill tenant)))

(test "a full collection fires one that a plain custodian passes with others' objects"
  (let* ((custodian (make-custodian))
         (event (custodian-memory-evt custodian mebibyte))
         (box (make-custodian-box custodian (iota 131072))))
    (collect-garbage)
    (check (ready? event))
    (check (not (custodian-shut-down? custodian)))))

(test "one that is passed on the way to the limit fires, and one that is not never does"
  (let* ((tenant (make-tenant 'memory (* 4 mebibyte)))
         (custodian (sandbox-custodian tenant))
         (events (map (lambda (size) (custodian-memory-evt custodian (* size mebibyte))) '(4 40))))
    (check (guard (e (#t (sandbox-limit-error? e))) (keep! tenant 8) #f))
    (check-equal (map ready? events) '(#t #f))
    (check (not (ready? (custodian-memory-evt custodian 0))))))

(test "asking for the same event again costs the tenant nothing"
  (let ((custodian (sandbox-custodian (make-tenant))))
    (custodian-memory-evt custodian mebibyte)
    (let ((before (custodian-measure-memory custodian)))
      (do ((i 0 (+ i 1))) ((= i 100)) (custodian-memory-evt custodian mebibyte))
      (check-equal (custodian-measure-memory custodian) before))))

(test "mistakes"
  (check-error (custodian-measure-memory 5) "a custodian")
  (check-error (custodian-memory-upper-bound 5) "a custodian")
  (check-error (custodian-memory-evt (current-custodian) -1) "-1")
  (let ((guest (make-sandbox)))
    (sandbox-define! guest 'neighbour (sandbox-custodian (make-sandbox)))
    (check-error (sandbox-eval guest '(custodian-memory-evt neighbour 1)) "outside this sandbox")))

(assert (bytevector? others))
(finish)
