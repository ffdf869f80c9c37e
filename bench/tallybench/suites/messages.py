"""Message passing on shared, private and hybrid heaps, beside Racket and Erlang."""

from __future__ import annotations

import json
import math
from collections import Counter
from dataclasses import dataclass, replace

from ..noise import against
from ..process import Run
from ..results import MIB, median, show, summary
from ..session import BENCH, Job, Session
from ..systems import arguments, erlang, racket, tally

FOLDER = BENCH / "messages"
SHARED, PRIVATE, HYBRID, BLOCKS = "shared", "private", "hybrid", "private, in blocks"
RACKET, ERLANG = "Racket", "Erlang"


@dataclass
class Program:
    name: str
    processes: int
    size: int  # integers in a message's body
    hops: int  # messages that each process takes, or for life its generations
    rounds: int  # so that the fastest system runs long enough to time
    isolate_rounds: int
    slow_to_cross: bool = False  # so run once where every message crosses isolates

    @property
    def label(self) -> str:
        return f"{self.name} {self.processes}×{self.size}×{self.hops}" if self.size else self.name

    def checksum(self) -> int:
        """What one round must add up to, found without passing any messages."""
        count, hops = self.processes, self.hops
        if self.name == "ring":
            return sum(range(count * hops + 1))
        if self.name == "life":
            return life_checksum(math.isqrt(count), hops)
        counters = count * sum(range(hops + 1))
        fillings = hops * (count if self.name == "sendsame" else sum(range(count)))
        renewals = count * sum(range(hops)) if self.name in ("garbage", "keeplive") else 0
        lengths = count * self.size * (hops if self.name == "keeplive" else 1)
        return counters + fillings + renewals + lengths


PROGRAMS = [
    Program("ring", 100, 0, 1000, 5, 1, slow_to_cross=True),
    Program("life", 100, 0, 1000, 2, 1, slow_to_cross=True),
    Program("procs", 1000, 100, 10, 10, 2),
    Program("sendsame", 250, 1000, 20, 6, 1),
    Program("garbage", 250, 1000, 20, 1, 1),
    Program("keeplive", 250, 1000, 20, 1, 1),
]


def life_checksum(side: int, generations: int) -> int:
    around = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
    alive = {(0, 1), (1, 2), (2, 0), (2, 1), (2, 2)}
    total = 0
    for _ in range(generations):
        counts = Counter(((y + dy) % side, (x + dx) % side) for y, x in alive for dy, dx in around)
        alive = {place for place, n in counts.items() if n == 3 or (n == 2 and place in alive)}
        total += sum(y * side + x + 1 for y, x in alive)
    return total


def program_jobs(session: Session, program: Program) -> dict[str, Job | None]:
    checksum = program.checksum()

    def settings(rounds: int) -> dict[str, object]:
        sizes = {"processes": program.processes, "size": program.size, "hops": program.hops}
        return {"name": program.name, **sizes, "rounds": rounds}

    def checked(job: Job | None, rounds: int) -> Job | None:
        def is_right(run: Run) -> bool:
            return run.figures().get("checksum") == rounds * checksum

        return job and replace(job, check=is_right)

    def spread(once: bool, **more: str) -> Job | None:
        rounds = program.isolate_rounds
        job = Job([session.tally, FOLDER / "many-heaps.scm", *arguments(settings(rounds) | more)])
        return checked(replace(job, once=once), rounds)

    rounds, one_heap = program.rounds, FOLDER / "one-heap.scm"
    same = settings(rounds)
    return {
        SHARED: checked(Job([session.tally, one_heap, *arguments(same)]), rounds),
        PRIVATE: spread(program.slow_to_cross),
        HYBRID: spread(program.slow_to_cross, share="#t"),
        BLOCKS: spread(False, blocks="#t"),
        RACKET: checked(racket(session, one_heap, **same), rounds),
        ERLANG: checked(erlang(session, FOLDER / "messages.erl", **same), rounds),
    }


def architectures(session: Session) -> None:
    report = session.report
    systems = [SHARED, PRIVATE, HYBRID, BLOCKS, RACKET, ERLANG]
    times = report.table("Milliseconds for one round", "Program", *systems, "Rounds")
    pauses = report.table("Longest pause, in milliseconds", "Program", *systems)
    peaks = report.table("Peak resident memory, in MiB", "Program", *systems)
    for full in PROGRAMS:
        small = replace(full, processes=36, hops=6, rounds=2, isolate_rounds=2)
        program = session.size(full, small)
        runs = session.interleave(program.name, program_jobs(session, program), 3)
        ms = {system: runs[system].figure("round-ms") for system in systems}
        rounds = f"{program.rounds}; {program.isolate_rounds} on isolates"
        times.add(program.label, *map(summary, ms.values()), rounds)
        for table, name, scale in [
            (pauses, "longest-pause-ms", 1),
            (peaks, "peak-resident-bytes", 1 / MIB),
        ]:
            table.add(program.label, *(summary(runs[each].figure(name, scale)) for each in systems))
        if program.name in ("ring", "life"):
            for peer, most in [(RACKET, 0.5), (ERLANG, 1)]:
                measure = f"Time for {program.name} on the shared heap, against {peer}"
                found = against(ms[SHARED], ms[peer])
                report.target(measure, found, most)
                report.quote(f"{program.name}, {peer}", show(found.value))
            report.quote(f"{program.name}, isolates", show(against(ms[PRIVATE], ms[SHARED]).value))


