"""A session runs with the environment that Neovim had when it was attached."""

import shlex

import pytest

from support.credentials import log_text, places_that_hold
from support.processes import is_running
from support.scripts import ANSWERED, CAPABILITIES, ask, error, gate, update

REPORT = 'echo "$STAGE ${ONLY_A-unset}"'
LOCKED = error("It is open elsewhere", -32600, reason="thread_active_writer")


@pytest.fixture
def other(tmp_path):
    (folder := tmp_path / "other").mkdir()
    return folder


@pytest.fixture
def editor(start, agent):
    agent.on_prompt(
        "report",
        ("shell", f"{REPORT} > agent.txt"),
        ask("terminal/create", command=f"{REPORT} > terminal.txt"),
        ANSWERED,
        ask("terminal/wait_for_exit", terminalId="$terminal"),
        ANSWERED,
    )
    return start(env={"STAGE": "a", "ONLY_A": "set"})


def reported(folder):
    """What the agent and its terminal both saw."""
    [seen] = {(folder / name).read_bytes().strip() for name in ("agent.txt", "terminal.txt")}
    return seen


def enter(editor, folder):
    editor.command(f"cd {folder} | let $STAGE = 'b' | unlet $ONLY_A")


def new_session(editor, prompt="hello"):
    editor.command("Reprise new")
    return editor.ask(prompt)


def release(editor):
    editor.command("Reprise release")
    editor.wait_state("stored")


def pids_for(agent, method):
    return [record["pid"] for record in agent.wire() if record["msg"].get("method") == method]


def test_each_project_has_its_own_also_when_attached_from_the_other(editor, project, other):
    first = editor.ask("report")
    release(editor)
    enter(editor, other)
    new_session(editor, "report")
    assert (reported(project), reported(other)) == (b"a set", b"b unset")

    (project / "agent.txt").unlink()
    editor.call("open", first)
    editor.ask("report")
    assert reported(project) == b"a set"


def test_a_change_counts_from_the_next_attach_and_any_bytes_arrive(editor, project):
    editor.ask("hello")
    editor.lua(r"vim.env.STAGE = 'x=\255'")
    editor.ask("report")
    assert reported(project) == b"a set"
    release(editor)
    editor.ask("report")
    assert reported(project) == b"x=\xff set"


def test_a_session_is_not_overtaken_by_a_change_made_right_after_it(editor, project):
    editor.lua("""require("reprise").send("report")
                  vim.env.STAGE = "later"
                  require("reprise").new()""")
    editor.wait(
        lambda: (project / "terminal.txt").exists() and (project / "terminal.txt").read_text()
    )
    assert reported(project) == b"a set"


def test_the_agent_and_its_servers_are_found_on_the_present_path(start, agent, other):
    for name in ("my-agent", "my-server"):
        (other / name).write_text(f"#!/bin/sh\nexec {shlex.join(agent.config['cmd'])}\n")
        (other / name).chmod(0o755)
    editor = start(
        agents={"scripted": {"cmd": ["my-agent"]}}, mcp_servers={"mine": {"cmd": ["my-server"]}}
    )
    editor.call("send", "hello")
    editor.wait_text("my-agent was not found")
    editor.command(f"let $PATH = '{other}:' .. $PATH")
    editor.command("Reprise resume")
    editor.wait_text("Answer 1")
    assert agent.sent("session/new")[0]["mcpServers"][0]["command"] == str(other / "my-server")


def test_a_resume_during_an_attach_that_fails_is_another_try(editor, agent):
    editor.ask("hello")
    editor.command("Reprise release")
    editor.wait(lambda: agent.sent("session/close"))
    agent.on("session/load", gate("refuse"), error("Not yet"))
    editor.call("send", "again")
    editor.wait(lambda: agent.sent("session/load"))
    agent.on("session/load")
    editor.command("Reprise resume")
    editor.sessions()
    agent.open_gate("refuse")
    editor.wait_text("Answer 2")


def test_processes_multiply_only_for_another_folder_or_a_change_with_a_meaning(
    editor, agent, other
):
    editor.ask("hello")
    editor.command("let $OLDPWD = '/x' | let $DIRENV_WATCHES = 'y' | let $PATH ..= ':/bin'")
    new_session(editor)
    editor.command(f"cd {other}")
    editor.sessions(refresh=True)
    editor.command("checkhealth reprise")
    editor.command("bwipeout")
    assert len(agent.pids()) == 1 and agent.sent("session/list")
    new_session(editor)
    assert len(agent.pids()) == 2


def test_listing_in_one_project_after_another_leaves_one_process(editor, agent, other):
    editor.sessions(refresh=True)
    enter(editor, other)
    editor.sessions(refresh=True)
    first, second = agent.pids()
    editor.wait(lambda: not is_running(first))
    new_session(editor)
    assert agent.pids() == [first, second]


def test_logout_goes_to_the_sessions_process_and_ends_the_others_sign_in(editor, agent, other):
    agent.configure(initialize={"agentCapabilities": {**CAPABILITIES, "auth": {"logout": {}}}})
    first = editor.ask("hello")
    enter(editor, other)
    new_session(editor)
    editor.command("let $STAGE = 'c' | Reprise logout")
    editor.wait_notice("Signed out")
    assert pids_for(agent, "logout") == agent.pids()[1:]
    editor.call("open", first)
    editor.ask("again")
    assert pids_for(agent, "session/prompt")[-1] == agent.pids()[2]


def test_a_delete_goes_to_the_process_that_had_the_session(editor, agent):
    doomed = editor.ask("hello")
    editor.command("let $STAGE = 'b'")
    new_session(editor)
    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = true })", doomed)
    assert editor.wait(lambda: pids_for(agent, "session/delete")) == agent.pids()[:1]
    assert len(agent.pids()) == 2


def test_our_process_that_keeps_a_session_locked_ends_once_its_work_is_done(editor, agent):
    agent.on_prompt("work", gate("done"))
    moving = editor.ask("hello")
    editor.command("Reprise new")
    editor.call("send", "work")
    editor.wait(lambda: "work" in agent.prompts())
    editor.call("open", moving)
    release(editor)
    [holder] = agent.pids()

    agent.on("session/load", LOCKED)
    editor.command("let $STAGE = 'b'")
    editor.call("send", "again")
    editor.wait(lambda: "Open in another of" in editor.screen())
    assert is_running(holder)
    agent.open_gate("done")
    editor.wait(lambda: not is_running(holder))
    agent.on("session/load")
    editor.wait_text("Answer 2")


def test_a_later_environment_is_neither_stored_nor_logged(editor, agent):
    editor.ask("hello")
    editor.command("let $DEPLOY_TOKEN = 'tulip' .. '-4711'")
    agent.on_prompt("leak", ("shell", 'echo "I have $DEPLOY_TOKEN" >&2'), ("exit", 1))
    editor.command("Reprise new")
    editor.call("send", "leak")
    editor.wait_text("I have [hidden]")
    assert "I have [hidden]" in log_text(editor)
    assert places_that_hold(editor, "tulip-4711") == ["environment"]


@pytest.mark.parametrize("key", ["tulip-4711", "/tulip+4711"])
def test_a_key_that_a_notice_quotes_is_not_stored(start, agent, key):
    agent.on_prompt("go", update("notice", severity="error", title=f"401: {key} is wrong"))
    editor = start(env={"MY_KEY": key})
    editor.ask("go")
    assert "401: [hidden] is wrong" in editor.text()
    assert places_that_hold(editor, key) == ["environment"]
