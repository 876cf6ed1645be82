"""What the checkpoint engine takes, returns and raises.

A path is relative to the root, with "/" between its parts, as `os.fsdecode` gives it. A name that
is not UTF-8 therefore holds lone surrogates: pass it through `os.fsencode` before storing it.
"""

from dataclasses import dataclass
from typing import Literal

MB = 1024 * 1024


class CheckpointError(Exception):
    """The engine cannot do what was asked. The message is written for the user."""


@dataclass(frozen=True)
class Limits:
    """A folder past the first three is refused; `prune` enforces the last two."""

    files: int = 100_000  # Folders count too. An ignored folder counts as one.
    file_bytes: int = 100 * MB
    folder_bytes: int = 1024 * MB
    age_days: float = 30
    store_bytes: int = 2048 * MB


@dataclass(frozen=True)
class Change:
    """How one file or symlink differs between two snapshots. A binary file counts no lines."""

    path: str
    kind: Literal["added", "deleted", "modified"]
    lines_added: int
    lines_removed: int
    binary: bool


@dataclass(frozen=True)
class RestorePlan:
    """The paths to restore, in two groups that do not overlap."""

    safe: tuple[str, ...]
    changed_since: tuple[str, ...]  # Restoring these discards later work, so ask first.


@dataclass(frozen=True)
class RestoreResult:
    """What a restore did. A path that already matched the snapshot is in neither field."""

    restored: tuple[str, ...]
    failed: dict[str, str]  # Path -> why it was left as it is.
