""":Reprise merge, through a real Neovim."""

import os
import signal
from pathlib import Path

from review.stalling import python_that_stalls_at
from support.repositories import contents, git, repository, write
from support.reviewing import answered, choose, run, told, wait_at
from support.scripts import END_TURN, gate, say

TEXT = "".join(f"line {number}\n" for number in range(1, 13))


def in_worktree(editor):
    editor.command("Reprise worktree")
    editor.wait_state("draft")
    return Path(editor.status()["cwd"])


def test_a_merge_is_listed_reviewed_undone_and_repeated(start, project, agent, turn):
    repository(project, {"top": TEXT, "src/a": "0\n"})
    write(project, {"top": TEXT.replace("line 6", "days of work")})
    editor, before = start(cwd=project / "src"), contents(project)
    editor.command("edit ../top")
    assert "has no worktree" in (editor.ask("hello") and run(editor, "merge"))
    folder = in_worktree(editor)
    turn(editor, "sed -i.x '1s/.*/first/; $s/.*/last/' ../top; rm ../top.x; echo 1 > a")
    assert contents(project) == before

    assert run(editor, "merge").startswith("reprise: merged 2 files into ")
    editor.wait_text("2 files merged into …/project")
    assert contents(project) == contents(folder.parent)
    assert editor.lua("return vim.fn.getbufline('../top', 1)") == ["first"]
    assert "reverted 2 files: the merge into the main folder" in run(editor, "undo")
    assert contents(project) == before and (folder / "a").read_text() == "1\n"
    assert "put back 2 files" in run(editor, "redo")

    editor.go_to("M top")
    editor.keys("R")
    wait_at(editor, "top", "first")
    assert editor.nvim.eval("expand('%:p')") == str(project / "top")
    editor.keys("do")
    wait_at(editor, "top", "last")
    editor.keys("dp")
    assert "staged 1 file" in answered(editor, lambda: editor.keys("dS"))
    assert git(project, "show", ":top") + "\n" == TEXT.replace("line 12", "last")
    editor.keys("q")
    turn(editor, "echo 2 > b")
    assert told(agent) == ""
    said = run(editor, "merge")
    assert "merged 1 file" in said and "What you took back in top stays out" in said
    assert (project / "top").read_text().startswith("line 1\n")

    editor.go_to("task 2")
    editor.keys("U")
    assert "in the main folder" in editor.menu()["labels"][-1]
    choose(editor, "anyway")
    assert (project / "src/b").exists() and not (folder / "b").exists()
    editor.command("Reprise fork")
    editor.ask("go on")
    assert "merged 1 file" in run(editor, "merge")  # from where the first session left off
    assert not (project / "src/b").exists()
    assert "also has your uncommitted changes to top" in run(editor, "merge branch kept")
    assert git(project, "show", "kept:src/a") == "1"
    assert "takes `all`, `branch` and a name" in run(editor, "merge branch")
    editor.command("Reprise discard")
    assert "discarded" in choose(editor, "Discard") and not folder.exists()
    assert "reverted 1 file" in run(editor, "undo") and (project / "src/b").exists()


def test_unsaved_buffers_and_running_turns_hold_it_up(start, project, agent, turn):
    repository(project, {"a": TEXT, "b": "0\n"})
    editor, other = start(), start()
    folder = in_worktree(editor)
    turn(editor, "echo more >> a")
    agent.on_prompt("slow", say("Working"), gate("end"), END_TURN)
    other.call("send", "slow")
    other.wait_text("Working")
    assert "A turn is running in the main folder" in run(editor, "merge")
    agent.open_gate("end")
    other.wait_state("idle")

    for path in (project / "a", folder / "b"):
        editor.command(f"tabedit {path} | call setline(1, 'typed') | tabfirst")
    editor.command("Reprise merge")
    assert editor.menu()["labels"][-1] == "· b (has unsaved edits)"
    editor.choose("without those edits")
    assert editor.menu()["labels"][2:] == ["· a (has unsaved edits)"]
    assert (project / "a").read_text() == TEXT
    assert "merged 1 file" in choose(editor, "Save")
    assert (project / "a").read_text() == TEXT.replace("line 1\n", "typed\n") + "more\n"
    editor.command("Reprise merge")
    assert "merged 1 file" in choose(editor, "Save")
    assert (project / "b").read_text() == "typed\n"


