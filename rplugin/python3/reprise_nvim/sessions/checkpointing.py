"""Snapshots of a session's folder around each turn."""

import asyncio
from collections.abc import Callable

from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.values import CheckpointError
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.presenter import Presenter
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.tasks import Tasks


class Checkpointer:
    """A folder that cannot be covered never stops the chat."""

    def __init__(self, config: Callable[[], Config], editor: Presenter, tasks: Tasks) -> None:
        self._config, self._editor, self._tasks = config, editor, tasks
        self._store = Checkpoints(config().data_dir)

    def warm_up(self, session: Session) -> None:
        """The user has begun to type."""
        self._tasks.spawn(self._run(self._store.session(session.row.id, session.row.cwd).warm_up))

    async def before_turn(self, session: Session, prompt: Prompt) -> None:
        await self._snapshot(session, f"{prompt.run}-before")

    async def after_turn(self, session: Session, prompt: Prompt) -> None:
        await self._snapshot(session, f"{prompt.run}-after")

    async def drop(self, session_id: SessionId) -> None:
        await self._run(lambda: self._store.drop(session_id))

    async def _snapshot(self, session: Session, name: str) -> None:
        await self._run(lambda: self._store.session(session.row.id, session.row.cwd).snapshot(name))

    async def _run(self, work: Callable[[], None]) -> None:
        try:
            if self._config().checkpoints["enabled"]:
                await asyncio.to_thread(work)
        except CheckpointError as error:
            self._editor.notify(str(error), "warn")
