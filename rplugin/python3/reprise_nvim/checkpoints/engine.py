"""The checkpoint engine's interface. `values` has the types that it returns.

    session = Checkpoints(data_dir).session(session_id, root)
    session.snapshot("1-before")
    ...  # The turn runs.
    session.snapshot("1-after")
    changes = session.changes("1-before", "1-after")
    plan = session.plan({change.path: Target("1-before", [change.new]) for change in changes})
    undo = session.restore({"1-before": plan.safe}, backup="1-undo")
    redo = session.restore({"1-undo": undo.restored}, backup="1-redo")

Every call blocks, is safe from any thread or process, and raises only `CheckpointError`. Calls for
one root take turns. The objects hold no state, so they are free to make.

Not covered: ignored files that the user's repository does not track, nested repositories,
unreadable and special files, and `data_dir`.
"""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.checkpoints.capture import capture
from reprise_nvim.checkpoints.overlap import Span
from reprise_nvim.checkpoints.repository import Entry, Repository, locked
from reprise_nvim.checkpoints.restore import restore_all
from reprise_nvim.checkpoints.retention import WARM_UP_REF, drop_refs, prune_store
from reprise_nvim.checkpoints.snapshot import Snapshot, changes_between, plan_restore
from reprise_nvim.checkpoints.values import (
    Announce,
    Change,
    CheckpointError,
    Limits,
    RestorePlan,
    RestoreResult,
    Target,
    Version,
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
    """One session's snapshots of one root. The caller names them, each name once."""

    _store: Path
    _limits: Limits
    _session_id: str
    _root: Path

    def warm_up(self) -> None:
        """Do the slow first read of the root ahead of time. It serves every session."""
        with self._open() as (repository, root):
            repository.write_ref(WARM_UP_REF, self._capture(repository, root))

    def snapshot(self, name: str, *, replace: bool = False) -> str:
        """Return an id, which is the same for two snapshots between which nothing changed."""
        with self._open() as (repository, root):
            if replace:
                repository.delete_ref(self._ref(name))
            return self._take(repository, root, name)

    def begin_span(self) -> Span:
        with _as_checkpoint_error():
            return Span(self._store / "spans", os.path.realpath(self._root))

    def names(self) -> set[str]:
        """The snapshots that exist. Pruning can take a turn's first and leave its second."""
        with self._open() as (repository, _):
            prefix = _ref_prefix(self._session_id)
            return {_decode(ref.removeprefix(prefix)) for ref in repository.refs(prefix)}

    def changes(self, before: str, after: str) -> list[Change]:
        """What differs, in path order. A path that either snapshot left out is not listed."""
        with self._open() as (repository, _):
            return changes_between(self._load(repository, before), self._load(repository, after))

    def read(self, name: str, paths: Sequence[str], most_bytes: int) -> list[bytes | None]:
        """Each file's bytes or symlink's target; None where there is no file, or a larger one."""
        with self._open() as (repository, _):
            snapshot = self._load(repository, name)
            oids = {path: entry.oid for path in paths if (entry := snapshot.file(path))}
            blobs = zip(oids, repository.read_blobs(list(oids.values())), strict=True)
            found = {path: data for path, data in blobs if len(data) <= most_bytes}
            return [found.get(path) for path in paths]

    def versions(self, paths: Collection[str]) -> dict[str, Version]:
        """What is on disk now, for those of the paths that a snapshot can cover."""
        with self._open() as (repository, root):
            now = Snapshot(repository, self._capture(repository, root, paths))
            return {path: now.version(path) for path in paths if now.covers(path)}

    def plan(self, targets: Mapping[str, Target]) -> RestorePlan:
        """What it takes to bring the paths to their targets. That can involve further paths."""
        with self._open() as (repository, root):
            names = {target.snapshot for target in targets.values()}
            sources = {name: self._load(repository, name) for name in names}
            now = Snapshot(repository, self._capture(repository, root, list(targets)))
            return plan_restore(targets, sources, now)

    def restore(
        self, paths: Mapping[str, Collection[str]], *, backup: str, announce: Announce | None = None
    ) -> RestoreResult:
        """Take the snapshot `backup`, then make each path as the snapshot that it is listed under
        has it, or delete it. List the newest snapshot first.

        Restoring the same paths from `backup` reverses this. A path that fails stops no other.
        """
        _check_paths(path for chosen in paths.values() for path in chosen)
        with self._open() as (repository, root):
            steps = [(self._load(repository, name), chosen) for name, chosen in paths.items()]
            include = [path for source, chosen in steps for path in chosen if source.covers(path)]
            now = Snapshot(repository, self._take(repository, root, backup, include))
            return restore_all(root, steps, now, announce, self.begin_span())

    def rewrite(
        self, path: str, old: bytes, new: bytes, *, backup: str, announce: Announce | None = None
    ) -> RestoreResult:
        """Like `restore`, but gives a file that holds `old` the bytes `new`."""
        _check_paths([path])
        with self._open() as (repository, root):
            oid = self._take(repository, root, backup, [path])
            now, source = Snapshot(repository, oid), Snapshot(repository, oid)
            entry = now.file(path)
            if not entry or entry.oid != repository.write_object("blob", old):
                return RestoreResult({}, {path: "it has just changed on disk"})
            source.entries[path] = Entry(entry.mode, repository.write_object("blob", new))
            return restore_all(root, [(source, [path])], now, announce, self.begin_span())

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
