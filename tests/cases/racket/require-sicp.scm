#lang racket
(require sicp)
(define items '(1 2))
(set-car! items "a")
(list items (cons-stream 1 2))
(display items)
(displayln items)
