"""Files belong to a folder, not to a session: an undo there keeps every session's turns out."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator


class Folders:
    def __init__(self) -> None:
        self._changing: dict[asyncio.Event, tuple[str, ...]] = {}

    async def unchanging(self, root: str) -> None:
        for done in self._within_reach(root):
            await done.wait()

    @contextlib.asynccontextmanager
    async def changing(self, *roots: str) -> AsyncIterator[None]:
        earlier = [each for root in roots for each in self._within_reach(root)]
        done = asyncio.Event()
        self._changing[done] = roots
        try:
            for each in earlier:
                await each.wait()
            yield
        finally:
            del self._changing[done]
            done.set()

    def _within_reach(self, root: str) -> list[asyncio.Event]:
        held = ((done, other) for done, roots in self._changing.items() for other in roots)
        return [done for done, other in held if os.path.commonpath((root, other)) in (root, other)]
