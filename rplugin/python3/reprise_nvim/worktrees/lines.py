"""What has become of a change to a file, given the file before it, after it and now."""

from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int  # In the old lines.
    end: int
    removed: list[bytes]
    added: list[bytes]

    def disturbs(self, other: "_Hunk") -> bool:
        """Whether it may be the other one, or an edit of that."""
        if other.removed:
            return self.start < other.end and other.start < self.end
        return bool(self.added) and self.start <= other.start <= self.end


def taken_back(old: bytes, new: bytes, now: bytes) -> list[bool]:
    """For each hunk of the change, whether its place is as before it. Empty for a binary file."""
    if b"\0" in old + new + now:
        return []
    since = _hunks(old, now)
    added = {line for hunk in since for line in hunk.added}
    removed = {line for hunk in since for line in hunk.removed}

    def is_back(hunk: _Hunk) -> bool:
        # Among lines that repeat, one change can be found at different places.
        has_moved = added.issuperset(hunk.added) and removed.issuperset(hunk.removed)
        return not (has_moved or any(each.disturbs(hunk) for each in since))

    return list(map(is_back, _hunks(old, new)))


def shows(old: bytes, new: bytes, now: bytes) -> bool:
    """Whether anything of the change is left."""
    if now == new or b"\0" in old + new + now:
        return now == new
    was, became, present = (Counter(_telling(text)) for text in (old, new, now))
    if added := became - was:
        return bool(added & (present - was))
    return bool((was - became) & (was - present)) or (was == became and now != old)


def _telling(text: bytes) -> list[bytes]:
    """A blank line or a lone bracket could be anybody's."""
    return [line for line in map(bytes.strip, text.splitlines()) if line.strip(b"()[]{},;")]


def _hunks(old: bytes, new: bytes) -> list[_Hunk]:
    a, b = old.splitlines(), new.splitlines()
    steps = SequenceMatcher(None, a, b).get_opcodes()
    return [_Hunk(i, j, a[i:j], b[k:m]) for how, i, j, k, m in steps if how != "equal"]
