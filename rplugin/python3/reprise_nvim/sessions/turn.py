"""One turn: a queued prompt goes on the wire, and its response ends it."""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import Protocol

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import (
    AgentError,
    AgentRefusedError,
    AgentSilentError,
    NotReceivedError,
)
from reprise_nvim.contract import Events
from reprise_nvim.model.entries import INTERRUPTED, Answer, Body, Entry, Prompt
from reprise_nvim.model.prompts import Hold, Queued
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase, Turn
from reprise_nvim.store import prompts
from reprise_nvim.store.database import Database, StoreError

TOOK = Note[float | None]("took", None)
"""The seconds of the last turn that ended."""

_ENDINGS = {
    "cancelled": ("info", "Cancelled."),
    "max_tokens": ("warning", "Stopped: the answer reached the model's token limit."),
    "max_turn_requests": ("warning", "Stopped: the turn reached its limit of model requests."),
    "refusal": ("warning", "The model refused to go on."),
    INTERRUPTED: ("warning", "This turn was cut off before it ended."),
}


class Recorder(Protocol):
    """Finds out what a turn does to the files."""

    def load_ahead(self) -> None: ...
    async def before_turn(self, session: Session, prompt: Prompt) -> None: ...
    async def after_turn(self, session: Session, prompt: Prompt) -> None: ...
    async def after_work(self, session: Session, binding: Binding) -> None: ...
    async def after_close(self, session: Session, binding: Binding) -> None: ...


class PromptRefusedError(AgentError):
    """The agent did not take the prompt, which is back in the queue."""

    def __init__(self, cause: AgentRefusedError) -> None:
        super().__init__(str(cause))
        self.needs_sign_in = cause.needs_sign_in


class CancelIgnoredError(AgentSilentError):
    def __init__(self, agent: AgentClient) -> None:
        super().__init__(
            f"{agent.spec.name} did not stop within {agent.timeouts.cancel:g} s of the cancel, "
            "so it is being ended. The next prompt starts it again."
        )


class Sending:
    """A prompt that moves from the queue to the transcript, and can move back."""

    def __init__(self, session: Session, binding: Binding, queued: Queued) -> None:
        self._session, self._queued, row = session, queued, session.row
        self._for_model = not session.options.settings.is_command(queued.text)
        self._heard, self._context = row.heard, session.queue.context if self._for_model else []
        self.whole = replace(queued, attachments=[*queued.attachments, *self._context])
        session.queue.remove(queued)
        row.provider_id, row.updated_at = binding.channel.provider_id, time.time()
        labels = [attachment.label for attachment in self.whole.attachments]
        self.prompt = session.transcript.add(
            Prompt(body=Body(queued.text), run=queued.run, attachments=labels, at=row.updated_at)
        )

    def mark_heard(self) -> None:
        """As late as can be: from here on, the row is tied to this provider session for life."""
        session = self._session
        session.row.heard |= self._for_model
        session.record.row_changed()
        if self._context:
            session.queue.context = session.queue.context[len(self._context) :]

    def mark_unheard(self) -> None:
        session = self._session
        session.row.heard = self._heard
        if self._context:
            session.queue.context = [*self._context, *session.queue.context]

    def requeue(self, hold: Hold = "") -> bool:
        """Return False if something has followed it in the transcript."""
        if withdrawn := self._session.transcript.withdraw(self.prompt):
            self.mark_unheard()
            self._session.queue.put_back(self._queued, hold)
        return withdrawn


