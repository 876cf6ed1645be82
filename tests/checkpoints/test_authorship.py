import os
import subprocess
import time

import pytest

from checkpoints.folders import commit, turn, write
from reprise_nvim.checkpoints import authorship, capture, engine, traces
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.scan import Scan
from reprise_nvim.checkpoints.values import Report

MINE = "my first line\nmy second line\n"


def shell(root, command):
    subprocess.run(command, shell=True, cwd=root, check=True)


def reported(root, *names, **details):
    return Report(frozenset(os.path.realpath(root / name) for name in names), **details)


@pytest.mark.parametrize(
    "command",
    [
        "mv old new",
        "sed s/first/1st/ old > new; rm old",
        "cat old >> new; echo stub > old",
    ],
)
def test_the_users_save_is_recognised_under_any_name(session, root, command):
    write(root, {"old": "import os\n"})
    with turn(session) as played:
        write(root, {"old": "import os\n" + MINE})
        played.watch.saves.note(os.path.realpath(root / "old"))
        shell(root, f"{command}; echo import os > plain")
    assert played.recorded.marks == {"old": authorship.SAVED, "new": authorship.HOLDS_SAVED}


def test_with_no_editor_only_what_the_agent_has_spelt_out_is_taken_for_its_own(session, root):
    names = ("edited", "formatted", "mixed", "scripted", "named", "unnamed", "shortened")
    write(root, dict.fromkeys(names, "x = one + two\n") | {"moved": "as it was\n"})
    edits = [(os.path.realpath(root / name), "two", "three") for name in names[:3]]
    script = "printf 'a\\nb\\n' >> scripted; cat named"
    report = reported(root, *names[:3], commands=(script,), absent_since=0, diffs=edits)
    with turn(session, report) as played:
        shell(root, f"{script}; mv moved there; echo mine | tee -a named unnamed > new")
        write(root, {"edited": "x = one + three\n", "formatted": "x = (\n  one + three\n)\n"})
        write(root, {"mixed": "x = one + three  # mine\n", "shortened": "x = one\n"})
    doubted = ("mixed", "named", "unnamed", "new", "shortened")
    assert played.recorded.marks == dict.fromkeys(doubted, authorship.UNWATCHED)


def test_a_save_that_was_moved_before_we_heard_of_it_could_be_anywhere(session, root):
    with turn(session) as played:
        write(root, {"new": MINE})
        played.watch.saves.note(os.path.realpath(root / "old"))
    assert played.recorded.marks == {"new": authorship.HOLDS_SAVED}


@pytest.mark.parametrize(
    "command",
    [
        "mv data/deep/r.csv r.csv",
        "mv ../outside r.csv",
        "mv data/deep/r.csv covered; echo more >> covered",
        "sed s/first/1st/ data/deep/r.csv > r.csv; rm data/deep/r.csv",
        "mv data/deep/r.csv .; sed -i.orig 1d r.csv; mv r.csv.orig data/deep/log",
        "cp data/deep/*.csv .; rm data/deep/*.csv; echo 1 > data/deep/log",
        "cat secret.env > r.csv; rm secret.env",
        "mv ../outside r.csv; echo more >> r.csv",
        "mv ../outside covered; echo more >> covered",
    ],
)
def test_a_file_from_outside_the_snapshot_is_recognised_under_any_name(session, root, command):
    write(root, {".gitignore": "data/\n*.env", "covered": "0\n"})
    write(root, dict.fromkeys(["data/deep/r.csv", "secret.env", "../outside"], MINE))
    if "outside" in command and ">>" in command and not traces.inode_born_before(root, 2**63):
        pytest.skip("this file system keeps no birth times")
    with turn(session, Report(commands=(command,) * ("log" in command))) as played:
        shell(root, command)
    assert list(played.recorded.marks.values()) == [authorship.MOVED]


@pytest.mark.parametrize(
    "command",
    [
        "mv covered renamed",
        "mv covered renamed; echo more >> renamed",
        "echo rewritten > covered; mv covered renamed",
        "cp -p covered copy",
        "echo new > new; echo built > build/new",
        "rm -r build; echo more >> covered",
        "rm -r build; echo new > created",
    ],
)
def test_everyday_work_raises_no_doubt(session, root, command):
    write(root, {".gitignore": "build/", "covered": MINE, "build/old": "built"})
    with turn(session, Report(created=reported(root, "created").edited)) as played:
        shell(root, command)
    assert played.recorded.changes
    assert played.recorded.marks == {}


