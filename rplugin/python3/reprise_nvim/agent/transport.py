"""The SDK's message-level transport.

Updates skip the SDK and go straight to the model, in wire order. A response is seen here at its
place among them; the caller that awaits it wakes later.
"""

import asyncio
import json
from collections.abc import Callable

from reprise_nvim.agent.errors import INTERNAL
from reprise_nvim.agent.extensions import RAW_MESSAGE, raw_as_update
from reprise_nvim.agent.framing import Framer, Junk, Unread
from reprise_nvim.agent.joining import Deliver, Joiner
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

OnResult = Callable[[Json], object]


class Transport:
    def __init__(self, on_update: Deliver, on_junk: Callable[[Junk], None]) -> None:
        self.write: Callable[[bytes], None] = lambda _: None
        self._updates, self._on_junk = Joiner(on_update), on_junk
        self._framer = Framer(self._updates.take_line)
        self._for_sdk: asyncio.Queue[Json | None] = asyncio.Queue()
        self._watchers: dict[int, OnResult] = {}
        self._next_watcher: OnResult | None = None

    def watch_next_request(self, on_result: OnResult | None) -> None:
        self._next_watcher = on_result

    def feed(self, data: bytes) -> None:
        for message in self._framer.feed(data):
            method = message.get("method") if isinstance(message, dict) else None
            if isinstance(message, dict) and method in ("session/update", RAW_MESSAGE):
                params = fields.child(message, "params")
                self._updates.add(raw_as_update(params) if method == RAW_MESSAGE else params)
                continue
            self._updates.flush()
            if isinstance(message, Junk):
                self._on_junk(message)
            elif isinstance(message, Unread):
                self._refuse(message)
            else:
                self._for_sdk.put_nowait(message if "method" in message else self._read(message))
        self._updates.flush()

    def end(self) -> None:
        self._for_sdk.put_nowait(None)

    def _read(self, response: Json) -> Json:
        request_id = response["id"]
        watcher = self._watchers.pop(request_id, None) if type(request_id) is int else None
        if (error := response.get("error")) is not None:
            shaped = {"message": fields.text(fields.child(response, "error"), "message")}
            return {"id": request_id, "error": {**shaped, "data": error}}
        result = fields.child(response, "result")
        if watcher:
            watcher(result)
        return {"id": request_id, "result": result}

    def _refuse(self, unread: Unread) -> None:
        """Leave neither side waiting for a message that was over a limit."""
        error = {"code": INTERNAL, "message": f"The message was {unread.over_limit}"}
        response = {"jsonrpc": "2.0", "id": unread.id, "error": error}
        if unread.is_request:
            self._write(response)
        else:
            self._for_sdk.put_nowait(self._read(response))

    def _write(self, message: Json) -> None:
        self.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")

    async def send(self, message: Json) -> None:
        if self._next_watcher and "method" in message and "id" in message:
            self._watchers[message["id"]], self._next_watcher = self._next_watcher, None
        elif message.get("method") == "$/cancel_request":
            self._watchers.pop(message["params"]["requestId"], None)
        self._write(message)

    async def receive(self) -> Json | None:
        return await self._for_sdk.get()

    async def close(self) -> None:
        self.end()
