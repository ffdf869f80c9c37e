"""Six ordinary programs that steer no tuning, against Chez Scheme, Racket and Guile.

They show what a program that Tally was not tuned for can expect. So never profile them, or choose
an optimisation by them. Move one that has been so used to bench/programs, and write another.
"""

from ..comparison import compare
from ..session import BENCH, Session


def run(session: Session) -> None:
    compare(session, BENCH / "held-out", {"Chez": 1.1})
