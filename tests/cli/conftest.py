import functools

import pytest

from cli.command import reprise
from store.history import History


@pytest.fixture
def data_dir(home):
    return home / ".local/share/nvim/reprise"


@pytest.fixture
def history(data_dir):
    with History(data_dir) as history:
        yield history


@pytest.fixture
def run(home, project):
    """Runs `reprise` in the project, with the home that the test's Neovims have."""
    return functools.partial(reprise, cwd=project, HOME=str(home))
