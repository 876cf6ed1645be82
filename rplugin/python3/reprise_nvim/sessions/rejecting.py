"""Rejecting a request with a reason, which the agent hears before it goes on."""

import asyncio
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
        session.questions.reject(question_id)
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
    session.questions.reject(question_id)
    try:
        if await steering:
            return
    except AgentError:
        pass
    take_back("user" if running.cancelled.is_set() else "")
    running.cancelled.set()
