"""Readies a session for review and undo: its last turn's changes listed, and its lock ours."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.sessions import attach, restore, undo_return
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.store.database import StoreError


async def settle(hub: Hub, session: Session) -> None:
    """For a review, which also works on a session that is busy or that we cannot write to."""
    await hub.checkpoints.wait_for_ending(session)
    await hub.checkpoints.retry(session)
    if session.turn or session.draft:
        return
    with contextlib.suppress(StoreError):
        async with _claimed(hub, session) as ours:
            if ours:
                await hub.checkpoints.list_cut_off(session)
                with contextlib.suppress(RepriseError):  # Old snapshots can be read all the same.
                    await undo_return.find(hub, session)
            else:
                await restore.catch_up(hub, session)


@contextlib.asynccontextmanager
async def holding(hub: Hub, session: Session) -> AsyncIterator[Session]:
    """For changing files. No turn runs meanwhile, and what is noted is saved."""
    await hub.checkpoints.wait_for_ending(session)
    if session.turn or (session.driver and session.next_prompt()):
        raise RepriseError("A turn is running. Wait for it, or cancel it.")
    async with _claimed(hub, session) as ours:
        if not ours:
            raise RepriseError("This session is open in another Neovim. Release it there first.")
        await hub.checkpoints.list_cut_off(session)
        try:
            yield session
        finally:
            await hub.saver.try_flush(session)


@contextlib.asynccontextmanager
async def _claimed(hub: Hub, session: Session) -> AsyncIterator[bool]:
    if letting_go := hub.letting_go.get(session.row.id):
        await asyncio.shield(letting_go)
    borrowed = session.lock is None
    try:
        yield await restore.claim(hub, session)
    finally:
        if borrowed and session.lock and not session.driver:
            locked = session.phase is Phase.LOCKED
            attach.detach(hub, session, Phase.DETACHED if locked else session.phase)
