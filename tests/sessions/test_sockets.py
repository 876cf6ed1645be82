"""Where hosts listen, and who can reach them."""

import tempfile
from pathlib import Path

import pytest

from reprise_nvim.hosts import control, sockets
from reprise_nvim.model.errors import RepriseError


@pytest.fixture
def folder(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        monkeypatch.setenv(sockets.VARIABLE, f"{short}/sockets")
        yield Path(short, "sockets")


def test_a_socket_is_private_to_its_owner_and_store_and_goes_when_stale(folder, tmp_path):
    data_dir = tmp_path / ("long" * 50)
    path, listener = sockets.Sockets(data_dir).listen()
    assert (folder.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)
    assert sockets.Sockets(data_dir).all() == [path] and sockets.Sockets(tmp_path).all() == []
    listener.close()
    assert control.running(data_dir) == ([], []) and not path.exists()


def test_a_host_that_does_not_answer_is_named(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(control, "LIST_SECONDS", 0.01)
    path, listener = sockets.Sockets(tmp_path).listen()
    with listener:
        [problem] = control.running(tmp_path)[1]
    assert f"Process {sockets.pid_of(path)} has not answered" in problem and path.exists()


def test_an_unfit_folder_is_refused_and_sessions_still_work(folder, tmp_path, start, monkeypatch):
    folder.mkdir()
    folder.chmod(0o755)
    editor = start(env={sockets.VARIABLE: str(folder)})
    editor.ask("one")
    editor.wait_notice("is not a folder of yours with mode 700")
    assert not list(folder.iterdir())

    (link := folder.with_name("link")).symlink_to(folder.parent)
    for unfit, why in ((link, "not a folder of yours"), (folder / ("x" * 90), "too long")):
        monkeypatch.setenv(sockets.VARIABLE, str(unfit))
        with pytest.raises(RepriseError, match=why):
            sockets.Sockets(tmp_path).listen()
