"""How Tally and each peer run a program. A peer that is not installed gives no job."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from .build import build_commit
from .process import execute
from .session import BENCH, Job, Session

LAST_RELEASE = "df15078"


def quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def empty_program(session: Session) -> Path:
    for suffix, text in {".lua": "", ".out": "", ".scm": "(import (scheme base))\n"}.items():
        (session.work / f"empty{suffix}").write_text(text)
    return session.work / "empty.scm"


def last_release(session: Session) -> Path | None:
    if session.release or not session.use_peers:
        return session.release
    if not (binary := build_commit(LAST_RELEASE, session.cache)):
        session.absent.add("the last release")
    return binary


def guile(session: Session, program: Path, output: str, *, jit: bool) -> Job | None:
    if not (binary := session.find("guile")):
        return None
    version = program.read_bytes() + str(Path(binary).stat().st_mtime).encode()
    compiled = session.cache / f"{program.stem}-{hashlib.sha256(version).hexdigest()[:16]}.go"
    if not compiled.exists():
        form = f"(compile-file {quoted(program)} #:output-file {quoted(compiled)})"
        execute([binary, "--no-auto-compile", "--r7rs", "-c", form])
    command = [binary, "--no-auto-compile", "-c", f"(load-compiled {quoted(compiled)})"]
    return Job(command, output, None if jit else {"GUILE_JIT_THRESHOLD": "-1"})


def chez_source(session: Session, program: Path) -> Path:
    """The prelude takes the place of the program's first line, which is its import."""
    source = session.work / f"{program.stem}.ss"
    prelude = (BENCH / "support" / "chez.ss").read_text()
    body = program.read_text().partition("\n")[2]
    source.write_text(f"{prelude}(timed (lambda ()\n{body}\n(void)))")
    return source


def petite(session: Session, program: Path, output: str) -> Job | None:
    binary = session.find("petite")
    return Job([binary, "--program", chez_source(session, program)], output) if binary else None


def chez(session: Session, program: Path, output: str) -> Job | None:
    if not (binary := session.find("chezscheme", "chez")):
        return None
    compiled = session.work / f"{program.stem}.so"
    form = f"(compile-program {quoted(chez_source(session, program))} {quoted(compiled)})"
    execute([binary, "-q"], f"(reset-handler abort) {form}")
    return Job([binary, "--program", compiled], output)


def compile_racket(binary: str, module: Path) -> None:
    """By default Racket would interpret a large form, where it can make machine code."""
    execute([binary, "-l-", "raco", "make", module], "", {"PLT_CS_COMPILE_LIMIT": "10000000"})


def racket_r7rs(session: Session, program: Path, output: str) -> Job | None:
    """A portable program as a compiled module, with support/r7rs.rkt in place of its import."""
    if not (binary := session.find("racket")):
        return None
    if not (names := session.work / "r7rs.rkt").exists():
        names.write_text((BENCH / "support" / names.name).read_text())
    module = session.work / f"{program.stem}.rkt"
    head = f'#lang racket/base\n(require "{names.name}")\n(define start-time (start-timing))'
    body = program.read_text().partition("\n")[2]
    module.write_text(f"{head}\n{body}\n(report-time start-time)\n")
    compile_racket(binary, module)
    return Job([binary, module], output)


def lua(session: Session, program: Path, output: str, name: str, *flags: str) -> Job | None:
    source = program.with_suffix(".lua")
    binary = source.exists() and session.find(name)
    return Job([binary, *flags, source], output) if binary else None


def arguments(settings: dict[str, object]) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]


def tally(session: Session, program: Path, policy: str = "precise", **settings: object) -> Job:
    """For a program that includes support/common.scm."""
    return Job([session.tally, "--accounting", policy, program, *arguments(settings)])


def racket(session: Session, program: Path, **settings: object) -> Job | None:
    """The same, compiled beforehand as a module. A .rkt file beside it supplies further names."""
    if not (binary := session.find("racket")):
        return None
    module = session.work / f"{program.stem}.rkt"
    if not module.exists():
        imports = ""
        for number, names in enumerate([BENCH / "support/racket.rkt", program.with_suffix(".rkt")]):
            if names.exists():
                # A copy, since Racket puts compiled code beside its source.
                copy = session.work / f"{program.stem}-{number}.rkt"
                copy.write_text(names.read_text())
                imports += f'(require "{copy.name}")\n'
        module.write_text(f"#lang racket/base\n{imports}(include (file {quoted(program)}))\n")
        compile_racket(binary, module)
    return Job([binary, module, *arguments(settings)])


def erlang(session: Session, program: Path, **settings: object) -> Job | None:
    """Calls the module's main/1 with the settings, on one scheduler."""
    if not (binary := session.find("erl")) or not (compiler := session.find("erlc")):
        return None
    if not (session.work / f"{program.stem}.beam").exists():
        execute([compiler, "-o", session.work, program])
    start = ["-run", program.stem, "main", *arguments(settings)]
    command: list[str | Path] = [binary, "+S", "1", "-noshell", "-pa", session.work, *start]
    return Job(command, environment={"ERL_CRASH_DUMP_SECONDS": "0"})
