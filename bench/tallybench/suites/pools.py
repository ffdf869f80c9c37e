"""The adaptive collector and tenants that share a pool, as in the Viengoos paper."""

from __future__ import annotations

from ..noise import against, estimate
from ..results import cell, greatest, show, show_estimate, summary
from ..session import BENCH, Job, Session
from ..systems import arguments, tally
from .embedding import tally_host

FOLDER = BENCH / "pools"
WEIGHTS = [20, 40, 5]
PHASES = [[20], [20, 40], [20, 40, 5], [40, 5], [5]]


def collectors(session: Session) -> None:
    report = session.report
    available, rounds, depth = session.size((350, 36, 18), (64, 3, 10))
    papers = {"adaptive": 108, "adaptive, hog": 165, "frugal": 9183, "frugal, hog": 9189}
    host = tally_host(session, "hog", "pools")
    jobs = {}
    for name in papers:
        collector, _, hog = name.partition(", ")
        settings = arguments(
            {"rounds": rounds, "depth": depth, "hog-mib": available // 2 if hog else 0}
        )
        jobs[name] = Job([host, collector, str(available), FOLDER / "trees.scm", *settings])
    runs = session.interleave("trees", jobs, 3)

    columns = ["Full collections", "The paper's", "Collecting", "CPU time", "Peak resident"]
    table = report.table(f"Table 1: trees, with {available} MiB available", "Collector", *columns)
    chart = report.chart("pools-time", "CPU seconds for the trees", "Tally")
    for name, each in runs.items():
        count = summary(each.figure("full-collections"))
        times = summary(each.figure("collecting-ms", 0.001), " s"), summary(each.cpu(), " s")
        table.add(name, count, cell(papers[name]), *times, summary(each.figure("peak-mib"), " MiB"))
        chart.add(name, summary(each.cpu()))
    sizes = report.chart("pools-resident", "Resident MiB, with the hog's", *runs)
    for number in range(0, rounds, 6):
        row = (summary(each.figure(f"resident-mib-{number}")) for each in runs.values())
        sizes.add(f"round {number + 1}", *row)

    for hog in ("", ", hog"):
        adaptive, frugal = runs[f"adaptive{hog}"], runs[f"frugal{hog}"]
        time = against(adaptive.cpu(), frugal.cpu())
        report.target(f"CPU time, adaptive{hog} against frugal{hog}", time, 1)
        if not hog:
            memory = against(adaptive.figure("peak-mib"), frugal.figure("peak-mib"))
            report.quote("adaptive time", show_estimate(time))
            report.quote("adaptive memory", show(memory.value))
    peak = greatest(runs["adaptive, hog"].figure("peak-mib"))
    report.target("Peak resident, adaptive and the hog together", peak, available, " MiB")


def tenants(session: Session) -> None:
    report = session.report
    settings = {"pool-mib": session.size(128, 8), "seconds": session.size(1, 0.04)}
    job = tally(session, FOLDER / "tenants.scm", "precise", **settings)
    runs = session.interleave("tenants", {"Tally": job}, 3)["Tally"]
    series = [f"weight {weight}" for weight in WEIGHTS]
    for resource, label in (("memory", "memory"), ("cpu", "CPU")):
        title = f"Figure 7: per cent of the pool's {label}"
        table = report.table(title, "Running", *series)
        errors = []
        for phase, running in enumerate(PHASES, 1):
            found = {w: runs.figure(f"phase-{phase}-{resource}-{w}") for w in WEIGHTS}
            table.add(", ".join(map(str, running)), *(summary(found[w], "%") for w in WEIGHTS))
            errors += [[abs(x * sum(running) / w - 100) for x in found[w]] for w in running]
        report.chart(f"pools-{resource}", title, *series).rows = table.rows
        furthest = estimate([max(each_run) for each_run in zip(*errors)])
        report.target(f"Furthest from a share of {label}", furthest, 10, "%")


def run(session: Session) -> None:
    collectors(session)
    tenants(session)
