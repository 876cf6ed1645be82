import random

from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Listed
from reprise_nvim.store import deleting, files, locks, notes, prompts, rows, search, transcripts
from reprise_nvim.store.upkeep import Upkeep
from store.history import History, batch, new_row

# Each starts with a letter of its own, as the index leaves out what a word shares with the last.
SECRETS = ["atitle", "banswer", "cappended", "dqueued", "eunsent", "freplaced", "gunindexed"]


def test_deleted_words_are_gone_from_the_store_and_its_backups(history):
    for number in range(20):
        history.save(f"kept{number}", "x " + " ".join(f"x{number}x{word}" for word in range(300)))
    history.save("doomed", "freplaced", agent_title="atitle")
    history.index()
    history.save("doomed", "banswer " * 3000)
    history.append("doomed", " cappended")
    history.write(prompts.enqueue, rows.get(history.db, "doomed"), Queued("dqueued"))
    history.write(notes.put, "doomed", "unsent", "eunsent")
    history.index()
    history.append("doomed", " gunindexed")
    history.upkeep("back_up", None).rename(history.folder / "backups/2001-01-01.db")
    history.upkeep("back_up", None)
    assert [word for word in SECRETS if word.encode() in history.bytes()] == SECRETS

    history.delete("doomed")
    assert [word for word in SECRETS if word.encode() in history.bytes()] == []
    assert len(history.ids("x")) == 20


def test_no_copy_stays_in_the_pages_that_text_has_moved_out_of(history):
    rng, said = random.Random(1), {f"session{number}x": [] for number in range(40)}
    for name in rng.choices(list(said), k=600):
        said[name].append(name * rng.randint(1, 60))
        history.save(name, *said[name])

    for name in said:
        history.delete(name)
        assert (name * 2).encode() not in history.bytes()


def test_nothing_brings_a_deleted_row_back(history):
    history.save("doomed", "text", provider_id="p1")
    row = rows.get(history.db, "doomed")
    history.delete("doomed")
    assert history.write(transcripts.save, batch(row, "late")) is None
    assert not history.write(prompts.enqueue, row, Queued("late"))
    assert not history.write(rows.merge_listing, "demo", "demo", [Listed("p1", "/a", "Title", 9)])
    assert history.ids() == []


def test_the_index_survives_over_a_thousand_merges(history):
    history.save("kept", " ".join(f"word{number}" for number in range(1000)))
    history.index()

    def add_and_merge(db):
        for number in range(1100):
            transcripts.save(db, batch(new_row("other"), str(number)))
            search.catch_up(db)
            search.begin_merge(db)
            while search.merge(db):
                pass

    history.write(add_and_merge)
    assert history.ids("word999") == ["kept"]


def test_the_rewrite_gives_way_to_a_writer_and_undoes_no_save(history, data_dir, monkeypatch):
    history.save("kept", "text")
    history.write(deleting.begin, [new_row("doomed")])
    with locks.waiting_to_write(data_dir):
        assert not deleting.wipe_file(history.db, ["doomed"])

    def save_then_open(path):
        with History(data_dir) as other:
            other.save("meanwhile", "text")
        return open_frozen(path)

    open_frozen = files.open_frozen
    with monkeypatch.context() as patch:
        patch.setattr(files, "open_frozen", save_then_open)
        assert not deleting.wipe_file(history.db, ["doomed"])
    assert deleting.wipe_file(history.db, ["doomed"])
    assert (history.ids(), deleting.unwiped(history.db)) == (["meanwhile", "kept"], [])


def test_a_long_session_goes_in_steps_and_a_delete_that_was_cut_off_is_finished(
    history, monkeypatch
):
    history.save("kept", "text")
    history.save("doomed", *["xylophone"] * 50)
    history.upkeep("back_up", None)
    history.write(deleting.begin, [rows.get(history.db, "doomed")])
    monkeypatch.setattr(search, "SLICE_SECONDS", 0)
    assert history.write(deleting.proceed)
    assert 0 < history.db.execute("SELECT count(*) - 1 FROM entries").fetchone()[0] < 50

    history.upkeep("daily")
    assert history.ids() == ["kept"]
    assert b"xylophone" not in history.bytes()


def test_a_delete_that_has_only_begun_is_finished_at_exit(history):
    history.save("doomed", "xylophone")
    history.upkeep("back_up", None)
    upkeep = Upkeep(history.db.path)
    upkeep.owes_wipe = True
    history.write(deleting.begin, [rows.get(history.db, "doomed")])
    upkeep.finish()
    assert b"xylophone" not in history.bytes()


def test_an_index_that_takes_many_steps_to_merge_keeps_no_deleted_word(history, monkeypatch):
    monkeypatch.setattr(deleting, "MOST_REWRITTEN_BYTES", 0)
    for number in range(30):
        history.save(f"kept{number}", " ".join(f"w{word}x{number}" for word in range(3000)))
        history.save("doomed", "zsecret", "text")
        history.index()
    history.delete("doomed")
    blocks = [block for (block,) in history.db.execute("SELECT block FROM search_data")]
    assert len(blocks) > 3 * search.MERGED_PAGES
    assert not any(b"secret" in block for block in blocks)
