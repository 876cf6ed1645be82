"""Runs the host under cProfile, by standing in for its interpreter."""

import cProfile
import pstats
import shlex
import signal
import sys
import threading
from pathlib import Path

RESTART, WRITE = signal.SIGUSR1, signal.SIGUSR2


def interpreter(folder: Path, output: Path) -> str:
    """A program for the `python` option."""
    script = folder / "python"
    command = shlex.join([sys.executable, "-I", __file__, str(output)])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    return str(script)


def main(output: str, *python_arguments: str) -> None:
    profiles: list[cProfile.Profile] = []

    def profile_this_thread(*_: object) -> None:
        profiles.append(cProfile.Profile())
        profiles[-1].enable()

    def restart(*_: object) -> None:
        for profile in profiles:
            profile.clear()

    def write(*_: object) -> None:
        used = [profile for profile in profiles if profile.getstats()]
        pstats.Stats(*used).dump_stats(f"{output}.part")
        Path(f"{output}.part").replace(output)

    signal.signal(RESTART, restart)
    signal.signal(WRITE, write)
    if sys.version_info < (3, 12):  # from then on, one profile sees every thread
        threading.setprofile(profile_this_thread)
    profile_this_thread()
    code, *arguments = python_arguments[python_arguments.index("-c") + 1 :]
    sys.argv = ["-c", *arguments]
    exec(code, {})


if __name__ == "__main__":
    main(*sys.argv[1:])
