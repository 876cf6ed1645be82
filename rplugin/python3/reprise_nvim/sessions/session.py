"""Everything that this Neovim knows about one conversation."""

import asyncio
import enum
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from reprise_nvim.model.entries import Entry, Prompt
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.prompts import Hold, Queued
from reprise_nvim.model.questions import Choice, Question
from reprise_nvim.model.rows import Row
from reprise_nvim.model.settings import Settings, Value
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.sessions.unsaved import Unsaved
from reprise_nvim.store.locks import Lock
from reprise_nvim.view.patches import Patcher

if TYPE_CHECKING:
    from reprise_nvim.sessions.binding import Binding


class Phase(enum.Enum):
    """How things are with the agent. Only the session's driver moves it towards ATTACHED."""

    DETACHED = "Not attached to the agent yet"
    CONNECTING = "Connecting…"
    ATTACHED = "The agent remembers this conversation"
    LOCKED = "Open in another Neovim"
    AGENT_LOCKED = "Open in another of the agent's processes"
    FAILED = "Not attached: see the error above"
    LOST = "The agent no longer has this conversation"


@dataclass
class Turn:
    prompt: Prompt
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    steered: list[Prompt] = field(default_factory=list)


class Session:
    def __init__(self, row: Row, on_change: Callable[["Session"], None], *, draft: bool) -> None:
        self.row, self.draft, self._on_change = row, draft, on_change
        self.revision = 0
        """The store's revision that `transcript` has caught up with."""
        self.notes: dict[str, Any] = {}
        self.settings = Settings()
        self.wanted: dict[str, Value] = {}
        """Options that the user chose and the agent has not been told yet."""
        self.queue: list[Queued] = []
        self.questions: dict[Question, asyncio.Future[Choice | None]] = {}
        self.fork_of: Session | None = None

        self.phase = Phase.DETACHED
        self.restored = False
        """Attached by a load or resume, with no turn since."""
        self.binding: Binding | None = None
        self.turn: Turn | None = None
        self.lock: Lock | None = None
        self.driver: asyncio.Task[None] | None = None
        self.idle_timer: asyncio.TimerHandle | None = None
        self.setting = asyncio.Lock()

        self.saving = asyncio.Lock()
        self.view = Patcher()
        self.adopt(Transcript())

    def adopt(self, transcript: Transcript, *, completes_view: bool = False) -> None:
        self.transcript, self.assembler, self.unsaved = transcript, Assembler(transcript), Unsaved()
        # Weakly: in a cycle, a session that was left would keep its text until a full collection.
        report = weakref.WeakMethod(self._entry_changed)
        transcript.on_change = lambda entry: method(entry) if (method := report()) else None
        (self.view.complete if completes_view else self.view.show)(transcript)

    def _entry_changed(self, entry: Entry) -> None:
        self.unsaved.entries[entry.key] = entry
        self.view.mark(entry)
        self._on_change(self)

    def changed(self) -> None:
        self._on_change(self)

    def row_changed(self) -> None:
        self.unsaved.row = True
        self.changed()

    def set_note(self, name: str, value: object) -> None:
        self.notes[name] = self.unsaved.notes[name] = value
        self.changed()

    def keep_settings(self) -> None:
        self.set_note("settings", self.settings.to_data())

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        self.changed()

    def next_prompt(self) -> Queued | None:
        return next((prompt for prompt in self.queue if not prompt.hold), None)

    def hold_queue(self, why: Hold) -> None:
        for prompt in self.queue:
            prompt.hold = "user" if "user" in (prompt.hold, why) else why
        self.changed()

    async def ask(self, question: Question) -> Choice | None:
        """Wait for the user. None means that the question was cancelled."""
        if self.turn and self.turn.cancelled.is_set():
            return None
        answer: asyncio.Future[Choice | None] = asyncio.get_running_loop().create_future()
        self.questions[question] = answer
        self.changed()
        try:
            return await answer
        finally:
            self.questions.pop(question, None)
            self.changed()

    def answer(self, question: Question, choice: Choice | None) -> None:
        answer = self.questions.pop(question, None)
        if answer and not answer.done():
            answer.set_result(choice)

    def cancel_questions(self) -> None:
        for question in list(self.questions):
            self.answer(question, None)

    @property
    def state(self) -> str:
        if self.questions:
            return "waiting"
        if self.turn:
            return "running"
        if self.driver:
            return "running" if self.phase is Phase.ATTACHED and not self.draft else "connecting"
        if self.phase in (Phase.FAILED, Phase.LOST):
            return "failed"
        if self.draft:
            return "draft"
        if self.phase is Phase.ATTACHED:
            return "waiting" if self.queue else "idle"
        return "stored"

    @property
    def standing(self) -> str:
        """The honest word on whether the agent knows this conversation."""
        if self.turn and not self.questions:
            return "Cancelling…" if self.turn.cancelled.is_set() else "Working…"
        if self.phase is Phase.ATTACHED and not self.restored:
            return "Press {history} for an earlier conversation" if self.draft else ""
        if self.phase in (Phase.LOCKED, Phase.AGENT_LOCKED) and self.driver:
            return f"{self.phase.value}; waiting for it"
        if self.draft and self.phase is not Phase.CONNECTING:
            return ""
        return self.phase.value
