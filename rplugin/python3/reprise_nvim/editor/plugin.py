"""The pynvim plugin. Its one handler only queues, and it never waits for Neovim."""

import atexit
import gc
import os
import sys
import traceback
from typing import TYPE_CHECKING

import msgpack
import pynvim  # type: ignore[import-untyped]

if TYPE_CHECKING:
    from reprise_nvim.editor.dispatcher import Dispatcher

# A thread that computes, such as the SDK's import, keeps the interpreter this long each time that
# another asks for it, and the store's thread asks after every row. The default is 5 ms.
SWITCH_SECONDS = 0.0005


@pynvim.plugin
class Plugin:
    def __init__(self, nvim: pynvim.Nvim) -> None:
        self._nvim = nvim
        self._dispatcher: Dispatcher | None = None

    @pynvim.rpc_export("reprise_intent")  # type: ignore[untyped-decorator]
    def intent(self, packed: str) -> None:
        """Messages are packed both ways, which spares pynvim a walk over every line."""
        # The first ones are handed to us before the event loop runs.
        self._nvim.loop.call_soon(self._take, packed.encode(errors="surrogateescape"))

    def _take(self, data: bytes) -> None:
        name, arguments, reply_to, *standing = msgpack.unpackb(data, unicode_errors="replace")
        if self._dispatcher:
            if standing:
                self._dispatcher.locate(arguments or {}, *standing)
            self._dispatcher.put(name, arguments or {}, reply_to)
            return
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            from reprise_nvim.app import App
            from reprise_nvim.editor.dispatcher import Dispatcher

            self._dispatcher = Dispatcher(App(arguments["options"]), self._send)
        except Exception:  # such as a Python that is too old: Lua shows our stderr
            traceback.print_exc(file=sys.__stderr__)
            os._exit(1)
        gc.freeze()
        gc.enable()  # host/init.lua switched it off for the imports
        atexit.register(_exit, self._dispatcher)

    def _send(self, events: bytes) -> None:
        self._nvim.exec_lua("require('reprise.host').receive(...)", events, async_=True)


def _exit(dispatcher: "Dispatcher") -> None:
    """When Neovim quits or is killed, neither a shutdown hook nor a task's `finally` runs."""
    dispatcher.shut_down()
    os._exit(0)  # or the interpreter would unwind tasks whose event loop is gone
