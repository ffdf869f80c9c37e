"""What a run finds, in the form in which it is saved as JSON and read back.

While a suite computes, a figure that could not be had is NaN, and so is all that derives from it.
In a result it is None.
"""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .noise import Estimate

MISSING = math.nan
MIB = 1 << 20


def least(samples: Sequence[float]) -> float:
    return min(samples, default=MISSING)


def greatest(samples: Sequence[float]) -> float:
    return max(samples, default=MISSING)


def median(samples: Sequence[float]) -> float:
    return statistics.median(samples) if samples else MISSING


def ratio(a: float, b: float) -> float:
    return a / b if b > 0 else MISSING


def show(value: float, unit: str = "") -> str:
    """Three significant digits, or all that come before the point."""
    if math.isnan(value):
        return "-"
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}{unit}"
    return f"{value:.{min(4, 2 - math.floor(math.log10(abs(value))))}f}{unit}"


def show_estimate(found: Estimate, unit: str = "") -> str:
    if math.isinf(found.high) or found.low == found.high:
        return show(found.value, unit)
    return f"{show(found.value, unit)} ({show(found.low)} to {show(found.high)})"


@dataclass
class Cell:
    text: str
    value: float | None = None
    samples: list[float] = field(default_factory=list)


def cell(value: float, unit: str = "", samples: Sequence[float] = ()) -> Cell:
    return Cell(show(value, unit), None if math.isnan(value) else value, list(samples))


def summary(samples: Sequence[float], unit: str = "") -> Cell:
    """The median, with the spread: half the range, as a share of that."""
    value = median(samples)
    result = cell(value, unit, samples)
    spread = 50 * ratio(greatest(samples) - least(samples), abs(value))
    if spread >= 0.5:
        result.text += f" ±{spread:.0f}%"
    return result


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)

    def add(self, *cells: Cell | str) -> None:
        if len(cells) != len(self.columns):
            raise ValueError(f"{self.title}: {len(cells)} cells for {len(self.columns)} columns")
        self.rows.append([Cell(c) if isinstance(c, str) else c for c in cells])


@dataclass
class Target:
    measure: str
    found: str
    value: float | None
    goal: str
    met: bool | None  # None if nothing was measured, or if noise leaves it open


@dataclass
class Report:
    """One suite's findings. A chart is a table drawn as bars, and its key names its file."""

    tables: list[Table] = field(default_factory=list)
    charts: dict[str, Table] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    seconds: float = 0
    quotations: dict[str, str] = field(default_factory=dict)

    def table(self, title: str, *columns: str) -> Table:
        self.tables.append(Table(title, list(columns)))
        return self.tables[-1]

    def chart(self, name: str, title: str, *series: str) -> Table:
        """Each row is a group's label, then a cell for each series."""
        self.charts[name] = Table(title, ["", *series])
        return self.charts[name]

    def quote(self, figure: str, text: str) -> None:
        """Offers TEXT to the summary pages: see publish.py."""
        self.quotations[figure] = text

    def target(
        self,
        measure: str,
        found: Estimate | float,
        at_most: float = math.inf,
        unit: str = "",
        at_least: float | None = None,
    ) -> None:
        """FOUND is a plain number only if it is a count or a size, which load does not change."""
        if at_least is None:
            goal = f"≤ {at_most:,g}"
        elif at_most == math.inf:
            goal = f"≥ {at_least:,g}"
        else:
            goal = f"{at_least:,g} to {at_most:,g}"
        if not isinstance(found, Estimate):
            found = Estimate(found, found, found)
        floor = -math.inf if at_least is None else at_least
        met = None
        if floor <= found.low and found.high <= at_most:
            met = True
        elif found.high < floor or at_most < found.low:
            met = False
        value = cell(found.value).value
        self.targets.append(Target(measure, show_estimate(found, unit), value, goal + unit, met))


@dataclass
class Results:
    machine: dict[str, str]
    quick: bool
    suites: dict[str, Report] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False, allow_nan=False)
        path.write_text(text + "\n", encoding="utf-8")


def load(path: Path) -> Results:
    """Raises OSError, or ValueError if PATH is not what Results.save writes."""
    saved = json.loads(path.read_text(encoding="utf-8"))
    try:
        results = Results(dict(saved["machine"]), saved["quick"])
        for name, report in saved["suites"].items():
            for each in [*report["tables"], *report["charts"].values()]:
                each["rows"] = [[Cell(**c) for c in row] for row in each["rows"]]
            results.suites[name] = Report(
                [Table(**each) for each in report["tables"]],
                {key: Table(**each) for key, each in report["charts"].items()},
                [Target(**each) for each in report["targets"]],
                report["failures"],
                report["seconds"],
                report["quotations"],
            )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("it is not a file of results") from error
    return results
