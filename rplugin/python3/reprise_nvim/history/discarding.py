"""Discarding a worktree: never while it is in use, and unasked only once it can be made again."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from reprise_nvim import worktrees as engine
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.review.ledger import name_a_few
from reprise_nvim.sessions.driver import Driver
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.worktrees import Worktrees, blocking
from reprise_nvim.store import rows
from reprise_nvim.store.locks import RETRY_SECONDS
from reprise_nvim.worktrees.worktree import Worktree, is_under


@dataclass
class Doubts:
    """What the user must agree to first."""

    files: list[str] = field(default_factory=list)  # that no commit can hold
    sessions: list[str] = field(default_factory=list)  # titles of others that rest in it
    for_good: bool = False  # it cannot be saved, or only a saved state is left that no session has

    def within(self, agreed: "Doubts") -> bool:
        covered = set(self.files) <= set(agreed.files) and set(self.sessions) <= set(
            agreed.sessions
        )
        return covered and self.for_good <= agreed.for_good


@dataclass
class Discard:
    worktrees: Worktrees
    driver: Driver
    worktree: Worktree
    asker: Session | None
    editor_pids: list[int]
    agreed: Doubts
    keep_files: bool
    unnamed: list[str] = field(default_factory=list)  # what was saved without its name

    async def run(self, unsaved: Sequence[str]) -> Doubts | None:
        """With doubts, nothing has been removed."""
        worktrees, top = self.worktrees, self.worktree.top
        edited = [path for path in map(os.path.realpath, unsaved) if is_under(path, top)]
        if edited:
            names = name_a_few([os.path.relpath(path, top) for path in edited])
            raise self._in_use(f"{names} has unsaved edits")
        if self.worktree.stage == "discarded":
            return await self._forget()
        self._refuse_work()
        for session in self._sessions():
            if session.state.driver and self.worktree.stage != "ready":  # or we wait for its setup
                await self.driver.stop(session, stop_agent=True)
        async with worktrees.changing(self.worktree):
            if not self._sessions():  # say so before asking anything
                (await self._hold_alone()).close()
            doubts, _ = await self._look()
        if not doubts.within(self.agreed):
            return doubts
        self._refuse_work()
        for session in self._sessions():
            await self.driver.stop(session, stop_agent=True)
            await self.driver.attacher.letting_go.cleared(session.id)
        async with worktrees.changing(self.worktree):
            return await self._remove()

    async def _remove(self) -> Doubts | None:
        for session in self._sessions():
            if session.state.needs_lock:
                raise self._in_use(f"{_title(session)} is at work in it")
            self.worktrees.release(session.id)
        with await self._hold_alone():
            doubts, files = await self._look()  # again, now that no agent can write
            if not doubts.within(self.agreed):
                return doubts
            self.worktrees.retire_agents(self.worktree)
            git, keep = self.worktrees.git(self.worktree.main), files if self.keep_files else []
            if doubts.for_good:
                await blocking(engine.removing.forget, self.worktree, git)
            else:
                if self.worktree.exists:
                    found = await blocking(engine.saving.unnamed, self.worktree, git)
                    self.unnamed = list(map(scrub, found))
                self.worktree = await blocking(engine.removing.remove, self.worktree, git, keep)
        for session in self._sessions():
            session.record.changed()
        return None

    async def _look(self) -> tuple[Doubts, list[str]]:
        """It is saved on return, if it can be. The files are also given by their true names."""
        worktree = self.worktree = self.worktree.again()
        git, files = self.worktrees.git(worktree.main), list[str]()
        if later := engine.unused.made_from(worktree):
            raise self._in_use(f"the worktree {later[0].name} was made from it")
        await blocking(engine.removing.refuse_locked, worktree, git)
        is_tied = await self.worktrees.has_repository(worktree)
        if worktree.exists:
            ours = (*self.editor_pids, os.getpid())
            if programs := await blocking(engine.users.programs_in, worktree, ours):
                raise self._in_use(f"it is the current folder of {name_a_few(programs)}")
        if worktree.exists and is_tied:
            await blocking(engine.mending.mend, worktree, git)
            self.worktree, repositories = await blocking(engine.saving.save, worktree, git)
            files = await blocking(engine.removing.gained, self.worktree, git)
            files = sorted([*files, *(path + os.sep for path in repositories)])
        others = (s for s in self._sessions() if s is not self.asker and s.state.attached)
        titles = [_title(session) for session in others if not session.record.draft]
        return Doubts(list(map(scrub, files)), titles, for_good=not is_tied), files

    async def _forget(self) -> Doubts | None:
        worktrees, worktree = self.worktrees, self.worktree
        async with worktrees.changing(worktree):
            if await worktrees.storage.db.read(rows.count_under, worktree.top):
                raise RepriseError(
                    f"{worktree.name} is discarded already. Its saved state stays for its sessions."
                )
            if not self.agreed.for_good:
                return Doubts(for_good=True)
            with await self._hold_alone():
                if worktree.again().stage != "discarded":
                    raise self._in_use("it has been made again")
                await blocking(engine.removing.forget, worktree, worktrees.git(worktree.main))
        return None

    async def _hold_alone(self) -> BinaryIO:
        """Sessions share their hold. One that is not shared is a clean-up, which soon ends."""
        while not (held := engine.users.hold(self.worktree, alone=True)):
            if shared := engine.users.hold(self.worktree):
                shared.close()
                if held := engine.users.hold(self.worktree, alone=True):
                    break
                raise self._in_use("another Neovim has a session in it")
            await asyncio.sleep(RETRY_SECONDS)
        return held

    def _sessions(self) -> list[Session]:
        return self.worktrees.sessions_in(self.worktree)

    def _refuse_work(self) -> None:
        for session in self._sessions():
            if session.state.turn or session.turn_ahead:
                raise self._in_use(f"{_title(session)} has a turn running in it")
            if session.state.in_background or session.work:
                raise self._in_use(f"{_title(session)} has work going on in the background")

    def _in_use(self, how: str) -> RepriseError:
        return RepriseError(f"{self.worktree.name} was not discarded: {how}.")


def _title(session: Session) -> str:
    return f"“{session.row.title}”" if session.row.title else "a draft"
