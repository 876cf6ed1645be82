"""What a worktree may have the last copy of, though its state shows no sign of it."""

import filecmp
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git, joined
from reprise_nvim.worktrees.state import read_state, scratch_index
from reprise_nvim.worktrees.worktree import Worktree

_LOSSLESS = ("unspecified", "unset", "lfs")
"""Values of the `filter` attribute. Trying LFS would write every large file once more."""


def has_lost_base(worktree: Worktree, git: Git) -> bool:
    """Whether the main folder no longer has uncommitted work that the worktree began with."""
    for path, base in worktree.bases.items():
        main = git.at(worktree.main).at(path)
        if not (main_tree(str(main.folder)) and main.resolve(f"{base}^{{commit}}")):
            return True
        head = main.resolve(f"{base}^")
        began = filter(None, (base, main.resolve(f"{worktree.refs}index")))
        if wanted := {blob for commit in began for blob in _new_blobs(main, head, commit)}:
            now, _ = read_state(main)
            stashes = main.line("rev-list", "--walk-reflogs", "refs/stash", may_fail=True).split()
            holders = filter(None, (*now, *stashes, "--branches", head and f"^{head}"))
            if wanted - set(
                main.line("rev-list", "--objects", "--no-object-names", *holders).split()
            ):
                return True
    return False


def _new_blobs(git: Git, head: str, commit: str) -> Iterator[str]:
    old = head or git.line("mktree")
    for change in git.fields("diff-tree", "-z", "-r", "--no-renames", old, commit)[::2]:
        _, mode, before, after, how = change.split()
        if how != "D" and mode != "160000" and before != after:
            yield after


def filtered(worktree: Worktree, git: Git) -> list[str]:
    """The files that a checkout of its saved state would not give back, for their clean filter."""
    return [
        os.path.join(path, name)
        for path, state in worktree.saved.items()
        if main_tree(os.path.join(worktree.top, path))
        for name in _filtered_in(git.at(worktree.top).at(path), state.files)
    ]


def _filtered_in(git: Git, tree: str) -> list[str]:
    names = git.run("ls-tree", "-z", "-r", "--name-only", tree)
    found = git.fields("check-attr", "-z", "--stdin", "filter", stdin=names)
    paths = [p for p, value in zip(found[::3], found[2::3], strict=True) if value not in _LOSSLESS]
    paths = [p for p in paths if (file := git.folder / p).is_file() and not file.is_symlink()]
    if not paths:
        return []
    with scratch_index(git) as scratch, tempfile.TemporaryDirectory(prefix="reprise-") as copies:
        scratch.run("read-tree", "--no-sparse-checkout", tree)
        flags = ("-z", "--stdin", "--ignore-skip-worktree-bits", f"--prefix={copies}/")
        scratch.run("checkout-index", *flags, stdin=joined(paths), may_fail=True)
        _, different, missing = filecmp.cmpfiles(git.folder, copies, paths, shallow=False)
    return different + missing


def has_idle_submodule(worktree: Worktree, git: Git, modules: Path) -> bool:
    """After `git submodule deinit` or `git rm`, only git's `modules` folder has its commits."""
    if not modules.is_dir():
        return False
    folders = (Path(worktree.top, path) for path in {**worktree.fresh, **worktree.saved})
    in_use = {git.at(each).path("HEAD").parent for each in folders if main_tree(str(each))}
    return any(each not in in_use for each in _repositories_in(modules))


def _repositories_in(folder: Path) -> Iterator[Path]:
    for each in filter(Path.is_dir, folder.glob("*")):
        if (each / "HEAD").is_file():
            yield each.resolve()
            yield from _repositories_in(each / "modules")
        else:  # a submodule's name may have slashes
            yield from _repositories_in(each)
