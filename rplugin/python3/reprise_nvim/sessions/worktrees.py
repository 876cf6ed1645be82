"""The worktrees that this host's sessions are in: who holds each, saving it, and clearing it."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from reprise_nvim import worktrees as engine
from reprise_nvim.agent.pool import Pool
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.merges import is_merge
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.workspace import Workspaces
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.locks import RETRY_SECONDS
from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Worktree, every, home, is_under, short

WORKTREE = Note[Json | None]("worktree", None)
"""For those who read only the store. `Session.worktree` is always up to date."""

REOPENING_SECONDS = 1.0

T = TypeVar("T")


async def blocking(work: Callable[..., T], *arguments: Any, **named: Any) -> T:
    """Off the event loop. A cancel waits for it, since a thread cannot be stopped."""
    task = asyncio.ensure_future(asyncio.to_thread(work, *arguments, **named))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait((task,))
        task.exception()
        raise
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise WorktreeError(f"A worktree step failed: {error.strerror or error}{where}") from error


def merge_hint(session: Session) -> str:
    """While the last thing in its transcript is a list of changes that only its worktree has."""
    last = session.transcript.entries[-1] if session.transcript.entries else None
    if not isinstance(last, Changes) or is_merge(last.run) or session.state.turn:
        return ""
    stand = any(file.get("state") != "reverted" for file in last.files)
    worktree = session.worktree if stand else None
    return ":Reprise merge brings it to the main folder" if worktree and worktree.exists else ""


@dataclass
class Worktrees:
    config: Config
    storage: Storage
    pool: Pool
    editors: Editors
    workspaces: Workspaces
    open: Mapping[SessionId, Session]
    visited: set[str] = field(default_factory=set)
    """The names of those that the user has gone into."""
    _holds: dict[SessionId, BinaryIO] = field(default_factory=dict)
    _busy: dict[str, asyncio.Lock] = field(default_factory=dict)
    _unsaved_told: set[str] = field(default_factory=set)

    def git(self, folder: str, about: SessionId | None = None) -> Git:
        """With the project's environment, which its filters may need."""
        return Git(Path(folder), self.workspaces.at(folder, about).environment.variables)

    def changing(self, worktree: Worktree) -> asyncio.Lock:
        """Held while it is made, set up, saved or removed."""
        return self._busy.setdefault(worktree.name, asyncio.Lock())

    def sessions_in(self, worktree: Worktree) -> list[Session]:
        return [each for each in self.open.values() if is_under(each.workspace.root, worktree.top)]

    async def plan(self, cwd: str, draft: SessionId) -> str:
        """Return the draft's folder in a new worktree, which is made when the draft attaches."""
        worktree, self._holds[draft] = await blocking(
            engine.making.plan, self.config.data_dir, self.git(cwd, draft)
        )
        return worktree.inside(os.path.realpath(cwd))

    async def hold(self, worktree: Worktree, holder: SessionId) -> Worktree:
        """Until `release`, no Neovim removes it. Return how it is by then."""
        async with self.changing(worktree):
            while holder not in self._holds:
                if held := engine.users.hold(worktree):
                    self._holds[holder] = held
                else:  # another Neovim is removing it
                    await asyncio.sleep(RETRY_SECONDS)
            return worktree.again()

    async def has_repository(self, worktree: Worktree, about: SessionId | None = None) -> bool:
        git = self.git(worktree.main, about)
        return await blocking(engine.removing.has_repository, worktree, git)

    async def make(self, worktree: Worktree, about: SessionId | None) -> Worktree:
        """Unless it is there."""
        git = self.git(worktree.main, about)
        if worktree.exists:
            if await self.has_repository(worktree, about):
                await blocking(engine.mending.mend, worktree, git)
            return worktree
        self.retire_agents(worktree)
        made = await blocking(engine.making.make, worktree, git)
        for session in self.sessions_in(made):
            session.record.changed()
        return made

    def retire_agents(self, worktree: Worktree) -> None:
        """A process keeps the folder that it began in, though another takes its name."""
        for agent in (each for name in self.config.agents for each in self.pool.processes(name)):
            if is_under(agent.spec.folder, worktree.top):
                self.pool.retire(agent)

    async def current(self, session: Session) -> Worktree | None:
        """The session's, after following its project if that has moved."""
        if (worktree := session.worktree) and worktree.bases and not main_tree(worktree.top):
            with contextlib.suppress(RepriseError):
                await self.storage.find_folder(session.id)
            await self.follow_projects()
        return session.worktree

    async def follow_projects(self) -> None:
        """The store knows where a project has gone, by its sessions."""
        for worktree in every(self.config.data_dir):
            for project in await self.storage.db.read(rows.projects_under, worktree.top):
                if project != worktree.project:
                    await blocking(engine.mending.follow, worktree, self.git(project), project)

    def save_soon(self, session: Session) -> None:
        """So that it can be made again even if its folder is removed by hand."""
        if worktree := session.worktree:
            self.storage.tasks.spawn(self._save(worktree, session.id))

    async def _save(self, worktree: Worktree, about: SessionId) -> None:
        async with self.changing(worktree):
            try:
                if (now := worktree.again()).exists:
                    await blocking(engine.saving.save, now, self.git(now.main, about))
                self._unsaved_told.discard(worktree.name)
            except WorktreeError as error:
                if worktree.name not in self._unsaved_told and worktree.exists:
                    self._unsaved_told.add(worktree.name)
                    self.editors.notify(f"The state of {worktree.name} was not saved. {error}")

    def release(self, session_id: SessionId) -> None:
        if held := self._holds.pop(session_id, None):
            held.close()

    async def leave(self, session: Session) -> None:
        """It has let go of its agent. A draft keeps its worktree for as long as it is shown."""
        if session.record.draft and not session.forgotten:
            return
        if not session.state.needs_lock:
            self.release(session.id)
        if session.record.draft and (worktree := session.worktree):
            await self.clear_away(worktree)

    async def clear_away(self, worktree: Worktree, *, quietly: bool = False) -> None:
        """If no conversation has it, it goes, unless it holds work."""
        async with self.changing(worktree):
            has_rows = await self.storage.db.read(rows.count_under, worktree.top)
            if has_rows or self.sessions_in(worktree):
                return
            gone = await blocking(engine.unused.clear_away, worktree, self.git(worktree.main))
        if gone is False and not quietly:
            where = short(worktree.top) if worktree.exists else f"{worktree.refs}saved"
            self.editors.notify(
                f"The worktree {worktree.name} has no session now, but its work stays in {where}. "
                f":Reprise discard {worktree.name} removes it."
            )

    def clear_soon(self) -> None:
        """Not at once: after a restart of the host, its editor opens its drafts again."""
        if home(self.config.data_dir).is_dir():
            self.storage.tasks.later(REOPENING_SECONDS, self._clear_all)

    async def _clear_all(self) -> None:
        """What a kill has left of drafts, and of removals."""
        for worktree in every(self.config.data_dir):
            with contextlib.suppress(WorktreeError, StoreError):  # the health check lists it
                if worktree.stage == "leaving":
                    await blocking(engine.unused.finish_removal, worktree, self.git(worktree.main))
                await self.clear_away(worktree, quietly=True)

    def clear_at_exit(self) -> None:
        """The agents have ended, and the last prompts are in the store."""
        for held in self._holds.values():
            held.close()
        drafts = [session.worktree for session in self.open.values() if session.record.draft]
        unheard: list[Worktree] = []

        def look(db: Connection) -> None:
            unheard.extend(w for w in drafts if w and not rows.count_under(db, w.top))

        with contextlib.suppress(StoreError):
            if any(drafts):
                self.storage.db.write_at_exit(look)
        for worktree in unheard:
            with contextlib.suppress(WorktreeError, OSError):  # the next host tries again
                engine.unused.clear_away(worktree, self.git(worktree.main))
