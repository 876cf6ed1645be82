"""What the checkpoint engine takes, returns and raises.

A path is relative to the root, with "/" between its parts, as `os.fsdecode` gives it. A name that
is not UTF-8 therefore holds lone surrogates: store and send it in hex.
"""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal

MB = 1024 * 1024

Version = str
"""What is at a path: git's mode and object id with a space between, or "" for no file."""

Moves = dict[str, tuple[Version, Version]]
"""Path -> its version before a restore, and after."""

Announce = Callable[[Moves], None]
"""Hears what a restore will do, once the backup is taken and before any file is touched."""


def path_to_hex(path: str) -> str:
    return os.fsencode(path).hex()


def path_from_hex(digits: str) -> str:
    return os.fsdecode(bytes.fromhex(digits))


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
    old: Version = field(default="", compare=False)
    new: Version = field(default="", compare=False)
    maybe_moved: bool = field(default=False, compare=False)  # Added, as an uncovered path went.


@dataclass(frozen=True)
class Target:
    """The snapshot to restore a path from, and the versions that this may replace unasked."""

    snapshot: str
    expected: Collection[Version]


@dataclass(frozen=True)
class RestorePlan:
    """The paths to restore, in two groups that do not overlap."""

    safe: tuple[str, ...]
    changed_since: tuple[str, ...]  # Restoring these discards later work, so ask first.


@dataclass(frozen=True)
class RestoreResult:
    """What a restore did. A path that already matched the snapshot is in neither field."""

    restored: Moves
    failed: dict[str, str]  # Path -> why it was left as it is.
