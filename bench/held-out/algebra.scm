(import (scheme base) (scheme write))

;; Differentiates formulas symbolically, simplifies them, and evaluates them exactly.

(define (split items)
  (if (null? items)
      (values '() '())
      (let-values (((numbers others) (split (cdr items))))
        (if (number? (car items))
            (values (cons (car items) numbers) others)
            (values numbers (cons (car items) others))))))

(define (flatten operator terms)
  (apply append
         (map (lambda (term) (if (and (pair? term) (eq? (car term) operator)) (cdr term) (list term)))
              terms)))

(define (combine operator procedure terms)
  (let-values (((numbers others) (split (flatten operator terms))))
    (let ((constant (apply procedure numbers)))
      (cond ((or (null? others) (and (eq? operator '*) (zero? constant))) constant)
            ((not (= constant (procedure))) `(,operator ,constant ,@others))
            ((null? (cdr others)) (car others))
            (else `(,operator ,@others))))))

(define (sum . terms) (combine '+ + terms))
(define (product . terms) (combine '* * terms))
(define (power base n) (case n ((0) 1) ((1) base) (else `(expt ,base ,n))))

(define (derive formula x)
  (cond ((number? formula) 0)
        ((symbol? formula) (if (eq? formula x) 1 0))
        (else
         (case (car formula)
           ((+) (apply sum (map (lambda (term) (derive term x)) (cdr formula))))
           ((*) (let ((head (cadr formula)) (tail (apply product (cddr formula))))
                  (sum (product (derive head x) tail) (product head (derive tail x)))))
           ((expt) (let ((base (cadr formula)) (n (list-ref formula 2)))
                     (product n (power base (- n 1)) (derive base x))))
           (else (error "unknown operator" (car formula)))))))

(define operators (list (cons '+ +) (cons '* *) (cons 'expt expt)))

(define (value-of formula bindings)
  (cond ((number? formula) formula)
        ((symbol? formula) (cdr (assq formula bindings)))
        (else (apply (cdr (assq (car formula) operators))
                     (map (lambda (term) (value-of term bindings)) (cdr formula))))))

(define (size formula) (if (pair? formula) (apply + (map size formula)) 1))

(define (formula n)
  `(* (expt (+ (* ,n x) y 1) 4) (+ (expt x 3) (* x y) ,n) (expt (+ (* x x) (* 2 y)) 2)))

(let next ((n 1) (nodes 0) (total 0))
  (if (> n 120)
      (begin (display (list nodes total)) (newline))
      (let differentiate ((f (formula n)) (variables '(x y x x y)))
        (if (null? variables)
            (next (+ n 1) (+ nodes (size f)) (+ total (value-of f '((x . 1/2) (y . 3)))))
            (differentiate (derive f (car variables)) (cdr variables))))))
