"""Tells an editor of the sessions that other hosts hold, and of those that ended unseen."""

import contextlib
import os

from reprise_nvim.editor.client import Client
from reprise_nvim.editor.peers import Peers
from reprise_nvim.hosts import sockets, unattended, unseen
from reprise_nvim.hosts.wire import Held
from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection, StoreError


class Elsewhere:
    def __init__(self, client: Client, peers: Peers) -> None:
        self._client, self._peers = client, peers
        self._told: list[Held] = []
        self._stale = self._telling = False

    async def begin(self) -> None:
        """Return once the editor has been told how things stand."""
        self._stale = self._telling = True
        await self._tell()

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
        pids = unattended.holders(app.config.data_dir)
        reached = {str(os.getpid()), *map(sockets.pid_of, self._peers.all)}
        lost = {each: pid for each, pid in pids.items() if pid not in reached}
        if endings := unseen.endings(app.config.data_dir) | dict.fromkeys(lost, "unreachable"):
            with contextlib.suppress(StoreError):
                ended = await app.db.read(_describe, endings)
        if lost and lost.items() - unattended.holders(app.config.data_dir).items():
            self._stale = True  # a host that is killed frees its socket before its files
        found = {each.id: each for each in ended}
        remarks = {each: f"It {unattended.out_of_reach(pid)}" for each, pid in lost.items()}
        for peer in self._peers.all.values():
            for each in peer.listing.sessions:
                if each.state != "idle" or each.id not in found:
                    found[each.id] = each
                if not peer.same_version:
                    remarks[each.id] = _of_other_version(each)
        before, self._client.out_of_reach = self._client.out_of_reach, remarks
        for session_id, _ in before.items() ^ remarks.items():
            self._client.changed(session_id)
        return sorted(found.values(), key=lambda each: each.id)


def _of_other_version(held: Held) -> str:
    asks = f" It asks “{held.doing}”, which cannot be answered here." * (held.state == "waiting")
    return f"Another version of reprise runs this session.{asks} :Reprise cancel stops it."


def _describe(db: Connection, endings: dict[SessionId, str]) -> list[Held]:
    kept = (row for each in endings if (row := rows.get(db, each)) and not row.archived)
    return [Held(row.id, row.agent, row.title, row.cwd, endings[row.id], False) for row in kept]
