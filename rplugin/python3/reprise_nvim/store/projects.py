"""Which project a folder belongs to."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    folder: str
    """The folder, with symlinks resolved."""
    project: str
    """The main git work tree, shared by its subfolders and worktrees; else the folder."""
    in_git: bool


def locate(cwd: str) -> Place:
    if not os.path.isabs(cwd) or "\0" in cwd:
        return Place(cwd, cwd, in_git=False)
    folder = root = os.path.realpath(cwd)
    while not os.path.exists(os.path.join(root, ".git")):
        if root == os.path.dirname(root):
            return Place(folder, folder, in_git=False)
        root = os.path.dirname(root)
    return Place(folder, _main_tree(root), in_git=True)


def _main_tree(root: str) -> str:
    """A worktree's `.git` is a file that leads, through `commondir`, to the main repository."""
    try:
        git_dir = os.path.join(root, _first_line(root, ".git").removeprefix("gitdir: "))
        common = os.path.realpath(os.path.join(git_dir, _first_line(git_dir, "commondir")))
    except (OSError, ValueError):
        return root
    return common.removesuffix(os.sep + ".git")


def _first_line(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.readline().rstrip("\n")
