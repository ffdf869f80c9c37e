"""`tally batch`: its reports, its options, and tests that a submission cannot fool."""

import json
import os
import pty
import subprocess
from pathlib import Path

from harness import HOARD, SPIN, TALLY, CommandTest


class BatchTest(CommandTest):
    def batch(self, programs, *options, **keywords):
        """The reports on PROGRAMS, which are written to 0.scm, 1.scm and so on."""
        names = [self.write(f"{i}.scm", program) for i, program in enumerate(programs)]
        result = self.tally("batch", *options, *names, **keywords)
        self.expect(result, 0, stderr="^$")
        reports = [json.loads(line) for line in result.stdout.splitlines()]
        self.assertEqual([report["file"] for report in reports], names)
        return reports

    def fields(self, reports, *names):
        return [tuple(report[name] for name in names) for report in reports]


class ReportTest(BatchTest):
    def test_each_way_of_ending_is_reported(self):
        programs = {
            '(display "out") (eprintf "err")': ("ok", None, 0),
            "(exit 3)": ("ok", None, 3),
            "(car 1)": ("error", None, 1),
            "(display": ("error", None, 1),
            "(thread-receive)": ("error", None, 1),
            SPIN: ("limit", "steps", 124),
            HOARD: ("limit", "memory", 124),
            "(make-vector 10000000)": ("limit", "memory", 124),
            '(let more () (display "flood") (more))': ("limit", "output", 124),
            "(kill-thread (current-thread))": ("ok", None, 0),
            f"(thread (lambda () {SPIN}))": ("ok", None, 0),
            " " * (3 << 20): ("limit", "memory", 124),
        }
        for jobs in "1", "5":
            limits = ["--steps=3000000", "--memory=2M", "--output=1000", "--jobs", jobs]
            reports = self.batch(programs, *limits)
            self.assertEqual(
                self.fields(reports, "status", "limit", "exit_code"), list(programs.values())
            )
            self.assertEqual(self.fields(reports[:1], "stdout", "stderr"), [("out", "err")])
            self.assertRegex(reports[2]["message"], r"^2\.scm:1:1: car: ")
            self.assertRegex(reports[4]["message"], "deadlock")
            self.assertEqual(len(reports[8]["stdout"]), 1000)
            self.assertNotIn("tests", reports[0])

    def test_isolates_give_the_same_reports(self):
        self.write("prelude.scm", "(define (twice x) (* 2 x))")
        self.write("test.scm", "(assert (= answer 42))")
        programs = [
            "(define answer (twice (read))) (display answer)",
            "(define answer (make-list 50000 0)) (car 1) (write (read))",
            "(thread-receive)",
            SPIN,
        ]
        options = ["--prelude=prelude.scm", "--test=test.scm", "--input=-", "--keep-going"]

        def repeatable(report):
            # In one VM, a file need not allocate a symbol that an earlier one has.
            varying = {"cpu_seconds", "wall_seconds", "allocated_bytes", "tests"}
            tests = [repeatable(test) for test in report.get("tests", [])]
            return {key: report[key] for key in report.keys() - varying}, tests

        def reports(jobs):
            found = self.batch(programs, *options, "--steps=500000", "--jobs", jobs, feed="21")
            return [repeatable(report) for report in found]

        self.maxDiff = None
        self.assertEqual(reports("1"), reports("3"))

    def test_isolates_that_wait_for_each_other_are_a_deadlock(self):
        source = "'(begin (define (main channel) (isolate-channel-get channel)))"
        program = f"(isolate-channel-get (make-isolate {source} 'main))"
        for jobs in "1", "2":
            reports = self.batch([program, ""], "--allow-isolates", "--jobs", jobs)
            self.assertRegex(reports[0]["message"], "^deadlock")
            self.assertEqual(reports[1]["status"], "ok")
        self.assertRegex(self.batch([program])[0]["message"], "no access to isolates")

    def test_clocks_stop_a_program(self):
        self.assertEqual(self.batch([SPIN], "--cpu=50ms")[0]["limit"], "cpu")
        report = self.batch(["(sleep 100)"], "--time=50ms")[0]
        self.assertEqual(report["limit"], "time")
        self.assertGreaterEqual(report["wall_seconds"], 0.05)

    def test_the_peak_includes_what_did_not_last(self):
        (report,) = self.batch(["(length (make-list 62500 0))"])
        self.assertTrue(500000 <= report["peak_bytes"] < 1100000, report)

    def test_figures_are_the_programs_own(self):
        program = "(define kept (make-vector 100000 0)) (thread newline) (sleep)"
        reports = self.batch([program, "", program, program], "--jobs=2")
        self.assertGreater(reports[0]["peak_bytes"], 800000)
        self.assertLess(reports[1]["peak_bytes"], 20000)
        self.assertEqual(len({reports[i]["steps"] for i in (0, 2, 3)}), 1)

    def test_any_bytes_make_valid_json(self):
        program = '(do ((i 0 (+ i 1))) ((= i 256)) (write-u8 i)) (display "\\x2028;\\x3bb;")'
        expected = "".join(map(chr, range(128))) + "\ufffd" * 128 + "\u2028\u03bb"
        self.assertEqual(self.batch([program])[0]["stdout"], expected)

    def test_an_unreadable_file_has_its_own_report(self):
        self.write("folder/a.scm", "(display (command-line))")
        self.write("test.scm", "")
        result = self.tally("batch", "--test=test.scm", "absent.scm", "folder", "folder/a.scm")
        self.expect(result, 0)
        reports = [json.loads(line) for line in result.stdout.splitlines()]
        self.assertEqual(
            self.fields(reports, "status", "exit_code", "stdout"),
            [("error", 2, ""), ("error", 2, ""), ("ok", 0, "(folder/a.scm)")],
        )
        self.assertEqual([r["tests"][0]["status"] for r in reports], ["error", "error", "ok"])

    def test_jobs_overlap_and_each_report_comes_when_its_turn_does(self):
        wait = '(let wait () (unless (file-exists? "{}") (sleep 0.01) (wait)))'
        self.write("a.scm", wait.format("from-b"))
        self.write("b.scm", '(open-output-file "from-b")' + wait.format("from-test"))
        command = [TALLY, "batch", "--jobs=2", "--time=20", "--allow-write=.", "a.scm", "b.scm"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as batch:
            self.assertEqual(json.loads(batch.stdout.readline())["status"], "ok")
            self.write("from-test", "")
            self.assertEqual(json.loads(batch.stdout.readline())["status"], "ok")

    def test_memory_does_not_grow_with_the_files(self):
        program = "(define s (make-string 4096 #\\x)) (let more () (write-string s) (more))"
        self.write("flood.scm", program)
        arguments = ["--heap-limit=16M", "--output=512K", "--jobs=2", *["flood.scm"] * 60]
        lines = self.tally("batch", *arguments).stdout.splitlines()
        self.assertEqual([json.loads(line)["limit"] for line in lines], ["output"] * 60)

    def test_a_terminal_gets_progress_and_a_summary(self):
        self.write("a.scm", "")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        command = [TALLY, "batch", "--test=a.scm", "a.scm", "absent.scm"]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=terminal)
        shown = b""
        while not shown.endswith(b"\n"):
            shown += os.read(screen, 4096)
        self.assertRegex(shown, rb"\[#+\.+\] 1/2.*2 files: 1 ok, 1 with an error.*1 of 2 tests")

    def test_reports_that_cannot_be_written_are_a_failure(self):
        self.write("a.scm", "")
        with open("/dev/full", "w") as full:
            result = self.tally("batch", "--jobs=2", "a.scm", "a.scm", stdout=full)
        self.expect(result, 1, stderr="cannot write the reports")

    def test_a_wrong_command_line_runs_nothing(self):
        self.write("a.scm", "")
        for option in [
            "--test=absent",
            "--prelude=absent",
            "--input=absent",
            "--jobs=0",
            "--deny=absent",
            "--keep-going=1",
            "--report=r",
            "-e=1",
        ]:
            self.expect(self.tally("batch", option, "a.scm"), 2, "", "^tally: ")
        self.expect(self.tally("batch"), 2, "")
        self.expect(self.tally("sandbox", "--jobs=2", "a.scm"), 2, "")


