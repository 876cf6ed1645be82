"""What becomes of sessions when editors leave: which go on, who is told, and when all is over."""

import asyncio
import os
import subprocess
from functools import partial

from reprise_nvim.hosts import unseen
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.editors import Editor
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.session import Session

LINGER_SECONDS = 3.0
"""After its last work, for an agent that wakes again and for a Neovim that is restarting."""
CLOSING_SECONDS = 3.0
"""How long an agent that is slow to close a session can keep the host."""
LOOK_SECONDS = 0.05

_ENDINGS = {"failed": "failed", "cancelled": "stopped", "interrupted": "stopped"}
_NEWS = {"finished": "has finished", "failed": "has failed", "stopped": "was stopped"}


class Absence:
    def __init__(self, sessions: Registry) -> None:
        self._sessions, self._config, self._editors = sessions, sessions.config, sessions.editors
        self._tasks = sessions.storage.tasks
        self._left: set[SessionId] = set()
        """Those that an editor has left at work."""
        self._timers: dict[tuple[SessionId, int | None], asyncio.TimerHandle | None] = {}
        """For sessions that nobody shows: by each open request, or by None for one at rest."""
        self._stopping = 0
        self._look_due = False
        self._done = asyncio.Event()
        self._editors.on_change.append(self._changed)
        self._editors.on_event.append(self._on_event)

    async def part_with(self, editor: Editor) -> None:
        editors, ending = self._editors, []
        for session in self._sessions.open.values():
            owners = editors.owners(session.id)
            if editor.guest and editor not in owners and (owners or session.id in self._left):
                continue  # it only watched
            goes_on = editors.goes_on_without(editor, session.id) and not session.only_answers
            if goes_on and session.at_work:
                self._left.add(session.id)
                if editor.continues:
                    editors.detached.add(session.id)
            elif not editor.guest or owners == [editor]:
                ending.append(session)
        editors.remove(editor)
        editors.stir()
        if self._left or not editors.alone:  # else the exit ends them all, and sooner
            await asyncio.gather(*map(self.stop, ending))

    async def stop(self, session: Session) -> None:
        """A turn is marked as cut off, with its changes listed. Return when that is saved."""
        self._stopping += 1
        try:
            if not session.record.draft:
                await self._sessions.driver.stop(session, stop_agent=True)
                closing = self._sessions.attacher.letting_go.cleared(session.id)
                await asyncio.wait([self._tasks.spawn(closing)], timeout=CLOSING_SECONDS)
                await session.record.try_flush()
            self._left.discard(session.id)
            self.forget_if_unused(session)
        finally:
            self._stopping -= 1
            self._changed()

    def forget_if_unused(self, session: Session) -> None:
        """Not while it has the lock: that is how others find it."""
        record = session.record
        in_use = not record.draft and (record.locked or session.busy or record.unsaved)
        is_open = self._sessions.open.get(session.id) is session
        if is_open and not (in_use or self._editors.show(session.id)):
            self._sessions.forget(session)

    async def until_done(self) -> None:
        self._done.clear()
        self._look()
        await self._done.wait()

    def _changed(self) -> None:
        if (self._left or self._editors.alone) and not self._look_due:
            self._look_due = True
            asyncio.get_running_loop().call_later(LOOK_SECONDS, self._look)

    def _look(self) -> None:
        self._look_due = False
        held = [each for each in self._sessions.open.values() if self._keeps_us(each)]
        self._left = {each.id for each in held}
        self._keep_timers([each for each in held if not self._editors.show(each.id)])
        if not (held or self._stopping):
            self._done.set()

    def _keeps_us(self, session: Session) -> bool:
        if session.id in self._left:
            return session.record.locked or session.busy
        return session.at_work and any(each.guest for each in self._editors.owners(session.id))

    def _keep_timers(self, unattended: list[Session]) -> None:
        old, self._timers = self._timers, {}
        for session in unattended:
            for question in session.questions:
                if (key := (session.id, question.id)) not in old:
                    self._announce(session, "needs an answer", question.title)
                    give_up = partial(self._give_up, session)
                    old[key] = self._tasks.later(self._config.request_timeout, give_up)
                self._timers[key] = old.pop(key)
            if not session.busy:
                timer, rest = old.pop((session.id, None), None), partial(self._rest, session)
                self._timers[session.id, None] = timer or self._tasks.later(LINGER_SECONDS, rest)
        for timer in filter(None, old.values()):
            timer.cancel()

    async def _rest(self, session: Session) -> None:
        if worktree := session.worktree:
            async with self._sessions.attacher.worktrees.changing(worktree):
                pass  # its state is saved after each turn
        await session.record.try_flush()
        self._timers.pop((session.id, None), None)
        if session.busy or session.record.unsaved or self._editors.show(session.id):
            return self._changed()
        if self._editors.alone and self._left == {session.id} and not self._stopping:
            return self._done.set()  # the exit waits for no agent that is slow to close
        await self.stop(session)

    async def _give_up(self, session: Session) -> None:
        waited = f"{self._config.request_timeout:g} s (`detached.request_timeout`)"
        session.transcript.note("warning", f"Cancelled, as nobody answered within {waited}.")
        self._sessions.driver.cancel(session)
        session.questions.cancel()

    def _on_event(self, name: str, event: Json) -> None:
        if name == "notify" and event["level"] == "error" and not self._editors.connected:
            for each in [s for s in self._sessions.open.values() if s.id in self._left][:1]:
                self._announce(each, "has met an error", event["text"])
        if name not in ("turn_ended", "work_ended", "failed") or event["id"] not in self._left:
            return
        session = self._sessions.open.get(event["id"])
        if session and not self._editors.show(session.id):
            ending = _ENDINGS.get(event.get("outcome", name), "finished")
            unseen.mark(self._config.data_dir, session.id, ending)
            goes_on = ending == "finished" and session.work
            self._announce(session, "goes on in the background" if goes_on else _NEWS[ending])

    def _announce(self, session: Session, news: str, detail: str = "") -> None:
        """Neither argument can pass for an option. The command may outlast us."""
        if not (command := self._config.notify_command):
            return
        body = f"“{one_line(session.row.title, 80)}”" + (detail and f": {one_line(detail, 200)}")
        texts = [text.replace("\0", " ") for text in (f"reprise: {session.row.agent} {news}", body)]
        try:
            subprocess.Popen(
                [*command, *(text.encode(errors="replace") for text in texts)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.sep,
                env=session.environment.variables,
                start_new_session=True,
            )
        except OSError as error:
            text = f"`detached.notify` could not run {command[0]}: {error.strerror}"
            session.transcript.note("warning", text)
