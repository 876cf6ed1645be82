"""Ends process groups, with all that they started. Also a program: it imports nothing of ours."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable

GRACE_SECONDS = 1.5
POLL_SECONDS = 0.05


def signal_all(groups: Iterable[int], number: signal.Signals) -> None:
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def still_running(leaders: Iterable[int]) -> set[int]:
    """Of these groups and the ones below them: agents run commands in groups of their own."""
    groups = set(leaders)
    try:
        command = ["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="]
        table = subprocess.check_output(command, timeout=2)
    except (OSError, subprocess.SubprocessError):
        return groups
    alive = (row[:3] for row in map(bytes.split, table.splitlines()) if row[3][:1] != b"Z")
    others = {int(pid): (int(parent), int(group)) for pid, parent, group in alive}
    family: dict[int, int] = {}
    while found := [
        pid
        for pid, (parent, group) in others.items()
        if parent in family or group in groups or _session(pid) in groups
    ]:
        family.update((pid, others.pop(pid)[1]) for pid in found)
        groups.update(family.values())
    return set(family.values())


def _session(pid: int) -> int | None:
    """An orphan stays in its session."""
    try:
        return os.getsid(pid)
    except OSError:
        return None


def ask_to_end(leaders: Iterable[int]) -> set[int]:
    groups = still_running(leaders)
    signal_all(groups, signal.SIGTERM)
    signal_all(groups, signal.SIGCONT)
    return groups


def end(leaders: Iterable[int]) -> None:
    groups, deadline = ask_to_end(leaders), time.monotonic() + GRACE_SECONDS
    while (groups := still_running(groups)) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    signal_all(groups, signal.SIGKILL)


if __name__ == "__main__":
    end(map(int, sys.argv[1:]))
