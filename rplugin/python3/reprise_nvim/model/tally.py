"""What a session has added, removed and merged, kept up as its entries change."""

from collections.abc import Iterable

from reprise_nvim.model.entries import Changes, Entry, Prompt, ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.hunks import line_counts
from reprise_nvim.model.merges import MAIN, UNFINISHED, is_merge, place_of

Lines = tuple[int, int]


class Tally:
    """A turn counts by its list of changed files. Until it has one, by the edits it reports."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._listed: dict[int, Lines] = {}
        self._listed_sum = (0, 0)
        self._lists: dict[int, Changes] = {}
        self._merged: str | None = None
        self._has_merges = False
        self._edits: dict[ToolCall, Lines | None] = {}
        for entry in entries:
            self.note(entry)

    def note(self, entry: Entry) -> None:
        """The entry is new, or has changed."""
        if isinstance(entry, ToolCall) and entry.diffs:
            self._edits[entry] = None
        elif isinstance(entry, Prompt | Changes):
            self._edits = {
                call: lines for call, lines in self._edits.items() if call.position > entry.position
            }
        if isinstance(entry, Changes):
            self._lists[entry.key], self._merged = entry, None
            self._has_merges |= place_of(entry.run) == MAIN
        if isinstance(entry, Changes) and not is_merge(entry.run):
            files = _standing(entry)
            added, removed = self._listed.get(entry.key, (0, 0))
            now = self._listed[entry.key] = _sum((f["added"], f["removed"]) for f in files)
            self._listed_sum = _sum((self._listed_sum, now, (-added, -removed)))

    def total(self, *, running: bool) -> Lines:
        done = [call for call in self._edits if call.status == "completed"] if running else []
        for call in done:
            self._edits[call] = self._edits[call] or line_counts(call)
        return _sum((self._listed_sum, *filter(None, map(self._edits.get, done))))

    def merged(self) -> str | None:
        """Only partly, if some of the last merge is reverted, or a turn has changed more since."""
        if self._has_merges and self._merged is None:
            self._merged = ""
            for listed in sorted(self._lists.values(), key=lambda each: each.position):
                if not (files := _standing(listed)):
                    continue
                if place_of(listed.run) == MAIN:
                    is_whole = files == listed.files and UNFINISHED not in files[0]
                    self._merged = "merged" if is_whole else "partly merged"
                elif self._merged:
                    self._merged = "partly merged"
        return self._merged or None


def _standing(listed: Changes) -> list[Json]:
    return [file for file in listed.files if file.get("state") != "reverted"]


def _sum(counts: Iterable[Lines]) -> Lines:
    added = removed = 0
    for more, fewer in counts:
        added, removed = added + more, removed + fewer
    return added, removed
