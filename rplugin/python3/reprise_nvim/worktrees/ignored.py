"""Ignored files, which no commit holds: those that a worktree is given, and those that it gains."""

import contextlib
import filecmp
import json
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from reprise_nvim.checkpoints.ignore import digest
from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git, joined
from reprise_nvim.worktrees.state import submodules
from reprise_nvim.worktrees.worktree import Worktree

INCLUDE_FILE = ".worktreeinclude"


def included(git: Git) -> list[str]:
    """The ignored files that the repository's `.worktreeinclude` names."""
    if not (git.folder / INCLUDE_FILE).is_file():
        return []
    named = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    asked = joined(f"./{path}" for path in named)  # or a leading colon would be pathspec magic
    found = git.fields("check-ignore", "-z", "--stdin", stdin=asked, may_fail=True)
    return [os.path.normpath(path) for path in found]


def copy(paths: Iterable[str], worktree: Worktree) -> None:
    """From the main folder. What is there already stays."""
    originals = {}
    for path in paths:
        old, new = Path(worktree.main, path), Path(worktree.top, path)
        if os.path.lexists(new) or not os.path.lexists(old):
            continue
        for name, status in files_under(old):
            originals[os.path.relpath(name, worktree.main)] = _stamp(status)
        new.parent.mkdir(parents=True, exist_ok=True)
        if old.is_dir() and not old.is_symlink():  # a repository
            shutil.copytree(old, new, symlinks=True)
        else:
            shutil.copy2(old, new, follow_symlinks=False)
    # Not in the record, which is read for every frame: there can be a great many.
    worktree.beside("copied").write_text(json.dumps(originals), encoding="ascii")


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns]


def copied(worktree: Worktree) -> dict[str, list[int]]:
    """The size and time that each file had in the main folder."""
    try:
        found: dict[str, list[int]] = json.loads(worktree.beside("copied").read_bytes())
    except FileNotFoundError:
        return {}
    return found


def last_copies(worktree: Worktree) -> set[str]:
    """The copied files that the main folder has since changed or lost, and the folders around."""
    found = set()
    for path, stamp in copied(worktree).items():
        original, ours = Path(worktree.main, path), Path(worktree.top, path)
        with contextlib.suppress(OSError):
            if _stamp(original.lstat()) == stamp or filecmp.cmp(original, ours, shallow=False):
                continue
        if os.path.lexists(ours):
            found |= {path, *(f"{folder}/" for folder in Path(path).parents)}
    return found


def inventory(git: Git, repositories: Iterable[str]) -> dict[str, str]:
    """A digest of each ignored file, and of each folder that is ignored whole."""
    found = {}
    for repository in repositories:
        entries = git.at(repository).fields(
            *("status", "--porcelain", "-z", "--no-renames", "--ignored=matching"),
            *("--untracked-files=normal", "--ignore-submodules=all"),
        )
        unseen = [entry[3:] for entry in entries if entry.startswith("!! ")]
        # Git also sees no file in the folder of a submodule that is not checked out.
        inner = submodules(git.at(repository))
        unseen += [f"{p}/" for p in inner if not main_tree(str(git.folder / repository / p))]
        for path in (os.path.join(repository, each) for each in unseen):
            stamps = sorted(
                (name.removeprefix(str(git.folder)), status.st_size, status.st_mtime_ns)
                for name, status in files_under(git.folder / path)
            )
            if stamps:
                found[path] = digest(ascii(stamps).encode()).hex()
    return found


def files_under(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    """No link is followed, and a file that goes meanwhile is left out."""
    waiting = [str(top)]
    while waiting:
        path = waiting.pop()
        try:
            if stat.S_ISDIR((status := os.lstat(path)).st_mode):
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
            else:
                yield path, status
        except OSError:
            continue
