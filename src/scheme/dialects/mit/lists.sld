;; The procedures that may reuse a list's pairs. Tally's own do not, but programs for MIT Scheme
;; count on it, as when they throw the result of delete! away.

(define-library (tally private mit lists)
  (import (tally system) (prefix (only (scheme base) make-vector) plain-))
  (export reverse! append-reverse! filter! remove! delete! delq! delv! del-assoc! del-assv!
          del-assq! make-vector)
  (begin
    (define (checked who items)
      (if (list? items) items (%wrong-type who "a list" items)))

    (define (append-reverse! items tail)
      "(append-reverse! list tail) LIST's own pairs in the opposite order, and then TAIL."
      (let next ((items (checked 'append-reverse! items)) (tail tail))
        (if (null? items)
            tail
            (let ((rest (cdr items)))
              (set-cdr! items tail)
              (next rest items)))))

    (define (reverse! items)
      "(reverse! list) LIST's own pairs in the opposite order."
      (append-reverse! (checked 'reverse! items) '()))

    (define (unlink! who unwanted? items)
      (let ((head (cons #f (checked who items))))
        (let next ((last head))
          (cond ((null? (cdr last)) (cdr head))
                ((unwanted? (cadr last)) (set-cdr! last (cddr last)) (next last))
                (else (next (cdr last)))))))

    (define (filter! wanted? items)
      "(filter! test list) LIST, from which the elements that fail TEST have been unlinked."
      (unlink! 'filter! (lambda (item) (not (wanted? item))) items))

    (define (remove! unwanted? items)
      "(remove! test list) LIST, from which the elements that pass TEST have been unlinked."
      (unlink! 'remove! unwanted? items))

    (define (delete! x items . same?)
      "(delete! x list [same?]) LIST, from which the elements equal to X have been unlinked."
      (let ((same? (if (pair? same?) (car same?) equal?)))
        (unlink! 'delete! (lambda (item) (same? x item)) items)))

    (define (delq! x items) "(delq! x list) The same as delete!, by eq?." (delete! x items eq?))
    (define (delv! x items) "(delv! x list) The same as delete!, by eqv?." (delete! x items eqv?))

    (define (unlink-key! who same? key entries)
      (unlink! who (lambda (entry) (same? key (car entry))) entries))

    (define (del-assoc! key entries)
      "(del-assoc! key alist) ALIST, from which the entries for KEY have been unlinked."
      (unlink-key! 'del-assoc! equal? key entries))

    (define (del-assv! key entries)
      "(del-assv! key alist) The same as del-assoc!, by eqv?."
      (unlink-key! 'del-assv! eqv? key entries))

    (define (del-assq! key entries)
      "(del-assq! key alist) The same as del-assoc!, by eq?."
      (unlink-key! 'del-assq! eq? key entries))

    (define (make-vector size . fill)
      "(make-vector k [fill]) A vector of K elements, each of which is FILL or else #f."
      (apply plain-make-vector size (if (null? fill) '(#f) fill)))))
