"""Trusted programs: where they come from, how they end, and what errors look like."""

import os

from harness import HOARD, CommandTest


class SourceTest(CommandTest):
    def test_standard_input_as_a_file(self):
        self.expect(self.tally("-", feed='(display "a") 5'), 0, "a")

    def test_bom_crlf_and_no_final_newline(self):
        program = self.write("a.scm", b'\xef\xbb\xbf(display "\xc3\xa9")\r\n\r\n(car 1)')
        self.expect(self.tally(program), 1, "é", r"^a\.scm:3:1: car: ")

    def test_accents_and_spaces_in_names(self):
        program = self.write("mes élèves/数 1.scm", "(display 1)\n(car 1)")
        for command in [[], ["sandbox"]]:
            self.expect(self.tally(*command, program), 1, "1", f"^{program}:2:1: ")

    def test_an_empty_file(self):
        self.expect(self.tally(self.write("a.scm", "")), 0, "", "^$")

    def test_an_unreadable_file(self):
        for command in [[], ["sandbox"]]:
            self.expect(self.tally(*command, "missing.scm"), 2, "", "^tally: .*missing.scm")
            self.expect(self.tally(*command, "."), 2, "", "^tally: .*directory")


class EndingTest(CommandTest):
    def test_exit_statuses(self):
        statuses = {"": 0, "#t": 0, "#f": 1, "7": 7, "-1": 255, "256": 255, "0": 0}
        statuses |= dict.fromkeys(["'failed", '"0"', "0.0", "(void)"], 1)
        for argument, status in statuses.items():
            for command in [[], ["sandbox"]]:
                with self.subTest(argument=argument, command=command):
                    for name in "exit", "emergency-exit":
                        result = self.tally(*command, "-e", f"({name} {argument})")
                        self.expect(result, status, "", "^$")

    def test_only_exit_runs_dynamic_wind_exits(self):
        program = '(dynamic-wind void (lambda () ({} 3)) (lambda () (display "out")))'
        self.expect(self.tally("-e", program.format("exit")), 3, "out")
        self.expect(self.tally("-e", program.format("emergency-exit")), 3, "")

    def test_any_thread_may_exit(self):
        for command in [[], ["sandbox"]]:
            self.expect(self.tally(*command, "-e", "(thread (lambda () (exit 4))) (sleep 99)"), 4)

    def test_the_program_ends_with_its_main_thread(self):
        self.expect(self.tally("-e", "(thread (lambda () (sleep 1000)))"), 0)
        self.expect(self.tally("-e", "(kill-thread (current-thread)) (display 1)"), 0, "")
        self.expect(self.tally("-e", "(display 1) (custodian-shutdown-all (current-custodian))"), 0)

    def test_a_limit_on_the_root_custodian(self):
        program = f"(custodian-limit-memory (current-custodian) (* 4 1024 1024)) {HOARD}"
        self.expect(self.tally("-e", program), 124, "", "memory limit of 4 MiB")

    def test_the_heap_limit_is_an_error(self):
        self.expect(self.tally("--heap-limit", "32M", "-e", HOARD), 1, "", "memory")

    def test_output_that_cannot_be_written(self):
        with open("/dev/full", "w") as full:
            self.expect(self.tally("-e", "(display 1)", stdout=full), 1, stderr="No space left")

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        result = self.tally("-e", "(let more () (display 1) (more))", stdout=writer)
        self.expect(result, 1, stderr="Broken pipe")

    def test_environment_variables(self):
        program = '(write (assoc "TALLY_X" (get-environment-variables)))'
        result = self.tally("-e", program, environment={"TALLY_X": "a=é"})
        self.expect(result, 0, '("TALLY_X" . "a=é")')


class ErrorTest(CommandTest):
    def test_place_message_irritants_and_backtrace(self):
        program = self.write(
            "a.scm",
            '(define (inner x)\n  (+ 1 (error "no good:" x "y")))\n'
            "(define (outer f) (+ 1 (f 'x)))\n(outer inner)\n",
        )
        result = self.tally(program)
        self.expect(result, 1, "", r'^a\.scm:2:8: no good: x "y"\n')
        self.assertRegex(result.stderr, r"\n  in outer at a\.scm:3:\d+\n")

    def test_a_payload_that_is_not_an_error(self):
        result = self.tally("-e", "(list (raise (list 'a 1)))")
        self.expect(result, 1, "", r"^-e:1:7: uncaught exception: \(a 1\)\n")

    def test_bad_source(self):
        self.expect(self.tally("-e", "1\n (a"), 1, "", r"^-e:2:2: ")
        self.expect(self.tally("-e", "\n(let ((x)) x)"), 1, "", r"^-e:2:\d+: let")
        self.expect(self.tally("-e", "(list nowhere)"), 1, "", r"^-e:1:\d+: .*nowhere")

    def test_reports_are_short(self):
        for program in [
            "(define (deep n) (if (= n 0) (car n) (+ 1 (deep (- n 1))))) (deep 100000)",
            "(error (make-string 1000000 #\\a))",
            '(apply error "many" (iota 10000))',
            "(define ring (list 1)) (set-cdr! ring ring) (raise ring)",
        ]:
            result = self.tally("-e", program)
            self.expect(result, 1)
            self.assertLess(len(result.stderr), 3000)

    def test_deadlock(self):
        for command in [[], ["sandbox"]]:
            result = self.tally(*command, "-e", "(semaphore-wait (make-semaphore 0))")
            self.expect(result, 1, "", "deadlock")


class InteractionTest(CommandTest):
    def test_values_are_printed_without_a_prompt(self):
        result = self.tally(feed='(define x 2) (+ x 1) "s" (values 1 2) (values) (if #f #f)')
        self.expect(result, 0, '3\n"s"\n1\n2\n', "^$")

    def test_an_error_ends_only_its_form(self):
        result = self.tally(feed="1\n(car 1)\n) 5\n2\n")
        self.expect(result, 1, "1\n2\n", r"(?s)^<stdin>:2:1: car.*<stdin>:3:1: ")
