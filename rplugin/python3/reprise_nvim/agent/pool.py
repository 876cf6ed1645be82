"""One process for each agent, started on demand and stopped when nobody has used it for a while."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.link import Warn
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
    def __init__(self, timeouts: Timeouts, log: Log, warn: Warn) -> None:
        self.children = Children()
        self._timeouts, self._log, self._warn = timeouts, log, warn
        self._slots: dict[AgentClient, _Slot] = {}

    def running(self, spec: AgentSpec) -> AgentClient | None:
        shared = (agent for agent, slot in self._slots.items() if slot.shared)
        return next((agent for agent in shared if agent.spec == spec and agent.usable), None)

    async def acquire(self, spec: AgentSpec, cwd: str, *, shared: bool = True) -> AgentClient:
        """A started agent, which the caller must release. One that is not shared then stops."""
        agent = (self.running(spec) if shared else None) or self._start(spec, cwd, shared)
        slot = self._slots[agent]
        slot.users += 1
        if slot.idle_timer:
            slot.idle_timer.cancel()
        try:
            await asyncio.shield(slot.started)
        except BaseException:
            self.release(agent)
            raise
        return agent

    @contextlib.asynccontextmanager
    async def using(self, spec: AgentSpec, cwd: str, *, shared: bool) -> AsyncIterator[AgentClient]:
        agent = await self.acquire(spec, cwd, shared=shared)
        try:
            yield agent
        finally:
            self.release(agent)

    def set_timeouts(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        for agent in self._slots:
            agent.timeouts = timeouts

    def release(self, agent: AgentClient, *, stop_if_unused: bool = False) -> None:
        slot = self._slots[agent]
        slot.users -= 1
        if slot.users:
            return
        if stop_if_unused or not agent.usable or not slot.shared:
            self._stop(agent)
        else:
            loop = asyncio.get_running_loop()
            slot.idle_timer = loop.call_later(agent.timeouts.idle, self._stop, agent)

    def _start(self, spec: AgentSpec, cwd: str, shared: bool) -> AgentClient:
        agent = AgentClient(spec, self._timeouts, self.children, self._log, self._warn)
        folder = cwd if os.path.isdir(cwd) else os.sep
        started = asyncio.create_task(agent.start(folder))
        started.add_done_callback(lambda _: self._on_started(agent))
        self._slots[agent] = _Slot(started, shared)
        return agent

    def _on_started(self, agent: AgentClient) -> None:
        """One that failed is not handed out again: the user may have put the cause right."""
        slot = self._slots.get(agent)
        if slot and slot.started.exception():
            agent.retired = True
            if not slot.users:
                self._stop(agent)

    def _stop(self, agent: AgentClient) -> None:
        slot = self._slots.pop(agent)
        slot.started.cancel()
        if slot.idle_timer:
            slot.idle_timer.cancel()
        agent.stop()
