"""The time to start, print a sum and exit."""

from __future__ import annotations

from ..noise import against
from ..results import cell, median, show
from ..session import Job, Session
from ..systems import last_release

SUM = "(display (+ 1 2))"
RELEASE = "last-release -e"


def run(session: Session) -> None:
    def peer(name: str, *arguments: str) -> Job | None:
        binary = session.find(name)
        return Job([binary, *arguments], "3") if binary else None

    program = session.work / "sum.scm"
    program.write_text(SUM)
    release = last_release(session)
    jobs = {
        "tally -e": Job([session.tally, "-e", SUM], "3"),
        "tally sandbox": Job([session.tally, "sandbox", program], "3"),
        RELEASE: Job([release, "-e", SUM], "3") if release else None,
        "lua5.4 -e": peer("lua5.4", "-e", "io.write(1 + 2)"),
        "guile -c": peer("guile", "-c", SUM),
        "petite --script": peer("petite", "--script", str(program)),
        "racket -e": peer("racket", "-I", "racket/base", "-e", SUM),
    }
    runs = session.interleave("startup", jobs, 41)
    table = session.report.table("Start-up, in milliseconds", "Command", "CPU", "Wall clock")
    for name, each in runs.items():
        clocks = (each.cpu(1000), each.wall(1000))
        table.add(f"`{name}`", *(cell(median(samples), samples=samples) for samples in clocks))
        session.report.quote(name, show(median(each.cpu(1000)), " ms"))
    against_lua = against(runs["tally -e"].cpu(), runs["lua5.4 -e"].cpu())
    session.report.target("CPU time of `tally -e` against `lua5.4 -e`", against_lua, 4)
    against_release = against(runs["tally -e"].cpu(), runs[RELEASE].cpu())
    session.report.target("The same against the last release", against_release, 1.1)
