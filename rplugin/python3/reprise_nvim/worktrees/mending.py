"""Tying a worktree to its repository again, after a move or a `git worktree prune`."""

import os
import shutil
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import making, removing
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Worktree, carried, update


def follow(worktree: Worktree, git: Git, project: str) -> Worktree:
    """Its project is now at this path."""
    main = carried(worktree.main, worktree.project, project)
    worktree = update(worktree, main=main, project=project)
    if worktree.exists:
        _link(worktree, git)
    return worktree


def mend(worktree: Worktree, git: Git) -> None:
    if worktree.exists and not main_tree(worktree.top):
        _link(worktree, git)


def _link(worktree: Worktree, git: Git) -> None:
    main, inside = git.at(worktree.main), git.at(worktree.top)
    if not main_tree(worktree.main):
        raise WorktreeError(
            f"{worktree.name} was made from {worktree.main}, which is gone. "
            "If it has moved, run :Reprise relocate there."
        )
    if pruned := not removing.registration(worktree, git).exists():
        scratch = worktree.beside("trash") / worktree.name
        shutil.rmtree(scratch, ignore_errors=True)
        making.register(main, scratch, worktree.saved[""])
        (scratch / ".git").replace(Path(worktree.top, ".git"))
        shutil.rmtree(scratch.parent)
    entry = removing.registration(worktree, git)
    # `git worktree repair` would also rewrite the links of the user's own worktrees.
    (entry / "gitdir").write_bytes(os.fsencode(f"{worktree.top}/.git\n"))
    Path(worktree.top, ".git").write_bytes(os.fsencode(f"gitdir: {entry}\n"))
    if pruned:
        removing.keep_what_is_left(worktree, git)
        inside.run("read-tree", worktree.saved[""].staged)
    for path in filter(None, worktree.bases):
        if (inside.folder / path / ".git").is_dir() and main_tree(str(main.folder / path)):
            making.lend_objects(main.at(path), inside.at(path))
