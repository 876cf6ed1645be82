"""`reprise running` and `reprise stop`. They speak only what every version of the host does."""

import contextlib
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgpack

from reprise_nvim.hosts import sockets, unattended, wire
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json

LIST_SECONDS = 5
STOP_SECONDS = 60


@dataclass
class _Host:
    pid: str
    line: socket.socket
    unpacker: msgpack.Unpacker = field(default_factory=wire.unpacker)
    listing: wire.Listing | None = None  # its latest

    def ask(self, kind: str, body: object, answer: str, seconds: float) -> Any:
        """None if the host ends first."""
        deadline = time.monotonic() + seconds
        try:
            self.line.settimeout(seconds)
            self.line.sendall(wire.pack(kind, body))
            while data := self.line.recv(1 << 16):
                self.unpacker.feed(data)
                for got, result in self.unpacker:
                    if got == "list":
                        self.listing = wire.Listing.read(result)
                    if got == answer:
                        return result
                self.line.settimeout(max(0.001, deadline - time.monotonic()))
        except TimeoutError:
            text = (
                f"Process {self.pid} has not answered for {seconds} s. `kill {self.pid}` ends it."
            )
            raise RepriseError(text) from None
        except ConnectionError:
            pass
        return None


def _at_work(
    data_dir: Path, problems: list[str], prefixes: Sequence[str] = ()
) -> Iterator[tuple[_Host, list[Json]]]:
    reached = set()
    for path in sockets.Sockets(data_dir).all():
        if line := sockets.connect(path):
            reached.add(sockets.pid_of(path))
            with line, _noting(problems):
                host = _Host(sockets.pid_of(path), line)
                host.ask("hello", {}, "list", LIST_SECONDS)
                if listing := host.listing:
                    about = {"pid": int(host.pid), "detached": listing.alone}
                    busy = (s for s in listing.sessions if listing.alone or s.state != "idle")
                    yield host, [vars(each) | about for each in busy]
    for session_id, pid in unattended.holders(data_dir).items():
        if pid not in reached and session_id.startswith(tuple(prefixes) or ""):
            problems.append(f"Session {session_id[:8]} {unattended.out_of_reach(pid)}")


@contextlib.contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """One host that hangs must not hide the others."""
    try:
        yield
    except RepriseError as error:
        problems.append(str(error))


def running(data_dir: Path) -> tuple[list[Json], list[str]]:
    """The sessions that are at work or have outlived their Neovim, and what went wrong."""
    problems: list[str] = []
    return [each for _, found in _at_work(data_dir, problems) for each in found], problems


def stop(data_dir: Path, prefixes: Sequence[str]) -> tuple[list[Json], list[str]]:
    """Stop the sessions whose ids start so, or all. Return those, and what went wrong.

    One whose text the store refuses stays in its host, as `unsaved`.
    """
    stopped, problems = list[Json](), list[str]()
    for host, found in _at_work(data_dir, problems, prefixes):
        if named := [each for each in found if each["id"].startswith(tuple(prefixes) or "")]:
            with _noting(problems):
                host.ask("stop", [each["id"] for each in named], "stopped", STOP_SECONDS)
                left = host.listing.sessions if host.listing else []
                unsaved = {each.id for each in left if each.state == "unsaved"}
                for each in named:
                    state = "unsaved" if each["id"] in unsaved else "stopped"
                    stopped.append(each | {"state": state, "doing": None, "started_at": None})
    missed = (p for p in prefixes if not any(each["id"].startswith(p) for each in stopped))
    return stopped, problems or [f"No session that runs has the id {each}." for each in missed]
