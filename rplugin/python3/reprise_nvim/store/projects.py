"""Which project a folder belongs to, and how a folder is known under another name."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprise_nvim.birth import born_ns

WORKTREES = "worktrees"
"""The folder in `data_dir` that holds ours."""

_HEAD = re.compile(r"ref:\s*refs/|[0-9a-fA-F]{40}")


@dataclass(frozen=True)
class Place:
    folder: str
    """The folder, with symlinks resolved."""
    project: str
    """The main git work tree, shared by its subfolders and worktrees; else the folder."""


def locate(cwd: str) -> Place:
    """Bytes of a name that are not UTF-8, which SQLite refuses, come back as escapes."""
    paths = (path.encode(errors="backslashreplace").decode() for path in _folder_and_project(cwd))
    return Place(*paths)


def upwards(folder: str) -> Iterator[str]:
    """The folder, then each that holds it."""
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _folder_and_project(cwd: str) -> tuple[str, str]:
    if not os.path.isabs(cwd) or "\0" in cwd:
        return cwd, cwd
    folder = os.path.realpath(cwd)
    for root in upwards(folder):  # one of ours is its project's before it is made, and after
        if project := record_beside(root).get("project"):
            return folder, project
    for root in upwards(folder):
        if project := main_tree(root):
            return folder, project
        if os.path.isfile(os.path.join(root, ".git")):  # git looks no further than a broken link
            break
    return folder, folder


def record_beside(top: str) -> dict[str, Any]:
    """Empty unless the folder is, or was, a worktree that we made."""
    if os.path.basename(os.path.dirname(top)) != WORKTREES:
        return {}
    try:
        record = json.loads(_first_line(f"{top}.json"))
    except ValueError:
        return {}
    return record if isinstance(record, dict) and "bases" in record else {}


def main_tree(root: str) -> str | None:
    """None unless git would take `root/.git` for a repository.

    A worktree's `.git` is a file that leads, through `commondir`, to the main repository.
    """
    git_dir = os.path.join(root, ".git")
    if (link := _first_line(git_dir)).startswith("gitdir: "):
        git_dir = os.path.join(root, link.removeprefix("gitdir: "))
    if not _HEAD.match(_first_line(os.path.join(git_dir, "HEAD"))):
        return None
    shared = _first_line(os.path.join(git_dir, "commondir"))
    common = os.path.join(git_dir, shared)
    if not all(os.path.isdir(os.path.join(common, name)) for name in ("objects", "refs")):
        return None
    return os.path.realpath(common).removesuffix(os.sep + ".git") if shared else root


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.readline().rstrip("\n")
    except OSError:
        return ""


def mark_of(folder: str) -> str:
    """What a folder keeps when it is moved on its disk, and no copy has. Empty if unknown.

    The inode alone will not do: a new folder often gets that of one just removed.
    """
    try:
        path = Path(os.path.realpath(folder))
        inode, born = path.stat().st_ino, born_ns(path)
    except (OSError, ValueError):
        return ""
    return f"{inode}:{born // 10**9}.{born % 10**9:09}" if born else ""
