import os

import pytest

from reprise_nvim.checkpoints.engine import Checkpoints


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def session(data, root):
    return Checkpoints(data).session("session", root)
