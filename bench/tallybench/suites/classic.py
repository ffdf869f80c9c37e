"""Sixteen programs in the manner of the classic benchmarks, against Chez Scheme and Racket."""

from ..comparison import compare
from ..session import BENCH, Session


def run(session: Session) -> None:
    """Guile is left out, since its equal? does not end on cycles."""
    compare(session, BENCH / "classic", {}, with_guile=False)
