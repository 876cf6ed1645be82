"""What we know of each worktree that we made. It is a file beside it, which outlasts it.

Every session whose folder lies in `data_dir/worktrees/NAME` belongs to the worktree NAME.
"""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from reprise_nvim.model.fields import Json
from reprise_nvim.store.projects import WORKTREES, record_beside, upwards

Stage = Literal["planned", "made", "ready", "leaving", "discarded"]
"""While it is planned or leaving, only some of its files are there, and they are nobody's work.
Once it is made, its setup has yet to run."""


class State(NamedTuple):
    """One repository's folder at one moment."""

    head: str  # empty if it has no commit
    staged: str  # the tree of its index
    files: str  # the tree of its files, tracked or not, without ignored ones


@dataclass(frozen=True)
class Worktree:
    """Each dictionary of repositories goes by their paths below the top one, which is ""."""

    name: str
    top: str
    main: str
    """The top of the folder that it began from, and that its work goes back to."""
    project: str
    stage: Stage = "planned"
    bases: dict[str, str] = field(default_factory=dict)
    """The commit of the state that each repository began with. Its parent was HEAD."""
    saved: dict[str, State] = field(default_factory=dict)
    """What it would be made again with."""
    fresh: dict[str, State] = field(default_factory=dict)
    """How it was before anybody worked in it."""
    worked_in: bool = False
    """A save has found it otherwise."""
    ignored: dict[str, str] = field(default_factory=dict)
    """A digest of each ignored file or folder that making it again would bring back."""
    keeping: list[str] = field(default_factory=list)
    """Paths that outlast the folder. Each is among its kept files, or has yet to move there."""
    merges: list[Json] = field(default_factory=list)
    """Those that still held when their sessions were deleted."""

    @property
    def whole(self) -> bool:
        """As far as we know: it may have been removed by hand."""
        return self.stage in ("made", "ready")

    @property
    def exists(self) -> bool:
        return self.whole and os.path.exists(f"{self.top}/.git")

    @property
    def gone(self) -> bool:
        """It was there, and has been discarded or removed by hand."""
        return self.stage != "planned" and not self.exists

    @property
    def refs(self) -> str:
        """The prefix of its refs, in each of the main folder's repositories. They go with it."""
        return f"refs/reprise/worktrees/{self.name}/"

    def again(self) -> "Worktree":
        """As its record has it now."""
        return read(self.top) or self

    def beside(self, suffix: str) -> Path:
        return Path(f"{self.top}.{suffix}")

    def inside(self, path: str) -> str:
        """The counterpart of a path in the main folder. Any other path stays as it is."""
        return path if is_under(path, self.top) else carried(path, self.main, self.top)

    def outside(self, path: str) -> str:
        return carried(path, self.top, self.main)

    def to_data(self) -> Json:
        """As a session's note has it."""
        return {"name": self.name, "top": self.top, "main": self.main, "bases": self.bases}


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def carried(path: str, old: str, new: str) -> str:
    return new + path.removeprefix(old) if is_under(path, old) else path


def short(path: str) -> str:
    return carried(path, os.path.expanduser("~").rstrip(os.sep) or "~", "~")


def home(data_dir: Path) -> Path:
    return Path(os.path.realpath(data_dir), WORKTREES)


def around(folder: str) -> Worktree | None:
    """The worktree of ours that holds this folder, or once did."""
    return next(filter(None, map(read, upwards(folder))), None) if WORKTREES in folder else None


def read(top: str) -> Worktree | None:
    """None unless we made it."""
    try:
        data: Json = {**record_beside(top), "top": top}
        for name in ("saved", "fresh"):
            data[name] = {path: State(*state) for path, state in data[name].items()}
        return Worktree(**data)
    except (KeyError, TypeError):
        return None


def every(data_dir: Path) -> list[Worktree]:
    tops = (str(path.with_suffix("")) for path in sorted(home(data_dir).glob("*.json")))
    return list(filter(None, map(read, tops)))


def write(worktree: Worktree) -> Worktree:
    """On the disk when it returns: a folder may be removed on the strength of it."""
    partial = worktree.beside("partial")
    with partial.open("w", encoding="ascii") as file:
        json.dump(asdict(worktree), file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(worktree.beside("json"))
    return worktree


def update(worktree: Worktree, **changes: Any) -> Worktree:
    with one_at_a_time(Path(worktree.top).parent):
        return write(replace(worktree.again(), **changes))


@contextlib.contextmanager
def exclusively(worktree: Worktree) -> Iterator[Worktree]:
    """To make or save it. Gives it as it is by then."""
    worktree.beside("busy").touch()
    with one_at_a_time(worktree.beside("busy")):
        yield worktree.again()


@contextlib.contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """Among threads and Neovims."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # NFS locks no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
