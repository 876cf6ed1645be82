"""Joins the text chunks of one read, so that a burst is routed and folded once. No I/O."""

import json
import re
from collections.abc import Callable

from reprise_nvim.agent.quirks import MARKER_START
from reprise_nvim.model.fields import Json

Deliver = Callable[[Json], bool]
"""Takes an update's params. True if all that it did was append their text to a live message."""

_IN_QUOTES = rb'(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*'
_TEXT = re.compile(_IN_QUOTES)
_MEMBER = re.compile(rb'"text"\s*:\s*"(%b)"' % _IN_QUOTES)
_LONGEST_LINE = 2000


class Joiner:
    """Chunk borders mean something in a replay and to some quirks, so the receiver decides.

    The first chunk always goes alone. If it was plain text, so are those that differ from it
    only in their text.
    """

    def __init__(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._first: Json | None = None
        self._texts: list[str] = []
        self._frame: tuple[bytes, ...] | None = None  # what the chunks' lines have around the text

    def take_line(self, line: bytes) -> bool:
        """In a burst, take a line that differs from the last only in its text, unparsed."""
        if not (self._first and self._texts) or len(line) > _LONGEST_LINE:
            return False
        if self._frame is None:
            self._frame = _frame_of(line, self._first)
        if not self._frame:
            return False
        head, tail = self._frame
        if not (line.startswith(head) and line.endswith(tail, len(head))):
            return False
        if not (found := _TEXT.fullmatch(line, len(head), len(line) - len(tail))):
            return False
        text = found[0].decode(errors="replace")
        text = json.loads(f'"{text}"') if "\\" in text else text
        if text.startswith(MARKER_START):
            return False
        self._texts.append(text)
        return True

    def add(self, params: Json) -> None:
        if self._first and self._takes(self._first, params):
            return
        self.flush()
        if self._deliver(params):
            self._first = params

    def flush(self) -> None:
        first, texts, self._first, self._frame = self._first, self._texts, None, None
        if first and texts:
            self._texts = []
            first["update"]["content"]["text"] = "".join(texts)
            self._deliver(first)

    def _takes(self, first: Json, params: Json) -> bool:
        try:
            text = first["update"]["content"]["text"] = params["update"]["content"]["text"]
        except (KeyError, TypeError):
            return False
        if params != first or not isinstance(text, str) or text.startswith(MARKER_START):
            return False
        self._texts.append(text)
        return True


def _frame_of(line: bytes, chunk: Json) -> tuple[bytes, ...]:
    """The two ends of the line, if any text between them makes a chunk like this one."""
    if not (found := _MEMBER.search(line)):
        return ()
    head, tail = line[: found.start(1)], line[found.end(1) :]
    for probe in ("a", "b"):
        chunk["update"]["content"]["text"] = probe
        try:
            message = json.loads(head + probe.encode() + tail)
            if (message["method"], message["params"]) != ("session/update", chunk):
                return ()
        except (ValueError, KeyError, TypeError, RecursionError):
            return ()
    return head, tail
