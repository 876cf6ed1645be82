import os
import shutil
import time
from types import SimpleNamespace

import pytest

from checkpoints.folders import changed, commit, git, read, state, turn, undo, write
from reprise_nvim.checkpoints import capture, stamps
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.values import MB, Change, CheckpointError, Limits, Target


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
    assert (read(session, "after", ".env"), read(session, "after", "d/notes")) == (b"secret", b"n")
    planned = session.plan(dict.fromkeys([".env", "out/a"], Target("before", [])))
    assert set(planned.blocked) == {".env", "out/a"}
    undo(session)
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
    write(root, {"odd/a": "1", "locked": "1"})
    os.mkfifo(root / "pipe")
    os.mkfifo(root / "odd/.gitignore")
    session = Checkpoints(root / "data").session("s", root)

    def refuse(path, flags):  # chmod does not stop the superuser.
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(capture, "_open_without_waiting", refuse)
        session.snapshot("before")
    write(root, dict.fromkeys(["odd/b", "data/b", "b"], "2"))
    session.snapshot("after")
    assert changed(session) == {"b": "added"}


def test_nested_repositories_and_submodules_are_covered_by_their_own_rules(session, root, home):
    write(home, {"lib/code": "0"})
    commit(home / "lib")
    write(root, {".gitignore": "*.outer", "api/.gitignore": "*.inner", "api/kept.inner": "0"})
    git(root, "init")
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", home / "lib")
    git(root / "api", "init")
    git(root / "api", "add", "-f", "kept.inner")
    write(root, {"api/.git/info/exclude": "excluded"})
    names = ["lib/code", "api/a.outer", "api/kept.inner"]
    with turn(session):
        write(root, dict.fromkeys([*names, "api/a.inner", "api/excluded", "a.outer"], "1"))
    assert set(changed(session)) == set(names)


@pytest.mark.parametrize("inside", [{}, {"HEAD": "junk", "objects/x": "", "refs/x": ""}, None])
def test_an_empty_or_broken_git_folder_is_no_repository(root, data, inside):
    git(root, "init")
    write(root, {".gitignore": "*.log", "work/sub/a": "0"})
    for folder in (root / "work", root / "work/sub"):
        if inside is None:
            write(folder, {".git": "gitdir: nowhere"})
        else:
            (folder / ".git").mkdir()
            write(folder / ".git", inside)
    session = Checkpoints(data).session("s", root / "work")
    with turn(session):
        write(root / "work", dict.fromkeys(["sub/a", "sub/a.log", "a.log"], "1"))
    assert changed(session) == {"sub/a": "modified"}


def test_what_was_covered_when_a_turn_began_is_covered_when_it_ends(root, data):
    session = Checkpoints(data, Limits(file_bytes=10)).session("s", root)
    write(root, dict.fromkeys(["config", "d/a", "grows", "api/b"], "0"))
    with turn(session):
        git(root / "api", "init")
        write(root, {".gitignore": "config\nd/", "api/.git/info/exclude": "b", "grows": "1" * 20})
        write(root, dict.fromkeys(["config", "d/a", "d/new", "api/b"], "1"))
    undo(session)
    assert {(root / name).read_text() for name in ("config", "d/a", "grows", "api/b")} == {"0"}


SOURCES = {f"web/src/{number}": "1" for number in range(6)}


@pytest.mark.parametrize(
    ("limits", "bulk", "left_out"),
    [
        (Limits(file_bytes=9), {"web/src/big": "x" * 10}, "web/src/big"),
        (Limits(folder_bytes=20), {"web/src/big": "x" * 19}, "web/src/big"),
        (Limits(folder_bytes=20), {f"web/out/{n}": "x" for n in range(40)}, "web/out"),
        (Limits(files=20), {f"web/out/{n}": "" for n in range(50)}, "web/out"),
        (Limits(files=20), {f"web/out/{n % 9}/deep/{n}": "" for n in range(90)}, "web/out"),
    ],
)
@pytest.mark.parametrize("made_by_turn", [False, True])
def test_the_part_that_breaks_a_limit_is_left_out_by_name(
    root, data, limits, bulk, left_out, made_by_turn
):
    session = Checkpoints(data, limits).session("s", root)
    write(root, SOURCES if made_by_turn else SOURCES | bulk)
    with turn(session) as played:
        write(root, {**bulk, "web/src/0": "2"})
    assert changed(session) == {"web/src/0": "modified"}
    assert list(played.recorded.oversized) == played.recorded.out_of_reach == [left_out]

    write(root, {"web/src/0": "3"})
    assert list(session.begin("again").oversized) == [left_out]
    for name in bulk:
        (root / name).unlink()
    shutil.rmtree(root / "web/out", ignore_errors=True)
    assert session.begin("again").oversized == {}


def test_a_folder_with_no_part_to_leave_out_is_refused_before_anything_is_stored(root, data):
    write(root, dict.fromkeys("abc", "1"))
    with pytest.raises(CheckpointError, match="more than 2 files"):
        Checkpoints(data, Limits(files=2)).session("s", root).warm_up()
    assert not list(data.glob("checkpoints/*/objects/*"))


def test_a_snapshot_stops_short_of_a_full_disk_and_gives_its_room_back(
    session, root, data, monkeypatch
):
    def stored():
        return sum(path.stat().st_size for path in data.rglob("*") if path.is_file())

    def disk_usage(_):
        free.append(8 * MB - stored())
        return SimpleNamespace(free=free[-1])

    write(root, {"a": "1"})
    session.snapshot("small")
    write(root, {f"big{number}": os.urandom(3 * MB) for number in range(3)})
    free = []
    with monkeypatch.context() as patch, pytest.raises(CheckpointError, match="too little room"):
        patch.setattr(shutil, "disk_usage", disk_usage)
        session.snapshot("large")
    assert min(free) > 3 * MB
    assert stored() < 10_000
    session.snapshot("with room")
    assert [read(session, name, "a") for name in ("small", "with room")] == [b"1", b"1"]
    assert session.read("with room", ["big0"], 3 * MB) == [(root / "big0").read_bytes()]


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
    git(root / "d", "init")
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
