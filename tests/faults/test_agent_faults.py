import os
import signal
import sys

import pytest

from support.processes import is_running
from support.scripts import CAPABILITIES, DEFAULT, END_TURN, gate, say

CUT_OFF = "This turn was cut off"
SECRET = "hunter2-hunter2-hunter2"


def shorten(editor, agent, **timeouts):
    """Only once the agent runs, so that a slow machine does not trip them."""
    agents = {"scripted": agent.config}
    options = {"agent": "scripted", "agents": agents, "python": sys.executable}
    editor.call("setup", {**options, "timeouts": timeouts})


def log(editor):
    editor.command("Reprise log")
    return editor.wait(lambda: editor.text("reprise-log"))


def test_an_agent_that_exits_mid_answer_is_reported_and_started_again(start, agent):
    editor = start(agents={"scripted": {**agent.config, "env": {"API_KEY": SECRET}}})
    last_words = "".join(f"early line {n}\n" for n in range(20)) + f"panic with {SECRET}"
    agent.on_prompt("first", say("half a repl", "m"), ("stderr", last_words), ("exit", 3))
    editor.call("send", "first")
    editor.wait_state("failed")

    text = editor.text()
    assert all(part in text for part in ("half a repl", CUT_OFF, "exited with code 3"))
    assert "panic with [hidden]" in text
    assert "early line 0" not in text

    editor.ask("second")
    assert editor.text().startswith(text.rstrip("\n"))
    assert editor.said()[-2:] == ["second", "Answer 2. Earlier: 1"]
    editor.command("Reprise new")
    editor.ask("third")
    assert (len(agent.pids()), len(agent.sent("session/load"))) == (2, 1)
    assert agent.prompts() == ["first", "second", "third"]
    assert "early line 0" in log(editor)
    assert SECRET not in editor.text("reprise-log")


def test_an_agent_that_fails_at_start_is_tried_once_for_each_prompt(editor, agent):
    failures = [
        ("initialize", [("stderr", "bad config"), ("exit", 1)], "bad config"),
        ("initialize", [("respond", {"protocolVersion": 7})], "speaks ACP version 7"),
        ("session/new", [DEFAULT, ("exit", 9)], "exited with code 9"),
    ]
    for attempt, (method, steps, message) in enumerate(failures, 1):
        agent.configure(on={method: steps, "session/prompt": [gate("never")]})
        editor.call("send", "hello")
        editor.wait_text(message)
        editor.wait_state("failed")
        editor.go_to("", "reprise-prompt")
        editor.keys("ityping<Esc>")
        editor.sessions()
        assert (editor.status()["state"], len(agent.pids())) == ("failed", attempt)
    editor.wait(lambda: not any(map(is_running, agent.pids())))


def test_an_agent_that_hangs_at_start_is_ended_and_the_prompt_is_kept(start, agent):
    agent.on("initialize", ("stderr", "waiting for the moon"), gate("never"))
    editor = start(timeouts={"start": 1})
    editor.call("send", "hello")
    editor.wait_text("did not answer initialize within 1 s")
    editor.wait_text("Kept, not sent")
    editor.wait(lambda: not any(map(is_running, agent.pids())))

    agent.on("initialize")
    shorten(editor, agent, start=30)
    editor.command("Reprise resume")
    editor.wait_state("idle")
    assert agent.prompts() == ["hello"]


def test_an_agent_that_closes_its_output_is_ended(start):
    editor = start(agents={"scripted": {"cmd": ["sh", "-c", "exec sleep 600 >&-"]}})
    editor.call("send", "hello")
    editor.wait_text("closed its input or output, and was ended")
    editor.wait_text("Kept, not sent")


def test_a_load_that_hangs_keeps_the_transcript_and_the_prompt(editor, agent):
    session = editor.ask("first")
    editor.command("Reprise release")
    editor.wait_state("stored")
    agent.on("session/load", say("half a replay"), gate("never"))
    shorten(editor, agent, request=1)
    editor.call("send", "second")
    editor.wait_text("did not answer session/load within 1 s")
    editor.wait(lambda: not any(map(is_running, agent.pids())))
    assert editor.said()[:2] == ["first", "Answer 1. Earlier: 0"]
    assert "half a replay" not in editor.text()

    agent.on("session/load")
    shorten(editor, agent, request=60)
    assert editor.ask("third") == session
    assert agent.prompts() == ["first", "second", "third"]


