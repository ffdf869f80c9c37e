"""Twelve small kernels, against Chez Scheme, Racket, Guile and Lua."""

from ..comparison import GUILE_INTERPRETER, LUAJIT_INTERPRETER, compare
from ..session import BENCH, Session


def run(session: Session) -> None:
    goals = {
        "Chez": 1.0,
        "Racket": 1.0,
        GUILE_INTERPRETER: 0.35,
        "Guile": 0.65,
        "Lua": 0.65,
        LUAJIT_INTERPRETER: 1.0,
    }
    compare(session, BENCH / "speed", goals)
