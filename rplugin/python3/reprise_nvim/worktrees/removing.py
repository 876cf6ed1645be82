"""Taking a worktree away. The caller has seen to it that it is saved, and that nobody uses it."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import ignored
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Worktree, one_at_a_time, update

_MODULES = ".git-modules"
"""Among the kept files: where git had the repositories of submodules that were added there."""


def gained(worktree: Worktree, git: Git) -> list[str]:
    """The ignored files and folders that are new or changed since it was made and set up."""
    now = ignored.inventory(git.at(worktree.top), worktree.saved)
    return sorted(path for path, digest in now.items() if worktree.ignored.get(path) != digest)


def has_repository(worktree: Worktree, git: Git) -> bool:
    """Not if the main folder is gone, or another repository has taken its place."""
    return bool(main_tree(worktree.main)) and (
        not worktree.bases
        or bool(git.at(worktree.main).resolve(f"{worktree.bases['']}^{{commit}}"))
    )


def require_repository(worktree: Worktree, git: Git) -> None:
    if not has_repository(worktree, git):
        raise WorktreeError(
            f"{worktree.name} was made from the repository in {worktree.main}, which is not there "
            "now. If it has moved, run :Reprise relocate in its new place."
        )


def refuse_stranger(worktree: Worktree) -> None:
    """A folder may have taken the place of one that is gone."""
    if worktree.gone and worktree.stage != "leaving" and os.path.lexists(worktree.top):
        if any(ignored.files_under(Path(worktree.top))):
            raise WorktreeError(f"{worktree.top} has files, but is no worktree now. Move it away.")
        _delete(Path(worktree.top))


def remove(worktree: Worktree, git: Git, keep: Iterable[str] = ()) -> Worktree:
    """It can be made again. The paths in `keep` are set aside, and come back then."""
    require_repository(worktree, git)
    refuse_stranger(worktree)
    kept, top = worktree.beside("kept"), Path(worktree.top)
    modules = registration(worktree, git) / "modules"
    moves = [(top / path, kept / path) for path in keep]
    for old, new in moves + [(modules, kept / _MODULES)] * bool(moves):
        if os.path.lexists(old):
            _delete(new)
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)
    if not top.exists():
        keep_what_is_left(worktree, git)
    remove_folder(update(worktree, stage="leaving"), git)
    return update(worktree, stage="discarded")


def put_back_kept(worktree: Worktree, git: Git) -> None:
    kept = worktree.beside("kept")
    if (kept / _MODULES).exists():
        (kept / _MODULES).rename(registration(worktree, git) / "modules")
    if kept.exists():
        _move_into(kept, Path(worktree.top))


def _move_into(old: Path, new: Path) -> None:
    if all(path.is_dir() and not path.is_symlink() for path in (old, new)):
        for name in os.listdir(old):
            _move_into(old / name, new / name)
        old.rmdir()
    else:
        _delete(new)
        old.rename(new)


def registration(worktree: Worktree, git: Git) -> Path:
    """Git's own folder for it, in the main repository. It need not exist."""
    return git.at(worktree.main).path("worktrees") / worktree.name


def keep_what_is_left(worktree: Worktree, git: Git) -> None:
    """The folder is gone. Its next save must not let go of commits that only its past leads to."""
    main = git.at(worktree.main)
    tips = [(main.at(path), f"{worktree.refs}saved") for path in worktree.bases]
    for repository, name in [*tips, (main, f"worktrees/{worktree.name}/HEAD")]:
        if main_tree(str(repository.folder)) and (commit := repository.resolve(name)):
            repository.run("update-ref", f"{worktree.refs}earlier/{commit[:12]}", commit)


def remove_folder(worktree: Worktree, git: Git) -> None:
    """Its record must say first that it is not whole, so that a kill leaves no half to work in.

    It is not renamed out of the way: a Neovim in it would go along, and its sessions follow.
    """
    _delete(Path(worktree.top))
    if main_tree(worktree.main):
        entry = registration(worktree, git)
        with one_at_a_time(git.at(worktree.main).path("objects")):
            if linked_folder(entry) == worktree.top:  # the name may be that of the user's own
                _delete(entry)
            with contextlib.suppress(OSError):
                entry.parent.rmdir()


def linked_folder(entry: Path) -> str | None:
    """The worktree that one of git's registrations is for."""
    try:
        link = os.fsdecode((entry / "gitdir").read_bytes()).removesuffix("\n")
    except OSError:
        return None
    return os.path.dirname(os.path.normpath(entry / link))


def forget(worktree: Worktree, git: Git) -> None:
    """Leave nothing of it: no folder, no refs, no record."""
    refuse_stranger(worktree)
    remove_folder(update(worktree, stage="leaving"), git)
    for repository in map(git.at(worktree.main).at, {**worktree.fresh, **worktree.bases}):
        if main_tree(str(repository.folder)):
            deletions = repository.run("for-each-ref", "--format=delete %(refname)", worktree.refs)
            repository.run("update-ref", "--stdin", stdin=deletions)
    for suffix in ("kept", "scratch", "partial", "json", "busy", "lock"):
        _delete(worktree.beside(suffix))


def _delete(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        return path.unlink(missing_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # some tools leave folders that cannot be written
        for folder, _, _ in os.walk(path):
            os.chmod(folder, stat.S_IRWXU)
        shutil.rmtree(path)
    return None
