"""Making a worktree, for the first time or again."""

import contextlib
import itertools
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from reprise_nvim.checkpoints.values import MB
from reprise_nvim.store.projects import locate, main_tree
from reprise_nvim.worktrees import ignored, removing, users
from reprise_nvim.worktrees.git import Git, WorktreeError, joined
from reprise_nvim.worktrees.state import read_states, scratch_index
from reprise_nvim.worktrees.worktree import (
    State,
    Worktree,
    exclusively,
    home,
    is_under,
    one_at_a_time,
    update,
    write,
)

OLDEST_GIT = (2, 34)
SPARE_BYTES = 100 * MB
_BLOCK_BYTES = 4096

_COLOURS = "amber ashen azure coral ebony green hazel ivory jade lilac olive pearl ruby rust teal"
_TREES = (
    "alder aspen beech birch cedar elm fig fir holly larch lime maple oak palm pear pine plum "
    "rowan teak yew"
)
_OF_ITS_PLACE = (
    *("core.worktree", "core.bare", "core.repositoryformatversion", "core.sparsecheckout"),
    *("core.filemode", "core.logallrefupdates", "extensions.", "branch.", "lfs.storage"),
)
"""Settings that an inner repository does not take over from the user's."""
_UNDER_WAY = {
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase",
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
}


