"""How things stand between a session and its agent. No I/O.

A session has a binding only in a phase of `_BOUND`, and always in one of `_ATTACHED`. It has a turn
exactly while it is RUNNING. Only its driver moves it towards the agent.
"""

import asyncio
import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from reprise_nvim.contract import StateName
from reprise_nvim.model.entries import Prompt, ToolCall
from reprise_nvim.model.errors import RepriseError

B = TypeVar("B")


class Phase(enum.Enum):
    """The values are the honest word on whether the agent knows the conversation."""

    DETACHED = "Not attached to the agent yet"
    CONNECTING = "Connecting…"
    LOCKED = "Open in another Neovim"
    AGENT_LOCKED = "Open in another of the agent's processes"
    RELOADED = "The agent remembers this conversation"
    ATTACHED = ""
    RUNNING = "Working…"
    FAILED = "Not attached: see the error above"
    LOST = "The agent no longer has this conversation"


def _phases(names: str) -> frozenset[Phase]:
    return frozenset(Phase[name] for name in names.split())


TRANSITIONS = {
    Phase.DETACHED: _phases("DETACHED CONNECTING LOCKED FAILED"),
    Phase.CONNECTING: _phases("CONNECTING AGENT_LOCKED RELOADED ATTACHED DETACHED FAILED LOST"),
    Phase.LOCKED: _phases("LOCKED CONNECTING DETACHED FAILED"),
    Phase.AGENT_LOCKED: _phases(
        "AGENT_LOCKED CONNECTING RELOADED ATTACHED LOCKED DETACHED FAILED LOST"
    ),
    Phase.RELOADED: _phases("RUNNING DETACHED FAILED"),
    Phase.ATTACHED: _phases("RUNNING CONNECTING DETACHED FAILED"),  # CONNECTING: to sign in again
    Phase.RUNNING: _phases("ATTACHED"),
    Phase.FAILED: _phases("FAILED CONNECTING LOCKED DETACHED"),
    Phase.LOST: _phases("LOST CONNECTING LOCKED DETACHED FAILED"),
}
_ATTACHED = _phases("RELOADED ATTACHED RUNNING")
_BOUND = _ATTACHED | {Phase.CONNECTING, Phase.AGENT_LOCKED}


class IllegalTransitionError(Exception):
    """A bug of ours."""


@dataclass
class Turn:
    prompt: Prompt
    cancelled: asyncio.Event = field(default_factory=asyncio.Event)
    steered: list[Prompt] = field(default_factory=list)
    when_aborted: list[Callable[[], object]] = field(default_factory=list)
    """Called, last first, if the agent ends the turn as cancelled without being asked to."""
    head_start: float = 0
    """Seconds that a cancel gets before the open requests are answered."""

    @property
    def ending(self) -> bool:
        return bool(self.prompt.outcome) or self.cancelled.is_set()


class State(Generic[B]):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.phase = Phase.DETACHED
        self.binding: B | None = None
        self.turn: Turn | None = None
        self.listing_changes = False
        self.in_background = False
        """The agent works on, though its turn has ended."""
        self.on_edit: Callable[[ToolCall | str], None] = lambda _: None
        """Hears of each tool call as it changes, and each real path that the agent has us write."""
        self.driver: asyncio.Task[None] | None = None
        self.try_again = False
        """The user has asked for that since the present attach began."""
        self.idle_timer: asyncio.TimerHandle | None = None
        self.exclusive = asyncio.Lock()
        """Held by a turn until its changes are listed, and by an undo, which so keeps turns out."""

    def enter(self, phase: Phase, binding: B | None = None, turn: Turn | None = None) -> None:
        """The one way to change `phase`, `binding` and `turn`."""
        fits = phase in _BOUND if binding else phase not in _ATTACHED
        if not (
            phase in TRANSITIONS[self.phase] and fits and bool(turn) == (phase is Phase.RUNNING)
        ):
            raise IllegalTransitionError(f"{self.phase.name} to {phase.name}: {binding}, {turn}")
        self.phase, self.binding, self.turn = phase, binding, turn
        self.in_background &= phase is Phase.ATTACHED
        self._on_change()

    def set_background(self, working: bool) -> None:
        if working != self.in_background and self.attached:
            self.in_background = working
            self._on_change()

    @property
    def attached(self) -> bool:
        return self.phase in _ATTACHED

    @property
    def blocked(self) -> bool:
        return self.phase in (Phase.LOCKED, Phase.AGENT_LOCKED)

    @property
    def failed(self) -> bool:
        return self.phase in (Phase.FAILED, Phase.LOST)

    @property
    def turn_ending(self) -> bool:
        return self.turn.ending if self.turn else self.listing_changes

    @property
    def cancelling(self) -> bool:
        return self.turn is not None and self.turn.cancelled.is_set()

    @property
    def worked_on(self) -> bool:
        return self.driver is not None or self.exclusive.locked()

    @property
    def needs_lock(self) -> bool:
        return self.worked_on or self.binding is not None

    def refuse_in_turn(self, action: str) -> None:
        if self.turn:
            raise RepriseError(
                f"A turn is running. Wait for it, or cancel it, before you {action}."
            )

    def name(self, *, draft: bool, asking: bool, queued: bool) -> StateName:
        if asking:
            return "waiting"
        if self.driver or self.in_background:
            return "running" if self.attached and not draft else "connecting"
        if self.failed:
            return "failed"
        if draft:
            return "draft"
        return ("waiting" if queued else "idle") if self.attached else "stored"

    def standing(self, *, draft: bool) -> str:
        if self.cancelling:
            return "Cancelling…"
        if self.in_background and not self.turn:
            return "Working in the background…"
        if self.blocked and self.driver:
            return f"{self.phase.value}; waiting for it"
        if draft and self.phase is not Phase.CONNECTING:
            return "Press {history} for an earlier conversation" if self.attached else ""
        return self.phase.value
