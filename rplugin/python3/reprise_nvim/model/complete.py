"""Gives a stored turn what its replay has and it lacks."""

from collections import defaultdict

from reprise_nvim.model.entries import (
    INTERRUPTED,
    REPLAYED,
    RUNNING,
    Activity,
    Answer,
    Entry,
    Notice,
    Plan,
    Thought,
    ToolCall,
    Unknown,
)
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn, Twins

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

_Tails = dict[type[Entry], list[Entry] | None]
"""For answers and for thoughts, the replayed ones after our text. None if the texts differ."""


def complete_turn(transcript: Transcript, ours: Turn, theirs: Turn, twins: Twins) -> list[Entry]:
    """Grow the entries that we have, and return those to put after them."""
    if ours.outcome == REPLAYED and ours.prompt and theirs.prompt:
        _extend(transcript, ours.prompt, theirs.prompt)
    # The output of a command whose prompt the replay dropped stands in the turn before.
    replayed = [each for each in theirs.entries if each not in twins or twins[each][1] is ours]
    pairs = _counterparts(ours.entries, replayed)
    for entry, stored in pairs.items():
        grow(transcript, stored, entry, ours)
    paired = set(pairs.values())
    unpaired = [each for each in ours.entries if each not in paired]
    unknown = [each for each in replayed if each not in pairs]
    tails: _Tails = {
        cls: _continue_text(transcript, _only(cls, unpaired), _only(cls, unknown))
        for cls in (Answer, Thought)
    }
    if ours.outcome not in _OPEN:
        return [] if _only(Answer, ours.entries) else _only(Answer, replayed)
    return _rest(replayed, pairs, tails)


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


def _rest(replayed: list[Entry], pairs: dict[Entry, Entry], tails: _Tails) -> list[Entry]:
    """What follows the last entry that we have.

    A message counts only if its id, or all the text before it, shows that it is new.
    """
    new_text = {entry for tail in tails.values() for entry in tail or ()}
    rest: list[Entry] = []
    for entry in reversed(replayed):
        if entry in pairs or (tails.get(type(entry)) is not None and entry not in new_text):
            break
        if not isinstance(entry, Notice | Unknown):  # nothing tells two of these apart
            rest.append(entry)
    unbroken = {cls for cls, tail in tails.items() if tail and set(tail) <= set(rest)}
    with_stable_ids = {type(entry) for entry in pairs}
    return [
        entry
        for entry in reversed(rest)
        if type(entry) not in tails
        or type(entry) in unbroken
        or (entry.ref and type(entry) in with_stable_ids)
    ]


def _only(cls: type[Entry], entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if type(entry) is cls]


def _extend(transcript: Transcript, stored: Entry, replayed: Entry) -> None:
    have, text = len(stored.body), str(replayed.body)
    if len(text) > have and text.startswith(str(stored.body)):
        transcript.extend(stored, text[have:])


def _continue_text(
    transcript: Transcript, ours: list[Entry], theirs: list[Entry]
) -> list[Entry] | None:
    """If our text is a prefix of theirs, end our last message, and return those that follow it.

    A replay can cut the same text at other places.
    """
    have, text = ("".join(str(entry.body) for entry in side) for side in (ours, theirs))
    if not text.startswith(have):
        return None
    count = end = 0
    while end < len(have):
        end += len(theirs[count].body)
        count += 1
    if ours:
        transcript.extend(ours[-1], text[len(have) : end])
    return theirs[count:]


def _counterparts(ours: list[Entry], theirs: list[Entry]) -> dict[Entry, Entry]:
    """Pair by id, then what is left, but for messages, by label and in order."""
    by_id = {(entry.kind, entry.ref): entry for entry in ours if entry.ref}
    pairs = {each: by_id[each.kind, each.ref] for each in theirs if (each.kind, each.ref) in by_id}
    paired, spare = set(pairs.values()), defaultdict(list)
    for entry in reversed(ours):
        if entry not in paired and not isinstance(entry, Answer | Thought):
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
