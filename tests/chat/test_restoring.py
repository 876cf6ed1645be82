"""A conversation comes back, whatever the agent remembers of it."""

import os
import signal

import pytest

from support.processes import kill
from support.scripts import DEFAULT, END_TURN, chunk, error, gate, say, tool, tool_update, user


@pytest.fixture
def reopen(editor, start):
    """Two turns, then a new Neovim on the same session."""

    def reopen(**options):
        editor.ask("the code word is walrus")
        session = editor.ask("go on")
        editor.quit()
        later = start(**options)
        later.call("open", session)
        return later

    return reopen


TWO_TURNS = ["the code word is walrus", "Answer 1. Earlier: 0", "go on", "Answer 2. Earlier: 1"]


def test_a_replay_is_shown_once_and_in_order_with_what_trails_its_response(editor, agent, project):
    agent.outside_turn("theirs", "question", "unused", project)
    replay = user("question", "u"), say("Looking.", "a"), tool("t", "Read it", status="completed")
    agent.on("session/load", *replay, ("respond", {}), gate("late"), say("Done.", "b"))
    [row] = editor.sessions(refresh=True)
    editor.call("open", row["id"])
    editor.wait_state("idle")
    agent.open_gate("late")
    editor.wait_text("Done.")

    assert editor.said() == ["question", "Looking.", "▸ ✓ Read it", "Done."]
    assert "The agent remembers this conversation" in editor.screen()


def test_a_stored_session_opens_with_no_agent_installed(reopen):
    later = reopen(agents={"scripted": {"cmd": ["not-installed"], "install": "get it here"}})
    later.wait_state("stored")
    assert later.said() == TWO_TURNS
    assert "Not attached to the agent yet" in later.screen()

    later.call("send", "still there?")
    later.wait_state("failed")
    assert "get it here" in later.text()
    assert "Kept, not sent\n  still there?" in later.text()


def test_an_agent_that_only_resumes_is_never_asked_to_load(reopen, agent):
    agent.configure(initialize={"agentCapabilities": {"sessionCapabilities": {"resume": {}}}})
    later = reopen()
    later.ask("third")

    assert later.said() == [*TWO_TURNS, "third", "Answer 3. Earlier: 2"]
    assert (len(agent.sent("session/resume")), agent.sent("session/load")) == (1, [])


@pytest.mark.parametrize(
    "replay",
    [(), (user("the code word is walrus", "u"), say("No response requested.", "a"))],
    ids=["empty", "lossy"],
)
def test_a_poor_replay_takes_nothing_away(reopen, agent, replay):
    agent.on("session/load", *replay, ("respond", {}))
    later = reopen()
    later.ask("third")

    assert later.said() == [*TWO_TURNS, "third", "Answer 3. Earlier: 2"]


def test_a_turn_made_outside_joins_once_and_is_searchable(editor, start, agent):
    session = editor.ask("about otters")
    provider = editor.status()["provider_session_id"]
    editor.quit()
    agent.outside_turn(provider, "and beavers?", "They build dams.")

    later = start()
    [row] = later.sessions(refresh=True)
    assert row["changed_outside"]
    later.call("open", session)
    later.wait_state("idle")
    later.command("Reprise release")
    later.ask("thanks")

    assert later.said() == [
        *("about otters", "Answer 1. Earlier: 0", "and beavers?", "They build dams."),
        *("thanks", "Answer 3. Earlier: 2"),
    ]
    assert len(agent.sent("session/load")) == 2
    assert [row["id"] for row in later.sessions(query="otters dams")] == [session]


@pytest.mark.parametrize("cause", ["cannot load", "has forgotten"])
def test_a_lost_context_is_said_and_a_hand_off_carries_the_transcript(reopen, agent, cause):
    if cause == "cannot load":
        agent.configure(initialize={"agentCapabilities": {}})
    else:
        agent.on("session/load", error("Internal error", details="no rollout found"))
    later = reopen()
    later.call("send", "what was the word?")
    later.wait_state("failed")
    lost = later.status()["id"]

    reason = "can neither load nor resume" if cause == "cannot load" else "no rollout found"
    for said in ("its context is gone", reason, ":Reprise handoff", "what was the word?"):
        assert said in later.text()
    assert "The agent no longer has this conversation" in later.screen()
    assert len(agent.sent("session/new")) == 1

    later.command("Reprise handoff")
    later.wait_text("Answer 1.")
    question, context = agent.sent("session/prompt")[-1]["prompt"]
    assert question["text"] == "what was the word?"
    assert all(line in context["text"] for line in TWO_TURNS)
    new, old = later.sessions()
    assert (new["parent"], old["id"]) == (lost, lost)


