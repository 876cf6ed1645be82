"""What `:Reprise log` shows. It lives in memory, is bounded, and never holds a secret."""

import os
import re
import time
from collections import deque
from collections.abc import Mapping

from reprise_nvim.model.fields import scrub

EVENTS = 500
EVENT_LENGTH = 2_000
PROCESSES = 8
SHORTEST_SECRET = 4
STDERR_BYTES = 32 * 1024

_SECRET_NAME = re.compile("key|token|secret|passw|credential|auth|cookie", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    r"""(\b(?:Bearer|Basic)\ |(?:key|token|secret|password)["']?\ ?[=:]\ ?["']?)[\w.~+/=-]{8,}
        | \b(?:sk-|gh[pousr]_|github_pat_|AIza|eyJ)[\w.-]{12,}
        | (?<=://)[^\s/@:]+:[^\s/@]+(?=@)""",
    re.IGNORECASE | re.VERBOSE,
)
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Tail:
    """The end of a process's stderr."""

    def __init__(self) -> None:
        self._data = b""

    def add(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > STDERR_BYTES:
            # Cut between words, so that no half of a secret escapes redaction.
            self._data = re.sub(rb"\A\S*", b"", self._data[-STDERR_BYTES:])

    def __str__(self) -> str:
        return _ANSI.sub("", self._data.decode(errors="replace")).strip()


class Log:
    def __init__(self) -> None:
        self._events: deque[str] = deque(maxlen=EVENTS)
        self._tails: deque[tuple[str, Tail]] = deque(maxlen=PROCESSES)
        self._secrets: set[str] = set()
        self.hide_among(os.environ)

    def hide_secret(self, value: str) -> None:
        if len(value) >= SHORTEST_SECRET:
            self._secrets.add(value)

    def hide_among(self, variables: Mapping[str, str]) -> None:
        """Those of a whole environment that are named like secrets."""
        self.hide({name: v for name, v in variables.items() if _SECRET_NAME.search(name)})

    def hide(self, values: Mapping[str, str]) -> None:
        """Short values are left alone, unless named like a secret: they are ordinary words."""
        for name, value in values.items():
            named = _SECRET_NAME.search(name)
            is_path = value.startswith(os.sep) and (not named or os.path.lexists(value))
            if (named or len(value) >= 12) and not is_path:
                self.hide_secret(value)

    def redact(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return scrub(_SECRET_VALUE.sub(r"\1[hidden]", text))

    def add(self, source: str, event: str) -> None:
        shown = self.redact(event[: EVENT_LENGTH * 2])[:EVENT_LENGTH]
        self._events.append(f"{time.strftime('%H:%M:%S')} {source}: {shown}")

    def follow(self, source: str) -> Tail:
        self._tails.append((source, Tail()))
        return self._tails[-1][1]

    def text(self) -> str:
        tails = [f"\n== stderr of {source} ==\n{tail}" for source, tail in self._tails if str(tail)]
        return "\n".join((*self._events, *map(self.redact, tails)))
