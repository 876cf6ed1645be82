"""Fixtures for real agents. Run these tests with run.py, which provides the namespace."""

import functools

import pytest

from agents.rig.agent import RealAgent, make_project
from agents.rig.validation import violations

PATIENCE = 90  # Seconds. On a busy machine, an agent can take a third of that to start.


@pytest.fixture
def agent_project(tmp_path):
    """The folder that the test's sessions work in; also each agent's `.project`."""
    return make_project(tmp_path / "agent-project")


@pytest.fixture
def make_real_agent(tmp_path_factory, agent_project):
    """make_real_agent("codex", "ask") gives a RealAgent, whose processes end with the test.

    The test then fails if any message that was sent to the agent breaks the protocol.
    """
    agents = []

    def make(name, permissions="auto"):
        agents.append(RealAgent(name, tmp_path_factory.mktemp(name), agent_project, permissions))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()
    assert [problem for agent in agents for problem in violations(agent.wire())] == []


@pytest.fixture
def connect(make_real_agent, launch, agent_project):
    """connect(agent, ...) starts a Neovim that has these real agents, the first as its default.

    It asks for `make_real_agent` first, so that its Neovims end before the agents do.
    """

    def connect(*agents, cwd=agent_project):
        configs = {agent.name: agent.config for agent in agents}
        timeouts = {"start": PATIENCE, "request": PATIENCE, "cancel": PATIENCE}
        editor = launch({"agent": agents[0].name, "agents": configs, "timeouts": timeouts}, cwd)
        editor.wait = functools.partial(editor.wait, seconds=PATIENCE)
        return editor

    return connect


@pytest.fixture(params=["codex", "claude", "opencode", "gemini"])
def agent_name(request):
    """Runs a test on these four. For others: @pytest.mark.parametrize("agent_name", ["kimi"])."""
    return request.param


@pytest.fixture
def real_agent(make_real_agent, agent_name):
    """Edits its project without asking."""
    return make_real_agent(agent_name)


@pytest.fixture
def asking_agent(make_real_agent, agent_name):
    return make_real_agent(agent_name, "ask")


@pytest.fixture
def read_only_agent(make_real_agent, agent_name):
    return make_real_agent(agent_name, "read-only")
