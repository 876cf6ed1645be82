"""Sessions in worktrees: getting one ready before the agent comes, and keeping its state saved."""

import asyncio
import codecs
import contextlib
import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from reprise_nvim.agent.pool import Pool
from reprise_nvim.agent.process import Spawner
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.questions import Choice, Question, yes_or_no
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import Note
from reprise_nvim.sessions.requests.terminals import Display
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.workspace import Workspaces
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.projects import main_tree
from reprise_nvim.worktrees import making, mending, removing, saving, unused, users
from reprise_nvim.worktrees.git import Git, WorktreeError
from reprise_nvim.worktrees.worktree import Worktree, every, read, update

WORKTREE = Note[Json | None]("worktree", None)
"""For those who read only the store. `Session.worktree` is always up to date."""
_SETUP_FAILED = Note("setup_failed", False)

GLANCE_SECONDS = 0.1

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


@dataclass
class Worktrees:
    config: Config
    storage: Storage
    pool: Pool
    editors: Editors
    workspaces: Workspaces
    open: Mapping[SessionId, Session]
    _holds: dict[SessionId, BinaryIO] = field(default_factory=dict)
    _busy: dict[str, asyncio.Lock] = field(default_factory=dict)
    _unsaved_told: set[str] = field(default_factory=set)

    def git(self, folder: str, about: SessionId | None = None) -> Git:
        """With the project's environment, which its filters may need."""
        return Git(Path(folder), self.workspaces.at(folder, about).environment.variables)

    def changing(self, worktree: Worktree) -> asyncio.Lock:
        """Held while it is made, set up, saved or removed."""
        return self._busy.setdefault(worktree.name, asyncio.Lock())

    async def plan(self, cwd: str, draft: SessionId) -> str:
        """Return the draft's folder in a new worktree, which is made when the draft attaches."""
        worktree, self._holds[draft] = await blocking(
            making.plan, self.config.data_dir, self.git(cwd, draft)
        )
        return worktree.inside(os.path.realpath(cwd))

    async def prepare(self, session: Session) -> bool:
        """Return False if its worktree is gone, and the session is only being read."""
        if (worktree := await self.current(session)) is None:
            return True
        async with self.changing(worktree):
            while session.id not in self._holds:  # another Neovim may be removing it
                if held := users.hold(worktree):
                    self._holds[session.id] = held
                else:
                    await asyncio.sleep(GLANCE_SECONDS)
            worktree = read(worktree.top) or worktree
        if not worktree.exists and worktree.stage != "planned":
            if not (session.queue.next or session.options.wanted):
                return False
            if not await self._ask_to_make_again(session, worktree):
                return True
        async with self.changing(worktree):
            worktree = await self.make(read(worktree.top) or worktree, session)
            await blocking(os.makedirs, session.row.cwd, exist_ok=True)  # git has no empty folders
            if session.record.get(WORKTREE) != worktree.to_data():
                session.record.put(WORKTREE, worktree.to_data())
            if worktree.stage == "made" and not session.forgotten:
                await self._set_up(session, worktree)
        return True

    async def make(self, worktree: Worktree, session: Session) -> Worktree:
        git = self.git(worktree.main, session.id)
        if worktree.exists:
            await blocking(mending.mend, worktree, git)
            return worktree
        again, folder = bool(worktree.bases), worktree.outside(session.row.cwd)
        worktree = await blocking(making.make, worktree, git)
        source = "as it was last saved" if again else f"from the present state of {_short(folder)}"
        session.transcript.note("info", f"Made the worktree {worktree.name} {source}.")
        self.editors.tell.disk_changed()
        return worktree

    async def _ask_to_make_again(self, session: Session, worktree: Worktree) -> bool:
        """Return False if the session has gone to the main folder instead."""
        folder = worktree.outside(session.row.cwd)
        choices = [Choice("again", "Make it again", "allow_once")]
        if os.path.isdir(folder):
            choices.append(Choice("main", f"Continue in {_short(folder)}, without its work"))
        choices.append(Choice("no", "Not now", "reject_once"))
        how = "was discarded" if worktree.stage == "discarded" else "is gone"
        when = "when it was discarded" if worktree.stage == "discarded" else "after its last turn"
        detail = f"Its files and commits were saved {when}."
        choice = await session.questions.ask(
            Question(f"The worktree {worktree.name} {how}.", choices, detail)
        )
        if choice is None or choice.id == "no":
            raise RepriseError(f"The worktree {worktree.name} {how}. :Reprise resume asks again.")
        if choice.id == "main":
            await self.storage.db.write(rows.move, session.id, folder)
            session.row.cwd = folder
            session.record.put(WORKTREE, None)
            session.transcript.note("info", f"Left {worktree.name} for {_short(folder)}.")
            self.release(session.id)
        return choice.id == "again"

    async def _set_up(self, session: Session, worktree: Worktree) -> None:
        failure, git = None, self.git(worktree.main, session.id)
        if command := self.config.worktree_setup:
            earlier, ended = await blocking(removing.gained, worktree, git), False
            try:
                failure = await self._run(session, worktree, command)
                ended = not session.forgotten
            except asyncio.CancelledError:
                session.transcript.note("warning", "The setup was cancelled before it ended.")
                await blocking(update, worktree, stage="ready")
                raise
            finally:
                await blocking(unused.note_setup, worktree, git, earlier, finished=ended)
        if failure and not session.forgotten:
            question = yes_or_no(f"{failure}, again.", "", "Go on without it", "Not now")
            if not (
                session.record.get(_SETUP_FAILED) and await session.questions.confirm(question)
            ):
                session.record.put(_SETUP_FAILED, True)
                raise RepriseError(f"{failure}, so prompts wait. :Reprise resume runs it again.")
        await blocking(update, worktree, stage="ready")

    async def _run(self, session: Session, worktree: Worktree, command: list[str]) -> str | None:
        """Return how it failed."""
        line, transcript = shlex.join(command), session.transcript
        call = ToolCall(title=line, command=line, action="execute", status="in_progress")
        display = Display(session.record, lambda: None, call.body, call=transcript.add(call))
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        spawner = Spawner(
            self.pool.children, self.workspaces.at(worktree.top, session.id).environment
        )
        try:
            child = await spawner.spawn(
                command,
                worktree.top,
                {"REPRISE_MAIN_FOLDER": worktree.main, "REPRISE_WORKTREE": worktree.name},
                lambda _, data: display.show(decode(data)),
                interactive=False,
            )
        except (OSError, ValueError) as error:
            transcript.give_up_on([call], "failed")
            return f"The worktree's setup cannot be run ({error})"
        try:
            while not (child.ended.done() or session.forgotten):
                await asyncio.wait((child.ended,), timeout=GLANCE_SECONDS)
        finally:
            if not child.ended.done():
                transcript.give_up_on([call], "cancelled")
                child.stop()
                await asyncio.wait((child.ended,))
        code = call.exit_code = child.ended.result()
        transcript.give_up_on([call], "failed" if code else "completed")
        return f"The worktree's setup failed with exit code {code}" if code else None

    async def current(self, session: Session) -> Worktree | None:
        """The session's, after following its project if that has moved."""
        if (worktree := session.worktree) and not main_tree(worktree.main):
            with contextlib.suppress(RepriseError):
                await self.storage.find_folder(session.id)
            await self.follow_projects()
        return session.worktree

    async def follow_projects(self) -> None:
        """The store knows where a project has gone, by its sessions."""
        for worktree in every(self.config.data_dir):
            known = await self.storage.db.read(rows.projects_under, worktree.top)
            if project := next((each for each in known if each != worktree.project), None):
                async with self.changing(worktree):
                    await blocking(mending.follow, worktree, self.git(project), project)

    def save_soon(self, session: Session) -> None:
        """So that it can be made again even if its folder is removed by hand."""
        if worktree := session.worktree:
            self.storage.tasks.spawn(self._save(worktree, session.id))

    async def _save(self, worktree: Worktree, about: SessionId) -> None:
        async with self.changing(worktree):
            try:
                if (now := read(worktree.top)) and now.exists:
                    await blocking(saving.save, now, self.git(now.main, about))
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
            if await self.storage.db.read(rows.projects_under, worktree.top):
                return
            gone = await blocking(unused.clear_away, worktree, self.git(worktree.main))
        if gone is False and not quietly:
            where = _short(worktree.top) if worktree.exists else f"{worktree.refs}saved"
            self.editors.notify(
                f"The worktree {worktree.name} has no session now, but its work stays in {where}. "
                f":Reprise discard {worktree.name} removes it."
            )

    async def clear_all(self) -> None:
        """What a kill has left of drafts."""
        for worktree in every(self.config.data_dir):
            with contextlib.suppress(WorktreeError, StoreError):  # the health check lists it
                await self.clear_away(worktree, quietly=True)

    def clear_at_exit(self) -> None:
        """The agents have ended, and the last prompts are in the store."""
        for held in self._holds.values():
            held.close()
        drafts = [session.worktree for session in self.open.values() if session.record.draft]
        unheard: list[Worktree] = []

        def look(db: Connection) -> None:
            unheard.extend(w for w in drafts if w and not rows.projects_under(db, w.top))

        with contextlib.suppress(StoreError):
            if any(drafts):
                self.storage.db.write_at_exit(look)
        for worktree in unheard:
            with contextlib.suppress(WorktreeError, OSError):  # the next host tries again
                unused.clear_away(worktree, self.git(worktree.main))


def _short(path: str) -> str:
    home = os.path.expanduser("~")
    return f"~{path.removeprefix(home)}" if path.startswith(home + os.sep) else path
