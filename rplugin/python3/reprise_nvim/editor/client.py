"""One editor, and what it shows of each session.

It is told what changed at once after a pause, and then at most once a frame.
"""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

from reprise_nvim.app import App
from reprise_nvim.contract import Events, SessionStatus
from reprise_nvim.editor import status
from reprise_nvim.model.entries import Entry
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.tally import Tally
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import ByName, EditorLeftError
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.worktrees import merge_hint
from reprise_nvim.view import libraries
from reprise_nvim.view.block import Style
from reprise_nvim.view.footer import footer
from reprise_nvim.view.patches import Patcher

FRAME_SECONDS = 0.015

Event = tuple[str, Json]


@dataclass
class View:
    session: Session
    style: Style
    patcher: Patcher = field(default_factory=Patcher)
    tally: Tally = field(default_factory=Tally)
    transcript: Transcript | None = None
    """The one that the patcher follows."""
    previewed: int | None = None
    """The revision whose last screen is drawn, while the rest is being read."""
    told: Json = field(default_factory=dict)
    last_question: int = 0
    drawing: bool = False
    """More patches wait for the editor's word that it has drawn the last one."""

    def follow(self) -> Patcher:
        record = self.session.record
        if self.transcript is not record.transcript:
            goes_on = self.previewed == record.revision
            (self.patcher.complete if goes_on else self.patcher.show)(record.transcript)
            self.transcript, self.previewed = record.transcript, None
            self.tally = Tally(record.transcript.entries)
        self.patcher.restyle(self.style)
        return self.patcher


