"""Each way to sign in can be completed."""

import shlex

import pytest

from support.credentials import places_that_hold, type_at
from support.protocol import answer
from support.scripts import CAPABILITIES, error, gate

SIGNED_OUT = error("Authentication required", -32000)
KEY = "/tulip-4711"


def keyed(provider):
    return {"id": "key", "name": "API key", "_meta": {"api-key": {"provider": provider}}}


def offer(agent, *methods, name="scripted"):
    about = {"agentCapabilities": CAPABILITIES, "agentInfo": {"name": name}}
    agent.configure(initialize={**about, "authMethods": methods})
    agent.on("session/new", SIGNED_OUT)


def choose_first(editor):
    editor.call("send", "hello")
    answer(editor, "Sign in to scripted", "allow")


def sent_meta(agent):
    return [params.get("_meta") for params in agent.sent("authenticate")]


@pytest.mark.parametrize(("provider", "shape"), [("openai", {"apiKey": KEY}), ("google", KEY)])
def test_a_key_reaches_the_agent_and_nothing_else(editor, agent, provider, shape):
    offer(agent, keyed(provider))
    agent.on("authenticate", ("stderr", f"got {KEY}"), error(f"{KEY} is wrong"))
    editor.command("Reprise")
    editor.keys("<Esc>qa")
    choose_first(editor)
    type_at(editor, "API key for scripted", KEY)
    editor.wait(lambda: "*" * len(KEY) in editor.screen())
    editor.keys("<CR>")
    editor.wait_text("[hidden] is wrong")
    editor.keys("q" if editor.nvim.funcs.reg_recording() else "")

    agent.on("authenticate")
    agent.on("session/new")
    answer(editor, "1. API key", "allow")
    type_at(editor, "API key for scripted", "")
    editor.nvim.api.paste(f" {KEY} ", False, -1)
    editor.keys("<CR>")
    editor.wait_text("Answer 1")
    assert sent_meta(agent) == [{"api-key": shape}] * 2
    assert places_that_hold(editor, KEY) == []


@pytest.mark.parametrize("leave", ["<Esc>", "<C-c>"])
def test_a_way_that_drops_a_login_says_so_and_can_be_left(editor, agent, leave):
    offer(agent, keyed("google"), {"id": "oauth-personal", "name": "Google"}, name="gemini-cli")
    choose_first(editor)
    type_at(editor, "API key for scripted", leave)
    editor.wait_text("1. API key: This deletes a saved Google login")
    assert "  2. Google" in editor.said()
    answer(editor, "Sign in to scripted", "reject")
    editor.wait_state("failed")
    assert not agent.sent("authenticate")


def test_a_gateway_gets_its_address_and_logout_takes_back_a_key(editor, agent):
    gateway = {"id": "gateway", "name": "Gateway", "_meta": {"gateway": {}}}
    offer(agent, gateway, keyed("google"), name="gemini-cli")
    choose_first(editor)
    agent.on("session/new")
    type_at(editor, "Address of the gateway", "https://gateway.invalid<CR>")
    type_at(editor, "API key", f"{KEY}<CR>")
    editor.wait_text("Answer 1")
    assert sent_meta(agent) == [{"api-key": KEY, "gateway": {"baseUrl": "https://gateway.invalid"}}]
    assert "To keep it, set GEMINI_API_KEY." in editor.text()
    editor.command("Reprise logout")
    editor.wait_notice("Signed out")
    editor.ask("again")
    assert len(agent.pids()) == 2


@pytest.mark.parametrize(
    "method",
    [
        {"type": "env_var", "vars": [{"name": "MY_KEY"}]},
        {"description": "Requires setting the `MY_KEY` environment variable"},
    ],
)
def test_a_key_in_a_variable_goes_to_the_agents_next_processes(editor, agent, project, method):
    offer(agent, {"id": "key", "name": "Key", **method})
    agent.on_prompt("hello", ("shell", 'echo "$MY_KEY" >> seen'))
    choose_first(editor)
    agent.on("session/new")
    type_at(editor, "MY_KEY for scripted", f"{KEY}<CR>")
    editor.wait_state("idle")
    assert len(agent.pids()) == 2 and sent_meta(agent) == [None]
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.ask("hello")
    assert (project / "seen").read_text().split() == [KEY, KEY]
    assert places_that_hold(editor, KEY) == []


