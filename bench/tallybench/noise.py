"""A measured figure with the interval in which noise leaves it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

FEWEST_SAMPLES = 3
CONFIDENCE = 0.9


class Estimate(NamedTuple):
    """LOW and HIGH are infinite if the noise is unknown. VALUE is NaN if nothing was measured."""

    value: float
    low: float = -math.inf
    high: float = math.inf

    def scaled(self, factor: float, offset: float = 0) -> Estimate:
        return Estimate(*(factor * x + offset for x in self))

    def as_percent_more(self) -> Estimate:
        return self.scaled(100, -100)

    def spread(self) -> tuple[float, float]:
        """How far the interval reaches below and above a positive value, as logarithms."""
        below = math.log(self.value / self.low) if self.low > 0 else math.inf
        return below, math.log(self.high / self.value)


def estimate(samples: Sequence[float]) -> Estimate:
    """The median, and its distribution-free confidence interval.

    That is the whole range for up to seven samples, and leaves out more extremes as they grow.
    """
    count, ordered = len(samples), sorted(samples)
    if count < FEWEST_SAMPLES:
        return Estimate(statistics.median(samples) if samples else math.nan)

    def confidence_without(extremes: int) -> float:
        return 1 - 2 * sum(math.comb(count, k) for k in range(extremes + 1)) / (1 << count)

    dropped = 0
    while confidence_without(dropped + 1) >= CONFIDENCE:
        dropped += 1
    return Estimate(statistics.median(ordered), ordered[dropped], ordered[-1 - dropped])


def widened(value: float, below: float, above: float) -> Estimate:
    if math.inf in (below, above):
        return Estimate(value)
    return Estimate(value, value / math.exp(below), value * math.exp(above))


def quotient(a: Estimate, b: Estimate) -> Estimate:
    """The errors are independent, so they add in quadrature."""
    if not (a.value > 0 and b.value > 0):
        return Estimate(math.nan)
    (a_below, a_above), (b_below, b_above) = a.spread(), b.spread()
    return widened(a.value / b.value, math.hypot(a_below, b_above), math.hypot(a_above, b_below))


def against(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    return quotient(estimate(ours), estimate(theirs))


def mean_of(ratios: Iterable[Estimate]) -> Estimate:
    """The geometric mean of those that were measured."""
    known = [each for each in ratios if each.value > 0]
    if not known:
        return Estimate(math.nan)
    below, above = (math.hypot(*side) / len(known) for side in zip(*map(Estimate.spread, known)))
    return widened(statistics.geometric_mean(each.value for each in known), below, above)
