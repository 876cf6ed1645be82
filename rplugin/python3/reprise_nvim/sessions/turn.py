"""One turn: a queued prompt goes on the wire, and its response ends it."""

import asyncio

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import (
    AUTH_REQUIRED,
    NOT_FOUND,
    AgentError,
    AgentRefusedError,
    AgentSilentError,
    NotReceivedError,
)
from reprise_nvim.agent.link import Link
from reprise_nvim.model import fields
from reprise_nvim.model.entries import INTERRUPTED
from reprise_nvim.model.fields import Json
from reprise_nvim.model.prompts import Queued
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.sending import Sending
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


class CancelIgnoredError(AgentSilentError):
    def __init__(self, link: Link) -> None:
        super().__init__(
            f"{link.spec.name} did not stop within {link.timeouts.cancel:g} s of the cancel, "
            "so it is being ended. The next prompt starts it again."
        )


async def run(hub: Hub, session: Session, binding: Binding, queued: Queued) -> None:
    await hub.saver.flush(session)
    if not await hub.db.read(prompts.is_queued, queued.run):
        session.queue = [each for each in session.queue if each is not queued]
    if queued is not session.next_prompt():
        return  # edited, cancelled or dropped meanwhile, here or in another Neovim
    binding.end_replay()
    sending = Sending(session, binding, queued)
    prompt = sending.prompt
    turn = session.turn = Turn(prompt)
    hub.editor.emit("turn_started", id=session.row.id)
    try:
        await hub.checkpoints.before_turn(session, prompt)
        sending.mark_heard()
        await hub.saver.flush(session)  # the record comes before the wire
        if turn.cancelled.is_set():
            sending.mark_unheard()
            _end(session, turn, "cancelled")
        else:
            await _exchange(session, binding, turn, sending.params)
    except (AgentRefusedError, NotReceivedError, StoreError) as error:
        if not isinstance(error, AgentRefusedError):
            if sending.requeue():
                raise
        elif error.code in (AUTH_REQUIRED, NOT_FOUND) and sending.requeue():
            raise PromptRefusedError(error) from None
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
        await hub.saver.try_flush(session)
        hub.editor.emit("turn_ended", id=session.row.id, outcome=prompt.outcome or "failed")


async def _exchange(session: Session, binding: Binding, turn: Turn, params: Json) -> None:
    def on_result(result: Json) -> None:
        _end(session, turn, fields.text(result, "stopReason") or "end_turn")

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
            raise CancelIgnoredError(link)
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
    sending = Sending(session, binding, queued)
    sending.mark_heard()
    turn.steered.append(sending.prompt)

    async def send() -> None:
        await hub.saver.try_flush(session)
        try:
            params = {**sending.params, **quirks.STEER_OR_DECLINE}
            if quirks.was_steered(await binding.request(quirks.STEER, params)):
                return
            problem = "its turn had ended."
        except (AgentRefusedError, NotReceivedError) as error:
            problem = str(error)
        queued.hold = "user"
        if sending.requeue():
            turn.steered.remove(sending.prompt)
        session.transcript.note("error", f"The agent did not take that prompt: {problem}")

    hub.tasks.spawn(send())
