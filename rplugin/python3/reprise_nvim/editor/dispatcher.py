"""Takes an editor's intents off the wire, and runs them in order for each session."""

import asyncio
import base64
import dataclasses
import functools
import inspect
import os
import types
import typing
from collections.abc import Callable
from typing import Any

import msgpack

from reprise_nvim.agent.environment import OF_THE_HOST, Environment
from reprise_nvim.app import App
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import (  # noqa: F401 (the modules declare the intents)
    INTENTS,
    Order,
    blame,
    history,
    inline,
    merging,
    prompts,
    races,
    reading,
    review,
    rewind,
    sessions,
    worktrees,
)
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.sessions.outbox import Edit
from reprise_nvim.sessions.tasks import Lanes
from reprise_nvim.sessions.workspace import Workspace

__all__ = ["INTENTS", "Dispatcher"]

_hints = functools.cache(typing.get_type_hints)


class Dispatcher:
    def __init__(self, app: App, send: Callable[[bytes], None]) -> None:
        self._app = app
        self._client = Client(
            app,
            lambda events: send(msgpack.packb(events, default=_plain, unicode_errors="replace")),
        )
        self._environment = OF_THE_HOST
        self._lanes = Lanes(app.tasks)
        self._ready = app.tasks.spawn(app.take_outbox())
        self._ready.add_done_callback(lambda _: app.worktrees.clear_soon())
        self._ready.add_done_callback(lambda _: app.tasks.spawn(merging.tell_of_cut_off(app)))
        self._waiting: dict[int, tuple[str, Json]] = {}
        asyncio.get_running_loop().set_exception_handler(self._on_loop_error)

    def locate(self, arguments: Json, cwd: str, block: str | None = None) -> None:
        """Where the editor stood when it sent an intent. host/environment.lua has the form."""
        if block is not None:
            pairs = (
                each.partition("=") for each in os.fsdecode(base64.b64decode(block)).split("\0")
            )
            self._environment = Environment({name: value for name, _, value in pairs})
            self._app.log.hide_among(self._environment.variables)
        self._app.workspaces.note(Workspace(cwd or os.sep, self._environment), arguments.get("id"))

    def put(self, name: str, arguments: Json, reply_to: int) -> None:
        if name == "reply":  # an intent that is running may be waiting for it
            return self._client.on_reply(arguments)
        self._waiting[id(arguments)] = name, arguments
        order = INTENTS[name].order
        named = (arguments.get("id"), arguments.get("source"), *arguments.get("ids", ()))
        lanes = [lane for lane in named if lane]
        earlier = [self._ready, *(self._lanes.last.values() if order is Order.AFTER_ALL else ())]

        async def start() -> None:
            if not all(task.done() for task in earlier):
                await asyncio.wait(earlier)
            await self._handle(name, arguments, reply_to)

        async def set_off() -> None:
            self._app.tasks.spawn(start())
            await asyncio.sleep(0)  # let it start before the next one does

        self._lanes.run(lanes, start if order is Order.IN_LANE else set_off)

    async def _handle(self, name: str, arguments: Json, reply_to: int) -> None:
        del self._waiting[id(arguments)]
        run = INTENTS[name].run
        try:
            result = run(self._client, **_typed_fields(run, arguments))
            outcome = {"result": await result if inspect.isawaitable(result) else result}
        except Exception as error:
            outcome = {"error": self._app.editors.describe(error)}
        if reply_to or "error" in outcome:
            self._client.emit("reply", {"id": reply_to, **outcome})

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        abandoned = isinstance(error, RepriseError | ConnectionError)  # nobody waits for it now
        if error and not abandoned:
            self._app.editors.report(error)

    def shut_down(self) -> None:
        """The editor's last intents may hold what the user typed."""
        waiting = self._waiting.values()
        self._app.shut_down([Edit(**arguments) for name, arguments in waiting if name == "unsent"])


def _plain(value: object) -> Json:
    return {name: field for name, field in vars(value).items() if field is not None}


def _typed_fields(owner: Any, data: Json) -> Json:
    hints = _hints(owner)
    absent = {n: None for n, hint in hints.items() if types.NoneType in typing.get_args(hint)}
    absent.pop("return", None)
    return absent | {name: _typed(hints[name], value) for name, value in data.items()}


def _typed(hint: Any, value: Any) -> Any:
    """Makes the dataclasses that a type hint names, from plain data."""
    if typing.get_origin(hint) is list:
        return [_typed(typing.get_args(hint)[0], item) for item in value]
    for each in typing.get_args(hint) or (hint,):
        if isinstance(each, type) and dataclasses.is_dataclass(each):
            return each(**_typed_fields(each, value))
    return value
