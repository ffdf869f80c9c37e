;; Racket's dates.

(define-library (tally private racket date)
  (import (tally system) (tally private racket types) (tally private racket printf)
          (tally private racket lambda))
  (export %date-structs date (rename date make-date) date? date-second date-minute date-hour
          date-day date-month date-year date-week-day date-year-day date-dst? date-time-zone-offset
          date* (rename date* make-date*) date*? date*-nanosecond date*-time-zone-name seconds->date
          find-seconds date->seconds current-date)
  (begin
    (define <date>
      (%make-struct-type 'date #f
                         '(second minute hour day month year week-day year-day dst?
                                  time-zone-offset)
                         'struct))

    (define <date*>
      (let ((type (%make-struct-type 'date* <date> '(nanosecond time-zone-name) 'struct)))
        (set-car! (%type-family type) #t)
        type))

    (define (date second minute hour day month year week-day year-day dst? offset)
      (%record <date> second minute hour day month year week-day year-day dst? offset))

    (define (date* second minute hour day month year week-day year-day dst? offset nanosecond zone)
      (%record <date*> second minute hour day month year week-day year-day dst? offset nanosecond
               zone))

    (define %date-structs (list (cons date <date>) (cons date* <date*>)))
    (define (date? x) (%instance? x <date>))
    (define (date*? x) (%instance? x <date*>))

    (define-syntax define-accessors
      (syntax-rules ()
        ((_ type (index name) ...) (begin (define (name x) (%struct-ref x type index 'name)) ...))))

    (define-accessors <date>
      (0 date-second)
      (1 date-minute)
      (2 date-hour)
      (3 date-day)
      (4 date-month)
      (5 date-year) (6 date-week-day) (7 date-year-day) (8 date-dst?) (9 date-time-zone-offset))
    (define-accessors <date*> (10 date*-nanosecond) (11 date*-time-zone-name))

    ;; The days from 1970 to the first of MONTH, which may be 13. Counting from March puts a leap
    ;; day last.
    (define (days-before year month)
      (let ((year (if (< month 3) (- year 1) year)))
        (+ (* 365 year) (floor-quotient year 4) (- (floor-quotient year 100))
           (floor-quotient year 400)
           (quotient (+ (* 153 (modulo (- month 3) 12)) 2) 5)
           -719468)))

    ;; The local zone's offset at the exact integer SECONDS.
    (define (offset-at who seconds)
      (or (%time-zone seconds 0)
          (raise-arguments-error who "integer is out-of-range" "integer" seconds)))

    (define (seconds->date seconds (local? #t))
      (let* ((whole (exact (floor (%check 'seconds->date rational? "rational?" seconds))))
             (offset (if local? (offset-at 'seconds->date whole) 0))
             (days (floor-quotient (+ whole offset) 86400))
             (time (modulo (+ whole offset) 86400))
             (year (do ((year (+ 1971 (floor-quotient (* days 400) 146097)) (- year 1)))
                       ((<= (days-before year 1) days) year)))
             (month (do ((month 12 (- month 1))) ((<= (days-before year month) days) month))))
        (date* (modulo time 60) (modulo (quotient time 60) 60) (quotient time 3600)
               (+ (- days (days-before year month)) 1) month year (modulo (+ days 4) 7)
               (- days (days-before year 1)) (and local? (%time-zone whole 1)) offset
               (floor (* (- (exact seconds) whole) 1000000000))
               (if local? (%time-zone whole 2) "UTC"))))

    (define (find-seconds second minute hour day month year (local? #t))
      (unless (and (<= 0 second 61) (<= 0 minute 59) (<= 0 hour 23) (<= 1 month 12)
                   (<= 1 day (- (days-before year (+ month 1)) (days-before year month))))
        (%contract-error 'find-seconds "non-existent date"))
      (let ((clock (+ second (* 60 minute) (* 3600 hour)
                      (* 86400 (+ (days-before year month) day -1)))))
        ;; The time by the offset of DAYS later, if that is still in force.
        (define (by-offset days)
          (let ((offset (offset-at 'find-seconds (+ clock (* days 86400)))))
            (and (= (offset-at 'find-seconds (- clock offset)) offset) (- clock offset))))
        (cond ((not local?) clock)
              ((or (by-offset -1) (by-offset 1)))
              (else (%contract-error 'find-seconds "non-existent date")))))

    (define (date->seconds x (local? #t))
      (find-seconds (date-second x) (date-minute x) (date-hour x) (date-day x) (date-month x)
                    (date-year x) local?))

    (define (current-date) (seconds->date (/ (current-inexact-milliseconds) 1000)))))
