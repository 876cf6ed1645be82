"""Builds and reads folders without the engine's help."""

import os
import subprocess
from contextlib import contextmanager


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


def undo(session):
    return session.restore("before", session.plan_restore("before", "after").safe, backup="undo")
