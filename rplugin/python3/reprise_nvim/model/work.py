"""Work that goes on after a turn has ended."""

import math
import time
from dataclasses import dataclass, field

LEAD_SECONDS = 2.0
"""A file can change this long before the update that shows the agent at work."""
PAUSE_SECONDS = 10.0
"""An agent that shows itself again within this time may never have stopped."""


@dataclass(frozen=True)
class Piece:
    title: str
    subagent: str = ""


@dataclass
class Stretch:
    """The time between two looks at the files, outside a turn."""

    lull: bool
    """No model was at work when it began, so most of what changes in it is not the agent's."""
    commands: bool = False
    """A command ran, which can change files at any time."""
    acting_since: float = math.inf
    began: float = field(default_factory=time.time)

    @property
    def rests(self) -> bool:
        return self.lull and not self.commands

    @property
    def was_a_pause(self) -> bool:
        return self.acting_since - self.began < PAUSE_SECONDS

    @property
    def stirred(self) -> bool:
        return not self.lull or self.acting_since < math.inf

    def note_acting(self) -> None:
        self.acting_since = min(self.acting_since, time.time() - LEAD_SECONDS)


def part_of(run: str, number: int) -> str:
    """Names what a turn's background work changed in one stretch. Part 0 is the turn itself."""
    return f"{run}+{number}" if number else run


def turn_run(part: str) -> str:
    return part.partition("+")[0]
