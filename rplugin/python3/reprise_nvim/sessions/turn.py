"""One turn: a queued prompt goes on the wire, and its response ends it."""

import asyncio
import time
from dataclasses import replace

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import (
    AUTH_REQUIRED,
    NOT_FOUND,
    AgentError,
    AgentRefusedError,
    AgentSilentError,
)
from reprise_nvim.model import fields
from reprise_nvim.model.entries import INTERRUPTED, Body, Prompt
from reprise_nvim.model.fields import Json
from reprise_nvim.model.prompts import Queued
from reprise_nvim.sessions import handoff
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session, Turn
from reprise_nvim.store import prompts
from reprise_nvim.store.database import StoreError

_ENDINGS = {
    "cancelled": ("info", "Cancelled."),
    "max_tokens": ("warning", "Stopped: the answer reached the model's token limit."),
    "max_turn_requests": ("warning", "Stopped: the turn reached its limit of model requests."),
    "refusal": ("warning", "The model refused to go on."),
}


class PromptRefusedError(AgentError):
    """The agent did not take the prompt, which is back in the queue."""

    def __init__(self, cause: AgentRefusedError) -> None:
        super().__init__(str(cause))
        self.needs_sign_in = cause.code == AUTH_REQUIRED


async def run(hub: Hub, session: Session, binding: Binding, queued: Queued) -> None:
    if not await hub.db.read(prompts.is_queued, queued.run):
        session.queue = [each for each in session.queue if each is not queued]
    if queued is not session.next_prompt():
        return  # edited, cancelled or dropped meanwhile, here or in another Neovim
    heard, context = session.row.heard, session.notes.get("context", [])
    binding.end_replay()
    prompt, params = _enter(session, binding, queued)
    turn = session.turn = Turn(prompt)
    hub.editor.emit("turn_started", id=session.row.id)
    try:
        await hub.saver.flush(session)  # the record comes before the wire
        await hub.checkpoints.before_turn(session, prompt)
        await _exchange(session, binding, turn, params)
    except (AgentRefusedError, StoreError) as error:
        undelivered = isinstance(error, StoreError) or error.code in (AUTH_REQUIRED, NOT_FOUND)
        if undelivered and session.transcript.withdraw(prompt):
            session.row.heard = heard
            session.set_note("context", context)
            await _requeue(hub, session, queued)
            raise error if isinstance(error, StoreError) else PromptRefusedError(error) from None
        _end(session, turn, "failed")
        session.transcript.note("error", str(error))
        session.hold_queue("failure")
    except BaseException:
        _end(session, turn, INTERRUPTED)
        session.transcript.note("warning", "This turn was cut off before it ended.")
        raise
    finally:
        binding.drop_replay()
        session.unsaved.consolidate()
        session.turn = None
        session.row_changed()
        hub.editor.emit("disk_changed")
        await hub.checkpoints.after_turn(session, prompt)  # also one that was cut off
        hub.editor.emit("turn_ended", id=session.row.id, outcome=turn.prompt.outcome or "failed")
    await hub.saver.try_flush(session)


def _enter(session: Session, binding: Binding, queued: Queued) -> tuple[Prompt, Json]:
    """Move the prompt from the queue to the transcript, in one commit."""
    row, is_command = session.row, session.settings.is_command(queued.text)
    context = [] if is_command else handoff.pending_context(session)
    if context:
        session.set_note("context", [])
    whole = replace(queued, attachments=[*queued.attachments, *context])
    session.queue.remove(queued)
    session.unsaved.dequeued.append(queued.run)
    session.restored = False
    row.provider_id, row.updated_at = binding.provider_id, time.time()
    row.heard = row.heard or not is_command
    labels = [attachment.label for attachment in whole.attachments]
    prompt = Prompt(body=Body(queued.text), run=queued.run, attachments=labels, at=row.updated_at)
    blocks = whole.blocks(fields.child(binding.link.capabilities, "promptCapabilities"))
    return session.transcript.add(prompt), {"sessionId": binding.provider_id, "prompt": blocks}


async def _requeue(hub: Hub, session: Session, queued: Queued) -> None:
    session.queue.insert(0, queued)
    if queued.run in session.unsaved.dequeued:
        session.unsaved.dequeued.remove(queued.run)
    else:
        await hub.db.write(prompts.enqueue, session.row, queued)


async def _exchange(session: Session, binding: Binding, turn: Turn, params: Json) -> None:
    def on_result(result: Json) -> None:
        _end(session, turn, fields.text(result, "stopReason") or "end_turn")

    if turn.cancelled.is_set():
        return _end(session, turn, "cancelled")
    link = binding.link
    request = binding.request("session/prompt", params, patient=True, on_result=on_result)
    response, cancelled = asyncio.create_task(request), asyncio.create_task(turn.cancelled.wait())
    try:
        await asyncio.wait((response, cancelled), return_when=asyncio.FIRST_COMPLETED)
        if not response.done():
            await link.notify("session/cancel", {"sessionId": binding.provider_id})
            session.cancel_questions()
            await asyncio.wait((response,), timeout=link.timeouts.cancel)
        if not response.done():
            link.retired = True
            raise AgentSilentError(
                f"{link.spec.name} did not stop within {link.timeouts.cancel:g} s of the cancel, "
                "so it is being ended. The next prompt starts it again."
            )
        response.result()
    finally:
        response.cancel()
        cancelled.cancel()


def _end(session: Session, turn: Turn, outcome: str) -> None:
    transcript = session.transcript
    session.row.heard |= any(entry.ref for entry in transcript.last_turn())
    for prompt in (*turn.steered, turn.prompt):
        transcript.end_turn(prompt, outcome)
    if outcome != "end_turn":
        session.cancel_questions()
    if outcome not in ("end_turn", "failed", INTERRUPTED):
        transcript.note(*_ENDINGS.get(outcome, ("warning", f"Stopped: {outcome}")))


def steer(hub: Hub, session: Session, binding: Binding, turn: Turn, queued: Queued) -> None:
    """Put a queued prompt into the turn that is running."""
    prompt, params = _enter(session, binding, queued)
    turn.steered.append(prompt)

    async def send() -> None:
        await hub.saver.try_flush(session)
        try:
            await binding.request(quirks.STEER, params)
        except AgentRefusedError as error:
            session.transcript.note("error", f"The agent did not take that prompt: {error}")

    hub.tasks.spawn(send())
