"""Child processes, each in its own process group, so that nothing they start outlives us."""

import asyncio
import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

GRACE_SECONDS = 1.5
DRAIN_SECONDS = 0.3


class Child(asyncio.SubprocessProtocol):
    def __init__(self, on_output: Callable[[int, bytes], None]) -> None:
        self.ended: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        """The return code, once the process has exited and its output has been read."""
        self._on_output = on_output

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)
        self.pid = self._transport.get_pid()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._on_output(fd, data)

    def process_exited(self) -> None:
        # A grandchild can keep the pipes open for good.
        asyncio.get_running_loop().call_later(DRAIN_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(self._transport.get_returncode() or 0)
            _signal([self.pid], signal.SIGKILL)
            self._transport.close()

    def write(self, data: bytes) -> None:
        stdin = cast("asyncio.WriteTransport", self._transport.get_pipe_transport(0))
        if not stdin.is_closing():
            stdin.write(data)

    def stop(self) -> None:
        if not self.ended.done():
            groups = _with_descendants([self.pid])
            _signal(groups, signal.SIGTERM)
            kill = asyncio.get_running_loop().call_later(
                GRACE_SECONDS, _signal, groups, signal.SIGKILL
            )
            if groups == {self.pid}:
                self.ended.add_done_callback(lambda _: kill.cancel())


class Children:
    """Every live child. `on_change` gets their groups, for Lua to end should we be killed."""

    def __init__(self, on_change: Callable[[list[int]], None]) -> None:
        self._on_change = on_change
        self._groups: set[int] = set()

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
        _, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: Child(on_output),
            *cmd,
            cwd=cwd,
            env={**os.environ, "PWD": cwd, **env},
            stdin=subprocess.PIPE if interactive else subprocess.DEVNULL,
            stderr=subprocess.PIPE if interactive else subprocess.STDOUT,
            start_new_session=True,
        )
        self._set(self._groups | {child.pid})
        child.ended.add_done_callback(lambda _: self._set(self._groups - {child.pid}))
        return child

    def _set(self, groups: set[int]) -> None:
        self._groups = groups
        self._on_change(sorted(groups))

    def end_all_now(self) -> None:
        """Blocks: for when the event loop is gone."""
        if not self._groups:
            return
        groups, deadline = _with_descendants(self._groups), time.monotonic() + GRACE_SECONDS
        _signal(groups, signal.SIGTERM)
        while any(map(_is_running, self._groups)) and time.monotonic() < deadline:
            time.sleep(0.01)
        _signal(groups, signal.SIGKILL)


def _is_running(child: int) -> bool:
    try:
        return os.waitpid(child, os.WNOHANG) == (0, 0)
    except ChildProcessError:
        return False


def _signal(groups: Iterable[int], number: signal.Signals) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _with_descendants(leaders: Iterable[int]) -> set[int]:
    """These groups, and the ones below them: agents run shell commands in groups of their own."""
    groups = set(leaders)
    try:
        table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,pgid="], timeout=1)
    except (OSError, subprocess.SubprocessError):
        return groups
    processes = [tuple(map(int, line.split())) for line in table.splitlines()]
    family: set[int] = set()
    while found := {
        pid: group
        for pid, parent, group in processes
        if pid not in family and (parent in family or group in groups)
    }:
        family.update(found)
        groups.update(found.values())
    return groups
