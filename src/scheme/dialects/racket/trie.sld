;; Persistent maps, as hash array mapped tries (Bagwell, "Ideal Hash Trees").
;; - A trie is #f, an entry, or a vector of a bitmap and then a trie for each bit that is set in it.
;; - An update copies one vector for each five bits of the code that it takes to tell keys apart.

(define-library (tally private racket trie)
  (import (tally system))
  (export %trie-find %trie-add %trie-remove %trie-fold %trie-first %entry-key %entry-value)
  (begin
    (define-record-type <entry>
      (make-entry code key value next)
      entry?
      (code entry-code)
      (key %entry-key)
      (value %entry-value)
      (next entry-next)) ; #f, or another with the same code

    (define (bit-of code shift)
      (arithmetic-shift 1 (bitwise-and (arithmetic-shift code (- shift)) 31)))

    (define (index-of node bit)
      (+ (bit-count (bitwise-and (vector-ref node 0) (- bit 1))) 1))

    (define (has? node bit)
      (not (= (bitwise-and (vector-ref node 0) bit) 0)))

    ;; The entry for KEY, or #f.
    (define (%trie-find trie code key same?)
      (let next ((trie trie) (shift 0))
        (cond ((vector? trie)
               (let ((bit (bit-of code shift)))
                 (and (has? trie bit) (next (vector-ref trie (index-of trie bit)) (+ shift 5)))))
              ((not (and trie (= (entry-code trie) code))) #f)
              ((same? key (%entry-key trie)) trie)
              (else (next (entry-next trie) shift)))))

    (define (chain-without entry key same?)
      (cond ((not entry) #f)
            ((same? key (%entry-key entry)) (entry-next entry))
            (else (make-entry (entry-code entry) (%entry-key entry) (%entry-value entry)
                              (chain-without (entry-next entry) key same?)))))

    ;; A copy of NODE with CHILD, which may be #f, for BIT.
    (define (node-with node bit child)
      (let* ((index (index-of node bit))
             (after (if (has? node bit) (+ index 1) index))
             (moved (if child (+ index 1) index))
             (copy (make-vector (+ (vector-length node) (- moved after)) child)))
        (vector-copy! copy 0 node 0 index)
        (vector-copy! copy moved node after)
        (unless (= moved after) (vector-set! copy 0 (bitwise-xor (vector-ref node 0) bit)))
        copy))

    (define (%trie-add trie code key value same?)
      (let next ((trie trie) (shift 0))
        (cond ((vector? trie)
               (let ((bit (bit-of code shift)))
                 (node-with trie bit
                            (next (and (has? trie bit) (vector-ref trie (index-of trie bit)))
                                  (+ shift 5)))))
              ((or (not trie) (= (entry-code trie) code))
               (make-entry code key value (chain-without trie key same?)))
              (else (next (vector (bit-of (entry-code trie) shift) trie) shift)))))

    ;; TRIE must have KEY.
    (define (%trie-remove trie code key same?)
      (let next ((trie trie) (shift 0))
        (if (vector? trie)
            (let* ((bit (bit-of code shift))
                   (node (node-with trie bit
                                    (next (vector-ref trie (index-of trie bit)) (+ shift 5)))))
              (cond ((= (vector-length node) 1) #f)
                    ((and (= (vector-length node) 2) (entry? (vector-ref node 1)))
                     (vector-ref node 1))
                    (else node)))
            (chain-without trie key same?))))

    ;; Calls (COMBINE key value result) on the entries, last first.
    (define (%trie-fold trie combine result)
      (cond ((not trie) result)
            ((vector? trie)
             (do ((index (- (vector-length trie) 1) (- index 1))
                  (result result (%trie-fold (vector-ref trie index) combine result)))
                 ((= index 0) result)))
            (else (combine (%entry-key trie) (%entry-value trie)
                           (%trie-fold (entry-next trie) combine result)))))

    (define (%trie-first trie)
      (if (vector? trie) (%trie-first (vector-ref trie 1)) trie))))
