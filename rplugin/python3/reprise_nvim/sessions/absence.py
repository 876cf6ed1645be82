"""What becomes of sessions when editors leave: which go on, who is told, and when all is over."""

import asyncio
import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Protocol

from reprise_nvim.hosts import unattended, unseen
from reprise_nvim.model.entries import INTERRUPTED, ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId, new_session_id
from reprise_nvim.sessions import announcing
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.detaching import Detaching
from reprise_nvim.sessions.editors import Editor
from reprise_nvim.sessions.prompting import Prompting
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.requests.permissions import HANDED_OFF
from reprise_nvim.sessions.session import Session

LINGER_SECONDS = 3.0
"""After its last work, for an agent that wakes again and for a Neovim that is restarting."""
CLOSING_SECONDS = 3.0
"""How long an agent that is slow to close a session can keep the host."""
LOOK_SECONDS = 0.05

_ENDINGS = {"failed": "failed", "cancelled": "stopped", "interrupted": "stopped"}
_NEWS = {"finished": "has finished", "failed": "has failed", "stopped": "was stopped"}


class Leaver(Editor, Protocol):
    config: Config


class Absence:
    def __init__(self, sessions: Registry, prompting: Prompting, detaching: Detaching) -> None:
        self._sessions, self._config, self._editors = sessions, sessions.config, sessions.editors
        self._tasks, self._prompting, self._detaching = sessions.storage.tasks, prompting, detaching
        self._left: set[SessionId] = set()
        """Those that an editor has left at work, or with text that the store refuses."""
        self._configs: dict[SessionId, Config] = {}
        """Of the last editor that had a part in each, and options for its absence."""
        self._marks = unattended.Marks(self._config.data_dir)
        self._timers: dict[tuple[SessionId, int | None], asyncio.TimerHandle | None] = {}
        """For sessions that nobody shows: by each open request, or by None for one at rest."""
        self._stopping: list[SessionId] = []
        self._given_up: set[SessionId] = set()
        """An agent may end a turn that we have cancelled as if it had finished."""
        self._errands = 0
        self._look_due = False
        self._done = asyncio.Event()
        self._editors.on_change.append(self._changed)
        self._editors.on_event.append(self._on_event)

    async def part_with(self, editor: Leaver) -> None:
        editors, ending, planned = self._editors, [], []
        for session in self._sessions.open.values():
            owners = editors.owners(session.id)
            if editor.guest and editor not in owners and (owners or session.id in self._left):
                continue  # it only watched
            if editor in owners and editor.config.sets_detached:
                self._configs[session.id] = editor.config
            goes_on = editors.goes_on_without(editor, session.id) and not session.only_answers
            if goes_on and (session.at_work or session.approved_plan or self.is_unsaved(session)):
                self._left.add(session.id)
                if editor.continues:
                    editors.detached.add(session.id)
                planned.append(session)
            elif not editor.guest or owners == [editor]:
                ending.append(session)
        editors.remove(editor)
        for session in planned:
            if session.approved_plan:
                await self._start_on_plan(session)
        editors.stir()
        watched = any(editors.show(each.id) for each in ending)
        if self._left or watched or not editors.alone:  # else the exit ends them all, and sooner
            await asyncio.gather(*map(self.stop, ending))

    async def _start_on_plan(self, source: Session) -> None:
        """The editor that approved it has gone before it could."""
        try:
            prompt = self._sessions.start_on_plan(new := new_session_id(), source)
            self._detaching.inherit(new, source.id)
            self._configs[new] = self._config_for(source)
            self._editors.detached.add(new)
            self._left.add(new)
            await self._prompting.send(self._sessions[new], prompt)
        except RepriseError as error:
            source.transcript.note("error", f"The plan was not started: {error}")
            self._announce(source, _NEWS["failed"], announcing.trouble(source))

    def left_to_others(self, editor: Editor, session_id: SessionId) -> bool:
        """Whether, once this editor has gone, its work ends when another one goes."""
        owners = self._editors.owners(session_id)
        detached = session_id in self._editors.detached or (editor.continues and editor in owners)
        return not detached and any(each is not editor for each in owners)

    def is_unsaved(self, session: Session) -> bool:
        """The store refuses its text, of which we have the only copy."""
        return session.record in self._sessions.storage.failing

    async def stop(self, session: Session) -> None:
        """A turn is marked as cut off, with its changes listed. Return when that is saved.

        If it cannot be, the session stays until it can.
        """
        self._stopping.append(session.id)
        try:
            if not session.record.draft:
                await self._sessions.driver.stop(session, stop_agent=True)
                closing = self._sessions.attacher.letting_go.cleared(session.id)
                await asyncio.wait([self._tasks.spawn(closing)], timeout=CLOSING_SECONDS)
                await session.record.try_flush()
            (self._left.add if self.is_unsaved(session) else self._left.discard)(session.id)
            self.forget_if_unused(session)
        finally:
            self._stopping.remove(session.id)
            self._changed()

    def forget_if_unused(self, session: Session) -> None:
        """Not while it has the lock: that is how others find it."""
        record = session.record
        in_use = not record.draft and (record.locked or session.busy or record.unsaved)
        is_open = self._sessions.open.get(session.id) is session
        if is_open and not (in_use or self._editors.show(session.id)):
            self._sessions.forget(session)

    @contextlib.contextmanager
    def errand(self) -> Iterator[None]:
        """The host stays for what an editor has asked, also if that ends its last session."""
        self._errands += 1
        try:
            yield
        finally:
            self._errands -= 1
            self._changed()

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
        unshown = [each for each in held if not self._editors.show(each.id)]
        self._keep_timers(unshown)
        self._marks.keep({each.id for each in unshown if each.at_work or self.is_unsaved(each)})
        if not (held or self._stopping or self._errands):
            self._done.set()

    def _keeps_us(self, session: Session) -> bool:
        if session.id in self._left:
            return session.record.locked or session.busy
        return session.at_work and any(each.guest for each in self._editors.owners(session.id))

    def _keep_timers(self, unshown: list[Session]) -> None:
        old, self._timers = self._timers, {}
        for session in unshown:
            for question in session.questions:
                if (key := (session.id, question.id)) not in old:
                    self._announce(session, "needs an answer", announcing.asked(question))
                    give_up = partial(self._give_up, session)
                    old[key] = self._tasks.later(self._config_for(session).request_timeout, give_up)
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
        is_last = self._left == {session.id} and not (self._stopping or self._errands)
        if self._editors.alone and is_last:
            self._marks.keep(set())
            return self._done.set()  # the exit waits for no agent that is slow to close
        await self.stop(session)

    async def _give_up(self, session: Session) -> None:
        waited = f"{self._config_for(session).request_timeout:g} s (`detached.request_timeout`)"
        session.transcript.note("warning", f"Cancelled, as nobody answered within {waited}.")
        if session.state.turn:
            self._given_up.add(session.id)
        self._sessions.driver.cancel(session)
        session.questions.cancel()

    def _on_event(self, name: str, event: Json) -> None:
        if name == "notify" and event["level"] == "error" and self._editors.absent:
            for each in [s for s in self._sessions.open.values() if s.id in self._left][:1]:
                self._announce(each, "has met an error", event["text"])
        if name not in ("turn_ended", "work_ended", "failed") or event["id"] not in self._left:
            return
        session, outcome = self._sessions.open.get(event["id"]), event.get("outcome", name)
        if name == "turn_ended" and event["id"] in self._given_up:
            self._given_up.remove(event["id"])
            outcome = outcome if outcome in _ENDINGS else "cancelled"
        if not session or self._editors.show(session.id) or _has_handed_off(session):
            return
        ending = _ENDINGS.get(outcome, "finished")
        unseen.mark(self._config.data_dir, session.id, ending)
        broke_off = outcome == INTERRUPTED and session.id not in self._stopping
        if broke_off or (name == "turn_ended" and outcome == "failed" and session.queue.next):
            return  # the driver tries again, or tells of the failure with its reason
        if ending != "finished":
            self._announce(session, _NEWS[ending], event.get("text") or announcing.trouble(session))
        else:
            news = "goes on in the background" if session.work else _NEWS[ending]
            self._announce(session, news, "Its text is not saved." * self.is_unsaved(session))

    def _announce(self, session: Session, news: str, detail: str) -> None:
        if command := self._config_for(session).notify_command:
            announcing.run(command, session, news, detail)

    def _config_for(self, session: Session) -> Config:
        return self._configs.get(session.id, self._config)


def _has_handed_off(session: Session) -> bool:
    """Its plan was approved, and the news is that of the session which carries it out."""
    calls = (each for each in session.transcript.last_turn() if isinstance(each, ToolCall))
    return any(call.decision == HANDED_OFF for call in calls)
