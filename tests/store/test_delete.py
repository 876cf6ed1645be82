import random

from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Listed
from reprise_nvim.store import notes, prompts, rows, search, transcripts
from store.history import batch, new_row

# Each starts with a letter of its own, as the index leaves out what a word shares with the last.
SECRETS = ["atitle", "banswer", "cappended", "dqueued", "eunsent", "freplaced", "gunindexed"]


def test_deleted_words_are_gone_from_the_files(history):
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
            search.forget(db)

    history.write(add_and_merge)
    assert history.ids("word999") == ["kept"]
