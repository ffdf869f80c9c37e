;; The machine behind regular expressions: Thompson's construction, run by Pike's method.
;; - A search reads each character once, and visits each node at most once for it.
;; - A search may read far past its match, in threads that then all fail. The next one runs those
;;   again, to drop its own that come to the same node and index. So no index is read more often
;;   than there are nodes, and finding all the matches is linear too. Reps does the like with a
;;   table, in "Maximal-munch tokenization in linear time".
;; - A program never changes. All that a search writes is in its scan, so threads share programs.
;; - A tree is one of these. Its TESTs take a character, and its CHECKs a scan and an index.
;;     char  (set . test)  (assert . check)  (seq tree ...)  (or tree ...)
;;     (submatch number tree)  (repeat least most greedy? tree), where MOST may be #f

(define-library (tally private regexp machine)
  (import (scheme base) (only (srfi 1) fold fold-right))
  (export make-program make-scan scan-text scan-start scan-end scan-note scan-search
          make-look-around)
  (begin
    ;;; Programs

    ;; DATUM is a character, a test, a check, a slot to save the index in, or a fork's first choice.
    (define-record-type <node>
      (make-node number kind datum next)
      node?
      (number node-number)
      (kind node-kind)
      (datum node-datum set-node-datum!)
      (next node-next set-node-next!))

    (define-record-type <program>
      (program entry size width step)
      program?
      (entry program-entry)
      (size program-size)   ; its nodes
      (width program-width) ; those at which a thread can wait
      (step program-step))  ; 1, or -1 to read the text backwards

    (define (make-program tree step)
      (define size 0)
      (define width 0)
      (define (node kind datum next)
        (when (memq kind '(char set accept)) (set! width (+ width 1)))
        (set! size (+ size 1))
        (make-node (- size 1) kind datum next))
      (define (fork greedy? again leave)
        (if greedy? (node 'fork again leave) (node 'fork leave again)))
      (define (one-or-more greedy? tree next)
        (let* ((turn (fork greedy? #f next))
               (body (emit tree turn)))
          (if greedy? (set-node-datum! turn body) (set-node-next! turn body))
          body))
      (define (repeat next least most greedy? tree)
        (define (copies count rest)
          (if (= count 0) rest (copies (- count 1) (emit tree rest))))
        (cond (most (do ((count least (+ count 1))
                         (rest next (fork greedy? (emit tree rest) next)))
                        ((= count most) (copies least rest))))
              ((= least 0) (fork greedy? (one-or-more greedy? tree next) next))
              (else (copies (- least 1) (one-or-more greedy? tree next)))))
      (define (emit tree next)
        (case (if (char? tree) 'char (car tree))
          ((char) (node 'char tree next))
          ((set assert) (node (car tree) (cdr tree) next))
          ((seq) ((if (= step 1) fold-right fold) emit next (cdr tree)))
          ((or) (let ((choices (reverse (cdr tree))))
                  (fold (lambda (choice others) (node 'fork (emit choice next) others))
                        (emit (car choices) next)
                        (cdr choices))))
          ((submatch)
           (let ((slot (* 2 (cadr tree))))
             (node 'save slot (emit (list-ref tree 2) (node 'save (+ slot 1) next)))))
          (else (apply repeat next (cdr tree)))))
      (let ((entry (emit tree (node 'accept #f #f))))
        (program entry size width step)))

    ;;; Scans

    ;; A stretch of text, with what its searches have learned about it.
    (define-record-type <scan>
      (scan text start end notes)
      scan?
      (text scan-text)
      (start scan-start)
      (end scan-end)
      (notes scan-notes)) ; a vector, in which each program and check may have a place

    (define (make-scan text start end places)
      (scan text start end (make-vector places #f)))

    ;; The note at PLACE, which is (MAKE argument) the first time.
    (define (scan-note scan place make argument)
      (or (vector-ref (scan-notes scan) place)
          (let ((note (make argument)))
            (vector-set! (scan-notes scan) place note)
            note)))

    ;; A thread is three elements of a queue: its node, where it began, and its saved indices.
    ;; Earlier threads have priority. A node was visited at this index if its mark is the clock.
    ;; A thread that is known to fail began at -1.
    (define-record-type <machine>
      (machine marks clock queue spare failing failing-index)
      machine?
      (marks machine-marks)
      (clock machine-clock set-machine-clock!)
      (queue machine-queue)
      (spare machine-spare)
      (failing machine-failing set-machine-failing!) ; the nodes of those just past the last match
      (failing-index machine-failing-index set-machine-failing-index!))

    (define (make-machine program)
      (let ((room (* 3 (program-width program))))
        (machine (make-vector (program-size program) -1) 0 (make-vector room) (make-vector room)
                 '() #f)))

    (define (tick! machine)
      (set-machine-clock! machine (+ (machine-clock machine) 1)))

    ;; Adds the threads that NODE leads to at INDEX to QUEUE, after FILL. Returns the new fill.
    (define (follow machine scan queue fill node index origin saved)
      (let ((marks (machine-marks machine))
            (clock (machine-clock machine)))
        (let next ((node node) (fill fill) (saved saved))
          (if (eq? (vector-ref marks (node-number node)) clock)
              fill
              (let ((kind (node-kind node)))
                (vector-set! marks (node-number node) clock)
                (cond ((eq? kind 'fork)
                       (next (node-next node)
                             (follow machine scan queue fill (node-datum node) index origin saved)
                             saved))
                      ((eq? kind 'save)
                       (let ((saved (vector-copy saved)))
                         (vector-set! saved (node-datum node) index)
                         (next (node-next node) fill saved)))
                      ((eq? kind 'assert)
                       (if ((node-datum node) scan index) (next (node-next node) fill saved) fill))
                      (else (vector-set! queue fill node)
                            (vector-set! queue (+ fill 1) origin)
                            (vector-set! queue (+ fill 2) saved)
                            (+ fill 3))))))))

    ;; The threads in QUEUE, at INDEX, have outlived a match. If they find another, that comes here.
    (define (note-failing! machine queue fill index)
      (do ((i 0 (+ i 3)) (nodes '() (cons (vector-ref queue i) nodes)))
          ((= i fill)
           (set-machine-failing! machine nodes)
           (set-machine-failing-index! machine index))))

    ;; Starts QUEUE with the threads that are known to fail from INDEX, and returns its fill.
    (define (start-queue machine scan queue index unsaved)
      (if (eq? index (machine-failing-index machine))
          (fold (lambda (node fill) (follow machine scan queue fill node index -1 unsaved))
                0
                (machine-failing machine))
          0))

    ;; The first index from INDEX up to LIMIT at which a match could begin, going by the first node.
    ;; A backward run, whose limit is below it, skips nothing.
    (define (skip-ahead node text index limit)
      (define (until test)
        (do ((i index (+ i 1))) ((or (>= i limit) (test (string-ref text i))) i)))
      (let ((datum (node-datum node)))
        (case (node-kind node)
          ((char) (until (lambda (char) (eq? char datum))))
          ((set) (until datum))
          ((save) (skip-ahead (node-next node) text index limit))
          (else index))))

    ;; Runs PROGRAM from the index FROM, and from each later one too unless ANCHORED?. Returns the
    ;; index at which it stopped. (ACCEPT origin index saved) is told of each match, and answers:
    ;;   #f       go on as before
    ;;   longer   keep only the threads that began no later
    ;;   better   keep only the threads that have priority
    ;;   enough   stop
    (define (run program machine scan from anchored? unsaved accept)
      (let* ((text (scan-text scan))
             (step (program-step program))
             (limit (if (= step 1) (scan-end scan) (scan-start scan))))
        (tick! machine)
        (let at ((index from) (queue (machine-queue machine)) (spare (machine-spare machine))
                 (fill (start-queue machine scan (machine-queue machine) from unsaved))
                 (starting? #t))
          (let ((fill (if starting?
                          (follow machine scan queue fill (program-entry program)
                                  index index unsaved)
                          fill))
                (char (and (not (= index limit))
                           (string-ref text (if (= step 1) index (- index 1)))))
                (after (+ index step)))
            (tick! machine)
            (let next ((i 0) (filled (start-queue machine scan spare after unsaved))
                       (starting? (and starting? (not anchored?))) (latest #f))
              (if (or (= i fill) (and latest (> (vector-ref queue (+ i 1)) latest)))
                  (begin
                    (when latest (note-failing! machine spare filled after))
                    (cond ((not char) index)
                          ((and (> filled 0) (or starting? (>= (vector-ref spare (- filled 2)) 0)))
                           (at after spare queue filled starting?))
                          ((not starting?) index)
                          (else (tick! machine)
                                (at (skip-ahead (program-entry program) text after limit)
                                    spare queue 0 #t))))
                  (let* ((node (vector-ref queue i))
                         (kind (node-kind node)))
                    (cond ((eq? kind 'accept)
                           (let ((origin (vector-ref queue (+ i 1))))
                             (case (accept origin index (vector-ref queue (+ i 2)))
                               ((longer) (next (+ i 3) filled #f origin))
                               ((better) (next fill filled #f origin))
                               ((enough) index)
                               (else (next (+ i 3) filled starting? latest)))))
                          ((if (eq? kind 'char)
                               (eq? char (node-datum node))
                               (and char ((node-datum node) char)))
                           (next (+ i 3)
                                 (follow machine scan spare filled (node-next node) after
                                         (vector-ref queue (+ i 1)) (vector-ref queue (+ i 2)))
                                 starting?
                                 latest))
                          (else (next (+ i 3) filled starting? latest))))))))))

    ;; The leftmost match from FROM on, as a vector of the start and end of it and of each of its
    ;; SUBMATCHES, or #f. CHOICE is longest, first, or whole for one that must take all the text.
    ;; The program has the scan's place 0.
    (define (scan-search scan program submatches from choice anchored?)
      (define found #f)
      (define start #f)
      (define end #f)
      (run program (scan-note scan 0 make-machine program) scan from anchored?
           (make-vector (* 2 (+ submatches 1)) #f)
           (lambda (origin index saved)
             (and (or (not (eq? choice 'whole)) (= index (scan-end scan)))
                  (begin (set! found saved)
                         (set! start origin)
                         (set! end index)
                         (if (eq? choice 'longest) 'longer 'better)))))
      (and found (begin (vector-set! found 0 start) (vector-set! found 1 end) found)))

    ;;; Look-around
    ;; It is tried where it is asked for, until that has read as much as the text has. Then one pass
    ;; in the other direction finds every index at which it holds. So it is linear too.

    (define-record-type <look>
      (look machine credit table)
      look?
      (machine look-machine)
      (credit look-credit set-look-credit!)
      (table look-table set-look-table!))

    (define (scan-size scan)
      (+ (- (scan-end scan) (scan-start scan)) 1))

    (define (tabulate program scan)
      (let ((table (make-bytevector (scan-size scan) 0))
            (start (scan-start scan)))
        (run program (make-machine program) scan
             (if (= (program-step program) 1) start (scan-end scan)) #f #f
             (lambda (origin index saved) (bytevector-u8-set! table (- index start) 1) #f))
        table))

    ;; A check of whether TREE, which has no submatches, matches in the direction STEP.
    (define (make-look-around tree step place)
      (let ((away (make-program tree step))
            (toward (make-program tree (- step))))
        (define (make-look scan)
          (look (make-machine away) (scan-size scan) #f))
        (lambda (scan index)
          (let ((look (scan-note scan place make-look scan)))
            (when (and (< (look-credit look) 0) (not (look-table look)))
              (set-look-table! look (tabulate toward scan)))
            (if (look-table look)
                (= (bytevector-u8-ref (look-table look) (- index (scan-start scan))) 1)
                (let* ((found? #f)
                       (stop (run away (look-machine look) scan index #t #f
                                  (lambda (origin index saved) (set! found? #t) 'enough))))
                  (set-look-credit! look (- (look-credit look) (abs (- stop index)) 1))
                  found?))))))))
