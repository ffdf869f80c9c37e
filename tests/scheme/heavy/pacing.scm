;; Work that involves no call is still steps, or still lets other threads run.

(load "../check.scm")

(define (run form) (eval form (interaction-environment)))

(define (exceeds-steps? steps thunk)
  (guard (e ((sandbox-limit-error? e) #t))
    (call-under-limits thunk 'steps steps)
    #f))

(test "a long procedure takes steps, and can be preempted anywhere"
  (let ((add (run `(lambda (x y) ,@(make-list 5000 '(set! x (+ x y))) x)))
        (other (thread (lambda () (do () (#f) (collect-garbage 'minor))))))
    (check (exceeds-steps? 50 (lambda () (add 0 1))))
    (check-equal (apply + (map (lambda (i) (add 0 1/2)) (iota 30))) 75000)
    (kill-thread other)))

(test "so does a long search for a clause"
  (let ((pick (run `(case-lambda ,@(make-list 2000 '((a) a)) ((a b . rest) (cons b rest))))))
    (check (exceeds-steps? 100 (lambda () (do ((i 0 (+ i 1))) ((= i 10)) (pick 1 2)))))
    (check-equal (length (map (lambda (i) (pick 1 2 i)) (iota 5000))) 5000)
    (check-equal (pick 1 2 3) '(2 3))))

(test "a port passes through 64 sandboxes, and no more"
  (define (wrap port count)
    (if (= count 0)
        port
        (wrap (sandbox-call (make-sandbox 'input-port port) current-input-port) (- count 1))))
  (check-equal (read-char (wrap (open-input-string "a") 64)) #\a)
  (check-error (wrap (open-input-string "a") 65) "at most 64 sandboxes"))

(test "one sync takes 64 events of available memory, and no more"
  (let ((event (available-memory-evt (current-custodian) 0)))
    (check (number? (apply sync never-evt (make-list 64 event))))
    (check-error (apply sync (make-list 65 event)) "at most 64")))

(finish)
