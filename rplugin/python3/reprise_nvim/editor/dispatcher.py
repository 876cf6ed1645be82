"""The one ordered queue that every intent from Lua goes through."""

import asyncio
import contextlib
import inspect
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack

import reprise_nvim.editor.intents  # noqa: F401
from reprise_nvim.editor.registry import BACKGROUND, INTENTS
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.sessions import outbox
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.presenter import Presenter
from reprise_nvim.sessions.shutdown import shut_down
from reprise_nvim.store.database import StoreError


class Dispatcher:
    def __init__(self, config: Json, send: Callable[[bytes], None]) -> None:
        editor = Presenter(lambda events: send(msgpack.packb(events, unicode_errors="replace")))
        self._hub = Hub(Config.from_data(config), editor)
        self._waiting: deque[tuple[str, Json, int]] = deque()
        self._worker: asyncio.Task[None] | None = self._hub.tasks.spawn(self._begin())
        asyncio.get_running_loop().set_exception_handler(self._on_loop_error)

    def put(self, name: str, arguments: Json, reply_to: int) -> None:
        if name == "reply":  # an intent that is running may be waiting for it
            self._hub.editor.on_reply(arguments)
            return
        self._waiting.append((name, arguments, reply_to))
        if self._worker is None:
            self._worker = self._hub.tasks.spawn(self._work())

    async def _begin(self) -> None:
        hub = self._hub
        try:
            with contextlib.suppress(StoreError):  # the files stay, and the first intent says why
                if sent := outbox.left(hub.config, self._set_aside):
                    await hub.db.write(outbox.keep, sent)
                    outbox.discard(sent)
        except Exception as error:
            hub.report(error)
        await self._work()

    def _set_aside(self, damaged: Path) -> None:
        kept = damaged.rename(damaged.with_suffix(".damaged"))
        self._hub.editor.notify(f"A prompt's file is damaged. What is left of it: {kept}", "warn")

    async def _work(self) -> None:
        while self._waiting:
            name, arguments, reply_to = self._waiting.popleft()
            if name == "configure":
                self._hub.config = Config.from_data(arguments)
                self._hub.pool.set_timeouts(self._hub.config.timeouts)
            elif name in BACKGROUND:
                self._hub.tasks.spawn(self._handle(name, arguments, reply_to))
                await asyncio.sleep(0)  # let it start before the next one does
            else:
                await self._handle(name, arguments, reply_to)
        self._worker = None

    async def _handle(self, name: str, arguments: Json, reply_to: int) -> None:
        hub = self._hub
        try:
            result = INTENTS[name](hub, **arguments)
            outcome = {"result": await result if inspect.isawaitable(result) else result}
        except Exception as error:
            outcome = {"error": hub.describe(error)}
        if reply_to or "error" in outcome:
            hub.editor.emit("reply", id=reply_to, **outcome)

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        abandoned = isinstance(error, RepriseError | ConnectionError)  # nobody waits for it now
        if error and not abandoned and not self._hub.exiting:
            self._hub.report(error)

    def shut_down(self) -> None:
        shut_down(self._hub, [(name, arguments) for name, arguments, _ in self._waiting])
