import json

import pytest

from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.transcript import Transcript
from support.replays import lines, live_turn, say, think, tool, tool_update


def fold(*updates):
    live_turn(transcript := Transcript(), "q", *updates)
    return transcript.entries[1:]


def test_chunks_join_by_kind_and_id_or_else_while_adjacent():
    entries = fold(
        think("h", "m"), say("a", "m"), think("m", "m"), say("b"), say("c"), tool("t"), say("d")
    )
    assert lines(entries) == ["thought: hm", "a", "bc", "tool: ls", "d"]


def test_a_surrogate_pair_split_across_chunks_is_joined():
    assert lines(fold(say("\ud83d"), say(""), say("\ude00 \ud83d"), say("\ude01"))) == ["😀 😁"]


def test_a_lone_surrogate_is_replaced():
    assert lines(fold(say("a\ude00"), say("\ud83d"), say("b"))) == ["a\ufffd\ufffdb"]


def test_half_a_pair_waits_for_its_own_message():
    entries = fold(say("a\ud83d", "m"), think("hm", "m"), say("b", "n"), say("\ude00", "m"))
    assert lines(entries) == ["a😀", "thought: hm", "b"]


def test_a_late_chunk_lands_in_its_own_turn():
    transcript = Transcript()
    live_turn(transcript, "one", say("A", "1"), tool("t"))
    live_turn(transcript, "two", say("B", "2"), say("!", "1"), tool_update("t", title="late"))
    assert lines(transcript.entries) == ["> one", "A!", "tool: late", "> two", "B"]


def test_a_tool_update_changes_only_the_fields_that_it_has():
    diff = {"type": "diff", "path": "/a", "oldText": None, "newText": "x"}
    done = {"type": "content", "content": {"type": "text", "text": "Done"}}
    (call,) = fold(
        tool("t", "Edit", kind="edit", content=[diff], rawInput={"command": ["echo", "a b"]}),
        tool_update("t", _output="one "),
        tool_update("t", _output="two", title=None, status="completed", content=[done]),
    )
    assert (call.title, call.action, call.status) == ("Edit", "edit", "completed")
    assert (str(call.body), call.texts, call.command) == ("one two", ["Done"], "echo 'a b'")
    assert call.diffs == [{"path": "/a", "old": None, "new": "x"}]


def test_an_update_before_its_tool_call_makes_one_entry():
    assert lines(fold(tool_update("t", status="in_progress"), tool("t"))) == ["tool: ls"]


def test_a_tool_id_used_again_in_a_later_turn_is_a_new_call():
    transcript = Transcript()
    live_turn(transcript, "one", tool("t", "first", status="completed"))
    live_turn(transcript, "two", tool("t", "second"), tool_update("t", status="failed"))
    calls = [(e.title, e.status) for e in transcript.entries if isinstance(e, ToolCall)]
    assert calls == [("first", "completed"), ("second", "failed")]


def test_a_plan_changes_in_place():
    def plan(status):
        return {"sessionUpdate": "plan", "entries": [{"content": "step", "status": status}]}

    entry, _ = fold(plan("pending"), say("a"), plan("completed"))
    assert entry.steps == [{"status": "completed", "text": "step"}]


def test_a_subagent_keeps_its_words_and_ids_apart():
    assembler = Assembler(Transcript())
    assembler.apply(tool("t", "ours"))
    for update in (tool("t", "theirs"), say("found it")):
        assembler.apply_from_subagent("s", update)
    entries = assembler.transcript.entries
    assert lines(entries) == ["tool: ours", "activity: Subagent", "tool: theirs"]
    assert str(entries[1].body) == "found it"


def test_an_unknown_kind_is_kept_as_json():
    update = {"sessionUpdate": "weather", "sky": "晴れ"}
    (entry,) = fold(update)
    assert (entry.kind, entry.name, json.loads(str(entry.body))) == ("unknown", "weather", update)


@pytest.mark.parametrize("junk", [None, 7, "x", [7], {"text": 7}])
def test_fields_of_the_wrong_type_count_as_absent(junk):
    entries = fold(
        tool("t", content=junk, locations=junk), {"sessionUpdate": "plan", "entries": junk}
    )
    assert [(e.title, e.texts, e.diffs, e.locations) for e in entries] == [("ls", [], [], [])]


@pytest.mark.parametrize("content", [None, 7, {}, {"type": "text"}])
def test_a_chunk_without_content_adds_nothing(content):
    assert lines(fold(say("a"), say(content))) == ["a"]