def test_conflicts_are_resolved_in_diff_mode_or_by_the_agent(editor, project, agent, turn):
    repository(project, {"a": TEXT, "b": "0\n", "c": "0\n"})
    git(project, "config", "merge.conflictStyle", "diff3")
    folder = in_worktree(editor)
    turn(editor, "sed -i.x '1s/.*/theirs/; $s/.*/theirs/' a; rm a.x c; echo theirs > b")
    mine = TEXT.replace("line 1\n", "mine\n").replace("line 12", "mine")
    write(project, {"a": mine, "b": "mine\n", "c": "mine\n"})
    before = contents(project)
    editor.command("Reprise merge")
    assert editor.menu()["labels"][3:] == [
        "· a (both changed the same lines)",
        "· b (both changed the same lines)",
        "· c (changed in main, deleted in worktree)",
    ]
    editor.choose("diff mode")
    assert editor.menu()["prompt"].startswith("c (changed") and contents(project) == before
    assert editor.menu()["labels"][0].startswith("Stop")
    editor.choose("Delete it")
    wait_at(editor, "a", "<<<<<<< main folder")
    assert [window.buffer[0] for window in editor.nvim.current.tabpage.windows][::2] == [
        "mine",
        "theirs",
    ]
    assert "reverted 3 files" in run(editor, "undo")
    editor.wait(lambda: len(editor.nvim.tabpages) == 1)
    assert contents(project) == before
    run(editor, "redo")
    editor.command("Reprise merge")
    wait_at(editor, "a", "<<<<<<< main folder")
    editor.keys("d<LT>d=:write<CR>")
    wait_at(editor, "b", "<<<<<<< main folder")
    editor.keys("q")
    assert "the last merge has conflicts to resolve in 1 file" in run(editor, "merge")
    wait_at(editor, "b", "<<<<<<< main folder")
    assert "all conflicts are resolved" in answered(editor, lambda: editor.keys("d>:write<CR>"))
    assert contents(project) == {"a": f"{mine}theirs\n".encode(), "b": b"theirs\n"}
    assert len(editor.nvim.tabpages) == 1
    assert editor.lua("return vim.api.nvim_buf_get_keymap(vim.fn.bufadd(...), 'n')", "b") == []
    assert "nothing new" in run(editor, "merge")

    write(project, {"b": "mine again\n"})
    turn(editor, "echo theirs again > b")
    editor.command("Reprise merge")
    editor.choose("Have the agent")
    editor.wait_text("2 files merged from the main folder")
    editor.wait_text("b: both changed the same lines")
    editor.wait_state("idle")
    assert "conflicts left in b" in run(editor, "merge")
    turn(editor, "echo both > b")
    assert "merged 1 file" in run(editor, "merge")
    assert contents(project) == contents(folder) and (project / "b").read_text() == "both\n"


def test_a_draft_merges_hand_edits_and_asks_about_the_users_work(start, project, agent):
    name = "installation-guide.txt"
    repository(project, {name: "old\n"})
    write(project, {"notes": "days of work\n"})
    editor = start()
    editor.command("set columns=80")
    folder = in_worktree(editor)
    assert "nothing new" in run(editor, "merge") and editor.status()["draft"]
    mine, theirs = "Mine\n=======\nmy text\n", "Theirs\n\nMore\n=======\n"
    write(project, {name: mine})
    write(folder, {name: theirs})
    git(folder, "clean", "-fq")
    assert "The branch kept has" in run(editor, "merge branch kept")

    for key, text in (("d<LT>", mine), ("d>", theirs)):
        editor.command("Reprise merge")
        labels = editor.menu()["labels"]
        assert labels[0].startswith("Stop") and labels[3:] == ["· notes (deleted in the worktree)"]
        editor.choose("keep my work")
        editor.choose("diff mode")
        editor.wait(lambda: len(editor.nvim.tabpages) == 2)
        assert name in editor.lua("return vim.wo.winbar")
        answered(editor, lambda key=key: editor.keys(f"{key}:write<CR>"))
        assert contents(project) == {name: text.encode(), "notes": b"days of work\n"}
    session = editor.status()["id"]
    editor.ask("hello")
    assert [(row["id"], row["title"]) for row in editor.sessions()] == [
        (session, f"Work in {folder.name}")
    ]


