import pytest

from reprise_nvim.model import cutting
from reprise_nvim.model.entries import Answer, Body, Notice, Prompt, Thought, ToolCall
from reprise_nvim.model.reconcile import merge_replay
from reprise_nvim.model.transcript import Transcript


def prompt(text="go", outcome="end_turn"):
    return Prompt(body=Body(text), outcome=outcome)


@pytest.mark.parametrize(
    ("rest", "at_the_message", "after_its_turn"),
    [
        ([Thought(ref="t"), Notice()], "a", "a"),
        ([ToolCall(ref="c")], "", "a"),
        ([ToolCall(ref="c"), Answer(ref="b")], "b", "b"),
        ([Answer(ref="sub/b", nested=True)], "a", "a"),
        ([prompt(outcome="cancelled")], "", ""),
        ([prompt(outcome="failed"), Notice()], "", ""),
        ([prompt(), Answer()], "", ""),
        ([prompt("/status"), Answer()], "a", "a"),
        ([prompt("/init"), ToolCall(ref="c")], "", ""),
    ],
)
def test_a_cut_is_made_only_where_it_loses_nothing(rest, at_the_message, after_its_turn):
    entries = [prompt(), Answer(ref="a"), *rest]
    assert cutting.last_message(entries, keeps_turn=False) == at_the_message
    assert cutting.last_message(entries, keeps_turn=True) == after_its_turn


def test_a_fork_is_cut_only_if_its_history_ends_with_the_message():
    kept = [prompt(), Answer(ref="a"), ToolCall(ref="c")]
    assert cutting.ends_at(kept, "a")
    for replay in ([], kept[:1], [*kept, prompt()], [*kept, Answer(ref="b")]):
        assert not cutting.ends_at(replay, "a")


def test_the_kept_entries_are_copies_at_rest():
    original = Transcript()
    original.insert(0, [prompt(outcome=""), ToolCall(texts=["out"]), prompt("steer")])
    first, call = cutting.before(original.entries, original.entries[2].key)
    call.texts.clear()
    assert (first.outcome, call.status) == ("interrupted", "no result")
    assert (original.entries[0].outcome, original.entries[1].texts) == ("", ["out"])


def test_a_replay_is_not_matched_against_turns_that_were_handed_over():
    stored, replay = Transcript(), Transcript()
    handed = [prompt(), Answer(body=Body("Done."))]
    stored.insert(0, [*handed, prompt(outcome="interrupted"), Answer(body=Body("Don"))])
    replay.insert(0, [prompt(outcome="replayed"), Answer(body=Body("Done."))])
    merge_replay(stored, replay.entries, handed=1)
    assert [str(entry.body) for entry in stored.entries] == ["go", "Done.", "go", "Done."]
