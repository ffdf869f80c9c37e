;; run: --lang mit
;; The inner procedure that a report names.
(define (report thunk)
  (call/cc (lambda (k) (with-exception-handler (lambda (c) (k (condition/report-string c))) thunk))))
(define-syntax each
  (syntax-rules () ((_ e ...) (begin (write-line (report (lambda () e))) ...))))
(each (access-condition 'z 'z) (angle 'z) (arithmetic-shift 'z 1) (bit-count 'z) (bitwise-not 'z)
      (bytevector-append 'z (bytevector 1 2)) (bytevector-u8-ref 'z 1)
      (bytevector-u8-set! 'z 'z 'z) (caaaar 'z) (caaadr 'z)
      (call-with-input-string 'z (lambda x 1)) (car+cdr 'z) (cell-contents 'z) (char-ci<=? 'z #\a)
      (concatenate 'z) (condition-predicate 'z) (first-set-bit 'z) (floor-quotient 'z 1)
      (floor-quotient 1 'z) (integer-length 'z) (list->char-set 'z) (list->string 'z)
      (make-bytevector 'z) (make-condition-type 'z 'z 'z 'z)
      (make-initialized-vector 'z (lambda x 1)) (newline 'z) (remove! (lambda x 1) 'z)
      (reverse! 'z) (set-cell-contents! 'z 1) (stream->list 'z) (stream-append 'z 1)
      (stream-filter (lambda x 1) 'z) (stream-for-each (lambda x 1) 'z) (stream-length 'z)
      (string-concatenate 'z) (string-hash 'z) (vector->string 'z))
