"""The figures as Markdown tables, with a verdict on each target."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence

from editor import FLOOR, OURS, Figures
from rows import Row, Target

SCALE = 10
MISSED = "**missed**"
FIGURES = {
    "shown": ("until shown", "ms"),
    "shown_cpu": ("CPU until shown", "ms"),
    "took": ("time", "ms"),
    "first": ("the first", "ms"),
    "after_edits": ("after 30 files changed", "ms"),
    "after_ignore": ("after the top .gitignore changed", "ms"),
    "store_ratio": ("the store's size over its text's", "x"),
    "p50": ("to screen, p50", "ms"),
    "p95": ("to screen, p95", "ms"),
    "letter_p95": ("one letter, p95", "ms"),
    "p99": ("to screen, p99", "ms"),
    "nvim_cpu": ("Neovim's CPU", "ms"),
    "host_cpu": ("host's CPU", "ms"),
    "host_share": ("host's share of a core", "%"),
    "stall": ("longest stall", "ms"),
    "stall_cpu": ("longest stall, CPU", "ms"),
    "nvim_mb": ("Neovim's memory", "MB"),
    "host_mb": ("host's memory", "MB"),
    "total_mb": ("memory, with the host", "MB"),
    "added_mb": ("memory added", "MB"),
    "written_mb": ("host's writes", "MB"),
    "tool_calls": ("tool calls shown", ""),
    "added": ("time added", "ms"),
    "processes": ("processes", ""),
    "nvim_wakeups": ("Neovim's wake-ups", ""),
    "host_wakeups": ("host's wake-ups", ""),
}
TIMES = ("took", "shown", "p50", "p95", "p99")
COSTS = ("nvim_cpu", "host_cpu", "stall", "stall_cpu", "nvim_mb", "host_mb", "written_mb")
GROWING = {"time": 10, "nvim_cpu": 10, "host_cpu": 10, "added_mb": 2, "written_mb": 0.1}
"""Less than these amounts is noise, so a smaller figure counts as that much in a ratio."""


class Results:
    """Every run's figures. A client that failed in a row has none there."""

    def __init__(self) -> None:
        self.runs: dict[tuple[str, str, int], list[Figures]] = {}
        self.failed: set[tuple[str, str, int]] = set()

    def median(self, row: str, client: str, figure: str, scale: int = 1) -> float | None:
        key = (row, client, scale)
        values = [run[figure] for run in self.runs.get(key, ()) if figure in run]
        return statistics.median(values) if values and key not in self.failed else None

    def cell(self, row: str, client: str, figure: str) -> str:
        failed = (row, client, 1) in self.failed
        return "failed" if failed else amount(self.median(row, client, figure), figure)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 10 or value == int(value) else f"{value:.1f}"


def amount(value: float | None, figure: str) -> str:
    return "" if value is None else f"{number(value)} {FIGURES[figure][1]}".strip()


def table(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *lines))


def _judge(results: Results, row: Row, target: Target) -> tuple[str, str]:
    """The target in words, and the verdict."""
    words, limit = amount(target.limit, target.figure), target.limit
    if target.times:
        whose = f"that of `{target.row}`" if target.row else f"the {target.client}'s"
        slack = f" + {words}" if target.limit else ""
        words = (f"{target.times:g}x " if target.times != 1 else "") + whose + slack
        reference = results.median(target.row or row.name, target.client, target.figure)
        if reference is None:
            return words, "not compared"
        limit += target.times * reference
        words += f": {amount(limit, target.figure)}"
    value = results.median(row.name, OURS, target.figure)
    if value is None:
        return words, MISSED
    return words, "met" if value <= limit else f"{MISSED} by {amount(value - limit, target.figure)}"


def targets(results: Results, rows: Sequence[Row], clients: Sequence[str]) -> str:
    order = sorted(clients, key=lambda client: (client == OURS, client == FLOOR))
    lines = [
        [
            "" if index else f"{row.describe()} (`{row.name}`)",
            FIGURES[target.figure][0],
            *(results.cell(row.name, client, target.figure) for client in order),
            *_judge(results, row, target),
        ]
        for row in rows
        for index, target in enumerate(row.targets)
    ]
    return table(["Work", "Figure", *order, "At most", "Verdict"], lines)


def costs(results: Results) -> str:
    figures = ("shown", "shown_cpu", "p50", *COSTS, "tool_calls")
    lines = [
        [f"`{row}`", client, str(len(runs))]
        + [number(results.median(row, client, figure)) for figure in figures]
        for (row, client, _), runs in results.runs.items()
        if "nvim_cpu" in runs[0]
    ]
    heads = [" ".join(filter(None, (FIGURES[f][0], FIGURES[f][1]))) for f in figures]
    return table(["Row", "Client", "Runs", *heads], lines)


def _growth(results: Results, row: Row) -> Iterator[str]:
    timed = [name for name in TIMES if results.median(row.name, OURS, name) is not None]
    ratios = []
    for name, noise in GROWING.items():
        figure = (timed or TIMES)[-1] if name == "time" else name
        small, big = (results.median(row.name, OURS, figure, scale) for scale in (1, SCALE))
        if small is None or big is None:
            yield ""
        else:
            ratios.append(max(big, noise) / max(small, noise))
            yield f"{number(small)} → {number(big)} ({ratios[-1]:.1f}x)"
    yield " → ".join(number(results.median(row.name, OURS, "stall", scale)) for scale in (1, SCALE))
    yield "met" if max(ratios, default=math.inf) <= SCALE else MISSED


def growth(results: Results, rows: Sequence[Row]) -> str:
    grown = [" ".join(FIGURES[name]) for name in (*GROWING, "stall") if name in FIGURES]
    return table(
        ["Work", "time ms", *grown, f"At most {SCALE}x"],
        [[f"{row.describe(SCALE)} (`{row.name}`)", *_growth(results, row)] for row in rows],
    )
