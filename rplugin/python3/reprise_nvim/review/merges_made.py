"""The merges of a worktree, which all of its sessions go on from."""

from dataclasses import asdict
from functools import partial

from reprise_nvim.review import lists, places
from reprise_nvim.review.ledger import Crossing
from reprise_nvim.review.recording import Recorder, call
from reprise_nvim.review.standing import Standing, agreed, standing
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import blocking
from reprise_nvim.store import notes
from reprise_nvim.worktrees.worktree import Worktree, update


async def by_others(
    recorder: Recorder, sessions: Registry, session: Session, worktree: Worktree
) -> list[Standing]:
    found = [_by_deleted(worktree)]
    for id in await sessions.storage.db.read(notes.holders, lists.CROSSINGS.name, worktree.top):
        if id != session.id:
            found.append(await _by(recorder, await sessions.latest(id)))
    return found


async def bequeath(recorder: Recorder, doomed: Session) -> None:
    """Its merges go to the worktree's record, or the next would start from the first base."""
    if (worktree := doomed.worktree) and doomed.record.get(lists.CROSSINGS):
        holding = agreed([_by_deleted(worktree), await _by(recorder, doomed)])
        await blocking(partial(update, worktree, merges=list(map(asdict, holding))))


async def _by(recorder: Recorder, session: Session) -> Standing:
    return await call(partial(standing, places.stores(recorder, session), lists.read(session)))


def _by_deleted(worktree: Worktree) -> Standing:
    return Standing([Crossing(**data) for data in worktree.again().merges], set(), [], set())
