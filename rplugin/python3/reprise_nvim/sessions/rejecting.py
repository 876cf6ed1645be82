"""Rejecting a request with a reason, which the agent hears before it goes on."""

import asyncio
import contextlib
from dataclasses import replace

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AgentError
from reprise_nvim.model.ids import new_run_id
from reprise_nvim.model.prompts import Hold, Queued
from reprise_nvim.sessions import turn
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Turn

STEER_SECONDS = 1.0
"""An agent may not answer the steer until its own request has been answered."""
HEAD_START_SECONDS = 0.5
"""In Claude, an answer can overtake the cancel before it, and the model then takes another step."""


async def with_reason(session: Session, question_id: int, reason: Queued) -> None:
    """Steer the turn where that works. Otherwise cancel it, and the reason is the next prompt."""
    binding, running = session.state.binding, session.state.turn
    if not binding or not running or running.ending or reason not in session.queue:
        session.questions.reject(question_id)
    elif _takes_a_steer(binding):
        await _steer(session, binding, running, question_id, reason)
    else:
        session.queue.remove(reason)
        session.queue.put_back(reason)  # ahead of the other prompts
        _cancel(session, running, question_id)


def _cancel(session: Session, running: Turn, question_id: int) -> None:
    """The cancel answers the request too."""
    for question in session.questions:
        if question.id == question_id and (call := question.call):
            call.decision = "rejected"
            if session.transcript.by_key(call.key) is call:
                session.transcript.touch(call)
    running.head_start = HEAD_START_SECONDS
    running.cancelled.set()


def _takes_a_steer(binding: Binding) -> bool:
    late = quirks.defers_steer_while_asking(binding.agent.about)
    return binding.agent.offers("steer") and binding.channel.awaits_response and not late


async def _steer(
    session: Session, binding: Binding, running: Turn, question_id: int, reason: Queued
) -> None:
    sending = turn.begin_steering(session, binding, running, reason)

    is_back = False

    def take_back(hold: Hold = "") -> None:
        nonlocal is_back
        if is_back:
            return
        is_back = True
        if sending.requeue(hold):
            running.steered.remove(sending.prompt)
        else:  # something has followed it in the transcript
            session.queue.put_back(replace(reason, run=new_run_id()), hold)

    # Codex ends its turn at a rejection, and forgets what was steered into it.
    running.when_aborted.append(take_back)
    await session.record.try_flush()
    steering = asyncio.create_task(binding.channel.steer(sending.whole))
    await asyncio.wait((steering,), timeout=STEER_SECONDS)
    if not steering.done() or running.ending:
        session.questions.reject(question_id)
    with contextlib.suppress(AgentError):
        if await steering:
            return session.questions.reject(question_id)
    take_back("user" if running.cancelled.is_set() else "")
    _cancel(session, running, question_id)
