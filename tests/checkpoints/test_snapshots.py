import os
import shutil
import time

import pytest

from checkpoints.folders import changed, git, read, state, turn, undo, write
from reprise_nvim.checkpoints import capture, stamps
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.values import Change, CheckpointError, Limits


def test_changes_count_lines_and_outlive_the_engine(session, root, data):
    write(root, {"a\tb": "1\r\n2\r\n", "d/*": "x\n", "image": b"\0a"})
    with turn(session):
        write(root, {"a\tb": "1\r\n3\r\n4\r\n", "image": b"\0b", "new": "x\n"})
        (root / "d/*").unlink()
    reopened = Checkpoints(data).session("session", root)
    assert reopened.changes("before", "after") == [
        Change("a\tb", "modified", 2, 1, False),
        Change("d/*", "deleted", 0, 1, False),
        Change("image", "modified", 0, 0, True),
        Change("new", "added", 1, 0, False),
    ]
    found = [read(reopened, "before", path) for path in ("a\tb", "d/*", "d", "new")]
    assert found == [b"1\r\n2\r\n", b"x\n", None, None]
    assert (data / "checkpoints").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("age", [0, 0.05])
def test_an_edit_that_keeps_size_and_mtime_is_seen(session, root, age):
    write(root, {"a": "1"})
    os.utime(root / "a", (1000, 1000))
    time.sleep(age)  # An older file's stamp is trusted; a fresh one's is not.
    with turn(session):
        write(root, {"a": "2"})
        os.utime(root / "a", (1000, 1000))
    assert changed(session) == {"a": "modified"}


def test_a_subfolder_follows_all_of_its_projects_ignore_rules(root, data, home):
    git(root, "init")
    write(home, {".gitconfig": "[core]\nexcludesFile = ~/mine\n", "mine": "*.global"})
    write(root, {".gitignore": "\ufeff*.up\r\nout/\r\n", ".git/info/exclude": "/sub/excluded"})
    write(root, {"sub/out/tracked": "0", "sub/.gitignore": "!keep.up\n"})
    git(root, "add", "-f", "sub/out/tracked")
    session = Checkpoints(data).session("s", root / "sub")
    names = ["a.global", "a.up", "excluded", "out/other", "out/tracked", "keep.up", ":(x)"]
    with turn(session):
        write(root / "sub", dict.fromkeys([*names, "../outside"], "1"))
    assert changed(session) == {"out/tracked": "modified", "keep.up": "added", ":(x)": "added"}


def test_a_root_that_its_project_ignores_is_still_covered(root, data):
    git(root, "init")
    write(root, {".gitignore": "*", "sub/a": "1"})
    session = Checkpoints(data).session("s", root / "sub")
    with turn(session):
        write(root, {"sub/a": "2"})
    assert changed(session) == {"a": "modified"}


def test_editing_ignore_rules_neither_adds_nor_deletes_files(session, root):
    write(root, {".gitignore": ".env\nout/\n", ".env": "secret", "out/a": "1", "d/notes": "n"})
    original = state(root)
    time.sleep(0.05)  # Old enough for the folders' listings to be cached.
    with turn(session):
        write(root, {".gitignore": "notes\n"})
    assert changed(session) == {".gitignore": "modified"}
    assert (read(session, "after", ".env"), read(session, "after", "d/notes")) == (b"secret", None)
    result = session.restore({"before": [".gitignore", ".env", "out/a"]}, backup="undo")
    assert set(result.failed) == {".env", "out/a"}
    assert state(root) == original


