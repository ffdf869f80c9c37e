;; SRFI 130, strings with cursors. A cursor is an index, so most of it is SRFI 13's.

(define-library (srfi 130)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) last drop-right)
          (rename (srfi 13) (string-index index) (string-index-right index-right)
                  (string-skip skip) (string-skip-right skip-right)))
  (export string-cursor? string-cursor-start string-cursor-end string-cursor-next string-cursor-prev
          string-cursor-forward string-cursor-back string-cursor=? string-cursor<? string-cursor>?
          string-cursor<=? string-cursor>=? string-cursor-diff string-cursor->index
          string-index->cursor string-null? string-every string-any string-tabulate string-unfold
          string-unfold-right (rename string->list string->list/cursors)
          (rename string->vector string->vector/cursors) reverse-list->string string-join
          (rename string-ref string-ref/cursor) (rename substring substring/cursors)
          (rename string-copy string-copy/cursors) string-take string-take-right string-drop
          string-drop-right string-pad string-pad-right string-trim string-trim-right
          string-trim-both string-prefix-length string-suffix-length string-prefix? string-suffix?
          string-index string-index-right string-skip string-skip-right string-contains
          string-contains-right string-reverse string-concatenate string-concatenate-reverse
          string-fold string-fold-right (rename string-for-each-index string-for-each-cursor)
          (rename xsubstring string-replicate) string-count string-replace string-split
          string-filter (rename string-delete string-remove))
  (begin
    (define (checked who text cursor)
      (%check-between who cursor 0 (%checked-string-length who text))
      cursor)

    (define (string-cursor? object)
      "(string-cursor? object) Whether OBJECT could be a cursor, which is an index."
      (and (exact-integer? object) (>= object 0)))

    (define (string-cursor-start text)
      "(string-cursor-start string) The cursor at the first character."
      (checked 'string-cursor-start text 0))

    (define (string-cursor-end text)
      "(string-cursor-end string) The cursor after the last character."
      (%checked-string-length 'string-cursor-end text))

    (define (moved who text cursor count step)
      (%check-count who count)
      (checked who text (+ (checked who text cursor) (* count step))))

    (define (string-cursor-next text cursor)
      "(string-cursor-next string cursor) The cursor after CURSOR."
      (moved 'string-cursor-next text cursor 1 1))

    (define (string-cursor-prev text cursor)
      "(string-cursor-prev string cursor) The cursor before CURSOR."
      (moved 'string-cursor-prev text cursor 1 -1))

    (define (string-cursor-forward text cursor count)
      "(string-cursor-forward string cursor count) The cursor COUNT characters later."
      (moved 'string-cursor-forward text cursor count 1))

    (define (string-cursor-back text cursor count)
      "(string-cursor-back string cursor count) The cursor COUNT characters earlier."
      (moved 'string-cursor-back text cursor count -1))

    (define (string-cursor=? a b) "(string-cursor=? a b) Whether A is at B." (= a b))
    (define (string-cursor<? a b) "(string-cursor<? a b) Whether A is before B." (< a b))
    (define (string-cursor>? a b) "(string-cursor>? a b) Whether A is after B." (> a b))
    (define (string-cursor<=? a b) "(string-cursor<=? a b) Whether A is not after B." (<= a b))
    (define (string-cursor>=? a b) "(string-cursor>=? a b) Whether A is not before B." (>= a b))

    (define (string-cursor-diff text start end)
      "(string-cursor-diff string start end) How many characters lie between the cursors."
      (- (checked 'string-cursor-diff text end) (checked 'string-cursor-diff text start)))

    (define (string-cursor->index text cursor)
      "(string-cursor->index string cursor) The index that CURSOR is at."
      (checked 'string-cursor->index text cursor))

    (define (string-index->cursor text index)
      "(string-index->cursor string index) The cursor at INDEX."
      (checked 'string-index->cursor text index))

    ;;; Searching

    (define (start-of range)
      (if (pair? range) (car range) 0))

    (define (end-of text range)
      (if (and (pair? range) (pair? (cdr range))) (cadr range) (string-length text)))

    (define (from-left search text test range)
      (or (apply search text test range) (end-of text range)))

    (define (from-right search text test range)
      (let ((index (apply search text test range)))
        (if index (+ index 1) (start-of range))))

    (define (string-index text test . range)
      "(string-index string test [start end]) The cursor at the first that passes TEST, or END."
      (from-left index text test range))

    (define (string-skip text test . range)
      "(string-skip string test [start end]) The cursor at the first that fails TEST, or END."
      (from-left skip text test range))

    (define (string-index-right text test . range)
      "(string-index-right string test [start end]) The cursor after the last to pass, or START."
      (from-right index-right text test range))

    (define (string-skip-right text test . range)
      "(string-skip-right string test [start end]) The cursor after the last to fail, or START."
      (from-right skip-right text test range))

    (define (part who text range)
      (let ((start (checked who text (start-of range))))
        (%check-between who (end-of text range) start (string-length text))
        (substring text start (end-of text range))))

    (define (string-contains-right text pattern . ranges)
      "(string-contains-right string pattern [range ...]) The cursor at the last PATTERN, or #f."
      (let* ((who 'string-contains-right)
             (sought (part who pattern (if (> (length ranges) 2) (cddr ranges) '())))
             (at (string-contains (string-reverse (part who text ranges)) (string-reverse sought))))
        (and at (- (end-of text ranges) at (string-length sought)))))

    (define (fields text delimiter limit)
      (let next ((start 0) (splits 0) (found '()))
        (let ((at (cond ((eqv? splits limit) #f)
                        ((not (string-null? delimiter)) (string-contains text delimiter start))
                        (else (and (< (+ start 1) (string-length text)) (+ start 1))))))
          (if at
              (next (+ at (string-length delimiter)) (+ splits 1)
                    (cons (substring text start at) found))
              (reverse (cons (string-copy text start) found))))))

    (define string-split
      (case-lambda
        ((text delimiter)
         "(string-split string delimiter [grammar limit start end]) The fields between DELIMITERs."
         (string-split text delimiter 'infix #f))
        ((text delimiter grammar) (string-split text delimiter grammar #f))
        ((text delimiter grammar limit . range)
         (let ((text (part 'string-split text range))
               (delimiter (if (char? delimiter) (string delimiter) delimiter)))
           (%checked-string-length 'string-split delimiter)
           (when limit (%check-count 'string-split limit))
           (unless (memq grammar '(infix strict-infix prefix suffix))
             (%wrong-type 'string-split "infix, strict-infix, prefix or suffix" grammar))
           (let ((found (fields text delimiter limit)))
             (cond ((string-null? text)
                    (when (eq? grammar 'strict-infix)
                      (%wrong-type 'string-split "a string that is not empty for strict-infix"
                                   text))
                    '())
                   ((and (eq? grammar 'prefix) (string-null? (car found))) (cdr found))
                   ((and (eq? grammar 'suffix) (string-null? (last found))) (drop-right found 1))
                   (else found)))))))))
