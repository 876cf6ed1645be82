import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from checkpoints.folders import git, read, write
from reprise_nvim.checkpoints.engine import Checkpoints
from reprise_nvim.checkpoints.repository import locked
from reprise_nvim.checkpoints.values import Limits

CHURN = """
import itertools, sys
from reprise_nvim.checkpoints.engine import Checkpoints
store = Checkpoints(sys.argv[1])
for number in itertools.count():
    store.drop("other")
    print(flush=True)
    with open(sys.argv[2] + "/churn", "w") as file:
        file.write(str(number))
    store.session("other", sys.argv[2]).snapshot("a")
"""


def in_repository(data, *args):
    (repository,) = data.glob("checkpoints/*")
    return git(repository, *args)


def test_dropping_a_session_erases_what_only_it_held(session, root, data):
    session.snapshot("kept")
    write(root, {"a": "a secret"})
    time.sleep(0.05)  # Old enough to be cached.
    store = Checkpoints(data)
    store.session("other", root).snapshot("a")
    everything = ("cat-file", "--batch", "--batch-all-objects")
    assert b"a secret" in in_repository(data, *everything)
    store.drop("other")
    assert b"a secret" not in in_repository(data, *everything)
    session.snapshot("later")
    assert (session.names(), read(session, "later", "a")) == ({"kept", "later"}, b"a secret")
    store.drop("session")
    assert not list(data.glob("checkpoints/*"))


def test_pruning_takes_the_oldest_first(session, root, data):
    for name in "123":
        write(root, {"a": os.urandom(500_000)})
        session.snapshot(name)
    Checkpoints(data).prune()
    assert session.names() == {"1", "2", "3"}
    Checkpoints(data, Limits(store_bytes=1_300_000)).prune()
    assert session.names() == {"2", "3"}
    Checkpoints(data, Limits(age_days=0)).prune()
    assert session.names() == set()


def test_threads_share_a_store_that_keeps_being_deleted(root, data):
    write(root, {"a": "1"})

    def use(name):
        session = Checkpoints(data).session(name, root)
        session.snapshot("x")
        content = read(session, "x", "a")
        Checkpoints(data).drop(name)
        Checkpoints(data).prune()
        return content

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(use, "abcdefghi")) == [b"1"] * 9


def test_a_repository_that_is_destroyed_as_it_is_found_is_made_again(tmp_path, monkeypatch):
    (path := tmp_path / "repository.git").mkdir()
    make = os.mkdir

    def find_and_lose(folder, *args):
        if folder != path:
            return make(folder, *args)
        monkeypatch.undo()
        path.rmdir()
        raise FileExistsError

    monkeypatch.setattr(os, "mkdir", find_and_lose)
    with locked(path):
        assert (path / "HEAD").exists()


def test_a_killed_process_leaves_the_store_whole_and_unlocked(session, root, data):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    for number in range(6):
        command = [sys.executable, "-c", CHURN, data, root]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as other:
            try:
                assert other.stdout.readline()
                session.snapshot(f"beside {number}")
                time.sleep(number * 0.004)  # Spreads the kills over its loop.
                assert other.poll() is None
            finally:
                other.kill()
        write(root, {"a": str(number)})
        session.snapshot(str(number))
        assert read(session, str(number), "a") == str(number).encode()
    in_repository(data, "fsck", "--full")
