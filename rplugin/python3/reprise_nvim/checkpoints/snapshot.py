"""Reads, writes and compares stored snapshots.

A snapshot is a git tree with two entries. `files` is the root folder, empty folders included.
`notes` is JSON: the paths that existed but were left out, which of them for their size, and the
permissions that are not the usual ones. A snapshot says nothing about a path that it left out, so
such a path is never a change and never restored.
"""

import json
import os
import stat
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from reprise_nvim.checkpoints.git import split_fields
from reprise_nvim.checkpoints.repository import EXECUTABLE, FILE, SYMLINK, TREE, Entry, Repository
from reprise_nvim.checkpoints.values import Change, Moves, Version, kind_of, version_of

_LARGEST_COUNTED = "20m"  # Git holds both sides in memory to count a file's lines.


class Snapshot:
    """It reads from the repository, so it is of use only while that is held."""

    def __init__(self, repository: Repository, oid: str) -> None:
        self.repository, self.oid = repository, oid
        top = repository.read_tree(oid)
        notes = json.loads(b"".join(repository.stream(top["notes"].oid)))
        self.tree = top["files"].oid
        self.uncovered: set[str] = set(notes["uncovered"])
        self.oversized: dict[str, str] = notes.get("oversized", {})  # Path -> the limit it broke.
        self.permissions: dict[str, int] = notes["permissions"]  # A folder's key ends in "/".
        # Of a program or a folder. Without it, 644, 664, 755 and 775 were not told apart.
        self.usual: int | None = notes.get("usual")
        self._folders: dict[str, dict[str, Entry]] = {}

    def covers(self, path: str) -> bool:
        """Whether the snapshot knows what was at the path, even if that was nothing."""
        return path not in self.uncovered and self.uncovered.isdisjoint(parents(path))

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            found: Entry | None = Entry(TREE, self.tree)
            for part in folder.split("/") if folder else ():
                found = self._children(found).get(part)
            self._folders[folder] = self._children(found)
        return self._folders[folder].get(name)

    def has_folder(self, path: str) -> bool:
        return (entry := self.entry(path)) is not None and entry.mode == TREE

    def version(self, path: str) -> Version:
        if not (entry := self.entry(path)) or entry.mode == TREE:
            return ""
        if entry.mode == SYMLINK:
            return version_of(stat.S_IFLNK, entry.oid)
        usual = usual_for(int(entry.mode, 8), self.usual or 0o755)
        return version_of(stat.S_IFREG | self.permissions.get(path, usual), entry.oid)

    @cached_property
    def path_by_oid(self) -> dict[str, str]:
        """For each content, one of the files that have it."""
        return {entry.oid: path for path, entry in self.files_unlike(None)}

    def files_unlike(self, other: "Snapshot | None") -> Iterator[tuple[str, Entry]]:
        """The files that the other snapshot lacks, or has with other bytes or another run bit."""
        folders = [("", Entry(TREE, self.tree), Entry(TREE, other.tree) if other else None)]
        for prefix, ours, theirs in folders:
            known = self._children(theirs)
            for name, entry in self._children(ours).items():
                if entry == known.get(name):
                    continue
                if entry.mode == TREE:
                    folders.append((f"{prefix}{name}/", entry, known.get(name)))
                else:
                    yield prefix + name, entry

    def _children(self, entry: Entry | None) -> dict[str, Entry]:
        return self.repository.read_tree(entry.oid) if entry and entry.mode == TREE else {}


def write_snapshot(
    repository: Repository,
    tree: str,
    uncovered: Collection[str],
    oversized: Mapping[str, str],
    permissions: Mapping[str, int],
    usual: int,
) -> str:
    notes = {"uncovered": sorted(uncovered), "oversized": oversized}
    text = json.dumps({**notes, "permissions": permissions, "usual": usual}, sort_keys=True)
    blob = repository.write_object("blob", text.encode())
    return repository.write_tree({"files": Entry(TREE, tree), "notes": Entry(FILE, blob)})


def git_mode(mode: int) -> str:
    return SYMLINK if stat.S_ISLNK(mode) else EXECUTABLE if mode & stat.S_IXUSR else FILE


def usual_for(mode: int, usual: int) -> int:
    return usual if mode & stat.S_IXUSR else usual & 0o666


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def folded(path: str) -> str:
    """The same for two paths that some file systems take for one."""
    return unicodedata.normalize("NFD", path).casefold()


def differences(before: Snapshot, after: Snapshot) -> Moves:
    """Each file's two versions, in path order. A path that either left out is not listed."""
    paths = {path for path, _ in (*before.files_unlike(after), *after.files_unlike(before))}
    if before.usual == after.usual:
        paths.update(path for path, _ in before.permissions.items() ^ after.permissions.items())
    elif before.usual:
        paths.update(path for path, _ in before.files_unlike(None))
    covered = (p for p in sorted(paths, key=os.fsencode) if before.covers(p) and after.covers(p))
    pairs = {path: (before.version(path), after.version(path)) for path in covered}
    return {path: (old, new) for path, (old, new) in pairs.items() if old != new}


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    if not (moves := differences(before, after)):
        return []
    command = ["diff-tree", "-r", "-z", "--no-renames", "--numstat", before.tree, after.tree]
    output = before.repository.git("-c", f"core.bigFileThreshold={_LARGEST_COUNTED}", *command)
    rows = (row.split("\t", 2) for row in split_fields(output))
    counts = {path: (added, removed) for added, removed, path in rows}
    changes = []
    for path, (old, new) in moves.items():
        added, removed = counts.get(path, ("0", "0"))
        lines = (0, 0) if added == "-" else (int(added), int(removed))
        changes.append(Change(path, kind_of(old, new), *lines, added == "-", old, new))
    return changes
