"""Joins the text chunks of one read, so that a burst is routed and folded once. No I/O."""

from collections.abc import Callable

from reprise_nvim.agent.quirks import MARKER_START
from reprise_nvim.model.fields import Json

Deliver = Callable[[Json], bool]
"""Takes an update's params. True if all that it did was append their text to a live message."""


class Joiner:
    """Chunk borders mean something in a replay and to some quirks, so the receiver decides.

    The first chunk always goes alone. If it was plain text, so are those that differ from it
    only in their text.
    """

    def __init__(self, deliver: Deliver) -> None:
        self._deliver = deliver
        self._first: Json | None = None
        self._texts: list[str] = []

    def add(self, params: Json) -> None:
        if self._first and self._takes(self._first, params):
            return
        self.flush()
        if self._deliver(params):
            self._first = params

    def flush(self) -> None:
        first, texts, self._first = self._first, self._texts, None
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
