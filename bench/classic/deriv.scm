(import (scheme base) (scheme write))

;; Symbolic derivatives, by a table of rules, with map and small closures.

(define (derive-product factors x)
  (cons '+ (map (lambda (chosen)
                  (cons '* (map (lambda (factor) (if (eq? factor chosen) (derive factor x) factor))
                                factors)))
                factors)))

(define rules
  (list (cons '+ (lambda (terms x) (cons '+ (map (lambda (term) (derive term x)) terms))))
        (cons '- (lambda (terms x) (cons '- (map (lambda (term) (derive term x)) terms))))
        (cons '* derive-product)
        (cons 'sin (lambda (of x) (list '* (cons 'cos of) (derive (car of) x))))
        (cons 'cos (lambda (of x) (list '* -1 (cons 'sin of) (derive (car of) x))))))

(define (derive formula x)
  (cond ((pair? formula) ((cdr (assq (car formula) rules)) (cdr formula) x))
        ((eq? formula x) 1)
        (else 0)))

(define (size formula)
  (if (pair? formula) (apply + (map size formula)) 1))

(define formula '(+ (* 3 x (sin x)) (- (* a x (cos (* 2 x))) (* b x)) 5))

(do ((round 0 (+ round 1))
     (result #f (derive (derive formula 'x) 'x)))
    ((= round 100000) (display (size result)) (newline)))
