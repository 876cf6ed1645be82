"""Each test gets a machine of its own. Only the `wheelhouse` fixture reaches the registry."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from install.machine import ROOT, Machine


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    """Our pinned packages and our build backend, fetched once."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    pins = ["-r", "requirements.txt", "-c", "requirements-dev.txt"]
    run(sys.executable, "-m", "pip", "download", "-q", "-d", folder, *pins, "hatchling", cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The work tree as it is now, committed to a repository that tests can clone."""
    folder = tmp_path_factory.mktemp("origin") / "reprise.nvim"
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    environment = {"GIT_CONFIG_GLOBAL": "/dev/null", "PATH": str(Path(shutil.which("git")).parent)}
    for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *step], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, so whatever the wheel has, the sdist has too."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture
def machine(tmp_path, wheelhouse):
    """Has Neovim and git, and no Python yet."""
    machine = Machine(tmp_path, wheelhouse)
    yield machine
    machine.close()


@pytest.fixture
def clone(machine, repository):
    """The plugin, cloned into pack/*/start."""
    folder = machine.data / "site/pack/plugins/start/reprise.nvim"
    machine.run("git", "clone", "-q", repository, folder)
    return folder
