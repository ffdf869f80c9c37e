"""Writes results into the documentation.

A suite's tables go between `<!-- bench NAME -->` and `<!-- end -->` in docs/results.md. A figure
that a suite quotes goes between `<!-- NAME: FIGURE -->` and `<!-- end -->` on the summary pages.
What belongs to suites that were not run stays as it is, so each block names its own commit.
"""

from __future__ import annotations

import re
from pathlib import Path

from .charts import write_charts
from .machine import stamp
from .process import Failure
from .results import Results, Table
from .tables import as_markdown, tables_of

TABLES_PAGE = "docs/results.md"
SUMMARY_PAGES = ["README.md", "docs/performance.md"]

END = "<!-- end -->"
QUOTATION = re.compile(rf"(<!-- ([\w-]+): ([^>\n]+) -->)[^<\n]*{END}")


def replace_block(page: str, name: str, paragraphs: list[str]) -> str:
    start = f"<!-- bench {name} -->"
    before, _, rest = page.partition(start)
    old, found, after = rest.partition(END)
    if not found or "<!-- bench " in old:
        raise Failure(f"the page has no block from {start} to {END}")
    return before + "\n\n".join([start, *paragraphs, END]) + after


def with_tables(page: str, results: Results) -> str:
    machine = Table("The latest run", ["", ""])
    for key, value in results.machine.items():
        machine.add(key, value)
    page = replace_block(page, "machine", [as_markdown(machine, figures=False)])
    for name, report in results.suites.items():
        pictures = [f"![{chart.title}](charts/{key}.svg)" for key, chart in report.charts.items()]
        source = f"From `bench/run {name}`: {stamp(results.machine)}."
        page = replace_block(page, name, [*map(as_markdown, tables_of(report)), *pictures, source])
    return page


def with_quotations(page: str, results: Results) -> str:
    def quotation(found: re.Match[str]) -> str:
        start, suite, figure = found.groups()
        if suite not in results.suites:
            return found[0]
        return start + results.suites[suite].quotations.get(figure, "not measured") + END

    return QUOTATION.sub(quotation, page)


def publish(results: Results, root: Path) -> None:
    if results.quick:
        raise Failure("the figures of a quick run mean nothing, and are not published")
    if failed := [name for name, report in results.suites.items() if report.failures]:
        raise Failure(f"nothing is published, since programs failed in: {', '.join(failed)}")

    rewriters = {TABLES_PAGE: with_tables, **dict.fromkeys(SUMMARY_PAGES, with_quotations)}
    pages = {
        root / name: rewrite((root / name).read_text(encoding="utf-8"), results)
        for name, rewrite in rewriters.items()
    }
    for report in results.suites.values():
        write_charts(report, root / "docs" / "charts", stamp(results.machine))
    for path, page in pages.items():
        path.write_text(page, encoding="utf-8")
