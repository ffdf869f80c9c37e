;; run: --lang mit
(display (isolate-wait (make-isolate '(begin (define (half channel) (number->string .5))) 'half)))
(newline)
