"""tally sandbox: its limits, messages and reports."""

import json
import os

from harness import HOARD, MIB, SPIN, STEP_CLOCK, CommandTest


class LimitTest(CommandTest):
    def test_each_limit_gives_a_message_a_place_and_124(self):
        for limit, amount, program, message in [
            ("memory", "8M", HOARD, r"memory limit of 8 MiB, holding [\d.]+ MiB \(vector.*\)"),
            ("cpu", "50ms", SPIN, r"cpu limit of 0.05 s, after [\d.]+ s"),
            ("time", "50ms", "(sleep 1000)", "time limit of 0.05 s"),
            ("steps", "100000", SPIN, r"limit of 100000 steps, after \d+"),
            ("output", "1K", "(let more () (display 1) (more))", "output limit of 1 KiB"),
        ]:
            with self.subTest(limit):
                result, report = self.guest(program, f"--{limit}", amount)
                text = rf"^guest\.scm: stopped by the {message}\n  at guest.scm:1:\d+\n$"
                self.expect(result, 124, stderr=text)
                self.assertEqual((report["status"], report["limit"]), ("limit", limit))
                self.assertRegex(report["message"], message)

    def test_the_least_of_each_limit(self):
        for limit in ["memory", "cpu", "time", "steps", "output"]:
            with self.subTest(limit):
                least = "48K" if limit == "memory" else "0"
                result, report = self.guest(f"(display 1) {HOARD}", f"--{limit}={least}")
                self.expect(result, 124)
                self.assertEqual(report["limit"], limit)

    def test_output_just_inside_and_just_past_the_limit(self):
        program = '(display "12345") (display "678" (current-error-port)) (display "90")'
        self.expect(self.guest(program, "--output=10")[0], 0, "1234590")
        self.expect(self.guest(program, "--output=9")[0], 124)

    def test_an_uncaught_out_of_memory_error_is_the_memory_limit(self):
        for program, limit in [
            ("(make-vector 100000000 0)", "--memory=8M"),
            ("(expt 2 1001)", "--integer-bits=1000"),
        ]:
            result, report = self.guest(program, limit)
            self.expect(result, 124, "", r"^guest.scm: .* memory limit of \d+ MiB\n")
            self.assertEqual(report["limit"], "memory")

    def test_reading_happens_inside_the_limits(self):
        _, report = self.guest("(" * 2000000, "--memory=2M")
        self.assertEqual(report["limit"], "memory")

    def test_standard_streams_pass_through(self):
        result, _ = self.guest('(display (read-line)) (eprintf "e")', feed="line\n")
        self.expect(result, 0, "line", "^e$")

    def test_the_guest_has_no_access(self):
        self.write("secret.scm", '(display "secret")')
        self.write("secret.sld", "(define-library (secret) (export))")
        for program in [
            '(load "secret.scm")',
            '(include "secret.scm")',
            '(include "secret.sld")',
            '(get-environment-variable "PATH")',
            "(get-environment-variables)",
            '(sandbox-load (make-sandbox) "secret.scm")',
            '(open-output-file "made")',
        ]:
            with self.subTest(program):
                self.expect(self.guest(program, "-I", ".")[0], 1, "")
        self.assertFalse((self.folder / "made").exists())

    def test_built_in_libraries_can_be_imported(self):
        self.expect(self.guest("(import (scheme base) (scheme write)) (write 1)")[0], 0, "1")


