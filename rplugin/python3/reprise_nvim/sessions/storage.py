"""The store as all sessions share it: one word when it fails, and an index that is caught up."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from reprise_nvim.model.ids import SessionId
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store import deltas, homes, search
from reprise_nvim.store.database import Connection, Database, StoreError

INDEX_DELAY_SECONDS = 1.0
PATIENCE_SECONDS = 0.25
"""How long a search waits for output and changes to be indexed. The rest goes on behind it."""
PAUSE_SECONDS = 0.02


class Storage:
    def __init__(self, data_dir: Path, tasks: Tasks, editors: Editors) -> None:
        self.data_dir, self.db, self.tasks = data_dir, Database(data_dir), tasks
        self.failing: set[object] = set()
        self.on_unrecorded: Callable[[], object] = lambda: None
        self._editors = editors
        self._index_timer: asyncio.TimerHandle | None = None
        self.indexing: asyncio.Task[None] | None = None
        """While there is a backlog, as after an update."""
        self._told_of: object = None

    def on_failure(self, record: object, error: StoreError) -> None:
        if not self.failing:
            text = (
                f"{error}. New text stays on screen until it can be saved."
                " Quitting before that loses it: :Reprise export keeps a copy."
            )
            self._editors.notify(text, "error")
        self.failing.add(record)

    def on_saved(self, record: object) -> None:
        if self.failing == {record}:
            text = "The history store works again, and the text on screen is saved."
            self._editors.notify(text, "info")
        self.failing.discard(record)

    def on_diverged(self, title: str) -> None:
        self._editors.notify(f"The store had other turns. They are kept as “{title}”.")
        self._editors.tell.history_changed()

    async def find_folder(self, lost: SessionId) -> None:
        """An editor that was in the folder has moved with it."""
        await self.follow(await self._editors.ask(lost).cwd(), lost)

    async def follow(self, cwd: str, lost: SessionId | None = None) -> bool:
        """Move the sessions of a folder that is now here, and of the one that `lost` was in."""

        def look(db: Connection) -> list[homes.Move]:
            return homes.moves_to(db, cwd) + (homes.renamed_in_place(db, lost) if lost else [])

        with contextlib.suppress(StoreError):  # a store that cannot be written can still be read
            if await self.db.read(look):
                return await self.db.write(lambda db: homes.apply(db, look(db))) > 0
        return False

    def index_soon(self) -> None:
        if self._index_timer:
            self._index_timer.cancel()
        self._index_timer = self.tasks.later(INDEX_DELAY_SECONDS, self.index)

    async def rest(self) -> None:
        """Do now what would otherwise wake an idle host later."""
        if self._index_timer:
            self._index_timer.cancel()
        await self.index()
        self.db.rest()

    async def index(self) -> None:
        """In short steps, with saves between them. A store that is read-only is still searched."""
        deadline = time.monotonic() + (0 if self.indexing else PATIENCE_SECONDS)
        with contextlib.suppress(StoreError):
            if await self.db.read(deltas.behind):
                self.on_unrecorded()
            while await self.db.read(search.behind) and await self.db.write(search.catch_up):
                if time.monotonic() > deadline and not await self.db.read(search.lacks_said):
                    self.indexing = self.indexing or self.tasks.spawn(self._index_backlog())
                    return

    async def index_for_search(self) -> None:
        await self.index()
        if self.indexing and self.indexing is not self._told_of:
            self._told_of = self.indexing
            text = "Still indexing: for now, a search may miss older output and changes."
            self._editors.notify(text, "info")

    async def _index_backlog(self) -> None:
        try:
            with contextlib.suppress(StoreError):
                while await self.db.write(search.catch_up):
                    await asyncio.sleep(PAUSE_SECONDS)
                self._editors.tell.history_changed()
        finally:
            self.indexing = None
