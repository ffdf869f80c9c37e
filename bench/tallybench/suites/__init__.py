"""The suites. Each is a module here, named in NAMES, whose docstring starts with a summary.

Its `run(session)` takes runs with `session.interleave`, and adds tables, charts and targets to
`session.report`. With `session.quick` it takes a second or so. It has a block of its name in
docs/results.md.
"""

from importlib import import_module
from types import ModuleType

from ..session import Session

NAMES = [
    "speed",
    "programs",
    "classic",
    "held-out",
    "plain",
    "startup",
    "loading",
    "containment",
    "stalls",
    "scaling",
    "sandboxes",
    "paper",
    "instructions",
    "pools",
    "messages",
    "embedding",
    "hosting",
    "grading",
]


def module(name: str) -> ModuleType:
    return import_module(f".{name.replace('-', '_')}", __name__)


def summary(name: str) -> str:
    return (module(name).__doc__ or "").partition("\n")[0]


def run(name: str, session: Session) -> None:
    module(name).run(session)
