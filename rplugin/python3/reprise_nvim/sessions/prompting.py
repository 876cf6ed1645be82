"""What the user asks of a session: to send, steer, take back or resume prompts, or set options."""

import asyncio
import time
from dataclasses import dataclass, replace

from reprise_nvim.agent import quirks
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.model.settings import Settings, Value
from reprise_nvim.sessions import branching, mentions, options, outbox, rejecting, turn
from reprise_nvim.sessions.carrying import carry_over
from reprise_nvim.sessions.driver import Driver
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import NoSuchSessionError
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.state import Phase
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store import prompts, rows
from reprise_nvim.store.database import Connection, Database


@dataclass
class Prompting:
    db: Database
    driver: Driver
    editors: Editors
    tasks: Tasks

    async def send(self, session: Session, prompt: Queued, edit: outbox.Edit | None = None) -> None:
        """Commit the prompt to the queue. The first one makes the row."""
        if quirks.starts_over(prompt.text) and not session.options.settings.is_command(prompt.text):
            raise RepriseError("Not sent. :Reprise new starts a fresh conversation.")
        carry_over(session, prompt)
        if mentions.has_any(prompt):
            prompt.attachments = await self.db.read(mentions.filled, prompt.attachments)
        kept = session.queue.failed
        if kept and (kept[-1].text, kept[-1].attachments) == (prompt.text, prompt.attachments):
            await self.unqueue(session, kept[-1].run)  # typed again, not meant twice
        await branching.name_after(self.db, session, outbox.first_title(prompt.text))
        record, row = session.record, replace(session.row)
        if record.draft:
            row.agent_title = row.agent_title or outbox.first_title(prompt.text)
            row.stored, row.updated_at = True, time.time()
        if not await self.db.write_durably(_commit, row, prompt, edit, record.draft):
            raise NoSuchSessionError
        if record.draft:
            record.draft, session.row.stored = False, True
            session.row.agent_title = session.row.agent_title or row.agent_title
        session.queue.add(prompt)
        self.driver.drive(session)

    def steer(self, session: Session, prompt: Queued) -> None:
        """The prompt stays queued unless the agent is at work on a turn that will go on."""
        binding, running = session.state.binding, session.state.turn
        if not binding or not running or running.ending:
            return
        if not binding.agent.offers("steer"):
            text = f"{session.row.agent} cannot be steered, so the prompt is queued."
            self.editors.notify(text, "info")
        elif binding.channel.awaits_response:
            sending = turn.begin_steering(session, binding, running, prompt)
            self.tasks.spawn(turn.steer(session, binding, running, sending))

    def reject(self, session: Session, question_id: int, reason: Queued) -> None:
        """The agent hears the reason, which is in the queue, before it goes on."""

        async def reject() -> None:
            await rejecting.with_reason(session, question_id, reason)
            if session.queue.next:  # the turn may have ended before it came back
                self.driver.drive(session)

        self.tasks.spawn(reject())

    async def unqueue(self, session: Session, run: str) -> Queued:
        if (prompt := next((each for each in session.queue if each.run == run), None)) is None:
            raise RepriseError("That prompt is no longer queued.")
        session.queue.remove(prompt)
        await self.db.write(prompts.dequeue, prompt.run)
        return prompt

    def resume(self, session: Session) -> None:
        """Send what is kept; with nothing kept, try the agent again."""
        session.queue.hold("")
        session.state.try_again = not session.state.attached
        if session.queue or not session.state.attached:
            self.driver.drive(session)

    def prepare(self, session: Session) -> None:
        """Attach now, so that the agent is ready by the time the prompt is."""
        if session.state.phase in (Phase.DETACHED, Phase.LOCKED):
            self.driver.drive(session)

    def set_option(self, session: Session, name: str, value: Value) -> None:
        session.options.choose(name, value)
        if session.state.turn and (binding := session.state.binding):
            self.tasks.spawn(session.options.apply_wanted(binding.channel))
        else:
            self.driver.drive(session)

    async def offered(self, session: Session) -> Settings:
        """The options that can be set, which it may take the agent to tell."""
        state, own = session.state, session.options
        if not own.settings.options and state.phase is Phase.DETACHED:
            self.driver.drive(session)
        while state.driver and not (state.attached or state.blocked):
            if own.settings.options or session.questions:
                break
            # The driver does not end when it has attached, if a prompt is waiting.
            await asyncio.wait((state.driver,), timeout=0.1)
        return await self.known(session)

    async def known(self, session: Session) -> Settings:
        if session.options.settings.options or session.state.attached:
            return session.options.settings
        return await self.db.read(options.last_offered, session.row.history)


def _commit(
    db: Connection, row: Row, prompt: Queued, edit: outbox.Edit | None, is_first: bool
) -> bool:
    # A host may have made the row from the outbox, before its worktree had a name.
    if is_first and (known := rows.get(db, row.id)) and known.cwd != row.cwd:
        rows.move(db, row.id, row.cwd)
    return outbox.commit(db, row, prompt, edit)
