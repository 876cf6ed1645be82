"""The one task that moves a session forward: attach it, then send its queue, a prompt at a time."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import AgentGoneError
from reprise_nvim.model.entries import Notice
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.attaching import Attacher
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.carrying import carry_over
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.provider import SessionLostError
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.turn import CancelIgnoredError, PromptRefusedError, Turns


@dataclass
class Driver:
    config: Config
    attacher: Attacher
    turns: Turns
    editors: Editors
    open: Mapping[SessionId, Session]

    def drive(self, session: Session) -> None:
        state = session.state
        if state.idle_timer:
            state.idle_timer.cancel()
        if state.driver is None:
            state.driver = asyncio.create_task(self._drive(session))
            state.driver.add_done_callback(lambda task: self._on_done(session, task))
        session.record.changed()

    def cancel(self, session: Session) -> None:
        state = session.state
        state.try_again = False
        session.queue.hold("user")
        if state.turn:
            state.turn.cancelled.set()
        elif state.driver and (not state.attached or session.questions):
            state.driver.cancel()
        elif state.binding and (state.in_background or session.work):
            state.binding.background.begin_stopping()
            self.drive(session)
        else:
            session.questions.cancel()

    async def stop(self, session: Session, *, stop_agent: bool = False) -> None:
        """Cut off whatever the session is doing, and begin to let go of it."""
        state = session.state
        session.queue.hold("user")
        if state.listing_changes:  # or the turn's files, and its later work's, go unlisted
            async with state.exclusive:
                pass
        if state.binding and (state.turn or state.in_background):
            await state.binding.channel.cancel()
        if driver := state.driver:
            driver.cancel()
            await asyncio.wait((driver,))
        if not state.driver:  # else a later prompt is on its way
            self._let_go(session, stop=stop_agent)
            async with state.exclusive:  # an undo is not left half done
                pass

    async def _drive(self, session: Session) -> None:
        state, reopened = session.state, False
        while True:
            if fresh := not state.attached:
                state.try_again = False
                await self.attacher.attach(session)
                state.try_again = False
            if not (state.attached and (binding := state.binding)):
                return
            if binding.background.stopping:
                await self._stop_work(session, binding)
                continue
            if not binding.agent.gone:
                await session.options.apply_wanted(binding.channel)
            if fresh and binding.agent.gone:
                raise AgentGoneError(binding.agent.gone)  # starting it again could go on for ever
            if session.wants_sign_in:  # an agent may give a session its credentials only once
                self.attacher.detach(session)
                continue
            if (queued := session.queue.next) is None:
                return
            is_gone = not session.workspace.exists or ((tree := session.worktree) and tree.gone)
            if is_gone or binding.folder != session.workspace.folder:
                await self.attacher.leave_folder(session, binding)
                continue
            try:
                async with state.exclusive:
                    await self.attacher.folders.unchanging(session.workspace.root)
                    if binding.agent.usable:
                        carry_over(session, queued)
                        try:
                            await self.turns.run(session, binding, queued)
                        finally:
                            self.attacher.worktrees.save_soon(session)
                    else:
                        self.attacher.detach(session)
            except CancelIgnoredError as error:
                if not session.queue.next:
                    raise
                session.transcript.note("error", str(error))
            except PromptRefusedError as error:
                if error.needs_sign_in:
                    await self.attacher.sign_in.require(session, binding, error)
                elif reopened:
                    raise
                else:  # the agent has closed the session behind our back
                    reopened, binding.channel.opened = True, False
                    self.attacher.detach(session)

    async def _stop_work(self, session: Session, binding: Binding) -> None:
        """No agent stops its commands at a cancel, but closing the session does."""
        agent, work, titles = binding.agent, binding.background, [p.title for p in session.work]
        await binding.channel.cancel()
        session.questions.cancel()
        deadline = time.monotonic() + agent.timeouts.cancel
        while work.acting and not agent.gone and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
        if work.acting or work.commands:
            agent.retired |= work.acting
            return self._end_work(session, binding)
        work.stopping = False
        session.transcript.give_up_on(session.transcript.unfinished(), "cancelled")
        if titles or session.state.in_background:
            session.transcript.note("info", f"Stopped: {', '.join(titles) or 'background work'}")
        await self.attacher.look_at_files(session, binding)

    def _let_go(self, session: Session, *, stop: bool = False) -> None:
        if session.state.binding and session.state.in_background:
            self._end_work(session, session.state.binding, stop=stop)
        else:
            self.attacher.detach(session, stop=stop)

    def _end_work(self, session: Session, binding: Binding, *, stop: bool = False) -> None:
        """By closing the session, or else by ending its process."""
        agent, closes = binding.agent, binding.agent.offers("close")
        agent.retired |= not closes
        self.attacher.detach(session, stop=stop)
        if not agent.usable:
            self._leave(agent)
        if agent.routes.receivers and not (closes or agent.gone):
            text = f"That work may go on until {agent.spec.name}'s other sessions here are done."
            session.transcript.note("warning", text)

    def _on_done(self, session: Session, task: "asyncio.Task[None]") -> None:
        state = session.state
        state.driver, agent = None, state.binding.agent if state.binding else None
        if not task.cancelled() and (error := task.exception()):
            self._fail(session, error)
            if state.try_again:
                session.queue.hold("")
        elif task.cancelled() or session.forgotten:
            self._let_go(session)
        elif agent is None:
            self.attacher.detach(session, state.phase)
        else:
            self._rest_later(session)
            if agent.gone:
                self.editors.notify(agent.gone)
        if agent and not agent.usable:
            self._leave(agent)
        stopping = state.binding and state.binding.background.stopping
        more = session.queue.next or (state.attached and (session.options.wanted or stopping))
        if more and not session.forgotten:
            self.drive(session)
        session.record.changed()

    def _fail(self, session: Session, error: BaseException) -> None:
        text, entries = self.editors.describe(error), session.transcript.entries
        writable = session.record.locked or session.record.draft
        repeated = entries and isinstance(entries[-1], Notice) and str(entries[-1].body) == text
        if writable and not repeated:
            session.transcript.note("error", text)
        self.editors.tell.failed(id=session.id, text=text, in_transcript=writable)
        session.queue.hold("failure")
        session.options.wanted.clear()
        lost = isinstance(error, SessionLostError)
        self.attacher.detach(session, Phase.LOST if lost else Phase.FAILED)

    def _rest_later(self, session: Session) -> None:
        def rest() -> None:
            binding, idle = session.state.binding, self.config.timeouts.idle
            if session.busy or (binding and time.monotonic() - binding.background.heard_at < idle):
                self._rest_later(session)
            else:
                self.attacher.detach(session, stop=True)

        loop = asyncio.get_running_loop()
        session.state.idle_timer = loop.call_later(self.config.timeouts.idle, rest)

    def _leave(self, agent: AgentClient) -> None:
        """Resting sessions let go of the process, so that it ends. Busy ones do when they rest."""
        for session in self.open.values():
            state, busy = session.state, session.busy and not agent.gone
            if state.binding and state.binding.agent is agent and not (state.driver or busy):
                self.attacher.detach(session)
