"""What a guest's isolates use is reported, and is compared here with the system's own figure."""

import resource

from harness import CommandTest

# Nearly all of its time goes in single calls of gcd.
GRIND = """(define (main channel)
             (let ((a (expt 3 1200000)) (b (expt 7 700000)))
               (isolate-channel-put channel 'ready)
               (let next () (gcd a b) (next))))"""
START = f"(define all (map (lambda (i) (make-isolate '(begin {GRIND}) 'main)) (iota 8)))"


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class IsolateCpuTest(CommandTest):
    def check_report(self, program, cpu, status):
        before = cpu_of_children()
        result, report = self.guest(
            START + program, "--allow-isolates", "--integer-bits=4000000", "--cpu", cpu
        )
        self.expect(result, status)
        self.assertGreater(report["cpu_seconds"], 0.8 * (cpu_of_children() - before))

    def test_after_the_limit(self):
        self.check_report("(for-each isolate-wait all)", "1s", 124)

    def test_after_the_sandbox_ends_in_the_middle_of_their_steps(self):
        self.check_report("(for-each isolate-channel-get all) (exit 3)", "60s", 3)

    def test_a_deadlock_is_found_while_turns_are_rationed(self):
        program = """(define (start i)
                       (make-isolate '(begin (define (main c) (isolate-channel-get c))) 'main))
                     (for-each isolate-wait (map start (iota 8)))"""
        result, _ = self.guest(program, "--allow-isolates", "--cpu=1s")
        self.expect(result, 1, stderr="deadlock")
