(load "check.scm")
(load "isolates.inc")

(define echo (start-echo))

(test "a message is an equal copy"
  (let ((message (list 1 -2.5 1e300 (expt 10 40) 2/3 1+2i #\a #t '() "narrow" (string #\x3bb)
                       (bytevector 1 2) (vector) (vector 'car 'no-built-in) (box "x") (void))))
    (check-equal (ask echo message) message)
    (check (not (eq? (ask echo message) message)))
    (check-equal (ask echo #f) #f)))

(test "a literal arrives as data of the receiver's own"
  (let ((copy (ask echo '("text" #(1)))))
    (string-set! (car copy) 0 #\x3bb)
    (vector-set! (cadr copy) 0 2)
    (set-cdr! (cdr copy) 3)
    (check-equal copy '("\x3bb;ext" #(2) . 3))))

(test "sharing and cycles are kept"
  (let* ((part (list 1 2))
         (whole (vector part part #f)))
    (vector-set! whole 2 whole)
    (let ((copy (ask echo whole)))
      (check (eq? (vector-ref copy 0) (vector-ref copy 1)))
      (check (eq? (vector-ref copy 2) copy)))))

(test "symbols are the receiver's own, and a gensym is nobody's"
  (let* ((fresh (gensym))
         (copy (ask echo (list 'made-at-run-time fresh fresh))))
    (check (eq? (car copy) 'made-at-run-time))
    (check (eq? (cadr copy) (caddr copy)))
    (check (not (eq? (cadr copy) fresh)))
    (check (not (eq? (cadr copy) (string->symbol (symbol->string fresh)))))))

(test "what cannot be sent raises in the sender, and sends nothing"
  (define-record-type point (make-point) point?)
  (for-each (lambda (culprit)
              (check (not (isolate-message? (list 1 (vector culprit)))))
              (check-error (isolate-channel-put echo (list 1 (vector culprit))) "can be sent")
              (check-error (sync (isolate-channel-put-evt echo culprit)) "can be sent")
              (check-error (make-isolate '(begin) 'list culprit) "can be sent"))
            (list car (lambda () 1) (make-point) (make-weak-hash-table) (current-output-port)
                  (current-thread) (current-custodian) (make-channel)))
  (check (isolate-message? (list 1 "two" echo)))
  (check-equal (ask echo 'next) 'next))

(test "a hash table arrives as one of the receiver's own"
  (let* ((key (list 1))
         (by-identity (alist->hash-table (list (cons key 1) (cons 'name 2)) eq?))
         (copy (ask echo (list key by-identity (alist->hash-table '(("Key" . 3)) string-ci=?)))))
    (collect-garbage 'minor)
    (check-equal (hash-table-ref (cadr copy) (car copy)) 1)
    (hash-table-set! (cadr copy) key 4)
    (check-equal (hash-table-values (cadr copy)) '(1 2 4))
    (check-equal (hash-table-ref (caddr copy) "KEY") 3)))

(test "a shared table crosses uncopied, unless it holds symbols"
  (let ((plain (share (alist->hash-table '(("key" . 1)))))
        (copy (ask echo (share (alist->hash-table '((a-run-time-key . 1)))))))
    (check (eq? (ask echo plain) plain))
    (hash-table-set! copy 'another 2)
    (check-equal (hash-table-ref copy 'a-run-time-key) 1)))

(test "a shared value is not copied"
  (let ((table (share (vector "text" (list 1.5 'car) (make-bytevector 100)))))
    (check (eq? (ask echo table) table))
    (check (eq? (car (ask echo (list (vector-ref table 1)))) (vector-ref table 1)))))

(test "of a shared value, only what holds symbols or other shared values is copied"
  (let* ((inner (share (list 1 2)))
         (table (share (list 'a-run-time-symbol (string-copy "text") (vector 3 4) (vector inner))))
         (copy (ask echo table)))
    (check-equal copy table)
    (check (eq? (car copy) 'a-run-time-symbol))
    (check (eq? (cadr copy) (cadr table)))
    (check (eq? (caddr copy) (caddr table)))
    (check (eq? (vector-ref (cadddr copy) 0) inner))))

(test "a cycle back to a symbol is copied too"
  (let ((ring (list 'ring-symbol 2)))
    (set-cdr! (cdr ring) ring)
    (check-equal (isolate-wait (spawn (channel tail) ((cdr (share ring)))
                                 (list (eq? (cadr tail) 'ring-symbol) (eq? (cddr tail) tail))))
                 '(#t #t))))

(test "a shared value outlives the isolate that made it, and stays immutable"
  (let ((table (isolate-wait (spawn (channel) () (share (vector (string-copy "kept") 2))))))
    (collect-garbage)
    (check (shared? table))
    (check-equal (ask echo table) #("kept" 2))
    (check-error (vector-set! table 0 1) "immutable")))

(test "closing gives the other side an eof, and lets this side go on reading"
  (let ((isolate (start-echo)))
    (isolate-channel-put isolate 'last)
    (isolate-channel-close isolate)
    (check-error (isolate-channel-put isolate 1) "closed")
    (check-equal (isolate-channel-get isolate) 'last)
    (check (eof-object? (isolate-channel-get isolate)))
    (check (isolate-dead? isolate))
    (check-equal (isolate-wait isolate) 1)))

(test "a channel is bounded, and is an event"
  (let-values (((near far) (make-isolate-channel 2)))
    (check-equal (isolate-channel-try-get far) #f)
    (check-equal (sync/timeout 0 far) #f)
    (isolate-channel-put near 1)
    (let ((offer (isolate-channel-put-evt near 2)))
      (check (eq? (sync offer) offer)))
    (check-equal (sync/timeout 0.01 (isolate-channel-put-evt near 3)) #f)
    (let ((sender (thread (lambda () (isolate-channel-put near 4)))))
      (check-equal (sync/timeout 0.01 sender) #f)
      (check-equal (sync never-evt (wrap-evt far list)) '(1))
      (thread-wait sender))
    (check-equal (isolate-channel-try-get far) 2)
    (check-equal (isolate-channel-get far) 4)
    (check-error (make-isolate-channel 0) "positive")))

(test "an event that is not chosen takes no message"
  (let-values (((near far) (make-isolate-channel)))
    (do ((i 0 (+ i 1))) ((= i 20)) (isolate-channel-put near i))
    (let next ((got '()))
      (if (= (length got) 20)
          (check-equal (reverse got) (iota 20))
          (let ((result (sync far always-evt)))
            (next (if (integer? result) (cons result got) got)))))))

(test "ends can be sent, so that isolates talk to each other"
  (let*-values (((left right) (make-isolate-channel))
                ((adder) (spawn (channel) ()
                           (let ((peer (isolate-channel-get channel)))
                             (isolate-channel-put peer (+ 1 (isolate-channel-get peer))))))
                ((asker) (spawn (channel peer) (right)
                           (isolate-channel-put peer 41)
                           (isolate-channel-get peer))))
    (isolate-channel-put adder left)
    (check-equal (isolate-wait asker) 42)))

(test "a channel whose other end has been collected gives an eof"
  (let ((near (call-with-values make-isolate-channel (lambda (near far) near))))
    (check (eof-object? (isolate-channel-get near)))))

(test "an isolate starts on a file or a library"
  (let ((isolate (make-isolate "fixtures/isolates/worker.scm" 'double 21)))
    (check-equal (sync isolate) 42)
    (check-equal (isolate-wait isolate) 'doubled))
  (check-equal (isolate-wait (make-isolate '(tally isolate) 'isolate-channel?)) #t))

(test "a wrong source or name is an error that says so"
  (check-error (make-isolate 'worker 'main) "expected a library's name")
  (check-error (make-isolate "worker.scm" "main") "expected a symbol")
  (check-error (isolate-wait (make-isolate "no such file.scm" 'main)) "no such file.scm")
  (check-error (isolate-wait (make-isolate '(no such) 'main)) "no such library")
  (check-error (isolate-wait (make-isolate '(scheme base) 'main))
               "(scheme base) has no procedure named main")
  (check-error (make-isolate '(define (main channel) 1) 'main) "a begin form")
  (check-error (isolate-wait (spawn (x) (3) x)) "a channel and 1 more argument:")
  (check-error (isolate-wait (make-isolate '(begin (define main 1)) 'main)) "no procedure named")
  (check-error (isolate-wait (make-isolate "fixtures/isolates/itself.scm" 'work)) "on itself"))

(test "waiting gives the procedure's values, as often as it is asked"
  (let ((isolate (spawn (channel) () (values 1 "two"))))
    (check-equal (call-with-values (lambda () (isolate-wait isolate)) list) '(1 "two"))
    (check-equal (call-with-values (lambda () (isolate-wait isolate)) list) '(1 "two"))
    (check (sync/timeout 0 (isolate-dead-evt isolate))))
  (check-error (isolate-wait (spawn (channel) () car)) "result cannot be sent"))

(test "exit ends only the isolate"
  (check-equal (isolate-wait (spawn (channel) () (exit 3))) 3))

(test "an error reaches whoever waits, reads or writes"
  (let ((isolate (spawn (channel) () (isolate-channel-put channel 1) (error "went wrong:" 2 car))))
    (check-equal (isolate-channel-get isolate) 1)
    (check-error (isolate-channel-get isolate) "went wrong: 2")
    (check-error (sync isolate) "went wrong")
    (check-error (isolate-channel-put isolate 1) "went wrong")
    (check-error (isolate-wait isolate) "#<procedure car>"))
  (check-equal (raised (lambda () (isolate-wait (spawn (channel) () (raise '(any value))))))
               '(any value))
  (check (file-error? (raised (lambda ()
                                (isolate-wait (spawn (channel) () (open-input-file "none"))))))))

(test "a deadlock inside an isolate is an error for whoever waits"
  (check-error (isolate-wait (spawn (channel) () (semaphore-wait (make-semaphore)))) "deadlock"))

(test "also if it has given up waiting on a channel"
  (check-error (isolate-wait (spawn (channel) ()
                               (sync/timeout 0.001 channel)
                               (semaphore-wait (make-semaphore))
                               channel))
               "every thread of the isolate's"))

(test "an isolate collects before a deadlock is declared"
  (check (isolate-wait
          (spawn (channel) ()
            (eof-object?
             (isolate-channel-get (call-with-values make-isolate-channel (lambda (a b) a))))))))

(test "output goes to the maker's ports, before the messages that follow it"
  (let* ((output (open-output-string))
         (errors (open-output-string))
         (isolate (parameterize ((current-output-port output) (current-error-port errors))
                    (spawn (channel) ()
                      (display "one \x3bb;")
                      (display "two" (current-error-port))
                      (isolate-channel-put channel (read-char))
                      (display "three")))))
    (check (eof-object? (isolate-channel-get isolate)))
    (check-equal (get-output-string errors) "two")
    (isolate-wait isolate)
    (check-equal (get-output-string output) "one \x3bb;three")))

(test "killing ends an isolate that is busy, blocked or not yet started"
  (for-each (lambda (isolate)
              (isolate-kill isolate)
              (check (isolate-dead? isolate))
              (check-error (isolate-wait isolate) "killed"))
            (list (spawn (channel) () (let spin () (spin)))
                  (spawn (channel) () (sleep 1000))
                  (start-echo))))

(test "a shutdown ends an isolate, and the isolates that it started"
  (let*-values (((near far) (make-isolate-channel))
                ((custodian) (make-custodian))
                ((isolate) (under custodian
                                  (lambda ()
                                    (spawn (channel far) (far)
                                      (isolate-wait
                                       (make-isolate '(begin (define (inner channel far)
                                                               (isolate-channel-put far 'running)
                                                               (let spin () (spin))))
                                                     'inner
                                                     far)))))))
    (check-equal (isolate-channel-get near) 'running)
    (check-equal (custodian-managed-list custodian (current-custodian)) (list isolate))
    (custodian-shutdown-all custodian)
    (check-error (isolate-wait isolate) "shut down")))

(test "a shutdown closes the channels that a custodian made, but what was sent can be read"
  (let*-values (((custodian) (make-custodian))
                ((near far) (under custodian make-isolate-channel)))
    (isolate-channel-put near (list 'sent near))
    (custodian-shutdown-all custodian)
    (check-error (isolate-channel-put near 2) "closed")
    (let ((message (isolate-channel-get far)))
      (check-equal (car message) 'sent)
      (check (eof-object? (isolate-channel-get (cadr message)))))
    (check (eof-object? (isolate-channel-get far)))))

(define (in-isolate expression)
  `(isolate-wait (make-isolate '(begin (define (main channel) ,expression)) 'main)))

(test "a sandbox starts isolates only if it is granted that, as are all above it"
  (check (permission-error? (raised (lambda () (sandbox-eval (make-sandbox) (in-isolate 1))))))
  (check-equal (sandbox-eval (make-sandbox 'allow-isolates #t) (in-isolate 1)) 1)
  (check (permission-error?
          (raised (lambda ()
                    (sandbox-eval (make-sandbox)
                                  `(sandbox-eval (make-sandbox 'allow-isolates #t)
                                                 ',(in-isolate 1))))))))

(test "a guest's isolate has what the guest has, and no more"
  (let ((s (make-sandbox 'allow-isolates #t 'allow-read "fixtures/isolates" 'deny 'vector-map
                         'integer-bits 1000)))
    (define (refusal expression)
      (raised (lambda () (sandbox-eval s (in-isolate expression)))))
    (check-equal (sandbox-eval s '(sync (make-isolate "fixtures/isolates/worker.scm" 'double 2))) 4)
    (check (permission-error? (refusal '(open-input-file "check.scm"))))
    (check (permission-error? (refusal '(get-environment-variable "PATH"))))
    (check (permission-error? (refusal (in-isolate '(open-input-file "check.scm")))))
    (check-error (raise (refusal '(vector-map + #(1)))) "vector-map")
    (check (error-object? (refusal '(expt 2 2000))))
    (check-equal (sandbox-eval s (in-isolate '(begin (display "out") (exit 4)))) 4)
    (check-equal (sandbox-output s) "out")
    (check (sandbox-alive? s))))

(test "an isolate counts as a handle"
  (let ((custodian (make-custodian)))
    (custodian-limit-handles custodian 1)
    (let ((first (under custodian start-echo)))
      (check-error (under custodian start-echo) "handles")
      (isolate-kill first)
      (isolate-kill (under custodian start-echo)))))

(test "there is a processor"
  (check (>= (processor-count) 1)))

(test "a guest and its isolates draw different numbers, the same in every run"
  (define (draws)
    (sandbox-eval (make-sandbox 'allow-isolates #t)
                  '(let ((draw (lambda ()
                                 (isolate-wait
                                  (make-isolate '(begin (define (main channel) (random))) 'main)))))
                     (list (random) (draw) (draw) (random)))))
  (let ((first (draws)))
    (check-equal (length (delete-duplicates first)) 4)
    (check-equal (draws) first)))

(finish)
