;; MIT Scheme's procedures on lists, vectors, strings, symbols and numbers.

(define-library (tally private mit data)
  (import (tally system) (only (srfi 1) any every take drop-right drop-right! find remove last-pair)
          (only (srfi 13) string-contains string-pad string-index string-join))
  (export fold-left reduce-left list-head sublist except-last-pair except-last-pair!
          make-initialized-list list-search-positive del-assq del-assv del-assoc
          association-procedure make-initialized-vector subvector subvector->list vector-head
          vector-tail vector-grow vector-first vector-last string-head string-tail string-pad-left
          string-search-forward string-search-backward string-search-all substring?
          string-find-next-char burst-string string-splitter string-joiner* char->digit
          digit->char char-ascii? symbol-append
          symbol<? cube exact-rational? exact-nonnegative-integer? exact-positive-integer?
          floor->exact ceiling->exact round->exact truncate->exact integer-floor false?
          identity-procedure constant-procedure)
  (begin
    ;;; Lists

    (define (check-list who x)
      (unless (list? x) (%wrong-type who "a list" x)))

    (define (fold-left combine initial items . more)
      "(fold-left combine initial list ...) Calls (COMBINE result element ...) from the left."
      (%check-procedure 'fold-left combine)
      (if (null? more)
          (let next ((result initial) (rest items))
            (cond ((pair? rest) (next (combine result (car rest)) (cdr rest)))
                  ((null? rest) result)
                  (else (%wrong-type 'fold-left "a list" items))))
          (let next ((result initial) (lists (cons items more)))
            (if (every pair? lists)
                (next (apply combine result (map car lists)) (map cdr lists))
                (begin (for-each (lambda (rest) (%list-end 'fold-left rest)) (remove pair? lists))
                       result)))))

    (define (reduce-left combine initial items)
      "(reduce-left combine initial list) Combines the elements from the left; INITIAL if none."
      (check-list 'reduce-left items)
      (if (null? items) initial (fold-left combine (car items) (cdr items))))

    (define (first-elements who items count)
      (%check-count who count)
      (let next ((rest items) (left count) (taken '()))
        (cond ((= left 0) (reverse taken))
              ((pair? rest) (next (cdr rest) (- left 1) (cons (car rest) taken)))
              (else (%wrong-type who "a longer list" items)))))

    (define (list-head items count)
      "(list-head list count) A new list of the first COUNT elements."
      (first-elements 'list-head items count))

    (define (sublist items start end)
      "(sublist list start end) A new list of the elements from START to END."
      (let ((head (first-elements 'sublist items end)))
        (unless (and (exact-integer? start) (<= 0 start end))
          (%wrong-type 'sublist "a start from 0 to the end" start))
        (list-tail head start)))

    (define (check-last-pair who items)
      (unless (and (pair? items) (syntax-pair-count items))
        (%wrong-type who "a list that is not empty" items)))

    (define (except-last-pair items)
      "(except-last-pair list) A new list of all but the last element."
      (check-last-pair 'except-last-pair items)
      (take items (- (syntax-pair-count items) 1)))

    (define (except-last-pair! items)
      "(except-last-pair! list) LIST, with its last element cut off."
      (check-last-pair 'except-last-pair! items)
      (let ((count (syntax-pair-count items)))
        (if (= count 1) '() (begin (set-cdr! (list-tail items (- count 2)) '()) items))))

    (define (make-initialized-list count element)
      "(make-initialized-list count element) A list of (ELEMENT index) for each index."
      (%check-count 'make-initialized-list count)
      (map element (iota count)))

    (define (list-search-positive items wanted?)
      "(list-search-positive list wanted?) The first element that satisfies WANTED?, or #f."
      (find wanted? items))

    (define (without-key who same? key entries)
      (check-list who entries)
      (remove (lambda (entry)
                (if (pair? entry) (same? key (car entry)) (%wrong-type who "a pair" entry)))
              entries))

    (define (del-assq key entries)
      "(del-assq key alist) ALIST without the entries whose key is eq? to KEY."
      (without-key 'del-assq eq? key entries))

    (define (del-assv key entries)
      "(del-assv key alist) ALIST without the entries whose key is eqv? to KEY."
      (without-key 'del-assv eqv? key entries))

    (define (del-assoc key entries)
      "(del-assoc key alist) ALIST without the entries whose key is equal? to KEY."
      (without-key 'del-assoc equal? key entries))

    (define (association-procedure same? key-of)
      "(association-procedure same? key-of) A procedure like assoc, for elements of any kind."
      (lambda (key items) (find (lambda (item) (same? key (key-of item))) items)))

    ;;; Vectors

    (define (make-initialized-vector count element)
      "(make-initialized-vector count element) A vector of (ELEMENT index) for each index."
      (%check-count 'make-initialized-vector count)
      (list->vector (map element (iota count))))

    (define (subvector items start end)
      "(subvector vector start end) A new vector of the elements from START to END."
      (vector-copy items start end))

    (define (subvector->list items start end)
      "(subvector->list vector start end) A list of the elements from START to END."
      (vector->list items start end))

    (define (vector-head items end)
      "(vector-head vector end) A new vector of the elements before END."
      (vector-copy items 0 end))

    (define (vector-tail items start)
      "(vector-tail vector start) A new vector of the elements from START on."
      (vector-copy items start))

    (define (vector-grow items count)
      "(vector-grow vector count) A new vector of COUNT elements, which starts with VECTOR's."
      (unless (and (exact-integer? count) (>= count (vector-length items)))
        (%wrong-type 'vector-grow "a count no less than the vector's length" count))
      (let ((grown (make-vector count #f)))
        (vector-copy! grown 0 items)
        grown))

    (define (vector-first items)
      "(vector-first vector) The first element."
      (vector-ref items 0))

    (define (vector-last items)
      "(vector-last vector) The last element."
      (vector-ref items (- (vector-length items) 1)))

    ;;; Strings, characters and symbols

    (define (string-head text end)
      "(string-head string end) The characters before END."
      (substring text 0 end))

    (define (string-tail text start)
      "(string-tail string start) The characters from START on."
      (string-copy text start))

    (define (string-pad-left text width . padding)
      "(string-pad-left string width [char]) STRING, padded or cut on the left to WIDTH."
      (apply string-pad text width padding))

    (define (string-search-forward pattern text . start)
      "(string-search-forward pattern string [start]) Where PATTERN first starts, or #f."
      (apply string-contains text pattern start))

    (define (string-search-all pattern text)
      "(string-search-all pattern string) A list of every index at which PATTERN starts."
      (let next ((start 0) (found '()))
        (let ((index (and (<= start (string-length text)) (string-contains text pattern start))))
          (if index (next (+ index 1) (cons index found)) (reverse found)))))

    (define (string-search-backward pattern text end)
      "(string-search-backward pattern string end) Where the last PATTERN before END ends, or #f."
      (let ((found (string-search-all pattern (substring text 0 end))))
        (and (pair? found) (+ (car (last-pair found)) (string-length pattern)))))

    (define (substring? pattern text)
      "(substring? pattern string) Whether PATTERN is a part of STRING."
      (and (string-contains text pattern) #t))

    (define (string-find-next-char text c)
      "(string-find-next-char string char) The index of the first CHAR, or #f."
      (string-index text c))

    (define (burst-string text separator runs?)
      "(burst-string string separator runs?) The fields of STRING; if RUNS?, none is empty."
      (let next ((start 0) (fields '()))
        (let* ((end (string-index text separator start))
               (field (substring text start (or end (string-length text))))
               (fields (if (and runs? (string=? field "")) fields (cons field fields))))
          (if end (next (+ end 1) fields) (reverse fields)))))

    ;; The value of KEY among the keys and values in OPTIONS, all of which must be KNOWN.
    (define (option who known options key default)
      (cond ((null? options) default)
            ((not (and (memq (car options) known) (pair? (cdr options))))
             (%wrong-type who (format "one of the keys ~a, and its value" known) (car options)))
            (else (let ((later (option who known (cddr options) key default)))
                    (if (eq? (car options) key) (cadr options) later)))))

    (define (string-splitter . options)
      "(string-splitter key value ...) A procedure that splits, by delimiter and allow-runs?."
      (let* ((keys '(delimiter allow-runs?))
             (separator (option 'string-splitter keys options 'delimiter char-whitespace?))
             (runs? (option 'string-splitter keys options 'allow-runs? #t)))
        (lambda (text . range) (burst-string (apply string-copy text range) separator runs?))))

    (define (string-joiner* . options)
      "(string-joiner* key value ...) A procedure that joins a list, by infix, prefix and suffix."
      (define (text key) (option 'string-joiner* '(infix prefix suffix) options key ""))
      (let ((infix (text 'infix)) (prefix (text 'prefix)) (suffix (text 'suffix)))
        (lambda (texts)
          (string-join (map (lambda (text) (string-append prefix text suffix)) texts) infix))))

    (define digits "0123456789abcdefghijklmnopqrstuvwxyz")

    (define (radix-of who given)
      (cond ((null? given) 10)
            ((and (exact-integer? (car given)) (<= 2 (car given) 36)) (car given))
            (else (%wrong-type who "a radix from 2 to 36" (car given)))))

    (define (char->digit c . radix)
      "(char->digit char [radix]) The value of the digit CHAR, or #f."
      (string-index digits (char-downcase c) 0 (radix-of 'char->digit radix)))

    (define (digit->char digit . radix)
      "(digit->char digit [radix]) The character for DIGIT, or #f."
      (and (< -1 digit (radix-of 'digit->char radix)) (string-ref digits digit)))

    (define (char-ascii? c)
      "(char-ascii? char) Whether CHAR's code is below 128."
      (< (char->integer c) 128))

    (define (symbol-append . symbols)
      "(symbol-append symbol ...) The symbol whose name is the SYMBOLs' names in turn."
      (string->symbol (apply string-append (map symbol->string symbols))))

    (define (symbol<? first . more)
      "(symbol<? symbol ...) Whether the names are in increasing order."
      (or (null? more) (apply string<? (map symbol->string (cons first more)))))

    ;;; Numbers

    (define (cube x)
      "(cube z) Z times Z times Z."
      (* x x x))

    (define (exact-rational? x)
      "(exact-rational? x) Whether X is an exact integer or ratio."
      (and (rational? x) (exact? x)))

    (define (exact-nonnegative-integer? x)
      "(exact-nonnegative-integer? x) Whether X is an exact integer, zero or more."
      (and (exact-integer? x) (>= x 0)))

    (define (exact-positive-integer? x)
      "(exact-positive-integer? x) Whether X is an exact integer above zero."
      (and (exact-integer? x) (> x 0)))

    (define (floor->exact x)
      "(floor->exact x) The floor of X, as an exact integer."
      (exact (floor x)))

    (define (ceiling->exact x)
      "(ceiling->exact x) The ceiling of X, as an exact integer."
      (exact (ceiling x)))

    (define (round->exact x)
      "(round->exact x) X rounded, as an exact integer."
      (exact (round x)))

    (define (truncate->exact x)
      "(truncate->exact x) X rounded toward zero, as an exact integer."
      (exact (truncate x)))

    (define (integer-floor n d)
      "(integer-floor n d) The floor of N over D."
      (floor-quotient n d))

    ;;; The rest

    (define (false? x)
      "(false? x) Whether X is #f."
      (not x))

    (define (identity-procedure x)
      "(identity-procedure x) X."
      x)

    (define (constant-procedure x)
      "(constant-procedure x) A procedure that returns X, whatever its arguments."
      (lambda arguments x))))
