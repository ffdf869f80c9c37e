"""The C API beside Lua 5.4's, and lent buffers beside malloc."""

from __future__ import annotations

import re
from pathlib import Path

from ..noise import against
from ..process import Failure, execute
from ..results import cell, show, summary
from ..session import BENCH, ROOT, Job, Session

CROSSINGS = [
    ("to-host", "A call from guest to host", 1.5),
    ("to-guest", "A call from host to guest", 6),
    ("open", "Opening and closing a VM", 5),
]
BUFFER_SIZES = {"4 KiB": 4 << 10, "64 KiB": 64 << 10, "2 MiB": 2 << 20, "8 MiB": 8 << 20}
QUARANTINES = ["5", "10", "20", "50", "100"]
USUAL_QUARANTINE = "10"


def compiled(session: Session, name: str, *libraries: str | Path, suite: str = "embedding") -> Path:
    source, program = BENCH / suite / f"{name}.c", session.work / name
    execute(["cc", "-O2", "-I", ROOT / "include", source, *libraries, "-lm", "-o", program])
    return program


def sanitizer_flags(folder: Path) -> list[str]:
    """The harness's own test also runs on a library that was built with sanitizers."""
    cache = folder / "CMakeCache.txt"
    settings = cache.read_text() if cache.exists() else ""
    return [f"-fsanitize={x}" for x in re.findall(r"^TALLY_SANITIZE:STRING=(.+)", settings, re.M)]


def tally_host(session: Session, name: str, suite: str = "embedding") -> Path:
    folder = session.tally.parent
    flags = ["-lgmp", "-lunistring", "-luv", "-lpthread", *sanitizer_flags(folder)]
    return compiled(session, name, folder / "libtally.a", *flags, suite=suite)


def lua_host(session: Session) -> Path | None:
    """Like Tally, Lua is linked statically."""
    if not session.use_peers:
        return None
    try:
        return compiled(session, "calls-lua", "-l:liblua5.4.a", "-ldl")
    except Failure:
        session.absent.add("liblua5.4-dev")
        return None


def measure_calls(session: Session) -> None:
    calls = str(session.size(20_000_000, 100_000))
    lua = lua_host(session)
    jobs = {
        "Tally": Job([tally_host(session, "calls-tally"), calls]),
        "Lua": Job([lua, calls]) if lua else None,
    }
    runs = session.interleave("embedding calls", jobs, 5)
    table = session.report.table("The C API, in nanoseconds", "Work", "Tally", "Lua 5.4", "Ratio")
    for figure, work, goal in CROSSINGS:
        ours, theirs = (runs[name].figure(figure) for name in jobs)
        against_lua = against(ours, theirs)
        table.add(work, summary(ours), summary(theirs), cell(against_lua.value))
        session.report.quote(figure, show(against_lua.value))
        session.report.target(f"{work}, against Lua", against_lua, goal)


def measure_buffers(session: Session) -> None:
    program = tally_host(session, "buffers")
    mebibytes = str(session.size(512, 8))
    quarantines = session.size(QUARANTINES, [USUAL_QUARANTINE])
    table = session.report.table(
        "Lent buffers against `malloc` and `free`", "Buffers", "Quarantine", "Time", "Peak memory"
    )
    for size, size_bytes in BUFFER_SIZES.items():
        jobs = {
            setting: Job([program, str(size_bytes), mebibytes, setting])
            for setting in ["malloc", *quarantines]
        }
        runs = session.interleave(f"buffers of {size}", jobs, 3)
        for percent in quarantines:
            time, memory = (
                against(runs[percent].figure(name), runs["malloc"].figure(name))
                for name in ("time", "memory")
            )
            table.add(size, f"{percent}%", cell(time.value), cell(memory.value))
            if percent == USUAL_QUARANTINE:
                session.report.target(f"Time for buffers of {size}, against `malloc`", time, 1.3)
                session.report.target(f"Memory for buffers of {size}, the same", memory, 1.3)


def run(session: Session) -> None:
    measure_calls(session)
    measure_buffers(session)
