"""Child processes, each in its own process group, so that nothing they start outlives us."""

import asyncio
import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from reprise_nvim.agent import reaper
from reprise_nvim.agent.environment import Environment

DRAIN_SECONDS = 0.3
PIPE_BYTES = 256 * 1024
"""Linux's usual 64 kB holds an agent up while we draw. This is the most that asyncio takes in one
read, so what an agent leaves in the pipe as it exits is read before we stop draining."""

# Each line of its input lists our children, and the input ends when we do, however that comes
# about. They are stopped first: one that exits on losing us would hide what it had started.
_WATCHDOG = """
while read -r line; do leaders=$line; done
for leader in $leaders; do kill -s STOP -- "-$leader"; done
[ -z "$leaders" ] || "$@" $leaders || for leader in $leaders; do kill -s KILL -- "-$leader"; done
"""


class Child(asyncio.SubprocessProtocol):
    def __init__(
        self, on_output: Callable[[int, bytes], None], children: "Children", interactive: bool
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[int] = self._loop.create_future()
        """The return code, once the process has exited and its output has been read."""
        self.written = 0
        self.hung_up = False
        """It closed its input or output and stayed, so we ended it."""
        self._on_output, self._children, self._interactive = on_output, children, interactive
        self._groups: set[int] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)
        self._stdin = cast("asyncio.WriteTransport", self._transport.get_pipe_transport(0))
        self.pid = self._transport.get_pid()
        self._children.watch(self, {self.pid})
        if sys.platform == "linux" and self._interactive:
            output = cast("asyncio.ReadTransport", self._transport.get_pipe_transport(1))
            with contextlib.suppress(OSError, ValueError):  # over the user's quota, or closed
                fcntl.fcntl(output.get_extra_info("pipe"), fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._on_output(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if self._interactive and fd != 2:
            self._loop.call_later(reaper.GRACE_SECONDS, self._on_hang_up)

    def _on_hang_up(self) -> None:
        self.hung_up |= self._groups is None and self._transport.get_returncode() is None
        self.stop()

    def process_exited(self) -> None:
        # A grandchild can keep the pipes open for good.
        self._loop.call_later(DRAIN_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(self._transport.get_returncode() or 0)
            self._transport.close()
            self.stop()

    def write(self, data: bytes) -> None:
        self.written += len(data)
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def has_read(self, count: int) -> bool:
        """Whether it took the first `count` bytes that we wrote. True if there is no telling."""
        if self._stdin.is_closing():
            return True
        in_pipe = fcntl.ioctl(self._stdin.get_extra_info("pipe"), termios.FIONREAD, bytes(4))
        unread = self._stdin.get_write_buffer_size() + int.from_bytes(in_pipe, sys.byteorder)
        return self.written - unread >= count

    def stop(self) -> None:
        if self._groups is None:
            self._groups = reaper.ask_to_end([self.pid])
            self._children.watch(self, self._groups)
            if self._groups:
                self._loop.call_later(reaper.GRACE_SECONDS, self._kill, self._groups)

    def _kill(self, groups: set[int]) -> None:
        reaper.signal_all(reaper.still_running(groups), signal.SIGKILL)
        self._children.watch(self, set())


class Children:
    """Every live child. A watchdog process ends them once we are gone, even if we were killed."""

    def __init__(self) -> None:
        self._groups: dict[Child, set[int]] = {}
        self._watchdog: subprocess.Popen[bytes] | None = None

    def watch(self, child: Child, groups: set[int]) -> None:
        self._groups[child] = groups
        if not groups:
            del self._groups[child]
        self.tell_watchdog()

    def tell_watchdog(self) -> None:
        if self._watchdog is None or self._watchdog.poll() is not None:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "watchdog", sys.executable, "-IS", reaper.__file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=os.sep,
                start_new_session=True,
            )
        line = " ".join(str(group) for groups in self._groups.values() for group in groups)
        if self._watchdog.stdin:
            self._watchdog.stdin.write(f"{line}\n".encode())

    @contextlib.contextmanager
    def ending(self) -> Iterator[None]:
        """Ends them all while the block runs, then waits. For when the event loop is gone."""
        if self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.close()
        try:
            yield
        finally:
            if self._watchdog:
                self._watchdog.wait()


@dataclass(frozen=True)
class Spawner:
    """Starts children in one environment."""

    children: Children
    environment: Environment

    async def spawn(
        self,
        cmd: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        on_output: Callable[[int, bytes], None],
        *,
        interactive: bool,
    ) -> Child:
        """A child that is not `interactive` has no input, and its stderr joins its stdout."""
        self.children.tell_watchdog()
        _, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: Child(on_output, self.children, interactive),
            *cmd,
            cwd=cwd,
            env={**self.environment.variables, "PWD": cwd, **env},
            stdin=subprocess.PIPE if interactive else subprocess.DEVNULL,
            stderr=subprocess.PIPE if interactive else subprocess.STDOUT,
            start_new_session=True,
        )
        return child