@dataclass
class Turns:
    db: Database
    recorder: Recorder
    tell: Events

    async def run(self, session: Session, binding: Binding, queued: Queued) -> None:
        record, state = session.record, session.state
        await self.recorder.after_work(session, binding)
        await record.flush()
        if await self.db.read(prompts.has_left_queue, queued.run):
            session.queue.remove(queued)
        if queued is not session.queue.next:
            return  # edited, cancelled or dropped meanwhile, here or in another Neovim
        binding.end_replay(for_good=False)
        sending = Sending(session, binding, queued)
        state.enter(Phase.RUNNING, binding, turn := Turn(sending.prompt))
        binding.background.begin_turn()
        earlier_work = session.work
        self.tell.turn_started(id=session.id)
        try:
            await self._carry_out(session, binding, turn, sending)
        finally:
            state.enter(Phase.ATTACHED, binding)
            if turn.cancelled.is_set() and any(each not in earlier_work for each in session.work):
                binding.background.begin_stopping()
            binding.end_replay(for_good=True)
            record.put(TOOK, max(0.0, time.time() - turn.prompt.at))
            record.turn_ended()
            self.tell.disk_changed()
            state.listing_changes = True
            try:
                await record.follow_folder()
                await self.recorder.after_turn(session, turn.prompt)  # also one that was cut off
            finally:
                state.listing_changes = False
            await record.try_flush()
            self.tell.turn_ended(id=session.id, outcome=turn.prompt.outcome or "failed")

    async def _carry_out(
        self, session: Session, binding: Binding, turn: Turn, sending: Sending
    ) -> None:
        try:
            await self.recorder.before_turn(session, turn.prompt)
            sending.mark_heard()
            await session.record.flush()  # the record comes before the wire
            if turn.cancelled.is_set():
                sending.mark_unheard()
                _end(session, binding, turn, "cancelled")
            else:
                await _exchange(session, binding, turn, sending.whole)
        except (AgentRefusedError, NotReceivedError, StoreError) as error:
            if not isinstance(error, AgentRefusedError):
                if sending.requeue():
                    raise
            elif (error.needs_sign_in or error.not_found) and sending.requeue():
                raise PromptRefusedError(error) from None
            _end(session, binding, turn, "failed")
            session.transcript.note("error", str(error))
            session.queue.hold("failure")
        except BaseException:
            _end(session, binding, turn, INTERRUPTED)
            raise


def begin_steering(session: Session, binding: Binding, turn: Turn, queued: Queued) -> Sending:
    sending = Sending(session, binding, queued)
    sending.mark_heard()
    turn.steered.append(sending.prompt)
    return sending


async def steer(session: Session, binding: Binding, turn: Turn, sending: Sending) -> None:
    """Put a prompt into the turn that is running."""
    await session.record.try_flush()
    try:
        if await binding.channel.steer(sending.whole):
            return
        problem = "its turn had ended."
    except (AgentRefusedError, NotReceivedError) as error:
        problem = str(error)
    if sending.requeue("user"):
        turn.steered.remove(sending.prompt)
    session.transcript.note("error", f"The agent did not take that prompt: {problem}")


async def _exchange(session: Session, binding: Binding, turn: Turn, prompt: Queued) -> None:
    request = binding.channel.prompt(prompt, lambda outcome: _end(session, binding, turn, outcome))
    response, cancelled = asyncio.create_task(request), asyncio.create_task(turn.cancelled.wait())
    try:
        await asyncio.wait((response, cancelled), return_when=asyncio.FIRST_COMPLETED)
        if not response.done():
            await binding.channel.cancel()
            if turn.head_start:
                await asyncio.wait((response,), timeout=turn.head_start)
            session.questions.cancel()
            await asyncio.wait((response,), timeout=binding.agent.timeouts.cancel)
        if not response.done():
            binding.agent.retired = True
            raise CancelIgnoredError(binding.agent)
        response.result()
    finally:
        response.cancel()
        cancelled.cancel()


def _says_nothing(entry: Entry) -> bool:
    return isinstance(entry, Prompt) or (type(entry) is Answer and str(entry.body).isspace())


def _end(session: Session, binding: Binding, turn: Turn, outcome: str) -> None:
    transcript = session.transcript
    session.row.heard |= any(entry.ref for entry in transcript.last_turn())
    turn.prompt.outcome = outcome
    if outcome == "cancelled" and not turn.cancelled.is_set():
        for callback in reversed(turn.when_aborted):
            callback()
    going_on = binding.background.end_turn(transcript.unfinished(turn.prompt.position))
    for prompt in (*turn.steered, turn.prompt):
        transcript.end_turn(prompt, outcome, going_on)
    is_blank = all(map(_says_nothing, transcript.entries[turn.prompt.position :]))
    is_command = is_blank and session.options.settings.is_command(str(turn.prompt.body))
    if outcome == "end_turn" and is_blank and not is_command:
        binding.no_answer = transcript.note("warning", "Ended without an answer.")
    if outcome != "end_turn":
        session.questions.cancel()
    if outcome not in ("end_turn", "failed"):
        transcript.note(*_ENDINGS.get(outcome, ("warning", f"Stopped: {outcome}")))
