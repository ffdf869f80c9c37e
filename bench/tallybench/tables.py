"""Lays tables out, for a terminal and as Markdown."""

from __future__ import annotations

from .results import Report, Table, Target

VERDICTS = {True: "met", False: "MISSED", None: "within the noise"}


def verdict(target: Target) -> str:
    return "not measured" if target.value is None else VERDICTS[target.met]


def tables_of(report: Report, judged: bool = True) -> list[Table]:
    """The report's tables, and then its targets as one more."""
    targets = Table("Targets", ["Measure", "Found", "Target", "Verdict"])
    for each in report.targets:
        targets.add(each.measure, each.found, each.goal, verdict(each) if judged else "-")
    return [table for table in [*report.tables, targets] if table.rows]


def lines_of(table: Table) -> list[list[str]]:
    return [table.columns, *([cell.text for cell in row] for row in table.rows)]


def as_text(table: Table) -> str:
    lines = lines_of(table)
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    laid_out = (
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )
    return "\n".join([table.title, *laid_out])


def as_markdown(table: Table, figures: bool = True) -> str:
    lines = lines_of(table)
    lines.insert(1, ["---", *["---:" if figures else "---"] * (len(table.columns) - 1)])
    rows = ("| " + " | ".join(text.replace("|", "\\|") for text in line) + " |" for line in lines)
    return "\n".join([f"**{table.title}**", "", *rows])
