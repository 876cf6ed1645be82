"""The private git repository of one root folder.

Git counts changed lines and collects the garbage. Objects and refs are written here, each by one
rename: git's own writers leave lock files behind when killed, and refuse some file names. So every
object is loose, and is read here too, piece by piece. There is no index, and a ref names a tree.
"""

import errno
import fcntl
import hashlib
import itertools
import os
import re
import shutil
import threading
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.checkpoints.git import run_git
from reprise_nvim.checkpoints.values import MB, CheckpointError

FILE, EXECUTABLE, SYMLINK, TREE = "100644", "100755", "120000", "40000"
TRASH_SUFFIX = ".trash"
PIECE_BYTES = MB

_TREE_ROW = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class Entry(NamedTuple):
    """One name's value in a git tree."""

    mode: str
    oid: str


class Repository:
    """A repository whose lock is held. Get one from `locked`."""

    def __init__(self, path: Path, lock_fd: int) -> None:
        self.path = path
        self._lock_fd = lock_fd
        self._trees: dict[str, dict[str, Entry]] = {}
        self._scratch_lock = threading.Lock()
        self._unreferenced: list[str] = []  # Objects written since the last ref.
        self._bytes_written = 0

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        # Git shares the lock, so a `git prune` that outlives us still keeps other writers out.
        return run_git(
            args, git_dir=self.path, cwd=self.path, stdin=stdin, keep_fds=[self._lock_fd]
        )

    def write_file(self, name: str, data: bytes) -> None:
        """Replace one of the repository's files, all at once or not at all."""
        with self._scratch_lock:
            self._fill_scratch([data])
            self._rename_scratch(name)

    def _fill_scratch(self, pieces: Iterable[bytes]) -> None:
        with open(f"{self.path}/scratch", "wb", opener=_open_private) as file:
            for piece in pieces:
                self._take_room(len(piece))
                file.write(piece)

    def _rename_scratch(self, name: str) -> None:
        scratch, target = f"{self.path}/scratch", f"{self.path}/{name}"
        try:
            os.replace(scratch, target)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), 0o700)
            os.replace(scratch, target)

    def _take_room(self, size: int) -> None:
        """The history is on this disk too, so one call takes at most half of what is free."""
        earlier, self._bytes_written = self._bytes_written, self._bytes_written + size
        is_due = earlier // MB != self._bytes_written // MB
        if is_due and self._bytes_written > shutil.disk_usage(self.path).free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def write_object(self, kind: str, data: bytes) -> str:
        body = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.sha1(body, usedforsecurity=False).hexdigest()
        if not self.has_object(oid):
            self.write_file(_object_file(oid), zlib.compress(body, 1))
            self._unreferenced.append(oid)
        return oid

    def write_large_blob(self, size: int, read: Callable[[], Iterable[bytes]]) -> str:
        """`read` gives `size` bytes. Hashing is far quicker than packing, so it is tried first."""
        header = f"blob {size}\0".encode()
        if self.has_object(oid := _hash(itertools.chain([header], read()))):
            return oid
        digest, packer = hashlib.sha1(usedforsecurity=False), zlib.compressobj(1)

        def packed() -> Iterator[bytes]:
            for piece in itertools.chain([header], read()):
                digest.update(piece)  # Anew, as the file may have changed.
                yield packer.compress(piece)
            yield packer.flush()

        with self._scratch_lock:
            self._fill_scratch(packed())
            if not self.has_object(oid := digest.hexdigest()):
                self._unreferenced.append(oid)
            self._rename_scratch(_object_file(oid))
        return oid

    def has_unreferenced(self) -> bool:
        return bool(self._unreferenced)

    def discard_unreferenced(self) -> None:
        """Give back the room that a failed call took."""
        for name in ("scratch", *map(_object_file, self._unreferenced)):
            (self.path / name).unlink(missing_ok=True)

    def has_object(self, oid: str) -> bool:
        try:
            # A power cut can leave an empty file.
            return os.path.getsize(f"{self.path}/{_object_file(oid)}") > 0
        except FileNotFoundError:
            return False

    def write_tree(self, entries: Mapping[str, Entry]) -> str:
        rows = []
        for name, (mode, oid) in entries.items():
            order = os.fsencode(f"{name}/" if mode == TREE else name)
            rows.append((order, os.fsencode(f"{mode} {name}\0") + bytes.fromhex(oid)))
        oid = self.write_object("tree", b"".join(row for _, row in sorted(rows)))
        self._trees[oid] = dict(entries)
        return oid

    def read_tree(self, oid: str) -> dict[str, Entry]:
        if oid not in self._trees:
            self._trees[oid] = {
                os.fsdecode(name): Entry(mode.decode(), child.hex())
                for mode, name, child in _TREE_ROW.findall(b"".join(self.stream(oid)))
            }
        return self._trees[oid]

    def read_blob(self, oid: str, most_bytes: int) -> bytes | None:
        """None if it is larger."""
        data = bytearray()
        for piece in self.stream(oid):
            data += piece
            if len(data) > most_bytes:
                return None
        return bytes(data)

    def stream(self, oid: str) -> Iterator[bytes]:
        """An object's contents, in pieces of a bounded size."""
        unpacker, is_first = zlib.decompressobj(), True
        with (
            suppress(FileNotFoundError, zlib.error),
            open(f"{self.path}/{_object_file(oid)}", "rb", buffering=0) as f,
        ):
            while not unpacker.eof and (packed := unpacker.unconsumed_tail or f.read(PIECE_BYTES)):
                piece = unpacker.decompress(packed, PIECE_BYTES)
                yield piece.partition(b"\0")[2] if is_first else piece
                is_first = False
        if not unpacker.eof:
            raise CheckpointError(f"Checkpoints in {self.path} are damaged: no {oid}.")

    def write_ref(self, ref: str, oid: str) -> None:
        self.write_file(ref, f"{oid}\n".encode())
        self._unreferenced.clear()

    def read_ref(self, ref: str) -> str | None:
        try:
            return (self.path / ref).read_text().strip()
        except FileNotFoundError:
            return None

    def delete_ref(self, ref: str) -> None:
        (self.path / ref).unlink(missing_ok=True)
        with suppress(OSError):
            (self.path / ref).parent.rmdir()

    def refs(self, prefix: str = "refs/") -> dict[str, float]:
        """Each `refs/<owner>/<name>` under the prefix, with the time at which it was written."""
        found = self.path.glob("refs/*/*" if prefix == "refs/" else f"{prefix}*")
        return {str(file.relative_to(self.path)): file.stat().st_mtime for file in found}

    def destroy(self) -> None:
        # Renamed first, so that a kill never leaves half a repository in use.
        trash = self.path.rename(self.path.with_name(uuid.uuid4().hex + TRASH_SUFFIX))
        shutil.rmtree(trash, ignore_errors=True)


