import os
import time

from checkpoints.folders import write
from support.reviewing import run


def test_a_folder_past_the_limits_gets_one_notice_and_is_tried_again_on_request(
    start, project, turn
):
    write(project, {"huge.bin": "x" * 20_000})
    editor = start(checkpoints={"max_file_mb": 0.01})
    turn(editor, "echo 1 > a")
    assert "'huge.bin' is larger than" in run(editor, "undo")
    write(project, {".gitignore": "*.bin"})
    turn(editor, "echo 2 > a")
    assert editor.text().count("'huge.bin' is larger than") == 1
    assert "changed" not in editor.text()

    assert "No finished turn" in run(editor, "review")
    turn(editor, "echo 3 > a")
    run(editor, "undo")
    assert (project / "a").read_text() == "2\n"


def test_a_machine_without_git_gets_one_notice(start, home):
    editor = start(env={"PATH": str(home)})
    editor.ask("one")
    editor.ask("two")
    assert editor.text().count("Checkpoints need git") == 1
    assert "Answer 2" in editor.text()
    assert editor.notices() == []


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
