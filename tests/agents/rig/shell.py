"""A shell for trying things by hand, in which the agents' usual commands talk to the stub."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from agents.rig.agent import RealAgent, make_project
from agents.rig.profiles import PROFILES, Permissions

_KEPT_VARIABLES = ("TERM", "COLORTERM", "LANG")


def run(command: list[str], permissions: Permissions) -> int:
    """Run the command, or bash. The stubs, the agents and their sessions end with it."""
    # Ctrl-C is for the command, and a closed terminal must still clean up.
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reprise-rig-")))
        project = make_project(folder / "project")
        for name in ("bin", "home"):
            (folder / name).mkdir()
        for name in PROFILES:
            agent = RealAgent(name, folder / name, project, permissions)
            stack.callback(agent.close)
            wrapper = folder / "bin" / agent.program
            wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(agent.launcher.command)} "$@"\n')
            wrapper.chmod(0o755)
        env = {
            **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "RIG": str(folder),
            # The user's own tmux server would open its windows outside the namespace.
            "TMUX_TMPDIR": str(folder),
            "PS1": r"(offline) \w \$ ",
        }
        print(
            f"Offline, with {', '.join(sorted(os.listdir(folder / 'bin')))} on PATH.\n"
            f"RIG={folder} holds project/ and <agent>/wire/, and is deleted on exit.",
            file=sys.stderr,
        )
        return subprocess.call(command or ["bash", "--norc"], env=env)
