"""`merge` itself asserts that nothing stored is lost or moved, and that a second load is silent."""

from hypothesis import given, settings
from hypothesis import strategies as st

from reprise_nvim.model.entries import INTERRUPTED, REPLAYED, Changes
from reprise_nvim.model.transcript import Transcript
from support.replays import lines, live_turn, merge, say, think, tool, tool_update, user

PROMPTS = st.sampled_from(["go on", "go on", "go", "yes", "/review go"])
IDS = st.sampled_from(["same", "changed", "none"])
FATES = st.sampled_from(["ours", "outside", "cut off", "forgotten", "load"])


def _updates(number, prefix, with_tool):
    ref = prefix and f"{prefix}{number}"
    calls = [tool(f"{prefix or 't'}{number}", f"run {number}", status="completed")]
    return [*(calls if with_tool else []), say(f"{number}: the answer", ref)]


@settings(max_examples=150)
@given(st.lists(st.tuples(FATES, PROMPTS, st.booleans()), max_size=14), IDS)
def test_a_conversation_in_and_out_of_the_editor_comes_back_whole(steps, ids):
    live, replayed = {"same": ("a", "a"), "changed": ("a", "b"), "none": (None, None)}[ids]
    stored, replay, expected, unseen = Transcript(), [], [], 0
    for number, (fate, prompt, with_tool) in enumerate([*steps, ("load", "", False)]):
        if fate == "load" or (unseen and fate != "outside"):  # we load before we send
            assert merge(stored, *replay) == unseen
            assert (
                lines(e for e in stored.entries if e.kind not in ("notice", "changes")) == expected
            )
            unseen = 0
        if fate == "load":
            continue
        *calls, answer = _updates(number, live, with_tool)
        start = say(f"{number}: the", answer.get("messageId"))
        expected += [f"> {prompt}", *(f"tool: {call['title']}" for call in calls)]
        expected.append((start if fate == "forgotten" else answer)["content"]["text"])
        if fate != "forgotten":
            replay += [
                user(prompt, replayed and f"u{number}"),
                *_updates(number, replayed, with_tool),
            ]
        if fate == "outside":
            unseen += 1
        elif fate == "ours":
            live_turn(stored, prompt, *calls, answer)
            stored.add(Changes())
        else:
            outcome = INTERRUPTED if fate == "cut off" else "cancelled"
            live_turn(stored, prompt, *calls, start, outcome=outcome)
            stored.note("info", "Stopped.")


@given(st.lists(st.tuples(PROMPTS, st.booleans()), max_size=40))
def test_turns_that_look_alike_are_not_added_again(turns):
    stored, replay = Transcript(), []
    for prompt, remembered in turns:
        live_turn(stored, prompt, say("ok"))
        replay += [user(prompt), say("ok")] if remembered else []
    before = lines(stored.entries)
    assert merge(stored, *replay) == 0
    assert lines(stored.entries) == before


REFS, TEXTS = [None, None, "1", "2"], ["a", "ab", "b"]
AGENT_UPDATES = [
    *(chunk(text, ref) for chunk in (say, think) for text in TEXTS for ref in REFS),
    *(tool(ref, title) for ref in "12" for title in ("ls", "cat")),
    *(tool_update(ref, status="completed", _output="out") for ref in "12"),
    {"sessionUpdate": "plan", "entries": [{"content": "step"}]},
    {"sessionUpdate": "notice", "title": "Slow"},
]
UPDATES = st.lists(st.sampled_from(AGENT_UPDATES), max_size=4)
OUTCOMES = st.sampled_from(["end_turn", "cancelled", INTERRUPTED, REPLAYED])


@settings(max_examples=200)
@given(
    st.lists(st.tuples(PROMPTS, UPDATES, OUTCOMES, st.booleans()), max_size=5),
    UPDATES,
    st.lists(st.tuples(PROMPTS, UPDATES), max_size=5),
)
def test_even_an_unrelated_replay_with_clashing_ids_only_adds_and_only_once(ours, opening, theirs):
    stored = Transcript()
    for prompt, updates, outcome, attached in ours:
        live_turn(stored, prompt, *updates, outcome=outcome, attachments=["file"] * attached)
    replay = [each for prompt, updates in theirs for each in (user(prompt), *updates)]
    added = merge(stored, *opening, *replay, remember=True)
    assert sum(entry.kind == "prompt" for entry in stored.entries) == len(ours) + added
