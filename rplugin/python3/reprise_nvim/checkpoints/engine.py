"""The checkpoint engine's interface. `values` has the types that it returns.

    session = Checkpoints(data_dir).session(session_id, root)
    session.snapshot("1-before")
    ...  # The turn runs.
    session.snapshot("1-after")
    plan = session.plan_restore("1-before", "1-after")
    undo = session.restore("1-before", plan.safe, backup="1-undo")
    redo = session.restore("1-undo", undo.restored, backup="1-redo")

Every call blocks, is safe from any thread or process, and raises only `CheckpointError`. Calls for
one root take turns. The objects hold no state, so they are free to make.

Not covered: ignored files that the user's repository does not track, nested repositories,
unreadable and special files, and `data_dir`.
"""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.checkpoints.capture import capture
from reprise_nvim.checkpoints.repository import Repository, locked
from reprise_nvim.checkpoints.restore import restore_paths
from reprise_nvim.checkpoints.retention import WARM_UP_REF, drop_refs, prune_store
from reprise_nvim.checkpoints.snapshot import Snapshot, changes_between, plan_between
from reprise_nvim.checkpoints.values import (
    Change,
    CheckpointError,
    Limits,
    RestorePlan,
    RestoreResult,
)

MAX_NAME_BYTES = 120


class Checkpoints:
    """All the checkpoints under one `data_dir`: a private repository for each root folder."""

    def __init__(self, data_dir: str | Path, limits: Limits | None = None) -> None:
        self._store = Path(data_dir).absolute() / "checkpoints"
        self._limits = limits or Limits()

    def session(self, session_id: str, root: str | Path) -> "SessionCheckpoints":
        return SessionCheckpoints(self._store, self._limits, session_id, Path(root).absolute())

    def drop(self, session_id: str) -> None:
        """Delete a session's snapshots, and every file version that only they held."""
        with _as_checkpoint_error():
            drop_refs(self._store, _ref_prefix(session_id))

    def prune(self) -> None:
        """Delete snapshots past the age limit, then the oldest until the store fits its size."""
        with _as_checkpoint_error():
            prune_store(self._store, self._limits)


@dataclass(frozen=True)
class SessionCheckpoints:
    """One session's snapshots of one root. The caller names them, and a name is used once."""

    _store: Path
    _limits: Limits
    _session_id: str
    _root: Path

    def warm_up(self) -> None:
        """Do the slow first read of the root ahead of time. It serves every session."""
        with self._open() as (repository, root):
            repository.write_ref(WARM_UP_REF, self._capture(repository, root))

    def snapshot(self, name: str) -> None:
        with self._open() as (repository, root):
            self._take(repository, root, name)

    def names(self) -> set[str]:
        """The snapshots that exist. Pruning can take a turn's first and leave its second."""
        with self._open() as (repository, _):
            prefix = _ref_prefix(self._session_id)
            return {_decode(ref.removeprefix(prefix)) for ref in repository.refs(prefix)}

    def changes(self, before: str, after: str) -> list[Change]:
        """What differs, in path order. A path that either snapshot left out is not listed."""
        with self._open() as (repository, _):
            return changes_between(self._load(repository, before), self._load(repository, after))

    def read(self, name: str, path: str) -> bytes | None:
        """A file's bytes or a symlink's target; None if the snapshot has no file there."""
        _check_paths([path])
        with self._open() as (repository, _):
            return self._load(repository, name).read(path)

    def plan_restore(self, before: str, after: str) -> RestorePlan:
        """The paths to restore from `before` to revert its changes up to `after`."""
        with self._open() as (repository, root):
            old, new = self._load(repository, before), self._load(repository, after)
            paths = [change.path for change in changes_between(old, new)]
            now = Snapshot(repository, self._capture(repository, root, paths))
            return plan_between(old, new, now, paths)

    def restore(self, name: str, paths: Iterable[str], *, backup: str) -> RestoreResult:
        """Take the snapshot `backup`, then make each path as `name` has it, or delete it.

        Restoring the same paths from `backup` reverses this. A path that fails stops no other.
        """
        chosen = set(paths)
        _check_paths(chosen)
        with self._open() as (repository, root):
            source = self._load(repository, name)
            now = self._take(repository, root, backup, list(filter(source.covers, chosen)))
            return restore_paths(root, source, Snapshot(repository, now), chosen)

    @contextmanager
    def _open(self) -> Iterator[tuple[Repository, Path]]:
        with _as_checkpoint_error():
            root = Path(os.path.realpath(self._root))
            key = hashlib.sha256(os.fsencode(root)).hexdigest()[:20]
            with locked(self._store / f"{key}.git") as repository:
                yield repository, root

    def _ref(self, name: str) -> str:
        return _ref_prefix(self._session_id) + _encode(name)

    def _load(self, repository: Repository, name: str) -> Snapshot:
        oid = repository.read_ref(self._ref(name))
        if not oid:
            raise CheckpointError(f"There is no checkpoint {name!r}; it may have been pruned.")
        return Snapshot(repository, oid)

    def _take(
        self, repository: Repository, root: Path, name: str, include: Collection[str] = ()
    ) -> str:
        if repository.read_ref(self._ref(name)):
            raise CheckpointError(f"There is already a checkpoint {name!r}.")
        oid = self._capture(repository, root, include)
        repository.write_ref(self._ref(name), oid)
        repository.delete_ref(WARM_UP_REF)
        return oid

    def _capture(self, repository: Repository, root: Path, include: Collection[str] = ()) -> str:
        if reason := _unfit_reason(root, self._store):
            raise CheckpointError(f"No checkpoints for {root}: {reason}.")
        return capture(repository, root, self._store.parent, self._limits, include)


def _unfit_reason(root: Path, store: Path) -> str | None:
    if not root.is_dir():
        return "there is no such folder"
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(root):
        return "it is your home directory, or holds it. Work in a project's folder"
    if ".git" in root.parts or root.is_relative_to(os.path.realpath(store)):
        return "it is part of a git repository's own files"
    return None


def _check_paths(paths: Iterable[str]) -> None:
    for path in paths:
        if "\0" in path or not {"", ".", "..", ".git"}.isdisjoint(path.split("/")):
            raise CheckpointError(f"Expected a file's path relative to the root, got {path!r}.")


def _ref_prefix(session_id: str) -> str:
    return f"refs/{_encode(session_id)}/"


def _encode(name: str) -> str:
    """Hex, so that any text makes a valid ref, also on a file system that ignores case."""
    data = name.encode(errors="surrogatepass")
    if not 0 < len(data) <= MAX_NAME_BYTES:
        raise CheckpointError(f"Expected a name of 1 to {MAX_NAME_BYTES} bytes, got {name!r}.")
    return data.hex()


def _decode(name: str) -> str:
    return bytes.fromhex(name).decode(errors="surrogatepass")


@contextmanager
def _as_checkpoint_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CheckpointError(f"Checkpoints failed: {error}") from error
