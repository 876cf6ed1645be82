"""The store as all sessions share it: one word when it fails, and an index that is caught up."""

import asyncio
import contextlib
from pathlib import Path

from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store import search
from reprise_nvim.store.database import Database, StoreError

INDEX_DELAY_SECONDS = 1.0


class Storage:
    def __init__(self, data_dir: Path, tasks: Tasks, editors: Editors) -> None:
        self.data_dir, self.db, self.tasks = data_dir, Database(data_dir), tasks
        self.failing: set[object] = set()
        self._editors = editors
        self._index_timer: asyncio.TimerHandle | None = None

    def on_failure(self, record: object, error: StoreError) -> None:
        if not self.failing:
            text = f"{error}. New text stays on screen until it can be saved."
            self._editors.notify(text, "error")
        self.failing.add(record)

    def on_saved(self, record: object) -> None:
        if self.failing == {record}:
            text = "The history store works again, and the text on screen is saved."
            self._editors.notify(text, "info")
        self.failing.discard(record)

    def index_soon(self) -> None:
        if self._index_timer:
            self._index_timer.cancel()
        self._index_timer = self.tasks.later(INDEX_DELAY_SECONDS, self.index)

    async def index(self) -> None:
        """In short steps, with saves between them. A store that is read-only is still searched."""
        with contextlib.suppress(StoreError):
            while await self.db.read(search.behind) and await self.db.write(search.catch_up):
                pass
