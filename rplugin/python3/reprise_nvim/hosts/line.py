"""One end of a connection between two hosts. Sending never waits for the other."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from reprise_nvim.hosts.wire import pack, unpacker


class Line(asyncio.Protocol):
    def __init__(self, on_message: Callable[[str, Any], None], on_end: Callable[[], None]) -> None:
        self._on_message, self._on_end, self._unpacker = on_message, on_end, unpacker()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._unpacker.feed(data)
        for kind, body in self._unpacker:
            self._on_message(kind, body)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()

    def send(self, kind: str, body: object = None) -> None:
        if not self._transport.is_closing():
            self._transport.write(pack(kind, body))

    def close(self) -> None:
        self._transport.close()
