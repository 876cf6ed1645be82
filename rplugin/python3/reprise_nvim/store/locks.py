"""One Neovim drives a session at a time. The OS frees the lock when its holder dies."""

import contextlib
import fcntl
import os
from pathlib import Path
from urllib.parse import quote

from reprise_nvim.model.ids import SessionId
from reprise_nvim.store.database import StoreError


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor

    def release(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
        os.close(self._descriptor)


def try_lock(data_dir: Path, session_id: SessionId) -> Lock | None:
    path = data_dir / "locks" / quote(session_id, safe="")
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise StoreError(f"The history store in {data_dir} cannot be written: {error}") from error
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have unlinked this file between our open and our lock.
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return Lock(path, descriptor)
    os.close(descriptor)
    return None
