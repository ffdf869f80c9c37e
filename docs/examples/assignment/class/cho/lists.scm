(define (keep wanted? items)
  (fold-right (lambda (item kept) (if (wanted? item) (cons item kept) kept)) '() items))
