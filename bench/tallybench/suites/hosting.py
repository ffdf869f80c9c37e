"""What an operator does every day: metering, making tenants, sharing code and profiling."""

from __future__ import annotations

import math
from pathlib import Path

from .. import generated
from ..noise import Estimate, against, mean_of
from ..results import show, summary
from ..session import BENCH, Job, Session
from ..systems import arguments

FOLDER = BENCH / "hosting"


def compare(session: Session, title: str, program: str, setting: str, sizes: list[int]) -> Estimate:
    """Tabulates PROGRAM's time at two SIZES of its SETTING, and returns their ratio."""
    jobs = {
        f"{size:,}": Job([session.tally, FOLDER / program, *arguments({setting: size})])
        for size in sizes
    }
    times = {
        name: runs.figure("microseconds")
        for name, runs in session.interleave(program, jobs, 3).items()
    }
    table = session.report.table(title, *times)
    table.add(*(summary(samples, " µs") for samples in times.values()))
    small, large = times.values()
    return against(large, small)


def measuring(session: Session) -> None:
    title = "Measuring one tenant of 50 KB, by the MiB that others hold"
    found = compare(session, title, "measuring.scm", "beside", [0, session.size(1024, 1)])
    session.report.target("Measuring one tenant beside 1 GiB, against beside nothing", found, 2)


def making(session: Session) -> None:
    title = "Making a sandbox, by how many there are"
    sizes = session.size([1000, 100_000], [10, 100])
    found = compare(session, title, "making.scm", "sandboxes", sizes)
    session.report.target("Making the 100,000th sandbox, against the 1,000th", found, 1.5)
    session.report.quote("making", show(found.value))


def metering(session: Session) -> None:
    report = session.report
    tenants, requests = session.size((10_000, 80_000), (20, 500))
    command: list[str | Path] = [session.tally, BENCH / "stalls" / "replies.scm"]
    command += arguments({"tenants": tenants, "requests": requests})
    jobs = {"Not metered": Job(command), "Metered": Job([*command, "metered=#t"])}
    runs = session.interleave("metering", jobs, 3)
    table = report.table(f"{tenants:,} busy tenants, each measured once a second", "", *jobs)
    for label, name, unit in [
        ("median reply", "median-ms", " ms"),
        ("99th percentile", "99th-percentile-ms", " ms"),
        ("measurements a second", "measurements-a-second", ""),
    ]:
        table.add(label, *(summary(each.figure(name), unit) for each in runs.values()))
    plain, metered = (each.figure("99th-percentile-ms") for each in runs.values())
    report.target("99th-percentile reply when metered, against not", against(metered, plain), 2)


def importing(session: Session) -> None:
    report = session.report
    lines = session.size(2000, 100)
    jobs = {}
    for name, has_state in (("no state", False), ("a little state", True)):
        folder = session.work / name.replace(" ", "-")
        folder.mkdir(exist_ok=True)
        (folder / "library.sld").write_text(generated.library(lines, has_state))
        jobs[name] = Job([session.tally, "-I", folder, FOLDER / "importing.scm"])
    runs = session.interleave("importing", jobs, 5)
    table = report.table(f"Importing a library of {lines:,} lines", "", *jobs)
    for label, figure, unit in [
        ("the first tenant's time", "first-ms", " ms"),
        ("a further tenant's", "further-ms", " ms"),
        ("the first tenant's memory, with the root's", "first-kib", " KiB"),
        ("a further tenant's", "further-kib", " KiB"),
    ]:
        table.add(label, *(summary(each.figure(figure), unit) for each in runs.values()))

    def ratio(name: str, unit: str) -> Estimate:
        return against(runs[name].figure(f"further-{unit}"), runs[name].figure(f"first-{unit}"))

    title = "A further tenant's import of a library with"
    memory = max(runs["no state"].figure("further-kib"), default=math.nan)
    report.target(f"{title} no state, against the first's time", ratio("no state", "ms"), 0.05)
    report.target(f"{title} no state: its memory", memory, 16, " KiB")
    for unit, what, most in (("ms", "time", 0.1), ("kib", "memory", 0.25)):
        found = ratio("a little state", unit)
        report.target(f"{title} a little state, against the first's {what}", found, most)


def sharing_native_code(session: Session) -> None:
    folder = session.work / "hot-library"
    folder.mkdir(exist_ok=True)
    (folder / "library.sld").write_text(generated.library(session.size(2000, 100), True))
    tenants = session.size(10_000, 20)
    command: list[str | Path] = ["-I", folder, FOLDER / "running.scm", f"tenants={tenants}"]
    jobs = {flag: Job([session.tally, "--native", flag, *command]) for flag in ("on", "off")}
    runs = session.interleave("running", jobs, 3)
    title = f"{tenants:,} tenants that run one shared library, by `--native`"
    table = session.report.table(title, "", *jobs)
    resident = [each.figure("resident-mib") for each in runs.values()]
    table.add("resident memory", *(summary(samples, " MiB") for samples in resident))
    table.add("CPU time", *(summary(each.cpu(), " s") for each in runs.values()))
    session.report.target("Their resident memory, against `--native off`", against(*resident), 1.1)


def profiling(session: Session) -> None:
    names = session.size(
        ["speed/fib", "speed/generators", "speed/nbody", "programs/parser", "programs/types"],
        ["programs/types"],
    )
    table = session.report.table("Profiling", "Program", "Without", "With --profile")
    ratios = []
    for name in names:
        program = BENCH / f"{name}.scm"
        output = program.with_suffix(".out").read_text()
        jobs = {
            "without": Job([session.tally, program], output),
            "with": Job([session.tally, "--profile", session.work / "out.folded", program], output),
        }
        plain, sampled = (runs.cpu() for runs in session.interleave(name, jobs, 9).values())
        table.add(program.stem, summary(plain, " s"), summary(sampled, " s"))
        ratios.append(against(sampled, plain))
    session.report.target("CPU time with `--profile`, against without", mean_of(ratios), 1.03)


def run(session: Session) -> None:
    importing(session)
    sharing_native_code(session)
    measuring(session)
    metering(session)
    making(session)
    profiling(session)