def test_a_fork_goes_its_own_way_and_falls_back_to_a_hand_off(editor, agent):
    source = editor.ask("shared start")
    editor.command("Reprise fork")
    fork = editor.ask("only in the fork")
    assert editor.said()[:2] == ["shared start", "Answer 1. Earlier: 0"]
    assert editor.said()[-1] == "Answer 2. Earlier: 1"

    editor.call("open", source)
    assert editor.said() == ["shared start", "Answer 1. Earlier: 0"]

    agent.on("session/fork", error("Method not found", -32601))
    editor.command("Reprise fork")
    handed = editor.ask("carried over")
    assert "shared start" in agent.sent("session/prompt")[-1]["prompt"][1]["text"]
    parents = {row["id"]: row.get("parent") for row in editor.sessions(refresh=True)}
    assert parents == {source: None, fork: source, handed: source}


@pytest.mark.parametrize("sent", ["to the dying host", "to the next"])
def test_a_hand_off_draft_keeps_its_context_when_the_host_dies(editor, agent, sent):
    editor.ask("the code word is walrus")
    editor.command("Reprise handoff")
    editor.wait_state("draft")
    host = editor.host_pid()
    if sent == "to the dying host":
        os.kill(host, signal.SIGSTOP)
        editor.call("send", "which word?")
    kill(host)
    editor.wait_notice("Starting it again")
    if sent == "to the next":
        editor.wait_state("draft")
        editor.call("send", "which word?")
    else:
        editor.wait_text("Kept, not sent")
        editor.command("Reprise resume")
    editor.wait_text("Answer 1.")
    assert "walrus" in agent.sent("session/prompt")[-1]["prompt"][1]["text"]


def test_a_slow_load_does_not_pull_the_user_back(editor, agent, project):
    agent.outside_turn("theirs", "asked elsewhere", "answered elsewhere", project)
    [row] = editor.sessions(refresh=True)
    agent.on("session/load", gate("replay"), DEFAULT)
    editor.call("open", row["id"])
    editor.keys("ihalf a thought<Esc>")
    editor.command("Reprise rename Mine")
    editor.command("Reprise new")
    draft = editor.status()["id"]

    agent.open_gate("replay")
    editor.wait(lambda: editor.sessions()[0]["stored"])
    assert (editor.status()["id"], editor.said()) == (draft, [])

    editor.command("Reprise previous")
    editor.wait_text("answered elsewhere")
    assert (editor.text("reprise-prompt"), editor.status()["title"]) == ("half a thought", "Mine")


def test_updates_after_the_end_of_a_turn_land_in_that_turn(editor, start, agent):
    late = gate("late"), say("lo", "m1"), tool_update("t", status="completed")
    agent.on_prompt(
        "one", tool("t", "Build", status="in_progress"), say("hel", "m1"), END_TURN, *late
    )
    agent.on_prompt("two", say("second", "m2"), gate("end"))
    editor.ask("one")
    editor.call("send", "two")
    editor.wait_text("second")
    agent.open_gate("late")
    editor.wait_text("✓ Build")
    agent.open_gate("end")
    editor.wait_state("idle")

    expected = ["one", "▸ ✓ Build", "hello", "two", "second"]
    assert editor.said() == expected
    session = editor.status()["id"]
    editor.quit()
    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.said() == expected


def test_filler_is_cut_from_a_replay_that_arrives_in_one_read(editor, agent, project):
    agent.outside_turn("theirs", "question", "unused", project)
    texts = "One.", " Two.", "No response requested.", " Three."
    agent.on("session/load", user("question"), ("updates", [*map(chunk, texts)]), ("respond", {}))
    [row] = editor.sessions(refresh=True)
    editor.call("open", row["id"])
    editor.wait_state("idle")

    assert editor.said() == ["question", "One. Two. Three."]
