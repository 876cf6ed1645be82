"""What stands in a transcript in the place of an entry that cannot be read."""

from reprise_nvim.model.entries import Body, Entry, Notice

DAMAGED = "This entry is damaged in the store. :Reprise recover looks for it in the backups."
LOST = "An entry was lost here when the store was damaged."
_REF = "reprise:damage"


def mark(text: str, key: int, position: int) -> Notice:
    return Notice(key=key, position=position, ref=_REF, severity="error", body=Body(text))


def is_mark(entry: Entry) -> bool:
    return isinstance(entry, Notice) and entry.ref == _REF


def awaits_recovery(entry: Entry) -> bool:
    return is_mark(entry) and str(entry.body) == DAMAGED
