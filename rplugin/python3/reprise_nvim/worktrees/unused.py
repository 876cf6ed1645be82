"""A worktree that no conversation has goes away by itself, unless it holds anybody's work."""

import os
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import ignored, removing, users
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.saving import left_behind
from reprise_nvim.worktrees.state import read_states
from reprise_nvim.worktrees.worktree import Worktree, every, read, update


def note_setup(worktree: Worktree, git: Git, earlier: list[str], *, finished: bool) -> None:
    """What the setup made is nobody's work. `earlier` are the ignored files that were somebody's.

    One that was cut short gets the credit for ignored files only: the user may have been there.
    """
    inside = git.at(worktree.top)
    found = ignored.inventory(inside, worktree.saved)
    made = {path: digest for path, digest in found.items() if path not in earlier}
    update(worktree, ignored=made, fresh=read_states(inside) if finished else worktree.fresh)


def holds_work(worktree: Worktree, git: Git) -> bool:
    if worktree.beside("kept").exists():
        return True
    if not worktree.exists:
        return worktree.worked_in
    inside = git.at(worktree.top)
    return bool(
        worktree.worked_in
        or read_states(inside) != worktree.fresh
        or removing.gained(worktree, git)
        or any(left_behind(inside.at(path), inner=bool(path)) for path in worktree.fresh)
    )


def made_from(worktree: Worktree) -> list[Worktree]:
    others = every(Path(worktree.top).parents[1])
    return [each for each in others if each.main == worktree.top and each.stage != "discarded"]


def clear_away(worktree: Worktree, git: Git) -> bool | None:
    """Return whether it went. None: it is in use, or its repository is out of reach."""
    if (held := users.hold(worktree, alone=True)) is None:
        return None
    with held:
        if (now := read(worktree.top)) is None:
            worktree.beside("lock").unlink(missing_ok=True)
            return True
        if not main_tree(now.main) or made_from(now):
            return None
        if holds_work(now, git):
            return False
        if now.exists and users.programs_in(now, os.getpid()):
            return None
        removing.forget(now, git)
        return True
