"""Bringing a worktree's work to the main folder, or to a branch."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from reprise_nvim import worktrees as engine
from reprise_nvim.app import App
from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background
from reprise_nvim.editor.intents.review import refuse_unsaved_elsewhere
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.merges import MAIN, WHOLE
from reprise_nvim.review import lists
from reprise_nvim.review.ledger import name_a_few, readable
from reprise_nvim.review.reverting import Reverter
from reprise_nvim.review.undo import RUNNING, change_files
from reprise_nvim.sessions.branching import origin_of
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import blocking
from reprise_nvim.store import notes
from reprise_nvim.store.database import StoreError
from reprise_nvim.worktrees.worktree import Worktree, is_under

if TYPE_CHECKING:
    from reprise_nvim.worktrees.branching import Branch
    from reprise_nvim.worktrees.threeway import Conflict

T = TypeVar("T")


@dataclass
class MergeAnswers:
    choices: dict[str, Literal["main", "worktree", "markers"]]  # by each conflict's id
    by_agent: bool
    everything: bool
    unsaved: list[str]  # the real paths of the modified buffers, in hex
    without_unsaved: bool


@dataclass
class MergeConflict:
    id: str
    name: str
    why: str
    has_markers: bool
    in_main: bool  # Something is at its path there.
    in_worktree: bool


@dataclass
class MergeAttempt:
    """A `Result`, for the editor. The bytes are real paths."""

    root: bytes
    in_main: bool  # The root is the main folder's top, not the worktree's.
    unsaved: list[bytes]
    losses: list[MergeConflict]
    conflicts: list[MergeConflict]
    written: list[bytes]
    marked: list[bytes]
    prompt: str
    remarks: list[str]
    was_cut_off: bool


@background
async def merge(client: Client, id: SessionId, answers: MergeAnswers) -> MergeAttempt:
    from reprise_nvim.review import merges_made
    from reprise_nvim.review.merging import Merger, Wishes
    from reprise_nvim.worktrees.proposal import key_of

    app, session = client.app, client.app.sessions[id]
    here = set(map(path_from_hex, answers.unsaved))
    unsaved = here | app.editors.unsaved_beside(client)
    wishes = Wishes(
        answers.choices, answers.by_agent, answers.everything, unsaved, answers.without_unsaved
    )
    async with _holding(app, session) as worktree:
        git = app.worktrees.git(worktree.main, id)
        others = await merges_made.by_others(app.recorder, app.sessions, session, worktree)
        listed = partial(_with_a_row, asyncio.get_running_loop(), session, worktree)
        result = await _without_turns(
            app,
            session,
            (MAIN, WHOLE),
            lambda it: Merger(listed(it), worktree, git, others).merge(wishes),
        )
    refuse_unsaved_elsewhere(set(result.unsaved) - here)
    if result.written:
        app.editors.tell_others(client).disk_changed()

    def in_full(paths: Iterable[str]) -> list[bytes]:
        return [os.fsencode(os.path.join(result.root, path)) for path in paths]

    def told(conflict: Conflict) -> MergeConflict:
        path, tops = conflict.path, (worktree.main, worktree.top)
        in_main, inside = (os.path.lexists(os.path.join(top, path)) for top in tops)
        return MergeConflict(
            key_of(conflict), readable(path), conflict.why, conflict.has_markers, in_main, inside
        )

    remarks = [_left_out(result.left_out)] if result.left_out else []
    if result.rejected:
        remarks.append(f"What you took back in {name_a_few(result.rejected)} stays out.")
    if result.lacking:
        remarks.append(f"What was merged is no longer in {name_a_few(result.lacking)}.")
    if result.rejected or result.lacking:
        remarks.append(":Reprise merge all brings it again.")
    return MergeAttempt(
        os.fsencode(result.root),
        result.root == worktree.main,
        in_full(result.unsaved),
        list(map(told, result.losses)),
        list(map(told, result.conflicts)),
        in_full(result.written),
        in_full(result.marked),
        result.prompt,
        remarks,
        result.was_cut_off,
    )


@background
async def keep_as_branch(client: Client, id: SessionId, name: str) -> str:
    """Return what the branch holds."""
    from reprise_nvim.worktrees.branching import make_branch

    app, session = client.app, client.app.sessions[id]
    async with _holding(app, session) as worktree:
        git, title = app.worktrees.git(worktree.main, id), _title(session, worktree)

        def make(_: object) -> Branch:
            return make_branch(worktree, git, name, title)

        text = _describe(name, await _without_turns(app, session, (WHOLE,), make))
        async with app.attacher.borrowing(session) as ours:
            if ours:
                session.transcript.note("info", text)
    return text


async def tell_of_cut_off(app: App) -> None:
    """For a host that starts: the main folder may have half of a merge, whatever is opened."""
    with contextlib.suppress(StoreError):
        for id in await app.db.read(notes.holders, lists.MERGE_CUT_OFF.name):
            title = (await app.sessions.read(id)).row.title
            app.editors.notify(
                f"A merge was cut off, in “{title}”. In that session, :Reprise merge finishes it "
                "and :Reprise undo takes it back."
            )


@contextlib.asynccontextmanager
async def _holding(app: App, session: Session) -> AsyncIterator[Worktree]:
    """Nobody removes it meanwhile."""
    if not (worktree := await app.worktrees.current(session)):
        raise RepriseError("This session has no worktree. :Reprise worktree starts one that has.")
    if session.turn_ahead:  # Before we wait, as its prompt may be waiting for a long setup.
        raise RepriseError(RUNNING)
    async with app.worktrees.changing(worktree):
        if not (held := await blocking(engine.users.hold, worktree)):
            raise RepriseError(f"Another Neovim is discarding {worktree.name}.")
        with held:
            yield session.worktree or worktree


def _title(session: Session, worktree: Worktree) -> str:
    return session.row.title or f"Work in {worktree.name}"


def _with_a_row(
    loop: asyncio.AbstractEventLoop, session: Session, worktree: Worktree, reverter: Reverter
) -> Reverter:
    """A draft joins the history with its first merge, whose list is the way back."""

    async def make_row() -> None:
        record, row = session.record, session.row
        if record.draft and not origin_of(session):  # A rewind's is made by the commit.
            title, row.agent_title = row.agent_title, _title(session, worktree)
            record.draft, row.stored, row.updated_at = False, True, time.time()
            record.row_changed()
            try:
                await record.flush()
            except StoreError as error:
                record.draft, row.stored, row.agent_title = True, False, title
                raise RepriseError(f"Not merged, as the way back would be lost: {error}") from error

    def commit() -> None:
        asyncio.run_coroutine_threadsafe(make_row(), loop).result()
        reverter.commit()

    return replace(reverter, commit=commit)


async def _without_turns(
    app: App, session: Session, where: Sequence[str], work: Callable[[Reverter], T]
) -> T:
    """The snapshots know of other Neovims' turns too, but of none if they are turned off."""
    at_work = [each.workspace.root for each in app.sessions.open.values() if _is_at_work(each)]

    def checked(reverter: Reverter) -> T:
        for place in where:
            store = reverter.stores[place]
            is_ours = any(is_under(store.root, at) or is_under(at, store.root) for at in at_work)
            if is_ours or store.has_running_turn():
                folder = "the main folder" if place == MAIN else "the worktree"
                raise RepriseError(f"A turn is running in {folder}. Wait for it, or cancel it.")
        return work(reverter)

    return await change_files(app.recorder, app.attacher, session, checked)


def _is_at_work(session: Session) -> bool:
    binding = session.state.binding
    return session.turn_ahead or bool(binding and binding.background.acting)


def _left_out(repositories: Iterable[str]) -> str:
    return f"Left out, as only one folder has such a repository: {name_a_few([*repositories])}."


def _describe(name: str, branch: Branch) -> str:
    commits = f"{branch.commits} commit{'s' * (branch.commits != 1)}"
    text = f"The branch {name} has the worktree's work, in {commits} on top of {branch.start}."
    if branch.users_files:
        text += f" It also has your uncommitted changes to {name_a_few(branch.users_files)}."
    if branch.inner:
        text += f" It points to a branch of that name in {name_a_few(branch.inner)}."
    return f"{text} {_left_out(branch.left_out)}" if branch.left_out else text
