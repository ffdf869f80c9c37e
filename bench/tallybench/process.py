"""Runs one command, and says what it printed and what it cost."""

from __future__ import annotations

import os
import re
import resource
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 600


class Failure(Exception):
    """A program did not build, did not finish, or gave the wrong result."""


@dataclass
class Run:
    output: str
    cpu_seconds: float
    wall_seconds: float
    own_seconds: float | None  # the CPU time since start-up, if the program reported it

    def figures(self) -> dict[str, float]:
        """The output, read as lines of a name and a number."""
        try:
            return {name: float(value) for name, value in map(str.split, self.output.splitlines())}
        except ValueError as error:
            raise Failure(f"printed more than figures: {self.output[-300:]!r}") from error


def execute(
    command: Sequence[str | Path], feed: str = "", environment: Mapping[str, str] | None = None
) -> Run:
    """The CPU time is right only if no other child of this process ends meanwhile."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    try:
        done = subprocess.run(
            command,
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, **environment} if environment else None,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise Failure(
            f"exit status {done.returncode}: {(done.stderr or done.stdout)[-600:].strip()}"
        )
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    own = re.search(r"^cpu-seconds (\S+)$", done.stderr, re.MULTILINE)
    return Run(done.stdout, cpu, wall, float(own[1]) if own else None)
