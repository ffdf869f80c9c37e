;; Sequences and streams, which the for family walks.
;; - A cursor is '(), a pair of an element and a cursor, or a thunk that returns one of those two.
;;   So a list is its own cursor. An element of several values is one object, as always in Tally.
;; - A stream's content is '(), a pair of an *element* and the rest, or a thunk that returns a
;;   stream. An element is a promise and the rest is a stream, or either is a thunk that is called
;;   each time, as stream-map's are.

(define-library (tally private racket sequence)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (tally private racket lambda) (tally private racket hash))
  (export %cursor %step %cursor->list %list-cursor %make-sequence %make-stream %stream-content
          %stream-cons %content-rest %element-value %stream? %cursor->stream %make-set %set?
          %set-hash sequence? in-range in-inclusive-range in-naturals in-list in-mlist in-vector
          in-string in-bytes in-hash in-hash-keys in-hash-values in-hash-pairs in-value in-indexed
          in-cycle in-sequences in-parallel in-producer stop-before stop-after sequence->stream
          sequence-generate)
  (begin
    (define (stream-shape x) "#<stream>")

    (%define-type (<sequence> sequence #f (lambda (x) (and (sequence-stream? x) "#<stream>")))
      (%make-sequence start stream?) made-sequence? (0 sequence-start) (1 sequence-stream?))

    (%define-type (<stream> stream #f stream-shape)
      (%make-stream content) lazy-stream? (0 stream-content set-stream-content!))

    ;; A set is the keys of a hash.
    (%define-type (<set> set #t (lambda (x) (set-shape (%set-hash x))))
      (%make-set hash) %set? (0 %set-hash))

    (define (set-shape keys)
      (cons 'set
            (cons (string->symbol
                   (string-append (if (immutable? keys) "set" "mutable-set")
                                  (string-copy (symbol->string (%hash-kind 'print keys)) 4)))
                  (hash-keys keys))))

    (define (iterated x) (%hash-entries 'in-hash x 'keys-first #f))
    (define (keys-and-values entry) (values (car entry) (cdr entry)))

    ;;; Cursors

    (define (%step cursor)
      (if (procedure? cursor) (cursor) cursor))

    (define (%cursor->list cursor)
      (let next ((cursor (%step cursor)) (items '()))
        (if (pair? cursor) (next (%step (cdr cursor)) (cons (car cursor) items)) (reverse items))))

    (define (%list-cursor items)
      (if (list? items) items (raise-argument-error 'in-list "list?" items)))

    (define (counting start end step element)
      (let next ((at start))
        (lambda ()
          (if (if (< step 0) (> at end) (< at end)) (cons (element at) (next (+ at step))) '()))))

    (define (indexing who valid? expected size ref)
      (lambda (x start end step)
        (%check who valid? expected x)
        (counting start (or end (size x)) step (lambda (index) (ref x index)))))

    (define vector-cursor (indexing 'in-vector vector? "vector?" vector-length vector-ref))
    (define string-cursor (indexing 'in-string string? "string?" string-length string-ref))
    (define bytes-cursor
      (indexing 'in-bytes bytevector? "bytes?" bytevector-length bytevector-u8-ref))

    (define (mlist-cursor x)
      (lambda () (if (null? x) '() (cons (mcar x) (mlist-cursor (mcdr x))))))

    (define (stream-cursor stream)
      (lambda ()
        (let ((content (%stream-content 'in-stream stream)))
          (if (pair? content)
              (let ((element (%element-value (car content))))
                (cons element (stream-cursor (%content-rest content))))
              '()))))

    (define (producing produce stop?)
      (let next ()
        (lambda () (let ((x (produce))) (if (stop? x) '() (cons x (next)))))))

    (define (count? x) (and (exact-integer? x) (>= x 0)))

    (define (sequence? x)
      (or (list? x) (count? x) (vector? x) (string? x) (bytevector? x) (made-sequence? x)
          (lazy-stream? x) (hash? x) (%set? x) (mpair? x) (input-port? x)))

    (define (%cursor who x)
      (cond ((list? x) x)
            ((made-sequence? x) ((sequence-start x)))
            ((count? x) (counting 0 x 1 values))
            ((vector? x) (vector-cursor x 0 #f 1))
            ((string? x) (string-cursor x 0 #f 1))
            ((lazy-stream? x) (stream-cursor x))
            ((hash? x) (map keys-and-values (iterated x)))
            ((%set? x) (hash-keys (%set-hash x)))
            ((bytevector? x) (bytes-cursor x 0 #f 1))
            ((mpair? x) (mlist-cursor x))
            ((input-port? x) (producing (lambda () (read-u8 x)) eof-object?))
            (else (raise-argument-error who "sequence?" x))))

    ;;; Streams

    (define (%stream? x)
      (or (lazy-stream? x) (list? x) (and (made-sequence? x) (sequence-stream? x))))

    (define (%element-value element) (if (procedure? element) (element) (force element)))

    (define (%content-rest content)
      (if (procedure? (cdr content)) ((cdr content)) (cdr content)))

    ;; FIRST and REST are thunks.
    (define (%stream-cons first rest) (%make-stream (cons (delay (first)) (%make-stream rest))))

    (define (%cursor->stream cursor)
      (%make-stream (lambda ()
                      (let ((cursor (%step cursor)))
                        (if (pair? cursor)
                            (%make-stream (cons (delay (car cursor))
                                                (%cursor->stream (cdr cursor))))
                            '())))))

    ;; '(), or a pair of the first element and the rest.
    (define (%stream-content who x)
      (cond ((lazy-stream? x)
             (when (procedure? (stream-content x))
               (set-stream-content! x (%stream-content 'stream-cons ((stream-content x)))))
             (stream-content x))
            ((null? x) '())
            ((pair? x) (cons (delay (car x)) (cdr x)))
            ((%stream? x) (%stream-content who (sequence->stream x)))
            (else (raise-argument-error who "stream?" x))))

    (define (sequence->stream x)
      (if (lazy-stream? x) x (%cursor->stream (%cursor 'sequence-generate x))))

    ;;; Sequences

    (define (from cursor) (%make-sequence (lambda () cursor) #f))
    (define (stream-from cursor) (%make-sequence (lambda () cursor) #t))

    (define (check-reals who . bounds)
      (for-each (lambda (x) (%check who real? "real?" x)) bounds))

    (define in-range
      (case-lambda
        ((end) (in-range 0 end 1))
        ((start end) (in-range start end 1))
        ((start end step)
         (check-reals 'in-range start end step)
         (stream-from (counting start end step values)))))

    (define (in-inclusive-range start end (step 1))
      (check-reals 'in-inclusive-range start end step)
      (stream-from (let next ((at start))
                     (lambda ()
                       (if (if (< step 0) (>= at end) (<= at end))
                           (cons at (next (+ at step)))
                           '())))))

    (define (in-naturals (start 0))
      (in-range (%check 'in-naturals count? "exact-nonnegative-integer?" start) +inf.0))

    (define (in-list x) (stream-from (%list-cursor x)))
    (define (in-mlist x) (from (mlist-cursor x)))
    (define (in-vector x (start 0) (end #f) (step 1)) (from (vector-cursor x start end step)))
    (define (in-string x (start 0) (end #f) (step 1)) (from (string-cursor x start end step)))
    (define (in-bytes x (start 0) (end #f) (step 1)) (from (bytes-cursor x start end step)))
    (define (in-hash x) (from (map keys-and-values (iterated x))))
    (define (in-hash-keys x) (from (hash-keys x)))
    (define (in-hash-values x) (from (map cdr (iterated x))))
    (define (in-hash-pairs x) (from (iterated x)))
    (define (in-value x) (from (list x)))
    (define (in-indexed x) (in-parallel x (in-naturals)))

    (define (in-producer produce (stop %absent) . arguments)
      (from (producing (lambda () (apply produce arguments))
                       (if (procedure? stop)
                           (lambda (x) (%apply-values stop x))
                           (lambda (x) (eq? x stop))))))

    ;; The elements of SEQUENCES in turn, and then those of AGAIN over and over.
    (define (chaining who sequences again)
      (for-each (lambda (x) (%check who sequence? "sequence?" x)) (append sequences again))
      (let next ((cursor '()) (sequences sequences))
        (lambda ()
          (let ((cursor (%step cursor)))
            (cond ((pair? cursor) (cons (car cursor) (next (cdr cursor) sequences)))
                  ((pair? sequences) ((next (%cursor who (car sequences)) (cdr sequences))))
                  ((pair? again) ((next '() again)))
                  (else '()))))))

    (define (in-sequences . sequences) (from (chaining 'in-sequences sequences '())))
    (define (in-cycle . sequences) (from (chaining 'in-cycle '() sequences)))

    (define (in-parallel . sequences)
      (from (let next ((cursors (map (lambda (x) (%cursor 'in-parallel x)) sequences)))
              (lambda ()
                (let ((cursors (map %step cursors)))
                  (if (memq '() cursors)
                      '()
                      (cons (apply values (map car cursors)) (next (map cdr cursors)))))))))

    (define (stopping who x stop? keep-last?)
      (%check who procedure? "procedure?" stop?)
      (from (let next ((cursor (%cursor who x)))
              (lambda ()
                (let ((cursor (%step cursor)))
                  (cond ((null? cursor) '())
                        ((not (%apply-values stop? (car cursor)))
                         (cons (car cursor) (next (cdr cursor))))
                        (else (if keep-last? (list (car cursor)) '()))))))))

    (define (stop-before x stop?) (stopping 'stop-before x stop? #f))
    (define (stop-after x stop?) (stopping 'stop-after x stop? #t))

    (define (sequence-generate x)
      (let ((cursor (%cursor 'sequence-generate x)))
        (define (more?)
          (set! cursor (%step cursor))
          (pair? cursor))
        (define (next)
          (unless (more?) (%contract-error 'sequence-generate "the sequence has no more values"))
          (let ((element (car cursor)))
            (set! cursor (cdr cursor))
            element))
        (values more? next)))))
