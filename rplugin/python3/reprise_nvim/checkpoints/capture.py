"""Stores the root as it is now, or some of its paths. `snapshot` describes the layout."""

import gc
import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from reprise_nvim.checkpoints.cache import (
    Cache,
    Contents,
    Stamp,
    is_settled,
    load_cache,
    mode_of,
    pack,
    save_cache,
    stamp_of,
    unpack,
)
from reprise_nvim.checkpoints.ignore import IgnoreRules
from reprise_nvim.checkpoints.repository import PIECE_BYTES, TREE, Entry, Repository
from reprise_nvim.checkpoints.scan import Folder, Scan
from reprise_nvim.checkpoints.snapshot import (
    Snapshot,
    folded,
    git_mode,
    parents,
    usual_for,
    write_snapshot,
)
from reprise_nvim.checkpoints.stamps import StampReader
from reprise_nvim.checkpoints.values import Limits


class _UnreadableError(Exception):
    """The fault is the file's, where an `OSError` is the repository's."""


class Whole(Snapshot):
    """Fresh from its scan, so it still has the stamps of its files."""

    def __init__(self, repository: Repository, oid: str, folders: dict[str, Folder]) -> None:
        super().__init__(repository, oid)
        self.folders = folders


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A scan makes several containers for each folder, and no cycles. Collecting would go through
    them again and again, and hold up every other thread."""
    if not gc.isenabled():  # Whoever has turned it off turns it on.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_collecting()
def capture(
    repository: Repository, root: Path, data_dir: Path, limits: Limits, earlier: Snapshot | None
) -> Whole:
    with ThreadPoolExecutor(4) as background:  # Git works while Python does.
        reader = StampReader(repository, root, background)
        rules = IgnoreRules.of(repository, root, background)
        saved = load_cache(repository)
        scan = Scan(root, data_dir, limits, saved, earlier)
        scan.run(rules, reader)
    usual = 0o755 | scan.folders[""].mode & stat.S_IWGRP  # The root shows its maker's umask.
    known = saved.contents if saved.usual == usual else {}

    stored: dict[str, Contents] = {}
    permissions: dict[str, int] = {}
    for prefix, folder in reversed(scan.folders.items()):
        children = ((name, stored.get(f"{prefix}{name}/")) for name in folder.folders)
        subtrees = {name: child.tree for name, child in children if child}
        contents = known.get(prefix)
        if not contents or contents.stamps != pack(folder.files) or contents.subtrees != subtrees:
            contents = _store_folder(repository, root, scan, prefix, subtrees, contents, usual)
        stored[prefix] = contents
        permissions |= contents.permissions
        if stat.S_IMODE(folder.mode) != usual:
            permissions[prefix] = stat.S_IMODE(folder.mode)
    if (learned := Cache(scan.listings, stored, usual, scan.crowded)) != saved:
        save_cache(repository, learned)
    reader.refresh_index()
    tree = stored[""].tree
    oid = write_snapshot(repository, tree, scan.uncovered, scan.oversized, permissions, usual)
    return Whole(repository, oid, scan.folders)


def _store_folder(
    repository: Repository,
    root: Path,
    scan: Scan,
    prefix: str,
    subtrees: dict[str, str],
    known: Contents | None,
    usual: int,
) -> Contents:
    known_stamps, known_blobs = (unpack(known.stamps), unpack(known.blobs)) if known else ({}, {})
    stamps: dict[str, Stamp | None] = dict.fromkeys(scan.folders[prefix].files)
    blobs, permissions = {}, {}
    entries = {name: Entry(TREE, oid) for name, oid in subtrees.items()}
    for name, stamp in scan.folders[prefix].files.items():
        mode = mode_of(stamp)
        if known_stamps.get(name) == stamp:
            oid = known_blobs[name]
        elif not (oid := _store_file(repository, f"{root}/{prefix}{name}", mode)):
            scan.note_unread(prefix + name)
            continue
        blobs[name], entries[name] = oid, Entry(git_mode(mode), oid)
        if is_settled(stamp, scan.started_ns):
            stamps[name] = stamp
        if stat.S_ISREG(mode) and stat.S_IMODE(mode) != usual_for(mode, usual):
            permissions[prefix + name] = stat.S_IMODE(mode)
    return Contents(
        pack(stamps), pack(blobs), subtrees, permissions, repository.write_tree(entries)
    )


class Present(Snapshot):
    """Only the given paths and the folders above them, whatever the ignore rules say."""

    def __init__(
        self, repository: Repository, root: Path, paths: Collection[str], most_bytes: int
    ) -> None:
        self._root = root
        self._stamps: dict[str, Stamp | None] = {}
        folders: dict[str, dict[str, Entry]] = {"": {}}
        uncovered, permissions = [], {}
        every = {*paths, *(folder for each in paths for folder in parents(each))}
        spellings, names_in = Counter(map(folded, every)), cache(lambda f: set(os.listdir(f)))
        for path in sorted(every):
            parent, _, name = path.rpartition("/")
            if parent not in folders:
                continue  # No link is followed.
            try:
                status = os.lstat(f"{root}/{path}")
                is_alias = name not in names_in(f"{root}/{parent}")
            except FileNotFoundError:
                self._stamps[path] = None
                continue
            except OSError:
                uncovered.append(path)
                continue
            mode, fits = status.st_mode, status.st_size <= most_bytes
            if is_alias:  # The file system ignores case, and has found another spelling.
                uncovered += [path] if spellings[folded(path)] == 1 else []
            elif stat.S_ISDIR(mode):
                folders[path], permissions[f"{path}/"] = {}, stat.S_IMODE(mode)
            elif fits and (oid := _store_file(repository, f"{root}/{path}", mode)):
                folders[parent][name] = Entry(git_mode(mode), oid)
                permissions[path], self._stamps[path] = stat.S_IMODE(mode), stamp_of(status)
            else:
                uncovered.append(path)
        for path in list(folders)[:0:-1]:
            parent, _, name = path.rpartition("/")
            folders[parent][name] = Entry(TREE, repository.write_tree(folders[path]))
        tree = repository.write_tree(folders[""])
        oid = write_snapshot(repository, tree, uncovered, {}, permissions, 0o755)
        super().__init__(repository, oid)

    def is_outdated(self, path: str) -> bool:
        """Whether the file was written, made or deleted after it was stored."""
        stamp = None
        with suppress(OSError):
            stamp = stamp_of(os.lstat(f"{self._root}/{path}"))
        return self._stamps.get(path, stamp) != stamp


def _store_file(repository: Repository, path: str, mode: int) -> str | None:
    """None if the file is unreadable, or has become something else since it was listed."""
    if stat.S_ISLNK(mode):
        try:
            target = os.readlink(os.fsencode(path))
        except OSError:
            return None
        return repository.write_object("blob", target)
    if not stat.S_ISREG(mode):
        return None
    try:
        fd = _open_without_waiting(path, os.O_RDONLY)
    except OSError:
        return None
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size <= PIECE_BYTES:
            return repository.write_object("blob", _read(fd, status.st_size, 0))
        return repository.write_large_blob(status.st_size, lambda: _pieces(fd, status.st_size))
    except _UnreadableError:
        return None
    finally:
        os.close(fd)


def _pieces(fd: int, size: int) -> Iterator[bytes]:
    for start in range(0, size, PIECE_BYTES):
        yield _read(fd, min(PIECE_BYTES, size - start), start)


def _read(fd: int, size: int, start: int) -> bytes:
    with suppress(OSError):
        if len(data := os.pread(fd, size, start)) == size:
            return data
    raise _UnreadableError


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
