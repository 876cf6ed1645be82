"""Builds and reads folders without the engine's help."""

import os
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from reprise_nvim.checkpoints.values import MB, Consent, Report, Target


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(content))


def state(root):
    """Each path's mode, with a file's bytes or a link's target."""
    found = {}
    for path in root.rglob("*"):
        content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        found[str(path.relative_to(root))] = (path.lstat().st_mode, content)
    return found


def git(cwd, *args):
    return subprocess.run(["git", *args], cwd=cwd, check=True, capture_output=True).stdout


@contextmanager
def turn(session, report=None):
    """Yields a namespace that has `watch`, and afterwards `recorded`."""
    played = SimpleNamespace(watch=session.begin("before"))
    yield played
    names = played.watch.before, "after"
    played.recorded, following = session.finish(played.watch, names, report or Report())
    following.span.drop()


def changed(session):
    return {change.path: change.kind for change in session.changes("before", "after")}


def read(session, name, path):
    return session.read(name, [path], MB)[0]


def plan(session, **consent):
    changes = session.changes("before", "after")
    targets = {change.path: Target("before", [change.new]) for change in changes}
    return session.plan(targets, Consent(**consent))


def undo(session, **consent):
    return session.restore(plan(session, **consent), backup="undo")


def redo(session, moves, backup="undo"):
    targets = {path: Target(backup, [became]) for path, (_, became) in moves.items()}
    return session.restore(session.plan(targets), backup="redo")


def commit(folder):
    """Make the folder a repository that tracks its files."""
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "-c", "user.name=t", "-c", "user.email=t", "commit", "--allow-empty", "-mm")
