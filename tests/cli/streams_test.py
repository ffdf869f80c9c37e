"""The standard streams as pipes and terminals, and the places of errors in source."""

import json
import os
import pty
import subprocess
import time

from harness import SPIN, TALLY, CommandTest

PIPE = subprocess.PIPE
FLOOD = "(thread (lambda () (do () (#f) (write-string (make-string 5000 #\\a)))))"


class StreamTest(CommandTest):
    def start(self, program, **streams):
        process = subprocess.Popen([TALLY, "-e", program], cwd=self.folder, **streams)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def pipe(self):
        ends = os.pipe()
        for end in ends:
            self.addCleanup(os.close, end)
        return ends

    def test_a_prompt_is_delivered_before_input_is_awaited(self):
        process = self.start('(display "name? ") (write (read-line))', stdin=PIPE, stdout=PIPE)
        self.assertEqual(process.stdout.read(6), b"name? ")
        self.assertEqual(process.communicate(b"Ada\n")[0], b'"Ada"')

    def test_threads_run_while_input_is_awaited_and_its_flags_stay(self):
        reader, writer = self.pipe()
        program = '(thread (lambda () (sleep 0.02) (display "ran"))) (exit (read))'
        process = self.start(program, stdin=reader, stdout=PIPE)
        self.assertEqual(process.stdout.read(3), b"ran")
        self.assertTrue(os.get_blocking(reader))
        os.write(writer, b"7\n")
        self.assertEqual(process.wait(), 7)

    def test_threads_run_while_output_is_stalled_and_its_flags_stay(self):
        _, writer = self.pipe()
        program = (
            f"{FLOOD} (sleep 0.1)"
            + """
            (call-with-output-file "/dev/stderr" (lambda (port) (write 'ran port)))"""
        )
        process = self.start(program, stdin=subprocess.DEVNULL, stdout=writer, stderr=PIPE)
        self.assertEqual(process.stderr.read(3), b"ran")
        self.assertTrue(os.get_blocking(writer))

    def test_both_streams_keep_their_order_in_one_pipe(self):
        program = """(do ((i 0 (+ i 1))) ((= i 300))
                       (display (make-string 999 #\\o))
                       (display (make-string 999 #\\e) (current-error-port)))"""
        process = self.start(program, stdout=PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(process.communicate()[0], (b"o" * 999 + b"e" * 999) * 300)

    def test_a_terminal_gets_each_line(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.start(f'(display "line\n") {SPIN}', stdout=theirs)
        self.assertEqual(os.read(ours, 4), b"line")

    def test_a_closed_pipe_is_an_error_that_can_be_caught(self):
        program = """(read-line)
                     (guard (e ((file-error? e) (exit 9))) (display "a") (flush-output-port))"""
        process = self.start(program, stdin=PIPE, stdout=PIPE)
        process.stdout.close()
        process.stdin.close()
        self.assertEqual(process.wait(), 9)

    def test_input_that_nobody_awaits_does_not_hide_a_deadlock(self):
        program = "(sync/timeout 0.01 (current-input-port)) (sync never-evt)"
        process = self.start(program, stdin=self.pipe()[0], stderr=PIPE)
        self.assertIn(b"deadlock", process.communicate(timeout=60)[1])

    def test_a_file_left_open_is_delivered_at_exit(self):
        self.expect(self.tally("-e", '(write 12 (open-output-file "left"))'), 0)
        self.assertEqual((self.folder / "left").read_text(), "12")

    def test_a_guest_cannot_close_the_real_streams(self):
        program = """(close-port (current-input-port))
                     (close-port (current-error-port))
                     (car 1)"""
        self.expect(self.guest(program)[0], 1, "", "car: ")

    def test_steps_do_not_depend_on_how_long_the_streams_take(self):
        program = "(write (make-vector 50000 (read)))"
        _, prompt = self.guest(program, feed="abc ")
        command = [TALLY, "sandbox", "--report", "slow.json", "guest.scm"]
        with subprocess.Popen(command, cwd=self.folder, stdin=PIPE, stdout=PIPE, bufsize=0) as slow:
            for text in [b"a", b"b", b"c "]:
                slow.stdin.write(text)
                time.sleep(0.05)
            slow.communicate()
        delayed = json.loads((self.folder / "slow.json").read_text())
        self.assertEqual(delayed["steps"], prompt["steps"])

    def test_an_endless_line_is_charged_to_the_guest(self):
        self.write("a.scm", "(read-line)")
        with open("/dev/zero", "rb") as zeros:
            command = [TALLY, "sandbox", "--memory", "4M", "a.scm"]
            result = subprocess.run(command, cwd=self.folder, stdin=zeros, capture_output=True)
        self.assertEqual(result.returncode, 124)
        self.assertIn(b"memory", result.stderr)


class TextInputTest(CommandTest):
    def test_standard_input_starts_after_a_byte_order_mark(self):
        program = self.write("a.scm", "(write (read-line))")
        self.expect(self.tally(program, feed="\ufeff12\r\n"), 0, '"12"')
        self.expect(self.tally("sandbox", program, feed="\ufeff12\r\n"), 0, '"12"')
        self.expect(self.tally("-e", "(write (read-u8))", feed="\ufeff12"), 0, "239")
        batch = self.tally("batch", "--input", self.write("in", "\ufeff12\n"), program)
        self.assertEqual(json.loads(batch.stdout)["stdout"], '"12"')

    def test_standard_input_that_is_not_utf8_is_refused(self):
        program = self.write("a.scm", "(write (read-line))")
        cause = r"read-line: invalid UTF-8 \(byte 0xE9\) at line 1, column 4"
        result = subprocess.run(
            [TALLY, program], cwd=self.folder, input=b"caf\xe9\n", capture_output=True
        )
        self.assertRegex(result.stderr.decode(), cause + ' of "standard input"')
        batch = self.tally("batch", "--input", self.write("in", b"caf\xe9\n"), program)
        self.assertRegex(json.loads(batch.stdout)["message"], cause)

    def test_so_is_an_expression(self):
        self.expect(self.tally("-e", b'(write "caf\xe9")'), 1, "", "-e:1:12: invalid UTF-8")

    def test_a_line_that_is_not_utf8_costs_only_its_form(self):
        text = b"(display 1)\n) caf\xe9\n\xe9\n,apropos \xe9\n(display 2)"
        result = subprocess.run([TALLY], input=text, capture_output=True)
        self.assertEqual((result.returncode, result.stdout), (1, b"12"))
        batch = self.tally("batch", "--keep-going", self.write("a.scm", text))
        self.assertEqual(json.loads(batch.stdout)["stdout"], "12")

    def test_a_form_at_the_piped_repl_reads_the_next_line(self):
        padding = " " * (8192 - len("(read-line)"))
        for line in ["(read-line)", "(read-line) \t", "(read-line) ; a", padding + "(read-line)"]:
            for end in ["\n", "\r\n", "\r"]:
                self.expect(self.tally(feed=end.join([line, " a", "1"])), 0, '" a"\n1\n')
        self.expect(self.tally(feed="(read-line)\n\n1"), 0, '""\n1\n')
        self.expect(self.tally(feed="(read) a 1"), 0, "a\n1\n")
        self.assertRegex(self.tally(feed=",time (read-line)\na\n").stdout, '^"a"\n')

    def test_only_the_thread_that_opens_a_fifo_waits_for_its_reader(self):
        os.mkfifo(self.folder / "fifo")
        program = """(define writer
                       (thread (lambda () (with-output-to-file "fifo" (lambda () (display 1))))))
                     (sync/timeout 0.05 writer)
                     (write (list (thread-running? writer) (call-with-input-file "fifo" read)))"""
        self.expect(self.tally("-e", program), 0, "(#t 1)")


class SourcePlaceTest(CommandTest):
    def test_each_fault_has_its_place(self):
        for source, pattern in [
            ("1\r\n  (list (list)", "2:3: unclosed parenthesis"),
            ('\ufeff "a', "1:2: unclosed string"),
            ("#!/bin/tally\n#| a", r"2:1: unclosed #\| comment"),
            ("'é)", r"1:3: unexpected \)"),
            ("(list 1]", r"1:8: mismatched \]"),
            ("\n(list ‘a)", "2:7: typographic quote"),
            (b"1 ; caf\xe9\n", "1:8: invalid UTF-8"),
            ("1".encode("utf-16"), "1:1: .*UTF-16"),
            ('#reader(lib"read.ss""wxme")WXME0109 ## ', "1:1: .*DrRacket"),
            ("; a\n#lang lazy\n", "2:1: #lang lazy "),
        ]:
            with self.subTest(source):
                self.expect(self.tally(self.write("a.scm", source)), 1, "", r"^a\.scm:" + pattern)
