"""Reads and compares stored snapshots.

A snapshot is a git tree with two entries. `files` is the root folder, empty folders included.
`notes` is JSON: the paths that existed but were left out, and any unusual permissions. A snapshot
says nothing about a path that it left out, so such a path is never a change and never restored.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from reprise_nvim.checkpoints.git import split_fields
from reprise_nvim.checkpoints.repository import TREE, Entry, Repository
from reprise_nvim.checkpoints.values import Change, RestorePlan, Target, Version

_KINDS: dict[str, Literal["added", "deleted"]] = {"A": "added", "D": "deleted"}


class Snapshot:
    def __init__(self, repository: Repository, oid: str) -> None:
        self.repository = repository
        self.tree = f"{oid}:files"
        notes = json.loads(repository.git("cat-file", "blob", f"{oid}:notes"))
        self._uncovered = set(notes["uncovered"])
        self.permissions: dict[str, int] = notes["permissions"]  # A folder's key ends in "/".

    def covers(self, path: str) -> bool:
        """Whether the snapshot knows what was at the path, even if that was nothing."""
        return path not in self._uncovered and self._uncovered.isdisjoint(parents(path))

    def lost_uncovered(self, later: "Snapshot") -> bool:
        """Whether a path that this one left out is gone, perhaps to a name that is covered."""
        return any(later.covers(path) and path not in later.entries for path in self._uncovered)

    def file(self, path: str) -> Entry | None:
        entry = self.entries.get(path)
        return entry if entry and entry.mode != TREE else None

    def has_folder(self, path: str) -> bool:
        return path in self.entries and not self.file(path)

    def version(self, path: str) -> Version:
        return " ".join(self.file(path) or ())

    @cached_property
    def entries(self) -> dict[str, Entry]:
        output = self.repository.git("ls-tree", "-r", "-t", "-z", self.tree)
        entries = {}
        for row in split_fields(output):
            details, _, path = row.partition("\t")
            mode, _, oid = details.split()
            entries[path] = Entry(mode.lstrip("0"), oid)
        return entries


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    output = before.repository.git(
        "diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", before.tree, after.tree
    )
    # Two fields for each file (its modes and status, then its path), then one with its counts.
    fields = split_fields(output)
    raw_end = len(fields) // 3 * 2
    changes, lost = [], before.lost_uncovered(after)
    for raw, counts in zip(fields[:raw_end:2], fields[raw_end:], strict=True):
        added, removed, path = counts.split("\t", 2)
        if before.covers(path) and after.covers(path):
            binary = added == "-"
            lines = (0, 0) if binary else (int(added), int(removed))
            old_mode, new_mode, old_oid, new_oid, status = raw.removeprefix(":").split()
            old = "" if status == "A" else f"{old_mode} {old_oid}"
            new = "" if status == "D" else f"{new_mode} {new_oid}"
            details = (*lines, binary, old, new, lost and not old)
            changes.append(Change(path, _KINDS.get(status, "modified"), *details))
    return changes


def plan_restore(
    targets: Mapping[str, Target], sources: Mapping[str, Snapshot], now: Snapshot
) -> RestorePlan:
    """Sort the paths that differ from their targets by what has happened to them."""
    wanted = {path: sources[target.snapshot].file(path) for path, target in targets.items()}
    pending = {path for path in targets if now.file(path) != wanted[path] or not now.covers(path)}
    safe = {p for p in pending if now.covers(p) and now.version(p) in targets[p].expected}

    # A later file may stand where a folder must go, or inside a folder where a file must go.
    files = {path for path in pending if wanted[path]}
    in_the_way = {parent for path in files for parent in parents(path) if now.file(parent)}
    if swapped := {path for path in files if now.has_folder(path)}:
        inside = (path for path in now.entries if not swapped.isdisjoint(parents(path)))
        in_the_way.update(filter(now.file, inside))
    return RestorePlan(tuple(sorted(safe)), tuple(sorted((pending | in_the_way) - safe)))
