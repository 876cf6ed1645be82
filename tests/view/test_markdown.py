"""Markdown as lines, whole and as it streams."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from reprise_nvim.view.block import Block, Style
from reprise_nvim.view.markdown.flow import Flow
from support.workday import ANSWER


def whole(text, width=60, source=False):
    return Flow(Style(width, source)).feed(text, unfinished=False)[1]


def frames(pieces, width=60, source=False):
    """What is on the screen after each piece, and at the end."""
    flow, shown = Flow(Style(width, source)), Block()
    for piece in (*pieces, None):
        row, rest = flow.feed(piece or "", unfinished=piece is not None)
        assert row <= len(shown.lines)
        shown = shown.cut(0, row)
        shown.add(rest)
        yield shown


def look(block):
    zones = [block.cut(row, row + 1).zones[-1:] for row in range(len(block.lines))]
    styles = [(zone and zone[0][1]["style"] and zone[0][1]) or None for zone in zones]
    return block.lines, sorted(block.marks), block.labels, block.links, styles


def marked(block, group):
    return [block.lines[r].encode()[a:b].decode() for r, a, b, g in block.marks if g == group]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("__init__.py, 2*3*4, a_b_c and **bold**", ["__init__.py, 2*3*4, a_b_c and bold"]),
        ("src/*.py, *.js and **/*.c in **src/**", ["src/*.py, *.js and **/*.c in src/"]),
        (
            r"__DEV__ f[0](x) C:\me\.x https://a.test/_b_/c",
            [r"__DEV__ f[0](x) C:\me\.x https://a.test/_b_/c"],
        ),
        ("3. a\n2. b\n1. c", ["3. a", "2. b", "1. c"]),
        ("1. x\n   ```\n   all:\n\tcc\n   \tld\n   ```", ["1. x", "all:", "\tcc", "\tld"]),
        ("a[image/png]b", ["a", "▣ image", "b"]),
        ("**注意：**这里", ["注意：这里"]),
        ("Vec<T> &amp; <div>x</div>", ["Vec<T> & <div>x</div>"]),
        ("one\ntwo", ["one", "two"]),
        ("1. a\n1. b\n7. c", ["1. a", "2. b", "7. c"]),
        ("- ```\n  a\n  \tb\n  ```\n-", ["• ", "a", "\tb", "", "• "]),
        ("|a|b|\n|-|-|\n|`x|y`|z|", ["a   │ b", "────┼──", "x|y │ z"]),
        ("|a|\n|-|\n|x|lost|", ["a", "──────", "x|lost"]),
        ("|a|\n|-|\n|x<br>y|", ["a", "─", "x", "y"]),
        ("See [1].\n\n[1]: https://a.test/b", ["See 1.", "", "[1]: a.test"]),
        ("a\r\n\r\n# b\r\n", ["a", "", "b", ""]),
        (">" * 80 + " deep", [">" * 80 + " deep"]),
        ("**a** " + "b " * 9000, ["a " + "b " * 9000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_models_write(text, lines):
    assert whole(text).lines == lines


def test_files_and_addresses_are_links_and_names_are_not():
    block = whole(ANSWER)
    assert [link[3] for link in block.links] == [
        "src/net/client.py:244",
        "src/net/retry.py#L27",
        "https://example.com/specs/http-semantics#section-retry-after",
        "retry.py:72",
        "src/net/pool.py:120-135",
        "tests/test_pool.py:58",
    ]
    assert marked(block, "@markup.strikethrough") == ["Also in ", "Pool.give"]


@pytest.mark.parametrize("width", range(20, 140, 7))
def test_a_table_fits_and_keeps_every_letter(width):
    table = ANSWER.split("\n\n")[3]
    lines = whole(table, width).lines
    assert max(map(wcswidth, lines)) <= width
    edges = {
        tuple(wcswidth(line[: m.start()]) for m in re.finditer("[│┼]", line)) for line in lines
    }
    assert len(edges) == 1
    body, drawn = table.split("\n", 2)[2], "".join(lines)
    assert all(drawn.count(letter) >= body.count(letter) for letter in re.findall(r"\w", body))


@pytest.mark.parametrize("width", [44, 80])
def test_streamed_text_stays_where_it_first_appears(width):
    final = whole(ANSWER, width).lines
    for shown in frames(ANSWER, width):
        for line, last in zip(shown.lines, final, strict=False):
            is_interim = line.strip().isdigit() or line.startswith("A table is coming")
            assert last.startswith(line.rstrip()) or is_interim, (line, last)


def test_a_table_counts_its_rows_until_it_is_whole():
    seen = {tuple(shown.lines) for shown in frames("| a | b |\n|---|---|\n| c | d |\n")}
    waiting = {(), ("A table is coming…",), ("A table is coming… 1",)}
    assert seen == {*waiting, ("a │ b", "──┼──", "c │ d")}


def test_a_path_in_a_cell_breaks_only_at_a_slash():
    table = "|File|Change|\n|-|-|\n|tests/net/test_pool.py:58|" + "word " * 20 + "|"
    assert any(line.startswith("test_pool.py:58") for line in whole(table, 36).lines)


@pytest.mark.parametrize("unit", ["word\n\n", "- item\n", "a line\n", "```\n" + "code\n" * 300])
def test_more_text_does_not_go_back_over_the_rest(unit):
    flow = Flow(Style())
    flow.feed(unit if "`" in unit else unit * 300, unfinished=True)
    assert len(flow.feed("more\n", unfinished=True)[1].lines) < 10


PARTS = st.sampled_from(
    [
        *("\n", "\n", "\n\n", "\r\n", "word", "é界 ", " ", "    ", "\t", "- ", "1. ", "> ", "# "),
        *("```", "```py\n", "~~~\n", "`", "*", "**", "_", "~~", "---", "===", "[x] ", "[!TIP]"),
        *("|a|b|\n", "|-|-|\n", "|", "[a]", "(b.py:1)", "[a]: b\n", "![", "]", "<", "\\", "&#10;"),
    ]
)


@settings(max_examples=250)
@given(st.lists(PARTS, max_size=30).map("".join), st.booleans())
def test_streamed_ends_as_whole(text, source):
    *_, last = frames(text, source=source)
    assert look(last) == look(whole(text, source=source))
    assert not any("\n" in line for line in last.lines)


def test_the_source_is_kept_and_gets_standard_groups():
    block = whole(ANSWER, source=True)
    assert block.lines == ANSWER.splitlines()
    assert marked(block, "@markup.heading.2") == ["## Why the retry loop spins"]
    assert marked(block, "@markup.strong")[:2] == ["**every**", "**Default**"]
    assert marked(block, "RepriseLink")[-1] == "tests/test_pool.py:58"
    assert marked(block, "@markup.italic") == ["*zero*"]
    assert marked(block, "@markup.link.label")[0] == "[`backoff`]"
    assert marked(block, "@markup.link.url")[0] == "(src/net/retry.py#L27)"
    assert marked(block, "@markup.raw")[-1] == "`**kwargs`"
    assert marked(block, "@markup.list.checked") == ["[x]"]
