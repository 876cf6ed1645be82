"""Reads the stamps of many files quickly.

Git checks a file's status in well under half the time that Python takes. So a large root gets a
git index that holds only statuses, and Python looks at just the files that git cannot vouch for.
"""

import hashlib
import os
import stat
import struct
import time
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path

from reprise_nvim.checkpoints.cache import Stamp, ctime_of, pack, stamp_of, unpack
from reprise_nvim.checkpoints.git import run_git, split_fields
from reprise_nvim.checkpoints.repository import Repository
from reprise_nvim.checkpoints.values import CheckpointError

MIN_FILES_TO_INDEX = 500
# Git may compare only whole seconds, so it can vouch for a file only once its second is well past.
MIN_AGE_NS = 2_100_000_000

_FILES_READ_WHILE_WAITING = 200
_INDEX, _STAMPS = "status-index", "status-stamps-1"
_EMPTY_BLOB = hashlib.sha1(b"blob 0\0", usedforsecurity=False).digest()


class StampReader:
    def __init__(self, repository: Repository, root: Path, background: Executor) -> None:
        self._repository = repository
        self._root = root
        self._seen: dict[str, list[str]] = {}
        self._read_slowly: list[Stamp] = []
        self._asking = background.submit(self._ask_git)
        self._vouched: dict[str, dict[str, Stamp]] | None = None

    def _ask_git(self) -> dict[str, dict[str, Stamp]]:
        """The files that are as they were when indexed. Without an answer, none is."""
        with suppress(FileNotFoundError, EOFError, ValueError, TypeError, CheckpointError):
            packed = (self._repository.path / _STAMPS).read_bytes()
            output = run_git(
                [f"--work-tree={self._root}", "diff-files", "--name-only", "-z"],
                git_dir=self._repository.path,
                cwd=self._root,
                index=self._repository.path / _INDEX,
            )
            vouched = unpack(packed)
            for path in split_fields(output):
                name = os.path.basename(path)
                del vouched[path.removesuffix(name)][name]
            return vouched
        return {}

    def read(self, prefix: str, names: list[str]) -> dict[str, Stamp]:
        """The stamps of one folder's files, without those that cannot be reached."""
        self._seen[prefix] = names
        wait = len(self._read_slowly) + len(names) > _FILES_READ_WHILE_WAITING
        if self._vouched is None and (wait or self._asking.done()):
            self._vouched = self._asking.result()
        vouched = self._vouched.get(prefix, {}) if self._vouched else {}
        if list(vouched) == names:
            return vouched
        stamps = {}
        for name in names:
            if name in vouched:
                stamps[name] = vouched[name]
                continue
            with suppress(OSError):
                stamps[name] = stamp_of(os.lstat(f"{self._root}/{prefix}{name}"))
                self._read_slowly.append(stamps[name])
        return stamps

    def refresh_index(self) -> None:
        """Index the files just read, if that would spare the next scan a good part of its work."""
        cutoff = time.time_ns() - MIN_AGE_NS
        spared = sum(ctime_of(stamp) < cutoff for stamp in self._read_slowly)
        if spared < max(MIN_FILES_TO_INDEX, sum(map(len, self._seen.values())) // 4):
            return
        stamps: dict[str, dict[str, Stamp]] = {prefix: {} for prefix in self._seen}
        statuses = {}
        for prefix, names in self._seen.items():
            for name in names:
                with suppress(OSError):
                    status = os.lstat(f"{self._root}/{prefix}{name}")
                    if status.st_ctime_ns < cutoff:
                        stamps[prefix][name] = stamp_of(status)
                        statuses[os.fsencode(prefix + name)] = status
        # In this order, a kill never leaves stamps beside an index that they do not belong to.
        (self._repository.path / _STAMPS).unlink(missing_ok=True)
        self._repository.write_file(_INDEX, _encode_index(sorted(statuses.items())))
        self._repository.write_file(_STAMPS, pack(stamps))


def _encode_index(files: Iterable[tuple[bytes, os.stat_result]]) -> bytes:
    """Version 2 of gitformat-index(5). Contents play no part, so all are the empty blob."""
    entries = []
    for path, status in files:
        permissions = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
        mode = stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else stat.S_IFREG | permissions
        times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
        rest = (status.st_dev, status.st_ino, mode, status.st_uid, status.st_gid, status.st_size)
        numbers = [number & 0xFFFFFFFF for number in times + rest]
        entry = struct.pack(">10I20sH", *numbers, _EMPTY_BLOB, min(len(path), 0xFFF)) + path
        entries.append(entry + bytes(8 - len(entry) % 8))
    body = struct.pack(">4sII", b"DIRC", 2, len(entries)) + b"".join(entries)
    return body + hashlib.sha1(body, usedforsecurity=False).digest()
