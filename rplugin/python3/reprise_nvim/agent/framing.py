"""Bytes from an agent, as JSON-RPC messages. No I/O."""

import json
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reprise_nvim.model.fields import Json

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 200
HEAD_BYTES = 1000

_WORD = string.ascii_letters + string.digits + "_.~+/=-"
_decode = json.JSONDecoder().decode

# The plain members before and after a message's one large member.
_MEMBER = rb'\s*"\w+"\s*:\s*(?:-?\d{1,20}|"(?:[^"\\]|\\.)*")\s*'
_OPENING = re.compile(rb'\s*\{((?:%b,)*)\s*"(\w*)' % _MEMBER)
_CLOSING = re.compile(rb"((?:,%b)+)\}\s*\Z" % _MEMBER)


@dataclass(frozen=True)
class Junk:
    """A line that is not a usable message."""

    head: str
    over_limit: str = ""
    """The limit that it broke, if that is what is wrong with it."""


@dataclass(frozen=True)
class Unread:
    """A request or response that was over a limit. Someone waits on its id."""

    id: int | str
    is_request: bool
    over_limit: str


class Framer:
    def __init__(self, take: Callable[[bytes], bool] = lambda _: False) -> None:
        """A line that `take` accepts is not parsed."""
        self._take = take
        self._partial = bytearray()
        self._skipping = False
        self._head = b""  # of the line being skipped, until its id is known

    def feed(self, data: bytes) -> Iterator[Json | Junk | Unread]:
        *lines, rest = data.split(b"\n")
        if lines:
            yield from self._extend(lines[0])
            if self._skipping:
                yield from _unread(self._head, bytes(self._partial), _too_large())
            lines[0], self._skipping = b"" if self._skipping else bytes(self._partial), False
            self._partial.clear()
        for line in lines:
            if line and not self._take(line) and not line.isspace():
                yield (message := _parse(line))
                if isinstance(message, Junk) and message.over_limit:
                    yield from _unread(line[:HEAD_BYTES], line[-HEAD_BYTES:], message.over_limit)
        yield from self._extend(rest)

    def _extend(self, data: bytes) -> Iterator[Junk | Unread]:
        self._partial += data
        if not self._skipping and len(self._partial) > MAX_MESSAGE_BYTES:
            yield _junk(self._partial, _too_large())
            head = bytes(self._partial[:HEAD_BYTES])
            yield from (known := _unread(head, b"", _too_large()))
            self._skipping, self._head = True, b"" if known else head
        if self._skipping:
            self._partial = self._partial[-HEAD_BYTES:]


def _too_large() -> str:
    return f"larger than {MAX_MESSAGE_BYTES >> 20} MB"


def _unread(head: bytes, tail: bytes, over_limit: str) -> list[Unread]:
    """What the two ends of a line tell, since its members can come in any order."""
    if not (opening := _OPENING.match(head)):
        return []
    closing = _CLOSING.search(tail)
    members = b'{%b"%b":0%b}' % (opening[1], opening[2], closing[1] if closing else b"")
    try:
        found = _decode(members.decode(errors="replace"))
    except ValueError:
        return []
    is_request = "method" in found or "params" in found
    if opening[2] == b"id" or "id" not in found:
        return []
    if not (is_request or "result" in found or "error" in found):
        return []
    return [Unread(found["id"], is_request, over_limit)]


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
