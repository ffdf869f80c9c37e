"""What accounting adds to the paper's programs, in instructions. Needs no quiet machine."""

from __future__ import annotations

from ..instructions import count_instructions
from ..results import cell, ratio, show
from ..session import Session
from .paper import POLICIES, PROGRAMS, SHARED

# The scheduler goes by the clock, so load would change the counts. This is about Tally's real pace.
STEP_CLOCK = {"TALLY_STEP_CLOCK": "5"}


def run(session: Session) -> None:
    report = session.report
    table = report.table("Instructions", "Program", "off, in millions", *POLICIES)
    precise = {}
    for program in PROGRAMS:
        if program.needs_limits:
            continue
        scale = program.counting_scale
        jobs = {policy: program.job(session, policy, scale) for policy in program.policies()}
        for job in jobs.values():
            job.environment = STEP_CLOCK
        counts = count_instructions(session, program.name, jobs)
        extra = {policy: 100 * (ratio(counts[policy], counts["off"]) - 1) for policy in POLICIES}
        label = f"{program.name}: {program.scaled.format(scale)}"
        table.add(label, cell(counts["off"] / 1e6), *(cell(x, "% more") for x in extra.values()))
        for policy, most in program.most_slowdown.items():
            measure = f"{program.name} under `{policy}`: more instructions"
            report.target(measure, extra[policy], most, "%")
        precise[program.name] = extra["precise"]
    report.quote("accounting, shared", show(precise.pop(SHARED.name), "%"))
    report.quote("accounting", show(max(precise.values()), "%"))
