;; promise.scm: delayed evaluation (R7RS 4.2.5).
;; - A chain of delay-force is forced in constant space: each promise takes over the state of the
;;   one that its thunk returns, and leaves that a link to itself.
;; - There is no step among the stores that change a state, so a thread may be stopped anywhere in
;;   force.

;; The kind says what the content is: a value, the thunk of a delay or of a chain, or a link.
(define-record-type <promise>
  (%make-promise kind content)
  %promise?
  (kind promise-kind set-promise-kind!)
  (content promise-content set-promise-content!))

(define (promise-root promise)
  (let follow ((promise promise))
    (if (eq? (promise-kind promise) 'link) (follow (promise-content promise)) promise)))

;; A pair of the kind and the content, past any links.
(define (%promise-state promise)
  (let ((root (promise-root promise)))
    (cons (promise-kind root) (promise-content root))))

(define (promise? object)
  "(promise? object) Whether OBJECT is a promise."
  (%promise? object))

(define (make-promise object)
  "(make-promise object) A promise whose value is OBJECT, or OBJECT itself if it is a promise."
  (if (%promise? object) object (%make-promise 'value object)))

(define (force promise)
  "(force promise) The value of PROMISE, computed once. Any other object is its own value."
  (if (%promise? promise)
      (let ((kind (promise-kind promise)))
        (case kind
          ((value) (promise-content promise))
          ((link) (force (promise-content promise)))
          (else
           (let* ((result ((promise-content promise)))
                  (root (promise-root promise)))
             (cond ((eq? (promise-kind root) 'value) (promise-content root)) ; forced by the thunk
                   ((eq? kind 'delay)
                    (set-promise-kind! root 'value)
                    (set-promise-content! root result)
                    result)
                   ((%promise? result)
                    (take-over-promise! root result)
                    (force root))
                   (else (%wrong-type 'delay-force "a promise" result)))))))
      promise))

;; Following a link takes a step, in which another thread may change either, so each turn looks at
;; both again.
(define (take-over-promise! promise other)
  (cond ((eq? (promise-kind promise) 'link) (take-over-promise! (promise-content promise) other))
        ((eq? (promise-kind other) 'link) (take-over-promise! promise (promise-content other)))
        ((not (or (eq? promise other) (eq? (promise-kind promise) 'value)))
         (set-promise-kind! promise (promise-kind other))
         (set-promise-content! promise (promise-content other))
         (unless (eq? (promise-kind other) 'value)
           (set-promise-kind! other 'link)
           (set-promise-content! other promise)))))

(define (expand-promise form scope kind)
  (core-system-call form
                    %make-promise
                    (core-quote kind)
                    (core-lambda form #f '() (expand-expression (cdr form) scope))))

(define (expand-delay form scope)
  (expand-promise form scope 'delay))

(define (expand-delay-force form scope)
  (expand-promise form scope 'chain))
