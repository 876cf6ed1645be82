"""Takes an editor's intents about a session to the host that holds it, and that host's events back.

The editor never learns which host draws a session. When the holder changes, the session is closed
at the old one and opened at the new, as a step in its lane.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.peers import Peer, PeerGoneError, Peers
from reprise_nvim.hosts import unseen
from reprise_nvim.hosts.wire import Held
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.outbox import Sent
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.tasks import Lanes

_LOCAL = {"unsent", "stored_unsent", "recall", "preview", "branch", "rewind", "move_draft"}
"""They name a session, but need only what the store has of it."""
_FOR_ALL = {"set_field"}
_REPEATABLE = {"open", "send", "forget", "detach", "typing", "drawn", "redraw", "resize", "cancel"}
"""They do no harm if a holder that ended had done them. A prompt is queued once, by its run."""


@dataclass
class _Route:
    peer: Peer
    held: bool = True
    """Not yet, for a session that was made there from another."""


class Relay:
    def __init__(
        self, client: Client, lanes: Lanes, run_here: Callable[[str, Json], Awaitable[Any]]
    ) -> None:
        self.peers = Peers(self._on_change, self._on_event)
        self.on_change: Callable[[], None] = lambda: None
        self.cwd, self.environment = "", ""
        """Where the editor stands, as it told us."""
        self._client, self._app, self._lanes, self._run_here = client, client.app, lanes, run_here
        self._routes: dict[SessionId, _Route] = {}
        self._moving: defaultdict[SessionId, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._only_read: dict[SessionId, object] = {}
        self._buffers: Json = {}

    async def run(self, name: str, arguments: Json) -> Any:
        if name in _FOR_ALL:
            for each in self.peers.all.values():
                if each.listing.sessions and each.same_version:
                    self._introduce(each)
                    each.tell(name, arguments)
        elif name == "buffers_changed":
            self._buffers = arguments
            self._share_buffers()
        elif name == "delete":
            arguments = {**arguments, "ids": await self._delete_unattended(arguments)}
        elif name == "branch" and arguments["fork"]:
            self._refuse_in_turn(arguments["source"])
        about = arguments.get("source") or arguments.get("id") or arguments.get("shown")
        if not about or name in _LOCAL:
            return await self._run_here(name, arguments)
        if name == "open":
            unseen.clear(self._app.config.data_dir, about)
        while True:
            await self._settle(about)
            try:
                return await self._run_about(about, name, arguments)
            except PeerGoneError:
                if name not in _REPEATABLE:
                    raise
            finally:
                if name == "open":  # a holder may have turned up meanwhile
                    self._on_change()

    def shows(self, session_id: SessionId) -> bool:
        return session_id in self._routes or self._client.shows(session_id)

    async def _run_about(self, about: SessionId, name: str, arguments: Json) -> Any:
        route = self._routes.get(about)
        peer = route.peer if route else None if self._client.shows(about) else self._holder(about)
        if peer is None:
            self._mind_other_version(about, name)
            if name == "cancel":
                self._mind_out_of_reach(about)
            return await self._run_here(name, arguments)
        if name == "forget":
            return self._leave(about)
        if name == "open":
            self._routes.setdefault(about, _Route(peer))
        elif (made := arguments.get("id", about)) != about:
            self._routes.setdefault(made, _Route(peer, held=False))
        return await self._ask(peer, name, arguments)

    async def _delete_unattended(self, arguments: Json) -> list[SessionId]:
        """Return the rest. One that another open Neovim drives is not taken from under it."""
        rest = []
        for each in arguments["ids"]:
            if (peer := self._holder(each)) and peer.listing.alone:
                await self._ask(peer, "delete", {**arguments, "ids": [each]})
            else:
                rest.append(each)
        return rest

    def _refuse_in_turn(self, session_id: SessionId) -> None:
        """An agent would copy half a turn."""
        if (held := self._listed(session_id)) and held.started_at:
            raise RepriseError("A turn is running. Wait for it, or cancel it, before you fork.")

    def _holder(self, session_id: SessionId) -> Peer | None:
        own = self._app.sessions.open.get(session_id)
        peer = None if own and own.record.locked else self.peers.holder(session_id)
        return peer if peer and peer.same_version else None

    async def _ask(self, peer: Peer, name: str, arguments: Json) -> Any:
        self._introduce(peer)
        known, peer.told["environment"] = peer.told.get("environment"), self.environment
        block = [self.environment] if self.environment and known != self.environment else []
        if name == "resize":
            self._client.width = arguments["width"]
        return await peer.ask(name, arguments, self.cwd, *block)

    def _introduce(self, peer: Peer) -> None:
        for name, arguments in (
            ("configure", {"options": self._app.config.options}),
            ("resize", {"shown": "", "width": self._client.width}),
        ):
            if peer.told.get(name) != arguments:
                peer.told[name] = arguments
                peer.tell(name, arguments)

    def _share_buffers(self) -> None:
        """Any host may come to write a file that has unsaved edits here."""
        for peer in self.peers.all.values():
            told = peer.told.get("buffers")
            if (
                peer.same_version
                and told != self._buffers
                and (told or self._buffers.get("unsaved"))
            ):
                self._introduce(peer)
                peer.told["buffers"] = self._buffers
                peer.tell("buffers_changed", self._buffers)

    def reconfigure(self) -> None:
        for route in self._routes.values():
            self._introduce(route.peer)

    def _is_misplaced(self, session_id: SessionId) -> bool:
        holder = self._holder(session_id)
        if (route := self._routes.get(session_id)) is None:
            return holder is not None and self._client.shows(session_id)
        route.held |= holder is route.peer
        return route.peer.gone or (route.held and holder is not route.peer)

    async def _settle(self, session_id: SessionId) -> None:
        async with self._moving[session_id]:
            while self._is_misplaced(session_id):
                with contextlib.suppress(PeerGoneError):
                    await self._move(session_id)

    async def _move(self, session_id: SessionId) -> None:
        peer, opening = self._holder(session_id), {"id": session_id, "unattached": True}
        self._leave(session_id)
        if peer is None:
            await self._run_here("open", opening)
            return
        self._client.hide(session_id)
        self._routes[session_id] = _Route(peer)
        await self._ask(peer, "open", opening)
        await self._hand_over(session_id, peer)

    async def _hand_over(self, session_id: SessionId, peer: Peer) -> None:
        """What was waiting here for the session's lock."""
        session = self._app.sessions.open.get(session_id)
        if session is None or session.record.locked:
            return
        wanted, waiting = dict(session.options.wanted), [p for p in session.queue if not p.hold]
        self._app.sessions.forget(session)
        for name, value in wanted.items():
            await self._ask(peer, "set_option", {"id": session_id, "name": name, "value": value})
        for prompt in waiting:
            await self._ask(peer, "send", Sent(session_id, prompt, None, None, None).as_intent())

    def _leave(self, session_id: SessionId) -> bool:
        if route := self._routes.pop(session_id, None):
            route.peer.line.send("leave", session_id)
        return True

    def _mind_other_version(self, session_id: SessionId, name: str) -> None:
        """Its text comes from the store, and it can be stopped."""
        if (peer := self.peers.holder(session_id)) is None or peer.same_version:
            return
        if name in ("cancel", "release"):
            peer.line.send("stop", [session_id])
        elif name == "open" and session_id not in self._only_read:
            self._only_read[session_id] = self._listed(session_id)
            text = "Another version of reprise runs this session: read it here, or :Reprise cancel."
            self._client.emit("notify", {"text": text, "level": "warn"})

    def _mind_out_of_reach(self, session_id: SessionId) -> None:
        own = self._app.sessions.open.get(session_id)
        if own and own.state.phase is Phase.LOCKED and not self.peers.holder(session_id):
            why = self._client.out_of_reach.get(session_id, "Its Neovim cannot be reached.")
            text = f"This session's turn cannot be cancelled from here. {why}"
            self._client.emit("notify", {"text": text, "level": "error"})

    def _listed(self, session_id: SessionId) -> Held | None:
        everything = (s for peer in self.peers.all.values() for s in peer.listing.sessions)
        return next((each for each in everything if each.id == session_id), None)

    def _on_change(self) -> None:
        if self._client.gone:
            return
        self._share_buffers()
        for each in (*self._routes, *self._client.views):
            if self._is_misplaced(each):
                self._lanes.run([each], partial(self._settle, each))
        for each, before in list(self._only_read.items()):
            if (now := self._listed(each)) != before:
                self._only_read[each] = now
                self._lanes.run([each], partial(self._read_again, each))
        self.on_change()

    async def _read_again(self, session_id: SessionId) -> None:
        if self._client.shows(session_id):
            await self._run_here("open", {"id": session_id, "unattached": True})

    def _on_event(self, peer: Peer, name: str, event: Json) -> None:
        if name == "call":
            self._app.tasks.spawn(self._serve(peer, event))
        elif "id" not in event:
            here = peer.is_asked or any(route.peer is peer for route in self._routes.values())
            if name != "progress" and (here or name != "notify"):
                self._client.emit(name, event)
        elif (route := self._routes.get(event["id"])) and route.peer is peer:
            if name == "deleted":
                del self._routes[event["id"]]
            self._client.emit(name, event)

    async def _serve(self, peer: Peer, call: Json) -> None:
        try:
            outcome = {"result": await self._client.call(call["procedure"], call["arguments"])}
        except RepriseError as error:
            outcome = {"error": str(error)}
        if not self._client.gone:  # else the holder asks someone else
            peer.tell("reply", {"id": call["id"], **outcome})
