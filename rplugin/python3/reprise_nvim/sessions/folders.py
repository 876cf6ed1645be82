"""Files belong to a folder, not to a session: an undo there keeps every session's turns out."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator


class Folders:
    def __init__(self) -> None:
        self._changing: dict[asyncio.Event, str] = {}

    async def unchanging(self, root: str) -> None:
        for done in self._within_reach(root):
            await done.wait()

    @contextlib.asynccontextmanager
    async def changing(self, root: str) -> AsyncIterator[None]:
        earlier, done = self._within_reach(root), asyncio.Event()
        self._changing[done] = root
        try:
            for each in earlier:
                await each.wait()
            yield
        finally:
            del self._changing[done]
            done.set()

    def _within_reach(self, root: str) -> list[asyncio.Event]:
        held = self._changing.items()
        return [done for done, other in held if os.path.commonpath((root, other)) in (root, other)]
