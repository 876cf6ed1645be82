"""The editors that are connected to this host. There may be none, or several."""

import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, cast

from reprise_nvim.agent.log import Log
from reprise_nvim.contract import Events, Level, Procedures
from reprise_nvim.model.entries import Entry
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json, scrub
from reprise_nvim.model.ids import SessionId


class Editor(Protocol):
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
        self._log = log

    def ask(self, about: SessionId) -> Procedures:
        """The newest editor that shows the session answers, or else the newest."""
        return cast(Procedures, ByName(partial(self._call, about)))

    def show(self, session_id: SessionId) -> bool:
        return any(editor.shows(session_id) for editor in self.connected)

    def changed(self, session_id: SessionId, entry: Entry | None = None) -> None:
        for editor in self.connected:
            editor.changed(session_id, entry)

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
        for editor in self.connected:
            editor.emit(name, arguments)

    async def _call(self, about: SessionId, name: str, arguments: Json) -> Any:
        if not self.connected:
            raise RepriseError("That needs an editor, and none is connected.")
        editor = max(reversed(self.connected), key=lambda each: each.shows(about))
        return await editor.call(name, arguments)
