"""Renaming, marking, exporting and deleting sessions. None of it needs an agent."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from reprise_nvim.agent.errors import AgentError
from reprise_nvim.agent.pool import Pool
from reprise_nvim.history.keeping import Keeper
from reprise_nvim.model import documents
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row, provider_session_id_for_history_load
from reprise_nvim.review.recording import Recorder
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.workspace import Workspaces
from reprise_nvim.store import deleting, heirs, rows
from reprise_nvim.store.locks import try_lock
from reprise_nvim.worktrees.worktree import around


@dataclass
class Organiser:
    config: Config
    storage: Storage
    sessions: Registry
    pool: Pool
    recorder: Recorder
    keeper: Keeper
    editors: Editors
    workspaces: Workspaces

    async def mark(self, ids: Sequence[SessionId], name: rows.UserField, value: str | bool) -> None:
        await self.storage.db.write(rows.set_field, ids, name, value)
        for session in filter(None, map(self.sessions.open.get, ids)):
            setattr(session.row, name, value)
            session.record.changed()
        self.editors.tell.history_changed()
        if name == "user_title":
            for session_id in ids:
                await self._pass_on_title(session_id)

    async def _pass_on_title(self, session_id: SessionId) -> None:
        """To an agent that runs. Another hears of it when the session is next attached."""
        session, attacher = self.sessions.open.get(session_id), self.sessions.attacher
        if session and (binding := session.state.binding):
            attacher.pass_on_title(session, binding.agent)
        elif row := await self.storage.db.read(rows.get, session_id):
            environment = self.workspaces.at(row.cwd, row.id).environment
            alike = (a for a in self.pool.processes(row.agent) if a.spec.environment == environment)
            if (agent := next(alike, None)) and agent.offers("title"):
                self.storage.tasks.spawn(attacher.rename(agent, row))

    async def export(self, session_id: SessionId, path: str, *, overwrite: bool) -> None:
        session = await self.sessions.latest(session_id)
        if not session.row.stored:
            raise RepriseError("This session has no text to export yet.")
        as_text = documents.to_json if path.lower().endswith(".json") else documents.to_markdown
        text = as_text(session.row, session.transcript.entries)

        def write() -> None:
            with open(path, "w" if overwrite else "x", encoding="utf-8", newline="") as file:
                file.write(text)

        try:
            await asyncio.to_thread(write)
        except FileExistsError:
            raise RepriseError(f"{path} exists. :Reprise! export overwrites it.") from None
        except OSError as error:
            raise RepriseError(f"Cannot write {path}: {error.strerror}") from None

    async def agents_that_may_delete(self, ids: Sequence[SessionId]) -> list[str]:
        """An installed agent that is not running counts: only starting it would tell."""
        names = set()
        for session_id in ids:
            row = await self.storage.db.read(rows.get, session_id)
            if row and row.provider_id and (spec := self.config.agents.get(row.agent)):
                agent = next((each for each in self.pool.processes(spec.name) if each.about), None)
                spec = self.pool.placed(spec, self.workspaces.at(row.cwd, row.id))
                if agent.offers("delete") if agent else spec.which(spec.cmd[0]):
                    names.add(spec.name)
        return sorted(names)

    async def delete(self, ids: Sequence[SessionId], *, on_agent: bool) -> None:
        db, tasks, doomed, locks = self.storage.db, self.storage.tasks, [], []
        try:
            for session_id in ids:
                if session := self.sessions.open.get(session_id):
                    await self.sessions.driver.stop(session)
                    session.record.unlock()
                if (row := await db.read(rows.get, session_id)) is None:
                    continue
                if lock := try_lock(self.storage.data_dir, session_id):
                    locks.append(lock)
                    doomed.append(row)
                    self.keeper.upkeep.owes_wipe = True
                else:
                    self.editors.notify(f"“{row.title}” is open in another Neovim: not deleted.")
            await self._keep_inherited([row.id for row in doomed])
            await self._keep_merges(doomed)
            await db.write_durably(deleting.begin, doomed)
            for row in doomed:
                tasks.spawn(self.recorder.drop(row.id))
            while await db.write(deleting.proceed):
                pass
        finally:
            for lock in locks:
                lock.release()
        for row in doomed:
            if session := self.sessions.open.get(row.id):
                self.sessions.forget(session)
            self.editors.tell.deleted(id=row.id)
        self.editors.tell.history_changed()
        if on_agent:
            tasks.spawn(self._delete_on_agents(doomed))
        if doomed:
            tasks.spawn(self.keeper.wipe())
            tasks.spawn(self.sessions.attacher.after_deleting(doomed))

    async def _keep_inherited(self, doomed: Sequence[SessionId]) -> None:
        from reprise_nvim.review import rewinding

        for heir in await self.storage.db.read(heirs.of, doomed):
            await rewinding.keep_inherited(self.recorder, await self.sessions.read(heir), doomed)

    async def _keep_merges(self, doomed: Sequence[Row]) -> None:
        for row in (row for row in doomed if around(row.cwd)):
            from reprise_nvim.review import merges_made

            with contextlib.suppress(RepriseError):  # A folder that is gone must not bar a delete.
                await merges_made.bequeath(self.recorder, await self.sessions.latest(row.id))

    async def _delete_on_agents(self, doomed: Sequence[Row]) -> None:
        for row in doomed:
            if (provider_id := provider_session_id_for_history_load(row)) is None:
                continue
            await self.sessions.attacher.letting_go.cleared(row.id)
            try:
                async with self.sessions.attacher.for_errand(row) as agent:
                    await agent.delete(provider_id)
            except AgentError as error:
                self.editors.notify(f"{row.agent} still has “{row.title}”: {error}")
