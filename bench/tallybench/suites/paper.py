"""Section 7 of Wick and Flatt's paper, with its figures beside ours."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field, replace

from ..noise import FEWEST_SAMPLES, against
from ..results import MIB, Cell, cell, least, median, ratio, summary
from ..session import BENCH, Job, Runs, Session
from ..systems import racket, tally

POLICIES = ["blame-child", "precise"]
RACKET = "Racket"


@dataclass
class Program:
    name: str
    scale: int  # to run for about a second
    scaled: str  # says what SCALE does
    counting_scale: int  # under Cachegrind
    quick: dict[str, float]
    # The paper's Figures 4 and 3, for off (Figure 4 alone), blame-child and precise.
    paper_times: tuple[str, str, str]
    paper_sets: tuple[int, int]
    paper_bytes: tuple[int, int]
    most_slowdown: dict[str, float] = field(default_factory=dict)

    @property
    def needs_limits(self) -> bool:
        return self.name == "Kill"

    def policies(self) -> list[str]:
        return POLICIES if self.needs_limits else ["off", *POLICIES]

    def settings(self, session: Session, scale: int) -> dict[str, float]:
        return session.size({"scale": scale}, self.quick)

    def job(self, session: Session, policy: str, scale: int, **more: object) -> Job:
        path = BENCH / "paper" / f"{self.name.lower()}.scm"
        settings = {**self.settings(session, scale), **more}
        return tally(session, path, policy, **settings)

    def racket_job(self, session: Session, scale: int) -> Job | None:
        path = BENCH / "paper" / f"{self.name.lower()}.scm"
        job = racket(session, path, **self.settings(session, scale))
        return job and replace(job, once=True)


SLIGHT = {"blame-child": 3.0, "precise": 3.0}
WEB = Program(
    "Web", 15, "{}× the requests", 3, {"scale": 0.1},
    ("1.30 ±0.05", "1.77 ±0.06, +36.2%", "1.80 ±0.06, +38.5%"),
    (360, 360), (30_570, 60_054), SLIGHT,
)  # fmt: skip
PROD = Program(
    "Prod", 60, "{}× 10,000 items a pair", 10, {"scale": 0.1},
    ("2.60 ±0.05", "1.31 ±0.04", "1.41 ±0.04"),
    (21, 35), (1_130, 3_842), SLIGHT,
)  # fmt: skip
SHARED = Program(
    "Shared", 4, "the library read {}×", 1, {"scale": 1, "definitions": 1000},
    ("23.10 ±0.14", "23.55 ±0.11, +1.7%", "43.19 ±1.73, +87.0%"),
    (9, 15), (5_076, 6_100), {"precise": 15.0},
)  # fmt: skip
PSEARCH = Program(
    "PSearch", 19, "a solution {} moves away", 16, {"scale": 12},
    ("2.33 ±0.12", "2.41 ±0.12, +3.4%", "2.42 ±0.13, +3.9%"),
    (3, 4), (186, 266), SLIGHT,
)  # fmt: skip
KILL = Program(
    "Kill", 8, "{} kills", 1, {"scale": 1, "limit-mib": 1},
    ("", "1.74 ±0.03", "1.76 ±0.04"),
    (2, 2), (146, 146),
)  # fmt: skip
PROGRAMS = [WEB, PROD, SHARED, PSEARCH, KILL]

Timings = dict[str, dict[str, Runs]]


def take_timings(session: Session, program: Program) -> dict[str, Runs]:
    jobs: dict[str, Job | None] = {"off": None}
    jobs.update({each: program.job(session, each, program.scale) for each in program.policies()})
    jobs[RACKET] = program.racket_job(session, program.scale)
    runs = session.interleave(program.name, jobs, 5)
    for policy in POLICIES:
        too_few = least(runs[policy].figure("full-collections")) < session.size(3, 1)
        session.insist(not too_few, f"{program.name} made too few full collections under {policy}")
    return runs


def slowdown(times: list[float], baseline: list[float]) -> Cell:
    found = against(times, baseline).as_percent_more()
    result = cell(found.value)
    if result.value is not None:
        result.text = f"{result.value:+.1f}%"
        if found.low <= 0 <= found.high:
            result.text = "within the noise" if len(times) >= FEWEST_SAMPLES else "too few runs"
    return result


def figure_4(session: Session, timings: Timings) -> None:
    report = session.report
    table = report.table(
        "Figure 4: CPU seconds",
        *("Program", "Policy", "Time", "S.D.", "Slowdown", "Full collections", "The paper"),
    )
    chart = report.chart("paper", "The paper's programs: CPU seconds", "off", *POLICIES, RACKET)
    for program in PROGRAMS:
        runs = timings[program.name]
        seconds = {system: each.figure("cpu-ms", 0.001) for system, each in runs.items()}
        published = dict(zip(["off", *POLICIES], program.paper_times))
        label = f"{program.name}: {program.scaled.format(program.scale)}"
        for system in [*program.policies(), RACKET]:
            if not (times := seconds[system]):
                continue
            slower = slowdown(times, seconds["off"] if system in POLICIES else [])
            table.add(
                label,
                system,
                cell(median(times), samples=times),
                f"{statistics.stdev(times):.3f}" if len(times) > 1 else "-",
                slower,
                cell(median(runs[system].figure("full-collections"))),
                published.get(system, ""),
            )
            label = ""
        chart.add(program.name, *(summary(seconds[system]) for system in chart.columns[1:]))
        for policy, most in program.most_slowdown.items():
            slower_by = against(seconds[policy], seconds["off"]).as_percent_more()
            report.target(f"{program.name} under `{policy}`: more time", slower_by, most, "%")


def resident_memory(session: Session, timings: Timings) -> None:
    systems = ["off", *POLICIES, RACKET]
    table = session.report.table("Peak resident memory, in MiB", "Program", *systems)
    for program in PROGRAMS:
        runs = timings[program.name]
        peaks = {system: runs[system].figure("peak-resident-bytes", 1 / MIB) for system in systems}
        table.add(program.name, *map(summary, peaks.values()))
        if not program.needs_limits:
            worst = max(ratio(median(peaks[policy]), median(peaks["off"])) for policy in POLICIES)
            measure = f"{program.name}: peak resident memory against `off`, worse policy"
            session.report.target(measure, worst, 1.05)


def figure_3(session: Session) -> None:
    table = session.report.table(
        "Figure 3: the most owner sets and extra bytes at any collection",
        *("Program", "Policy", "Owner sets", "The paper's", "Extra bytes", "The paper's"),
    )
    for program in PROGRAMS:
        scale = program.counting_scale
        jobs = {policy: program.job(session, policy, scale, census="#t") for policy in POLICIES}
        runs = session.interleave(f"{program.name} census", jobs, 1)
        for policy, sets, extra in zip(POLICIES, program.paper_sets, program.paper_bytes):
            table.add(
                program.name if policy == POLICIES[0] else "",
                policy,
                summary(runs[policy].figure("most-owner-sets")),
                cell(sets),
                summary(runs[policy].figure("most-accounting-bytes")),
                cell(extra),
            )


def kill_test(session: Session) -> None:
    jobs = {policy: KILL.job(session, policy, 1, watch="#t") for policy in POLICIES}
    runs = session.interleave("Kill, watched", {**jobs, RACKET: KILL.racket_job(session, 1)}, 1)
    table = session.report.table("Section 6.1: one kill at a 64 MiB limit", "", *runs)
    for label, name, scale in [
        ("peak charge, MiB", "peak-charge", 1 / MIB),
        ("peak resident memory, MiB", "peak-resident-bytes", 1 / MIB),
        ("minor collections from crossing the limit to the stop", "late-minor-collections", 1),
        ("audits in that time", "late-audits", 1),
        ("full collections in that time (the paper: several)", "late-full-collections", 1),
    ]:
        table.add(label, *(summary(each.figure(name, scale)) for each in runs.values()))


def accuracy(session: Session, timings: Timings) -> None:
    job = SHARED.job(session, "blame-parent", 1)
    runs = {**timings[SHARED.name], **session.interleave("Shared", {"blame-parent": job}, 1)}
    table = session.report.table(
        "Section 7.2: who is charged in Shared, in MB",
        *("Policy", "Parent", "Child 1", "Child 2", "Child 3", "The paper"),
    )
    published = {"precise": "49 for each", "blame-child": "49 for the parent and one; 0.08 for two"}
    for system in ["precise", "blame-child", "blame-parent", RACKET]:
        # From one run, since the child that is blamed may change from run to run.
        first = Runs(runs[system].runs[:1])
        holders = ["parent", "child-1", "child-2", "child-3"]
        charges = [median(first.figure(f"{holder}-charge", 1e-6)) for holder in holders]
        table.add(system, *map(cell, charges), published.get(system, ""))
        if first.runs and system != RACKET:
            payers = sum(charge > charges[0] / 2 for charge in charges[1:])
            right = payers == (3 if system == "precise" else 1)
            session.insist(right, f"{payers} children paid for the library under {system}")


def run(session: Session) -> None:
    timings = {program.name: take_timings(session, program) for program in PROGRAMS}
    figure_4(session, timings)
    figure_3(session)
    resident_memory(session, timings)
    kill_test(session)
    accuracy(session, timings)
