"""How the time of a full collection grows with the heap and with the custodians."""

from __future__ import annotations

from ..noise import Estimate, estimate, quotient
from ..results import cell, summary
from ..session import BENCH, Session
from ..systems import tally

PROGRAM = BENCH / "containment" / "collection-time.scm"

# Linear growth keeps the time for each MiB the same. This much is allowed for caches.
MOST_GROWTH = 1.5


def series(session: Session, name: str, kinds: list[str], sizes: list[tuple[int, int]]) -> None:
    """Each of SIZES is the live MiB, and the custodians that hold them."""
    report = session.report
    jobs = {}
    for live, count in sizes:
        settings = {"live-mib": live, "counts": f"({count})", "kinds": f"({' '.join(kinds)})"}
        label = f"{live:,} MiB, {count:,} custodians"
        jobs[label] = tally(session, PROGRAM, "precise", trials=3, **settings)
    runs = session.interleave(f"scaling {name}", jobs, 3)

    title = f"A full collection under `precise` as the {name} grows"
    table = report.table(title, "Heap", "Data", "Milliseconds", "Microseconds for each MiB")
    chart = report.chart(f"scaling-{name}", f"Microseconds to collect a MiB, by {name}", *kinds)
    rates: dict[str, list[Estimate]] = {kind: [] for kind in kinds}
    for label, (live, count) in zip(jobs, sizes):
        for kind in kinds:
            times = runs[label].figure(f"{kind}-{count}-ms")
            rates[kind].append(estimate(times).scaled(1000 / live))
            table.add(label, kind, summary(times), cell(rates[kind][-1].value))
        chart.add(label, *(cell(rates[kind][-1].value) for kind in kinds))
    for kind in kinds:
        measure = f"Time for each MiB, largest {name} against smallest, {kind}"
        report.target(measure, quotient(rates[kind][-1], rates[kind][0]), MOST_GROWTH)


def run(session: Session) -> None:
    heaps = session.size([100, 300, 1024], [1, 2])
    series(session, "heap", ["unshared"], [(live, 10) for live in heaps])
    crowds = session.size([1_000, 3_000, 10_000], [100, 200])
    series(session, "crowd", ["unshared", "shared"], [(count // 100, count) for count in crowds])
