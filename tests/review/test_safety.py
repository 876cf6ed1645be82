"""Undo destroys nothing unasked, and skips nothing unsaid."""

import pytest

from checkpoints.folders import commit, git, state, write
from review.walk import Walk, WorktreeWalk
from support.reviewing import choose, run
from support.scripts import ANSWERED, END_TURN, ask, gate, say, tool


def edit(path, text):
    """The steps of an edit that the agent reports, and makes itself."""
    diff = {"type": "diff", "path": str(path), "oldText": "0\n", "newText": text}
    report = tool(path.name, "Edit", kind="edit", status="completed", content=[diff])
    return ("shell", f"printf '{text}' > {path}"), report


@pytest.mark.parametrize("seeds", [range(start, start + 10) for start in (0, 10, 20, 75)], ids=str)
def test_random_turns_and_user_actions_lose_nothing(tmp_path, home, monkeypatch, seeds):
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home))
    for seed in seeds:
        (folder := tmp_path / f"seed-{seed}").mkdir()
        Walk(folder, seed).run()


def test_random_turns_merges_and_discards_lose_nothing(tmp_path):
    merges = 0
    for seed in range(4):
        (folder := tmp_path / f"seed-{seed}").mkdir()
        (walk := WorktreeWalk(folder, seed)).run()
        merges += walk.merges
    assert merges


def test_a_save_that_the_agent_moved_is_left_under_its_new_name(editor, agent, project):
    write(project, {"old.py": "0\n"})
    moves = ("shell", "mv old.py new.py; echo 1 > plain")
    agent.on_prompt("work", say("Working"), gate("saved"), moves, END_TURN)
    editor.call("send", "work")
    editor.wait_text("Working")
    editor.command("edit old.py | call append(1, 'my work') | write")
    editor.sessions()  # The host has heard of the save.
    agent.open_gate("saved")
    editor.wait_state("idle")
    editor.command("Reprise undo")
    assert editor.menu()["labels"][3:] == [
        "Stop: leave everything as it is",
        "· new.py (holds text that you saved)",
        "· old.py (you saved it during the turn)",
    ]
    editor.choose("Leave")
    editor.wait_notice("reverted 1 file, left 2")
    assert state(project).keys() == {"new.py"}
    assert (project / "new.py").read_text() == "0\nmy work\n"


def test_the_only_copy_of_an_ignored_file_is_not_deleted_unasked(editor, project, turn):
    write(project, {".gitignore": "data/", "data/r.csv": "1,2\n"})
    turn(editor, "mv data/r.csv r.csv")
    editor.command("Reprise undo")
    assert editor.menu()["prompt"] == "Revert r.csv (may be an ignored file that was moved)?"
    choose(editor, "Leave")
    assert (project / "r.csv").read_text() == "1,2\n"


def test_newly_ignored_files_nested_repositories_and_modes_are_undone(editor, project, turn):
    write(project, dict.fromkeys(["notes.md", "config.json", "api/main.py", "key"], "0\n"))
    (project / "key").chmod(0o600)
    commit(project / "api")
    commands = [
        "echo 1 > notes.md",
        "echo 1 > api/main.py",
        "echo config.json > .gitignore; echo 1 > config.json",
        "umask 22; echo 1 > new; mv new key",
    ]
    states = []
    for command in commands:
        states.append(state(project))
        turn(editor, command)
    assert editor.said()[-1] == "  M key +1 -1  600 → 644"
    while states:
        assert f"“task {len(states)}”" in run(editor, "undo")
        assert state(project) == states.pop()


@pytest.mark.parametrize("second", ["a", "b"])
def test_a_turn_that_was_stashed_during_an_undo_is_the_next_to_go(editor, project, turn, second):
    write(project, {"a": "0\n", "b": "0\n", "c": "0\n"})
    commit(project)
    turn(editor, "echo 1 | tee a > c")
    between = [(project / name).read_text() for name in "abc"]
    turn(editor, f"echo 2 > {second}")
    git(project, "-c", "user.name=t", "-c", "user.email=t", "stash")
    editor.command("Reprise undo")
    if second == "a":
        assert "left 1" in choose(editor, "Leave")
    else:
        editor.wait_notice("already undone on disk: “task 2”")
    git(project, "stash", "pop")
    assert run(editor, "undo") == "reprise: reverted 1 file: “task 2”"
    assert [(project / name).read_text() for name in "abc"] == between


