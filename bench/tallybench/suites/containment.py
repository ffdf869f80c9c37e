"""What limits cost and how well they hold, beside Racket."""

from __future__ import annotations

from ..noise import Estimate, against, estimate, quotient
from ..results import MIB, cell, greatest, median, show, summary
from ..session import BENCH, Runs, Session
from ..systems import racket, tally

FOLDER = BENCH / "containment"


def beside_racket(session: Session, name: str, runs: int, **settings: object) -> tuple[Runs, Runs]:
    program = FOLDER / f"{name}.scm"
    jobs = {
        "Tally": tally(session, program, "precise", **settings),
        "Racket": racket(session, program, **settings),
    }
    results = session.interleave(name, jobs, runs)
    return results["Tally"], results["Racket"]


def overshoot(session: Session) -> None:
    report = session.report
    host_mib = session.size(512, 4)
    settings = {"host-mib": host_mib, "trials": session.size(5, 1)}
    ours, theirs = beside_racket(session, "overshoot", 3, **settings)
    title = "Stopping a guest that hoards under a 16 MiB limit"
    table = report.table(title, "Host", "Tally held", "Racket held", "Tally took", "Racket took")
    chart = report.chart(
        "overshoot", "MiB that a guest held under a 16 MiB limit", "Tally", "Racket"
    )
    hosts = {"empty-host": "empty", "full-host": f"holding {host_mib} MiB"}
    for host, label in hosts.items():
        held = [each.figure(f"{host}-retained-bytes", 1 / MIB) for each in (ours, theirs)]
        took = [each.figure(f"{host}-stop-ms") for each in (ours, theirs)]
        most = [cell(greatest(samples), " MiB", samples) for samples in held]
        table.add(label, *most, *(summary(samples, " ms") for samples in took))
        chart.add(f"host {label}", *most)
        for system, each in zip(("Tally", "Racket"), most):
            report.quote(f"held, {host}, {system}", each.text)
        report.target(f"Held under a 16 MiB limit, host {label}", greatest(held[0]), 18, " MiB")
    empty, full = (estimate(ours.figure(f"{host}-stop-ms")) for host in hosts)
    report.target(
        "Time to stop it beside the full host, against the empty", quotient(full, empty), 2
    )
    against_racket = quotient(full, estimate(theirs.figure("full-host-stop-ms")))
    report.target("Time to stop it beside the full host, against Racket", against_racket, 0.2)


def fairness(session: Session) -> None:
    report = session.report
    program, seconds = FOLDER / "fairness.scm", session.size(2, 0.1)
    jobs = {
        "Tally": tally(session, program, "precise", seconds=seconds),
        "Racket by default": racket(session, program, seconds=seconds),
        "Racket with thread groups": racket(session, program, seconds=seconds, groups="#t"),
    }
    runs = session.interleave("fairness", jobs, 3)
    shares = {system: each.figure("lone-share-percent") for system, each in runs.items()}
    delays = {system: each.figure("host-late-ms") for system, each in runs.items()}
    table = report.table("One busy thread beside a sibling with 1,000", "", *jobs)
    table.add("its share of the CPU", *(summary(each, "%") for each in shares.values()))
    table.add("the host wakes late by", *(summary(each, " ms") for each in delays.values()))
    for system, share in shares.items():
        report.quote(f"share, {system}", show(median(share), "%"))
    report.target("The lone thread's share", estimate(shares["Tally"]), 55, "%", at_least=45)
    report.target("The host's lateness", estimate(delays["Tally"]), 20, " ms")


def creation_cost(session: Session) -> None:
    report = session.report
    count = session.size(10_000, 100)
    ours, theirs = beside_racket(session, "creation-cost", 5, count=count)
    table = report.table(f"{count:,} limited custodians, each with a thread", "", "Tally", "Racket")
    for label, name, unit in [
        ("time to make one", "create-microseconds-each", " µs"),
        ("size of one", "bytes-each", " bytes"),
        ("a full collection", "collection-ms", " ms"),
        ("shutting all down", "shutdown-ms", " ms"),
    ]:
        table.add(label, *(summary(each.figure(name), unit) for each in (ours, theirs)))
    size = median(ours.figure("bytes-each"))
    report.target("Size of a limited custodian with a thread", size, 1500, " bytes")
    times = (each.figure("create-microseconds-each") for each in (ours, theirs))
    report.target("Time to make one, against Racket", against(*times), 0.25)


def collection_time(session: Session) -> None:
    report = session.report
    program = FOLDER / "collection-time.scm"
    live, counts = session.size((100, [1, 1000]), (1, [1, 10]))
    settings = {"live-mib": live, "counts": f"({' '.join(map(str, counts))})", "trials": 3}
    policies = ["blame-child", "precise"]
    jobs = {policy: tally(session, program, policy, **settings) for policy in ["off", *policies]}
    peer = racket(session, program, **settings)
    runs = session.interleave("collection-time", {**jobs, "Racket": peer}, 3)

    columns = ["off", *policies, "Racket"]
    table = report.table(f"A full collection of {live} MiB, in milliseconds", "Held by", *columns)
    cases = {"nothing: an empty heap": "empty-ms", "one custodian, no limits": "no-limits-ms"}
    cases["one limited custodian"] = "unshared-1-ms"
    for kind in ("unshared", "shared"):
        cases[f"{counts[-1]:,} custodians, {kind}"] = f"{kind}-{counts[-1]}-ms"
    for label, name in cases.items():
        table.add(label, *(summary(runs[column].figure(name)) for column in columns))
    report.chart("collection-time", table.title, *columns).rows = table.rows[1:]

    def milliseconds(system: str, case: str) -> Estimate:
        return estimate(runs[system].figure(f"{case}-ms"))

    baseline = milliseconds("off", "no-limits")
    for policy, kind, goal in [
        ("blame-child", "unshared", 1.2),
        ("blame-child", "shared", 1.2),
        ("precise", "unshared", 1.5),
        ("precise", "shared", 3),
    ]:
        measure = f"Collecting for {counts[-1]:,}, {kind}: `{policy}` against `off`"
        report.target(
            measure, quotient(milliseconds(policy, f"{kind}-{counts[-1]}"), baseline), goal
        )
    sharing = quotient(milliseconds("precise", f"shared-{counts[-1]}"), baseline)
    report.quote("collecting shared data", show(sharing.value))
    case = f"unshared-{counts[-1]}"
    net = milliseconds("Racket", case).scaled(1, -milliseconds("Racket", "empty").value)
    measure = (
        f"Collecting for {counts[-1]:,}, unshared: `precise` against Racket less its empty heap"
    )
    report.target(measure, quotient(milliseconds("precise", case), net), 0.75)

    for charge in runs["precise"].figure(f"shared-{counts[-1]}-least-charge"):
        session.insist(charge >= live * MIB, "precise did not charge every sharer in full")


def run(session: Session) -> None:
    overshoot(session)
    fairness(session)
    creation_cost(session)
    collection_time(session)
