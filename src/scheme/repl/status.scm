;; ,ps ,top and ,why. A guest can make any number of custodians and names, so each table is bounded.

(define repl-most-rows 100)
(define repl-bar-width 10)
(define repl-name-width 18)
(define repl-why-rows 8)

;;; The tree of custodians

;; What is shown of one custodian. A sandbox's evaluations are shown as part of the sandbox.
(define-record-type <repl-node>
  (make-repl-node custodian limit threads ready sandbox? children)
  repl-node?
  (custodian repl-node-custodian)
  (limit repl-node-limit)
  (threads repl-node-threads)
  (ready repl-node-ready)
  (sandbox? repl-node-sandbox?)
  (children repl-node-children))

(define (repl-node custodian)
  (let-values (((limit threads ready sandbox?) (%custodian-figures custodian)))
    (let* ((children (filter (lambda (child) (and child (not (custodian-shut-down? child))))
                             (vector->list (%custodian-children custodian))))
           (parts (if sandbox? (map repl-node children) '())))
      (define (total own field)
        (let add ((parts parts) (sum own))
          (if (null? parts) sum (add (cdr parts) (+ sum (field (car parts)))))))
      (make-repl-node custodian limit (total threads repl-node-threads)
                      (total ready repl-node-ready) sandbox?
                      (if sandbox?
                          (let gather ((parts parts))
                            (if (null? parts)
                                '()
                                (append (repl-node-children (car parts)) (gather (cdr parts)))))
                          children)))))

(define (repl-bar color? bytes limit)
  (if limit
      (let* ((part (if (> limit 0) (min 1 (/ bytes limit)) 1))
             (filled (round (* part repl-bar-width))))
        (string-append "["
                       (repl-paint color?
                                   (cond ((< part 0.6) 'green) ((< part 0.9) 'yellow) (else 'red))
                                   (make-string filled #\#))
                       (make-string (- repl-bar-width filled) #\.)
                       "]"))
      (make-string (+ repl-bar-width 2) #\space)))

;; POOLING is the share and the available memory, or is empty.
(define (repl-row id name bar charge limit peak cpu pooling threads state)
  (repl-join (append (list (repl-pad id 3) (repl-pad name (- repl-name-width)) bar
                           (repl-pad charge 6) (repl-pad limit 5) (repl-pad peak 5)
                           (repl-pad cpu 7))
                     (map repl-pad pooling '(7 5))
                     (list (repl-pad threads 3) state))
             " "))

(define (repl-pooling? repl)
  (%custodian-share (repl-root repl)))

(define (repl-pooling custodian root?)
  (let ((share (%custodian-share custodian)))
    (cond ((not share) '())
          ((custodian-shut-down? custodian) '("-" "-"))
          (else
           (let* ((weight (if (integer? (cdr share)) (exact (cdr share)) (cdr share)))
                  (text (format "~a/~a" (car share) weight)))
             (list (cond (root? "-")
                         ((> (string-length text) 7) (string-append (substring text 0 5) ".."))
                         (else text))
                   (repl-size (custodian-available-memory custodian))))))))

(define (repl-node-row repl node prefix color?)
  (let* ((custodian (repl-node-custodian node))
         (root? (eq? custodian (repl-root repl)))
         (job (repl-job-of repl custodian))
         (name (cond (root? "repl")
                     ((or job (repl-node-sandbox? node)) (repl-sandbox-name custodian))
                     (else "custodian")))
         (room (max 6 (- repl-name-width (string-length prefix))))
         (excess (- (string-length name) room))
         (limit (repl-node-limit node))
         (threads (- (repl-node-threads node) (if root? (length (repl-watchers repl)) 0))))
    (repl-row (number->string (repl-id repl custodian))
              (string-append prefix
                             (if (> excess 0)
                                 (string-append ".." (string-copy name (+ excess 2)))
                                 name))
              (repl-bar color? (current-memory-use custodian) limit)
              (repl-size (current-memory-use custodian))
              (if limit (repl-size limit) "-")
              (repl-size (custodian-peak-memory custodian))
              (repl-seconds (custodian-cpu-time custodian))
              (repl-pooling custodian root?)
              (number->string threads)
              (cond ((and job (repl-job-ending job)))
                    ((custodian-shutdown-reason custodian) => symbol->string)
                    ((> (repl-node-ready node) 0) "running")
                    ((and (> threads 0) (not root?)) "waiting")
                    (else "idle")))))

;; The lines of the table, with at most MOST custodians.
(define (repl-tree-lines repl most color?)
  (let ((lines '()) (count 0))
    (define (add! custodian prefix indent extra)
      (let ((node (repl-node custodian)))
        (set! count (+ count 1))
        (set! lines (cons (repl-node-row repl node prefix color?) lines))
        (let next ((children (append (repl-node-children node) extra)))
          (cond ((null? children))
                ((>= count most)
                 (unless (equal? (car lines) "    ...") (set! lines (cons "    ..." lines))))
                (else
                 (let ((last? (null? (cdr children))))
                   (add! (car children)
                         (string-append indent (if last? "`-" "|-"))
                         (if (< (string-length indent) 10)
                             (string-append indent (if last? "  " "| "))
                             indent)
                         '()))
                 (next (cdr children)))))))
    (add! (repl-root repl) "" ""
          (filter custodian-shut-down? (reverse (map repl-job-custodian (repl-jobs repl)))))
    (cons (repl-paint color? 'bold (repl-row "ID" "NAME" (repl-pad "MEMORY" (- -2 repl-bar-width))
                                             "CHARGE" "LIMIT" "PEAK" "CPU"
                                             (if (repl-pooling? repl) '("SHARE" "AVAIL") '())
                                             "THR" "STATE"))
          (reverse lines))))

(define (repl-ps repl words)
  (unless (null? words) (raise 'usage))
  (collect-garbage)
  (apply repl-print (repl-tree-lines repl repl-most-rows (repl-color? repl)))
  'done)

;; No line may wrap. Where one might, there is no color, so that its length is its width.
(define (repl-top-frame repl)
  (let* ((size (%terminal-size))
         (color? (and (repl-color? repl) (>= (cdr size) (if (repl-pooling? repl) 94 80)))))
    (define (clip line)
      (if (or color? (< (string-length line) (cdr size))) line (substring line 0 (- (cdr size) 1))))
    (repl-join (map clip (append (repl-tree-lines repl (max 1 (- (car size) 4)) color?)
                                 '("Press any key to stop." "")))
               "\n")))

;; Measuring takes a full collection, so a large heap is measured less often.
(define (repl-top repl words)
  (when (and (null? words) (repl-editor? repl))
    (dynamic-wind
     void
     (lambda ()
       (let refresh ()
         (let ((start (current-gc-milliseconds)))
           (collect-garbage)
           (%start-entry (repl-top-frame repl) #f)
           (unless (or (repl-await-entry (max 0.5 (/ (- (current-gc-milliseconds) start) 100)))
                       (thread-try-receive))
             (refresh)))))
     %cancel-entry))
  (repl-ps repl words))

;;; What a custodian keeps

;; The variables that CUSTODIAN's code could name, with those that their libraries export.
(define (repl-variable-cells repl custodian)
  (let ((cells (make-hash-table eq?)))
    (define (add! entry)
      (let ((cell (binding-exported (cdr entry))))
        (when (%cell? cell) (hash-table-set! cells cell #t))))
    (for-each (lambda (top-level)
                (when top-level
                  (for-each add! (namespace-entries (top-level-namespace top-level)))
                  (for-each (lambda (library)
                              (when (hash-table? (cdr library))
                                (for-each add! (hash-table->alist (cdr library)))))
                            (top-level-libraries top-level))))
              (map %custodian-top-level
                   (cons custodian
                         (cons (repl-root repl) (map repl-job-custodian (repl-jobs repl))))))
    (list->vector (hash-table-keys cells))))

;; Pairs of bytes and what holds them, largest first.
(define (repl-holders repl custodian)
  (let* ((cells (repl-variable-cells repl custodian))
         (figures (%custodian-holders custodian cells))
         (holders '()))
    (define (name-of symbol)
      (if (symbol? symbol) (repl-plain (symbol->string symbol) 40) "a procedure with no name"))
    (define (add! bytes describe)
      (when (and bytes (> bytes 0)) (set! holders (cons (cons bytes describe) holders))))
    (do ((i 0 (+ i 1))) ((= i (vector-length cells)))
      (add! (vector-ref figures i)
            (lambda () (string-append "variable " (name-of (%cell-name (vector-ref cells i)))))))
    (do ((i (vector-length cells) (+ i 3))) ((not (vector-ref figures (+ i 1))))
      (add! (vector-ref figures (+ i 2))
            (lambda () (string-append (repl-count (vector-ref figures (+ i 1)) "frame")
                                      " of " (name-of (vector-ref figures i))))))
    (map (lambda (holder) (cons (car holder) ((cdr holder))))
         (repl-first (sort holders (lambda (a b) (> (car a) (car b)))) repl-why-rows))))

(define (repl-why repl words)
  (let* ((custodian (repl-named-custodian repl words (repl-custodian repl)))
         (id (number->string (repl-id repl custodian)))
         (types (if (custodian-shut-down? custodian) '() (custodian-memory-report custodian)))
         (total (apply + (map caddr types))))
    (define (row bytes text)
      (string-append (repl-pad (repl-size bytes) 8)
                     (repl-pad (number->string (min 100 (round (/ (* 100 bytes) (max total 1))))) 5)
                     "%  " text))
    (define (section title rows)
      (unless (null? rows)
        (apply repl-print (repl-paint (repl-color? repl) 'bold title) rows)))
    (when (custodian-shut-down? custodian)
      (repl-fail id " has ended, and keeps nothing; its peak was "
                 (repl-size (custodian-peak-memory custodian))))
    (let ((holders (repl-holders repl custodian)))
      (repl-print (string-append id " keeps " (repl-size total) "."))
      (section "By type:"
               (map (lambda (type)
                      (row (caddr type) (string-append (symbol->string (car type))
                                                       " (" (number->string (cadr type)) ")")))
                    (repl-first types repl-why-rows)))
      (section "Held by:" (map (lambda (holder) (row (car holder) (cdr holder))) holders))
      'done)))
