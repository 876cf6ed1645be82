"""The checkpoint engine's interface. `values` has the types that it returns.

    session = Checkpoints(data_dir).session(session_id, root)
    watch = session.begin("1-before")
    ...  # The turn runs.
    changes = session.finish(watch, ("1-before", "1-after"), report)[0].changes
    plan = session.plan({change.path: Target("1-before", [change.new]) for change in changes})
    session.restore(plan, backup="1-undo")  # Once the plan has no doubts.

Every call blocks, is safe from any thread or process, and raises only `CheckpointError`. Calls for
one repository take turns. The sessions of one root share a repository, and a session stays with
its own, so its root can move.

Not covered: ignored files that the user's repositories do not track, the parts past a limit,
unreadable and special files, every `.git`, and `data_dir`.
"""

import errno
import hashlib
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from reprise_nvim.checkpoints import text, traces
from reprise_nvim.checkpoints.authorship import Evidence, Saves
from reprise_nvim.checkpoints.cache import delete_cache
from reprise_nvim.checkpoints.capture import Present, Whole, capture
from reprise_nvim.checkpoints.ignore import stashes
from reprise_nvim.checkpoints.overlap import Span, is_turn_running
from reprise_nvim.checkpoints.planning import copied_from, plan_restore
from reprise_nvim.checkpoints.repository import Repository, locked
from reprise_nvim.checkpoints.restore import remove_leftovers, restore_all
from reprise_nvim.checkpoints.retention import WARM_UP_REF, drop_refs, prune_store
from reprise_nvim.checkpoints.scan import Folder
from reprise_nvim.checkpoints.snapshot import Snapshot, changes_between, differences
from reprise_nvim.checkpoints.values import (
    Announce,
    Change,
    CheckpointError,
    Consent,
    Limits,
    Lull,
    Moves,
    Recorded,
    Report,
    RestoreError,
    RestorePlan,
    Target,
    Version,
    mode_in,
    oid_in,
    version_of,
)
from reprise_nvim.model.merges import MAIN, WHOLE, in_place

MAX_NAME_BYTES = 120


class Checkpoints:
    """All the checkpoints under one `data_dir`: a private repository for each root folder."""

    def __init__(self, data_dir: str | Path, limits: Limits | None = None) -> None:
        self._store = Path(data_dir).absolute() / "checkpoints"
        self._limits = limits or Limits()

    def session(
        self, session_id: str, root: str | Path, ancestors: Sequence[str] = ()
    ) -> "SessionCheckpoints":
        """It can also read the snapshots of its `ancestors`, the sessions that it branched from."""
        folder = Path(root).absolute()
        return SessionCheckpoints(self._store, self._limits, session_id, folder, ancestors)

    def drop(self, session_id: str) -> None:
        """Delete a session's snapshots, and every file version that only they held."""
        with _as_checkpoint_error():
            for owner in (session_id, in_place(MAIN, session_id), in_place(WHOLE, session_id)):
                drop_refs(self._store, _ref_prefix(owner))

    def prune(self) -> None:
        """Delete snapshots past the age limit, then the oldest until the store fits its size."""
        with _as_checkpoint_error():
            prune_store(self._store, self._limits)


@dataclass(frozen=True)
class Watch:
    """The time between two snapshots. Tell `saves` and `span` what happens meanwhile."""

    before: str
    started_ns: int
    folders: dict[str, Folder]
    oversized: dict[str, str]
    stashes: set[bytes]
    span: Span
    saves: Saves = field(default_factory=Saves)


