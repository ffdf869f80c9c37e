"""Which files --trace and --report may write."""

import json
import os
import subprocess

from harness import TALLY, CommandTest

FLAGS = "--trace", "--report"


class DestinationTest(CommandTest):
    def read(self, name):
        return (self.folder / name).read_text()

    def earlier(self, flag, name="earlier"):
        self.expect(self.tally("sandbox", flag, name, "-e", "'earlier"), 0)
        return self.read(name)

    def shell(self, line):
        environment = {**os.environ, "TALLY": TALLY}
        return subprocess.run(
            ["sh", "-c", line], cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def test_a_forgotten_file_name_costs_no_program(self):
        programs = [self.write(name, "(display 1)") for name in ("a.scm", "b.scm")]
        for arguments in ["--trace", "a.scm"], ["batch", "--trace", *programs]:
            self.expect(self.tally(*arguments), 2, "", "a.scm: it holds something other than")
        self.assertEqual(self.read("a.scm"), "(display 1)")

    def test_a_file_that_holds_anything_else_is_refused(self):
        trace, report = (self.earlier(flag) for flag in FLAGS)
        marks = self.tally("batch", self.write("a.scm", "1")).stdout
        (self.folder / "link").symlink_to("mine")
        lookalikes = ['{"traceEvents":[\n]}\n', '{"file":"a","steps":1}\n']
        for text in ["\n", "\0", trace + "note\n", report * 2, "note" + report, marks, *lookalikes]:
            self.write("mine", text)
            for flag, path in zip(FLAGS * 2, ["mine", "link", "link", "mine"]):
                self.expect(self.tally("sandbox", flag, path, "-e", "(display 1)"), 2, "")
                self.assertEqual(self.read("mine"), text)

    def test_an_empty_file_or_an_earlier_one_is_replaced(self):
        self.write("out", "")
        (self.folder / "link").symlink_to("out")
        for flag in "--trace", "--trace", "--report", "--report", "--trace":
            self.tally("sandbox", flag, "link", "-e", "(error (make-string 999 #\\a))")
            self.assertIn("file" if flag == "--report" else "traceEvents", self.read("out"))
            json.loads(self.read("out"))

    def test_standard_input_is_not_replaced(self):
        for flag in FLAGS:
            text = self.earlier(flag)
            result = self.shell(f'"$TALLY" sandbox {flag} earlier -e 1 < earlier')
            self.expect(result, 2, stderr="it is the program, or another input")
            self.assertEqual(self.read("earlier"), text)

    def test_an_inherited_descriptor_is_appended_to(self):
        for flag in FLAGS:
            for path, number in ("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7):
                self.write("log", "earlier\n")
                self.expect(self.shell(f'"$TALLY" sandbox {flag} {path} -e 1 {number}>> log'), 0)
                first, rest = self.read("log").split("\n", 1)
                self.assertEqual((first, type(json.loads(rest))), ("earlier", dict))

    def test_a_fifo_and_a_device_are_written(self):
        os.mkfifo(self.folder / "fifo")
        for flag in FLAGS:
            result = self.shell(f'cat fifo & "$TALLY" sandbox {flag} fifo -e 1; wait')
            self.assertIsInstance(json.loads(result.stdout), dict)
        self.expect(self.tally("sandbox", "--trace=/dev/null", "--report=/dev/null", "-e", "1"), 0)

    def test_both_may_share_a_stream_but_not_a_file(self):
        result = self.tally("sandbox", "--trace=/dev/stdout", "--report=/dev/stdout", "-e", "1")
        trace, report = result.stdout.rstrip().rsplit("\n", 1)
        self.assertIn("traceEvents", json.loads(trace))
        self.assertEqual(json.loads(report)["status"], "ok")
        self.expect(self.tally("sandbox", "--trace=a", "--report=./a", "-e", "1"), 2, "", "report")
        self.assertFalse((self.folder / "a").exists())

    def test_a_wrong_command_keeps_what_was_there(self):
        mine = self.write("mine", "(display 1)")
        trace, report = self.earlier("--trace", "trace"), self.earlier("--report", "report")
        for arguments in [
            ["sandbox", "--trace=trace", "--report", mine, "-e", "1"],
            ["sandbox", "--report=report", "--trace", mine, "-e", "1"],
            ["sandbox", "--report=report", "--trace=trace", "--memory=much", mine],
            ["sandbox", "--trace=trace", "--allow-read=no/folder", mine],
            ["batch", "--trace=trace", "--test=absent", mine],
            ["--trace=trace", "absent"],
        ]:
            self.expect(self.tally(*arguments), 2, "")
            self.assertEqual((self.read("trace"), self.read("report")), (trace, report))
