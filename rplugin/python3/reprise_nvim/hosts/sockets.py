"""Where hosts listen: a Unix socket each, in a folder that only their owner can enter.

The folder is in /tmp, whose path is short and the same in every login. XDG_RUNTIME_DIR goes with
the last login, which is just when a host is left alone.
"""

import contextlib
import hashlib
import os
import socket
import stat
from pathlib import Path

from reprise_nvim.model.errors import RepriseError

VARIABLE = "REPRISE_SOCKET_DIR"
MAX_PATH_BYTES = 103  # macOS; Linux takes four more


class Sockets:
    """Those of one store. A name is the store's mark, the host's pid and a random part."""

    def __init__(self, data_dir: Path) -> None:
        self.folder = Path(os.environ.get(VARIABLE) or f"/tmp/reprise-{os.getuid()}").absolute()
        self._mark = hashlib.sha256(os.fsencode(os.path.realpath(data_dir))).hexdigest()[:12]
        self._own = f"{self._mark}-{os.getpid()}-{os.urandom(3).hex()}"

    def all(self) -> list[Path]:
        if not os.path.lexists(self.folder):
            return []
        self._check()
        return sorted(self.folder.glob(f"{self._mark}-*"))

    def listen(self) -> tuple[Path, socket.socket]:
        """Each time under the same name, by which the other hosts know us."""
        path = self.folder / self._own
        # Until it listens it would be taken for a dead host's, so it gets its name last.
        early = path.with_name(f".{path.name}")
        if len(os.fsencode(early)) > MAX_PATH_BYTES:
            raise self._unfit(f"is too long for a socket's path of at most {MAX_PATH_BYTES} bytes")
        listener = socket.socket(socket.AF_UNIX)
        try:
            with contextlib.suppress(FileExistsError):
                self.folder.mkdir(mode=0o700)
            self._check()
            listener.bind(str(early))
            early.chmod(0o600)
            listener.listen()
            early.rename(path)
        except OSError as error:
            listener.close()
            raise self._unfit(f"cannot hold a socket: {error.strerror}") from error
        return path, listener

    def _check(self) -> None:
        found = self.folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise self._unfit("is not a folder of yours with mode 700")

    def _unfit(self, why: str) -> RepriseError:
        return RepriseError(f"{self.folder} {why}. ${VARIABLE} can name another folder.")


def connect(path: Path) -> socket.socket | None:
    """It never waits. A socket that a killed host has left is removed."""
    line = socket.socket(socket.AF_UNIX)
    line.setblocking(False)
    try:
        line.connect(str(path))
    except OSError as error:
        line.close()
        if isinstance(error, ConnectionRefusedError):
            path.unlink(missing_ok=True)
        return None
    return line


def pid_of(path: Path) -> str:
    return path.name.split("-")[1]
