"""Who is running, as `ps` sees it."""

import subprocess


def table():
    """Each live process's parent and command line, by pid."""
    command = ["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="]
    lines = subprocess.check_output(command, text=True, errors="replace").splitlines()
    rows = (line.split(None, 3) for line in lines)
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")}


def descendants(pid):
    processes, family = table(), {pid}
    while found := {each for each, (parent, _) in processes.items() if parent in family} - family:
        family |= found
    return family - {pid}


def survivors(pids):
    return {pid: command for pid, (_, command) in table().items() if pid in pids}
