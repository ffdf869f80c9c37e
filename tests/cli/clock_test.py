"""TALLY_STEP_CLOCK, on which the tests of timing rely."""

from harness import SPIN, STEP_CLOCK, CommandTest


class StepClockTest(CommandTest):
    def test_time_is_in_proportion_to_steps(self):
        _, report = self.guest(SPIN, "--cpu=0.1", environment=STEP_CLOCK)
        self.assertEqual(report["limit"], "cpu")
        self.assertAlmostEqual(report["cpu_seconds"], report["steps"] * 50e-9, places=5)

    def test_a_sleep_is_skipped_and_costs_nothing(self):
        program = """(let ((start (current-jiffy)) (cpu (current-process-milliseconds)))
                       (sleep 86400)
                       (write (list (quotient (- (current-jiffy) start) (jiffies-per-second))
                                    (< (- (current-process-milliseconds) cpu) 10))))"""
        self.expect(self.tally("-e", program, environment=STEP_CLOCK), 0, "(86400 #t)")
