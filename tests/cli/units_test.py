"""Compiling a program in units, or several definitions at once, changes nothing but time."""

import random

from harness import CommandTest

IMPORT = "(import (scheme base) (scheme write) (scheme eval) (scheme repl))\n"
# Enough to end a unit, and to end a run of held definitions.
FILLER = "".join(f"(define (filler{n} x) (list x {n} (+ x 1)))\n" for n in range(450))

CALLS = [
    "({} x)",
    "(+ 1 ({} x))",
    "(begin ({} x) x)",
    "(if ({} x) 1 2)",
    "(or ({} x) x)",
    "(let ((y x)) (and y ({} y)))",
    "(for-each (lambda (y) ({} y)) (list x))",
    "(map (lambda (y) (+ 1 ({} y))) (list x))",
    "(car (map (lambda (y) ({} y)) (list x)))",
    "(map {} (list x))",
    "(twice (lambda (y) (+ 1 ({} y))) x)",
    "(call (lambda (y) (+ 1 ({} y))) x)",
    "(call {} x)",
    "(cons 1 (call (lambda (y) ({} y)) x))",
]
FAULTS = ["(car x)", "(< x 'a)", '(error "no" x)', "(missing x)", "(length x)", "(x)", "(px x)"]


def failing_chain(rng):
    definitions = [f"(define (f{n} x) {rng.choice(CALLS).format(f'f{n + 1}')})" for n in range(4)]
    definitions += [
        f"(define (f4 x) {rng.choice(FAULTS)})",
        "(define (call f x) (f x))",
        "(define (twice f x) (f (f x)))",
        "(define-record-type point (point x) point? (x px))",
        '(display "")',
    ]
    rng.shuffle(definitions)
    return "\n".join([*definitions, "(f0 1)"])


def calls_in(report):
    return [line for line in report.splitlines() if line.startswith(("  in ", "  at "))]


class Units(CommandTest):
    def run_text(self, text, **options):
        return self.tally(self.write("a.scm", text), **options)

    def test_a_plain_programs_backtraces_show_the_calls_that_were_inlined(self):
        rng = random.Random(1)
        for _ in range(60):
            text = failing_chain(rng)
            plain = self.run_text(text, environment={"TALLY_OPTIMISE": "0"})
            self.expect(plain, 1)
            report = self.run_text(text).stderr
            # A tail call of one of these keeps its line once it is inlined.
            if any(call in text for call in ("(px x)", "x) (map", "x) (for-each")):
                calls = iter(calls_in(report))
                self.assertTrue(all(call in calls for call in calls_in(plain.stderr)), text)
            else:
                self.assertEqual(report, plain.stderr, text)

    def test_a_begin_does_not_see_its_later_definitions(self):
        early = self.run_text("(begin (define (g) (f)) (display (g)) (define (f) 1))")
        self.expect(early, 1, "", "unbound variable f")
        probe = "(begin (define p (guard (e (#t 'none)) tau)) (define tau 6) (write (list p tau)))"
        self.expect(self.run_text(probe), 0, "(none 6)")

    def test_units_know_one_another_until_a_definition_changes(self):
        first = """
            (define size (* 2 3))
            (define (show) (write (list size area (later 1) (wide 1 2 3 4 5 6 7 8 9) (rest 1 2))))
            """
        large = " ".join(f"(set! sum (+ sum (later {n}) size))" for n in range(600))
        second = f"""
            (define area (* size size))
            (define (later x) (+ x size))
            (define (wide a b c d e f g h i) (if (= a 0) i (wide 0 b c d e f g h (+ a i))))
            (define (rest . all) all)
            (define (large) (let ((sum 0)) {large} sum))
            (show) (write (large))
            (eval '(begin (define (later x) 0) (set! size 1)) (interaction-environment))
            (show) (write (large))
            """
        for head in ("", IMPORT):
            result = self.run_text(head + first + FILLER + second)
            self.expect(result, 0, "(6 36 7 10 (1 2))186900(1 36 0 10 (1 2))600")

    def test_a_library_in_units(self):
        body = f"(define a 2) (define (f) (list b (g))) {FILLER} (define b (* a 3)) (define (g) b)"
        library = f"(define-library (l) (import (scheme base)) (export f) (begin {body}))"
        self.expect(self.run_text(f"{library} (import (l)) (write (f))"), 0, "(6 6)")

    def test_an_error_in_any_unit_has_its_form_in_the_backtrace(self):
        text = f"{IMPORT}(define (f x) (car x))\n(f 1)\n{FILLER}"
        self.expect(self.run_text(text), 1, "", r"in f at a.scm:2:15\n  at a.scm:3:1\n$")

    def test_a_continuation_runs_the_later_units_again(self):
        text = f"""{IMPORT}(define k #f) (define n 0) (call/cc (lambda (c) (set! k c))) {FILLER}
                   (set! n (+ n 1)) (write n) {FILLER.replace("filler", "other")}
                   (if (< n 3) (k #f))"""
        self.expect(self.run_text(text), 0, "123")

    def test_definitions_run_before_a_later_forms_error(self):
        deep = "(car " * 2100 + "x" + ")" * 2100
        for fault in ("(define (g) (if))", "(define (g", f"(define (g x) {deep})"):
            self.write("b.scm", f"(define (f) 1) {fault} (define (h) 2)")
            text = """(define (try thunk) (write (guard (e (#t 'failed)) (thunk))))
                      (try (lambda () (load "b.scm")))
                      (try (lambda () (f))) (try (lambda () (h)))"""
            self.expect(self.run_text(text), 0, "failed1failed")

    def test_definitions_run_before_a_macros_procedure(self):
        text = """(define (one . operands) 1)
                  (define-macro m one)
                  (define-macro (n) (two))
                  (define (two) 2)
                  (define (f) (list (m) (n)))
                  (write (f))"""
        self.expect(self.run_text(text), 0, "(1 2)")

    def test_a_built_in_is_redefined_when_its_turn_comes(self):
        text = """(define (f) (list (square 3) (map (lambda (x) x) '(1)) (equal? 'a 'b)))
                  (write (f))
                  (define (square x) 'mine)
                  (define (g) (square 1))
                  (write (cons (g) (f)))
                  (eval '(begin (define (map f l) 'map) (set! equal? list) (set! square -)))
                  (write (cons (g) (f)))"""
        self.expect(self.run_text(text), 0, "(9 (1) #f)(mine mine (1) #f)(-1 -3 map (a b))")
