"""What Lua can ask for. Each function in intents/ takes the hub, then its arguments by name.

Intents run one at a time, in the order sent. One that waits for an agent, or for long, is marked
`background`: it starts in its turn and does not hold up the next.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

INTENTS: dict[str, Callable[..., Any]] = {}
BACKGROUND: set[str] = set()


def intent(function: F) -> F:
    INTENTS[function.__name__.rstrip("_")] = function
    return function


def background(function: F) -> F:
    BACKGROUND.add(function.__name__)
    return intent(function)
