;; SRFI 158, generators and accumulators.
;; - A generator that has ended lets go of its sources, and never calls them again.

(define-library (srfi 158)
  (import (scheme base) (scheme case-lambda) (only (srfi 1) circular-list))
  (export generator circular-generator make-iota-generator make-range-generator
          make-coroutine-generator list->generator vector->generator reverse-vector->generator
          string->generator bytevector->generator make-for-each-generator make-unfold-generator
          gcons* gappend gflatten ggroup gmerge gmap gcombine gfilter gremove gstate-filter gtake
          gdrop gtake-while gdrop-while gdelete gdelete-neighbor-dups gindex gselect
          generator->list generator->reverse-list generator->vector generator->vector!
          generator->string generator-fold generator-for-each generator-map->list generator-find
          generator-count generator-any generator-every generator-unfold
          make-accumulator count-accumulator list-accumulator reverse-list-accumulator
          vector-accumulator reverse-vector-accumulator vector-accumulator! string-accumulator
          bytevector-accumulator bytevector-accumulator! sum-accumulator product-accumulator)
  (begin
    (define (check-procedures who . procedures)
      (for-each (lambda (procedure) (%check-procedure who procedure)) procedures))

    ;; A generator that calls NEXT until that ends.
    (define (until-end next)
      (lambda ()
        (let ((item (next)))
          (when (eof-object? item) (set! next eof-object))
          item)))

    ;; Evaluates BODY with ITEM as the next of SOURCE, or else gives the end.
    (define-syntax with-next
      (syntax-rules ()
        ((_ (item source) body ...)
         (let ((item (source))) (if (eof-object? item) item (begin body ...))))))

    ;;; Making generators

    (define (list->generator items)
      "(list->generator list) A generator of the elements."
      (unless (or (pair? items) (null? items)) (%wrong-type 'list->generator "a list" items))
      (lambda ()
        (if (pair? items)
            (let ((item (car items))) (set! items (cdr items)) item)
            (begin (%list-end 'list->generator items) (eof-object)))))

    (define (generator . items)
      "(generator item ...) A generator of the ITEMs."
      (list->generator items))

    (define (circular-generator item . items)
      "(circular-generator item ...) A generator of the ITEMs, over and over."
      (list->generator (apply circular-list item items)))

    ;; MORE? is given the count so far and the next number.
    (define (counting who start step more?)
      (for-each (lambda (x) (unless (number? x) (%wrong-type who "a number" x))) (list start step))
      (let ((start (if (exact? step) start (inexact start))) (count 0))
        (lambda ()
          (let ((number (+ start (* count step))))
            (if (more? count number) (begin (set! count (+ count 1)) number) (eof-object))))))

    (define make-iota-generator
      (case-lambda
        ((size)
         "(make-iota-generator count [start step]) A generator of COUNT numbers."
         (make-iota-generator size 0 1))
        ((size start) (make-iota-generator size start 1))
        ((size start step)
         (unless (real? size) (%wrong-type 'make-iota-generator "a count" size))
         (counting 'make-iota-generator start step (lambda (count number) (< count size))))))

    (define make-range-generator
      (case-lambda
        ((start)
         "(make-range-generator start [end step]) A generator of the numbers from START, below END."
         (counting 'make-range-generator start 1 (lambda (count number) #t)))
        ((start end) (make-range-generator start end 1))
        ((start end step)
         (unless (real? end) (%wrong-type 'make-range-generator "a real number" end))
         (counting 'make-range-generator start step (lambda (count number) (< number end))))))

    ;; Whichever side is waiting is the only one whose continuation is kept.
    (define (make-coroutine-generator producer)
      "(make-coroutine-generator producer) A generator of what (PRODUCER yield) gives to YIELD."
      (define waiting #f)
      (define (switch item)
        (call/cc (lambda (here)
                   (let ((there waiting))
                     (set! waiting here)
                     (there item)))))
      (%check-procedure 'make-coroutine-generator producer)
      (set! waiting (lambda (none) (producer switch) (switch (eof-object))))
      (until-end (lambda () (switch (void)))))

    (define (make-for-each-generator for-each collection)
      "(make-for-each-generator for-each collection) A generator of what FOR-EACH visits."
      (%check-procedure 'make-for-each-generator for-each)
      (make-coroutine-generator (lambda (yield) (for-each yield collection))))

    (define (make-unfold-generator stop? make step seed)
      "(make-unfold-generator stop? make step seed) A generator of MAKE's result for each seed."
      (check-procedures 'make-unfold-generator stop? make step)
      (until-end (lambda ()
                   (if (stop? seed)
                       (eof-object)
                       (let ((item (make seed))) (set! seed (step seed)) item)))))

    (define (indexing who size ref items range forwards?)
      (let ((start (if (pair? range) (car range) 0))
            (end (if (> (length range) 1) (cadr range) size)))
        (when (> (length range) 2) (%wrong-type who "no more arguments" (list-ref range 2)))
        (%check-between who start 0 size)
        (%check-between who end start size)
        (until-end (lambda ()
                     (cond ((>= start end) (eof-object))
                           (forwards? (set! start (+ start 1)) (ref items (- start 1)))
                           (else (set! end (- end 1)) (ref items end)))))))

    (define (checked-bytevector-length who object)
      (if (bytevector? object) (bytevector-length object) (%wrong-type who "a bytevector" object)))

    (define (vector->generator items . range)
      "(vector->generator vector [start end]) A generator of the elements."
      (let ((who 'vector->generator))
        (indexing who (%checked-vector-length who items) vector-ref items range #t)))

    (define (reverse-vector->generator items . range)
      "(reverse-vector->generator vector [start end]) A generator of the elements, last first."
      (let ((who 'reverse-vector->generator))
        (indexing who (%checked-vector-length who items) vector-ref items range #f)))

    (define (string->generator text . range)
      "(string->generator string [start end]) A generator of the characters."
      (let ((who 'string->generator))
        (indexing who (%checked-string-length who text) string-ref text range #t)))

    (define (bytevector->generator bytes . range)
      "(bytevector->generator bytevector [start end]) A generator of the bytes."
      (let ((who 'bytevector->generator))
        (indexing who (checked-bytevector-length who bytes) bytevector-u8-ref bytes range #t)))

    ;;; Generators from generators

    (define (gcons* first . rest)
      "(gcons* item ... generator) A generator of the ITEMs, and then of GENERATOR's."
      (let ((items (cons first rest)))
        (%check-procedure 'gcons* (list-ref items (length rest)))
        (lambda ()
          (let ((item (car items)))
            (if (null? (cdr items)) (item) (begin (set! items (cdr items)) item))))))

    (define (gappend . sources)
      "(gappend generator ...) A generator of the items of each in turn."
      (apply check-procedures 'gappend sources)
      (lambda ()
        (let next ()
          (if (null? sources)
              (eof-object)
              (let ((item ((car sources))))
                (if (eof-object? item) (begin (set! sources (cdr sources)) (next)) item))))))

    (define (gflatten source)
      "(gflatten generator) A generator of the elements of GENERATOR's lists."
      (define items '())
      (define (next)
        (if (pair? items)
            (let ((item (car items))) (set! items (cdr items)) item)
            (begin (%list-end 'gflatten items)
                   (with-next (more source) (set! items more) (next)))))
      (%check-procedure 'gflatten source)
      (until-end next))

    (define (grouping source size pad)
      (%check-procedure 'ggroup source)
      (unless (and (exact-integer? size) (> size 0)) (%wrong-type 'ggroup "a positive size" size))
      (let ((source (until-end source)))
        (lambda ()
          (let ((items (generator->list source size)))
            (if (null? items) (eof-object) (pad items))))))

    (define ggroup
      (case-lambda
        ((source size)
         "(ggroup generator size [padding]) A generator of lists of SIZE items."
         (grouping source size values))
        ((source size padding)
         (grouping source size
                   (lambda (items) (append items (make-list (- size (length items)) padding)))))))

    (define (merge-two less? left right)
      (define a #f) ; a list of the item that is waiting on that side, or #f
      (define b #f)
      (until-end (lambda ()
                   (unless a (set! a (list (left))))
                   (unless b (set! b (list (right))))
                   (let ((x (car a)) (y (car b)))
                     (if (or (eof-object? y) (and (not (eof-object? x)) (not (less? y x))))
                         (begin (set! a #f) x)
                         (begin (set! b #f) y))))))

    (define (gmerge less? source . others)
      "(gmerge less? generator ...) One sorted generator from several. Ties go to the left."
      (apply check-procedures 'gmerge less? source others)
      (let merge ((sources (cons source others)) (count (+ (length others) 1)))
        (let ((half (quotient count 2)))
          (if (= count 1)
              (car sources)
              (merge-two less?
                         (merge sources half)
                         (merge (list-tail sources half) (- count half)))))))

    ;; A generator of a list of an item from each of SOURCES, up to the end of any.
    (define (abreast who procedure sources)
      (apply check-procedures who procedure sources)
      (lambda ()
        (let next ((sources sources) (items '()))
          (if (null? sources)
              (reverse items)
              (with-next (item (car sources)) (next (cdr sources) (cons item items)))))))

    (define (mapping who procedure source others)
      (if (null? others)
          (begin (check-procedures who procedure source)
                 (until-end (lambda () (with-next (item source) (procedure item)))))
          (let ((rows (abreast who procedure (cons source others))))
            (until-end (lambda () (with-next (items rows) (apply procedure items)))))))

    (define (gmap procedure source . others)
      "(gmap procedure generator ...) A generator of PROCEDURE's results for their items."
      (mapping 'gmap procedure source others))

    (define (gcombine procedure seed source . others)
      "(gcombine procedure seed generator ...) \
       A generator of the first value of (PROCEDURE item ... seed), whose second is the next seed."
      (let ((rows (abreast 'gcombine procedure (cons source others))))
        (until-end (lambda ()
                     (with-next (items rows)
                       (let-values (((item next) (apply procedure (append items (list seed)))))
                         (set! seed next)
                         item))))))

    (define (filtering who procedure source wanted?)
      (check-procedures who procedure source)
      (until-end (lambda ()
                   (let next () (with-next (item source) (if (wanted? item) item (next)))))))

    (define (gfilter wanted? source)
      "(gfilter wanted? generator) A generator of the items that satisfy WANTED?."
      (filtering 'gfilter wanted? source wanted?))

    (define (gremove unwanted? source)
      "(gremove unwanted? generator) A generator of the items that do not satisfy UNWANTED?."
      (filtering 'gremove unwanted? source (lambda (item) (not (unwanted? item)))))

    (define (gstate-filter judge state source)
      "(gstate-filter judge state generator) \
       Filters by the first value of (JUDGE item state), whose second is the next state."
      (filtering 'gstate-filter judge source
                 (lambda (item)
                   (let-values (((wanted? next) (judge item state))) (set! state next) wanted?))))

    (define gtake
      (case-lambda
        ((source count)
         "(gtake generator count [padding]) A generator of the first COUNT items."
         (gtake source count (eof-object)))
        ((source count padding)
         (%check-procedure 'gtake source)
         (%check-count 'gtake count)
         (let ((source (until-end source)))
           (until-end (lambda ()
                        (if (= count 0)
                            (eof-object)
                            (let ((item (source)))
                              (set! count (- count 1))
                              (if (eof-object? item) padding item)))))))))

    (define (gdrop source count)
      "(gdrop generator count) A generator of all but the first COUNT items."
      (%check-count 'gdrop count)
      (filtering 'gdrop source source
                 (lambda (item) (or (= count 0) (begin (set! count (- count 1)) #f)))))

    (define (gtake-while wanted? source)
      "(gtake-while wanted? generator) A generator of the items before the first that fails."
      (check-procedures 'gtake-while wanted? source)
      (until-end (lambda () (with-next (item source) (if (wanted? item) item (eof-object))))))

    (define (gdrop-while unwanted? source)
      "(gdrop-while unwanted? generator) A generator of the items from the first that fails."
      (let ((begun? #f))
        (filtering 'gdrop-while unwanted? source
                   (lambda (item) (set! begun? (or begun? (not (unwanted? item)))) begun?))))

    (define gdelete
      (case-lambda
        ((unwanted source)
         "(gdelete item generator [same?]) A generator of the items that are not ITEM."
         (gdelete unwanted source equal?))
        ((unwanted source same?)
         (filtering 'gdelete same? source (lambda (item) (not (same? unwanted item)))))))

    (define gdelete-neighbor-dups
      (case-lambda
        ((source)
         "(gdelete-neighbor-dups generator [same?]) A generator of the first item of each run."
         (gdelete-neighbor-dups source equal?))
        ((source same?)
         (let ((last (eof-object)))
           (filtering 'gdelete-neighbor-dups same? source
                      (lambda (item)
                        (and (or (eof-object? last) (not (same? last item)))
                             (begin (set! last item) #t))))))))

    (define (gindex source indices)
      "(gindex generator indices) A generator of the items at the rising INDICES, a generator."
      (define passed 0)
      (check-procedures 'gindex source indices)
      (until-end (lambda ()
                   (with-next (index indices)
                     (unless (and (exact-integer? index) (>= index passed))
                       (%wrong-type 'gindex "a later index" index))
                     (let next ()
                       (with-next (item source)
                         (set! passed (+ passed 1))
                         (if (> passed index) item (next))))))))

    (define (gselect source truths)
      "(gselect generator truths) A generator of the items for which the generator TRUTHS is true."
      (check-procedures 'gselect source truths)
      (until-end (lambda ()
                   (let next ()
                     (with-next (item source)
                       (with-next (wanted? truths) (if wanted? item (next))))))))

    ;;; Using generators up

    (define (fold-items combine result source)
      (let ((item (source)))
        (if (eof-object? item) result (fold-items combine (combine item result) source))))

    ;; OPTIONS may hold the most to take.
    (define (items-reversed who source options)
      (%check-procedure who source)
      (when (> (length options) 1) (%wrong-type who "no more arguments" (cadr options)))
      (when (pair? options) (%check-count who (car options)))
      (fold-items cons '() (if (pair? options) (gtake source (car options)) source)))

    (define (generator->list source . options)
      "(generator->list generator [count]) A list of its items, or of at most COUNT."
      (reverse (items-reversed 'generator->list source options)))

    (define (generator->reverse-list source . options)
      "(generator->reverse-list generator [count]) A list of its items, last first."
      (items-reversed 'generator->reverse-list source options))

    (define (generator->vector source . options)
      "(generator->vector generator [count]) A vector of its items, or of at most COUNT."
      (reverse-list->vector (items-reversed 'generator->vector source options)))

    (define (generator->string source . options)
      "(generator->string generator [count]) A string of its characters, or of at most COUNT."
      (list->string (reverse (items-reversed 'generator->string source options))))

    (define (generator->vector! target at source)
      "(generator->vector! vector at generator) Fill VECTOR from AT on, and say with how many."
      (let ((size (%checked-vector-length 'generator->vector! target)))
        (%check-between 'generator->vector! at 0 size)
        (%check-procedure 'generator->vector! source)
        (fold-items (lambda (item count) (vector-set! target (+ at count) item) (+ count 1))
                    0
                    (gtake source (- size at)))))

    (define (fold-abreast who procedure combine initial sources)
      (fold-items combine initial (abreast who procedure sources)))

    (define (generator-fold combine initial source . others)
      "(generator-fold combine initial generator ...) The last (COMBINE item ... result-so-far)."
      (check-procedures 'generator-fold combine source)
      (if (null? others)
          (fold-items combine initial source)
          (fold-abreast 'generator-fold combine
                        (lambda (items result) (apply combine (append items (list result))))
                        initial
                        (cons source others))))

    (define (generator-for-each procedure source . others)
      "(generator-for-each procedure generator ...) Call PROCEDURE on their items."
      (fold-abreast 'generator-for-each procedure (lambda (items none) (apply procedure items) none)
                    (void) (cons source others)))

    (define (generator-map->list procedure source . others)
      "(generator-map->list procedure generator ...) A list of PROCEDURE's results for their items."
      (reverse (fold-abreast 'generator-map->list procedure
                             (lambda (items results) (cons (apply procedure items) results))
                             '() (cons source others))))

    (define (generator-find wanted? source)
      "(generator-find wanted? generator) The first item that satisfies WANTED?, or #f."
      (let ((item ((filtering 'generator-find wanted? source wanted?))))
        (and (not (eof-object? item)) item)))

    (define (generator-count wanted? source)
      "(generator-count wanted? generator) How many items satisfy WANTED?."
      (check-procedures 'generator-count wanted? source)
      (fold-items (lambda (item count) (if (wanted? item) (+ count 1) count)) 0 source))

    ;; The first answer from TEST whose truth is SOUGHT, or else the last.
    (define (first-answer who test sought source)
      (check-procedures who test source)
      (let next ((answer (not sought)))
        (let ((item (if (if answer sought (not sought)) (eof-object) (source))))
          (if (eof-object? item) answer (next (test item))))))

    (define (generator-any test source)
      "(generator-any test generator) TEST's first true answer for an item, or #f."
      (first-answer 'generator-any test #t source))

    (define (generator-every test source)
      "(generator-every test generator) #f if TEST fails for an item, or else its last answer."
      (first-answer 'generator-every test #f source))

    (define (generator-unfold source unfold . arguments)
      "(generator-unfold generator unfold argument ...) What UNFOLD makes of the items."
      (check-procedures 'generator-unfold source unfold)
      (apply unfold eof-object? values (lambda (item) (source)) (source) arguments))

    ;;; Accumulators

    (define (make-accumulator combine state finish)
      "(make-accumulator combine state finish) \
       A procedure that folds each item into STATE, and gives (FINISH state) for an end of file."
      (check-procedures 'make-accumulator combine finish)
      (lambda (item)
        (if (eof-object? item) (finish state) (set! state (combine item state)))))

    (define (count-accumulator)
      "(count-accumulator) An accumulator that counts its items."
      (make-accumulator (lambda (item count) (+ count 1)) 0 values))

    (define (list-accumulator)
      "(list-accumulator) An accumulator of a list."
      (make-accumulator cons '() reverse))

    (define (reverse-list-accumulator)
      "(reverse-list-accumulator) An accumulator of a list, last first."
      (make-accumulator cons '() values))

    (define (vector-accumulator)
      "(vector-accumulator) An accumulator of a vector."
      (make-accumulator cons '() reverse-list->vector))

    (define (reverse-vector-accumulator)
      "(reverse-vector-accumulator) An accumulator of a vector, last first."
      (make-accumulator cons '() list->vector))

    (define (string-accumulator)
      "(string-accumulator) An accumulator of a string."
      (make-accumulator cons '() (lambda (chars) (list->string (reverse chars)))))

    (define (bytevector-accumulator)
      "(bytevector-accumulator) An accumulator of a bytevector."
      (make-accumulator cons '() (lambda (bytes) (apply bytevector (reverse bytes)))))

    (define (filling who size store! target at)
      (%check-between who at 0 size)
      (make-accumulator (lambda (item i) (store! target i item) (+ i 1)) at (lambda (i) target)))

    (define (vector-accumulator! target at)
      "(vector-accumulator! vector at) An accumulator that fills VECTOR from AT on."
      (let ((who 'vector-accumulator!))
        (filling who (%checked-vector-length who target) vector-set! target at)))

    (define (bytevector-accumulator! target at)
      "(bytevector-accumulator! bytevector at) An accumulator that fills BYTEVECTOR from AT on."
      (let ((who 'bytevector-accumulator!))
        (filling who (checked-bytevector-length who target) bytevector-u8-set! target at)))

    (define (sum-accumulator)
      "(sum-accumulator) An accumulator that adds its items."
      (make-accumulator + 0 values))

    (define (product-accumulator)
      "(product-accumulator) An accumulator that multiplies its items."
      (make-accumulator * 1 values))))

;; What SRFI 158 grew from.
(define-library (srfi 121)
  (reexport (only (srfi 158) generator make-iota-generator make-range-generator
                  make-coroutine-generator list->generator vector->generator
                  reverse-vector->generator string->generator bytevector->generator
                  make-for-each-generator make-unfold-generator gcons* gappend gcombine gfilter
                  gremove gtake gdrop gtake-while gdrop-while gdelete gdelete-neighbor-dups gindex
                  gselect generator->list generator->reverse-list generator->vector
                  generator->vector! generator->string generator-fold generator-for-each
                  generator-find generator-count generator-any generator-every generator-unfold)))
