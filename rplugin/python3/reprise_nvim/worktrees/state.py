"""A folder's present state as git objects. Its index, its refs and its files stay as they are."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git, joined
from reprise_nvim.worktrees.worktree import State, Worktree

_GITLINK = re.compile(rb"(?:\A|\0)160000 [^\t]*\t([^\0]*)")


def commit_state(git: Git, message: str = "The state of the folder") -> str:
    """A commit on top of HEAD, of one repository's files: tracked or not, but not ignored."""
    state, _ = read_state(git)
    return git.commit(state.files, [state.head], message)


def read_state(git: Git) -> tuple[State, list[str]]:
    """Also the repositories directly inside it. A submodule is in the trees by its HEAD only."""
    with scratch_index(git, git.path("index")) as ours:
        staged = ours.line("write-tree", may_fail=True)  # it has no tree while there are conflicts
        _look_at_marked_files(ours)
        ours.run("add", "--update", "--sparse")
        untracked = ours.fields("ls-files", "-z", "--others", "--exclude-standard")
        if files := [path for path in untracked if not path.endswith("/")]:
            ours.run("update-index", "-z", "--add", "--remove", "--stdin", stdin=joined(files))
        tree, inner = ours.line("write-tree"), submodules(ours)
    inner += [path[:-1] for path in untracked if path.endswith("/")]
    inner = [path for path in dict.fromkeys(inner) if main_tree(str(git.folder / path))]
    return State(git.resolve("HEAD"), staged or tree, tree), inner


@contextlib.contextmanager
def scratch_index(git: Git, copy_of: Path | None = None) -> Iterator[Git]:
    with tempfile.TemporaryDirectory(prefix="reprise-") as scratch:
        index = Path(scratch, "index")
        if copy_of and copy_of.exists():
            shutil.copy2(copy_of, index)  # with its time, by which git trusts it
        yield replace(git, index=index)


def submodules(git: Git) -> list[str]:
    """Checked out or not."""
    found = _GITLINK.findall(git.run("ls-files", "-z", "--stage"))
    return list(map(os.fsdecode, found))


def _look_at_marked_files(git: Git) -> None:
    """Git takes no notice of edits to files that are marked assume-unchanged or skip-worktree."""
    entries = git.fields("ls-files", "-z", "-v")
    marked = [(entry[0], entry[2:]) for entry in entries if entry[0] not in "HM"]
    assumed = [path for tag, path in marked if tag.islower()]
    skipped = [path for tag, path in marked if tag in "Ss" and os.path.lexists(git.folder / path)]
    for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            git.run("update-index", "-z", flag, "--stdin", stdin=joined(paths))


def read_states(git: Git) -> dict[str, State]:
    """Of the repository and all inside it, outer ones first."""
    states, waiting = {}, [""]
    while waiting:
        path = waiting.pop(0)
        states[path], inner = read_state(git.at(path))
        waiting += [os.path.join(path, each) for each in inner]
    return states


def commit_work(worktree: Worktree, git: Git, path: str = "") -> str:
    """`commit_state` of one of the worktree's repositories, where the main folder's can read it."""
    inside = git.at(worktree.top).at(path)
    commit = commit_state(inside, f"The work in {worktree.name}")
    share(worktree, git, path, commit)
    return commit


def share(worktree: Worktree, git: Git, path: str, commit: str) -> None:
    """An inner repository reads the objects of its counterpart, but writes its own."""
    if path:
        wanted = f"{commit}\n^{worktree.bases[path]}\n".encode()
        inside = git.at(worktree.top).at(path)
        pack = inside.run("pack-objects", "-q", "--revs", "--local", "--stdout", stdin=wanted)
        git.at(worktree.main).at(path).run("unpack-objects", "-q", stdin=pack)
