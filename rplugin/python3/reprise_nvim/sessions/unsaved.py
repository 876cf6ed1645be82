"""What a session has that the store does not have yet."""

from dataclasses import dataclass, field, replace

from reprise_nvim.model.entries import Entry
from reprise_nvim.model.ids import RunId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.store import prompts, rewriting, rows, transcripts
from reprise_nvim.store.database import Connection


class OutOfStepError(Exception):
    """The store does not have the session as we last saved it, so changes alone will not do."""


@dataclass
class Batch(transcripts.Batch):
    requeued: list[Queued] = field(default_factory=list)
    revision: int = 0  # what these are changes to
    whole: bool = False  # it has every entry, and so fits any revision
    other_copy: str | None = None  # the title of what the store had instead, if that was kept

    def save(self, db: Connection) -> int | None:
        if self.whole:
            self.other_copy = rewriting.rewrite(db, self.row, self.written)
        elif (rows.revision(db, self.row.id) or 0) != self.revision:
            raise OutOfStepError
        revision = transcripts.save(db, replace(self, written=[]) if self.whole else self)
        for prompt in self.requeued:
            prompts.enqueue(db, self.row, prompt)
        return revision


class Unsaved:
    def __init__(self) -> None:
        self.row = False
        self.entries: dict[int, Entry] = {}
        self.notes: dict[str, object] = {}
        self.queue: dict[RunId, Queued | None] = {}  # None: it has left the queue
        self._saved: dict[int, tuple[int, int]] = {}  # revision, and length of the body
        self._in_pieces: dict[int, Entry] = {}

    def __bool__(self) -> bool:
        return bool(self.row or self.entries or self.notes or self.queue)

    def take(self, batch: Batch) -> Batch:
        """Move everything into the batch. An entry that only grew costs only its new text."""
        for key, entry in self.entries.items():
            revision, length = self._saved.get(key, (-1, 0))
            if revision != entry.revision:
                batch.written.append((key, entry.position, transcripts.pack(entry)))
            elif text := entry.body.since(length):
                batch.appended.append((key, text))
                self._in_pieces[key] = entry
            self._saved[key] = (entry.revision, len(entry.body))
        batch.notes, batch.dequeued = self.notes, list(self.queue)
        batch.requeued = list(filter(None, self.queue.values()))
        self.row, self.entries, self.notes, self.queue = False, {}, {}, {}
        return batch

    def put_back(self, batch: Batch, transcript: Transcript) -> None:
        """The batch could not be written."""
        keys = {item[0] for item in (*batch.written, *batch.appended)}
        self.entries.update({entry.key: entry for entry in transcript.entries if entry.key in keys})
        self._saved.clear()
        self.row = True
        self.notes = {**batch.notes, **self.notes}
        requeued = {prompt.run: prompt for prompt in batch.requeued}
        self.queue = {run: requeued.get(run) for run in batch.dequeued} | self.queue

    def take_all(self, batch: Batch, transcript: Transcript, notes: dict[str, object]) -> Batch:
        self.entries = {entry.key: entry for entry in transcript.entries}
        self.notes, batch.whole = dict(notes), True
        self._saved.clear()
        return self.take(batch)

    def consolidate(self) -> None:
        """Write streamed entries whole, once, so that they load in one read."""
        self.entries.update(self._in_pieces)
        self._in_pieces.clear()
        self._saved.clear()
