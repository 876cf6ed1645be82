"""One host process: its own editor, its place among the other hosts, and its life after a quit."""

import asyncio
from collections.abc import Callable
from typing import Any

from reprise_nvim.app import App
from reprise_nvim.editor.dispatcher import Dispatcher
from reprise_nvim.editor.door import Door
from reprise_nvim.editor.elsewhere import Elsewhere
from reprise_nvim.editor.intents import merging
from reprise_nvim.hosts import version
from reprise_nvim.hosts.sockets import Sockets
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json

PIN_AFTER_SECONDS = 0.25
"""By then the first screen is drawn. Meeting another host does it sooner."""


class Host:
    def __init__(self, options: Json, send: Callable[[bytes], None]) -> None:
        app = self._app = App(options)
        self.editor = Dispatcher(app, send)
        self._relay = self.editor.start_relaying()
        self._sockets = Sockets(app.config.data_dir)
        self._door = Door(app, self._call_back, lambda: app.tasks.spawn(self._listen()))
        self.editor.wait_for(app.tasks.spawn(self._join()))
        loop = asyncio.get_running_loop()
        loop.call_later(PIN_AFTER_SECONDS, version.pin)
        loop.set_exception_handler(self._on_loop_error)

    async def _listen(self) -> None:
        try:
            await self._door.open(self._sockets)
            await self._relay.peers.meet(self._sockets.all(), self._door.path)
        except RepriseError as error:
            self._app.editors.notify(f"Other Neovims cannot reach this one's sessions: {error}")

    async def _join(self) -> None:
        await self._listen()
        elsewhere = Elsewhere(self.editor.client, self._relay.peers)
        self._relay.on_change = elsewhere.changed
        await elsewhere.begin()
        await self._app.take_outbox()
        self._app.worktrees.clear_soon()
        self._app.tasks.spawn(merging.tell_of_cut_off(self._app))

    def _call_back(self, name: str) -> None:
        if not self._app.editors.alone:
            known = [path for path in self._sockets.all() if path.name == name]
            self._app.tasks.spawn(self._relay.peers.meet(known, self._door.path))

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        abandoned = isinstance(error, RepriseError | ConnectionError)  # nobody waits for it now
        if error and not abandoned:
            self._app.editors.report(error)

    @property
    def may_outlive(self) -> bool:
        editors, client = self._app.editors, self.editor.client
        others = any(editors.goes_on_without(client, each) for each in self._app.sessions.open)
        # A proper stop lists the turn's changes, which an editor that looks on should get.
        at_work = [each.id for each in self._app.sessions.open.values() if each.at_work]
        watched = any(e.guest and e.shows(each) for e in editors.connected for each in at_work)
        return client.continues or bool(editors.detached) or others or watched

    async def outlive(self) -> None:
        """Our Neovim has gone. Return when no work is left."""
        await self.editor.leave()
        await self._app.absence.until_done()

    def shut_down(self) -> None:
        self._door.close()
        self._app.shut_down(self.editor.typed())
