"""Short ways to write a stored transcript and a replay, for tests of the pure model."""

import re
from dataclasses import fields

from reprise_nvim.agent.filler import FILLER
from reprise_nvim.model.entries import Body, Prompt, to_data
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.reconcile import fingerprint, merge_replay
from reprise_nvim.model.replay import Filler, ReplayBuilder
from reprise_nvim.model.transcript import Transcript

NO_FILLER = Filler(*(re.compile("(?!)") for _ in fields(Filler)))
"""How we meet an agent that we have never seen."""


def _chunk(kind, content, ref):
    block = {"type": "text", "text": content} if isinstance(content, str) else content
    return {"sessionUpdate": kind, "content": block, **({"messageId": ref} if ref else {})}


def user(content, ref=None):
    return _chunk("user_message_chunk", content, ref)


def say(content, ref=None):
    return _chunk("agent_message_chunk", content, ref)


def think(content, ref=None):
    return _chunk("agent_thought_chunk", content, ref)


def tool(ref, title="ls", **fields):
    return {"sessionUpdate": "tool_call", "toolCallId": ref, "title": title, **fields}


def tool_update(ref, **fields):
    return {"sessionUpdate": "tool_call_update", "toolCallId": ref, **fields}


def live_turn(transcript, text, *updates, outcome="end_turn", attachments=()):
    prompt = transcript.add(Prompt(body=Body(text), attachments=list(attachments)))
    assembler = Assembler(transcript)
    for update in updates:
        assembler.apply(update)
    if outcome:
        transcript.end_turn(prompt, outcome)


def builder(*updates, filler=FILLER):
    replay = ReplayBuilder(filler)
    for update in updates:
        replay.feed(update)
    return replay


def lines(entries):
    """Prompts start with `> `, answers are bare, and anything else names its kind."""
    marks = {"prompt": "> ", "answer": ""}
    return [
        marks.get(entry.kind, f"{entry.kind}: ") + getattr(entry, "title", str(entry.body))
        for entry in entries
    ]


def snapshot(entries):
    return [to_data(entry) for entry in entries]


def merge(transcript: Transcript, *updates, filler=FILLER, remember=False):
    """Merge a replay, check what holds for every merge, and return the number of turns added.

    A second merge must add nothing even without the fingerprint, unless we are to `remember` it.
    """
    before = [(entry, entry.key, str(entry.body)) for entry in transcript.entries]
    saved = {entry.key: (entry.position, to_data(entry)) for entry in transcript.entries}
    replay, reported = builder(*updates, filler=filler), []
    transcript.on_change = reported.append
    added = merge_replay(transcript, replay.entries())

    entries = transcript.entries
    assert [entry.position for entry in entries] == list(range(len(entries)))
    assert len({entry.key for entry in entries}) == len(entries)
    kept = [entry for entry in entries if entry.key in saved]
    assert kept == [entry for entry, _, _ in before], "an entry was lost or moved"
    assert all(entry.key == key and str(entry.body).startswith(text) for entry, key, text in before)
    saved.update({entry.key: (entry.position, to_data(entry)) for entry in reported})
    assert saved == {each.key: (each.position, to_data(each)) for each in entries}, "not reported"

    reported.clear()
    merged = fingerprint(replay.entries()) if remember else ""
    assert (merge_replay(transcript, replay.entries(), merged), reported) == (0, []), "merged twice"
    return added