def test_a_change_that_is_back_among_further_edits_is_not_passed_over(editor, project, turn):
    write(project, {"a": "0\n", "b": "0\n"})
    turn(editor, "echo 1 > a")
    turn(editor, "echo agent >> b")
    run(editor, "undo")
    write(project, {"b": "0\nagent\nuser\n"})
    editor.command("Reprise undo")
    assert editor.menu()["prompt"] == "Revert b (changed since)?"
    choose(editor, "Leave")
    write(project, {"b": "0\nagent\nuser, again\n"})
    editor.command("Reprise undo")
    assert "“task 1”" in choose(editor, "Revert “task 1” anyway")


def test_a_file_that_was_left_does_not_hide_an_earlier_turn_that_is_back(editor, project, turn):
    turn(editor, "echo 1 > other")
    turn(editor, "echo 2 > a")
    run(editor, "undo")
    turn(editor, "echo 3 > a")
    write(project, {"a": "2\n"})
    editor.command("Reprise undo")
    choose(editor, "Leave")
    editor.command("Reprise undo")
    assert "“task 2”" in choose(editor, "Revert “task 2” anyway")


def test_an_earlier_undo_does_not_make_the_users_text_ours_to_replace(editor, project, turn):
    turn(editor, "echo agent > a")
    write(project, {"a": "user\n"})
    turn(editor, "echo agent > a")
    run(editor, "undo")
    editor.command("Reprise undo")
    assert editor.menu()["prompt"] == "Revert a (changed since)?"


def test_a_turn_that_changed_only_ignored_files_is_not_passed_over_unsaid(
    editor, agent, project, turn
):
    write(project, {".gitignore": ".env", ".env": "0\n"})
    turn(editor, "echo 1 > a")
    agent.on_prompt("secret", *edit(project / ".env", "1\n"), END_TURN)
    editor.ask("secret")
    assert editor.said()[-1] == "! Undo does not cover .env, which this turn changed."
    editor.command("Reprise undo")
    assert editor.menu() == {
        "prompt": "A later turn is not undone. Go further back?",
        "labels": [
            "Leave everything alone",
            "Revert “task 1” anyway",
            "· “secret” (no snapshot of .env)",
        ],
    }
    assert "“task 1”" in choose(editor, "anyway")


@pytest.mark.parametrize("path", [".env", "data/r.csv"])
@pytest.mark.parametrize("overwrite", [": >", "echo new >"])
def test_the_copy_of_an_ignored_file_that_was_overwritten_is_not_deleted_unasked(
    editor, agent, project, path, overwrite
):
    write(project, {".gitignore": ".env\ndata/", path: "mine\n"})
    command = f"cat {path} > copy; {overwrite} {path}"
    call = tool("run", command, kind="execute", status="completed")
    agent.on_prompt("work", call, ("shell", command), END_TURN)
    editor.ask("work")
    editor.command("Reprise undo")
    assert editor.menu()["prompt"] == "Revert copy (may be an ignored file that was moved)?"
    assert choose(editor, "Leave").endswith(f"There is no snapshot of {path}.")
    assert (project / "copy").read_text() == "mine\n"


def test_undo_names_all_that_it_could_not_revert_beside_what_it_did(editor, agent, project):
    write(project, {".gitignore": "*.env", "a.env": "0\n", "b.env": "0\n", "../outside": "0\n"})
    outside, command = project.resolve().with_name("outside"), "echo 1 > new; mv new b.env"
    edits = [step for path in ("a", "a.env", outside) for step in edit(project / path, "1\n")]
    call = tool("run", command, kind="execute", status="completed")
    agent.on_prompt("work", *edits, call, ("shell", command), END_TURN)
    editor.ask("work")
    editor.command("Reprise undo")
    told = choose(editor, "anyway")
    assert told.startswith("reprise: reverted 1 file: “work”. There is no snapshot of ")
    assert all(name in told for name in ("a.env", "b.env", str(outside)))


