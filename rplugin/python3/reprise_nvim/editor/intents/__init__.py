"""What an editor can ask for. Each function takes its client, then its arguments by name.

The intents about one session, which `id`, `ids` or `source` names, run one at a time in the order
sent. Sessions do not wait for each other.
"""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Order(enum.Enum):
    IN_LANE = "The session's next intent waits until it is done"
    BACKGROUND = "It starts in its turn, and holds up nothing: for what waits on agents or disks"
    AFTER_ALL = "Likewise, but its turn comes after every session's: for what reads across them"


class Intent(NamedTuple):
    run: Callable[..., Any]
    order: Order


INTENTS: dict[str, Intent] = {}


def _declaring(order: Order) -> Callable[[F], F]:
    def declare(function: F) -> F:
        INTENTS[function.__name__.rstrip("_")] = Intent(function, order)
        return function

    return declare


intent = _declaring(Order.IN_LANE)
background = _declaring(Order.BACKGROUND)
after_all = _declaring(Order.AFTER_ALL)
