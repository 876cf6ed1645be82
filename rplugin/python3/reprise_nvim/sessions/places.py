"""Where on the disk the things are that a transcript names."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from reprise_nvim.model.entries import UNFINISHED_STATUSES, Changes, Entry, ToolCall

LARGEST_SEARCHED_FILE = 2**20
MOST_FOLDERS_WALKED = 20_000
_NOT_WALKED = ("node_modules", "__pycache__", "target", "venv")


def number_diffs(call: ToolCall, cwd: str) -> bool:
    """ACP's diffs have no line numbers, so find their text in the file. Return whether any was."""
    found = False
    for diff in call.diffs:
        if "line" in diff or diff["old"] is None:
            continue
        text = _text_of(os.path.join(cwd, diff["path"]))
        sides = ("old", "new") if call.status in UNFINISHED_STATUSES else ("new", "old")
        for piece in (diff[side].replace("\r\n", "\n") for side in sides):
            if piece and text.count(piece) == 1:
                diff["line"], found = text.count("\n", 0, text.index(piece)) + 1, True
                break
    return found


def _text_of(path: str) -> str:
    try:
        is_fit = os.path.isfile(path) and os.path.getsize(path) <= LARGEST_SEARCHED_FILE
        return Path(path).read_text(encoding="utf-8", errors="replace") if is_fit else ""
    except OSError:
        return ""


def touched(entries: Sequence[Entry]) -> list[str]:
    """The latest first."""
    paths = []
    for entry in reversed(entries):
        if isinstance(entry, ToolCall):
            paths += entry.paths
        elif isinstance(entry, Changes):
            paths += [file["path"] for file in entry.files]
    return list(dict.fromkeys(paths))


def files_named(name: str, cwd: str, touched: list[str]) -> list[str]:
    """For a name that is not in the session's folder: what the agent may have meant by it."""
    ending = os.sep + os.path.normpath(name)
    in_repository = (str(top / name) for top in Path(cwd).parents if (top / ".git").exists())
    for paths in ((os.path.join(cwd, path) for path in touched), in_repository, _walk(cwd)):
        if found := [path for path in paths if path.endswith(ending) and os.path.isfile(path)]:
            return list(dict.fromkeys(found))
    return []


def _walk(top: str) -> Iterator[str]:
    for folder, folders, files in itertools.islice(os.walk(top), MOST_FOLDERS_WALKED):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_WALKED)
        yield from (os.path.join(folder, name) for name in files)
