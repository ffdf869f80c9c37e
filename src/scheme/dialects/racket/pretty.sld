;; racket/pretty. A value is first made a layout: a string, or (opener closer layout ...).

(define-library (racket pretty)
  (import (tally system) (tally private racket types) (tally private racket printer)
          (tally private racket lambda))
  (export pretty-print pretty-write pretty-display pretty-format pretty-print-columns)
  (begin
    (%define-parameter pretty-print-columns 79)

    (define (prefixed prefix layout)
      (if (string? layout)
          (string-append prefix layout)
          (cons (string-append prefix (car layout)) (cdr layout))))

    (define (layout-of x mode)
      (define (group opener parts mode)
        (cons opener (cons ")" (map (lambda (part) (layout-of part mode)) parts))))
      (define (construction name parts)
        (cons "(" (cons ")" (cons (symbol->string name) (cddr (group "" parts 'print))))))
      (define (chain x)
        (cond ((null? x) '())
              ((pair? x) (cons (layout-of (car x) mode) (chain (cdr x))))
              (else (list "." (layout-of x mode)))))
      (define (entries parts)
        (if (null? parts)
            '()
            (cons (list "(" ")" (layout-of (car parts) mode) "." (layout-of (cadr parts) mode))
                  (entries (cddr parts)))))
      (let* ((shape (and (not (%record-writer x)) (%record-shape x)))
             (kind (and (pair? shape) (car shape))))
        (cond ((and (eq? mode 'print) (not (%self-quoting? x)))
               (cond ((%quotable? x (lambda (part) #f)) (prefixed "'" (layout-of x 'quoted)))
                     ((list? x) (construction 'list x))
                     ((pair? x) (construction 'cons (list (car x) (cdr x))))
                     ((vector? x) (construction 'vector (vector->list x)))
                     (kind (construction (cadr shape) (cddr shape)))
                     (else (%text-in-mode x mode))))
              ((and (pair? x) (%quotation-mark x))
               (prefixed (%quotation-mark x) (layout-of (cadr x) mode)))
              ((pair? x) (cons "(" (cons ")" (chain x))))
              ((vector? x) (group "#(" (vector->list x) mode))
              ((eq? kind 'hash)
               (cons (string-append "#" (symbol->string (cadr shape)) "(")
                     (cons ")" (entries (cddr shape)))))
              ((eq? kind 'struct)
               (group "#(" (cons (vector-ref (struct->vector x) 0) (cddr shape)) mode))
              (else (%text-in-mode x mode)))))

    ;; What is left of ROOM after LAYOUT on one line: negative if it does not fit.
    (define (room-after layout room)
      (if (string? layout)
          (- room (string-length layout))
          (let next ((parts (cddr layout)) (room (- room (string-length (car layout)))))
            (if (or (null? parts) (< room 0))
                room
                (next (cdr parts) (room-after (car parts) (- room 1)))))))

    ;; How many parts of a broken form stay on its first line, and how far the rest are indented.
    (define (manner parts)
      (let ((head (and (string? (car parts)) (pair? (cdr parts)) (string->symbol (car parts)))))
        (case head
          ((let) (values (if (string? (cadr parts)) 3 2) 1))
          ((define lambda
             λ
             define-values
             define-syntax
             let*
             letrec
             let-values
             if
             when
             unless
             case
             set!)
           (values 2 1))
          ((and or) (values 2 (+ (string-length (car parts)) 1)))
          ((begin) (values 1 1))
          (else (values 1 0)))))

    ;; Returns the column after LAYOUT. CLOSERS parentheses will follow it.
    (define (lay-out layout column closers width port)
      (define (put text column)
        (write-string text port)
        (+ column (string-length text)))
      (cond ((string? layout) (put layout column))
            ((null? (cddr layout)) (put (cadr layout) (put (car layout) column)))
            (else
             (let*-values (((parts) (cddr layout))
                           ((kept indent) (if (< (room-after layout (- width column closers)) 0)
                                              (manner parts)
                                              (values (length parts) 0)))
                           ((start) (put (car layout) column)))
               (let next ((parts parts) (index 0) (column start))
                 (if (null? parts)
                     (put (cadr layout) column)
                     (next (cdr parts)
                           (+ index 1)
                           (lay-out (car parts)
                                    (cond ((= index 0) column)
                                          ((< index kept) (put " " column))
                                          (else (newline port)
                                                (put (make-string (+ start indent) #\space) 0)))
                                    (if (null? (cdr parts)) (+ closers 1) 0)
                                    width
                                    port))))))))

    (define (pretty x port mode width)
      (if (and (real? width) (plainly-acyclic? x))
          (lay-out (layout-of x mode) 0 0 width port)
          (%print-in-mode x port mode)))

    (define (pretty-line x port mode)
      (pretty x port mode (pretty-print-columns))
      (newline port))

    (define (pretty-print x (port (current-output-port))) (pretty-line x port (%print-mode)))
    (define (pretty-write x (port (current-output-port))) (pretty-line x port 'write))
    (define (pretty-display x (port (current-output-port))) (pretty-line x port 'display))

    (%define (pretty-format x (width (pretty-print-columns)) :mode (mode (%print-mode)))
      (let ((port (open-output-string)))
        (pretty x port mode width)
        (get-output-string port)))))
