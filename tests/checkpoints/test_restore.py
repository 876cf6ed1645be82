import os
import random
import shutil
import sys

import pytest

from checkpoints.folders import plan, state, turn, undo, write
from reprise_nvim.checkpoints.values import CheckpointError, RestorePlan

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
        path.chmod(rng.choice([0o644, 0o755]))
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
    assert (state(root), undone.failed) == (before, {})
    redone = session.restore({"undo": undone.restored}, backup="redo")
    assert (state(root), redone.failed) == (after, {})
    assert redone.restored == {path: pair[::-1] for path, pair in undone.restored.items()}


@pytest.mark.parametrize("seed", range(6))
def test_going_back_several_turns_at_once_gives_the_exact_bytes(session, root, seed):
    rng, states = random.Random(seed), []
    for number in range(4):
        for _ in range(8):
            edit_at_random(rng, root)
        session.snapshot(str(number))
        states.append(state(root))
    first_changed, paths = set(), {}
    for number in range(3):
        changed = {change.path for change in session.changes(str(number), str(number + 1))}
        paths = {str(number): changed - first_changed, **paths}
        first_changed |= changed
    undone = session.restore(paths, backup="undo")
    assert (state(root), undone.failed) == (states[0], {})
    session.restore({"undo": undone.restored}, backup="redo")
    assert state(root) == states[-1]


def test_a_rewrite_keeps_the_mode_and_never_replaces_unexpected_bytes(session, root):
    write(root, {"script": "1"})
    (root / "script").chmod(0o750)
    original = state(root)
    assert session.rewrite("script", b"0", b"2", backup="refused").failed.keys() == {"script"}
    assert state(root) == original
    session.rewrite("script", b"1", b"2", backup="done")
    assert state(root) == {"script": (original["script"][0], b"2")}
    session.restore({"done": ["script"]}, backup="redo")
    assert state(root) == original


def test_later_work_needs_the_users_word_and_can_be_brought_back(session, root):
    write(root, dict.fromkeys(["safe", "edited", "back", "hidden", "swap"], "0"))
    with turn(session):
        (root / "swap").unlink()
        write(root, dict.fromkeys(["safe", "edited", "back", "hidden", "swap/a"], "1"))
    write(root, {"edited": "2", "back": "0", "hidden": "2", ".gitignore": "hidden", "swap/b": "2"})
    latest = state(root)
    planned = plan(session)
    assert planned == RestorePlan(("safe", "swap", "swap/a"), ("edited", "hidden", "swap/b"))
    undone = session.restore({"before": planned.safe + planned.changed_since}, backup="undo")
    assert {(root / name).read_text() for name in ("hidden", "swap", "edited")} == {"0"}
    session.restore({"undo": undone.restored}, backup="redo")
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
    result = session.restore({"before": ["d/a", "swap"]}, backup="undo")
    assert set(result.failed) == {"d/a", "swap"}
    assert (state(home), (root / "swap/x.log").read_text()) == ({}, "kept")


def test_bad_paths_and_names_are_refused(session):
    session.snapshot("a")
    for path in ["../x", "/x", ".git/config", ""]:
        with pytest.raises(CheckpointError, match="relative to the root"):
            session.restore({"a": [path]}, backup="b")
    with pytest.raises(CheckpointError, match="already"):
        session.snapshot("a")
    with pytest.raises(CheckpointError, match="no checkpoint"):
        session.changes("a", "b")
