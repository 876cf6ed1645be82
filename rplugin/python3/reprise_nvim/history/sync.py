"""Taking in what the agents have: their lists of sessions, and the text of those only listed."""

import asyncio
import itertools
from dataclasses import dataclass

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.errors import AgentError, AgentRefusedError
from reprise_nvim.agent.pool import Pool
from reprise_nvim.agent.spec import AgentSpec
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import NoSuchSessionError
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.workspace import Workspaces
from reprise_nvim.store import rows

ROWS_PER_WRITE = 500


@dataclass
class _Tally:
    total: int = 0
    stored: int = 0
    problem: str = ""


@dataclass
class Sync:
    config: Config
    storage: Storage
    sessions: Registry
    pool: Pool
    editors: Editors
    workspaces: Workspaces
    _importing: "asyncio.Task[None] | None" = None

    async def refresh(self, cwd: str) -> list[str]:
        """Ask every agent that matters for its list. Return a line for each that failed."""
        db, specs = self.storage.db, dict[str, AgentSpec]()
        for name in [*self.config.listed, *await db.read(rows.agents_with_rows)]:
            if spec := self.config.agents.get(name):
                specs.setdefault(spec.history, spec)
        problems = await asyncio.gather(*(self._merge_list(spec, cwd) for spec in specs.values()))
        for session in list(self.sessions.open.values()):
            if row := await db.read(rows.get, session.id):
                session.record.take_marks(row)
        await self.sessions.flush()
        self.storage.index_soon()
        return [problem for problem in problems if problem]

    def start_import(self, cwd: str) -> None:
        if self._importing and not self._importing.done():
            raise RepriseError("An import is running. :Reprise import cancel stops it.")
        self._importing = self.storage.tasks.spawn(self._import(cwd))

    def cancel_import(self) -> None:
        if not self._importing or not self._importing.cancel():
            raise RepriseError("No import is running.")

    async def _merge_list(self, spec: AgentSpec, cwd: str) -> str:
        try:
            async with self.pool.for_errand(spec, self.workspaces.at(cwd)) as agent:
                async for page in agent.sessions(cwd):
                    for start in range(0, len(page), ROWS_PER_WRITE):
                        some = spec.name, spec.history, page[start : start + ROWS_PER_WRITE]
                        if await self.storage.db.write(rows.merge_listing, *some):
                            self.editors.tell.history_changed()
        except RepriseError as error:
            return f"Could not list the sessions of {spec.name}: {error}"
        return ""

    async def _import(self, cwd: str) -> None:
        """Each session is its own commit, so running it again goes on from where it stopped."""
        tally, editors = _Tally(), self.editors
        try:
            editors.tell.progress(text="Import: listing sessions")
            for problem in await self.refresh(cwd):
                editors.notify(problem)
            waiting = sorted(
                await self.storage.db.read(rows.only_listed), key=lambda row: row.agent
            )
            tally.total = len(waiting)
            for _, group in itertools.groupby(waiting, key=lambda row: row.agent):
                await self._import_all(list(group), cwd, tally)
        except asyncio.CancelledError:
            tally.problem = "Cancelled; :Reprise import goes on from here."
        editors.tell.progress(text="")
        summary = f"Imported {tally.stored} of {tally.total} sessions. {tally.problem}"
        if not (tally.total or tally.problem):
            summary = "There is nothing to import."
        editors.notify(summary.strip(), "warn" if tally.problem else "info")
        self.storage.index_soon()

    async def _import_all(self, waiting: list[Row], cwd: str, tally: _Tally) -> None:
        """In a process of its own, whose end frees whatever the agent still holds."""
        try:
            spec = self.config.agent_for(waiting[0])
            async with self.pool.alone(spec, self.workspaces.at(cwd)) as agent:
                # Where a load moves a session to the top of the agent's list, the newest goes last.
                for row in reversed(waiting) if agent.touches_sessions_for else waiting:
                    try:
                        tally.stored += await self._import_one(row, agent)
                    except (AgentRefusedError, NoSuchSessionError) as error:
                        tally.problem = f"“{row.title}” failed: {error}"
                    self.editors.tell.progress(text=f"Import: {tally.stored} of {tally.total}")
                    self.editors.tell.history_changed()
        except AgentError as error:
            tally.problem = str(error)

    async def _import_one(self, row: Row, agent: AgentClient) -> bool:
        copy = await self.sessions.read(row.id)
        if not await copy.claim():
            return False
        try:
            if not copy.row.stored:
                await self.sessions.attacher.fetch_text(copy, agent)
                await copy.record.flush()
        finally:
            copy.record.unlock()
        if session := self.sessions.open.get(row.id):  # it found our lock and no text meanwhile
            await self.sessions.look_over(session)
        return True