@dataclass(frozen=True)
class SessionCheckpoints:
    """One session's snapshots. The caller names them."""

    _store: Path
    _limits: Limits
    _session_id: str
    _root: Path
    _ancestors: Sequence[str] = ()

    @property
    def root(self) -> str:
        return os.path.realpath(self._root)

    def elsewhere(self, place: str, root: str | Path) -> "SessionCheckpoints":
        """The same session's snapshots of another folder."""
        owner, *ancestors = (in_place(place, id) for id in (self._session_id, *self._ancestors))
        return replace(self, _session_id=owner, _root=Path(root), _ancestors=ancestors)

    def has_running_turn(self) -> bool:
        """Of any Neovim, in the root, or above or below it."""
        with _as_checkpoint_error():
            return is_turn_running(self._store / "spans", self.root)

    def warm_up(self) -> None:
        """Do the slow first read of the root ahead of time. It serves every session."""
        with self._open() as (repository, root):
            repository.write_ref(WARM_UP_REF, self._capture(repository, root, None).oid)

    def snapshot(self, name: str, *, covering: str | None = None) -> None:
        """All that the snapshot `covering` holds is covered, whatever has become of it."""
        with self._open() as (repository, root):
            self._take(repository, root, name, covering)

    def copy(self, name: str, to: str) -> None:
        with self._open() as (repository, _):
            repository.write_ref(self._ref(to), self._load(repository, name).oid)

    def adopt(self, names: Collection[str]) -> None:
        """Make these snapshots of its ancestors its own too. They age as before."""
        with self._open() as (repository, _):
            for prefix in self._prefixes[1:]:
                for ref, taken in repository.refs(prefix).items():
                    name, oid = _decode(ref.removeprefix(prefix)), repository.read_ref(ref)
                    if oid and name in names and not repository.read_ref(self._ref(name)):
                        repository.write_ref(self._ref(name), oid)
                        os.utime(repository.path / self._ref(name), (taken, taken))

    def begin(self, before: str) -> Watch:
        """Take a turn's first snapshot, in place of any of that name."""
        span = self._begin_span(is_turn=True)
        try:
            with self._open() as (repository, root):
                started_ns = time.time_ns()
                repository.delete_ref(self._ref(before))
                taken = self._take(repository, root, before, None)
            traces.wait_for_tick(started_ns)
            stashed = stashes(root, taken.uncovered)
            return Watch(before, started_ns, taken.folders, taken.oversized, stashed, span)
        except BaseException:
            span.abandon()
            raise

    def finish(
        self,
        watch: Watch,
        names: tuple[str, str],
        report: Report,
        lull: Lull | None = None,
        *,
        rests: bool = True,
    ) -> tuple[Recorded, Watch]:
        """Take the second snapshot, and watch on from it an agent that `rests` or works on.

        The two snapshots get the `names`. Changes that are another's are not listed. `lull` is for
        a watch that began at rest.
        """
        with self._open() as (repository, root):
            started_ns, first = time.time_ns(), self._load(repository, watch.before)
            traces.wait_for_tick(started_ns)  # Before the scan, as the agent may be writing.
            taken = self._take(repository, root, names[1], watch.before)
            if names[0] != watch.before:
                repository.write_ref(self._ref(names[0]), first.oid)
            every = changes_between(first, taken)
            overlap = watch.span.end([change.path for change in every])
            stashed = stashes(root, taken.uncovered)
            found = first, taken, watch.started_ns, watch.folders, bool(watch.stashes - stashed)
            recorded = Evidence(root, *found, report, watch.saves, overlap, every, lull).judge()
            span = self._begin_span(listening=rests)
        following = Watch(names[1], started_ns, taken.folders, taken.oversized, stashed, span)
        return recorded, following

    def propose(self, names: tuple[str, str], source: Path, paths: Collection[str]) -> list[Change]:
        """Snapshot only these paths: as they are, and as the folder `source` has them."""
        with self._open() as (repository, root):
            now = self._present(repository, root, paths)
            wanted = Present(repository, source, paths, 2 * self._limits.folder_bytes)
            for path in paths:
                if not (now.covers(path) and wanted.covers(path)):
                    raise RestoreError(path, "it cannot be read, or is too large")
            for name, taken in zip(names, (now, wanted), strict=True):
                repository.write_ref(self._unused_ref(repository, name), taken.oid)
            return changes_between(now, wanted)

    def names(self) -> set[str]:
        """The snapshots that exist. Pruning can take a turn's first and leave its second."""
        with self._open() as (repository, _):
            return {_decode(r.removeprefix(p)) for p in self._prefixes for r in repository.refs(p)}

    def taken_at(self, name: str) -> float | None:
        """None if there is no such snapshot. It takes no lock, and makes no repository."""
        with _as_checkpoint_error():
            ref = self._repository_path(Path(os.path.realpath(self._root))) / self._ref(name)
            return ref.stat().st_mtime if ref.exists() else None

    def changes(self, before: str, after: str) -> list[Change]:
        """What differs, in path order. A path that either snapshot left out is not listed."""
        with self._open() as (repository, _):
            return changes_between(self._load(repository, before), self._load(repository, after))

    def differences(self, pairs: Sequence[tuple[str, str]]) -> list[Moves]:
        """Like `changes` for each pair, but quick, as no line is counted."""
        with self._open() as (repository, _):
            return [differences(*(self._load(repository, n) for n in pair)) for pair in pairs]

    def read(self, name: str, paths: Sequence[str], most_bytes: int) -> list[bytes | None]:
        """Each file's bytes or symlink's target; None where there is no file, or a larger one."""
        with self._open() as (repository, _):
            oids = map(oid_in, map(self._load(repository, name).version, paths))
            return [repository.read_blob(oid, most_bytes) if oid else None for oid in oids]

    def versions(self, paths: Collection[str]) -> dict[str, Version]:
        """What is on disk now, for those of the paths that can be read."""
        with self._open() as (repository, root):
            now = self._present(repository, root, paths)
            return {path: now.version(path) for path in paths if now.covers(path)}

    def shows_change(self, path: str, old: Version, new: Version) -> bool:
        """Whether the change from `old` to `new` is in the file now, among other edits."""
        with self._open() as (repository, root):
            now = self._present(repository, root, [path]).version(path)
            return text.shows_change(repository, old, new, now)

    def plan(
        self,
        targets: Mapping[str, Target],
        consent: Consent | None = None,
        others: Mapping[str, Collection[Version]] | None = None,
        *,
        follows_text: bool = True,
    ) -> RestorePlan:
        """List the targets of the newest snapshot first. `others` has the versions that further
        paths once held, whose text the targets may have taken in. Only a change that is new
        has no need to follow text from file to file."""
        with self._open() as (repository, root):
            sources = self._load_all(repository, (target.snapshot for target in targets.values()))
            others = {**copied_from(targets, sources), **(others or {})} if follows_text else {}
            now = self._present(repository, root, [*targets, *others])
            return plan_restore(root, now, sources, targets, others, consent or Consent())

    def restore(self, plan: RestorePlan, *, backup: str, announce: Announce | None = None) -> Moves:
        """Make the plan's moves, all or none. The snapshot `backup` holds what they replace."""
        with self._open() as (repository, root):
            loaded = self._load_all(repository, plan.sources.values())
            sources = {path: loaded[name] for path, name in plan.sources.items()}
            now = self._present(repository, root, plan.moves)
            return self._move(root, plan.moves, sources, now, backup, announce)

    def rewrite(
        self, path: str, old: bytes, new: bytes, *, backup: str, announce: Announce | None = None
    ) -> Moves:
        """Like `restore`, but gives a file that holds `old` the bytes `new`."""
        with self._open() as (repository, root):
            now = self._present(repository, root, [path])
            if oid_in(found := now.version(path)) != repository.write_object("blob", old):
                raise RestoreError(path, "it has just changed on disk")
            wanted = version_of(mode_in(found), repository.write_object("blob", new))
            return self._move(root, {path: (found, wanted)}, {path: now}, now, backup, announce)

    def _move(
        self,
        root: Path,
        moves: Moves,
        sources: Mapping[str, Snapshot],
        now: Present,
        backup: str,
        announce: Announce | None,
    ) -> Moves:
        def on_ready() -> None:
            now.repository.write_ref(self._unused_ref(now.repository, backup), now.oid)
            if announce:
                announce(moves)

        span = self._begin_span()  # It tells the turns that run meanwhile of these changes.
        try:
            restore_all(root, moves, sources, now, on_ready)
        finally:
            span.end(moves)
        return moves

    @contextmanager
    def _open(self) -> Iterator[tuple[Repository, Path]]:
        with _as_checkpoint_error():
            root = Path(os.path.realpath(self._root))
            with locked(self._repository_path(root)) as repository:
                try:
                    yield repository, root
                except BaseException:
                    if repository.has_unreferenced():
                        delete_cache(repository)
                    repository.discard_unreferenced()
                    raise

    def _repository_path(self, root: Path) -> Path:
        shared = self._store / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:20]}.git"
        for refs in self._prefixes:
            for path in chain([shared], self._store.glob("*.git")):
                if (path / refs).exists():
                    return path
        return shared

    @property
    def _prefixes(self) -> list[str]:
        return [_ref_prefix(each) for each in (self._session_id, *self._ancestors)]

    def _begin_span(self, *, listening: bool = False, is_turn: bool = False) -> Span:
        with _as_checkpoint_error():
            return Span(self._store / "spans", self.root, listening=listening, is_turn=is_turn)

    def _ref(self, name: str) -> str:
        return _ref_prefix(self._session_id) + _encode(name)

    def _unused_ref(self, repository: Repository, name: str) -> str:
        if repository.read_ref(self._ref(name)):
            raise CheckpointError(f"There is already a checkpoint {name!r}.")
        return self._ref(name)

    def _load(self, repository: Repository, name: str) -> Snapshot:
        refs = (prefix + _encode(name) for prefix in self._prefixes)
        oid = next(filter(None, map(repository.read_ref, refs)), None)
        if not oid:
            raise CheckpointError(f"There is no checkpoint {name!r}; it may have been pruned.")
        return Snapshot(repository, oid)

    def _load_all(self, repository: Repository, names: Iterable[str]) -> dict[str, Snapshot]:
        return {name: self._load(repository, name) for name in set(names)}

    def _take(self, repository: Repository, root: Path, name: str, covering: str | None) -> Whole:
        ref = self._unused_ref(repository, name)
        earlier = self._load(repository, covering) if covering else None
        taken = self._capture(repository, root, earlier)
        repository.write_ref(ref, taken.oid)
        repository.delete_ref(WARM_UP_REF)
        return taken

    def _capture(self, repository: Repository, root: Path, earlier: Snapshot | None) -> Whole:
        self._prepare(repository, root)
        return capture(repository, root, self._store.parent, self._limits, earlier)

    def _present(self, repository: Repository, root: Path, paths: Collection[str]) -> Present:
        _check_paths(paths)
        self._prepare(repository, root)
        return Present(repository, root, paths, 2 * self._limits.folder_bytes)

    def _prepare(self, repository: Repository, root: Path) -> None:
        if reason := _unfit_reason(root, self._store):
            raise CheckpointError(f"No checkpoints for {root}: {reason}.")
        remove_leftovers(repository, root)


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
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise CheckpointError("The disk has too little room for a checkpoint.") from error
        raise CheckpointError(f"Checkpoints failed: {error}") from error
