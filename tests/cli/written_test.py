"""--written, wherever limits are given."""

import json

from harness import CommandTest

FILL = '(with-output-to-file "out" (lambda () (let next () (display "abc") (next))))'
FLAGS = ["--allow-write", "out", "--written", "1K"]


class WrittenTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("fill.scm", FILL)

    def check_size(self):
        self.assertEqual((self.folder / "out").stat().st_size, 1024)

    def test_a_guest_gets_an_error(self):
        result = self.tally("sandbox", *FLAGS, "fill.scm")
        self.expect(result, 1, "", r'^fill.scm:1:\d+: .*\(written\) has been reached: "out"')
        self.check_size()

    def test_each_run_of_a_batch_has_its_own(self):
        self.write("most.scm", '(with-output-to-file "out" (lambda () (write (expt 10 999))))')
        for jobs in ["1", "2"]:
            result = self.tally("batch", *FLAGS, "--jobs", jobs, *["most.scm"] * 3, "fill.scm")
            reports = [json.loads(line) for line in result.stdout.splitlines()]
            self.assertEqual([report["status"] for report in reports], ["ok"] * 3 + ["error"])
            self.assertIn("(written)", reports[-1]["message"])

    def test_the_repl_takes_it(self):
        result = self.tally(feed=f",run {' '.join(FLAGS)} fill.scm\n")
        self.assertIn("(written)", result.stderr)
        self.check_size()
