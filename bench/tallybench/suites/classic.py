"""Sixteen programs in the manner of the classic benchmarks, against Chez Scheme and Racket."""

from ..comparison import compare
from ..noise import against
from ..session import BENCH, Session


def run(session: Session) -> None:
    """Guile is left out, since its equal? does not end on cycles."""
    times = compare(session, BENCH / "classic", {}, with_guile=False)
    for name, row in times.items():
        session.report.target(f"Time against Chez, {name}", against(row["Tally"], row["Chez"]), 2.0)
