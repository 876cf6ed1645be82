"""Joining the chunks of one read changes nothing but the number of deliveries."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reprise_nvim.agent.quirks import Translator
from reprise_nvim.agent.transport import Transport
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.transcript import Transcript
from support.replays import say, snapshot, think, tool

MODEL_FAILED = {
    "sessionUpdate": "session_info_update",
    "_meta": {"codex": {"threadStatus": {"type": "systemError"}}},
}
TEXTS = st.sampled_from(
    ["", "a", "語", "\ud83d", "\ude00", "[MODE", "_UPDATE] x", '"\\\n', "[MODE_UPDATE] y"]
)
UPDATES = st.one_of(
    st.builds(say, TEXTS),
    st.builds(say, TEXTS, st.sampled_from(["m", "n"])),
    st.builds(think, TEXTS),
    st.sampled_from([MODEL_FAILED, tool("t"), say({"type": "image"}), say({"text": 1}), say([])]),
)
RUNS = st.lists(st.tuples(st.sampled_from("ab"), st.lists(UPDATES, max_size=6)), max_size=4)


def read(*reads):
    """The transcripts of sessions `a` and `b`, and the number of deliveries."""
    sessions = {name: (Translator({}), Assembler(Transcript())) for name in "ab"}
    delivered = []

    def deliver(params):
        translator, assembler = sessions[params["sessionId"]]
        delivered.append(update := translator.translate(params["update"]))
        assembler.apply(update)
        return update["sessionUpdate"].endswith("_chunk")

    transport = Transport(deliver, pytest.fail)
    for messages in reads:
        params = ({"sessionId": name, "update": update} for name, update in messages)
        lines = (json.dumps({"method": "session/update", "params": each}) for each in params)
        transport.feed("".join(f"{line}\n" for line in lines).encode())
    return [snapshot(assembler.transcript.entries) for _, assembler in sessions.values()], len(
        delivered
    )


def test_a_burst_is_delivered_as_its_first_chunk_and_the_rest():
    ([answer], _), deliveries = read([("a", say("word "))] * 100)
    assert (answer["text"], deliveries) == ("word " * 100, 2)


def test_a_marker_is_not_joined_to_the_text_around_it():
    ([_, mode, _], _), _ = read([("a", say(text)) for text in ("a", "b", "[MODE_UPDATE] y", "c")])
    assert "current_mode_update" in str(mode)


@given(RUNS)
def test_one_read_gives_what_a_read_for_each_message_gives(runs):
    messages = [(name, each) for name, updates in runs for each in (say("a"),) * 3 + (*updates,)]
    assert read(messages)[0] == read(*([message] for message in messages))[0]
