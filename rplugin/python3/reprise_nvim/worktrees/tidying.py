"""The user's uncommitted work that a worktree was given and has lost, as by `git stash -u`.

To a three-way merge that is the agent's change, which it would repeat in the main folder.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from reprise_nvim.checkpoints.repository import Entry
from reprise_nvim.worktrees import lines, trees
from reprise_nvim.worktrees.sides import Sides
from reprise_nvim.worktrees.threeway import Conflict


class Loss(NamedTuple):
    conflict: Conflict  # With the path below the top repository.
    back_to: Entry | None


def losses(sides: Sides) -> dict[str, Loss]:
    """By path in the repository. Only what the main folder would lose too."""
    git = sides.git
    changed = trees.edits_between(git, sides.base, sides.worktree)
    differing = changed.keys() & trees.edits_between(git, sides.main, sides.worktree)
    given = {
        path: edit.new
        for pair in sides.given
        for path, edit in trees.edits_between(git, *pair).items()
        if path in differing
    }
    if not given:
        return {}
    origins = [trees.entries(git, tree) for tree in sides.origins]
    renames = trees.renames_between(git, sides.base, sides.worktree)
    moved = {old for old, new in renames if not any(new in origin for origin in origins)}
    files = {
        path: _File(sides, path, given[path], *changed[path], [o.get(path) for o in origins])
        for path in sorted(given.keys() - moved)
        if changed[path].new != given[path]
    }
    is_tidied = any(file.now in file.origins for file in files.values())
    # What came with conflicts, the agent was asked to rewrite.
    first = trees.edits_between(git, *sides.given[0])
    found = {
        path: file.loss(is_tidied and path in first and first[path].new == file.given)
        for path, file in files.items()
    }
    return {path: loss for path, loss in found.items() if loss}


def keeping(sides: Sides, kept: Mapping[str, Loss]) -> Sides:
    """With a base that lacks the work, it is the main folder's own change, and stays."""
    back = {path: loss.back_to for path, loss in kept.items()}
    return replace(sides, base=trees.with_entries(sides.git, sides.base, back))


@dataclass(frozen=True)
class _File:
    sides: Sides
    path: str
    given: Entry | None
    base: Entry | None
    now: Entry | None  # In the worktree.
    origins: list[Entry | None]

    def loss(self, is_tidied: bool) -> Loss | None:
        """`is_tidied`: others have gone back, so this file may have too, before an edit."""
        if self.base == self.origins[0]:  # An earlier merge has dealt with it.
            return None
        if not self.now:
            return self._lost("deleted in the worktree", None)
        if self.now in self.origins:
            why = "changed back in the worktree" if self.given else "restored in the worktree"
            return self._lost(why, self.now)
        if not self.given:
            return None
        given, base, now = (self._text(each) for each in (self.given, self.base, self.now))
        for origin in dict.fromkeys(each for each in self.origins if each != self.given):
            old = self._text(origin)
            back, back_before = (sum(lines.taken_back(old, given, text)) for text in (now, base))
            is_gone = lines.shows(old, given, base) and not lines.shows(old, given, now)
            if back > back_before or (is_gone and (is_tidied or self._is_stashed())):
                return self._lost("the worktree lacks lines of yours", origin)
        return None

    def _lost(self, why: str, back_to: Entry | None) -> Loss:
        return Loss(Conflict(os.path.join(self.sides.path, self.path), why), back_to)

    def _text(self, entry: Entry | None) -> bytes:
        return trees.text(self.sides.git, entry)

    def _is_stashed(self) -> bool:
        names = (f"refs/stash{untracked}:{self.path}" for untracked in ("", "^3"))
        return self.given is not None and self.given.oid in map(self.sides.git.resolve, names)
