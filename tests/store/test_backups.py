import os
import shutil
import subprocess
import sys

import pytest

from reprise_nvim.store import backups, files
from reprise_nvim.store.errors import StoreError
from store.history import History


def names(data_dir):
    return [path.name for path in backups.newest_first(data_dir)]


def back_up_on(history, *days):
    for day in days:
        history.upkeep("back_up", None).rename(history.folder / f"backups/2001-01-{day:02}.db")


def test_a_backup_is_a_whole_store_in_one_file(history, tmp_path):
    history.save("one", "first", agent_title="Title")
    history.index()
    history.append("one", " streamed")
    (elsewhere := tmp_path / "else where?").mkdir()
    history.upkeep("back_up", elsewhere / files.FILE_NAME)
    assert [path.name for path in elsewhere.iterdir()] == [files.FILE_NAME]
    with History(elsewhere) as restored:
        assert restored.texts("one") == ["first streamed"]
        assert restored.ids("title streamed") == ["one"]


def test_one_is_made_a_day_and_the_oldest_go(history, data_dir):
    history.save("one", "text")
    back_up_on(history, 1, 2, 3)
    history.upkeep("daily")
    today = backups.todays(data_dir)
    assert names(data_dir) == [today.name, "2001-01-03.db", "2001-01-02.db"]
    made = files.identity(today)
    history.upkeep("daily")
    assert files.identity(today) == made


def test_past_the_size_limit_only_the_newest_stays(history, data_dir, monkeypatch):
    history.save("one", "text")
    back_up_on(history, 1, 2)
    monkeypatch.setattr(backups, "MOST_BYTES", 1)
    assert names(data_dir) != [history.upkeep("back_up", None).name] == names(data_dir)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE entries SET data = substr(data, 2)",
        """PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage =
           (SELECT rootpage FROM sqlite_master WHERE name = 'queue') WHERE name = 'entries'""",
    ],
)
def test_a_damaged_store_pushes_out_no_backup(history, data_dir, damage):
    history.save("one", "text")
    back_up_on(history, 1, 2, 3)
    before = names(data_dir)
    history.db.executescript(damage)
    with pytest.raises(StoreError, match=r":Reprise recover.*could not be backed up"):
        history.upkeep("daily")
    assert names(data_dir) == before
    assert not list(data_dir.glob(f"{files.SCRATCH_PREFIX}*"))


def test_nor_does_an_emptied_one_and_the_loss_is_noticed(history, data_dir, tmp_path):
    history.save("one", "text")
    back_up_on(history, 1)
    shutil.copytree(data_dir / "backups", tmp_path / "emptied/backups")
    with History(tmp_path / "emptied") as emptied:
        assert emptied.upkeep("daily") == 1
        assert names(emptied.folder) == ["2001-01-01.db"]


def test_todays_backup_of_lost_sessions_is_not_overwritten_and_the_loss_is_told_until_mended(
    history, data_dir
):
    history.save("lost", "text")
    backup = history.upkeep("back_up", None)
    history.db.execute("DELETE FROM sessions")
    history.save("later", "text")
    with pytest.raises(StoreError, match=":Reprise recover"):
        history.upkeep("back_up", None)
    assert history.upkeep("daily") == 1
    backup.rename(data_dir / "backups/2001-01-01.db")
    assert [history.upkeep("daily"), history.upkeep("daily")] == [1, 1]


def test_a_check_that_runs_out_of_time_says_so(history, monkeypatch):
    history.save("one", "text")
    assert history.upkeep("check") is True
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
    monkeypatch.setattr("reprise_nvim.store.backups.check", lambda db: db.execute(endless))
    monkeypatch.setattr("reprise_nvim.store.upkeep.CHECK_SECONDS", 0.2)
    assert history.upkeep("check") is False


def test_a_copy_in_the_making_outlasts_the_start_of_pythons_exit(tmp_path):
    code = """if True:
        import atexit, pathlib, sys
        atexit.register(lambda: print(folder.exists()))
        from reprise_nvim.store import files
        folder = (held := files.scratch(pathlib.Path(sys.argv[1]))).__enter__()
    """
    env = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], env=env) == b"True\n"


def test_a_backup_does_not_fill_the_disk(history, data_dir, monkeypatch):
    history.save("one", "text")
    monkeypatch.setattr(files, "SPARE_BYTES", 2**60)
    with pytest.raises(StoreError, match="MB of free disk space"):
        history.upkeep("daily")
    assert names(data_dir) == []


def test_a_session_that_an_older_version_deleted_leaves_the_backups(history):
    history.save("kept", "text")
    history.save("doomed", "xylophone")
    backup = history.upkeep("back_up", None)
    history.db.executescript(
        "INSERT INTO deleted VALUES ('doomed'); DELETE FROM sessions WHERE id = 'doomed'"
    )
    assert b"xylophone" in backup.read_bytes()
    history.upkeep("daily")
    assert b"xylophone" not in backup.read_bytes()
