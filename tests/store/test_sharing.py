import stat

from reprise_nvim.store import transcripts
from reprise_nvim.store.locks import try_lock
from store.history import History, python
from support.processes import kill

WRITER = """
import asyncio, pathlib
from reprise_nvim.store import deleting, listing, search, transcripts
from reprise_nvim.store.database import Database
from reprise_nvim.store.upkeep import Upkeep
from store.history import batch, new_row

async def main(db, row):
    await db.write(transcripts.save, batch(row, ""))
    for number in range(100):
        await db.write(transcripts.save, transcripts.Batch(row, 1, appended=[(1, f" n{number}")]))
        if number % 10 == 0:
            await db.write(search.catch_up)
            await db.read(listing.find, listing.Filter("n"))
        if number % 40 == 0:
            await db.write(deleting.begin, [new_row(f"{row.id}{number}")])
            await Upkeep(db.path).wipe()
            await Upkeep(db.path).back_up(None)

print(flush=True)
sys.stdin.read()
asyncio.run(main(Database(pathlib.Path(sys.argv[1])), new_row(sys.argv[2])))
"""

HOLDER = """
import pathlib, threading
from reprise_nvim.store.locks import try_lock
# Like a host, it has threads and is slow to die.
memory = b"x" * 200_000_000
for _ in range(4):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(try_lock(pathlib.Path(sys.argv[1]), "a/b") is not None, flush=True)
sys.stdin.read()
"""


def test_processes_that_make_and_write_one_store_at_once_lose_nothing(data_dir):
    writers = {name: python(WRITER, data_dir, name) for name in "abcd"}
    for writer in writers.values():
        writer.stdout.readline()
    for writer in writers.values():
        writer.stdin.close()
    for writer in writers.values():
        with writer:
            assert (writer.stderr.read(), writer.wait()) == ("", 0)
    with History(data_dir) as history:
        for name in writers:
            (entry,) = transcripts.load(history.db, name)
            assert str(entry.body) == "".join(f" n{number}" for number in range(100))
        assert sorted(history.ids("n0 n99")) == list(writers)


def test_a_lock_is_free_once_its_holder_dies_or_releases_it(data_dir):
    with python(HOLDER, data_dir) as holder:
        assert holder.stdout.readline() == "True\n"
        assert try_lock(data_dir, "a/b") is None
        kill(holder.pid)
        lock = try_lock(data_dir, "a/b")
    assert try_lock(data_dir, "a/b") is None
    lock.release()
    try_lock(data_dir, "a/b").release()


def test_only_the_owner_can_read_the_store(history, data_dir):
    history.save("one", "text")
    backup = history.upkeep("back_up", None)
    lock = try_lock(data_dir, "one")
    paths = [data_dir, *data_dir.rglob("*")]
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in paths} == {
        **dict.fromkeys(["data", "locks", "backups"], 0o700),
        backup.name: 0o600,
        **dict.fromkeys(["history.db", "history.db-wal", "history.db-shm", "one"], 0o600),
    }
    lock.release()
