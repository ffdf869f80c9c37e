;; The resident memory of many tenants, each of which imports (library) and runs it until it is hot.
(include "../support/common.scm")

(define work
  '(let ((items (make-list 20 1)))
     (do ((i 0 (+ i 1)) (sum 0 (+ sum (total1 items) (total5 items) (total10 items))))
         ((= i 20) sum))))

(define tenants (map (lambda (i) (make-sandbox)) (iota (setting "tenants" 10000))))

(for-each (lambda (tenant)
            (sandbox-eval tenant '(import (scheme base) (library)))
            (insist "it works" (= (sandbox-eval tenant work) 6000)))
          tenants)

(report "resident-mib" (/ (resident-bytes "VmHWM:") 1048576.0))
(insist "all are alive" (null? (filter (lambda (tenant) (not (sandbox-alive? tenant))) tenants)))
