"""What has been done in a worktree since it was ready, also if it has been discarded."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.state import read_state
from reprise_nvim.worktrees.worktree import State, Worktree, is_under

_STATUSES = {"A": "added", "D": "deleted"}


@dataclass(frozen=True)
class Difference:
    path: str  # below the worktree's top
    status: str
    added: int
    removed: int
    binary: bool


def differences(worktree: Worktree, git: Git) -> list[Difference]:
    """Committed or not, in the top repository and those inside it."""
    found: list[Difference] = []
    for path, start in worktree.fresh.items() if worktree.stage != "planned" else ():
        repository = git.at(worktree.top if worktree.exists else worktree.main).at(path)
        if not (main_tree(str(repository.folder)) and path in worktree.saved):
            continue
        now = read_state(repository)[0] if worktree.exists else worktree.saved[path]
        found += _between(repository, start.files, now.files, path)
    return sorted(found, key=lambda difference: difference.path)


def _between(git: Git, old: str, new: str, prefix: str) -> list[Difference]:
    command = ("diff-tree", "-z", "-r", "--no-renames", "--ignore-submodules=all", old, new)
    letters = git.fields(*command, "--name-status")[::2]
    found = []
    for letter, counts in zip(letters, git.fields(*command, "--numstat"), strict=True):
        added, removed, path = counts.split("\t", 2)
        binary, status = added == "-", _STATUSES.get(letter, "modified")
        lines = (0, 0) if binary else (int(added), int(removed))
        found.append(Difference(os.path.join(prefix, path), status, *lines, binary))
    return found


def content(worktree: Worktree, git: Git, path: str, most_bytes: int) -> bytes | None:
    """A file's bytes or a link's target, cut after one more than `most_bytes`. None: no file."""
    if not worktree.exists:
        return _stored(worktree.saved, git.at(worktree.main), path, most_bytes)
    if (file := Path(worktree.top, path)).is_symlink():
        return os.fsencode(os.readlink(file))
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return opened.read(most_bytes + 1)


def base_content(worktree: Worktree, git: Git, path: str, most_bytes: int) -> bytes | None:
    """As `content`, of the state that `differences` compares with."""
    top = git.at(worktree.top if worktree.exists else worktree.main)
    return _stored(worktree.fresh, top, path, most_bytes)


def _stored(states: Mapping[str, State], top: Git, path: str, most_bytes: int) -> bytes | None:
    inner = max((p for p in states if not p or is_under(path, p)), key=len, default="")
    if inner not in states:
        return None
    repository = top.at(inner)
    name = f"{states[inner].files}:{path.removeprefix(inner).lstrip('/')}"
    if repository.line("cat-file", "-t", name, may_fail=True) != "blob":
        return None
    return repository.run("cat-file", "--filters", name)[: most_bytes + 1]
