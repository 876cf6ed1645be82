"""Starting a session in a worktree, visiting that, and discarding it."""

import contextlib
import os
from dataclasses import dataclass

from reprise_nvim import worktrees as engine
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import background, intent
from reprise_nvim.history.discarding import Discard, Doubts
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions import outbox
from reprise_nvim.sessions.worktrees import Worktrees, blocking
from reprise_nvim.store import rows
from reprise_nvim.store.database import StoreError
from reprise_nvim.worktrees.worktree import Worktree, around, every

MEASURING_SECONDS = 2


@dataclass
class Tree:
    name: str
    top: str
    main: str
    exists: bool


@dataclass
class Visited:
    worktree: Tree
    latest: SessionId | None  # of its sessions


@dataclass
class Discarded:
    worktree: Tree
    doubts: Doubts | None
    saved: bool  # it can be made again
    unnamed: list[str]  # branches and stashes that it then lacks, each with its commit


@dataclass
class Measured:
    worktree: Tree
    discarded: bool
    sessions: int
    bytes: int
    whole: bool


def _told(worktree: Worktree) -> Tree:
    return Tree(worktree.name, worktree.top, worktree.main, worktree.exists)


@intent
async def new_in_worktree(client: Client, id: SessionId, agent: str, cwd: str) -> str:
    """Return the top of the folder that the worktree begins from."""
    app = client.app
    app.config.agent(agent)
    try:
        folder = await app.worktrees.plan(cwd, id)
    except RepriseError:
        if not client.gone:  # the editor puts its first prompt back in the prompt buffer
            with contextlib.suppress(StoreError):
                await app.db.write(outbox.give_back, id)
        raise
    session = app.sessions.start_draft(id, agent, folder)
    client.show(session)
    return session.worktree.main if session.worktree else cwd


async def _meant(client: Client, id: SessionId | None, name: str | None, cwd: str) -> Worktree:
    """The one that is named, else the session's, else the one that the user stands in."""
    app = client.app
    if name:
        await app.worktrees.follow_projects()
        known = {each.name: each for each in every(app.config.data_dir)}
        if name not in known:
            raise RepriseError(f"Reprise made no worktree {name}. :checkhealth reprise lists them.")
        return known[name]
    session = app.sessions.open.get(id) if id else None
    if worktree := (session and await app.worktrees.current(session)) or around(cwd):
        return worktree
    raise RepriseError("This session is in no worktree that Reprise made.")


@background
async def visit_worktree(
    client: Client, id: SessionId | None, name: str | None, cwd: str, make: bool
) -> Visited:
    """One that is gone is made again only with `make`."""
    app, worktree = client.app, await _meant(client, id, name, cwd)
    app.worktrees.visited.add(worktree.name)
    if make or not worktree.gone:
        worktree = await _ready(app.worktrees, worktree, id)
    await app.sessions.flush()
    return Visited(_told(worktree), await app.db.read(rows.latest_under, worktree.top))


async def _ready(worktrees: Worktrees, worktree: Worktree, about: SessionId | None) -> Worktree:
    if worktrees.changing(worktree).locked() and worktree.exists:  # its setup may take long
        return worktree
    if worktree.stage == "planned":  # its draft is at it, and goes on to the setup
        return await worktrees.make(worktree, about)
    async with worktrees.changing(worktree):
        return await worktrees.make(worktree.again(), about)


@background
async def discard_worktree(
    client: Client,
    id: SessionId | None,
    name: str | None,
    cwd: str,
    pids: list[int],
    unsaved: list[str],
    agreed: Doubts | None,
    keep_files: bool | None,
) -> Discarded:
    """`unsaved` names the editor's modified buffers. With doubts, ask and send it again."""
    app, worktree = client.app, await _meant(client, id, name, cwd)
    asker = app.sessions.open.get(id) if id else None
    discard = Discard(
        app.worktrees, app.driver, worktree, asker, pids, agreed or Doubts(), bool(keep_files)
    )
    if not (doubts := await discard.run([*unsaved, *app.editors.unsaved_beside(client)])):
        await app.worktrees.clear_away(worktree, quietly=True)
        app.editors.tell.history_changed()
    saved = os.path.exists(worktree.beside("json"))
    return Discarded(_told(worktree), doubts, saved, discard.unnamed)


@background
async def measure_worktrees(client: Client) -> list[Measured]:
    app, found = client.app, []
    known = every(app.config.data_dir)
    seconds = MEASURING_SECONDS / max(1, sum(worktree.exists for worktree in known))
    for worktree in known:
        size = await blocking(engine.sizes.size_of, worktree, seconds)
        sessions = await app.db.read(rows.count_under, worktree.top)
        found.append(Measured(_told(worktree), worktree.stage == "discarded", sessions, *size))
    return found
