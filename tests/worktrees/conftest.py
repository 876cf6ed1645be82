from pathlib import Path

import pytest

from reprise_nvim.worktrees import making
from reprise_nvim.worktrees.git import Git
from support.repositories import ENV, repository


@pytest.fixture
def main(project):
    files = {"a.txt": "one\n", "src/b.txt": "b\n", ".gitignore": "*.env\nbuild/\n"}
    return repository(project, files)


@pytest.fixture
def ours(project):
    """The engine's own way to run git."""
    return Git(project, ENV)


@pytest.fixture
def make(tmp_path):
    def make(folder):
        git = Git(Path(folder), ENV)
        worktree, held = making.plan(tmp_path / "data", git)
        with held:
            return making.make(worktree, git)

    return make
