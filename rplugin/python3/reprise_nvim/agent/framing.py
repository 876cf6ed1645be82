"""Bytes from an agent, as JSON-RPC messages. No I/O."""

import json
import string
from collections.abc import Iterator
from dataclasses import dataclass

from reprise_nvim.model.fields import Json

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 200
HEAD_BYTES = 1000

_WORD = string.ascii_letters + string.digits + "_.~+/=-"
_decode = json.JSONDecoder().decode


@dataclass(frozen=True)
class Junk:
    """A line that is not a usable message."""

    head: str
    over_limit: str = ""
    """The limit that it broke, if that is what is wrong with it."""


class Framer:
    def __init__(self) -> None:
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> Iterator[Json | Junk]:
        *lines, rest = data.split(b"\n")
        if lines:
            yield from self._extend(lines[0])
            lines[0], self._skipping = bytes(self._partial), False
            self._partial.clear()
        for line in lines:
            if line and not line.isspace():
                yield _parse(line)
        yield from self._extend(rest)

    def _extend(self, data: bytes) -> Iterator[Junk]:
        if self._skipping:
            return
        self._partial += data
        if len(self._partial) > MAX_MESSAGE_BYTES:
            yield _junk(self._partial, f"larger than {MAX_MESSAGE_BYTES >> 20} MiB")
            self._partial.clear()
            self._skipping = True


def _junk(line: bytes | bytearray, over_limit: str = "") -> Junk:
    head = line[:HEAD_BYTES].decode(errors="replace")
    # Cut between words, so that no half of a secret escapes redaction.
    return Junk(head.rstrip(_WORD) if len(line) > HEAD_BYTES else head, over_limit)


def _parse(line: bytes) -> Json | Junk:
    if line[:1] != b"{" and not line.lstrip().startswith(b"{"):
        return _junk(line)
    try:
        message: Json = _decode(line.decode(errors="replace"))
        too_deep = len(line) > MAX_DEPTH * 2 and _is_too_deep(line, message)
    except RecursionError:
        too_deep = True
    except ValueError:
        return _junk(line)
    if too_deep:
        return _junk(line, f"nested more than {MAX_DEPTH} levels deep")
    if "method" in message:
        return message if isinstance(message["method"], str) else _junk(line)
    has_outcome = "result" in message or "error" in message  # a JSON log line can have an id too
    return message if "id" in message and has_outcome else _junk(line)


def _is_too_deep(line: bytes, message: object) -> bool:
    if line.count(b"[") + line.count(b"{") <= MAX_DEPTH:
        return False
    level = [message]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for value in level
            if isinstance(value, dict | list)
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    return bool(level)