def test_a_login_command_runs_with_the_sessions_environment(start, agent, project, tmp_path):
    login = 'echo "$2 $STAGE ${LATER-unset} $OWN $EXTRA $TERM" > seen; exit'
    (program := tmp_path / "my-agent").write_text(
        f'#!/bin/sh\n[ "$1" != auth ] || {{ {login}; }}\nexec {shlex.join(agent.config["cmd"])}\n'
    )
    program.chmod(0o755)
    launch = {"command": "my-agent", "args": ["auth", "login"], "env": {"EXTRA": "extra"}}
    offer(
        agent,
        {"id": "a", "name": "Absent", "_meta": {"terminal-auth": {"command": "absent"}}},
        {"id": "b", "name": "Log in", "_meta": {"terminal-auth": launch}},
    )
    editor = start(
        env={"STAGE": "a", "TERM": "outer"},
        agents={"scripted": {"cmd": [str(program)], "env": {"OWN": "own"}}},
    )
    choose_first(editor)
    editor.wait_text("The sign-in needs absent, which was not found.")
    agent.on("session/new")
    editor.command("let $STAGE = 'b' | let $LATER = 'set'")
    answer(editor, "Log in: (runs my-agent auth login)", "answer 2")
    editor.wait_text("Answer 1")
    assert (project / "seen").read_text() == "login a unset own extra xterm-256color\n"
    assert agent.sent("initialize")[0]["clientCapabilities"]["_meta"]["terminal-auth"] is True
    assert not agent.sent("authenticate")


@pytest.mark.parametrize("refused", ["session/new", "prompt"])
def test_a_success_that_changes_nothing_is_told_with_what_to_do(editor, agent, refused):
    offer(agent, {"id": "web", "name": "Browser"})
    if refused == "prompt":
        agent.on("session/new")
        agent.on_prompt("hello", SIGNED_OUT)
    choose_first(editor)
    editor.wait_text("“Browser” reported success, but scripted still refuses")
    answer(editor, "set its key variable", "reject")
    editor.wait_state("failed")
    assert "Kept, not sent" in editor.said()


def test_login_warns_and_then_signs_in_an_agent_that_never_asked(editor, agent):
    offer(agent, keyed("openai"))
    agent.on("session/new")
    editor.command("Reprise login")
    answer(editor, "This can replace a login that works.", "reject")
    editor.ask("hello")
    editor.command("Reprise login")
    answer(editor, "1. API key", "allow")
    type_at(editor, "API key for scripted", "<CR>")
    editor.wait_notice("Signed in to scripted")
    editor.ask("again")
    assert sent_meta(agent) == [None] and "Answer 2. Earlier: 1" in editor.said()


def test_a_sign_in_in_one_project_counts_in_another(editor, agent, tmp_path):
    offer(agent, {"id": "web", "name": "Browser"})
    agent.on("session/new")
    first = editor.ask("one")
    editor.command(f"cd {tmp_path} | Reprise new")
    editor.command("Reprise login")
    answer(editor, "1. Browser", "allow")
    editor.wait_notice("Signed in")
    editor.wait_state("draft")

    agent.on_prompt("two", SIGNED_OUT)
    agent.on("session/load", gate("restarted"))
    editor.call("open", first)
    editor.call("send", "two")
    editor.wait(lambda: agent.sent("session/load"))
    agent.configure(prompts={})
    agent.open_gate("restarted")
    editor.wait_text("Answer 2")
    assert len(agent.sent("authenticate")) == 1
