import asyncio
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reprise_nvim.agent import framing
from reprise_nvim.agent.framing import MAX_DEPTH, Framer, Junk, Unread
from reprise_nvim.agent.transport import Transport

MESSAGES = [{"method": "m", "params": "é語😀\u2028"}, {"id": 1, "result": None}]
FIRST, SECOND = (json.dumps(each, ensure_ascii=False).encode() for each in MESSAGES)
STREAM = FIRST + b"\r\n\n \nnoise\n" + SECOND + b"\n"


def frame(*pieces):
    framer = Framer()
    return [message for piece in pieces for message in framer.feed(piece)]


def test_one_byte_at_a_time():
    assert frame(*(bytes([byte]) for byte in STREAM)) == [MESSAGES[0], Junk("noise"), MESSAGES[1]]


@given(st.lists(st.integers(0, len(STREAM))))
def test_where_the_stream_is_cut_makes_no_difference(cuts):
    edges = [0, *sorted(cuts), len(STREAM)]
    assert frame(*map(STREAM.__getitem__, map(slice, edges, edges[1:]))) == frame(STREAM)


@pytest.mark.parametrize(
    "line",
    [b"[]", b"7", b"{}", b'{"id": 1}', b'{"method": 5}', b'{"method": "m"', b"\xff", b"{} {}"],
)
def test_a_line_that_is_no_message_costs_only_itself(line):
    junk, message = frame(line + b"\n" + FIRST + b"\n")
    assert (type(junk), message) == (Junk, MESSAGES[0])


@pytest.mark.parametrize(
    ("depth", "refused"), [(MAX_DEPTH - 1, False), (MAX_DEPTH + 1, True), (10**6, True)]
)
def test_nesting_has_a_limit(depth, refused):
    [message] = frame(b'{"method": "m", "params": %b}\n' % (b"[" * depth + b"]" * depth))
    assert isinstance(message, Junk) == refused


def test_a_line_past_the_limit_is_refused_once_and_before_its_end(monkeypatch):
    monkeypatch.setattr(framing, "MAX_MESSAGE_BYTES", 2**20)
    framer, piece = Framer(), b"x" * 600_000
    found = [[junk.over_limit for junk in framer.feed(piece)] for _ in range(5)]
    assert found == [[], ["larger than 1 MB"], [], [], []]
    assert list(framer.feed(b"x\n" + FIRST + b"\n")) == MESSAGES[:1]


def test_the_head_of_a_long_line_ends_with_no_half_of_a_secret():
    [junk] = frame(b". " * 495 + b"password-in-two-halves\n")
    assert junk.head == ". " * 495


def test_neither_side_is_left_waiting_for_a_message_that_was_refused():
    deep, written = b"[" * 500 + b"]" * 500, []

    async def receive():
        transport = Transport(lambda _: None, lambda _: None)
        transport.write = written.append
        transport.feed(b'{"jsonrpc":"2.0","id":"a","method":"m","params":%b}\n' % deep)
        transport.feed(b'{"jsonrpc":"2.0","id":4,"result":%b}\n' % deep)
        return await transport.receive()

    for response, request_id in ((asyncio.run(receive()), 4), (json.loads(written[0]), "a")):
        assert response["id"] == request_id
        assert "nested more than" in response["error"]["message"]


@pytest.mark.parametrize("large", ['"%s"' % ("x" * 9000), "[" * 500 + "]" * 500], ids=len)
@pytest.mark.parametrize("request_id", [77, 'a "b".c', None])
@pytest.mark.parametrize("body", ["params", "result"])
def test_a_refused_message_is_known_in_any_order_of_members(monkeypatch, large, request_id, body):
    monkeypatch.setattr(framing, "MAX_MESSAGE_BYTES", 4000)
    members = ['"jsonrpc":"2.0"', f'"{body}":{{"id":1,"method":"no","x":{large},"id":2}}']
    members += ['"method": "fs/m"'] * (body == "params")
    members += [f'"id": {json.dumps(request_id)}'] * (request_id is not None)
    for order in itertools.permutations(members):
        line = ("{" + ", ".join(order) + "}\r\n").encode()
        junk, *rest = frame(*(line[at : at + 7] for at in range(0, len(line), 7)), FIRST + b"\n")
        unread = [Unread(request_id, body == "params", junk.over_limit)] if request_id else []
        assert rest == [*unread, MESSAGES[0]]