@contextmanager
def locked(path: Path) -> Iterator[Repository]:
    """Hold the repository, made if need be, against every other thread and process."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):  # `exist_ok` raises if it is destroyed at that moment.
            path.mkdir(0o700)
        try:
            lock_fd = _open_private(f"{path}/lock", os.O_RDWR | os.O_CREAT)
        except FileNotFoundError:
            if path.is_symlink():  # It dangles, and trying again would never end.
                raise
            continue
        try:
            fcntl.flock(lock_fd, fcntl.LOCK_EX)
            if _is_still_at(lock_fd, path / "lock"):
                repository = Repository(path, lock_fd)
                _initialise(repository)
                yield repository
                return
        finally:
            os.close(lock_fd)


def _is_still_at(fd: int, path: Path) -> bool:
    """False if the holder before us destroyed the repository."""
    try:
        return os.path.samestat(os.fstat(fd), path.stat())
    except FileNotFoundError:
        return False


def _initialise(repository: Repository) -> None:
    if (repository.path / "HEAD").exists():
        return
    for folder in ("objects", "refs"):
        (repository.path / folder).mkdir(0o700, exist_ok=True)
    repository.write_file("config", b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n")
    repository.write_file("HEAD", b"ref: refs/heads/unused\n")


def _hash(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def _object_file(oid: str) -> str:
    return f"objects/{oid[:2]}/{oid[2:]}"


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
