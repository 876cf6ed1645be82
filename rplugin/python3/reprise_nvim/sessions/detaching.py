"""Which sessions the user has detached. It is stored with each, so it lasts in every Neovim."""

import asyncio
import contextlib
from collections import defaultdict

from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import DETACHED
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import notes
from reprise_nvim.store.database import StoreError


class Detaching:
    def __init__(self, storage: Storage, editors: Editors) -> None:
        self._storage, self._editors = storage, editors
        self._chosen: set[SessionId] = set()
        """`editors.detached` also has those that go on by the `on_quit` of an editor that left."""
        self._in_turn = defaultdict[SessionId, asyncio.Lock](asyncio.Lock)
        editors.on_event.append(self._on_event)

    def note(self, session_id: SessionId, *, on: bool) -> None:
        for each in self._chosen, self._editors.detached:
            (each.add if on else each.discard)(session_id)
        self._editors.changed(session_id)

    async def choose(self, session_id: SessionId, *, on: bool) -> None:
        async with self._in_turn[session_id]:
            self.note(session_id, on=on)
            await self._storage.db.write(notes.put, session_id, DETACHED.name, on)

    def inherit(self, session_id: SessionId, source: SessionId) -> None:
        if source in self._chosen:
            self.note(session_id, on=True)
        elif source in self._editors.detached:
            self._editors.detached.add(session_id)

    async def hand_on(self, session_id: SessionId, source: SessionId) -> None:
        """To a branch or a fork, which goes on with the same work."""
        await self.catch_up(source)
        self.inherit(session_id, source)
        await self.catch_up(session_id)

    async def catch_up(self, session_id: SessionId) -> None:
        """Another Neovim may have chosen since. A draft had no row to store the choice with."""
        db = self._storage.db
        async with self._in_turn[session_id]:
            with contextlib.suppress(StoreError):
                stored = await db.read(notes.get, session_id, DETACHED.name)
                if stored is None and session_id in self._chosen:
                    await db.write(notes.put, session_id, DETACHED.name, True)
                elif bool(stored) != (session_id in self._chosen):
                    self.note(session_id, on=bool(stored))

    def _on_event(self, name: str, event: Json) -> None:
        if name == "turn_started":
            self._storage.tasks.spawn(self.catch_up(event["id"]))
