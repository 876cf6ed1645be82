"""Readies a session for review and undo, and lends its ledger to the code that reverts."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.merges import OWN
from reprise_nvim.review import lists, places
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.review.reverting import NothingToUndoError, Reverter
from reprise_nvim.review.steps import find_returned
from reprise_nvim.sessions import branching
from reprise_nvim.sessions.attaching import Attacher
from reprise_nvim.sessions.session import Session
from reprise_nvim.store.database import StoreError

RUNNING = "A turn is running. Wait for it, or cancel it."

T = TypeVar("T")


async def settle(recorder: Recorder, attacher: Attacher, session: Session) -> None:
    """For a review, which also works on a session that is busy or that we cannot write to."""
    if (session.turn_ahead and not session.state.turn_ending) or session.record.draft:
        return await recorder.retry(session)
    with contextlib.suppress(StoreError):
        async with attacher.borrowing(session) as ours:
            await recorder.retry(session)
            if not ours:
                return await session.catch_up()
            await _catch_up(recorder, session)
            with contextlib.suppress(RepriseError):  # Old snapshots can be read all the same.
                await _lend(recorder, session, lambda it: find_returned(it.stores, it.ledger))


async def change_files(
    recorder: Recorder, attacher: Attacher, session: Session, work: Callable[[Reverter], T]
) -> T:
    """`work` runs in a thread. No turn runs meanwhile, and what it notes is saved."""
    if session.turn_ahead:
        raise RepriseError(RUNNING)
    async with _borrowing(attacher, session) as ours:
        if not ours:
            raise RepriseError("This session is open in another Neovim. Release it there first.")
        if (binding := session.state.binding) and binding.background.acting:
            raise RepriseError("The agent is at work in the background. Wait for it, or cancel it.")
        await _catch_up(recorder, session)
        try:
            return await _lend(recorder, session, work)
        except NothingToUndoError as error:
            raise RepriseError(recorder.refusal(session) or str(error)) from error
        except RepriseError as error:
            tree = session.worktree
            if not (tree and tree.gone and tree.top in str(error)):
                raise
            how = "was discarded" if tree.stage == "discarded" else "is gone"
            raise RepriseError(
                f"The worktree {tree.name} {how}. :Reprise visit makes it again, "
                "and then its turns can be undone."
            ) from error
        finally:
            await session.record.try_flush()


@contextlib.asynccontextmanager
async def _borrowing(attacher: Attacher, session: Session) -> AsyncIterator[bool]:
    """In a worktree, turns are kept out of all of it, and out of the main folder."""
    worktree = session.worktree
    async with contextlib.AsyncExitStack() as held:
        borrowed = attacher.borrowing(session, to_change_files=not worktree)
        ours = await held.enter_async_context(borrowed)
        if worktree:
            await held.enter_async_context(attacher.folders.changing(worktree.top, worktree.main))
        yield ours


async def _catch_up(recorder: Recorder, session: Session) -> None:
    await recorder.list_cut_off(session)
    if binding := session.state.binding:
        await recorder.after_work(session, binding)


async def _lend(recorder: Recorder, session: Session, work: Callable[[Reverter], T]) -> T:
    loop, ledger = asyncio.get_running_loop(), lists.read(session)

    async def save() -> None:
        lists.write(session, ledger)
        try:
            await branching.make_row(session)
            await session.record.flush()
        except StoreError as error:
            raise RepriseError(
                f"Nothing was reverted or merged, as the way back would be lost: {error}"
            ) from error

    def commit() -> None:
        asyncio.run_coroutine_threadsafe(save(), loop).result()

    stores = places.stores(recorder, session)
    reverter = Reverter(stores.pop(OWN), ledger, commit, stores)
    try:
        return await call(lambda: work(reverter))
    finally:
        lists.write(session, ledger)
