import os
import random
import shutil
import sys
import tracemalloc

import pytest

from checkpoints.folders import changed, plan, redo, state, turn, undo, write
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.planning import CARRIES, CHANGED
from reprise_nvim.checkpoints.values import MB, CheckpointError, Consent, RestoreError, Target

NAMES = ["a", "b", "a.b", "-x", ":*[", "new\nline", "日本 語", "git~1", ".gitmodules", 'q"\\']
if sys.platform != "darwin":  # Its file systems take only UTF-8, and ignore case.
    NAMES += [os.fsdecode(b"caf\xe9"), ".GIT"]
CONTENTS = [b"", b"a\r\nb\r\n", b"no end", b"\xef\xbb\xbfbom\n", "é\n".encode("utf-16")]


def edit_at_random(rng, root):
    existing = sorted(state(root))
    if existing and rng.random() < 0.5:
        parts = rng.choice(existing).split("/") + rng.choices(NAMES, k=rng.randint(0, 1))
    else:
        parts = rng.choices(NAMES, k=rng.randint(1, 3))
    path = root
    for part in parts:
        if path.is_symlink() or path.is_file():
            path.unlink()
        path.mkdir(exist_ok=True)
        path /= part
    action = rng.choice(["write", "write", "write", "link", "delete"])
    if path.is_symlink() or (path.is_file() and action != "write"):
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)
    if action == "link":
        path.symlink_to(rng.choice(NAMES))
    elif action == "write":
        path.write_bytes(rng.choice([*CONTENTS, rng.randbytes(200)]))
        path.chmod(rng.choice([0o600, 0o644, 0o664, 0o750, 0o755]))
    for folder in sorted(root.rglob("*"), reverse=True):  # An empty folder is not a change.
        if not folder.is_symlink() and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


@pytest.fixture(autouse=True)
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


@pytest.mark.parametrize("seed", range(15))
def test_undo_and_redo_give_the_exact_bytes(session, root, seed):
    rng = random.Random(seed)
    for _ in range(18):
        edit_at_random(rng, root)
    before = state(root)
    with turn(session):
        for _ in range(10):
            edit_at_random(rng, root)
    after = state(root)
    undone = undo(session)
    assert state(root) == before
    redone = redo(session, undone)
    assert state(root) == after
    assert redone == {path: pair[::-1] for path, pair in undone.items()}


@pytest.mark.parametrize("seed", range(6))
def test_going_back_several_turns_at_once_gives_the_exact_bytes(session, root, seed):
    rng, states = random.Random(seed), []
    for number in range(4):
        for _ in range(8):
            edit_at_random(rng, root)
        session.snapshot(str(number))
        states.append(state(root))
    first, last = {}, {}
    for number in range(3):
        for change in session.changes(str(number), str(number + 1)):
            first.setdefault(change.path, str(number))
            last[change.path] = change.new
    targets = {path: Target(first[path], [last[path]]) for path in reversed(first)}
    undone = session.restore(session.plan(targets), backup="undo")
    assert state(root) == states[0]
    redo(session, undone)
    assert state(root) == states[-1]


def test_a_rewrite_keeps_the_mode_and_never_replaces_unexpected_bytes(session, root):
    write(root, {"script": "1"})
    (root / "script").chmod(0o750)
    original = state(root)
    with pytest.raises(RestoreError, match="just changed"):
        session.rewrite("script", b"0", b"2", backup="refused")
    assert state(root) == original
    moves = session.rewrite("script", b"1", b"2", backup="done")
    assert state(root) == {"script": (original["script"][0], b"2")}
    redo(session, moves, "done")
    assert state(root) == original


def test_later_work_needs_the_users_word_and_can_be_brought_back(session, root):
    write(root, dict.fromkeys(["safe", "edited", "back", "hidden", "swap"], "0"))
    with turn(session):
        (root / "swap").unlink()
        write(root, dict.fromkeys(["safe", "edited", "back", "hidden", "swap/a"], "1"))
    write(root, {"edited": "2", "back": "0", "hidden": "2", ".gitignore": "hidden", "swap/b": "2"})
    latest = state(root)
    planned = plan(session)
    assert (list(planned.moves), list(planned.blocked)) == (["safe", "swap/a"], ["swap"])
    assert planned.doubts == {"edited": CHANGED, "hidden": CHANGED}
    undone = undo(session, yes=planned.doubts)
    assert {(root / name).read_text() for name in ("hidden", "safe", "edited")} == {"0"}
    redo(session, undone)
    assert state(root) == latest


def test_permissions_are_kept_and_only_new_folders_are_removed(session, root):
    write(root, {"private/key": "k", "script": "1"})
    (root / "empty").mkdir()
    for name, mode in {"private/key": 0o600, "private": 0o700, "script": 0o750}.items():
        (root / name).chmod(mode)
    original = state(root)
    with turn(session):
        shutil.rmtree(root / "private")
        write(root, {"script": "2", "empty/x/y": "1"})
        (root / "script").chmod(0o640)
    undo(session)
    assert state(root) == original


