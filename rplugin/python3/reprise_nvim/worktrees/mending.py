"""Tying a worktree to its repository again, after a move or a `git worktree prune`."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import making, removing
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Worktree, carried, exclusively, update


def follow(worktree: Worktree, git: Git, project: str) -> None:
    """The store has its project at this path."""
    moved = replace(worktree, main=carried(worktree.main, worktree.project, project))
    if not removing.has_repository(moved, git):
        return
    if moved.main == worktree.main or not removing.has_repository(worktree, git):
        mend(update(worktree, main=moved.main, project=project), git)


def mend(worktree: Worktree, git: Git) -> None:
    with exclusively(worktree) as now:
        if now.exists:
            removing.require_repository(now, git)
            linked = removing.linked_folder(removing.registration(now, git))
            if linked and linked != now.top and os.path.exists(linked):
                raise WorktreeError(
                    f"Git knows the worktree {now.name} as {linked}, not {now.top}."
                )
            if linked != now.top or not main_tree(now.top):
                _link(now, git)


def _link(worktree: Worktree, git: Git) -> None:
    main, inside = git.at(worktree.main), git.at(worktree.top)
    if pruned := not removing.registration(worktree, git).exists():
        scratch = worktree.beside("scratch") / worktree.name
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
