"""One conversation: the owners of its state, side by side."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from reprise_nvim.agent.environment import OF_THE_HOST
from reprise_nvim.model.documents import Handoff, hand_off
from reprise_nvim.model.entries import Entry, Prompt
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.questions import PlanHandoff
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.work import Piece
from reprise_nvim.sessions.options import Options
from reprise_nvim.sessions.questions import Questions
from reprise_nvim.sessions.queue import INHERITED, PromptQueue
from reprise_nvim.sessions.record import Record, Stored
from reprise_nvim.sessions.state import State
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.workspace import Workspace
from reprise_nvim.worktrees.worktree import Worktree, around

if TYPE_CHECKING:
    from reprise_nvim.sessions.binding import Binding


class Session:
    """No part refers back to it, so its text is freed as soon as it is left."""

    def __init__(self, row: Row, storage: Storage, shown: Callable[[Entry | None], None]) -> None:
        self.id = row.id
        self.state: State[Binding] = State(partial(shown, None))
        self.record = Record(row, storage, self.state, shown)
        self.queue = PromptQueue(self.record)
        self.asked = asyncio.Event()
        """Set whenever a question opens or closes."""
        self.questions = Questions(self.state, partial(_both, self.asked.set, partial(shown, None)))
        self.options = Options(self.record, self.queue, self.questions)
        self.environment = OF_THE_HOST
        """The one that it was last attached with."""
        self.fork_of: Session | None = None
        self.wants_sign_in = False
        self.only_answers = False
        """It is at an edit in place: it gets the most restricted mode, and we write it no file."""
        self.edit_cancelled = False
        self.approved_plan: PlanHandoff | None = None
        """One that waits for an editor to start its new session."""
        self.forgotten = False
        """No editor wants it any more, so nobody would see its questions."""
        self._claiming = asyncio.Lock()

    @property
    def row(self) -> Row:
        return self.record.row

    @property
    def transcript(self) -> Transcript:
        return self.record.transcript

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.row.cwd, self.environment)

    @property
    def worktree(self) -> Worktree | None:
        """The one of ours that its folder lies in, also while that is gone."""
        return around(self.row.cwd)

    @property
    def work(self) -> list[Piece]:
        """What is known to go on, turn or no turn."""
        return self.state.binding.background.pieces() if self.state.binding else []

    @property
    def busy(self) -> bool:
        """Something is at work on the session, or waits for the user."""
        state = self.state
        return state.worked_on or state.in_background or bool(self.questions or self.work)

    @property
    def at_work(self) -> bool:
        """Busy with more than attaching, which typing alone begins."""
        state = self.state
        ongoing = state.exclusive.locked() or state.in_background or self.work or self.questions
        return not self.record.draft and bool(ongoing or (state.driver and self.queue.next))

    @property
    def turn_ahead(self) -> bool:
        """A turn is under way and not about to end, or the next is about to begin."""
        turn = self.state.turn
        return bool((turn and not turn.ending) or (self.state.driver and self.queue.next))

    def adopt(self, stored: Stored) -> None:
        self.record.draft = False
        self.record.adopt(stored)
        self.options.read()

    async def catch_up(self) -> None:
        """Take over what other Neovims and list refreshes have written meanwhile."""
        known = {prompt.run for prompt in self.queue}
        stored = await self.record.read_again()
        self.queue.merge(stored.queue, known)
        if stored.entries is not None:
            self.adopt(stored)
        self.record.take_marks(stored.row)

    def take_stray_prompts(self, stored: list[Queued]) -> None:
        """Those that a starting host found in the outbox, and queued without our knowing."""
        if stored and self.record.locked:
            sent = {each.run for each in self.transcript.entries if isinstance(each, Prompt)}
            self.queue.merge([each for each in stored if each.run not in sent], set())

    async def refresh(self) -> None:
        """Without its lock, it may lack turns that another Neovim has made."""
        async with self._claiming:
            if not (self.record.draft or self.record.locked):
                await self.catch_up()

    async def claim(self) -> bool:
        """Become the one Neovim that writes to the session, unless another is."""
        record = self.record
        async with self._claiming:
            if not record.locked and record.lock() and not record.draft:
                try:
                    await self.catch_up()
                except BaseException:
                    record.unlock()
                    raise
                record.mark_cut_off()
        return record.locked

    def hand_off(self) -> Handoff:
        return hand_off(self.transcript.entries, self.record.get(INHERITED))

    def continue_from(self, source: "Session") -> None:
        self.queue.carry(handed := source.hand_off())
        text = f"Continues “{source.row.title}”. The first prompt carries its transcript. "
        self.transcript.note("info", text + handed.left_out)


def _both(first: Callable[[], None], second: Callable[[], None]) -> None:
    first()
    second()
