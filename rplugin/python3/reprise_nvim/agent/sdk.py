"""Loads the part of the ACP SDK that the client uses: its JSON-RPC connection."""

import functools
import gc
import importlib
import importlib.util
import sys
from types import ModuleType


@functools.cache
def load() -> ModuleType:
    """The package's `__init__` is not run: it builds every model of the protocol, which takes most
    of a second, and our messages are plain data. Blocks, so call it in a thread.
    """
    if package := importlib.util.find_spec("acp"):
        sys.modules.setdefault("acp", importlib.util.module_from_spec(package))
    connection = importlib.import_module("acp.connection")
    gc.freeze()  # or each full collection would walk all that was imported, and hold up a stream
    return connection
