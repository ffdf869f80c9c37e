(load "check.scm")

(define loopback "127.0.0.1")
(define (listen) (tcp-listen 0 8 #t loopback))
(define (addresses x) (call-with-values (lambda () (tcp-addresses x #t)) list))
(define (port-number x) (cadr (addresses x)))
(define (send text port) (write-string text port) (flush-output-port port))

;; Calls PROCEDURE on the client's input and output ports, and then the server's.
(define (with-connection procedure)
  (parameterize ((current-custodian (make-custodian)))
    (let*-values (((listener) (listen))
                  ((in out) (tcp-connect loopback (port-number listener)))
                  ((peer-in peer-out) (tcp-accept listener)))
      (procedure in out peer-in peer-out)
      (custodian-shutdown-all (current-custodian)))))

(test "a listener is ready once someone connects"
  (let ((listener (listen)))
    (check (tcp-listener? listener))
    (check-equal (cddr (addresses listener)) '("0.0.0.0" 0))
    (check (not (or (tcp-accept-ready? listener) (sync/timeout 0.005 listener))))
    (let-values (((in out) (tcp-connect loopback (port-number listener) loopback #f)))
      (check-equal (sync listener) listener)
      (check (tcp-accept-ready? listener))
      (check-equal (cddr (addresses out)) (list loopback (port-number listener))))
    (check-error (tcp-listen (port-number listener) 4 #f loopback) "tcp-listen: cannot listen")
    (tcp-close listener)
    (check-error (tcp-accept listener) "closed")
    (check-error (tcp-close listener) "closed")))

(test "a connection to a port that is not listening is refused"
  (with-connection
   (lambda (in out peer-in peer-out)
     (check-error (tcp-connect loopback (port-number in)) "tcp-connect: cannot connect"))))

;; The resolver turns this into 127.0.0.1 without asking anyone.
(define loopback-by-name "127.1")

(test "a name goes to the resolver, even for a thread that does not live to hear the answer"
  (parameterize ((current-custodian (make-custodian)))
    (let* ((listener (tcp-listen 0 8 #t loopback-by-name))
           (connect (lambda () (tcp-connect loopback-by-name (port-number listener)))))
      (check-equal (car (addresses listener)) loopback)
      (let ((victim (thread connect)))
        (sleep 0)
        (kill-thread victim))
      (parameterize ((current-custodian (make-custodian)))
        (thread connect)
        (sleep 0)
        (custodian-shutdown-all (current-custodian)))
      (let-values (((in out) (connect)))
        (check-equal (caddr (addresses in)) loopback)))
    (custodian-shutdown-all (current-custodian))))

(test "output is sent when flushed, and closing it ends the peer's input"
  (with-connection
   (lambda (in out peer-in peer-out)
     (write '(a "λ") out)
     (write-u8 200 out)
     (check (not (or (char-ready? peer-in) (sync/timeout 0.005 peer-in))))
     (close-port out)
     (check-equal (sync peer-in) peer-in)
     (check-equal (read peer-in) '(a "λ"))
     (check-equal (read-u8 peer-in) 200)
     (check (eof-object? (read-u8 peer-in)))
     (send "still open\n" peer-out)
     (check-equal (read-line in) "still open"))))

(test "half a character is not ready, and a line that ends in CR is not held back"
  (with-connection
   (lambda (in out peer-in peer-out)
     (write-u8 #xce out)
     (flush-output-port out)
     (sync peer-in)
     (check (and (u8-ready? peer-in) (not (char-ready? peer-in))))
     (write-u8 #xbb out)
     (send "\r" out)
     (check-equal (read-line peer-in) "λ")
     (send "\nnext\n" out)
     (check-equal (read-line peer-in) "next"))))

(test "a reader that is killed while it waits has consumed nothing"
  (with-connection
   (lambda (in out peer-in peer-out)
     (send "first half, " out)
     (let ((reader (thread (lambda () (read-line peer-in)))))
       (sleep 0.005)
       (kill-thread reader))
     (send "second half\n" out)
     (check-equal (read-line peer-in) "first half, second half"))))

(test "closing a port wakes those who wait on it"
  (with-connection
   (lambda (in out peer-in peer-out)
     (let ((reader (thread (lambda () (check-error (read-char in) "closed")))))
       (sleep 0.005)
       (close-port in)
       (thread-wait reader)))))

(test "a writer waits for a slow reader, and nothing is lost"
  (with-connection
   (lambda (in out peer-in peer-out)
     (let* ((sent 0)
            (enough? #f)
            (writer (thread (lambda ()
                              (do ((block (make-bytevector 1000 7))) (enough? (close-port out))
                                (write-bytevector block out)
                                (set! sent (+ sent 1000)))))))
       (let until-stalled ((before -1))
         (when (> sent before)
           (let ((now sent)) (sleep 0.02) (until-stalled now))))
       (check (thread-running? writer))
       (set! enough? #t)
       (let next ((block (make-bytevector 4000)) (received 0))
         (let ((count (read-bytevector! block peer-in)))
           (if (eof-object? count)
               (check-equal received sent)
               (next block (+ received count)))))))))

(test "writing to a peer that has gone raises an error"
  (with-connection
   (lambda (in out peer-in peer-out)
     (close-port peer-in)
     (close-port peer-out)
     (check-error (do () (#f) (send "anyone?" out) (sleep 0.001)) "cannot write"))))

(test "a connection is one handle until both its ports are closed"
  (let ((listener (listen)) (c (make-custodian)))
    (define (connect)
      (parameterize ((current-custodian c)) (tcp-connect loopback (port-number listener))))
    (custodian-limit-handles c 1)
    (let-values (((in out) (connect)))
      (check-error (connect) "limit")
      (close-port in)
      (check-error (connect) "limit")
      (close-port out))
    (let-values (((in out) (connect)))
      (custodian-shutdown-all c)
      (check (not (or (input-port-open? in) (output-port-open? out)))))
    (tcp-close listener)))

(test "a shutdown sends what was written"
  (let ((listener (listen)) (c (make-custodian)))
    (let*-values (((in out) (parameterize ((current-custodian c))
                              (tcp-connect loopback (port-number listener))))
                  ((peer-in peer-out) (tcp-accept listener)))
      (display "hello" out)
      (custodian-shutdown-all c)
      (check-equal (read-line peer-in) "hello")
      (close-port peer-in)
      (close-port peer-out))
    (tcp-close listener)))

(test "a peer's malformed text is an error, and reading goes on after it"
  (with-connection
   (lambda (in out peer-in peer-out)
     (write-bytevector #u8(#xe9 10 34 #xe9 34) out)
     (close-port out)
     (check-error (read-line peer-in) "read-line: invalid UTF-8 (byte 0xE9) at line 1, column 1")
     (check-error (json-read peer-in) "json-read: invalid UTF-8 (byte 0xE9) at line 2, column 2"))))

(test "wrong arguments name the procedure"
  (check-error (tcp-listen 65536 4 #f loopback) "tcp-listen: expected a port number")
  (check-error (tcp-listen 0 -1 #f loopback) "tcp-listen")
  (check-error (tcp-connect 'host 0) "tcp-connect")
  (check-error (tcp-connect loopback 0) "tcp-connect: expected a port number")
  (check-error (tcp-accept 1) "a listener")
  (check-error (tcp-addresses (current-output-port)) "a TCP port"))

(finish)
