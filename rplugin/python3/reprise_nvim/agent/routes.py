"""Which session gets an agent's message: by provider id, never by which turn is current."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import ProviderSessionId


class Receiver(Protocol):
    """`subagent` is the id of the child session that the message came from, or empty."""

    def on_update(self, update: Json, subagent: str) -> bool:
        """True if it only appended text to a live message."""

    async def on_request(self, method: str, params: Json, subagent: str) -> Json: ...

    def on_lost(self, reason: str) -> None: ...


class Routes:
    def __init__(self) -> None:
        self.receivers: dict[ProviderSessionId, Receiver] = {}
        self._parents: dict[str, ProviderSessionId] = {}
        self._held: list[Json] = []
        self._holders = 0

    def find(self, session: str) -> tuple[Receiver | None, str]:
        if receiver := self.receivers.get(ProviderSessionId(session)):
            return receiver, ""
        parent = self._parents.get(session)
        return (self.receivers.get(parent) if parent else None), session

    def add(self, session: ProviderSessionId, receiver: Receiver) -> None:
        self.receivers[session] = receiver
        held, self._held = self._held, []
        for params in held:
            self.deliver(params)

    def remove(self, session: ProviderSessionId) -> None:
        self.receivers.pop(session, None)
        self._parents = {child: top for child, top in self._parents.items() if top != session}

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Keep updates for unknown ids, while a response that may name them is awaited."""
        self._holders += 1
        try:
            yield
        finally:
            self._holders -= 1
            if not self._holders:
                self._held.clear()

    def deliver(self, params: Json) -> bool:
        session, update = fields.text(params, "sessionId"), params.get("update")
        if not isinstance(update, dict) or not isinstance(update.get("sessionUpdate"), str):
            return False
        receiver, subagent = self.find(session)
        if receiver is None:
            if self._holders:
                self._held.append(params)
            return False
        if update["sessionUpdate"] == "subagent_update":
            top = self._parents.get(session, ProviderSessionId(session))
            self._parents[fields.text(update, "sessionId")] = top
        return receiver.on_update(update, subagent)