class Client:
    def __init__(
        self, app: App, send: Callable[[list[Event]], None], guest_config: Config | None = None
    ) -> None:
        self.app, self._send = app, send
        self.config, self.guest, self.gone = guest_config or app.config, bool(guest_config), False
        self.tell = cast(Events, ByName(self.emit))
        self.views: dict[SessionId, View] = {}
        self.answered: set[int] = set()
        """The questions that this editor has answered."""
        self.out_of_reach: dict[SessionId, str] = {}
        """Why it cannot steer a session that another host holds."""
        self._loop = asyncio.get_running_loop()
        self._dirty: dict[SessionId, View] = {}
        self._events: list[Event] = []
        self._timer: asyncio.TimerHandle | None = None
        self._last_frame = 0.0
        self._calls: dict[int, asyncio.Future[Json]] = {}
        self._call_ids = itertools.count(1)
        self.width = Style().width
        """That of the transcript last shown, which the next one is likely to have."""
        self._has_libraries = False
        app.editors.connected.append(self)

    @property
    def continues(self) -> bool:
        return self.config.continues

    def hang_up(self) -> None:
        self.gone = True
        for answer in self._calls.values():
            if not answer.done():
                answer.set_exception(EditorLeftError())

    def style(self, width: int) -> Style:
        return Style(width, self.config.shows_source)

    def _load_libraries(self) -> None:
        self._has_libraries = True
        if missing := ", ".join(libraries.missing()):
            remedy = "Install the plugin's requirements.txt into it"
            self.app.editors.notify(f"Answers stay plain text: Python lacks {missing}. {remedy}.")
        else:
            self.app.tasks.spawn(asyncio.to_thread(libraries.load_ahead))

    def show(self, session: Session) -> View:
        if not self._has_libraries:
            self._load_libraries()
        if not (view := self.views.get(session.id)) or view.session is not session:
            view = self.views[session.id] = View(session, self.style(self.width))
        self.changed(session.id)
        return view

    def preview(self, session: Session) -> None:
        """Draw a session of which only the last entries have been read."""
        view, events = View(session, self.style(self.width)), list[Event]()
        self._describe(view, events, partial=True)
        self._send(events)
        self.views[session.id], view.previewed = view, session.record.revision

    def hide(self, session_id: SessionId) -> None:
        self.views.pop(session_id, None)
        self._dirty.pop(session_id, None)

    def shows(self, session_id: SessionId) -> bool:
        return session_id in self.views

    def changed(self, session_id: SessionId, entry: Entry | None = None) -> None:
        if view := self.views.get(session_id):
            if entry:
                view.patcher.mark(entry)
                view.tally.note(entry)
            if session_id not in self._dirty:
                self._dirty[session_id] = view
                self._flush_at(self._last_frame + FRAME_SECONDS)

    def redraw(self, view: View) -> None:
        """The editor has a new, empty buffer for the session."""
        view.transcript, view.told, view.drawing = None, {}, False
        self.changed(view.session.id)

    def drawn(self, view: View) -> None:
        view.drawing, self._dirty[view.session.id] = False, view
        self._flush()

    def emit(self, name: str, arguments: Json) -> None:
        """The event reaches the editor after every change that was made before it."""
        if name == "deleted":
            self.hide(arguments["id"])
        self._events.append((name, arguments))
        self._flush_at(0)

    async def call(self, name: str, arguments: Json) -> Any:
        """Ask the editor, without making it wait for us."""
        if self.gone:
            raise EditorLeftError
        call_id = next(self._call_ids)
        answer = self._calls[call_id] = self._loop.create_future()
        self.emit("call", {"id": call_id, "procedure": name, "arguments": arguments})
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
        self._timer = self._loop.call_at(when, self._flush)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        views, self._dirty, self._timer, events = self._dirty, {}, None, list[Event]()
        for view in views.values():
            try:
                if not view.drawing:
                    self._describe(view, events)
            except Exception as error:  # our bug; it must not cost other sessions' patches
                self.app.editors.report(error)
        events, self._events = events + self._events, []
        if events:
            self._last_frame = self._loop.time()
            self._send(events)

    def _describe(self, view: View, events: list[Event], *, partial: bool = False) -> None:
        view.style = self.style(view.style.width)
        session, patcher = view.session, view.follow()
        tell = cast(Events, ByName(lambda *event: events.append(event)))
        state, settings = session.state, session.options.settings
        standing, pieces = (
            state.standing(draft=session.record.draft) or merge_hint(session),
            [] if state.turn else session.work,
        )
        if state.binding and state.binding.background.stopping:
            standing = "Cancelling…"
        elif silence := status.silence(session):
            standing = f"{standing} {silence}"
        remark = self.out_of_reach.get(session.id, "") if state.phase is Phase.LOCKED else ""
        asking, queue = list(session.questions), list(session.queue)
        foot = footer(asking, queue, pieces, standing, session.row.cwd, view.style, remark)
        is_live = not asking and (state.in_background or bool(state.turn and not state.turn_ending))
        patch = patcher.patch(session.row, foot, live=is_live)
        view.drawing = partial or patcher.behind
        work = (
            "background" if pieces or state.in_background else "other" if session.busy else "none"
        )
        now = {"status": _status(view), "work": "turn" if state.turn else work}
        now["detached"] = session.id in self.app.editors.detached
        now["left_to_others"] = self.app.absence.left_to_others(self, session.id)
        news: Json = {name: value for name, value in now.items() if value != view.told.get(name)}
        if settings.commands is not view.told.get("commands"):  # long, and always replaced whole
            news["commands"] = settings.commands
        if settings.options is not view.told.get("options"):
            news["settable"] = settings.settable()
        view.told |= news | {"options": settings.options}
        if patch or view.drawing or news:
            tell.session(id=session.id, patch=patch or None, more=view.drawing, **news)
        for question in session.questions:
            if question.id > view.last_question:
                view.last_question = question.id
                tell.question(id=session.id, title=question.title)


def _status(view: View) -> SessionStatus:
    now = status.describe(view.session, view.tally)
    if view.drawing and now.state in ("idle", "stored"):  # these promise a complete buffer
        was_running = "status" in view.told and view.told["status"].state == "running"
        now.state = "running" if was_running else "connecting"
    return now
