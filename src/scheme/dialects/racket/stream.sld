;; racket/stream and racket/sequence.

(define-library (racket stream)
  (import (tally system) (tally private racket printf) (tally private racket sequence)
          (tally private racket for))
  (export (rename %stream? stream?) stream-empty? stream-first stream-rest stream-cons stream-lazy
          stream stream* empty-stream in-stream stream->list stream-length stream-ref stream-tail
          stream-take stream-append stream-map stream-andmap stream-ormap stream-for-each
          stream-fold stream-count stream-filter stream-add-between for/stream for*/stream)
  (begin
    (define empty-stream (%make-stream '()))

    (define-syntax stream-cons
      (syntax-rules ()
        ((_ first rest) (%stream-cons (lambda () first) (lambda () rest)))))

    (define-syntax stream-lazy
      (syntax-rules ()
        ((_ expression) (%make-stream (lambda () expression)))))

    (define-syntax stream*
      (syntax-rules ()
        ((_ rest) (stream-lazy rest))
        ((_ first . rest) (stream-cons first (stream* . rest)))))

    (define-syntax stream
      (syntax-rules ()
        ((_) empty-stream)
        ((_ item ...) (stream* item ... empty-stream))))

    (%define-for for/stream for*/stream %streaming)

    (define (stream-empty? x) (null? (%stream-content 'stream-empty? x)))

    (define (filled who x)
      (let ((content (%stream-content who x)))
        (if (pair? content)
            content
            (raise-argument-error who "(and/c stream? (not/c stream-empty?))" x))))

    (define (stream-first x) (%element-value (car (filled 'stream-first x))))
    (define (stream-rest x) (%content-rest (filled 'stream-rest x)))
    (define (in-stream x) (%check 'in-stream %stream? "stream?" x))

    (define (ended who index)
      (raise-arguments-error who "stream ended before index" "index" index))

    (define (check-count who count)
      (%check who (lambda (x) (and (exact-integer? x) (>= x 0)))
              "exact-nonnegative-integer?" count))

    (define (skip who x count)
      (%check who %stream? "stream?" x)
      (check-count who count)
      (let next ((x x) (left count))
        (if (= left 0)
            x
            (let ((content (%stream-content who x)))
              (if (pair? content) (next (%content-rest content) (- left 1)) (ended who count))))))

    (define (stream-tail x count) (skip 'stream-tail x count))

    (define (stream-ref x index)
      (let ((content (%stream-content 'stream-ref (skip 'stream-ref x index))))
        (if (pair? content) (%element-value (car content)) (ended 'stream-ref index))))

    ;;; Lazy results

    ;; As in Racket, each of these asks at once whether its source has ended, and only
    ;; stream-filter remembers what it has found.

    (define-syntax made-each-time
      (syntax-rules ()
        ((_ first rest) (%make-stream (cons (lambda () first) (lambda () rest))))))

    (define (stream-map change x)
      (%check 'stream-map procedure? "procedure?" change)
      (let next ((x (%check 'stream-map %stream? "stream?" x)))
        (if (stream-empty? x)
            empty-stream
            (made-each-time (%apply-values change (stream-first x)) (next (stream-rest x))))))

    (define (stream-filter keep? x)
      (define (search x)
        (cond ((stream-empty? x) '())
              ((%apply-values keep? (stream-first x))
               (let ((rest (next (stream-rest x)))) (made-each-time (stream-first x) rest)))
              (else (search (stream-rest x)))))
      (define (next x)
        (if (stream-empty? x) empty-stream (stream-lazy (search x))))
      (%check 'stream-filter procedure? "procedure?" keep?)
      (next (%check 'stream-filter %stream? "stream?" x)))

    (define (stream-take x count)
      (%check 'stream-take %stream? "stream?" x)
      (check-count 'stream-take count)
      (let next ((x x) (left count))
        (cond ((= left 0) empty-stream)
              ((stream-empty? x) (ended 'stream-take count))
              (else (made-each-time (stream-first x) (next (stream-rest x) (- left 1)))))))

    (define (stream-append . streams)
      (for-each (lambda (x) (%check 'stream-append %stream? "stream?" x)) streams)
      (let next ((x (if (null? streams) empty-stream (car streams)))
                 (others (if (null? streams) '() (cdr streams))))
        (cond ((null? others) x)
              ((stream-empty? x) (next (car others) (cdr others)))
              (else (made-each-time (stream-first x) (next (stream-rest x) others))))))

    (define (stream-add-between x separator)
      (define (from x) (made-each-time (stream-first x) (between (stream-rest x))))
      (define (between x) (if (stream-empty? x) empty-stream (stream-cons separator (from x))))
      (if (stream-empty? (%check 'stream-add-between %stream? "stream?" x)) empty-stream (from x)))

    ;;; Whole streams

    (define (stream-length x)
      (do ((x x (stream-rest x)) (count 0 (+ count 1))) ((stream-empty? x) count)))

    (define (stream->list x) (for/list ((item (in-stream x))) item))
    (define (stream-for-each visit x)
      (%check 'stream-for-each procedure? "procedure?" visit)
      (for ((item (in-stream x))) (%apply-values visit item)))
    (define (stream-andmap test x)
      (%check 'stream-andmap procedure? "procedure?" test)
      (for/and ((item (in-stream x))) (%apply-values test item)))
    (define (stream-ormap test x)
      (%check 'stream-ormap procedure? "procedure?" test)
      (for/or ((item (in-stream x))) (%apply-values test item)))
    (define (stream-count test x)
      (%check 'stream-count procedure? "procedure?" test)
      (for/sum ((item (in-stream x))) (if (%apply-values test item) 1 0)))

    (define (stream-fold combine initial x)
      (%check 'stream-fold procedure? "procedure?" combine)
      (for/fold ((result initial)) ((item (in-stream x)))
        (apply combine result (%values->list item))))))

;; What is made of a stream is a stream. What is made of another sequence starts afresh each time.
(define-library (racket sequence)
  (import (tally system) (tally private racket printf) (tally private racket sequence)
          (racket stream) (only (srfi 1) every))
  (export empty-sequence sequence->list sequence-length sequence-ref sequence-tail sequence-append
          sequence-map sequence-filter sequence-andmap sequence-ormap sequence-for-each
          sequence-fold sequence-count sequence-add-between in-slice)
  (begin
    (define empty-sequence (%make-sequence (lambda () '()) #f))

    (define (sequence->list x) (%cursor->list (%cursor 'sequence->list x)))
    (define (sequence-length x) (sequence-count (lambda elements #t) x))
    (define (sequence-andmap test x) (stream-andmap test (sequence->stream x)))
    (define (sequence-ormap test x) (stream-ormap test (sequence->stream x)))
    (define (sequence-for-each visit x) (stream-for-each visit (sequence->stream x)))
    (define (sequence-fold combine initial x) (stream-fold combine initial (sequence->stream x)))
    (define (sequence-count test x) (stream-count test (sequence->stream x)))

    (define (check-index who index)
      (%check who (lambda (x) (and (exact-integer? x) (>= x 0)))
              "exact-nonnegative-integer?" index))

    (define (ended x index)
      (raise-arguments-error 'sequence-ref "sequence ended before index"
                             "index" index "sequence" x))

    ;; X's cursor, after COUNT elements.
    (define (skip x count)
      (do ((left count (- left 1))
           (cursor (%cursor 'sequence-ref x)
                   (let ((cursor (%step cursor)))
                     (if (pair? cursor) (cdr cursor) (ended x count)))))
          ((= left 0) cursor)))

    (define (sequence-ref x index)
      (let ((cursor (%step (skip x (check-index 'sequence-ref index)))))
        (if (pair? cursor) (car cursor) (ended x index))))

    (define (sequence-tail x count)
      (%check 'sequence-tail sequence? "sequence?" x)
      (cond ((= (check-index 'sequence-tail count) 0) x)
            ((stream? x) (stream-tail x count))
            ((exact-integer? x) (stream-tail (in-range x) count))
            (else (%make-sequence (lambda () (skip x count)) #f))))

    (define (sequence-append . sequences)
      (apply (if (every stream? sequences) stream-append in-sequences) sequences))

    ;; A sequence whose cursor is (STEP element rest next), where NEXT does the same for a cursor.
    (define (derived who x step)
      (define (next cursor)
        (lambda ()
          (let ((cursor (%step cursor)))
            (if (pair? cursor) (step (car cursor) (cdr cursor) next) '()))))
      (%check who sequence? "sequence?" x)
      (%make-sequence (lambda () (next (%cursor who x))) #f))

    (define (sequence-map change x)
      (%check 'sequence-map procedure? "procedure?" change)
      (if (stream? x)
          (stream-map change x)
          (derived 'sequence-map x
                   (lambda (element rest next) (cons (%apply-values change element) (next rest))))))

    (define (sequence-filter keep? x)
      (%check 'sequence-filter procedure? "procedure?" keep?)
      (if (stream? x)
          (stream-filter keep? x)
          (derived 'sequence-filter x
                   (lambda (element rest next)
                     (if (%apply-values keep? element) (cons element (next rest)) ((next rest)))))))

    (define (sequence-add-between x separator)
      (if (stream? x)
          (stream-add-between x separator)
          (derived 'sequence-add-between x
                   (lambda (element rest next)
                     (cons element
                           (lambda ()
                             (let ((rest (%step rest)))
                               (if (pair? rest) (cons separator (next rest)) '()))))))))

    (define (in-slice size x)
      (%check 'in-slice (lambda (x) (and (exact-integer? x) (> x 0)))
              "exact-positive-integer?" size)
      (derived 'in-slice x
               (lambda (element rest next)
                 (let fill ((slice (list element)) (left (- size 1)) (rest rest))
                   (let ((rest (if (> left 0) (%step rest) rest)))
                     (if (and (> left 0) (pair? rest))
                         (fill (cons (car rest) slice) (- left 1) (cdr rest))
                         (cons (reverse slice) (next rest))))))))))
