;; SRFI 117, queues that are lists with a pointer to their last pair.

(define-library (srfi 117)
  (import (scheme base) (scheme case-lambda)
          (only (srfi 1) append-map last-pair unfold unfold-right))
  (export make-list-queue list-queue list-queue-copy list-queue-unfold list-queue-unfold-right
          list-queue? list-queue-empty? list-queue-front list-queue-back list-queue-list
          list-queue-first-last list-queue-add-front! list-queue-add-back! list-queue-remove-front!
          list-queue-remove-back! list-queue-remove-all! list-queue-set-list! list-queue-append
          (rename list-queue-append list-queue-append!) list-queue-concatenate list-queue-map
          list-queue-map! list-queue-for-each)
  (begin
    (document list-queue? "(list-queue? object) Whether OBJECT is a list queue.")
    (define-record-type <list-queue>
      (new-queue first last)
      list-queue?
      (first first-of set-first!)
      (last last-of set-last!)) ; () if it is empty

    (define (checked who object)
      (if (list-queue? object) object (%wrong-type who "a list queue" object)))

    (define (items-of who queue)
      (first-of (checked who queue)))

    (define (nonempty who queue)
      (if (pair? (items-of who queue)) queue (%wrong-type who "a queue that is not empty" queue)))

    (define (last-in who items)
      (cond ((null? items) '())
            ((list? items) (last-pair items))
            (else (%wrong-type who "a list" items))))

    (define make-list-queue
      (case-lambda
        ((items)
         "(make-list-queue list [last]) A queue made of the pairs of LIST, whose last is LAST."
         (new-queue items (last-in 'make-list-queue items)))
        ((items last) (new-queue items last))))

    (define (list-queue . items)
      "(list-queue element ...) A queue of the ELEMENTs."
      (make-list-queue items))

    (define (list-queue-copy queue)
      "(list-queue-copy queue) A new queue of the same elements."
      (make-list-queue (list-copy (items-of 'list-queue-copy queue))))

    ;; ITEMS, put in front of the queue that OPTIONS may hold.
    (define (in-front who items options)
      (let ((queue (if (pair? options) (checked who (car options)) (list-queue))))
        (for-each (lambda (item) (list-queue-add-front! queue item)) (reverse items))
        queue))

    (define (list-queue-unfold stop? make step seed . options)
      "(list-queue-unfold stop? make step seed [queue]) MAKE's results for the seeds, then QUEUE's."
      (in-front 'list-queue-unfold (unfold stop? make step seed) options))

    (define (list-queue-unfold-right stop? make step seed . options)
      "(list-queue-unfold-right stop? make step seed [queue]) The same, last first, after QUEUE's."
      (let ((queue (in-front 'list-queue-unfold-right '() options)))
        (for-each (lambda (item) (list-queue-add-back! queue item))
                  (unfold-right stop? make step seed))
        queue))

    (define (list-queue-empty? queue)
      "(list-queue-empty? queue) Whether it has no elements."
      (null? (items-of 'list-queue-empty? queue)))

    (define (list-queue-front queue)
      "(list-queue-front queue) Its first element."
      (car (first-of (nonempty 'list-queue-front queue))))

    (define (list-queue-back queue)
      "(list-queue-back queue) Its last element."
      (car (last-of (nonempty 'list-queue-back queue))))

    (define (list-queue-list queue)
      "(list-queue-list queue) The list that it is made of."
      (items-of 'list-queue-list queue))

    (define (list-queue-first-last queue)
      "(list-queue-first-last queue) Its first and its last pair, or two empty lists."
      (let ((items (items-of 'list-queue-first-last queue)))
        (values items (last-of queue))))

    (define list-queue-set-list!
      (case-lambda
        ((queue items)
         "(list-queue-set-list! queue list [last]) Make it of the pairs of LIST from now on."
         (list-queue-set-list! queue items (last-in 'list-queue-set-list! items)))
        ((queue items last)
         (set-first! (checked 'list-queue-set-list! queue) items)
         (set-last! queue last))))

    (define (list-queue-add-front! queue item)
      "(list-queue-add-front! queue element) Make ELEMENT the first."
      (let ((items (cons item (items-of 'list-queue-add-front! queue))))
        (list-queue-set-list! queue items (if (null? (cdr items)) items (last-of queue)))))

    (define (list-queue-add-back! queue item)
      "(list-queue-add-back! queue element) Make ELEMENT the last."
      (let ((last (list item)))
        (if (null? (items-of 'list-queue-add-back! queue))
            (set-first! queue last)
            (set-cdr! (last-of queue) last))
        (set-last! queue last)))

    (define (list-queue-remove-front! queue)
      "(list-queue-remove-front! queue) Remove the first element, and return it."
      (let ((items (first-of (nonempty 'list-queue-remove-front! queue))))
        (list-queue-set-list! queue (cdr items) (if (null? (cdr items)) '() (last-of queue)))
        (car items)))

    (define (list-queue-remove-back! queue)
      "(list-queue-remove-back! queue) Remove the last element, and return it. It walks the queue."
      (let ((last (last-of (nonempty 'list-queue-remove-back! queue))))
        (if (eq? (first-of queue) last)
            (list-queue-set-list! queue '())
            (do ((pair (first-of queue) (cdr pair)))
                ((eq? (cdr pair) last) (set-cdr! pair '()) (set-last! queue pair))))
        (car last)))

    (define (list-queue-remove-all! queue)
      "(list-queue-remove-all! queue) Empty it, and return a list of its elements."
      (let ((items (items-of 'list-queue-remove-all! queue)))
        (list-queue-set-list! queue '())
        items))

    (define (joined who queues)
      (unless (list? queues) (%wrong-type who "a list" queues))
      (make-list-queue (append-map (lambda (queue) (list-copy (items-of who queue))) queues)))

    (define (list-queue-concatenate queues)
      "(list-queue-concatenate list) A new queue of the elements of each queue in LIST."
      (joined 'list-queue-concatenate queues))

    (define (list-queue-append . queues)
      "(list-queue-append queue ...) A new queue of the elements of each."
      (joined 'list-queue-append queues))

    (define (list-queue-map procedure queue)
      "(list-queue-map procedure queue) A new queue of PROCEDURE's results."
      (make-list-queue (map procedure (items-of 'list-queue-map queue))))

    (define (list-queue-map! procedure queue)
      "(list-queue-map! procedure queue) Replace each element by PROCEDURE's result."
      (list-queue-set-list! queue (map procedure (items-of 'list-queue-map! queue))))

    (define (list-queue-for-each procedure queue)
      "(list-queue-for-each procedure queue) Call PROCEDURE on the elements in order."
      (for-each procedure (items-of 'list-queue-for-each queue)))))
