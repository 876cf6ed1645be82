"""What the use cases share: the open sessions, the store, the agents and the editor."""

import asyncio
import contextlib
import traceback
from collections.abc import AsyncIterator

from reprise_nvim.agent.link import Link
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.pool import Pool
from reprise_nvim.agent.process import Children
from reprise_nvim.agent.spec import AgentSpec
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import scrub
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.checkpointing import Checkpointer
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.presenter import Presenter
from reprise_nvim.sessions.saver import Saver
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store.database import Database


class Hub:
    def __init__(self, config: Config, editor: Presenter) -> None:
        self.config, self.editor = config, editor
        self.sessions: dict[SessionId, Session] = {}
        self.letting_go: dict[SessionId, asyncio.Task[None]] = {}
        """Sessions that are still being saved, closed and unlocked."""
        self.importing: asyncio.Task[None] | None = None
        self.exiting = False
        self.log = Log()
        editor.on_warning = lambda text: self.log.add("reprise", text)
        self.tasks = Tasks(self.report)
        self.db = Database(config.data_dir)
        self.saver = Saver(self.db, self.tasks, editor.notify)
        self.checkpoints = Checkpointer(lambda: self.config, editor, self.tasks)
        self.children = Children()
        self.pool = Pool(self.children, self.log, lambda text: editor.notify(text, "warn"))

    def on_change(self, session: Session) -> None:
        if not self.exiting:
            self.editor.mark(session)
            self.saver.mark(session)

    def session(self, session_id: SessionId) -> Session:
        if session_id not in self.sessions:
            raise RepriseError("That session is not open.")
        return self.sessions[session_id]

    @contextlib.asynccontextmanager
    async def link(self, spec: AgentSpec, cwd: str, *, shared: bool = True) -> AsyncIterator[Link]:
        link = await self.pool.acquire(spec, self.config.timeouts, cwd, shared=shared)
        try:
            yield link
        finally:
            self.pool.release(link)

    def describe(self, error: BaseException) -> str:
        """Any error that is not meant for the user is a bug of ours, and shows its traceback."""
        if isinstance(error, RepriseError):
            return scrub(str(error))
        trace = self.log.redact("".join(traceback.format_exception(error)))
        self.log.add("reprise", trace)
        return f"Internal error; please report it.\n{trace}"

    def report(self, error: BaseException) -> None:
        self.editor.notify(self.describe(error), "error")
