"""Gives a stored turn what its replay has and it lacks."""

from collections import defaultdict

from reprise_nvim.model.entries import (
    INTERRUPTED,
    REPLAYED,
    RUNNING,
    Activity,
    Answer,
    Entry,
    Plan,
    Thought,
    ToolCall,
)
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn, Twins, overlap

_OPEN = (INTERRUPTED, REPLAYED, RUNNING, None)  # we did not see how such a turn ended
_FINAL = ("completed", "failed")
_DETAILS = {
    ToolCall.kind: (
        *("title", "texts", "diffs", "locations"),
        *("command", "input", "output", "exit_code"),
    ),
    Activity.kind: ("title",),
}
_EMPTY: tuple[object, ...] = ("", [], None)


def complete_turn(transcript: Transcript, ours: Turn, theirs: Turn, twins: Twins) -> list[Entry]:
    """Grow the entries that we have, and return those to put after them."""
    if ours.outcome == REPLAYED and ours.prompt and theirs.prompt:
        _extend(transcript, ours.prompt, theirs.prompt)
    # The output of a command whose prompt the replay dropped stands in the turn before.
    replayed = [each for each in theirs.entries if each not in twins or twins[each][1] is ours]
    had = {each for each in replayed if each in twins}
    for cls in (Answer, Thought):
        had.update(_continue_text(transcript, _only(cls, ours.entries), _only(cls, replayed)))
    if ours.outcome not in _OPEN:
        return [] if _only(Answer, ours.entries) else _only(Answer, replayed)
    for entry, stored in _counterparts(ours.entries, replayed).items():
        had.add(entry)
        if not isinstance(entry, Answer | Thought):
            grow(transcript, stored, entry, ours)
    said = [each for each in ours.entries if isinstance(each, Answer | ToolCall)]
    if said and type(said[-1]) is Answer and had.isdisjoint(_only(Answer, replayed)):
        return []  # the replay tells our last answer differently, so it has no rest to give
    return _rest(replayed, had)


def grow(transcript: Transcript, stored: Entry, replayed: Entry, turn: Turn) -> None:
    """`turn` holds `stored`. Once we have seen it end, only its messages can get longer."""
    if isinstance(stored, Answer | Thought):
        _extend(transcript, stored, replayed)
    elif turn.outcome in _OPEN and isinstance(stored, ToolCall | Activity):
        _extend(transcript, stored, replayed)
        _finish(transcript, stored, replayed)


def label(entry: Entry) -> tuple[str, str]:
    """What identifies an entry whose id is missing or has changed."""
    if isinstance(entry, ToolCall | Activity):
        return entry.kind, entry.title
    return entry.kind, "" if isinstance(entry, Plan) else str(entry.body)


def _rest(replayed: list[Entry], had: set[Entry]) -> list[Entry]:
    """What follows the last entry that we have, but for what a later load would mistake.

    That load would take a text that we add now for a like one that we passed over.
    """
    start = max((place + 1 for place, entry in enumerate(replayed) if entry in had), default=0)
    passed = [each for each in replayed[:start] if each not in had and type(each) is not ToolCall]
    return [
        entry
        for entry in replayed[start:]
        if not any(p.kind == entry.kind and overlap(str(p.body), str(entry.body)) for p in passed)
    ]


def _only(cls: type[Entry], entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if type(entry) is cls]


def _extend(transcript: Transcript, stored: Entry, replayed: Entry) -> None:
    have, text = len(stored.body), str(replayed.body)
    if len(text) > have and text.startswith(str(stored.body)):
        transcript.extend(stored, text[have:])


def _continue_text(transcript: Transcript, ours: list[Entry], theirs: list[Entry]) -> list[Entry]:
    """Return the messages that we have. A replay can cut the same text at other places."""
    have = "".join(str(entry.body) for entry in ours)
    offset = 0
    for count, entry in enumerate(theirs):
        if offset >= len(have):
            return theirs[:count]
        text = str(entry.body)
        shared = have[offset : offset + len(text)]
        if not text.startswith(shared):
            return theirs[:count]
        transcript.extend(ours[-1], text[len(shared) :])
        offset += len(text)
    return theirs


def _counterparts(ours: list[Entry], theirs: list[Entry]) -> dict[Entry, Entry]:
    """Pair by id, then what is left by label, in order."""
    by_id = {(entry.kind, entry.ref): entry for entry in ours if entry.ref}
    pairs = {each: by_id[each.kind, each.ref] for each in theirs if (each.kind, each.ref) in by_id}
    paired, spare = set(pairs.values()), defaultdict(list)
    for entry in reversed(ours):
        if entry not in paired:
            spare[label(entry)].append(entry)
    for entry in theirs:
        if entry not in pairs and (alike := spare.get(label(entry))):
            pairs[entry] = alike.pop()
    return pairs


def _finish(transcript: Transcript, stored: ToolCall | Activity, replayed: Entry) -> None:
    """Take the outcome of work that we saw only begin, and details that we never got."""
    assert isinstance(replayed, ToolCall | Activity)
    ends = stored.status not in _FINAL and replayed.status in _FINAL
    gains = {
        name: value
        for name in _DETAILS[stored.kind]
        if (value := getattr(replayed, name)) not in _EMPTY and getattr(stored, name) in _EMPTY
    }
    if ends:
        gains["status"] = replayed.status
    for name, value in gains.items():
        setattr(stored, name, value)
    if gains:
        transcript.touch(stored)
