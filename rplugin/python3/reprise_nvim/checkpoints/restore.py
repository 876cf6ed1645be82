"""Puts files back as a snapshot has them.

Nothing is replaced or deleted unless the backup holds it. Folders are opened one at a time without
following links, so nothing is written through a symlink.
"""

import errno
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reprise_nvim.checkpoints.overlap import Span
from reprise_nvim.checkpoints.repository import EXECUTABLE, SYMLINK
from reprise_nvim.checkpoints.snapshot import Snapshot, parents
from reprise_nvim.checkpoints.values import Announce, Moves, RestoreResult

_RUN_BITS = 0o111
_NOT_COVERED = "checkpoints do not cover it (ignored, unreadable, or in a nested repository)"
_REASONS: dict[int | None, str] = {
    errno.ELOOP: "a file or symlink stands where its folder was",
    errno.ENOTDIR: "a file or symlink stands where its folder was",
    errno.ENOTEMPTY: "a folder with other files in it stands in its place",
}


def restore_all(
    root: Path,
    steps: Sequence[tuple[Snapshot, Collection[str]]],
    backup: Snapshot,
    announce: Announce | None,
    span: Span,
) -> RestoreResult:
    """`span` tells the turns that run meanwhile that these changes are not theirs."""
    total, moves = RestoreResult({}, {}), {}
    try:
        for source, paths in steps:
            moves.update(_moves_for(source, backup, paths))
        if announce and moves:
            announce(moves)
        for source, paths in steps:
            result = _restore_paths(root, source, backup, paths, steps[-1][0])
            total.restored.update(result.restored)
            total.failed.update(result.failed)
    finally:
        span.end(moves)
    return total


def _moves_for(source: Snapshot, backup: Snapshot, paths: Collection[str]) -> Moves:
    covered = (path for path in sorted(paths) if source.covers(path) and backup.covers(path))
    pairs = {path: (backup.version(path), source.version(path)) for path in covered}
    return {path: (was, wanted) for path, (was, wanted) in pairs.items() if was != wanted}


def _restore_paths(
    root: Path, source: Snapshot, backup: Snapshot, paths: Collection[str], oldest: Snapshot
) -> RestoreResult:
    """A folder that becomes empty stays only if `oldest`, of all the sources in use, has it."""
    failed = {p: _NOT_COVERED for p in paths if not (source.covers(p) and backup.covers(p))}
    pending = _moves_for(source, backup, paths)
    writes = {path: entry for path in pending if (entry := source.file(path))}

    @contextmanager
    def noting_failure(path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            failed[path] = _REASONS.get(error.errno) or error.strerror or str(error)

    # Deletions go first: they clear the way where a file and a folder swap places.
    for path in pending:
        if path not in writes:
            with noting_failure(path):
                _delete(root, oldest, path)
    blobs = source.repository.read_blobs([entry.oid for entry in writes.values()])
    for (path, entry), data in zip(writes.items(), blobs, strict=True):
        with noting_failure(path):
            _write(root, source, backup, path, entry.mode, data)
    return RestoreResult({p: move for p, move in pending.items() if p not in failed}, failed)


@contextmanager
def _parent_of(root: Path, path: str, create_from: Snapshot | None = None) -> Iterator[int]:
    fd = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for folder in reversed(list(parents(path))):
            if create_from:
                with suppress(FileExistsError):
                    _make_folder(fd, create_from, folder)
            flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
            fd, outer = os.open(os.path.basename(folder), flags, dir_fd=fd), fd
            os.close(outer)
        yield fd
    finally:
        os.close(fd)


def _make_folder(parent: int, source: Snapshot, path: str) -> None:
    mode = source.permissions.get(f"{path}/", 0o777) | stat.S_IRWXU  # We have yet to fill it.
    os.mkdir(os.path.basename(path), mode, dir_fd=parent)


def _delete(root: Path, source: Snapshot, path: str) -> None:
    with _parent_of(root, path) as parent:
        os.unlink(os.path.basename(path), dir_fd=parent)
        if source.has_folder(path):
            _make_folder(parent, source, path)
    with suppress(OSError):  # The first folder that is not empty ends the climb.
        for folder in parents(path):
            if source.has_folder(folder):
                break
            with _parent_of(root, folder) as parent:
                os.rmdir(os.path.basename(folder), dir_fd=parent)


def _write(
    root: Path, source: Snapshot, backup: Snapshot, path: str, git_mode: str, data: bytes
) -> None:
    name = os.path.basename(path)
    # One name for each repository, whose lock we hold, so a killed restore's leftover is reused.
    scratch = f".reprise-{source.repository.path.name}"
    with _parent_of(root, path, create_from=source) as parent:
        existing = _clear_the_way(parent, name, backed_up=bool(backup.file(path)))
        try:
            with suppress(FileNotFoundError):
                os.unlink(scratch, dir_fd=parent)
            if git_mode == SYMLINK:
                os.symlink(data, scratch, dir_fd=parent)
            else:
                noted = source.permissions.get(path)
                _create(parent, scratch, data, git_mode == EXECUTABLE, noted, existing)
            os.replace(scratch, name, src_dir_fd=parent, dst_dir_fd=parent)
        except OSError:
            with suppress(OSError):
                os.unlink(scratch, dir_fd=parent)
            raise


def _clear_the_way(parent: int, name: str, *, backed_up: bool) -> os.stat_result | None:
    """Return the status of the regular file that is about to be replaced, if there is one."""
    try:
        status = os.lstat(name, dir_fd=parent)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        for _, folders, _, fd in os.fwalk(name, topdown=False, dir_fd=parent):
            for folder in folders:
                with suppress(NotADirectoryError):  # A symlink to a folder.
                    os.rmdir(folder, dir_fd=fd)
        os.rmdir(name, dir_fd=parent)
    elif not backed_up:
        raise OSError("another file stands in its place")
    return status if stat.S_ISREG(status.st_mode) else None


def _create(
    parent: int,
    name: str,
    data: bytes,
    executable: bool,
    noted: int | None,
    existing: os.stat_result | None,
) -> None:
    mode = _keep_permissions(existing, executable, noted) if existing else noted
    left_to_umask = 0o777 if executable else 0o666
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    fd = os.open(name, flags, left_to_umask if mode is None else 0o600, dir_fd=parent)
    with open(fd, "wb") as file:
        file.write(data)
        file.flush()
        if existing:
            with suppress(PermissionError):
                os.fchown(fd, existing.st_uid, existing.st_gid)
        if mode is not None:
            os.fchmod(fd, mode)


def _keep_permissions(existing: os.stat_result, executable: bool, noted: int | None) -> int:
    """The file's present permissions, with the snapshot's run bits."""
    mode = stat.S_IMODE(existing.st_mode)
    if bool(mode & stat.S_IXUSR) == executable:
        return mode
    if noted is not None:
        return (mode & ~_RUN_BITS) | (noted & _RUN_BITS)
    return mode | ((mode & 0o444) >> 2) if executable else mode & ~_RUN_BITS
