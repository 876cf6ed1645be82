"""Symlinks that lead from a worktree back into the main folder.

They stay as they are: one that we had turned round would be committed, or merged.
"""

import os

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import ignored
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.worktree import Worktree, is_under


def into_main(worktree: Worktree, git: Git) -> list[str]:
    """Among its saved files, and the ignored ones that it was given."""
    paths = list(ignored.copied(worktree))
    for path, state in worktree.saved.items():
        if main_tree(os.path.join(worktree.top, path)):
            entries = git.at(worktree.top).at(path).fields("ls-tree", "-z", "-r", state.files)
            links = (entry.partition("\t")[2] for entry in entries if entry.startswith("120000"))
            paths += [os.path.join(path, link) for link in links]
    return sorted(path for path in paths if _leads_back(worktree, f"{worktree.top}/{path}"))


def _leads_back(worktree: Worktree, path: str) -> bool:
    target = os.path.realpath(path) if os.path.islink(path) else path
    return is_under(target, worktree.main) and not is_under(target, worktree.top)