def large_value(session: Session) -> None:
    mib, trips = session.size((100, 300), (1, 5))
    job = tally(session, FOLDER / "large-value.scm", mib=mib, trips=trips)
    runs = session.interleave("large value", {"Tally": job}, 3)["Tally"]
    small, large = runs.figure("small-shared"), runs.figure("large-shared")
    table = session.report.table("To an isolate and back", "Value", "Microseconds")
    table.add("64 bytes, shared", summary(small))
    table.add(f"{mib} MiB, shared", summary(large))
    table.add(f"{mib} MiB, copied", summary(runs.figure("large-copied")))
    found = against(large, small)
    session.report.target(f"Sending a shared {mib} MiB, against a shared 64 bytes", found, 2)


def minor_collections(session: Session) -> None:
    sleepers, collections = session.size((100_000, 2000), (100, 10))
    depths = session.size([1000, 10_000, 100_000, 1_000_000], [1000])

    def job(**settings: int) -> Job:
        return tally(session, FOLDER / "minor.scm", "precise", collections=collections, **settings)

    alone, crowd = "one thread and a shallow stack", f"{sleepers:,} sleeping threads"
    stacks = {f"a stack of {depth:,} frames": job(frames=depth) for depth in depths}
    jobs = {alone: job(), crowd: job(sleepers=sleepers), **stacks}
    runs = session.interleave("minor collections", jobs, 5)
    times = {label: each.figure("microseconds") for label, each in runs.items()}
    table = session.report.table("A minor collection", "With", "Microseconds")
    for label, samples in times.items():
        table.add(label, summary(samples))
    deep = max((times[label] for label in stacks), key=median)
    for label, time in [(crowd, times[crowd]), ("the worst of the deep stacks", deep)]:
        found = against(time, times[alone])
        session.report.target(f"A minor collection with {label}, against without", found, 1.2)


def batch(session: Session) -> None:
    files, n = session.size((8, 34), (4, 15))
    program = session.work / "fibonacci.scm"
    program.write_text(
        f"(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))\n(display (fib {n}))\n"
    )
    answer, following = 0, 1
    for _ in range(n):
        answer, following = following, answer + following

    def is_right(run: Run) -> bool:
        try:
            reports = [json.loads(line) for line in run.output.splitlines()]
        except ValueError:
            return False
        return [(each["status"], each["stdout"]) for each in reports] == [
            ("ok", str(answer))
        ] * files

    jobs = {
        f"`--jobs {count}`": Job(
            [session.tally, "batch", "--jobs", str(count), *[program] * files], check=is_right
        )
        for count in (1, 2)
    }
    runs = session.interleave("batch", jobs, 3)
    title = f"`tally batch` on {files} CPU-bound programs, in seconds"
    table = session.report.table(title, "", "Wall clock", "CPU")
    for label, each in runs.items():
        table.add(label, summary(each.wall()), summary(each.cpu()))
    speed = against(*(each.wall() for each in runs.values()))
    session.report.quote("two jobs", show(speed.value))
    session.report.target("Speed of `batch --jobs 2`, against `--jobs 1`", speed, at_least=1.7)


def neighbours(session: Session) -> None:
    mib, window_ms = session.size((1024, 400), (2, 5))
    apart, together = "in another isolate", "in the same VM"
    windows = {apart: session.size(7, 1), together: session.size(3, 1)}
    jobs = {}
    for place, count in windows.items():
        flag = "#t" if place == together else "#f"
        settings = {"mib": mib, "window-ms": window_ms, "windows": count, "together": flag}
        jobs[place] = Job([session.tally, FOLDER / "pauses.scm", *arguments(settings)])
    runs = session.interleave("neighbours", jobs, 1)

    def gaps(place: str, order: str) -> list[float]:
        names = (f"{order}-ms-{window}" for window in range(windows[place]))
        return [gap for name in names for gap in runs[place].figure(name)]

    title = f"A tenant's longest pause beside a live heap of {mib:,} MiB, in milliseconds"
    table = session.report.table(title, "The heap is", "Its owner spins", "Its owner collects")
    for place in windows:
        table.add(place, summary(gaps(place, "spin")), summary(gaps(place, "collect")))
    found = against(gaps(apart, "collect"), gaps(apart, "spin"))
    session.report.target("Longest pause while another isolate collects, against usual", found, 1.5)


def run(session: Session) -> None:
    architectures(session)
    large_value(session)
    minor_collections(session)
    batch(session)
    neighbours(session)
