"""The sessions that this host has open: starting, opening, branching and forgetting them."""

import contextlib
import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reprise_nvim.model import cutting
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions import branching, record
from reprise_nvim.sessions.attaching import Attacher
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.driver import Driver
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store.database import StoreError

FIRST_SCREEN_ENTRIES = 150


@dataclass
class Registry:
    config: Config
    storage: Storage
    attacher: Attacher
    driver: Driver
    editors: Editors
    open: dict[SessionId, Session]

    def __getitem__(self, session_id: SessionId) -> Session:
        if session_id not in self.open:
            raise RepriseError("That session is not open.")
        return self.open[session_id]

    def start_draft(
        self, session_id: SessionId, agent: str, cwd: str, *, attach: bool = True
    ) -> Session:
        """An empty session of its own. It shares nothing with the one that the user is leaving."""
        history = self.config.agent(agent).history
        row = Row(id=session_id, agent=agent, history=history, cwd=cwd, updated_at=time.time())
        shown = partial(self.editors.changed, session_id)
        session = self.open[session_id] = Session(row, self.storage, shown)
        if attach:
            self.driver.drive(session)
        return session

    def branch(self, session_id: SessionId, source: Session, agent: str, *, fork: bool) -> Session:
        """A new session, linked to `source`, that goes on from where that one is."""
        if source.record.draft or not source.row.stored:
            raise RepriseError("There is no conversation here to continue yet.")
        if fork:
            source.state.refuse_in_turn("fork")
        session = self._link(session_id, source, agent)
        if fork:
            session.fork_of = source
            session.queue.carry(source.hand_off())  # `fork_of` does not outlive this host
        else:
            session.continue_from(source)
        return session

    def rewind(self, session_id: SessionId, source: Session, key: int, of_files: str) -> Session:
        """A new session, linked to `source`, as that one was before the prompt with this key."""
        kept = cutting.before(source.transcript.entries, key)
        session = self._link(session_id, source, self.config.agent_for(source.row).name)
        branching.begin(session, source, kept, of_files)
        return session

    def start_on_plan(self, session_id: SessionId, source: Session) -> Queued:
        """A linked session that knows only the plan that was approved. Return its first prompt."""
        approved, source.approved_plan = source.approved_plan, None
        if approved is None:
            raise RepriseError("No approved plan is waiting here.")
        self.driver.cancel(source)
        session = self._link(session_id, source, self.config.agent_for(source.row).name)
        session.options.wanted["mode"] = approved.mode
        session.row.agent_title = f"{source.row.title} (plan)"
        session.transcript.note("info", f"Carries out the plan of “{source.row.title}”.")
        return Queued(f"Implement this plan:\n\n{approved.plan}")

    def _link(self, session_id: SessionId, source: Session, agent: str) -> Session:
        session = self.start_draft(session_id, agent, source.workspace.folder)
        session.row.parent = source.id
        if session.row.history == source.row.history:
            session.options.settings = copy.deepcopy(source.options.settings)
            session.options.settings.usage = {}
        return session

    async def load(self, session_id: SessionId, preview: Callable[[Session], None]) -> Session:
        """From the store, with no agent. `preview` gets its last screen before the rest is read."""
        if session_id not in self.open:
            stored = await self.storage.db.read(
                record.read, session_id, None, -FIRST_SCREEN_ENTRIES
            )
            session = Session(stored.row, self.storage, partial(self.editors.changed, session_id))
            if stored.entries and stored.entries[0].position > 0:
                preview(_filled(session, stored))
                stored = await self.storage.db.read(record.read, session_id)
            self.open[session_id] = _filled(session, stored)
        return self.open[session_id]

    async def read(self, session_id: SessionId) -> Session:
        """A copy from the store, which is not open and which no editor shows."""
        stored = await self.storage.db.read(record.read, session_id)
        return _filled(Session(stored.row, self.storage, lambda _: None), stored)

    async def latest(self, session_id: SessionId) -> Session:
        if (session := self.open.get(session_id)) is None:
            return await self.read(session_id)
        await session.refresh()
        return session

    async def look_over(self, session: Session) -> None:
        """See who has the session, and attach it if its agent has text that we lack."""
        if session.record.draft or session.record.locked or session.busy:
            return
        if session.id in self.attacher.letting_go.last:  # the lock is still ours, from before
            return self._complete(session)
        with contextlib.suppress(StoreError):  # a store that cannot be written can still be read
            async with self.attacher.borrowing(session) as ours:
                if ours:
                    return self._complete(session)
                await session.catch_up()
                if not session.state.driver:
                    session.state.enter(Phase.LOCKED)

    def _complete(self, session: Session) -> None:
        if not session.row.stored or session.row.changed_outside:
            self.driver.drive(session)

    async def flush(self) -> None:
        for session in list(self.open.values()):
            if session.record.unsaved:
                await session.record.try_flush()

    def forget(self, session: Session) -> None:
        del self.open[session.id]
        session.forgotten = True
        if not session.state.driver:
            self.attacher.detach(session)
        elif session.record.draft:
            # Let the agent answer: only that names the id to keep out of the history.
            session.questions.cancel()
        else:
            session.state.driver.cancel()


def _filled(session: Session, stored: record.Stored) -> Session:
    session.adopt(stored)
    session.queue.merge(stored.queue, {prompt.run for prompt in session.queue})
    return session
