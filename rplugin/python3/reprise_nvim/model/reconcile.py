"""Merges a replay into the stored transcript. A replay only adds, and only once."""

from collections import defaultdict
from collections.abc import Sequence

from reprise_nvim.model.align import align
from reprise_nvim.model.complete import complete_turn, grow, label
from reprise_nvim.model.damage import awaits_recovery
from reprise_nvim.model.entries import RUNNING, Answer, Body, Changes, Entry, Notice
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn, Twins, find_twins, join_pieces, split

_Additions = dict[int, list[Entry]]
"""New entries, by the position of the stored entry that they go before."""


def merge_replay(transcript: Transcript, entries: Sequence[Entry]) -> int:
    """Return how many turns were added. The transcript takes over the entries that it lacked."""
    stored = split(transcript.entries)
    replayed = join_pieces(split(entries), stored)
    twins = find_twins(stored, replayed)
    pairs = align(stored, replayed, twins)
    for entry, (twin, home) in twins.items():
        grow(transcript, twin, entry, home)
    rests = {
        turn: complete_turn(transcript, ours, turn, twins)
        for turn, ours in pairs.items()
        if turn.prompt
    }

    additions: _Additions = defaultdict(list)
    waiting, added = _rest_of_opening(transcript.entries, replayed, twins), 0
    for turn in replayed[1:]:
        if ours := pairs.get(turn):
            additions[_start(ours)] += waiting
            waiting = []
            additions[_end(ours)] += rests[turn]
        elif not _shares_an_id(turn, twins):
            waiting += turn.whole
            added += 1
    in_flight = stored[-1].outcome == RUNNING and stored[-1] not in pairs.values()
    additions[_start(stored[-1]) if in_flight else len(transcript.entries)] += waiting
    for turn in stored:  # a recovery may yet bring back the same text
        if any(map(awaits_recovery, turn.entries)):
            for entry in turn.entries:
                additions.pop(entry.position, None)
                additions.pop(entry.position + 1, None)
    _insert(transcript, {position: new for position, new in additions.items() if new})
    return added


def forgotten_turns(transcript: Transcript, entries: Sequence[Entry]) -> int:
    """How many of our last turns the agent has lost. Ask before merging.

    Every replay is lossy, so this counts only answered turns, where ids have proved stable.
    """
    stored = split(transcript.entries)
    answered = [turn for turn in stored if _was_answered(turn)]
    refs = {entry.ref for entry in entries if entry.ref}
    if not answered or any(entry.ref in refs for entry in answered[-1].entries):
        return 0
    replayed = join_pieces(split(entries), stored)
    twins = find_twins(stored, replayed)
    if not twins:
        return 0
    known = (*align(stored, replayed, twins).values(), *(home for _, home in twins.values()))
    last_known = max(turn.index for turn in known)
    return sum(turn.index > last_known for turn in answered)


def _was_answered(turn: Turn) -> bool:
    by_a_model = turn.outcome == "end_turn" and not turn.question.startswith("/")
    return by_a_model and any(type(entry) is Answer and entry.ref for entry in turn.entries)


def _shares_an_id(turn: Turn, twins: Twins) -> bool:
    """Such a turn is ours even if the replay has it out of order."""
    return any(entry in twins for entry in turn.whole)


def _rest_of_opening(stored: list[Entry], replayed: list[Turn], twins: Twins) -> list[Entry]:
    """What we lack of the entries before the first prompt.

    That is the answer that a compaction kept, or everything if an agent replays no prompts.
    """
    opening, without_prompts = replayed[0], len(replayed) == 1
    if not opening.entries:
        return []
    known = set(map(label, stored))
    answers = "".join(str(entry.body) for entry in stored if type(entry) is Answer)
    rest: list[Entry] = []
    for entry in reversed(opening.entries):
        if entry in twins or label(entry) in known:
            break
        if without_prompts and type(entry) is Answer and not entry.ref:  # these run together
            text = str(entry.body)
            if text in answers:
                break
            entry = Answer(body=Body(text.removeprefix(answers)))
        rest.append(entry)
    return rest[::-1]


def _start(turn: Turn) -> int:
    return turn.prompt.position if turn.prompt else 0


def _end(turn: Turn) -> int:
    """Where the agent's part ends. Our own closing remarks stay last."""
    said = (entry for entry in reversed(turn.whole) if not isinstance(entry, Notice | Changes))
    return next((entry.position + 1 for entry in said), 0)


def _insert(transcript: Transcript, additions: _Additions) -> None:
    """Each insert renumbers all that follows, so make one, and then move the entries apart."""
    if not additions:
        return
    first, entries = min(additions), transcript.entries
    ordered: list[Entry] = []
    for position in range(first, len(entries) + 1):
        ordered += additions.get(position, ())
        ordered += entries[position : position + 1]
    transcript.insert(first, [entry for place in sorted(additions) for entry in additions[place]])
    entries[first:] = ordered
    for position, entry in enumerate(ordered, first):
        if entry.position != position:
            entry.position = position
            transcript.touch(entry)
