"""Each portable program without its `import`, against the same with it."""

from __future__ import annotations

from ..noise import against, mean_of
from ..results import cell, summary
from ..session import BENCH, Job, Session
from ..systems import empty_program

FOLDERS = ("speed", "programs", "classic", "held-out")


def run(session: Session) -> None:
    report = session.report
    start_up = session.start_up_seconds(Job([session.tally, empty_program(session)]))
    title = "CPU time in milliseconds, without start-up"
    table = report.table(title, "Program", "With `import`", "Without", "Ratio")
    programs = [path for folder in FOLDERS for path in sorted((BENCH / folder).glob("*.scm"))]
    ratios = []
    for program in session.size(programs, programs[:1]):
        name = f"{program.parent.name}/{program.stem}"
        plain = session.work / program.name
        plain.write_text(program.read_text().partition("\n")[2])
        output = program.with_suffix(".out").read_text()
        jobs = {"with": Job([session.tally, program], output)}
        jobs["without"] = Job([session.tally, plain], output)
        runs = session.interleave(f"plain {name}", jobs, 5)
        times = [runs[key].cpu_after(start_up, 1000) for key in jobs]
        ratios.append(against(times[1], times[0]))
        table.add(name, *map(summary, times), cell(ratios[-1].value))
    report.target("Time with no `import` against with one", mean_of(ratios), 1.1)
