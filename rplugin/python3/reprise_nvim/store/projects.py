"""Which project a folder belongs to."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    folder: str
    """The folder, with symlinks resolved."""
    project: str
    """The main git work tree, shared by its subfolders and worktrees; else the folder."""


def locate(cwd: str) -> Place:
    """Bytes of a name that are not UTF-8, which SQLite refuses, come back as escapes."""
    paths = (path.encode(errors="backslashreplace").decode() for path in _folder_and_project(cwd))
    return Place(*paths)


def _folder_and_project(cwd: str) -> tuple[str, str]:
    if not os.path.isabs(cwd) or "\0" in cwd:
        return cwd, cwd
    folder = root = os.path.realpath(cwd)
    while not os.path.exists(os.path.join(root, ".git")):
        if root == os.path.dirname(root):
            return folder, folder
        root = os.path.dirname(root)
    return folder, _main_tree(root)


def _main_tree(root: str) -> str:
    """A worktree's `.git` is a file that leads, through `commondir`, to the main repository."""
    try:
        git_dir = os.path.join(root, _first_line(root, ".git").removeprefix("gitdir: "))
        common = os.path.realpath(os.path.join(git_dir, _first_line(git_dir, "commondir")))
    except (OSError, ValueError):
        return root
    return common.removesuffix(os.sep + ".git")


def _first_line(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), encoding="utf-8", errors="surrogateescape") as file:
        return file.readline().rstrip("\n")
