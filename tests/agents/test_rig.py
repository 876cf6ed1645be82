"""The rig itself, proved with no Neovim in the way."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest

from agents.rig.client import RawClient, text_of
from agents.rig.launcher import Launcher
from agents.rig.namespace import IsolationError
from agents.rig.profiles import PROFILES
from agents.rig.stub import chat, codex
from agents.rig.stub.script import Call
from agents.rig.validation import violations
from support.waiting import wait_for

BACKGROUND = {"command": "sleep 1", "run_in_background": True}


@pytest.mark.parametrize("agent_name", PROFILES)
def test_a_session_made_outside_continues_through_the_recorded_command(asking_agent):
    agent = asking_agent
    with agent.outside() as other:
        session = other.new()
        assert "Heard 1: [apple]" in other.prompt(session, "apple")
    assert agent.wire() == []

    with RawClient(agent.config["cmd"], agent.project) as client:
        assert "apple" in text_of(client.load(session), "user_message_chunk")
        assert "Heard 2: [apple] [banana]" in client.prompt(session, "banana")
        assert agent.stub.heard[-1] == ["apple", "banana"]

        assert "Tool finished." in client.prompt(session, f"EDIT {agent.project}/notes.txt")
        assert (agent.project / "notes.txt").read_text() == "first\nnew\nlast\n"

        assert [params["sessionId"] for params in agent.sent("session/load")] == [session]
        assert len(agent.sent("session/prompt")) == 2
        asked = 0 if agent.name == "kimi" else 1  # It asks about no edit in its folder.
        assert len(agent.received("session/request_permission")) == asked

        assert agent.pids() == [client.process.pid]
        agent.kill()
        assert client.process.wait(5) == -signal.SIGKILL


@pytest.mark.parametrize("agent_name", ["claude"])
def test_a_script_steers_a_subagent_and_a_wake_up(real_agent):
    stub = real_agent.stub
    task = {"description": "Look", "prompt": "child task", "subagent_type": "general-purpose"}
    stub.on("delegate", Call("Agent", task), Call("Bash", BACKGROUND), "Started.")
    stub.on("child task", Call("Bash", {"command": "touch child"}), "Child done.")
    stub.on("<task-notification>", Call("Bash", {"command": "touch woken"}))
    with real_agent.outside() as client:
        client.prompt(client.new(), "delegate")
        wait_for((real_agent.project / "child").exists, seconds=60)
        wait_for((real_agent.project / "woken").exists, seconds=60)


@pytest.mark.parametrize("agent_name", ["codex"])
def test_a_script_calls_a_tool_in_a_namespace(real_agent):
    stub = real_agent.stub
    stub.on("delegate", Call("spawn_agent", {"message": "child task"}, "multi_agent_v1"))
    stub.on("child task", codex.patch("*** Add File: child\n+text\n"))
    with real_agent.outside() as client:
        client.prompt(client.new(), "delegate")
        wait_for((real_agent.project / "child").exists, seconds=60)


def test_no_agent_starts_beside_a_network_interface(make_real_agent, monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(IsolationError, match="eth0"):
        make_real_agent("codex")


def test_the_command_itself_refuses_to_run_outside_the_namespace(tmp_path):
    launcher = Launcher(tmp_path / "wire", Path("/bin/true"), {})
    with_network = (
        "import runpy, socket, sys; socket.if_nameindex = lambda: [(1, 'lo'), (2, 'eth0')];"
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    python, _, *relay = launcher.command
    result = subprocess.run([python, "-c", with_network, *relay], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Refusing to start" in result.stderr


@pytest.mark.parametrize(
    ("text", "is_turn"),
    [("apple", True), ("[SUGGESTION MODE: what next?]", False), ("Write a <summary>", False)],
)
def test_a_call_that_claude_makes_on_its_own_is_no_turn(text, is_turn):
    body = {"tools": [{"name": "Bash"}], "messages": [{"role": "user", "content": text}]}
    assert (chat.parse(body).fixed_answer is None) == is_turn


def call(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


@pytest.mark.parametrize(
    "message",
    [
        call("session/invented"),
        call("session/new", cwd="/"),
        call("session/close", sessionId="s", extra=1),
        call("session/close", session_id="s"),
        call("session/cancel", sessionId="s"),
        call("session/prompt", sessionId="s", prompt=[{"type": "text", "text": "", "extra": 1}]),
        call("initialize", protocolVersion=1, clientCapabilities={"terminal": "yes"}),
        call("initialize", protocolVersion=1, clientCapabilities={"fs": 3}),
        {"id": 0, "result": {"content": ""}},
        {"jsonrpc": "2.0", "id": 0, "result": {}},
        {"jsonrpc": "2.0", "id": 9, "result": {"content": ""}},
    ],
)
def test_a_message_that_breaks_the_protocol_is_noticed(message):
    asked = {"dir": "in", "pid": 1, "msg": {"id": 0, "method": "fs/read_text_file"}}
    assert len(list(violations([asked, {"dir": "out", "pid": 1, "msg": message}]))) == 1
