"""What a sandbox costs, and what a runaway costs its neighbours, beside Racket."""

from __future__ import annotations

from ..noise import against, estimate, quotient
from ..results import MIB, median, ratio, show, summary
from ..session import BENCH, Job, Session
from ..systems import arguments, last_release, racket, tally

FOLDER = BENCH / "sandboxes"


def life_cycle(session: Session) -> None:
    report = session.report
    program = FOLDER / "life-cycle.scm"
    cycles, idlers = session.size((20_000, 1000), (50, 10))
    few = session.size(30, 2)
    release = last_release(session)
    settings = arguments({"cycles": cycles, "idlers": idlers})
    jobs = {
        "Tally": tally(session, program, cycles=cycles, idlers=idlers),
        "Racket": racket(session, program, cycles=few, idlers=few),
        "Last release": Job([release, program, *settings]) if release else None,
    }
    runs = session.interleave("life-cycle", jobs, 7).values()
    times = [each.figure("microseconds-each") for each in runs]
    sizes = [each.figure("idle-bytes", 1 / 1024) for each in runs]
    table = report.table("One sandbox", "", *jobs)
    table.add("make it, evaluate `(+ 1 2)`, kill it", *(summary(each, " µs") for each in times))
    table.add("size when idle", *(summary(each, " KiB") for each in sizes))
    report.target("A sandbox's life against Racket's", against(*times[:2]), 0.005)
    report.target("A sandbox's life against the last release", against(times[0], times[2]), 1.1)
    report.target("Its idle size against the last release", against(sizes[0], sizes[2]), 1.1)
    for system, size in zip(jobs, sizes):
        report.quote(f"idle, {system}", show(median(size), " KiB"))
    report.target("Size of an idle sandbox", median(sizes[0]), 8, " KiB")


def endurance(session: Session) -> None:
    report = session.report
    count = session.size(1_000_000, 3_000)
    job = tally(session, FOLDER / "endurance.scm", count=count)
    job.once = True
    runs = session.interleave("endurance", {"Tally": job}, 1)["Tally"]
    resident = [runs.figure(f"resident-bytes-{part}", 1 / MIB) for part in range(10)]
    descriptors = [runs.figure(f"descriptors-{part}") for part in range(10)]
    title = "Sandboxes in sequence, one in a hundred a runaway"
    table = report.table(title, "After", "Resident", "Descriptors")
    for part in (0, 4, 9):
        done = count * (part + 1) // 10
        table.add(f"{done:,}", summary(resident[part], " MiB"), summary(descriptors[part]))
    growth = ratio(median(resident[-1]), median(resident[0]))
    report.target("Resident memory at the end, against after a tenth", growth, 1.1)
    report.target("Descriptors gained", median(descriptors[-1]) - median(descriptors[0]), 0)


def tenants(session: Session) -> None:
    report = session.report
    program = FOLDER / "tenants.scm"
    count, requests = session.size((1000, 2500), (10, 50))
    jobs = {
        "Tally": tally(session, program, tenants=count, requests=requests),
        "Racket": racket(session, program, tenants=count, requests=requests),
    }
    runs = session.interleave("tenants", jobs, 3).values()
    table = report.table(f"{count:,} tenants beside one that keeps running away", "", *jobs)
    chart = report.chart("tenants", "Milliseconds that tenants wait, beside a runaway", *jobs)
    for label, name in [
        ("median reply", "median-ms"),
        ("99th-percentile reply", "99th-percentile-ms"),
        ("longest pause", "longest-pause-ms"),
    ]:
        table.add(label, *(summary(each.figure(name), " ms") for each in runs))
    chart.rows = list(table.rows)
    table.add("times the runaway was stopped", *(summary(each.figure("stops")) for each in runs))
    ours, theirs = (estimate(each.figure("99th-percentile-ms")) for each in runs)
    report.target("99th-percentile reply against Racket's", quotient(ours, theirs), 0.1)
    report.target("99th-percentile reply", ours, 20, " ms")


def run(session: Session) -> None:
    life_cycle(session)
    endurance(session)
    tenants(session)
