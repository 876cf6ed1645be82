"""Tells the editor what changed: at once after a pause, then at most once a frame."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.session import Session
from reprise_nvim.view.footer import footer

FRAME_SECONDS = 0.02

Event = tuple[str, Json]


@dataclass
class _Shown:
    status: Json | None = None
    commands: object = None
    options: object = None
    last_question: int = 0
    drawing: bool = False
    """More patches wait for the editor's word that it has drawn the last one."""


class Presenter:
    def __init__(self, send: Callable[[list[Event]], None]) -> None:
        self._send = send
        self.on_warning: Callable[[str], None] = lambda _: None
        """The editor may cut a warning down to one line, so it is kept elsewhere too."""
        self._loop = asyncio.get_running_loop()
        self._shown: dict[SessionId, _Shown] = {}
        self._dirty: dict[SessionId, Session] = {}
        self._events: list[Event] = []
        self._timer: asyncio.TimerHandle | None = None
        self._last_frame = 0.0
        self._calls: dict[int, asyncio.Future[Json]] = {}
        self._call_ids = itertools.count(1)

    def show(self, session: Session) -> None:
        self._shown.setdefault(session.row.id, _Shown())
        self.mark(session)

    def redraw(self, session: Session) -> None:
        """The editor has a new, empty buffer for the session."""
        asked = self._shown[session.row.id].last_question
        self._shown[session.row.id] = _Shown(last_question=asked)
        session.view.show(session.transcript)
        self.mark(session)

    def preview(self, session: Session) -> None:
        """Draw a session of which only the last entries have been read."""
        self._shown[session.row.id] = _Shown()
        self._send(self._changes(session, partial=True))

    def hide(self, session: Session) -> None:
        self._shown.pop(session.row.id, None)
        self._dirty.pop(session.row.id, None)

    def mark(self, session: Session) -> None:
        if session.row.id not in self._dirty and session.row.id in self._shown:
            self._dirty[session.row.id] = session
            self._flush_at(self._last_frame + FRAME_SECONDS)

    def drawn(self, session: Session) -> None:
        if shown := self._shown.get(session.row.id):
            shown.drawing = False
            self._dirty[session.row.id] = session
            self.flush()

    def emit(self, name: str, **payload: object) -> None:
        """The event reaches the editor after every change that was made before it."""
        self._events.append((name, payload))
        self._flush_at(0)

    def notify(self, text: str, level: str = "info") -> None:
        if level == "warn":
            self.on_warning(text)
        self.emit("notify", text=text, level=level)

    async def call(self, name: str, **arguments: object) -> Any:
        """Ask the editor, without making it wait for us."""
        call_id = next(self._call_ids)
        answer = self._calls[call_id] = self._loop.create_future()
        self.emit("call", id=call_id, procedure=name, arguments=arguments)
        try:
            reply = await answer
        finally:
            del self._calls[call_id]
        if "error" in reply:
            raise RepriseError(reply["error"])
        return reply.get("result")

    def on_reply(self, reply: Json) -> None:
        if (answer := self._calls.get(reply["id"])) and not answer.done():
            answer.set_result(reply)

    def _flush_at(self, when: float) -> None:
        if self._timer and self._timer.when() <= when:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(when, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        sessions, self._dirty = self._dirty, {}
        events = []
        for session in sessions.values():
            try:
                events += self._changes(session)
            except Exception as error:  # our bug; it must not cost other sessions' patches
                context = {"message": "A session could not be drawn", "exception": error}
                self._loop.call_exception_handler(context)
        events, self._events = events + self._events, []
        if events:
            self._last_frame = self._loop.time()
            self._send(events)

    def _changes(self, session: Session, *, partial: bool = False) -> list[Event]:
        shown, row = self._shown[session.row.id], session.row
        if shown.drawing:
            return []
        foot = footer(list(session.questions), session.queue, session.standing, row.cwd)
        change: Json = {}
        if patch := session.view.patch(row, foot):
            change["patch"] = patch
        if partial or session.view.behind:
            shown.drawing = change["more"] = True
        status = _status(session, shown)
        if status != shown.status:
            shown.status = change["status"] = status
        if session.settings.commands is not shown.commands:
            shown.commands = change["commands"] = session.settings.commands
        if session.settings.options is not shown.options:
            shown.options = session.settings.options
            change["options"] = session.settings.to_data()["options"]
        events: list[Event] = [("session", {"id": row.id, **change})] if change else []
        for question in session.questions:
            if question.id > shown.last_question:
                shown.last_question = question.id
                events.append(("question", {"id": row.id, "title": question.title}))
        return events


def _status(session: Session, shown: _Shown) -> Json:
    row, state = session.row, session.state
    if shown.drawing and state in ("idle", "stored"):
        # A resting state promises a complete buffer.
        was_running = shown.status and shown.status["state"] == "running"
        state = "running" if was_running else "connecting"
    status = {
        "id": row.id,
        "agent": row.agent,
        "title": row.title,
        "state": state,
        "cwd": row.cwd,
        "draft": session.draft,
        "provider_session_id": row.provider_id,
        "pinned": row.pinned,
        "archived": row.archived,
        "queued": len(session.queue),
        "requests": len(session.questions),
        "usage": session.settings.usage or None,
    }
    for name in ("mode", "model"):
        if (option := session.settings.find(name)) and option.value != "":
            status[name] = option.label(option.value)
    return {name: value for name, value in status.items() if value is not None}
