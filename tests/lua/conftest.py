import os
import subprocess

import pytest


@pytest.fixture
def edit(bare):
    """Open a file in the current window, whatever its name. Return its buffer."""

    def edit(path):
        bare.lua("vim.cmd.edit({ ..., magic = { file = false, bar = false } })", str(path))
        return bare.nvim.current.buffer

    return edit


@pytest.fixture
def git(project, home):
    """Make the project a repository. Return a function that runs git in it."""

    def git(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        env = {"HOME": str(home), "PATH": os.environ["PATH"]}
        subprocess.run(["git", *identity, *args], cwd=project, env=env, check=True)

    git("init", "--quiet")
    return git
