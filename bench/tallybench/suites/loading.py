"""The time to read, expand, compile and run long programs."""

from __future__ import annotations

from pathlib import Path

from .. import generated
from ..noise import against
from ..results import cell, summary
from ..session import Job, Session
from ..systems import empty_program, last_release, quoted

# A name, a generator, and the smaller of two sizes; the larger is ten times that.
SHAPES = [
    ("lines of ordinary code", generated.ordinary, 10_000),
    ("clauses of one `cond`", generated.long_cond, 1_000),
    ("definitions in one body", generated.long_body, 1_000),
]

STYLES = [
    ("lines of ordinary code", generated.ordinary),
    ("lines that use macros", generated.with_macros),
    ("lines with no `import`", generated.without_import),
]

# Guile may take minutes. To stop it sooner only understates Tally's lead.
GUILE_SECONDS = 3


def guile_compiling(session: Session, source: Path) -> Job | None:
    if not (guile := session.find("guile")):
        return None
    form = f"""
        (define start (get-internal-run-time))
        (define (end finished)
          (format #t "finished ~a~%cpu-ms ~a~%" finished
                  (/ (- (get-internal-run-time) start) internal-time-units-per-second 0.001))
          (force-output)
          (primitive-_exit 0))
        (sigaction SIGPROF (lambda (signal) (end 0)))
        (setitimer ITIMER_PROF 0 0 {GUILE_SECONDS} 0)
        (compile-file {quoted(source)} #:output-file {quoted(source.with_suffix(".go"))})
        (end 1)"""
    return Job([guile, "--no-auto-compile", "--r7rs", "-c", form])


def against_release(session: Session) -> None:
    if not (release := last_release(session)):
        return
    executables = {"Tally": session.tally, "Last release": release}
    start_up = {
        system: session.start_up_seconds(Job([path, empty_program(session)]))
        for system, path in executables.items()
    }
    title = "CPU time to load a short program, in milliseconds"
    table = session.report.table(title, "Program", *executables, "Ratio")
    size, path = session.size(2000, 20), session.work / "style.scm"
    for name, generate in STYLES:
        program = generate(size)
        path.write_text(program.text)
        jobs = {system: Job([each, path], program.output) for system, each in executables.items()}
        runs = session.interleave(f"loading {name}", jobs, 15)
        times = [runs[system].cpu_after(start_up[system], 1000) for system in executables]
        table.add(f"{size:,} {name}", *map(summary, times), cell(against(*times).value))
        session.report.target(
            f"Time for {size:,} {name}, against the last release", against(*times), 0.5
        )


def growth(session: Session) -> None:
    report = session.report
    table = report.table(
        "CPU time to load, in milliseconds", "Program", "Tally", "Ten times as long", "Ratio"
    )
    start_up = session.start_up_seconds(Job([session.tally, empty_program(session)]))
    for name, generate, full_size in SHAPES:
        size = session.size(full_size, 20)
        jobs: dict[str, Job | None] = {}
        for key, count in (("short", size), ("long", 10 * size)):
            program, path = generate(count), session.work / f"{key}.scm"
            path.write_text(program.text)
            jobs[key] = Job([session.tally, path], program.output)
        if generate is generated.ordinary:
            jobs["guile"] = guile_compiling(session, session.work / "short.scm")

        runs = session.interleave(f"loading {name}", jobs, 3)
        short, long = (runs[key].cpu_after(start_up, 1000) for key in ("short", "long"))
        ratio = against(long, short)
        table.add(f"{size:,} {name}", summary(short), summary(long), cell(ratio.value))
        report.target(f"Time for ten times the {name}", ratio, 15)
        if generate is generated.ordinary:
            compiling = runs["guile"].figure("cpu-ms")
            stopped = ", stopped unfinished" if 0 in runs["guile"].figure("finished") else ""
            table.add(f"Guile compiling the same{stopped}", summary(compiling), "", "")
            against_guile = against(short, compiling)
            report.target(f"Time for {size:,} lines against Guile's compiler", against_guile, 0.2)


def run(session: Session) -> None:
    growth(session)
    against_release(session)
