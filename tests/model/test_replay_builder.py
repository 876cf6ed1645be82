import pytest

from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.turns import without_refused
from support.replays import builder, lines, say, snapshot, think, tool, tool_update, user


@pytest.mark.parametrize(
    "filler",
    [
        user("<session_context>\nToday is Monday.\n</session_context>"),
        user("[Function Response: read_file][Function Response: replace]"),
        user("[Request interrupted by user for tool use]", "u"),
        user({"type": "text", "text": "Go on.", "annotations": {"audience": ["assistant"]}}, "u"),
        say("No response requested.", "m"),
        say("[The previous response was interrupted before it completed.]"),
        say("[Thought: true][Function Call: replace]"),
        say("Entered review mode: look\n\n"),
    ],
)
def test_filler_is_dropped(filler):
    assert lines(builder(user("q"), say("a"), filler).entries()) == ["> q", "a"]


def test_words_about_filler_are_kept():
    question, answer = "What is [Request interrupted by user]?", "Like [Function Call: x]."
    assert lines(builder(user(question), say(answer, "m")).entries()) == [f"> {question}", answer]


def test_ids_separate_adjacent_prompts_and_join_their_chunks():
    replay = builder(
        user("a\ud83d", "1"), user("\ude00", "1"), user("b", "2"), user("c"), user("d")
    )
    assert lines(replay.entries()) == ["> a😀", "> b", "> c", "> d"]


def test_ids_that_every_turn_uses_again_do_not_join_turns():
    replay = builder(user("a", "u"), say("A", "m"), user("b", "u"), say("B", "m"), say("!", "m"))
    assert lines(replay.entries()) == ["> a", "A", "> b", "B!"]


def test_attachments_without_ids_stay_with_their_prompt_and_lose_their_data():
    image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
    replay = builder(user("see"), user(image), user("[@image](data:image/gif;base64,AA+/==)"))
    assert lines(replay.entries()) == ["> see\n[image/png]\n[image/gif]"]


def test_entries_share_nothing_with_the_builder():
    replay = builder(user("q"), say("a", "m"), tool("t", locations=[{"path": "/a"}]))
    taken = replay.entries()
    before = snapshot(replay.entries())
    taken[1].body.append("!")
    taken[2].locations[0]["path"] = "/b"
    taken[0].attachments.append("x")
    assert snapshot(replay.entries()) == before
    replay.feed(say("b", "m"))
    assert str(taken[1].body) == "a!"


@pytest.mark.parametrize(
    ("last", "update", "continues"),
    [
        (say("a", "m"), say("b", "m"), True),
        (say("a", "m"), say("b", "n"), False),
        (say("a", "m"), think("b", "m"), False),
        (say("a"), say("b"), False),
        (tool("t"), tool_update("t"), True),
        (tool("t"), tool("t"), False),
    ],
)
def test_only_the_last_id_continues_a_replay(last, update, continues):
    assert builder(user("q"), last).continues(update) is continues


def test_nothing_continues_a_replay_once_the_next_turn_has_begun():
    replay = builder(user("q"), tool("t"))
    assert [replay.continues(each) for each in (tool("t"), tool_update("t"))] == [False, False]
    assert not builder().continues(say("a", "m"))


def test_an_unanswered_prompt_goes_only_if_it_was_or_will_be_sent_again():
    updates = user("a"), user("a"), say("A"), user("a"), say("A"), user("b"), user("c")
    entries, kept = builder(*updates).entries(), ["> a", "A", "> a", "A", "> b"]
    assert lines(without_refused(entries, [Queued("b")])) == [*kept, "> c"]
    assert lines(without_refused(entries, [Queued("c")])) == kept
