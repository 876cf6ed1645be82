"""Replays of invented agents, with no list of filler. REPLAY_EXAMPLES sets how many are tried."""

import html
import os
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprise_nvim.model.entries import INTERRUPTED, Prompt
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.reconcile import IN_DOUBT, fingerprint, merge_replay
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.model.wording import squash
from support.distortions import HABITS, PROSE, Agent, Exchange
from support.replays import NO_FILLER, builder, lines, live_turn, merge, say, snapshot, tool, user

many = settings(max_examples=int(os.environ.get("REPLAY_EXAMPLES", "100")))

HABIT = st.sampled_from(sorted(HABITS)).flatmap(
    lambda name: st.tuples(st.just(name), st.sampled_from(HABITS[name][1:]))
)
AGENTS = st.lists(HABIT, max_size=6).map(dict)
PROMPTS = ["continue", "continue", "yes", "fix bug {} in the parser", "解释一下 {}"]
ANSWERS = ["Step {0} of {0} is done.", "Number {0} was a race, so I moved lock {0} up two lines."]


def exchanges(numbers, prompts=PROMPTS, answers=ANSWERS, **fields):
    one = st.fixed_dictionaries(
        {
            "prompt": st.sampled_from(prompts),
            "answer": st.sampled_from(answers),
            "with_tool": st.booleans(),
            **{name: st.sampled_from(values) for name, values in fields.items()},
        }
    )

    def build(number, values):
        filled = {k: v.format(number) if isinstance(v, str) else v for k, v in values.items()}
        turn = Exchange(number, **filled)
        if turn.outcome != "end_turn":
            turn.answer, turn.afterwards = turn.answer[:14] * (turn.outcome == "cancelled"), ""
        return turn

    drawn = st.lists(one, min_size=1, max_size=len(numbers))
    return drawn.map(lambda values: list(map(build, numbers, values)))


OURS = exchanges(
    range(10, 16),
    [*PROMPTS, "/init"],
    [*ANSWERS, "Done."],
    outcome=["end_turn", "end_turn", "end_turn", "cancelled", "failed"],
    afterwards=["", "", "Build {} passed."],
    attachments=[[], [], ["a.py"]],
)
ANSWERED = exchanges(range(10, 14))
OUTSIDE = exchanges(range(27, 30))


def drive(agent, turns):
    stored = Transcript()
    for turn in turns:
        updates = agent.live(turn)
        live_turn(stored, turn.prompt, *updates, outcome=turn.outcome, attachments=turn.attachments)
    return stored


def load(stored, replay):
    return merge(stored, *replay, filler=NO_FILLER)


def shown(entries):
    return squash("".join(str(entry.body) for entry in entries))


@many
@given(AGENTS, OURS)
def test_a_session_that_only_we_drove_gains_nothing(habits, turns):
    if habits.get("after") in PROSE or "preamble" in habits:
        # Where it stands only once, and beside no turn of ours, such text is truly in doubt.
        turns = [Exchange(8, "hello", "Hello there."), Exchange(9, "ready?", "Ready."), *turns]
    stored = drive(agent := Agent(**habits), turns)
    before = lines(stored.entries)
    load(stored, agent.replay(turns))
    assert lines(stored.entries) == before


@many
@given(OURS, st.sampled_from(HABITS["ids"]), st.data())
def test_nor_if_chunks_are_dropped_swapped_or_joined(turns, ids, data):
    stored = drive(agent := Agent(ids=ids), turns)
    before, replay = lines(stored.entries), agent.replay(turns)
    for _ in range(data.draw(st.integers(1, 3))):
        if len(replay) < 2:
            break
        at = data.draw(st.integers(0, len(replay) - 2))
        one, other = replay[at : at + 2]
        options = [[one], [other], [other, one]]
        if one["sessionUpdate"] == other["sessionUpdate"] != "tool_call":
            chunk = user if one["sessionUpdate"].startswith("user") else say
            options.append([chunk(f"{one['content']['text']}\n{other['content']['text']}")])
        replay[at : at + 2] = data.draw(st.sampled_from(options))
    load(stored, replay)
    assert lines(stored.entries) == before


@many
@given(AGENTS, ANSWERED, OUTSIDE, st.integers(1, 4))
def test_an_outside_turn_appears_once_and_in_its_place(habits, ours, outside, place):
    stored = drive(agent := Agent(**habits), ours)
    before = snapshot(own := list(stored.entries))
    turns = [*ours[:place], *outside, *ours[place:]]
    load(stored, agent.replay(turns))

    assert snapshot(own) == before
    text, position = shown(stored.entries), 0
    for turn in turns:
        assert text.count(squash(turn.answer)) == 1
        position = text.index(squash(turn.prompt), position)
        position = text.index(squash(turn.answer), position)
    assert load(stored, agent.replay(turns)) == 0
    assert shown(stored.entries) == text


@many
@given(AGENTS, ANSWERED, OUTSIDE)
def test_an_outside_turn_loses_the_padding_that_ours_had(habits, ours, outside):
    for name in ("tool_result", "splits_prompts", "space"):  # ours need not show these
        habits.pop(name, None)
    stored = drive(agent := Agent(**habits), ours)
    assert load(stored, agent.replay(ours + outside)) == len(outside)
    prompts = [str(entry.body) for entry in stored.entries if isinstance(entry, Prompt)]
    assert prompts == [turn.prompt for turn in ours + outside]


