"""Keeping a worktree's state, commits included, in the main folder's repositories."""

from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git
from reprise_nvim.worktrees.removing import require_repository
from reprise_nvim.worktrees.state import read_states, share
from reprise_nvim.worktrees.worktree import Worktree, exclusively, update

_AUTOSTASHES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")


def save(worktree: Worktree, git: Git) -> tuple[Worktree, list[str]]:
    """Also the repositories in it that cannot be saved, since the main folder has no such one."""
    with exclusively(worktree) as now:
        return _save(now, git)


def _save(worktree: Worktree, git: Git) -> tuple[Worktree, list[str]]:
    require_repository(worktree, git)
    states, kept = read_states(git.at(worktree.top)), {}
    worked_in = worktree.worked_in or states != worktree.fresh
    for path, state in states.items():
        if not _has_counterpart(worktree, git, path):
            continue
        inside = git.at(worktree.top).at(path)
        tips = left_behind(inside, inner=bool(path))
        parents = [state.head, inside.commit(state.staged, [state.head], "The index"), *tips]
        commit = inside.commit(state.files, parents, f"The state of {worktree.name}")
        share(worktree, git, path, commit)
        git.at(worktree.main).at(path).run("update-ref", f"{worktree.refs}saved", commit)
        kept[path], worked_in = state, worked_in or bool(tips)
    unsaved = [path for path in states if path not in kept]
    return update(worktree, saved=kept, worked_in=worked_in), unsaved


def _has_counterpart(worktree: Worktree, git: Git, path: str) -> bool:
    if not path:
        return True
    if path not in worktree.bases or not main_tree(str(Path(worktree.main, path))):
        return False
    base = f"{worktree.bases[path]}^{{commit}}"
    return all(git.at(top).at(path).resolve(base) for top in (worktree.top, worktree.main))


def left_behind(git: Git, *, inner: bool) -> list[str]:
    """The tips of what only this folder leads to, apart from HEAD.

    An inner repository has branches and a stash of its own. The top one shares the user's.
    """
    if inner:
        wanted = ["--all", "--reflog"]
    else:
        visited = git.line("rev-list", "--walk-reflogs", "HEAD", may_fail=True).split()
        wanted = [*dict.fromkeys(visited), "--glob=refs/worktree"]
    git_dir = git.path("HEAD").parent
    stashes = (git_dir / name for name in _AUTOSTASHES)
    wanted += [path.read_text(encoding="ascii").strip() for path in stashes if path.is_file()]
    known = ["--not", "HEAD"] + ([] if inner else ["--branches", "--tags", "--remotes"])
    lines = git.line("rev-list", "--ignore-missing", "--parents", *wanted, *known).splitlines()
    parents = {parent for line in lines for parent in line.split()[1:]}
    return [commit for line in lines if (commit := line.split()[0]) not in parents]


def unnamed(worktree: Worktree, git: Git) -> list[str]:
    """Each inner repository's branches and stashes. A save keeps their commits, not their names."""
    found = []
    for path in filter(None, worktree.saved):
        inside = git.at(worktree.top).at(path)
        branches = inside.line(
            "for-each-ref", "--format=%(refname:short) %(objectname:short)", "refs/heads"
        )
        stashes = inside.line("stash", "list", "--format=%gd %h")
        for line in branches.splitlines() + stashes.splitlines():
            name, _, commit = line.rpartition(" ")
            found.append(f"{name} in {path} is {commit}")
    return found
