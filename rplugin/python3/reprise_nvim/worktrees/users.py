"""Who uses a worktree: hosts with a session at work in it, and programs that stand in it."""

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO, NamedTuple

from reprise_nvim.agent.reaper import GRACE_SECONDS, POLL_SECONDS
from reprise_nvim.worktrees.worktree import Worktree, is_under


def hold(worktree: Worktree, *, alone: bool = False) -> BinaryIO | None:
    """It lasts until the file is closed, or its holder dies. None if another's hold bars it."""
    file = worktree.beside("lock").open("ab")
    try:
        fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


class _Process(NamedTuple):
    name: str
    parent: int
    terminal: str


def programs_in(worktree: Worktree, apart_from: Collection[int]) -> list[str]:
    """Those whose current folder it holds. Some processes are left out, with their helpers.

    One without a terminal gets a moment: it may be what is left of an agent that was just stopped.
    """
    deadline = time.monotonic() + GRACE_SECONDS + 0.5
    while (found := _standing_in(worktree, apart_from)) and time.monotonic() < deadline:
        if not all(each.terminal.startswith("?") for each in found.values()):
            break
        time.sleep(POLL_SECONDS)
    return [f"{each.name} (pid {pid})" for pid, each in found.items()]


def _standing_in(worktree: Worktree, apart_from: Collection[int]) -> dict[int, _Process]:
    inside = [pid for pid, cwd in _folders().items() if is_under(cwd, worktree.top)]
    table = _processes() if inside else {}

    def is_helper(pid: int) -> bool:
        """A language server or an agent is one. A shell in a terminal of its own is not."""
        terminal = table[pid].terminal
        while pid in table and pid not in (*apart_from, table[pid].parent):
            pid = table[pid].parent
        return pid in apart_from and (terminal.startswith("?") or terminal == table[pid].terminal)

    return {pid: table[pid] for pid in inside if pid in table and not is_helper(pid)}


def _folders() -> dict[int, str]:
    if os.path.exists("/proc/self/cwd"):
        found = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                found[int(name)] = os.readlink(f"/proc/{name}/cwd")
            except OSError:  # another user's, or gone
                continue
        return found
    lines = _output(shutil.which("lsof") or "/usr/sbin/lsof", "-w", "-d", "cwd", "-Fpn")
    found, pid = {}, 0
    for line in lines:
        if line.startswith("p"):
            pid = int(line[1:])
        elif line.startswith("n"):
            found[pid] = line[1:]
    return found


def _processes() -> dict[int, _Process]:
    if not os.path.exists("/proc/self/stat"):
        rows = (line.split(None, 3) for line in _output("ps", "-axo", "pid=,ppid=,tty=,ucomm="))
        return {int(pid): _Process(name.strip(), int(up), tty) for pid, up, tty, name in rows}
    table = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            start, _, rest = path.read_text(errors="replace").rpartition(") ")
        except OSError:
            continue
        _, parent, _, _, terminal, *_ = rest.split()
        name, terminal = start.partition("(")[2], "?" if terminal == "0" else terminal
        table[int(path.parent.name)] = _Process(name, int(parent), terminal)
    return table


def _output(*command: str) -> list[str]:
    try:
        done = subprocess.run(command, capture_output=True, cwd=os.sep, check=False)
    except FileNotFoundError:
        return []
    return os.fsdecode(done.stdout).splitlines()
