"""Sessions recorded from the real agents, each talking to a stub model.

A line of a recording is a prompt that was sent, the end of its turn, the request or response of a
load, or an update as the agent sent it.
"""

import json
from pathlib import Path

import pytest

from reprise_nvim.agent.filler import FILLER
from reprise_nvim.agent.quirks import Translator
from reprise_nvim.model.entries import INTERRUPTED, RUNNING, Answer, Body, Prompt
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.reconcile import forgotten_turns
from reprise_nvim.model.transcript import Transcript
from support.replays import NO_FILLER, builder, lines, live_turn, merge, say, snapshot

FOLDER = Path(__file__).parent / "recordings"
NAMES = sorted(path.stem for path in FOLDER.glob("*.jsonl"))


def loads(name):
    """For each load, the transcript as it was streamed until then, and the replay."""
    transcript, translator, replay = Transcript(), Translator({}), None
    assembler = Assembler(transcript)
    for line in (FOLDER / f"{name}.jsonl").read_bytes().splitlines():
        event = json.loads(line)
        if "prompt" in event:
            labels = ["file"] * event["attachments"]
            transcript.add(Prompt(body=Body(event["prompt"]), attachments=labels))
        elif "end" in event or event.get("load") == "request":
            for prompt in prompts(transcript):
                if prompt.outcome == RUNNING:
                    transcript.end_turn(prompt, event.get("end", INTERRUPTED))
            replay = [] if "load" in event else None
        elif "load" in event:
            yield transcript, replay
            replay = None
        elif (update := translator.translate(event))["sessionUpdate"] != "session_info_update":
            (assembler.apply if replay is None else replay.append)(update)


def prompts(transcript):
    return [entry for entry in transcript.entries if isinstance(entry, Prompt)]


def last_load(name):
    return [load for load in loads(name) if load[1]][-1]


def imported(name):
    merge(transcript := Transcript(), *last_load(name)[1])
    return transcript


def test_every_agent_is_recorded():
    assert {name.split("-")[0] for name in NAMES} == {"claude", "codex", "gemini", "opencode"}


@pytest.mark.parametrize("filler", [FILLER, NO_FILLER], ids=["known", "unknown"])
@pytest.mark.parametrize("name", NAMES)
def test_a_replay_of_what_we_streamed_adds_nothing(name, filler):
    replayed = 0
    for transcript, replay in loads(name):
        # The agent can know how a tool call ended that we saw cut off.
        settled = [
            each for each in transcript.entries if getattr(each, "status", "") != "cancelled"
        ]
        before = lines(transcript.entries), snapshot(settled)
        cleared = "> /clear" in before[0]  # Claude stored the turn after it under another id.
        assert forgotten_turns(transcript, builder(*replay, filler=filler).entries()) == cleared
        assert merge(transcript, *replay, filler=filler) == 0
        assert (lines(transcript.entries), snapshot(settled)) == before
        replayed += len(replay)
    assert replayed


@pytest.mark.parametrize("name", NAMES)
def test_an_import_holds_only_what_was_said(name):
    streamed, fetched = last_load(name)[0], imported(name)
    sent = [str(each.body).removeprefix("/review ") for each in prompts(streamed)]
    heard = "".join(str(each.body) for each in streamed.entries if each.kind != "prompt")
    assert prompts(fetched)
    for entry in fetched.entries:
        if isinstance(entry, Prompt):
            assert str(entry.body).startswith(tuple(sent))
            assert "base64" not in str(entry.body)
        elif isinstance(entry, Answer):
            assert str(entry.body) in heard
        assert getattr(entry, "status", "") not in ("pending", "in_progress")


@pytest.mark.parametrize("name", [name for name in NAMES if name != "claude-compaction"])
@pytest.mark.parametrize("filler", [FILLER, NO_FILLER], ids=["known", "unknown"])
def test_turns_after_any_point_come_back_once_if_made_outside(name, filler):
    replay, whole = last_load(name)[1], lines(prompts(imported(name)))
    for count in range(1, len(prompts(last_load(name)[0]))):
        streamed = last_load(name)[0]
        stored = Transcript(streamed.entries[: prompts(streamed)[count].position])
        sent = [line.replace("/review ", "") for line in lines(prompts(stored))]
        remembered = [line for line in sent if any(each.startswith(line) for each in whole)]
        assert merge(stored, *replay, filler=filler) == len(whole) - len(remembered)
        added, outside = lines(prompts(stored))[count:], whole[len(remembered) :]
        if filler is FILLER:
            assert added == outside
        else:  # attachments keep the agent's form
            assert all(map(str.startswith, added, (each.split("\n")[0] for each in outside)))


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("crash")])
def test_answered_turns_that_the_agent_lost_are_counted(name):
    stored, replay = next(load for load in loads(name) if load[1])
    live_turn(stored, "lost", say("gone", "m1"))
    live_turn(stored, "/context", say("a command's output", "m2"))
    live_turn(stored, "stopped", say("half", "m3"), outcome="cancelled")
    live_turn(stored, "lost too", say("gone", "m4"))
    assert forgotten_turns(stored, builder(*replay).entries()) == 2
    assert forgotten_turns(stored, []) == 0


def test_a_compacted_replay_adds_the_turns_after_the_compaction():
    streamed, replay = last_load("claude-compaction")
    stored = Transcript(streamed.entries[:4])
    assert merge(stored, *replay) == 2
    assert lines(prompts(stored)) == ["> one", "> two", "> three", "> four"]
    assert lines(stored.entries).count("Heard 2: [one] [two]") == 1


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("opencode-attachments", "> link\n[@a.txt](file:///project/a.txt)"),
        ("claude-attachments", "> image\n[image/png]"),
        ("claude-attachments", ">   padded é 日本\n\nline <b>two</b>\n"),
    ],
)
def test_imported_attachments_stand_under_their_prompt(name, prompt):
    assert prompt in lines(imported(name).entries)
