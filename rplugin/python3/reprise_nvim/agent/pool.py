"""One process for each agent and workspace, started on demand and stopped when it is not used."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Protocol

from reprise_nvim.agent.client import AgentClient
from reprise_nvim.agent.environment import Environment
from reprise_nvim.agent.link import Warn
from reprise_nvim.agent.log import Log
from reprise_nvim.agent.process import Children
from reprise_nvim.agent.spec import AgentSpec, Timeouts

Lease = contextlib.AbstractAsyncContextManager[AgentClient]


class Place(Protocol):
    @property
    def folder(self) -> str: ...
    @property
    def environment(self) -> Environment: ...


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
        self._credentials: dict[tuple[str, str], dict[str, str]] = {}

    def placed(self, spec: AgentSpec, place: Place) -> AgentSpec:
        folder = place.folder if os.path.isdir(place.folder) else os.sep
        credentials = self._credentials.get((spec.name, folder), {})
        return replace(spec, folder=folder, environment=place.environment, credentials=credentials)

    def keep_credentials(self, placed: AgentSpec, variables: dict[str, str]) -> None:
        """In memory, for the agent's later processes in that folder."""
        self._credentials[placed.name, placed.folder] = variables

    def forget_credentials(self, name: str) -> None:
        self._credentials = {key: v for key, v in self._credentials.items() if key[0] != name}

    def processes(self, name: str) -> list[AgentClient]:
        """Those of an agent that can take more work."""
        shared = (agent for agent, slot in self._slots.items() if slot.shared)
        return [agent for agent in shared if agent.spec.name == name and agent.usable]

    async def acquire(self, spec: AgentSpec, place: Place) -> AgentClient:
        """A started agent for the sessions of a workspace, which the caller must release."""
        return await self._hold(self._shared(self.placed(spec, place)))

    def using(self, spec: AgentSpec, place: Place) -> Lease:
        return self.holding(self._shared(self.placed(spec, place)))

    def for_errand(self, spec: AgentSpec, place: Place, *, keep: bool = True) -> Lease:
        """For what opens no session, so that a process in another folder will do.

        Its environment must be the same, since that can name the account and the history.
        """
        spec = self.placed(spec, place)
        alike = (
            a for a in self.processes(spec.name) if replace(a.spec, folder=spec.folder) == spec
        )
        agent = self._running(spec) or next(alike, None)
        return self.holding(agent or self._start(spec, shared=keep))

    def alone(self, spec: AgentSpec, place: Place) -> Lease:
        """A process that ends afterwards."""
        return self.holding(self._start(self.placed(spec, place), shared=False))

    async def _hold(self, agent: AgentClient) -> AgentClient:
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
    async def holding(self, agent: AgentClient) -> AsyncIterator[AgentClient]:
        await self._hold(agent)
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

    def retire(self, agent: AgentClient) -> None:
        """It gets no more work, and ends once nobody uses it."""
        agent.retired = True
        if agent in self._slots and not self._slots[agent].users:
            self._stop(agent)

    def _running(self, spec: AgentSpec) -> AgentClient | None:
        return next((agent for agent in self.processes(spec.name) if agent.spec == spec), None)

    def _shared(self, spec: AgentSpec) -> AgentClient:
        return self._running(spec) or self._start(spec, shared=True)

    def _start(self, spec: AgentSpec, *, shared: bool) -> AgentClient:
        for other in self.processes(spec.name) if shared else ():
            if not self._slots[other].users:  # or each folder visited would leave one behind
                self._stop(other)
        agent = AgentClient(spec, self._timeouts, self.children, self._log, self._warn)
        started = asyncio.create_task(agent.start())
        started.add_done_callback(lambda _: self._on_started(agent))
        self._slots[agent] = _Slot(started, shared)
        return agent

    def _on_started(self, agent: AgentClient) -> None:
        """One that failed is not handed out again: the user may have put the cause right."""
        slot = self._slots.get(agent)
        if slot and slot.started.exception():
            self.retire(agent)

    def _stop(self, agent: AgentClient) -> None:
        slot = self._slots.pop(agent)
        slot.started.cancel()
        if slot.idle_timer:
            slot.idle_timer.cancel()
        agent.stop()
