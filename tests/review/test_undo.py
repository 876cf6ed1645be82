import contextlib
import os
import signal
import sqlite3
import sys

import pytest

from checkpoints.folders import state, write
from review.stalling import python_that_stalls_at
from support.reviewing import answered, choose, run, told
from support.scripts import ANSWERED, END_TURN, UNTIL_CANCELLED, ask, gate, say

ODD_NAME = "it's %d\n日本" if sys.platform == "darwin" else os.fsdecode(b"caf\xe9 %d\n#")


def texts(project, *names):
    return [(project / name).read_text() for name in names]


def test_undo_and_redo_survive_a_restart_and_the_agent_hears_only_the_net_effect(
    editor, start, agent, project, turn
):
    write(project, {"a.txt": "1\r\n2\r\n", f"d/{ODD_NAME}": "odd", ".gitignore": "*.log"})
    write(project, {"kept.log": "ignored"})
    editor.command("edit a.txt")
    before = state(project)
    session = turn(editor, "echo 3 >> a.txt; rm -r d; echo > new; chmod +x new; : > .gitignore")
    after = state(project)
    turn(editor, "true")
    assert editor.text().count("changed") == 1
    assert {"4 files changed +2 -2", "  M a.txt +1 -0", "  A new +1 -0"} <= set(editor.said())
    assert "· :Reprise review" in editor.screen()
    editor.go_to("4 files changed")
    assert "R review  U undo" in editor.screen()
    editor.keys("<C-w>h")

    editor.command("split new")
    assert run(editor, "undo") == "reprise: reverted 4 files: “task 1”"
    assert state(project) == before
    assert editor.nvim.funcs.getbufline("a.txt", 1, "$") == ["1", "2"]
    assert "no changes to undo" in run(editor, "undo")
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_text("  A new +1 -0  reverted")
    assert "put back 4 files" in run(later, "redo")
    assert state(project) == after
    assert "nothing to redo" in run(later, "redo")
    turn(later, "true")
    assert (told(agent), "reverted" in later.text()) == ("", False)

    run(later, "undo")
    turn(later, "true")
    assert "Reverted: what you changed for “task 1”, in\n- .gitignore\n- a.txt" in told(agent)
    run(later, "redo")
    turn(later, "true")
    assert "Put back" in told(agent) and "Reverted" not in told(agent)


def test_nothing_is_reverted_while_the_record_for_redo_cannot_be_saved(editor, project, turn):
    write(project, {"a": "0\n"})
    turn(editor, "echo 1 > a")
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db", timeout=30)) as db:
        db.execute("""CREATE TRIGGER refuse BEFORE INSERT ON notes WHEN new.name = 'reverts'
                      BEGIN SELECT raise(ABORT, 'no room'); END""")
        editor.command("Reprise undo")
        assert "no room" in editor.wait_notice("Nothing was reverted")
        assert texts(project, "a") == ["1\n"]
        db.execute("DROP TRIGGER refuse")

    editor.wait_notice("works again")
    assert "nothing to redo" in run(editor, "redo")
    assert "reverted 1 file" in run(editor, "undo")
    assert texts(project, "a") == ["0\n"]


def test_going_back_several_turns_spares_the_users_own_work(editor, project, turn):
    write(project, dict.fromkeys(["first", "twice", "between", "mine", "swap"], "0\n"))
    turn(editor, "echo 1 > first")
    turn(editor, "echo 2 > twice; echo 2 > between; rm swap")
    write(project, {"between": "user\n", "mine": "user\n"})
    turn(editor, "echo 3 > twice; echo 3 >> between; mkdir swap; echo 3 > swap/inner")
    latest = state(project)

    editor.go_to("task 2")
    editor.keys("U")
    assert editor.menu()["prompt"] == "Revert between (changed between the turns)?"
    assert state(project) == latest
    assert choose(editor, "Leave") == "reprise: reverted 3 files, left 1: “task 2” and 1 more"
    found = texts(project, "first", "twice", "between", "mine", "swap")
    assert found == ["1\n", "0\n", "user\n3\n", "user\n", "0\n"]

    assert "“task 1”" in run(editor, "undo")
    assert texts(project, "first") == ["0\n"]
    run(editor, "redo")
    run(editor, "redo")
    assert state(project) == latest


