"""Merges a replay into the stored transcript. A replay only adds, and only once."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from reprise_nvim.model.align import align
from reprise_nvim.model.attribute import NEARBY, Part, attribute
from reprise_nvim.model.complete import complete_turn, grow, label
from reprise_nvim.model.cutting import after_turns
from reprise_nvim.model.damage import awaits_recovery
from reprise_nvim.model.entries import (
    REPLAYED,
    RUNNING,
    Activity,
    Answer,
    Body,
    Changes,
    Entry,
    Notice,
)
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn, Twins, find_twins, join_pieces, split
from reprise_nvim.model.wording import is_markup, shares, squash, unsquashed

IN_DOUBT = "Replayed by the agent, perhaps a turn made outside Neovim"

_Additions = dict[int, list[Entry]]
"""New entries, by the position of the stored entry that they go before."""


def merge_replay(
    transcript: Transcript, entries: Sequence[Entry], merged: str = "", handed: int = 0
) -> int:
    """Return how many turns were added. The transcript takes over the entries that it lacked.

    `merged` is the fingerprint of an earlier replay. What that one had is not judged again.
    The first `handed` turns reached the agent only as the text of a later prompt.
    """
    length = int(merged.partition(":")[0] or 0)
    if fingerprint(entries[:length]) != merged:
        length = 0
    if length == len(entries):
        return 0
    stored = split(after_turns(transcript.entries, handed))
    replayed = join_pieces(split(entries), stored)
    # The first turn that is new, or has grown.
    judged = sum(_start(turn) <= entries[length].position for turn in replayed[1:])
    twins = find_twins(stored, replayed)
    parts = attribute(stored, replayed, twins)
    for entry in replayed[0].entries:
        if entry in twins and twins[entry][1].is_open:
            grow(transcript, twins[entry][0], entry)

    additions: _Additions = defaultdict(list)
    waiting, added = [] if length and judged else _rest_of_opening(stored, replayed, twins), 0
    paired = {part.ours for part in parts}
    answered = {part.ours for part in parts if Answer in map(type, part.entries)}
    last_sent = max(turn.index for turn in stored if turn.outcome != REPLAYED)
    shown = [str(each.body) for each in transcript.entries if _is_doubt(each)]
    for part in parts:
        if part.end < judged:
            continue
        if ours := part.ours:
            additions[_start(ours)] += waiting
            waiting = []
            later = stored[ours.index + 1 : ours.index + 1 + NEARBY]
            lost = list(takewhile(lambda turn: turn not in answered, later))
            sent_on = ours.index < last_sent
            if ours.outcome == REPLAYED and ours.prompt and not ours.entries:
                grow(transcript, ours.prompt, part.prompt)
            if not (later and _ran_on(part, ours, later[0])):
                rest = complete_turn(transcript, ours, part.entries, lost, sent_on=sent_on)
                additions[_end(ours)] += rest
        elif not part.in_doubt:
            waiting += [part.prompt, *part.entries]
            added += 1
        elif not any(squash(_as_text(part)) in squash(each) for each in shown):
            shown.append(text := _as_text(part))
            waiting.append(Activity(title=IN_DOUBT, status="completed", body=Body(text)))
    in_flight = stored[-1].outcome == RUNNING and stored[-1] not in paired
    additions[_start(stored[-1]) if in_flight else len(transcript.entries)] += waiting
    for turn in stored:  # a recovery may yet bring back the same text
        if any(map(awaits_recovery, turn.entries)):
            for entry in turn.entries:
                additions.pop(entry.position, None)
                additions.pop(entry.position + 1, None)
    _insert(transcript, {position: new for position, new in additions.items() if new})
    return added


def fingerprint(entries: Sequence[Entry]) -> str:
    """Leaves out the ids, which can be new in every replay."""
    checksum = 0
    for entry in entries:
        state = f"{entry.kind}{getattr(entry, 'status', '')}{len(entry.body)}{entry.body.head(200)}"
        checksum = zlib.crc32(state.encode(), checksum)
    return f"{len(entries)}:{checksum}"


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


def _ran_on(part: Part, ours: Turn, following: Turn) -> bool:
    """Whether the rest of its answer came after our next prompt, and is stored there."""
    rest = Turn(0, None, part.entries).answer.removeprefix(ours.answer)
    return bool(rest) and following.answer.startswith(rest)


def _was_answered(turn: Turn) -> bool:
    by_a_model = turn.outcome == "end_turn" and not turn.is_command
    return by_a_model and any(type(entry) is Answer and entry.ref for entry in turn.entries)


def _is_doubt(entry: Entry) -> bool:
    return type(entry) is Activity and entry.title == IN_DOUBT


def _as_text(part: Part) -> str:
    quoted = "\n".join(f"> {line}" for line in str(part.prompt.body).splitlines())
    return "\n\n".join([quoted, *(label(entry)[1] for entry in part.entries)])


def _rest_of_opening(stored: list[Turn], replayed: list[Turn], twins: Twins) -> list[Entry]:
    """What we lack of the entries before the first prompt.

    That is the answer that a compaction kept, or everything if an agent replays no prompts.
    """
    opening, without_prompts = replayed[0], len(replayed) == 1
    if not opening.entries:
        return []
    if len(stored) > 1 and not without_prompts and opening.is_silent:
        return []
    known = {label(entry) for turn in stored for entry in turn.entries}
    answers = "".join(turn.answer for turn in stored)
    last = next((turn.answer for turn in reversed(stored) if turn.answer), "")
    rest: list[Entry] = []
    for entry in reversed(opening.entries):
        if entry in twins or label(entry) in known:
            break
        if type(entry) is Answer:
            text = str(entry.body)
            said = squash(text)
            if said in answers:
                break
            if last and last in said:  # without ids, answers run together
                new = text[unsquashed(text, said.rfind(last) + len(last)) :]
                if without_prompts and not is_markup(new):
                    rest.append(Answer(body=Body(new)))
                break
            if any(shares(turn.answer, said) for turn in stored):
                break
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
