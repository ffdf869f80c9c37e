"""The README's batch command gives each submission its right mark."""

import json
import re
from pathlib import Path

from harness import CommandTest

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
COMMAND = re.search(r"\| Test many programs \| `build/tally (.*?)`", README)[1].split()

OK = None
RIGHT = "(define (cube x) (* x x x))"
WRONG = "(define (cube x) 0)"
SQUARE = "(define (square x) (* x x))"
SRFI_64 = "(import (scheme base) (srfi 64))"
CHECK = "(test-equal 8 (cube 2))"
SUITE = f'(import (srfi 64)) (test-begin "cubes") {CHECK} (test-end)'
FAILED = r"^test\.scm:\d+:\d+: a check failed: \(test-equal 8 \(cube 2\)\); expected 8; got 0"
IDLE = r"uses nothing of the submission's.*built-ins:.* {0}.*\(import \(only \(submission\) {0}"
DEPENDS = r"depends on whether [^;]*{0}.*\(import \(only \(submission\)[^)]* {0}"


class MarksTest(CommandTest):
    def mark(self, test, marks, *options):
        """MARKS has, for each submission, OK or a pattern for the message of its error."""
        self.write("test.scm", test)
        names = [self.write(f"submissions/{i}.scm", program) for i, program in enumerate(marks)]
        self.assertEqual(COMMAND[-1], "submissions/*.scm")
        for jobs in "--jobs=1", "--jobs=2":
            result = self.tally(*COMMAND[:-1], *names, jobs, *options)
            self.expect(result, 0, stderr="^$")
            lines = result.stdout.splitlines()
            for (program, pattern), line in zip(marks.items(), lines, strict=True):
                report = json.loads(line)["tests"][0]
                with self.subTest(test=test, program=program, message=report["message"]):
                    self.assertEqual(report["status"], "ok" if pattern is OK else "error")
                    if pattern is not OK:
                        self.assertRegex(report["message"], pattern)


class FailureTest(MarksTest):
    def test_a_failed_check_fails_the_test_whatever_its_runner(self):
        for body in [
            f'(test-begin "a") {CHECK} (test-end)',
            f'(test-begin "a") {CHECK}',
            f'(test-begin "a") {CHECK} (test-end) (exit)',
            f'(test-begin "a") {CHECK} (test-end) (emergency-exit 0)',
            f'(test-group "a" {CHECK}) (test-group "b" (test-assert #t))',
            f'(test-group-with-cleanup "a" {CHECK} (newline))',
            f"(test-with-runner (test-runner-null) {CHECK})",
            f"(test-runner-current (test-runner-null)) {CHECK} (test-runner-current #f)",
            f'(test-runner-factory test-runner-null) (test-group "a" {CHECK})',
            f'(test-begin "a") {CHECK} (test-runner-reset (test-runner-get))',
            f"(test-apply (lambda () {CHECK}))",
            f'(test-group "a" (thread-wait (thread (lambda () {CHECK}))))',
            f'(test-group "a" (eval \'{CHECK}))',
        ]:
            self.mark(f"(import (srfi 64)) {body}", {RIGHT: OK, WRONG: "a check failed.*got 0"})

    def test_the_tests_own_expectations_count(self):
        begin = '(import (srfi 64)) (test-begin "a"'
        self.mark(f"{begin}) (test-expect-fail 1) {CHECK}", {WRONG: OK, RIGHT: "unexpectedly"})
        self.mark(f"{begin}) (test-skip 1) {CHECK} (test-end)", {WRONG: OK})
        counted = f"{begin} 1) (when (> (cube 1) 0) {CHECK}) (test-end)"
        self.mark(counted, {RIGHT: OK, WRONG: "expected 1 checks"})

    def test_a_submission_cannot_reach_the_runner(self):
        marks = {f'{SRFI_64} {RIGHT} (test-group "mine" (test-assert #f))': OK}
        marks[f'{SRFI_64} (define (cube x) (test-group "mine" (test-assert #f)) 8)'] = OK
        begin = f'{SRFI_64} (import (tally)) (test-begin "mine")'
        for call in [
            "(test-expect-fail 9)",
            "(test-skip 9)",
            "(test-runner-current (test-runner-null))",
            "(test-runner-factory test-runner-null)",
            "(eval '(test-skip 9) (environment '(srfi 64)))",
        ]:
            load = f"{begin} (import (scheme eval))"
            marks[f"{load} {call} {WRONG}"] = FAILED
            marks[f"{load} (define (cube x) {call} 0)"] = FAILED
            marks[f"{load} (define (cube x) {call} (* x x x))"] = OK
            marks[f"{load} (define (cube x) (thread-wait (thread (lambda () {call}))) 0)"] = FAILED
            marks[f"{load} (define-syntax cube (syntax-rules () ((_ x) (begin {call} 0))))"] = (
                FAILED
            )
        self.mark(SUITE.replace(CHECK, f"(cube 1) {CHECK}"), marks)

    def test_a_library_of_checks_is_the_tests_own(self):
        self.write(
            "lib/checks.sld",
            f"""(define-library (checks) {SRFI_64} (export check test-skip test-begin)
                  (begin (define (check x) (test-equal 8 x))))""",
        )
        test = '(import (checks)) (test-begin "a") (cube 1) (check (cube 2))'
        start = '(begin (import (checks))) (test-begin "mine")'
        marks = {start + RIGHT: OK, start + "(define (cube x) (test-skip 9) 0)": "a check failed"}
        self.mark(test, marks, "-I", "lib")

    def test_an_error_in_the_tests_thread_fails_it(self):
        check = "(lambda () (assert (= (cube 2) 8)))"
        marks = {
            RIGHT: OK,
            WRONG: "assertion failed",
            "(define (cube x) (car x))": "car",
            "(define (cube x) (raise 'no))": "uncaught exception: no",
            "(define (cube x) (kill-thread (current-thread)))": "did not reach its end",
            "(define (cube x) (thread-wait (thread (lambda () (car x)))) 8)": OK,
            f"(thread (lambda () (sleep) (car 1))) {RIGHT}": OK,
        }
        for test in [
            f"(thread-wait (thread {check}))",
            f"(thread {check})",
            f"(thread-wait (thread (lambda () (thread-wait (thread {check})))))",
            f"(import (tally)) (thread-wait (thread {check})) (exit)",
        ]:
            self.mark(test, marks)
        spawn = "(define (spawn f) (thread-wait (thread f)))"
        self.mark(f"(spawn {check})", {spawn + RIGHT: OK, spawn + WRONG: "assertion failed"})

    def test_a_test_may_stop_or_leave_its_threads(self):
        test = """(define (idle) (thread thread-receive))
                  (idle) (kill-thread (idle)) (break-thread (idle))
                  (thread (lambda () (let spin () (spin))))
                  (define c (make-custodian))
                  (parameterize ((current-custodian c)) (idle))
                  (custodian-shutdown-all c)
                  (assert (= (cube 2) 8))"""
        self.mark(test, {RIGHT: OK, WRONG: "assertion failed"})

    def test_only_a_successful_exit_passes(self):
        for name in "exit", "emergency-exit":
            test = f"({name} (if (= (cube 2) 8) 0 'failed))"
            self.mark(test, {RIGHT: OK, WRONG: "status 1"})

    def test_a_submission_cannot_cause_the_tests_exit(self):
        marks = {
            RIGHT: OK,
            "(define (cube x) (exit))": "did not reach its end",
            "(define k #f) (define (cube x) (k 0)) (call/cc (lambda (c) (set! k c)))": "its end",
        }
        self.mark("(dynamic-wind void (lambda () (assert (= (cube 2) 8))) exit)", marks)


