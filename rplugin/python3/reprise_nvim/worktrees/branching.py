"""Keeping a worktree's work as a branch of the user's."""

import os
from dataclasses import dataclass

from reprise_nvim.checkpoints.repository import Entry
from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.sides import require_on_disk
from reprise_nvim.worktrees.state import read_states, share
from reprise_nvim.worktrees.trees import GITLINK, edits_between, with_entries
from reprise_nvim.worktrees.worktree import Worktree


@dataclass(frozen=True)
class Branch:
    start: str  # The commit that the main folder was at, abbreviated.
    commits: int  # Since then.
    users_files: list[str]  # Those that had uncommitted changes in the base, and still differ.
    inner: list[str]  # The repositories that got a branch of that name too.
    left_out: list[str]


def make_branch(worktree: Worktree, git: Git, name: str, message: str) -> Branch:
    """At the worktree's commits, and one more for all that is not committed there."""
    require_on_disk(worktree)
    main, top = git.at(worktree.main), git.at(worktree.top)
    if main.line("check-ref-format", "--branch", name, may_fail=True) != name or not name:
        raise WorktreeError(f"Git does not take “{name}” as the name of a branch.")
    states, ref = read_states(top), f"refs/heads/{name}"
    known = [
        path for path in states if path in worktree.bases and main_tree(str(main.folder / path))
    ]
    tips: dict[str, str] = {}
    has_work, users_files = list[str](), list[str]()
    for path in reversed(known):  # An outer one points to the tips of those in it.
        inside, state, base = top.at(path), states[path], worktree.bases[path]
        tree = with_entries(inside, state.files, _links(inside, state.files, path, tips))
        tips[path] = state.head
        if tree != inside.resolve(f"{state.head}^{{tree}}"):
            tips[path] = _commit(inside, tree, state.head, message)
        if not (start := inside.resolve(f"{base}^")) or tips[path] != start:
            has_work.append(path)
        if start:
            dirty = edits_between(inside, start, base).keys() & edits_between(inside, start, tree)
            users_files += [os.path.join(path, each) for each in sorted(dirty)]
    if "" not in has_work:
        raise WorktreeError(f"There is no work in {worktree.name} to keep.")
    for path in has_work:
        if main.at(path).resolve(ref):
            where = f" in {path}" * bool(path)
            raise WorktreeError(f"There is already a branch {name}{where}. Choose another name.")
    for path in has_work:
        share(worktree, git, path, tips[path])
        main.at(path).run("update-ref", "-m", f"From {worktree.name}", ref, tips[path], "")
    start = main.line("rev-parse", "--short", f"{worktree.bases['']}^")
    count = int(main.line("rev-list", "--count", f"{start}..{tips['']}"))
    left_out = [path for path in states if path not in known]
    return Branch(start, count, users_files, has_work[:-1], left_out)


def _links(git: Git, tree: str, path: str, tips: dict[str, str]) -> dict[str, Entry | None]:
    rows = git.fields("ls-tree", "-z", "-r", "-d", tree) if tips else []
    names = (row.partition("\t")[2] for row in rows if row.startswith(GITLINK))
    return {n: Entry(GITLINK, tip) for n in names if (tip := tips.get(os.path.join(path, n)))}


def _commit(git: Git, tree: str, head: str, message: str) -> str:
    """In the user's name, if git knows it."""
    if not git.run("var", "GIT_COMMITTER_IDENT", may_fail=True):
        return git.commit(tree, [head], message)
    parent = ("-p", head) if head else ()
    return git.line("commit-tree", "--no-gpg-sign", *parent, "-m", message, tree)
