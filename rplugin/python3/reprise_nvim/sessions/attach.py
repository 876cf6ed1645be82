"""Attaching a session to its agent, and letting go of it."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable

from reprise_nvim.agent import quirks
from reprise_nvim.agent.errors import AUTH_REQUIRED, AgentError, AgentRefusedError
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.sessions import auth, opening, options, restore
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.store import rows

LOCK_RETRY_SECONDS = 0.25
AGENT_LOCK_RETRY_SECONDS = 2.0


async def attach(hub: Hub, session: Session) -> None:
    """On return the session is attached, or it is held elsewhere and no prompt waits for it."""
    while letting_go := hub.letting_go.get(session.row.id):
        await asyncio.shield(letting_go)
    while not await restore.claim(hub, session):
        if not await _wait(session, Phase.LOCKED, LOCK_RETRY_SECONDS):
            return
    session.enter(Phase.CONNECTING)
    if not os.path.isdir(session.row.cwd):
        if not session.draft and not session.next_prompt() and not session.wanted:
            return await _read_only(hub, session)
        await _move(hub, session)
    while session.phase is not Phase.ATTACHED:
        binding = session.binding or await bind(hub, session)
        if _is_forgotten(hub, session):
            return None
        try:
            await opening.open_session(hub, session, binding)
        except AgentRefusedError as error:
            if _is_forgotten(hub, session):
                return None
            if error.code == AUTH_REQUIRED:
                if await auth.sign_in(hub, session, binding, error):
                    unbind(hub, session)
            elif not error.locked:
                raise
            elif not await _wait(session, Phase.AGENT_LOCKED, AGENT_LOCK_RETRY_SECONDS):
                return unbind(hub, session)
        else:
            if not _is_forgotten(hub, session):
                await options.restore(hub, session, binding)
            session.enter(Phase.ATTACHED)
    return None


def _is_forgotten(hub: Hub, session: Session) -> bool:
    """A discarded draft goes no further: nobody would see its questions."""
    return hub.sessions.get(session.row.id) is not session


async def _wait(session: Session, phase: Phase, seconds: float) -> bool:
    session.enter(phase)
    if not session.next_prompt():
        return False
    await asyncio.sleep(seconds)
    return True


async def _read_only(hub: Hub, session: Session) -> None:
    """Its folder is gone. That can wait until there is something to send."""
    if not session.row.stored:
        async with hub.link(hub.config.agent_for(session.row), os.sep, shared=False) as link:
            await opening.fetch(hub, session, link)
    session.enter(Phase.DETACHED)


async def _move(hub: Hub, session: Session) -> None:
    row, here = session.row, await hub.editor.call("cwd")
    title = "This session's folder no longer exists."
    choice = await session.ask(yes_or_no(title, row.cwd, f"Continue in {here}", "Not now"))
    if not choice or choice.id != "yes":
        raise RepriseError(f"The folder {row.cwd} no longer exists.")
    await hub.db.write(rows.move, row.id, here)
    row.cwd = here


async def bind(hub: Hub, session: Session) -> Binding:
    row = session.row
    link = await hub.pool.acquire(hub.config.agent_for(row), hub.config.timeouts, row.cwd)

    def on_lost(reason: str) -> None:
        session.cancel_questions()
        if not session.driver:  # a driver learns it from its own request
            if not session.draft:
                hub.editor.notify(reason, "warn")
            detach(hub, session)

    session.binding = Binding(hub, session, link, on_lost)
    return session.binding


def unbind(hub: Hub, session: Session, *, stop_if_unused: bool = False) -> None:
    """End the provider session, keeping our own lock."""
    binding, session.binding, session.restored = session.binding, None, False
    if binding is None:
        return
    binding.close()
    session.cancel_questions()
    if quirks.touches_sessions_on_exit(binding.link.initialized):
        note_agent_exit(session)
    _let_go(hub, session, lambda: _close(hub, binding, stop_if_unused))


def note_agent_exit(session: Session) -> None:
    """The agent is about to touch the session; that is no change made outside."""
    session.row.synced_at = time.time() + quirks.EXIT_SECONDS
    session.unsaved.row = True


async def _close(hub: Hub, binding: Binding, stop_if_unused: bool) -> None:
    link = binding.link
    try:
        if binding.opened and link.offers("close") and not link.retired:
            with contextlib.suppress(AgentError):
                params = {"sessionId": binding.provider_id}
                await link.request("session/close", params, link.timeouts.cancel)
    finally:
        hub.pool.release(link, stop_if_unused=stop_if_unused)


def detach(
    hub: Hub, session: Session, phase: Phase = Phase.DETACHED, *, stop_if_unused: bool = False
) -> None:
    """Let go of the agent and of the lock. The session attaches again on demand."""
    if session.idle_timer:
        session.idle_timer.cancel()
    unbind(hub, session, stop_if_unused=stop_if_unused)
    session.enter(phase)
    _let_go(hub, session, lambda: hub.saver.save_and_unlock(session))


def _let_go(hub: Hub, session: Session, step: Callable[[], Awaitable[None]]) -> None:
    """Steps run in order, and whoever opens or attaches the session next waits for the last."""
    key = session.row.id
    earlier = hub.letting_go.get(key)

    async def run() -> None:
        try:
            if earlier:
                await asyncio.wait((earlier,))
            await step()
        finally:
            if hub.letting_go.get(key) is task:
                del hub.letting_go[key]

    task = hub.letting_go[key] = hub.tasks.spawn(run())