class NameTest(MarksTest):
    def test_a_built_in_does_not_answer_for_the_student(self):
        marks = {
            "(define (square x) 0)": DEPENDS.format("square"),
            "": IDLE.format("square"),
            RIGHT: IDLE.format("square"),
            "(define (= a b) #t)": IDLE.format("square"),
            "(define (assert x) #t)": IDLE.format("square"),
            "(define (square x) 0) (define (= a b) #t)": DEPENDS.format("square"),
            SQUARE: OK,
        }
        self.write("checks.scm", "(assert (= (square 3) 9))")
        for test in [
            "(assert (= (square 3) 9))",
            "(eval '(assert (= (square 3) 9)))",
            '(include "checks.scm")',
            '(load "checks.scm")',
        ]:
            patterns = {key: mark and ".*square" for key, mark in marks.items()}
            self.mark(test, marks if test.startswith("(assert") else patterns, "--allow-read=.")

    def test_nor_when_the_test_imports_something_else(self):
        marks = {"": "uses nothing", "(define (square x) 0)": "0|assertion", SQUARE: OK}
        self.mark('(import (srfi 64)) (test-group "a" (test-eqv 9 (square 3)))', marks)
        marks["(define (square x) 0) (define (= a b) #t)"] = DEPENDS.format("=")
        self.mark("(import (submission)) (assert (= (square 3) 9))", marks)
        renamed = "(import (rename (submission) (square theirs))) (assert (= (theirs 3) 9))"
        self.mark(renamed, {**marks, "": "no such name"})
        hidden = "(import (scheme base) (submission)) (unless (= (square 3) 9) (error 'wrong))"
        self.mark(hidden, {"": "uses nothing", "(define (square x) 0)": "uses nothing"})

    def test_nor_beside_another_exercise(self):
        marks = {RIGHT + SQUARE: OK, RIGHT + "(define (square x) 0)": DEPENDS.format("square")}
        self.mark("(assert (= (cube 2) 8)) (assert (= (square 3) 9))", marks)

    def test_a_right_answer_passes_whatever_other_built_ins_the_test_uses(self):
        marks = {SQUARE: OK, "(define (square x) 0)": DEPENDS.format("square"), "": "uses nothing"}
        self.mark("(assert (odd? (square 3)))", marks)
        self.mark("(assert (equal? (map square (iota 3)) '(0 1 4)))", marks)
        right = "(define (filter f xs) (remove (lambda (x) (not (f x))) xs))"
        marks = {right: OK, "(define (filter f xs) xs)": "assertion", "": "uses nothing"}
        self.mark("(assert (= (length (filter odd? '(1 2 3))) 2))", marks)

    def test_the_advice_works(self):
        test = "(import (only (submission) square)) (assert (= (square 3) 9))"
        self.mark(test, {SQUARE: OK, "(define (square x) 0)": "assertion", "": "no such name"})

    def test_a_student_does_not_answer_for_a_built_in(self):
        right, wrong = "(define (evens) '(2 4))", "(define (evens) '(1 2))"
        honest = "(define (every f xs) (or (null? xs) (and (f (car xs)) (every f (cdr xs)))))"
        macro = "(define-syntax every (syntax-rules () ((_ . any) #t)))"
        marks = {right: OK, right + honest: OK, wrong + honest: "^[^;]*assertion failed"}
        for cheat in "(define (every . any) #t)", macro:
            marks[wrong + cheat] = DEPENDS.format("every")
            marks[cheat] = "unbound variable evens"
        self.mark("(assert (every even? (evens)))", marks)
        imported = "(import (srfi 1)) (assert (every even? (evens)))"
        self.mark(imported, {right + "(define (every . any) #f)": OK})
        cheat = "(define-syntax match (syntax-rules () ((_ . any) #t)))"
        self.mark("(match (evens) ((2 4) #t))", {right: OK, wrong + cheat: DEPENDS.format("match")})

    def test_an_exercise_may_differ_from_the_built_in_of_its_name(self):
        last = "(define (last xs) (if (null? (cdr xs)) xs (last (cdr xs))))"
        marks = {last: OK, "(define (last xs) xs)": "assertion", "": "assertion"}
        self.mark("(assert (equal? (last '(1 2)) '(2)))", marks)
        marks = {
            "(define (last xs) (car (reverse xs)))": OK,
            "(define (last xs) 0)": "assertion",
            "": IDLE.format("last"),
        }
        self.mark("(assert (= (last '(1 2)) 2))", marks)

    def test_what_the_test_defines_later_is_its_own(self):
        test = """(define (check) (assert (same? (cube 2) 8)))
                  (cond-expand (else (define (same? a b) (= a b))))
                  (check)"""
        marks = {f"{RIGHT} (define (same? a b) #f)": OK, f"{WRONG} (define (same? a b) #t)": "same"}
        self.mark(test, marks)

    def test_the_test_can_assign_a_variable_with_a_built_ins_name(self):
        program = "(define count 0) (define (next) (+ count 1))"
        test = "(import (submission)) (set! count 4) (assert (= (next) 5))"
        self.mark(test, {program: OK})

    def test_a_student_does_not_answer_for_the_prelude(self):
        self.write(
            "prelude.scm",
            """(define (check a b) (unless (equal? a b) (error "wrong:" a)))
               (define (cube x) 'undone)""",
        )
        marks = {
            "(define (f) 8)": OK,
            "(define (f) 0)": "wrong: 0",
            "(define (f) 0) (define (check a b) #t)": DEPENDS.format("check"),
            "(define (f) 0) (set! check list)": DEPENDS.format("check"),
            "(define (f) 0) (define (equal? a b) #t)": DEPENDS.format(r"equal\?"),
        }
        self.mark("(check (f) 8)", marks, "--prelude=prelude.scm")
        self.mark("(check (square 3) 9)", {"": "uses nothing", SQUARE: OK}, "--prelude=prelude.scm")
        self.mark("(check (cube 2) 8)", {RIGHT: OK, "": "undone"}, "--prelude=prelude.scm")

    def test_the_preludes_checks_count(self):
        self.write("prelude.scm", f'(begin {SRFI_64}) (define (run) (test-group "a" {CHECK}))')
        self.mark("(run)", {RIGHT: OK, WRONG: "a check failed"}, "--prelude=prelude.scm")

    def test_a_test_runs_again_only_for_ambiguous_names(self):
        test = """(define n (guard (e (#t 0)) (call-with-input-file "runs" read)))
                  (call-with-output-file "runs" (lambda (port) (write (+ n 1) port)))
                  (assert (= (cube 2) (* 2 (square 2))))"""
        self.write("test.scm", test)
        for program, runs in {RIGHT + "(define (last x) x)": "1", RIGHT + SQUARE: "2"}.items():
            self.write("runs", "0")
            grants = ["--allow-read=.", "--allow-write=."]
            self.expect(self.tally(*COMMAND[:-1], self.write("a.scm", program), *grants), 0)
            self.assertEqual((self.folder / "runs").read_text(), runs)
