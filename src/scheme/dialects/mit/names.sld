;; MIT Scheme's everyday names, which every plain program sees.

(define-library (mit)
  (import (tally system) (tally private mit syntax) (tally private mit system)
          (tally private mit tables) (only (tally private mit data) del-assq del-assv del-assoc))
  (reexport (tally private mit data) (tally private mit tables) (tally private mit system)
            (only (tally private mit syntax) default-object? fluid-let named-lambda
                  define-structure define-integrable the-environment)
            (only (tally private mit conditions) condition/report-string error-message
                  error-irritants access-condition)
            (only (srfi 95) sort!)
            (only (srfi 125) hash-table-clear! hash-table-contains? hash-table-empty?
                  hash-table-for-each hash-table-intern! hash-table-prune!)
            (only (srfi 132) list-sort)
            (only (srfi 133) vector-binary-search vector-count))
  (export (rename make-strong-eqv-hash-table make-eqv-hash-table)
          (rename make-strong-eqv-hash-table make-key-weak-eqv-hash-table)
          (rename make-strong-eq-hash-table make-eq-hash-table)
          (rename hash-table-set! hash-table/put!) (rename hash-table-ref/default hash-table/get)
          (rename hash-table-delete! hash-table/remove!) (rename hash-table-size hash-table/count)
          (rename hash-table-keys hash-table/key-list)
          (rename hash-table-values hash-table/datum-list) (rename sort merge-sort)
          (rename del-assq del-assq!) (rename del-assv del-assv!) (rename del-assoc del-assoc!)
          (rename gensym generate-uninterned-symbol) (rename flush-output-port flush-output)
          (rename call/cc call-with-escape-continuation) (rename error-object? condition?)
          (rename error-object? error?) (rename system-global-environment user-initial-environment)
          (rename ->pathname ->namestring) (rename directory-pathname directory-namestring)
          (rename working-directory-pathname pwd)))
