import contextlib
import getpass
import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from support.editor import Editor
from support.scripts import END_TURN, ScriptedAgent, say

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    """pytest leaves its own folder behind. That stays only if it has a failed test's files."""
    with contextlib.suppress(OSError, KeyError):
        Path(tempfile.gettempdir(), f"pytest-of-{getpass.getuser()}").rmdir()


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder


@pytest.fixture
def agent(tmp_path):
    return ScriptedAgent(tmp_path / "agent")


@pytest.fixture
def launch(home, project):
    """Start a Neovim. All of a test's Neovims share one home, and so one store."""
    with contextlib.ExitStack() as stack:

        def launch(options=None, cwd=project, env=None):
            editor = Editor(home, cwd, options, env)
            stack.callback(editor.close)
            return editor

        yield launch


@pytest.fixture
def start(launch, agent, project):
    """Start a Neovim whose default agent is the scripted one."""

    def start(cwd=project, env=None, **options):
        agents = {"scripted": agent.config, **options.pop("agents", {})}
        return launch({"agent": "scripted", "agents": agents, **options}, cwd, env)

    return start


@pytest.fixture
def editor(start):
    return start()


@pytest.fixture
def bare(launch):
    """A Neovim that has the plugin on its runtime path and has not called setup()."""
    return launch()


@pytest.fixture
def turn(agent):
    """turn(editor, command) runs a turn in which the agent's shell runs the command."""
    numbers = itertools.count(1)

    def turn(editor, command):
        prompt = f"task {next(numbers)}"
        agent.on_prompt(prompt, ("shell", command), say("Done."), END_TURN)
        return editor.ask(prompt)

    return turn
