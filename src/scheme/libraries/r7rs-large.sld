;; The names that R7RS-large gives to SRFIs. A library that only re-exports one other is that very
;; table of exports.

(define-library (scheme bitwise) (reexport (srfi 151)))
(define-library (scheme box) (reexport (srfi 111)))
(define-library (scheme charset) (reexport (srfi 14)))
(define-library (scheme comparator) (reexport (srfi 128)))
(define-library (scheme division) (reexport (srfi 141)))
(define-library (scheme fixnum) (reexport (srfi 143)))
(define-library (scheme generator) (reexport (srfi 158)))
(define-library (scheme hash-table) (reexport (srfi 125)))
(define-library (scheme list) (reexport (srfi 1)))
(define-library (scheme list-queue) (reexport (srfi 117)))
(define-library (scheme regex) (reexport (srfi 115)))
(define-library (scheme sort) (reexport (srfi 132)))
(define-library (scheme stream) (reexport (srfi 41)))
(define-library (scheme vector) (reexport (srfi 133)))
