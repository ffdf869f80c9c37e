"""How long a ready thread is kept waiting, beside Erlang and the last release."""

from __future__ import annotations

import re

from ..noise import Estimate, against, estimate, mean_of
from ..results import cell, greatest, median, ratio, show, summary
from ..session import BENCH, Job, Runs, Session
from ..systems import arguments, empty_program, erlang, last_release
from .embedding import tally_host

FOLDER = BENCH / "stalls"
PROGRAM = FOLDER / "stalls.scm"
PESTS = FOLDER / "pests.sexp"
PEST_GROUPS = 3  # a pest may take a minute, and a run ten
FRAME_MS = 2
RELEASE = "Last release"


def longest_stalls(session: Session) -> None:
    report = session.report
    mib, tenants = session.size((1024, 10_000), (10, 100))
    large, small = [str(mib), str(tenants)], [str(mib // 10), str(tenants // 10)]
    pests = re.findall(r"^\(([\w-]+)", PESTS.read_text(encoding="utf-8"), re.MULTILINE)
    pests = session.size(pests, ["collects", "divides-complex-ratios"])
    host = tally_host(session, "frames", "stalls")
    # Each of the large runs starts with a calm phase, and gives a sample of that.
    large_jobs = {
        f"pests {first + 1}": Job(
            [session.tally, PROGRAM, *large, PESTS, *pests[first::PEST_GROUPS]],
            once=not session.runs,
        )
        for first in range(min(PEST_GROUPS, len(pests)))
    }
    large_jobs["frames"] = Job([host, str(1000 * FRAME_MS), PROGRAM, *large], once=not session.runs)
    jobs = {"small": Job([session.tally, PROGRAM, *small]), **large_jobs}
    runs = session.interleave("stalls", jobs, 3)
    for name, each in runs.items():
        session.insist(not any(each.figure("innocent-failures")), f"{name}: a tenant failed")
    full = Runs([run for name in large_jobs for run in runs[name].runs])
    calm, collection = full.figure("stall-ms-calm"), full.figure("full-collection-ms")

    columns = ["Live", "A full collection", "Longest stall"]
    table = report.table("Well-behaved tenants", "Tenants", *columns)
    for count, each in ((tenants // 10, runs["small"]), (tenants, full)):
        times = (each.figure(name) for name in ("full-collection-ms", "stall-ms-calm"))
        live = summary(each.figure("live-mib"), " MiB")
        table.add(f"{count:,}", live, *(summary(samples, " ms") for samples in times))

    table = report.table(
        f"One pest beside {tenants:,} tenants", "Pest", "Longest stall", "Of a full collection"
    )
    stalls = {pest: full.figure(f"stall-ms-{pest}") for pest in pests}
    for pest, samples in stalls.items():
        share = 100 * ratio(median(samples), median(collection))
        table.add(pest, summary(samples, " ms"), cell(share, "%"))
    worst = greatest([median(samples) for samples in stalls.values()])

    frames = runs["frames"]
    table = report.table(f"`tally_run_for` with a budget of {FRAME_MS} ms", "", "Tally")
    table.add("frames that used it up", summary(frames.figure("frames")))
    table.add("those that took over twice as long", summary(frames.figure("late-frames")))
    table.add("the longest", summary(frames.figure("longest-frame-ms"), " ms"))
    overrun = median(frames.figure("longest-frame-ms")) - FRAME_MS

    for label, found in [
        ("Longest stall, all well behaved", estimate(calm)),
        ("Longest stall beside any pest", Estimate(worst, worst, worst)),
        ("Longest overrun of a frame", Estimate(overrun, overrun, overrun)),
    ]:
        part = found.scaled(ratio(100, median(collection)))
        report.target(f"{label}, of a full collection", part, 1, "%")
        report.target(f"{label}: the aim", found, 5, " ms")
    growth = against(calm, runs["small"].figure("stall-ms-calm"))
    report.target("Longest stall at ten times the heap and the tenants", growth, 2)
    report.quote("calm", show(median(calm), " ms"))
    report.quote("pests", show(worst, " ms"))
    report.quote("collection", show(median(collection), " ms"))


def replies(session: Session) -> None:
    report = session.report
    tenants, requests = session.size((10_000, 80_000), (20, 500))
    settings: dict[str, object] = {"tenants": tenants, "entries": 100, "requests": requests}
    settings["rate"] = 10_000
    command = [str(FOLDER / "replies.scm"), *arguments(settings)]
    release = last_release(session)
    jobs = {
        "Tally": Job([session.tally, *command]),
        RELEASE: Job([release, *command]) if release else None,
        "Erlang": erlang(session, FOLDER / "replies.erl", **settings),
        "Erlang, sleeping": erlang(session, FOLDER / "replies.erl", **settings, wait="sleep"),
    }
    if sleeping := jobs["Erlang, sleeping"]:
        sleeping.once = True
    runs = session.interleave("replies", jobs, 3)

    title = f"{tenants:,} tenants, and {settings['rate']:,} requests a second"
    table = report.table(title, "", *jobs)
    for label, name, unit in [
        ("median reply", "median-ms", " ms"),
        ("99th percentile", "99th-percentile-ms", " ms"),
        ("longest", "longest-ms", " ms"),
        ("memory at the start", "live-mib", " MiB"),
    ]:
        table.add(label, *(summary(each.figure(name), unit) for each in runs.values()))
    table.add("CPU time", *(summary(each.cpu(), " s") for each in runs.values()))

    ours, theirs = (runs[system].figure("99th-percentile-ms") for system in ("Tally", "Erlang"))
    report.target("99th-percentile reply, against Erlang", against(ours, theirs), 2)
    cpu = against(runs["Tally"].cpu(), runs[RELEASE].cpu())
    report.target("CPU for those replies, against the last release", cpu, 1.25)
    report.quote("CPU", show(cpu.value))
    report.quote("reply, Tally", show(median(ours), " ms"))
    report.quote("reply, Erlang", show(median(theirs), " ms"))


def lone_programs(session: Session) -> None:
    report = session.report
    if not (release := last_release(session)):
        return
    executables = {"Tally": session.tally, RELEASE: release}
    empty = empty_program(session)
    start_up = {
        name: session.start_up_seconds(Job([path, empty], "")) for name, path in executables.items()
    }
    table = report.table("A lone program's CPU time, in ms", "Program", *executables, "Ratio")
    for folder in ("speed", "programs"):
        programs = sorted((BENCH / folder).glob("*.scm"))
        ratios = []
        for program in session.size(programs, programs[:1]):
            output = program.with_suffix(".out").read_text()
            jobs = {name: Job([path, program], output) for name, path in executables.items()}
            runs = session.interleave(f"{folder}/{program.stem}", jobs, 3)
            times = [each.cpu_after(start_up[name], 1000) for name, each in runs.items()]
            ratios.append(against(*times))
            table.add(f"{folder}/{program.stem}", *map(summary, times), cell(ratios[-1].value))
        report.target(f"Time for `{folder}`, against the last release", mean_of(ratios), 1.03)


def run(session: Session) -> None:
    longest_stalls(session)
    replies(session)
    lone_programs(session)
