"""Wires the host's parts together, and ends them. It works with no editor, or with several."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from reprise_nvim.agent.log import Log
from reprise_nvim.agent.pool import Pool
from reprise_nvim.history.keeping import Keeper
from reprise_nvim.history.moving import Mover
from reprise_nvim.history.organise import Organiser
from reprise_nvim.history.sync import Sync
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.review.recording import Recorder
from reprise_nvim.sessions import outbox
from reprise_nvim.sessions.absence import Absence
from reprise_nvim.sessions.attaching import Attacher
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.detaching import Detaching
from reprise_nvim.sessions.driver import Driver
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.prompting import Prompting
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.sign_in import SignIn
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.tasks import Lanes, Tasks
from reprise_nvim.sessions.turn import Turns
from reprise_nvim.sessions.workspace import Workspaces
from reprise_nvim.store import rows
from reprise_nvim.store.database import Connection, StoreError


class App:
    def __init__(self, options: Json) -> None:
        config = self.config = Config(options)
        log = self.log = Log()
        editors = self.editors = Editors(log)
        tasks = self.tasks = Tasks(editors.report)
        storage = self.storage = Storage(config.data_dir, tasks, editors)
        db = self.db = storage.db
        pool = self.pool = Pool(config.timeouts, log, editors.notify)
        recorder = self.recorder = Recorder(config, storage, editors)
        opened: dict[SessionId, Session] = {}
        workspaces = self.workspaces = Workspaces()
        sign_in = self.sign_in = SignIn(pool, editors, log)
        attacher = self.attacher = Attacher(
            config, storage, pool, editors, log, recorder, Lanes(tasks), workspaces, sign_in, opened
        )
        self.worktrees = attacher.worktrees
        self.driver = Driver(config, attacher, Turns(db, recorder, editors.tell), editors, opened)
        self.sessions = Registry(config, storage, attacher, self.driver, editors, opened)
        self.prompting = Prompting(db, self.driver, editors, tasks)
        self.detaching = Detaching(storage, editors)
        self.absence = Absence(self.sessions, self.prompting, self.detaching)
        keeper = self.keeper = Keeper(storage, self.sessions, editors)
        self.mover = Mover(storage, self.sessions, editors)
        self.organiser = Organiser(
            config, storage, self.sessions, pool, recorder, keeper, editors, workspaces
        )
        self.sync = Sync(config, storage, self.sessions, pool, editors, workspaces)

    def note_saved(self, real_path: str) -> None:
        """The user has saved it, in whichever Neovim."""
        self.recorder.note_saved(real_path)
        self.editors.saves[real_path] += 1

    async def take_outbox(self) -> None:
        """Queue what was sent to a host that did not live to commit it."""
        with contextlib.suppress(StoreError):  # the files stay, and the first intent says why
            if sent := outbox.left(self.config, self._set_aside):
                await self.db.write_durably(outbox.keep, sent)
                outbox.discard(sent)

    def _set_aside(self, damaged: Path) -> None:
        kept = damaged.rename(damaged.with_suffix(".damaged"))
        self.editors.notify(f"A prompt's file is damaged. What is left of it: {kept}")

    def shut_down(self, typed: Iterable[outbox.Edit]) -> None:
        """All synchronous: when Neovim has gone, the event loop has too."""
        self.tasks.exiting = True
        self.editors.connected.clear()
        self.editors.on_change.clear()
        with self.pool.children.ending(), contextlib.suppress(StoreError):
            self._save(typed)
        self._excuse_last_writes()
        for session in self.sessions.open.values():
            session.record.unlock()
        self.keeper.upkeep.finish()
        self.worktrees.clear_at_exit()

    def _excuse_last_writes(self) -> None:
        """Agents write to their open sessions as they end. That is no change made outside."""
        held = (session for session in self.sessions.open.values() if session.state.attached)
        if ids := [session.id for session in held if not session.row.changed_outside]:
            with contextlib.suppress(StoreError):
                self.db.write_at_exit(lambda db: rows.synced(db, ids, time.time()))

    def _save(self, typed: Iterable[outbox.Edit]) -> None:
        sent = outbox.left(self.config)
        for session in self.sessions.open.values():
            if session.state.turn or session.state.binding:
                session.record.mark_cut_off()

        def save(db: Connection) -> None:
            for session in self.sessions.open.values():
                session.record.save_at_exit(db)
            for edit in typed:
                edit.keep(db)
            outbox.keep(db, sent)

        self.db.write_at_exit(save)
        outbox.discard(sent)
