"""Eight ordinary programs, against Chez Scheme, Racket and Guile."""

from ..comparison import GUILE_INTERPRETER, compare
from ..session import BENCH, Session


def run(session: Session) -> None:
    compare(session, BENCH / "programs", {GUILE_INTERPRETER: 0.5, "Petite": 0.5})