def test_it_asks_about_later_changes_unsaved_edits_and_the_users_saves(editor, agent, project):
    write(project, dict.fromkeys(["plain", "later", "unsaved", "saved", "served"], "0\n"))
    editor.command("edit served")
    served = {"path": str(project / "served")}
    agent.on_prompt(
        "work",
        *(ask("fs/read_text_file", **served), ANSWERED),
        *(ask("fs/write_text_file", **served, content="1\n"), ANSWERED),
        *(("shell", "echo 1 | tee plain later unsaved"), say("Working"), gate("end"), END_TURN),
    )
    editor.call("send", "work")
    editor.wait_text("Working")
    assert "A turn is running" in run(editor, "undo")
    editor.command("edit saved | call setline(1, 'user') | write")
    agent.open_gate("end")
    editor.wait_state("idle")
    assert [line for line in editor.said() if "!" in line] == [
        "  M saved +1 -1  ! you saved it during the turn"
    ]
    write(project, {"later": "2\n"})
    editor.command("edit unsaved | call setline(1, 'typed')")

    editor.command("Reprise undo")
    editor.choose("file by file")
    asked = []
    for answer in ("Revert", "Leave", "Revert"):
        asked.append(editor.menu()["prompt"])
        editor.choose(answer)
    editor.wait_notice("reverted 4 files, left 1")
    assert asked == [
        "Revert later (changed since)?",
        "Revert saved (you saved it during the turn)?",
        "Revert unsaved (has unsaved edits)?",
    ]
    assert texts(project, "plain", "later", "unsaved", "served", "saved") == [
        *["0\n"] * 4,
        "user\n",
    ]
    assert editor.nvim.eval("[getline(1), &modified]") == ["0", 0]
    editor.keys("u")
    assert editor.nvim.current.line == "typed"
    editor.command("edit!")

    write(project, {"plain": "3\n"})
    editor.command("Reprise redo")
    assert editor.menu()["prompt"] == "Overwrite plain (changed since)?"
    choose(editor, "Leave")
    assert texts(project, "plain", "later", "unsaved") == ["3\n", "2\n", "1\n"]
    editor.command("Reprise redo")
    assert editor.menu()["prompt"] == "Overwrite plain (changed since)?"
    assert editor.menu()["labels"][1] == "Overwrite it anyway (cannot be undone)"
    assert "put back 1 file" in choose(editor, "anyway")
    assert texts(project, "plain") == ["1\n"]
    assert "reverted" not in editor.text()
    assert "nothing to redo" in run(editor, "redo")


def test_another_neovims_turn_marks_files_and_its_session_is_undone_from_here(
    editor, start, agent, project, turn
):
    agent.on_prompt("long", say("Working"), gate("end"), ("shell", "echo > ours"), END_TURN)
    editor.call("send", "long")
    editor.wait_text("Working")
    (project / "sub").mkdir()
    other = start(cwd=project / "sub")
    theirs = turn(other, "echo > theirs")
    assert "  A theirs +1 -0  ! another session may have changed it" in other.said()
    agent.open_gate("end")
    editor.wait_state("idle")
    assert editor.said()[-2:] == [
        "  A ours +1 -0",
        "  A sub/theirs +1 -0  ! another session may have changed it",
    ]
    editor.command("Reprise undo")
    choose(editor, "Leave")
    assert sorted(state(project)) == ["sub", "sub/theirs"]

    turn(other, "echo > alone")
    assert other.said()[-1] == "  A alone +1 -0"
    editor.call("open", theirs)
    assert "reverted 1 file" in run(editor, "undo")
    assert "put back 1 file" in run(editor, "redo")
    editor.command("Reprise review")
    editor.wait_text("alone", "reprise-review")

    editor.command("tabclose | Reprise new")
    agent.on_prompt("wait", say("Waiting"), gate("undone"), ("shell", "echo > own"), END_TURN)
    editor.call("send", "wait")
    editor.wait_text("Waiting")
    assert "reverted 1 file" in run(other, "undo")
    agent.open_gate("undone")
    editor.wait_state("idle")
    assert editor.said()[-2:] == [
        "  A own +1 -0",
        "  D sub/alone +0 -1  ! another session may have changed it",
    ]


