import pytest

from store.history import History


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def history(data_dir):
    with History(data_dir) as history:
        yield history
