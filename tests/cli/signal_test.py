"""SIGINT, SIGTERM and SIGHUP end the process, but lose nothing."""

import json
import os
import signal
import subprocess
import time

from harness import SPIN, TALLY, CommandTest

SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
WRITE = '(define out (open-output-file "kept")) (display "file" out)'
READY = '(close-port (open-output-file "ready"))'


class SignalTest(CommandTest):
    def start(self, *arguments, ignored=None, stdin=subprocess.DEVNULL):
        def set_signals():
            for number in SIGNALS:
                signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

        for name in "ready", "kept":
            (self.folder / name).unlink(missing_ok=True)
        process = subprocess.Popen(
            [TALLY, *arguments],
            cwd=self.folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            preexec_fn=set_signals,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        while not (self.folder / "ready").exists() and process.poll() is None:
            time.sleep(0.01)
        return process

    def end(self, process, number):
        """Returns the output, which nobody has read until the process has ended."""
        process.send_signal(number)
        process.send_signal(number)
        self.assertEqual(process.wait(60), -number)
        self.assertEqual((self.folder / "kept").read_text(), "file")
        return process.stdout.read()

    def report(self):
        report = json.loads((self.folder / "report.json").read_text())
        return report["status"], report["exit_code"], report["message"]

    def test_a_guest_gets_its_report(self):
        flags = "sandbox", "--allow-write=.", "--report=report.json", "--trace=trace.json"
        for number, rest in zip(SIGNALS, [SPIN, "(sleep 60)", "(sync never-evt (alarm-evt 1e15))"]):
            process = self.start(*flags, "-e", f'{WRITE} (display "out") {READY} {rest}')
            self.assertEqual(self.end(process, number), b"out")
            self.assertEqual(self.report(), ("error", 128 + number, f"stopped by {number.name}"))

    def test_even_if_nobody_reads_its_output(self):
        flood = (
            f'(thread (lambda () (do () (#f) (display "flood")))) (sleep 0.2) {READY} (sleep 60)'
        )
        flags = "sandbox", "--allow-write=.", "--report=report.json"
        self.end(self.start(*flags, "-e", WRITE + flood), signal.SIGTERM)
        self.assertEqual(self.report(), ("error", 143, "stopped by SIGTERM"))

    def test_a_trusted_program_and_the_piped_repl(self):
        program = self.write("a.scm", f'{WRITE} (display "out") (begin {READY} {SPIN}) (display 1)')
        for number in SIGNALS:
            self.assertEqual(self.end(self.start(program), number), b"out")
            with (self.folder / program).open() as source:
                self.assertEqual(self.end(self.start(stdin=source), number), b"out")

    def test_an_isolates_file(self):
        program = f"(isolate-wait (make-isolate '(begin (define (f c) {WRITE} {READY} {SPIN})) 'f))"
        self.end(self.start("-e", program), signal.SIGTERM)

    def test_a_batch_prints_only_whole_reports(self):
        files = self.write("a.scm", "1"), self.write("b.scm", WRITE + READY + SPIN)
        for jobs in "1", "2":
            process = self.start("batch", "--allow-write=.", "--jobs", jobs, *files)
            self.assertEqual(json.loads(process.stdout.readline())["file"], "a.scm")
            self.assertEqual(self.end(process, signal.SIGINT), b"")

    def test_an_ignored_signal_stays_ignored(self):
        source, sink = os.pipe()
        process = self.start("-e", READY + "(write (read))", ignored=signal.SIGHUP, stdin=source)
        process.send_signal(signal.SIGHUP)
        os.write(sink, b"on ")
        os.close(source)
        os.close(sink)
        self.assertEqual((process.stdout.read(), process.wait(60)), (b"on", 0))
