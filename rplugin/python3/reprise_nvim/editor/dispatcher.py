"""Takes an editor's intents off the wire, and runs them in order for each session."""

import asyncio
import base64
import contextlib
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
from reprise_nvim.editor.client import Client, Event
from reprise_nvim.editor.intents import (  # noqa: F401 (the modules declare the intents)
    INTENTS,
    Order,
    blame,
    detaching,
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
from reprise_nvim.editor.relay import Relay
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import outbox
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.tasks import Lanes
from reprise_nvim.sessions.workspace import Workspace

__all__ = ["INTENTS", "Dispatcher"]

DRAIN_SECONDS = 3.0

_USES = ("send", "resume", "answer", "login")
"""After these, dialogs and an agent's reads and writes go to the editor that sent them."""
_hints = functools.cache(typing.get_type_hints)


class Dispatcher:
    def __init__(
        self, app: App, send: Callable[[bytes], None], guest_options: Json | None = None
    ) -> None:
        self._app, self._send = app, send
        self.client = Client(app, self._pack, Config(guest_options) if guest_options else None)
        self._environment = OF_THE_HOST
        self._lanes = Lanes(app.tasks)
        self._relay: Relay | None = None
        self._first: list[asyncio.Task[None]] = []
        self._waiting: dict[int, tuple[str, Json]] = {}

    def start_relaying(self) -> Relay:
        """For the host's own editor. What a guest asks for is never passed on."""
        self._relay = Relay(self.client, self._lanes, self._run_here)
        return self._relay

    def wait_for(self, task: "asyncio.Task[None]") -> None:
        self._first.append(task)

    def take(self, name: str, arguments: Json, reply_to: int, *standing: str) -> None:
        if standing:
            self._locate(arguments or {}, *standing)
        if name == "detach":  # at once, as the editor may quit before its turn in the lane
            self._app.detaching.note(arguments["id"], on=arguments["on"])
        self._put(name, arguments or {}, reply_to)

    def _pack(self, events: list[Event]) -> None:
        if not self.client.gone:
            self._send(msgpack.packb(events, default=_plain, unicode_errors="replace"))

    def _locate(self, arguments: Json, cwd: str, block: str | None = None) -> None:
        """Where the editor stood when it sent an intent. host/environment.lua has the form."""
        if block is not None:
            pairs = (
                each.partition("=") for each in os.fsdecode(base64.b64decode(block)).split("\0")
            )
            self._environment = Environment({name: value for name, _, value in pairs})
            self._app.log.hide_among(self._environment.variables)
        self._app.workspaces.note(Workspace(cwd or os.sep, self._environment), arguments.get("id"))
        if relay := self._relay:
            relay.cwd, relay.environment = cwd, block or relay.environment

    def _put(self, name: str, arguments: Json, reply_to: int) -> None:
        if name == "reply":  # an intent that is running may be waiting for it
            return self.client.on_reply(arguments)
        self._waiting[id(arguments)] = name, arguments
        order = INTENTS[name].order
        named = (arguments.get("id"), arguments.get("source"), *arguments.get("ids", ()))
        lanes = [lane for lane in named if lane]
        earlier = [*self._first, *(self._lanes.last.values() if order is Order.AFTER_ALL else ())]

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
        run = self._relay.run if self._relay else self._run_here
        try:
            with self._app.absence.errand() if self.client.guest else contextlib.nullcontext():
                outcome = {"result": await run(name, arguments)}
        except Exception as error:
            outcome = {"error": self._app.editors.describe(error)}
        if reply_to or "error" in outcome:
            self.client.emit("reply", {"id": reply_to, **outcome})

    async def _run_here(self, name: str, arguments: Json) -> Any:
        run, editors = INTENTS[name].run, self._app.editors
        if name in _USES:
            session = self._app.sessions.open.get(arguments["id"])
            anew = name == "send" and not (session and (session.at_work or session.state.turn))
            editors.note_use(self.client, arguments["id"], anew=anew)
        result = run(self.client, **_typed_fields(run, arguments))
        result = await result if inspect.isawaitable(result) else result
        if name in ("open", "forget"):
            editors.stir()
        elif name == "configure" and self._relay:
            self._relay.reconfigure()
        return result

    def stop_showing(self, session_id: SessionId) -> None:
        async def step() -> None:
            self.client.hide(session_id)
            if session := self._app.sessions.open.get(session_id):
                self._app.absence.forget_if_unused(session)
            self._app.editors.stir()

        self._lanes.run([session_id], step)

    async def leave(self) -> None:
        """The editor has gone. What it asked for last is still done, also if we never read it."""
        app, client = self._app, self.client
        client.hang_up()
        await self._drain()
        for sent in outbox.left(app.config).values():
            if isinstance(sent, outbox.Sent) and self._was_ours(sent):
                self._put("send", sent.as_intent(), 0)
        await self._drain()
        await app.take_outbox()
        if self._relay:
            self._relay.peers.close()
        await app.absence.part_with(client)

    def _was_ours(self, sent: outbox.Sent) -> bool:
        shown = (self._relay or self.client).shows(sent.id)
        return shown and (self.client.continues or sent.id in self._app.editors.detached)

    async def _drain(self) -> None:
        if steps := list(self._lanes.last.values()):
            await asyncio.wait(steps, timeout=DRAIN_SECONDS)

    def typed(self) -> list[outbox.Edit]:
        """The editor's last intents may hold what the user typed."""
        waiting = self._waiting.values()
        return [outbox.Edit(**arguments) for name, arguments in waiting if name == "unsent"]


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
