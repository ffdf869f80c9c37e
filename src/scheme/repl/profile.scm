;; ,profile. A profile is folded stacks (src/sandbox/profile.h), whose names are safe to print.

(define repl-profile-rows 12)

;; Calls VISIT on the sandbox, the innermost frame and the count of each line in TEXT.
(define (repl-walk-profile text visit)
  (define (find line character index step)
    (if (char=? (string-ref line index) character)
        index
        (find line character (+ index step) step)))
  (let ((port (open-input-string text)))
    (do ((line (read-line port) (read-line port))) ((eof-object? line))
      (let ((space (find line #\space (- (string-length line) 1) -1)))
        (visit (substring line 0 (find line #\; 0 1))
               (substring line (+ (find line #\; space -1) 1) space)
               (string->number (string-copy line (+ space 1))))))))

;; Shows the procedures that took most time themselves.
(define (repl-show-profile repl text)
  (let ((counts (make-hash-table equal?))
        (total 0))
    (define (row share sandbox procedure)
      (string-append (repl-pad share 5) "  " (repl-pad sandbox (- repl-name-width)) " " procedure))
    (repl-walk-profile text
                       (lambda (sandbox frame count)
                         (set! total (+ total count))
                         (hash-table-update!/default counts (cons sandbox frame)
                                                     (lambda (sum) (+ sum count)) 0)))
    (repl-print (string-append "; " (repl-count total "sample") " of 1 ms"))
    (unless (= total 0)
      (apply repl-print
             (repl-paint (repl-color? repl) 'bold (row "SELF" "SANDBOX" "PROCEDURE"))
             (map (lambda (entry)
                    (row (format "~a%" (round (/ (* 100 (cdr entry)) total)))
                         (caar entry)
                         (cdar entry)))
                  (repl-first (sort (hash-table->alist counts) (lambda (a b) (> (cdr a) (cdr b))))
                              repl-profile-rows))))))

(define (repl-start-profile custodian)
  (cond ((custodian-shut-down? custodian) (repl-fail "that custodian has ended"))
        ((not (%start-profile! custodian)) (repl-fail "a profile is being taken already"))))

;; FILE may be #f.
(define (repl-stop-profile repl file)
  (let ((text (%stop-profile! file)))
    (if text
        (repl-show-profile repl text)
        (repl-fail "no profile has been started; see ,help"))))

;; OPERAND is a list of words, or a box of a form.
(define (repl-profile repl operand)
  (cond ((box? operand)
         (repl-start-profile (repl-custodian repl))
         (dynamic-wind void
                       (lambda () (repl-evaluate-form repl (unbox operand)))
                       (lambda () (repl-stop-profile repl #f))))
        ((or (null? operand) (> (length operand) 2) (memq '& operand)) (raise 'usage))
        ((equal? (car operand) "start")
         (repl-start-profile (repl-named-custodian repl (cdr operand) (repl-root repl)))
         'done)
        ((equal? (car operand) "stop")
         (repl-stop-profile repl (and (pair? (cdr operand)) (cadr operand)))
         'done)
        (else (raise 'usage))))
