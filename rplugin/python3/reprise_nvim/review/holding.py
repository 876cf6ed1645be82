"""Readies a session for review and undo: its last turn's changes listed, and its lock ours."""

import contextlib
from collections.abc import AsyncIterator

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.review import journal
from reprise_nvim.review.recording import Recorder
from reprise_nvim.sessions.attaching import Attacher
from reprise_nvim.sessions.session import Session
from reprise_nvim.store.database import StoreError


async def settle(recorder: Recorder, attacher: Attacher, session: Session) -> None:
    """For a review, which also works on a session that is busy or that we cannot write to."""
    if (session.turn_ahead and not session.state.turn_ending) or session.record.draft:
        return await recorder.retry(session)
    with contextlib.suppress(StoreError):
        async with attacher.borrowing(session) as ours:
            await recorder.retry(session)
            if not ours:
                return await session.catch_up()
            await recorder.list_cut_off(session)
            with contextlib.suppress(RepriseError):  # Old snapshots can be read all the same.
                await journal.find_returned(recorder, session)


@contextlib.asynccontextmanager
async def holding(recorder: Recorder, attacher: Attacher, session: Session) -> AsyncIterator[None]:
    """For changing files. No turn runs meanwhile, and what is noted is saved."""
    if session.turn_ahead:
        raise RepriseError("A turn is running. Wait for it, or cancel it.")
    async with attacher.borrowing(session, to_change_files=True) as ours:
        if not ours:
            raise RepriseError("This session is open in another Neovim. Release it there first.")
        await recorder.list_cut_off(session)
        try:
            yield
        finally:
            await session.record.try_flush()
