"""A worktree that no conversation has goes away by itself, unless it holds anybody's work."""

import os
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.worktrees import ignored, last_copies, removing, users
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.saving import left_behind
from reprise_nvim.worktrees.state import read_states
from reprise_nvim.worktrees.worktree import Worktree, every, read, update


class Before(NamedTuple):
    """Somebody's work that was there before a setup."""

    ignored: list[str]
    edits: bool


def before_setup(worktree: Worktree, git: Git) -> Before:
    edits = read_states(git.at(worktree.top)) != worktree.fresh
    return Before(removing.gained(worktree, git), edits)


def note_setup(
    worktree: Worktree, git: Git, before: Before, *, finished: bool, visited: bool
) -> None:
    """What the setup made is nobody's work. If the user may have had a hand in it, it is theirs."""
    inside, made = git.at(worktree.top), dict(worktree.ignored)
    for path, digest in ignored.inventory(inside, worktree.saved).items():
        if path not in before.ignored and (path.endswith("/") or not visited):
            made[path] = digest
    only_its = finished and not (visited or before.edits)
    update(worktree, ignored=made, fresh=read_states(inside) if only_its else worktree.fresh)


def holds_work(worktree: Worktree, git: Git) -> bool:
    if worktree.worked_in or worktree.beside("kept").exists():
        return True
    if last_copies.has_lost_base(worktree, git):
        return True
    inside = git.at(worktree.top)
    return worktree.exists and bool(
        read_states(inside) != worktree.fresh
        or removing.gained(worktree, git)
        or removing.kept_unasked(worktree, git)
        or any(left_behind(inside.at(path), inner=bool(path)) for path in worktree.fresh)
    )


def made_from(worktree: Worktree) -> list[Worktree]:
    others = every(Path(worktree.top).parents[1])
    return [each for each in others if each.main == worktree.top and each.stage != "discarded"]


def finish_removal(worktree: Worktree, git: Git) -> None:
    """One that a kill has cut off."""
    if held := users.hold(worktree, alone=True):
        with held:
            if (now := worktree.again()).stage == "leaving":
                removing.remove(now, git)


def clear_away(worktree: Worktree, git: Git) -> bool | None:
    """Return whether it went, or None if it stays only because it is in use."""
    if (held := users.hold(worktree, alone=True)) is None:
        return None
    with held:
        if (now := read(worktree.top)) is None:
            worktree.beside("lock").unlink(missing_ok=True)
            return True
        if (now.bases and not removing.has_repository(now, git)) or holds_work(now, git):
            return False
        if removing.lock_reason(now, git) is not None:
            return None
        if made_from(now) or (now.exists and users.programs_in(now, [os.getpid()])):
            return None
        removing.forget(now, git)
        return True
