"""Builds and reads folders without the engine's help."""

import os
import subprocess
from contextlib import contextmanager

from reprise_nvim.checkpoints.values import MB, Target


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
def turn(session):
    session.snapshot("before")
    yield
    session.snapshot("after")


def changed(session):
    return {change.path: change.kind for change in session.changes("before", "after")}


def read(session, name, path):
    return session.read(name, [path], MB)[0]


def plan(session):
    changes = session.changes("before", "after")
    return session.plan({change.path: Target("before", [change.new]) for change in changes})


def undo(session):
    return session.restore({"before": plan(session).safe}, backup="undo")
