"""Git worktrees that we make for sessions. All of it blocks: call it off the event loop.

Most hosts never need its modules, so each is imported when it is first named as an attribute.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["links", "making", "mending", "removing", "saving", "sizes", "unused", "users"]

if TYPE_CHECKING:
    from reprise_nvim.worktrees import (
        links,
        making,
        mending,
        removing,
        saving,
        sizes,
        unused,
        users,
    )


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
