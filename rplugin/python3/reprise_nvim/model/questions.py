"""Something that waits for the user's word: a permission, a sign-in, a consent."""

import itertools
import os
from dataclasses import dataclass, field

from reprise_nvim.model.entries import ToolCall

_ids = itertools.count(1 + int.from_bytes(os.urandom(5), "big"))
"""An answer can reach another host than the one that asked, and must fit nothing there."""


@dataclass(frozen=True)
class PlanHandoff:
    """Carry out a plan in a new session, in this mode."""

    plan: str
    mode: str


@dataclass(frozen=True)
class Choice:
    id: str
    name: str
    kind: str = ""  # as ACP's permission option kinds, where one applies
    handoff: PlanHandoff | None = None  # ours to do: the agent never hears of this choice


@dataclass(eq=False)
class Question:
    title: str
    choices: list[Choice]
    detail: str = ""
    call: ToolCall | None = None
    id: int = field(default_factory=lambda: next(_ids))


def yes_or_no(title: str, detail: str, yes: str, no: str) -> Question:
    choices = [Choice("yes", yes, "allow_once"), Choice("no", no, "reject_once")]
    return Question(title, choices, detail)
