"""A file as one number for each line: enough to follow its lines, without keeping its text."""

import codecs
import re
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

Outline = list[int]
"""The top 24 bits of a line's number stand for its text, the next 7 for the white space around
that, and the last is `PLAIN`. They are stored, so they must never be worked out another way."""

PLAIN = 1
"""Such a line, like a lone bracket, is like too many others to be known without its neighbours."""
_SPACE_BITS = 8
_SURE_LENGTH = 12
_STOCK_WORDS = (
    "end|endif|endfor|else|fi|do|done|then|esac|try|finally|pass|break|continue|return|div"
    "|nil|null|None|true|True|false|False"
)
_OTHER_WORD = re.compile(rf"\b(?!(?:{_STOCK_WORDS})\b)\w")


class Run(NamedTuple):
    """Lines that two outlines have in common."""

    old: int
    new: int
    length: int


def lines_of(data: bytes) -> list[str] | None:
    """As Neovim shows them by default. None for a binary file."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("latin-1")
    if "\0" in text:
        return None
    lines = text.removesuffix("\n").split("\n") if text else []
    return [line.removesuffix("\r") for line in lines]


def outline_of(lines: Iterable[str]) -> Outline:
    return [_number(line.removesuffix("\r").removeprefix("\ufeff")) for line in lines]


def _number(line: str) -> int:
    core = line.strip()
    text = zlib.crc32(core.encode(errors="replace")) >> _SPACE_BITS
    space = zlib.crc32(line.replace(core, "x", 1).encode()) & 0xFE
    return text << _SPACE_BITS | space | (_OTHER_WORD.search(core) is None)


def is_blank(line: int) -> bool:
    return not line >> _SPACE_BITS


def unindented(outline: Iterable[int]) -> Outline:
    return [line & ~0xFE for line in outline]


def telling(outline: Iterable[int]) -> set[int]:
    """The lines that are not plain, however they are indented."""
    return {line & ~0xFE for line in outline if not line & PLAIN}


def align(old: Outline, new: Outline) -> list[Run]:
    """What an edit that nobody saw has left alone, in order.

    Unlike a diff, it does not look for the most matches. Each run grows from one end of the file,
    or from a line that each side has only once, and so none rests on a chance likeness.
    """
    runs, gaps = list[Run](), [(0, len(old), 0, len(new))]
    while gaps:
        a, a_end, b, b_end = gaps.pop()
        head = alike(old[a:a_end], new[b:b_end])
        tail = alike(old[a + head : a_end][::-1], new[b + head : b_end][::-1])
        runs += [Run(a, b, head), Run(a_end - tail, b_end - tail, tail)]
        a, a_end, b, b_end = a + head, a_end - tail, b + head, b_end - tail
        if a == a_end or b == b_end:
            continue
        if anchors := _anchors(old[a:a_end], new[b:b_end], a, b):
            for run in (*anchors, Run(a_end, b_end, 0)):
                runs.append(run)
                if a < run.old and b < run.new:
                    gaps.append((a, run.old, b, run.new))
                a, b = run.old + run.length, run.new + run.length
    return _joined(sorted(run for run in runs if run.length))


def _anchors(old: Outline, new: Outline, a: int, b: int) -> list[Run]:
    """Mostly the middle is untouched, and then no line needs to be counted."""
    for middle in range(len(new) // 2, len(new) - _SURE_LENGTH)[:4]:
        line = new[middle]
        if not line & PLAIN and old.count(line) == 1 == new.count(line):
            place = old.index(line)
            if old[place : place + _SURE_LENGTH] == new[middle : middle + _SURE_LENGTH]:
                return [Run(a + place, b + middle, _SURE_LENGTH)]
    return _joined(_rising(list(only_once(old, new, a, b))))


def only_once(old: Outline, new: Outline, a: int = 0, b: int = 0) -> Iterator[tuple[int, int]]:
    """The two places, counted from `a` and `b`, of each telling line that both have just once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: place for place, line in enumerate(old, a)}
    for place, line in enumerate(new, b):
        if not line & PLAIN and in_new[line] == 1 == in_old.get(line):
            yield places[line], place


def alike(one: Sequence[int], other: Sequence[int]) -> int:
    """How far they begin alike. Whole slices compare far faster than their items do."""
    count, step, most = 0, 256, min(len(one), len(other))
    while step:
        while count + step <= most and one[count : count + step] == other[count : count + step]:
            count += step
        step //= 4
    return count


def _rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """The most pairs that are in the same order on both sides."""
    ends, last, earlier = list[int](), list[int](), list[int]()
    for index, (old, _) in enumerate(pairs):
        pile = bisect_left(ends, old)
        earlier.append(last[pile - 1] if pile else -1)
        ends[pile : pile + 1], last[pile : pile + 1] = [old], [index]
    found, index = [], last[-1] if last else -1
    while index >= 0:
        found.append((*pairs[index], 1))
        index = earlier[index]
    return found[::-1]


def _joined(runs: Iterable[tuple[int, int, int]]) -> list[Run]:
    joined: list[list[int]] = []
    for old, new, length in runs:
        if joined and old - joined[-1][0] == new - joined[-1][1] == joined[-1][2]:
            joined[-1][2] += length
        else:
            joined.append([old, new, length])
    return [Run(*run) for run in joined]
