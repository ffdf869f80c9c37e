"""Times a folder of portable programs on Tally and on its peers, with start-up left out."""

from __future__ import annotations

from pathlib import Path

from . import systems
from .noise import Estimate, against, mean_of
from .results import cell, median, ratio, show, summary
from .session import Job, Session

SANDBOX = "Tally, sandbox"
INTERPRETER = "Tally, no JIT"
GUILE_INTERPRETER = "Guile, no JIT"
LUAJIT_INTERPRETER = "LuaJIT, no JIT"

Times = dict[str, dict[str, list[float]]]  # by program, then by system


def jobs_for(session: Session, program: Path, with_guile: bool) -> dict[str, Job | None]:
    output = program.with_suffix(".out").read_text()
    return {
        "Tally": Job([session.tally, program], output),
        SANDBOX: Job([session.tally, "sandbox", "--cpu=120", "--time=600", program], output),
        INTERPRETER: Job([session.tally, "--native", "off", program], output),
        "Chez": systems.chez(session, program, output),
        "Racket": systems.racket_r7rs(session, program, output),
        "Guile": systems.guile(session, program, output, jit=True) if with_guile else None,
        GUILE_INTERPRETER: systems.guile(session, program, output, jit=False)
        if with_guile
        else None,
        "Petite": systems.petite(session, program, output),
        "Lua": systems.lua(session, program, output, "lua5.4"),
        "LuaJIT": systems.lua(session, program, output, "luajit"),
        LUAJIT_INTERPRETER: systems.lua(session, program, output, "luajit", "-joff"),
    }


def take_times(session: Session, folder: Path, with_guile: bool) -> Times:
    """In milliseconds."""
    empty = jobs_for(session, systems.empty_program(session), with_guile)
    start_up = {system: session.start_up_seconds(job) for system, job in empty.items()}
    programs = sorted(folder.glob("*.scm"))
    times: Times = {}
    for program in session.size(programs, programs[:1]):
        jobs = jobs_for(session, program, with_guile)
        runs = session.interleave(f"{folder.name}/{program.stem}", jobs, 3)
        times[program.stem] = {
            system: each.cpu_after(start_up[system], 1000) for system, each in runs.items()
        }
    return times


def extent(ratios: list[Estimate]) -> str:
    values = [each.value for each in ratios if each.value > 0]
    return f"{show(min(values))} to {show(max(values))}" if values else "-"


def compare_with_peers(session: Session, name: str, times: Times, peers: list[str]) -> None:
    fastest = [
        min(peers, key=lambda peer: median(row[peer]) if row[peer] else float("inf"))
        for row in times.values()
    ]
    columns = {peer: [against(row["Tally"], row[peer]) for row in times.values()] for peer in peers}
    columns["The fastest"] = [columns[peer][number] for number, peer in enumerate(fastest)]

    title = "Tally's time over each peer's; below 1 is faster"
    table = session.report.table(title, "Program", *columns, "Which is")
    for program, peer, *ratios in zip(times, fastest, *columns.values()):
        table.add(program, *(cell(each.value) for each in ratios), peer)
    table.add("geometric mean", *(cell(mean_of(each).value) for each in columns.values()), "")
    table.add("range", *map(extent, columns.values()), "")

    for peer, ratios in columns.items():
        session.report.quote(f"{name}, {peer}", f"{show(mean_of(ratios).value)} ({extent(ratios)})")


def compare(
    session: Session, folder: Path, goals: dict[str, float], *, with_guile: bool = True
) -> None:
    """GOALS gives, for some peers, the most that the mean of Tally's time over theirs may be."""
    report = session.report
    times = take_times(session, folder, with_guile)
    measured = [
        system for system in next(iter(times.values())) if any(r[system] for r in times.values())
    ]
    table = report.table("CPU time in milliseconds, without start-up", "Program", *measured)
    for name, row in times.items():
        table.add(name, *(summary(row[system]) for system in measured))
    if peers := [system for system in measured if system not in ("Tally", SANDBOX, INTERPRETER)]:
        compare_with_peers(session, folder.name, times, peers)

    def mean(system: str, other: str) -> Estimate:
        return mean_of(against(row[system], row[other]) for row in times.values())

    title = f"{folder.name}: CPU time, with Tally's as 1 (geometric mean; shorter is faster)"
    chart = report.chart(folder.name, title, "time")
    relative = {system: ratio(1, mean("Tally", system).value) for system in measured}
    for system in sorted(measured, key=relative.__getitem__):
        chart.add(system, cell(relative[system]))

    for peer, goal in goals.items():
        report.target(f"Time in a sandbox against {peer}", mean(SANDBOX, peer), goal)
    against_chez = {name: against(row[SANDBOX], row["Chez"]) for name, row in times.items()}
    slowest = max(against_chez, key=lambda name: against_chez[name].value)
    report.target(f"The slowest in a sandbox against Chez, {slowest}", against_chez[slowest], 2.0)
    report.target("Time under `tally sandbox` against plain `tally`", mean(SANDBOX, "Tally"), 1.05)
