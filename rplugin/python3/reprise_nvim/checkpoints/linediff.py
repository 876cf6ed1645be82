"""Has git say which lines changed, so that a line is new just where `git blame` finds it so."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from reprise_nvim.checkpoints.git import run_git
from reprise_nvim.checkpoints.values import CheckpointError

_HEADER = re.compile(
    rb"^(?:diff --git a/old/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE
)

Hunk = tuple[range, range]
"""The old lines, and the new ones that stand for them."""


def hunks(pairs: Sequence[tuple[list[str], list[str]]]) -> list[list[Hunk]]:
    """For each old and new text. One process compares them all."""
    found: list[list[Hunk]] = [[] for _ in pairs]
    compared = {}
    for number, (old, new) in enumerate(pairs):
        if old != new and old and new:
            compared[number] = old, new
        elif old != new:
            found[number].append((range(len(old)), range(len(new))))
    for name, *numbers in _HEADER.findall(_diff(compared)) if compared else ():
        if name:
            current = found[int(name)]
        else:
            current.append((_lines(*numbers[:2]), _lines(*numbers[2:])))
    return found


def _diff(pairs: dict[int, tuple[list[str], list[str]]]) -> bytes:
    try:
        with tempfile.TemporaryDirectory(prefix="reprise-") as name:
            folder, numbers = Path(name), dict[str, int]()
            for side, part in enumerate(("old", "new")):
                (folder / part).mkdir()
                for number, pair in pairs.items():
                    text = "".join(_masked(line, numbers) for line in pair[side])
                    (folder / part / str(number)).write_bytes(text.encode())
            command = ["diff", "--no-index", "--no-renames", "--unified=0", "old", "new"]
            return run_git(command, git_dir=folder / "none", cwd=folder, exit_codes=(1,))
    except OSError as error:
        raise CheckpointError(f"Could not compare the lines of a turn: {error}") from error


def _masked(line: str, numbers: dict[str, int]) -> str:
    """Git goes by likeness and indentation alone. So a kill need not leave any text behind."""
    if not line.strip(" \t"):
        return f"{line}\n"
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    return f"{indent}{numbers.setdefault(line, len(numbers))}\n"


def _lines(start: bytes, count: bytes) -> range:
    """Where there are no lines, git names the one before."""
    length = int(count or 1)
    first = int(start) - bool(length)
    return range(first, first + length)