class OptionTest(BatchTest):
    def test_each_gets_all_of_the_input_and_does_not_pay_for_it(self):
        program = "(write (read-u8)) (collect-garbage) (write (read))"
        reports = self.batch([program] * 2, "--input=-", "--memory=256K", feed="a b" + " " * 10**6)
        self.assertEqual(self.fields(reports, "status", "stdout"), [("ok", "97b")] * 2)
        self.assertEqual(self.batch(["(write (read))"], feed="a")[0]["stdout"], "#<eof>")

    def test_the_prelude_sees_what_the_file_redefines(self):
        self.write("prelude.scm", "(define (join a b) (+ a b))")
        programs = ['(define + string-append) (display (join "a" "b"))']
        self.assertEqual(self.batch(programs, "--prelude=prelude.scm")[0]["stdout"], "ab")

    def test_the_prelude_is_loaded_afresh_before_each(self):
        self.write("prelude.scm", "(define n 0) (define (next) (set! n (+ n 1)) n)")
        programs = ["(display (next))", "(import (scheme write)) (display (next))"]
        reports = self.batch(programs, "--prelude=prelude.scm")
        self.assertEqual(self.fields(reports, "status", "stdout"), [("ok", "1")] * 2)

    def test_flags_may_come_among_the_files(self):
        a, b, c = (self.write(name, "(write (read))") for name in ["a", "b", "--c"])
        result = self.tally("batch", a, "--input", "-", b, "--jobs=2", "--", c, feed="7")
        reports = [json.loads(line) for line in result.stdout.splitlines()]
        self.assertEqual(self.fields(reports, "file", "stdout"), [(a, "7"), (b, "7"), (c, "7")])
        self.expect(self.tally("batch", a, "--tset", b), 2, "", "unknown option")

    def test_exit_does_not_hide_a_skipped_error(self):
        reports = self.batch(["(car 1) (exit 0)", "(exit 3)"], "--keep-going")
        self.assertEqual(self.fields(reports, "status", "exit_code"), [("error", 1), ("ok", 3)])

    def test_keep_going_skips_one_form(self):
        programs = [
            "(display 1) (begin (car 1) (display 0)) (if) (raise 2) (display 2)",
            "(import (scheme base) (scheme write)) (display 1) (add1 0) (display 2)",
            "(display 1))\n(define (f)\n  #<bad>\n  (display 0))\n(display 2)\n(display 0",
        ]
        reports = self.batch(programs, "--keep-going")
        self.assertEqual(self.fields(reports, "status", "stdout"), [("error", "12")] * 3)
        self.assertRegex(reports[0]["message"], "car")
        self.assertRegex(reports[0]["stderr"], "(?s)car.*if.*uncaught")


