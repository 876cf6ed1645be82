"""Runs the tests against real agents, in a network namespace that has only loopback.

    run.py [pytest arguments]       for example: run.py -k codex -x
    run.py --shell [command ...]    bash or the command, with the agents on PATH

The first run installs the agents, and Node if need be, under .tools/. In the shell, agents ask
before they edit; RIG_PERMISSIONS=auto or read-only changes that. The words that steer the model
stub are listed in rig/stub/script.py.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import cast, get_args

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from agents.rig import install, namespace, shell
from agents.rig.profiles import Permissions

HERE = Path(__file__).resolve().parent
_INSIDE = "--inside-namespace"


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if arguments[:1] != [_INSIDE]:
        namespace.require_namespaces()
        install.install()
        command = [*namespace.UNSHARE, sys.executable, __file__, _INSIDE, *arguments]
        os.execvp(command[0], command)

    arguments = arguments[1:]
    namespace.require_only_loopback()
    namespace.bring_loopback_up()
    if arguments[:1] == ["--shell"]:
        return shell.run(arguments[1:], _permissions())
    # As testpaths, this folder is only the default, so a test named in the arguments runs alone.
    options = ["-o", f"testpaths={HERE.relative_to(install.ROOT)}", "-o", "timeout=400"]
    options += ["-n", "2"]  # Agents spend much of their time waiting. A later -n wins.
    os.chdir(install.ROOT)
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *options, *arguments])


def _permissions() -> Permissions:
    value = os.environ.get("RIG_PERMISSIONS", "ask")
    if value not in get_args(Permissions):
        sys.exit(f"RIG_PERMISSIONS is {value!r}; expected {', '.join(get_args(Permissions))}")
    return cast(Permissions, value)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except namespace.IsolationError as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError as error:
        sys.exit(f"Could not install the agents: {error}")
