"""Work that goes on after a turn has ended."""

import time
from dataclasses import dataclass, field

LEAD_SECONDS = 5.0
"""A file can change this long before the update that shows the agent at work."""


@dataclass(frozen=True)
class Piece:
    title: str
    subagent: str = ""


@dataclass
class Stretch:
    """The time between two looks at the files, and when in it the agent was at work."""

    commands: bool = False
    """A command ran, which can change files at any time."""
    _spans: list[list[float]] = field(default_factory=list)
    _held: bool = False

    @property
    def stirred(self) -> bool:
        return bool(self._spans)

    def note_acting(self, *, goes_on: bool = False) -> None:
        """With `goes_on`, the agent is known to stay at work until the next note."""
        now = time.time()
        if self._spans and (self._held or now - LEAD_SECONDS <= self._spans[-1][1]):
            self._spans[-1][1] = now
        else:
            self._spans.append([now - LEAD_SECONDS, now])
        self._held = goes_on

    def note_pause(self) -> None:
        if self._held:
            self.note_acting()

    def was_acting(self, at: float) -> bool:
        return any(start <= at <= end + 1 for start, end in self._spans)
