"""Fixtures for real agents. Run these tests with run.py, which provides the namespace."""

import pytest

from agents.rig.agent import RealAgent, make_project
from agents.rig.profiles import PROFILES


@pytest.fixture
def agent_project(tmp_path):
    """The folder that the test's sessions work in; also each agent's `.project`."""
    return make_project(tmp_path / "agent-project")


@pytest.fixture
def make_real_agent(tmp_path_factory, agent_project):
    """make_real_agent("codex", "ask") gives a RealAgent, whose processes end with the test."""
    agents = []

    def make(name, permissions="auto"):
        agents.append(RealAgent(name, tmp_path_factory.mktemp(name), agent_project, permissions))
        return agents[-1]

    yield make
    for agent in agents:
        agent.close()


@pytest.fixture(params=PROFILES)
def agent_name(request):
    """Runs a test on all four. For fewer: @pytest.mark.parametrize("agent_name", ["codex"])."""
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
