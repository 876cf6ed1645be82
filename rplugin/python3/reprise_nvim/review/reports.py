"""What an agent says that it did to files, from the tool calls of a turn."""

import os
from collections.abc import Collection, Iterable

from reprise_nvim.checkpoints.values import Report
from reprise_nvim.model.entries import Activity, Entry, ToolCall

_EDITING = ("edit", "delete", "move")
_LOOKING = ("read", "search", "fetch", "switch_mode")


def is_edit(call: ToolCall) -> bool:
    return call.action in _EDITING or bool(call.diffs)


def report_of(entries: Iterable[Entry], cwd: str, written: Collection[str] = ()) -> Report:
    """`written` has the real paths that the agent wrote through the editor."""

    def real(paths: Iterable[str]) -> frozenset[str]:
        usable = (path for path in paths if path and "\0" not in path)
        return frozenset(os.path.realpath(os.path.join(cwd, path)) for path in usable)

    work = [entry for entry in entries if isinstance(entry, ToolCall | Activity)]
    calls = [entry for entry in work if isinstance(entry, ToolCall)]
    edits = [call for call in calls if is_edit(call) and call.status != "failed"]
    return Report(
        real(path for call in edits for path in call.paths).union(written),
        real(diff["path"] for call in edits for diff in call.diffs if diff["old"] is None),
        tuple(call.command or call.title for call in calls if call.action == "execute"),
        bool(calls) and calls == work and all(map(_tells_all, calls)),
    )


def diffs_of(calls: Iterable[ToolCall], cwd: str) -> list[tuple[str, str, str]]:
    diffs = (diff for call in calls if call.status != "failed" for diff in call.diffs)
    return [
        (os.path.realpath(os.path.join(cwd, diff["path"])), diff["old"] or "", diff["new"] or "")
        for diff in diffs
        if "\0" not in diff["path"]
    ]


def _tells_all(call: ToolCall) -> bool:
    if call.command or call.terminal:
        return False
    return bool(call.paths) if is_edit(call) else call.action in _LOOKING
