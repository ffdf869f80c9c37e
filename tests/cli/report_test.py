"""What an error report says: the cause, the source line and the backtrace."""

from harness import CommandTest


class ReportTest(CommandTest):
    def report(self, program):
        result = self.tally(self.write("a.scm", program))
        self.expect(result, 1)
        return result.stderr.splitlines()


class SourceLineTest(ReportTest):
    def shown(self, program):
        """The line and the caret's offset in it."""
        lines = self.report(program)
        return lines[1].split(" | ", 1)[1], lines[2].split(" | ", 1)[1].index("^")

    def test_the_whole_report(self):
        program = "(define (f x)\n  (+ 1 (car x)))\n(display (f 5))"
        self.assertEqual(
            self.report(program),
            [
                "a.scm:2:8: car: expected a pair, but got 5",
                "    2 |   (+ 1 (car x)))",
                "      |        ^",
                "  in f at a.scm:2:8",
                "  at a.scm:3:10",
            ],
        )

    def test_the_caret_counts_what_a_terminal_shows(self):
        self.assertEqual(self.shown("1\t\t(car 1)"), ("1" + " " * 15 + "(car 1)", 16))
        self.assertEqual(self.shown('"漢字" (car 1)')[1], 7)
        self.assertEqual(self.shown('"e\u0301" (car 1)')[1], 4)
        self.assertEqual(self.shown('"\x1b\u202e" (car 1)'), (r'"\x1b;\x202e;" (car 1)', 15))

    def test_every_line_ending_and_a_byte_order_mark(self):
        for ending in ["\n", "\r\n", "\r"]:
            self.assertEqual(self.shown(ending.join(["1", "", " (car 1)", "2"])), (" (car 1)", 1))
        self.assertEqual(self.shown("\ufeff1 (car 1)"), ("1 (car 1)", 2))

    def test_bytes_that_are_not_text(self):
        self.assertEqual(self.shown(b'(list "a\xffb")'), ('(list "a\ufffdb")', 8))
        self.assertEqual(self.shown(b"\x80" * 5000)[1], 0)

    def test_a_long_line_is_cut_around_the_place(self):
        for padding in ["1 ", '"\x01" ', '"😀" ', "\t"]:
            line, caret = self.shown(padding * 500 + "(car 1)" + padding * 500)
            self.assertRegex(line, r"^\.\.\..{90,1000}\.\.\.$")
            self.assertEqual(caret, line.index("(car") + line.split("(car")[0].count("😀"))

    def test_every_source_of_text(self):
        self.write("lib/a.sld", '(define-library (a) (import (scheme base)) (include "b.scm"))')
        self.write("lib/b.scm", "(car 1)")
        self.write("lib/c.sld", "(define-library (c) (import (scheme base)) (begin\n(car 1)\n))")
        for arguments in [
            ["-e", "(car 1)"],
            ["-"],
            ["sandbox", "-"],
            ["sandbox", "lib/b.scm"],
            ["-e", '(load "lib/b.scm")'],
            ["-e", '(sandbox-load (make-sandbox) "lib/b.scm")'],
            ["-I", "lib", "-e", "(import (a))"],
            ["-I", "lib", "-e", "(import (c))"],
        ]:
            result = self.tally(*arguments, feed="(car 1)")
            self.expect(result, 1, "", r"\| \(car 1\)\n +\| \^\n")

    def test_forms_that_are_read_one_at_a_time(self):
        for ending in ["\n", "\r\n"]:
            lines = [
                "1 (define (f x)",
                "  (car x)) ; here",
                *["(void)"] * 20000,
                "(f 1)",
                "2 #\\bad",
            ]
            result = self.tally(feed=ending.join(lines))
            self.expect(result, 1, None, r" 2 \|   \(car x\)\) ; here\n +\|   \^\n")
            self.expect(result, 1, None, r"20004 \| 2 #\\bad\n +\|   \^\n")

    def test_a_change_of_directory_does_not_matter(self):
        self.write("inner/a.scm", "another file entirely, with a long line")
        self.assertEqual(self.shown('(current-directory "inner")\n(car 1)'), ("(car 1)", 0))

    def test_a_file_that_has_changed_is_not_shown(self):
        program = '(with-output-to-file "a.scm" (lambda () (write (iota 99)))) (car 1)'
        self.assertEqual(len(self.report(program)), 1)


class GuestTest(CommandTest):
    CAPTURE = """
        (let ((port (open-output-string)))
          (parameterize ((current-error-port port)) (thread-wait (thread fail)))
          (display (get-output-string port)))"""

    def test_a_guest_cannot_read_its_file_through_a_report(self):
        result, _ = self.guest("(define (fail) (car 1)) ; secret" + self.CAPTURE)
        self.assertIn("guest.scm:1:16: car", result.stdout)
        self.assertNotIn("secret", result.stdout)

    def test_a_thread_shows_its_line_on_a_standard_stream(self):
        result, _ = self.guest("(thread-wait (thread (lambda () (car 1)))) ; mine")
        self.expect(result, 0, "", "; mine")

    def test_a_guest_never_shows_the_source_of_its_host(self):
        host = """(define s (make-sandbox 'error-port (current-error-port)))
                  (sandbox-define! s 'fail (lambda () (car 1))) ; secret
                  (sandbox-eval s '(thread-wait (thread fail)))"""
        result = self.tally(self.write("host.scm", host))
        self.expect(result, 0, "", r"^host\.scm:2:\d+: car")
        self.assertNotIn("secret", result.stderr)

    def test_a_guest_does_not_pay_for_its_text(self):
        comments = "; a comment\n" * 200_000
        result, report = self.guest(comments + "(car 1)", "--memory", "512K")
        self.expect(result, 1, "", r"200001 \| \(car 1\)")
        self.assertEqual(report["message"], "guest.scm:200001:1: car: expected a pair, but got 1")
        piped = self.tally("sandbox", "--memory", "512K", "-", feed=comments + "(car 1)")
        self.expect(piped, 1, "", r"^<stdin>:200001:1: car")

    def test_loading_again_and_again_keeps_nothing(self):
        self.write("b.scm", "(define (f) 1)")
        program = """(define (size n)
                       (do ((i 0 (+ i 1))) ((= i n)) (load "b.scm"))
                       (collect-garbage)
                       (current-memory-use (current-custodian)))
                     (let* ((before (size 10)) (after (size 3000)))
                       (display (< (- after before) 300000)))"""
        self.expect(self.tally("-e", program), 0, "#t")

    def test_a_denied_name_gets_no_suggestion(self):
        _, report = self.guest("(display 1)", "--deny", "display")
        self.assertRegex(report["message"], "display; this sandbox is denied it$")

    def test_a_suggestion_fits_in_small_limits(self):
        _, report = self.guest("(lenght '())", "--memory", "256K", "--steps", "50000")
        self.assertRegex(report["message"], "did you mean length")


