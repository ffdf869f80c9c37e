;; R7RS 6.10 and 6.11: control features and exceptions.
(load "check.scm")

(define (all-values thunk) (call-with-values thunk list))

(test "procedure? and apply"
  (check-equal (map procedure? (list car 'car (lambda (x) x) '(lambda (x) x))) '(#t #f #t #f))
  (check (call/cc procedure?))
  (check-equal (list (apply + (list 3 4)) (apply + 1 2 '(3 4)) (apply apply list '(1 (2))))
               '(7 10 (1 2)))
  (check-error (apply + 3) "as its last argument")
  (check-error (apply + 1 '(2 . 3)) "as its last argument")
  (check-error (apply 5 '()) "expected a procedure"))

(test "mapping"
  (check-equal (map cadr '((a b) (d e))) '(b e))
  (check-equal (map + '(1 2 3) '(4 5 6 7)) '(5 7 9))
  (check-equal (string-map char-upcase "abc") "ABC")
  (check-equal (vector-map + #(1 2 3) #(4 5 6 7)) #(5 7 9))
  (let* ((seen '()) (note! (lambda (x) (set! seen (cons x seen)))))
    (for-each note! '(1 2))
    (string-for-each note! "ab")
    (vector-for-each note! #(x y))
    (check-equal (reverse seen) '(1 2 #\a #\b x y))))

(test "escaping and re-entering"
  (check-equal (call/cc (lambda (exit)
                          (for-each (lambda (x) (if (negative? x) (exit x))) '(54 -3 19))
                          #t)) -3)
  (check-equal (let ((count 0) (again #f))
                 (call/cc (lambda (k) (set! again k)))
                 (set! count (+ count 1))
                 (if (< count 3) (again #f) count))
               3)
  (check-equal (((call/cc (lambda (k) k)) (lambda (x) x)) 'same) 'same))

(test "multiple values"
  (check-equal (call-with-values (lambda () (values 4 5)) (lambda (a b) b)) 5)
  (check-equal (call-with-values * -) -1)
  (check-equal (all-values values) '())
  (check-equal (all-values (lambda () (call/cc (lambda (k) (k 1 2))))) '(1 2))
  (check-equal (all-values (lambda () (dynamic-wind list (lambda () (values 1 2)) list))) '(1 2))
  (check-error (call-with-values (lambda () (values 1 2)) (lambda (a) a)) "1 argument"))

(test "dynamic-wind runs its thunks on every entry and exit"
  (let* ((path '()) (again #f) (add (lambda (step) (set! path (cons step path)))))
    (dynamic-wind (lambda () (add 'connect))
                  (lambda () (add (call/cc (lambda (k) (set! again k) 'talk1))))
                  (lambda () (add 'disconnect)))
    (if (< (length path) 4)
        (again 'talk2)
        (check-equal (reverse path) '(connect talk1 disconnect connect talk2 disconnect)))))

(test "a jump runs only the thunks between its two ends"
  (let* ((path '()) (note (lambda (step) (lambda () (set! path (cons step path))))))
    (dynamic-wind (note 'outer-in)
                  (lambda ()
                    (call/cc (lambda (leave)
                               (dynamic-wind (note 'in) (lambda () (leave #f)) (note 'out)))))
                  (note 'outer-out))
    (check-equal (reverse path) '(outer-in in out outer-out))))

(test "a continuation brings back its parameters"
  (let ((p (make-parameter 'outside)) (again #f) (seen '()))
    (parameterize ((p 'inside))
      (call/cc (lambda (k) (set! again k)))
      (set! seen (cons (p) seen)))
    (set! seen (cons (p) seen))
    (if (< (length seen) 4) (again #f) (check-equal seen '(outside inside outside inside)))))

(test "many parameters are bound at once, and bound again"
  (define all (map make-parameter (iota 100)))
  (define (values-now) (map (lambda (p) (p)) all))
  (define (binding parameters change thunk)
    (if (null? parameters)
        (thunk)
        (parameterize (((car parameters) (change ((car parameters)))))
          (binding (cdr parameters) change thunk))))
  (define port (open-output-string))
  (binding all -
           (lambda ()
             (check-equal (values-now) (iota 100 0 -1))
             (check-equal (binding (reverse all) (lambda (n) (* n 2)) values-now) (iota 100 0 -2))
             (check-equal ((make-parameter 'unbound)) 'unbound)
             (parameterize ((current-output-port port))
               (thread-wait (thread (lambda () ((list-ref all 99) 1) (display ((list-ref all 98)))))))
             (check-equal (values-now) (iota 100 0 -1))))
  (check-equal (get-output-string port) "-98")
  (check-equal (values-now) (iota 100)))

(test "handlers"
  (check-equal (call/cc (lambda (k) (with-exception-handler k (lambda () (+ 1 (raise 'an-error))))))
               'an-error)
  (check-equal (with-exception-handler (lambda (e) 42)
                                       (lambda () (+ (raise-continuable "a number") 23))) 65)
  (check-error (with-exception-handler (lambda (e) 'returned) (lambda () (raise 'an-error)))
               "handler returned")
  (check-error (with-exception-handler 1 (lambda () 2)) "expected a procedure"))

(test "a handler runs where the raise was, under the handler outside it"
  (let ((p (make-parameter 'outside)))
    (check-equal (with-exception-handler
                  (lambda (e) (list 'outer e))
                  (lambda ()
                    (with-exception-handler (lambda (e) (raise-continuable (p)))
                                            (lambda ()
                                              (parameterize ((p 'inside)) (raise-continuable 1))))))
                 '(outer inside))))

(test "error objects"
  (define (caught thunk) (guard (e (#t e)) (thunk)))
  (let ((e (caught (lambda () (error "went wrong:" 1 'two)))))
    (check-equal (list (error-object? e) (error-object-message e) (error-object-irritants e))
                 '(#t "went wrong:" (1 two)))
    (check-equal (list (read-error? e) (file-error? e) (error-object? 'e)) '(#f #f #f)))
  (check (error-object? (caught (lambda () (car 1)))))
  (check (read-error? (caught (lambda () (read (open-input-string ")"))))))
  (check (file-error? (caught (lambda () (open-input-file "fixtures/absent")))))
  (check-error (error-object-message 1) "expected an error object"))

(finish)
