"""The prompts that wait for their turn, and the context that rides with the next one."""

from collections.abc import Iterator, Sequence

from reprise_nvim.model.documents import Handoff
from reprise_nvim.model.ids import RunId
from reprise_nvim.model.prompts import Attachment, Hold, Queued
from reprise_nvim.sessions.record import Note, Record

CARRIED, REVERTED = "the earlier conversation", "what you reverted"
IN_WORKTREE = "a word on the worktree"
OUR_LABELS = (CARRIED, REVERTED, IN_WORKTREE)
"""What the transcript calls the attachments that we add to a prompt."""

CONTEXT = Note[Sequence[Sequence[str]]]("context", ())  # pairs of a label and a text
INHERITED = Note("inherited", "")  # the transcript that the session was handed


class PromptQueue:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._prompts: list[Queued] = []

    def __iter__(self) -> Iterator[Queued]:
        return iter(self._prompts)

    def __len__(self) -> int:
        return len(self._prompts)

    @property
    def next(self) -> Queued | None:
        return next((prompt for prompt in self if not prompt.hold), None)

    @property
    def failed(self) -> list[Queued]:
        return [prompt for prompt in self if prompt.hold == "failure"]

    def add(self, prompt: Queued) -> None:
        """One that the store has already. A new prompt lets those go that a failure held."""
        for each in self.failed:
            each.hold = ""
        # A host that was starting may have queued it already, from the outbox.
        self._prompts = [*(each for each in self if each.run != prompt.run), prompt]
        self._record.changed()

    def remove(self, prompt: Queued) -> None:
        self._prompts = [each for each in self if each is not prompt]
        self._record.queue_changed(prompt, queued=False)

    def put_back(self, prompt: Queued, hold: Hold = "") -> None:
        prompt.hold = hold
        self._prompts.insert(0, prompt)
        self._record.queue_changed(prompt, queued=True)

    def hold(self, why: Hold) -> None:
        """The user's hold outlasts a failure. With no reason, all holds are lifted."""
        for prompt in self:
            prompt.hold = "user" if why and prompt.hold == "user" else why
        self._record.changed()

    def merge(self, stored: list[Queued], known: set[RunId]) -> None:
        """Take what other Neovims queued and dropped. We had `known` when the store was read."""
        present, gone = {each.run for each in self}, known - {each.run for each in stored}
        self._prompts = [
            *(prompt for prompt in stored if prompt.run not in known | present),
            *(prompt for prompt in self if prompt.run not in gone),
        ]

    @property
    def context(self) -> list[Attachment]:
        return [Attachment(label, text=text) for label, text in self._record.get(CONTEXT)]

    @context.setter
    def context(self, attachments: list[Attachment]) -> None:
        self._record.put(CONTEXT, [(each.label, each.text or "") for each in attachments])

    def carry(self, handed: Handoff) -> None:
        self._record.put(INHERITED, handed.transcript)
        self.context = [Attachment(CARRIED, text=handed.context)]
