;; The comparisons that are too long to make in one primitive.

;; equal? on large, deep or circular data, after Adams and Dybvig's "Efficient nondestructive
;; equality checking for trees and graphs". Objects that are being compared are assumed to be equal
;; and put in one set, so meeting them again ends that branch. To save memory it does so only in
;; short bursts. A positive budget counts down the plain comparisons until the next burst, and a
;; burst ends when the budget has fallen to %equal-burst-end.
(define %equal-plain-budget 401)
(define %equal-burst-end -20)

;; A set is a tree of (parent . size) pairs whose root's parent is #f.
(define (%equal-set-of sets object)
  (let climb ((node (or (hash-table-ref/default sets object #f)
                        (let ((alone (cons #f 1)))
                          (hash-table-set! sets object alone)
                          alone))))
    (if (car node) (climb (car node)) node)))

;; The budget for the parts of A and B, or #f if they are already assumed to be equal.
(define (%equal-enter sets a b size budget)
  (if (> budget size)
      (- budget size)
      (let* ((one (%equal-set-of sets a))
             (other (%equal-set-of sets b)))
        (and (not (eq? one other))
             (let ((larger (if (< (cdr one) (cdr other)) other one))
                   (smaller (if (< (cdr one) (cdr other)) one other)))
               (set-car! smaller larger)
               (set-cdr! larger (+ (cdr larger) (cdr smaller)))
               (cond ((> budget 0) 0)
                     ((= budget %equal-burst-end) %equal-plain-budget)
                     (else (- budget 1))))))))

;; The budget that is left, or #f if A and B differ.
(define (%equal-walk sets a b budget)
  (cond ((eq? a b) budget)
        ((pair? a)
         (and (pair? b)
              (let ((budget (%equal-enter sets a b 1 budget)))
                (if budget
                    (let ((budget (%equal-walk sets (car a) (car b) budget)))
                      (and budget (%equal-walk sets (cdr a) (cdr b) budget)))
                    0))))
        ((vector? a)
         (and (vector? b)
              (= (vector-length a) (vector-length b))
              (let ((budget (%equal-enter sets a b (vector-length a) budget)))
                (if budget
                    (let each ((index 0) (budget budget))
                      (if (and budget (< index (vector-length a)))
                          (each (+ index 1)
                                (%equal-walk sets (vector-ref a index) (vector-ref b index) budget))
                          budget))
                    0))))
        ((box? a)
         (and (box? b)
              (let ((budget (%equal-enter sets a b 1 budget)))
                (if budget (%equal-walk sets (unbox a) (unbox b) budget) 0))))
        (else (and (equal? a b) budget))))

(define (%equal-graphs? a b)
  (and (%equal-walk (make-hash-table eq?) a b %equal-plain-budget) #t))
