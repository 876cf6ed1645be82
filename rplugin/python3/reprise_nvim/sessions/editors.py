"""The editors that are connected to this host. There may be none, or several."""

import asyncio
import contextlib
import math
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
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

_AS_ON_DISK = {"ucs-bom", "utf-8", "default", "latin1", ""}
"""With no more than these in 'fileencodings', Neovim reads a file as `disk` does."""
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

    @property
    def views(self) -> Mapping[SessionId, object]: ...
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
        self.reads_latin1 = True
        """Whether the user's Neovim takes a file that is not Unicode for Latin-1."""
        self._log = log
        self._unsaved: dict[Editor, set[str]] = {}
        self._absences: list[tuple[float, float]] = []
        self._users: dict[SessionId, list[Editor]] = {}
        self._stirred: asyncio.Future[None] | None = None

    @property
    def alone(self) -> bool:
        """The host's own editor has gone."""
        return all(editor.guest for editor in self.connected)

    @property
    def absent(self) -> bool:
        """No editor is left, but for guests that have only told us of their buffers."""
        return all(each.guest and not each.views for each in self.connected)

    def absent_since(self, moment: float) -> float:
        """The start of the first absence that lasted past the moment. Infinite if none did."""
        return next((began for began, ended in self._absences if ended > moment), math.inf)

    def note_buffers(self, editor: Editor, unsaved: set[str], encodings: str) -> None:
        if editor in self.connected:
            self._unsaved[editor] = unsaved
            self.reads_latin1 = _AS_ON_DISK.issuperset(encodings.split(","))

    def unsaved_beside(self, editor: Editor | None) -> set[str]:
        """The real paths of the modified buffers in all other editors."""
        others = (each for each in self._unsaved if each is not editor and not each.gone)
        return {path for each in others for path in self._unsaved[each]}

    def tell_others(self, editor: Editor | None) -> Events:
        def emit(name: str, arguments: Json) -> None:
            for each in self.connected:
                if each is not editor:
                    each.emit(name, arguments)

        return cast(Events, ByName(emit))

    def note_use(self, editor: Editor, session_id: SessionId, *, anew: bool = False) -> None:
        """It has sent a prompt or an answer, which is more than to watch. If that begins work
        `anew`, those that had a part in earlier work have none in this."""
        if anew:
            self._users.pop(session_id, None)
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
        self._unsaved.pop(editor, None)
        for session_id, users in self._users.items():
            self._users[session_id] = [each for each in users if each is not editor]

    def stir(self) -> None:
        self._note_absence()
        if self._stirred:
            self._stirred.set_result(None)
            self._stirred = None
        for listener in self.on_change:
            listener()

    def ask(self, about: SessionId) -> Procedures:
        """The editor that last used the session answers."""
        return cast(Procedures, ByName(partial(self._call, about)))

    async def read_file(self, about: SessionId, path: str, seen: Json) -> Json | None:
        """From an editor that has unsaved edits in it, or else from any, or else from the disk."""
        while True:
            with contextlib.suppress(EditorLeftError):
                editor, file = await self._first_to_answer(about, "read_file", {"path": path}, path)
                if editor:
                    return cast(Json | None, file)
                return await asyncio.to_thread(disk.read_file, path, self._encoding(seen))

    async def write_file(
        self, about: SessionId, path: str, text: str, seen: Json, *, under_edits: bool
    ) -> Json | None:
        """None if an editor other than the one that writes has unsaved edits in the file, unless
        it may go `under_edits`."""
        while True:
            with contextlib.suppress(EditorLeftError):
                # A write cannot be taken back from an editor that is stopped, and does it later.
                editor, _ = await self._first_to_answer(about, "cwd", {}, path)
                if path in self.unsaved_beside(editor) and not under_edits:
                    return None
                outcome: Json = await (
                    editor.call("write_file", {"path": path, "text": text, "seen": seen})
                    if editor
                    else asyncio.to_thread(disk.write_file, path, text, seen, self._encoding(seen))
                )
                if "written" in outcome:
                    self.tell_others(editor).disk_changed()
                return outcome

    def _encoding(self, seen: Json) -> str:
        """Of a file that is not Unicode, if Neovim has told it or would take it for Latin-1."""
        known = seen.get("encoding", "")
        return "latin1" * self.reads_latin1 if known in ("", "utf-8") else str(known)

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

    def _note_absence(self) -> None:
        was_absent = bool(self._absences) and self._absences[-1][1] == math.inf
        if self.absent and not was_absent:
            self._absences.append((time.time(), math.inf))
        elif was_absent and not self.absent:
            self._absences[-1] = self._absences[-1][0], time.time()

    def _emit(self, name: str, arguments: Json) -> None:
        for listener in self.on_event:
            listener(name, arguments)
        # Each editor that heard of an approved plan would start a session for it.
        only_one = name == "plan_approved"
        for editor in self._serving(arguments["id"])[:1] if only_one else self.connected:
            editor.emit(name, arguments)

    def _serving(self, about: SessionId, path: str = "") -> list[Editor]:
        """Those that may answer for a session: first any with unsaved edits in the file, then the
        likeliest to have its user."""
        users = self._users.get(about, [])
        able = [each for each in self.connected if each.shows(about) or not each.guest]
        able.sort(key=lambda each: (not each.shows(about), each.guest))
        editing = [each for each, paths in self._unsaved.items() if path in paths]
        every = dict.fromkeys((*reversed(users), *able, *editing))
        return sorted((e for e in every if not e.gone), key=lambda each: each not in editing)

    async def _call(self, about: SessionId, name: str, arguments: Json) -> Any:
        while name == "cwd" and self._serving(about):
            with contextlib.suppress(EditorLeftError):
                editor, cwd = await self._first_to_answer(about, name, arguments)
                if editor:
                    return cwd
        with contextlib.suppress(EditorLeftError):
            for editor in self._serving(about)[:1]:
                return await editor.call(name, arguments)
        if name not in _IF_LEFT:
            raise RepriseError("That needs an editor, and none is connected.")
        return _IF_LEFT[name]

    async def _first_to_answer(
        self, about: SessionId, name: str, arguments: Json, path: str = ""
    ) -> tuple[Editor | None, Any]:
        """An editor that is stopped or busy holds up a session only while it is the only one. For
        a file it does not even then, if the session could go on without it."""
        asked: dict[asyncio.Future[Any], Editor] = {}
        try:
            while True:
                spare = [each for each in self._serving(about, path) if each not in asked.values()]
                if spare:
                    asked[asyncio.ensure_future(spare[0].call(name, arguments))] = spare[0]
                    waits, patience = list(asked), PATIENCE_SECONDS
                elif not asked or (path and not self._needs_an_editor(about)):
                    return None, None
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

    def _needs_an_editor(self, about: SessionId) -> bool:
        owners = self.owners(about)
        return bool(owners) and not (about in self.detached or any(e.continues for e in owners))
