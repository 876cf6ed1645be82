"""The pynvim plugin. Its one handler only queues, and it never waits for Neovim."""

import asyncio
import atexit
import gc
import os
import signal
import sys
import traceback
from typing import TYPE_CHECKING

import msgpack
import pynvim  # type: ignore[import-untyped]

if TYPE_CHECKING:
    from reprise_nvim.editor.host import Host

# A thread that computes, such as the SDK's import, keeps the interpreter this long each time that
# another asks for it, and the store's thread asks after every row. The default is 5 ms.
SWITCH_SECONDS = 0.0005


_running: "list[tuple[Host, asyncio.AbstractEventLoop]]" = []


@pynvim.plugin
class Plugin:
    def __init__(self, nvim: pynvim.Nvim) -> None:
        self._nvim = nvim
        self._host: Host | None = None

    @pynvim.rpc_export("reprise_intent")  # type: ignore[untyped-decorator]
    def intent(self, packed: str) -> None:
        """Messages are packed both ways, which spares pynvim a walk over every line."""
        # The first ones are handed to us before the event loop runs.
        self._nvim.loop.call_soon(self._take, packed.encode(errors="surrogateescape"))

    def _take(self, data: bytes) -> None:
        message = msgpack.unpackb(data, unicode_errors="replace")
        if self._host:
            return self._host.editor.take(*message)
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            from reprise_nvim.editor.host import Host

            self._host = Host(message[1]["options"], self._send)
        except Exception:  # such as a Python that is too old: Lua shows our stderr
            traceback.print_exc(file=sys.__stderr__)
            os._exit(1)
        gc.freeze()
        gc.enable()  # host/init.lua switched it off for the imports
        _running.append((self._host, self._nvim.loop))
        atexit.register(_exit, self._host)

    def _send(self, events: bytes) -> None:
        self._nvim.exec_lua("require('reprise.host').receive(...)", events, async_=True)


def outlive_neovim() -> None:
    """Neovim's channel has ended, and pynvim has stopped the loop. Run it on, if there is work."""
    for host, loop in _running:
        if not host.may_outlive:
            return
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):  # their reader has gone
            os.dup2(nowhere, stream)
        work = loop.create_task(host.outlive())
        work.add_done_callback(lambda task: task.get_loop().stop())
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, work.cancel)
        while not work.done():  # pynvim stops the loop once for each of its pipes
            loop.run_forever()


def _exit(host: "Host") -> None:
    """When Neovim quits or is killed, neither a shutdown hook nor a task's `finally` runs."""
    host.shut_down()
    os._exit(0)  # or the interpreter would unwind tasks whose event loop is gone
