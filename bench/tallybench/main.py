"""The command line of bench/run."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from . import machine, suites
from .build import build
from .charts import write_charts
from .process import Failure, execute
from .publish import SUMMARY_PAGES, TABLES_PAGE, publish
from .results import Report, Results, load
from .session import ROOT, Session, progress
from .tables import as_text, tables_of, verdict


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<12} {suites.summary(name)}" for name in suites.NAMES)
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Measures Tally beside its peers, and checks every program's result.",
        epilog=f"suites:\n{listing}\n\nExit status: 1 if a program failed, even a peer's; 2 for a"
        " wrong command line.\nA missed target is reported, but is not a failure.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all of them")
    add("--skip", action="append", default=[], metavar="SUITE", help="leave this suite out")
    add("--runs", type=int, metavar="N", help="rounds of each measurement (default: the suite's)")
    add("--tally", type=Path, metavar="FILE", help="measure this executable, and build nothing")
    add("--release", type=Path, metavar="FILE", help="the last release (default: built from Git)")
    add("--no-peers", action="store_true", help="run Tally alone, and count no instructions")
    add("--quick", action="store_true", help="tiny sizes and one round, to check the harness")
    output_help = "where results.json and the charts go (default: build/bench)"
    add("--output", type=Path, default=ROOT / "build" / "bench", metavar="DIR", help=output_help)
    add("--from", type=Path, dest="saved", metavar="JSON", help="use these results; run nothing")
    add("--publish", action="store_true", help="rewrite the figures in README.md and docs/")
    options = parser.parse_args()
    if unknown := [name for name in options.suites + options.skip if name not in suites.NAMES]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(suites.NAMES)}")
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.quick and options.publish:
        parser.error("the figures of a --quick run cannot be published")
    return options


def print_report(name: str, report: Report, quick: bool) -> None:
    print(f"\n==== {name} ({report.seconds:.0f} s)")
    for table in tables_of(report, judged=not quick):
        print(f"\n{as_text(table)}")
    sys.stdout.flush()


def measure(options: argparse.Namespace) -> Results:
    tally = options.tally.resolve() if options.tally else build()
    execute([tally, "--version"])
    results = Results(machine.describe(tally, not options.no_peers), options.quick)
    cache = options.output.resolve() / "cache"
    cache.mkdir(parents=True, exist_ok=True)
    absent: set[str] = set()
    for name in dict.fromkeys(options.suites or suites.NAMES):
        if name in options.skip:
            continue
        report = results.suites[name] = Report()
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="tally-bench-") as work:
            session = Session(
                tally,
                Path(work),
                cache,
                report,
                options.quick,
                options.runs,
                not options.no_peers,
                absent,
                options.release and options.release.resolve(),
            )
            try:
                suites.run(name, session)
            except Failure as failure:
                report.failures.append(str(failure))
        report.seconds = time.monotonic() - start
        progress("")
        print_report(name, report, options.quick)
        results.machine["Not installed"] = ", ".join(sorted(absent)) or "nothing"
        results.save(options.output / "results.json")
        write_charts(report, options.output, machine.stamp(results.machine))
    return results


def recall(path: Path, names: list[str], skipped: list[str]) -> Results:
    try:
        results = load(path)
    except ValueError as error:
        raise Failure(f"{path}: {error}") from error
    if lacking := [name for name in names if name not in results.suites]:
        raise Failure(f"{path} has no results for {', '.join(lacking)}")
    results.suites = {
        name: results.suites[name] for name in names or results.suites if name not in skipped
    }
    for name, report in results.suites.items():
        print_report(name, report, results.quick)
    return results


def print_ending(results: Results) -> None:
    print()
    for key, value in results.machine.items():
        print(f"{key}: {value}")
    verdicts = Counter(verdict(t) for report in results.suites.values() for t in report.targets)
    if not results.quick:
        print("Targets:", ", ".join(f"{count} {word}" for word, count in verdicts.most_common()))
    for name, report in results.suites.items():
        for failure in report.failures:
            print(f"FAILED in {name}: {failure}", file=sys.stderr)


def main() -> int:
    options = parse_arguments()
    try:
        results = (
            recall(options.saved, options.suites, options.skip)
            if options.saved
            else measure(options)
        )
        print_ending(results)
        if not options.saved:
            print(f"Results and charts are in {options.output}")
        if options.publish:
            publish(results, ROOT)
            print("Rewrote", ", ".join([TABLES_PAGE, *SUMMARY_PAGES]))
    except (Failure, OSError) as error:
        progress("")
        print(f"bench/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        progress("")
        return 130
    return 1 if any(report.failures for report in results.suites.values()) else 0