def test_a_worktree_without_a_session_is_merged_from_its_tab_page(editor, project):
    repository(project, {"a": "0\n"})
    folder = in_worktree(editor)
    write(folder, {"a": "by hand\n"})
    editor.command("Reprise new")
    editor.wait_notice("has no session now")
    editor.command(f"Reprise visit {folder.name}")
    editor.wait(lambda: len(editor.nvim.tabpages) == 2)
    assert "merged 1 file" in run(editor, "merge") and contents(project) == {"a": b"by hand\n"}
    assert "reverted 1 file" in run(editor, "undo") and contents(project) == {"a": b"0\n"}


def test_a_merge_that_was_killed_is_told_of_and_finished(start, home, project, turn):
    repository(project, {"first": "old\n", "second": "old\n"})
    editor = start(python=python_that_stalls_at("second", home))
    in_worktree(editor)
    session = turn(editor, "echo new | tee first second")
    editor.command("Reprise merge")
    editor.wait(lambda: (project / "first").read_text() == "new\n")
    os.kill(editor.host_pid(), signal.SIGKILL)
    editor.kill()

    later = start()
    later.call("open")
    later.wait_notice("A merge was cut off, in “task 1”")
    later.call("open", session)
    later.wait_text("Not all are written")
    assert "finished the merge" in run(later, "merge")
    assert contents(project) == {"first": b"new\n", "second": b"new\n"}
    later.wait(lambda: "Not all are written" not in later.text())


def test_a_rewind_leaves_merges_to_the_next_merge_and_its_branch_can_undo_them(
    editor, project, turn
):
    repository(project, {"a": "0\n"})
    in_worktree(editor)
    for name in "ab":
        original = turn(editor, f"echo new > {name}")
        assert "merged 1 file" in run(editor, "merge")
    editor.call("rewind", {"turn": 2, "files": True})
    choose(editor, "anyway")
    editor.wait(lambda: editor.status()["id"] != original)
    editor.wait_state("idle")
    assert "merged 1 file" in run(editor, "merge") and contents(project) == {"a": b"new\n"}
    for expected in ({"a": b"new\n", "b": b"new\n"}, {"a": b"0\n", "b": b"new\n"}):
        assert "the merge into" in run(editor, "undo") and contents(project) == expected


def test_a_deleted_sessions_merges_still_count(editor, project, turn):
    repository(project, {"a": "0\n"})
    in_worktree(editor)
    turn(editor, "echo good > a")
    original = turn(editor, "echo bad > b")
    assert "merged 2 files" in run(editor, "merge")
    editor.call("rewind", {"turn": 2, "files": True})
    choose(editor, "anyway")
    editor.wait(lambda: editor.status()["id"] != original)
    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = false })", original)
    editor.wait(lambda: len(editor.sessions()) == 1)
    assert "merged 1 file" in run(editor, "merge") and contents(project) == {"a": b"good\n"}


def test_a_guests_discard_minds_all_buffers_and_outlasts_the_session(start, agent, project):
    repository(project, {"a": "0\n"})
    holder, guest, third = start(on_quit="continue"), start(), start()
    in_worktree(holder)
    agent.on_prompt("work", say("Begun."), gate("gone"), ("shell", "echo 1 > a"))
    holder.call("send", "work")
    holder.wait_text("Begun.")
    session, top = holder.status()["id"], Path(holder.status()["cwd"])
    for each in guest, third:
        each.call("open", session)
        each.wait_state("running")
    holder.leave("quit")
    agent.open_gate("gone")
    guest.wait_state("idle")
    third.command(f"tabedit {top}/a | call setline(1, 'mine') | doautocmd SafeState")
    third.sessions()
    assert "a has unsaved edits" in run(guest, "discard")
    third.quit()
    assert "brings it back" in run(guest, "discard") and not top.exists()
