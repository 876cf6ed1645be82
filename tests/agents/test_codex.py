"""What only Codex does."""

import shutil
from pathlib import Path

import pytest

from agents.rig.stub.codex import patch
from agents.steps import dialogue, heard, open_notes, pick, release, wait_question
from support.processes import kill

pytestmark = pytest.mark.parametrize("agent_name", ["codex"])


def test_a_piece_of_work_in_read_only_mode(read_only_agent, connect):
    agent = read_only_agent
    editor = connect(agent)
    notes = open_notes(editor)
    editor.keys("jV:Reprise add<CR>")
    editor.wait(lambda: "notes.txt:2" in editor.screen())
    editor.command("Reprise model")
    editor.choose("6.2 Sol")

    editor.call("send", "EDIT notes.txt as selected")
    assert "-old" in wait_question(editor)
    _, selection = agent.sent("session/prompt")[0]["prompt"]
    assert selection["resource"]["text"].split() == ["old"]
    assert agent.stub.model == "gpt-6.2-sol"
    editor.command("Reprise allow")
    editor.wait(lambda: notes[:] == ["first", "new", "last"])
    editor.wait_state("idle")

    editor.call("send", "ESCALATE`touch never.txt`")
    assert "touch never.txt" in wait_question(editor)
    editor.command("Reprise reject")
    editor.wait_state("idle")
    assert "(rejected)" in editor.text()
    assert not (agent.project / "never.txt").exists()

    # A command's output and exit code are only in `_meta`.
    editor.ask("SHELL`sleep 0.5; echo $((6 * 7)); false`")
    editor.go_to("▸ ✗")
    assert editor.nvim.current.line.endswith(" exit 1")
    editor.keys("<CR>")
    editor.wait(lambda: "    42" in editor.said())

    # In plan mode, it asks about a tool call that it never announced.
    editor.command("Reprise option collaboration_mode plan")
    editor.call("send", "PROPOSE")
    wait_question(editor)
    assert "2. Change" in editor.text()
    editor.command("Reprise reject")
    editor.wait_state("idle")


def test_a_request_says_what_a_patch_deletes_and_moves(read_only_agent, connect):
    agent = read_only_agent
    (agent.project / "doomed.txt").write_text("gone\n")
    move = "*** Update File: notes.txt\n*** Move to: moved.txt\n@@\n-old\n+new\n"
    agent.stub.on("tidy", patch(f"*** Delete File: doomed.txt\n{move}"))
    editor = connect(agent)
    editor.call("send", "tidy")
    question = wait_question(editor)
    assert question.startswith("Delete and move files\n")
    assert "delete doomed.txt\n" in question and "move notes.txt to moved.txt\n" in question


def test_model_errors_steering_and_commands_stay_as_they_were_after_a_load(real_agent, connect):
    agent = real_agent
    editor = connect(agent)

    # A session that no model has seen is one that Codex does not keep.
    editor.command("Reprise")
    editor.wait(
        lambda: editor.lua("return require('reprise.session.registry').current.commands[1]")
    )
    session = editor.ask("/status")
    release(editor, agent)
    editor.ask("apple")
    assert editor.said()[-1] == heard("apple")

    for prompt in ("FAIL:500", "DROP"):  # Codex ends both as if all had gone well.
        editor.ask(prompt)
        assert editor.said()[-1].startswith("✗ ")

    editor.call("send", "SLOW:400")
    editor.wait_text("tick1")
    editor.command("Reprise steer banana")
    editor.wait_state("idle")
    assert dialogue(editor)[-2:] == ["banana", heard(*agent.stub.heard[-1])]
    assert (len(agent.sent("_session/steering")), agent.stub.heard[-1][-1]) == (1, "banana")

    # When the inner Codex dies, the adapter starts it again with the next prompt.
    editor.call("send", "SLOW:400 again")
    editor.wait(lambda: "[SLOW:400 again] tick0" in editor.text())
    [inner] = [
        pid for pid in agent.all_pids() if Path(f"/proc/{pid}/exe").resolve().name == "codex"
    ]
    kill(inner)
    editor.wait_state("idle")
    assert "\x1b" not in editor.text()

    editor.ask("PLAN")
    assert "● Change" in editor.text() and "banana" in agent.stub.heard[-1]
    editor.ask("/compact")
    editor.ask("/rename A better title")
    editor.wait(lambda: editor.status()["title"] == "A better title")
    said = editor.said()
    release(editor, agent)
    editor.ask("cherry")
    assert editor.said() == [*said, "cherry", heard(*agent.stub.heard[-1])]
    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]


def test_a_held_session_is_continued_once_it_is_let_go(real_agent, connect):
    agent = real_agent
    first, second = connect(agent), connect(agent)
    first.ask("apple")
    provider_id = first.status()["provider_session_id"]

    first.command("Reprise release")
    first.wait_notice("released")
    pick(second, "apple")
    second.wait_text(heard("apple"))
    second.ask("banana")  # Well before the 60 s for which Codex holds a closed session.
    assert second.said()[2:] == ["banana", heard("apple", "banana")]

    release(second, agent)
    with agent.outside() as other:
        other.load(provider_id)
        first.call("send", "date")
        first.wait(lambda: "Open in another of the agent's processes" in first.screen())
        other.prompt(provider_id, "cherry")
    first.wait_state("idle")
    fruit = ["apple", "banana", "cherry", "date"]
    assert first.said() == [line for n in range(4) for line in (fruit[n], heard(*fruit[: n + 1]))]

    # Deleted behind our back: the reason is only in the error's data.
    release(first, agent)
    with agent.outside() as other:
        other.request("session/delete", sessionId=provider_id)
    first.call("send", "elder")
    first.wait_state("failed")
    assert "is archived" in first.text()
    first.command("Reprise handoff")
    first.wait_state("idle")
    assert "elder" in first.text() and heard(*fruit) in agent.stub.last_call


def test_a_prompt_that_met_an_expired_sign_in_stands_once(real_agent, connect):
    """Codex records it before the model refuses, so its replays have it twice."""
    agent = real_agent
    editor = connect(agent)
    editor.ask("apple")
    agent.stub.signed_out = True
    editor.call("send", "banana")
    assert "Sign in to codex" in wait_question(editor)
    editor.command("Reprise reject")
    editor.wait_state("failed")

    agent.stub.signed_out = False
    editor.command("Reprise resume")
    editor.wait_state("idle")
    release(editor, agent)
    editor.ask("cherry")
    assert dialogue(editor) == [
        *("apple", heard("apple")),
        *("banana", heard("apple", "banana", "banana")),
        *("cherry", heard("apple", "banana", "banana", "cherry")),
    ]


def test_a_load_that_lacks_the_last_turn_says_so_once(real_agent, connect, tmp_path):
    agent = real_agent
    editor = connect(agent)
    editor.ask("apple")
    release(editor, agent)
    shutil.copytree(agent.home, tmp_path / "backup", symlinks=True)
    editor.ask("banana")
    release(editor, agent)
    shutil.rmtree(agent.home)
    (tmp_path / "backup").rename(agent.home)

    editor.command("Reprise resume")
    editor.wait_text("! codex no longer has the last turn above.")
    editor.wait_state("idle")
    said = editor.said()
    release(editor, agent)
    editor.ask("cherry")
    assert editor.said() == [*said, "cherry", heard("apple", "cherry")]
    assert heard("apple", "banana") in said
