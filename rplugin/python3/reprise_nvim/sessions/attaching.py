"""Attaching a session to its agent, and letting go of the agent and of the session's lock."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from reprise_nvim.agent import quirks
from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.pool import Lease, Pool
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.questions import yes_or_no
from reprise_nvim.model.rows import Row
from reprise_nvim.model.settings import Value
from reprise_nvim.sessions import entering, options, provider
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.folders import Folders
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.sign_in import SignIn
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.tasks import Lanes
from reprise_nvim.sessions.turn import Recorder
from reprise_nvim.sessions.workspace import Workspace, Workspaces
from reprise_nvim.sessions.worktrees import Worktrees
from reprise_nvim.store import rows
from reprise_nvim.worktrees.worktree import around

RETRY_SECONDS = {Phase.LOCKED: 0.25, Phase.AGENT_LOCKED: 2.0}
TITLE_TOLD = Note("title_told", "")


@dataclass
class Attacher:
    config: Config
    storage: Storage
    pool: Pool
    editors: Editors
    log: Log
    recorder: Recorder
    letting_go: Lanes
    """By session, its closing on the agent, and then its last save and its unlocking."""
    workspaces: Workspaces
    sign_in: SignIn
    open: Mapping[SessionId, Session]
    worktrees: Worktrees = field(init=False)
    _told: set[str] = field(default_factory=set, init=False)
    _last_agent: WeakValueDictionary[SessionId, AgentClient] = field(
        default_factory=WeakValueDictionary
    )
    folders: Folders = field(default_factory=Folders)

    def __post_init__(self) -> None:
        self.worktrees = Worktrees(
            self.config, self.storage, self.pool, self.editors, self.workspaces, self.open
        )

    async def attach(self, session: Session) -> None:
        """On return the session is attached, or it is held elsewhere and no prompt waits for it."""
        state, asked_to_sign_in, session.wants_sign_in = session.state, session.wants_sign_in, False
        await self.letting_go.cleared(session.id)
        while not await session.claim():
            if not await self._wait(session, Phase.LOCKED):
                return
        state.enter(Phase.CONNECTING)
        await session.record.follow_folder()
        if not await entering.enter(session, self.worktrees):
            return await self._only_read(session)
        if not session.workspace.exists:
            if not (session.record.draft or session.queue.next or session.options.wanted):
                return await self._only_read(session)
            await self._move(session, session.row.cwd)
        if asked_to_sign_in:
            await self.sign_in.volunteer(session, binding := await self._bind(session))
            if binding.agent.retired:
                self._unbind(session, Phase.CONNECTING)
        while not (state.attached or session.forgotten):
            binding = state.binding or await self._bind(session)
            try:
                await self._open(session, binding)
            except AgentRefusedError as error:
                if error.final and not session.forgotten:
                    raise
                if error.locked:
                    self._take_from_our_process(session, binding.agent)
                if error.locked and not await self._wait(session, Phase.AGENT_LOCKED):
                    return self._unbind(session, Phase.AGENT_LOCKED)
                if error.needs_sign_in and not session.forgotten:
                    await self.sign_in.require(session, binding, error)
                    if binding.agent.retired:
                        self._unbind(session, Phase.CONNECTING)
        return None

    def detach(
        self, session: Session, phase: Phase = Phase.DETACHED, *, stop: bool = False
    ) -> None:
        """The session attaches again on demand. With `stop`, an agent that nobody uses ends."""
        if session.state.idle_timer:
            session.state.idle_timer.cancel()
        in_worktree = session.worktree is not None  # its process serves no other folder
        self._unbind(session, phase, stop=stop or in_worktree)
        if in_worktree:
            self.letting_go.run([session.id], partial(self.worktrees.leave, session))
        if session.record.locked:
            self.letting_go.run([session.id], session.record.save_and_unlock)

    @contextlib.asynccontextmanager
    async def borrowing(
        self, session: Session, *, to_change_files: bool = False
    ) -> AsyncIterator[bool]:
        """Hold the session between turns, with its lock if that can be had, and no agent."""
        await session.record.follow_folder()
        state, folder = session.state, self.folders.changing(session.workspace.root)
        try:
            async with state.exclusive, folder if to_change_files else contextlib.nullcontext():
                await self.letting_go.cleared(session.id)
                yield await session.claim()
        finally:
            if session.record.locked and not state.needs_lock:
                self.detach(session, state.phase if state.failed else Phase.DETACHED)
            session.record.changed()

    async def after_deleting(self, deleted: Sequence[Row]) -> None:
        """A worktree goes with its last session, or the user is told of the work that it holds."""
        for row in deleted:
            await self.letting_go.cleared(row.id)
        for worktree in {w.name: w for row in deleted if (w := around(row.cwd))}.values():
            await self.worktrees.clear_away(worktree)

    def pass_on_title(self, session: Session, agent: AgentClient) -> None:
        """A rename that was made while the agent did not run."""
        row, record = session.row, session.record
        if row.provider_id and agent.offers("title") and row.user_title != record.get(TITLE_TOLD):
            record.put(TITLE_TOLD, row.user_title)
            self.storage.tasks.spawn(self.rename(agent, row))

    async def rename(self, agent: AgentClient, row: Row) -> None:
        try:
            if row.provider_id and row.title:
                await agent.rename(row.provider_id, row.title)
        except AgentError as error:
            self.editors.notify(f"Renamed here, but not in {row.agent}: {error}")

    async def fetch_text(self, session: Session, agent: AgentClient) -> None:
        await provider.fetch_text(session, Binding(session, agent, self.editors))

    def for_errand(self, row: Row) -> Lease:
        """A process to ask about a session. The one that had it open may still hold its lock."""
        session = self.open.get(row.id)
        binding = session.state.binding if session else None
        agent = binding.agent if binding else self._last_agent.get(row.id)
        if agent and agent.usable:
            return self.pool.holding(agent)
        return self.pool.for_errand(self.config.agent_for(row), self.workspaces.at(row.cwd, row.id))

    def _take_from_our_process(self, session: Session, taker: AgentClient) -> None:
        """Codex keeps a closed session locked for a minute, unless its process ends."""
        holder = self._last_agent.get(session.id)
        if holder is None or holder is taker or holder.gone:
            return
        bound = [
            s for s in self.open.values() if s.state.binding and s.state.binding.agent is holder
        ]
        if not any(each.busy for each in bound):
            self.pool.retire(holder)
            for each in bound:
                self.detach(each)

    async def _open(self, session: Session, binding: Binding) -> None:
        if session.forgotten:
            return
        agent, channel = binding.agent, binding.channel
        remembers = await provider.obtain(self.storage.db, session, binding)
        for what in agent.unsupported():
            self.log.add(agent.spec.name, f"left out, since the agent does not support it: {what}")
        if lack := self.config.recall_warning():
            self.editors.notify(lack)
        if (refusal := agent.refusal()) and refusal not in self._told:
            self._told.add(refusal)
            self.editors.notify(refusal)
        if not channel.settings.options and not session.record.draft:
            offered = await self.storage.db.read(options.last_offered, session.row.history)
            channel.settings.options = offered.options
        if not session.forgotten:
            defaults: Mapping[str, Value] = agent.spec.options
            if session.only_answers:
                defaults = quirks.most_restricted(channel.settings, defaults)
            await session.options.reapply(channel, defaults)
        self.pass_on_title(session, agent)
        session.state.enter(Phase.RELOADED if remembers else Phase.ATTACHED, binding)

    async def _wait(self, session: Session, phase: Phase) -> bool:
        """Return False, at once, if there is nothing to wait for."""
        session.state.enter(phase, session.state.binding)
        if waits := session.queue.next is not None:
            await asyncio.sleep(RETRY_SECONDS[phase])
        return waits

    async def _only_read(self, session: Session) -> None:
        """Its folder is gone. That can wait until there is something to send."""
        if not session.row.stored:
            spec = self.config.agent_for(session.row)
            async with self.pool.alone(spec, self._enter_workspace(session)) as agent:
                await self.fetch_text(session, agent)
        session.state.enter(Phase.DETACHED)

    async def leave_folder(self, session: Session, binding: Binding) -> None:
        """The agent works in a folder that is no longer the session's."""
        if not session.worktree:  # else attaching offers to make that again
            await session.record.follow_folder()
            await self._move(session, binding.folder)
        self.detach(session, stop=True)

    async def _move(self, session: Session, old: str) -> None:
        row, followed = session.row, session.workspace.exists
        new = row.cwd if followed else await self.editors.ask(session.id).cwd()
        title = f"This session's folder {'has moved' if followed else 'no longer exists'}."
        question = yes_or_no(title, old, f"Continue in {new}", "Not now")
        if not await session.questions.confirm(question):
            raise RepriseError(f"The folder {old} no longer exists.")
        await self.storage.db.write(rows.move, row.id, new)
        row.cwd = new

    def _enter_workspace(self, session: Session) -> Workspace:
        session.environment = self.workspaces.at(session.row.cwd, session.id).environment
        return session.workspace

    async def _bind(self, session: Session) -> Binding:
        def on_lost(reason: str) -> None:
            session.questions.cancel()
            if not session.state.driver:  # a driver learns it from its own request
                if not session.record.draft:
                    self.editors.notify(reason)
                self.detach(session)

        def look() -> None:
            self.storage.tasks.spawn(self.look_at_files(session, binding))

        spec = self.config.agent_for(session.row)
        agent = await self.pool.acquire(spec, self._enter_workspace(session))
        self.recorder.load_ahead()
        session.state.enter(
            Phase.CONNECTING, binding := Binding(session, agent, self.editors, on_lost, look)
        )
        return binding

    async def look_at_files(self, session: Session, binding: Binding) -> None:
        state = session.state
        async with state.exclusive:
            if state.binding is binding:
                self.editors.tell.disk_changed()
                await self.recorder.after_work(session, binding)
                self.worktrees.save_soon(session)
                was_working = state.in_background
                binding.background.rest()
                if was_working and not (state.in_background or state.driver):
                    self.editors.tell.work_ended(id=session.id)

    def _unbind(self, session: Session, phase: Phase, *, stop: bool = False) -> None:
        """End the provider session, keeping our own lock."""
        if binding := session.state.binding:
            binding.close()
        session.state.enter(phase)
        if binding is None:
            return
        if binding.channel.opened:
            self._last_agent[session.id] = binding.agent
        session.questions.cancel()
        was_in_step = binding.channel.opened and not session.row.changed_outside

        async def close() -> None:
            try:
                await binding.channel.close_on_agent()
            finally:
                self.pool.release(binding.agent, stop_if_unused=stop)
            await self.recorder.after_close(session, binding)
            if was_in_step:
                await binding.agent.until_stopped()
                session.record.expect_touch(binding.agent.touches_sessions_for)

        self.letting_go.run([session.id], close)
