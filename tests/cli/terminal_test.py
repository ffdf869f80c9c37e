"""The REPL on a terminal."""

import resource
import signal

from harness import HOARD, SPIN
from terminal import END_OF_FILE, HOME, INTERRUPT, LEFT, UP, TerminalTest

STARTED = "(display (* 111 3)) (newline)"


class EditingTest(TerminalTest):
    def test_a_line_can_be_edited(self):
        self.start()
        self.enter(f"+ 20 2){LEFT}2{HOME}(", "42\n")
        self.enter('(string-length "λéx\x7f")', "2\n")
        self.enter('(string-length "λé\x7f")', "1\n")

    def test_a_form_of_many_lines_is_indented_and_edited_whole(self):
        self.start()
        self.type("(define (f)\r")
        self.see(r"\(f\)\n\r?    ")
        self.enter(f'(list 1 #\\( "(")){UP}\x05\x7f x)')
        self.enter("(f 0)", r'\(1 #\\\( "\("\)')

    def test_an_open_string_or_comment_goes_on(self):
        self.start()
        self.enter('(string-length "a\r)") #| ) \r |# ; (', "3\n")

    def test_names_commands_and_files_are_completed(self):
        self.write("greeting.scm", '(display "hello")')
        self.start()
        self.enter("(define my-own-variable 4711)")
        self.enter("(exact-integer-sq\tmy-o\t)", "68\n.2 = 87\n")
        self.type("(string-fo\t")
        self.see(r"string-foldcase\s+string-for-each")
        self.type(INTERRUPT)
        self.see("\n\r?> $")
        self.enter(",ru\tgree\t", "hello\n.*greeting.scm: finished")

    def test_a_closed_list_is_highlighted(self):
        self.start()
        self.type('(list (car ")")')
        self.see(r'"\)"\)')
        self.assertIn(b'\x1b[7m(car ")")', self.received)

    def test_a_paste_waits_for_enter(self):
        self.start()
        self.type("\x1b[200~(define x\t20)\n(* x 2)\n\x1b[201~")
        self.see(r"\(\* x 2\)")
        self.enter("(* x 3)", "40\n.2 = 60\n")

    def test_history_lasts_from_one_session_to_the_next(self):
        self.start()
        self.enter("(* 6\r7)", "42\n")
        self.type(END_OF_FILE)
        self.assertEqual(self.ended(), 0)
        self.assertEqual((self.folder / ".tally_history").stat().st_mode & 0o777, 0o600)
        self.start()
        self.enter(UP, "42\n")

    def test_a_history_file_that_cannot_be_used_is_no_obstacle(self):
        self.start(TALLY_HISTORY=str(self.folder))
        self.enter("(* 6 7)", "42\n")
        self.enter(UP, "42\n")

    def test_color_needs_a_terminal_that_wants_it(self):
        for environment, colored in [
            ({}, True),
            ({"NO_COLOR": "1"}, False),
            ({"TERM": "dumb"}, False),
        ]:
            self.start(**environment)
            self.enter("(car 1)", "expected a pair")
            self.assertEqual(b"\x1b[31m" in self.received, colored)


class EvaluationTest(TerminalTest):
    def interrupt(self, form, prompt="> "):
        self.type(form + "\r")
        self.see("333\n")
        self.type(INTERRUPT)
        return self.see(f"(?s)user break.*?\n\r?{prompt}")

    def test_an_interrupt_breaks_any_evaluation_and_keeps_definitions(self):
        self.start()
        self.enter("(define kept 4711) (define-syntax again (syntax-rules () ((_) (again))))")
        self.interrupt(f"(begin {STARTED} {SPIN})")
        self.interrupt(f"{STARTED} (again)")
        self.interrupt(f"(begin {STARTED} (read-line))")
        self.interrupt(f"(let retry () (guard (e (#t (retry))) {STARTED} {SPIN}))")
        shown = self.interrupt(
            f"(dynamic-wind void (lambda () {STARTED} (sleep 1000)) (lambda () (display 'left)))"
        )
        self.assertIn("left", shown)
        self.enter("kept", "4711\n")

    def test_an_interrupt_at_the_prompt_drops_the_entry(self):
        self.start()
        self.type("(list 1\r2")
        self.see("2")
        self.type(INTERRUPT)
        self.see("\n\r?> $")
        self.enter("(* 6 7)", "42\n")

    def test_a_runaway_expression_ends_with_a_fresh_prompt(self):
        self.start("--heap-limit", "16M")
        self.enter("(let deeper () (+ 1 (deeper)))", "out of memory.*heap limit is 16M")
        self.enter(f"(begin {HOARD})", "out of memory")
        self.enter("(let more () (set! kept (cons 0 kept)) (more))", "out of memory")
        self.enter(",why", "variable kept")
        self.enter("(set! kept #f) (length (iota 100000))", "100000\n")

    def test_an_error_shows_the_line_of_the_entry_that_it_comes_from(self):
        self.start()
        for prompt, first in ("> ", "0"), ("sandbox 1> ", ",sandbox"):
            self.enter(first, prompt=prompt)
            self.enter("(define (first-of x) (car x) 1)", prompt=prompt)
            self.enter("(first-of 5)", r"car: .*\(car x\) 1\)\n[^\n]*\^", prompt=prompt)

    def test_a_deadlock_ends_only_its_evaluation(self):
        self.start()
        self.enter("(thread-receive)", "deadlock")
        self.enter("(* 6 7)", "42\n")

    def test_a_continuation_is_entered_again_from_a_later_prompt(self):
        self.start()
        self.enter("(define k #f)")
        self.enter("(+ 100 (call/cc (lambda (here) (set! k here) 1)))", "101\n")
        self.enter("(k 2)", "102\n")
        self.enter("(k 3)", "103\n")

    def test_a_program_can_read_the_terminal(self):
        self.start()
        self.type(f"(begin {STARTED} (list (read) (read-line) (read-line)))\r")
        self.see("333\n")
        self.type("word\r" + END_OF_FILE)
        self.see(r'\(word "" #<eof>\)\n\r?> ')
        self.enter("(* 6 7)", "42\n")


