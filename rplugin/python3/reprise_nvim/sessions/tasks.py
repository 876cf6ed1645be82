"""Background work whose failures reach the user."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class Tasks:
    def __init__(self, report: Callable[[BaseException], None]) -> None:
        self.exiting = False
        """The event loop is gone."""
        self._report = report
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def later(self, seconds: float, work: Callable[[], Any]) -> asyncio.TimerHandle | None:
        if self.exiting:
            return None
        return asyncio.get_running_loop().call_later(seconds, lambda: self.spawn(work()))

    def _finished(self, task: "asyncio.Task[Any]") -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._report(error)


class Lanes:
    """Steps in one lane run in order. Lanes do not wait for each other."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self.last: dict[str, asyncio.Task[None]] = {}

    def run(self, lanes: Sequence[str], step: Callable[[], Awaitable[None]]) -> None:
        earlier = [self.last[lane] for lane in lanes if lane in self.last]

        async def run() -> None:
            try:
                if earlier:
                    await asyncio.wait(earlier)
                await step()
            finally:
                self.last = {lane: last for lane, last in self.last.items() if last is not task}

        task = self._tasks.spawn(run())
        self.last.update(dict.fromkeys(lanes, task))

    async def cleared(self, lane: str) -> None:
        while last := self.last.get(lane):
            await asyncio.wait((last,))