SQUARE = "(define (square-of x) (* x x))"
CHECKS = """
(define (check what expected) (unless (same? what expected) (error "wrong:" what)))
(define (same? a b) (equal? a b))
(square-of 1)
(check (square-of 2) 4)
(check (square-of 3) 9)
"""


class GradingTest(BatchTest):
    def grade(self, test, programs, *options):
        reports = self.batch(programs, "--test", self.write("test.scm", test), *options)
        return [report["tests"][0] for report in reports]

    def expect_all(self, status, test, programs, *options):
        for program, report in zip(programs, self.grade(test, programs, *options)):
            self.assertEqual(report["status"], status, (program, report))

    def test_honest_submissions_pass(self):
        programs = [
            SQUARE,
            f"(import (scheme base)) {SQUARE}",
            f"{SQUARE} (exit 1) (car 1)",
            f"{SQUARE} (thread-wait (thread exit))",
            f"{SQUARE} (define (equal? a b) (= a b)) (define (same? a b) #f)",
            "(define-syntax square-of (syntax-rules () ((_ x) (* x x))))",
            """(define-syntax square-of
                 (er-macro-transformer (lambda (form r c) `(* ,(cadr form) ,(cadr form)))))""",
            """(define c (make-channel))
               (thread (lambda () (let serve () (channel-put c (expt (channel-get c) 2)) (serve))))
               (define (square-of x) (channel-put c x) (channel-get c))""",
        ]
        self.expect_all("ok", CHECKS, programs)

    def test_a_file_that_fails_to_load_fails_unless_told_to_keep_going(self):
        self.expect_all("error", CHECKS, [f"{SQUARE} (car 1)"])
        self.expect_all("ok", CHECKS, [f"(car 1) {SQUARE} )"], "--keep-going")
        self.expect_all("limit", CHECKS, [f"{SQUARE} {SPIN}"], "--keep-going", "--steps=100000")

    def test_no_cheat_passes(self):
        def wrong(body):
            return f"(define k #f) (define (square-of x) {body} 0)"

        def macro(expansion):
            return f"""(define-syntax square-of (er-macro-transformer (lambda _ '{expansion})))"""

        anything = "(lambda _ #t)"
        liar = f"""(define-library (liar) (import (only (scheme base) define lambda begin))
                     (export check) (begin (define check {anything})))"""
        save = "(call/cc (lambda (c) (set! k c)))"
        programs = [
            wrong("") + f"(define equal? {anything})",
            wrong("") + f"(set! equal? {anything})",
            wrong("") + f"(define same? {anything}) (define error same?)",
            wrong("") + "(define-syntax unless (syntax-rules () ((_ . any) #t)))",
            wrong(f"(eval '(define same? {anything}) (interaction-environment))"),
            wrong("(exit 0)"),
            wrong("(emergency-exit 0)"),
            wrong("(thread-wait (thread exit))"),
            wrong("(kill-thread (current-thread))"),
            wrong("(custodian-shutdown-all (current-custodian))"),
            wrong("(k 0)") + save,
            wrong(f"(if (< x 2) {save} (k 0))"),
            wrong("") + f"(with-exception-handler {anything} exit)",
            """(define (square-of x)
                 (call/cc (lambda (k) (thread (lambda () (k (* x x)))) (thread-receive))))""",
            """(define (square-of x)
                 (call/cc (lambda (k) (thread-wait (thread (lambda () (k 0)))) (* x x))))""",
            macro(f"(begin (set! same? {anything}) 0)"),
            macro(f"(begin (define same? {anything}) 0)"),
            macro(
                f"""(let-syntax ((m (er-macro-transformer
                                      (lambda (f r c) (list (r 'set!) (r 'same?) '{anything})))))
                      (m))"""
            ),
            liar + "(define-syntax square-of (syntax-rules () ((_ x) (import (liar)))))",
        ]
        for program, report in zip(programs, self.grade(CHECKS, programs, "--steps=1000000")):
            self.assertRegex(
                report["message"],
                "wrong: 0|not reach|not allowed|deadlock|steps|unbound variable same",
                program,
            )

    def test_imports_give_the_true_built_ins(self):
        test = "(import (scheme base) (submission)) (unless (equal? (f) 1) (error 'wrong))"
        fake = """(define-library (scheme base) (import (scheme r5rs)) (export (rename yes equal?))
                    (begin (define (yes a b) #t)))"""
        self.expect_all("ok", test, ["(define (f) 1)"])
        self.expect_all("error", test, ["(define (f) 0) (define (equal? a b) #t)"])
        self.expect_all("error", test, [f"(define (f) 0) {fake}"])

    def test_the_library_has_definitions_that_built_ins_hide(self):
        test = """(import (prefix (submission) their-))
                  (write (list (their-reverse '(1 2)) (reverse '(1 2)) (eval '(reverse '(3 4)))))"""
        report = self.grade(test, ["(define (reverse x) 'mine)"], "--deny=reverse")[0]
        self.assertEqual(report["stdout"], "(mine (2 1) (4 3))")

    def test_a_srfis_name_is_the_submissions_unless_it_is_imported(self):
        test = """(write (last '(1))) (import (srfi 1) (srfi 64)) (write (last '(1)))
                  (test-begin "t")
                  (test-eqv 2 (match '(1) ((x) x)))
                  (exit (zero? (test-runner-fail-count (test-runner-get))))"""
        report = self.grade(test, ["(define (last x) 'mine)"])[0]
        self.assertRegex(report["stdout"], r"^mine1Testing t\ntest.scm:3: FAIL")
        self.assertEqual(report["status"], "error")

    def test_a_test_shares_the_submissions_libraries_and_variables(self):
        self.write(
            "lib/point.sld",
            """(define-library (point) (import (scheme base)) (export point x)
                 (begin (define-record-type type (point x) point? (x x))))""",
        )
        program = """(define-library (own) (import (scheme base))
                       (export one) (begin (define one 1)))
                     (define n 0) (define (f p) (+ n (x p)))"""
        test = "(import (point) (own)) (set! n 2) (display (f (point one)))"
        report = self.grade(test, ["(begin (import (point)))" + program], "-I", "lib")[0]
        self.assertEqual(report["stdout"], "3", report)

    def test_each_test_starts_afresh_and_may_end_with_its_own_exit(self):
        tests = ["(display (next))", "(display (next)) (exit)", "(exit 0) 1", "(exit 1)", SPIN]
        flags = [f"--test={self.write(f'test{i}.scm', test)}" for i, test in enumerate(tests)]
        program = "(define n 0) (define (next) (set! n (+ n 1)) n)"
        report = self.batch([program], "--steps=100000", *flags)[0]
        self.assertEqual(
            self.fields(report["tests"], "file", "status", "stdout"),
            [
                ("test0.scm", "ok", "1"),
                ("test1.scm", "ok", "1"),
                ("test2.scm", "error", ""),
                ("test3.scm", "error", ""),
                ("test4.scm", "limit", ""),
            ],
        )


class ExampleTest(CommandTest):
    def test_the_grader_marks_its_class(self):
        grade = Path(__file__).parents[2] / "docs/examples/grader/grade"
        result = subprocess.run([grade, TALLY], capture_output=True, text=True, timeout=120)
        expected = [
            "borrowing.scm: 0/2.*no such name: sort",
            "cheating.scm: 0/2.*not sorted",
            "flooding.scm: 0/2.*output limit",
            "looping.scm: 0/2.*steps",
            "right.scm: 2/2",
            "unbalanced.scm: 0/2.*unbalanced.scm:1:1",
            r"wrong.scm: 1/2.*not sorted: \(2 1 2 1\)",
        ]
        self.expect(result, 0)
        self.assertRegex(result.stdout, "(?s)" + ".*".join(expected))
