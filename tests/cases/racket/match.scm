#lang racket
(struct point (x y) #:transparent)
(struct point3 point (z) #:transparent)
(define (kind x)
  (match x
    [0 'zero]
    ["text" 'string]
    ['name 'symbol]
    ['() 'empty]
    [(? char?) 'char]
    [(list a a) (list 'twice a)]
    [(list 'let (list (list names values) ...) body ..1) (list names values body)]
    [`(if ,test ,@branches) (list test branches)]
    [`(lambda (,formals ...) . ,body) (list formals body)]
    [(list (? number? small) ... (? symbol? middle) rest ...) (list small middle rest)]
    [(list-rest a b (? number? c)) (list a b c)]
    [(vector a b) (list 'vector a b)]
    [(vector _ ... last) last]
    [(box (or (list a _) (cons _ a))) a]
    [(mcons a _) a]
    [(point3 _ _ z) z]
    [(point x (and y (not 0))) #:when (> x y) 'below]
    [(struct point (x y)) (+ x y)]
    [(hash-table ('key value)) value]
    [(regexp #rx"^(.)-" (list _ first)) first]
    [(app abs (== 7)) 'seven]
    [_ 'other]))
(map kind
     (list 0 "text" 'name '() #\a '((1) (1)) '(let ((a 1) (b 2)) a b) '(if a b c) '(lambda (x) x)
           '(1 2 x 3) '("a" "b" . 3) #(1 2) #(1 2 3) (box '(1 2)) (box '(1 . 3)) (mcons 1 2)
           (point3 1 2 3) (point 2 1) (point 2 0) (hash 'key 5) "a-b" -7 8))
(match '(1 2 3 4) [(list a ... b c) (list a b c)])
(match '((1 2) (3)) [(list (list n ...) ...) n])
(match 5 [n (=> next) (if (odd? n) (next) 'even)] [_ 'odd])
(match* (1 '(2)) [(a (list b)) (define sum (+ a b)) sum])
(match-define (list one (point two three)) (list 1 (point 2 3)))
(list one two three)
(match-let ([(cons a b) '(1 . 2)] [c 3]) (list a b c))
(match-let* ([(list a) '((1))] [(list b) a]) b)
(map (match-lambda [(cons a _) a] [_ #f]) '((1) 2))
((match-lambda* [(list a b) (- a b)]) 5 3)
(define/match (power base [exponent 2])
  [(_ 0) 1]
  [(b e) (* b (power b (sub1 e)))])
(list (power 3) (power 2 5))
(with-handlers ([exn:misc:match? exn-message]) (match '(a) [1 1]))
(let loop ([n 100000]) (match n [0 'done] [_ (loop (sub1 n))]))