class CauseTest(ReportTest):
    def check(self, cases):
        for program, cause in cases:
            with self.subTest(program):
                self.assertRegex(self.report(program)[0], "^a.scm:" + cause)

    def test_near_names(self):
        self.check(
            [
                ("(lenght '())", r"1:1: unbound variable lenght; did you mean length\?$"),
                ("(define (f items) itmes) (f 1)", r"1:19: .* items\?$"),
                ("(define my-list 1) My_List", r".* my-list\?$"),
                ("(define (f cat) caz) (f 1)", r".* cat\?$"),
                ("(define (f x) y) (f 1)", "1:15: unbound variable y$"),
                ("quite-unheard-of", "1:1: unbound variable quite-unheard-of$"),
            ]
        )

    def test_a_cond_expand_that_chose_nothing_is_mentioned(self):
        hint = r" \(no clause of the cond-expand at a.scm:%s matched\)$"
        nothing = "(cond-expand (chibi (begin (define (helper) 1))))"
        self.check(
            [
                (nothing + "\n(helper)", "2:1: unbound variable helper" + hint % "1:1"),
                (
                    f"(define-library (a) (export helper)\n{nothing})",
                    "1:29: export: .* helper" + hint % "2:1",
                ),
                (nothing + "(car 1)", ".*but got 1$"),
                ("(cond-expand (chibi) (else)) (helper)", ".*helper$"),
            ]
        )

    def test_names_that_a_library_exports(self):
        self.check(
            [
                ("(import (scheme base)) (display 1)", r"1:24: .*display; import \(scheme write\)"),
                ("(import (scheme write)) (define (f x) x)", r".*define; import \(scheme base\)"),
                ("(import (scheme write)) (write '())", r".*quote; import \(scheme base\)"),
                ("(define-library (a) (export x) (begin (define x 1)))", r".*\(scheme base\)"),
            ]
        )

    def test_a_misspelt_keyword_is_blamed_and_not_its_operands(self):
        self.check(
            [
                ("(defne (f x) x)", r"1:1: .*defne; did you mean define\?"),
                ("(cnd (#f 1) (else 2))", r"1:1: .*cnd; did you mean cond\?"),
                ("(unheard-of (if))", "1:13: if: expected"),
            ]
        )

    def test_a_use_above_the_definition(self):
        for start in ["", "(import (scheme base))"]:
            self.check([(start + "(list late) (define late (list))", ".*late; it is used before")])

    def test_the_place_is_the_call_that_was_written(self):
        record = "(define-record-type point (make x) point? (x point-x))\n"
        self.check(
            [
                (record + "(define (f p) (+ 1 (point-x p))) (f 5)", "2:20: point-x: "),
                ("(define (f x . more) x)\n(f)", "2:1: f: expected at least 1"),
                ("(call-with-values list (lambda () 1))", "1:1: "),
            ]
        )

    def test_a_missing_file_names_what_was_called(self):
        self.check(
            [
                ('(load "absent")', "1:1: load: cannot open"),
                ('(include "absent")', "1:10: include: cannot open"),
                ('(call-with-input-file "absent" read)', "1:1: call-with-input-file: cannot open"),
                ('(with-output-to-file "absent/a" void)', "1:1: with-output-to-file: cannot open"),
            ]
        )

    def test_a_failed_write_of_a_long_string(self):
        program = '(write (make-string 99999 #\\tab) (open-output-file "/dev/full"))'
        self.check([(program, "1:1: write: ")])

    def test_a_macro_that_nests_too_deeply(self):
        macro = "(define-syntax sum (syntax-rules () ((_) 0) ((_ a b ...) (+ a (sum b ...)))))\n"
        self.check([(macro + "(sum" + " 1" * 2100 + ")", "2:1: expressions are nested over 2000")])


class BacktraceTest(ReportTest):
    def test_a_recursion_is_folded_and_its_caller_is_shown(self):
        program = """(define (a n) (if (= n 0) (car n) (+ 1 (b (- n 1)))))
(define (b n) (+ 1 (a n)))
(define (main) (list (a 50)))
(main)"""
        self.assertEqual(
            self.report(program)[3:],
            [
                "  in a at a.scm:1:27",
                "  in b at a.scm:2:20, repeatedly",
                "  in a at a.scm:1:40, repeatedly",
                "  in main at a.scm:3:22",
                "  at a.scm:4:1",
            ],
        )