def plan(data_dir: Path, git: Git) -> tuple[Worktree, BinaryIO]:
    """Choose a worktree's name and place for git's folder. It is quick, and gives a hold on it."""
    version = git.line("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise WorktreeError(f"Worktrees need git {OLDEST_GIT[0]}.{OLDEST_GIT[1]}, not {version}.")
    if locate(str(git.folder)).project == str(git.folder) and not main_tree(str(git.folder)):
        raise WorktreeError(f"A worktree needs a git repository, and {git.folder} is in none.")
    git = git.at(os.path.realpath(git.line("rev-parse", "--show-toplevel")))
    main, place = str(git.folder), home(data_dir)
    if not git.resolve("HEAD"):
        raise WorktreeError(f"A worktree needs a commit, and {main} has none yet.")
    refuse_half_done(git)
    if is_under(str(place), main) and not git.run("check-ignore", str(place), may_fail=True):
        raise WorktreeError(f"Worktrees go in {place}, inside this repository. Have git ignore it.")
    place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    place.mkdir(mode=0o700, exist_ok=True)
    with one_at_a_time(place):
        name = _free_name(place, git)
        worktree = Worktree(name, str(place / name), main, locate(main).project)
        held = users.hold(worktree)  # or another Neovim would clear it away as unused
        assert held, "nobody else knows the name yet"
        return write(worktree), held


def refuse_half_done(git: Git) -> None:
    git_dir = git.path("HEAD").parent
    what = next((what for name, what in _UNDER_WAY.items() if (git_dir / name).exists()), None)
    if what:
        raise WorktreeError(f"{what} is in progress in {git.folder}. Finish or abort it first.")
    if git.run("ls-files", "--unmerged"):
        raise WorktreeError(f"There are unresolved conflicts in {git.folder}. Resolve them first.")


def _free_name(place: Path, git: Git) -> str:
    refs = git.line("for-each-ref", "--format=%(refname)", "refs/reprise/worktrees/").split()
    taken = {path.stem for path in place.iterdir()} | {ref.split("/")[3] for ref in refs}
    taken |= {path.name for path in git.path("worktrees").glob("*")}
    pairs = [f"{colour}-{tree}" for colour in _COLOURS.split() for tree in _TREES.split()]
    random.shuffle(pairs)
    numbered = (f"{pair}-{number}" for number in itertools.count(2) for pair in pairs)
    return next(name for name in itertools.chain(pairs, numbered) if name not in taken)


def make(worktree: Worktree, git: Git) -> Worktree:
    """From the main folder's present state, or from the saved one if it has been made before."""
    with exclusively(worktree) as now:
        return now if now.exists else _make(now, git)


def _make(worktree: Worktree, git: Git) -> Worktree:
    main, top = git.at(worktree.main), Path(worktree.top)
    worktree = removing.take_down(worktree, git, "planned")
    with ThreadPoolExecutor(1) as background:  # Python works while git does
        size = background.submit(_size_of, main)
        states = worktree.saved or read_states(main)
    states = {path: state for path, state in states.items() if main_tree(str(main.folder / path))}
    extra = [
        os.path.join(path, each) for path in states for each in ignored.included(main.at(path))
    ]
    needed = size.result() + sum(_size_of(main.at(path)) for path in states if path)
    needed += sum(s.st_size for path in extra for _, s in ignored.files_under(main.folder / path))
    _check_room(needed, top.parent)
    if not worktree.bases:
        worktree = _keep_bases(worktree, main, states)
    try:
        for path, state in states.items():
            (_borrow if path else register)(main.at(path), top / path, state)
            _check_out(git.at(top / path), state)
        ignored.copy(extra, worktree)
    except BaseException:
        removing.remove_folder(worktree, git)
        raise
    copied = ignored.inventory(git.at(top), states) if extra else {}
    removing.put_back_kept(worktree, git)
    return update(worktree, stage="made", ignored=copied, keeping=[])


def _keep_bases(worktree: Worktree, main: Git, states: dict[str, State]) -> Worktree:
    """In this order, a kill leaves no ref that the record does not lead to, and no bare base."""
    worktree, bases = update(worktree, fresh=states), {}
    for path, state in states.items():
        git = main.at(path)
        base = bases[path] = git.commit(state.files, [state.head], f"Where {worktree.name} began")
        staged = git.commit(state.staged, [base], "The index")
        updates = f"update {worktree.refs}base {base}\nupdate {worktree.refs}index {staged}\n"
        git.run("update-ref", "--stdin", stdin=updates.encode())
    return update(worktree, bases=bases, saved=states)


def _size_of(git: Git) -> int:
    size = 0
    for path in git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        with contextlib.suppress(OSError):
            size += os.lstat(f"{git.folder}/{path}").st_size + _BLOCK_BYTES // 2
    return size


def _check_room(needed: int, place: Path) -> None:
    if (free := shutil.disk_usage(place).free) < needed + SPARE_BYTES:
        raise WorktreeError(
            f"Too little disk space for a worktree: it needs {(needed + SPARE_BYTES) // MB:,} MB, "
            f"and {place} has {free // MB:,} MB free. :checkhealth reprise lists the others."
        )


def register(main: Git, top: Path, state: State) -> None:
    with one_at_a_time(main.path("objects")):  # git trips over a worktree that is half added
        main.run("worktree", "add", "--quiet", "--detach", "--no-checkout", str(top), state.head)


def _borrow(original: Git, folder: Path, state: State) -> None:
    """An inner repository gets a new one that reads its objects, so nothing is fetched.

    In a linked worktree of it, `git submodule update` would redirect the user's own submodule.
    """
    folder.mkdir(parents=True, exist_ok=True)
    git, git_dir = original.at(folder), folder / ".git"
    git.run(
        "init", "--quiet", f"--object-format={original.line('rev-parse', '--show-object-format')}"
    )
    shared = original.path("objects").parent
    (git_dir / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (shared / name).is_file():
            shutil.copyfile(shared / name, git_dir / name)
    for setting in original.fields("config", "-z", "--local", "--list"):
        name, has_value, value = setting.partition("\n")
        if not name.startswith(_OF_ITS_PLACE):
            git.run("config", "--add", name, value if has_value else "true")
    lend_objects(original, git)
    if state.head:
        git.run("update-ref", "--no-deref", "HEAD", state.head)


def lend_objects(original: Git, borrower: Git) -> None:
    objects = original.path("objects")
    (borrower.path("objects") / "info").mkdir(exist_ok=True)
    (borrower.path("objects") / "info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    borrower.run("config", "lfs.storage", str(objects.parent / "lfs"))


def _check_out(git: Git, state: State) -> None:
    """The index is written once: git would read every new file again to write it a second time."""
    git.run("read-tree", "--reset", "-u", state.staged)
    if state.staged == state.files:
        return
    found = git.fields("diff-tree", "-z", "-r", "--name-status", state.staged, state.files)
    changes = dict(zip(found[1::2], found[::2], strict=True))
    for path in (git.folder / name for name, how in changes.items() if how == "D"):
        if not path.is_dir() or path.is_symlink():  # else it is a submodule's, and empty
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            os.removedirs(path if path.is_dir() else path.parent)
    with scratch_index(git) as scratch:
        scratch.run("read-tree", "--no-sparse-checkout", state.files)
        written = joined(name for name, how in changes.items() if how != "D")
        flags = ("-z", "--stdin", "--force", "--ignore-skip-worktree-bits")
        scratch.run("checkout-index", *flags, stdin=written)
