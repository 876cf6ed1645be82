"""Taking a worktree away. The caller has seen to it that it is saved, and that nobody uses it."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path, PurePath

from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import ignored, last_copies
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Stage, Worktree, one_at_a_time, update

_MODULES = ".git-modules"
"""Among the kept files: where git had the repositories of submodules that were added there."""


def gained(worktree: Worktree, git: Git) -> list[str]:
    """The ignored files and folders that making it again would not bring back."""
    now = ignored.inventory(git.at(worktree.top), worktree.saved)
    last = ignored.last_copies(worktree)
    return sorted(p for p, digest in now.items() if worktree.ignored.get(p) != digest or p in last)


def kept_unasked(worktree: Worktree, git: Git) -> list[str]:
    """Work that belongs to its state, but that a save does not reach."""
    inner = [f"{path}/.git/modules" for path in worktree.saved if path]
    places = {path: _place(worktree, git, path) for path in (_MODULES, *inner)}
    idle = [
        p for p, at in places.items() if at and last_copies.has_idle_submodule(worktree, git, at)
    ]
    return idle + last_copies.filtered(worktree, git)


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


def lock_reason(worktree: Worktree, git: Git) -> str | None:
    """None unless `git worktree lock` holds it. Git also locks one while it adds it."""
    entry = _own_registration(worktree, git) if worktree.whole else None
    if entry and (entry / "locked").exists():
        return (entry / "locked").read_text(errors="replace").strip()
    return None


def refuse_locked(worktree: Worktree, git: Git) -> None:
    if (reason := lock_reason(worktree, git)) is not None:
        why = f" ({reason})" if reason else ""
        raise WorktreeError(
            f"{worktree.name} is locked{why}. `git worktree unlock {worktree.name}` frees it."
        )


def remove(worktree: Worktree, git: Git, keep: Iterable[str] = ()) -> Worktree:
    """It can be made again. The paths in `keep` are set aside, and come back then."""
    worktree = take_down(worktree.again(), git, "leaving", keep)
    return update(worktree, stage="discarded")


def take_down(worktree: Worktree, git: Git, stage: Stage, keep: Iterable[str] = ()) -> Worktree:
    """The record says what to keep before anything moves, so whoever goes on after a kill knows."""
    require_repository(worktree, git)
    refuse_stranger(worktree)
    refuse_locked(worktree, git)
    if worktree.stage != "planned" and not worktree.exists:
        keep_what_is_left(worktree, git)
    keeping = worktree.keeping
    if worktree.whole:
        paths = {path.removesuffix("/") for path in keep}
        paths |= {*kept_unasked(worktree, git), *[_MODULES] * bool(paths)}
        keeping = sorted(p for p in paths if paths.isdisjoint(map(str, PurePath(p).parents)))
    remove_folder(worktree := update(worktree, stage=stage, keeping=keeping), git)
    return worktree


def _place(worktree: Worktree, git: Git, path: str) -> Path | None:
    """Where a kept path belongs."""
    if path != _MODULES:
        return Path(worktree.top, path)
    return entry / "modules" if (entry := _own_registration(worktree, git)) else None


def _set_aside(worktree: Worktree, git: Git) -> None:
    for path in worktree.keeping:
        old, new = _place(worktree, git, path), worktree.beside("kept") / path
        if old and os.path.lexists(old) and not os.path.lexists(new):
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)


def put_back_kept(worktree: Worktree, git: Git) -> None:
    """While it is still planned: if that is cut off, they are set aside again."""
    kept = worktree.beside("kept")
    for path in worktree.keeping:
        if os.path.lexists(kept / path) and (new := _place(worktree, git, path)):
            _delete(new)
            new.parent.mkdir(parents=True, exist_ok=True)
            (kept / path).rename(new)
    for folder, _, _ in os.walk(kept, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def registration(worktree: Worktree, git: Git) -> Path:
    """Git's own folder for it, in the main repository. It need not exist."""
    return git.at(worktree.main).path("worktrees") / worktree.name


def _own_registration(worktree: Worktree, git: Git) -> Path | None:
    """The name may be that of the user's own."""
    entry = registration(worktree, git) if main_tree(worktree.main) else None
    return entry if entry and linked_folder(entry) == worktree.top else None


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
    _set_aside(worktree, git)
    _delete(Path(worktree.top))
    if main_tree(worktree.main):
        with one_at_a_time(git.at(worktree.main).path("objects")):
            if entry := _own_registration(worktree, git):
                _delete(entry)
            with contextlib.suppress(OSError):
                registration(worktree, git).parent.rmdir()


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
    for suffix in ("kept", "copied", "scratch", "partial", "json", "busy", "lock"):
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
