"""The private git repository of one root folder.

Git reads it, compares its trees and collects its garbage. Objects and refs are written here, each
by one rename: git's own writers leave lock files behind when killed, and refuse some file names.
There is no index, and a ref names a tree.
"""

import fcntl
import hashlib
import io
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from reprise_nvim.checkpoints.git import run_git
from reprise_nvim.checkpoints.values import CheckpointError

FILE, EXECUTABLE, SYMLINK, TREE = "100644", "100755", "120000", "40000"
TRASH_SUFFIX = ".trash"
_BLOBS_PER_READ = 64


class Entry(NamedTuple):
    """One name's value in a git tree."""

    mode: str
    oid: str


class Repository:
    """A repository whose lock is held. Get one from `locked`."""

    def __init__(self, path: Path, lock_fd: int) -> None:
        self.path = path
        self._lock_fd = lock_fd

    def git(self, *args: str, stdin: bytes = b"") -> bytes:
        # Git shares the lock, so a `git prune` that outlives us still keeps other writers out.
        return run_git(
            args, git_dir=self.path, cwd=self.path, stdin=stdin, keep_fds=[self._lock_fd]
        )

    def write_file(self, name: str, data: bytes) -> None:
        """Replace one of the repository's files, all at once or not at all."""
        scratch, target = f"{self.path}/scratch", f"{self.path}/{name}"
        with open(scratch, "wb", opener=_open_private) as file:
            file.write(data)
        try:
            os.replace(scratch, target)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), 0o700)
            os.replace(scratch, target)

    def write_object(self, kind: str, data: bytes) -> str:
        body = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.sha1(body, usedforsecurity=False).hexdigest()
        if not self.has_object(oid):
            self.write_file(_object_file(oid), zlib.compress(body, 1))
        return oid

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
        return self.write_object("tree", b"".join(row for _, row in sorted(rows)))

    def read_blobs(self, oids: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(oids), _BLOBS_PER_READ):
            batch = oids[start : start + _BLOBS_PER_READ]
            request = "".join(f"{oid}\n" for oid in batch).encode()
            reply = io.BytesIO(self.git("cat-file", "--batch", stdin=request))
            for oid in batch:
                size = reply.readline().split()[-1]
                if not size.isdigit():
                    raise CheckpointError(f"Checkpoints in {self.path} are damaged: no {oid}.")
                yield reply.read(int(size))
                reply.readline()

    def write_ref(self, ref: str, oid: str) -> None:
        self.write_file(ref, f"{oid}\n".encode())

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
        found = {str(file.relative_to(self.path)): file for file in self.path.glob("refs/*/*")}
        return {ref: file.stat().st_mtime for ref, file in found.items() if ref.startswith(prefix)}

    def destroy(self) -> None:
        # Renamed first, so that a kill never leaves half a repository in use.
        trash = self.path.rename(self.path.with_name(uuid.uuid4().hex + TRASH_SUFFIX))
        shutil.rmtree(trash, ignore_errors=True)


@contextmanager
def locked(path: Path) -> Iterator[Repository]:
    """Hold the repository, made if need be, against every other thread and process."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    while True:
        path.mkdir(0o700, exist_ok=True)
        try:
            lock_fd = _open_private(f"{path}/lock", os.O_RDWR | os.O_CREAT)
        except FileNotFoundError:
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


def _object_file(oid: str) -> str:
    return f"objects/{oid[:2]}/{oid[2:]}"


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
