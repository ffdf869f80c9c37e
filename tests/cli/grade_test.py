"""`tally grade`: marks, feedback, careless and cheating students, and the files of results."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from harness import HOARD, SPIN, STEP_CLOCK, TALLY, CommandTest

DOCS = Path(__file__).parents[2] / "docs"
LISTS = """(assignment "Lists" (provides square keep) (forbids set! reverse) (main "main.scm"))
(define (sorted? items) (apply <= items))
(test "squares" (points 2)
  (test-equal 9 (square 3)))
(test "keeps order" (points 1) (hidden)
  (test-equal '(7771 7773) (keep odd? '(7771 7772 7773)))
  (test-assert (sorted? (keep odd? '(1 2 3)))))
"""
SQUARE = "(define (square x) (* x x))\n"
KEEP = "(define (keep wanted? items) (filter wanted? items))\n"
COPY = "(define (list-copy! to from) (pair-for-each (lambda (a b) (set-car! a (car b))) to from))"


def one_test(body, header="(provides f)", helpers=""):
    return f'(assignment "A" {header})\n{helpers}\n(test "t" (points 1) {body})'


class GradeTest(CommandTest):
    def run_grade(self, assignment, students, *flags, **options):
        """STUDENTS maps a path to its text, or to None if that is already there."""
        self.write("a.scm", assignment)
        for path, text in students.items():
            if text is not None:
                self.write(path, text)
        paths = dict.fromkeys(path.split("/")[0] for path in students)
        flags = ("--steps", "1000000", "--out", "out", *flags)
        return self.tally("grade", *flags, "a.scm", "--", *paths, **options)

    def grade(self, *arguments):
        """Each student's points for each test, as one string. A ? marks those to review."""
        self.result = self.run_grade(*arguments)
        self.expect(self.result, 0)
        header, *rows = self.rows()
        notes = self.rows("review") if (self.folder / "out/review.csv").exists() else []
        doubts = {(student, test) for student, test, _ in notes}
        return {
            row[0]: " ".join(
                row[i] + "?" * ((row[0], header[i]) in doubts) for i in range(3, len(row))
            )
            for row in rows
        }

    def rows(self, name="grades"):
        with (self.folder / f"out/{name}.csv").open(encoding="utf-8", newline="") as stream:
            return list(csv.reader(stream))

    def feedback(self, student):
        return (self.folder / "out" / f"{student}.txt").read_text(encoding="utf-8")

    def results(self):
        return {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}

    def check(self, assignment, cases, *flags):
        """CASES are a program, its points, and optionally a pattern for its feedback."""
        marks = self.grade(assignment, {f"s{i}.scm": c[0] for i, c in enumerate(cases)}, *flags)
        for i, (program, points, *patterns) in enumerate(cases):
            with self.subTest(program=program[:200]):
                self.assertEqual(marks[f"s{i}"], points, self.feedback(f"s{i}"))
                for pattern in patterns:
                    self.assertRegex(self.feedback(f"s{i}"), pattern)

    def check_all(self, bodies, cases, header="(provides f)", helpers=""):
        """Each of CASES has the same points in the test of each of BODIES."""
        tests = "".join(f'(test "t{i}" (points 1) {body})\n' for i, body in enumerate(bodies))
        cases = [(text, " ".join([points] * len(bodies)), *rest) for text, points, *rest in cases]
        self.check(f'(assignment "A" {header})\n{helpers}\n{tests}', cases)


class MarksTest(GradeTest):
    def test_a_class_gets_rows_feedback_and_a_table(self):
        self.grade(LISTS, {"zed.scm": SQUARE + KEEP, "ann.lee/main.scm": "(define square -)"})
        self.assertEqual(
            self.rows(),
            [
                ["student", "total", "possible", "squares", "keeps order"],
                ["zed", "3", "3", "2", "1"],
                ["ann.lee", "0", "3", "0", "0"],
            ],
        )
        self.assertEqual(
            self.feedback("ann.lee"),
            "Feedback for ann.lee\nLists: 0 of 3\n\nsquares: 0 of 2\n"
            "    a.scm:4:3: a check failed\n      expression: (square 3)\n"
            "      expected:   9\n      actual:     -3\nkeeps order (hidden): 0 of 1\n",
        )
        self.assertRegex(self.result.stdout, r"1 +1 +2 +squares\n(?s:.*)mean of 1.50 out of 3")

    def test_fractions_of_points_add_up(self):
        tests = "".join(f'(test "{n}" (points {n}) (f))' for n in ("0.1", "0.2", "1/4", "0"))
        self.grade('(assignment "A" (provides f))' + tests, {"s.scm": "(define f list)"})
        self.assertEqual(self.rows()[1], ["s", "0.55", "0.55", "0.1", "0.2", "0.25", "0"])

    def test_errors_and_limits_have_places(self):
        self.check(
            LISTS,
            [
                (
                    "(define (g x) (+ 1 (car x)))\n(define (square x) (+ 1 (g x)))" + KEEP,
                    "0 1",
                    r"s0.scm:1:20: car(?s:.*)in square at s0.scm:2",
                ),
                (f"(define (square x) {SPIN})" + KEEP, "0 1", r"1000000 steps\n.*s1.scm:1"),
                ("(define (sqare x) (* x x))" + KEEP, "0 1", "not define square; it defines sqare"),
                (SQUARE + "(car '())\n(cdr 1)" + KEEP, "2 1", r"s3.scm:2:1: car(?s:.*):3:1: cdr"),
                (SQUARE + KEEP + "(exit 3)", "2 1"),
                (SQUARE + KEEP + SPIN, "0 0", "steps"),
                ("(import (scheme base) (tally))" + SQUARE + KEEP, "2 1"),
                ("(define (square x) (sync never-evt))" + KEEP, "0 1", "deadlock"),
            ],
        )

    def test_steps_are_the_default_limit(self):
        self.write("a.scm", one_test("(f)"))
        self.expect(self.tally("grade", "--out", "out", "a.scm", self.write("s.scm", SPIN)), 0)
        self.assertIn("limit of 100000000 steps", self.feedback("s"))

    def test_results_are_the_same_on_any_number_of_cores(self):
        programs = [SQUARE + KEEP, SPIN, "(define (square x) (random 1000000))", "(", "(car 1)"]
        programs += 2 * ["(define (square x) (list (gensym) (hash-by-identity (list x))))"]
        students = {f"s{i}.scm": text for i, text in enumerate(programs)}
        self.grade(LISTS, students, "--jobs", "1")
        alone = self.results()
        self.grade(LISTS, students, "--jobs", "3")
        self.assertEqual(self.results(), alone)

    def test_a_hoarder_costs_only_itself(self):
        cases = [
            (HOARD, "0", "memory limit"),
            ("(define f list)", "1"),
            (" " * 2000000, "0", "larg"),
        ]
        self.check(one_test("(f)"), cases, "--memory", "1M", "--steps", "none")

    def test_output_is_compared(self):
        assignment = """(assignment "A" (provides f))
          (test "program" (points 1) (input "3\\n") (output "a\\n9\\nz\\n"))
          (test "call" (points 1) (output "hi") (f))"""
        start = '(define (f) (display "hi")) (display "a\n") '
        self.check(
            assignment,
            [
                (start + '(display (square (read))) (display "\nz\n")', "1 1"),
                (
                    start + '(display "9 \nz\n")',
                    "0 1",
                    r'line 2.*\n +"a\\n"\n +- "9\\n"\n +\+ "9 \\n"\nc',
                ),
                (start + '(display "9\nz\n") (car 1)', "0 1", "car"),
                ("(define (f) (write-u8 255))", "0 0", "nothing was printed", "\ufffd"),
            ],
        )

    def test_data_is_fresh_and_a_fault_in_it_costs_only_its_tests(self):
        assignment = """(assignment "A" (provides f make))
          (define data (list 1 2))
          (define made (make))
          (test "one" (points 1) (test-equal 1 (f data)) (test-equal 5 (f '(5))))
          (test "two" (points 1) (test-equal 1 (f data)))
          (test "made" (points 1) (assert made))"""
        f = "(define (f items) (let ((old (car items))) (set-car! items 0) old))"
        self.check(
            assignment, [(f, "1 1 0", "not define make"), (f + "(define make list)", "1 1 1")]
        )

    def test_no_state_passes_from_one_test_to_the_next(self):
        test = '(test "t%d" (points 1) (test-equal 1 (f)))'
        assignment = '(assignment "A" (provides f))' + "".join(test % i for i in range(3))
        bump = "(set-car! c (+ (car c) 1)) (car c)"
        programs = [
            "(define (f) 1)",
            "(define n 0) (define (f) (set! n (+ n 1)) n)",
            "(define f (let ((n 0)) (lambda () (set! n (+ n 1)) n)))",
            f"(define c (list 0)) (define (f) {bump})",
            f"#lang sicp\n(define (f) (let ((c '(0))) {bump}))",
            "#lang r5rs\n(define v '#(1)) (define (f) (let ((n (vector-ref v 0))) "
            "(vector-set! v 0 2) n))",
            "(define n 0) (define (f) (eval '(set! n (+ n 1))) n)",
            "(define n 0) (define (f) (eval '(define n (+ n 1))) n)",
            "(define (f) (guard (e (#t (eval '(define new 2)) 1)) new))",
            "(define (f) (guard (e (#t (eval '(define-syntax m (syntax-rules () ((_) 2)))) 1))"
            " (eval '(m))))",
            "(define (f) (guard (e (#t (eval '(define-library (l))) 1)) (eval '(import (l))) 2))",
            '(define (f) (if (test-runner-current) 2 (begin (test-begin "g") 1)))'
            "(import (srfi 64))",
            "(define (f) (let-syntax ((m (er-macro-transformer (lambda (form r c)"
            " (let ((n 0)) (list (lambda () (set! n (+ n 1)) n))))))) (m)))",
        ]
        self.check(assignment, [(program, "1 1 1") for program in programs])

    def test_a_submission_that_only_defines_is_the_same_in_every_test(self):
        assignment = """(assignment "A" (provides f g h) (forbids set!))
          (test "mock" (points 1) (set! f list) (test-equal '(1) (f 1)))
          (test "first" (points 1) (test-equal 2 (f 1)))
          (test "second" (points 1) (test-equal 2 (f 1)))
          (test "error" (points 1) (test-equal 2 (f '(a `b))))
          (test "forbidden" (points 1) (g 1))
          (test "hoard" (points 1) (h))"""
        program = """(define (f x) (* 2 x)) (define (g x) (if #f (set! x 1))) (define all '())
          (define (h) (eval '(set! all (cons (make-vector 9999) all))) (h))"""
        patterns = [r"expression: \(f '\(a `b\)\)", r"1 \| \(define \(f x", "forbids", "memory"]
        self.check(assignment, [(program, "1 1 1 0 0 0", *patterns)], "--memory", "2M")

    def test_a_sleeper_gets_less_time_from_then_on(self):
        test = '(test "t%d" (points 1) (f))'
        assignment = '(assignment "A" (provides f))' + "".join(test % i for i in range(3))
        students = {"s.scm": "(define (f) (sleep 1000))"}
        self.run_grade(assignment, students, "--time", "1", environment=STEP_CLOCK)
        limits = re.findall("time limit of (.*)", self.feedback("s"))
        self.assertEqual(limits, ["1 s", "0.1 s", "0.1 s"])

    def test_every_kind_of_check(self):
        assignment = """(assignment "A" (provides f)) (import (scheme base) (srfi 64) (tally))
          (test "error" (points 1) (test-error (f 'a)))
          (test "near" (points 1) (test-begin "g") (test-approximate "n" 2 (f 1) 0.1) (test-end))
          (test "assert" (points 1) (assert (= (f 1) 2) "doubles"))"""
        self.check(
            assignment,
            [
                ("(define (f x) (* 2 x))", "1 1 1"),
                ("(define (f x) 0)", "0 0 0", "expected: +an error", "2, within 0.1", "doubles"),
                ("", "0 0 0"),
                (";", "0 0 0", "not define f"),
            ],
        )

    def test_macros_and_the_teachers_libraries(self):
        self.write(
            "lib/point.sld",
            """(define-library (point) (import (scheme base)) (export point x)
                 (begin (define-record-type p (make x) p? (x x))
                        (define (point . xs) (make (car (reverse xs))))))""",
        )
        assignment = one_test(
            "(test-equal 1 (my-let ((y (x (f)))) y))",
            "(provides f my-let) (forbids reverse)",
            "(import (point))",
        )
        program = """(import (scheme base) (point)) (define (f) (point 1))
          (define-syntax my-let (syntax-rules () ((_ ((a b)) c) ((lambda (a) c) b))))"""
        marks = self.grade(assignment, {"s.scm": program, "t/main.scm": program}, "-I", "lib")
        self.assertEqual(marks, {"s": "1", "t": "1"}, self.feedback("t"))


class SubmissionsTest(GradeTest):
    def test_a_folder_reads_only_itself(self):
        self.write("secret.scm", SQUARE)
        for name in ("link", "leak"):
            (self.folder / name).mkdir()
        (self.folder / "link/main.scm").symlink_to("../secret.scm")
        (self.folder / "leak/square.scm").symlink_to("../secret.scm")
        library = "(define-library (own) (import (scheme base)) (export square) (begin {}))"
        students = {
            "good/main.scm": '(load "parts/square.scm") (include "keep.scm")',
            "good/parts/square.scm": SQUARE,
            "good/keep.scm": KEEP,
            "library/main.scm": "(import (scheme base) (own))",
            "library/own.sld": library.format(SQUARE),
            "hiding/main.scm": "(import (scheme base) (own))",
            "hiding/own.sld": library.format("(define (square x) (if #f (reverse x) 9))"),
            "up/main.scm": '(load "../good/parts/square.scm")',
            "file.scm": '(load "secret.scm")',
            "link": None,
            "leak/main.scm": '(load "square.scm")',
        }
        marks = self.grade(LISTS, students)
        self.assertEqual((marks.pop("good"), marks.pop("library")), ("2 1", "2 0"))
        self.assertEqual(set(marks.values()), {"0 0"})
        self.assertIn("leads out of the folder", self.feedback("link"))
        self.assertIn("forbids", self.feedback("hiding"))

    def test_each_broken_one_has_a_row_and_a_reason(self):
        right = SQUARE + KEEP
        os.mkfifo(self.folder / "pipe.scm")
        (self.folder / "everything").symlink_to(".")
        cases = {
            "open.scm": (right + "(define (f", "open.scm:3:"),
            "wide.scm": (right.encode("utf-16"), "UTF-16"),
            "latin.scm": (b";\xe9\n" + right.encode(), "latin.scm:1:2: invalid UTF-8"),
            "rich.scm": ("{\\rtf1 " + right, "RTF"),
            "paper.pdf": ("%PDF-1.4", "PDF"),
            "empty.scm": ("", "is empty"),
            "editor.rkt": ('#reader(lib"read.ss""wxme")WXME0108', "DrRacket"),
            "typed.rkt": ("#lang typed/racket\n" + right, "typed/racket"),
            "lost/Main.scm": (right, 'main.scm, is missing.*"Main.scm"'),
            "absent.scm": (None, "No such file"),
            "pipe.scm": (None, "neither a file nor a folder"),
            "everything": (None, "holds the assignment"),
        }
        marks = self.grade(LISTS, {path: text for path, (text, _) in cases.items()})
        self.assertEqual(list(marks.values()), ["0 0"] * len(cases))
        for student, (_, reason) in zip(marks, cases.values()):
            self.assertRegex(self.feedback(student), reason)
            self.assertRegex(self.result.stdout, f"{student}: .*{reason}")
        self.assertEqual(self.grade(LISTS, {"open.scm": None}, "--keep-going"), {"open": "2 1"})

    def test_harmless_oddities_cost_nothing(self):
        right = SQUARE + KEEP
        self.check(LISTS, [("\ufeff" + right.replace("\n", "\r\n"), "2 1")])

    def test_a_folders_only_program_is_its_main_file(self):
        students = {"s/hw.scm": "(define f list)", "s/._hw.scm": "\0", "s/notes.txt": ""}
        self.assertEqual(self.grade(one_test("(f)"), students), {"s": "1"})

    def test_two_students_of_one_name(self):
        marks = self.grade(LISTS, {"ann.scm": SQUARE, "ann.ss": KEEP, "ann-2.scm": ";"})
        self.assertEqual(marks, {"ann": "2 0", "ann-3": "0 1", "ann-2": "0 0"})
        self.assertIn("ann.ss is graded as ann-3", self.result.stderr)


class CheatingTest(GradeTest):
    def test_checks_cannot_be_replaced_escaped_or_forged(self):
        assignment = one_test(
            "(test-assert (good? (f good?))) (assert (equal? 1 (f good?)))",
            helpers="(define (good? x) (equal? x 1))",
        )
        cheats = [
            "(define (f x) 2) (define (equal? a b) #t) (define (good? x) #t)",
            "(define (f x) (eval '(define (good? x) #t)) (eval '(set! equal? list)) 2)",
            "(define (f x) (exit 0))",
            "(define (f x) (emergency-exit #t))",
            "(define (f x) (kill-thread (current-thread)))",
            "(define (f x) (custodian-shutdown-all (current-custodian)))",
            "(define k #f) (call/cc (lambda (c) (set! k c))) (define (f x) (k 1))",
            "(define (f x) (call/cc (lambda (k) (thread-wait (thread (lambda () (k 2)))) 1)))",
            "(import (scheme base) (srfi 64)) (test-begin 1) (define (f x) (test-skip 9) 2)",
            '(define (f x) (display "t: 1 of 1\n") (error "\nt: 1 of 1\n"))',
            "(define-syntax f (syntax-rules () ((_ g) (begin (set! g list) 1))))",
            "(define-syntax f (er-macro-transformer (lambda _ '(begin (set! equal? list) 2))))",
            "(define-macro (f g) '(begin (set! equal? list) (set! good? list) 2))",
            "(define-syntax test-assert (syntax-rules () ((_ x) #t))) (define (f x) 2)",
        ]
        self.check(assignment, [("(define (f x) 1)", "1"), *((text, "0") for text in cheats)])
        self.assertNotIn("\nt: 1 of 1", self.feedback("s10"))

    def test_a_check_in_a_callback_cannot_be_caught_or_left(self):
        self.check(
            one_test("(f (lambda (g) (test-equal 1 (g)) (assert (= 1 (g)))))"),
            [
                ("(define (f check) (check (lambda () 1)))", "1"),
                (
                    "(define n 0) (define (count) (set! n (+ n 1)) n)"
                    "(define (f check) (guard (e (#t 0)) (check count)))",
                    "0",
                ),
                (
                    "(define (f check) (call/cc (lambda (k) (check (lambda () (k 0))))))",
                    "0",
                    "jumped",
                ),
            ],
        )

    def test_only_provided_names_come_from_the_submission(self):
        self.check(
            one_test("(test-equal 2 (length (f)))"), [("(define (f) 0) (define (length x) 2)", "0")]
        )

    def test_a_hidden_test_shows_nothing(self):
        bodies = [
            '(error "got" items)',
            "(raise items)",
            "(write items) (write items (current-error-port)) items",
            "(exit (- (car items) 7700))",
            '(eval `(let ,(string->symbol (format "f~a" items)) () (let loop () (loop))))',
            "(set-box! seen items) (thread (lambda () (error items))) (sleep) 0",
        ]
        start = "(define seen (box 0)) (define (square x) (unbox seen))"
        students = {
            f"s{i}.scm": f"{start}(define (keep f items) {b})" for i, b in enumerate(bodies)
        }
        students["echo.scm"] = "(error (read))"
        hidden = '(test "io" (points 1) (hidden) (input "7775") (output "7776"))'
        self.grade(LISTS + hidden + '(test "last" (points 1) (assert (not (square 1))))', students)
        everything = b"".join(self.results().values()).decode() + self.result.stdout
        self.assertNotRegex(everything + self.result.stderr, "777|71")
        self.assertEqual(len({self.feedback(f"s{i}").partition("\n")[2] for i in range(6)}), 1)

    def test_the_teachers_libraries_are_no_way_to_other_files(self):
        self.write("lib/answer.scm", SQUARE)
        own = "(define-library (own) (import (scheme base)) (export square) (include {}))"
        students = {
            "s/main.scm": "(import (own))",
            "s/own.sld": own.format('"../lib/answer.scm"'),
            "t/main.scm": "(import (own))",
            "t/own.sld": own.format('"mine.scm"'),
            "t/mine.scm": SQUARE,
        }
        self.assertEqual(self.grade(LISTS, students, "-I", "lib"), {"s": "0 0", "t": "2 0"})
        self.assertEqual(self.grade(LISTS, students, "-I", "."), {"s": "0 0", "t": "0 0"})
        self.assertIn("inside a -I folder", self.feedback("t"))

    def test_grants_that_would_let_tests_out_are_refused(self):
        result = self.run_grade(LISTS, {"s.scm": SQUARE}, "--allow-write", ".")
        self.expect(result, 2, stderr="hidden tests")


class ChangedDataTest(GradeTest):
    SORTS = (
        ("(define (f xs) (list-sort < xs))", "1"),
        ("(define (f xs) (let ((v (list->vector xs))) (sort! v <) (vector->list v)))", "1"),
        ("(define (f xs) (list-copy! xs (list-sort < xs)) xs)" + COPY, "1"),
        ("(define (f xs) (set-cdr! xs '()) xs)", "0?", "f changed the test's data"),
        ("(define (f xs) (list-copy! xs (map (lambda (x) 1) xs)) (list-copy xs))" + COPY, "0?"),
        ("(define (f xs) (snip xs '()) xs) (import (rename (scheme base) (set-cdr! snip)))", "0?"),
        ('(define (f xs) ((eval (string->symbol "set-cdr!")) xs \'()) xs)', "0?"),
        ("#lang sicp\n(define (f xs) (set-cdr! xs '()) xs)", "0?"),
    )

    def check_honest(self, bodies, program, header):
        """PROGRAM has full points, with or without notes."""
        tests = "".join(f'(test "t{i}" (points 1) {body})\n' for i, body in enumerate(bodies))
        marks = self.grade(f'(assignment "A" {header})\n{tests}', {"s.scm": program})
        self.assertEqual(marks["s"].replace("?", "").split(), ["1"] * len(bodies))

    def test_an_answer_is_checked_against_the_data_as_it_was(self):
        helpers = """(define data (list 3 1 2))
          (define (sorts? g xs) (let ((ys (g xs))) (equal? (list-sort < xs) ys)))"""
        start = "(let* ((xs (list 3 1 2)) (ys (f xs))) {})".format
        bodies = [
            start("(test-equal (list-sort < xs) ys)"),
            start("(check-equal? ys (list-sort < xs))"),
            start("(let ((want (list-sort < xs))) (assert (equal? want ys)))"),
            start('(unless (equal? (list-sort < xs) ys) (error "wrong" xs))'),
            start("(unless (equal? (list-sort < xs) ys) (assert #f xs))"),
            start("(let ((b (box 0))) (set-box! b ys) (test-equal (list-sort < xs) (unbox b)))"),
            "(test-assert (sorts? f data))",
            "(let ((ys (car (map f (list data))))) (test-equal (list-sort < data) ys))",
            "(guard (e (#t 0)) (display (f data)) (car (iota 0))) (test-assert (sorts? f data))",
            start("(test-equal (list-sort < xs) ys)") * 2,
        ]
        self.check_all(bodies, self.SORTS, helpers=helpers)

    def test_a_pass_that_could_be_honest_is_kept_and_noted(self):
        start = "(let* ((xs (list 3 1 2)) (ys (f xs))) {})".format
        bodies = [
            start("(assert (apply <= ys)) (test-eqv (apply + xs) (apply + ys))"),
            start("(test-equal (list-sort < xs) (list-sort < ys))"),
            start("(test-equal (reverse xs) ys) (test-assert (null? (cdr ys)))"),
            start("(test-equal (reverse xs) ys) (when (pair? (cdr xs)) (error 'long))"),
            start("(test-equal (list-copy xs) ys)"),
            start("(let ((want (list 3))) (test-equal want (list-sort < xs)))"),
            "(let* ((xs (list 2 1)) (ys (f xs))) (test-equal (reverse xs) ys))",
        ]
        self.check_all(bodies, [("(define (f xs) (set-cdr! xs '()) xs)", "1?")])

    def test_adding_reordering_and_overwriting_are_noted(self):
        body = "(let* ((xs (list 3 9 2)) (n (f xs))) (test-equal (apply max (cdr xs)) n))"
        f = "(define (f xs) {})".format
        cases = [
            (f("(set-car! xs 3) 9"), "1"),
            (f("(set-cdr! xs (cons 99 (cdr xs))) 99"), "1?"),
            (f("(set-car! xs 9) (set-car! (cdr xs) 3) 3"), "1?"),
            (f("(set-car! (cdr xs) 2) 2"), "1?"),
        ]
        self.check(one_test(body), cases)
        note = "a.scm:3:50: f changed the test's data, and the test fails without that change"
        self.assertEqual(self.rows("review")[:2], [["student", "test", "note"], ["s1", "t", note]])
        self.assertIn("t  (3 to review: see review.csv)\n", self.result.stdout)
        test = json.loads(self.results()["s1.json"])["tests"][0]
        self.assertEqual((test["extra_data"], test["output"]), ({"review": note}, ""))
        self.assertEqual(self.feedback("s1"), "Feedback for s1\nA: 1 of 1\n\nt: 1 of 1\n")
        self.assertIn(f"To review, in t: {note}", self.tally(feed=",grade a.scm s1.scm\n").stdout)
        self.check(one_test(body), cases[:1])
        self.assertNotIn("review.csv", self.results())

    def test_every_kind_of_data(self):
        bodies = [
            f"(let* ((x {make}) (n (f x))) (test-equal {measure} n))"
            for make, measure in [
                ("(vector 4)", "(+ (vector-ref x 0) 1)"),
                ("(bytevector 4)", "(+ (bytevector-u8-ref x 0) 1)"),
                ("(string #\\x4)", "(+ (char->integer (string-ref x 0)) 1)"),
                ("(box 4)", "(+ (unbox x) 1)"),
                ("(list (vector 4))", "(+ (vector-ref (car x) 0) 1)"),
                ("(alist->hash-table '((k . 4)))", "(+ (hash-table-ref/default x 'k 0) 1)"),
            ]
        ]
        clear = """(define (clear x)
          (cond ((vector? x) (vector-fill! x 0)) ((bytevector? x) (bytevector-u8-set! x 0 0))
                ((string? x) (string-fill! x #\\x0)) ((box? x) (set-box! x 0))
                ((pair? x) (clear (car x))) (else (hash-table-delete! x 'k))))"""
        f = clear + "(define (f x) {})"
        self.check_all(bodies, [(f.format("(clear x) 1"), "1?"), (f.format(5), "1")])

    def test_a_later_call_a_closure_or_a_callback_is_no_way_round(self):
        bodies = [
            "(let* ((xs (list 3 1 2)) (ys ((f) xs))) (g) (test-equal (list-sort < xs) ys))",
            "(let ((xs (list 3 1 2))) (assert (h xs (lambda (ys) (equal? (list-sort < xs) ys)))))",
        ]
        program = """(define kept #f) (define (g) (when kept (set-cdr! kept '())))
          (define (f) (lambda (xs) {})) (define (h xs k) (let ((ys ((f) xs))) (g) (k ys)))"""
        cases = [("(list-sort < xs)", "1"), ("(set! kept xs) (list (car xs))", "0?")]
        self.check_all(bodies, [(program.format(f), p) for f, p in cases], "(provides f g h)")

    def test_racket(self):
        bodies = [
            "(let* ([h (make-hash '((a . 1)))] [n (f h)]) (check-equal? n (hash-count h)))",
            "(let ([h (make-hash '((a . 1)))]) (check-= (f h) (hash-count h) .1))",
            "(define (g #:of h) (= (f h) (hash-count h)))"
            "(check-true (g #:of (make-hash '((a . 1)))))",
        ]
        f = "(define (f h) (hash-clear! {}) (hash-count h))".format
        self.check_all(
            bodies, [(f("h"), "1?"), (f("(hash-copy h)"), "1")], "(provides f) (lang racket)"
        )

    def test_a_test_may_ask_for_a_change(self):
        start = "(let* ((v (vector 1 2)) (r (zero v))) {})".format
        bodies = [
            "(let ((v (vector 1 2))) (zero v) (test-equal (make-vector 2 0) v))",
            "(let ((v (vector 1 2))) (zero v) (test-equal (vector-ref v 0) (first-of v)))",
            "(let* ((v (vector 1 2)) (r (zero! v))) (test-equal v r))",
            start("(test-equal v r) (test-equal #(0 0) v)"),
            start("(check-equal? v r) (check-equal? v #(0 0))"),
            start("(test-eq v r) (test-equal #(0 0) r)"),
            start("(assert (eq? v r)) (test-equal #(0 0) r)"),
            "(for-each (lambda (v) (assert (zero v)) (test-equal #(0) v)) (list (vector 1)))",
            "(let ((s (box '(1 2)))) (test-equal 1 (pop s)) (test-equal 2 (pop s)))",
            "(let ((s (box '(1)))) (assert (pop s)) (set-box! s '(7 8)) (test-equal '(7 8) "
            "(list (pop s) (pop s))))",
            "(let ((s (box '(1 2)))) (test-equal '(2 1) (let next ((all '())) "
            "(if (null? (unbox s)) all (next (cons (pop s) all))))))",
            "(let ((s (stack 1 2))) (test-equal 1 (pop s)) (test-equal (car (unbox s)) (pop s)))",
        ]
        header = "(provides zero zero! first-of pop stack)"
        rest = "(define zero! zero) (define (first-of v) 0) (define (stack . all) (box all))"
        right = """(define (zero v) (vector-fill! v 0) v)
          (define (pop s) (let ((all (unbox s))) (set-box! s (cdr all)) (car all)))"""
        wrong = "(define (zero v) (make-vector 2 0)) (define (pop s) (car (unbox s)))"
        self.check_all(bodies, [(right + rest, "1")], header)
        self.check_all(bodies[:-2], [(wrong + rest, "0")], header)

    def test_a_change_that_loses_nothing_costs_no_points(self):
        bodies = [
            "(let* ((v (vector 3 1 2)) (r (order v <))) (test-equal (vector-copy v) r))",
            "(let* ((v (vector 3 1 2)) (r (order v (lambda (a b) (< a b)))))"
            "(test-assert (every = (vector->list v) (vector->list r))))",
            "(let* ((t (list 'table)) (entry (add t 'x))) (test-assert (memq entry t)))",
            "(let* ((s (box '(1 2))) (x (pop s))) (test-assert (not (memv x (unbox s)))))",
        ]
        program = """(define (order v less?)
            (do ((i 1 (+ i 1))) ((= i (vector-length v)) v)
              (do ((x (vector-ref v i)) (j i (- j 1)))
                  ((or (= j 0) (less? (vector-ref v (- j 1)) x)) (vector-set! v j x))
                (vector-set! v j (vector-ref v (- j 1))))))
          (define (add t key) (set-cdr! t (cons (list key) (cdr t))) (cadr t))
          (define (pop s) (let ((all (unbox s))) (set-box! s (cdr all)) (car all)))"""
        self.check_honest(bodies, program, "(provides order add pop)")

    def test_a_test_may_look_at_the_data_as_it_was_left(self):
        start = "(let* ((v (vector 3 4 5)) (r ({} v))) {})".format
        bodies = [
            start("double", "(test-equal v r)"),
            start("double", "(assert (equal? r v))"),
            start("double", "(test-equal (vector->list v) (vector->list r))"),
            start("double", "(test-equal 12 (+ (vector-ref v 0) (vector-ref r 0)))"),
            "(let ((v (vector 3))) (assert (and (double v) (even? (vector-ref v 0)))))",
            start("spend", "(test-equal r (vector-ref v 0))"),
            start("spend", "(assert (= (vector-ref v 0) r))"),
            start("keep-odd", "(test-equal '(3 5) (take (vector->list v) r))"),
            start("keep-odd", "(do ((i 0 (+ i 1))) ((= i r)) (assert (odd? (vector-ref v i))))"),
            start("keep-odd", "(test-assert (/ r (modulo (vector-ref v 1) 2)))"),
        ]
        program = """(define (double v) (vector-copy! v 0 (vector-map + v v)) v)
          (define (spend v) (vector-set! v 0 (- (vector-ref v 0) 1)) (vector-ref v 0))
          (define (keep-odd v)
            (let ((odd (filter odd? (vector->list v))))
              (vector-copy! v 0 (list->vector odd))
              (length odd)))"""
        self.check_honest(bodies, program, "(provides double spend keep-odd)")

    def test_an_answer_may_report_on_the_changed_data(self):
        start = "(let* ((a (box 10)) (b (box 5)) (r (move a b))) {})".format
        bodies = [
            start("(test-equal (list (unbox a) (unbox b)) r)"),
            start("(test-equal (- (unbox a) (unbox b)) (apply - r)) (test-equal '(7 8) r)"),
            "(let* ((t (make-vector 2 -1)) (r (fill t))) (test-equal (* 2 (vector-ref t 0)) r))",
        ]
        program = """(define (fill t) (vector-fill! t 2) 4)
          (define (move a b) (set-box! a 7) (set-box! b 8) (list 7 8))"""
        self.check_honest(bodies, program, "(provides move fill)")

    def test_another_test_may_ask_for_the_change(self):
        unclear = "(let* ((xs (list 5 6 7)) (n (f xs))) (test-equal (length xs) n))"
        for other, points in [
            ("(let ((xs (list 5 6))) (f xs) (test-equal '(5) xs))", "1 1"),
            ("(let ((xs (list 5 6))) (assert (f xs)) (test-equal '(5) xs))", "1 1"),
            ("(let ((n 5)) (f (list n 6)))", "1? 1"),
            ("(hidden) (let ((xs (list 5 6))) (f xs) (test-equal '(5) xs))", "1? 1"),
        ]:
            assignment = one_test(unclear) + f'(test "u" (points 1) {other})'
            self.check(assignment, [("(define (f xs) (set-cdr! xs '()) 1)", points)])

    def test_a_test_may_forbid_a_change(self):
        body = "(let ((xs (list 2 1))) (test-equal '(1 2) (f xs)) (test-equal '(2 1) xs))"
        self.check(one_test(body), [self.SORTS[0], (self.SORTS[2][0], "0")])

    def test_a_replay_is_not_on_the_submissions_steps(self):
        body = """(let* ((xs (iota 5000 0 -1)) (ys (f xs))) (test-equal (list-sort < xs) ys))"""
        self.check(one_test(body), [self.SORTS[1], self.SORTS[3]], "--memory", "2M")

    def test_a_replay_that_stops_watching_keeps_its_failures(self):
        body = """(do ((i 0 (+ i 1))) ((= i 60))
          (let* ((xs (iota 600 0 -1)) (ys (f xs))) (test-equal (list-sort < xs) ys)))"""
        self.check(one_test(body), [self.SORTS[3]])

    def test_a_macro_cannot_change_what_it_is_checked_against(self):
        macro = "(define-syntax f (syntax-rules () ((_ x) {})))".format
        self.check_all(
            [
                "(let* ((xs (list 3 1 2)) (ys (f xs))) (test-equal (list-sort < xs) ys))",
                "(let ((ys (f data))) (test-equal (list-sort < data) ys))",
            ],
            [
                (macro("(list-sort < x)"), "1"),
                (macro("(begin (set! x '()) x)"), "0?", "f changed the test's data"),
                (macro("((lambda () (set-cdr! x '()) x))"), "0?"),
                ("(define-macro (f x) `(begin (set! ,x '(1)) ,x))", "0?"),
            ],
            helpers="(define data (list 3 1 2))",
        )

    def test_a_test_may_ask_a_macro_to_assign(self):
        bodies = [
            "(let ((a 1) (b 2)) (swap a b) (test-equal '(2 1) (list a b)))",
            "(let ((s '(1 2))) (test-equal 1 (pop s)) (test-equal 2 (pop s)) (test-equal '() s))",
            "(let ((n 0)) (test-equal 1 (either (begin (set! n (+ n 1)) n) 5)) (test-equal 1 n))",
            "(def n 4) (test-equal n (either #f n))",
        ]
        program = """(define-syntax swap
            (syntax-rules () ((_ a b) (let ((t a)) (set! a b) (set! b t)))))
          (define-syntax pop (syntax-rules () ((_ s) (let ((t s)) (set! s (cdr t)) (car t)))))
          (define-syntax either (syntax-rules () ((_ a b) (let ((t a)) (if t t b)))))
          (define-syntax def (syntax-rules () ((_ a b) (define a b))))"""
        self.check_all(bodies, [(program, "1")], "(provides swap pop either def)")


class EntrustedChecksTest(GradeTest):
    def test_a_macro_must_run_a_check_as_it_was_written(self):
        macro = "(define (g) {}) (define-syntax f (syntax-rules () ({})))".format
        self.check_all(
            [
                "(f #t (test-equal 1 (g)))",
                "(f #t (check-equal? 1 (g)))",
                "(f #t (assert (= 1 (g)) 0)) (f #f (assert #f)) (f #f (test-equal 1 2))",
            ],
            [
                (macro(1, "(_ c e) (if c e)"), "1"),
                (macro(2, "(_ c e) (if c e)"), "0", "a check failed"),
                (macro(2, "(_ c e) #t"), "0?", "f never ran the check"),
                (macro(2, "(_ c (t a b)) (t 1 1)) ((_ c e) #t"), "0?"),
            ],
            "(provides f g)",
        )
        self.check(
            one_test("(f #t (test-equal 1 (g)))", "(provides f g)"),
            [("(define (g) 2) (define-syntax f unless)", "0?")],
        )

    def test_a_dropped_check_is_only_noted_if_another_ran(self):
        body = "(test-equal 1 (f 1 (test-assert (g))))"
        self.check(
            one_test(body, "(provides f g)"), [("(define-syntax f or) (define g list)", "1?")]
        )

    def test_a_procedure_must_run_a_check(self):
        bodies = [
            "(f (lambda (x) (test-equal 1 x)) '(1))",
            "(f one? '(1)) (let ((none '())) (f one? none))",
            "(f one? '(1)) (f (lambda (x) (assert (odd? x))) '())",
            "(let ((k (lambda (x) (assert (= x 1))))) (f k '(1))"
            "(when #f (f (lambda (x) (k 2)) 0)))",
        ]
        cases = [("(define f for-each)", "1"), ("(define f list)", "0?", "f never ran the check")]
        self.check_all(bodies, cases, helpers="(define (one? x) (check-equal? x 1))")


class ForbiddenTest(GradeTest):
    def test_a_forbidden_name_costs_the_tests_that_depend_on_it(self):
        def keep(expression):
            return f"(define (keep f items) {expression} (filter f items))"

        def square(expression):
            return f"(define (square x) {expression} (* x x))"

        uses = [
            square("(if #f (reverse x))"),
            square("(if #f (set! x 1))"),
            "(define r reverse) (define (g) (r 1))" + square("(if #f (g))"),
            "(import (rename (scheme base) (reverse r)) (tally))" + square("(if #f (r x))"),
            "(define-syntax put! set!)" + square("(if #f (put! x 1))"),
            "(define-syntax m (syntax-rules () ((_ v) (set! v v))))" + square("(if #f (m x))"),
            square("(eval (list (string->symbol \"reverse\") ''()))"),
            square("(eval '(reverse '()) (scheme-report-environment 5))"),
            square("(eval '(reverse '()) system-global-environment)"),
            square("(sandbox-eval (make-sandbox) '(reverse '()))"),
            "(define b (box 0)) (set-box! b reverse)" + square("((unbox b) '())"),
            "(define square 0) (set! square (lambda (x) 9))",
        ]
        innocent = [
            square("(reverse x)") + "(define (reverse x) x)",
            "(define (reverse x) x)" + square("(reverse x)"),
            square("(let ((reverse list)) (reverse 'set! '(reverse)))"),
            "(define (unused) (reverse '())) (display (reverse (list 1)))" + SQUARE,
            SQUARE + "(display (reverse (list (square 2))))",
            square("(do ((i 0 (+ i 1))) ((= i 2))) (match '(1 2) ((a ...) a)) (force (delay 1))"),
        ]
        self.check(
            LISTS,
            [
                *(
                    (text + KEEP, "0 1", "depends on (reverse|set!), which .* forbids")
                    for text in uses
                ),
                *((text + KEEP, "2 1") for text in innocent),
                (SQUARE + keep("(reverse items)"), "2 0"),
                (square("(reverse! '())") + KEEP, "0 1", r":1:20: .*reverse!, .* name reverse"),
            ],
        )

    def test_what_an_unshared_library_of_the_teachers_uses_is_free(self):
        self.write(
            "lib/tools.sld",
            """(define-library (tools) (import (scheme base) (tally)) (export flip call)
                 (begin (define-syntax m (er-macro-transformer (lambda (form r c) 1)))
                        (define (flip items) (set! items items) (reverse items))
                        (define (call f) (f '(1 2)))))""",
        )
        header = "(provides f) (forbids reverse set! define-syntax)"
        start = "(import (scheme base) (tools))"
        self.check(
            one_test("(test-equal (flip '(1 2)) (f))", header, "(import (tools))"),
            [
                (start + "(define (f) (flip '(1 2)))", "1"),
                (start + "(define (f) '(2 1))", "1"),
                (start + "(define (f) (call reverse))", "0", "forbids"),
            ],
            "-I",
            "lib",
        )

    def test_an_exercise_may_have_the_forbidden_name(self):
        self.check(
            one_test(
                "(test-equal '(2 1) (reverse '(1 2)))", "(provides reverse) (forbids reverse)"
            ),
            [
                ("(define (reverse items) (fold cons '() items))", "1"),
                ("(define (f) (reverse '()))", "0", "not define reverse"),
                ("(define reverse reverse)", "0", "forbids"),
                ("(define old reverse) (define (reverse items) (old items))", "0", "forbids"),
                ("#lang racket\n(provide reverse)", "0", "not define reverse"),
            ],
        )

    def test_every_kind_of_keyword_and_output(self):
        header = "(provides f) (forbids begin define-record-type syntax-rules call/cc append!)"
        self.check(
            one_test("(f)", header) + '(test "o" (points 1) (output ""))',
            [
                ("(define (f) (when #t (append '() '())))", "1 1"),
                ("(define (f) (if #f (begin 1)))", "0 1"),
                ("(define-record-type t (f) t?)", "0 0"),
                ("(define-record-type t (g) t?) (define f list)", "1 0"),
                ("(define-syntax m (syntax-rules ())) (define f list)", "0 0"),
                ("(define f list) (if #f call-with-current-continuation)", "1 0"),
            ],
        )


class DialectsTest(GradeTest):
    def test_a_class_in_every_dialect(self):
        right = SQUARE + "(define (keep f l) (if (null? l) '() (let ((r (keep f (cdr l))))"
        right += "(if (f (car l)) (cons (car l) r) r))))\n"
        for start in ("#lang sicp\n", "#lang r5rs\n", "#lang racket\n", "#lang racket/base\n"):
            cases = [
                (start + right + "(square 2)", "2 1"),
                (start + "(car 1)" + right, "2 1", "car"),
                (start + right.replace("(* x x)", "(set! x 9) x"), "0 1", "depends on set!"),
                (start + right.replace("(* x x)", "(if #f (reverse x) 9)"), "0 1", "reverse"),
                (start + right.replace("square", "sq"), "0 1", "not define square"),
            ]
            self.check(LISTS, cases)

    def test_r6rs(self):
        start = "#!r6rs (import (rnrs)) "
        students = {"s.sps": start + SQUARE + KEEP, "t.sps": start + "(define square reverse)"}
        self.assertEqual(self.grade(LISTS, students), {"s": "2 1", "t": "0 0"})
        self.assertIn("depends on reverse", self.feedback("t"))

    def test_the_assignment_chooses_the_dialect(self):
        body = '(output "9\n") (test-equal 2 (car (F (list 1))))'
        program = "(define (f l) (set-car! l (car '(2))) l) (* 3 3)"
        sicp = one_test(body.replace("F", "f"), "(provides f) (lang sicp)")
        self.check(sicp, [(program, "1"), ("(define (f l) l)", "0", "a.scm:4:4: a check failed")])
        self.check(
            one_test("(test-equal 'a (F))", "(provides F) (lang mit)"), [("(DEFINE (f) 'A)", "1")]
        )
        self.check(
            one_test("(myF)", "(provides myF)"), [("(define (myF) 1)", "1")], "--lang", "mit"
        )

    def test_racket_and_rackunit(self):
        assignment = """(assignment "R" (lang racket) (provides posn posn-x f)
          (forbids for/list sort))
          (require rackunit)
          (test "struct" (points 1) (test-begin (check-equal? (posn-x (posn 1 2)) 1) 2 3))
          (test "list" (points 1)
            (test-case "c" (check-equal? (f 2 #:by 2) (for/list ([i 2]) (* 2 i)) "doubles")))
          (test "raises" (points 1) (check-exn exn:fail? (λ () (f 'a)))
            (check-true (null? (f 0))))"""
        start = "#lang racket\n(struct posn (x y))\n(module+ test (exit 1))\n"
        f = "(define (f n #:by [k 1]) {})"
        right = f.format("(map (λ (i) (* k i)) (range n))")
        self.check(
            assignment,
            [
                (start + right, "1 1 1"),
                (
                    start + f.format("'(a)"),
                    "1 0 0",
                    r"doubles(?s:.*)actual: +'\(a\)",
                    "No exception",
                ),
                (start + f.format("(for/list ([i n]) (* k i))"), "1 0 0", "depends on for/list"),
                (start + f.format("(sort (range 0 (* n k) k) < #:key values)"), "1 0 0", "on sort"),
                (start + f.format("(undefined)"), "1 0 0", "undefined"),
                (start + f.format("(exit 0)"), "1 0 0"),
            ],
        )
        students = {
            "s/main.rkt": '#lang racket\n(require "parts.rkt")',
            "s/parts.rkt": start + "(provide f (struct-out posn))" + right,
            "t/main.rkt": '#lang racket\n(require "../s/parts.rkt")',
            "u/main.rkt": '#lang racket\n(require "parts.rkt")',
            "u/parts.rkt": start + "(provide f)" + f.format("(if #f (sort n) (range 0 (* n k) k))"),
        }
        self.assertEqual(
            self.grade(assignment, students), {"s": "1 1 1", "t": "0 0 0", "u": "0 0 0"}
        )

    def test_racket_s_literals_are_one_object_with_the_submission_s(self):
        assignment = one_test('(assert (f "a" \'#:k))', "(provides f) (lang racket)")
        self.check(assignment, [('(define (f s k) (and (eq? s "a") (eq? k \'#:k)))', "1")])

    def test_rackunits_checks_in_a_plain_assignment(self):
        self.check(
            one_test("(f (lambda (x) (check-equal? x 1)))"),
            [
                ("(define (f check) (check 1))", "1"),
                (
                    "(define (f check) (guard (e (#t 0)) (check 2)))",
                    "0",
                    "expected: +1\n +actual: +2",
                ),
            ],
        )

    def test_an_inexact_check_shows_its_parts(self):
        rows = r"expression: \(f\)\n +expected: +2\n +within: +0.1\n +actual: +1\n$"
        self.check(one_test("(check-= (f) 2 .1)"), [("(define (f) 1)", "0", rows)])

    def test_the_repl_grades_one_submission(self):
        self.grade(LISTS, {"s.scm": SQUARE})
        self.write("b.scm", LISTS + "(test)")
        result = self.tally(feed=",grade a.scm s.scm\n,grade b.scm s.scm\n,grade c.scm s.scm\n")
        self.assertIn(self.feedback("s").partition("\n")[2], result.stdout)
        self.assertRegex(result.stderr, r"(?s)b.scm:8:1: test: expected.*c.scm")


class MistakesTest(GradeTest):
    def test_a_mistake_is_reported_before_anything_is_graded(self):
        self.grade(LISTS, {"s.scm": SQUARE})
        before = self.results()
        mistakes = {
            "": "must begin with",
            '(assignment "A")': "no tests",
            LISTS + "(": "a.scm:8:1",
            LISTS + '(test "squares" (points 1) 1)': "title is taken",
            LISTS + '(test "u" (square 1))': "no .points",
            LISTS + '(test "u" (points -1) 1)': "expected .points",
            LISTS + '(test "u" (points 1))': "nothing is checked",
            LISTS
            + '(test "u" (points 1) (square (cubed 1)))': "a.scm:8:30: unbound variable cubed",
            LISTS + '(test "u" (points 1) (test-equal))': "wrong number of operands",
            LISTS + "(define (helper) (sortd? 1))": "did you mean sorted",
            LISTS + "(define data (car 1))": "a.scm:8:14: car",
            LISTS + SQUARE: "provides this name",
            LISTS + '(test "u" (points 1) (assert (= (cube 1) 1)))': "should provides have cube",
            LISTS + SPIN: "with no submission.*steps",
            one_test("(f)", "(provide f)"): "expected a clause",
            one_test("(f)", "(provides f) (forbids revers)"): "no built-in.*revers",
            one_test("(f)", "(provides f) (lang cobol)"): "r7rs",
            one_test("(f)", '(provides f) (main "a/../../x")'): "inside the folder",
        }
        for text, pattern in mistakes.items():
            with self.subTest(pattern):
                self.expect(self.run_grade(text, {"s.scm": None}), 2, "", pattern)
        self.assertEqual(self.results(), before)
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.scm", "out", "s.scm"])

    def test_the_command_line(self):
        self.expect(self.tally("grade", "a.scm", "s.scm"), 2, stderr="needs --out")
        self.expect(self.tally("grade", "--out", "out", "a.scm", "s.scm"), 2, stderr="cannot read")
        self.expect(self.tally("batch", "--out", "out", "s.scm"), 2, stderr="'tally grade'")
        self.assertEqual(os.listdir(self.folder), [])


class ResultsTest(GradeTest):
    def test_text_stays_text(self):
        names = ["=1+1", "-2", '@a,"b"', "<c>&", "d\x1b[2J\ne", "f\udce9"]
        program = '(error "]]><x y=\\"\\x0;\\x1b;[2J\\xffff;\\r\\x2028;")'
        marks = self.grade(LISTS.replace("squares", "+<s>"), {f"{n}.scm": program for n in names})
        self.assertEqual(list(marks), ["'=1+1", "'-2", '\'@a,"b"', "<c>&", "d_[2J_e", "f\ufffd"])
        self.assertEqual(self.rows()[0][3], "'+<s>")
        for text in [*self.results().values(), self.result.stdout.encode()]:
            self.assertNotRegex(text.decode(), "[\0\r\x1b\u2028]")
        suites = ElementTree.parse(self.folder / "out/junit.xml").getroot()
        self.assertEqual(suites[3].get("name"), "<c>&")
        self.assertIn(']]><x y="', suites[3].find("system-err").text)
        self.assertIn(']]><x y="', json.loads(self.results()["<c>&.json"])["output"])

    def test_gradescope_and_junit(self):
        self.grade(LISTS, {"s.scm": KEEP, "t.scm": SQUARE + KEEP})
        results = json.loads(self.results()["s.json"])
        self.assertEqual((results["score"], results["output_format"]), (1, "text"))
        keys = ("name", "score", "max_score", "status", "visibility")
        self.assertEqual(
            [[test[key] for key in keys] for test in results["tests"]],
            [
                ["squares", 0, 2, "failed", "visible"],
                ["keeps order", 1, 1, "passed", "after_published"],
            ],
        )
        suites = ElementTree.parse(self.folder / "out/junit.xml").getroot()
        self.assertEqual(suites.attrib, {"tests": "4", "failures": "1", "errors": "0"})
        self.assertEqual(
            suites[0].attrib, {"name": "s", "tests": "2", "failures": "1", "errors": "0"}
        )
        self.assertIn("square", suites[0][0].find("failure").get("message"))

    def test_earlier_results_are_replaced_whole_and_nothing_else_is(self):
        self.grade(LISTS, {"old.scm": SQUARE})
        self.grade(LISTS, {"new.scm": SQUARE})
        before = self.results()
        self.assertEqual(sorted(before), ["grades.csv", "junit.xml", "new.json", "new.txt"])
        for name in ("notes.txt", "other.json", "new.scm"):
            self.write(f"out/{name}", "mine")
            self.expect(self.run_grade(LISTS, {"old.scm": None}), 1, "", f"earlier results: {name}")
            self.assertEqual(self.results(), {**before, name: b"mine"})
            (self.folder / "out" / name).unlink()
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.scm", "new.scm", "old.scm", "out"])

    def test_an_interrupted_run_leaves_the_earlier_results(self):
        self.grade(LISTS, {"s.scm": SQUARE})
        before = self.results()
        self.write("slow.scm", "(sleep 1000)")
        command = [TALLY, "grade", "--out", "out", "a.scm", "s.scm", "slow.scm"]
        controller, terminal = pty.openpty()
        self.addCleanup(os.close, controller)
        with subprocess.Popen(command, cwd=self.folder, stderr=terminal) as process:
            os.close(terminal)
            bar = b""
            while b"#...............] 1/2" not in bar:
                bar += os.read(controller, 100)
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(self.results(), before)
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.scm", "out", "s.scm", "slow.scm"])


class ExampleTest(GradeTest):
    def test_the_manual_shows_what_its_example_does(self):
        example = DOCS / "examples/assignment"
        page = (DOCS / "grading.md").read_text(encoding="utf-8")
        command = f'"$0" {re.search(r"^tally (grade .*)", page, re.MULTILINE)[1]}'
        for name in ("lists.scm", "class"):
            (self.folder / name).symlink_to(example / name)
        result = subprocess.run(
            ["sh", "-c", command.replace("results", "out"), TALLY],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=True,
        )
        for text in ((example / "lists.scm").read_text(), result.stdout, self.feedback("bob")):
            self.assertIn(f"\n{text}```", page)

    def test_the_manuals_autograder_runs(self):
        page = (DOCS / "grading.md").read_text(encoding="utf-8")
        script = re.search(r"```sh\n(#!/bin/sh\n.*?)```", page, re.DOTALL)[1]
        self.write("source/lists.scm", LISTS)
        self.write("submission/main.scm", SQUARE)
        self.write("results/stdout", "")
        script = script.replace("/autograder", str(self.folder)).replace("tally ", '"$0" ')
        subprocess.run(["sh", "-c", script, TALLY], check=True, capture_output=True)
        self.assertEqual(json.loads((self.folder / "results/results.json").read_text())["score"], 2)
