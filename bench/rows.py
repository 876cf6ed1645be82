"""The rows of the benchmark: the work, its size, and its targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import folders
import real_agents
import workloads
from editor import FLOOR, OURS, Figures, Run

STALL_MS = 16
SAME_WITHIN_MS = 5
"""Two runs' p99 differ by this much with nothing changed."""
SAME_WITHIN_MB = 2
"""What the allocators hold back moves by this much. A leak of the text alone would be 20 MB."""


@dataclass(frozen=True)
class Target:
    """Our figure is at most `limit`, or at most `times` a reference's plus `limit`."""

    figure: str
    limit: float = 0
    times: float = 0
    client: str = OURS
    row: str = ""
    """The reference is this client's figure in this row, by default the target's own."""


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    measure: Callable[[Run, int], Figures]
    size: int
    targets: tuple[Target, ...] = ()
    runs: int = 3
    clients: tuple[str, ...] = ()
    """Those that can do it, if not all."""
    scales: bool = True

    def is_for(self, client: str) -> bool:
        return client in self.clients or not self.clients

    def describe(self, scale: int = 1) -> str:
        return self.work.format(f"{self.size * scale:,}", megabytes=f"{self.size * scale // 100:,}")


NO_STALL = Target("stall", STALL_MS)


def _answer(kind: str, work: str, size: int, *targets: Target, runs: int = 1) -> Row:
    return Row(kind, work, partial(workloads.answer, kind), size, (*targets, NO_STALL), runs)


def _ours(
    name: str, work: str, measure: Callable[[Run, int], Figures], size: int, *targets: Target
) -> Row:
    return Row(name, work, measure, size, (*targets, NO_STALL), runs=1, clients=(OURS,))


def _beside_floor(
    name: str, work: str, measure: Callable[[Run, int], Figures], size: int, *targets: Target
) -> Row:
    return Row(name, work, measure, size, targets, clients=(FLOOR, OURS), scales=False)


ROWS = (
    _beside_floor(
        "codex-cold",
        "From a cold send() to real Codex's first word",
        partial(real_agents.first_word, "codex"),
        0,
        Target("shown", times=1.15, client=FLOOR),
    ),
    _beside_floor(
        "claude",
        "Real Claude's first word, in {} follow-ups",
        partial(real_agents.first_word, "claude"),
        9,
        Target("shown", 25, times=1, client=FLOOR),
    ),
    _answer(
        "burst", "A burst of {} chunks", 20_000, Target("shown", times=2, client=FLOOR), runs=3
    ),
    _answer("code", "A burst of a {}-line code block", 2_000),
    Row(
        "stream",
        "{} chunks, 200 a second, into an empty chat",
        workloads.stream,
        2_000,
        (Target("p99", 20), NO_STALL),
        runs=1,
    ),
    Row(
        "stream-long",
        "2,000 chunks, 200 a second, into a {}-turn chat",
        lambda run, turns: workloads.stream(run, 2_000, turns),
        1_000,
        (
            Target("nvim_cpu", times=1, client=FLOOR),
            Target("host_share", 10),
            Target("p99", 20),
            Target("p99", SAME_WITHIN_MS, times=1, row="stream"),
            Target("total_mb", 120),
            NO_STALL,
        ),
        runs=1,
    ),
    Row(
        "load",
        "First load of {} turns from the agent",
        workloads.load,
        1_000,
        (Target("shown", times=2.5, client=FLOOR), NO_STALL),
    ),
    Row(
        "open",
        "Open {} stored turns, host running",
        workloads.open_stored,
        1_000,
        (Target("shown", 50), NO_STALL),
        clients=(OURS,),
    ),
    Row(
        "open-long",
        "Open {} stored turns, host running",
        workloads.open_stored,
        10_000,
        (Target("shown", times=2, row="open"), NO_STALL),
        runs=1,
        clients=(OURS,),
        scales=False,
    ),
    _ours("scroll", "Scrolling and resizing in {} turns", workloads.scroll, 10_000),
    Row(
        "return",
        "Returning to a detached session of {} turns, host running",
        workloads.come_back,
        1_000,
        (Target("shown", 100), NO_STALL),
        clients=(OURS,),
    ),
    Row(
        "picker",
        "Picker over {} sessions, host running",
        workloads.picker,
        10_000,
        (Target("shown", 30), NO_STALL),
        clients=(OURS,),
    ),
    Row(
        "picker-cold",
        "Picker over {} sessions, host cold",
        partial(workloads.picker, cold=True),
        10_000,
        (Target("shown", 250), NO_STALL),
        clients=(OURS,),
    ),
    _ours(
        "search",
        "Search in {megabytes} MB of {} sessions, key to rows",
        workloads.search,
        10_000,
        Target("p95", 50),
        Target("letter_p95", 50),
        Target("store_ratio", 2),
    ),
    Row(
        "search-big",
        "Search in {megabytes} MB of {} sessions, key to rows",
        workloads.search,
        100_000,
        (Target("p95", 50), NO_STALL),
        runs=1,
        clients=(OURS,),
        scales=False,
    ),
    Row(
        "command",
        "`reprise search` in {megabytes} MB, the whole process",
        workloads.command,
        10_000,
        (Target("took", 150),),
        clients=(FLOOR, OURS),
    ),
    _beside_floor(
        "undo",
        "Undo of {} changed files",
        folders.undo,
        10_000,
        Target("took", times=3, client=FLOOR),
        NO_STALL,
    ),
    _ours("review", "Opening a review of {} files", folders.review, 20_000),
    _beside_floor(
        "snapshot",
        "The snapshot before a prompt, in {} files",
        folders.snapshot,
        10_000,
        *(Target(figure, 150) for figure in ("took", "after_edits", "after_ignore")),
    ),
    _beside_floor(
        "snapshot-big",
        "The snapshot before a prompt, in {} files",
        folders.snapshot,
        100_000,
        *(Target(figure, times=2, client=FLOOR) for figure in ("took", "after_edits")),
    ),
    _beside_floor(
        "worktree",
        "Making a worktree of {} files",
        folders.worktree,
        10_000,
        Target("took", times=1.5, client=FLOOR),
    ),
    _ours(
        "blame",
        "Blame in a file that {} turns changed",
        folders.blame_a_line,
        200,
        Target("took", 100),
    ),
    _answer("line", "A {}-byte line of tool output", 1_000_000),
    _ours("line-expand", "Expanding a {}-byte line", partial(workloads.expand, "line"), 1_000_000),
    _answer("answer-line", "A {}-byte line in an answer", 1_000_000),
    _answer("output", "{} lines of tool output", 35_000),
    _ours("output-expand", "Expanding {} lines", partial(workloads.expand, "output"), 35_000),
    Row(
        "startup",
        "Start-up, with setup()",
        workloads.startup,
        0,
        (Target("added", 1), Target("processes", 0)),
        runs=5,
        scales=False,
    ),
    Row(
        "idle",
        "Idle for {} s after a turn",
        workloads.idle,
        6,
        (Target("nvim_wakeups", 0), Target("host_wakeups", 0)),
        runs=1,
        scales=False,
    ),
    _ours(
        "sessions",
        "Opening and leaving {} sessions",
        workloads.sessions,
        200,
        Target("added_mb", SAME_WITHIN_MB),
    ),
)
