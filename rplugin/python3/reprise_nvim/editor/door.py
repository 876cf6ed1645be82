"""This host's socket. Callers are told what it holds; other hosts' editors become its guests."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reprise_nvim.app import App
from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.dispatcher import Dispatcher
from reprise_nvim.hosts import version, wire
from reprise_nvim.hosts.line import Line
from reprise_nvim.hosts.sockets import Sockets
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import announcing
from reprise_nvim.sessions.session import Session

LIST_SECONDS = 0.05


class Door:
    def __init__(
        self, app: App, on_host: Callable[[str], None], on_lost: Callable[[], object]
    ) -> None:
        self.app, self.on_host, self._on_lost = app, on_host, on_lost
        self._server: asyncio.Server | None = None
        self.path: Path | None = None
        self.callers: set[_Caller] = set()
        self._listing = wire.Listing("", False, [])
        self._timer: asyncio.TimerHandle | None = None
        app.editors.on_change.append(self._changed)

    async def open(self, sockets: Sockets) -> None:
        self.path, listener = sockets.listen()
        loop = asyncio.get_running_loop()
        self._server = await loop.create_unix_server(lambda: _Caller(self).line, sock=listener)

    def close(self) -> None:
        """Callers stay until we exit, by when our locks are free."""
        if self.path:
            with contextlib.suppress(OSError):
                self.path.unlink()

    def _changed(self) -> None:
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LIST_SECONDS, self._after_change)

    def _after_change(self) -> None:
        self._timer = None
        if self._server and self.path and not os.path.lexists(self.path):  # /tmp was cleaned
            self._server.close()
            self._server = None
            self._on_lost()
        if self.callers:
            self.tell()

    def tell(self, newcomer: "_Caller | None" = None) -> None:
        editors, before, is_unsaved = self.app.editors, self._listing, self.app.absence.is_unsaved
        listed = {each.id for each in before.sessions}
        # One that is only borrowed is not listed. One that was listed stays so until it is free.
        held = [
            _describe(each, shown=editors.show(each.id), unsaved=is_unsaved(each))
            for each in self.app.sessions.open.values()
            if each.record.lock_counts and not (each.record.draft or each.only_answers)
            if each.state.binding or each.state.driver or each.id in listed or is_unsaved(each)
        ]
        self._listing = wire.Listing(version.pin(), editors.alone, held)
        for caller in self.callers:
            if caller is newcomer or self._listing != before:
                caller.line.send("list", self._listing)


def _describe(session: Session, *, shown: bool, unsaved: bool) -> wire.Held:
    row, state = session.row, "running" if session.at_work else "unsaved" if unsaved else "idle"
    titles = (*map(announcing.asked, session.questions), *(each.title for each in session.work))
    doing = next(iter(titles), "")
    started_at = session.state.turn.prompt.at if session.state.turn else None
    state = "waiting" if session.questions else state
    doing = one_line(doing, 200)
    return wire.Held(row.id, row.agent, row.title, row.cwd, state, shown, doing or None, started_at)


class _Caller:
    def __init__(self, door: Door) -> None:
        self.line = Line(self._on_message, self._on_end)
        self._door, self._app = door, door.app
        self._guest: Dispatcher | None = None
        self._same_version = False

    def _on_message(self, kind: str, body: Any) -> None:
        if kind == "hello":
            self._same_version = body.get("version") == version.pin()
            self._door.callers.add(self)
            self._door.tell(self)
            if name := body.get("socket"):
                self._door.on_host(name)
        elif kind == "stop":
            self._app.tasks.spawn(self._stop(body))
        elif kind == "saved":  # from a Neovim itself: lua/reprise/files/announce.lua
            self._app.note_saved(path_from_hex(body))
        elif kind == "leave" and self._guest:
            self._guest.stop_showing(body)
        elif kind == "intent" and self._same_version:
            self._guest = self._guest or Dispatcher(self._app, self._send, body[1]["options"])
            self._guest.take(*body)

    def _send(self, events: bytes) -> None:
        self.line.send("events", events)

    async def _stop(self, ids: list[SessionId]) -> None:
        sessions = filter(None, map(self._app.sessions.open.get, ids))
        await asyncio.gather(*map(self._app.absence.stop, sessions))
        self._door.tell()
        self.line.send("stopped")

    def _on_end(self) -> None:
        self._door.callers.discard(self)
        if self._guest:
            self._app.tasks.spawn(self._guest.leave())
