"""TALLY_GC_SLICE, which sets how much the collector does before programs run again."""

from pathlib import Path

from harness import STEP_CLOCK, CommandTest

HEAVY = Path(__file__).resolve().parent.parent / "scheme" / "heavy"


class SlicesTest(CommandTest):
    def run_sliced(self, program, work):
        self.folder = HEAVY
        result = self.tally(program, environment={**STEP_CLOCK, "TALLY_GC_SLICE": str(work)})
        self.expect(result, 0)
        return result.stdout

    def test_steps_do_not_depend_on_the_size_of_a_slice(self):
        expected = self.run_sliced("repeatable-steps.scm", 0)
        for work in (4, 30, 1000, 10**9):
            with self.subTest(work=work):
                self.assertEqual(self.run_sliced("repeatable-steps.scm", work), expected)

    def test_nothing_can_be_hidden_between_short_slices(self):
        self.run_sliced("hiding.scm", 50)

    def test_a_giver_that_waits_for_many_audits_gives_them_its_turns(self):
        program = self.write(
            "giver.scm",
            """(for-each (lambda (guest) (sandbox-define! guest 'gift (make-bytevector 70000)))
                         (list-tabulate 8 (lambda (i) (make-sandbox))))
               (display "given")""",
        )
        result = self.tally(program, environment={**STEP_CLOCK, "TALLY_GC_SLICE": "1"})
        self.expect(result, 0, "given")

    def test_the_vm_does_not_sleep_while_suspects_are_left(self):
        program = self.write(
            "suspects.scm",
            """(define shared (box #f))
               (define guests (list-tabulate 8 (lambda (i) (make-sandbox 'memory 200000))))
               (for-each (lambda (guest) (sandbox-define! guest 'shared shared)) guests)
               (define gift (make-bytevector 600000))
               (define ballast (make-bytevector 20000000)) ; so that each is audited by itself
               (collect-garbage)
               (define start (current-inexact-milliseconds))
               (thread (lambda () (sleep 0.01) (set-box! shared gift)))
               (sync/timeout 100 (custodian-shutdown-evt (sandbox-custodian (list-ref guests 4))))
               (display (< (- (current-inexact-milliseconds) start) 50000))""",
        )
        result = self.tally(program, environment={**STEP_CLOCK, "TALLY_GC_SLICE": str(10**9)})
        self.expect(result, 0, "#t")