def test_a_turn_that_is_cancelled_or_killed_can_be_undone(editor, start, agent, project):
    agent.on_prompt("slow", ("shell", "echo > made"), say("Working"), UNTIL_CANCELLED)
    editor.call("send", "slow")
    editor.wait_text("Working")
    both = "require('reprise').cancel(); vim.cmd.Reprise('undo')"
    assert "reverted 1 file" in answered(editor, lambda: editor.lua(both))
    assert state(project) == {}

    editor.call("send", "slow")
    editor.wait(lambda: editor.text().count("Working") == 2)
    session = editor.status()["id"]
    editor.kill()
    later = start()
    later.call("open", session)
    later.command("Reprise undo")
    assert later.menu()["prompt"] == "Revert made (may have changed after the turn)?"
    choose(later, "Revert")
    assert state(project) == {}
    assert later.text().count("1 file changed") == 2


def test_it_asks_about_an_autosave_and_unsaved_edits_that_the_agent_saved(editor, agent, project):
    write(project, dict.fromkeys(["auto", "served"], "0\n"))
    editor.command("edit served | call setline(1, 'typed') | edit auto")
    editor.command("autocmd InsertLeave <buffer> silent! update")
    served = {"path": str(project / "served")}
    agent.on_prompt(
        "work",
        *(ask("fs/read_text_file", **served), ANSWERED),
        *(ask("fs/write_text_file", **served, content="typed\n1\n"), ANSWERED),
        *(say("Served"), gate("end"), END_TURN),
    )
    editor.call("send", "work")
    editor.wait_text("Served")
    editor.keys("omine<Esc>")
    editor.wait(lambda: texts(project, "auto") == ["0\nmine\n"])
    agent.open_gate("end")
    editor.wait_state("idle")
    assert editor.text().count("you saved it during the turn") == 2


def test_ignored_files_that_were_moved_or_are_in_the_way(editor, project, turn):
    write(project, {".gitignore": "/web/.env\n", "web/.env": "the only copy\n"})
    turn(editor, "mv web frontend")
    editor.command("Reprise undo")
    assert "frontend/.env (may be an ignored file" in editor.menu()["prompt"]
    editor.lua("menus = {}")

    write(project, {".gitignore": "*.pyc", "tool": "a file\n"})
    turn(editor, "echo > earlier")
    turn(editor, "rm tool; mkdir tool; echo > tool/x.pyc")
    failure = run(editor, "undo")
    assert "tool (a folder with other files in it" in failure
    assert "press U on an earlier turn" in failure
    editor.go_to("task 2")
    editor.keys("U")
    assert editor.menu()["prompt"] == "1 file cannot be restored. Go on with the undo?"
    assert (project / "earlier").exists()
    assert "reverted 1 file, left 1" in choose(editor, "Restore the other file")
    assert not (project / "earlier").exists()


# Runs the host's program, but stalls just before it puts one file in place.


def test_a_kill_in_the_middle_of_an_undo_keeps_the_redo(start, home, project, turn):
    write(project, {f"f{number:02}": "old\n" for number in range(70)})
    editor = start(python=python_that_stalls_at("f64", home))
    session = turn(editor, "echo new | tee f*")
    write(project, {"f00": "my later work\n"})
    latest = state(project)
    editor.command("Reprise undo")
    editor.choose("anyway")
    editor.wait(lambda: texts(project, "f63", "f64") == ["old\n", "new\n"])
    os.kill(editor.host_pid(), signal.SIGKILL)
    editor.kill()

    later = start()
    later.call("open", session)
    later.wait_text("70 files changed")
    assert "put back 64 files" in run(later, "redo")
    assert state(project) == latest


@pytest.mark.parametrize("command", ["undo", "handoff"])
def test_retry_does_not_miss_the_context_that_we_added(editor, turn, command):
    turn(editor, "echo > new")
    editor.command(f"Reprise {command}")
    editor.wait_text("reverted" if command == "undo" else "Continues")
    editor.ask("go on")
    assert any(line.startswith("+ ") for line in editor.said())

    editor.command("Reprise retry")
    editor.wait_text("go on", "reprise-prompt")
    assert [notice for notice in editor.notices() if "no longer attached" in notice] == []
