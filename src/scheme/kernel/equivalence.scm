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
        ((%record-equality a)
         (and (%record? b (%record-type-of a))
              (let ((budget (%equal-enter sets a b 1 budget)))
                (if budget (%equal-records sets a b budget) 0))))
        (else (and (equal? a b) budget))))

;; The fields of RECORD, in a list.
(define (%record-fields record)
  (let ((type (%record-type-of record)))
    (let next ((index (- (length (%record-type-fields type)) 1)) (fields '()))
      (if (< index 0)
          fields
          (next (- index 1) (cons (%record-ref record type index 'equal?) fields))))))

;; A type's procedure gives #f, or a pair of two values that remain to be compared.
(define (%equal-records sets a b budget)
  (let* ((equality (%record-equality a))
         (parts (if (procedure? equality)
                    (equality a b)
                    (cons (%record-fields a) (%record-fields b)))))
    (and parts (%equal-walk sets (car parts) (cdr parts) budget))))

(define (%equal-graphs? a b)
  (and (%equal-walk (make-hash-table eq?) a b %equal-plain-budget) #t))
