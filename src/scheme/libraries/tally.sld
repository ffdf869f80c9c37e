;; Tally's own libraries.

(define-library (tally base)
  (export void void? add1 sub1 box box? unbox set-box! gensym format printf eprintf displayln
          filter iota sort random random-seed current-directory current-inexact-milliseconds
          current-process-milliseconds current-gc-milliseconds out-of-memory-error?
          permission-error? break? er-macro-transformer make-hash-table hash-table?
          alist->hash-table hash-table-equivalence-function hash-table-hash-function
          hash-table-ref hash-table-ref/default hash-table-set! hash-table-delete!
          hash-table-exists? hash-table-update! hash-table-update!/default hash-table-size
          hash-table-keys hash-table-values hash-table-walk hash-table-fold hash-table->alist
          hash-table-copy hash-table-merge! hash string-hash string-ci-hash hash-by-identity
          assert time pretty-print))

(define-library (tally thread)
  (export thread thread? current-thread thread-wait thread-running? thread-dead? kill-thread
          break-thread thread-suspend thread-resume sleep call-in-nested-thread thread-send
          thread-receive thread-try-receive make-semaphore semaphore? semaphore-post
          semaphore-wait semaphore-try-wait? call-with-semaphore make-channel channel? channel-put
          channel-get channel-try-get make-async-channel async-channel-put async-channel-get
          async-channel-try-get sync sync/timeout evt? choice-evt wrap-evt handle-evt alarm-evt
          always-evt never-evt thread-dead-evt thread-receive-evt channel-put-evt
          semaphore-peek-evt make-thread-cell thread-cell? thread-cell-ref thread-cell-set!))

(define-library (tally custodian)
  (export make-custodian custodian? current-custodian custodian-shutdown-all custodian-shut-down?
          custodian-shutdown-evt custodian-managed-list make-custodian-box custodian-box?
          custodian-box-value custodian-memory-accounting-available? custodian-limit-memory
          custodian-require-memory custodian-limit-cpu custodian-limit-steps
          custodian-limit-handles custodian-shutdown-reason custodian-peak-memory
          custodian-cpu-time custodian-memory-report custodian-retention-path
          custodian-measure-memory custodian-memory-upper-bound custodian-memory-evt))

(define-library (tally memory)
  (export collect-garbage current-memory-use accounting-policy accounting-statistics make-weak-box
          weak-box? weak-box-value make-ephemeron ephemeron? ephemeron-value make-weak-hash-table
          make-will-executor will-executor? will-register will-execute will-try-execute
          share shared?))

(define-library (tally pool)
  (export custodian-set-share! custodian-pool-memory custodian-available-memory
          available-memory-evt make-cache-box cache-box? cache-box-value))

(define-library (tally net)
  (export tcp-listen tcp-listener? tcp-accept tcp-accept-ready? tcp-connect tcp-close
          tcp-addresses))

(define-library (tally sandbox)
  (export call-under-limits make-sandbox sandbox-alive? sandbox-call sandbox-custodian
          sandbox-define! sandbox-eval sandbox-kill sandbox-limit-error-reason sandbox-limit-error?
          sandbox-export sandbox-load sandbox-output sandbox-wrap sandbox? sandbox-set-limit!
          sandbox-start evaluation? evaluation-cancel evaluation-cost evaluation-done-evt
          evaluation-wait sandbox-limit-error-backtrace))

(define-library (tally isolate)
  (export make-isolate isolate? isolate-wait isolate-kill isolate-dead? isolate-dead-evt
          make-isolate-channel isolate-channel? isolate-channel-put isolate-channel-get
          isolate-channel-try-get isolate-channel-put-evt isolate-channel-close isolate-message?
          processor-count))

(define-library (tally match)
  (export match match-lambda match-lambda* match-let match-let* match-letrec))

(define-library (tally trace)
  (export trace untrace))

(define-library (tally debug)
  (export disassemble owner-set-count))

(define-library (tally)
  (reexport (tally base) (tally thread) (tally custodian) (tally memory) (tally pool)
            (tally net) (tally sandbox) (tally isolate)))
