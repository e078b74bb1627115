"""Writes report.md, report.json and a chart for each case."""

import json
from pathlib import Path

from . import chart, units
from .figures import figures_of, recorded_cvise_run
from .results import Comparison, Kind, Run


def write(comparisons: list[Comparison], folder: Path) -> str:
    """Returns the Markdown."""
    for comparison in comparisons:
        (folder / f"{comparison.case}.svg").write_text(chart.draw(comparison))
    summary = {
        comparison.case: [
            {"label": run.label} | {figure.key: figure.value for figure in figures_of(run, comparison)}
            for run in comparison.runs
        ]
        for comparison in comparisons
    }
    (folder / "report.json").write_text(json.dumps(summary, indent=2) + "\n")
    markdown = "\n\n".join(map(section, comparisons))
    (folder / "report.md").write_text(markdown + "\n")
    return markdown


def section(comparison: Comparison) -> str:
    blocks: list[str | None] = [f"## {comparison.case}", figures_table(comparison)]
    if comparison.kind == Kind.RACE:
        blocks += [cvise_note(comparison.case), passes_table(comparison.runs[0])]
    blocks.append(f"![Size against time]({comparison.case}.svg)")
    return "\n\n".join(filter(None, blocks))


def figures_table(comparison: Comparison) -> str:
    columns = [figures_of(run, comparison) for run in comparison.runs]
    rows = [[row[0].title, *(figure.shown for figure in row)] for row in zip(*columns, strict=True)]
    return table(["", *(run.label for run in comparison.runs)], rows)


def cvise_note(case: str) -> str | None:
    recorded = recorded_cvise_run(case)
    if not recorded:
        return None
    ending = "finished" if recorded["finished"] else "was stopped, far from its end,"
    elapsed = units.seconds_and_cold_tests(recorded["wall_s"], recorded["cold_test_s"])
    return f"The C-Vise run recorded in the corpus {ending} after {elapsed}, with {recorded['bytes']:,} bytes left."


def passes_table(run: Run) -> str | None:
    passes = sorted(run.stats.get("passes", {}).items(), key=lambda entry: -entry[1]["bytes_removed"])
    rows = [
        [name, *(units.count(counts[key]) for key in ("tries", "successes", "bytes_removed"))]
        for name, counts in passes
        if counts["tries"]
    ]
    return table(["Pass", "Tries", "Successes", "Bytes removed"], rows) if rows else None


def table(header: list[str], rows: list[list[str]]) -> str:
    """Padded, so that it reads as well in a terminal as on a page."""
    first_width, *widths = (max(3, *map(len, column)) for column in zip(header, *rows, strict=True))

    def line(cells: list[str]) -> str:
        padded = [cells[0].ljust(first_width), *map(str.rjust, cells[1:], widths)]
        return f"| {' | '.join(padded)} |"

    rule = ["-" * first_width, *(":".rjust(width, "-") for width in widths)]
    return "\n".join(map(line, [header, rule, *rows]))
