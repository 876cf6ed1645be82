"""Command output, as a terminal would leave it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reprise_nvim.view.output import MOST_INTERPRETED, Output, output


def streamed(pieces):
    terminal, lines = Output(""), []
    for piece in pieces:
        row, block = terminal.feed(piece)
        assert row <= len(lines)
        lines[row:] = block.lines
    return lines


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\x1b(B\x1b[mb\r\nc\n", ["ab", "c"]),
        ("10%\r100%\rok\x1b[K\n", ["ok"]),
        ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", ["a 2", "b 2"]),
        ("\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07x", ["link x"]),
        ("\x1b[4:3mN\bN\x1b[?25l\x1b[>4;2m!", ["N!"]),
        ("\x1b[1m⚠️ 界 \u200d done", ["⚠️ 界 \u200d done"]),
        ("\x1b[1mनमस्ते สวัสดี", ["नमस्ते สวัสดี"]),
        ("a\x1b[5Jb\x1b[?6h\x1b[3dc", ["ab", "  c"]),
        ("â\x9dq\n\x1b]0;no end\n\x1b[31mFAILED", ["âq", "", "FAILED"]),
        ("a\nb\n\x1b[2J\x1b[Hc", ["a", "b", "c"]),
        ("ac\b\x1b[1@b", ["abc"]),
        ("a\x1b[1;2;3Cb\x1b[?4mc\nd", ["abc", "d"]),
    ],
)
def test_escapes_leave_no_bytes_and_cost_no_text(text, lines):
    assert output(text, "").lines == lines


def test_colours_become_groups_of_the_scheme():
    block = output("\x1b[31mé\x1b[0m \x1b[38;2;0;200;0mb\x1b[38;5;244mc", "")
    assert block.marks == [(0, 0, 2, "RepriseAnsiRed"), (0, 3, 4, "RepriseAnsiGreen")]


def test_a_huge_coloured_log_keeps_every_line():
    log = [f"\x1b[32m{n}\x1b[0m ok\n" for n in range(MOST_INTERPRETED // 8)]
    pieces = ["".join(part) for part in (log[:300], log[300:-5], log[-5:])]
    assert streamed(pieces) == [f"{n} ok" for n in range(len(log))]


@given(
    st.lists(st.sampled_from(["ab", "界", "\n", "\r\n", "\r", "\x1b[31m", "\x1b[K"]), min_size=1)
)
def test_streamed_ends_as_whole(pieces):
    assert streamed(pieces) == output("".join(pieces), "").lines
