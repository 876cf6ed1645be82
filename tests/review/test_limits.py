import os
import resource
import signal
import time

import pytest

from checkpoints.folders import state, write
from support.reviewing import choose, run
from support.scripts import DEFAULT, END_TURN, UNTIL_CANCELLED, gate, say

needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only on Linux")


def test_a_large_file_is_left_out_by_name_in_each_session_and_the_rest_is_covered(
    start, project, turn
):
    editor = start(checkpoints={"max_file_mb": 0.01})
    turn(editor, "head -c 20000 /dev/zero > huge.bin; echo 1 > a")
    turn(editor, "echo 2 > a")
    assert editor.text().count("huge.bin") == 1
    assert "Undo leaves out huge.bin: larger than 0.01 MB." in editor.text()
    assert run(editor, "undo") == "reprise: reverted 1 file: “task 2”"
    assert run(editor, "undo").endswith("“task 1”. There is no snapshot of huge.bin.")

    editor.command("Reprise new")
    turn(editor, "echo 3 > a")
    assert "Undo leaves out huge.bin" in editor.text()
    turn(editor, "rm huge.bin")
    assert "Undo does not cover huge.bin, which this turn changed." in editor.text()
    editor.command("Reprise undo")
    assert editor.menu()["labels"][-1] == "· “task 4” (no snapshot of huge.bin)"
    assert choose(editor, "anyway") == "reprise: reverted 1 file: “task 3”"


def limit_files(editor, size):
    """To the host, a disk on which nothing larger fits."""
    resource.prlimit(editor.host_pid(), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@needs_prlimit
def test_a_snapshot_that_does_not_fit_is_removed_and_undo_does_not_pass_its_turn_unsaid(
    editor, project, turn
):
    turn(editor, "echo 1 > first")
    objects = "checkpoints/*.git/objects/*/*"
    earlier = set(editor.data_dir.glob(objects))
    write(project, {"big": os.urandom(4_000_000), "d/small": "stored before the big one"})
    limit_files(editor, 3_000_000)
    turn(editor, "echo 2 > second")
    turn(editor, "echo 3 > second")
    assert editor.text().count("The chat goes on without undo") == 1
    assert set(editor.data_dir.glob(objects)) == earlier
    assert not list(editor.data_dir.glob("checkpoints/*.git/scratch"))

    (project / "big").unlink()
    turn(editor, "echo 4 > second")
    assert "“task 4”" in run(editor, "undo")
    editor.command("Reprise undo")
    assert editor.menu()["prompt"] == "2 later turns are not undone. Go further back?"
    editor.choose("Leave")
    assert (project / "first").exists()


@needs_prlimit
def test_an_undo_that_does_not_fit_changes_nothing(editor, project, turn):
    write(project, {"a": "0\n", "big": bytes(4_000_000)})
    before = state(project)
    turn(editor, "echo 1 > a; mv big moved")
    after = state(project)
    limit_files(editor, 3_000_000)
    assert "No file was changed, because of big" in run(editor, "undo")
    assert state(project) == after
    assert "nothing to redo" in run(editor, "redo")
    limit_files(editor, resource.RLIM_INFINITY)
    assert "reverted 3 files" in run(editor, "undo")
    assert state(project) == before


def test_a_machine_without_git_gets_one_notice(start, home):
    editor = start(env={"PATH": str(home)})
    editor.ask("one")
    editor.ask("two")
    assert editor.text().count("Checkpoints need git") == 1
    assert "Answer 2" in editor.text()
    assert editor.notices() == []
    editor.command("Reprise new")
    editor.ask("three")
    assert "Checkpoints need git" in editor.text()


def test_checkpoints_are_pruned_by_age_and_go_with_their_session(editor, start, turn):
    session = turn(editor, "echo 1 > a")
    editor.quit()
    store = editor.data_dir / "checkpoints"
    old = list(store.glob("*.git/refs/*/*"))
    for ref in old:
        os.utime(ref, (0, time.time() - 3 * 24 * 3600))

    later = start(checkpoints={"keep_days": 2})
    later.call("open", session)
    turn(later, "echo 2 > b")
    later.wait(lambda: not any(ref.exists() for ref in old))
    later.go_to("task 1")
    assert "have been pruned" in run(later, "review")
    later.command("Reprise review session")
    later.wait(lambda: "(1 more pruned)" in later.screen())

    later.command("Reprise delete")
    later.choose("from this history")
    later.wait(lambda: not list(store.glob("*.git")))


def test_the_folder_is_read_while_the_agent_starts_and_what_changes_meanwhile_is_no_edit_of_its(
    editor, agent, project
):
    agent.on("session/new", gate("made"), DEFAULT)
    agent.on_prompt("work", ("shell", "echo agent > theirs"), END_TURN)
    editor.call("send", "work")
    editor.wait(lambda: any(editor.data_dir.glob("checkpoints/*")))
    (project / "mine").write_text("user\n")
    agent.open_gate("made")
    editor.wait_text("1 file changed")
    editor.wait_state("idle")
    editor.command("Reprise undo")
    editor.wait_notice("reverted 1 file")
    assert [file.name for file in project.iterdir()] == ["mine"]


def test_a_send_while_the_folder_is_away_does_not_cost_a_cut_off_turn_its_undo(
    start, project, agent, tmp_path
):
    write(project, {"a": "old\n"})
    agent.on_prompt("cut", ("shell", "echo new > a"), say("Halfway"), UNTIL_CANCELLED)
    first = start()
    first.call("send", "cut")
    first.wait_text("Halfway")
    os.kill(first.host_pid(), signal.SIGKILL)
    first.kill()
    (away := tmp_path / "away").mkdir()
    project.rename(away / "project")

    later = start(cwd=tmp_path / "home")
    later.call("open", later.sessions()[0]["id"])
    later.wait_state("stored")
    later.call("send", "again")
    later.wait_state("waiting")
    later.command("Reprise cancel")
    later.wait(lambda: "Kept, not sent" in later.text() and not later.status()["requests"])
    (away / "project").rename(project)
    later.command("Reprise undo")
    asked = later.wait(lambda: later.lua("return menus[1] and menus[1].prompt"))
    assert asked == "Revert a (may have changed after the turn)?"
