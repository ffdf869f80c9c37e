"""Runs one case: run_case.py TALLY CASE.scm [--sanitized]

CASE.out, if there is one, is the exact standard output. Comment lines in the case may say:

  ;; run: ARGUMENTS   what goes before the file's name; each such line is a run of its own
  ;; exit: N          the exit status, if not 0
  ;; stderr: TEXT     something that standard error contains
  ;; verdict: WORD    what a sandbox's report says: ok, error, or the name of a limit

A case that ends in an error must say which, with `stderr`.
A sandbox must also keep the whole process within 1.5 times its --memory, plus 24 MiB.
"""

import json
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

MIB = 1 << 20


class Case:
    def __init__(self, tally, path, sanitized):
        self.tally = tally
        self.path = path
        self.sanitized = sanitized
        self.text = path.read_text(encoding="utf-8", errors="replace")

    def says(self, directive):
        prefix = f";; {directive}:"
        lines = self.text.splitlines()
        return [line.removeprefix(prefix).strip() for line in lines if line.startswith(prefix)]

    def arguments(self, run):
        """A limit that is not the one under test must not fire on a slow or busy machine."""
        arguments = shlex.split(run)
        for verdict in self.says("verdict"):
            for limit in ("cpu", "time"):
                if limit != verdict:
                    arguments += [f"--{limit}", "250s"]
        return arguments

    def faults(self, run, folder):
        report = folder / "report.json"
        arguments = self.arguments(run)
        if self.says("verdict"):
            arguments += ["--report", report]
        result = subprocess.run(
            [self.tally, *arguments, self.path],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        errors = result.stderr.decode(errors="replace")

        status = int(next(iter(self.says("exit")), 0))
        if self.says("verdict") and result.returncode >= 0:
            fields = json.loads(report.read_text(encoding="utf-8"))
            status = {"ok": status, "error": 1, "limit": 124}[fields["status"]]
            verdict = fields["limit"] or fields["status"]
            if verdict != self.says("verdict")[0]:
                yield f"the verdict is {verdict}: {fields['message']}"
        if result.returncode != status:
            yield f"the exit status is {result.returncode}, not {status}\n{errors[:4000]}"

        expected = self.path.with_suffix(".out")
        if expected.exists() and expected.read_bytes() != result.stdout:
            yield f"the output is not {expected.name}, but\n{result.stdout[:4000].decode()}"
        if status == 1 and not self.says("stderr"):
            yield "the case would pass with any error: it needs a `;; stderr:` line"
        for text in self.says("stderr"):
            if text not in errors:
                yield f"standard error lacks {text!r}\n{errors[:4000]}"

        memory = re.search(r"--memory (\d+)M", run)
        resident = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        if memory and not self.sanitized and resident > (1.5 * int(memory[1]) + 24) * MIB:
            yield f"the process grew to {resident // MIB} MiB"


def main(tally, path, *flags):
    case = Case(Path(tally).resolve(), Path(path).resolve(), "--sanitized" in flags)
    failed = False
    for run in case.says("run") or [""]:
        with tempfile.TemporaryDirectory() as folder:
            for fault in case.faults(run, Path(folder)):
                print(f"tally {run} {case.path.name}: {fault}")
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
