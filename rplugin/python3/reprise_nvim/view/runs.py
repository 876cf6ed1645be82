"""Reads and searches that follow each other, which fold into one line with the thoughts between."""

from collections.abc import Sequence
from dataclasses import dataclass

from reprise_nvim.model.entries import UNFINISHED_STATUSES, Entry, Thought, ToolCall
from reprise_nvim.view import tool_call
from reprise_nvim.view.block import Block, Piece

LEAST_CALLS = 3


@dataclass(frozen=True)
class Run:
    entries: Sequence[Entry]

    @property
    def key(self) -> int:
        """What it is expanded by. It is no entry's."""
        return -self.entries[0].key

    @property
    def calls(self) -> list[ToolCall]:
        return [entry for entry in self.entries if isinstance(entry, ToolCall)]


def _belongs(entry: Entry) -> bool:
    return isinstance(entry, Thought) or (isinstance(entry, ToolCall) and tool_call.is_quiet(entry))


def stretch(entries: Sequence[Entry], index: int) -> range:
    """This entry, and those on either side that would be in a run with it."""

    def joins(other: int) -> bool:
        return _belongs(entries[other]) and entries[other].nested == entries[index].nested

    start, stop = index, index + 1
    while start > 0 and joins(start - 1):
        start -= 1
    while stop < len(entries) and joins(stop):
        stop += 1
    return range(start, stop)


def find(entries: Sequence[Entry], index: int) -> tuple[range, Run | None]:
    """The run that holds this entry, if any, and the entries that have the same answer."""
    if not _belongs(entries[index]):
        return range(index, index + 1), None
    members = stretch(entries, index)
    run = Run(entries[members.start : members.stop])
    return members, run if len(run.calls) >= LEAST_CALLS else None


def summarise(block: Block, run: Run, cwd: str, *, expanded: bool, indent: str) -> None:
    calls = run.calls
    reads = [call for call in calls if call.action == "read"]
    files = len({path for call in reads for path in call.paths or [call.ref]})
    searches = len(calls) - len(reads)
    parts = [f"read {files} file{'s' * (files != 1)}"] * bool(reads)
    parts += ["searched " + ("once" if searches == 1 else f"{searches} times")] * bool(searches)
    pieces: list[Piece] = [(", ".join(parts).capitalize(), "RepriseQuiet")]
    if failed := sum(call.status == "failed" for call in calls):
        pieces.append((f" ({failed} failed)", "RepriseError"))
    if unanswered := sum(call.status in tool_call.GIVEN_UP for call in calls):
        pieces.append((f" ({unanswered} without result)", "RepriseMuted"))
    busy = next((call for call in reversed(calls) if call.status in UNFINISHED_STATUSES), None)
    mark = tool_call.status_mark("in_progress") if busy else ("✓", "RepriseQuiet")
    block.target(fold=run.key)
    block.line(indent, tool_call.fold_mark(expanded), mark, " ", *pieces)
    if busy and not expanded:
        block.label("after", tool_call.title(busy, cwd), "RepriseMuted")
    block.target()
