"""The base and the two sides of a merge, for each repository of a worktree."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import threeway
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.making import refuse_half_done
from reprise_nvim.worktrees.state import read_state, share
from reprise_nvim.worktrees.trees import GITLINK, edits_between, with_entries, with_files
from reprise_nvim.worktrees.worktree import Worktree

Advance = Mapping[str, Sequence[str]]
"""What an earlier merge did to the base: by repository, its tree before and after."""


@dataclass(frozen=True)
class Sides:
    """Three trees, which the main folder's repository has."""

    path: str  # Of the repository, below the top one.
    git: Git  # In the main folder.
    base: str
    main: str
    worktree: str

    def leftovers(self) -> list[str]:
        """The files of the worktree that still show a conflict which we wrote there."""
        pattern = "-G^(<{7,} main folder|>{7,} worktree)"
        command = ("diff-tree", "-z", "-r", "--name-only", pattern, self.base, self.worktree)
        suspects, found = self.git.fields(*command), []
        for path, (old, new) in edits_between(self.git, self.base, self.worktree).items():
            text = self.git.run("cat-file", "blob", new.oid) if new and path in suspects else b""
            if threeway.MARKER.search(text) or (not old and path.endswith(threeway.SET_ASIDE)):
                found.append(os.path.join(self.path, path))
        return found


def require_on_disk(worktree: Worktree) -> None:
    if not main_tree(worktree.main):
        raise WorktreeError(f"{worktree.name} was made from {worktree.main}, which is gone.")
    if not worktree.exists:
        raise WorktreeError(f"{worktree.name} is not on disk. :Reprise visit makes it again.")


def read_sides(
    worktree: Worktree, git: Git, earlier: Sequence[Advance]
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
        base = _advanced(main, main.resolve(f"{commit}^{{tree}}"), path, earlier)
        (ours, _), (theirs, inner) = _present(main, base), _present(inside, base)
        if path:
            share(worktree, git, path, inside.commit(theirs, [commit], "The work"))
        found.append(Sides(path, main, base, ours, theirs))
        left_out += [p for name in inner if (p := os.path.join(path, name)) not in worktree.bases]
    return found, left_out


def keep(worktree: Worktree, git: Git, name: str, advance: Advance) -> None:
    """Or git would collect the trees. The ref goes with the worktree's others."""
    for path, (old, new) in advance.items():
        main = git.at(worktree.main).at(path)
        commit = main.commit(new, [main.commit(old, [], "The base")], "The base after a merge")
        main.run("update-ref", f"{worktree.refs}merges/{name}", commit)


def _advanced(git: Git, base: str, path: str, earlier: Sequence[Advance]) -> str:
    """A base that lags only offers work twice, where one that is ahead would skip it."""
    for old, new in (advance[path] for advance in earlier if path in advance):
        if old == base:
            base = new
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
