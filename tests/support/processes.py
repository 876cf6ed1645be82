"""Who is running, as `ps` sees it."""

import os
import signal
import subprocess

from support.waiting import wait_for


def _is_alive(state):
    """A zombie keeps its files, and so its locks, while it has other threads ("l")."""
    return state[:1] not in ("", "Z") or "l" in state


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return _is_alive(state.stdout.strip())


def kill(pid):
    """`kill -9`, and return once the process has let go of everything."""
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_running(pid), lambda: f"process {pid} is still running")


def table():
    """Each live process's parent and command line, by pid."""
    command = ["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="]
    lines = subprocess.check_output(command, text=True, errors="replace").splitlines()
    rows = (line.split(None, 3) for line in lines)
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if _is_alive(row[2])}


def descendants(pid):
    processes, family = table(), {pid}
    while found := {each for each, (parent, _) in processes.items() if parent in family} - family:
        family |= found
    return family - {pid}


def survivors(pids):
    return {pid: command for pid, (_, command) in table().items() if pid in pids}
