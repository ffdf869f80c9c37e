;; TCP on the loopback address carries text and bytes, and a shutdown closes a custodian's sockets.
;; stderr: tcp-accept: the listener is closed

(define (show label . facts)
  (display label)
  (display ":")
  (for-each (lambda (fact) (display " ") (write fact)) facts)
  (newline))

(define (attempt thunk)
  (guard (e (#t (eprintf "~a\n" (if (error-object? e) (error-object-message e) e)) 'raised))
    (thunk)))
(define (spawn c thunk) (parameterize ((current-custodian c)) (thread thunk)))

(define (listening-port listener)
  (let-values (((host port peer-host peer-port) (tcp-addresses listener #t))) port))

(define server (make-custodian))
(define listener (parameterize ((current-custodian server)) (tcp-listen 0 8 #t "127.0.0.1")))
(define port (listening-port listener))
(define (send out text) (write-string text out) (newline out) (flush-output-port out))

(show "a listener with a real port" (tcp-listener? listener) (< 0 port 65536))
(show "nobody is waiting" (tcp-accept-ready? listener) (sync/timeout 0 listener))

(define-values (in out) (tcp-connect "127.0.0.1" port))
(show "the listener is an event" (eq? (sync listener) listener))
(show "addresses" (call-with-values (lambda () (tcp-addresses in)) list))

(define accepted (make-channel))
(spawn server
       (lambda ()
         (let-values (((in out) (tcp-accept listener)))
           (channel-put accepted (list in out))
           (let loop ()
             (let* ((line (read-line in)) (byte (read-u8 in)))
               (send out (string-append "echo " line))
               (write-u8 (- 255 byte) out)
               (flush-output-port out)
               (loop))))))
(define server-ports (channel-get accepted))

(define (exchange text byte)
  (send out text)
  (write-u8 byte out)
  (flush-output-port out)
  (show "the port is an event" (eq? (sync in) in))
  (let* ((line (read-line in)) (answer (read-u8 in)))
    (show "reply" (string=? line (string-append "echo " text)) (string-length line) answer)))
(show "nothing to read yet" (sync/timeout 0.02 in))
(exchange "hello" 0)
(exchange "grüße λ" 200)

(define (open? ports) (list (input-port-open? (car ports)) (output-port-open? (cadr ports))))
(show "the server's ports are open" (open? server-ports))
(custodian-shutdown-all server)
(show "after the shutdown" (open? server-ports))
(show "the client's ports" (open? (list in out)))
(show "the client reads the end" (eof-object? (read-line in)))
(show "accepting" (attempt (lambda () (tcp-accept listener))))
(close-port in)
(close-port out)

(define second (tcp-listen 0 8 #t "127.0.0.1"))
(tcp-close second)
(show "accepting after tcp-close" (attempt (lambda () (tcp-accept second))))
