"""Starts a real agent in a clean environment, and records what it reads and writes.

    python -I relay.py <launch folder> [the agent's arguments]

The folder holds launch.json, with the program and its whole environment. This process becomes the
agent, so its pid, signals and exit status are the agent's own; a forked copy passes the lines on
and appends them to <pid>.jsonl in the folder.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from agents.rig.namespace import IsolationError, require_only_loopback

    try:
        require_only_loopback()
    except IsolationError as error:
        sys.exit(str(error))

    folder = Path(sys.argv[1])
    launch = json.loads((folder / "launch.json").read_text())
    log = os.open(folder / f"{os.getpid()}.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    agent_stdin, to_agent = os.pipe()
    from_agent, agent_stdout = os.pipe()

    if os.fork() == 0:
        os.close(agent_stdin)
        os.close(agent_stdout)
        # Outlive a signal to the group, to pass on the agent's last words.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Thread(target=_pass_on, args=(0, to_agent, "out", log), daemon=True).start()
        _pass_on(from_agent, 1, "in", log)
        os._exit(0)

    os.dup2(agent_stdin, 0)
    os.dup2(agent_stdout, 1)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    env = {name: os.environ.get(name) if v is None else v for name, v in launch["env"].items()}
    env = {name: value for name, value in env.items() if value is not None}
    os.execve(launch["program"], [launch["program"], *sys.argv[2:]], env)


def _pass_on(source: int, target: int, direction: str, log: int) -> None:
    with suppress(ConnectionError), open(source, "rb") as lines, open(target, "wb") as output:
        for line in lines:
            # Recorded first, so that a test finds any line whose effect it has seen.
            record = {"dir": direction, "t": time.time(), "line": line.decode(errors="replace")}
            os.write(log, json.dumps(record).encode() + b"\n")
            output.write(line)
            output.flush()


if __name__ == "__main__":
    main()
