"""Native code and the interpreter give the same results, errors, steps and charges."""

from pathlib import Path

from harness import HOARD, STEP_CLOCK, CommandTest

PROGRAMS = Path(__file__).parent / "programs"
EAGER = {"TALLY_NATIVE": "eager"}
DROPPING = {**EAGER, "TALLY_NATIVE_DROP": "40"}


class BothTiers(CommandTest):
    def agree(self, generator, count, *mode, native=EAGER, **environment):
        def lines(flag, settings):
            arguments = ["--native", flag, str(PROGRAMS / generator), "1", str(count), *mode]
            result = self.tally(*arguments, environment={**STEP_CLOCK, **environment, **settings})
            self.expect(result, 0)
            return result.stdout.splitlines()

        interpreted = lines("off", {})
        self.assertEqual(len(interpreted), count)
        self.assertGreater(len({line.split(" ", 1)[1] for line in interpreted}), count // 3)
        self.assertEqual(lines("on", native), interpreted)

    def test_operations(self):
        self.agree("random-operations.scm", 120)

    def test_operations_with_the_cache_dropped(self):
        self.agree("random-operations.scm", 10, native=DROPPING)

    def test_operations_under_collector_stress(self):
        self.agree("random-operations.scm", 3, TALLY_GC_STRESS="211")

    def test_operations_with_collections_open(self):
        self.agree("random-operations.scm", 3, TALLY_GC_STRESS="503", TALLY_GC_SLICE="50")

    def test_control(self):
        self.agree("random-programs.scm", 150)

    def test_redefinition(self):
        self.agree("random-programs.scm", 150, "redefining")

    def test_a_limit_stops_a_guest_at_the_same_step_and_place(self):
        recursion = "(define (down n) (if (< n 0) n (+ 1 (down (+ n 1))))) (down 0)"
        for program, limit in [(recursion, "--steps=123457"), (HOARD, "--memory=4M")]:
            endings = []
            for flag in ["on", "off"]:
                result, report = self.guest(
                    program, "--native", flag, limit, environment={**STEP_CLOCK, **EAGER}
                )
                self.expect(result, 124)
                endings.append((result.stderr, report["steps"]))
            self.assertEqual(*endings)

    def test_stores_into_older_objects_are_remembered(self):
        environment = {**EAGER, "TALLY_GC_VERIFY": "1"}
        for mode in [[], ["sandbox"]]:
            result = self.tally(*mode, str(PROGRAMS / "old-stores.scm"), environment=environment)
            self.expect(result, 0, "#t")

    def test_a_result_that_was_not_seen_can_be_taken_apart(self):
        program = """(define (g x) x) (set! g g)
            (define (f x) (cadddr (cons 1 (cons 2 (cons 3 (cons (g x) '()))))))
            (display (+ (f 1) (f 2) (f 3)))"""
        self.expect(self.tally("-e", program, environment=EAGER), 0, "6")

    def test_characters_keep_a_ports_place(self):
        program = r"""(define port (open-input-string "ab\r\ncd\ref\n\x3bb;ghi)"))
            (do () ((char=? (peek-char port) #\))) (read-char port))
            (read port)"""
        errors = [
            self.tally("--native", flag, "-e", program, environment=EAGER).stderr
            for flag in ["on", "off"]
        ]
        self.assertIn("line 4, column 5", errors[0])
        self.assertEqual(*errors)

    def test_the_flag_takes_on_or_off(self):
        self.expect(self.tally("--native", "yes", "-e", "1"), 2, "", "takes on or off, not 'yes'")
