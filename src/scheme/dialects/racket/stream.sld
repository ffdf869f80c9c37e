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
    (define (stream-rest x) (cdr (filled 'stream-rest x)))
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
              (if (pair? content) (next (cdr content) (- left 1)) (ended who count))))))

    (define (stream-tail x count) (skip 'stream-tail x count))

    (define (stream-ref x index)
      (let ((content (%stream-content 'stream-ref (skip 'stream-ref x index))))
        (if (pair? content) (%element-value (car content)) (ended 'stream-ref index))))

    ;;; Lazy results

    ;; A stream that asks PAIR of X's first element and its rest, or END, for what it is.
    (define (deferring who x pair end)
      (%check who %stream? "stream?" x)
      (stream-lazy (let ((content (%stream-content who x)))
                     (if (pair? content) (pair (car content) (cdr content)) (end)))))

    (define (nothing) '())

    (define-syntax element-cons
      (syntax-rules ()
        ((_ element rest) (%element-cons element (lambda () rest)))))

    (define (stream-map change x)
      (%check 'stream-map procedure? "procedure?" change)
      (deferring 'stream-map x
                 (lambda (first rest)
                   (element-cons (lambda () (%apply-values change (%element-value first)))
                                 (stream-map change rest)))
                 nothing))

    (define (stream-filter keep? x)
      (%check 'stream-filter procedure? "procedure?" keep?)
      (define (search first rest)
        (if (%apply-values keep? (%element-value first))
            (element-cons first (stream-filter keep? rest))
            (let ((content (%stream-content 'stream-filter rest)))
              (if (pair? content) (search (car content) (cdr content)) '()))))
      (deferring 'stream-filter x search nothing))

    (define (stream-take x count)
      (%check 'stream-take %stream? "stream?" x)
      (check-count 'stream-take count)
      (let next ((x x) (left count))
        (if (= left 0)
            empty-stream
            (deferring 'stream-take x
                       (lambda (first rest) (element-cons first (next rest (- left 1))))
                       (lambda () (ended 'stream-take count))))))

    (define (stream-append . streams)
      (for-each (lambda (x) (%check 'stream-append %stream? "stream?" x)) streams)
      (cond ((null? streams) empty-stream)
            ((null? (cdr streams)) (car streams))
            (else (let ((others (cdr streams)))
                    (deferring 'stream-append (car streams)
                               (lambda (first rest)
                                 (element-cons first (apply stream-append rest others)))
                               (lambda () (apply stream-append others)))))))

    (define (stream-add-between x separator)
      (deferring 'stream-add-between x
                 (lambda (first rest)
                   (element-cons first
                                 (if (stream-empty? rest)
                                     '()
                                     (stream-cons separator (stream-add-between rest separator)))))
                 nothing))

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

(define-library (racket sequence)
  (import (tally system) (tally private racket sequence) (racket stream))
  (export (rename empty-stream empty-sequence) sequence->list sequence-length sequence-ref
          sequence-tail (rename in-sequences sequence-append) sequence-map sequence-filter
          sequence-andmap sequence-ormap sequence-for-each sequence-fold sequence-count
          sequence-add-between in-slice)
  (begin
    (define (sequence->list x) (%cursor->list (%cursor 'sequence->list x)))
    (define (sequence-length x) (stream-length (sequence->stream x)))
    (define (sequence-ref x index) (stream-ref (sequence->stream x) index))
    (define (sequence-tail x count) (stream-tail (sequence->stream x) count))
    (define (sequence-map change x) (stream-map change (sequence->stream x)))
    (define (sequence-filter keep? x) (stream-filter keep? (sequence->stream x)))
    (define (sequence-andmap test x) (stream-andmap test (sequence->stream x)))
    (define (sequence-ormap test x) (stream-ormap test (sequence->stream x)))
    (define (sequence-for-each visit x) (stream-for-each visit (sequence->stream x)))
    (define (sequence-fold combine initial x) (stream-fold combine initial (sequence->stream x)))
    (define (sequence-count test x) (stream-count test (sequence->stream x)))
    (define (sequence-add-between x separator) (stream-add-between (sequence->stream x) separator))

    (define (in-slice size x)
      (let next ((x (sequence->stream x)) (slice '()) (count 0))
        (stream-lazy (cond ((and (< count size) (not (stream-empty? x)))
                            (next (stream-rest x) (cons (stream-first x) slice) (+ count 1)))
                           ((null? slice) '())
                           (else (stream-cons (reverse slice) (next x '() 0)))))))))
