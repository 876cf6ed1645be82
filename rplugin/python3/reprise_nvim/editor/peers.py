"""The other hosts of this store, and what each holds. They tell us of changes; nothing polls."""

import asyncio
import itertools
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack

from reprise_nvim.hosts import sockets, version, wire
from reprise_nvim.hosts.line import Line
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId

MEETING_SECONDS = 0.3
"""How long the first intents wait for a host's list. One that comes later counts from then."""


class PeerGoneError(RepriseError):
    def __init__(self) -> None:
        super().__init__("The process that had this session has just ended. Try again.")


class Peer:
    def __init__(self, peers: "Peers", path: Path) -> None:
        self.path, self._peers = path, peers
        self.listing = wire.Listing("", False, [])
        self.met = asyncio.Event()
        self.gone = False
        self.told: dict[str, object] = {}
        """What it knows of our editor."""
        self.line = Line(self._on_message, self._on_end)
        self._numbers = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}

    @property
    def same_version(self) -> bool:
        return self.listing.version == version.pin()

    @property
    def is_asked(self) -> bool:
        return bool(self._replies)

    def tell(self, name: str, arguments: Json, reply_to: int = 0, *standing: object) -> None:
        self.line.send("intent", (name, arguments, reply_to, *standing))

    async def ask(self, name: str, arguments: Json, *standing: object) -> Any:
        if self.gone:
            raise PeerGoneError
        number = next(self._numbers)
        waiting = self._replies[number] = asyncio.Future[Json]()
        self.tell(name, arguments, number, *standing)
        try:
            reply = await waiting
        finally:
            del self._replies[number]
        if "error" in reply:
            raise RepriseError(reply["error"])
        return reply.get("result")

    def _on_message(self, kind: str, body: Any) -> None:
        if kind == "list":
            self.listing = wire.Listing.read(body)
            self.met.set()
            self._peers.on_change()
        elif kind == "events":
            for name, event in msgpack.unpackb(body, strict_map_key=False):
                if name != "reply":
                    self._peers.on_event(self, name, event)
                elif (waiting := self._replies.get(event["id"])) and not waiting.done():
                    waiting.set_result(event)

    def _on_end(self) -> None:
        self.gone = True
        self.met.set()
        del self._peers.all[self.path]
        for waiting in self._replies.values():
            if not waiting.done():
                waiting.set_exception(PeerGoneError())
        self._peers.on_change()


class Peers:
    def __init__(
        self, on_change: Callable[[], None], on_event: Callable[[Peer, str, Json], None]
    ) -> None:
        self.all: dict[Path, Peer] = {}
        self.on_change, self.on_event = on_change, on_event

    async def meet(self, paths: list[Path], own: Path | None) -> None:
        """Each is told where we listen, and calls back."""
        meetings = []
        for path in paths:
            if path != own and path not in self.all and (line := sockets.connect(path)):
                peer = self.all[path] = Peer(self, path)
                meetings.append(asyncio.create_task(self._greet(peer, line, own)))
        if meetings:
            await asyncio.wait(meetings, timeout=MEETING_SECONDS)

    async def _greet(self, peer: Peer, line: socket.socket, own: Path | None) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: peer.line, sock=line)
        peer.line.send("hello", {"version": version.pin(), "socket": own and own.name})
        await peer.met.wait()

    def holder(self, session_id: SessionId) -> Peer | None:
        holders = (p for p in self.all.values() for s in p.listing.sessions if s.id == session_id)
        return next(holders, None)

    def close(self) -> None:
        for peer in self.all.values():
            if peer.met.is_set():
                peer.line.close()
