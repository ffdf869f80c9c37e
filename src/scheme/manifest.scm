;; The files of the image, in the order in which they are compiled and run.

;; Expanded by the small expander in src/boot/, as one unit: the real expander and what it needs.
(kernel
 "kernel/control.scm"
 "kernel/lists.scm"
 "kernel/sequences.scm"
 "kernel/equivalence.scm"
 "kernel/hash-tables.scm"
 "kernel/sort.scm"

 ;; The expander.
 "expander/syntax.scm"
 "expander/scope.scm"
 "expander/instance.scm"
 "expander/expression.scm"
 "expander/body.scm"
 "expander/records.scm"
 "expander/binding.scm"
 "expander/conditional.scm"
 "expander/promise.scm"
 "expander/quasiquote.scm"
 "expander/pattern.scm"
 "expander/match.scm"
 "expander/extensions.scm"
 "expander/rules.scm"
 "expander/renaming.scm"
 "expander/source.scm"
 "expander/library.scm"
 "expander/top-level.scm"
 "expander/dialect.scm"
 "expander/module.scm"
 "expander/advice.scm"
 "expander/keywords.scm"
 "expander/build.scm"
 )

;; Expanded by the real expander, a unit to a file. These share one namespace with the kernel and
;; the primitives. A procedure may name anything in it; a macro must be defined before its use.
(system
 ;; Libraries that sandboxes share.
 "expander/units.scm"
 "expander/sharing.scm"
 "expander/cache.scm"

 ;; Data.

 ;; Numbers.
 "numbers/numbers.scm"
 "numbers/bitwise.scm"
 "numbers/random.scm"

 ;; Input and output.
 "io/ports.scm"
 "io/read.scm"
 "io/write.scm"
 "io/pretty.scm"
 "io/format.scm"
 "io/net.scm"

 ;; Threads, custodians and memory.
 "threads/threads.scm"
 "threads/sync.scm"
 "threads/isolates.scm"

 ;; Programs and sandboxes.
 "host/report.scm"
 "host/outcome.scm"
 "host/process-context.scm"
 "host/grants.scm"
 "host/sandbox.scm"
 "host/start.scm"
 "host/export.scm"
 "host/entry.scm"
 "host/submission.scm"
 "host/test-names.scm"
 "host/test-run.scm"
 "host/readings.scm"
 "host/batch.scm"

 ;; Grading.
 "grade/assignment.scm"
 "grade/handin.scm"
 "grade/forbidden.scm"
 "grade/uses.scm"
 "grade/feedback.scm"
 "grade/checks.scm"
 "grade/exercise.scm"
 "grade/rehearsal.scm"
 "grade/grade.scm"

 ;; The REPL.
 "repl/text.scm"
 "repl/values.scm"
 "repl/trace.scm"
 "repl/session.scm"
 "repl/jobs.scm"
 "repl/status.scm"
 "repl/profile.scm"
 "repl/code.scm"
 "repl/documentation.scm"
 "repl/commands.scm"
 )

;; The libraries that programs can import.
(libraries
 "libraries/r7rs.sld"
 "libraries/tally.sld"
 "libraries/srfi-numbers.sld"
 "libraries/srfi-1.sld"
 "libraries/srfi-data.sld"
 "libraries/srfi-132.sld"
 "libraries/srfi-133.sld"
 "libraries/srfi-small.sld"
 "libraries/srfi-14.sld"
 "libraries/srfi-13.sld"
 "libraries/string.sld"
 "libraries/regexp/machine.sld"
 "libraries/regexp/boundaries.sld"
 "libraries/regexp/sre.sld"
 "libraries/srfi-115.sld"
 "libraries/srfi-64.sld"
 "libraries/srfi-18.sld"
 "libraries/srfi-41.sld"
 "libraries/srfi-95.sld"
 "libraries/srfi-117.sld"
 "libraries/srfi-128.sld"
 "libraries/srfi-125.sld"
 "libraries/srfi-130.sld"
 "libraries/srfi-158.sld"
 "libraries/json.sld"
 "libraries/define-macro.sld"
 "libraries/sicp.sld"
 "libraries/r7rs-large.sld"
 "dialects/mit/syntax.sld"
 "dialects/mit/data.sld"
 "dialects/mit/tables.sld"
 "dialects/mit/system.sld"
 "dialects/mit/names.sld"
 "dialects/raw-modules.sld"
 "libraries/top-level.sld"

 ;; Dialects. Their table comes last.
 "dialects/mit/lang.sld"
 "dialects/sicp.sld"
 "dialects/table.sld"
 )