class ChildrenTest(TerminalTest):
    AWAIT_FILE = '(let wait () (unless (file-exists? "go") (sleep 0.01) (wait)))'

    def test_threads_run_at_the_prompt_and_leave_the_entry_whole(self):
        self.start()
        self.enter(f"(thread (lambda () {self.AWAIT_FILE} (display (* 111 3))))", "#<thread")
        self.type("(* 6")
        self.see(r"\(\* 6")
        self.write("go", "")
        self.see(r"333\n\r?> \(\* 6")
        self.enter(" 7)", "42\n")

    def test_a_child_in_the_background_is_stopped_by_its_limit(self):
        self.write("hog.scm", HOARD)
        self.start()
        self.type(",run --memory 4M hog.scm &\r(* 6")
        self.see(r"(?s)\[1\] hog.scm: stopped by the memory limit of 4 MiB.*> \(\* 6")
        self.enter(" 7)", "42\n")

    def test_a_child_is_watched_and_killed(self):
        self.write("spin.scm", SPIN)
        self.start()
        self.enter(",run --cpu none --time none spin.scm &", "started")
        self.type(",top\r")
        self.see("(?s)spin.scm[^\n]*running.*any key")
        self.see("(?s)spin.scm[^\n]*running.*any key")
        self.type("q")
        self.see("\n\r?> ")
        self.enter(",kill 1", r"\[1\] spin.scm: killed")

    def test_an_interrupt_stops_a_child_in_the_foreground(self):
        self.write("spin.scm", f"{STARTED} {SPIN}")
        self.start()
        self.type(",run --cpu none spin.scm\r")
        self.see("333\n")
        self.type(INTERRUPT)
        self.see("(?s)user break.*> ")

    def test_the_prompt_moves_into_a_sandbox_and_back(self):
        self.start()
        self.enter("(define secret 4711)")
        self.enter(",sandbox --cpu none", prompt="sandbox 1> ")
        self.enter("(define own 42) secret", "unbound", prompt="sandbox 1> ")
        self.type(f"(begin {STARTED} {SPIN})\r")
        self.see("333\n")
        self.type(INTERRUPT)
        self.see("(?s)user break.*sandbox 1> ")
        self.enter("ow\t", "42\n", prompt="sandbox 1> ")
        self.type(END_OF_FILE)
        self.see("\n\r?> ")
        self.enter(",sandbox", prompt="sandbox 2> ")
        shown = self.enter("(exit) secret", "exited with status 0")
        self.assertNotIn("4711", shown)

    def test_a_guest_cannot_steer_the_terminal(self):
        self.write(
            "sly.scm",
            r"""(display "\x1b;]0;A\x7;\x9b;2J") (write-u8 194) (write-u8 155)
                (define (|\x1b;]0;B|) (error "\x1b;]0;C" '|\x1b;]0;D|) 1)
                (|\x1b;]0;B|)""",
        )
        self.start()
        self.enter(",run sly.scm", "failed")
        self.enter(",sandbox", prompt="sandbox 2> ")
        self.enter(r"(define |a\x1b;]0;E| (make-vector 9999))", prompt="sandbox 2> ")
        self.enter(",why", "variable a", prompt="sandbox 2> ")
        self.enter(",apropos 0\\;E", "defined here", prompt="sandbox 2> ")
        self.assertNotIn(b"\x1b]", self.received)
        self.assertNotIn("\x9b".encode(), self.received)


class LeavingTest(TerminalTest):
    def test_exit_restores_the_terminal(self):
        self.start()
        self.type("(exit 7)\r")
        self.assertEqual(self.ended(), 7)

    def test_so_does_an_exit_by_another_thread_at_the_prompt(self):
        self.start()
        self.enter(f"(thread (lambda () {ChildrenTest.AWAIT_FILE} (exit 3)))", "#<thread")
        self.write("go", "")
        self.assertEqual(self.ended(), 3)

    def test_a_signal_loses_nothing_that_was_written(self):
        self.start()
        self.enter('(display "kept" (open-output-file "file"))')
        self.process.send_signal(signal.SIGHUP)
        self.assertEqual(self.ended(), -signal.SIGHUP)
        self.assertEqual((self.folder / "file").read_text(), "kept")

    def test_a_signal_restores_the_terminal(self):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
            self.start()
            self.process.send_signal(number)
            self.assertEqual(self.ended(), -number)
