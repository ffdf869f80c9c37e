(load "check.scm")

(define (printed thunk)
  (let ((port (open-output-string)))
    (parameterize ((current-output-port port)) (thunk))
    (get-output-string port)))

(define (factorial n) (if (= n 0) 1 (* n (factorial (- n 1)))))

(test "calls and results are printed at their depth, until untrace"
  (let ((original factorial))
    (trace factorial)
    (trace factorial)
    (check-equal (printed (lambda () (factorial 2)))
                 "|(factorial 2)\n| (factorial 1)\n| |(factorial 0)\n| |1\n| 1\n|2\n")
    (check (check:contains? (printed (lambda () (factorial 10))) "| | | |[10](factorial 0)\n"))
    (untrace factorial)
    (check (eq? factorial original))))

(test "tail calls share a depth and a line of results"
  (define (ping n) (if (= n 0) (values 'a "b") (pong (length (iota (- n 1))))))
  (define (pong n) (ping n))
  (trace ping pong)
  (check-equal (printed (lambda () (ping 1))) "|(ping 1)\n|(pong 0)\n|(ping 0)\n|a \"b\"\n"))

(test "a traced loop runs in bounded space"
  (let ((guest (make-sandbox 'memory (* 256 1024) 'output #f)))
    (sandbox-eval guest '(define (count-down n)
                           (current-output-port (open-output-string))
                           (if (= n 0) 'done (count-down (- n 1)))))
    (sandbox-eval guest '(trace count-down))
    (check-equal (sandbox-eval guest '(count-down 5000)) 'done)))

(test "an escape leaves the depth as it was"
  (define (fail) (raise 'oops))
  (trace fail)
  (check-equal (printed (lambda () (guard (e (#t e)) (fail)) (guard (e (#t e)) (fail))))
               "|(fail)\n|(fail)\n"))

(test "only a procedure can be traced"
  (check-error (let ((x 1)) (trace x)) "trace: expected a procedure"))

(test "the word is still a program's own to define, even later"
  (let ((guest (make-sandbox)))
    (sandbox-eval guest '(define (twice matrix) (+ (trace matrix) (trace (values matrix)))))
    (sandbox-eval guest '(define (trace matrix) (caar matrix)))
    (check-equal (sandbox-eval guest '(twice '((3)))) 6)))

(finish)
