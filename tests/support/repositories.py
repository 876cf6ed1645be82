"""Git repositories for tests, untouched by the configuration of whoever runs them."""

import os
import subprocess
from pathlib import Path

ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_OPTIONAL_LOCKS": "0",
}
_SETTINGS = ("user.name=Test", "user.email=test@example.com", "protocol.file.allow=always")


def git(folder, *args, check=True):
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    done = subprocess.run(
        ["git", *settings, *map(str, args)], cwd=folder, env=ENV, capture_output=True, check=False
    )
    assert done.returncode == 0 or not check, done.stderr
    return os.fsdecode(done.stdout).rstrip("\n")


def write(folder, files):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files, message="change"):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def repository(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main", "--template=")
    commit(folder, files, "first")
    return Path(folder)


def contents(folder):
    """Each file's bytes, or a link's target, apart from git's own."""
    paths = (p for p in Path(folder).rglob("*") if ".git" not in p.relative_to(folder).parts)
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def own_state(folder):
    """Every file of a `.git` but the objects, which only ever grow."""
    git_dir = Path(git(folder, "rev-parse", "--absolute-git-dir"))
    files = (path for path in git_dir.rglob("*") if path.is_file())
    names = ((str(path.relative_to(git_dir)), path) for path in files)
    return {name: path.read_bytes() for name, path in names if "objects/" not in name}
