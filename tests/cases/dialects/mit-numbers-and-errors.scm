;; run: --lang mit
(for-each write-line
          (list (expt 2. 0) (expt 1 2.) (expt 0 2.) (atan 0 2.) (atan 0 0) (angle 2.)
                (nan? (/ 0. 0.)))) ; whose sign is the processor's
(define (report thunk)
  (call/cc (lambda (k) (with-exception-handler (lambda (c) (k (condition/report-string c))) thunk))))
(for-each (lambda (thunk) (write-line (report thunk)))
          (list (lambda () (expt 0. -1)) (lambda () (length 2)) (lambda () (zero? 'a))
                (lambda () (letrec ((a 1) (b (+ a 1))) b))))
