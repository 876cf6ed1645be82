"""The wait for a real agent's first word, with the model stub. The floor is a bare ACP client.

Each measurement runs this file again, in a network namespace that has only loopback.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from editor import FLOOR, Figures, Run, start
from neovim import BenchError

from agents.rig import install, namespace
from agents.rig.agent import RealAgent
from agents.rig.client import RawClient

PAUSE_SECONDS = 0.5
"""Between turns, for what an agent does after its answer."""

Ask = Callable[[str, str], float]
"""Sends a prompt, and returns the milliseconds until a word of the answer."""


def first_word(agent: str, run: Run, follow_ups: int) -> Figures:
    """With no follow-ups, from a client and an agent that have yet to start."""
    try:
        namespace.require_namespaces()
    except namespace.IsolationError as error:
        raise BenchError(error) from error
    install.install()
    arguments = [agent, run.client, str(run.workspace), str(follow_ups)]
    command = [*namespace.UNSHARE, sys.executable, __file__, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(done.stderr)
    return {"shown": json.loads(done.stdout)}


@contextlib.contextmanager
def _bare_client(agent: RealAgent, run: Run) -> Iterator[Ask]:
    opened: list[tuple[RawClient, str]] = []

    def ask(prompt: str, word: str) -> float:
        began, heard = time.monotonic(), []
        if not opened:
            client = stack.enter_context(RawClient(agent.config["cmd"], run.project))
            opened.append((client, client.new()))
        [(client, session)] = opened
        client.on_update = lambda update: heard.append((time.monotonic(), str(update)))
        client.prompt(session, prompt)
        time.sleep(PAUSE_SECONDS)
        return 1000 * (next(at for at, update in heard if word in update) - began)

    with contextlib.ExitStack() as stack:
        yield ask


@contextlib.contextmanager
def _neovim(agent: RealAgent, run: Run) -> Iterator[Ask]:
    def ask(prompt: str, word: str) -> float:
        shown = editor.until_shown(word, "probe.driver.send(...)", prompt)["shown"]
        editor.settle()
        editor.sleep(PAUSE_SECONDS)
        return shown

    with start(run) as editor:
        editor.setup(agent.config["cmd"])
        yield ask


def _measure(name: str, run: Run, follow_ups: int) -> float:
    namespace.bring_loopback_up()
    run.project.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        contextlib.closing(RealAgent(name, Path(folder), run.project, "auto")) as agent,
    ):
        with agent.outside() as earlier:  # an agent's first start in a new home does more
            earlier.prompt(earlier.new(), "Hello")
        times = []
        with (_bare_client if run.client == FLOOR else _neovim)(agent, run) as ask:
            for number in range(1 + follow_ups):
                prompt, word = f"Question {number}.", f"Answer{number}x"
                agent.stub.on(prompt, word)
                times.append(ask(prompt, word))
    return statistics.median(times[1:] or times)


if __name__ == "__main__":
    agent_name, client_name, workspace, count = sys.argv[1:]
    print(_measure(agent_name, Run(client_name, Path(workspace)), int(count)))
