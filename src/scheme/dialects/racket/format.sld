;; racket/format, and real->decimal-string.

(define-library (tally private racket decimal)
  (import (tally system) (tally private racket printf) (tally private racket lambda))
  (export %positional real->decimal-string)
  (begin
    ;; The natural number SCALED, with a point before the last PLACES of its digits.
    (define (%positional scaled places base)
      (let* ((digits (number->string scaled base))
             (padded (string-append (make-string (max 0 (- (+ places 1) (string-length digits)))
                                                 #\0)
                                    digits))
             (point (- (string-length padded) places)))
        (string-append (substring padded 0 point) "." (string-copy padded point))))

    (define (real->decimal-string x (places 2))
      (%check 'real->decimal-string rational? "rational?" x)
      (string-append (if (or (< x 0) (eqv? x -0.0)) "-" "")
                     (%positional (round (* (abs (exact x)) (expt 10 places))) places 10)))))

(define-library (racket format)
  (import (tally system) (tally private racket printer) (tally private racket printf)
          (tally private racket lambda) (tally private racket decimal)
          (only (racket string) string-join) (only (srfi 13) string-trim-right))
  (export ~a ~s ~v ~e (rename ~a ~.a) (rename ~s ~.s) (rename ~v ~.v) ~r)
  (begin
    ;; SIZE characters of PAD over and over, whose copies line up with the left end or the right.
    (define (padding pad size left?)
      (let ((text (make-string size))
            (period (string-length pad)))
        (do ((index 0 (+ index 1))) ((= index size) text)
          (string-set! text index
                       (string-ref pad (modulo (if left? index (- index size)) period))))))

    (define (padded text width align left right)
      (let* ((room (max 0 (- width (string-length text))))
             (before (case align ((left) 0) ((right) room) (else (quotient room 2)))))
        (string-append (padding left before #t) text (padding right (- room before) #f))))

    (define (limited text width marker prefix?)
      (let ((kept (- width (string-length marker))))
        (cond ((<= (string-length text) width) text)
              (prefix? (string-append marker (string-copy text (- (string-length text) kept))))
              (else (string-append (substring text 0 kept) marker)))))

    (define-syntax define-formatter
      (er-macro-transformer
       (lambda (form rename compare)
         `(%define (,(cadr form) :separator (separator ,(cadddr form)) :width (width #f)
                    :max-width (most (or width +inf.0)) :min-width (least (or width 0))
                    :limit-marker (marker ,(list-ref form 4)) :limit-prefix? (prefix? #f)
                    :align (align 'left) :pad-string (pad " ") :left-pad-string (left pad)
                    :right-pad-string (right pad) . items)
            (padded (limited (string-join (map (lambda (x) (%text-in-mode x ',(caddr form))) items)
                                          separator)
                             most marker prefix?)
                    least align left right)))))

    (define-formatter ~a display "" "")
    (define-formatter ~s write " " "...")
    (define-formatter ~v print " " "...")
    (define-formatter ~e print " " "...")

    ;;; Numbers

    ;; X is exact, and not negative. PRECISION is a most, or (= places).
    (define (positional x precision base)
      (let* ((places (if (pair? precision) (cadr precision) precision))
             (text (%positional (floor (+ (* x (expt base places)) (/ 1 2))) places base)))
        (if (pair? precision) text (string-trim-right (string-trim-right text #\0) #\.))))

    (define (exponential x precision)
      (let* ((half (/ 1 2 (expt 10 (if (pair? precision) (cadr precision) precision))))
             (exponent (let next ((exponent 0))
                         (let ((scaled (/ x (expt 10 exponent))))
                           (cond ((>= (+ scaled half) 10) (next (+ exponent 1)))
                                 ((and (> x 0) (< (+ (* scaled 10) half) 10)) (next (- exponent 1)))
                                 (else exponent))))))
        (string-append (positional (/ x (expt 10 exponent)) precision 10)
                       (if (< exponent 0) "e-" "e+")
                       (padded (number->string (abs exponent)) 2 'right "0" "0"))))

    (%define (~r x :sign (sign #f) :base (base 10) :precision (precision 6)
                 :notation (notation 'positional) :min-width (width 1) :pad-string (pad " "))
      (%check '~r rational? "rational?" x)
      (%check '~r (lambda (sign) (memq sign '(#f + ++ parens))) "(or/c #f '+ '++ 'parens)" sign)
      (let* ((size (abs (exact x)))
             (digits (cond ((eq? (if (procedure? notation) (notation x) notation) 'exponential)
                            (exponential size precision))
                           ((pair? base) (string-upcase (positional size precision (cadr base))))
                           (else (positional size precision base))))
             (text (padded digits width 'right pad pad)))
        (cond ((or (< x 0) (eqv? x -0.0))
               (if (eq? sign 'parens) (string-append "(" text ")") (string-append "-" text)))
              ((or (eq? sign '++) (and (eq? sign '+) (> x 0))) (string-append "+" text))
              (else text))))))
