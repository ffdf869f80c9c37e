"""Grading a class with `tally grade`, beside the same job on racket/sandbox."""

from __future__ import annotations

import csv
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..noise import Estimate, against, estimate, quotient
from ..results import cell, median, ratio, summary
from ..session import BENCH, Job, Runs, Session

FOLDER = BENCH / "grading"

# The students take these in turn: a change to the right answer, and the total that it earns.
VARIANTS = [
    ("", "", 10),
    ("(* x x)", "(+ x x)", 8),
    ("(< n 2)", "(<= n 1)", 10),
    ("(if (null? items) 0", "(if (null? items) (car items)", 9),
    ("(<= item", "(>= item", 7),
]


def write_class(folder: Path, count: int) -> list[Path]:
    answer = (FOLDER / "answer.scm").read_text(encoding="utf-8")
    paths = [folder / f"student-{number}.scm" for number in range(count)]
    for number, path in enumerate(paths):
        old, new, _ = VARIANTS[number % len(VARIANTS)]
        path.write_text(f"{answer.replace(old, new)}(define id {number})\n", encoding="utf-8")
    return paths


def grading(command: Sequence[str | Path], out: Path, students: list[Path]) -> Job:
    def has_right_totals(_: object) -> bool:
        with (out / "grades.csv").open(encoding="utf-8", newline="") as stream:
            totals = [int(row["total"]) for row in csv.DictReader(stream)]
        return totals == [VARIANTS[number % len(VARIANTS)][2] for number in range(len(students))]

    return Job([*command, out, FOLDER / "lists.scm", *students], check=has_right_totals)


def racket_grader(racket: str | Path, folder: Path) -> list[str | Path]:
    """Its command, compiled beforehand, with a job for each core that Tally may use."""
    grader = shutil.copy(FOLDER / "grader.rkt", folder)
    subprocess.run([racket, "-l-", "raco", "make", grader], check=True)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return [racket, grader, str(cores or 1)]


def run(session: Session) -> None:
    report = session.report
    few = session.size(300, 5)
    students = write_class(session.work, 10 * few)
    ours: list[str | Path] = [session.tally, "grade", "--out"]
    racket = session.find("racket")
    theirs = None
    if racket:
        theirs = grading(
            racket_grader(racket, session.work), session.work / "racket", students[:few]
        )
        theirs.once = True
    jobs = {
        f"Tally, {few:,} students": grading(ours, session.work / "few", students[:few]),
        f"Tally, {10 * few:,} students": grading(ours, session.work / "many", students),
        f"Racket, {few:,} students": theirs,
    }
    runs = session.interleave("grading", jobs, 5)
    table = report.table("Grading by 10 tests", "", "CPU", "Wall clock")
    for name, each in runs.items():
        table.add(name, summary(each.cpu(), " s"), summary(each.wall(), " s"))
    small, large, peer = runs.values()
    shares = (ratio(median(time(small)), median(time(peer))) for time in (Runs.cpu, Runs.wall))
    table.add("Tally against Racket", *map(cell, shares))
    once = median(peer.wall())
    share = quotient(estimate(small.wall()), Estimate(once, once, once))
    report.target("Wall-clock time against one run on racket/sandbox", share, 0.05)
    report.target("Ten times the students", against(large.wall(), small.wall()), 12)