def test_nothing_is_written_through_a_link_or_over_ignored_files(session, root, home):
    write(root, {"d/a": "1", "swap": "1", ".gitignore": "*.log"})
    with turn(session):
        shutil.rmtree(root / "d")
        (root / "d").symlink_to(home)
        (root / "swap").unlink()
        write(root, {"swap/x.log": "kept"})
    planned = session.plan(dict.fromkeys(["d/a", "swap"], Target("before", [""])))
    assert (planned.moves, set(planned.blocked)) == ({}, {"d/a", "swap"})
    assert (state(home), (root / "swap/x.log").read_text()) == ({}, "kept")


def test_bad_paths_and_names_are_refused(session):
    session.snapshot("a")
    for path in ["../x", "/x", ".git/config", ""]:
        with pytest.raises(CheckpointError, match="relative to the root"):
            session.plan({path: Target("a", [])})
    with pytest.raises(CheckpointError, match="already"):
        session.snapshot("a")
    with pytest.raises(CheckpointError, match="no checkpoint"):
        session.changes("a", "b")


def test_a_chmod_is_a_change_and_a_later_one_is_kept(session, root):
    write(root, dict.fromkeys(["opened", "edited"], "0"))
    (root / "opened").chmod(0o600)
    with turn(session):
        write(root, {"edited": "1"})
        (root / "opened").chmod(0o644)
    assert changed(session) == {"opened": "modified", "edited": "modified"}
    (root / "edited").chmod(0o640)
    undo(session)
    assert state(root) == {"opened": (0o100600, b"0"), "edited": (0o100640, b"0")}


@pytest.mark.parametrize("way", ["moved", "moved and edited", "joined", "copied"])
def test_text_is_not_removed_while_the_file_that_it_came_from_stays(session, root, way):
    mine = "my first line\nmy second line\n"
    write(root, {"old": mine, "new": "other\n" * (way == "joined"), "plain": "import os\na\nb\n"})
    with turn(session):
        extra = {"moved and edited": "more\n" * 9, "joined": "other\n"}.get(way, "")
        write(root, {"new": extra + mine, "plain": "import os\nc\nd\n"})
        if way != "copied":
            (root / "old").unlink()
    assert plan(session).doubts == {}
    write(root, {"old": "something else\n"})
    planned = plan(session, no=["old"])
    assert (planned.doubts, list(planned.moves)) == ({"new": CARRIES}, ["plain"])


@pytest.fixture
def three_edits(session, root):
    """A turn has edited, moved and added files. Gives the folder's state after it."""
    write(root, {"a": "old a", "d/b": "old b", "z": "old z"})
    with turn(session):
        (root / "d").rename(root / "e")
        write(root, {"a": "new a", "c": "new c", "z": "new z"})
    return state(root)


def test_a_damaged_snapshot_changes_no_file(session, root, data, three_edits):
    oid = session.changes("before", "after")[-1].old.split()[1]
    (stored,) = data.glob(f"checkpoints/*/objects/{oid[:2]}/{oid[2:]}")
    stored.write_bytes(stored.read_bytes()[:-3])
    with pytest.raises(CheckpointError, match="damaged"):
        session.restore(
            session.plan(dict.fromkeys("az", Target("before", [])), Consent("az")), backup="b"
        )
    assert state(root) == three_edits


def test_a_file_that_refuses_at_the_last_moment_takes_the_others_back(
    session, root, three_edits, monkeypatch
):
    def replace(source, target, real=os.replace, **folders):
        if target == "z":
            raise PermissionError(1, "Operation not permitted")
        real(source, target, **folders)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(RestoreError, match="No file was changed, because of z: Operation not"):
        undo(session)
    assert state(root) == three_edits


def test_a_save_between_the_plan_and_the_restore_stops_it(session, root, three_edits):
    with pytest.raises(RestoreError, match="z: it has just changed"):
        session.restore(plan(session), backup="b", announce=lambda _: write(root, {"z": "saved"}))
    assert state(root) == {**three_edits, "z": (0o100644, b"saved")}


def test_memory_does_not_grow_with_a_files_size(session, root):
    write(root, {"assets/video": os.urandom(MB) + bytes(40 * MB)})
    original = state(root)
    tracemalloc.start()
    try:
        with turn(session):
            (root / "assets").rename(root / "static")
        undo(session)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert state(root) == original
    assert peak < 10 * MB


def test_a_session_keeps_its_snapshots_when_its_folder_moves(session, root, data, three_edits):
    moved = root.rename(root.with_name("moved"))
    session = Checkpoints(data).session("session", moved)
    undone = undo(session)
    assert (moved / "d/b").read_text() == "old b"
    session.snapshot("there")
    assert session.changes("before", "there") == []
    redo(Checkpoints(data).session("session", moved.rename(root)), undone)
    assert state(root) == three_edits


def test_a_rename_that_changes_only_case_is_undone_on_any_file_system(session, root):
    write(root, {"readme": "1", "lib/a": "2"})
    with turn(session):
        (root / "readme").rename(root / "README")
        (root / "lib").rename(root / "Lib")
    undo(session)
    assert "readme" in os.listdir(root) and len(os.listdir(root)) == 2
    assert [(root / name).read_text() for name in ("readme", "lib/a")] == ["1", "2"]
