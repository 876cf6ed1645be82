"""An ordered list of entries that reports each change."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TypeVar

from reprise_nvim.model.entries import (
    NO_RESULT,
    UNFINISHED_STATUSES,
    Activity,
    Body,
    Entry,
    Notice,
    Prompt,
    ToolCall,
)

E = TypeVar("E", bound=Entry)


class Transcript:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(entries)
        self.on_change: Callable[[Entry], None] = lambda _: None
        self.layout = 0
        """Moves when an entry is removed, or put anywhere but at the end."""
        self._last_key = max((entry.key for entry in self.entries), default=0)
        self._by_ref = {(entry.kind, entry.ref): entry for entry in self.entries if entry.ref}
        for entry in self._by_ref.values():
            entry.nested = "/" in entry.ref and self.subagent_of(entry) is not None

    def find(self, cls: type[E], ref: str) -> E | None:
        entry = self._by_ref.get((cls.kind, ref))
        return entry if isinstance(entry, cls) and entry.ref == ref else None

    def by_key(self, key: int) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.key == key), None)

    def last(self, cls: type[E]) -> E | None:
        return next((entry for entry in reversed(self.entries) if isinstance(entry, cls)), None)

    def last_turn(self) -> Iterator[Entry]:
        """The entries after the last prompt, newest first."""
        for entry in reversed(self.entries):
            if isinstance(entry, Prompt):
                return
            yield entry

    def turn_at(self, position: int) -> list[Entry]:
        """The entries of the turn that holds this position, its prompt first."""
        start, stop = position, position + 1
        while start > 0 and not isinstance(self.entries[start], Prompt):
            start -= 1
        while stop < len(self.entries) and not isinstance(self.entries[stop], Prompt):
            stop += 1
        return self.entries[max(0, start) : stop]

    def add(self, entry: E) -> E:
        self.insert(len(self.entries), [entry])
        return entry

    def insert(self, position: int, entries: Sequence[Entry]) -> None:
        """Take ownership of `entries`, and put them before the one at `position`."""
        if not entries:
            return
        self.layout += position < len(self.entries)
        for entry in entries:
            self._last_key += 1
            entry.key = self._last_key
            entry.nested = "/" in entry.ref and self.subagent_of(entry) is not None
        self.entries[position:position] = entries
        for index in range(position, len(self.entries)):
            self.entries[index].position = index
            self.touch(self.entries[index])

    def subagent_of(self, entry: Entry) -> Activity | None:
        ref, owner = entry.ref, None
        while "/" in ref and not owner:
            ref = ref.rpartition("/")[0]
            owner = self.find(Activity, ref)
        return owner

    def end_of(self, subagent: Activity) -> int:
        """The position after the subagent's own entries."""
        later = range(subagent.position + 1, len(self.entries))
        others = (n for n in later if not self.entries[n].ref.startswith(f"{subagent.ref}/"))
        return next(others, len(self.entries))

    def extend(self, entry: Entry, text: str) -> None:
        if text:
            entry.body.append(text)
            self.on_change(entry)

    def touch(self, entry: Entry) -> None:
        """Report that the entry's fields were changed, or its body replaced."""
        entry.revision += 1
        if entry.ref:
            self._by_ref[entry.kind, entry.ref] = entry
        self.on_change(entry)

    def note(self, severity: str, text: str) -> Notice:
        return self.add(Notice(severity=severity, body=Body(text)))

    def withdraw(self, entry: Entry) -> bool:
        """Take back an entry, such as a refused prompt, unless something has followed it."""
        if self.entries[-1] is not entry:
            return False
        self.entries.pop()
        self.layout += 1
        self.on_change(entry)
        return True

    def unfinished(self, start: int = 0) -> list[ToolCall | Activity]:
        busy = (each for each in self.entries[start:] if isinstance(each, ToolCall | Activity))
        return [entry for entry in busy if entry.status in UNFINISHED_STATUSES]

    def give_up_on(self, entries: Iterable[ToolCall | Activity], status: str = NO_RESULT) -> None:
        for entry in entries:
            if entry.status in UNFINISHED_STATUSES:
                entry.status = status
                self.touch(entry)

    def end_turn(self, prompt: Prompt, outcome: str, going_on: Container[Entry] = ()) -> None:
        """Record the outcome. Nothing is left looking busy, unless it is known to go on."""
        prompt.outcome = outcome
        self.touch(prompt)
        left = [entry for entry in self.unfinished(prompt.position) if entry not in going_on]
        self.give_up_on(left, NO_RESULT if outcome == "end_turn" else "cancelled")
