"""Reading and changing git trees, through an index that is not the user's."""

import contextlib
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.checkpoints.repository import Entry
from reprise_nvim.worktrees.git import Git, joined

GITLINK = "160000"


class Edit(NamedTuple):
    old: Entry | None
    new: Entry | None


def entries(git: Git, tree: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in git.fields("ls-tree", "-z", "-r", tree))
    return {path: Entry(*about.split()[::2]) for about, _, path in rows}


def text(git: Git, entry: Entry | None) -> bytes:
    return git.run("cat-file", "blob", entry.oid) if entry and entry.mode != GITLINK else b""


def with_text(git: Git, entry: Entry, text: bytes) -> Entry:
    return Entry(entry.mode, git.line("hash-object", "-w", "--stdin", stdin=text))


def edits_between(git: Git, old: str, new: str) -> dict[str, Edit]:
    fields = git.fields("diff-tree", "-z", "-r", "--ignore-submodules=none", old, new)
    edits = {}
    for row, path in zip(fields[::2], fields[1::2], strict=True):
        words = row[1:].split()
        sides = (Entry(words[n], words[n + 2]) if int(words[n]) else None for n in (0, 1))
        edits[path] = Edit(*sides)
    return edits


def renames_between(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    fields = git.fields("diff-tree", "-z", "-r", "-M", "--diff-filter=R", old, new)
    return list(zip(fields[1::3], fields[2::3], strict=True))


def with_entries(git: Git, tree: str, entries: Mapping[str, Entry | None]) -> str:
    if not entries:
        return tree
    absent = Entry("0", "0" * len(tree))
    rows = (f"{' '.join(entries[path] or absent)}\t{path}" for path in entries)
    with _indexed(git, tree) as ours:
        ours.run("update-index", "-z", "--index-info", stdin=joined(rows))
        return ours.line("write-tree")


def with_files(git: Git, tree: str, paths: Collection[str], settings: Sequence[str] = ()) -> str:
    """With those of the paths that are files in git's folder, even ignored ones."""
    if not (files := [path for path in paths if is_file(git.folder, path)]):
        return tree
    with _indexed(git, tree) as ours:
        flags = [word for setting in settings for word in ("-c", setting)]
        ours.run(*flags, "update-index", "-z", "--add", "--replace", "--stdin", stdin=joined(files))
        return ours.line("write-tree")


def check_out(git: Git, tree: str, paths: Collection[str], into: Path) -> None:
    """Through the user's filters and line-end rules."""
    if paths:
        with _indexed(git, tree) as ours:
            flags = ("-z", "--stdin", "--ignore-skip-worktree-bits", f"--prefix={into}/")
            ours.run("checkout-index", *flags, stdin=joined(paths))


def is_file(top: Path, path: str) -> bool:
    """Or a symlink, but nothing that lies behind one."""
    full = top / path
    is_there = os.path.islink(full) or os.path.isfile(full)
    return is_there and os.path.realpath(full.parent) == str(full.parent)


@contextlib.contextmanager
def _indexed(git: Git, tree: str) -> Iterator[Git]:
    with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
        ours = replace(git, index=Path(scratch, "index"))
        ours.run("read-tree", "--no-sparse-checkout", tree)
        yield ours
