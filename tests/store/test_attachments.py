from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.store import attachments, notes


def test_attachments_are_kept_small_within_a_budget_and_out_of_the_way(history, monkeypatch):
    db = history.db
    monkeypatch.setattr(attachments, "BYTES_PER_SESSION", 25_000)
    history.save("s")
    text = Queued("", [Attachment("log", "file:///log", text="line\r\n" * 100_000)])
    small, large = (
        Queued("", [Attachment("shot", data="A" * size, mime="image/png")])
        for size in (10_000, 30_000)
    )
    for prompt in (text, small):
        attachments.keep(db, "s", prompt)
    assert attachments.sent_with(db, text.run) == text.attachments
    assert attachments.sent_with(db, small.run) == small.attachments
    assert notes.get_all(db, "s") == {}

    attachments.keep(db, "s", large)
    kept = [attachments.sent_with(db, prompt.run) for prompt in (text, small, large)]
    assert kept == [[], [], large.attachments]

    notes.put(db, "s", notes.SENT + large.run, [{"label": "shot", "text": b"damaged"}])
    assert attachments.sent_with(db, large.run) == []
