(import (scheme base) (scheme char) (scheme read) (scheme write))

;; Writes records to a string, reads them back, and splits, compares and joins their words.

(define words '#("alpha" "Bravo" "charlie" "delta" "Echo" "foxtrot" "golf" "hotel" "India"))
(define (word n) (vector-ref words (remainder n (vector-length words))))

(define (entry n)
  (list (string->symbol (string-append (string-downcase (word n)) "-" (number->string n)))
        (* n 7919)
        (+ n 0.25)
        (string-append (word (* n 2)) " " (word (quotient n 3)) " " (number->string (* n n)))))

(define (written count)
  (let ((port (open-output-string)))
    (do ((n 0 (+ n 1))) ((= n count) (get-output-string port))
      (write (entry n) port)
      (newline port))))

(define (read-all text)
  (let ((port (open-input-string text)))
    (do ((datum (read port) (read port)) (all '() (cons datum all)))
        ((eof-object? datum) (reverse all)))))

(define (split text)
  (let ((port (open-input-string text)))
    (let loop ((letters '()) (found '()))
      (let ((c (read-char port)))
        (if (or (eof-object? c) (char-whitespace? c))
            (let ((found (cons (list->string (reverse letters)) found)))
              (if (eof-object? c) found (loop '() found)))
            (loop (cons c letters) found))))))

(define (score entries)
  (let ((counts (map (lambda (w) (cons (string-upcase w) 0)) (vector->list words)))
        (sum 0))
    (for-each (lambda (entry)
                (for-each (lambda (w)
                            (cond ((string->number w) => (lambda (n) (set! sum (+ sum n))))
                                  ((assoc (string-upcase w) counts)
                                   => (lambda (found) (set-cdr! found (+ (cdr found) 1))))))
                          (split (list-ref entry 3))))
              entries)
    (cons sum (map cdr counts))))

(do ((round 0 (+ round 1)) (result #f (score (read-all (written 2000)))))
    ((= round 60) (write result) (newline)))
