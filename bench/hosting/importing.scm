;; What it costs the first tenant, and each further one, to import (library). Memory is the growth of
;; the whole VM, or of the tenant's charge if that is more. Time is by the wall clock.
(include "../support/common.scm")

(define tenants (map (lambda (i) (make-sandbox)) (iota (setting "tenants" 21))))

(define (memory-of tenant)
  (collect-garbage)
  (list (current-memory-use) (current-memory-use (sandbox-custodian tenant))))

(define (import-once tenant)
  (sandbox-eval tenant '(import (scheme base)))
  (let ((before (memory-of tenant)) (start (current-jiffy)))
    (sandbox-eval tenant '(import (library)))
    (let* ((milliseconds (/ (* 1e3 (- (current-jiffy) start)) (jiffies-per-second)))
           (bytes (apply max (map - (memory-of tenant) before))))
      (insist "it works" (= (sandbox-eval tenant '(total1 '(1 2))) 11))
      (cons milliseconds (/ bytes 1024.0)))))

(define first-cost (import-once (car tenants)))
(define further-costs (map import-once (cdr tenants)))

(report "first-ms" (car first-cost))
(report "first-kib" (cdr first-cost))
(report "further-ms" (median (map car further-costs)))
(report "further-kib" (median (map cdr further-costs)))
