(import (scheme base) (scheme write))

;; A term rewriter. It matches rules against terms, to do arithmetic on binary numerals.

(define rules
  '((succ ((succ nil) (i nil)) ((succ (o x)) (i x)) ((succ (i x)) (o (succ x))))
    (add ((add nil y) y)
         ((add x nil) x)
         ((add (o x) (o y)) (o (add x y)))
         ((add (o x) (i y)) (i (add x y)))
         ((add (i x) (o y)) (i (add x y)))
         ((add (i x) (i y)) (o (succ (add x y)))))
    (mul ((mul nil y) nil) ((mul (o x) y) (o (mul x y))) ((mul (i x) y) (add y (o (mul x y)))))
    (factorial ((factorial zero) (i nil))
               ((factorial (next x)) (mul (binary (next x)) (factorial x))))
    (binary ((binary zero) nil) ((binary (next x)) (succ (binary x))))))

(define (variable? term) (memq term '(x y)))

;; BINDINGS, with those that make PATTERN into TERM; or #f.
(define (match-term pattern term bindings)
  (cond ((variable? pattern) (cons (cons pattern term) bindings))
        ((pair? pattern)
         (and (pair? term)
              (eq? (car pattern) (car term))
              (let each ((patterns (cdr pattern)) (terms (cdr term)) (bindings bindings))
                (if (and bindings (pair? patterns))
                    (each (cdr patterns) (cdr terms)
                          (match-term (car patterns) (car terms) bindings))
                    bindings))))
        (else (and (eq? pattern term) bindings))))

(define rewrites 0)

(define (reduce-term term)
  (let try ((candidates (cond ((assq (car term) rules) => cdr) (else '()))))
    (cond ((null? candidates) term)
          ((match-term (caar candidates) term '())
           => (lambda (bindings)
                (set! rewrites (+ rewrites 1))
                (normalize (cadr (car candidates)) bindings)))
          (else (try (cdr candidates))))))

(define (normalize term bindings)
  (cond ((pair? term)
         (reduce-term (cons (car term) (map (lambda (part) (normalize part bindings)) (cdr term)))))
        ((assq term bindings) => cdr)
        (else term)))

(define (unary n) (if (= n 0) 'zero (list 'next (unary (- n 1)))))

(define (value-of numeral)
  (if (pair? numeral)
      (+ (if (eq? (car numeral) 'i) 1 0) (* 2 (value-of (cadr numeral))))
      0))

(do ((round 0 (+ round 1))
     (result #f (normalize (list 'factorial (unary 40)) '())))
    ((= round 200) (display (list (value-of result) rewrites)) (newline)))