def test_the_users_git_setup_is_neither_run_nor_touched(session, root, home, monkeypatch):
    git(root, "init")
    write(root, {"a": "$Id$\r\n", ".gitignore": "log", "log": ""})
    git(root, "add", "a")
    spy = f"touch {home}/ran"
    config = f'[core]\nfsmonitor = {spy}\nautocrlf = true\n[filter "spy"]\nclean = {spy}\n'
    write(home, {".gitconfig": config, ".config/git/attributes": "* -diff"})
    write(root, {".git/config": config, ".gitattributes": "* text ident filter=spy -diff"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(home / "index"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(home))
    original = state(root), state(home)
    with turn(session):
        write(root, {"a": "$Id$\n"})
    assert session.changes("before", "after") == [Change("a", "modified", 1, 1, False)]
    undo(session)
    assert (state(root), state(home)) == original


def test_what_cannot_be_covered_is_left_out(root, monkeypatch):
    write(root, {"empty/a": "1", "full/a": "1", "odd/a": "1", "locked": "1"})
    git(root / "empty", "init")
    git(root / "full", "init")
    git(root / "full", "-c", "user.name=t", "-c", "user.email=t", "commit", "--allow-empty", "-mm")
    os.mkfifo(root / "pipe")
    os.mkfifo(root / "odd/.gitignore")
    session = Checkpoints(root / "data").session("s", root)

    def refuse(path, flags):  # chmod does not stop the superuser.
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(capture, "_open_without_waiting", refuse)
        session.snapshot("before")
    write(root, dict.fromkeys(["empty/b", "full/b", "data/b", "b"], "2"))
    shutil.rmtree(root / "empty/.git")
    session.snapshot("after")
    assert changed(session) == {"b": "added"}


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(files=2), "more than 2 files"),
        (Limits(file_bytes=4), "'big' is larger"),
        (Limits(folder_bytes=6), "add up to more"),
    ],
)
def test_a_folder_past_a_limit_is_refused_before_anything_is_stored(root, data, limits, message):
    write(root, {"a": "1", "b": "1", "big": "12345"})
    with pytest.raises(CheckpointError, match=message):
        Checkpoints(data, limits).session("s", root).warm_up()
    assert not list(data.glob("checkpoints/*/objects/*"))


def test_unfit_roots_and_a_missing_git_are_named(session, root, data, home, monkeypatch):
    for folder, message in [(home, "home dir"), (home.parent, "home dir"), (root / "x", "no such")]:
        with pytest.raises(CheckpointError, match=message):
            Checkpoints(data).session("s", folder).snapshot("a")
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(CheckpointError, match="need git"):
        session.snapshot("a")


def test_every_kind_of_edit_is_seen_in_a_large_settled_folder(session, root, data):
    write(root, {f"d/{number}": "1" for number in range(stamps.MIN_FILES_TO_INDEX)})
    write(root, {"d/empty": "", "d/.GIT": "1", "d/é\n": "1"})
    os.utime(root / "d/0", (1000, 1000))
    (root / "d/link").symlink_to("0")
    time.sleep(stamps.MIN_AGE_NS / 1e9 + 0.05)
    session.warm_up()
    (index,) = data.glob("checkpoints/*/status-index")
    with turn(session):
        write(root, dict.fromkeys(["d/0", "d/empty", "d/.GIT", "d/é\n", "d/new"], "2"))
        os.utime(root / "d/0", (1000, 1000))
        (root / "d/1").chmod(0o755)
        (root / "d/2").unlink()
        (root / "d/link").unlink()
        (root / "d/link").symlink_to("1")
    modified = dict.fromkeys(["d/0", "d/1", "d/empty", "d/.GIT", "d/é\n", "d/link"], "modified")
    assert changed(session) == {**modified, "d/new": "added", "d/2": "deleted"}
    index.write_bytes(b"")
    write(root, {"d/3": "2"})
    session.snapshot("despite a damaged index")
    assert read(session, "despite a damaged index", "d/3") == b"2"


def test_an_ignored_file_is_covered_from_the_moment_that_it_is_tracked(session, root):
    write(root, {".gitignore": "*.log", "a.log": "1"})
    git(root, "init", "-q")
    git(root, "add", ".")
    session.snapshot("ignored")
    git(root, "add", "-f", "a.log")
    for name in ("tracked", "remembered"):
        session.snapshot(name)
    found = [read(session, name, "a.log") for name in ("ignored", "tracked", "remembered")]
    assert found == [None, b"1", b"1"]
