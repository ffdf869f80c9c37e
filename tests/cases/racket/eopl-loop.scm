#lang eopl
(require (only-in racket/base open-input-string parameterize with-handlers exn:fail?))
(define lexicon
  '((blank (whitespace) skip)
    (comment ("%" (arbno (not #\newline))) skip)
    (text ("'" (arbno (not #\')) "'") string)
    (number (digit (arbno digit)) number)))
(define grammar
  '((expression (number) constant)
    (expression (text) words)
    (expression ("-" "(" expression "," expression ")") difference)))
(sllgen:make-define-datatypes lexicon grammar)
(define (value-of tree)
  (cases expression tree
    (constant (n) n)
    (words (text) text)
    (difference (a b) (- (value-of a) (value-of b)))))
(define loop (sllgen:make-rep-loop "--> " value-of (sllgen:make-stream-parser lexicon grammar)))
(parameterize ((current-input-port (open-input-string "1 -(5, % five\n2)\n'two\nlines' 7")))
  (with-handlers ((exn:fail? (lambda (e) (display "the end")))) (loop)))
(display (map (list-of number? symbol?) '(() (1 a 2 b) (1 a 2) (a 1))))
(newline)
