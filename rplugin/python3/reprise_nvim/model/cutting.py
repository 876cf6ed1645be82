"""A conversation up to one of its prompts, and the message at which an agent can cut it there."""

from collections.abc import Sequence

from reprise_nvim.model.entries import (
    INTERRUPTED,
    RUNNING,
    Answer,
    Entry,
    Prompt,
    ToolCall,
    copy_of,
)
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.turns import Turn, split


def prompts_of(entries: Sequence[Entry]) -> list[Prompt]:
    return [entry for entry in entries if isinstance(entry, Prompt)]


def before(entries: Sequence[Entry], key: int) -> list[Entry]:
    """Copies of all that precedes the prompt with this key. Nothing in them is still at work."""
    end = next((n for n, entry in enumerate(entries) if entry.key == key), None)
    if end is None:
        raise RepriseError("That prompt is no longer in the transcript.")
    kept = Transcript(map(copy_of, entries[:end]))
    kept.give_up_on(kept.unfinished())
    for prompt in prompts_of(kept.entries):
        if prompt.outcome == RUNNING:
            prompt.outcome = INTERRUPTED
    return kept.entries


def after_turns(entries: Sequence[Entry], count: int) -> Sequence[Entry]:
    """Without the first `count` turns."""
    if not count:
        return entries
    starts = [n for n, entry in enumerate(entries) if isinstance(entry, Prompt)]
    return entries[starts[count] :] if count < len(starts) else []


def last_message(entries: Sequence[Entry], *, keeps_turn: bool) -> str:
    """The id of the message that a cut must end on, or "" if any cut would lose something.

    An agent that `keeps_turn` keeps the tool calls that followed the message, too.
    """
    turns = [turn for turn in split(entries)[1:] if not _reached_no_model(turn)]
    for entry in reversed(turns[-1].entries if turns else []):
        if type(entry) is Answer and entry.ref and not entry.nested:
            return entry.ref
        if type(entry) is ToolCall and not (keeps_turn or entry.nested):
            break
    return ""


def _reached_no_model(turn: Turn) -> bool:
    said = (entry for entry in turn.entries if isinstance(entry, Answer | ToolCall))
    return turn.is_command and turn.outcome == "end_turn" and not any(e.ref for e in said)


def ends_at(replay: Sequence[Entry], message: str) -> bool:
    """Whether a fork's history has the message, and neither a prompt nor an answer after it."""
    said = (each for each in reversed(replay) if isinstance(each, Prompt | Answer))
    last = next((each for each in said if not each.nested), None)
    return type(last) is Answer and last.ref == message
