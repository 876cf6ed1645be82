"""The bundled demo agent, as a real process on stdio."""

import stat
import subprocess
import sys
from pathlib import Path

import pytest

from agents.rig.client import AgentError, RawClient, text_of

MAIN = Path(__file__).parents[1] / "rplugin/python3/reprise_nvim/demo/__main__.py"


@pytest.fixture(scope="module")
def sessions_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("demo") / "data" / "sessions é"


@pytest.fixture(scope="module")
def processes(sessions_folder):
    """Two agents that start together on one new folder. Starting is slow, so tests share them."""
    command = [sys.executable, "-I", str(MAIN), str(sessions_folder)]
    with RawClient(command, MAIN.parent) as first, RawClient(command, MAIN.parent) as second:
        yield first, second
        first.process.stdin.close()  # So that both exit at once.


@pytest.fixture
def clients(processes, tmp_path):
    for client in processes:
        client.cwd = tmp_path
        client.permission_requests = []
        client.on_update = lambda _: None
        client.on_permission = lambda _: "allow_once"
    return processes


@pytest.fixture
def demo(clients):
    return clients[0]


@pytest.fixture
def other(clients):
    return clients[1]


def of_kind(updates, kind):
    return [update for update in updates if update["sessionUpdate"] == kind]


def messages(updates):
    """The agent's texts and thoughts, by kind and message id."""
    texts = {}
    for update in updates:
        if update["sessionUpdate"].startswith("agent_"):
            key = update["sessionUpdate"], update["messageId"]
            texts[key] = texts.get(key, "") + update["content"]["text"]
    return texts


def set_mode(client, session, mode):
    client.request("session/set_config_option", sessionId=session, configId="mode", value=mode)


def test_the_first_answer_streams_markdown_and_says_that_there_is_no_model(demo):
    answer = demo.prompt(demo.new(), "hello")
    for part in ("no model", "“hello”", "\n- Say `edit`", "\n```vim\n"):
        assert part in answer
    assert text_of(demo.updates, "agent_thought_chunk")
    assert len(of_kind(demo.updates, "agent_message_chunk")) > 10
    assert demo.stop_reason == "end_turn"


def test_another_process_lists_replays_and_continues_a_session(demo, other):
    demo.new()
    session = demo.new()
    prompt = "  你好\r\n```'; --\0 😀 "
    demo.prompt(session, prompt)
    live = messages(demo.updates)

    [row] = other.request("session/list", cwd=str(demo.cwd))["sessions"]
    assert row["sessionId"] == session
    assert row["title"].startswith("你好 ```")
    replay = other.load(session)
    assert text_of(replay, "user_message_chunk") == prompt
    assert messages(replay) == live
    assert demo.load(session) == replay

    assert "1. “你好" in other.prompt(session, "second")
    assert "2. “second”" in demo.prompt(session, "/recall")


def test_sessions_are_readable_by_their_owner_only(demo, sessions_folder):
    demo.new()
    paths = [sessions_folder, *sessions_folder.iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600]


def test_a_cancelled_answer_is_remembered_as_far_as_it_got(demo):
    session = demo.new()
    demo.on_update = lambda update: "content" in update and demo.cancel(session)
    answer = demo.prompt(session, "/slow")
    assert demo.stop_reason == "cancelled"
    demo.on_update = lambda _: None
    assert text_of(demo.load(session)) == answer != ""
    assert "/slow" in demo.prompt(session, "/recall")


def test_an_allowed_edit_writes_its_diff_beside_what_exists(demo, tmp_path):
    (tmp_path / "reprise-demo.md").write_text("mine")
    (tmp_path / "reprise-demo-2.md").symlink_to("missing")
    session = demo.new()
    demo.prompt(session, "Please edit something")

    [call] = of_kind(demo.updates, "tool_call")
    [diff] = call["content"]
    assert demo.permission_requests[0]["toolCall"]["content"] == [diff]
    assert diff["path"] == str(tmp_path / "reprise-demo-3.md")
    assert Path(diff["path"]).read_text() == diff["newText"]
    assert (tmp_path / "reprise-demo.md").read_text() == "mine"
    assert of_kind(demo.load(session), "tool_call") == [{**call, "status": "completed"}]


@pytest.mark.parametrize("reply", ["reject", "cancel"])
def test_an_edit_that_is_not_allowed_writes_nothing(demo, tmp_path, reply):
    session = demo.new()
    demo.on_permission = lambda _: "reject_once" if reply == "reject" else demo.cancel(session)
    demo.prompt(session, "/edit")
    assert demo.stop_reason == {"reject": "end_turn", "cancel": "cancelled"}[reply]
    assert of_kind(demo.updates, "tool_call_update")[-1]["status"] == "failed"
    assert list(tmp_path.iterdir()) == []


def test_a_file_made_while_the_question_is_open_is_kept(demo, tmp_path):
    path = tmp_path / "reprise-demo.md"
    demo.on_permission = lambda _: path.write_text("mine") and "allow_once"
    assert "could not create" in demo.prompt(demo.new(), "edit")
    assert path.read_text() == "mine"


def test_read_only_mode_survives_a_load_and_writes_nothing(demo, other, tmp_path):
    session = demo.new()
    set_mode(demo, session, "read-only")
    loaded = other.request("session/load", sessionId=session, cwd=str(tmp_path), mcpServers=[])
    assert loaded["configOptions"][0]["currentValue"] == "read-only"
    assert "read-only" in other.prompt(session, "edit")
    assert other.permission_requests == []
    assert list(tmp_path.iterdir()) == []


def test_commands_are_advertised(demo):
    demo.new()
    [update] = of_kind(demo.updates, "available_commands_update")
    assert [c["name"] for c in update["availableCommands"]] == ["edit", "recall", "slow", "tour"]


def test_half_a_surrogate_pair_does_not_cost_the_prompt(demo):
    session = demo.new()
    demo.prompt(session, "/recall \ud83d")
    assert text_of(demo.load(session), "user_message_chunk") == "/recall ?"


def test_bad_requests_name_their_cause(demo, other):
    session = demo.new()
    with pytest.raises(AgentError, match="no session nonsense"):
        demo.load("nonsense")
    with pytest.raises(AgentError, match="not loaded"):
        other.prompt(session, "hello")
    with pytest.raises(AgentError, match="Cannot set mode to wild"):
        set_mode(demo, session, "wild")
    with pytest.raises(AgentError, match="absolute"):
        demo.request("session/new", cwd="here", mcpServers=[])


def test_starting_without_a_folder_prints_the_usage():
    result = subprocess.run([sys.executable, "-I", MAIN], capture_output=True, text=True)
    assert result.returncode == 1
    assert "<sessions folder>" in result.stderr
