"""Locks among Neovims, such as on driving a session. The OS frees one when its holder dies."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from reprise_nvim.store.errors import StoreError

RETRY_SECONDS = 0.05


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor

    def holds(self) -> bool:
        """Not once its file is gone, as when the data folder was replaced by a copy."""
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except OSError:
            return False

    def release(self) -> None:
        with contextlib.suppress(OSError):
            if self.holds():
                self._path.unlink()
        os.close(self._descriptor)


def try_lock(data_dir: Path, name: str) -> Lock | None:
    path = data_dir / "locks" / quote(name, safe="")
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise StoreError(f"The history store in {data_dir} cannot be written: {error}") from error
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have unlinked this file between our open and our lock.
        if (lock := Lock(path, descriptor)).holds():
            return lock
    os.close(descriptor)
    return None


@contextlib.contextmanager
def upkeep_lock(data_dir: Path) -> Iterator[None]:
    """One backup, wipe, migration or recovery runs at a time."""
    while (lock := try_lock(data_dir, "upkeep")) is None:
        time.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def waiting_to_write(data_dir: Path) -> Iterator[None]:
    """SQLite keeps no queue of writers. This shows long jobs that they should give way."""
    with _flock(data_dir, fcntl.LOCK_SH):
        yield


def someone_waits(data_dir: Path) -> bool:
    try:
        with _flock(data_dir, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextlib.contextmanager
def _flock(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, operation)
        except BlockingIOError:
            raise
        except OSError:  # NFS locks no folder
            pass
        yield
    finally:
        os.close(descriptor)