@many
@given(AGENTS, ANSWERED, st.integers(10, 20))
def test_a_cut_off_answer_is_completed(habits, turns, length):
    *earlier, last = turns
    cut = replace(last, answer=last.answer[:length], outcome=INTERRUPTED)
    stored = drive(agent := Agent(**habits), [*earlier, cut])
    assert load(stored, agent.replay(turns)) == 0
    assert shown(stored.entries).count(squash(last.answer)) == 1


@many
@given(AGENTS, ANSWERED)
def test_an_import_is_complete(habits, turns):
    load(stored := Transcript(), Agent(**habits).replay(turns))
    text, position = shown(stored.entries), 0
    for turn in turns:
        assert text.count(squash(turn.answer)) == 1
        position = text.index(squash(turn.prompt), position)
        position = text.index(squash(turn.answer), position)


@pytest.mark.parametrize("padding", [[], [user("<hint>be brief</hint>")]])
@pytest.mark.parametrize(("prompt", "answer"), [("go on", "Three."), ("other", "Done.")])
def test_a_compaction_hides_no_turn_that_is_half_like_a_lost_one(prompt, answer, padding):
    stored = Transcript()
    live_turn(stored, "start", say("One."))
    live_turn(stored, "go on", say("Done."))
    before = lines(stored.entries)
    assert load(stored, [user("Summary: two steps."), user(prompt), *padding, say(answer)]) == 1
    assert lines(stored.entries) == [*before, f"> {prompt}", answer]


@pytest.mark.parametrize(
    ("replay", "kept"),
    [
        ([user("ask"), say("Another answer.")], "> ask\n\nAnother answer."),
        ([user("ask"), say("Ours."), user("and this?")], "> and this?"),
        ([user("ask"), say("Ours."), user("<b>hi</b>"), say("Hello.")], "> <b>hi</b>\n\nHello."),
        ([user("ask\nand this?"), say("Ours.\nTheirs.")], "> and this?\n\nTheirs."),
    ],
)
def test_what_may_be_an_outside_turn_is_folded_away_once(replay, kept):
    live_turn(stored := Transcript(), "ask", say("Ours."))
    assert load(stored, replay) == 0
    assert lines(stored.entries) == ["> ask", "Ours.", f"activity: {IN_DOUBT}"]
    assert str(stored.entries[-1].body) == kept


def test_a_compaction_for_our_prompt_is_not_added_to_the_outside_turn_before_it():
    compaction = {"sessionUpdate": "compaction_update", "compactionId": "c", "status": "completed"}
    load(stored := Transcript(), [user("outside"), say("Theirs.")])
    live_turn(stored, "ask", compaction, say("Ours."))
    before = lines(stored.entries)
    replayed = {**compaction, "compactionId": "new"}
    load(stored, [user("outside"), say("Theirs."), replayed, user("ask"), say("Ours.")])
    assert lines(stored.entries) == before


def test_the_start_of_a_replay_is_not_judged_again_when_more_follows():
    first, stored = [user("a"), say("A")], Transcript()
    merged = fingerprint(builder(*first).entries())
    assert merge_replay(stored, builder(*first, user("b"), say("B")).entries(), merged) == 1
    assert lines(stored.entries) == ["> b", "B"]
    assert merge_replay(Transcript(), builder(user("c"), say("C")).entries(), merged) == 1


def gains_nothing(stored, *replay):
    before = lines(stored.entries)
    load(stored, replay)
    return lines(stored.entries) == before


@pytest.mark.parametrize("outcome", ["end_turn", None])
def test_an_answer_that_ran_on_past_our_next_prompt_is_not_completed(outcome):
    live_turn(stored := Transcript(), "build", say("It builds wi"), outcome=outcome)
    live_turn(stored, "lint too", say("th two warnings."), say("Lint is clean."))
    first = user("build"), say("It builds with two warnings.")
    assert gains_nothing(stored, *first, user("lint too"), say("Lint is clean."))


def test_a_subagents_conversation_is_no_outside_turn():
    found = say("The bug is in line 3 of util.py, in the loop.")
    child = {"sessionUpdate": "subagent_update", "sessionId": "child"}
    live_turn(stored := Transcript(), "find it", say("Delegated."), child)
    Assembler(stored).apply_from_subagent("child", found)
    assert gains_nothing(stored, user("find it"), say("Delegated."), user("Find the bug"), found)


def test_tool_calls_and_results_in_plain_words_make_no_turns():
    answer = say("The lexer is in lexer.c, near line forty.")
    live_turn(stored := Transcript(), "where is it?", tool("a"), tool("b", "cat"), answer)
    calls = say("Running ls"), user("lexer.c main.c"), say("Running cat"), user("int lex();")
    assert gains_nothing(stored, user("where is it?"), *calls, answer)


@pytest.mark.parametrize(
    "respell",
    [html.escape, lambda text: text.replace("*", ""), lambda text: f"{text[:28]}… [truncated]"],
)
def test_a_respelled_turn_is_still_ours(respell):
    prompt, answer = "why is **a < b** always false in here?", "Since **a** is `a & 255` by then."
    live_turn(stored := Transcript(), prompt, say(answer))
    assert gains_nothing(stored, user(prompt), say(respell(answer)))
    assert gains_nothing(stored, user(respell(prompt)), say(respell(answer)))
