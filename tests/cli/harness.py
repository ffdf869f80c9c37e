"""What the tests of the `tally` command share. TALLY in the environment names the executable."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

TALLY = str(Path(os.environ["TALLY"]).resolve())
MIB = 1 << 20
STEP_CLOCK = {"TALLY_STEP_CLOCK": "50"}  # an environment in which time is counted in steps
SPIN = "(let spin () (spin))"
HOARD = "(define kept '()) (let more () (set! kept (cons (make-vector 100 0) kept)) (more))"


class CommandTest(unittest.TestCase):
    """Each test has an empty folder of its own, in which tally runs."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def tally(self, *arguments, feed="", environment=None, stdout=subprocess.PIPE):
        return subprocess.run(
            [TALLY, *arguments],
            cwd=self.folder,
            env={**os.environ, **(environment or {})},
            input=feed,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=120,
        )

    def expect(self, result, status, stdout=None, stderr=None):
        """STDOUT is the whole text, and STDERR a pattern for part of it."""
        self.assertEqual(result.returncode, status, result.stderr)
        if stdout is not None:
            self.assertEqual(result.stdout, stdout)
        if stderr is not None:
            self.assertRegex(result.stderr, stderr)

    def guest(self, program, *limits, name="guest.scm", **options):
        """Runs PROGRAM in a sandbox, and returns the result and the report."""
        self.write(name, program)
        result = self.tally("sandbox", *limits, "--report", "report.json", name, **options)
        report = json.loads((self.folder / "report.json").read_text(encoding="utf-8"))
        self.assertEqual(report["exit_code"], result.returncode)
        return result, report
