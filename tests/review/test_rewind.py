"""Going back to before a prompt: the conversation, the files, and the branch that it makes."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3

import pytest

from support.processes import kill
from support.reviewing import answered, run, told
from support.scripts import CAPABILITIES, END_TURN, UNTIL_CANCELLED, error, say, tool

CUT = "The agent remembers the turns above, and nothing later."


def arrive(editor, act):
    """Do something that leads to a new branch, and wait until that is ready."""
    left = editor.status()["id"]
    act()
    editor.wait(lambda: editor.status()["id"] != left and editor.status()["state"] == "idle")


def rewind(editor, turn, *, files=False):
    arrive(editor, lambda: editor.call("rewind", {"turn": turn, "files": files}))


def send_typed(editor):
    editor.command("Reprise send")
    editor.wait_state("idle")
    return editor.status()["id"]


def last_sent(agent):
    return json.dumps(agent.sent("session/prompt")[-1]["prompt"])


def test_a_rewind_takes_back_the_turns_and_the_files_and_leaves_the_original_whole(
    start, agent, project, turn
):
    editor, notes = start(), project / "notes.txt"
    turn(editor, "echo one > notes.txt")
    turn(editor, "echo two >> notes.txt; echo new > new.txt")
    original = turn(editor, "echo three >> notes.txt")

    editor.command("Reprise rewind")
    assert editor.menu()["labels"] == ["turn 3: task 3", "turn 2: task 2", "turn 1: task 1"]
    editor.choose("task 2")
    assert editor.menu() == {
        "prompt": "Rewind to before turn 2, “task 2”",
        "labels": [
            "Conversation and 2 files: remove new.txt, revert notes.txt",
            *("Conversation only", "Only the 2 files", "List the 2 files first"),
        ],
    }
    editor.choose("List")
    editor.wait_text(" remove    new.txt +0 -1\n revert    notes.txt +0 -2", "reprise-rewind")
    editor.keys("q")
    assert notes.read_text() == "one\ntwo\nthree\n"
    arrive(editor, lambda: editor.choose("Conversation and"))
    assert (notes.read_text(), (project / "new.txt").exists()) == ("one\n", False)
    assert editor.text("reprise-prompt") == "task 2"
    assert "task 2" not in editor.text()
    assert "Reverted 2 files; :Reprise redo brings them back." in editor.text()
    assert "scripted cannot go back in a conversation" in editor.text()
    assert not agent.sent("session/fork")

    assert [row["id"] for row in editor.sessions(refresh=True)] == [editor.status()["id"], original]
    editor.go_to("task 2", "reprise-prompt")
    assert "1 of 2: task 1" in answered(editor, lambda: editor.keys("[b"))
    editor.go_to("task 3")
    editor.wait(lambda: re.search("You · turn 3 ─+ gb rewind", editor.screen()))
    assert "2 of 2" in answered(editor, lambda: editor.keys("]b"))
    assert editor.text("reprise-prompt") == "task 2"

    branch = editor.ask("another way")
    assert "User: task 1" in told(agent)
    assert "task 2" not in last_sent(agent)
    assert "task 3" not in last_sent(agent)
    editor.quit()

    editor = start()
    editor.call("open", branch)
    editor.wait_text("another way")
    said = editor.said()
    assert "put back 2 files" in run(editor, "redo")
    assert notes.read_text() == "one\ntwo\nthree\n"
    editor.ask("go on")
    assert "notes.txt" in told(agent)
    assert "task 2" not in last_sent(agent)
    assert editor.said()[: len(said) + 1] == [*said, "go on"]

    editor.command("Reprise new")
    editor.ask("unrelated")
    editor.call("open", branch)
    editor.ask("once more")
    editor.command("Reprise history")
    editor.wait_text("unrelated", "reprise-history")
    rows = [line[3:].split("   ")[0] for line in editor.text("reprise-history").split("\n")]
    assert rows == ["task 1", "↳ Branch 2, turn 2: another way", "unrelated"]
    assert editor.window("reprise-history").cursor[0] == 2


def test_the_kept_turns_can_be_reviewed_undone_and_rewound_in_the_branch(
    start, agent, project, turn
):
    editor, notes = start(), project / "notes.txt"
    for word in ("one", "two", "three"):
        original = turn(editor, f"echo {word} >> notes.txt")
    rewind(editor, 3, files=True)
    assert "put back 1 file" in run(editor, "redo")
    editor.call("open", original)
    editor.ask("still here")
    assert told(agent) == ""  # what was reverted is back

    rewind(editor, 3, files=True)
    assert "reverted 1 file: “task 2”" in run(editor, "undo")
    branch = editor.status()["id"]
    editor.kill()

    editor = start()
    editor.call("open", branch)
    assert "put back 1 file" in run(editor, "redo")
    editor.command("Reprise review quickfix")
    editor.wait(lambda: "two" in str(editor.nvim.call("getqflist")))
    editor.command("cclose")
    editor.ask("another way")
    assert "task 2" in told(agent)
    assert "task 3" not in last_sent(agent)

    editor.go_to("task 2")
    editor.keys("gb")
    arrive(editor, lambda: editor.choose("Conversation and 1 file"))
    assert notes.read_text() == "one\n"
    rewind(editor, 1, files=True)
    assert not notes.exists()
    assert "The agent starts afresh." in editor.text()
    editor.ask("from nothing")
    assert told(agent) == ""
    assert len(editor.sessions()) == 5


def test_undo_s_guards_hold_and_what_cannot_go_back_is_said(editor, agent, project, turn):
    notes = project / "notes.txt"
    assert "no session is open" in run(editor, "rewind")
    editor.command("Reprise new")
    assert "no prompt here" in run(editor, "rewind")
    turn(editor, "echo one > notes.txt")
    original = turn(editor, "echo two >> notes.txt")
    assert "no turn 3: this session has 2" in run(editor, "rewind 3")
    assert "takes a turn's number" in run(editor, "rewind 0")

    notes.write_text("mine\n")
    editor.call("rewind", {"turn": 2, "files": True})
    assert "changed since" in editor.menu()["prompt"]
    editor.choose("Stop")
    assert editor.status()["id"] == original
    editor.call("rewind", {"turn": 2, "files": True})
    arrive(editor, lambda: editor.choose("Leave it alone"))
    assert notes.read_text() == "mine\n"

    editor.call("open", original)
    notes.write_text("one\ntwo\n")
    only_files = {"turn": 2, "conversation": False}
    assert "reverted 1 file" in answered(editor, lambda: editor.call("rewind", only_files))
    assert (editor.status()["id"], notes.read_text()) == (original, "one\n")

    agent.on_prompt("work", say("Working"), UNTIL_CANCELLED)
    editor.call("send", "work")
    editor.wait_text("Working")
    assert "A turn is running" in run(editor, "rewind 1")
    editor.command("Reprise cancel")
    editor.wait_state("idle")

    shutil.rmtree(editor.data_dir / "checkpoints")
    rewind(editor, 1, files=True)
    editor.wait_notice("no file was changed. Those checkpoints have been pruned")


def test_what_is_sent_during_a_rewind_goes_to_the_branch_or_nowhere(editor, agent, project, turn):
    def rewind_and_send(number, *texts):
        code = """local reprise, number, texts = require("reprise"), ...
                  reprise.rewind({ turn = number, files = true })
                  vim.iter(texts):each(reprise.send)"""
        editor.lua(code, number, texts)

    notes = project / "notes.txt"
    turn(editor, "echo one > notes.txt")
    original = turn(editor, "echo two >> notes.txt")
    rewind_and_send(9, "too far")
    editor.wait_notice("not sent, as nothing was rewound")
    notes.write_text("mine\n")
    rewind_and_send(2, "backed out")
    editor.menu()
    editor.wait(lambda: "backed out" in editor.stored("SELECT text FROM prompts"))
    editor.choose("Stop")
    editor.wait_text("too far\n\nbacked out", "reprise-prompt")

    notes.write_text("one\ntwo\n")
    rewind_and_send(2, "first", "second")
    editor.wait(lambda: "second" in editor.said() and editor.status()["state"] == "idle")
    assert (editor.status()["id"] != original, notes.read_text()) == (True, "one\n")
    assert [prompt[:6] for prompt in agent.prompts()] == ["task 1", "task 2", "first", "second"]
    assert "task 2" not in editor.text()


def test_an_unused_branch_outlives_neovim_and_its_original(start, agent, project, turn):
    editor, notes = start(), project / "notes.txt"
    turn(editor, "echo heron > notes.txt")
    (project / "plan.txt").write_text("as it was\n")
    editor.command("Reprise add plan.txt")
    editor.wait(lambda: "plan.txt" in editor.screen())
    original = turn(editor, "echo two >> notes.txt")
    rewind(editor, 1)
    afresh = editor.ask("from nothing")
    editor.call("open", original)
    rewind(editor, 2, files=True)
    branch = editor.status()["id"]
    editor.quit()

    editor = start()
    editor.lua("require('reprise.host').ask.delete({ ids = ..., on_agent = false })", [original])
    editor.wait(lambda: len(editor.sessions()) == 2)
    assert [row["id"] for row in editor.sessions(query="heron")] == [branch]
    assert [row["id"] for row in editor.sessions(query="task")] == [branch]
    editor.call("open", afresh)
    editor.wait_text("from nothing")
    assert "task" not in editor.text() + editor.status()["title"]
    editor.lua(
        "require('reprise').blame(..., function(o) origin = o end)", {"path": str(notes), "line": 1}
    )
    origin = editor.wait(lambda: editor.lua("return origin"))
    assert (origin["session"], origin["turn"]) == (branch, 1)

    editor.call("open", branch)
    editor.wait_text("task 2", "reprise-prompt")
    assert "put back 1 file: the turns that were rewound" in run(editor, "redo")
    assert notes.read_text() == "heron\ntwo\n"
    notes.write_text("heron\n")
    assert "reverted 1 file: “task 1”" in run(editor, "undo")
    assert not notes.exists()
    (project / "plan.txt").unlink()
    send_typed(editor)
    assert "as it was" in last_sent(agent)


def test_only_the_files_that_were_listed_go_back_and_the_list_is_of_the_disk(editor, project, turn):
    notes, other = project / "notes.txt", project / "other.txt"
    notes.write_text("one\n")
    original = turn(editor, "echo two >> notes.txt")
    editor.command("Reprise rewind 1")
    assert editor.menu()["labels"][0] == "Conversation and 1 file: revert notes.txt"
    assert turn(editor, "echo new > other.txt") == original
    editor.choose("Conversation and")
    assert editor.menu()["labels"][0].endswith("2 files: revert notes.txt, remove other.txt")
    assert other.exists() and "since they were listed" in editor.notices()[-1]
    assert "reverted 2 files" in answered(editor, lambda: editor.choose("Only the"))

    def only_files(number):
        editor.call("rewind", {"turn": number, "conversation": False})

    assert "no change that was recorded" in answered(editor, lambda: only_files(1))
    notes.write_text("mine\n")
    assert "Other changes to notes.txt stay" in answered(editor, lambda: only_files(1))

    turn(editor, "echo added > other.txt")  # These two cancel each other out.
    turn(editor, "rm other.txt")
    other.write_text("mine\n")
    only_files(3)
    assert "other.txt (changed since)" in editor.menu()["prompt"]


def test_branches_are_told_apart_and_a_turn_that_they_share_is_found_once(editor):
    def found(query):
        return {row["id"]: row.get("turn") for row in editor.sessions(query=query)}

    def picker(query=""):
        editor.command(f"Reprise history {query}")
        editor.wait_text("Branch", "reprise-history")
        return [
            line[3:].split("  scripted")[0].strip()
            for line in editor.text("reprise-history").split("\n")
        ]

    editor.ask("heron egret")
    original, twins = editor.ask("stork"), []
    for _ in range(2):
        editor.call("open", original)
        rewind(editor, 2)
        twins.append(editor.ask("an egret"))
    assert found("heron") == found("heron crane") == {original: 1}
    assert found("egret") == {original: 1, **dict.fromkeys(twins, 2)}
    assert picker() == ["heron egret", *(f"↳ Branch {n}, turn 2: an egret" for n in (3, 2))]
    editor.keys("<C-c>")

    editor.command("Reprise fork")
    fork = editor.ask("a fork")
    editor.lua("require('reprise.host').ask.delete({ ids = ..., on_agent = false })", twins[1:])
    editor.wait(lambda: len(editor.sessions()) == 3)
    assert picker()[1].startswith("↳ fork of Branch 3, turn 2")  # its grandparent is above
    editor.keys("<C-c>")

    editor.call("open", original)
    run(editor, "archive")
    assert [row["id"] for row in editor.sessions(query="heron", archived=False)] == [fork, twins[0]]
    assert [title[:18] for title in picker()] == [f"Branch {n}, turn 2: " for n in (3, 2)]


def test_attachments_return_as_they_were_sent_even_from_another_neovim(start, agent, project):
    first, notes = start(), project / "notes.txt"
    notes.write_bytes("as it was\r\n言葉\r\n".encode())
    original = first.ask("read @notes.txt")
    sent = last_sent(agent)
    notes.write_text("as it is\n")

    editor = start()  # The first still holds the session.
    editor.call("open", original)
    arrive(editor, lambda: editor.command("Reprise rewind 1"))
    branch = send_typed(editor)
    assert last_sent(agent) == sent
    first.quit()

    editor.call("open", original)
    editor.command("Reprise fork")
    fork = editor.ask("more")
    editor.lua("require('reprise.host').ask.delete({ ids = ..., on_agent = false })", [original])
    editor.wait(lambda: {row["id"] for row in editor.sessions()} == {branch, fork})
    rewind(editor, 1)
    send_typed(editor)
    assert last_sent(agent) == sent

    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as db, db:
        db.execute("DELETE FROM notes WHERE name GLOB 'sent:*'")  # as past the limit
    editor.call("open", fork)
    rewind(editor, 1)
    editor.wait_notice("is not kept: notes.txt. Mentions attach what is there now")
    send_typed(editor)
    assert "as it is" in last_sent(agent)


@pytest.mark.parametrize("fork", [(), (error("no such message", -32602),)], ids=["all", "refused"])
def test_a_cut_that_did_not_happen_is_not_claimed(editor, agent, fork):
    info = {"name": "claude-agent-acp", "version": "1"}
    agent.configure(initialize={"agentCapabilities": CAPABILITIES, "agentInfo": info})
    agent.on("session/fork", *fork)
    agent.on_prompt("pear", say("Looking.", "m1"), tool("t1", "Read", status="completed"), END_TURN)
    for word in ("apple", "pear", "plum"):
        original = editor.ask(word)
    rewind(editor, 3)  # A cut at that message would drop the call.
    assert "has no message of its own to go back to here" in editor.text()
    assert not agent.sent("session/fork")

    unused = editor.status()["id"]
    rewind(editor, 2)
    assert "did not go back to this point" in editor.text()
    branch = editor.ask("fig")
    assert "Answer 1. Earlier: 0" in editor.text().partition("fig")[2]
    assert "apple" in told(agent)
    assert [row["id"] for row in editor.sessions(refresh=True)] == [branch, unused, original]


def test_a_branch_of_a_hand_off_keeps_what_that_was_handed_and_no_more(editor, agent):
    agent.on_prompt("pear", say("Ripe.", "message 1"), END_TURN)  # each session counts from 1
    editor.ask("apple")
    editor.command("Reprise handoff")
    editor.ask("pear")
    editor.ask("plum")
    rewind(editor, 2)
    editor.ask("pear")  # as a kept turn has it
    assert [told(agent).count(f"User: {word}") for word in ("apple", "pear", "plum")] == [1, 1, 0]
    assert (said := editor.said()).count("Ripe.") == 2
    run(editor, "release")
    agent.outside_turn(editor.status()["provider_session_id"], "pear", "Ripe.")
    editor.ask("fig")
    assert editor.said()[: len(said) + 3] == [*said, "pear", "Ripe.", "fig"]
    rewind(editor, 1)
    editor.ask("date")
    assert [told(agent).count(f"User: {word}") for word in ("apple", "pear", "fig")] == [1, 0, 0]


@pytest.mark.parametrize("sent", ["to the dying host", "to the next"])
def test_a_branch_keeps_its_own_memory_when_the_host_dies(editor, agent, sent):
    editor.ask("apple")
    editor.ask("pear")
    rewind(editor, 2)
    host = editor.host_pid()
    if sent == "to the dying host":
        os.kill(host, signal.SIGSTOP)
        editor.call("send", "fig")
    kill(host)
    editor.wait_notice("Starting it again")
    if sent == "to the next":
        editor.wait_state("stored")
        editor.call("send", "fig")
    else:
        editor.wait_text("Kept, not sent")
        editor.command("Reprise resume")
    editor.wait(lambda: "fig" in agent.prompts())
    assert "apple" in told(agent)
    assert "pear" not in told(agent)


def test_a_branch_whose_agent_was_missing_is_cut_once_that_is_back(launch):
    editor = launch({"agent": "demo"})
    editor.ask("apple")
    original = editor.ask("pear")
    editor.quit()

    editor = launch({"agent": "demo", "agents": {"demo": {"cmd": ["not-installed"]}}})
    editor.call("open", original)
    editor.call("rewind", {"turn": 2})
    editor.wait_text("not-installed")
    editor.call("send", "/recall")
    editor.wait_text("Kept, not sent")
    branch = editor.status()["id"]
    editor.quit()

    editor = launch({"agent": "demo"})
    editor.call("open", branch)
    editor.command("Reprise resume")
    editor.wait_text("I remember 1 earlier prompt")
    assert CUT in editor.text()
    assert "pear" not in editor.text()


def test_what_is_typed_and_sent_during_a_rewind_goes_to_a_branch_as_detached(editor, agent, turn):
    original = [turn(editor, f"echo {n} > a") for n in (1, 2)][-1]
    editor.command("Reprise detach")
    editor.go_to("", "reprise-prompt")
    editor.lua("""
        require("reprise").rewind({ turn = 2, files = true })
        vim.api.nvim_set_current_line("another way")
        vim.cmd("Reprise send")""")
    editor.wait(lambda: len(agent.prompts()) == 3)
    assert agent.prompts()[2] == "another way" and editor.status()["id"] != original
    editor.wait(lambda: editor.status().get("detached"))
