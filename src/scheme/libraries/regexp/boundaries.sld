;; The checks for regular expressions' boundaries. Each takes a scan and an index, and sees nothing
;; outside the scan.

(define-library (tally private regexp boundaries)
  (import (scheme base) (tally private regexp machine))
  (export char-before char-after text-start? text-end? line-start? line-end? grapheme-break?)
  (begin
    (define (text-start? scan index) (= index (scan-start scan)))
    (define (text-end? scan index) (= index (scan-end scan)))

    (define (char-before scan index)
      (and (not (text-start? scan index)) (string-ref (scan-text scan) (- index 1))))

    (define (char-after scan index)
      (and (not (text-end? scan index)) (string-ref (scan-text scan) index)))

    (define (line-start? scan index)
      (case (char-before scan index)
        ((#f #\newline) #t)
        ((#\return) (not (eqv? (char-after scan index) #\newline)))
        (else #f)))

    (define (line-end? scan index)
      (case (char-after scan index)
        ((#f #\return) #t)
        ((#\newline) (not (eqv? (char-before scan index) #\return)))
        (else #f)))

    ;;; Grapheme clusters (Unicode's annex 29)

    ;; The numbers are those of classes in char_class.c.
    (define (extender? char) (and char (%char-class-contains? 10 (char->integer char))))
    (define (pictograph? char) (and char (%char-class-contains? 11 (char->integer char))))
    (define (regional? char) (and char (char<=? #\x1f1e6 char #\x1f1ff)))

    (define (skip wanted? look scan index step)
      (if (wanted? (look scan index)) (skip wanted? look scan (+ index step) step) index))

    ;; Regional indicators pair off from the start of their run, which is noted at place 1.
    (define (between-flags? scan index)
      (let ((run (scan-note scan 1 (lambda (none) (cons none none)) 0)))
        (unless (< (car run) index (cdr run))
          (set-car! run (skip regional? char-before scan index -1))
          (set-cdr! run (skip regional? char-after scan index 1)))
        (even? (- index (car run)))))

    (define (grapheme-break? scan index)
      (let ((before (char-before scan index))
            (after (char-after scan index)))
        (cond ((not (and before after)) #t)
              ((and (regional? before) (regional? after)) (between-flags? scan index))
              ((and (char=? before #\x200d) (pictograph? after))
               (let ((base (skip extender? char-before scan (- index 1) -1)))
                 (not (pictograph? (char-before scan base)))))
              (else (%grapheme-break? before after)))))))
