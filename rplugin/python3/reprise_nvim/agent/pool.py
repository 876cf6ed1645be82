"""One process for each agent, started on demand and stopped when nobody has used it for a while."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass

from reprise_nvim.agent.link import Link
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.process import Children
from reprise_nvim.agent.spec import AgentSpec, Timeouts


@dataclass
class _Slot:
    started: "asyncio.Task[None]"
    shared: bool
    users: int = 0
    idle_timer: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self, children: Children, log: Log, warn: Callable[[str], None]) -> None:
        self._children, self._log, self._warn = children, log, warn
        self._slots: dict[Link, _Slot] = {}

    def running(self, spec: AgentSpec) -> Link | None:
        shared = (link for link, slot in self._slots.items() if slot.shared and link.spec == spec)
        return next((link for link in shared if not (link.gone or link.retired)), None)

    async def acquire(
        self, spec: AgentSpec, timeouts: Timeouts, cwd: str, *, shared: bool = True
    ) -> Link:
        """A started link, which the caller must release. One that is not shared then stops."""
        link = (self.running(spec) if shared else None) or self._start(spec, timeouts, cwd, shared)
        slot = self._slots[link]
        slot.users += 1
        if slot.idle_timer:
            slot.idle_timer.cancel()
        try:
            await asyncio.shield(slot.started)
        except BaseException:
            self.release(link)
            raise
        return link

    def set_timeouts(self, timeouts: Timeouts) -> None:
        for link in self._slots:
            link.timeouts = timeouts

    def release(self, link: Link, *, stop_if_unused: bool = False) -> None:
        slot = self._slots[link]
        slot.users -= 1
        if slot.users:
            return
        if stop_if_unused or link.gone or link.retired or not slot.shared:
            self._stop(link)
        else:
            loop = asyncio.get_running_loop()
            slot.idle_timer = loop.call_later(link.timeouts.idle, self._stop, link)

    def _start(self, spec: AgentSpec, timeouts: Timeouts, cwd: str, shared: bool) -> Link:
        link = Link(spec, timeouts, self._log, self._warn)
        folder = cwd if os.path.isdir(cwd) else os.sep
        started = asyncio.create_task(link.start(self._children, folder))
        started.add_done_callback(lambda _: self._on_started(link))
        self._slots[link] = _Slot(started, shared)
        return link

    def _on_started(self, link: Link) -> None:
        """One that failed is not handed out again: the user may have put the cause right."""
        slot = self._slots.get(link)
        if slot and slot.started.exception():
            link.retired = True
            if not slot.users:
                self._stop(link)

    def _stop(self, link: Link) -> None:
        slot = self._slots.pop(link)
        slot.started.cancel()
        if slot.idle_timer:
            slot.idle_timer.cancel()
        link.stop()
