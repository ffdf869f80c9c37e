;; SRFI 41, streams. They are not those of (sicp), whose first elements are not delayed.
;; - A stream holds a promise of () or of a cell, which has a promise of an element, and a stream.
;; - A step that skips an element returns another delayed stream, so a chain of them is forced in
;;   constant space, and nothing here keeps the head of a stream that it is going through.

(define-library (srfi 41)
  (import (scheme base) (scheme case-lambda) (scheme lazy) (only (srfi 1) circular-list))
  (export stream-null stream-cons stream? stream-null? stream-pair? stream-car stream-cdr
          stream-lambda define-stream list->stream port->stream stream stream->list stream-append
          stream-concat stream-constant stream-drop stream-drop-while stream-filter stream-fold
          stream-for-each stream-from stream-iterate stream-length stream-let stream-map
          stream-match stream-of stream-range stream-ref stream-reverse stream-scan stream-take
          stream-take-while stream-unfold stream-unfolds stream-zip)
  (begin
    (document stream? "(stream? object) Whether OBJECT is a stream of SRFI 41's.")
    (define-record-type <stream>
      (make-stream promise)
      stream?
      (promise stream-promise))

    (define (checked who object)
      (if (stream? object) object (%wrong-type who "a stream" object)))

    ;; The image cannot hold a promise, which is mutable. Forcing () gives ().
    (document stream-null "stream-null The stream with no elements.")
    (define stream-null (make-stream '()))

    (define (promise-of who object)
      (make-promise (stream-promise (checked who object))))

    (define-syntax lazily
      (syntax-rules ()
        ((_ who body ...) (make-stream (delay-force (promise-of 'who (let () body ...)))))))

    (define (make-cell element rest)
      (make-stream (make-promise (cons element rest))))

    (document stream-cons "(stream-cons first rest) A stream, with both parts delayed.")
    (define-syntax stream-cons
      (syntax-rules ()
        ((_ first rest) (make-cell (delay first) (lazily stream-cons rest)))))

    (document stream-lambda "(stream-lambda formals body ...) A procedure that delays a stream.")
    (define-syntax stream-lambda
      (syntax-rules ()
        ((_ formals first body ...) (lambda formals (lazily stream-lambda first body ...)))))

    (document define-stream "(define-stream (name . formals) body ...) Defines a stream-lambda.")
    (define-syntax define-stream
      (syntax-rules ()
        ((_ (name . formals) first body ...) (define name (stream-lambda formals first body ...)))))

    (document stream-let "(stream-let name ((variable value) ...) body ...) A delayed named let.")
    (define-syntax stream-let
      (syntax-rules ()
        ((_ name ((variable value) ...) first body ...)
         (let name ((variable value) ...) (lazily stream-let first body ...)))))

    (document stream "(stream element ...) A stream of the ELEMENTs, each delayed.")
    (define-syntax stream
      (syntax-rules ()
        ((_ element ...) (from-promises (list (delay element) ...)))))

    (define (from-promises promises)
      (if (null? promises) stream-null (make-cell (car promises) (from-promises (cdr promises)))))

    ;; Its cell, or ().
    (define (forced who items)
      (force (stream-promise (checked who items))))

    (define (element cell) (force (car cell)))

    (define (nonempty who items)
      (let ((cell (forced who items)))
        (if (pair? cell) cell (%wrong-type who "a stream that is not empty" items))))

    (define (stream-null? object)
      "(stream-null? object) Whether OBJECT is a stream with no elements."
      (and (stream? object) (null? (force (stream-promise object)))))

    (define (stream-pair? object)
      "(stream-pair? object) Whether OBJECT is a stream with some elements."
      (and (stream? object) (pair? (force (stream-promise object)))))

    (define (stream-car items)
      "(stream-car stream) The first element."
      (element (nonempty 'stream-car items)))

    (define (stream-cdr items)
      "(stream-cdr stream) The stream of all but the first element."
      (cdr (nonempty 'stream-cdr items)))

    ;; A delayed stream: that of BODY, with CELL as the first of ITEMS, or the empty one.
    (define-syntax with-cell
      (syntax-rules ()
        ((_ (cell who items) body ...)
         (lazily who
           (let ((cell (forced 'who items))) (if (null? cell) stream-null (begin body ...)))))))

    (define (check-arguments who procedure . streams)
      (%check-procedure who procedure)
      (for-each (lambda (items) (checked who items)) streams))

    ;;; Making streams

    (define (list->stream items)
      "(list->stream list) A stream of the elements."
      (unless (list? items) (%wrong-type 'list->stream "a list" items))
      (stream-unfold car pair? cdr items))

    (define port->stream
      (case-lambda
        (()
         "(port->stream [port]) A stream of the characters that are read from PORT."
         (port->stream (current-input-port)))
        ((port)
         (unless (input-port? port) (%wrong-type 'port->stream "an input port" port))
         (stream-let next ()
           (let ((char (read-char port)))
             (if (eof-object? char) stream-null (stream-cons char (next))))))))

    (define (stream-constant . items)
      "(stream-constant element ...) A stream of the ELEMENTs, over and over."
      (if (null? items) stream-null (stream-unfold car pair? cdr (apply circular-list items))))

    (define (stream-unfold make more? step seed)
      "(stream-unfold make more? step seed) A stream of MAKE's result for each seed."
      (for-each (lambda (x) (%check-procedure 'stream-unfold x)) (list make more? step))
      (stream-let next ((seed seed))
        (if (more? seed) (stream-cons (make seed) (next (step seed))) stream-null)))

    (define (stream-iterate step seed)
      "(stream-iterate step seed) The stream of SEED, (STEP SEED) and so on."
      (%check-procedure 'stream-iterate step)
      (let next ((seed seed)) (stream-cons seed (next (step seed)))))

    (define (check-numbers who number? . numbers)
      (for-each (lambda (x) (unless (number? x) (%wrong-type who "a number" x))) numbers))

    (define stream-from
      (case-lambda
        ((first)
         "(stream-from first [step]) The endless stream of the numbers from FIRST."
         (stream-from first 1))
        ((first step)
         (check-numbers 'stream-from number? first step)
         (stream-iterate (lambda (x) (+ x step)) first))))

    (define stream-range
      (case-lambda
        ((first past)
         "(stream-range first past [step]) The stream of the numbers from FIRST, short of PAST."
         (check-numbers 'stream-range real? first past)
         (stream-range first past (if (< first past) 1 -1)))
        ((first past step)
         (check-numbers 'stream-range real? first past step)
         (stream-unfold values
                        (lambda (x) (if (> step 0) (< x past) (> x past)))
                        (lambda (x) (+ x step))
                        first))))

    (define (stream-unfolds step seed)
      "(stream-unfolds step seed) Streams. (STEP seed) gives the next seed, and then for each \
       stream a list of an element, #f for none, or () for its end."
      (define (rounds seed)
        (lazily stream-unfolds
          (let-values (((next . results) (step seed)))
            (make-cell (make-promise (list->vector results)) (rounds next)))))
      (define (column index rounds)
        (with-cell (cell stream-unfolds rounds)
          (let add ((result (vector-ref (element cell) index)) (first? #t))
            (cond ((pair? result) (stream-cons (car result) (add (cdr result) #f)))
                  ((and first? (null? result)) stream-null)
                  (else (column index (cdr cell)))))))
      (%check-procedure 'stream-unfolds step)
      (let ((all (rounds seed)))
        (apply values
               (map (lambda (index) (column index all)) (iota (vector-length (stream-car all)))))))

    ;;; Streams from streams

    (define (followed-by items others)
      (lazily stream-concat
        (let ((cell (forced 'stream-concat items)))
          (if (pair? cell) (make-cell (car cell) (followed-by (cdr cell) others)) others))))

    (define (stream-append . streams)
      "(stream-append stream ...) A stream of the elements of each in turn."
      (let next ((streams streams))
        (cond ((null? streams) stream-null)
              ((null? (cdr streams)) (checked 'stream-append (car streams)))
              (else (followed-by (checked 'stream-append (car streams)) (next (cdr streams)))))))

    (define (stream-concat streams)
      "(stream-concat stream) A stream of the elements of each of STREAM's streams in turn."
      (checked 'stream-concat streams)
      (with-cell (cell stream-concat streams)
        (followed-by (element cell) (stream-concat (cdr cell)))))

    (define (stream-take count items)
      "(stream-take count stream) A stream of at most the first COUNT elements."
      (%check-count 'stream-take count)
      (checked 'stream-take items)
      (if (= count 0)
          stream-null
          (with-cell (cell stream-take items)
            (make-cell (car cell) (stream-take (- count 1) (cdr cell))))))

    (define (stream-drop count items)
      "(stream-drop count stream) A stream of all but the first COUNT elements."
      (%check-count 'stream-drop count)
      (checked 'stream-drop items)
      (if (= count 0)
          items
          (with-cell (cell stream-drop items) (stream-drop (- count 1) (cdr cell)))))

    (define (stream-take-while wanted? items)
      "(stream-take-while wanted? stream) A stream of the elements before the first that fails."
      (check-arguments 'stream-take-while wanted? items)
      (let next ((items items))
        (with-cell (cell stream-take-while items)
          (if (wanted? (element cell)) (make-cell (car cell) (next (cdr cell))) stream-null))))

    (define (stream-drop-while unwanted? items)
      "(stream-drop-while unwanted? stream) A stream of the elements from the first that fails."
      (check-arguments 'stream-drop-while unwanted? items)
      (let next ((items items))
        (with-cell (cell stream-drop-while items)
          (if (unwanted? (element cell)) (next (cdr cell)) items))))

    (define (stream-filter wanted? items)
      "(stream-filter wanted? stream) A stream of the elements that satisfy WANTED?."
      (check-arguments 'stream-filter wanted? items)
      (let next ((items items))
        (with-cell (cell stream-filter items)
          (if (wanted? (element cell))
              (make-cell (car cell) (next (cdr cell)))
              (next (cdr cell))))))

    ;; A list of the cell of each of STREAMS, or #f if one has ended.
    (define (cells-of who streams)
      (let next ((streams streams) (cells '()))
        (if (null? streams)
            (reverse cells)
            (let ((cell (forced who (car streams))))
              (and (pair? cell) (next (cdr streams) (cons cell cells)))))))

    ;; A delayed element keeps the promises of its arguments, and not the streams after them.
    (define (mapping who procedure streams)
      (apply check-arguments who procedure streams)
      (stream-let next ((streams streams))
        (let ((cells (cells-of who streams)))
          (if cells
              (let ((promises (map car cells)))
                (make-cell (delay (apply procedure (map force promises))) (next (map cdr cells))))
              stream-null))))

    (define (stream-map procedure items . others)
      "(stream-map procedure stream ...) A stream of PROCEDURE's results for their elements."
      (mapping 'stream-map procedure (cons items others)))

    (define (stream-zip items . others)
      "(stream-zip stream ...) A stream of lists of an element from each."
      (mapping 'stream-zip list (cons items others)))

    (define (stream-scan combine initial items)
      "(stream-scan combine initial stream) A stream of INITIAL and each (COMBINE so-far element)."
      (check-arguments 'stream-scan combine items)
      (let next ((result initial) (items items))
        (make-cell (delay result)
                   (with-cell (cell stream-scan items)
                     (next (combine result (element cell)) (cdr cell))))))

    (define (fold-cells who combine result items)
      (let ((cell (forced who items)))
        (if (null? cell)
            result
            (let ((rest (cdr cell))) (fold-cells who combine (combine result (car cell)) rest)))))

    (define (stream-reverse items)
      "(stream-reverse stream) A stream of the elements, last first."
      (checked 'stream-reverse items)
      (lazily stream-reverse
        (fold-cells 'stream-reverse (lambda (rest first) (make-cell first rest))
                    stream-null items)))

    ;;; Going through streams

    (define (stream-fold combine initial items)
      "(stream-fold combine initial stream) The last (COMBINE result-so-far element)."
      (%check-procedure 'stream-fold combine)
      (fold-cells 'stream-fold (lambda (result first) (combine result (force first)))
                  initial items))

    (define (stream-for-each procedure items . others)
      "(stream-for-each procedure stream ...) Call PROCEDURE on their elements."
      (fold-cells 'stream-for-each (lambda (none call) (force call) none) (void)
                  (mapping 'stream-for-each procedure (cons items others))))

    (define (stream-length items)
      "(stream-length stream) How many elements it has."
      (fold-cells 'stream-length (lambda (count first) (+ count 1)) 0 items))

    (define stream->list
      (case-lambda
        ((items)
         "(stream->list [count] stream) A list of the elements, or of at most COUNT."
         (reverse
          (fold-cells 'stream->list (lambda (all first) (cons (force first) all)) '() items)))
        ((count items)
         (%check-count 'stream->list count)
         (stream->list (stream-take count (checked 'stream->list items))))))

    (define (stream-ref items index)
      "(stream-ref stream index) The element at INDEX."
      (%check-count 'stream-ref index)
      (let next ((cell (forced 'stream-ref items)) (left index))
        (cond ((null? cell) (%wrong-type 'stream-ref "an index within the stream" index))
              ((= left 0) (element cell))
              (else (next (forced 'stream-ref (cdr cell)) (- left 1))))))

    ;;; Patterns and comprehensions

    (document stream-match
      "(stream-match stream (pattern [fender] result) ...) The first RESULT whose pattern fits.")
    (define-syntax stream-match
      (syntax-rules ()
        ((_ items clause ...)
         (let ((whole (checked 'stream-match items))) (match-clauses whole clause ...)))))

    (define-syntax match-clauses
      (syntax-rules ()
        ((_ items) (%fail 'error "stream-match: no pattern fits the stream"))
        ((_ items (pattern result) clause ...) (match-clauses items (pattern #t result) clause ...))
        ((_ items (pattern fender result) clause ...)
         (let ((chosen (match-pattern items pattern () (and fender (lambda () result)))))
           (if chosen (chosen) (match-clauses items clause ...))))))

    ;; No element is forced until the whole shape is known to fit.
    (define-syntax match-pattern
      (syntax-rules (_)
        ((match items () bindings body) (and (stream-null? items) (let bindings body)))
        ((match items _ bindings body) (let bindings body))
        ((match items (_ . rest) bindings body)
         (and (stream-pair? items)
              (let ((later (stream-cdr items))) (match-pattern later rest bindings body))))
        ((match items (name . rest) (binding ...) body)
         (match-pattern items (_ . rest) (binding ... (name (stream-car items))) body))
        ((match items name (binding ...) body) (let (binding ... (name items)) body))))

    (document stream-of
      "(stream-of result clause ...) A stream of RESULTs. \
       A clause is (name in stream), (name is value) or a test.")
    (define-syntax stream-of
      (syntax-rules ()
        ((_ result clause ...) (lazily stream-of (comprehend result stream-null clause ...)))))

    ;; The results, and then the stream AFTER.
    (define-syntax comprehend
      (syntax-rules (in is)
        ((_ result after) (stream-cons result after))
        ((_ result after (name in items) clause ...)
         (stream-let next ((rest (checked 'stream-of items)))
           (if (stream-null? rest)
               after
               (let ((name (stream-car rest)) (later (stream-cdr rest)))
                 (comprehend result (next later) clause ...)))))
        ((_ result after (name is value) clause ...)
         (let ((name value)) (comprehend result after clause ...)))
        ((_ result after test clause ...) (if test (comprehend result after clause ...) after))))))
