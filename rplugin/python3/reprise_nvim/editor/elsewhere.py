"""Tells an editor of the sessions that other hosts hold, and of those that ended unseen."""

import contextlib

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.peers import Peers
from reprise_nvim.hosts import unseen
from reprise_nvim.hosts.wire import Held
from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection, StoreError


class Elsewhere:
    def __init__(self, client: Client, peers: Peers) -> None:
        self._client, self._peers = client, peers
        self._told: list[Held] = []
        self._stale = self._telling = False

    def changed(self) -> None:
        self._stale = True
        if not self._telling:
            self._telling = True
            self._client.app.tasks.spawn(self._tell())

    async def _tell(self) -> None:
        try:
            while self._stale:
                self._stale = False
                if (now := await self._gather()) != self._told and not self._stale:
                    self._told = now
                    self._client.tell.elsewhere(sessions=now)
        finally:
            self._telling = False

    async def _gather(self) -> list[Held]:
        app, ended = self._client.app, []
        if endings := unseen.endings(app.config.data_dir):
            with contextlib.suppress(StoreError):
                ended = await app.db.read(_describe, endings)
        found = {each.id: each for each in ended}
        for peer in self._peers.all.values():
            for each in peer.listing.sessions:
                if each.state != "idle" or each.id not in found:
                    found[each.id] = each
        return sorted(found.values(), key=lambda each: each.id)


def _describe(db: Connection, endings: dict[SessionId, str]) -> list[Held]:
    kept = (row for each in endings if (row := rows.get(db, each)) and not row.archived)
    return [Held(row.id, row.agent, row.title, row.cwd, endings[row.id], False) for row in kept]
