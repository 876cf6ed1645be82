"""The editors that are connected to this host. There may be none, or several."""

import asyncio
import contextlib
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, cast

from reprise_nvim.agent.log import Log
from reprise_nvim.contract import Events, Level, Procedures
from reprise_nvim.model.entries import Entry
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import disk

PATIENCE_SECONDS = 2.0
"""How long an editor has to answer, before the next is asked as well."""

_WITHOUT_THE_USER = ("cwd", "read_file", "write_file")
_IF_LEFT = {"ask_field": None, "ask_credential": None, "open_url": None, "run_in_terminal": 1}
"""As if the user had left the dialog, which puts its question back."""


class EditorLeftError(RepriseError):
    def __init__(self) -> None:
        super().__init__("The editor has gone.")


class Editor(Protocol):
    guest: bool
    """It has a host of its own, which relays for it."""
    gone: bool

    @property
    def continues(self) -> bool:
        """What it has started goes on when it quits."""

    def shows(self, session_id: SessionId) -> bool: ...
    def changed(self, session_id: SessionId, entry: Entry | None) -> None: ...
    def emit(self, name: str, arguments: Json) -> None: ...
    async def call(self, name: str, arguments: Json) -> Any: ...


class ByName:
    """Stands in for a protocol of the contract: each call becomes a name and its arguments."""

    def __init__(self, send: Callable[[str, Json], object]) -> None:
        self._send = send

    def __getattr__(self, name: str) -> Callable[..., object]:
        return lambda **arguments: self._send(name, arguments)


class Editors:
    def __init__(self, log: Log) -> None:
        self.connected: list[Editor] = []
        self.tell = cast(Events, ByName(self._emit))
        self.on_change: list[Callable[[], None]] = []
        """Called when a session changes, and when an editor begins or ceases to show one."""
        self.on_event: list[Callable[[str, Json], None]] = []
        self.detached: set[SessionId] = set()
        """These go on, whoever leaves."""
        self.saves = Counter[str]()
        """How often the user has saved each file, by its real path."""
        self._log = log
        self._users: dict[SessionId, list[Editor]] = {}
        self._stirred: asyncio.Future[None] | None = None

    @property
    def alone(self) -> bool:
        """The host's own editor has gone."""
        return all(editor.guest for editor in self.connected)

    def note_use(self, editor: Editor, session_id: SessionId) -> None:
        """It has sent a prompt or an answer, which is more than to watch."""
        if editor in self.connected:
            others = (each for each in self._users.get(session_id, ()) if each is not editor)
            self._users[session_id] = [*others, editor]

    def owners(self, session_id: SessionId) -> list[Editor]:
        """Work that is not detached ends when the last of these leaves."""
        users = self._users.get(session_id, [])
        return [e for e in self.connected if e in users or (not e.guest and e.shows(session_id))]

    def goes_on_without(self, editor: Editor, session_id: SessionId) -> bool:
        others = any(each is not editor for each in self.owners(session_id))
        return editor.continues or session_id in self.detached or others

    def remove(self, editor: Editor) -> None:
        self.connected.remove(editor)
        for session_id, users in self._users.items():
            self._users[session_id] = [each for each in users if each is not editor]

    def stir(self) -> None:
        if self._stirred:
            self._stirred.set_result(None)
            self._stirred = None
        for listener in self.on_change:
            listener()

    def ask(self, about: SessionId) -> Procedures:
        """The editor that last used the session answers. With none, files go to the disk."""
        return cast(Procedures, ByName(partial(self._call, about)))

    def show(self, session_id: SessionId) -> bool:
        return any(editor.shows(session_id) for editor in self.connected)

    def changed(self, session_id: SessionId, entry: Entry | None = None) -> None:
        for editor in self.connected:
            editor.changed(session_id, entry)
        self.stir()

    def notify(self, text: str, level: Level = "warn") -> None:
        if level == "warn":  # an editor may cut it down to one line
            self._log.add("reprise", text)
        self.tell.notify(text=text, level=level)

    def describe(self, error: BaseException) -> str:
        """Any error that is not meant for the user is a bug of ours, and shows its traceback."""
        if isinstance(error, RepriseError):
            return scrub(str(error))
        trace = self._log.redact("".join(traceback.format_exception(error)))
        self._log.add("reprise", trace)
        return f"Internal error; please report it.\n{trace}"

    def report(self, error: BaseException) -> None:
        self.notify(self.describe(error), "error")

    def _emit(self, name: str, arguments: Json) -> None:
        for listener in self.on_event:
            listener(name, arguments)
        # Each editor that heard of an approved plan would start a session for it.
        only_one = name == "plan_approved"
        for editor in self._serving(arguments["id"])[:1] if only_one else self.connected:
            editor.emit(name, arguments)

    def _serving(self, about: SessionId) -> list[Editor]:
        """Those that may answer for a session, the likeliest to have its user first."""
        users = self._users.get(about, [])
        able = [each for each in self.connected if each.shows(about) or not each.guest]
        able.sort(key=lambda each: (not each.shows(about), each.guest))
        return [each for each in dict.fromkeys((*reversed(users), *able)) if not each.gone]

    async def _call(self, about: SessionId, name: str, arguments: Json) -> Any:
        while name in _WITHOUT_THE_USER and self._serving(about):
            with contextlib.suppress(EditorLeftError):
                if name != "write_file":
                    return (await self._first_to_answer(about, name, arguments))[1]
                # A write cannot be taken back from an editor that is stopped, and does it later.
                editor, _ = await self._first_to_answer(about, "cwd", {})
                return await editor.call(name, arguments)
        if name in ("read_file", "write_file"):
            return await asyncio.to_thread(getattr(disk, name), **arguments)
        with contextlib.suppress(EditorLeftError):
            for editor in self._serving(about)[:1]:
                return await editor.call(name, arguments)
        if name not in _IF_LEFT:
            raise RepriseError("That needs an editor, and none is connected.")
        return _IF_LEFT[name]

    async def _first_to_answer(
        self, about: SessionId, name: str, arguments: Json
    ) -> tuple[Editor, Any]:
        """An editor that is stopped or busy holds up a session only while it is the only one."""
        asked: dict[asyncio.Future[Any], Editor] = {}
        try:
            while True:
                spare = [each for each in self._serving(about) if each not in asked.values()]
                if not (spare or asked):
                    raise EditorLeftError
                if spare:
                    asked[asyncio.ensure_future(spare[0].call(name, arguments))] = spare[0]
                    waits, patience = list(asked), PATIENCE_SECONDS
                else:
                    self._stirred = self._stirred or asyncio.Future()
                    waits, patience = [*asked, self._stirred], None
                await asyncio.wait(waits, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                for answer, editor in asked.items():
                    if answer.done():
                        return editor, answer.result()
        finally:
            for answer in asked:
                answer.cancel()