def test_a_turn_whose_files_were_all_left_is_not_passed_over_unsaid(editor, project, turn):
    for name in "abc":
        turn(editor, f"echo agent > {name}")
    write(project, {"c": "user\n"})
    editor.command("Reprise undo")
    choose(editor, "Leave")
    editor.wait_text("A c +1 -0  left")
    editor.command("Reprise undo")
    assert editor.menu()["labels"][1:] == [
        "Revert “task 2” anyway",
        "· “task 3” (you left its files alone)",
    ]
    assert state(project).keys() == {"a", "b", "c"}
    assert "“task 2”" in choose(editor, "anyway")
    assert "“task 1”" in run(editor, "undo")
    assert state(project).keys() == {"c"}


def test_sessions_in_one_folder_each_list_what_they_reported(editor, start, agent, project):
    write(project, dict.fromkeys("abc", "0\n"))
    editors = {"a": editor, "b": start(), "c": start()}
    for name, each in editors.items():
        served = ask("fs/write_text_file", path=str(project / name), content="1\n"), ANSWERED
        steps = served if name == "c" else edit(project / name, "1\n")
        agent.on_prompt(name, say("Begun"), gate("go"), *steps, say("Made"), gate(name), END_TURN)
        each.call("send", name)
        each.wait_text("Begun")
    agent.open_gate("go")
    for each in editors.values():
        each.wait_text("Made")
    for name, each in editors.items():
        agent.open_gate(name)
        each.wait_state("idle")
        assert each.said()[-2:] == ["1 file changed +1 -1", f"  M {name} +1 -1"]
    editor.command("Reprise review")
    editor.wait_text("M a", "reprise-review")
    assert "M b" not in editor.text("reprise-review")
    assert "reverted 1 file" in run(editors["b"], "undo")
    assert [(project / name).read_text() for name in "abc"] == ["1\n", "0\n", "1\n"]


@pytest.mark.parametrize("runs_commands", [False, True])
def test_another_programs_edit_is_doubted_if_the_agent_ran_no_command(
    editor, agent, project, runs_commands
):
    other = tool("other", "make", kind="execute" if runs_commands else "read", status="completed")
    agent.on_prompt("work", *edit(project / "a", "1\n"), other, ("shell", "echo > b"), END_TURN)
    editor.ask("work")
    mark = "" if runs_commands else "  ! the agent did not report it"
    assert editor.said()[-2:] == ["  A a +1 -0", f"  A b +1 -0{mark}"]


def test_every_question_fits_a_narrow_screen_and_keeps_the_files_names(editor, project, turn):
    names = [f"{'深い/deep/' * 12}file {number}.txt" for number in range(7)]
    write(project, dict.fromkeys(names, "0\n"))
    turn(editor, 'find . -type f -exec sh -c \'echo 1 > "$1"\' - {} ";"')
    write(project, dict.fromkeys(names, "2\n"))
    editor.command("Reprise undo")
    overview = editor.menu()
    editor.choose("file 2.txt (changed since)")
    assert overview["labels"][-1] == "· and 2 more"
    assert editor.menu()["prompt"].endswith("deep/file 2.txt (changed since)?")
    for line in (overview["prompt"], *overview["labels"], editor.menu()["prompt"]):
        assert editor.nvim.api.strwidth(line) <= 68

    editor.choose("Revert it anyway")
    editor.choose("Stop: leave everything")
    editor.command("set lines=24 | Reprise undo")
    assert len(editor.menu()["labels"]) == 7
    editor.choose("Stop: leave everything")
    assert "nothing to redo" in run(editor, "redo")
    assert {(project / name).read_text() for name in names} == {"2\n"}
    assert editor.lua("return #menus") == 0