def test_a_change_is_not_the_agents_if_it_has_told_all_that_it_did(session, root):
    write(root, {"from": MINE, "gone/a": "1"})
    with turn(session, reported(root, "edited", "to", "gone", is_complete=True)) as played:
        shell(root, "echo 1 > edited; mv from to; rm -r gone; echo 2 > pulled")
    assert played.recorded.marks == {"pulled": authorship.UNREPORTED}


def test_another_sessions_edit_is_listed_only_if_it_may_be_ours_too(session, root, data):
    other = Checkpoints(data).session("other", root).begin("before")
    with turn(session, reported(root, "ours", "both", commands=("fmt ./named.py",))) as played:
        write(root, dict.fromkeys(["ours", "theirs", "both", "named.py", "unknown"], "1"))
        other.span.claim("edits", reported(root, "theirs", "both", "named.py").edited)
    assert "theirs" not in [change.path for change in played.recorded.changes]
    assert played.recorded.marks == dict.fromkeys(
        ["both", "named.py", "unknown"], authorship.SHARED
    )


def test_what_a_turn_did_beyond_the_snapshots_is_named(session, root):
    write(root, {".gitignore": "*.env", "a.env": "0", "b.env": "0", "c.env": "0", "api/.git/x": ""})
    with turn(session, reported(root, "a.env", "c.env", "../outside")) as played:
        shell(root, "echo 1 | tee a.env b.env ../outside; rm -r api/.git")
    assert played.recorded.out_of_reach == ["a.env", "api/.git"]
    outside = os.path.realpath(root / "../outside")
    assert played.recorded.unseen == [outside, "a.env", "b.env"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("rm *.env; echo 1 > covered", ["a.env"]),
        ("mv data/r.csv .; echo 1 > data/log", ["data/r.csv"]),
        ("sh -c 'echo 1 >./data/r.csv'", ["data/r.csv"]),
        ("cat data/r.csv data/none || true", []),
        ("ls data/*.csv; date > data/log; echo 1 > covered", []),
    ],
)
def test_what_a_command_did_to_ignored_files_is_named(session, root, command, named):
    write(root, {".gitignore": "*.env\ndata/", "a.env": "0", "data/r.csv": "0"})
    with turn(session, Report(commands=(command,))) as played:
        shell(root, command)
    assert played.recorded.out_of_reach + played.recorded.unseen == named


@pytest.mark.parametrize("folder", [".", "api"])
@pytest.mark.parametrize("command", ["pop", "apply", "apply; git stash -m own; git stash pop"])
def test_a_stash_that_the_turn_took_off_the_stack_is_the_users(session, root, folder, command):
    write(root / folder, {"a": "0\n"})
    commit(root / folder)
    write(root / folder, {"a": MINE})
    shell(root / folder, "git config user.name t; git config user.email t; git stash")
    with turn(session) as played:
        shell(root / folder, f"git stash {command}")
    assert list(played.recorded.marks.values()) == [authorship.STASHED] * (command == "pop")


@pytest.mark.parametrize("name", ["scratch", "scratch/file"])
@pytest.mark.parametrize("step", [(Scan, "_list"), (Scan, "run")])
def test_what_goes_during_a_snapshot_is_no_ignored_file(session, root, monkeypatch, step, name):
    write(root, {name: "temporary\n"})
    original = getattr(*step)

    def then_remove(*arguments):
        result = original(*arguments)
        shell(root, "rm -rf scratch")
        return result

    monkeypatch.setattr(*step, then_remove)
    with turn(session) as played:
        write(root, {"new": MINE})
    assert [change.path for change in played.recorded.changes] == ["new"]
    assert (played.recorded.marks, played.recorded.out_of_reach) == ({}, [])


def test_a_write_just_after_a_snapshot_is_no_move_by_a_slow_file_clock(session, root, monkeypatch):
    lag = 0.2

    def then_write(*arguments):
        taken = capture.capture(*arguments)
        write(root, {"new": MINE})
        os.utime(root / "new", (time.time() - lag,) * 2)
        return taken

    watch = session.begin("a")
    with monkeypatch.context() as patch:
        patch.setattr(traces, "_TICK_SECONDS", lag)
        patch.setattr(engine, "capture", then_write)
        _, watch = session.finish(watch, ("a", "b"), Report())
    recorded, watch = session.finish(watch, ("b", "c"), Report())
    watch.span.drop()
    assert ([change.path for change in recorded.changes], recorded.marks) == (["new"], {})
