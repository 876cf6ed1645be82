"""The base and the two sides of a merge, for each repository of a worktree."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import filters, threeway
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.lines import shows
from reprise_nvim.worktrees.making import refuse_half_done
from reprise_nvim.worktrees.state import read_state, share
from reprise_nvim.worktrees.trees import GITLINK, edits_between, text, with_entries, with_files
from reprise_nvim.worktrees.worktree import Worktree

Advance = Mapping[str, Sequence[str]]
"""What an earlier merge did to the base: by repository, its tree before and after."""


class Earlier(NamedTuple):
    trees: Advance
    is_inward: bool  # It went into the worktree.


@dataclass(frozen=True)
class Sides:
    """Trees, which the main folder's repository has."""

    path: str  # Of the repository, below the top one.
    git: Git  # In the main folder.
    base: str
    main: str
    worktree: str
    unmerged: str  # The base, had no merge gone to the main folder.
    origins: Sequence[str]  # Those of HEAD and the index at the start, where git goes back to.
    given: Sequence[Sequence[str]]  # Before and after, each time that it got the user's work.
    opaque: frozenset[str]  # The paths at which the trees lack what a filter hides.

    def afresh(self) -> "Sides":
        """To bring again what the user has rejected."""
        return replace(self, base=self.unmerged)

    def sparing_rejected(self) -> "Sides":
        """To merge into the worktree, which keeps its work though the main folder rejects it."""
        git = self.git
        if self.unmerged == self.base:
            return self
        whole = threeway.overlaid(git, self.unmerged, self.base, self.main)
        real, spared = (
            threeway.merge(git, self.base, m, self.worktree) for m in (self.main, whole)
        )
        hidden = [conflict for conflict in real.conflicts if conflict not in spared.conflicts]
        edits = edits_between(git, whole, self.main).items()
        disputed = {path: e.new for path, e in edits if any(c.reaches(path) for c in hidden)}
        return replace(self, main=with_entries(git, whole, disputed))

    def lacking(self) -> list[str]:
        """The files in which the main folder has nothing left of what merges have brought."""
        git, since = self.git, edits_between(self.git, self.base, self.main)
        return [
            os.path.join(self.path, path)
            for path, edit in edits_between(git, self.unmerged, self.base).items()
            if path in since and not shows(*(text(git, e) for e in (*edit, since[path].new)))
        ]

    def leftovers(self) -> list[str]:
        """The files of the worktree that still show a conflict which we wrote there."""
        pattern = "-G^(<{7,} main folder|>{7,} worktree)"
        command = ("diff-tree", "-z", "-r", "--name-only", pattern, self.base, self.worktree)
        suspects, found = self.git.fields(*command), []
        for path, (old, new) in edits_between(self.git, self.base, self.worktree).items():
            is_marked = path in suspects and threeway.MARKER.search(text(self.git, new))
            if is_marked or (not old and path.endswith(threeway.SET_ASIDE)):
                found.append(os.path.join(self.path, path))
        return found


def require_on_disk(worktree: Worktree) -> None:
    if not main_tree(worktree.main):
        raise WorktreeError(f"{worktree.name} was made from {worktree.main}, which is gone.")
    if not worktree.exists:
        raise WorktreeError(f"{worktree.name} is not on disk. :Reprise visit makes it again.")


def read_sides(
    worktree: Worktree, git: Git, earlier: Sequence[Earlier]
) -> tuple[list[Sides], list[str]]:
    """Also the inner repositories that only one of the folders has, which cannot be merged."""
    threeway.require_git(git.at(worktree.main))
    for top in (worktree.main, worktree.top):
        refuse_half_done(git.at(top))
    found, left_out = [], []
    for path, commit in worktree.bases.items():
        main, inside = git.at(worktree.main).at(path), git.at(worktree.top).at(path)
        if not all(main_tree(str(each.folder)) and each.resolve(commit) for each in (main, inside)):
            if not path:
                raise WorktreeError(f"{worktree.main} has lost the base of {worktree.name}.")
            left_out.append(path)
            continue
        first, inward = main.resolve(f"{commit}^{{tree}}"), [e for e in earlier if e.is_inward]
        base, unmerged = (_advanced(main, first, path, each) for each in (earlier, inward))
        (ours, _), (theirs, inner) = _present(main, base), _present(inside, base)
        ours, hidden_here = filters.as_on_disk(main, ours)
        theirs, hidden_there = filters.as_on_disk(inside, theirs)
        if path:
            share(worktree, git, path, inside.commit(theirs, [commit], "The work"))
        head = main.resolve(f"{commit}^^{{tree}}") or main.line("mktree")
        origins = head, main.resolve(f"{worktree.refs}index^{{tree}}") or head
        given = [(head, first), *(each.trees[path] for each in inward if path in each.trees)]
        opaque = frozenset(hidden_here | hidden_there)
        found.append(Sides(path, main, base, ours, theirs, unmerged, origins, given, opaque))
        left_out += [p for name in inner if (p := os.path.join(path, name)) not in worktree.bases]
    return found, left_out


def keep(worktree: Worktree, git: Git, name: str, advance: Advance) -> None:
    """Or git would collect the trees. The ref goes with the worktree's others."""
    for path, (old, new) in advance.items():
        main = git.at(worktree.main).at(path)
        commit = main.commit(new, [main.commit(old, [], "The base")], "The base after a merge")
        main.run("update-ref", f"{worktree.refs}merges/{name}", commit)


def _advanced(git: Git, base: str, path: str, earlier: Sequence[Earlier]) -> str:
    """A base that lags only offers work twice, where one that is ahead would skip it."""
    for each in (each for each in earlier if path in each.trees):
        old, new = each.trees[path]
        if old == base:
            base = new
        elif each.is_inward:  # The worktree has had all of that, whatever became of the others.
            base = threeway.overlaid(git, old, base, new)
        elif not (merged := threeway.merge(git, old, base, new)).conflicts:
            base = merged.tree  # A merge before this one has been undone.
    return base


def _present(git: Git, base: str) -> tuple[str, list[str]]:
    """The folder's tree, and the repositories in it. Those are merged by their files, so where
    they point is as in the base. A file that has become ignored does not count as deleted."""
    state, inner = read_state(git)
    edits = edits_between(git, base, state.files)
    links = {p: e.old for p, e in edits.items() if any(s and s.mode == GITLINK for s in e)}
    gone = [path for path, edit in edits.items() if not edit.new and path not in links]
    return with_files(git, with_entries(git, state.files, links), gone), inner
