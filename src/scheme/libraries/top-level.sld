;; What programs see without importing it. Neither of these can be imported.

;; A program that begins with import.
(define-library (tally program)
  (export import define-library))

;; Any other program, and the REPL.
(define-library (tally top-level)
  (reexport (scheme base) (scheme case-lambda) (scheme char) (scheme complex) (scheme cxr)
            (scheme eval) (scheme file) (scheme inexact) (scheme lazy) (scheme load)
            (scheme process-context) (scheme read) (scheme repl) (scheme time) (scheme write)
            (scheme r5rs) (tally) (tally program)
            (tally define-macro) (tally trace)
            (tally match) (tally json) (sicp) (srfi 1) (srfi 2) (srfi 8) (srfi 26) (srfi 151)
            (except (srfi 13) string-parse-start+end string-parse-final-start+end
                    let-string-start+end check-substring-spec substring-spec-ok?
                    make-kmp-restart-vector kmp-step string-kmp-partial-search)
            (srfi 14) (tally string) (mit) (only (tally private raw-modules) #%require)))