class ReportTest(CommandTest):
    def test_an_ordinary_program(self):
        result, report = self.guest("(define kept (make-bytevector 3000000 1)) (display 1)")
        self.expect(result, 0, "1", "^$")
        self.assertEqual(report["file"], "guest.scm")
        self.assertEqual((report["status"], report["limit"], report["message"]), ("ok", None, None))
        for field in ["allocated_bytes", "cpu_seconds", "wall_seconds", "steps"]:
            self.assertGreater(report[field], 0, field)

    def test_the_sandbox_is_named_after_its_file_unless_it_is_given_a_name(self):
        self.assertEqual(self.guest("1")[1]["name"], "guest.scm")
        self.assertEqual(self.guest("1", "--name", 'a "b"\n')[1]["name"], 'a "b"\n')
        self.assertEqual(json.loads(self.tally("batch", "guest.scm").stdout)["name"], "guest.scm")
        self.expect(self.tally("-e", "(make-sandbox 'name 'a)"), 1, "", "a string for name")
        listing = self.tally(feed='(define s (make-sandbox \'name "ann\\nb"))\n,ps\n').stdout
        self.assertIn("-ann b ", listing)

    def test_the_peak_includes_a_last_measurement(self):
        kept = "(make-bytevector 3000000 1)"
        for program, limit in [
            (f"(define kept {kept})", "--cpu=none"),
            (f"(define kept {kept}) (exit 3)", "--cpu=none"),
            (f"(define kept {kept}) (car 1)", "--cpu=none"),
            (f"(define kept {kept}) (display 123)", "--output=2"),
            (f"(let spin ((kept {kept})) (bytevector-u8-set! kept 0 0) (spin kept))", "--cpu=0.2"),
            (f"(let ((kept {kept})) (sleep 99) (display kept))", "--time=0.5"),
        ]:
            with self.subTest(program):
                _, report = self.guest(program, limit, environment=STEP_CLOCK)
                self.assertTrue(3000000 <= report["peak_bytes"] < 3 * MIB, report)

    def test_the_peak_includes_what_did_not_last(self):
        _, report = self.guest("(length (make-list 65536 0))")
        self.assertTrue(MIB / 2 <= report["peak_bytes"] < 1.1 * MIB, report)

    def test_a_guest_that_exits_with_124_was_not_stopped(self):
        result, report = self.guest("(exit 124)")
        self.expect(result, 124, "", "^$")
        self.assertEqual((report["status"], report["limit"]), ("ok", None))

    def test_steps_repeat(self):
        program = """
            (define (work n) (if (= n 0) '() (cons (number->string n) (work (- n 1)))))
            (thread (lambda () (let spin () (work 100) (spin))))
            (for-each thread-wait (map (lambda (n) (thread (lambda () (work n)))) '(30000 50000)))
        """
        slices = [{}, {}, *({"TALLY_GC_SLICE": work} for work in ("1", "7", "1000"))]
        steps = {self.guest(program, environment=each)[1]["steps"] for each in slices}
        self.assertEqual(len(steps), 1)

    def test_a_report_gives_leftover_threads_no_turn(self):
        program = """
            (define kept (iota 300000))
            (define ended? #f)
            (thread (lambda () (let spin () (when ended? (display "late")) (spin))))
            (set! ended? #t)
        """
        self.expect(self.guest(program, environment={"TALLY_GC_SLICE": "50"})[0], 0, "")

    def test_messages_are_bounded_and_cannot_steer_a_terminal(self):
        result, report = self.guest(
            r'(define (|f\x1b;| x) (+ 1 (error "\x1b;[2J\x9b;\r\x0;\"\\" x (make-string 99999))))'
            r'(list (|f\x1b;| (string->symbol "\a\x1b;")))'
        )
        self.assertEqual(report["status"], "error")
        self.assertIn(r"\x1b;[2J", report["message"])
        for text in [result.stderr, report["message"]]:
            self.assertNotRegex(text, "[\x00-\x08\x0b-\x1f\x7f-\x9f]")
            self.assertLess(len(text), 4000)

    def test_any_file_name_gives_valid_json(self):
        _, report = self.guest("(car 1)", name='a"b\\c\n\x1b é.scm')
        self.assertEqual(report["file"], 'a"b\\c\n\x1b é.scm')
        _, report = self.guest("1", name=os.fsdecode(b"caf\xe9.scm"))
        self.assertEqual((report["file"], report["status"]), ("caf\ufffd.scm", "ok"))

    def test_a_report_that_cannot_be_written_stops_everything(self):
        program = self.write("a.scm", '(display "ran")')
        for path in ["no/such/folder.json", ".", "a.scm"]:
            self.expect(self.tally("sandbox", "--report", path, program), 2, "", "report")
        self.assertEqual((self.folder / program).read_text(), '(display "ran")')

    def test_a_guest_cannot_forge_its_report(self):
        forge = '(with-output-to-file "report.json" (lambda () (display (make-string 999))))(car 1)'
        for program in [forge, '(delete-file "report.json")' + forge]:
            self.assertIn("car", self.guest(program, "--allow-write=.")[1]["message"])

    def test_a_report_on_standard_output_keeps_what_is_there(self):
        log = self.folder / self.write("log", "earlier\n")
        with log.open("a") as stream:
            self.tally("sandbox", "--report=/dev/stdout", "-e", "(displayln 1)", stdout=stream)
        earlier, output, report = log.read_text().splitlines()
        self.assertEqual((earlier, output, json.loads(report)["status"]), ("earlier", "1", "ok"))

    def test_a_small_program_takes_few_steps(self):
        self.expect(self.guest("(display (+ 1 2))", "--steps=1000")[0], 0, "3")

    def test_steps_do_not_depend_on_the_stream(self):
        program = "(do ((i 0 (+ i 1))) ((= i 100)) (display i (current-{}-port)))"
        output, error = (self.guest(program.format(s))[1]["steps"] for s in ["output", "error"])
        self.assertAlmostEqual(output, error, delta=10)

    def test_a_report_on_standard_output_follows_the_guests(self):
        result = self.tally("sandbox", "--report=/dev/stdout", "-e", '(displayln "first")')
        first, report = result.stdout.splitlines()
        self.assertEqual((first, json.loads(report)["status"]), ("first", "ok"))
