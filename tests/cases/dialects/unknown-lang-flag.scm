;; run: --lang cobol
;; run: sandbox --lang cobol
;; exit: 2
;; stderr: for lang, but got
