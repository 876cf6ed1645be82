"""What the checkpoint engine takes, returns and raises.

A path is relative to the root, with "/" between its parts, as `os.fsdecode` gives it. A name that
is not UTF-8 therefore holds lone surrogates: store and send it in hex.
"""

import math
import os
import stat
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

MB = 1024 * 1024
LATE = "may have changed after the turn"

Version = str
"""What is at a path: its mode in octal, a space and git's object id. "" is no file."""

Moves = dict[str, tuple[Version, Version]]
"""Path -> its version before a restore, and after."""

Announce = Callable[[Moves], None]
"""Hears what a restore will do, once it is ready and before any file is touched."""


def version_of(mode: int, oid: str) -> Version:
    return f"{mode:o} {oid}"


def mode_in(version: Version) -> int:
    return int(version.partition(" ")[0] or "0", 8)


def oid_in(version: Version) -> str:
    return version.partition(" ")[2]


def kind_of(old: Version, new: Version) -> Literal["added", "deleted", "modified"]:
    return "added" if not old else "modified" if new else "deleted"


def is_result(version: Version, old: Version, new: Version) -> bool:
    """Whether a file is as a change left it. A later `chmod` counts only against a `chmod`."""
    return version == new if is_alike(old, new) else is_alike(version, new)


def is_alike(one: Version, other: Version) -> bool:
    """Whether git would call them equal: of the permissions, only the run bit counts."""
    differing = mode_in(one) ^ mode_in(other)
    return oid_in(one) == oid_in(other) and not stat.S_IFMT(differing) | differing & stat.S_IXUSR


def path_to_hex(path: str) -> str:
    return os.fsencode(path).hex()


def path_from_hex(digits: str) -> str:
    return os.fsdecode(bytes.fromhex(digits))


class CheckpointError(Exception):
    """The engine cannot do what was asked. The message is written for the user."""


class RestoreError(CheckpointError):
    """One path has stopped a restore, and every file is as it was."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"No file was changed, because of {path}: {why}.")
        self.path, self.why = path, why


@dataclass(frozen=True)
class Limits:
    """A snapshot leaves out the parts that break the first three; `prune` enforces the last two."""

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


@dataclass(frozen=True)
class Report:
    """What an agent has said that it did in a turn. The paths are real and absolute."""

    edited: frozenset[str] = frozenset()
    created: frozenset[str] = frozenset()  # Those of them that it wrote from nothing.
    commands: tuple[str, ...] = ()
    is_complete: bool = False  # It used tools, and none that could change a file unreported.
    absent_since: float = math.inf  # From this time on, the user's edits may have gone unnoticed.
    diffs: Sequence[tuple[str, str, str]] = ()  # A path, a part of its text, and what that became.


@dataclass(frozen=True)
class Lull:
    """A time between turns, in which a change is the agent's only if something says so."""

    commands: bool  # One of its commands ran, and may have made any of them.
    acting_since: float  # From this time on it was seen at work.


@dataclass(frozen=True)
class Recorded:
    """What a turn did."""

    changes: list[Change]
    marks: dict[str, str]  # Path -> why the change may hold someone else's work.
    oversized: dict[str, str]  # Path -> the limit for which the second snapshot left it out.
    out_of_reach: list[str]  # Changed as well, but not covered.
    unseen: list[str]  # Whatever else it seems to have changed. Only an undo tells of that.


@dataclass(frozen=True)
class Target:
    """Where a path is to be restored from."""

    snapshot: str
    expected: Collection[Version]  # What this may replace unasked.
    doubt: str = ""  # A reason to ask all the same.
    once_held: Collection[Version] = ()  # Text of these may have moved to other files since.


@dataclass(frozen=True)
class Consent:
    """The user's answers so far, by path."""

    yes: Collection[str] = ()
    no: Collection[str] = ()


@dataclass(frozen=True)
class RestorePlan:
    """A path that is as its target has it is only in `found`. Any other is in one more field."""

    found: dict[str, Version]  # What is on disk, where that can be told.
    moves: Moves
    doubts: dict[str, str]  # Path -> why the user must be asked.
    blocked: dict[str, str]  # Path -> why it cannot be restored.
    left: set[str]  # Declined, or behind a path that stays.
    sources: dict[str, str]  # Each target's snapshot, newest first.
