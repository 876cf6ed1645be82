"""Changes files, all of them or none.

Every new file is first written whole under a scratch name. What is left then is renames and
deletions, and if one of those fails, the others are taken back. Nothing is replaced or deleted
unless the backup holds it. Folders are opened one at a time without following links, so nothing is
written through a symlink.
"""

import json
import os
import stat
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from reprise_nvim.checkpoints.capture import Present
from reprise_nvim.checkpoints.repository import Repository
from reprise_nvim.checkpoints.snapshot import Snapshot, folded, parents
from reprise_nvim.checkpoints.values import (
    CheckpointError,
    Moves,
    RestoreError,
    Version,
    mode_in,
    oid_in,
)

_STAGED = "staged"  # Lists the scratch files, so that those of a killed restore are found.
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def restore_all(
    root: Path,
    moves: Moves,
    sources: Mapping[str, Snapshot],
    backup: Present,
    on_ready: Callable[[], None],
) -> None:
    """`sources` has each path's snapshot, newest first. They say which folders there should be."""
    done: list[str] = []
    try:
        with _staged(root, backup, {path: wanted for path, (_, wanted) in moves.items()}) as files:
            on_ready()
            for path, (found, _) in moves.items():
                if backup.version(path) != found or backup.is_outdated(path):
                    raise RestoreError(path, "it has just changed on disk")
            _commit(root, {path: sources[path] for path in moves}, files, done)
    except RestoreError as error:
        if done:
            _take_back(root, backup, done, error)
        raise
    _remove_empty_folders(root, list(moves), list(sources.values())[-1])


def remove_leftovers(repository: Repository, root: Path) -> None:
    with suppress(FileNotFoundError):
        for path in json.loads((repository.path / _STAGED).read_bytes() or b"[]"):
            with suppress(OSError), _parent_of(root, path) as parent:
                os.unlink(os.path.basename(path), dir_fd=parent)
        (repository.path / _STAGED).unlink()


def _take_back(root: Path, backup: Present, paths: list[str], cause: RestoreError) -> None:
    try:
        now = Present(backup.repository, root, paths, 0)  # Only its folders are of use.
        with _staged(root, now, {path: backup.version(path) for path in paths}) as files:
            _commit(root, dict.fromkeys(paths, backup), files, [])
        _remove_empty_folders(root, paths, backup)
    except (CheckpointError, OSError) as error:
        raise CheckpointError(
            f"Only some files were changed, because of {cause.path}: {cause.why}. "
            "Clear the cause, then undo or redo."
        ) from error


@contextmanager
def _staged(root: Path, now: Snapshot, wanted: Mapping[str, Version]) -> Iterator[dict[str, str]]:
    """Yield each path's scratch file, in the nearest folder that exists. A block that does not
    raise has renamed them all."""
    repository, files = now.repository, {}
    for path in filter(wanted.get, wanted):
        folder = next(filter(now.has_folder, parents(path)), "")
        files[path] = os.path.join(folder, f".reprise-{uuid.uuid4().hex}")
    repository.write_file(_STAGED, json.dumps(list(files.values())).encode())
    try:
        for path, scratch in files.items():
            with _blaming(path), _parent_of(root, scratch) as parent:
                like = os.lstat(f"{root}/{path}") if now.version(path) else None
                _create(repository, parent, os.path.basename(scratch), wanted[path], like)
        yield files
    except BaseException:
        remove_leftovers(repository, root)
        raise
    (repository.path / _STAGED).unlink(missing_ok=True)


def _create(
    repository: Repository, parent: int, name: str, version: Version, like: os.stat_result | None
) -> None:
    pieces = repository.stream(oid_in(version))
    if stat.S_ISLNK(mode_in(version)):
        os.symlink(b"".join(pieces), name, dir_fd=parent)
        return
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
    with open(fd, "wb") as file:
        file.writelines(pieces)
        file.flush()
        if like:
            with suppress(PermissionError):
                os.fchown(fd, like.st_uid, like.st_gid)
        with suppress(PermissionError):  # Some file systems have no permissions to set.
            os.fchmod(fd, stat.S_IMODE(mode_in(version)))


def _commit(
    root: Path, sources: Mapping[str, Snapshot], files: Mapping[str, str], done: list[str]
) -> None:
    """Deletions come last, so that a kill leaves a moved file under one of its names. Only those
    that clear the way go first: a file and a folder swap places, or a name changes its case."""
    written = set(map(folded, files))
    needed = written | {folder for path in written for folder in parents(path)}

    def turn_of(path: str) -> int:
        if path in files:
            return 1
        return 0 if folded(path) in needed or written.intersection(parents(folded(path))) else 2

    for path in sorted(sources, key=turn_of):
        (folder, _, name), source = path.rpartition("/"), sources[path]
        with _blaming(path), _parent_of(root, path, source if path in files else None) as parent:
            if path in files:
                _remove_folders(parent, name)
                staged_in, _, scratch = files[path].rpartition("/")
                is_beside = staged_in == folder
                with nullcontext(parent) if is_beside else _parent_of(root, files[path]) as origin:
                    os.replace(scratch, name, src_dir_fd=origin, dst_dir_fd=parent)
            else:
                os.unlink(name, dir_fd=parent)
            done.append(path)


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RestoreError(path, error.strerror or str(error)) from error


@contextmanager
def _parent_of(root: Path, path: str, create_from: Snapshot | None = None) -> Iterator[int]:
    """Opened anew for each file: a folder that was kept open could be moved out of the root."""
    fd, names = os.open(root, os.O_RDONLY | os.O_DIRECTORY), path.split("/")[:-1]
    try:
        for depth, name in enumerate(names, 1):
            try:
                inner = os.open(name, _FOLDER, dir_fd=fd)
            except FileNotFoundError:
                if not create_from:
                    raise
                with suppress(FileExistsError):
                    _make_folder(fd, create_from, "/".join(names[:depth]))
                inner = os.open(name, _FOLDER, dir_fd=fd)
            fd, outer = inner, fd
            os.close(outer)
        yield fd
    finally:
        os.close(fd)


def _make_folder(parent: int, source: Snapshot, path: str) -> None:
    mode = source.permissions.get(f"{path}/", source.usual or 0o777)
    os.mkdir(os.path.basename(path), mode | stat.S_IRWXU, dir_fd=parent)  # We have yet to fill it.


def _remove_folders(parent: int, name: str) -> None:
    """Clear the place of a file, if only empty folders are there."""
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            for _, folders, _, fd in os.fwalk(name, topdown=False, dir_fd=parent):
                for folder in folders:
                    os.rmdir(folder, dir_fd=fd)
            os.rmdir(name, dir_fd=parent)


def _remove_empty_folders(root: Path, paths: list[str], oldest: Snapshot) -> None:
    """A folder that has become empty stays only if `oldest` has it."""
    for path in paths:
        with suppress(OSError):  # The first folder that is not empty ends the climb.
            if oldest.has_folder(path):
                with _parent_of(root, path) as parent:
                    _make_folder(parent, oldest, path)
            for folder in parents(path):
                if oldest.has_folder(folder):
                    break
                with _parent_of(root, folder) as parent:
                    os.rmdir(os.path.basename(folder), dir_fd=parent)
