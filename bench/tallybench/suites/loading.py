"""The time to read, expand, compile and run long programs."""

from __future__ import annotations

from pathlib import Path

from .. import generated
from ..noise import against
from ..results import cell, summary
from ..session import Job, Session
from ..systems import empty_program, quoted

# A name, a generator, and the smaller of two sizes; the larger is ten times that.
SHAPES = [
    ("lines of ordinary code", generated.ordinary, 10_000),
    ("clauses of one `cond`", generated.long_cond, 1_000),
    ("definitions in one body", generated.long_body, 1_000),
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


def run(session: Session) -> None:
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
        growth = against(long, short)
        table.add(f"{size:,} {name}", summary(short), summary(long), cell(growth.value))
        report.target(f"Time for ten times the {name}", growth, 15)
        if generate is generated.ordinary:
            compiling = runs["guile"].figure("cpu-ms")
            stopped = ", stopped unfinished" if 0 in runs["guile"].figure("finished") else ""
            table.add(f"Guile compiling the same{stopped}", summary(compiling), "", "")
            against_guile = against(short, compiling)
            report.target(f"Time for {size:,} lines against Guile's compiler", against_guile, 0.2)