def test_the_replay_of_a_cancelled_load_does_not_join_the_next_one(editor, agent):
    agent.on_prompt("first", say("once", "m"))
    editor.ask("first")
    editor.command("Reprise release")
    agent.on("session/load", gate("replay"))
    editor.call("send", "second")
    editor.wait(lambda: agent.sent("session/load"))
    editor.call("cancel")
    editor.wait_state("stored")
    editor.command("Reprise resume")
    editor.wait(lambda: len(agent.sent("session/load")) == 2)
    agent.open_gate("replay")
    editor.wait_state("idle")

    assert editor.said() == ["first", "once", "second", "Answer 2. Earlier: 1"]
    assert len({r["pid"] for r in agent.wire() if r["msg"].get("method") == "session/load"}) == 2


def test_an_agent_that_ignores_cancel_is_replaced_for_the_next_prompt(start, agent):
    editor = start(timeouts={"cancel": 0.5})
    agent.on_prompt("first", say("on and on", "m"), gate("never"))
    editor.call("send", "first")
    editor.wait_text("on and on")
    editor.lua("require('reprise').cancel(); require('reprise').send('second')")
    editor.wait_text("Answer 2. Earlier: 1")

    assert "did not stop within 0.5 s of the cancel" in editor.text()
    assert CUT_OFF in editor.text()
    stubborn, _ = agent.pids()
    editor.wait(lambda: not is_running(stubborn))


@pytest.mark.skipif(sys.platform != "linux", reason="asks a pipe how much of it is unread")
def test_a_prompt_that_the_agent_never_reads_is_kept_for_the_next_process(editor, agent):
    editor.command("Reprise")
    editor.wait_state("draft")
    shorten(editor, agent, request=1)
    os.kill(deaf := agent.pids()[0], signal.SIGSTOP)
    editor.call("send", "first")
    editor.wait_text("has read no input for 1 s")
    editor.wait_text("Kept, not sent")
    editor.wait(lambda: not is_running(deaf))

    shorten(editor, agent, request=60)
    editor.ask("second")
    assert editor.said().count("first") == 1
    assert agent.prompts() == ["first", "second"]


def test_floods_and_lines_that_are_not_acp_cost_nothing_of_the_answer(editor, agent, tmp_path):
    stray = b'{"id": 2, "level": "info"}\n[1]\n\xff\xfe\n{"method": "session/upd\n'
    (junk := tmp_path / "junk").write_bytes(stray + b"Loading...\n" * 100_000)
    flood = ("shell", "yes 'warning: noise' | head -c 30000000 >&2")
    steps = [say("one ", "m"), ("raw", str(junk)), flood, ("stderr", "the end"), say("two", "m")]
    agent.on_prompt("go", *steps)
    editor.ask("go")

    assert editor.said() == ["go", "one two"]
    assert ["not ACP" in notice for notice in editor.notices()] == [True]
    shown = log(editor)
    assert '"level": "info"' in shown
    assert shown.endswith("the end")
    assert len(shown) < 100_000


def test_a_steer_that_misses_the_turn_is_kept(editor, agent):
    agent.configure(initialize={"agentCapabilities": CAPABILITIES, "_meta": {"steering": True}})
    agent.on_prompt("work", say("working", "m"), gate("end"), END_TURN)
    agent.on("_session/steering", ("respond", {"outcome": "promptRequired"}))
    editor.call("send", "work")
    editor.wait_text("working")
    editor.command("Reprise steer too late")
    editor.wait_text("Kept, not sent")
    agent.open_gate("end")
    editor.command("Reprise resume")
    editor.wait_text("Answer 2")
    assert agent.prompts() == ["work", "too late"]
    assert editor.said().count("too late") == 1
