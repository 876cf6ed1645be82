"""Gives a stored turn what its replay has and it lacks."""

import re
from collections import defaultdict

from reprise_nvim.model.entries import (
    INTERRUPTED,
    Activity,
    Answer,
    Body,
    Entry,
    Notice,
    Plan,
    Thought,
    ToolCall,
    Unknown,
)
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn
from reprise_nvim.model.wording import (
    TELLING,
    core,
    is_markup,
    is_remark,
    shares,
    squash,
    unsquashed,
)

_CLOSING_TAG = re.compile(r"</[\w:.-]+>\s*$")
_GOES_ON = re.compile(r",? ?[^\W_A-Z]")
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


def complete_turn(
    transcript: Transcript, ours: Turn, replayed: list[Entry], lost: list[Turn], *, sent_on: bool
) -> list[Entry]:
    """Grow the entries that we have, and return those to put after them.

    A replay that drops prompts puts the answers of the `lost` turns that follow in this one.
    `sent_on` says that we have sent another prompt since.
    """
    same_answer = _text(_only(Answer, replayed)) == "".join(ours.answers)
    if same_answer and (not ours.is_open or _statuses(replayed) == _statuses(ours.entries)):
        return []
    replayed = _before(lost, ours, replayed)
    pairs = _counterparts(ours.entries, replayed)
    if ours.is_open:
        for entry, stored in pairs.items():
            grow(transcript, stored, entry)
    tails: _Tails = {
        cls: _continue_text(transcript, ours, _only(cls, ours.entries), _only(cls, replayed))
        for cls in (Answer, Thought)
    }
    if not ours.is_open:
        return [] if ours.answers else tails[Answer] or []
    rest = _rest(replayed, pairs, tails)
    while sent_on and rest and type(rest[-1]) is Activity:
        rest.pop()  # such as a compaction for the next prompt, which we saw in that turn
    # We load before we send. So a few words that show up only after a later turn of ours were
    # put there to close this one.
    closing = len(rest) == 1 and type(rest[0]) is Answer and len(rest[0].body) < 2 * TELLING
    return [] if sent_on and closing and ours.outcome == INTERRUPTED else rest


def grow(transcript: Transcript, stored: Entry, replayed: Entry) -> None:
    have, text = len(stored.body), str(replayed.body)
    if len(text) > have and text.startswith(str(stored.body)):
        transcript.extend(stored, text[have:])
    if isinstance(stored, ToolCall | Activity):
        _finish(transcript, stored, replayed)


def label(entry: Entry) -> tuple[str, str]:
    """What identifies an entry whose id is missing or has changed."""
    if isinstance(entry, ToolCall | Activity):
        return entry.kind, entry.title
    return entry.kind, "" if isinstance(entry, Plan) else str(entry.body)


def _statuses(entries: list[Entry]) -> list[tuple[int, str]]:
    return [(len(entry.body), getattr(entry, "status", "")) for entry in entries]


def _before(later: list[Turn], ours: Turn, replayed: list[Entry]) -> list[Entry]:
    """The entries up to the first that a later turn has, without the program's remarks."""
    refs = {(each.ref, label(each)) for turn in later for each in turn.entries if each.ref}
    starts = [turn.answer[:TELLING] for turn in later if turn.answer]
    kept: list[Entry] = []
    unheard = len(ours.answer)
    for entry in replayed:
        if (entry.ref, label(entry)) in refs and not unheard:
            break
        if type(entry) is Answer:
            text = str(entry.body)
            said = squash(text)
            heard = said in ours.answer or (unheard > 0 and ours.answer in said)
            if is_remark(text) and not heard:
                continue
            if found := [place for start in starts if (place := said.find(start, unheard)) >= 0]:
                text = text[: unsquashed(text, min(found))]
                return [*kept, Answer(ref=entry.ref, body=Body(text))] if min(found) else kept
            unheard = max(0, unheard - len(said))
        kept.append(entry)
    return kept


def _rest(replayed: list[Entry], pairs: dict[Entry, Entry], tails: _Tails) -> list[Entry]:
    """What follows the last entry that we have.

    A message counts only if the text before it shows that it is new.
    """
    new_text = {entry for tail in tails.values() for entry in tail or ()}
    rest: list[Entry] = []
    for entry in reversed(replayed):
        if entry in pairs or (tails.get(type(entry)) is not None and entry not in new_text):
            break
        if not isinstance(entry, Notice | Unknown):  # nothing tells two of these apart
            rest.append(entry)
    unbroken = {cls for cls, tail in tails.items() if tail and set(tail) <= set(rest)}
    return [each for each in reversed(rest) if type(each) not in tails or type(each) in unbroken]


def _only(cls: type[Entry], entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if type(entry) is cls]


def _text(entries: list[Entry]) -> str:
    return "".join(str(entry.body) for entry in entries)


def _continue_text(
    transcript: Transcript, turn: Turn, ours: list[Entry], theirs: list[Entry]
) -> list[Entry] | None:
    """If their text holds ours, end our last message, and return those that follow it.

    A replay can cut the same text at other places.
    """
    if not ours:
        return theirs
    have, last, text = squash(_text(ours)), squash(_text(ours[-1:])), squash(_text(theirs))
    if text.startswith(have) or shares(have, text) or core(text).startswith(have):
        start = text.find(have)
    elif len(ours) > 1 and (
        len(last) >= TELLING or ours[-1].ref in {e.ref or None for e in theirs}
    ):
        have, start = last, text.rfind(last)  # a retry can abandon what came before
    else:
        return None
    if start < 0:
        return None
    end = start + len(have)
    for count, entry in enumerate(theirs, 1):
        whole = str(entry.body)
        if end <= (length := len(squash(whole))):
            rest = whole[unsquashed(whole, end) :]
            rest = _CLOSING_TAG.sub("", rest) if start else rest
            _append(transcript, turn, ours[-1], rest)
            return theirs[count:]
        end -= length
    return None


def _append(transcript: Transcript, turn: Turn, message: Entry, rest: str) -> None:
    """An answer that we saw end can only have its sentence finished."""
    text = str(message.body)
    if is_markup(rest) or squash(rest) == turn.answer or (not turn.is_open and is_remark(rest)):
        return
    if turn.outcome == "end_turn" and not (text.rstrip()[-1:].isalnum() and _GOES_ON.match(rest)):
        return
    transcript.extend(message, rest.removeprefix(text[len(text.rstrip()) :]))


def _counterparts(ours: list[Entry], theirs: list[Entry]) -> dict[Entry, Entry]:
    """Pair all but messages by id, and then what is left by label and in order."""
    ours = [entry for entry in ours if not isinstance(entry, Answer | Thought)]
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
